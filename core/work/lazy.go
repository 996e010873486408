package work

import (
	"sync"
	"sync/atomic"
)

// Once is sync.OnceValue for a build that may abort. sync.OnceValue would repeat the panic for ever, so that one
// cancelled or over-budget request spoilt an open file. Here the next caller builds again.
func Once[T any](build func() T) func() T {
	var state struct {
		done  atomic.Bool
		mu    sync.Mutex
		value T
	}
	return func() T {
		if !state.done.Load() {
			state.mu.Lock()
			defer state.mu.Unlock()
			if !state.done.Load() {
				state.value, build = build(), nil
				state.done.Store(true)
			}
		}
		return state.value
	}
}

// Lazy is Once without an allocation of its own, so that each of a million sections can have some.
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
