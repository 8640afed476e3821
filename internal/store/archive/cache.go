package archive

import (
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// mostValues keeps a crowd of waiting sessions from filling a cache with small values that nobody will read.
const mostValues = 1000

// A Cache is safe for concurrent use.
type Cache[V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, entry[V]]
	free    int
}

type entry[V any] struct {
	value V
	size  int
}

// NewCache returns a cache that holds up to capacity bytes, in at most 1,000 values.
func NewCache[V any](capacity int) *Cache[V] {
	c := &Cache[V]{free: capacity}
	c.entries, _ = simplelru.NewLRU(mostValues, func(_ string, e entry[V]) { c.free += e.size }) // fails only for a size below 1
	return c
}

// Get returns the value under key.
func (c *Cache[V]) Get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.value, ok
}

// Put stores a value of about size bytes.
func (c *Cache[V]) Put(key string, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry[V]{value, size})
	for c.free -= size; c.free < 0; {
		c.entries.RemoveOldest()
	}
}

// Forget drops the values whose keys have a prefix.
func (c *Cache[V]) Forget(prefix string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range c.entries.Keys() {
		if strings.HasPrefix(key, prefix) {
			c.entries.Remove(key)
		}
	}
}
