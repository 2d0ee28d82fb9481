package kinds

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestLifecycles(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind   string
		removed, removedIn int
		replacement        string
	}{
		{"apps/v1", "Deployment", 0, 0, ""},
		{"example.com/v1beta1", "Thing", 0, 0, ""},
		{"extensions/v1beta1", "Ingress", 22, 22, "networking.k8s.io/v1"},
		{"flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema", 26, 26, "flowcontrol.apiserver.k8s.io/v1"},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", 26, 26, "autoscaling/v2"},
		{"policy/v1beta1", "PodSecurityPolicy", 25, 25, ""},
		{"resource.k8s.io/v1beta1", "DeviceClass", 38, 0, "resource.k8s.io/v1"},
	} {
		gvk := schema.FromAPIVersionAndKind(c.apiVersion, c.kind)
		got := LifecycleOf(gvk)
		if got.Removed != c.removed || got.Replacement.String() != c.replacement || RemovedIn(gvk) != c.removedIn || slices.Contains(WithRemovals(), gvk.GroupKind()) != (c.kind != "Thing") {
			t.Errorf("%s: %+v", gvk, got)
		}
	}
}
