package controllers

import (
	"fmt"
	"slices"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// shared lets cached objects, which nobody changes, have one copy of the values that thousands of them repeat.
var shared valuePool

type valuePool struct {
	mutex sync.Mutex
	texts map[string]string
	sets  map[string]map[string]string
}

// pooled returns the value that the key already has. A pool that is full starts over, which costs only some sharing.
func pooled[V any](p *valuePool, pool *map[string]V, key string, value V) V {
	const mostValues, longestKey = 4096, 512
	if len(key) > longestKey {
		return value
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if earlier, ok := (*pool)[key]; ok {
		return earlier
	}
	if *pool == nil || len(*pool) >= mostValues {
		*pool = map[string]V{}
	}
	(*pool)[key] = value
	return value
}

func (p *valuePool) text(text string) string { return pooled(p, &p.texts, text, text) }

func (p *valuePool) set(set map[string]string) map[string]string {
	if len(set) == 0 {
		return nil
	}
	return pooled(p, &p.sets, fmt.Sprintf("%q", set), set)
}

// conditions also drops the room that a decoder leaves in a list.
func (p *valuePool) conditions(conditions []gardencorev1beta1.Condition) []gardencorev1beta1.Condition {
	conditions = slices.Clone(conditions)
	for i := range conditions {
		c := &conditions[i]
		c.Type, c.Status = gardencorev1beta1.ConditionType(p.text(string(c.Type))), gardencorev1beta1.ConditionStatus(p.text(string(c.Status)))
		c.Reason, c.Message = p.text(c.Reason), p.text(c.Message)
	}
	return conditions
}
