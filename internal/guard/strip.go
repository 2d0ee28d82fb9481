package guard

import (
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/intern"
)

// StripMetadata keeps what the caches need of every object's metadata. That includes no labels.
func StripMetadata(m *metav1.ObjectMeta) {
	*m = metav1.ObjectMeta{
		Name: m.Name, Namespace: intern.String(m.Namespace), UID: m.UID, ResourceVersion: m.ResourceVersion, Generation: m.Generation,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp, Annotations: CachedKeys(m.Annotations),
	}
}

var foreignKeys = []string{resourcesv1alpha1.Ignore, resourcesv1alpha1.Mode, resourcesv1alpha1.SkipHealthCheck, appsv1.DeprecatedTemplateGeneration}

// CachedKeys returns the annotations or labels that the caches keep: healthgate's own but for the history, those by
// which an object opts out of the resource manager's care, and the one that tells a DaemonSet's new pods. It makes a new
// map, because deleting from a map frees no memory.
func CachedKeys(entries map[string]string) (kept map[string]string) {
	for key, value := range entries {
		if strings.HasPrefix(key, "healthgate.dev/") && key != v1alpha1.AnnotationHistory || slices.Contains(foreignKeys, key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[intern.String(key)] = value
		}
	}
	return kept
}
