package shoot

import (
	"context"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	seedmanagementv1alpha1 "github.com/gardener/gardener/pkg/apis/seedmanagement/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/status"
)

// shootTypes are the conditions that gardenlet writes. Gardener takes every other condition of a Shoot to be its Seed's.
var shootTypes = []gardencorev1beta1.ConditionType{
	gardencorev1beta1.ShootAPIServerAvailable, gardencorev1beta1.ShootControlPlaneHealthy, gardencorev1beta1.ShootObservabilityComponentsHealthy,
	gardencorev1beta1.ShootEveryNodeReady, gardencorev1beta1.ShootSystemComponentsHealthy,
}

// withSeedConditions returns the Shoot's conditions followed by those of the Seed that it is registered as, which may
// be nil, and the value for healthgate.dev/seed-conditions. Gardener's own controller arrives at the same list, except
// that it also deletes what third parties have written. healthgate removes only the types that it has recorded.
func withSeedConditions(shoot *gardencorev1beta1.Shoot, seed *gardencorev1beta1.Seed) (conditions []gardencorev1beta1.Condition, copied string) {
	var current []gardencorev1beta1.Condition
	if seed != nil {
		current = seed.Status.Conditions
	}
	recorded := strings.Split(shoot.Annotations[v1alpha1.AnnotationSeedConditions], ",")
	for _, c := range shoot.Status.Conditions {
		switch own, fromSeed := slices.Contains(shootTypes, c.Type), status.Has(current, c.Type); {
		case own && fromSeed:
			conditions = append(conditions, health.FindCondition(current, c.Type))
		case own, !fromSeed && !slices.Contains(recorded, string(c.Type)):
			conditions = append(conditions, c)
		}
	}
	var types []string
	for _, c := range current {
		if !status.Has(conditions, c.Type) {
			conditions, types = append(conditions, c), append(types, string(c.Type))
		}
	}
	return conditions, strings.Join(types, ",")
}

// seedWatches lead from a ManagedSeed, and from the Seed of the same name, to the Shoot that it registers.
var seedWatches = []guard.Watch{{
	GVK: seedmanagementv1alpha1.SchemeGroupVersion.WithKind("ManagedSeed"),
	Affected: func(_ context.Context, _ client.Reader, managedSeed client.Object) ([]client.ObjectKey, error) {
		return registeredShoot(managedSeed.(*seedmanagementv1alpha1.ManagedSeed)), nil
	},
}, {
	GVK: gardencorev1beta1.SchemeGroupVersion.WithKind("Seed"),
	Affected: func(ctx context.Context, cache client.Reader, seed client.Object) ([]client.ObjectKey, error) {
		var managedSeed seedmanagementv1alpha1.ManagedSeed
		err := cache.Get(ctx, client.ObjectKey{Namespace: v1beta1constants.GardenNamespace, Name: seed.GetName()}, &managedSeed)
		return registeredShoot(&managedSeed), client.IgnoreNotFound(err)
	},
}}

func registeredShoot(managedSeed *seedmanagementv1alpha1.ManagedSeed) []client.ObjectKey {
	if managedSeed.Spec.Shoot == nil {
		return nil
	}
	return []client.ObjectKey{{Namespace: managedSeed.Namespace, Name: managedSeed.Spec.Shoot.Name}}
}
