package preflight

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

type pods []*inventory.Pod

func (p pods) where(test func(*inventory.Pod) bool) (passed pods) {
	for _, pod := range p {
		if test(pod) {
			passed = append(passed, pod)
		}
	}
	return passed
}

// evicted returns those that a drain would evict.
func (p pods) evicted() pods { return p.where((*inventory.Pod).IsEvicted) }

// pools returns those of their nodes, or none if one of them is in no pool.
func (p pods) pools() []string {
	names := sets.New[string]()
	for _, pod := range p {
		if pod.Node == nil || pod.Node.Pool == "" {
			return nil
		}
		names.Insert(pod.Node.Pool)
	}
	return sets.List(names)
}

// onOneNode reports whether there are any, and one drain would evict them all.
func (p pods) onOneNode() bool {
	return len(p) > 0 && !slices.ContainsFunc(p, func(pod *inventory.Pod) bool { return !pod.IsEvicted() || pod.Node != p[0].Node })
}

// areGuarded reports whether a budget makes a drain wait until one of them runs elsewhere.
func (p pods) areGuarded() bool {
	readyAmong := map[*inventory.Budget]int{}
	for _, pod := range p.where((*inventory.Pod).IsHealthy) {
		for _, b := range pod.Budgets {
			readyAmong[b]++
		}
	}
	for b, ready := range readyAmong {
		// Other pods can satisfy a budget that they share. One that cannot count its pods desires none, and allows nothing.
		if b.Ready-ready < b.Desired || b.Desired == 0 && b.Allowed == 0 {
			return true
		}
	}
	return false
}

// looseBudget follows the advice to add a budget, for pods that are not guarded although they have one.
func (p pods) looseBudget() string {
	for _, pod := range p {
		if len(pod.Budgets) > 0 {
			return fmt.Sprintf(" %s lets them all go. Tighten it or narrow its selector, since a pod must not have two.", pod.Budgets[0].Ref)
		}
	}
	return ""
}

// String names their workloads, and not the pods, whose names change.
func (p pods) String() string {
	workloads := sets.New[string]()
	for _, pod := range p {
		workloads.Insert(pod.Workload.String())
	}
	if slices.ContainsFunc(p, func(pod *inventory.Pod) bool { return !isBare(pod.Workload) }) {
		return "the pods of " + text.List(sets.List(workloads))
	}
	return text.List(sets.List(workloads))
}

// isBare reports whether the workload is a pod that nothing re-creates.
func isBare(w *inventory.Workload) bool { return w.Kind == kinds.Pod.Kind }
