package history

import (
	"maps"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// LabelOwner is on the Secrets that the library has built, and so holds for a rollback. Its value is a hash of the
// ManagedResource's name, which may be too long for a label.
const LabelOwner = "healthgate.dev/managed-resource"

// HoldSecrets sets the annotations of an update by which Gardener's garbage collector spares Secrets. It holds the new
// payload, the last healthy one on record, and the one that is replaced, and so releases all older ones.
//
// Whether the replaced payload was healthy is known only once the webhook has answered. A second write to release one
// of the two would meet the resource manager's own, and send it into its backoff.
func HoldSecrets(stored, updated *resourcesv1alpha1.ManagedResource) {
	held := secretsOf(updated)
	if replaced := secretsOf(stored); !slices.Equal(held, replaced) {
		maps.DeleteFunc(updated.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, resourcemanager.SecretReferencePrefix) })
		held = append(held, replaced...)
		if healthy := Of(stored, "").LastHealthy(); healthy != nil {
			held = append(held, healthy.Secrets...)
		}
	}
	for _, secret := range held {
		metav1.SetMetaDataAnnotation(&updated.ObjectMeta, resourcemanager.SecretReference(secret), secret)
	}
}
