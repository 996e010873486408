package rewrite

import (
	"cmp"
	abi "debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
)

// Admit says why New would refuse a file, at a small part of its cost.
func Admit(p *program.Program) error { return (&Rewriter{program: p, file: p.ELF}).admit() }

// RewrittenBy names the tool that has left its mark on a file, if any has.
func RewrittenBy(f *elf.File) string {
	switch {
	case f.Section(codeName) != nil:
		return "Elfwright"
	case f.Section(".note.bolt_info") != nil || f.Section(".bolt.org.text") != nil:
		return "BOLT"
	}
	return ""
}

// admit says why a file cannot be rewritten safely, if it cannot.
func (r *Rewriter) admit() error {
	for _, tests := range [...][]func() error{{r.admitKind}, {r.admitStructure}, {r.admitRuntime, r.admitRelocations, r.admitFrames}} {
		errs := make([]error, len(tests))
		r.file.Env.Each("", len(tests), func(_, i int) { errs[i] = tests[i]() })
		if err := cmp.Or(errs...); err != nil {
			return fmt.Errorf("cannot be rewritten: %w", err)
		}
	}
	return nil
}

func (r *Rewriter) admitKind() error {
	f := r.file
	r.encoder, _ = r.program.Architecture().(isa.Encoder)
	switch {
	case f.Type != abi.ET_EXEC && f.Type != abi.ET_DYN:
		return fmt.Errorf("its type is %s, and only executables and shared libraries can be", f.TypeName())
	case f.IsDebugFile():
		return r.program.CanDecode()
	case r.encoder == nil:
		return fmt.Errorf("it is for %s, and code can be moved for x86-64 and AArch64", elf.MachineName(f.Machine))
	case f.WordSize != 8 || f.Order != cursor.LittleEndian:
		return errors.New("only 64-bit little-endian files can be")
	case f.IsKernel():
		return errors.New("it is a Linux kernel, which patches its own code by tables of addresses")
	}
	return nil
}

func (r *Rewriter) admitStructure() error {
	f := r.file
	if len(f.Damage) > 0 {
		return fmt.Errorf("it is damaged: %w", f.Damage[0])
	} else if f.SectionTable.Count == 0 || f.Segment(abi.PT_LOAD) == nil {
		return errors.New("it has no section headers, or loads nothing")
	} else if len(f.Sections) >= int(abi.SHN_LORESERVE)-maxNewSections || len(f.Segments) > maxSegments {
		return fmt.Errorf("it has %d sections and %d segments, and the limits are %d and %d", len(f.Sections), len(f.Segments), int(abi.SHN_LORESERVE)-maxNewSections-1, maxSegments)
	}
	end := f.SectionTable.Offset + f.SectionTable.Count*f.SectionHeaderSize()
	for _, s := range f.Segments {
		if s.Type != abi.PT_LOAD {
			continue
		} else if s.FileSize > f.Source.Size() || s.Offset > f.Source.Size()-s.FileSize || s.FileSize > s.MemorySize ||
			s.Addr|s.MemorySize >= addressLimit || s.Align&(s.Align-1) != 0 || s.Align > maxAlignment {
			return fmt.Errorf("it is damaged: segment %d does not fit the file or the address space", s.Index)
		}
		end = max(end, s.Offset+s.FileSize)
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.HasBytes() {
			if err := r.admitSection(s); err != nil {
				return fmt.Errorf("it is damaged: %w", err)
			}
			end = max(end, s.Offset+s.StoredSize)
		}
	}
	if s := f.Segment(abi.PT_DYNAMIC); s != nil {
		if offset, size, ok := f.FileRange(s.Addr); !ok || offset != s.Offset || size < s.FileSize {
			return fmt.Errorf("it is damaged: no segment loads its dynamic table at its address, %#x", s.Addr)
		}
	}
	if rest := f.Source.Size() - end; slices.ContainsFunc(f.Source.Slice(end, rest), func(b byte) bool { return b != 0 }) {
		return fmt.Errorf("%d bytes are appended to it, such as a signature or an archive, which would lose their place", rest)
	}
	return errors.Join(slices.Concat(f.Dynamic().Damage, symbolDamage(f.Symbols()), symbolDamage(f.DynamicSymbols()))...)
}

// The limits of what is admitted, each far above what linkers write.
const (
	maxSegments  = 1024
	maxAlignment = 1 << 30
	addressLimit = 1 << 52
)

func symbolDamage(table *elf.SymbolTable) []error {
	if table == nil {
		return nil
	}
	return table.Damage
}

func (r *Rewriter) admitSection(s *elf.Section) error {
	if _, err := s.Readable(); err != nil {
		return err
	} else if end := r.file.Source.Size(); s.Offset > end {
		return elf.Damagef(s.Label, "its offset, %#x, is past the end of the file, %#x", s.Offset, end)
	} else if s.Align&(s.Align-1) != 0 || s.Align > maxAlignment {
		return elf.Damagef(s.Label, "its alignment, %d, is no power of two up to %d", s.Align, maxAlignment)
	} else if !s.IsLoaded() || s.StoredSize == 0 {
		return nil
	}
	if offset, size, ok := r.file.FileRange(s.Addr); !ok || offset != s.Offset || size < s.StoredSize || s.IsCompressed() {
		return elf.Damagef(s.Label, "no segment loads its bytes at its address, %#x", s.Addr)
	}
	return nil
}

// admitRuntime refuses programs that know their own layout, and which no list of pinned functions can protect.
func (r *Rewriter) admitRuntime() error {
	if tool := RewrittenBy(r.file); tool != "" {
		return fmt.Errorf("%s has already rewritten it; start from the original", tool)
	}
	const isGo = "it is a Go program, whose runtime finds stack maps and function names by address"
	for _, mark := range [...]struct{ section, reason string }{
		{".gopclntab", isGo}, {".go.buildinfo", isGo}, {".note.go.buildid", isGo},
		{".llvm_stackmaps", "its runtime finds stack maps by the addresses of calls"},
		{".svm_heap", "it is a GraalVM native image, whose runtime finds frames by the addresses of calls"},
		{"__managedcode", "it is a .NET program compiled ahead of time, whose runtime knows its helpers by their addresses"},
		{"xray_instr_map", "XRay patches its code by a table of addresses"},
		{".note.fdo.integrity", "it checks itself against a stored checksum"},
	} {
		if r.file.Section(mark.section) != nil {
			return errors.New(mark.reason)
		}
	}
	if name := r.managedRuntime(); name != "" {
		return fmt.Errorf("it has code compiled for %s, whose runtime finds frames by the addresses of calls", name)
	}
	switch {
	case r.defines("BORINGSSL_integrity_test") && !r.defines(checksummedStart):
		return errors.New("it checks its code against a FIPS checksum, and has no symbols that say which code")
	case r.defines("OSSL_provider_init") && r.hasString("module-mac"):
		return errors.New("it is a FIPS provider, which checks the whole file against a stored checksum")
	}
	return nil
}

// managedRuntime names a language whose code is in the file, if its collector or its exceptions go by tables of return addresses.
func (r *Rewriter) managedRuntime() string {
	// A stripped program may export nothing, but its runtime reads a variable of the environment.
	isStripped, imports := r.file.Symbols().Len() == 0, ""
	if symbols := r.file.DynamicSymbols(); symbols != nil {
		imports = cursor.Borrow(symbols.Names())
	}
	switch {
	case slices.ContainsFunc([]string{"caml_frametable", "caml_startup.frametable", "caml_startup__frametable", "caml_plugin_header"}, r.defines),
		isStripped && r.hasString("OCAMLRUNPARAM") && !r.hasString("CAML_LD_LIBRARY_PATH"): // the interpreter of bytecode has both
		return "OCaml"
	case r.defines("stg_upd_frame_info"), r.defines("hs_init_ghc"), strings.Contains(imports, "\x00stg_upd_frame_info\x00"), isStripped && r.hasString("GHCRTS"):
		return "Haskell"
	case r.defines("mono_aot_file_info"):
		return "Mono"
	case r.defines("_kDartIsolateSnapshotInstructions"):
		return "Dart"
	case r.defines("oatexec"):
		return "Android's ART"
	}
	return ""
}

func (r *Rewriter) hasString(text string) bool {
	s := r.file.Section(".rodata")
	return s != nil && strings.Contains(cursor.Borrow(s.Bytes()), text+"\x00")
}

func (r *Rewriter) defines(name string) bool {
	_, ok := r.symbolAddress(name)
	return ok
}

// symbolAddress looks in the strings first, which is much quicker than reading the symbols.
func (r *Rewriter) symbolAddress(name string) (uint64, bool) {
	for _, table := range [...]*elf.SymbolTable{r.file.Symbols(), r.file.DynamicSymbols()} {
		if table == nil || !strings.Contains(cursor.Borrow(table.Names()), name+"\x00") {
			continue
		}
		for i := range table.Len() {
			if s := table.At(i); !s.IsUndefined() && table.Name(&s) == name {
				return s.Value, true
			}
		}
	}
	return 0, false
}

func (r *Rewriter) admitRelocations() error {
	r.relocations = r.program.Relocations()
	if damage := r.relocations.Unrecognised(); len(damage) > 0 {
		return damage[0]
	}
	for _, t := range r.relocations.OfKind(reloc.Dynamic) {
		if t.Damage() != nil {
			return fmt.Errorf("its relocations are damaged: %w", t.Damage())
		} else if t.Format == reloc.CREL || t.Section.Inferred {
			return fmt.Errorf("%s is a table of dynamic relocations in CREL form or without a section", t.Section.Label)
		}
		for i := range t.Len() {
			e := t.Entry(i)
			if kind := r.relocations.Machine.Type(e.Type, false); kind.Operand == reloc.Uncomputed || strings.Contains(kind.Name, "AUTH") {
				return fmt.Errorf("%s has type %s, whose effect is not known", t.Name(i), kind.Name)
			}
		}
	}
	return nil
}

func (r *Rewriter) admitFrames() error {
	for _, table := range r.program.Frames().Tables {
		switch {
		case table.Debug:
			if len(table.Damage) == 0 && len(r.program.DebugSections(".debug_frame")) == 1 {
				r.debugFrames = table
			}
		case r.frames != nil:
			return errors.New("it has more than one .eh_frame")
		case len(table.Damage) > 0:
			return fmt.Errorf("its call-frame information is damaged: %w", table.Damage[0])
		default:
			r.frames = table
			for filled := range r.program.Relocations().DynamicBetween(table.Address, table.Address+uint64(len(table.Data))) {
				return fmt.Errorf("%s makes the loader write into .eh_frame", filled.Name())
			}
		}
	}
	return nil
}
