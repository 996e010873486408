package program

import (
	"strings"

	"github.com/elfwright/elfwright/core/unwind"
)

// SlotOf returns the address of the word that holds the final value of a pointer in an unwind or exception table.
func (p *Program) SlotOf(pointer unwind.Pointer) uint64 {
	if pointer.Indirect && p.ELF.SectionAt(pointer.Address) != nil {
		return pointer.Address
	}
	return pointer.Slot
}

// NamePointer names what such a pointer leads to, by the relocation that fills it in or else by its value. It is "" for null.
func (p *Program) NamePointer(pointer unwind.Pointer) string {
	slot, target := p.SlotOf(pointer), pointer.Address
	name := p.symbolForSlot(slot, target == 0)
	if _, isDynamic := p.Relocations().DynamicAt(slot); pointer.Indirect || target == 0 && isDynamic {
		target, _ = p.Relocations().Pointer(slot)
	}
	switch s := p.ELF.SectionAt(target); {
	case name != "" || target == 0:
	case s != nil && strings.HasPrefix(s.Name, ".plt"): // position-dependent code names its personality routine by a PLT entry
		name = p.Code().Describe(target)
	default:
		name = p.ELF.Describe(target)
	}
	name, _, _ = strings.Cut(name, "@")
	return name
}

// symbolForSlot returns the symbol that another file may supply for a slot, or that a linker has yet to put in an empty one, or "".
func (p *Program) symbolForSlot(slot uint64, isEmpty bool) string {
	relocations := p.Relocations()
	if r, ok := relocations.DynamicAt(slot); ok && r.HasSymbol {
		return r.SymbolName()
	}
	if s := p.ELF.SectionAt(slot); s != nil && p.ELF.IsObject() {
		for r := range relocations.Between(s, slot-s.Addr, slot-s.Addr+1) {
			if r.HasSymbol && (isEmpty || r.Symbol.IsUndefined()) {
				return r.SymbolName()
			}
		}
	}
	return ""
}
