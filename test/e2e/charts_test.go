package e2e

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gardenermanagedresources "github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/google/go-containerregistry/pkg/registry"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/managedresources"
	"github.com/healthgate/healthgate/test/sandbox"
)

// applyChart expects the outcome, a healthy end, and no warning of the gate's.
func (e env) applyChart(outcome string, args ...string) {
	e.Helper()
	output := e.kubectl(0, "", slices.Concat([]string{"healthgate", "apply", "mr/" + addon, "--wait"}, args)...)
	e.Log(output)
	if e.expectText(output, `addon" `+outcome, `addon" healthy`); strings.Contains(output, "Warning:") {
		e.Error("there is a warning")
	}
}

// expectFinishedJobs takes the start of each Job's name, in order.
func (e env) expectFinishedJobs(namespace string, prefixes ...string) {
	e.Helper()
	var jobs batchv1.JobList
	e.must(e.target().Client.List(e.Context(), &jobs, client.InNamespace(namespace)))
	if !slices.EqualFunc(jobs.Items, prefixes, func(job batchv1.Job, prefix string) bool {
		return strings.HasPrefix(job.Name, prefix) && job.Status.Succeeded == 1 && job.Spec.TTLSecondsAfterFinished == nil
	}) {
		e.Fatalf("want %q, got %+v", prefixes, jobs.Items)
	}
}

// The chart leaves its CRDs behind.
func TestCertManagersChartInstallsAndUpgrades(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddHealthgate)
	const namespace = "cert-manager"
	chart := func(tag string) []string {
		args := []string{"--chart", e.CertManagerChart(), "--class=seed", "--chart-namespace", namespace, "--create-namespace", "--set=crds.enabled=true,fullnameOverride=cm"}
		for _, component := range []string{"", "webhook.", "cainjector.", "startupapicheck."} {
			args = append(args, "--set-string", component+"image.tag="+tag)
		}
		return args
	}
	e.applyChart("created", chart("1")...)
	e.expectFinishedJobs(namespace, "cm-startupapicheck-1-")
	e.applyChart("unchanged", chart("1")...)

	e.applyChart("updated", chart("2")...)
	e.expectFinishedJobs(namespace)
	var controller appsv1.Deployment
	e.must(e.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "cm"}, &controller))
	e.expectText(controller.Spec.Template.Spec.Containers[0].Image, "cert-manager-controller:2")
	e.applyChart("unchanged", chart("2")...)

	e.kubectl(0, "", "healthgate", "delete", "mr/"+addon, "--wait")
	e.kubectl(0, "", "get", "namespace/"+namespace, "crd/certificates.cert-manager.io")
}

func TestAChartFromARegistryRunsItsHooksInTheShoot(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{}).forShoot()
	server, packaged := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0)))), t.TempDir()
	defer server.Close()
	repository := "oci://" + server.Listener.Addr().String() + "/charts"
	e.must(e.Helm(t.Context(), "package", filepath.Join("testdata", "hooks"), "--destination", packaged))
	archive := filepath.Join(packaged, "hooks-0.1.0.tgz")
	e.must(e.Helm(t.Context(), "push", archive, repository, "--plain-http"))
	version, err := discovery.NewDiscoveryClientForConfigOrDie(e.Shoot.Config).ServerVersion()
	e.must(err)

	var (
		deployment          appsv1.Deployment
		password, afterward corev1.Secret
		webhook             admissionregistrationv1.ValidatingWebhookConfiguration
	)
	get := func(name string, into client.Object) {
		t.Helper()
		e.must(e.Shoot.Client.Get(t.Context(), e.key(name), into))
	}
	e.applyChart("created", "--chart", repository+"/hooks", "--plain-http", "--chart-namespace", e.ns)
	e.expectFinishedJobs(e.ns, "check-1-", "patch-1-")
	get("server", &deployment)
	// Only the seed serves ManagedResources.
	e.expectText(deployment.Annotations["rendered-for"], version.Minor+" false false")
	get("password", &password)
	e.applyChart("unchanged", "--chart", archive)

	// No container runs here, so the test does the work of the hook.
	get(e.ns+"-admission", &webhook)
	webhook.Webhooks[0].ClientConfig.CABundle = []byte("from the hook")
	e.must(e.Shoot.Client.Update(t.Context(), &webhook))

	// To the resource manager, a Job whose pod crashes is healthy.
	e.kubectl(0, "", "healthgate", "apply", addon, "--chart", archive, "--set=hookTag=broken")
	e.must(managedresources.WaitUntilHealthy(e.within(time.Minute), e.Client, e.key(addon)))
	e.expectText(e.kubectl(1, "", "healthgate", "wait", addon, "--timeout=4s"), `the hook Job "patch-2-`, "has not finished")
	e.applyChart("updated", "--chart", archive, "--set-string=tag=2,hookTag=2")
	e.expectFinishedJobs(e.ns, "patch-3-")
	get("server", &deployment)
	e.expectText(deployment.Annotations["rendered-for"], version.Minor+" false true")
	if get("password", &afterward); afterward.UID != password.UID || !bytes.Equal(afterward.Data["PASSWORD"], password.Data["PASSWORD"]) {
		t.Error("the upgrades have not kept the Secret of the install hook")
	}
	var patched admissionregistrationv1.ValidatingWebhookConfiguration
	get(webhook.Name, &patched)
	e.expectText(string(patched.Webhooks[0].ClientConfig.CABundle), "from the hook")
	e.kubectl(0, "", "healthgate", "delete", addon, "--wait")
	get("password", &afterward) // Helm leaves it too.
}

func TestGardenersOwnManagedResourceNeedsForce(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	gardenlet := client.WithFieldOwner(e.Client, "gardenlet")
	e.must(gardenermanagedresources.CreateForSeed(t.Context(), gardenlet, e.ns, addon, false, map[string][]byte{"a.yaml": []byte(e.deployment("api", "1"))}))
	before := e.managedResource().Spec.SecretRefs
	const own = "is Gardener's own (gardenlet writes it)"
	e.expectText(e.kubectl(2, e.deployment("api", "2"), "healthgate", "apply", addon, "-f", "-"), own)
	if mr := e.managedResource(); !slices.Equal(mr.Spec.SecretRefs, before) {
		t.Fatalf("got %+v", mr)
	}
	e.expectText(e.kubectl(0, e.deployment("api", "2"), "healthgate", "apply", addon, "-f", "-", "--force"), "updated")
	e.kubectl(0, "", "healthgate", "wait", "mr/"+addon)
	e.expectText(e.kubectl(2, "", "healthgate", "wait", "deployment/api"), "is not a ManagedResource")
	e.must(gardenermanagedresources.CreateForSeed(t.Context(), gardenlet, e.ns, addon, false, map[string][]byte{"a.yaml": []byte(e.deployment("api", "1"))}))
	e.expectText(e.kubectl(0, "", "healthgate", "delete", "mr/"+addon, "--wait"), "Warning: ", own)
}

func TestKubectlCompletesThePlugin(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.create(e.deployment("api", "1"))
	plugin, withLink, withScript := e.Path("kubectl-healthgate"), t.TempDir(), filepath.Join(e.Root, "cmd", "kubectl-healthgate")
	e.must(os.Symlink(plugin, filepath.Join(withLink, "kubectl_complete-healthgate")))
	for _, dir := range []string{withLink, withScript} {
		for line, want := range map[string]string{
			"wai":                         "wait\t",
			"wait -n " + e.ns + " ":       addon + "\n:4\n",
			"history -n " + e.ns + " mr/": "mr/" + addon + "\n:4\n",
			"status -n " + e.ns + " mr/a": "mr/" + addon + "\n:4\n",
			"health -n " + e.ns + " mr/":  "mr/" + addon + "\n:4\n",
			"status -n " + e.ns:           e.ns + "\n",
			"check -o s":                  "sarif\n:4\n",
		} {
			cmd := exec.CommandContext(t.Context(), e.Path("kubectl"), strings.Split("__complete healthgate "+line, " ")...)
			cmd.Env = []string{"KUBECONFIG=" + e.Kubeconfig, "HOME=" + t.TempDir(), fmt.Sprintf("PATH=%s:%s", dir, filepath.Dir(plugin))}
			if output, err := cmd.Output(); err != nil || !strings.HasPrefix(string(output), want) {
				t.Errorf("%q with %s: want %q, got %q, %v", line, dir, want, output, err)
			}
		}
	}
}
