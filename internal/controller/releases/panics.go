package releases

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/healthgate/healthgate/internal/metrics"
)

// panics turns those of a round into its error. The process also serves the webhooks, and must outlive a bug here.
type panics struct {
	// first is the only one that is logged, since a bug may hit every object.
	first atomic.Pointer[error]
}

// survive reports whether work has run to its end. It may be called from several goroutines at once.
func (p *panics) survive(work func()) (ended bool) {
	defer func() {
		if cause := recover(); cause != nil {
			metrics.ReleasePanics.Inc()
			p.first.CompareAndSwap(nil, new(fmt.Errorf("panic: %v\n%s", cause, debug.Stack())))
		}
	}()
	work()
	return true
}

// take returns the first panic since the last call, if there was one.
func (p *panics) take() error {
	if err := p.first.Swap(nil); err != nil {
		return *err
	}
	return nil
}
