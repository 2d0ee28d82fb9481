package managedresource

import (
	"fmt"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// scenario moves an applied ManagedResource from the Secret "old" to the Secret "new".
type scenario struct {
	guardtest.World
	before, after []string
	old, mr       *resourcesv1alpha1.ManagedResource
}

func newScenario(t testing.TB) *scenario {
	t.Helper()
	with := func(secret string) *resourcesv1alpha1.ManagedResource {
		return &resourcesv1alpha1.ManagedResource{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "addon", Annotations: map[string]string{}},
			Spec:       resourcesv1alpha1.ManagedResourceSpec{Class: new("seed"), SecretRefs: []corev1.LocalObjectReference{{Name: secret}}},
		}
	}
	r := &scenario{World: guardtest.World{TB: t, Unreadable: map[string]error{}}, old: with("old"), mr: with("new")}
	r.old.Status.Conditions = []gardencorev1beta1.Condition{guardtest.Condition("ResourcesApplied", "True", time.Hour)}
	return r
}

func (r *scenario) withSecrets() *guard.Env {
	secret := func(name string, documents []string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"data.yaml": []byte(strings.Join(documents, "\n---\n"))}}
	}
	return r.Env(secret("old", r.before), secret("new", r.after))
}

func (r *scenario) judge() gate.Verdict {
	return Kind.Review(r.withSecrets(), r.old, r.mr).Judge(r.Context())
}

func deployment(name, tag string) string {
	return guardtest.Object("apps/v1 Deployment", name, fmt.Sprintf(`spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - name: main
        image: %[1]s:%[2]s`, name, tag))
}

func annotated(manifest, annotation string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {resources.gardener.cloud/"+annotation+"}, ", 1)
}

const running = "\nstatus: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}"

func downFor(d time.Duration) string {
	return fmt.Sprintf("\nstatus: {conditions: [{type: Available, status: 'False', lastTransitionTime: %q}]}", guardtest.Ago(d))
}
