package managedresource

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/load"
)

// smallBudget gives one review 12 MiB.
func smallBudget() *load.Budget { return load.NewBudget(16 << 20) }

func withLease(t *testing.T, budget *load.Budget) context.Context {
	t.Helper()
	lease := budget.Lease(load.Review, "default")
	ctx, cancel := context.WithTimeout(load.WithLease(t.Context(), lease), time.Minute)
	t.Cleanup(cancel)
	t.Cleanup(lease.Close)
	return ctx
}

// bulky returns ConfigMaps that each take about 100 kB, once as text and once parsed.
func bulky(prefix string, count int) (documents []string) {
	for i := range count {
		documents = append(documents, guardtest.Object("v1 ConfigMap", fmt.Sprint(prefix, i), "data: {a: "+strings.Repeat("x", 100_000)+"}"))
	}
	return documents
}

func TestAReviewWaitsForMemoryAndSaysSoIfNoneComes(t *testing.T) {
	for busyFor, want := range map[time.Duration]string{
		time.Second: "deny payload-undecodable",
		time.Hour:   "warn payload-undecodable: could not check the payload: time ran out in the queue for healthgate's memory",
	} {
		synctest.Test(t, func(t *testing.T) {
			budget := smallBudget()
			other := budget.Lease(load.Review, "other")
			if err := other.Use(12 << 20); err != nil {
				t.Fatal(err)
			}
			defer time.AfterFunc(busyFor, other.Close).Stop()
			// There is room for the new payload, but not for the stored one beside it.
			r := imageBump(t)
			r.before, r.after = append(r.before, bulky("old", 20)...), append(r.after, "a: [")
			guardtest.Expect(t, Kind.Review(r.withSecrets(), r.old, r.mr).Judge(withLease(t, budget)), want)
			if budget.Stats().Waits[load.Review] == 0 {
				t.Error("it did not have to wait")
			}
		})
	}
}

func TestWhatDoesNotFitIntoMemoryIsNeverDenied(t *testing.T) {
	for _, v := range []variant{
		{"a new payload", func(r *scenario) { r.after = append(bulky("a", 70), "a: [") }, "warn payload-undecodable: more memory than healthgate gives to one check, which is 12 MiB"},
		{"the repair of a stored one", func(r *scenario) { r.before = bulky("a", 70) }, "warn unhealthy-rollout: could not check the stored payload: it needs more memory"},
		{"a document that is parsed only once", func(r *scenario) {
			r.before, r.after = append(r.before, bulky("a", 25)...), append(r.after, bulky("a", 25)...)
		}, ""},
		{"live objects", func(r *scenario) {
			r.Live = append(r.Live, bulky("a", 130)...)
			r.DryRun = func(*unstructured.Unstructured, bool) error { return nil }
			for i := range 130 {
				r.after = append(r.after, guardtest.Object("v1 ConfigMap", fmt.Sprint("a", i), ""))
			}
		}, "warn object-invalid: in a dry run: it needs more memory"},
	} {
		t.Run(v.name, func(t *testing.T) {
			r := imageBump(t)
			v.edit(r)
			guardtest.Expect(t, Kind.Review(r.withSecrets(), r.old, r.mr).Judge(withLease(t, smallBudget())), v.want)
		})
	}
}

func TestPlainSecretsPastTheLimitAreDeniedBeforeAllAreRead(t *testing.T) {
	r, content := newScenario(t), []byte(strings.Repeat("#", corev1.MaxSecretSize))
	secrets := []*corev1.Secret{{ObjectMeta: metav1.ObjectMeta{Name: "old"}}}
	r.mr.Spec.SecretRefs = nil
	for i := range 500 {
		secrets = append(secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("s", i)}, Data: map[string][]byte{"data.yaml": content}})
		r.mr.Spec.SecretRefs = append(r.mr.Spec.SecretRefs, corev1.LocalObjectReference{Name: fmt.Sprint("s", i)})
	}
	guardtest.Expect(t, Kind.Review(r.Env(secrets...), r.old, r.mr).Judge(t.Context()), `deny payload-too-large: more than 32 MiB at Secret "s32"`)
}
