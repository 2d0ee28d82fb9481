package gate

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// each calls do for all items, a few at a time. A panic in one call is raised again in the caller's goroutine, where
// it can be recovered.
func each[T any](items []T, do func(int, T)) {
	const atOnce = 8
	if len(items) == 1 {
		do(0, items[0])
		return
	}
	var (
		group    errgroup.Group
		panicked atomic.Pointer[string]
	)
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error {
			defer func() {
				if cause := recover(); cause != nil {
					panicked.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
				}
			}()
			do(i, item)
			return nil
		})
	}
	_ = group.Wait() // No call returns an error.
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
}

// memo remembers one answer per key, errors included, so that all rules see the same state.
type memo[K comparable, V any] struct {
	mutex   sync.Mutex
	answers map[K]func() (V, error)
	erred   atomic.Bool
}

// failed reports whether any answer was an error.
func (m *memo[K, V]) failed() bool { return m.erred.Load() }

func (m *memo[K, V]) get(key K, ask func() (V, error)) (V, error) {
	m.mutex.Lock()
	answer, ok := m.answers[key]
	if !ok {
		if m.answers == nil {
			m.answers = map[K]func() (V, error){}
		}
		answer = sync.OnceValues(ask)
		m.answers[key] = answer
	}
	m.mutex.Unlock()
	value, err := answer()
	if err != nil {
		m.erred.Store(true)
	}
	return value, err
}
