package image

import (
	"bytes"
	abi "debug/elf"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// FunctionSet is some of the original's functions, such as those that have moved.
type FunctionSet struct {
	code *flow.Code
	has  []bool
	// granules has a bit for each 1<<shift bytes from start, which is set if a member has any of them.
	// It fits in the processor's cache, so that a sweep need not look up the function of every number that it reads.
	granules []uint64
	start    uint64
	shift    int
}

// NewFunctionSet makes a set from a flag for each function.
func NewFunctionSet(code *flow.Code, has []bool) *FunctionSet {
	const granuleBits = 21
	m, parts := &FunctionSet{code: code, has: has}, code.Parts()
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

func (m *FunctionSet) IsEmpty() bool { return m.granules == nil }

func (m *FunctionSet) Has(f *flow.Function) bool { return f != nil && m.has[f.Index] }

// mayHold is a quick test that is true wherever At finds a function, and for a few bytes more.
func (m *FunctionSet) mayHold(address uint64) bool {
	granule := (address - m.start) >> m.shift
	return granule/64 < uint64(len(m.granules)) && m.granules[granule/64]>>(granule%64)&1 != 0
}

// At returns the member that holds an address, or nil.
func (m *FunctionSet) At(address uint64) *flow.Function {
	if !m.mayHold(address) {
		return nil
	} else if f, _ := m.code.At(address); m.Has(f) {
		return f
	}
	return nil
}

// MayName is false if some x86 code has no opcode of CALL, JMP or LEA that is followed by the 32-bit distance to a member's entry,
// which saves decoding most of a program. With ifUnchanged, a distance that the output has changed does not count.
func (c *Files) MayName(code flow.Range, set *FunctionSet, ifUnchanged bool) bool {
	if c.Old.ELF.Machine != abi.EM_X86_64 {
		return true
	}
	text := c.Old.Bytes(code)
	for _, opcode := range [...]struct {
		code   byte
		length int
	}{{0xe8, 5}, {0xe9, 5}, {0x8d, 6}} {
		for at := 0; ; at++ {
			skip := bytes.IndexByte(text[at:], opcode.code)
			if at += skip; skip < 0 || at+opcode.length > len(text) {
				break
			}
			end := code.Start + uint64(at+opcode.length)
			target := end + uint64(int32(binary.LittleEndian.Uint32(text[at+opcode.length-4:])))
			if set.mayHold(target) && (!ifUnchanged || c.Keeps(Span(end-4, 4))) && c.IsEntry(target) && set.At(target) != nil {
				return true
			}
		}
	}
	return false
}
