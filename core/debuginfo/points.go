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

// houseHomeless deals the entries of inner scopes to the points that lack one, the low indexes to the narrow fields.
func (p *patcher) houseHomeless() {
	if len(p.homeless) == 0 {
		return
	}
	free := slices.DeleteFunc(p.free, func(index uint64) bool {
		_, isTaken := p.slots[index]
		return isTaken
	})
	slices.Sort(free)
	free = slices.Compact(free)
	slices.SortStableFunc(p.homeless, func(x, y point) int { return cmp.Compare(len(x.field), len(y.field)) })
	for _, h := range p.homeless {
		if len(free) > 0 && p.Store(h.field, h.value.Form, free[0]) {
			p.slots[free[0]], free = h.address, free[1:]
		} else {
			p.die = h.die
			p.reshape().lost = h.value.Attr
			p.lostPoints++
		}
	}
}

// isEntry reports whether a function starts at an address, so that an expression may hold it as a value.
func (p *patcher) isEntry(address uint64) bool {
	f, _ := p.code.At(address)
	return f == nil || f.Entry() == address
}
