// Package workload knows the objects of a payload whose health counts, and what their pods run and need.
package workload

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// RunsPods reports whether the kind has a pod template, or is a Pod.
func RunsPods(kind schema.GroupKind) bool { return podspec.IsIn(kind) }

const monitoringGroup = "monitoring.coreos.com"

var etcd = schema.GroupKind{Group: "druid.gardener.cloud", Kind: "Etcd"}

// IsOperated reports whether the kind is a custom resource for which an operator runs pods, and reports on them.
func IsOperated(kind schema.GroupKind) bool {
	return kind == etcd || kind.Group == monitoringGroup && health.IsBuiltIn(kind)
}

// Is reports whether the kind runs pods, has an operator run them, or has custom health in the policy.
func Is(p *policy.Policy, gvk schema.GroupVersionKind) bool {
	return RunsPods(gvk.GroupKind()) || IsOperated(gvk.GroupKind()) || p.HasCustomHealth(gvk)
}

// Counts reports whether an object of a payload counts towards its ManagedResource's health.
func Counts(p *policy.Policy, obj *unstructured.Unstructured) bool {
	return Is(p, obj.GroupVersionKind()) && isChecked(obj)
}

// configurationGroups have kinds with a status subresource that says nothing of health. Gardener's payloads are full of
// them.
var configurationGroups = []string{monitoringGroup, "networking.istio.io", "security.istio.io", "telemetry.istio.io"}

// OnlyShows reports whether an object of a payload is a custom resource whose health is shown, but holds no rollout.
func OnlyShows(p *policy.Policy, obj *unstructured.Unstructured) bool {
	gvk := obj.GroupVersionKind()
	return !kinds.IsBuiltInGroup(gvk.Group) && !Is(p, gvk) && !slices.Contains(configurationGroups, gvk.Group) && isChecked(obj)
}

func isChecked(obj *unstructured.Unstructured) bool {
	return resourcemanager.Reconciles(obj) && !resourcemanager.SkipsHealthCheck(obj)
}

// Assess is the policy's assessment, unless the live object has opted out.
func Assess(p *policy.Policy, live *unstructured.Unstructured, now time.Time) health.Status {
	if resourcemanager.SkipsHealthCheck(live) {
		return health.Status{State: health.Suspended, Reason: "Skipped", Message: "has opted out of health checks"}
	}
	return p.Assess(live, now)
}
