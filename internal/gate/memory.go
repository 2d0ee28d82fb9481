package gate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/managedresources"
)

const (
	documentCacheSize = 512 << 10
	// handOverWithin is how old reads may be and still count as the current state. The next webhook's call takes
	// milliseconds to come, or goes to another replica.
	handOverWithin = 2 * time.Second
	mostHandovers  = 128
	steadyStreak   = 3
	// longestRequest has room for a stamp and a verdict that both take all their time.
	longestRequest = 6 * time.Second
)

// Memory lets a server avoid work that it has just done. A nil one remembers nothing.
type Memory struct {
	documents *managedresources.Cache

	mutex sync.Mutex
	// stamped holds updates between their stamp and their verdict, by object.
	stamped map[string]*handover
	// streak counts those that were taken over since one was not.
	streak atomic.Int64
}

type handover struct {
	*payloadUpdate
	expiry *time.Timer
	// stop ends its dry runs.
	stop func()
}

// NewMemory returns an empty one.
func NewMemory() *Memory {
	return &Memory{documents: managedresources.NewCache(documentCacheSize), stamped: map[string]*handover{}}
}

func (m *Memory) documentCache() *managedresources.Cache {
	if m == nil {
		return nil
	}
	return m.documents
}

// tryEarly starts the dry runs during the stamp, so that they overlap with the API server's work on it. It does so only
// while the verdicts have been coming to this replica, since otherwise they would be made twice.
func (m *Memory) tryEarly(ctx context.Context, u *payloadUpdate) (stop func()) {
	isOff := func(id v1alpha1.RuleID) bool { return u.modeOf(id) == v1alpha1.ModeOff }
	if m == nil || m.streak.Load() < steadyStreak || isOff(v1alpha1.RuleImmutableField) && isOff(v1alpha1.RuleObjectInvalid) {
		return func() {}
	}
	ctx, stop = context.WithTimeout(context.WithoutCancel(ctx), longestRequest)
	go func() {
		defer func() { _ = recover() }() // The verdict meets the same panic, and reports it.
		u.trials(ctx)
	}()
	return stop
}

// handOver keeps what was read for a stamp, for the verdict on the same request. The caller must be done with it.
func (m *Memory) handOver(u *payloadUpdate, stop func()) (kept bool) {
	if m == nil {
		return false
	}
	name := nameOf(u.mr)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if len(m.stamped) >= mostHandovers {
		return false
	}
	h := &handover{payloadUpdate: u, stop: stop}
	m.stamped[name] = h
	h.expiry = time.AfterFunc(handOverWithin, func() {
		stop()
		m.streak.Store(0)
		m.mutex.Lock()
		defer m.mutex.Unlock()
		if m.stamped[name] == h {
			delete(m.stamped, name)
		}
	})
	return true
}

// takeOver returns the reads for the same update of the same stored object, once, or nil. Dry runs that are under way
// end with the context.
func (m *Memory) takeOver(ctx context.Context, old, mr *resourcesv1alpha1.ManagedResource) *payloadUpdate {
	if m == nil || old == nil {
		return nil
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	h := m.stamped[nameOf(mr)]
	delete(m.stamped, nameOf(mr))
	if h == nil || !h.expiry.Stop() {
		return nil
	}
	if h.old.ResourceVersion != old.ResourceVersion || !equality.Semantic.DeepEqual(h.mr.Spec, mr.Spec) {
		h.stop()
		return nil
	}
	m.streak.Add(1)
	context.AfterFunc(ctx, h.stop)
	return h.payloadUpdate
}
