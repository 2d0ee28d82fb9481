package controllers

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	seedmanagementv1alpha1 "github.com/gardener/gardener/pkg/apis/seedmanagement/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/status"
)

func (s *set) addShoots(context.Context) error {
	r := &refresher[*gardencorev1beta1.Shoot]{
		set:       s,
		kind:      kinds.Shoot.Kind,
		newObject: func() *gardencorev1beta1.Shoot { return &gardencorev1beta1.Shoot{} },
		newList:   func() client.ObjectList { return &gardencorev1beta1.ShootList{} },
		plan:      planShoot,
	}
	controller, err := r.builder("shoots").Build(r)
	if err != nil {
		return err
	}
	s.follow(controller, seedmanagementv1alpha1.SchemeGroupVersion.WithKind("ManagedSeed"), func(_ context.Context, obj client.Object) []reconcile.Request {
		managedSeed, _ := obj.(*seedmanagementv1alpha1.ManagedSeed)
		return shootOf(managedSeed)
	})
	s.follow(controller, gardencorev1beta1.SchemeGroupVersion.WithKind("Seed"), func(ctx context.Context, seed client.Object) []reconcile.Request {
		// The next resync makes up for an error.
		managedSeed, _ := lookup.Get[seedmanagementv1alpha1.ManagedSeed](ctx, s.client, v1beta1constants.GardenNamespace, seed.GetName())
		return shootOf(managedSeed)
	})
	return nil
}

func shootOf(managedSeed *seedmanagementv1alpha1.ManagedSeed) []reconcile.Request {
	if managedSeed == nil || managedSeed.Spec.Shoot == nil {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: managedSeed.Namespace, Name: managedSeed.Spec.Shoot.Name}}}
}

// planShoot needs one write, because a Shoot's status subresource takes annotations too.
func planShoot(ctx context.Context, g *gate.Gate, shoot *gardencorev1beta1.Shoot) (plan, error) {
	present := shoot.Status.Conditions
	annotations := map[string]string{}
	// If the Seed cannot be read its copies stay, and UpgradeAllowed tells of the error.
	if seed, err := g.Cluster.RegisteredSeed(ctx, shoot); err == nil {
		shoot.Status.Conditions, annotations[v1alpha1.AnnotationSeedConditions] = status.WithSeedConditions(shoot, seed)
	}
	report := status.OfShoot(ctx, g, shoot)
	annotations[v1alpha1.AnnotationHealth] = status.Annotation(report.State)
	return plan{recheck: report.Recheck, status: slices.Concat(
		status.PatchConditions("conditions", present, shoot.Status.Conditions),
		report.Patch("constraints", shoot.Status.Constraints, true),
		status.PatchAnnotations(shoot.Annotations, annotations),
	)}, nil
}
