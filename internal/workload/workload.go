// Package workload knows the objects of a payload whose health counts, and what their pods run and need.
package workload

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// RunsPods reports whether the kind is a workload under every policy.
func RunsPods(kind schema.GroupKind) bool { return podSpecPaths[kind] != nil }

// Is reports whether the kind runs pods, or has custom health in the policy.
func Is(p *policy.Policy, gvk schema.GroupVersionKind) bool {
	return RunsPods(gvk.GroupKind()) || p.HasCustomHealth(gvk)
}

// Counts reports whether an object of a payload counts towards its ManagedResource's health.
func Counts(p *policy.Policy, obj *unstructured.Unstructured) bool {
	return Is(p, obj.GroupVersionKind()) && resourcemanager.Reconciles(obj) && !resourcemanager.SkipsHealthCheck(obj)
}

// Assess is the policy's assessment, unless the live object has opted out.
func Assess(p *policy.Policy, live *unstructured.Unstructured, now time.Time) health.Status {
	if resourcemanager.SkipsHealthCheck(live) {
		return health.Status{State: health.Suspended, Reason: "Skipped", Message: "has opted out of health checks"}
	}
	return p.Assess(live, now)
}
