package inventory

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Placement is what a pod asks of a node, other than room.
type Placement struct {
	// Terms has at least one, and a node must meet all the requirements of one.
	Terms       []labels.Requirements
	Tolerations []corev1.Toleration
	// Pinned names a node if every term asks for nodes by name.
	Pinned string
	// TooLong is set if the pod asks for so much that it has not been read. Any node then meets it.
	TooLong bool
}

var (
	// anywhere is for pods that no drain moves. Each of a DaemonSet's would otherwise have a Placement of its own.
	anywhere = &Placement{Terms: []labels.Requirements{nil}, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
	tooLong  = &Placement{Terms: anywhere.Terms, Tolerations: anywhere.Tolerations, TooLong: true}
)

// mostDemands bounds the memory of one Placement, and the time that it takes to try it on one node.
const mostDemands = 1000

func demandsIn(selector []corev1.NodeSelectorRequirement, terms []corev1.NodeSelectorTerm) (count int) {
	for _, term := range terms {
		count += 1 + len(selector)
		for _, e := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			count += max(len(e.Values), 1)
		}
	}
	return count
}

var operators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn, corev1.NodeSelectorOpExists: selection.Exists,
	corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist, corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

// placementOf returns the same value for all pods that ask the same.
func (r *reader) placementOf(spec *corev1.PodSpec) *Placement {
	var selector []corev1.NodeSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		selector = append(selector, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.NodeSelector[key]}})
	}
	terms := []corev1.NodeSelectorTerm{{}}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil {
		if required := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil && len(required.NodeSelectorTerms) > 0 {
			terms = required.NodeSelectorTerms
		}
	}
	var tolerations []corev1.Toleration
	for _, toleration := range spec.Tolerations {
		if toleration.TolerationSeconds = nil; !isPassing(toleration.Key) {
			tolerations = append(tolerations, toleration)
		}
	}

	demands := demandsIn(selector, terms) + len(tolerations)
	if demands > mostDemands {
		return tooLong
	}
	key := fmt.Sprintf("%q %q %v", selector, terms, tolerations)
	if r.placements[key] == nil {
		r.keep(2*len(key) + 100*demands)
		r.placements[key] = newPlacement(selector, terms, tolerations)
	}
	return r.placements[key]
}

func newPlacement(selector []corev1.NodeSelectorRequirement, terms []corev1.NodeSelectorTerm, tolerations []corev1.Toleration) *Placement {
	p := &Placement{Tolerations: tolerations}
	var names []string
	for _, term := range terms {
		var requirements labels.Requirements
		name := ""
		for _, e := range slices.Concat(selector, term.MatchExpressions, term.MatchFields) {
			if e.Key == corev1.LabelHostname || e.Key == metav1.ObjectNameField {
				if e.Operator == corev1.NodeSelectorOpIn && len(e.Values) > 0 {
					name = e.Values[0]
				}
			} else if requirement, err := labels.NewRequirement(e.Key, operators[e.Operator], e.Values); err == nil {
				requirements = append(requirements, *requirement)
			}
		}
		p.Terms, names = append(p.Terms, requirements), append(names, name)
	}
	if !slices.Contains(names, "") {
		p.Pinned = names[0]
	}
	return p
}
