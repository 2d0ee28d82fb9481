//go:build long

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/sandbox"
)

func TestAnUpgradeFromEveryReleaseLosesNoRequestAndNoState(t *testing.T) {
	folders, err := programs.Releases(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		commit := filepath.Base(folder)
		t.Run(fmt.Sprintf("%.7s failing open", commit), func(t *testing.T) { upgradeFrom(t, folder, admissionregistrationv1.Ignore) })
		t.Run(fmt.Sprintf("%.7s failing closed", commit), func(t *testing.T) { upgradeFrom(t, folder, admissionregistrationv1.Fail) })
	}
}

func upgradeFrom(t *testing.T, folder string, failurePolicy admissionregistrationv1.FailurePolicyType) {
	released, releasedChart, err := programs.BuildRelease(t.Context(), folder)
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
