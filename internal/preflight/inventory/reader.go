package inventory

import (
	"context"
	"errors"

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
	index       podIndex
	backends    map[service]Backends
}

// keep accounts for one record with that much text.
func (r *reader) keep(textBytes int) {
	const record = 200
	r.untold += record + textBytes
}

func (r *reader) mayGoOn() error {
	const step = 256 << 10
	if r.Keep == nil || r.untold < step {
		return nil
	}
	if err := r.Keep(r.untold); err != nil {
		return err
	}
	r.untold = 0
	return nil
}

func sizeOf(labels map[string]string) (bytes int) {
	const entry = 64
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
		case meta.IsNoMatchError(err):
			return nil
		case err != nil:
			return err
		}
		err := meta.EachListItem(page, func(item runtime.Object) error {
			if err := r.mayGoOn(); err != nil {
				return err
			}
			return visit(any(item).(*T))
		})
		if next = page.GetContinue(); err != nil || next == "" {
			return err
		}
	}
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
