//go:build long

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

func TestAnUpgradeFromEveryReleaseLosesNoRequestAndNoState(t *testing.T) {
	commits, err := programs.Releases()
	if err != nil {
		t.Fatal(err)
	}
	for _, commit := range commits {
		t.Run(fmt.Sprintf("%.7s failing open", commit), func(t *testing.T) { upgradeFrom(t, commit, admissionregistrationv1.Ignore) })
		t.Run(fmt.Sprintf("%.7s failing closed", commit), func(t *testing.T) { upgradeFrom(t, commit, admissionregistrationv1.Fail) })
	}
}

func upgradeFrom(t *testing.T, commit string, failurePolicy admissionregistrationv1.FailurePolicyType) {
	released, releasedChart, err := programs.BuildRelease(t.Context(), commit)
	if err != nil {
		t.Fatal(err)
	}
	e := onOwnAlone(t, (*sandbox.Sandbox).CallWebhooksOverHTTP1, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddMachineAPIs,
		(*sandbox.Sandbox).AddGardenAPIs, (*sandbox.Sandbox).AddControllers)

	t.Log("The release is installed, and stores its state.")
	e.Programs = released
	port, err := e.Balance(t.Context())
	e.must(err)
	// gardener-apiserver could reach a Service only through a cluster's DNS.
	values := fmt.Sprintf("url: https://127.0.0.1:%d\nfailClosed: %t", port, failurePolicy == admissionregistrationv1.Fail)
	e.must(e.Helm(t.Context(), "install", "healthgate", releasedChart, "--create-namespace", "--values", e.tempFile(values)))
	releasedPod := e.ownDeployment().Spec.Template
	old := e.addReplicas(2)
	var checks []func()
	for _, store := range storedByRelease {
		checks = append(checks, store(e.in(t)))
	}
	load := e.startUpgradeTraffic()

	t.Log("The CRDs and the chart are upgraded as docs/operations.md says.")
	e.Programs = programs
	e.kubectl(0, "", "apply", "--server-side", "--force-conflicts", "-f", filepath.Join(e.Chart(), "crds"))
	e.must(e.Helm(t.Context(), "upgrade", "healthgate", e.Chart(), "--reset-then-reuse-values"))
	load.awaitAnswersFrom(old)

	t.Log("Both versions serve, and the release leads.")
	current := e.addReplicas(2)[len(old):]
	load.awaitAnswersFrom(old, current)

	t.Log("The release's replicas stop.")
	for _, replica := range old {
		e.must(replica.Stop())
	}
	leader := e.leader()
	load.awaitAnswersFrom(current)

	// In a real rollout, chance decides whether the Lease changes hands before the last old replica has gone.
	t.Log("Both versions serve, and the new one leads and registers the webhooks.")
	e.Programs = released
	e.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		deployment := e.ownDeployment()
		deployment.Spec.Template = releasedPod
		return e.Client.Update(t.Context(), deployment)
	}))
	lastOld := e.addReplicas(1)[len(current):]
	load.awaitAnswersFrom(lastOld, current)
	e.must(lastOld[0].Stop())
	e.Programs, e.Healthgate = programs, leader
	load.awaitAnswersFrom(current)
	load.stop()

	t.Log("Nothing is lost.")
	if validating, _, err := e.configurations(); err != nil || *validating.Webhooks[0].FailurePolicy != failurePolicy {
		t.Errorf("want the failure policy %s, got %+v, %v", failurePolicy, validating.Webhooks, err)
	}
	for _, check := range checks {
		check()
	}
}

func (e env) ownDeployment() *appsv1.Deployment {
	e.Helper()
	var deployment appsv1.Deployment
	e.must(e.Client.Get(e.Context(), client.ObjectKey{Namespace: sandbox.HealthgateNamespace, Name: "healthgate"}, &deployment))
	return &deployment
}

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
	return func() {
		// Once this is proven, the new leader has written evidence of its own.
		e.expectAdmitted(withoutConflicts(e.rollOut(e.deployment("dns", "fixed"))))
		e.awaitRelease("fixed", func(r releaseRow) bool { return r.Verdict == string(v1alpha1.ReleaseProven) })

		expectKept(e, "the evidence", before, e.awaitRelease("broken", func(releaseRow) bool { return true }))
		if records := e.storedPolicy().Status.Releases; !slices.ContainsFunc(records, func(r v1alpha1.ReleaseRecord) bool {
			return r.Name == before.Name && r.Verdict == v1alpha1.ReleaseBad
		}) {
			e.Errorf("status.releases lacks the verdict: %+v", records)
		}
		e.expect(withoutConflicts(e.tryRollOut(e.deployment("dns", "broken"))), knownBad, "")
	}
}

// storeWayBack takes a cluster off the bad image. Only its stamp says that going back there is a rollback.
func storeWayBack(e env) func() {
	e.expectAdmitted(e.create(e.deployment("dns", "broken")))
	e.expectAdmitted(withoutConflicts(e.rollOut(e.deployment("dns", "1"))))
	before := e.stampOn(e.managedResource())
	return func() {
		expectKept(e, "a ManagedResource's stamp", before, e.stampOn(e.managedResource()))
		e.expectAdmitted(withoutConflicts(e.tryRollOut(e.deployment("dns", "broken"))))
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

// upgradeTraffic is writers that send good and bad rollouts in turn. A webhook that fails open hides its failures, so
// every good one must come back with a new stamp, and every bad one must be denied by its rule.
type upgradeTraffic struct {
	env
	rounds atomic.Int64
	// stop returns when the writers have ended.
	stop func()
}

func (e env) startUpgradeTraffic() *upgradeTraffic {
	e.Helper()
	var writers sync.WaitGroup
	ctx, cancel := context.WithCancel(e.Context())
	load := &upgradeTraffic{env: e.in(e.T)}
	load.stop = sync.OnceFunc(func() {
		cancel()
		writers.Wait()
		e.Logf("%d good updates were stamped, and twice as many bad ones denied", load.rounds.Load())
	})
	e.Cleanup(load.stop)
	load.expectAdmitted(load.create(load.deployment("dns", "1")))

	for range 2 {
		c := e.in(e.T)
		c.ship(c.deployment("dns", "1"))
		secret := func(tag string) string { return c.writeSecret(c.deployment("dns", tag)) }
		good, broken, typo := []string{secret("2"), secret("3")}, secret("broken"), c.writeSecret(fixture.WithTypo(c.deployment("dns", "4")))
		writers.Go(func() {
			for i := 0; pause(ctx) && pause(ctx); i++ {
				if err := errors.Join(c.sendGood(good[i%2]), c.sendBad(broken, knownBad), c.sendBad(typo, "payload-undecodable")); err != nil {
					e.Errorf("under traffic: %v", err)
					return
				}
				load.rounds.Add(1)
			}
		})
	}
	return load
}

// sendGood and sendBad outlive the test's context, so that the end of a failed test adds no errors of its own.
func (e env) sendGood(secret string) error {
	mr := fixture.ManagedResource(e.ns, addon)
	if err := e.Client.Patch(context.WithoutCancel(e.Context()), mr, client.RawPatch(types.MergePatchType, []byte(pointTo(secret)))); err != nil {
		return fmt.Errorf("a good update failed: %w", err)
	}
	var stamp v1alpha1.Rollout
	encoded := mr.Annotations[v1alpha1.AnnotationRollout]
	if json.Unmarshal([]byte(encoded), &stamp) != nil || stamp.Generation != mr.Generation-1 || len(stamp.Brought) != 1 {
		return fmt.Errorf("the update to generation %d passed unjudged, with the stamp %q", mr.Generation, encoded)
	}
	return nil
}

func (e env) sendBad(secret, rule string, opts ...client.PatchOption) error {
	err := e.Client.Patch(context.WithoutCancel(e.Context()), fixture.ManagedResource(e.ns, addon), client.RawPatch(types.MergePatchType, []byte(pointTo(secret))), opts...)
	if err == nil || !strings.Contains(err.Error(), "denied the request: "+rule) {
		return errors.Join(fmt.Errorf("a bad update was not denied by %s", rule), err)
	}
	return nil
}

// awaitAnswersFrom waits until each group of replicas has admitted and denied some more of the writers' updates.
func (t *upgradeTraffic) awaitAnswersFrom(groups ...[]*sandbox.Healthgate) {
	t.Helper()
	const enough = 5
	verdicts := func() (counts []int) {
		for _, group := range groups {
			for _, allowed := range []bool{true, false} {
				count := 0
				for _, replica := range group {
					count += t.metricOf(replica, fmt.Sprintf(`healthgate_reviews_total{allowed="%t",dry_run="false",kind="ManagedResource"}`, allowed))
				}
				counts = append(counts, count)
			}
		}
		return counts
	}
	before, burst := verdicts(), 1
	t.eventually(func() error {
		if t.Failed() {
			t.FailNow()
		}
		for i, count := range verdicts() {
			if count < before[i]+enough {
				if len(groups) > 1 {
					burst = min(burst+1, 12)
					t.openConnections(burst)
				}
				return fmt.Errorf("the admissions and denials of each group went only from %v to %v", before, verdicts())
			}
		}
		return nil
	})
}

// openConnections sends dry runs all at once. The API server keeps its connections to a webhook, and dials a replica
// that has just started only when those are all busy.
func (t *upgradeTraffic) openConnections(count int) {
	t.Helper()
	typo := t.writeSecret(fixture.WithTypo(t.deployment("dns", "4")))
	var requests sync.WaitGroup
	errs := make([]error, count)
	for i := range errs {
		requests.Go(func() { errs[i] = t.sendBad(typo, "payload-undecodable", client.DryRunAll) })
	}
	requests.Wait()
	t.must(errors.Join(errs...))
}

// withoutConflicts drops the warning that a dry run met a Deployment while its controller wrote to it, which any
// rollout that closely follows another may get.
func withoutConflicts(o *outcome) *outcome {
	o.warnings = slices.DeleteFunc(o.warnings, func(warning string) bool { return strings.Contains(warning, "409 Conflict") })
	return o
}
