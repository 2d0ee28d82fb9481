package preflight

import (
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
	return slices.ContainsFunc(p, func(pod *inventory.Pod) bool {
		return slices.ContainsFunc(pod.Budgets, func(b *inventory.Budget) bool { return b.Desired > 0 || b.Allowed == 0 })
	})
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
