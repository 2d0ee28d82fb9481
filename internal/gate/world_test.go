package gate_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/managedresources"
)

var now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) string { return now.Add(-d).Format(time.RFC3339) }

// world is a cluster in which everything is in the namespace "default".
type world struct {
	testing.TB
	// live holds its objects as YAML.
	live   []string
	policy v1alpha1.PolicySpec
	// unreadable holds errors by the name of the object that is read.
	unreadable map[string]error
	// dryRun answers for the API server. Without it there are no dry runs.
	dryRun func(obj *unstructured.Unstructured, create bool) error
	// hangs makes dry runs wait for the end of their context.
	hangs bool
}

func (w *world) gate(secrets ...*corev1.Secret) *gate.Gate {
	w.Helper()
	objects, err := files.Read([]string{"-"}, strings.NewReader(strings.Join(w.live, "\n---\n")))
	if err != nil {
		w.Fatal(err)
	}
	cluster := files.New(objects, "default", nil).Cluster()
	cluster.Reader, cluster.Self = reader{cluster.Reader, w, secrets}, target{cluster.Self, w}
	compiled, errs := policy.Compile(w.policy)
	if errs != nil {
		w.Fatal(errs)
	}
	return &gate.Gate{Cluster: cluster, Policy: compiled, Now: now}
}

type reader struct {
	client.Reader
	*world
	secrets []*corev1.Secret
}

func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if err := r.unreadable[key.Name]; err != nil {
		return err
	}
	for _, secret := range r.secrets {
		if into, ok := into.(*corev1.Secret); ok && secret.Name == key.Name {
			*into = *secret
			return nil
		}
	}
	return r.Reader.Get(ctx, key, into)
}

type target struct {
	gate.Target
	*world
}

func (t target) Get(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	if err := t.unreadable[ref.Name]; err != nil {
		return nil, err
	}
	return t.Target.Get(ctx, ref)
}

func (t target) DryRun(ctx context.Context, obj *unstructured.Unstructured, create bool) error {
	if t.hangs {
		<-ctx.Done()
		return ctx.Err()
	}
	if t.dryRun == nil {
		return gate.ErrNoDryRun
	}
	return t.dryRun(obj, create)
}

// rollout moves an applied ManagedResource from the Secret "old" to the Secret "new".
type rollout struct {
	world
	before, after []string
	old, mr       *resourcesv1alpha1.ManagedResource
}

func newRollout(t testing.TB) *rollout {
	t.Helper()
	with := func(secret string) *resourcesv1alpha1.ManagedResource {
		return &resourcesv1alpha1.ManagedResource{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "addon", Annotations: map[string]string{}},
			Spec:       resourcesv1alpha1.ManagedResourceSpec{Class: new("seed"), SecretRefs: []corev1.LocalObjectReference{{Name: secret}}},
		}
	}
	r := &rollout{world: world{TB: t, unreadable: map[string]error{}}, old: with("old"), mr: with("new")}
	r.old.Status.Conditions = []gardencorev1beta1.Condition{condition("ResourcesApplied", "True", time.Hour)}
	return r
}

func (r *rollout) withSecrets() *gate.Gate {
	secret := func(name string, documents []string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"data.yaml": []byte(strings.Join(documents, "\n---\n"))}}
	}
	return r.gate(secret("old", r.before), secret("new", r.after))
}

func (r *rollout) judge() gate.Verdict {
	return r.withSecrets().JudgeManagedResource(r.Context(), r.old, r.mr)
}

func condition(typ, status string, age time.Duration) gardencorev1beta1.Condition {
	return gardencorev1beta1.Condition{
		Type: gardencorev1beta1.ConditionType(typ), Status: gardencorev1beta1.ConditionStatus(status), LastTransitionTime: metav1.NewTime(now.Add(-age)),
	}
}

// expect compares a verdict with "ACTION RULE, ...". What follows a colon must be in the messages.
func expect(t *testing.T, verdict gate.Verdict, want string) {
	t.Helper()
	var got, messages []string
	for _, f := range verdict.Findings {
		got, messages = append(got, fmt.Sprintf("%s %s", f.Action, f.Rule)), append(messages, f.String())
	}
	text := strings.Join(append(messages, verdict.WayOut), "\n")
	if findings, words, _ := strings.Cut(want, ": "); strings.Join(got, ", ") != findings || !strings.Contains(text, words) {
		t.Errorf("want %q, got %q:\n%s", want, got, text)
	}
}

// object writes a manifest. The name may go on with more metadata.
func object(apiVersionAndKind, name, rest string) string {
	apiVersion, kind, _ := strings.Cut(apiVersionAndKind, " ")
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", apiVersion, kind, name, rest)
}

func deployment(name, tag string) string {
	return object("apps/v1 Deployment", name, fmt.Sprintf(`spec:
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
	return fmt.Sprintf("\nstatus: {conditions: [{type: Available, status: 'False', lastTransitionTime: %q}]}", ago(d))
}
