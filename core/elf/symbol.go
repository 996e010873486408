package elf

import (
	abi "debug/elf"
	"fmt"
	"runtime"
	"strings"

	"github.com/elfwright/elfwright/core/work"
)

// Symbol is one entry of a symbol table, without its name.
type Symbol struct {
	// Value is st_value as stored.
	Value, Size uint64
	// Section is where the symbol is defined; nil if it is undefined, absolute, common or damaged.
	Section *Section
	// SectionIndex is st_shndx, or the extended index that SHN_XINDEX stands for.
	SectionIndex uint32
	NameOffset   uint32
	Info, Other  uint8
	// Reserved means that SectionIndex is one such as SHN_ABS, and no section's number.
	Reserved bool
}

// Type is the STT_ value.
func (s *Symbol) Type() abi.SymType { return abi.ST_TYPE(s.Info) }

// Binding is the STB_ value.
func (s *Symbol) Binding() abi.SymBind { return abi.ST_BIND(s.Info) }

// IsFunction reports whether the symbol is a function or an IFUNC's resolver.
func (s *Symbol) IsFunction() bool { return s.Type() == abi.STT_FUNC || s.Type() == abi.STT_GNU_IFUNC }

// IsUndefined reports whether another file must define the symbol.
func (s *Symbol) IsUndefined() bool { return s.SectionIndex == 0 }

// IsAbsolute reports whether the value is a number that no section moves.
func (s *Symbol) IsAbsolute() bool { return s.Reserved && s.SectionIndex == uint32(abi.SHN_ABS) }

// Addr is the symbol's flat address. In a linked file, that of a TLS symbol is its offset in the TLS block.
func (s *Symbol) Addr() uint64 {
	if s.Section != nil && s.Section.file.IsObject() {
		return s.Section.Addr + s.Value
	}
	return s.Value
}

// SymbolTable is .symtab or .dynsym, read in place. A nil table is empty.
type SymbolTable struct {
	Section *Section
	// Damage lists what is wrong with the table as a whole.
	Damage []error

	file     *File
	entries  []byte
	count    int
	names    []byte
	extended []byte
	versions work.Lazy[Versions]
}

// symbolSize is the size of one symbol.
func (h *Header) symbolSize() int { return 8 + 2*h.WordSize }

// Symbols returns .symtab, or nil.
func (f *File) Symbols() *SymbolTable { return f.SectionOfType(abi.SHT_SYMTAB).SymbolTable() }

// DynamicSymbols returns .dynsym, or nil.
func (f *File) DynamicSymbols() *SymbolTable { return f.SectionOfType(abi.SHT_DYNSYM).SymbolTable() }

// SymbolTable reads the section as symbols. It returns nil for any other section, and for nil.
func (s *Section) SymbolTable() *SymbolTable {
	if s == nil || s.Type != abi.SHT_SYMTAB && s.Type != abi.SHT_DYNSYM {
		return nil
	}
	return s.symbols.Get(func() *SymbolTable { return readSymbolTable(s) })
}

func readSymbolTable(s *Section) *SymbolTable {
	f := s.file
	t := &SymbolTable{Section: s, file: f}
	read := func(s *Section) []byte {
		data, err := s.Data()
		if err != nil {
			t.Damage = append(t.Damage, err)
		}
		return data
	}
	t.entries = read(s)
	t.count = len(t.entries) / f.symbolSize()
	if s.Size()%uint64(f.symbolSize()) != 0 {
		t.Damage = append(t.Damage, Damagef(s.Label, "its size, %d, is no multiple of a symbol's, %d", s.Size(), f.symbolSize()))
	}
	if names := s.Linked(); names != nil && names.Type == abi.SHT_STRTAB {
		t.names = read(names)
	} else if t.count > 1 { // the null symbol has no name
		t.Damage = append(t.Damage, Damagef(s.Label, "its names are in section %d of %d, which is not a string table", s.Link,
			len(f.Sections)))
	}
	if extended := f.SectionOfType(abi.SHT_SYMTAB_SHNDX); extended != nil && extended.Linked() == s {
		t.extended = read(extended)
	}
	f.Env.Meter.Earn(len(t.entries) + len(t.names))
	return t
}

// Len is the number of readable symbols, counting the null symbol.
func (t *SymbolTable) Len() int {
	if t == nil {
		return 0
	}
	return t.count
}

// At returns a symbol. The index must be below Len.
func (t *SymbolTable) At(index int) (s Symbol) {
	t.Read(index, &s)
	return s
}

// Read is At, but fills in the caller's Symbol. Copying one just after its small fields were written stalls the processor.
func (t *SymbolTable) Read(index int, s *Symbol) {
	order := t.file.Order
	var section uint16
	if t.file.WordSize == 8 {
		b := t.entries[index*24:][:24]
		s.NameOffset, s.Info, s.Other, section = order.U32(b), b[4], b[5], order.U16(b[6:])
		s.Value, s.Size = order.U64(b[8:]), order.U64(b[16:])
	} else {
		b := t.entries[index*16:][:16]
		s.NameOffset, s.Value, s.Size = order.U32(b), uint64(order.U32(b[4:])), uint64(order.U32(b[8:]))
		s.Info, s.Other, section = b[12], b[13], order.U16(b[14:])
	}
	s.SectionIndex, s.Reserved = uint32(section), false
	switch {
	case section == uint16(abi.SHN_XINDEX) && 4*index+4 <= len(t.extended):
		s.SectionIndex = order.U32(t.extended[4*index:])
	case section >= uint16(abi.SHN_LORESERVE):
		s.Section, s.Reserved = nil, true
		return
	}
	s.Section = t.file.SectionByIndex(s.SectionIndex)
	// Loaders ignore a dynamic symbol's section, so strip and BOLT leave stale ones, and sstrip leaves no headers.
	isDefinedDynamic := t.Section.Type == abi.SHT_DYNSYM && section != 0 && s.Type() != abi.STT_TLS
	if isDefinedDynamic && (t.Section.Inferred || s.Section == nil || !s.Section.Contains(s.Value, 0)) {
		s.Section = t.file.sectionFrom(s.Value)
	}
}

// Name returns a symbol's name; a section symbol has its section's. A name
// outside the string table is spelled out as damage.
func (t *SymbolTable) Name(s *Symbol) string {
	if s.NameOffset == 0 {
		if s.Type() == abi.STT_SECTION && s.Section != nil {
			return s.Section.Label
		}
		return ""
	}
	name, ok := t.file.nameAt(t.names, s.NameOffset)
	if !ok {
		return fmt.Sprintf("<bad name offset %#x>", s.NameOffset)
	}
	return name
}

// NameAt returns the name of the symbol with an index below Len.
func (t *SymbolTable) NameAt(index int) string {
	var s Symbol
	t.Read(index, &s)
	return t.Name(&s)
}

// Prefetch brings some symbols and their names into the processor's cache. Its
// loads do not wait for one another, unlike those of a loop that formats each row.
func (t *SymbolTable) Prefetch(indexes []uint32) {
	const cacheLine = 64
	var sum byte
	size := t.file.symbolSize()
	t.prefetchEntries(indexes)
	for _, index := range indexes {
		if int(index) < t.count {
			if name := int(t.file.Order.U32(t.entries[int(index)*size:])); name+cacheLine < len(t.names) {
				sum += t.names[name] + t.names[name+cacheLine]
			}
		}
	}
	runtime.KeepAlive(sum)
}

// prefetchEntries is Prefetch without the names.
func (t *SymbolTable) prefetchEntries(indexes []uint32) {
	var sum byte
	size := t.file.symbolSize()
	for _, index := range indexes {
		if int(index) < t.count {
			sum += t.entries[int(index)*size] + t.entries[int(index)*size+size-1]
		}
	}
	runtime.KeepAlive(sum)
}

// Address returns a symbol's value as it is shown.
func (t *SymbolTable) Address(s *Symbol) Address {
	if t.file.IsObject() {
		return Address{s.Section, s.Value}
	}
	return Address{Value: s.Value}
}

// Names returns the string table.
func (t *SymbolTable) Names() []byte { return t.names }

// IsMarker reports whether a name is an assembler's local label or a mapping
// symbol ($x, $d and the like), which mark a spot without naming anything.
func IsMarker(name string) bool {
	return name == "" || name[0] == '$' || strings.HasPrefix(name, ".L")
}

// SplitFrom returns the name of the function that gcc, BOLT or -fbasic-block-sections split a part from, or "".
func SplitFrom(name string) string {
	if strings.IndexByte(name, '.') < 0 {
		return ""
	}
	stem := strings.TrimRight(name, "0123456789")
	if len(stem) < len(name) {
		stem = strings.TrimSuffix(stem, ".")
	}
	for _, suffix := range [...]string{".cold", ".warm", ".__part", ".eh"} {
		if parent, ok := strings.CutSuffix(stem, suffix); ok {
			return parent
		}
	}
	return ""
}

// IsEmptyPart reports whether a symbol is that of a split-off part with no code. Its address is the next function's.
func (t *SymbolTable) IsEmptyPart(s *Symbol) bool {
	return s.Size == 0 && s.IsFunction() && SplitFrom(t.Name(s)) != ""
}
