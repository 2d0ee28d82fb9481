package preflight_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

const longAgo = 60 * 24 * time.Hour

func write(manager, version string, age time.Duration) string {
	return fmt.Sprintf(`{manager: %q, apiVersion: resource.k8s.io/%s, time: %q}`, manager, version, ago(age))
}

func deviceClass(name string, writes ...string) manifests {
	return object("resource.k8s.io/v1", "DeviceClass", name, "metadata: {managedFields: ["+strings.Join(writes, ",")+"]}")
}

func kubelets(version string) manifests {
	status := "status: {nodeInfo: {kubeletVersion: v" + version + "}}"
	return all(node("a1", status), node("a2", status))
}

func TestAPIRemoved(t *testing.T) {
	recent := write("operator", "v1beta1", time.Hour)
	gpu := deviceClass("gpu", recent)
	expectOfRule(t, v1alpha1.RuleAPIRemoved, map[string]situation{
		"a recent write":             finds(`proof DeviceClass/gpu []: resource.k8s.io/v1beta1 DeviceClass is removed in Kubernetes 1.38, and the client "operator"…Move it to resource.k8s.io/v1.…clears when it changes something`, gpu),
		"many objects":               finds(`proof …DeviceClass "gpu" and others`, gpu, deviceClass("fpga", recent)),
		"beside another client":      finds(`proof …"operator"`, deviceClass("gpu", recent, write("other", "v1", time.Minute))),
		"a later removal":            finds("doubt …deprecated, but not yet affected", gpu).upTo(36),
		"an old write":               finds("doubt …more than 30 days ago", deviceClass("gpu", write("operator", "v1beta1", longAgo))),
		"a write without a date":     finds("doubt …no date", deviceClass("gpu", "{manager: operator, apiVersion: resource.k8s.io/v1beta1}")),
		"a client that may be fixed": finds("doubt …since used a newer version", gpu, deviceClass("fpga", write("operator", "v1", time.Minute))),
		"the resource manager":       finds("doubt …Gardener may do that itself", deviceClass("gpu", write("gardener-resource-manager", "v1beta1", time.Hour))),
		"a name with a line break":   finds(`the client "a\nb"`, deviceClass("gpu", write("a\nb", "v1beta1", time.Hour))),
		"a manifest":                 finds("proof …a file has", object("resource.k8s.io/v1beta1", "DeviceClass", "gpu")),
		"a manifest without a type":  finds("proof …1.26…Move it to autoscaling/v2.", kubelets("1.37.0"), object("autoscaling/v2beta2", "HorizontalPodAutoscaler", "web")),

		"a stable version":            silent(deviceClass("gpu", write("operator", "v1", time.Hour))),
		"not yet deprecated":          silent(gpu).upTo(34),
		"gone already":                silent(kubelets("1.38.0"), gpu).upTo(39),
		"a client that is fixed":      silent(deviceClass("gpu", recent, write("operator", "v1", time.Minute))),
		"one that was fixed long ago": silent(deviceClass("gpu", write("operator", "v1beta1", longAgo)), deviceClass("fpga", write("operator", "v1", time.Hour))),
		"Kubernetes itself":           silent(deviceClass("gpu", write("kube-controller-manager", "v1beta1", time.Hour))),
		"a dump in the old version":   silent(object("resource.k8s.io/v1beta1", "DeviceClass", "gpu", "metadata: {uid: a}")),
	})
}

func TestAPIRemovedByTheMetrics(t *testing.T) {
	const unknown = "doubt  []: resource.k8s.io/v1beta1 deviceclasses is removed in Kubernetes 1.38, and a client has asked for it…audit log"
	for name, s := range map[string]situation{
		"an unknown client":      finds(unknown),
		"a known client":         finds(`proof …"operator"`, deviceClass("gpu", write("operator", "v1beta1", time.Hour))),
		"beside a former client": finds(unknown, deviceClass("gpu", write("operator", "v1beta1", longAgo)), deviceClass("fpga", write("operator", "v1", time.Hour))),
		"Kubernetes itself":      silent(deviceClass("gpu", write("kubelet", "v1beta1", time.Hour))),
	} {
		t.Run(name, func(t *testing.T) {
			u := s.upgrade(t.Context())
			u.Requested = []inventory.Requested{{Resource: schema.GroupVersionResource{Group: "resource.k8s.io", Version: "v1beta1", Resource: "deviceclasses"}, Kind: "DeviceClass", Removed: 38}}
			expectRisks(t, u, v1alpha1.RuleAPIRemoved, s.want...)
		})
	}
}

func TestAPIRemovedInAPayload(t *testing.T) {
	for origin, want := range map[string]string{"": `proof ManagedResource/ns/addon []: …has DeviceClass "old" in it`, "gardener": "doubt …Gardener may do that itself"} {
		u := silent().upgrade(t.Context())
		u.AddPayload(&resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "addon", Labels: map[string]string{"origin": origin}}},
			[]resourcesv1alpha1.ObjectReference{
				{ObjectReference: corev1.ObjectReference{APIVersion: "resource.k8s.io/v1", Kind: "DeviceClass", Name: "new"}},
				{ObjectReference: corev1.ObjectReference{APIVersion: "resource.k8s.io/v1beta1", Kind: "DeviceClass", Name: "old"}},
			})
		expectRisks(t, u, v1alpha1.RuleAPIRemoved, want)
	}
}
