package files

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// Cluster returns the snapshot as rules see it.
func (s *Snapshot) Cluster() lookup.Cluster { return lookup.Cluster{Reader: s, Self: target{s}} }

// Manifests is Cluster for files that say what was applied, and not what runs. They answer no question about a live
// object, so that its absence proves nothing.
func (s *Snapshot) Manifests() lookup.Cluster {
	return lookup.Cluster{Reader: s, Self: unseen{plan.Unreachable(plan.ErrUnknownTarget)}}
}

type unseen struct{ plan.Target }

// Kind also knows the APIs that no supported Kubernetes has any more.
func (t unseen) Kind(ctx context.Context, gvk schema.GroupVersionKind) (plan.Kind, error) {
	kind, err := t.Target.Kind(ctx, gvk)
	kind.Removed = !kind.Served && kinds.RemovedIn(gvk) > 0
	return kind, err
}

type target struct{ *Snapshot }

// Kind counts a kind as served if it is built in or Gardener's, or if the files have its CRD or an object of it.
func (t target) Kind(_ context.Context, gvk schema.GroupVersionKind) (plan.Kind, error) {
	if kinds.IsBuiltInGroup(gvk.Group) && kinds.IsServed(gvk) {
		return plan.BuiltInKind(gvk), nil
	}
	served := t.defined[gvk.GroupKind()].Serves(gvk.Version) ||
		!kinds.IsBuiltInGroup(gvk.Group) && lookup.Scheme.Recognizes(gvk) ||
		slices.ContainsFunc(t.objects, func(obj Object) bool { return obj.GroupVersionKind() == gvk })
	return plan.Kind{Served: served, ClusterScoped: t.isClusterScoped(gvk.GroupKind()), Removed: !served && kinds.RemovedIn(gvk) > 0}, nil
}

// StatusAccess has nothing to save, since reading a file's object costs no request.
func (t target) StatusAccess(context.Context, schema.GroupVersionKind) plan.StatusAccess {
	return plan.StatusReadable
}

// Get passes a built-in object through its Go type as an API server would, so that 0.5 and 500m are one quantity.
func (t target) Get(_ context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	obj, ok := t.byName[objectName{ref.GroupKind(), client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}}]
	if !ok {
		return nil, nil
	}
	typed, builtIn := kinds.New(obj.GroupVersionKind())
	if !builtIn {
		return obj.Unstructured, nil
	}
	if err := kinds.Unmarshal(obj.Unstructured, typed); err != nil {
		return nil, fmt.Errorf("%s: not a valid %s", obj.Origin, ref.Kind)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return &unstructured.Unstructured{Object: content}, err
}

func (t target) Each(ctx context.Context, selection plan.Selection, visit func(*unstructured.Unstructured) error) error {
	selector, err := labels.Parse(selection.Labels)
	if err != nil {
		return err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(selection.GroupVersion().WithKind(selection.Kind + "List"))
	if err := t.List(ctx, list, client.InNamespace(selection.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return err
	}
	for i := range list.Items {
		if i == plan.MaxSelected {
			return plan.ErrTooMany
		}
		if err := visit(&list.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

// IsAutoscaled is asked only after a dry run, and files have none.
func (t target) IsAutoscaled(context.Context, managedresources.Ref) (bool, error) {
	return false, plan.ErrNoDryRun
}

func (t target) MayDryRun(context.Context, schema.GroupVersionKind) bool { return false }

func (t target) DryRun(context.Context, *unstructured.Unstructured, bool) ([]string, error) {
	return nil, plan.ErrNoDryRun
}
