package preflight_test

import (
	"encoding/json"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAResultHasNoTechnicalID(t *testing.T) {
	const id = "shoot--secret--a"
	pinnedTo := func(node string) manifests { return app("web", "a1", selects("kubernetes.io/hostname: "+node)) }
	for name, c := range map[string]struct {
		id      string
		objects manifests
		want    string
	}{
		"a payload":             {id, nil, `"object":"ManagedResource/TECHNICAL-ID/addon"`},
		"a node":                {id, pinnedTo(id + "-pool-z1-x"), "TECHNICAL-ID-pool-z1-x"},
		"an ID of the old form": {"shoot-secret-a", pinnedTo("shoot-secret-a-pool-z1-x"), "TECHNICAL-ID-pool-z1-x"},
		"a shoot that it hosts": {id, app("etcd", "a1 a1", "metadata: {namespace: shoot--secret--ab}"), `"workload":"Deployment/ANOTHER-SHOOT/etcd"`},
		"a selector":            {id, app("web", "a1", selects("cluster: "+id)), `"placementsAbridged":true`},
		"a toleration":          {id, app("web", "a1", "spec: {tolerations: [{key: "+id+"}]}"), `"placementsAbridged":true`},
		"a pool":                {id, all(node("a1", "metadata: {labels: {worker.gardener.cloud/pool: "+id+"}}"), pinnedTo("a1")), `instead.","unproven":true`},

		"a name that is no ID": {id, pinnedTo("shoot-out-1"), "shoot-out-1"},
		"a self-hosted shoot":  {"kube-system", nil, "ManagedResource/kube-system/addon"},
	} {
		u := silent(c.objects).upgrade(t.Context())
		u.AddPayload(&resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: c.id, Name: "addon"}},
			[]resourcesv1alpha1.ObjectReference{{ObjectReference: corev1.ObjectReference{APIVersion: "resource.k8s.io/v1beta1", Kind: "DeviceClass", Name: "old"}}})
		if got := string(orPanic(json.Marshal(u.Result(t.Context(), c.id)))); strings.Contains(got, "secret") || !strings.Contains(got, c.want) {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}
