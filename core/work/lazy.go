package work

import (
	"sync"
	"sync/atomic"
)

// Lazy is a value that is made on first use. Unlike sync.OnceValue it takes no allocation of its own,
// so each of a million sections can have some. A build that aborts is tried again by the next caller.
type Lazy[T any] struct {
	value atomic.Pointer[T]
	mu    sync.Mutex
}

// Made returns the value, or nil if there is none yet. It inlines to one load, which Get does not.
func (l *Lazy[T]) Made() *T { return l.value.Load() }

// Get returns the value. build must not return nil.
func (l *Lazy[T]) Get(build func() *T) *T {
	if value := l.value.Load(); value != nil {
		return value
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value.Load() == nil {
		l.value.Store(build())
	}
	return l.value.Load()
}
