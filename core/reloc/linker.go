package reloc

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// linkerBehaviour is what the linkers of one machine do beyond filling in fields.
type linkerBehaviour struct {
	// gotSections are the sections at whose start the GOT's base may be, most likely first.
	gotSections []string
	// threadPointer returns where the thread pointer would be if the TLS block lay at the segment's address.
	threadPointer func(tls *elf.Segment, wordSize uint64) uint64
	// stubAlign is the alignment of PLT entries.
	stubAlign uint64
	// followStub says where the PLT entry or veneer at an address jumps.
	followStub func(s *Set, addr uint64) (stubExit, bool)
	// relaxation recognises changed instructions and checks their new value. It returns what was done, or "".
	relaxation func(v *site) string
}

// stubExit is an address that a stub jumps to or, if indirect, the slot that holds it.
type stubExit struct {
	addr     uint64
	indirect bool
}

// slotValue is what a GOT slot holds at run time: a symbol that the loader looks up by name, or a value in this file.
type slotValue struct {
	operand Operand
	name    string
	value   uint64
}

// linkage indexes what the linker made on a symbol's behalf.
type linkage struct {
	slots map[slotValue][]uint64
	// entries maps a slot to the PLT entries that jump through it.
	entries map[uint64][]uint64
}

func bareName(r *Relocation) string {
	name, _, _ := strings.Cut(r.SymbolName(), "@")
	return name
}

func (s *Set) readLinkage() *linkage {
	l := &linkage{slots: map[slotValue][]uint64{}, entries: map[uint64][]uint64{}}
	for _, section := range s.File.Loaded() {
		size, _ := section.Readable()
		switch end := section.Addr + size; {
		case IsGOT(section):
			for addr := section.Addr; addr < end; addr += uint64(s.File.WordSize) {
				for _, m := range s.slotValuesOf(addr) {
					l.slots[m] = append(l.slots[m], addr)
				}
			}
		case s.Machine.linker != nil && (strings.HasPrefix(section.Name, ".plt") || section.Name == ".iplt"):
			for addr := section.Addr; addr < end; addr += s.Machine.linker.stubAlign {
				if exit, ok := s.Machine.linker.followStub(s, addr); ok && exit.indirect {
					l.entries[exit.addr] = append(l.entries[exit.addr], addr)
				}
			}
		}
	}
	return l
}

// IsGOT reports whether a section is one of the tables of slots that the linker makes.
func IsGOT(section *elf.Section) bool {
	return strings.HasPrefix(section.Name, ".got") || strings.HasPrefix(section.Name, ".igot")
}

// slotValuesOf lists what a slot may hold. Without a dynamic relocation, its word could be an address or an offset in the TLS block.
func (s *Set) slotValuesOf(slot uint64) []slotValue {
	const executableModule = 1
	next, _ := s.Pointer(slot + uint64(s.File.WordSize))
	tlsIndex := []slotValue{{operand: IndexSlot, value: next}, {operand: ModuleSlot}}
	r, filled := s.DynamicAt(slot)
	if !filled {
		word, _ := s.Pointer(slot)
		all := []slotValue{{operand: AddressSlot, value: word}, {operand: ThreadOffsetSlot, value: word + s.layout().threadPointer}}
		if word == executableModule {
			all = append(all, tlsIndex...)
		}
		return all
	}
	m := slotValue{operand: AddressSlot, name: bareName(&r)}
	switch r.Type.Operand {
	case ThreadOffset:
		m.operand = ThreadOffsetSlot
	case Descriptor:
		m.operand = DescriptorSlot
	case Module:
		if m.operand = IndexSlot; m.name == "" {
			return tlsIndex
		}
	}
	if m.name == "" {
		m.value = uint64(r.Addend)
	}
	return []slotValue{m}
}

// maxAlternatives bounds the slots tried for one symbol. Linkers make one or two; a GOT of zeros has thousands.
const maxAlternatives = 64

// slotsFor returns the GOT slots that hold an operand for a relocation's symbol.
func (s *Set) slotsFor(r *Relocation, operand Operand) []uint64 {
	slots := s.linkage().slots
	if operand == ModuleSlot {
		return slots[slotValue{operand: ModuleSlot}]
	}
	var found []uint64
	if name := bareName(r); name != "" {
		found = slots[slotValue{operand: operand, name: name}]
	}
	if len(found) == 0 || !r.Symbol.IsUndefined() {
		byValue := slots[slotValue{operand: operand, value: s.symbolValue(r, Shown)}]
		found = slices.Concat(found, byValue[:min(len(byValue), maxAlternatives)])
	}
	return found
}

// entriesFor returns the PLT entries that lead to a relocation's symbol.
func (s *Set) entriesFor(r *Relocation) (entries []uint64) {
	for _, slot := range s.slotsFor(r, AddressSlot) {
		entries = append(entries, s.linkage().entries[slot]...)
	}
	return entries
}
