package spelling

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func kindOf(text string) schema.GroupVersionKind {
	apiVersion, kind, _ := strings.Cut(text, " ")
	return schema.FromAPIVersionAndKind(apiVersion, kind)
}

func TestKindFindsWhatWasMeant(t *testing.T) {
	const managedResource = "resources.gardener.cloud/v1alpha1 ManagedResource"
	for written, meant := range map[string]string{
		"v1 SECRET":                 "v1 Secret",
		"v1 Secrets":                "v1 Secret",
		"v1 Pdo":                    "v1 Pod",
		"V1 Secret":                 "v1 Secret",
		"core/v1 Secret":            "v1 Secret",
		"apps/v1 DEPLOYMENT":        "apps/v1 Deployment",
		"apps/v1 Depolymnet":        "apps/v1 Deployment",
		"app/v1 Deploymnet":         "apps/v1 Deployment",
		"Apps/v1 Deployment":        "apps/v1 Deployment",
		"apps/vl Deployment":        "apps/v1 Deployment",
		"apps Deployment":           "apps/v1 Deployment",
		"v1 Deployment":             "apps/v1 Deployment",
		"apps/v1 Job":               "batch/v1 Job",
		"v1 Role":                   "rbac.authorization.k8s.io/v1 Role",
		"v1 ManagedResource":        managedResource,
		"cert-manager.io/v1 ISSUER": "cert-manager.io/v1 Issuer",

		"resource.gardner.cloud/v1alpha1 ManagedResource":     managedResource,
		"resources.gardener.cloud/v1alpha1 ManagedRessources": managedResource,
		"resources.gardener.cloud/v1alpah1 ManagedResource":   managedResource,
		"core.gardener.cloud/v1beta1 ManagedResource":         managedResource,
		"core.gardener.cloud/v1beta1 Shot":                    "core.gardener.cloud/v1beta1 Shoot",
		"apiextensions.k8s.io/v1 CustomresourceDefinition":    "apiextensions.k8s.io/v1 CustomResourceDefinition",

		// These exist, or may.
		"apps/v2 Deployment":                                    "",
		"policy/v1beta1 PodSecurityPolicy":                      "",
		"apps.kruise.io/v1beta1 StatefulSet":                    "",
		"example.com/v1 Secrets":                                "",
		"example.com/v1 Deploymnet":                             "",
		"serving.knative.dev/v1 Service":                        "",
		"operator.gardener.cloud/v1alpha1 Extension":            "",
		"core.gardener.cloud/v1 ControllerDeployment":           "",
		"core.gardener.cloud/v1beta1 ShootTemplate":             "",
		"resource.k8s.io/v1alpha2 ResourceClass":                "",
		"monitoring.coreos.com/v1 PrometheusRule":               "",
		"cluster.k8s.io/v1alpha1 Machine":                       "",
		"gateway.networking.x-k8s.io/v1alpha1 XListenerSet":     "",
		"apiregistration.k8s.io/v1 APIService":                  "",
		"certificates.k8s.io/v1 SomethingOfTheNextMinorVersion": "",
	} {
		if slip, found := Kind(kindOf(written)); found != (meant != "") || found && slip.Meant != kindOf(meant) {
			t.Errorf("%s: got %v (%t), want %q", written, slip, found, meant)
		}
	}
}

// If two kinds of a group were that close, so could be the next one that it gets.
func TestNoKnownKindWouldPassForASlipOfAnother(t *testing.T) {
	for group, names := range known().kindsOf {
		for i, name := range names {
			if other := Likely(name, slices.Delete(slices.Clone(names), i, i+1)); other != "" {
				t.Errorf("%s and %s in %q", name, other, group)
			}
			if slip, found := Kind(schema.GroupVersionKind{Group: group, Version: "v9", Kind: name}); found {
				t.Error(slip)
			}
		}
	}
}

func TestUnknownFieldsNameWhatCouldStandThere(t *testing.T) {
	var obj unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(`
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: a, labels: {any: key}, creationTimestamp: null}
region: north
spec:
  kubernetes: {verzion: 1.35.0}
  provider:
    infrastructureConfig: {free: {form: 1}}
    workers: [{name: a, nome: b, csi: c}]
`), &obj.Object); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range UnknownFields(&obj) {
		got = append(got, f.Explain(Likely(f.Name, f.Siblings)))
	}
	want := []string{
		`unknown field "region"; did you mean "spec.region"? Check its indentation`,
		`unknown field "spec.kubernetes.verzion"; did you mean "version"?`,
		`unknown field "spec.provider.workers[0].csi"`,
		`unknown field "spec.provider.workers[0].nome"`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	for i := range 200 {
		obj.Object[fmt.Sprint("more", i)] = true
	}
	if got := len(UnknownFields(&obj)); got != 100 {
		t.Errorf("got %d fields", got)
	}
}
