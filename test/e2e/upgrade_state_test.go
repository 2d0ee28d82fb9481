//go:build long

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/sandbox"
)

// Each of these has the release store something, and returns a check that the upgraded server still acts on it. The
// verdict comes before other workloads fail, or it would be put down to an outage.
var storedByRelease = []func(env) (check func()){
	storePolicy, storeCertificates, storeVerdict, storeWayBack, storeOverride, storeConditions, storeShootStamp, storeSeedConditions,
	storePause(gardener{}), storePause(clusterAPI{version: "v1beta2"}),
}

func expectKept[T any](e env, what string, before, after T) {
	e.Helper()
	if diff := cmp.Diff(before, after); diff != "" {
		e.Errorf("the upgrade changed %s (-before +after):\n%s", what, diff)
	}
}

func (e env) storedPolicy() *v1alpha1.HealthGatePolicy {
	e.Helper()
	policy := thePolicy()
	e.awaitReadable(policy)
	return policy
}

func storePolicy(e env) func() {
	spec := shortGrace
	spec.Remediation.GardenerMachines = true
	e.must(e.SetPolicy(e.Context(), spec))
	before := e.storedPolicy().Spec
	return func() {
		// A later CRD may give defaults to more fields.
		if after := e.storedPolicy().Spec; !equality.Semantic.DeepDerivative(before, after) {
			expectKept(e, "the policy", before, after)
		}
	}
}

func storeCertificates(e env) func() {
	before, trusted := ownSecret("healthgate-certs"), e.trusted()
	e.awaitReadable(before)
	served := func(replica *sandbox.Healthgate) *x509.Certificate {
		config := e.tlsConfig()
		config.ServerName = "127.0.0.1"
		conn, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", replica.Port), config)
		e.must(err)
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0]
	}
	leaf := served(e.Healthgate)
	return func() {
		after := ownSecret(before.Name)
		e.awaitReadable(after)
		for key, content := range before.Data {
			if !slices.Equal(content, after.Data[key]) {
				e.Errorf("the upgrade changed %s in the certificate Secret", key)
			}
		}
		expectKept(e, "the trusted CAs", string(trusted), string(e.trusted()))
		for _, replica := range e.Replicas() {
			if !served(replica).Equal(leaf) {
				e.Error("a new replica serves another certificate")
			}
		}
	}
}

// storeVerdict gets the image dns:broken the verdict Bad. The clusters that it broke are rolled back, so that a server
// that lost the evidence could not gather it again.
func storeVerdict(e env) func() {
	fleet := []env{e, e.in(e.T), e.in(e.T)}
	for _, c := range fleet {
		c.ship(c.deployment("dns", "1"))
	}
	for _, c := range fleet {
		c.expectAdmitted(withoutConflicts(c.rollOut(c.deployment("dns", "broken"))))
	}
	before := e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == string(v1alpha1.ReleaseBad) })
	for _, c := range fleet {
		c.expectAdmitted(withoutConflicts(c.rollOut(c.deployment("dns", "1"))))
	}
	awaitHealthy(fleet)
	records := e.storedPolicy().Status.Releases
	i := slices.IndexFunc(records, func(r v1alpha1.ReleaseRecord) bool { return r.Name == before.Name })
	if i < 0 || len(brokenAmong(records[i].Rollouts)) != len(fleet) {
		e.Fatalf("status.releases lacks the evidence: %+v", records)
	}
	record := records[i]
	return func() {
		// Once this is proven, the new leader has written evidence of its own.
		e.expectAdmitted(e.rollOut(e.deployment("dns", "fixed")))
		e.awaitRelease("fixed", func(r releaseRow) bool { return r.Verdict == string(v1alpha1.ReleaseProven) })

		expectKept(e, "the evidence", before, e.awaitRelease("broken", func(releaseRow) bool { return true }))
		e.awaitBadInSummary(before.Name)
		var release releasesv1alpha1.Release
		e.must(json.Unmarshal([]byte(e.kubectl(0, "", "get", "releases.healthgate.dev", before.Name, "-o", "json")), &release))
		expectKept(e, "the release", record.ReleaseID, release.Spec.ReleaseID)
		expectKept(e, "the verdict", v1alpha1.ReleaseBad, release.Status.Verdict)
		expectKept(e, "the broken rollouts", brokenAmong(record.Rollouts), brokenAmong(release.Status.Rollouts))
		e.expect(e.tryRollOut(e.deployment("dns", "broken")), knownBad, "")
	}
}

// brokenAmong returns, by object, what cannot change about the rollouts that have broken.
func brokenAmong(rollouts []v1alpha1.ReleaseRollout) map[string]v1alpha1.ReleaseRollout {
	broken := map[string]v1alpha1.ReleaseRollout{}
	for _, r := range rollouts {
		if r.Outcome == v1alpha1.OutcomeBroken {
			broken[r.Object] = v1alpha1.ReleaseRollout{Project: r.Project, At: r.At, Before: r.Before, Generation: r.Generation, BrokenAt: r.BrokenAt}
		}
	}
	return broken
}

// storeWayBack takes a cluster off the bad image. Only its stamp says that going back there is a rollback.
func storeWayBack(e env) func() {
	e.expectAdmitted(e.create(e.deployment("dns", "broken")))
	e.expectAdmitted(withoutConflicts(e.rollOut(e.deployment("dns", "1"))))
	before := e.stampOn(e.managedResource())
	return func() {
		expectKept(e, "a ManagedResource's stamp", before, e.stampOn(e.managedResource()))
		e.expectAdmitted(e.tryRollOut(e.deployment("dns", "broken")))
	}
}

func storeOverride(e env) func() {
	e.ship(e.deployment("dns", "1"))
	e.kubectl(0, "", "healthgate", "override", "mr/"+addon, "--for", "1h", "--reason", "given before the upgrade")
	return func() {
		o := e.tryRollOut(e.deployment("dns", "broken"))
		e.expect(o, "", knownBad)
		e.expectText(o.text(), "given before the upgrade")
	}
}

func storeConditions(e env) func() {
	e.ship(e.deployment("api", "1"))
	e.crash("api")
	unhealthy, valid := e.awaitCondition(workloadsHealthy, "False"), e.awaitCondition(configurationValid, "True")
	return func() {
		expectKept(e, "the time of "+workloadsHealthy, unhealthy.LastTransitionTime, e.awaitCondition(workloadsHealthy, "False").LastTransitionTime)
		// The server changes only conditions that it knows for its own.
		e.recover("api")
		e.awaitCondition(workloadsHealthy, "True")
		expectKept(e, "the time of "+configurationValid, valid.LastTransitionTime, e.awaitCondition(configurationValid, "True").LastTransitionTime)
	}
}

// storeShootStamp breaks a Shoot by a change to one pool. Only its stamp says that this pool may be changed back.
func storeShootStamp(e env) func() {
	shoot := e.shoot()
	e.expectAdmitted(e.patch(shoot, setInPool(0, "machine/type", `"small"`)))
	e.report(shoot, gardencorev1beta1.ShootControlPlaneHealthy)
	e.awaitUpgradeAllowed(shoot, "False")
	stamp, constraint := e.stampOn(shoot), health.FindCondition(shoot.Status.Constraints, v1alpha1.ConstraintUpgradeAllowed)
	return func() {
		e.awaitUpgradeAllowed(shoot, "False")
		expectKept(e, "a Shoot's stamp", stamp, e.stampOn(shoot))
		expectKept(e, "the time of "+v1alpha1.ConstraintUpgradeAllowed, constraint.LastTransitionTime,
			health.FindCondition(shoot.Status.Constraints, v1alpha1.ConstraintUpgradeAllowed).LastTransitionTime)
		e.expect(e.patch(shoot, setInPool(1, "machine/type", `"small"`)), "unhealthy-node-roll", "")
		e.expectAdmitted(e.patch(shoot, setInPool(0, "machine/type", `"large"`)))
		e.report(shoot)
		e.awaitUpgradeAllowed(shoot, "True")
	}
}

func storeSeedConditions(e env) func() {
	r := e.register("upgraded")
	r.reportSeed("True", "GardenletReady", "Custom")
	before := r.shoot.DeepCopy()
	return func() {
		e.awaitReadable(r.shoot)
		expectKept(e, "the conditions of a Shoot that is a Seed", before.Status.Conditions, r.shoot.Status.Conditions)
		// Once the Seed is gone, only the annotation tells which conditions were copies.
		e.must(e.Client.Delete(e.Context(), r.seed))
		r.awaitCopies(nil)
	}
}

// storePause leaves a cluster in mid-upgrade. On Gardener, only the annotation settled-versions shows that it is.
func storePause(p platform) func(env) func() {
	return func(e env) func() {
		m := machines{e, p}
		target := m.atRest()
		record := func() (pause v1alpha1.Pause) {
			e.must(json.Unmarshal([]byte(target.GetAnnotations()[v1alpha1.AnnotationPause]), &pause))
			return pause
		}
		p.start(e, 1)
		m.awaitState(paused, target)
		before := record()
		return func() {
			m.expectState(paused, target)
			expectKept(e, "the pause of a "+target.GetKind(), before, record())
			p.finish(e, 1)
			m.awaitState(running, target)
		}
	}
}

// withoutConflicts drops a warning that a released server may give on a rollout that closely follows another: that a dry
// run met a Deployment while its controller wrote to it.
func withoutConflicts(o *outcome) *outcome {
	o.warnings = slices.DeleteFunc(o.warnings, func(warning string) bool { return strings.Contains(warning, "409 Conflict") })
	return o
}
