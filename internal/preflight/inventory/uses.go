package inventory

import (
	"cmp"
	"context"
	"slices"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// Use is one client's use of an API that has been or will be removed.
type Use struct {
	API schema.GroupVersionKind
	// Manager is the client's field manager. It is empty for a payload, and for an object that a file has in that version.
	Manager string
	// Payload is the ManagedResource that has the objects, if any. OfGardener is set if Gardener or an extension
	// renders it, and so anew for each version.
	Payload    Ref
	OfGardener bool
	// First is one of the Count objects.
	First Ref
	Count int
	// Last is when the client last wrote through the API, and MovedOn when it last wrote another object of the kind
	// through one that stays longer. Either may be zero.
	Last, MovedOn time.Time
}

func isMortal(gvk schema.GroupVersionKind) bool { return kinds.LifecycleOf(gvk).Removed > 0 }

// outlasts reports whether a is removed after b, or never.
func outlasts(a, b schema.GroupVersionKind) bool {
	return !isMortal(a) || kinds.LifecycleOf(a).Removed > kinds.LifecycleOf(b).Removed
}

func (r *reader) readWriters(ctx context.Context) (failed error) {
	for _, kind := range kinds.WithRemovals() {
		if gvk, found := r.versionToList(kind); found {
			failed = cmp.Or(failed, r.readWritersOf(ctx, gvk))
		}
	}
	return failed
}

// versionToList finds none for a kind that is served in no version that will go. It avoids those that will, since a
// request for one would itself show in the metrics as a use.
func (r *reader) versionToList(kind schema.GroupKind) (_ schema.GroupVersionKind, found bool) {
	if r.Server == nil {
		return kind.WithVersion("v1"), true // Files answer with all versions.
	}
	served := r.Server.Listable(kind)
	if !slices.ContainsFunc(served, func(m *meta.RESTMapping) bool { return isMortal(m.GroupVersionKind) }) {
		return schema.GroupVersionKind{}, false
	}
	return served[0].GroupVersionKind, true
}

func (r *reader) readWritersOf(ctx context.Context, listed schema.GroupVersionKind) error {
	type writer struct {
		manager string
		api     schema.GroupVersionKind
	}
	scope := r.scope()
	if kinds.IsClusterScoped(listed.GroupKind()) {
		scope = client.InNamespace("")
	}
	var all []*Use
	uses := map[writer]*Use{}
	err := r.eachMetadata(ctx, listed, func(obj *metav1.PartialObjectMetadata) {
		entries := obj.ManagedFields
		// A dump is in whatever version was asked for. A manifest has no managed fields, and no UID.
		if r.Server == nil && len(entries) == 0 && obj.UID == "" {
			entries = []metav1.ManagedFieldsEntry{{APIVersion: obj.APIVersion}}
		}
		counted := map[writer]bool{}
		for _, entry := range entries {
			by := writer{entry.Manager, schema.FromAPIVersionAndKind(entry.APIVersion, listed.Kind)}
			// An entry stays for as long as one of its fields keeps its value, also once its client has been fixed.
			if isMortal(by.api) && slices.ContainsFunc(entries, func(later metav1.ManagedFieldsEntry) bool {
				return later.Manager == entry.Manager && !later.Time.Before(entry.Time) && later.Time != nil &&
					outlasts(schema.FromAPIVersionAndKind(later.APIVersion, listed.Kind), by.api)
			}) {
				continue
			}
			if uses[by] == nil {
				r.keep(len(entry.Manager) + len(obj.Name))
				uses[by] = &Use{API: by.api, Manager: by.manager, First: Ref{listed.Kind, obj.Namespace, obj.Name}}
				all = append(all, uses[by])
			}
			if !counted[by] {
				uses[by].Count, counted[by] = uses[by].Count+1, true
			}
			if entry.Time != nil && entry.Time.After(uses[by].Last) {
				uses[by].Last = entry.Time.Time
			}
		}
	}, scope)
	byManager := map[string][]*Use{}
	for _, use := range all {
		byManager[use.Manager] = append(byManager[use.Manager], use)
	}
	for _, use := range slices.DeleteFunc(all, func(use *Use) bool { return !isMortal(use.API) }) {
		for _, other := range byManager[use.Manager] {
			if outlasts(other.API, use.API) && other.Last.After(use.MovedOn) {
				use.MovedOn = other.Last
			}
		}
		r.cluster.Uses = append(r.cluster.Uses, use)
	}
	return err
}

// ReadPayloads adds those of a namespace's ManagedResources that go to the target. It goes by what the resource manager
// has applied, and so reads no Secret.
func (c *Cluster) ReadPayloads(ctx context.Context, seed client.Reader, namespace string, target health.Target) {
	err := resourcemanager.Each(ctx, seed, namespace, func(mr *resourcesv1alpha1.ManagedResource) {
		if its, _ := resourcemanager.TargetOf(mr); its == target {
			c.AddPayload(mr, mr.Status.Resources)
		}
	})
	if err != nil {
		c.Unread[Payloads] = err
	}
}

// AddPayload notes the APIs in which a ManagedResource has its objects.
func (c *Cluster) AddPayload(mr *resourcesv1alpha1.ManagedResource, objects []resourcesv1alpha1.ObjectReference) {
	uses := map[schema.GroupVersionKind]*Use{}
	for _, obj := range objects {
		gvk := obj.GroupVersionKind()
		if !isMortal(gvk) {
			continue
		}
		if uses[gvk] == nil {
			uses[gvk] = &Use{
				API: gvk, Payload: Ref{kinds.ManagedResource.Kind, mr.Namespace, mr.Name}, First: Ref{obj.Kind, obj.Namespace, obj.Name},
				OfGardener: mr.Labels["origin"] != "" && !resourcemanager.IsOfLibrary(mr),
			}
			c.Uses = append(c.Uses, uses[gvk])
		}
		uses[gvk].Count++
	}
}
