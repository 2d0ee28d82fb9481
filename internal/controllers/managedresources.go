package controllers

import (
	"context"
	"reflect"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/managedresources"
)

// byWorkload indexes ManagedResources of the class "seed" by the watched objects that they have applied.
const byWorkload = "workload"

func (s *set) addManagedResources(ctx context.Context) error {
	r := &refresher[*resourcesv1alpha1.ManagedResource]{
		set:       s,
		kind:      kinds.ManagedResource.Kind,
		newObject: func() *resourcesv1alpha1.ManagedResource { return &resourcesv1alpha1.ManagedResource{} },
		newList:   func() client.ObjectList { return &resourcesv1alpha1.ManagedResourceList{} },
		plan:      planManagedResource,
	}
	if err := s.mgr.GetFieldIndexer().IndexField(ctx, r.newObject(), byWorkload, appliedWorkloads); err != nil {
		return err
	}
	controller, err := r.builder("managedresources").Build(r)
	if err != nil {
		return err
	}
	r.followSeed(controller, func(ctx context.Context, ref managedresources.Ref) []reconcile.Request {
		return r.all(ctx, client.MatchingFields{byWorkload: indexKey(ref.Kind, ref.Namespace, ref.Name)})
	})
	return nil
}

func indexKey(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

func appliedWorkloads(obj client.Object) []string {
	mr, ok := obj.(*resourcesv1alpha1.ManagedResource)
	if !ok {
		return nil
	}
	var keys []string
	target, _ := gate.TargetOf(mr)
	for _, entry := range mr.Status.Resources {
		if target == health.TargetSeed && slices.Contains(watchedKinds, entry.GroupVersionKind()) {
			keys = append(keys, indexKey(entry.Kind, entry.Namespace, entry.Name))
		}
	}
	return keys
}

// planManagedResource needs two writes, because a CRD's status subresource drops annotations.
func planManagedResource(ctx context.Context, g *gate.Gate, mr *resourcesv1alpha1.ManagedResource) (plan, error) {
	report := status.OfManagedResource(ctx, g, mr)
	return plan{
		status:   report.Patch("conditions", mr.Status.Conditions, !reflect.ValueOf(mr.Status).IsZero()),
		metadata: status.PatchAnnotations(mr.Annotations, map[string]string{v1alpha1.AnnotationHealth: status.Annotation(report.State)}),
		recheck:  report.Recheck,
	}, nil
}
