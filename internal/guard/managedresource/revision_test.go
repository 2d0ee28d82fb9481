package managedresource

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/managedresources"
)

func (r *scenario) revise() *history.Record {
	review := Kind.Review(r.withSecrets(), r.old, r.mr)
	return review.History(r.Context(), review.Stamp(r.Context()))
}

func TestARevisionNamesImagesAndObjectsButNoValue(t *testing.T) {
	r := newScenario(t)
	settings := func(name, value string) string { return guardtest.Object("v1 ConfigMap", name, "data: {a: "+value+"}") }
	r.before = []string{deployment("api", "1"), deployment("web", "1"), settings("kept", "secret1"), settings("gone", "secret1")}
	r.after = []string{deployment("api", "2"), strings.Replace(r.before[1], "web:1", "other:1", 1), settings("kept", "secret2"), deployment("new", "1")}
	record := r.revise()
	want := history.Changes{
		Images: []history.Image{{Workload: "Deployment/api", From: ":1", To: "api:2"}, {Workload: "Deployment/web", From: "web:1", To: "other:1"}, {Workload: "Deployment/new", To: "new:1"}},
		Added:  []string{"Deployment/new"}, Changed: []string{"Deployment/api", "Deployment/web", "ConfigMap/kept"}, Removed: []string{"ConfigMap/gone"},
	}
	if diff := cmp.Diff(want, record.Current().Changes); diff != "" {
		t.Error(diff)
	}
	if encoded := record.Encode(func([]byte) string { return "" }); strings.Contains(encoded, "secret1") || strings.Contains(encoded, "secret2") {
		t.Error(encoded)
	}

	for i := range 20 {
		r.after = append(r.after, deployment(fmt.Sprint("more", i), "1"))
	}
	if got := r.revise().Current(); got.MoreImages != 23-history.MostImages || got.MoreObjects != 25-history.MostObjects {
		t.Errorf("got %+v", got.Changes)
	}
}

func TestTheOutcomeOfTheReplacedRevision(t *testing.T) {
	reportedHealthy := func(r *scenario) {
		r.old.Status.Conditions = append(r.old.Status.Conditions, guardtest.Condition("ResourcesHealthy", "True", time.Hour))
	}
	reported := func(typ, status, reason string) func(*scenario) {
		return func(r *scenario) {
			condition := guardtest.Condition(typ, status, time.Hour)
			condition.Reason = reason
			r.old.Status.Conditions = append(r.old.Status.Conditions, condition)
		}
	}
	defective, rolledOut := reported("ConfigurationValid", "False", "HealthGateDefective"), reported("ResourcesProgressing", "False", "")
	threeReplicas := func(r *scenario, updated int) {
		r.Live[0] = r.before[0] + fmt.Sprintf("\n  replicas: 3\nstatus: {replicas: 3, updatedReplicas: %d, availableReplicas: 2}", updated)
	}
	for name, c := range map[string]struct {
		edit func(*scenario)
		want health.State
	}{
		"a Service fails":                {reported("ResourcesHealthy", "False", "ServiceUnhealthy"), health.Unhealthy},
		"a workload has recovered":       {reported("ResourcesHealthy", "False", "DeploymentUnhealthy"), health.Healthy},
		"a document does not parse":      {func(r *scenario) { r.before = append(r.before, "a: [") }, health.Unhealthy},
		"a defect is reported":           {defective, health.Unhealthy},
		"unreadable, with a defect":      {func(r *scenario) { reportedHealthy(r); defective(r); r.Unreadable["api"] = errors.New("refused") }, health.Unhealthy},
		"a replica starts after the end": {func(r *scenario) { rolledOut(r); threeReplicas(r, 3) }, health.Healthy},
		"the last replica starts":        {func(r *scenario) { threeReplicas(r, 3) }, health.Progressing},
		"a replica is yet to be updated": {func(r *scenario) { rolledOut(r); threeReplicas(r, 2) }, health.Progressing},
		"rolled out, and down":           {func(r *scenario) { rolledOut(r); r.Live[0] = r.before[0] + downFor(time.Minute) }, health.Unhealthy},
		"healthy":                        {func(*scenario) {}, health.Healthy},
		"down, whatever the status says": {func(r *scenario) { reportedHealthy(r); r.Live[0] = r.before[0] + downFor(time.Minute) }, health.Unhealthy},
		"not applied yet":                {func(r *scenario) { r.old.Generation = 2 }, health.Progressing},
		"scaled to zero":                 {func(r *scenario) { r.Live[0] = r.before[0] + "\n  replicas: 0" }, health.Suspended},
		"unreadable, and reported well":  {func(r *scenario) { reportedHealthy(r); r.Unreadable["api"] = errors.New("refused") }, health.Healthy},
		"unreadable, and not reported":   {func(r *scenario) { r.Unreadable["api"] = errors.New("refused") }, health.Progressing},
	} {
		r := newScenario(t)
		r.before, r.after, r.Live = []string{deployment("api", "1")}, []string{deployment("api", "2")}, []string{deployment("api", "1") + running}
		c.edit(r)
		if got := r.revise().Revisions[0].Outcome; got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// countingCluster counts the reads of Secrets and live objects.
type countingCluster struct {
	guard.Cluster
	reads *atomic.Int32
}

func (c countingCluster) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	c.reads.Add(1)
	return c.Cluster.Secret(ctx, namespace, name)
}

func (c countingCluster) Target(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (plan.Target, error) {
	target, err := c.Cluster.Target(ctx, mr)
	return targetWithCount{target, c.reads}, err
}

type targetWithCount struct {
	plan.Target
	reads *atomic.Int32
}

func (t targetWithCount) Get(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	t.reads.Add(1)
	return t.Target.Get(ctx, ref)
}

func TestTheHistoryReadsNothingThatTheStampHasNot(t *testing.T) {
	for name, edit := range map[string]func(*scenario){
		"a rollout":        func(*scenario) {},
		"the same objects": func(r *scenario) { r.after = r.before },
		"a blind stamp":    func(r *scenario) { r.Unreadable["new"] = errors.New("refused") },
	} {
		r := heldRollout(t)
		edit(r)
		env, reads := r.withSecrets(), &atomic.Int32{}
		env.Cluster = countingCluster{env.Cluster, reads}
		review := Kind.Review(env, r.old, r.mr)
		stamp := review.Stamp(t.Context())
		before := reads.Load()
		if record := review.History(t.Context(), stamp); before == 0 || reads.Load() != before || len(record.Revisions) != 2 {
			t.Errorf("%s: %d reads became %d, for %+v", name, before, reads.Load(), record.Revisions)
		}
	}
}

// withPast gives the stored ManagedResource a history, of which the stamp remembers nothing. The story names the Secrets
// "old" and "new", and each but the last has ended with the outcome.
func withPast(outcome health.State, story ...string) func(*scenario) {
	return func(r *scenario) {
		at := func(secret string) (*resourcesv1alpha1.ManagedResource, string) {
			mr := r.old.DeepCopy()
			mr.Spec.SecretRefs[0].Name = secret
			content, _ := r.withSecrets().Cluster.Secret(r.Context(), mr.Namespace, secret)
			var digest history.Digest
			digest.Add(content)
			return mr, digest.String()
		}
		record := history.Of(at(story[0]))
		for _, secret := range story[1:] {
			record.Add(history.Revision{Payload: history.PayloadOf(at(secret))}, outcome)
		}
		r.old.Annotations[v1alpha1.AnnotationHistory] = record.Encode(func([]byte) string { return "signed" })
	}
}

func TestAReturnToAHealthyRevisionPassesTheHealthRulesAtAnyAge(t *testing.T) {
	judgeVariants(t, heldRollout, []variant{
		{"it was healthy", withPast(health.Healthy, "new", "old"), ""},
		{"it was healthy, and taken back", withPast(health.Healthy, "old", "new", "old"), ""},
		{"it was not", withPast(health.Unhealthy, "new", "old"), held},
		{"it was superseded", withPast(health.Progressing, "new", "old"), held},
		{"its Secret has other content", func(r *scenario) {
			withPast(health.Healthy, "new", "old")(r)
			r.after[0] = deployment("api", "3")
		}, held},
		{"the record is another object's", func(r *scenario) {
			withPast(health.Healthy, "new", "old")(r)
			r.old.UID = "other"
		}, held},
		{"only the update's own record says so", func(r *scenario) {
			withPast(health.Healthy, "new", "old")(r)
			r.old.Annotations, r.mr.Annotations = r.mr.Annotations, r.old.Annotations
		}, held},
	})
}

func TestAnUnhealthyObjectMayReturnToAHealthyRevisionWhateverItsReleases(t *testing.T) {
	const denied = "deny known-bad-release"
	for name, c := range map[string]struct {
		live  string
		story []string
		want  string
	}{
		"a rollback":                 {downFor(time.Hour), []string{"new", "old"}, ""},
		"no past":                    {downFor(time.Hour), []string{"old"}, denied},
		"a second try":               {downFor(time.Hour), []string{"old", "new", "old"}, denied},
		"there is nothing to repair": {running, []string{"new", "old"}, denied},
	} {
		t.Run(name, func(t *testing.T) {
			r := newScenario(t)
			r.before, r.after, r.Live = []string{deployment("api", "2")}, []string{deployment("api", "1")}, []string{deployment("api", "2") + c.live}
			withPast(health.Healthy, c.story...)(r)
			env := r.withSecrets()
			env.Policy.Records = guardtest.BadRelease(v1alpha1.ReleaseID{ManagedResource: "addon", Workload: "Deployment/api", Image: "api:1"})
			review := Kind.Review(env, r.old, r.mr)
			guardtest.Expect(t, review.Judge(t.Context()), c.want)

			// What a rollback has replaced must not pass as one in turn.
			replaced := v1alpha1.Release{To: "Deployment/default/api", Image: "api:2"}
			if left := (rollout.History{Last: *review.Stamp(t.Context())}).IsRollback(replaced); left != (c.want == denied) {
				t.Errorf("a return to the replaced image is a rollback: %t", left)
			}
		})
	}
}

func TestAFaultBeyondTheWorkloadsMakesAReturnARollbackButStaysOutOfTheStamp(t *testing.T) {
	r := newScenario(t)
	r.before, r.after, r.Live = []string{deployment("api", "2")}, []string{deployment("api", "1")}, []string{deployment("api", "2") + running}
	withPast(health.Healthy, "new", "old")(r)
	r.old.Status.Conditions = append(r.old.Status.Conditions, guardtest.Condition("ConfigurationValid", "False", time.Hour))
	env := r.withSecrets()
	env.Policy.Records = guardtest.BadRelease(v1alpha1.ReleaseID{ManagedResource: "addon", Workload: "Deployment/api", Image: "api:1"})
	review := Kind.Review(env, r.old, r.mr)
	guardtest.Expect(t, review.Judge(t.Context()), "")
	if before := review.Stamp(t.Context()).Before; before != string(health.Healthy) {
		t.Errorf("the stamp says that it was %s", before)
	}
}

func TestTheCacheDropsTheHistory(t *testing.T) {
	r := heldRollout(t)
	withPast(health.Healthy, "new", "old")(r)
	stamped(`"*"`)(r)
	if strip(r.old); len(r.old.Annotations) != 1 || r.old.Annotations[v1alpha1.AnnotationRollout] == "" {
		t.Errorf("got %v", r.old.Annotations)
	}
}
