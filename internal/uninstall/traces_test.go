package uninstall

import (
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/roles"
)

func TestTheHistoryIsRemoved(t *testing.T) {
	mr := &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{
		Namespace: "a", Name: "addon", Annotations: map[string]string{v1alpha1.AnnotationHistory: "{}", "other": "kept"},
	}}
	f := controllertest.New(t, mr)
	f.Must(Run(t.Context(), f.API, roles.Set{roles.Seed}, func(Change) {}))
	var cleaned resourcesv1alpha1.ManagedResource
	f.Must(f.API.Get(t.Context(), client.ObjectKeyFromObject(mr), &cleaned))
	if diff := cmp.Diff(map[string]string{"other": "kept"}, cleaned.Annotations); diff != "" {
		t.Error(diff)
	}
}

func TestAnObjectThatIsBeingAppliedIsCleanedLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		traced := func(name string, observed int64, applied gardencorev1beta1.ConditionStatus) *resourcesv1alpha1.ManagedResource {
			return &resourcesv1alpha1.ManagedResource{
				ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name, Generation: 2, Annotations: map[string]string{v1alpha1.AnnotationHealth: "healthy"}},
				Status: resourcesv1alpha1.ManagedResourceStatus{
					ObservedGeneration: observed, Conditions: []gardencorev1beta1.Condition{{Type: resourcesv1alpha1.ResourcesApplied, Status: applied}},
				},
			}
		}
		f := controllertest.New(t, traced("applied", 2, "True"), traced("updated", 1, "True"), traced("applying", 2, "Progressing"))

		start, got := time.Now(), map[string]time.Duration{}
		f.Must(Run(t.Context(), f.API, roles.Set{roles.Seed}, func(c Change) { got[c.Name] = time.Since(start) }))
		want := map[string]time.Duration{v1alpha1.PolicyName: 0, "applied": 0, "updated": 10 * time.Second, "applying": 10 * time.Second}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
