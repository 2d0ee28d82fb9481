// Package guardtest holds what the tests of the guarded kinds share.
package guardtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// Now is the present in every test.
var Now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// Ago returns an earlier time, as a manifest has it.
func Ago(d time.Duration) string { return Now.Add(-d).Format(time.RFC3339) }

// World is a cluster in which everything is in the namespace "default".
type World struct {
	testing.TB
	// Live holds its objects as YAML.
	Live   []string
	Policy v1alpha1.PolicySpec
	// Unreadable holds errors by the name of the object that is read, or by the kind that is listed.
	Unreadable map[string]error
	// OnList is told of each kind that is listed in the target. It may be nil.
	OnList func(kind string)
	// DryRun answers for the API server. Without it there are no dry runs.
	DryRun func(obj *unstructured.Unstructured, create bool) error
	// Warnings gives those of each dry run. It may be nil.
	Warnings func(obj *unstructured.Unstructured) []string
}

// Env returns the world as rules see it, with more Secrets.
func (w *World) Env(secrets ...*corev1.Secret) *guard.Env {
	w.Helper()
	objects, err := files.Read([]string{"-"}, strings.NewReader(strings.Join(w.Live, "\n---\n")))
	if err != nil {
		w.Fatal(err)
	}
	cluster := files.New(objects, "default", nil).Cluster()
	cluster.Reader, cluster.Self = reader{cluster.Reader, w, secrets}, target{cluster.Self, w}
	compiled, errs := policy.Compile(w.Policy)
	if errs != nil {
		w.Fatal(errs)
	}
	return &guard.Env{Cluster: cluster, Policy: compiled, Now: Now, Signer: Signer()}
}

type reader struct {
	client.Reader
	*World
	secrets []*corev1.Secret
}

func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if err := r.Unreadable[key.Name]; err != nil {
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
	plan.Target
	*World
}

func (t target) Get(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	if err := t.Unreadable[ref.Name]; err != nil {
		return nil, err
	}
	return t.Target.Get(ctx, ref)
}

func (t target) Each(ctx context.Context, selection plan.Selection, visit func(*unstructured.Unstructured) error) error {
	if t.OnList != nil {
		t.OnList(selection.Kind)
	}
	if err := t.Unreadable[selection.Kind]; err != nil {
		return err
	}
	return t.Target.Each(ctx, selection, visit)
}

func (t target) DryRun(_ context.Context, obj *unstructured.Unstructured, create bool) (warnings []string, _ error) {
	if t.World.DryRun == nil {
		return nil, plan.ErrNoDryRun
	}
	if t.Warnings != nil {
		warnings = t.Warnings(obj)
	}
	return warnings, t.World.DryRun(obj, create)
}

// Condition returns one that has had its status for that long.
func Condition(typ, status string, age time.Duration) gardencorev1beta1.Condition {
	return gardencorev1beta1.Condition{
		Type: gardencorev1beta1.ConditionType(typ), Status: gardencorev1beta1.ConditionStatus(status), LastTransitionTime: metav1.NewTime(Now.Add(-age)),
	}
}

// Expect compares a verdict with "ACTION RULE, ...". What follows a colon must be in the messages.
func Expect(t *testing.T, verdict gate.Verdict, want string) {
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

// Object writes a manifest. The name may go on with more metadata.
func Object(apiVersionAndKind, name, rest string) string {
	apiVersion, kind, _ := strings.Cut(apiVersionAndKind, " ")
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", apiVersion, kind, name, rest)
}

// BadRelease returns records by which a release has broken clusters in three projects.
func BadRelease(id v1alpha1.ReleaseID) []v1alpha1.ReleaseRecord {
	record := releases.Find(nil, id)
	for i := range 3 {
		record.Rollouts = append(record.Rollouts, v1alpha1.ReleaseRollout{Object: fmt.Sprint(i, "/a"), Project: fmt.Sprint(i), Outcome: v1alpha1.OutcomeBroken})
	}
	return []v1alpha1.ReleaseRecord{record}
}

// SetStamp signs a stamp, which must not be nil, and makes it the only annotation of an object.
func SetStamp(t *testing.T, obj metav1.Object, stamp *v1alpha1.Rollout) {
	t.Helper()
	if stamp == nil {
		t.Fatal("the rollout has no stamp")
	}
	obj.SetAnnotations(nil)
	SignStamp(obj, *stamp)
}

// SomeOf picks at least one index.
func SomeOf(random *rand.Rand, n int) []bool {
	picked := make([]bool, n)
	for range 1 + random.IntN(n) {
		picked[random.IntN(n)] = true
	}
	return picked
}
