// Package webhooks turns AdmissionReviews into questions for the gate, and its verdicts into responses. It holds no
// decision of its own.
package webhooks

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
)

// hook is one webhook. Its route and its registration both come from here.
type hook struct {
	guarded
	mutating   bool
	operations []admissionregistrationv1.OperationType
	handle     handler
}

// guarded is a kind of object that healthgate guards.
type guarded struct {
	kind     schema.GroupVersionKind
	resource string
	matches  func(own types.NamespacedName) []admissionregistrationv1.MatchCondition
}

var (
	managedResources = guarded{resourcesv1alpha1.SchemeGroupVersion.WithKind("ManagedResource"), "managedresources", matchManagedResources}
	shoots           = guarded{gardencorev1beta1.SchemeGroupVersion.WithKind("Shoot"), "shoots", matchShoots}

	onUpdate         = []admissionregistrationv1.OperationType{admissionregistrationv1.Update}
	onCreateOrUpdate = []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update}
)

var hooks = []hook{
	{guarded: managedResources, operations: onCreateOrUpdate, handle: validate((*gate.Gate).JudgeManagedResource)},
	{guarded: shoots, operations: onUpdate, handle: validate((*gate.Gate).JudgeShoot)},
	{guarded: managedResources, operations: onUpdate, mutating: true, handle: stamp((*gate.Gate).StampManagedResource)},
	{guarded: shoots, operations: onUpdate, mutating: true, handle: stamp(
		func(g *gate.Gate, _ context.Context, old, shoot *gardencorev1beta1.Shoot) *v1alpha1.Rollout {
			return g.StampShoot(old, shoot)
		})},
}

func (h hook) name() string { return h.resource + ".healthgate.dev" }

func (h hook) path() string {
	if h.mutating {
		return "/mutate/" + h.resource
	}
	return "/validate/" + h.resource
}
