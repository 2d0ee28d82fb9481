package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// awaitReport waits until the namespace's report has exactly these rows, each as "RULE OUTCOME KIND/NAME COUNT". Leave
// the count out for a denial that may meet another write, since the API server then asks again.
func (e env) awaitReport(want ...string) {
	e.Helper()
	e.eventually(func() error {
		output, _, err := e.Kubectl(e.Context(), "", "healthgate", "report", "-n", e.ns, "-o", "json")
		e.must(err)
		var result struct {
			Objects []struct {
				Rule, Outcome, Kind, Name string
				Count                     int
			}
		}
		err = json.Unmarshal([]byte(output), &result)
		var got []string
		for _, row := range result.Objects {
			got = append(got, fmt.Sprintf("%s %s %s/%s %d", row.Rule, row.Outcome, row.Kind, row.Name, row.Count))
		}
		if err != nil || !slices.EqualFunc(got, want, func(got, want string) bool { return strings.HasPrefix(got+" ", want+" ") }) {
			return fmt.Errorf("want %q, got:\n%s", want, output)
		}
		return nil
	})
}

func TestTheReportSaysWhatEnforcingWouldDoAndWhatItDid(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn})
	const wouldDeny = `healthgate_decisions_total{action="would-deny",dry_run="false",rule="payload-undecodable"}`
	before, typo := e.metric(wouldDeny), fixture.WithTypo(e.deployment("api", "1"))
	e.expect(e.create(typo), "", "payload-undecodable")
	e.awaitEvent("RolloutWouldBeDenied")
	if got := e.metric(wouldDeny); got != before+1 {
		t.Errorf("the metric went from %d to %d", before, got)
	}
	// Neither a rule that only warns nor a dry run is counted.
	e.expect(e.patch(e.managedResource(), pointTo("later")), "", "secret-missing")
	e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{}))
	e.rollOut(e.deployment("api", "1"))
	e.awaitAnnotation(e.managedResource(), "healthy")
	e.expect(e.tryRollOut(typo), "payload-undecodable", "")

	e.expect(e.rollOut(typo), "payload-undecodable", "")
	e.kubectl(0, "", "healthgate", "override", "mr/addon", "--reason=incident 42")
	e.expect(e.rollOut(typo), "", "payload-undecodable")
	e.awaitReport("payload-undecodable denied ManagedResource/addon 1", "payload-undecodable overridden ManagedResource/addon 1",
		"payload-undecodable would-deny ManagedResource/addon 1")

	garden := e.in(t)
	garden.expectText(garden.kubectl(0, "", "healthgate", "report", "--since=1d"), "Nothing on record", "add -A")
	garden.expectText(garden.kubectl(0, "", "healthgate", "report", "mr/"+addon, "-A"), `for ManagedResource "`+addon+`"`, e.ns)
	garden.expectText(garden.kubectl(0, "", "healthgate", "report", "-A"), e.ns, `("incident 42")`, "The record reaches no further back.")
	shoot := garden.shoot(gardencorev1beta1.ShootSystemComponentsHealthy)
	garden.kubectl(0, "", "create", "rolebinding", "tenant", "--clusterrole=cluster-admin", "--user=tenant")
	garden.expectText(garden.kubectl(2, "", "healthgate", "report", "--as=tenant"), "is for operators")
	garden.system().kubectl(1, "", "auth", "can-i", "get", "configmap/healthgate-report", "--as=tenant")
	garden.expect(garden.patch(shoot, minorUpgrade), "unhealthy-upgrade", "unhealthy-node-roll")
	garden.awaitReport("unhealthy-upgrade denied Shoot/a")
}

func TestTheReportCountsEachDenialOnceAcrossReplicasAndRestarts(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	e.installBehindService("failClosed: true")
	first := e.addReplicas(2)
	own := e.system()
	deny := func(times int) {
		for range times {
			e.expect(e.create("kind: ["), "payload-undecodable", "")
		}
	}
	writes := func() (n int) {
		for line := range strings.Lines(string(e.read(e.LogFile("audit")))) {
			if strings.Contains(line, `"verb":"update"`) && strings.Contains(line, "/configmaps/healthgate-report") {
				n++
			}
		}
		return n
	}

	// Most of these are repeats, which a replica holds back until it stops.
	before := writes()
	deny(40)
	e.must(first[0].Stop())
	deny(40)
	e.addReplicas(1)
	e.must(first[1].Stop())
	e.awaitReport("payload-undecodable denied ManagedResource/addon 80")
	if got := writes() - before; got < 2 || got > 16 {
		t.Errorf("80 denials took %d writes", got)
	}

	own.kubectl(0, "", "patch", "configmap/healthgate-report", "-p", `{"data":{"report.json":"{"}}`)
	e.expectText(e.kubectl(2, "", "healthgate", "report"), "is garbled")
	deny(1)
	e.awaitReport("payload-undecodable denied ManagedResource/addon 1")
	e.expectText(e.kubectl(0, "", "healthgate", "report"), "an earlier one was garbled")
	e.expectNothingForbidden()

	e.must(e.Helm(t.Context(), "uninstall", "healthgate", "--no-hooks"))
	e.expectText(e.kubectl(2, "", "healthgate", "report"), "healthgate is uninstalled")
}

func TestThePolicySaysWhichCheckCannotRun(t *testing.T) {
	e := withSeedAPIs.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	group := e.ns + ".example"
	check := deploymentCheck(e.ns, "nightly")
	check.Object.APIVersion, check.Object.Kind = group+"/v1", "Backup"
	e.setChecks(check)
	e.awaitPolicy(v1alpha1.ConditionChecksReadable, metav1.ConditionFalse, `Check "nightly" names the kind Backup of `+group+"/v1, which this cluster does not serve")

	definition := strings.ReplaceAll(string(e.read("testdata", "definition.yaml")), "NAMESPACE", e.ns)
	e.kubectl(0, definition, "create", "-f", "-")
	defer e.kubectl(0, definition, "delete", "-f", "-")
	e.awaitPolicy(v1alpha1.ConditionChecksReadable, metav1.ConditionFalse, fmt.Sprintf("may not get in the namespace %q. Add backups", e.ns))

	e.kubectl(0, "", "create", "role", "backups", "--verb=get", "--resource=backups."+group)
	e.kubectl(0, "", "create", "rolebinding", "backups", "--role=backups", "--serviceaccount="+sandbox.HealthgateNamespace+":healthgate")
	e.awaitPolicy(v1alpha1.ConditionChecksReadable, metav1.ConditionTrue, "")
}
