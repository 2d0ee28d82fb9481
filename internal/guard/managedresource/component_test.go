package managedresource

import (
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func labelled(t *testing.T, name, list string) metav1.ObjectMeta {
	t.Helper()
	set, err := labels.ConvertSelectorToLabelsMap(list)
	if err != nil {
		t.Fatal(err)
	}
	return metav1.ObjectMeta{Namespace: "default", Name: name, Labels: set}
}

func TestAComponentLosesOnlyWhatALabelAccountsFor(t *testing.T) {
	for _, c := range []struct{ name, labels, want string }{
		{"shoot-core-kube-proxy-cpu-a-v1.34.1", "pool-name=cpu-a,kubernetes-version=1.34.1", "shoot-core-kube-proxy"},
		{"shoot-core-kube-proxy-proxy-v1.35", "pool-name=proxy,kubernetes-version=1.35", "shoot-core-kube-proxy"},
		{"provider-aws-x7k2p", "controllerregistration-name=provider-aws", "provider-aws"},
		{"provider-ax7k2p", "controllerregistration-name=provider-aws,controllerinstallation-name=provider-ax7k2p", "provider-aws"},
		{"shoot-core-coredns", "", ""},
		{"provider-aws-x7k2p", "", ""},
		{"gateway-v1.2", "", ""},
		{"provider-aws-admin", "controllerregistration-name=provider-aws", ""},
		{"provider-gcp-x7k2p", "controllerregistration-name=provider-aws", ""},
		{"gpu-driver", "pool-name=gpu", ""},
		{"gateway", "pool-name=way", ""},
	} {
		mr := &resourcesv1alpha1.ManagedResource{ObjectMeta: labelled(t, c.name, c.labels)}
		if strip(mr); c.want == "" {
			c.want = c.name
		}
		if got := componentOf(mr); got != c.want {
			t.Errorf("%s with %q: got %s, want %s", c.name, c.labels, got, c.want)
		}
	}
}

func TestAWorkloadIsKnownWithoutItsPoolVersionAndSuffix(t *testing.T) {
	const inPool = "worker.gardener.cloud/pool: a"
	for _, c := range []struct{ mr, labels, kind, name, selector, want string }{
		{"proxy-a-v1.34.1", "pool-name=a,kubernetes-version=1.34.1", "DaemonSet", "kube-proxy-a-v1.34.1", "", "kube-proxy"},
		{"addon", "", "DaemonSet", "kube-proxy-a-v1.34.1", inPool + ", worker.gardener.cloud/kubernetes-version: 1.34.1", "kube-proxy"},
		{"addon", "", "DaemonSet", "node-local-dns-a", inPool, "node-local-dns"},
		{"aws-x7k2p", "controllerregistration-name=aws", "Deployment", "extension-aws-x7k2p-webhook", "", "extension-aws-webhook"},
		{"addon", "", "DaemonSet", "node-local-dns-b", inPool, ""},
		{"addon", "", "DaemonSet", "agent-a", "", ""},
		{"addon", "", "Deployment", "ingress-a", inPool, ""},
	} {
		r := newScenario(t)
		r.mr.ObjectMeta = labelled(t, c.mr, c.labels)
		r.after = []string{guardtest.Object("apps/v1 "+c.kind, c.name, "spec: {template: {spec: {nodeSelector: {"+c.selector+"}, containers: [{name: main, image: a}]}}}")}
		if got := r.releases(); len(got) != 1 || got[0].As != c.want {
			t.Errorf("%s: got %+v, want %q", c.name, got, c.want)
		}
	}
}
