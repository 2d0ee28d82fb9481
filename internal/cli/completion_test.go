package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestCompletion(t *testing.T) {
	seed, away := newStoreServer(t, "v1.34.1"), newStoreServer(t, "")
	away.Close()
	named := func(apiVersion, kind, namespace string, names ...string) {
		for _, name := range names {
			seed.put(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}}", apiVersion, kind, namespace, name))
		}
	}
	named("resources.gardener.cloud/v1alpha1", "ManagedResource", "a", "addon", "dns")
	named("resources.gardener.cloud/v1alpha1", "ManagedResource", "b", "other")
	named("core.gardener.cloud/v1beta1", "Shoot", "a", "prod")
	named("apps/v1", "Deployment", "a", "api", "worker")
	named("healthgate.dev/v1alpha1", "Release", "", "addon-3f9a")
	named("v1", "Namespace", "", "a", "b")
	for i := range mostCompletions + 1 {
		named("resources.gardener.cloud/v1alpha1", "ManagedResource", "full", fmt.Sprint("m", i))
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(kubeconfig, fmt.Appendf(nil, `{current-context: seed, clusters: [{name: seed, cluster: {server: %q}}, {name: away, cluster: {server: %q}}],
  contexts: [{name: seed, context: {cluster: seed, namespace: a}}, {name: away, context: {cluster: away}}, {name: "two\nlines", context: {cluster: away}}]}`,
		seed.URL, away.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	complete := func(line string) string {
		var stdout bytes.Buffer
		Run(t.Context(), strings.Split("__completeNoDesc "+line, " "), genericiooptions.IOStreams{Out: &stdout, ErrOut: io.Discard})
		return strings.Join(strings.Fields(stdout.String()), " ")
	}

	// After the colon, 4 means no names of files, and 6 also no space.
	for line, want := range map[string]string{
		"wai":                               "wait :4",
		"wait ":                             "addon dns :4",
		"wait mr":                           "mr/addon mr/dns :4",
		"delete managedresource/d":          "managedresource/dns :4",
		"apply -n b ":                       "other :4",
		"diff shoot/":                       ":4",
		"history mr/a":                      "mr/addon :4",
		"rollback ":                         "addon dns :4",
		"releases describe ":                "addon-3f9a :4",
		"releases rollback a":               "addon-3f9a :4",
		"wait addon ":                       ":4",
		"status ":                           "mr/ shoot/ :6",
		"status shoot/":                     "shoot/prod :4",
		"override mr/a":                     "mr/addon :4",
		"health depl":                       "deployment/ :6",
		"health deployment/api deployment/": "deployment/worker :4",
		"releases clear ":                   "addon-3f9a :4",
		"version ":                          ":4",
		"status -n ":                        "a b :4",
		"status --context ":                 "away seed :4",
		"status --cluster=s":                "seed :4",
		"status -o ":                        "json :4",
		"check -o ":                         "json sarif junit github :4",
		"check -f ":                         ":0",
		"wait a --for ":                     "healthy deleted :4",
		"override mr/a --for ":              ":4",
		"apply a --dry-run=s":               "server :4",
		"apply a --chart ":                  ":0",
		"apply a --set ":                    ":4",
		"uninstall --roles g":               "garden :4",
	} {
		if got := complete(line); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	expectParts(t, complete("wait --context away "), "_activeHelp_ Names are missing", "connection refused")
	expectParts(t, complete("status deployment/"), "_activeHelp_", "healthgate guards")
	expectParts(t, complete("wait -n full "), "m0 ", "there are more than 1000")
}
