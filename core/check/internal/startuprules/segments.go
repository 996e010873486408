package startuprules

import (
	abi "debug/elf"
	"math/bits"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/loader"
)

func checkTLS(f *elf.File, c *finding.Collector) {
	segment := f.Segment(abi.PT_TLS)
	if segment != nil && bits.OnesCount64(segment.Align) > 1 {
		c.Addf(badTLS, "alignment", "PT_TLS", "its alignment, %d, is not a power of two", segment.Align)
	}
	for i := range f.Sections {
		s := &f.Sections[i]
		// Go's linker gives its one variable a section and a segment without an address, and on some machines no segment.
		// patchelf then gives the section one.
		isUnplaced := s.Addr == 0 || segment != nil && segment.Addr == 0 && !s.HasBytes() && s.StoredSize == segment.MemorySize
		if !s.IsTLS() || !s.IsLoaded() || s.StoredSize == 0 || isUnplaced {
			continue
		}
		if segment == nil {
			c.Addf(badTLS, "no segment", s.Label, "it has %d bytes, and the file has no PT_TLS", s.StoredSize)
			continue
		}
		initialised := segment.Addr + segment.FileSize
		switch {
		case !segment.Contains(s.Addr, s.StoredSize):
			c.Addf(badTLS, "size", s.Label, "it is %#x to %#x, but PT_TLS is %#x to %#x", s.Addr, s.End(), segment.Addr,
				segment.Addr+segment.MemorySize)
		case s.HasBytes() && s.End() > initialised && !isZero(f, max(initialised, s.Addr), s.End()):
			c.Addf(badTLS, "initial values", s.Label, "it ends at %#x, but PT_TLS has initial values only up to %#x", s.End(),
				initialised)
		case !s.HasBytes() && s.Addr < initialised && !isZero(f, s.Addr, min(initialised, s.End())):
			c.Addf(badTLS, "initial values", s.Label,
				"it starts at %#x and must be zero, but PT_TLS initialises it from the file up to %#x", s.Addr,
				initialised)
		case s.Align > max(segment.Align, 1):
			c.Addf(badTLS, "alignment", s.Label, "it must be aligned to %d, but PT_TLS is aligned to only %d", s.Align, segment.Align)
		}
	}
	if f.Sections[0].Inferred {
		checkTLSSymbols(f.DynamicSymbols(), segment, c)
	}
}

// isZero reports whether the file maps only zeros to a range of memory.
func isZero(f *elf.File, start, end uint64) bool {
	var s elf.Section
	f.Infer(&s, "", abi.SHT_PROGBITS, start, end-start)
	return !slices.ContainsFunc(s.Bytes(), func(b byte) bool { return b != 0 })
}

// checkTLSSymbols is all that can be done for a file without section headers.
func checkTLSSymbols(symbols *elf.SymbolTable, segment *elf.Segment, c *finding.Collector) {
	var size uint64
	if segment != nil {
		size = segment.MemorySize
	}
	for i := 1; i < symbols.Len(); i++ {
		if s := symbols.At(i); s.Type() == abi.STT_TLS && !s.IsUndefined() && s.Value+s.Size > size {
			c.Addf(badTLS, "size", symbols.Name(&s), "it ends at offset %d, but PT_TLS has %d bytes", s.Value+s.Size, size)
		}
	}
}

// smallestPage is the unit in which any system protects memory.
const smallestPage = 0x1000

func checkRELRO(f *elf.File, libc loader.Libc, c *finding.Collector) {
	segment := f.Segment(abi.PT_GNU_RELRO)
	// The interpreter of a program without a dynamic table, as klibc's is, protects nothing.
	if segment == nil || segment.MemorySize == 0 || f.Interpreter() != "" && f.Segment(abi.PT_DYNAMIC) == nil {
		return
	}
	// glibc and musl leave a last, partial page writable. bionic protects it.
	start, end := segment.Addr&^(smallestPage-1), (segment.Addr+segment.MemorySize)&^(smallestPage-1)
	if libc == loader.Bionic {
		end = elf.AlignUp(segment.Addr+segment.MemorySize, smallestPage)
	}
	overlaps := func(addr, size uint64) bool { return size > 0 && start < end && addr < end && addr+size > start }
	var imageEnd uint64
	for _, s := range f.Segments {
		if s.Type != abi.PT_LOAD {
			continue
		}
		imageEnd = max(imageEnd, elf.AlignUp(s.Addr+s.MemorySize, max(s.Align, smallestPage)))
		if s.Flags&abi.PF_X != 0 && s.Flags&abi.PF_W == 0 && overlaps(s.Addr, s.MemorySize) {
			c.Addf(badRELRO, "code", "PT_GNU_RELRO", "its pages, %#x to %#x, include code of segment %d", start, end, s.Index)
		}
	}
	if end > imageEnd {
		c.Addf(badRELRO, "unmapped", "PT_GNU_RELRO", "it ends at %#x, past the last segment's pages, which end at %#x", end, imageEnd)
	}
	for _, s := range f.Loaded() {
		if isVariableData(s) && overlaps(s.Addr, s.StoredSize) {
			c.Addf(badRELRO, "data", s.Label, "it is %#x to %#x, and the pages from %#x to %#x become read-only", s.Addr, s.End(), start,
				end)
		}
	}
	isLazy := libc == loader.Glibc && !f.Dynamic().BindsNow() && len(f.Dynamic().Needed()) > 0
	if slot, ok := firstPLTSlot(f); ok && isLazy && overlaps(slot, uint64(f.WordSize)) {
		c.Addf(badRELRO, "lazy binding", "DT_JMPREL",
			"its slot at %#x is bound at the first call, but the pages from %#x to %#x become read-only",
			slot, start, end)
	}
}

// isVariableData tells the sections of a program's own variables by their names. No flag sets them apart from what only the loader writes.
func isVariableData(s *elf.Section) bool {
	names := []string{".data", ".data1", ".bss", ".sdata", ".sbss", ".ldata", ".lbss", ".noptrdata", ".noptrbss"}
	isPart := (strings.HasPrefix(s.Name, ".data.") || strings.HasPrefix(s.Name, ".bss.")) && !strings.Contains(s.Name, ".rel.ro")
	return s.Flags&abi.SHF_WRITE != 0 && (slices.Contains(names, s.Name) || isPart)
}

// firstPLTSlot returns the place of the first relocation in DT_JMPREL, if that one has a symbol to be bound.
func firstPLTSlot(f *elf.File) (uint64, bool) {
	table, _ := f.Dynamic().Value(abi.DT_JMPREL)
	size, _ := f.Dynamic().Value(abi.DT_PLTRELSZ)
	var entry elf.Section
	f.Infer(&entry, "", abi.SHT_PROGBITS, table, min(size, 2*uint64(f.WordSize)))
	data := entry.Bytes()
	if len(data) < 2*f.WordSize {
		return 0, false
	}
	symbolShift := map[int]int{4: 8, 8: 32}[f.WordSize]
	return f.Order.Uint(data[:f.WordSize]), f.Order.Uint(data[f.WordSize:])>>symbolShift != 0
}
