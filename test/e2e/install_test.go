package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/managedresources/helm"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

const asHealthgate = "--as=system:serviceaccount:" + sandbox.HealthgateNamespace + ":healthgate"

// system is the environment in healthgate's own namespace.
func (e env) system() env {
	e.ns = sandbox.HealthgateNamespace
	return e
}

func (e env) tempFile(content string) string {
	file := filepath.Join(e.TempDir(), "file")
	e.must(os.WriteFile(file, []byte(content), 0o600))
	return file
}

func (e env) can(request string) bool {
	e.Helper()
	_, exitCode, err := e.Kubectl(e.Context(), "", append([]string{"auth", "can-i", "-A", asHealthgate}, strings.Fields(request)...)...)
	e.must(err)
	return exitCode == 0
}

func (e env) expectNothingForbidden() {
	e.Helper()
	log, err := os.ReadFile(e.LogFile("healthgate"))
	e.must(err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "is forbidden") {
			e.Errorf("a right is missing: %s", line)
		}
	}
}

func TestEachRoleRunsOnItsOwnRightsAlone(t *testing.T) {
	e := withAPIsOnly.takeTurn(t)
	port := e.freePort()
	roles := []struct {
		name, right string
		guards      []string
		works       func(env)
	}{
		{"seed", "get secrets", []string{"managedresources"}, func(e env) {
			e.expect(e.create(strings.Replace(e.deployment("api", "1"), "replicas: 2", "replicas: -2", 1)), "object-invalid", "")
			e.expectAdmitted(e.create(e.deployment("api", "1")))
			e.awaitAnnotation(e.managedResource(), "progressing")
			e.awaitPolicy(v1alpha1.ConditionDryRunsAvailable, metav1.ConditionTrue, "")
			e.kubectl(0, "", "auth", "can-i", "list", "machinedeployments.cluster.x-k8s.io", asHealthgate)
			e.kubectl(1, "", "auth", "can-i", "list", "clusterrolebindings", asHealthgate)
			rights := e.kubectl(0, "", "auth", "can-i", "--list", asHealthgate)
			for _, kind := range policy.ExtensionKinds {
				resource, _ := meta.UnsafeGuessKindToResource(extensionsv1alpha1.SchemeGroupVersion.WithKind(kind))
				e.expectText(rights, resource.GroupResource().String()+"/status")
			}
		}},
		{"garden", "list shoots", []string{"shoots"}, func(e env) {
			shoot := e.shoot(gardencorev1beta1.ShootSystemComponentsHealthy)
			e.expect(e.patch(shoot, minorUpgrade), "unhealthy-upgrade", "unhealthy-node-roll")
			e.awaitAnnotation(shoot, "unhealthy")
		}},
		{"remediation", "patch machinehealthchecks.cluster.x-k8s.io", nil, func(e env) {
			e.remediating(nil)
			for _, p := range []platform{openShift{}, clusterAPI{version: "v1beta2"}, gardener{}} {
				m := machines{e.in(e.T), p}
				target := m.atRest()
				m.start(m.env, 1)
				m.awaitState(paused, target)
			}
		}},
	}
	for _, role := range roles {
		t.Run(role.name, func(t *testing.T) {
			e := e.in(t)
			e.must(e.Install(t.Context(), fmt.Sprint("url: https://127.0.0.1:", port), "roles: {seed: false, garden: false, remediation: false}", "roles: {"+role.name+": true}"))
			e.must(e.StartHealthgate(t.Context(), port, "--shutdown-delay=0"))
			e.awaitGuarded(role.guards...)
			e.must(e.AwaitGate(t.Context(), true))
			role.works(e)
			e.must(e.Healthgate.Stop())
			e.expectNothingForbidden()
			for _, other := range roles {
				if e.can(other.right) != (other.name == role.name) {
					t.Errorf("the right to %s is not the role %s's alone", other.right, other.name)
				}
			}
		})
	}

	t.Run("without dry runs", func(t *testing.T) {
		e := e.in(t)
		e.must(e.Install(t.Context(), fmt.Sprint("url: https://127.0.0.1:", port), "dryRuns: {enabled: false}"))
		e.must(e.AddHealthgate(t.Context()))
		e.awaitPolicy(v1alpha1.ConditionDryRunsAvailable, metav1.ConditionFalse, "Deployment")
		unreadable := manifest("v1", "PodTemplate", e.ns, "t", "")
		e.expectAdmitted(e.create(strings.Replace(e.deployment("api", "1"), "replicas: 2", "replicas: -2", 1), unreadable))
		e.expect(e.rollOut("kind: ["), "payload-undecodable", "")
	})
}

func TestItMayMakeTheKeyForStampsWithEveryCertificateSource(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	for _, source := range []string{"builtIn", "certManager", "files"} {
		e.must(e.Install(t.Context(), "roles: {seed: false}", "certificates: {secretName: mine, source: "+source+"}"))
		e.system().kubectl(0, "", "create", "secret", "generic", "healthgate-stamp-key", asHealthgate)
		e.system().kubectl(0, "", "get", "secret", "healthgate-stamp-key", asHealthgate)
		e.must(e.Client.Delete(t.Context(), ownSecret("healthgate-stamp-key")))
	}
}

func TestItsAccountCanOnlyPretendToWrite(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	const refusal = "healthgate may send this only as a dry run"
	for _, write := range [][]string{
		{"create", "configmap", "a"},
		{"create", "secret", "generic", "healthgate-certs"},
		{"create", "secret", "generic", "healthgate-stamp-key"},
		{"create", "namespace", "new"},
		{"create", "deployment", "new", "--image=a"},
		{"replace", "-f", e.tempFile(e.deployment("api", "2"))},
		{"patch", "mr/addon", "--type=merge", "-p", `{"spec":{"keepObjects":true}}`},
	} {
		e.kubectl(0, "", append(write, asHealthgate, "--dry-run=server")...)
		e.expectText(e.kubectl(1, "", append(write, asHealthgate)...), refusal)
	}
	// This would get it the token of another account.
	for _, name := range []string{"healthgate-certs", "healthgate-stamp-key"} {
		token := manifest("v1", "Secret", sandbox.HealthgateNamespace, name, "  annotations: {kubernetes.io/service-account.name: default}\ntype: kubernetes.io/service-account-token")
		e.expectText(e.system().kubectl(1, token, "create", "-f", "-", asHealthgate), refusal, "Forbidden")
	}
	otherKey := manifest("v1", "Secret", sandbox.HealthgateNamespace, "healthgate-stamp-key", "stringData: {key: other}")
	e.expectText(e.system().kubectl(1, otherKey, "replace", "-f", "-", asHealthgate), refusal)

	for _, right := range []string{"list secrets", "watch secrets", "patch shoots", "update shoots", "create pods", "delete deployments", "create clusterrolebindings", "update validatingadmissionpolicies"} {
		if e.can(right) {
			t.Errorf("it may %s", right)
		}
	}
	e.expectNothingForbidden()
}

func TestTheChartNamesWhatIsWrongWithItsValues(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	for values, want := range map[string]string{
		"failclosed: true": "failclosed",
		"roles: {seed: false, garden: false, remediation: false}":                   "turn on at least one",
		"certificates: {source: files}":                                             "certificates.secretName",
		"virtualGarden: {part: runtime}":                                            "kubeconfigSecretName",
		"dryRuns: {resources: {rbac.authorization.k8s.io: [roles]}}":                "cannot be guarded",
		"policy: {mode: off}":                                                       "/policy/mode",
		"image: {digest: abc}":                                                      "/image/digest",
		"podAnnotations: {a: 1}":                                                    "/podAnnotations/a",
		"landscape: {seedName: a}":                                                  "needs landscape.kubeconfigSecretName",
		"landscape: {tokenSecretName: a}":                                           "need landscape.seedName",
		"{landscape: {seedName: a, kubeconfigSecretName: b}, roles: {seed: false}}": "needs the role seed",
		"gardener: {runtimeCluster: {enabled: true}}":                               "remove runtimeClusterValues",
		"{gardener: {seed: {name: a}}, virtualGarden: {part: runtime}}":             "leave it empty",
		"dryRuns: {resources: {apps: ['*']}}":                                       "cannot be guarded",
		"dryRuns: {resources: {'': [pods/exec]}}":                                   "cannot be guarded",
	} {
		e.expectText(fmt.Sprint(e.Helm(t.Context(), "template", e.Chart(), "--values", e.tempFile(values))), want)
	}
	_, err := helm.Render(t.Context(), helm.Release{Chart: e.Chart(), Name: "healthgate", Namespace: "garden", Values: map[string]any{"createNamespace": true}})
	e.expectText(fmt.Sprint(err), `"garden" is not healthgate's`)
}

func TestThePlainYAMLInstallsRestrictedPodsAndLeavesNoWebhook(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers)
	manifests := filepath.Join(e.Root, "manifests")
	if output := e.system().kubectl(0, "", "apply", "-k", manifests); strings.Contains(output, "Warning") {
		t.Error(output)
	}
	// The namespace enforces the restricted level, so there would be no pods otherwise.
	e.system().awaitDeployment("healthgate", health.Healthy)
	e.expectText(e.system().kubectl(1, "", "run", "plain", "--image=a"), "restricted")

	// Only root could listen on the Service's port.
	port := e.freePort()
	e.must(errors.Join(e.RouteService(t.Context()), e.StartHealthgate(t.Context(), port, fmt.Sprint("--service-port=", port), "--fail-closed")))
	e.must(e.AwaitGate(t.Context(), true))
	e.expect(e.create(fixture.WithTypo(e.deployment("api", "1"))), "payload-undecodable", "")

	e.Healthgate.Kill()
	e.expectFailsClosed()
	e.system().kubectl(0, "", "delete", "-k", manifests, "--wait=false")
	e.expectNoWebhooks()
}

func TestItGuardsAVirtualGardenFromAnotherCluster(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddGardenAPIs, (*sandbox.Sandbox).AddBareShoot)
	host, port := e.Shoot, e.freePort()
	url := fmt.Sprint("url: https://127.0.0.1:", port)
	e.must(e.Install(t.Context(), url, "virtualGarden: {part: application}"))
	e.must(host.Install(t.Context(), url, "virtualGarden: {part: runtime, kubeconfigSecretName: garden}"))
	file, err := e.AccountKubeconfig(t.Context())
	e.must(err)
	secret := ownSecret("garden")
	kubeconfig, err := os.ReadFile(file)
	secret.Data = map[string][]byte{"kubeconfig": kubeconfig}
	e.must(errors.Join(err, host.Client.Create(t.Context(), secret), host.StartHealthgate(t.Context(), port)))

	e.Adopt(host.Healthgate)
	e.must(e.AwaitGate(t.Context(), true))
	e.awaitGuarded("shoots")
	e.expect(e.patch(e.shoot(gardencorev1beta1.ShootSystemComponentsHealthy), minorUpgrade), "unhealthy-upgrade", "unhealthy-node-roll")
	e.awaitReadable(ownSecret("healthgate-stamp-key"))
	e.awaitReport("unhealthy-upgrade denied Shoot/a")

	var secrets corev1.SecretList
	e.must(host.Client.List(t.Context(), &secrets))
	if slices.ContainsFunc(secrets.Items, func(s corev1.Secret) bool { return strings.HasPrefix(s.Name, "healthgate-") }) || (env{T: t, Sandbox: host}).can("list shoots.core.gardener.cloud") {
		t.Error("it has state or rights in the cluster that hosts it")
	}
	e.helmUninstall(host)
	e.expectText(e.kubectl(1, "", "get", "validatingwebhookconfiguration/healthgate"), "NotFound")
}

func TestTheChartPassesOnAnnotationsADigestAndALinkToTheGarden(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	const text, digest = `a: "b" # {{ .Values }}`, "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	e.must(e.Install(t.Context(), "podAnnotations: {note: '"+text+"'}", "image: {tag: v1, digest: '"+digest+"'}",
		"landscape: {seedName: a, kubeconfigSecretName: garden, tokenSecretName: garden-token}"))
	deployment, err := e.HealthgateDeployment(t.Context())
	e.must(err)
	pod := deployment.Spec.Template
	if pod.Annotations["note"] != text || pod.Spec.Containers[0].Image != "healthgate:v1@"+digest {
		t.Errorf("the pod has the annotations %v and the image %s", pod.Annotations, pod.Spec.Containers[0].Image)
	}
	e.expectText(pod.Spec.String(), "--seed-name=a ", "Name:garden,", "Name:garden-token,")
	// Neither Secret exists.
	e.must(e.StartHealthgate(t.Context(), e.freePort()))
}
