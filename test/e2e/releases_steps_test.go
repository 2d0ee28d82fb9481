package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// longGrace keeps every rollout pending. A test sets its scene under it, at any speed, and then switches to shortGrace.
var longGrace = v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{Duration: time.Hour}}

// releaseRow is a row of "kubectl healthgate releases".
type releaseRow struct {
	Name, Image, Kubernetes, Configuration, Fields, Verdict string
	Proven, Pending, Broken, Crashing, BrokenProjects       int
	HeldIn                                                  []v1alpha1.Segment
	With                                                    []string
	Seeds                                                   []v1alpha1.SeedEvidence
}

func (e env) awaitReleases(wanted func([]releaseRow) bool) (rows []releaseRow) {
	e.Helper()
	e.eventually(func() error {
		output, _, err := e.Kubectl(e.Context(), "", "healthgate", "releases", "-o", "json")
		rows = nil
		// Notes on standard error follow the list.
		if err := errors.Join(err, json.NewDecoder(strings.NewReader(output)).Decode(&rows)); err != nil {
			return fmt.Errorf("%w in: %s", err, output)
		}
		if !wanted(rows) {
			return fmt.Errorf("the releases are %+v", rows)
		}
		return nil
	})
	return rows
}

func (e env) awaitRow(wanted func(releaseRow) bool) releaseRow {
	e.Helper()
	rows := e.awaitReleases(func(rows []releaseRow) bool { return slices.ContainsFunc(rows, wanted) })
	return rows[slices.IndexFunc(rows, wanted)]
}

// awaitRelease waits for the row of a container image's tag, or of a machine image's version.
func (e env) awaitRelease(tag string, wanted func(releaseRow) bool) releaseRow {
	e.Helper()
	return e.awaitRow(func(r releaseRow) bool { return strings.HasSuffix(r.Image, ":"+tag) && wanted(r) })
}

// expectUnblamed fails if the release is not on record, or has any evidence against it.
func (e env) expectUnblamed(tag string) {
	e.Helper()
	if r := e.awaitRelease(tag, func(releaseRow) bool { return true }); r.Broken+r.Crashing > 0 || r.Verdict != "Unproven" && r.Verdict != "Proven" {
		e.Errorf("the release is blamed: %+v", r)
	}
}

// awaitBadInSummary waits until the policy's status shows the release as Bad.
func (e env) awaitBadInSummary(name string) {
	e.Helper()
	e.eventually(func() error {
		policy := thePolicy()
		e.awaitReadable(policy)
		if !slices.ContainsFunc(policy.Status.Releases, func(r v1alpha1.ReleaseRecord) bool { return r.Name == name && r.Verdict == v1alpha1.ReleaseBad }) {
			return fmt.Errorf("status.releases does not show %s as Bad: %+v", name, policy.Status.Releases)
		}
		return nil
	})
}

// awaitGracePeriod returns once the leader has judged a rollout that began after the call. What it has not concluded
// from earlier ones by then is not for lack of time.
func (e env) awaitGracePeriod() {
	e.Helper()
	witness := e.in(e.T)
	witness.ship(witness.deployment("witness", "1"))
	witness.expectAdmitted(witness.rollOut(witness.deployment("witness", witness.ns)))
	e.awaitRelease(witness.ns, func(r releaseRow) bool { return r.Proven == 1 })
}

// awaitAnswer repeats a dry run until it gets that answer. A replica learns of a verdict a moment after it is stored.
func (e env) awaitAnswer(denied, warned string, dryRun func() *outcome) (o *outcome) {
	e.Helper()
	e.eventually(func() error {
		if o = dryRun(); !slices.Equal(o.denied(), strings.Fields(denied)) || !slices.Equal(o.warned(), strings.Fields(warned)) || strings.Contains(o.text(), "pass unchecked") {
			return fmt.Errorf("want denials [%s] and warnings [%s], got:\n%s", denied, warned, o.text())
		}
		return nil
	})
	return o
}

// payload returns the documents for one cluster. They include the Deployment "dns".
type payload func(env) []string

// dns is that Deployment alone. Each further line is indented like the pod's field "containers".
func dns(tag string, lines ...string) payload {
	return func(c env) []string {
		deployment := c.deployment("dns", tag)
		for _, line := range lines {
			deployment += "      " + line + "\n"
		}
		return []string{deployment}
	}
}

// clusters returns namespaces that are healthy on the payload. Without a Cluster, each is a project of its own.
func (e env) clusters(count int, p payload) []env {
	e.Helper()
	clusters := make([]env, count)
	for i := range clusters {
		clusters[i] = e.in(e.T)
		e.expectAdmitted(clusters[i].create(p(clusters[i])...))
	}
	for _, c := range clusters {
		c.awaitAddon(health.Healthy)
	}
	return clusters
}

// describe gives the namespace the Cluster from which a seed learns the project and the kind of its shoot.
func (e env) describe(shoot *gardencorev1beta1.Shoot) {
	e.Helper()
	embedded, err := json.Marshal(shoot)
	e.must(err)
	e.must(e.Client.Create(e.Context(), &extensionsv1alpha1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: e.ns},
		Spec:       extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: embedded}, CloudProfile: runtime.RawExtension{Raw: []byte("{}")}},
	}))
}

// shipTo expects each rollout to be admitted without a word.
func shipTo(clusters []env, p payload) {
	for _, c := range clusters {
		c.Helper()
		c.expectAdmitted(c.rollOut(p(c)...))
	}
}

// trying returns a dry run of the rollout.
func (e env) trying(p payload) func() *outcome {
	return func() *outcome { return e.tryRollOut(p(e)...) }
}

func awaitHealthy(clusters []env) {
	for _, c := range clusters {
		c.Helper()
		c.awaitApplied()
		c.awaitDeployment("dns", health.Healthy)
	}
}

// setWorking waits for none of the clusters, so that all fail or recover at once.
func setWorking(clusters []env, working bool) {
	for _, c := range clusters {
		c.Helper()
		c.must(c.SetPodsWorking(c.Context(), c.ns, "dns", working))
	}
}

func (e env) awaitWaitingPod(reason string) {
	e.Helper()
	e.eventually(func() error {
		var pods corev1.PodList
		e.must(e.Client.List(e.Context(), &pods, client.InNamespace(e.ns)))
		for _, pod := range pods.Items {
			for _, container := range pod.Status.ContainerStatuses {
				if container.State.Waiting != nil && container.State.Waiting.Reason == reason {
					return nil
				}
			}
		}
		return fmt.Errorf("no pod is in %s", reason)
	})
}
