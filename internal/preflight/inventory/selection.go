package inventory

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
)

type podLabel struct{ namespace, key string }

// podsOf tries only the pods that have a rare label of the selector. A namespace may have thousands of pods and budgets.
func (r *reader) podsOf(ctx context.Context, namespace string, selector labels.Selector) (selected []*Pod, _ error) {
	const mostIndexes = 8
	requirements, selectsAny := selector.Requirements()
	if !selectsAny {
		return nil, nil
	}
	candidates := r.inNamespace[namespace]
	for _, requirement := range requirements[:min(len(requirements), mostIndexes)] {
		if value, exact := selector.RequiresExactMatch(requirement.Key()); exact {
			if fewer := r.index(podLabel{namespace, requirement.Key()})[value]; len(fewer) < len(candidates) {
				candidates = fewer
			}
		}
	}
	for _, pod := range candidates {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if selector.Matches(labels.Set(pod.Labels)) {
			selected = append(selected, pod)
		}
	}
	return selected, nil
}

func (r *reader) index(label podLabel) map[string][]*Pod {
	if r.byLabel[label] == nil {
		byValue, count := map[string][]*Pod{}, 0
		for _, pod := range r.inNamespace[label.namespace] {
			if value, has := pod.Labels[label.key]; has {
				byValue[value], count = append(byValue[value], pod), count+1
			}
		}
		r.keep(len(label.namespace) + len(label.key) + 80*len(byValue) + 12*count)
		r.byLabel[label] = byValue
	}
	return r.byLabel[label]
}
