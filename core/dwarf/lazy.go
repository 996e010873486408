package dwarf

import (
	"sync"
	"sync/atomic"
)

// lazy is a value that is made on first use. Unlike sync.OnceValue it inlines
// to one load, and some are read for every attribute of every DIE.
type lazy[T any] struct {
	value atomic.Pointer[T]
	mu    sync.Mutex
}

// fill is the slow path, for when value is nil.
func (l *lazy[T]) fill(build func() *T) *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value.Load() == nil {
		l.value.Store(build())
	}
	return l.value.Load()
}
