package resourcemanager

import (
	"regexp"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/health"
)

// TargetOf tells where a ManagedResource's class sends its payload. In the namespace "garden", the shoot is the
// virtual garden.
func TargetOf(mr *resourcesv1alpha1.ManagedResource) (where health.Target, known bool) {
	switch ptr.Deref(mr.Spec.Class, "") {
	case v1beta1constants.SeedResourceManagerClass:
		return health.TargetSeed, true
	case "":
		return health.TargetShoot, true
	default:
		return "", false
	}
}

// IsApplied reports whether the status says that the present spec is applied.
func IsApplied(mr *resourcesv1alpha1.ManagedResource) bool {
	return health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied).Status == gardencorev1beta1.ConditionTrue &&
		mr.Status.ObservedGeneration == mr.Generation
}

// builtSecret matches the names that managedresources.Build gives. Gardener's end in 8 digits.
var builtSecret = regexp.MustCompile(`-[0-9a-f]{16}$`)

// IsOfLibrary reports whether healthgate's library has built the payload. It tells even if the Secrets are gone.
func IsOfLibrary(mr *resourcesv1alpha1.ManagedResource) bool {
	return slices.ContainsFunc(mr.Spec.SecretRefs, func(ref corev1.LocalObjectReference) bool { return builtSecret.MatchString(ref.Name) })
}

// Reconciles reports whether the resource manager keeps an object of a payload in line with its manifest.
func Reconciles(obj metav1.Object) bool { return !Ignores(obj) && !Releases(obj) }
