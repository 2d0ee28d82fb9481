package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

const notReached = "stage-not-reached"

// staged is a policy under which production Shoots wait for evaluation Shoots.
func staged(soak, maxWait time.Duration) v1alpha1.PolicySpec {
	policy := shortGrace
	policy.Releases = v1alpha1.Releases{
		MaxWait: &metav1.Duration{Duration: maxWait}, MaintenanceUser: "gardener-controller-manager-client",
		Stages: &v1alpha1.Stages{
			{Name: "early", Purposes: []string{"evaluation"}, Soak: &metav1.Duration{Duration: soak}},
			{Name: "late", Purposes: []string{"production"}},
		},
	}
	return policy
}

// stagedGarden is a real garden with a CloudProfile of the test's own, in which it publishes machine images.
type stagedGarden struct {
	env
	profile *gardencorev1beta1.CloudProfile
}

// inStagedGarden offers only the fixture's Kubernetes version and that image. A version's wait begins when any profile
// offers it, so each test has its own.
func inStagedGarden(t *testing.T, policy v1alpha1.PolicySpec, image string) stagedGarden {
	t.Helper()
	g := stagedGarden{inProject(t, policy), fixture.CloudProfile()}
	g.profile.Name, g.profile.Spec.Kubernetes.Versions = g.ns, []gardencorev1beta1.ExpirableVersion{{Version: fixture.Version}}
	images := &g.profile.Spec.MachineImages[0]
	images.Versions = images.Versions[:1]
	images.Versions[0].Version = image
	g.must(g.Client.Create(t.Context(), g.profile))
	return g
}

// shootFor creates a healthy Shoot on the profile's first image, in a project of its own.
func (g stagedGarden) shootFor(purpose gardencorev1beta1.ShootPurpose) *gardencorev1beta1.Shoot {
	g.Helper()
	namespace, err := g.AddProject(g.Context(), fmt.Sprint("e2e-", namespaces.Add(1)))
	g.must(err)
	shoot := fixture.QuietShoot(namespace, "a")
	shoot.Spec.Purpose, shoot.Spec.CloudProfile.Name = &purpose, g.profile.Name
	for _, pool := range shoot.Spec.Provider.Workers {
		pool.Machine.Image.Version = new(g.profile.Spec.MachineImages[0].Versions[0].Version)
	}
	g.eventually(func() error { return g.Client.Create(g.Context(), shoot) }) // The admission plugins read from caches.
	g.finishOperation(shoot)
	return shoot
}

func (g stagedGarden) editImages(edit func(*gardencorev1beta1.MachineImage)) {
	g.Helper()
	g.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		g.must(g.Client.Get(g.Context(), client.ObjectKeyFromObject(g.profile), g.profile))
		edit(&g.profile.Spec.MachineImages[0])
		return g.Client.Update(g.Context(), g.profile)
	}))
}

// publish offers an image, and returns its record.
func (g stagedGarden) publish(image string) v1alpha1.StagedVersion {
	g.Helper()
	g.editImages(func(images *gardencorev1beta1.MachineImage) {
		next := *images.Versions[0].DeepCopy()
		next.ExpirableVersion = gardencorev1beta1.ExpirableVersion{Version: image}
		images.Versions = append(images.Versions, next)
	})
	return g.awaitVersion(image, func(v1alpha1.StageProgress) bool { return true })
}

// awaitVersion waits until an image has done as wanted in the early stage.
func (g stagedGarden) awaitVersion(image string, wanted func(v1alpha1.StageProgress) bool) (version v1alpha1.StagedVersion) {
	g.Helper()
	g.eventually(func() error {
		policy := thePolicy()
		g.awaitReadable(policy)
		for _, version = range policy.Status.Versions {
			if version.Image == "linux:"+image && wanted(append(version.Stages, v1alpha1.StageProgress{})[0]) {
				return nil
			}
		}
		return fmt.Errorf("the versions are %+v", policy.Status.Versions)
	})
	return version
}

func imageOf(shoot *gardencorev1beta1.Shoot) string {
	return *shoot.Spec.Provider.Workers[0].Machine.Image.Version
}

// awaitMaintainedTo asks for maintenance until the Shoot has the image. The controller reads the profile from a cache.
func (g stagedGarden) awaitMaintainedTo(shoot *gardencorev1beta1.Shoot, image string, failing ...gardencorev1beta1.ConditionType) {
	g.Helper()
	g.eventually(func() error {
		failure := g.maintain(shoot)
		if imageOf(shoot) != image {
			g.finishOperation(shoot)
			return fmt.Errorf("the Shoot is on %s: %s", imageOf(shoot), failure)
		}
		return nil
	})
	g.finishOperation(shoot, failing...)
}

// awaitHeld asks for maintenance until it fails with those words. The Shoot must keep its image all the while.
func (g stagedGarden) awaitHeld(shoot *gardencorev1beta1.Shoot, words ...string) (failure string) {
	g.Helper()
	image := imageOf(shoot)
	g.eventually(func() error {
		if failure = g.maintain(shoot); imageOf(shoot) != image {
			g.Fatalf("maintenance has given the Shoot %s", imageOf(shoot))
		}
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(failure, word) }) {
			return fmt.Errorf("want %q in the failure: %s", words, failure)
		}
		return nil
	})
	return failure
}

func TestProductionWaitsUntilEvaluationHasSoakedAMachineImage(t *testing.T) {
	const image = "5.1.0"
	g := inStagedGarden(t, staged(time.Hour, 24*time.Hour), "5.0.0")
	evaluation, production := g.shootFor("evaluation"), g.shootFor("production")
	deadline := g.publish(image).Offered.Add(24 * time.Hour).UTC().Format(time.RFC3339)
	g.awaitHeld(production, notReached, `the stage "late"`, `healthy for 60m in the stage "early", where no Shoot is`, deadline, "kubectl healthgate override")

	t.Log("The rest of that maintenance waits too, which would have asked for a reconciliation.")
	generation := production.Generation
	g.awaitMaintainedTo(evaluation, image)
	if failure := g.awaitHeld(production, "which will take until"); production.Generation != generation || strings.Contains(failure, evaluation.Namespace) {
		t.Errorf("the generation went from %d to %d, and the failure is: %s", generation, production.Generation, failure)
	}
	g.awaitShoot(production, "noted as waiting", func() bool { return production.Annotations[v1alpha1.AnnotationWaitingSince] != "" })

	t.Log("The owner is only warned.")
	g.expectText(g.awaitAnswer("", notReached, g.tryingOn(production, toImage(image))).text(), "only Gardener's maintenance waits")
	update := production.DeepCopy()
	update.Spec.Provider.Workers[0].Machine.Image.Version = new(image)
	g.expectText(g.kubectl(0, g.manifestOf(update), "healthgate", "check", "-f", "-"), "only Gardener's maintenance waits")
	g.expectText(g.kubectl(1, g.manifestOf(update), "healthgate", "check", "-f", "-", "--as-maintenance"), "which will take until")

	g.must(g.SetPolicy(t.Context(), staged(3*time.Second, 24*time.Hour)))
	g.awaitMaintainedTo(production, image)
	g.awaitShoot(production, "no longer waiting", func() bool { return production.Annotations[v1alpha1.AnnotationWaitingSince] == "" })
}

func (g stagedGarden) manifestOf(shoot *gardencorev1beta1.Shoot) string {
	g.Helper()
	shoot.TypeMeta = fixture.Shoot("", "").TypeMeta
	encoded, err := json.Marshal(shoot)
	g.must(err)
	return string(encoded)
}

func TestProductionNeverGetsAMachineImageThatBrokeEvaluation(t *testing.T) {
	const image = "6.1.0"
	g := inStagedGarden(t, staged(0, 24*time.Hour), "6.0.0")
	production, sound := g.shootFor("production"), g.shootFor("evaluation")
	broken := []*gardencorev1beta1.Shoot{g.shootFor("evaluation"), g.shootFor("evaluation"), g.shootFor("evaluation")}
	g.publish(image)

	t.Log("One broken Shoot stops it, although another is healthy on it.")
	g.awaitMaintainedTo(broken[0], image, nodesFail)
	g.awaitVersion(image, func(p v1alpha1.StageProgress) bool { return len(p.Broken) == 1 })
	g.awaitMaintainedTo(sound, image)
	g.awaitRelease(image, func(r releaseRow) bool { return r.Verdict == "Proven" && r.Broken == 1 })
	if failure := g.awaitHeld(production, notReached, `broke Shoots in the stage "early"`); strings.Contains(failure, broken[0].Namespace) {
		t.Errorf("the denial names another tenant: %s", failure)
	}

	t.Log("With three, the release is still held when maxWait has passed.")
	g.awaitMaintainedTo(broken[1], image, nodesFail)
	g.awaitMaintainedTo(broken[2], image, nodesFail)
	g.awaitHeld(production, notReached, knownBad, "has broken 3")
	g.must(g.SetPolicy(t.Context(), staged(0, time.Second)))
	g.eventually(func() error {
		if failure := g.awaitHeld(production, knownBad); strings.Contains(failure, notReached) {
			return fmt.Errorf("the stage still waits: %s", failure)
		}
		return nil
	})
}

func TestAForcedUpdateAndMaxWaitEndTheWaitForAnEmptyStage(t *testing.T) {
	g := inStagedGarden(t, staged(time.Hour, 24*time.Hour), "7.0.0")
	production := g.shootFor("production")
	g.publish("7.1.0")
	g.awaitHeld(production, notReached, "7.1.0")
	g.editImages(func(images *gardencorev1beta1.MachineImage) {
		images.Versions[0].ExpirationDate = new(metav1.NewTime(time.Now().Add(-time.Minute))) //nolint:staticcheck // Its successor is behind a feature gate.
	})
	g.awaitMaintainedTo(production, "7.1.0")

	offered := g.publish("7.2.0").Offered
	g.awaitHeld(production, notReached, "7.2.0")
	maxWait := time.Since(offered.Time).Round(time.Second) + 3*time.Second
	g.must(g.SetPolicy(t.Context(), staged(0, maxWait)))
	g.awaitMaintainedTo(production, "7.2.0")
	if at := g.stampOn(production).At; at.Time.Before(offered.Add(maxWait)) {
		t.Errorf("it was offered at %s, and came at %s, before maxWait had passed", offered, at)
	}
}

func TestMaintenanceByAnUnknownUserPassesAndSaysSo(t *testing.T) {
	policy := staged(time.Hour, 24*time.Hour)
	policy.Releases.MaintenanceUser = "a-typo"
	g := inStagedGarden(t, policy, "8.0.0")
	production := g.shootFor("production")
	g.publish("8.1.0")
	g.awaitMaintainedTo(production, "8.1.0")
	g.ns = production.Namespace
	g.expectText(g.awaitEvent("RolloutWarned").Message, `it is by "gardener-controller-manager`, "releases.maintenanceUser")
}

func TestTheCRDRefusesBadStages(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	const last = `{"name": "z"}`
	try := func(releases string) error {
		patch := `{"spec": {"releases": {` + releases + `}}}`
		return e.Client.Patch(t.Context(), thePolicy(), client.RawPatch(patchType(patch), []byte(patch)), client.DryRunAll)
	}
	first := func(stage string) string { return `"maxWait": "48h", "stages": [{` + stage + `}, ` + last + `]` }
	e.must(try(`"stages": []`))
	e.must(try(first(`"name": "a", "purposes": ["testing"], "labels": {"example.com/ring": "1"}, "soak": "47h", "weekdays": ["Monday"]`)))
	for releases, want := range map[string]string{
		`"stages": [` + last + `]`: "stages need a maxWait",
		`"maxWait": "0s"`:          "more than 0",
		`"maxWait": "48h", "stages": [{"name": "a", "soak": "1h"}]`:  "the last stage takes no soak",
		first(`"name": "a", "purposes": ["testing"], "soak": "48h"`): "longer than all their soaks",
		first(`"name": "a", "purposes": ["testing"], "soak": "2d"`):  "must be a duration such as 48h",
		first(`"name": "z", "purposes": ["testing"]`):                "a name of its own",
		first(`"name": "a"`):                                              "only the last stage may select every Shoot",
		first(`"name": "A a", "purposes": ["testing"]`):                   "stages[0].name",
		first(`"name": "a", "purposes": ["prod"]`):                        `"production"`,
		first(`"name": "a", "purposes": ["testing"], "weekdays": ["Mo"]`): `"Monday"`,
		first(`"name": "a", "purposes": ["testing"], "weekdays": []`):     "at least 1",
		first(`"name": "a", "labels": {"a ring": "1"}`):                   "every key must be that of a label",
		first(`"name": "a", "labels": {"ring": "1, 2"}`):                  "labels.ring",
	} {
		e.expectText(fmt.Sprint(try(releases)), "is invalid", want)
	}
}

func TestMaxWaitEndsAShootsWaitForVersionsThatKeepComing(t *testing.T) {
	g := inStagedGarden(t, staged(time.Hour, 24*time.Hour), "9.0.0")
	production := g.shootFor("production")
	g.publish("9.1.0")
	g.awaitHeld(production, notReached, "9.1.0")

	// As if it had been waiting for earlier versions since yesterday.
	yesterday := time.Now().Add(-25 * time.Hour).UTC().Format(time.RFC3339)
	g.awaitShoot(production, "noted as waiting", func() bool { return production.Annotations[v1alpha1.AnnotationWaitingSince] != "" })
	g.expectAdmitted(g.patch(production, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationWaitingSince, yesterday)))
	g.awaitMaintainedTo(production, "9.1.0")
	g.awaitShoot(production, "no longer waiting", func() bool { return production.Annotations[v1alpha1.AnnotationWaitingSince] == "" })
}
