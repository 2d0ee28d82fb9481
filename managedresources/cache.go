package managedresources

import (
	"sync"

	"k8s.io/utils/lru"

	"github.com/healthgate/healthgate/internal/documents"
)

// Cache spares Decode and Outline the parsing of documents that they have met lately. Two versions of a payload share
// most of theirs, and so do the payloads of many clusters. It goes by content, so it is never stale. It is safe for
// concurrent use.
type Cache struct {
	// Outlines have a shelf of their own, so that everyday payloads do not push out what was costly to parse.
	objects, outlines shelf
}

// NewCache returns a cache for about the given number of bytes of ordinary documents. Whatever they hold, it takes at
// most 20 times that in memory.
func NewCache(size int) *Cache {
	c := &Cache{}
	c.objects.init(12 * int64(size))
	c.outlines.init(8 * int64(size))
	return c
}

// shelf holds the most recently used documents that fit into size bytes of memory. A nil shelf holds nothing.
type shelf struct {
	mutex      sync.Mutex
	entries    *lru.Cache
	used, size int64
}

func (s *shelf) init(size int64) {
	s.size = size
	s.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) {
		entry, _ := value.(parsed)
		s.used -= entry.shelfSpace()
	})
}

// get returns an entry whose object must not be changed.
func (s *shelf) get(identity documents.Identity) (parsed, bool) {
	if s == nil {
		return parsed{}, false
	}
	value, _ := s.entries.Get(identity)
	entry, ok := value.(parsed)
	return entry, ok
}

// put reports whether the shelf has taken the entry, whose object must then not be changed.
func (s *shelf) put(identity documents.Identity, entry parsed) bool {
	// One large document must not push out all others.
	if s == nil || entry.shelfSpace() > s.size/4 {
		return false
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, raced := s.entries.Get(identity); raced {
		return false
	}
	s.entries.Add(identity, entry)
	for s.used += entry.shelfSpace(); s.used > s.size; {
		s.entries.RemoveOldest()
	}
	return true
}

func (p parsed) shelfSpace() int64 {
	const keyAndLinks = 256
	return p.kept + keyAndLinks
}
