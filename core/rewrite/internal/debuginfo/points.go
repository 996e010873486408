package debuginfo

import (
	"cmp"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
)

// clang gives one entry of .debug_addr to all that lies at one address: the end of a call, say, and the label
// after it. Those may now be apart, and a DIE has no room for a longer index. So the first to ask keeps the
// entry, and another takes over that of some scope, which can do with a list of ranges instead.
// Failing that the table grows, as far as the index has room.

// point is an attribute that needs an entry of its own.
type point struct {
	die     dwarf.DIE
	value   dwarf.Value
	field   []byte
	address uint64
}

// claim sets an entry of .debug_addr, and reports whether nothing else has given it another address.
func (p *patcher) claim(index, address uint64) bool {
	if p.keepsSlots {
		old, _ := p.IndexedAddress(index)
		return old == address
	} else if held, isTaken := p.slots[index]; isTaken {
		return held == address
	} else if p.slots == nil {
		p.slots = map[uint64]uint64{}
	}
	p.slots[index] = address
	return true
}

// setAddress makes one of the DIE's values an address, and reports whether its form allows that.
func (p *patcher) setAddress(i int, address uint64) bool {
	switch v := p.values[i]; v.Form {
	case dwarf.FormAddr:
		return p.store(i, address)
	case dwarf.FormLLVMAddrxOffset:
		base, _ := p.IndexedAddress(v.Raw)
		field, addend := p.field(i), address-base
		p.Order.Put(field[len(field)-4:], addend)
		return addend <= math.MaxUint32
	default:
		return p.claim(v.Raw, address)
	}
}

// patchPoint updates an attribute that is one address of code.
func (p *patcher) patchPoint(i int, moved func(old uint64) uint64) {
	v := p.values[i]
	if p.isDead {
		return
	} else if v.Form.Class() != dwarf.ClassAddress {
		p.patchEntryOffset(i)
		return
	}
	old, err := p.Address(v)
	if p.fail(err); err == nil && !p.IsDead(old) && !p.setAddress(i, moved(old)) {
		p.homeless = append(p.homeless, point{p.die, v, p.field(i), moved(old)})
	}
}

// patchEntryOffset updates a DW_AT_entry_pc that counts from the start of the DIE's first range.
func (p *patcher) patchEntryOffset(i int) {
	if p.old, _ = p.die.Ranges(p.old[:0]); slices.ContainsFunc(p.old, p.touches) {
		entry := p.address(p.old[0].Low + p.values[i].Raw)
		if start := p.scope(p.old, true)[0].Low; entry < start || !p.store(i, entry-start) {
			p.store(i, 0)
		}
	}
}

// offer makes the entry of a scope's DW_AT_low_pc available.
func (p *patcher) offer(index, address uint64) {
	if f, _ := p.code.At(address); f != nil && f.Entry() != address {
		p.inner = append(p.inner, index)
	} else {
		p.outer = append(p.outer, index)
	}
}

// houseHomeless finds entries for the points that lack one, the low indexes for the narrow fields.
// Those of functions come last, since an expression in another unit may hold one as a value.
func (p *patcher) houseHomeless() {
	if len(p.homeless) == 0 {
		return
	}
	slices.Sort(p.inner)
	slices.Sort(p.outer)
	slices.SortStableFunc(p.homeless, func(x, y point) int { return cmp.Compare(len(x.field), len(y.field)) })
	inner, outer := p.inner, p.outer
	for _, h := range p.homeless {
		if h.value.Form == dwarf.FormLLVMAddrxOffset || !p.takeOver(h, &inner) && !p.extend(h) && !p.takeOver(h, &outer) {
			p.die = h.die
			p.reshape().lost = h.value.Attr
			p.lostPoints++
		}
	}
}

func (p *patcher) takeOver(h point, offered *[]uint64) bool {
	for ; len(*offered) > 0; *offered = (*offered)[1:] {
		index := (*offered)[0]
		if _, isTaken := p.slots[index]; !isTaken {
			return p.Store(h.field, h.value.Form, index) && p.claim(index, h.address)
		}
	}
	return false
}

func (p *patcher) extend(h point) bool {
	if p.addressBase == nil || !p.Store(h.field, h.value.Form, p.TableLength(dwarf.Addr)+uint64(len(p.moreSlots))) {
		return false
	}
	p.moreSlots = append(p.moreSlots, h.address)
	return true
}
