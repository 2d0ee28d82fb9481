package cli

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
)

// tellingChart writes down what it has learnt of its target.
func tellingChart(t *testing.T) string {
	return chartWithTemplate(t, `apiVersion: v1
kind: ConfigMap
metadata: {name: told}
data:
  version: {{ .Capabilities.KubeVersion.Version }}
  monitors: is-{{ .Capabilities.APIVersions.Has "a.example/v1/Monitor" }}
  found: is-{{ not (empty (lookup "v1" "Secret" "default" "old")) }}
  tag: is-{{ kindOf .Values.tag }}`)
}

func chartWithTemplate(t *testing.T, template string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"Chart.yaml":       {Data: []byte("apiVersion: v2\nname: demo\nversion: 0.1.0\nkubeVersion: '>=1.32.0'")},
		"templates/a.yaml": {Data: []byte(template)},
	}); err != nil {
		t.Fatal(err)
	}
	return dir
}

var monitorKind = schema.GroupVersionKind{Group: "a.example", Version: "v1", Kind: "Monitor"}

func kubeconfigSecret(name, server string) string {
	kubeconfig := fmt.Sprintf(`{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}`, server)
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: {kubeconfig: %s}}", name, base64.StdEncoding.EncodeToString([]byte(kubeconfig)))
}

func TestAChartIsRenderedForItsTarget(t *testing.T) {
	shoot, away := newStoreServer(t, "v1.33.4", monitorKind), newStoreServer(t, "")
	away.Close()
	shoot.put("{apiVersion: v1, kind: Secret, metadata: {name: old}}")
	cluster := func(spec string) string {
		return "{apiVersion: extensions.gardener.cloud/v1alpha1, kind: Cluster, metadata: {name: default}, spec: {shoot: {spec: {kubernetes: {version: 1.32.9}, " + spec + "}}}}"
	}
	const warned = "Warning: the target cannot be asked"
	for name, c := range map[string]struct {
		args        string
		state, want []string
	}{
		"the seed":  {"--class=seed", nil, []string{"version: v1.34.1", "monitors: is-false", "found: is-false", "namespace: default", "!Warning"}},
		"the shoot": {"", []string{kubeconfigSecret("gardener", shoot.URL)}, []string{"version: v1.33.4", "monitors: is-true", "found: is-true", "namespace: kube-system", "!Warning"}},
		"from outside the seed": {
			"", []string{kubeconfigSecret("gardener-internal", newStoreServer(t, "v1.32.0").URL), kubeconfigSecret("gardener", shoot.URL)}, []string{"version: v1.33.4", "!Warning"},
		},
		"from within the seed": {
			"", []string{kubeconfigSecret("gardener-internal", shoot.URL), kubeconfigSecret("gardener", away.URL)}, []string{"version: v1.33.4", "!Warning"},
		},
		"a shoot that is away": {"", []string{cluster(""), kubeconfigSecret("gardener", away.URL)}, []string{warned, "refused", "for Kubernetes 1.32.9", "version: v1.32.9"}},
		"a hibernated shoot": {
			"", []string{cluster("hibernation: {enabled: true}"), kubeconfigSecret("gardener", shoot.URL)}, []string{warned, "hibernated", "version: v1.32.9", "found: is-false"},
		},
		"no shoot":      {"", nil, []string{warned, "no kubeconfig", "whatever its kubeVersion"}},
		"another class": {"--class=other --kube-version=1.35.1 --api-versions=a.example/v1/Monitor", nil, []string{warned, "version: v1.35.1", "monitors: is-true"}},
		"--set":         {"--class=seed --set tag=1", nil, []string{"tag: is-int64"}},
		"--set-string":  {"--class=seed --set-string tag=1 --set tag=2", nil, []string{"tag: is-string"}},
		"a namespace that is missing": {
			"--class=seed --chart-namespace=own --create-namespace", nil, []string{"kind: Namespace", "namespace: own"},
		},
		"a namespace that exists": {
			"--class=seed --chart-namespace=own --create-namespace", []string{"{apiVersion: v1, kind: Namespace, metadata: {name: own}}"}, []string{"!kind: Namespace"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			seed := newStoreServer(t, "v1.34.1")
			seed.put(c.state...)
			output := seed.run(exitFine, "", append([]string{"apply", "mr/addon", "--chart", tellingChart(t)}, strings.Fields(c.args)...)...)
			expectParts(t, output+seed.settle(), append(c.want, `"default/addon" created`)...)
		})
	}

	expectParts(t, newStoreServer(t, "v1.31.0").run(exitBadInput, "", "diff", "addon", "--class=seed", "--chart", tellingChart(t)),
		`its kubeVersion is ">=1.32.0", and the target runs Kubernetes v1.31.0`)
}

func TestCertManagersChartInstallsAndUpgradesWithoutAFinding(t *testing.T) {
	module := must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager").Output())
	folder := filepath.Join(strings.TrimSpace(string(module)), "deploy", "charts", "cert-manager")
	packaged := must(chartutil.Save(must(loader.Load(folder)), t.TempDir()))
	seed := newStoreServer(t, "v1.34.1")
	run := func(command, chart string, args ...string) string {
		t.Helper()
		return seed.run(exitFine, "", slices.Concat([]string{command, "addon", "--chart", chart, "--set=crds.enabled=true"}, args)...)
	}

	expectParts(t, run("apply", folder, "--class=seed", "--chart-namespace=cert-manager", "--create-namespace"), "created", "!note")
	expectParts(t, seed.settle(), "name: addon-cert-manager-startupapicheck-1-", "keep-object")
	expectParts(t, run("apply", packaged), "unchanged")

	newer := []string{"--set-string=image.tag=2", "--set-string=startupapicheck.image.tag=2"}
	diff := run("diff", packaged, newer...)
	expectParts(t, diff, `removed Job "cert-manager/addon-cert-manager-startupapicheck-1-`, "whose pods would restart", "!added", "!removed Namespace")
	expectParts(t, run("diff", packaged, append(newer, "-o=json")...), `"findings": []`)
	expectParts(t, run("apply", packaged, newer...), "updated")
	expectParts(t, seed.settle(), "!startupapicheck", "namespace: cert-manager")
	expectParts(t, run("apply", folder, newer...), "unchanged")
}

func TestGardenersOwnIsReplacedOnlyByForceAndDeletedWithAWarning(t *testing.T) {
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	writer := func(manager, field string) string {
		return fmt.Sprintf("managedFields: [{manager: %s, fieldsType: FieldsV1, fieldsV1: {'f:%s': {}}}]", manager, field)
	}
	for metadata, sign := range map[string]string{
		writer("gardenlet", "spec"):                            "gardenlet writes it",
		writer("gardener-extension-provider-local", "spec"):    "gardener-extension-provider-local writes it",
		"labels: {origin: gardener}":                           "it has the label origin=gardener",
		"labels: {gardener.cloud/role: seed-system-component}": "it has the label gardener.cloud/role=seed-system-component",
		writer("gardener-resource-manager", "status"):          "",
		writer("kubectl-create", "spec"):                       "",
		"":                                                     "its Secrets are made as Gardener's library makes them",
		"labels: {origin: mine}":                               "",
	} {
		seed := newStoreServer(t, "v1.34.1")
		stored := "{apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {name: addon, " + metadata + "}, spec: {secretRefs: [{name: managedresource-addon-0123abcd}]}}"
		seed.put(stored)
		if metadata == "" {
			seed.put("{apiVersion: v1, kind: Secret, immutable: true, metadata: {name: managedresource-addon-0123abcd, " +
				"labels: {resources.gardener.cloud/garbage-collectable-reference: 'true'}}}")
		}
		apply, warning := []string{"apply", "addon", "-f", "-"}, "!Warning"
		if sign != "" {
			expectParts(t, seed.run(exitBadInput, configMap, apply...), "is Gardener's own ("+sign+")", "--force")
			expectParts(t, seed.run(exitFine, configMap, "diff", "addon", "-f", "-"), "apply needs --force")
			apply, warning = append(apply, "--force"), `Warning: ManagedResource "default/addon" is Gardener's own (`+sign+")"
		}
		seed.run(exitFine, configMap, apply...)
		seed.put(stored)
		expectParts(t, seed.run(exitFine, "", "delete", "mr/addon"), "deleting", warning)
	}

	// One that apply has made has Gardener's labels too.
	seed := newStoreServer(t, "v1.34.1")
	seed.run(exitFine, configMap, "apply", "addon", "-f", "-")
	expectParts(t, seed.run(exitFine, "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {ttlSecondsAfterFinished: 0}}", "apply", "addon", "-f", "-"),
		"updated", `Job "a" has ttlSecondsAfterFinished`)
	seed.run(exitFine, "", "delete", "addon")
}

func TestAnOutdatedWebhookIsNotedUntilItIsChanged(t *testing.T) {
	chart, seed := chartWithTemplate(t, `apiVersion: batch/v1
kind: Job
metadata: {name: patch, annotations: {helm.sh/hook: post-install}}
spec: {template: {spec: {containers: [{name: a, args: [admission]}]}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: admission}
webhooks: [{name: a, failurePolicy: {{ .Values.policy }}}]`), newStoreServer(t, "v1.34.1")
	apply := func(policy string) string {
		return seed.run(exitFine, "", "apply", "addon", "--class=seed", "--chart", chart, "--set=policy="+policy)
	}
	const noted = `"admission" has changed, but is not updated`
	expectParts(t, apply("Fail"), "created", "!"+noted)
	seed.settle()
	expectParts(t, apply("Ignore"), "updated", noted)
	expectParts(t, apply("Ignore"), "unchanged", noted)
	seed.settle()
	expectParts(t, apply("Ignore"), "unchanged", "!"+noted)
}

func TestAWaitLastsUntilTheHooksHaveFinished(t *testing.T) {
	for _, c := range []struct{ apiVersion, kind, status, want string }{
		{"batch/v1", "Job", "conditions: [{type: Complete, status: 'True'}]", "<nil>"},
		{"batch/v1", "Job", "conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]", `the hook Job "a-1" has failed with reason BackoffLimitExceeded`},
		{"batch/v1", "Job", "active: 1", "has not finished in time: pods: 1 active"},
		{"v1", "Pod", "phase: Succeeded", "<nil>"},
		{"v1", "Pod", "phase: Running, conditions: [{type: Ready, status: 'True'}]", "has not finished in time"},
	} {
		seed := newStoreServer(t, "v1.34.1")
		seed.put(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a-1}, status: {%s}}", c.apiVersion, c.kind, c.status),
			fmt.Sprintf(`{apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {name: addon}, spec: {class: seed}, status: {resources: [
				{apiVersion: batch/v1, kind: Job, namespace: default, name: no-hook},
				{apiVersion: %s, kind: %s, namespace: default, name: a-1, annotations: {helm.sh/hook: post-install, healthgate.dev/run-of: a}}]}}`, c.apiVersion, c.kind))
		config := &rest.Config{Host: seed.URL, QPS: -1}
		cluster := lookup.Cluster{Reader: must(client.New(config, client.Options{Scheme: lookup.Scheme})), Self: must(live.NewTarget(config))}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		expectParts(t, fmt.Sprint(awaitHooks(ctx, cluster, client.ObjectKey{Namespace: "default", Name: "addon"})), c.want)
		cancel()
	}
}

func TestBadArgumentsFailBeforeAClusterIsAsked(t *testing.T) {
	seed := newStoreServer(t, "")
	seed.Close()
	for args, want := range map[string]string{
		"wait deployment/a":                            `"deployment/a" is not a ManagedResource`,
		"delete shoot/a":                               `"shoot/a" is not a ManagedResource`,
		"diff mr.other.example/a -f -":                 "is not a ManagedResource",
		"apply mr/ -f -":                               `"" is no valid name`,
		"wait mr/a/b":                                  `"a/b" is no valid name`,
		"wait Addon":                                   `"Addon" is no valid name`,
		"apply a -f - --create-namespace":              "--create-namespace goes only with --chart",
		"apply a --chart . --chart-version 1":          "only with an oci:// chart",
		"apply a --chart . --chart-namespace A":        "no valid name for a namespace",
		"apply a --chart . --kube-version new":         "no version such as",
		"apply a --chart . --set-string a":             "--set-string: ",
		"apply a --chart missing.tgz":                  "chart missing.tgz: ",
		"apply a --chart oci://":                       "not of the form oci://HOST/REPOSITORY",
		"apply a --chart https://charts.example/a.tgz": "helm pull",
	} {
		expectParts(t, seed.run(exitBadInput, "", strings.Fields(args)...), want)
	}
	for _, arg := range []string{"a.b", "mr/a.b", "ManagedResource/a.b", "managedresources.resources.gardener.cloud/a.b", "managedresource.v1alpha1.resources.gardener.cloud/a.b"} {
		if name, err := managedResourceName(arg); name != "a.b" {
			t.Errorf("%s: got %q, %v", arg, name, err)
		}
	}
}
