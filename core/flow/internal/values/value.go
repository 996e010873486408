// Package values is the abstract interpreter behind jump-table analysis. Given the instructions of one path, it tracks
// which registers and stack slots hold a constant, a bounded index, a stack address or an entry of a table.
// The caller chooses the paths, and merges their states where they meet.
package values

import "math"

// Value is what is known of a register or a stack slot.
type Value struct {
	// Base is a constant, an offset in the frame, what an index is added to, or a table's address.
	Base uint64
	// Addend is what has been added to a table's entry since it was loaded.
	Addend uint64
	// id is a value number. Copies of a value share it, so that a comparison of one bounds them all. 0 is no number.
	id uint32
	// Max is the highest index, unless Bound is Unbounded.
	Max   uint32
	Kind  Kind
	Bound Bound
	// Shift scales an index or an entry.
	Shift uint8
	// Size and Signed describe an entry.
	Size   uint8
	Signed bool
	// HasAddress means that an address in the file went into the value: its Base or, for an entry, its Addend.
	HasAddress bool
}

// Kind is the form of a value.
type Kind uint8

const (
	Unknown Kind = iota
	Constant
	// Index is Base + i<<Shift, for some i.
	Index
	// StackAddress is Base bytes from the stack pointer's value on entry to the function.
	StackAddress
	// Entry is Addend + table[i]<<Shift, for a table at Base.
	Entry
	// Computed is an unknown result of arithmetic.
	Computed
)

// Bound says what limits an index. Where two bounded paths meet, the later in this list holds.
type Bound uint8

const (
	Unbounded Bound = iota
	// ByConstants is an index that has been a constant on every path so far. It says nothing of a table's size.
	ByConstants
	ByCheck
	ByMask
	// Fixed is an entry that was loaded from a constant address, with no index.
	Fixed
)

// MaxEntries bounds a table. Larger indexes count as unbounded.
const MaxEntries = 1 << 20

// maxSmallIndex is the largest constant in a register that is taken for an index when it is added to an address.
const maxSmallIndex = 1 << 10

func indexUpTo(limit uint64, how Bound) Value {
	if limit >= MaxEntries {
		return Value{}
	}
	return Value{Kind: Index, Bound: how, Max: uint32(limit)}
}

func widthMask(size uint8) uint64 { return math.MaxUint64 >> (64 - 8*min(size, 8)) }

// MayBeEntryStack reports whether a stack pointer is as it was on entry to the function, or is not known.
func (v *Value) MayBeEntryStack() bool { return v.Base == 0 || (v.Base+1<<31)>>32 != 0 }

// isBareIndex reports whether v is an index that has been neither scaled nor added to.
func (v *Value) isBareIndex() bool { return v.Kind == Index && v.Base == 0 && v.Shift == 0 }

// fitsIn reports whether v is a bare index that is known to be at most limit.
func (v *Value) fitsIn(limit uint64) bool {
	return v.isBareIndex() && v.Bound != Unbounded && uint64(v.Max) <= limit
}

// asIndex forgets which table an entry came from, for one that is itself used as an index.
func (v Value) asIndex() Value {
	if v.Kind != Entry {
		return v
	}
	result := Value{Kind: Index}
	if v.Size <= 2 && !v.Signed {
		result = indexUpTo(widthMask(v.Size), ByMask)
	}
	result = result.shifted(v.Shift).Plus(v.Addend, v.HasAddress)
	result.id = v.id
	return result
}

func (v Value) shifted(by uint8) Value {
	switch {
	case by == 0:
		return v
	case v.Kind == Constant && !v.HasAddress:
		return Value{Kind: Constant, Base: v.Base << by}
	case v.Kind == Entry && v.Addend == 0 && v.Shift+by < 8, v.Kind == Index && !v.HasAddress && v.Shift+by < 64:
		v.Shift, v.id = v.Shift+by, 0
		if v.Kind == Index {
			v.Base <<= by
		}
		return v
	}
	return Value{Kind: Index, Shift: by}
}

// Plus adds a constant, which may be an address.
func (v Value) Plus(c uint64, isAddress bool) Value {
	if c == 0 && !isAddress {
		return v
	}
	if v.id != 0 {
		v.id = hashID(uint64(v.id), c)
	}
	switch {
	case v.Kind == Constant || v.Kind == StackAddress:
		v.Base += c
	case v.Kind == Entry:
		v.Addend += c
	case v.isBareIndex() && !isAddress:
		moved := indexUpTo(uint64(v.Max)+c, ByConstants)
		if moved.id = v.id; v.Bound == Unbounded {
			return Value{id: v.id}
		}
		return moved
	case v.Kind == Index:
		v.Base += c
	case isAddress:
		v.Kind, v.Base = Index, c
	}
	v.HasAddress = v.HasAddress || isAddress
	return v
}

func sum(a, b Value) Value {
	if a.Kind == Constant && (b.Kind != Constant || a.HasAddress) {
		a, b = b, a
	}
	switch {
	case b.Kind == Constant && b.HasAddress && a.Kind == Constant && !a.HasAddress && a.Base < maxSmallIndex:
		return Value{Kind: Index, Base: b.Base, HasAddress: true, Bound: ByConstants}
	case b.Kind == Constant:
		return a.Plus(b.Base, b.HasAddress)
	case a.id == b.id && a.id != 0:
		return a.shifted(1)
	}
	return Value{Kind: Computed, HasAddress: a.HasAddress || b.HasAddress}
}

// extended keeps the low bytes of v. A bounds check of any width is trusted, since the compiler may know that the upper bits are 0.
func (v Value) extended(size uint8, signed bool) Value {
	mask := widthMask(size)
	switch {
	case size >= 8:
		return v
	case v.Kind == Constant:
		if v.Base &= mask; signed && v.Base > mask/2 {
			v.Base |= ^mask
		}
		return v
	case v.Kind == Entry && v.Addend == 0 && v.Shift == 0 && size >= v.Size:
		if size == v.Size {
			v.Signed = signed
		}
		return v
	case v.Kind != Unknown && v.Kind != Computed && size == 4, v.fitsIn(mask):
		return v
	case signed:
		return Value{id: v.id}
	}
	narrow := indexUpTo(mask, ByMask)
	narrow.id = v.id
	return narrow
}

func (v Value) masked(mask uint64) Value {
	switch {
	case v.Kind == Constant:
		return Value{Kind: Constant, Base: v.Base & mask}
	case mask&(mask+1) == 0 && v.fitsIn(mask):
		return v
	case mask == 0xff || mask == 0xffff:
		return v.extended(uint8(1+mask>>15), false)
	}
	return indexUpTo(mask, ByMask)
}

// join returns what holds on both of two paths.
func join(a, b Value) Value {
	a.id, b.id = 0, 0
	if a == b {
		return a
	}
	a, b = a.widened(&b), b.widened(&a)
	switch {
	case a.Kind != b.Kind || a.Kind != Index && a.Kind != Entry || a.Shift != b.Shift || a.Addend != b.Addend || a.Size != b.Size:
		return Value{}
	case a.Kind == Entry && a.Addend != 0 && b.Bound == Fixed && a.Bound != Fixed:
		return a
	case a.Kind == Entry && a.Addend != 0 && a.Bound == Fixed && b.Bound != Fixed:
		return b
	case a.Base != b.Base || a.Signed != b.Signed:
		return Value{}
	case a.Bound == Unbounded || b.Bound == Unbounded:
		a.Bound, a.Max = Unbounded, 0
	default:
		a.Bound, a.Max = max(a.Bound, b.Bound), max(a.Max, b.Max)
	}
	if !a.survivesJoin() {
		return Value{}
	}
	return a
}

// widened makes an index of a small constant, or of an entry that meets an index.
func (v Value) widened(other *Value) Value {
	if v.Kind == Constant && !v.HasAddress {
		return indexUpTo(v.Base, ByConstants)
	} else if other.Kind == Index {
		return v.asIndex()
	}
	return v
}

// survivesJoin reports whether a value says enough to be worth keeping where paths meet.
func (v *Value) survivesJoin() bool {
	return v.Kind != Unknown && v.Kind != Computed && (v.Kind != Index || v.HasAddress || v.Bound != Unbounded)
}

// hashID derives a value number from two operands. The top bit keeps it apart from 0 and from the numbers that newID gives.
func hashID(a, b uint64) uint32 {
	const odd = 0x9e3779b97f4a7c15
	return uint32(((a*odd+b)*odd)>>32) | 1<<31
}
