package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

func (e env) asAnnotations(stamp v1alpha1.Rollout) map[string]string {
	encoded, err := json.Marshal(stamp)
	e.must(err)
	return map[string]string{v1alpha1.AnnotationRollout: string(encoded)}
}

func (e env) awaitStampMetric(series string, want int) {
	e.Helper()
	e.eventually(func() error {
		if got := e.metric(series); got != want {
			return fmt.Errorf("%s is %d, not %d", series, got, want)
		}
		return nil
	})
}

func TestOnlyStampsThatTheWebhookWroteAreEvidence(t *testing.T) {
	e := withControllers.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	const missing, wrong = `healthgate_ignored_stamps_total{signature="missing"}`, `healthgate_ignored_stamps_total{signature="wrong"}`
	onRecord := func(releaseRow) bool { return true }
	expectOnly := func(tags ...string) {
		t.Helper()
		for _, tag := range tags {
			e.awaitRelease(tag, onRecord)
		}
		var rows []releaseRow
		output := e.kubectl(0, "", "healthgate", "releases", "-o", "json")
		if e.must(json.Unmarshal([]byte(output), &rows)); len(rows) != len(tags) {
			t.Fatalf("want only the releases %q, got %s", tags, output)
		}
	}
	away, created, restarted := e.in(t), e.in(t), e.in(t)
	for _, c := range []env{e, away, restarted} {
		c.ship(c.deployment("dns", "1"))
	}
	e.expectAdmitted(e.rollOut(e.deployment("dns", "real")))
	genuine := e.stampOn(e.managedResource())
	// forged claims a rollout of the tag, and is dated ahead so that it does not predate its object.
	forged := func(c env, tag, signature string) v1alpha1.Rollout {
		return v1alpha1.Rollout{At: metav1.NewTime(genuine.At.Add(5 * time.Minute)), Before: genuine.Before, Generation: 1, Signature: signature, Brought: []v1alpha1.Release{{
			To: "Deployment/" + c.ns + "/dns", Image: strings.Replace(genuine.Brought[0].Image, ":real", ":"+tag, 1),
		}}}
	}

	t.Log("Stamps come with two creations: one with 250 entries, and one with another stamp's signature.")
	shoot, flood := fixture.Shoot(e.ns, "a"), forged(e, "", "")
	flood.Brought = []v1alpha1.Release{{Kubernetes: shoot.Spec.Kubernetes.Version}}
	for i := range 249 {
		flood.Brought = append(flood.Brought, v1alpha1.Release{Kubernetes: shoot.Spec.Kubernetes.Version, Image: fmt.Sprint("made-up:", i)})
	}
	mr := fixture.ManagedResource(created.ns, addon, created.writeSecret(created.deployment("dns", "created")))
	shoot.Annotations, mr.Annotations = e.asAnnotations(flood), e.asAnnotations(forged(created, "created", genuine.Signature))
	e.must(errors.Join(e.Client.Create(t.Context(), shoot), e.Client.Create(t.Context(), mr)))
	e.awaitStampMetric(missing, 1)
	e.awaitStampMetric(wrong, 1)
	expectOnly("real")

	t.Log("A deleted key is restored.")
	before, after := ownSecret("healthgate-stamp-key"), ownSecret("healthgate-stamp-key")
	e.awaitReadable(before)
	e.must(e.Client.Delete(t.Context(), before))
	if e.awaitReadable(after); !bytes.Equal(before.Data["key"], after.Data["key"]) {
		t.Error("it is another key")
	}

	t.Log("The stamp of a dry run is submitted while the webhook is away.")
	mr = away.managedResource()
	e.expectAdmitted(e.patch(mr, pointTo(away.writeSecret(away.deployment("dns", "away"))), client.DryRunAll))
	if stamp := e.stampOn(mr); len(stamp.Brought) == 0 {
		t.Fatalf("the dry run has the stamp %+v", stamp)
	}
	e.must(e.Healthgate.Stop())
	e.expectAdmitted(e.patch(mr, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}},"spec":{"secretRefs":[{"name":%q}]}}`,
		v1alpha1.AnnotationRollout, mr.Annotations[v1alpha1.AnnotationRollout], mr.Spec.SecretRefs[0].Name)))

	t.Log("After the restart, the signed stamp is still believed, and so is a new one.")
	e.must(e.AddHealthgate(t.Context()))
	e.expectAdmitted(restarted.rollOut(restarted.deployment("dns", "later")))
	e.awaitStampMetric(missing, 2)
	expectOnly("real", "later")
	e.awaitStampMetric(wrong, 1)
	e.awaitStampMetric("healthgate_stamp_key_failing", 0)
	e.expectNothingForbidden()
}
