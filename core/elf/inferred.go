package elf

import (
	abi "debug/elf"
	"strconv"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// DynamicTable is a relocation table as the dynamic tags describe it.
type DynamicTable struct {
	// Name is the section name that linkers give such a table.
	Name         string
	Type         abi.SectionType
	Tag, SizeTag abi.DynTag
	Addr, Size   uint64
}

// DynamicTables lists the relocation tables that the loader will process.
func (f *File) DynamicTables() []DynamicTable {
	d := f.Dynamic()
	plt := DynamicTable{Name: ".rela.plt", Type: abi.SHT_RELA, Tag: abi.DT_JMPREL, SizeTag: abi.DT_PLTRELSZ}
	switch abi.DynTag(d.valueOrZero(abi.DT_PLTREL)) {
	case abi.DT_REL:
		plt.Name, plt.Type = ".rel.plt", abi.SHT_REL
	case TagCREL:
		plt.Name, plt.Type = ".crel.plt", TypeCREL
	}
	kinds := []DynamicTable{
		{Name: ".rel.dyn", Type: abi.SHT_REL, Tag: abi.DT_REL, SizeTag: abi.DT_RELSZ},
		{Name: ".rela.dyn", Type: abi.SHT_RELA, Tag: abi.DT_RELA, SizeTag: abi.DT_RELASZ},
		{Name: ".crel.dyn", Type: TypeCREL, Tag: TagCREL},
		{Name: ".rel.dyn", Type: TypeAndroidREL, Tag: TagAndroidREL, SizeTag: TagAndroidRELSize},
		{Name: ".rela.dyn", Type: TypeAndroidRELA, Tag: TagAndroidRELA, SizeTag: TagAndroidRELASize},
		{Name: ".relr.dyn", Type: TypeRELR, Tag: TagRELR, SizeTag: TagRELRSize},
		{Name: ".relr.dyn", Type: TypeAndroidRELR, Tag: TagAndroidRELR, SizeTag: TagAndroidRELRSize},
		plt,
	}
	if f.Machine == abi.EM_AARCH64 {
		kinds = append(kinds, DynamicTable{Name: ".relr.auth.dyn", Type: TypeAuthRELR, Tag: TagAuthRELR, SizeTag: TagAuthRELRSize})
	}
	var tables []DynamicTable
	for _, t := range kinds {
		var present bool
		isAndroids := t.Type == TypeAndroidREL || t.Type == TypeAndroidRELA || t.Type == TypeAndroidRELR
		if t.Addr, present = d.Value(t.Tag); !present || isAndroids && !f.MayBeAndroid() {
			continue
		}
		if t.Size = d.valueOrZero(t.SizeTag); t.SizeTag == abi.DT_NULL {
			_, t.Size, _ = f.FileRange(t.Addr) // CREL holds its own count
		}
		// Some linkers let DT_RELASZ take in the PLT's table too; loaders allow for that.
		if start, ok := d.Value(plt.Tag); ok && t.Tag != plt.Tag && t.Type == plt.Type &&
			start >= t.Addr && start+d.valueOrZero(plt.SizeTag) == t.Addr+t.Size {
			t.Size = start - t.Addr
		}
		tables = append(tables, t)
	}
	return tables
}

// Infer describes mapped memory as a section, in s. The section is cut short where its segment ends.
func (f *File) Infer(s *Section, name string, kind abi.SectionType, addr, size uint64) {
	offset, stored, _ := f.FileRange(addr)
	s.file, s.Inferred, s.Name, s.Label, s.Type, s.Flags = f, true, name, name, kind, abi.SHF_ALLOC
	s.Addr, s.Base, s.Offset, s.StoredSize = addr, addr, offset, min(size, stored)
}

// inferSections stands in for missing section headers, as sstrip and packers
// leave a file, so that no other reader needs a second way to find its tables.
func (f *File) inferSections() {
	const tables = 8
	relocations := f.DynamicTables()
	f.Sections = make([]Section, 1, 1+2*len(f.loadSegments)+tables+len(relocations))
	f.Sections[0].file, f.Sections[0].Inferred = f, true
	add := func(name string, kind abi.SectionType, addr, size uint64) *Section {
		f.Sections = f.Sections[:len(f.Sections)+1]
		s := &f.Sections[len(f.Sections)-1]
		s.Index = len(f.Sections) - 1
		f.Infer(s, name, kind, addr, size)
		return s
	}
	for _, segment := range f.loadSegments {
		flags := abi.SHF_ALLOC
		if segment.Flags&abi.PF_W != 0 {
			flags |= abi.SHF_WRITE
		}
		if segment.Flags&abi.PF_X != 0 {
			flags |= abi.SHF_EXECINSTR
		}
		if segment.FileSize > 0 {
			s := add("segment"+strconv.Itoa(segment.Index), abi.SHT_PROGBITS, segment.Addr, segment.FileSize)
			s.Flags, s.standsForSegment = flags, true
		}
		if segment.MemorySize > segment.FileSize {
			s := add("segment"+strconv.Itoa(segment.Index)+".bss", abi.SHT_NOBITS, segment.Addr+segment.FileSize, 0)
			s.Flags, s.standsForSegment, s.StoredSize = flags, true, segment.MemorySize-segment.FileSize
		}
	}
	if s := f.Segment(abi.PT_GNU_EH_FRAME); s != nil {
		add(".eh_frame_hdr", abi.SHT_PROGBITS, s.Addr, s.FileSize)
	}
	d := f.Dynamic()
	tagged := func(name string, kind abi.SectionType, tag abi.DynTag, size uint64, link uint32) uint32 {
		if !d.Has(tag) {
			return 0
		}
		s := add(name, kind, d.valueOrZero(tag), size)
		s.Link = link
		return uint32(s.Index)
	}
	const toSegmentEnd = ^uint64(0)
	count := f.countDynamicSymbols()
	names := tagged(".dynstr", abi.SHT_STRTAB, abi.DT_STRTAB, d.valueOrZero(abi.DT_STRSZ), 0)
	symbols := tagged(".dynsym", abi.SHT_DYNSYM, abi.DT_SYMTAB, count*uint64(f.symbolSize()), names)
	tagged(".gnu.version", abi.SHT_GNU_VERSYM, abi.DT_VERSYM, 2*count, symbols)
	tagged(".gnu.version_d", abi.SHT_GNU_VERDEF, abi.DT_VERDEF, toSegmentEnd, names)
	tagged(".gnu.version_r", abi.SHT_GNU_VERNEED, abi.DT_VERNEED, toSegmentEnd, names)
	tagged(".init_array", abi.SHT_INIT_ARRAY, abi.DT_INIT_ARRAY, d.valueOrZero(abi.DT_INIT_ARRAYSZ), 0)
	tagged(".fini_array", abi.SHT_FINI_ARRAY, abi.DT_FINI_ARRAY, d.valueOrZero(abi.DT_FINI_ARRAYSZ), 0)
	for _, t := range relocations {
		tagged(t.Name, t.Type, t.Tag, t.Size, symbols)
	}
}

// countDynamicSymbols finds the length of DT_SYMTAB, which no tag gives.
func (f *File) countDynamicSymbols() uint64 {
	d := f.Dynamic()
	if count, ok := d.Value(abi.DT_MIPS_SYMTABNO); ok && f.Machine == abi.EM_MIPS {
		return count
	}
	if hash, ok := d.Value(abi.DT_HASH); ok {
		entry := 4
		if f.Machine == abi.EM_S390 || f.Machine == abi.EM_ALPHA {
			entry = f.WordSize
		}
		c := cursor.New("DT_HASH", f.mapped(hash, 16), f.Order)
		c.Uint(entry)
		return c.Uint(entry)
	}
	if count := f.countGNUHashed(); count > 0 {
		return count
	}
	// With nothing hashed, the table reaches to whichever table comes next.
	start, size := d.valueOrZero(abi.DT_SYMTAB), ^uint64(0)
	for _, tag := range []abi.DynTag{abi.DT_STRTAB, abi.DT_VERSYM, abi.DT_VERNEED, abi.DT_VERDEF, abi.DT_GNU_HASH, abi.DT_REL, abi.DT_RELA,
		abi.DT_JMPREL} {
		if d.valueOrZero(tag) > start {
			size = min(size, d.valueOrZero(tag)-start)
		}
	}
	_, stored, _ := f.FileRange(start)
	return min(size, stored) / uint64(f.symbolSize())
}

// countGNUHashed follows the last chain of DT_GNU_HASH to its end. It returns 0 if there is none.
func (f *File) countGNUHashed() uint64 {
	hash, ok := f.Dynamic().Value(abi.DT_GNU_HASH)
	if !ok {
		return 0
	}
	c := cursor.New("DT_GNU_HASH", f.mapped(hash, ^uint64(0)), f.Order)
	buckets, firstHashed, bloomWords := c.U32(), c.U32(), c.U32()
	c.Bytes(4 + uint64(bloomWords)*uint64(f.WordSize))
	var last uint32
	for ; buckets > 0 && c.Left() > 0; buckets-- {
		last = max(last, c.U32())
	}
	if last == 0 || last < firstHashed {
		return 0
	}
	c.Bytes(4 * uint64(last-firstHashed))
	count := uint64(last) + 1
	for c.Left() > 0 && c.U32()&1 == 0 {
		count++
	}
	return count
}
