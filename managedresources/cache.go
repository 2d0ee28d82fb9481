package managedresources

import (
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/lru"

	"github.com/healthgate/healthgate/internal/documents"
)

// Cache spares Decode the parsing of documents that it has met lately. Two versions of a payload share most of theirs,
// and so do the payloads of many clusters. It goes by content, so it is never stale. It is safe for concurrent use.
type Cache struct {
	mutex      sync.Mutex
	parsed     *lru.Cache
	used, size int
}

// NewCache returns a cache for the given number of bytes of documents. With their parsed objects, they take about eight
// times as much memory.
func NewCache(size int) *Cache {
	c := &Cache{size: size}
	c.parsed = lru.NewWithEvictionFunc(0, func(key lru.Key, _ any) {
		identity, _ := key.(documents.Identity)
		c.used -= len(identity.Text)
	})
	return c
}

// parse works on a nil Cache too.
func (c *Cache) parse(doc documents.Document) (*unstructured.Unstructured, *documents.Error) {
	// One large document must not push out all others.
	if c == nil || len(doc.Bytes) > c.size/4 {
		return doc.Parse()
	}
	identity, plain := doc.Identity()
	if !plain {
		return doc.Parse()
	}
	cached, _ := c.parsed.Get(identity)
	if obj, ok := cached.(*unstructured.Unstructured); ok {
		return obj.DeepCopy(), nil
	}
	obj, err := doc.Parse()
	if obj == nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if _, raced := c.parsed.Get(identity); !raced {
		c.parsed.Add(identity, obj)
		c.used += len(identity.Text)
	}
	for c.used > c.size {
		c.parsed.RemoveOldest()
	}
	return obj.DeepCopy(), nil
}
