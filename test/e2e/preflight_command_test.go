package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/test/sandbox"
)

// Kubernetes serves both from 1.33 on. It removes betaAPI in comingKubernetes, and newerAPI after that.
const betaAPI, newerAPI = "resource.k8s.io/v1beta1", "resource.k8s.io/v1beta2"

// betaDeprecatedIn is the first Kubernetes 1.x whose metrics count requests for betaAPI.
const betaDeprecatedIn = 35

// The cluster has no CRD of Gardener or healthgate. Each step builds on those before it.
func TestPreflightOnAPlainCluster(t *testing.T) {
	betas := sandbox.WithAPIServerFlags("--runtime-config="+betaAPI+"=true,"+newerAPI+"=true", "--feature-gates=DynamicResourceAllocation=true")
	cluster := onOwn(t, betas, (*sandbox.Sandbox).AddWorkers)
	cluster.addNode("only")
	for _, step := range []struct {
		name string
		run  func(env)
	}{
		{"a sound cluster gets no finding, and nothing but GETs", onlyReads},
		{"the metrics show a client that only reads", namesTheReadAPI},
		{"managed fields name a client that writes", namesTheWriter},
		{"a user with few rights hears what is not checked", listsWhatIsForbidden},
		{"an APIService that is down is a finding, and no error", outlastsAnAPIService},
	} {
		t.Run(step.name, func(t *testing.T) {
			e := cluster
			e.T = t
			step.run(e)
		})
	}
}

func (e env) deprecatedRequests() (series []string) {
	e.Helper()
	for line := range strings.Lines(e.kubectl(0, "", "get", "--raw", "/metrics")) {
		if strings.HasPrefix(line, inventory.DeprecatedAPIsMetric+"{") {
			series = append(series, line)
		}
	}
	return series
}

// minorOfKubernetes returns the x of the sandbox's Kubernetes 1.x.
func (e env) minorOfKubernetes() int {
	e.Helper()
	version, err := discovery.NewDiscoveryClientForConfigOrDie(e.Config).ServerVersion()
	e.must(err)
	return inventory.MinorOf(version.GitVersion)
}

func onlyReads(e env) {
	e.runReplicas("web", "1", 1)
	requests, before := e.logRequests(), e.deprecatedRequests()
	if result := e.everywhere().preflight("--kubeconfig", e.tempFile(string(requests.kubeconfig))); len(result.Findings)+len(result.Skipped) > 0 {
		e.Errorf("got %+v", result)
	}
	if methods := requests.take(); methods != "GET" {
		e.Errorf("the methods of its requests are %q", methods)
	}
	if after := e.deprecatedRequests(); !slices.Equal(before, after) {
		e.Errorf("it has asked for a deprecated API itself: %q became %q", before, after)
	}
}

func namesTheReadAPI(e env) {
	e.kubectl(0, "", "get", "--raw", "/apis/"+betaAPI+"/deviceclasses")
	found := e.everywhere().preflight().of(v1alpha1.RuleAPIRemoved)
	if e.minorOfKubernetes() < betaDeprecatedIn {
		if series := strings.Join(e.deprecatedRequests(), ""); found != "" || strings.Contains(series, "deviceclasses") {
			e.Errorf("got %q from the metrics %q", found, series)
		}
		return
	}
	e.expectText(found, betaAPI+" deviceclasses is removed in Kubernetes "+comingKubernetes, inventory.DeprecatedAPIsMetric, "move it to resource.k8s.io/v1.")
}

func namesTheWriter(e env) {
	const manager = "gpu-operator"
	apply := func(apiVersion, request string) {
		template := e.parse(manifest(apiVersion, "ResourceClaimTemplate", e.ns, "gpu", "spec: {spec: {devices: {requests: ["+request+"]}}}"))
		e.must(e.Client.Apply(e.Context(), client.ApplyConfigurationFromUnstructured(template), client.FieldOwner(manager)))
	}
	apply(betaAPI, "{name: gpu, deviceClassName: gpu}")
	finding := fmt.Sprintf(`%s ResourceClaimTemplate is removed in Kubernetes %s, and the client %q has written ResourceClaimTemplate "%s/gpu"`, betaAPI, comingKubernetes, manager, e.ns)
	e.expectText(e.everywhere().preflight().of(v1alpha1.RuleAPIRemoved), finding)
	e.expectText(e.preflight().of(v1alpha1.RuleAPIRemoved), finding)
	if found := e.at("default").preflight().of(v1alpha1.RuleAPIRemoved); strings.Contains(found, manager) {
		e.Errorf("-n default finds %s", found)
	}
	enforcing := e.tempFile("{apiVersion: " + v1alpha1.GroupVersion.String() + ", kind: HealthGatePolicy, metadata: {name: " + v1alpha1.PolicyName + "}, spec: {rules: {api-removed: enforce}}}")
	e.expectText(e.kubectl(1, "", "healthgate", "preflight", "--to", comingKubernetes, "--policy", enforcing), "deny  api-removed: "+finding)

	e.Log("Once the client has moved, only the metrics remember it, and they deny nothing.")
	apply(newerAPI, "{name: gpu, exactly: {deviceClassName: gpu}}")
	found := e.preflight("--policy", enforcing).of(v1alpha1.RuleAPIRemoved)
	if strings.Contains(found, finding) || strings.Contains(found, "resourceclaimtemplates") != (e.minorOfKubernetes() >= betaDeprecatedIn) {
		e.Errorf("got %s", found)
	}
}

func listsWhatIsForbidden(e env) {
	e.putBudget("web", "web", "minAvailable: 1")
	e.kubectl(0, "", "create", "rolebinding", "tenant", "--clusterrole=view", "--user=tenant")
	e.eventually(func() error { return e.mayList("tenant", "pods") })
	for _, scope := range []env{e, e.everywhere()} {
		e.expectText(scope.kubectl(0, "", "healthgate", "preflight", "--to", comingKubernetes, "--as=tenant"), "Not checked:", string(inventory.Metrics), string(inventory.Nodes))
		result := scope.preflight("--as=tenant")
		skipped := func(kind string) bool {
			return slices.ContainsFunc(result.Skipped, func(gap gate.Gap) bool { return gap.Kind == kind })
		}
		seesPods := scope.ns != ""
		if !skipped("Node") || skipped("Pod") == seesPods || strings.Contains(result.of(v1alpha1.RuleDrainBlocked), "allows no eviction") != seesPods {
			e.Errorf("with -n %q, got %+v", scope.ns, result)
		}
	}
}

func (e env) mayList(user, resource string) error {
	output, exitCode, err := e.Kubectl(e.Context(), "", "get", resource, "-n", e.ns, "--as", user)
	if exitCode != 0 {
		return errors.New(output)
	}
	return err
}

func outlastsAnAPIService(e env) {
	e.put(manifest("apiregistration.k8s.io/v1", "APIService", "", "v1.down.example",
		fmt.Sprintf("spec: {group: down.example, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: %s, name: gone}}", e.ns)))
	api, err := discovery.NewDiscoveryClientForConfig(e.Config)
	e.must(err)
	e.awaitRefused("down.example/v1", func() error {
		_, _, err := api.ServerGroupsAndResourcesWithContext(e.Context())
		return err
	})
	result := e.everywhere().preflight()
	e.expectText(result.of(v1alpha1.RuleWebhookUnavailable), `APIService "v1.down.example"`, "does not exist")
	if slices.ContainsFunc(result.Findings, func(f gate.Finding) bool { return strings.Contains(f.Message, "could not check") }) {
		e.Errorf("got %+v", result)
	}
}
