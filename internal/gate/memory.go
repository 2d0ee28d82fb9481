package gate

import (
	"sync"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/healthgate/healthgate/managedresources"
)

const (
	documentCacheSize = 512 << 10
	// handOverWithin is how old reads may be and still count as the current state. The next webhook's call takes
	// milliseconds to come, or goes to another replica.
	handOverWithin = 2 * time.Second
	mostHandovers  = 128
)

// Memory lets a server avoid work that it has just done. A nil one remembers nothing.
type Memory struct {
	documents *managedresources.Cache

	mutex sync.Mutex
	// stamped holds updates between their stamp and their verdict, by object.
	stamped map[string]*payloadUpdate
}

// NewMemory returns an empty one.
func NewMemory() *Memory {
	return &Memory{documents: managedresources.NewCache(documentCacheSize), stamped: map[string]*payloadUpdate{}}
}

func (m *Memory) documentCache() *managedresources.Cache {
	if m == nil {
		return nil
	}
	return m.documents
}

// handOver keeps what was read for a stamp, for the verdict on the same request. The caller must be done with it.
func (m *Memory) handOver(u *payloadUpdate) {
	if m == nil {
		return
	}
	name := nameOf(u.mr)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if len(m.stamped) >= mostHandovers {
		return
	}
	m.stamped[name] = u
	u.expiry = time.AfterFunc(handOverWithin, func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		if m.stamped[name] == u {
			delete(m.stamped, name)
		}
	})
}

// takeOver returns the reads for the same update of the same stored object, once, or nil.
func (m *Memory) takeOver(old, mr *resourcesv1alpha1.ManagedResource) *payloadUpdate {
	if m == nil || old == nil {
		return nil
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	u := m.stamped[nameOf(mr)]
	delete(m.stamped, nameOf(mr))
	if u == nil || !u.expiry.Stop() || u.old.ResourceVersion != old.ResourceVersion || !equality.Semantic.DeepEqual(u.mr.Spec, mr.Spec) {
		return nil
	}
	return u
}
