package image

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// Moved is the set of the original's functions in which some instruction has a new address.
type Moved struct {
	code *flow.Code
	has  []bool
	// granules has a bit for each 1<<shift bytes from start, which is set if a moved function has any of them.
	// It fits in the processor's cache, so that a sweep need not look up the function of every number that it reads.
	granules []uint64
	start    uint64
	shift    int
}

// NewMoved makes the set from a flag for each function.
func NewMoved(code *flow.Code, has []bool) *Moved {
	const granuleBits = 21
	m, parts := &Moved{code: code, has: has}, code.Parts()
	if !slices.Contains(has, true) {
		return m
	}
	m.start = parts[0].Start
	extent := parts[len(parts)-1].End - m.start
	m.shift = max(bits.Len64(extent)-granuleBits, 4)
	m.granules = make([]uint64, extent>>m.shift/64+1)
	for i := range has {
		for k := 0; has[i] && k < len(code.Functions[i].Parts); k++ {
			part := &code.Functions[i].Parts[k]
			for granule := (part.Start - m.start) >> m.shift; granule <= min(part.End-m.start, extent)>>m.shift; granule++ {
				m.granules[granule/64] |= 1 << (granule % 64)
			}
		}
	}
	return m
}

func (m *Moved) IsEmpty() bool { return m.granules == nil }

func (m *Moved) Has(f *flow.Function) bool { return f != nil && m.has[f.Index] }

// MayHold is a quick test that is true wherever At finds a function, and for a few bytes more.
func (m *Moved) MayHold(address uint64) bool {
	granule := (address - m.start) >> m.shift
	return granule/64 < uint64(len(m.granules)) && m.granules[granule/64]>>(granule%64)&1 != 0
}

// At returns the moved function that holds an address, or nil.
func (m *Moved) At(address uint64) *flow.Function {
	if !m.MayHold(address) {
		return nil
	} else if f, _ := m.code.At(address); m.Has(f) {
		return f
	}
	return nil
}
