package cli

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollout"
)

// brokenFleet is a seed with the record of one release.
type brokenFleet struct {
	*recordingSeed
	release *releasesv1alpha1.Release
	// good and bad hold each namespace's Secrets before and with the release.
	good, bad map[string]string
	// command is the one that runs.
	command *releasesRollbackCommand
}

// newBrokenFleet breaks clusters with a payload, and lists them with the first release that it brings.
func newBrokenFleet(t *testing.T, payload string, namespaces ...string) *brokenFleet {
	t.Helper()
	f := &brokenFleet{recordingSeed: newRecordingSeed(t), release: &releasesv1alpha1.Release{}, good: map[string]string{}, bad: map[string]string{}}
	for _, namespace := range namespaces {
		f.good[namespace] = f.ship(namespace, "True", dnsManifest("1"))
		f.bad[namespace] = f.ship(namespace, "False", payload)
		stamp := rollout.StampOn(f.addon(namespace))
		f.release.Spec.ReleaseID = releases.InManagedResource("addon", stamp.Brought[0])
		f.release.Status.Rollouts = append(f.release.Status.Rollouts, v1alpha1.ReleaseRollout{
			Object: namespace + "/addon", To: "Deployment/dns", Project: namespace, At: stamp.At, Before: "Healthy", Generation: stamp.Generation,
			Outcome: v1alpha1.OutcomeBroken, State: "Unhealthy", BrokenAt: stamp.At,
		})
	}
	f.release.Name = releases.Name(f.release.Spec.ReleaseID)
	return f
}

func (f *brokenFleet) takeBack(stdin string, c releasesRollbackCommand, asJSON bool) result {
	f.Helper()
	stored := f.release.DeepCopy()
	f.check(f.Create(f.Context(), stored))
	defer func() { f.check(f.Delete(f.Context(), stored)) }()
	return f.run(stdin, func(o *options) error {
		c.options, o.asJSON, f.command = o, asJSON, &c
		return c.takeBack(f.Context(), f.env(), f.Client, f.release.Name)
	})
}

// results takes all back without a question, and returns the result for each namespace.
func (f *brokenFleet) results(exitCode int) map[string]string {
	f.Helper()
	got := f.takeBack("", releasesRollbackCommand{yes: true}, true)
	f.expect(got, exitCode)
	var list []rollbackResult
	f.check(json.Unmarshal([]byte(got.Stdout), &list))
	results := map[string]string{}
	for _, r := range list {
		results[r.Namespace] = r.Result
	}
	return results
}

func TestTheRollbackOfAReleaseInTheManual(t *testing.T) {
	f := newBrokenFleet(t, dnsManifest("2"), "shoot--team1--a", "shoot--team2--a", "shoot--team3--a")
	f.ship("shoot--team3--a", "", dnsManifest("3"))
	got := f.takeBack("y\n", releasesRollbackCommand{canAsk: true}, false)
	shown := "$ kubectl healthgate releases rollback " + f.release.Name + "\n" + got.Stderr + "y\n" + got.Stdout
	if got.ExitCode != exitFine || !strings.Contains(read("docs/rollback.md"), "```console\n"+shown+"```") {
		t.Errorf("it exits with %d, and docs/rollback.md should show:\n%s", got.ExitCode, shown)
	}
}

func TestNothingIsTakenBackWithoutConsent(t *testing.T) {
	f := newBrokenFleet(t, dnsManifest("2"), "a")
	f.expect(f.takeBack("y\n", releasesRollbackCommand{}, false), exitBadInput, "a/addon", "no terminal", "--yes")
	for _, answer := range []string{"", "\n", "n\n", "yes please\n"} {
		f.expect(f.takeBack(answer, releasesRollbackCommand{canAsk: true}, false), exitNegative, "Nothing was changed")
	}
	f.expectOn("a", f.bad["a"])
	f.expect(f.takeBack("YES\n", releasesRollbackCommand{canAsk: true}, false), exitFine, "a/addon: rolled back to revision 1")
	f.expectOn("a", f.good["a"])
}

func TestOnlyClustersThatStillFailOnTheReleaseAreTakenBackAndAFailureStopsNoOther(t *testing.T) {
	f := newBrokenFleet(t, dnsManifest("2"), "a-denied", "a-gone", "crashing", "deleted", "fixed", "late", "left", "proven", "recovered", "returned", "z")
	for i := range f.release.Status.Rollouts {
		switch r := &f.release.Status.Rollouts[i]; r.Project {
		case "crashing":
			r.Outcome, r.Crashing = v1alpha1.OutcomePending, true
		case "left":
			r.Left = true
		case "proven":
			r.Outcome, r.State = v1alpha1.OutcomeProven, "Healthy"
		case "recovered":
			r.State = "Healthy"
		}
	}
	f.check(f.Delete(t.Context(), f.secret("a-gone", f.good["a-gone"])))
	f.check(f.Delete(t.Context(), f.addon("deleted")))
	fixed := f.ship("fixed", "", dnsManifest("3"))
	f.ship("returned", "", dnsManifest("1"))
	// This one was healthy on the release when its next rollout came, so its last healthy payload has the release too.
	f.report("late", "True")
	f.ship("late", "False", dnsManifest("2"), settingsManifest("a"))
	f.beforePatch = func(namespace string) error {
		if namespace == "a-denied" {
			return errors.New("the webhook denied the request")
		}
		return nil
	}

	want := map[string]string{
		"a-denied": rollbackDenied, "a-gone": rollbackFailed, "crashing": rolledBack, "deleted": rollbackSkipped, "fixed": rollbackSkipped,
		"late": rolledBack, "returned": rollbackSkipped, "z": rolledBack,
	}
	if diff := cmp.Diff(want, f.results(exitNegative)); diff != "" {
		t.Error(diff)
	}
	f.expectOn("fixed", fixed)
	for _, namespace := range []string{"crashing", "late", "z"} {
		f.expectOn(namespace, f.good[namespace])
	}
	for _, namespace := range []string{"a-denied", "a-gone", "left", "proven", "recovered"} {
		f.expectOn(namespace, f.bad[namespace])
	}
}

func TestAChangeOfConfigurationIsTakenBackOnlyWhileItIsRecognised(t *testing.T) {
	withArgs := func(tag, args string) string {
		return strings.Replace(dnsManifest(tag), "name: main", "name: main, args: ["+args+"]", 1)
	}
	f := newBrokenFleet(t, withArgs("1", "--bad"), "same", "other-image", "other-args")
	f.ship("other-image", "False", withArgs("2", "--bad"))
	f.ship("other-args", "False", withArgs("1", "--better"))
	if diff := cmp.Diff(map[string]string{"same": rolledBack, "other-image": rolledBack, "other-args": rollbackFailed}, f.results(exitNegative)); diff != "" {
		t.Error(diff)
	}
}

func TestWhatCannotBeTakenBackIsNamed(t *testing.T) {
	counts := func(broken int32) *v1alpha1.ReleaseCounts { return &v1alpha1.ReleaseCounts{Broken: broken} }
	shared := func(r *releasesv1alpha1.Release, seeds ...v1alpha1.SeedEvidence) {
		r.Status.Shared = &v1alpha1.SharedVerdict{Seeds: seeds}
		r.Status.Shared.Counts = counts(4)
	}
	for says, edit := range map[string]func(*releasesv1alpha1.Release){
		"no Shoot go back to an earlier Kubernetes": func(r *releasesv1alpha1.Release) {
			r.Spec.ReleaseID = v1alpha1.ReleaseID{Provider: "aws", Kubernetes: "1.35.0"}
		},
		"machine image is its owner's": func(r *releasesv1alpha1.Release) {
			r.Spec.ReleaseID = v1alpha1.ReleaseID{Provider: "aws", Image: "linux:2"}
		},
		`4 clusters of seed "north"`: func(r *releasesv1alpha1.Release) {
			r.Status.Rollouts = nil
			shared(r, v1alpha1.SeedEvidence{Name: "north", Counts: *counts(4)})
		},
		"2 clusters that its record no longer lists": func(r *releasesv1alpha1.Release) { r.Status.Archive.Broken = 2 },
		"created anew": func(r *releasesv1alpha1.Release) { r.Status.Rollouts[0].At = metav1.Unix(1, 0) },
	} {
		f := newBrokenFleet(t, dnsManifest("2"), "a")
		edit(f.release)
		f.expect(f.takeBack("", releasesRollbackCommand{yes: true}, false), exitNegative, says)
	}
}

func TestAFailingClusterThatWasNotHealthyBeforeIsTakenBackOrNamed(t *testing.T) {
	f := newBrokenFleet(t, dnsManifest("2"), "acquitted", "crashing", "lapsed", "pending", "recovered")
	for i := range f.release.Status.Rollouts {
		r := &f.release.Status.Rollouts[i]
		r.Before, r.Outcome, r.FailedAt, r.BrokenAt = "Progressing", v1alpha1.OutcomeNone, r.At, metav1.Time{}
		switch r.Project {
		case "acquitted":
			r.FailedAt = metav1.Time{}
		case "crashing":
			r.Outcome, r.Crashing = v1alpha1.OutcomePending, true
		case "pending":
			r.Outcome, r.Before = v1alpha1.OutcomePending, "Healthy"
		}
	}
	f.report("recovered", "True")
	want := map[string]string{"crashing": rolledBack, "lapsed": rollbackFailed, "pending": rollbackFailed, "recovered": rollbackSkipped}
	if diff := cmp.Diff(want, f.results(exitNegative)); diff != "" {
		t.Error(diff)
	}
	f.expectOn("lapsed", f.bad["lapsed"])
	f.expect(f.takeBack("", releasesRollbackCommand{}, false), exitNegative,
		"before the release either. To take it back, run: kubectl healthgate rollback mr/addon -n lapsed --to 1", "pending/addon: failed: it is unhealthy, but not yet found broken")
}

func TestTheGatesWarningsAndDenialsComeBeforeTheQuestion(t *testing.T) {
	f := newBrokenFleet(t, dnsManifest("2"), "a", "b", "denied")
	asked := map[string]bool{}
	f.beforePatch = func(namespace string) error {
		if namespace == "denied" {
			return errors.New("the webhook denied the request: immutable-field")
		}
		if f.command.HandleWarningHeader(0, "", "object-removed"); asked[namespace] {
			f.command.HandleWarningHeader(0, "", "a late one")
		}
		asked[namespace] = true
		return nil
	}
	got := f.takeBack("y\n", releasesRollbackCommand{canAsk: true}, false)
	before, after, _ := strings.Cut(got.Stderr, "Roll back 2 ManagedResources?")
	expectWords(t, before, "Warning: a/addon and b/addon: object-removed", "denied/addon denied:", "immutable-field")
	expectWords(t, after, "Warning: b/addon: a late one", "!object-removed")
}

func TestSeedsThatMayBeDoneDoNotFailARollback(t *testing.T) {
	f := newBrokenFleet(t, dnsManifest("2"), "a")
	f.release.Status.Shared = &v1alpha1.SharedVerdict{}
	f.release.Status.Shared.Counts = &v1alpha1.ReleaseCounts{Broken: 4}
	f.expect(f.takeBack("", releasesRollbackCommand{yes: true}, false), exitFine, "3 clusters of other seeds, which may have been taken back")

	const id = "managedResource: addon, workload: Deployment/dns, image: 'dns:2'"
	for reported, exitCode := range map[string]int{
		"rollouts: [{outcome: Broken, left: true}]":                exitFine,
		"rollouts: [{outcome: Broken, left: true}], sampled: true": exitNegative,
		"rollouts: [{outcome: Broken}]":                            exitNegative,
	} {
		garden := newSmallAPI(t, "{apiVersion: healthgate.dev/v1alpha1, kind: Release, metadata: {name: r}, spec: {"+id+"}, status: {shared: {seeds: [{name: north, counts: {broken: 1}}]}}}",
			"{apiVersion: healthgate.dev/v1alpha1, kind: SeedReport, metadata: {name: healthgate, namespace: seed-north}, spec: {releases: [{"+id+", "+reported+"}]}}")
		if output := garden.run(exitCode, "releases", "rollback", "r"); strings.Contains(output, "against that seed") != (exitCode == exitNegative) {
			t.Errorf("%s: got %s", reported, output)
		}
	}
}

func TestAnObjectIsNoNameOfARelease(t *testing.T) {
	for _, command := range []string{"describe", "rollback", "clear"} {
		if got := call(t, "", "releases", command, "mr/addon"); got.ExitCode != exitBadInput || !strings.Contains(got.Stderr, `status KIND/NAME" lists an object's releases`) {
			t.Errorf("%s: got %+v", command, got)
		}
	}
}

func TestAReleaseWithNothingToTakeBack(t *testing.T) {
	f := newBrokenFleet(t, dnsManifest("2"), "a")
	f.release.Spec.Cleared = &v1alpha1.Clearance{At: metav1.NewTime(f.now), Reason: "the registry was down"}
	f.expect(f.takeBack("", releasesRollbackCommand{}, false), exitFine, "lists no cluster")
	f.expect(f.run("", func(o *options) error {
		return (&releasesRollbackCommand{options: o}).takeBack(t.Context(), f.env(), f.Client, "other")
	}), exitBadInput, `there is no release "other"`)
}
