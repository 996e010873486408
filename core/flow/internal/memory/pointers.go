package memory

import (
	abi "debug/elf"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// Pointer is what a word of data holds at run time.
type Pointer struct {
	// Address is 0 unless it is in this file.
	Address uint64
	// Name is the symbol by which the loader fills the word, and Resolver the IFUNC resolver by which it does.
	Name     string
	Resolver uint64
}

// PointerAt reads the word at an address as a pointer.
func (m *Image) PointerAt(slot uint64) (p Pointer) {
	r, isDynamic := m.Relocations.DynamicAt(slot)
	if target, ok := m.Relocations.Pointer(slot); ok && (isDynamic || m.File.Type == abi.ET_EXEC || m.isRelocated(slot)) {
		p.Address = target
	}
	if isDynamic {
		if p.Name = r.SymbolName(); r.Type.Operand == reloc.Resolver {
			p.Resolver, _ = r.Target()
		} else if r.HasSymbol && r.Symbol.Type() == abi.STT_GNU_IFUNC {
			p.Address = 0
		}
	}
	return p
}

// isRelocated reports whether an object has a relocation at an address. Without one, a word there is only a number.
func (m *Image) isRelocated(address uint64) bool {
	if !m.File.IsObject() {
		return false
	}
	_, ok := m.RelocationOf(&isa.Located{Address: address, Instruction: isa.Instruction{Len: 1}})
	return ok
}

// IsConstant reports whether an address is read-only, or is written by the loader alone.
func (m *Image) IsConstant(address uint64) bool {
	s := m.File.SectionAt(address)
	return s != nil &&
		(s.Flags&abi.SHF_WRITE == 0 || strings.HasPrefix(s.Name, ".got") || s.Name == ".toc" || strings.HasPrefix(s.Name, ".data.rel.ro"))
}

// CodeOf returns the code that a function pointer stands for: the pointer itself, or the entry that its descriptor holds.
func (m *Image) CodeOf(pointer uint64) uint64 {
	return m.Relocations.Entry(m.File.SectionAt(pointer), pointer)
}

// EachPointer yields the words of the program's data that a relocation points into this file.
func (m *Image) EachPointer(yield func(slot, target uint64)) {
	for _, t := range m.Relocations.Tables {
		if t.Kind != reloc.Dynamic && (!HoldsProgramData(t.Target) || m.File.Type == abi.ET_DYN) {
			continue
		}
		for r := range t.All() {
			field := r.Type.Field
			if r.Type.Origin != reloc.Absolute || r.Type.Combine != reloc.Replace || field == nil || int(field.Size) != m.File.WordSize {
				continue
			}
			if target, ok := r.Target(); ok && HoldsProgramData(r.Section) && !r.Type.Operand.IsTLS() {
				if t.Kind == reloc.Kept { // the stored word is right even where symbol plus addend is not
					target, _ = m.Relocations.Pointer(r.Addr())
				}
				yield(r.Addr(), target)
			}
		}
	}
}

var dataPrefixes = [...]string{".data", ".rodata", ".got", ".ldata", ".lrodata", ".tdata", ".init_array", ".fini_array", ".preinit_array"}

// HoldsProgramData reports whether a section holds variables.
func HoldsProgramData(s *elf.Section) bool {
	if s == nil || !s.IsLoaded() {
		return false
	}
	for _, prefix := range dataPrefixes {
		if strings.HasPrefix(s.Name, prefix) {
			return true
		}
	}
	return s.Inferred
}

// Initialisers returns the pointers that the loader calls.
func (m *Image) Initialisers() (found []Label) {
	for _, tag := range []abi.DynTag{abi.DT_INIT, abi.DT_FINI} {
		if address, ok := m.File.Dynamic().Value(tag); ok {
			found = append(found, Label{address, m.File.Segment(abi.PT_DYNAMIC).Addr})
		}
	}
	for _, s := range m.File.Loaded() {
		if s.Type == abi.SHT_INIT_ARRAY || s.Type == abi.SHT_FINI_ARRAY || s.Type == abi.SHT_PREINIT_ARRAY {
			for slot := s.Addr; slot < s.Addr+uint64(len(s.Bytes())); slot += uint64(m.File.WordSize) {
				if target, ok := m.Relocations.Pointer(slot); ok && target != 0 {
					found = append(found, Label{target, slot})
				}
			}
		}
	}
	return found
}
