// Package intern lets cached objects share one copy of the values that thousands of them repeat. Callers must not
// change what it returns.
//
// The standard package unique does not fit: it forgets a value at the next garbage collection unless a handle is kept,
// and API types have no field for one.
package intern

import (
	"fmt"
	"slices"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const maxEntries, maxKeyLength = 4096, 512

type table[V any] struct {
	mutex   sync.Mutex
	entries map[string]V
}

// share returns the value that the key already has, or else adds this one. A full table starts over, which costs only
// some sharing.
func (t *table[V]) share(key string, value V) V {
	if len(key) > maxKeyLength {
		return value
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if earlier, ok := t.entries[key]; ok {
		return earlier
	}
	if t.entries == nil || len(t.entries) >= maxEntries {
		t.entries = map[string]V{}
	}
	t.entries[key] = value
	return value
}

var (
	texts     table[string]
	labelSets table[map[string]string]
	selectors table[*metav1.LabelSelector]
)

// String returns the shared copy of a string.
func String[T ~string](text T) T { return T(texts.share(string(text), string(text))) }

// Labels returns the shared copy of a set of labels, or nil for an empty one.
func Labels(labels map[string]string) map[string]string {
	if len(labels) == 0 {
		return nil
	}
	return labelSets.share(fmt.Sprintf("%q", labels), labels)
}

// Selector returns the shared copy of a label selector, which may be nil.
func Selector(selector *metav1.LabelSelector) *metav1.LabelSelector {
	if selector == nil {
		return nil
	}
	return selectors.share(fmt.Sprintf("%q", *selector), selector)
}

// Conditions returns a copy of the list whose strings are shared, and which has none of the spare capacity that a
// decoder leaves.
func Conditions(conditions []gardencorev1beta1.Condition) []gardencorev1beta1.Condition {
	conditions = slices.Clone(conditions)
	for i := range conditions {
		c := &conditions[i]
		c.Type, c.Status, c.Reason, c.Message = String(c.Type), String(c.Status), String(c.Reason), String(c.Message)
	}
	return conditions
}
