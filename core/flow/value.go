package flow

import "math"

// value is what is known of a register or a stack slot.
type value struct {
	// base is a constant, an offset in the frame, what an index is added to, or a table's address.
	base uint64
	// origin is what has been added to an entry.
	origin uint64
	// id is shared by values that are copies of each other, so that a comparison of one bounds them all. 0 is no id.
	id uint32
	// max is the highest index, if bound is not unbounded.
	max   uint32
	kind  kind
	bound bound
	// shift scales an index or an entry.
	shift uint8
	// size and signed describe an entry.
	size   uint8
	signed bool
	// anchored means that base is an address in the file.
	anchored bool
}

type kind uint8

const (
	unknown kind = iota
	constant
	// index is base + i<<shift.
	index
	// frame is base bytes from the stack pointer's value at the entry.
	frame
	// entry is origin + table[i]<<shift, for a table at base.
	entry
	// computed is an unknown result of arithmetic. It is anchored if an address in the file went into it.
	computed
)

// bound says what limits an index. Where two paths meet, the later in this list holds.
type bound uint8

const (
	unbounded bound = iota
	// byConstants is an index that has been a constant on every path so far. It says nothing of a table's size.
	byConstants
	byCheck
	byMask
	// fixed is an entry that was read from a constant address.
	fixed
)

// maxEntries bounds a table. Larger indexes count as unbounded.
const maxEntries = 1 << 20

// maxSmallIndex is the largest constant in a register that is taken for an index when it is added to an address.
const maxSmallIndex = 1 << 10

func upTo(limit uint64, how bound) value {
	if limit >= maxEntries {
		return value{}
	}
	return value{kind: index, bound: how, max: uint32(limit)}
}

func widthMask(size uint8) uint64 { return math.MaxUint64 >> (64 - 8*min(size, 8)) }

// leftFrame reports whether a stack pointer is as it was on entry, or is not known.
func (v *value) leftFrame() bool { return v.base == 0 || (v.base+1<<31)>>32 != 0 }

// isPlain reports whether v is a bare index.
func (v *value) isPlain() bool { return v.kind == index && v.base == 0 && v.shift == 0 }

// asIndex forgets where an entry came from, for one that is itself used as an index.
func (v value) asIndex() value {
	if v.kind != entry {
		return v
	}
	result := value{kind: index}
	if v.size <= 2 && !v.signed {
		result = upTo(widthMask(v.size), byMask)
	}
	result = result.shifted(v.shift).plus(v.origin, v.anchored)
	result.id = v.id
	return result
}

func (v value) shifted(by uint8) value {
	switch {
	case by == 0:
		return v
	case v.kind == constant && !v.anchored:
		return value{kind: constant, base: v.base << by}
	case v.kind == entry && v.origin == 0 && v.shift+by < 8, v.kind == index && !v.anchored && v.shift+by < 64:
		v.shift, v.id = v.shift+by, 0
		if v.kind == index {
			v.base <<= by
		}
		return v
	}
	return value{kind: index, shift: by}
}

// plus adds a constant, which may be an address.
func (v value) plus(c uint64, isAddress bool) value {
	if c == 0 && !isAddress {
		return v
	}
	if v.id != 0 {
		v.id = mix(uint64(v.id), c)
	}
	switch {
	case v.kind == constant || v.kind == frame:
		v.base += c
	case v.kind == entry:
		v.origin += c
	case v.isPlain() && !isAddress:
		moved := upTo(uint64(v.max)+c, byConstants)
		if moved.id = v.id; v.bound == unbounded {
			return value{id: v.id}
		}
		return moved
	case v.kind == index:
		v.base += c
	case isAddress:
		v.kind, v.base = index, c
	}
	v.anchored = v.anchored || isAddress
	return v
}

func sum(a, b value) value {
	if a.kind == constant && (b.kind != constant || a.anchored) {
		a, b = b, a
	}
	switch {
	case b.kind == constant && b.anchored && a.kind == constant && !a.anchored && a.base < maxSmallIndex:
		return value{kind: index, base: b.base, anchored: true, bound: byConstants}
	case b.kind == constant:
		return a.plus(b.base, b.anchored)
	case a.id == b.id && a.id != 0:
		return a.shifted(1)
	}
	return value{kind: computed, anchored: a.anchored || b.anchored}
}

// extended keeps the low bytes of v. A bound is believed at any width: the compiler knows the upper bits where we may not.
func (v value) extended(size uint8, signed bool) value {
	mask := widthMask(size)
	switch {
	case size >= 8:
		return v
	case v.kind == constant:
		if v.base &= mask; signed && v.base > mask/2 {
			v.base |= ^mask
		}
		return v
	case v.kind == entry && v.origin == 0 && v.shift == 0 && size >= v.size:
		if size == v.size {
			v.signed = signed
		}
		return v
	case v.kind != unknown && v.kind != computed && size == 4, v.isPlain() && v.bound != unbounded && uint64(v.max) <= mask:
		return v
	case signed:
		return value{id: v.id}
	}
	narrow := upTo(mask, byMask)
	narrow.id = v.id
	return narrow
}

func (v value) masked(mask uint64) value {
	switch {
	case v.kind == constant:
		return value{kind: constant, base: v.base & mask}
	case v.isPlain() && v.bound != unbounded && mask&(mask+1) == 0 && uint64(v.max) <= mask:
		return v
	case mask == 0xff || mask == 0xffff:
		return v.extended(uint8(1+mask>>15), false)
	}
	return upTo(mask, byMask)
}

// join returns what holds on both of two paths.
func join(a, b value) value {
	a.id, b.id = 0, 0
	if a == b {
		return a
	}
	a, b = a.widened(&b), b.widened(&a)
	switch {
	case a.kind != b.kind || a.kind != index && a.kind != entry || a.shift != b.shift || a.origin != b.origin || a.size != b.size:
		return value{}
	case a.kind == entry && a.origin != 0 && b.bound == fixed && a.bound != fixed:
		return a
	case a.kind == entry && a.origin != 0 && a.bound == fixed && b.bound != fixed:
		return b
	case a.base != b.base || a.signed != b.signed:
		return value{}
	case a.bound == unbounded || b.bound == unbounded:
		a.bound, a.max = unbounded, 0
	default:
		a.bound, a.max = max(a.bound, b.bound), max(a.max, b.max)
	}
	if !a.lasts() {
		return value{}
	}
	return a
}

// widened makes an index of a small constant, or of an entry that meets an index.
func (v value) widened(other *value) value {
	if v.kind == constant && !v.anchored {
		return upTo(v.base, byConstants)
	} else if other.kind == index {
		return v.asIndex()
	}
	return v
}

// lasts reports whether a value is worth keeping where paths meet.
func (v *value) lasts() bool {
	return v.kind != unknown && v.kind != computed && (v.kind != index || v.anchored || v.bound != unbounded)
}

// mix derives an id. The top bit keeps it from 0 and from the ids that are counted out.
func mix(a, b uint64) uint32 {
	const odd = 0x9e3779b97f4a7c15
	return uint32(((a*odd+b)*odd)>>32) | 1<<31
}
