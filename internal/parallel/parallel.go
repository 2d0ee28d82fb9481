// Package parallel runs the reads of one review side by side, and each of them only once.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// AtOnce is how many calls Each makes at a time.
const AtOnce = 8

// Each calls do for all items, a few at a time. A panic in one call is raised again in the caller's goroutine, where
// it can be recovered.
func Each[T any](items []T, do func(int, T)) {
	var (
		group    errgroup.Group
		panicked atomic.Pointer[string]
	)
	group.SetLimit(AtOnce)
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

// Memo remembers one answer per key, errors included, so that all rules see the same state. The zero value is ready
// to use.
type Memo[K comparable, V any] struct {
	mutex   sync.Mutex
	answers map[K]func() (V, error)
}

// Get calls ask if this is the first call for the key, and returns that call's answer.
func (m *Memo[K, V]) Get(key K, ask func() (V, error)) (V, error) {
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
	return answer()
}

// Lazy is like sync.OnceValue, for a value that needs the context of its first caller. The zero value is ready to use.
type Lazy[T any] struct {
	once  sync.Once
	value func() T
}

// Get calls compute if this is the first call, and returns that call's result. It raises that call's panic each time.
func (l *Lazy[T]) Get(compute func() T) T {
	l.once.Do(func() { l.value = sync.OnceValue(compute) })
	return l.value()
}

// Ahead starts to fill a Memo or a Lazy. Those keep an error, and raise a panic again, for whoever needs the answer.
func Ahead(fill func()) {
	go func() {
		defer func() { _ = recover() }()
		fill()
	}()
}
