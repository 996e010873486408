package work

import (
	"fmt"
	"math"
	"sync"
)

// Budget counts the large allocations that stay alive with an open file:
// copied, decompressed and relocated sections, and indexes. A nil budget has no limit.
type Budget struct {
	// BeforeLarge lets a host with little memory make room for a claim that has been granted.
	BeforeLarge func(size uint64)

	mu     sync.Mutex
	parent *Budget
	limit  uint64
	used   uint64
}

// OverBudget says what could not be allocated.
type OverBudget struct {
	What              string
	Size, Used, Limit uint64
}

func (e *OverBudget) Error() string {
	return fmt.Sprintf("%s needs %d bytes of memory, and %d of the limit of %d are in use", e.What, e.Size, e.Used, e.Limit)
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit uint64) *Budget { return &Budget{limit: limit} }

// Limit returns the most that may be reserved.
func (b *Budget) Limit() uint64 {
	if b == nil {
		return math.MaxUint64
	}
	return b.limit
}

// Share returns a budget that draws on b and can be given back whole by Close.
func (b *Budget) Share() *Budget {
	if b == nil {
		return nil
	}
	return &Budget{parent: b, limit: b.limit}
}

// Reserve claims size bytes, before they are allocated, or returns an *OverBudget.
// Use it where the size is the file's own claim, which may be damage.
func (b *Budget) Reserve(what string, size uint64) error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.parent == nil && size > b.limit-b.used {
		return &OverBudget{what, size, b.used, b.limit}
	}
	if err := b.parent.Reserve(what, size); err != nil {
		return err
	}
	if b.used += size; b.BeforeLarge != nil && size > b.limit/32 {
		b.BeforeLarge(size)
	}
	return nil
}

// Need is Reserve for a size that is known to be real: it aborts the request if there is no room.
func (b *Budget) Need(what string, size uint64) {
	if err := b.Reserve(what, size); err != nil {
		Abort(err)
	}
}

// Release gives back bytes that were reserved.
func (b *Budget) Release(size uint64) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	size = min(size, b.used)
	b.used -= size
	b.parent.Release(size)
}

// Close gives back everything that was reserved.
func (b *Budget) Close() { b.Release(^uint64(0)) }
