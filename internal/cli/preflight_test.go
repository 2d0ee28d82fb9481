package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/generated"
)

var preflightExample = "preflight --to 1.38 --state " + inRepository("examples/preflight/state.yaml")

func TestPreflightCases(t *testing.T) {
	var messages strings.Builder
	for _, c := range must(acceptance.Load(inRepository("testdata/preflight"))) {
		expectCase(t, c, "preflight", "--to", c.To)
		fmt.Fprintf(&messages, "# %s\n%s\n", c.Name, call(t, string(must(os.ReadFile(c.State))), "preflight", "--to", c.To, "--state", "-").Stdout)
	}
	fmt.Fprintf(&messages, "# the example\n%s", call(t, read("examples/preflight/state.yaml"), "preflight", "--to", "1.38", "--state", "-").Stdout)
	generated.File(t, "testdata/preflight.golden", messages.String())
}

func preflightPolicy(spec string) string {
	return "{apiVersion: healthgate.dev/v1alpha1, kind: HealthGatePolicy, metadata: {name: default}, spec: {" + spec + "}}"
}

func TestPreflightOptions(t *testing.T) {
	const (
		shoot = `{apiVersion: core.gardener.cloud/v1beta1, kind: Shoot, metadata: {name: a, namespace: garden-a}, status: {lastOperation: {type: Reconcile, state: Failed}},
  spec: {provider: {workers: [{name: p, maximum: 2, taints: [{key: gpu, effect: NoSchedule}]}]}}}`
		pooled   = "{apiVersion: v1, kind: Node, metadata: {name: node-1, labels: {worker.gardener.cloud/pool: p}}}\n---\n"
		resource = "{apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {name: addon}, spec: {secretRefs: [{name: s}]}"
		payload  = `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: "apiVersion: resource.k8s.io/v1beta1\nkind: ResourceClaim\nmetadata: {name: c}\nspec: {x: S3CR3T}"}}`
	)
	enforcing := preflightPolicy("rules: {drain-blocked: enforce}")
	for _, c := range []struct {
		args, stdin string
		exitCode    int
		// want are lines or parts of them, and absent is a word that is in none.
		want, absent string
	}{
		{"", "", exitFine, "1.38: allowed\nwarn  drain-blocked\nstate.yaml: line 31\nwarn  webhook-unavailable\nwarn  api-removed", "note:"},
		{"--policy -", enforcing, exitNegative, "1.38: denied\ndeny  drain-blocked\nwarn  api-removed\nThe policy enforces", "deny  api"},
		{"--state -", enforcing, exitNegative, "deny  drain-blocked", "deny  api"},
		{"--policy -", preflightPolicy("mode: enforce"), exitFine, "warn  drain-blocked", "deny"},
		{"--policy -", preflightPolicy(`rules: {drain-blocked: "off"}`), exitFine, "warn  api-removed", "drain-blocked"},
		{"--policy - --to 1.37", preflightPolicy("rules: {api-removed: enforce}"), exitFine, "not yet affected\nchecks a replacement of its nodes", "deny"},
		{"--to v1.38.1", "", exitFine, "Kubernetes 1.38: allowed", "note:"},
		{"-n other", "", exitFine, "webhook-unavailable\napi-removed", "drain-blocked"},
		{"-n shop", "", exitFine, "drain-blocked", "note:"},
		{"--state -", pooled, exitFine, "with --shoot, the worker pools", "pods-unplaceable"},
		{"--state -", pooled + shoot, exitFine, "do not tolerate the taint\ngardener-constraint", "note:"},
		{"--shoot -", shoot, exitFine, "gardener-constraint\nhas failed", "note:"},
		{"--state -", shoot + "\n---\n" + strings.Replace(shoot, "name: a", "name: b", 1), exitFine, "the state has 2 Shoots", "gardener-constraint"},
		{"--state -", resource + "}\n---\n" + payload, exitFine, `the payload of ManagedResource "default/addon" has ResourceClaim`, "S3CR3T"},
		{"--state -", resource + ", status: {resources: [{apiVersion: resource.k8s.io/v1beta1, kind: ResourceClaim, name: c}]}}", exitFine, "has ResourceClaim", "Not checked"},
		{"--state -", resource + "}", exitFine, "there is no Secret \"s\"\nNot checked:\n  the ManagedResources", "has ResourceClaim"},
		{"-o json --policy -", enforcing, exitNegative, `"allowed": false` + "\n" + `"object": "PodDisruptionBudget/shop/db"`, "null"},
		{"-o sarif --policy -", enforcing, exitNegative, `"ruleId": "drain-blocked"` + "\n" + `"level": "error"` + "\n" + `"startLine": 31`, "null"},
		{"-o junit --policy -", enforcing, exitNegative, "<testsuite\n<failure\ndrain-blocked", "<error"},
		{"-o github", "", exitFine, "::warning title=drain-blocked\nline=31", "::error"},
		{"-o github --to x", "", exitBadInput, "::error\nis not a version", "::warning"},
	} {
		got := call(t, c.stdin, strings.Fields(preflightExample+" "+c.args)...)
		all := got.Stdout + got.Stderr
		for want := range strings.SplitSeq(c.want, "\n") {
			if got.ExitCode != c.exitCode || !strings.Contains(all, want) || strings.Contains(all, c.absent) {
				t.Errorf("%s: want %q and not %q, got %+v", c.args, want, c.absent, got)
				break
			}
		}
	}
}

func TestPreflightRefusesBadInput(t *testing.T) {
	const fromStdin = "preflight --to 1.38 --state -"
	empty := filepath.Join(t.TempDir(), "empty.yaml")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	for _, c := range []struct{ args, stdin, want string }{
		{"preflight", "", "name the version of Kubernetes with --to"},
		{"preflight --to latest", "", `--to "latest" is not a version`},
		{"preflight --to 38", "", "is not a version"},
		{"preflight --to 2.0", "", "is not a version"},
		{preflightExample + " --to 1.36", "", "older than the cluster's Kubernetes 1.37"},
		{"preflight --to 1.38 --state " + empty, "", "empty.yaml"},
		{"preflight --to 1.38 --state " + t.TempDir(), "", "the folder has no .yaml"},
		{fromStdin, "# nothing\n", "the state is empty"},
		{fromStdin, "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  nodeName: [S3CR3T]\n", `standard input: line 5: Pod "a": spec.nodeName has a value of the wrong type`},
		{fromStdin, "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\nmetadata: {name: a}\nspec:\n  versions: S3CR3T\n", `standard input: line 5: CustomResourceDefinition "a": spec.versions has`},
		{fromStdin, "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata:\n  name: a\n  labels: [S3CR3T]\n", "standard input: line 5"},
		{fromStdin, "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: a}\nspec:\n  minAvailable: '1'\n", `line 5: PodDisruptionBudget "a": spec.minAvailable must be a number without`},
		{fromStdin + " --shoot -", "", "only once"},
		{preflightExample + " --shoot -", preflightPolicy(""), "there must be one Shoot"},
		{preflightExample + " --policy -", preflightPolicy("rules: {drain-blocket: enforce}"), "Unsupported value"},
		{"preflight --to 1.38 --server " + closed.URL, "", "connection refused"},
	} {
		got := call(t, c.stdin, strings.Fields(c.args)...)
		if got.ExitCode != exitBadInput || got.Stdout != "" || !strings.Contains(got.Stderr, c.want) || strings.Contains(got.Stderr, "S3CR3T") {
			t.Errorf("%s: want %q, got %+v", c.args, c.want, got)
		}
	}
}

func TestPreflightListsWhatItMayNotRead(t *testing.T) {
	open := map[string]string{
		"/version": `{"gitVersion": "v1.37.2"}`, "/api": `{"versions": ["v1"]}`, "/apis": "{}",
		"/api/v1": `{"resources": [{"name": "pods", "kind": "Pod", "namespaced": true, "verbs": ["list"]}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("a write: %s %s", r.Method, r.URL)
		}
		if w.Header().Set("Content-Type", "application/json"); open[r.URL.Path] == "" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, open[r.URL.Path])
	}))
	defer server.Close()
	args := []string{"preflight", "--to", "1.38", "--server", server.URL}
	if got := call(t, "", args...); got.ExitCode != exitFine || !strings.HasSuffix(got.Stdout, "allowed\nNot checked:\n"+
		"  the API server's metrics: the API server answered 403 Forbidden\n  the pods: the API server answered 403 Forbidden\n") {
		t.Errorf("%+v", got)
	}
	var verdict checkResult
	got := call(t, "", append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(got.Stdout), &verdict); err != nil || len(verdict.Skipped) != 1 || verdict.Skipped[0].Kind != "Pod" {
		t.Errorf("%+v", got)
	}
}
