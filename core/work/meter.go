package work

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// Meter bounds how often one request reads the same bytes. A file can make a million entries name one
// long string, list or table, which costs quadratic time wherever a name is followed. Readers therefore
// charge each long read, and the meter allows a multiple of what there is to read. A nil meter has no limit.
//
// The unit is the cost of scanning one byte.
type Meter struct{ earned, spent atomic.Uint64 }

const (
	// DecodeCost is the charge for a byte that is decoded, and not only scanned.
	DecodeCost = 16
	// FreeCost is the most that goes uncharged. Nearly all reads cost less, and so share no counter.
	FreeCost = 4096
	// BaseAllowance is what any request may spend, and AllowancePerByte what it may for each byte of input.
	BaseAllowance, AllowancePerByte = 1 << 30, 256
)

// ErrTooCostly is wrapped by the error of a request that has spent its allowance.
var ErrTooCostly = errors.New("too many of the file's entries refer to the same long strings, lists or tables")

// Earn raises the allowance for some bytes of input.
func (m *Meter) Earn(size int) {
	if m != nil {
		m.earned.Add(AllowancePerByte * uint64(size))
	}
}

// Spend charges one read, and aborts the request once the allowance is gone.
func (m *Meter) Spend(cost int) {
	if cost > FreeCost {
		m.charge(uint64(cost))
	}
}

// SpendStep charges for the links of a chain as they are followed, numbered from 1. A short chain is free.
func (m *Meter) SpendStep(step int) {
	const batch, linkCost = 64, 64
	if step%batch == 0 {
		m.charge(batch * linkCost)
	}
}

func (m *Meter) charge(cost uint64) {
	if m == nil {
		return
	}
	if limit := BaseAllowance + m.earned.Load(); m.spent.Add(cost) > limit {
		Abort(fmt.Errorf("%w: reading them takes more than the limit, %d steps", ErrTooCostly, limit))
	}
}

// Used is the share of its allowance that the request has spent.
func (m *Meter) Used() float64 {
	if m == nil {
		return 0
	}
	return float64(m.spent.Load()) / float64(BaseAllowance+m.earned.Load())
}

// Renew starts a request.
func (m *Meter) Renew() {
	if m != nil {
		m.spent.Store(0)
	}
}
