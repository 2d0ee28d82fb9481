package inventory

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/text"
)

// ErrPageTooLarge is a Source's answer to a request for more than it would hold at once.
var ErrPageTooLarge = text.Reason("an answer is too large")

// reader holds what one Read needs to link the parts.
type reader struct {
	Source
	cluster *Cluster
	// untold estimates the bytes that have been kept since Keep last agreed.
	untold int

	nodes map[string]*Node
	// volumes are by their claim.
	volumes    map[client.ObjectKey]Volume
	workloads  map[Ref]*Workload
	placements map[string]*Placement
	// deployments are by their ReplicaSets. It is nil until one is needed.
	deployments map[client.ObjectKey]Ref
	backends    map[service]Backends
	inNamespace map[string][]*Pod
	// manifests are by their namespace.
	manifests map[string][]manifest
	// byLabel lists pods by the values of those labels that a selector has asked for.
	byLabel map[podLabel]map[string][]*Pod
}

// keep accounts for one record with that much text.
func (r *reader) keep(textBytes int) {
	const record = 200
	r.untold += record + textBytes
}

// mayGoOn fails once the time or the memory is used up.
func (r *reader) mayGoOn(ctx context.Context) error {
	const step = 256 << 10
	if r.Keep == nil || r.untold < step {
		return ctx.Err()
	}
	if err := r.Keep(r.untold); err != nil {
		return err
	}
	r.untold = 0
	return ctx.Err()
}

func sizeOf(labels map[string]string) (bytes int) {
	const header, entry = 256, 48
	if len(labels) > 0 {
		bytes = header
	}
	for key, value := range labels {
		bytes += entry + len(key) + len(value)
	}
	return bytes
}

// each visits the objects of a list one page at a time. They must not be kept. A kind that is not served has none.
func each[T any](ctx context.Context, r *reader, empty client.ObjectList, visit func(*T) error, options ...client.ListOption) error {
	size, next := int64(250), ""
	for {
		page := empty.DeepCopyObject().(client.ObjectList)
		switch err := r.List(ctx, page, append(options, client.Limit(size), client.Continue(next))...); {
		case errors.Is(err, ErrPageTooLarge) && size > 1:
			size = max(size/5, 1)
			continue
		case resumption(err) != "" && resumption(err) != next:
			next = resumption(err)
			continue
		case meta.IsNoMatchError(err):
			return nil
		case err != nil:
			return err
		}
		err := meta.EachListItem(page, func(item runtime.Object) error {
			if err := r.mayGoOn(ctx); err != nil {
				return err
			}
			return visit(any(item).(*T))
		})
		if next = page.GetContinue(); err != nil || next == "" {
			return err
		}
	}
}

// resumption returns the token that the API server offers in place of an expired one. The rest of the list is then
// newer than its start, which does no harm: the parts are not of one moment either.
func resumption(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
		return status.ErrStatus.Continue
	}
	return ""
}

// scope is for the lists of workloads and of what belongs to them.
func (r *reader) scope() client.ListOption { return client.InNamespace(r.Namespace) }

func (r *reader) eachMetadata(ctx context.Context, gvk schema.GroupVersionKind, visit func(*metav1.PartialObjectMetadata), options ...client.ListOption) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	return each(ctx, r, list, func(obj *metav1.PartialObjectMetadata) error {
		visit(obj)
		return nil
	}, options...)
}
