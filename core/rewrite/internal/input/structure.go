package input

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/unwind"
)

// The limits of what is admitted, each far above what linkers write. That of sections leaves room for the ones that are added.
const (
	maxSections  = int(abi.SHN_LORESERVE) - 65
	maxSegments  = 1024
	maxAlignment = 1 << 30
	addressLimit = 1 << 52
)

func checkKind(in *File) error {
	switch f := in.ELF; {
	case f.Type != abi.ET_EXEC && f.Type != abi.ET_DYN:
		return fmt.Errorf("its type is %s, and only executables and shared libraries can be", f.TypeName())
	case f.IsDebugFile():
		return in.Program.CanDecode()
	case in.Machine == nil:
		return fmt.Errorf("it is for %s, and only x86-64 and AArch64 are supported", elf.MachineName(f.Machine))
	case f.WordSize != 8 || f.Order != cursor.LittleEndian:
		return errors.New("only 64-bit little-endian files can be")
	case f.IsKernel():
		return errors.New("it is a Linux kernel, which patches its own code through tables of addresses")
	}
	return nil
}

func checkStructure(in *File) error {
	f := in.ELF
	switch {
	case len(f.Damage) > 0:
		return fmt.Errorf("it is damaged: %w", f.Damage[0])
	case f.SectionTable.Count == 0 || f.Segment(abi.PT_LOAD) == nil:
		return errors.New("it has no section headers, or loads nothing")
	case len(f.Sections) > maxSections || len(f.Segments) > maxSegments:
		return fmt.Errorf("it has %d sections and %d segments, and the limits are %d and %d",
			len(f.Sections), len(f.Segments), maxSections, maxSegments)
	}
	end, err := endOfContents(f)
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	if rest := f.Source.Size() - end; slices.ContainsFunc(f.Source.Slice(end, rest), func(b byte) bool { return b != 0 }) {
		return fmt.Errorf("%d bytes are appended to it, such as a signature or an archive, whose offset would change", rest)
	}
	return errors.Join(slices.Concat(f.Dynamic().Damage, symbolDamage(f.Symbols()), symbolDamage(f.DynamicSymbols()))...)
}

// endOfContents checks every segment and section, and returns the offset after the last byte that any header describes.
func endOfContents(f *elf.File) (uint64, error) {
	end := f.SectionTable.Offset + f.SectionTable.Count*f.SectionHeaderSize()
	for _, s := range f.Segments {
		if s.Type != abi.PT_LOAD {
			continue
		}
		fitsFile := s.FileSize <= f.Source.Size() && s.Offset <= f.Source.Size()-s.FileSize
		fitsMemory := s.FileSize <= s.MemorySize && s.Addr|s.MemorySize < addressLimit
		if !fitsFile || !fitsMemory || !isAlignment(s.Align) {
			return 0, fmt.Errorf("segment %d does not fit the file or the address space", s.Index)
		}
		end = max(end, s.Offset+s.FileSize)
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.HasBytes() {
			if err := checkSection(f, s); err != nil {
				return 0, err
			}
			end = max(end, s.Offset+s.StoredSize)
		}
	}
	if s := f.Segment(abi.PT_DYNAMIC); s != nil && !isLoadedAt(f, s.Addr, s.Offset, s.FileSize) {
		return 0, fmt.Errorf("no segment loads its dynamic table at its address, %#x", s.Addr)
	}
	return end, nil
}

func isAlignment(n uint64) bool { return n&(n-1) == 0 && n <= maxAlignment }

// isLoadedAt reports whether a segment maps some bytes of the file to an address.
func isLoadedAt(f *elf.File, address, offset, size uint64) bool {
	mappedOffset, mappedSize, ok := f.FileRange(address)
	return ok && mappedOffset == offset && mappedSize >= size
}

func symbolDamage(table *elf.SymbolTable) []error {
	if table == nil {
		return nil
	}
	return table.Damage
}

func checkSection(f *elf.File, s *elf.Section) error {
	if _, err := s.Readable(); err != nil {
		return err
	}
	switch {
	case s.Offset > f.Source.Size():
		return elf.Damagef(s.Label, "its offset, %#x, is past the end of the file, %#x", s.Offset, f.Source.Size())
	case !isAlignment(s.Align):
		return elf.Damagef(s.Label, "its alignment, %d, is not a power of two up to %d", s.Align, maxAlignment)
	case s.IsLoaded() && s.StoredSize > 0 && (!isLoadedAt(f, s.Addr, s.Offset, s.StoredSize) || s.IsCompressed()):
		return elf.Damagef(s.Label, "no segment loads its bytes at its address, %#x", s.Addr)
	}
	return nil
}

// readRelocations requires that every dynamic relocation is understood, since any of them may hold a function's address.
func readRelocations(in *File) error {
	in.Relocations = in.Program.Relocations()
	if damage := in.Relocations.Unrecognised(); len(damage) > 0 {
		return damage[0]
	}
	for _, t := range in.Relocations.OfKind(reloc.Dynamic) {
		if t.Damage() != nil {
			return fmt.Errorf("its relocations are damaged: %w", t.Damage())
		} else if t.Format == reloc.CREL || t.Section.Inferred {
			return fmt.Errorf("%s is a table of dynamic relocations in CREL form or without a section", t.Section.Label)
		}
		for i := range t.Len() {
			kind := in.Relocations.Machine.Type(t.Entry(i).Type, false)
			if kind.Operand == reloc.Uncomputed || strings.Contains(kind.Name, "AUTH") {
				return fmt.Errorf("%s has type %s, whose effect is not known", t.Name(i), kind.Name)
			}
		}
	}
	return nil
}

// readFrames requires an .eh_frame that can be copied. A damaged .debug_frame is only ignored, since no program needs it to run.
func readFrames(in *File) error {
	for _, table := range in.Program.Frames().Tables {
		switch {
		case table.Debug:
			in.DebugFrames = DebugFramesOf(in.Program)
		case in.Frames != nil:
			return errors.New("it has more than one .eh_frame")
		case len(table.Damage) > 0:
			return fmt.Errorf("its call-frame information is damaged: %w", table.Damage[0])
		default:
			in.Frames = table
			for filled := range in.Program.Relocations().DynamicBetween(table.Address, table.Address+uint64(len(table.Data))) {
				return fmt.Errorf("%s makes the loader write into .eh_frame", filled.Name())
			}
		}
	}
	return nil
}

// DebugFramesOf returns a file's .debug_frame, or nil if it has none, has several, or has a damaged one.
func DebugFramesOf(p *program.Program) *unwind.Table {
	for _, table := range p.Frames().Tables {
		if table.Debug && len(table.Damage) == 0 && len(p.DebugSections(".debug_frame")) == 1 {
			return table
		}
	}
	return nil
}
