// Package quota tells how much of a ResourceQuota a pod takes, as the API server's admission counts it.
package quota

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/healthgate/healthgate/internal/podspec"
)

// Pod is a pod with the requests and limits that the API server gives it.
type Pod struct{ pod corev1.Pod }

// PodOf fills in the defaults, and so changes the spec.
func PodOf(spec *corev1.PodSpec, ranges []corev1.LimitRange) *Pod {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			r := &containers[i].Resources
			r.Requests = withDefaults(r.Requests, r.Limits)
			for _, limits := range ranges {
				for _, item := range limits.Spec.Limits {
					if item.Type == corev1.LimitTypeContainer {
						r.Limits = withDefaults(r.Limits, item.Default, item.Max)
						r.Requests = withDefaults(r.Requests, item.DefaultRequest, item.Default, item.Max, item.Min)
					}
				}
			}
		}
	}
	return &Pod{corev1.Pod{Spec: *spec}}
}

// withDefaults takes each resource from the first list that has it.
func withDefaults(lists ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, list := range slices.Backward(lists) {
		maps.Copy(merged, list)
	}
	return merged
}

// Usage returns what the pod adds to one resource of a quota, in thousandths. That is 0 for a resource such as
// "services", and for a pod outside the quota's scopes.
func (p *Pod) Usage(q *corev1.ResourceQuota, name corev1.ResourceName) float64 {
	if !p.isIn(q) {
		return 0
	}
	if name == corev1.ResourcePods || name == "count/pods" {
		return 1000
	}
	list := resourcehelper.PodRequests
	resource, isLimit := split(name)
	if isLimit {
		list = resourcehelper.PodLimits
	}
	return Thousandths(list(&p.pod, resourcehelper.PodResourcesOptions{}), resource)
}

// Thousandths returns an amount in a form that cannot overflow, and that is exact for any real one.
func Thousandths(list corev1.ResourceList, name corev1.ResourceName) float64 {
	const largestExact = 1e15
	amount := list[name]
	if approximate := amount.AsApproximateFloat64(); approximate > largestExact {
		return approximate * 1000
	}
	return float64(amount.MilliValue())
}

// Omits reports whether the quota refuses the pod because a container does not say how much of the resource it takes.
func (p *Pod) Omits(q *corev1.ResourceQuota, name corev1.ResourceName) bool {
	resource, isLimit := split(name)
	if resource != corev1.ResourceCPU && resource != corev1.ResourceMemory || !p.isIn(q) || resourcehelper.IsPodLevelResourcesSet(&p.pod) {
		return false
	}
	return slices.ContainsFunc(podspec.Containers(&p.pod.Spec), func(c corev1.Container) bool {
		_, limited := c.Resources.Limits[resource]
		_, requested := c.Resources.Requests[resource]
		return isLimit && !limited || !isLimit && !requested
	})
}

// split reads a name such as "limits.cpu". One without a prefix is about requests.
func split(name corev1.ResourceName) (resource corev1.ResourceName, isLimit bool) {
	rest, isLimit := strings.CutPrefix(string(name), "limits.")
	return corev1.ResourceName(strings.TrimPrefix(rest, corev1.DefaultResourceRequestsPrefix)), isLimit
}

func (p *Pod) isIn(q *corev1.ResourceQuota) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	if q.Spec.ScopeSelector != nil {
		scopes = slices.Clone(q.Spec.ScopeSelector.MatchExpressions)
	}
	for _, scope := range q.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !p.matches(scope) })
}

// matches is false for a scope that it does not know, which proves nothing.
func (p *Pod) matches(scope corev1.ScopedResourceSelectorRequirement) bool {
	switch spec := &p.pod.Spec; scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (spec.ActiveDeadlineSeconds != nil) == (scope.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		requests := resourcehelper.PodRequests(&p.pod, resourcehelper.PodResourcesOptions{})
		return (requests.Cpu().IsZero() && requests.Memory().IsZero()) == (scope.ScopeName == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		listed := slices.Contains(scope.Values, spec.PriorityClassName)
		return map[corev1.ScopeSelectorOperator]bool{
			corev1.ScopeSelectorOpIn: listed, corev1.ScopeSelectorOpNotIn: !listed,
			corev1.ScopeSelectorOpExists: spec.PriorityClassName != "", corev1.ScopeSelectorOpDoesNotExist: spec.PriorityClassName == "",
		}[scope.Operator]
	default:
		return false
	}
}
