package pointers

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/inserted"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

func (c *collector) collectEntryPoints() {
	before, after := c.Old.ELF, c.New.ELF
	if c.IsInCode(before.Entry) {
		c.found = append(c.found, image.Reference{Old: before.Entry, New: after.Entry, Kind: image.ByEntryPoint})
	}
	for _, tag := range []abi.DynTag{abi.DT_INIT, abi.DT_FINI} {
		was, had := before.Dynamic().Value(tag)
		is, has := after.Dynamic().Value(tag)
		name := elf.TagName(before.Machine, tag)
		switch {
		case had && has:
			row := slices.IndexFunc(after.Dynamic().Entries, func(e elf.DynamicEntry) bool { return e.Tag == tag })
			slot := after.Segment(abi.PT_DYNAMIC).Addr + uint64((2*row+1)*after.WordSize)
			c.found = append(c.found, image.Reference{Old: was, New: is, At: slot, Size: uint8(after.WordSize), Kind: image.ByLoader})
		case had:
			c.out.Addf(fault.ChangedLinkage, "initialisers", name, "is missing; the original's is %s", c.Old.Describe(was))
		case has && !c.onlyInserts(is):
			c.out.Addf(fault.NotVerified, "it is new", name, "runs %s, and the original has none", c.New.Describe(is))
		}
	}
}

// onlyInserts reports whether the function at an address is a harmless sequence and a return.
func (c *collector) onlyInserts(address uint64) bool {
	sequences := inserted.NewReader(c.Files)
	s, ok := sequences.Read(c.New.FinalTarget(address))
	sequences.Accept(&s)
	return ok && s.SuitsEntry() && c.New.Decode(c.New.FinalTarget(s.End)).Flow == isa.Return
}

func (c *collector) collectExports() {
	before, after := c.Old.ELF.DynamicSymbols(), c.New.ELF.DynamicSymbols()
	var byName map[string]int
	for i := 1; i < before.Len(); i++ {
		was, k := before.At(i), i
		if was.Binding() == abi.STB_LOCAL {
			continue
		}
		name := versioned(before, i)
		if i >= after.Len() || name != versioned(after, i) {
			if byName == nil {
				byName = map[string]int{}
				for k := 1; k < after.Len(); k++ {
					byName[versioned(after, k)] = k
				}
			}
			k = byName[name]
		}
		if k == 0 {
			c.out.Addf(fault.ChangedLinkage, "dynamic symbols", name, "is missing")
			continue
		}
		is := after.At(k)
		hasMoved := was.Value != is.Value && is.Value != c.MovedWithSection(was.Value) && !isLimit(&was)
		switch isCode := was.Type() != abi.STT_TLS && !was.IsAbsolute() && c.IsInCode(was.Value) && was.Value != 0; {
		case was.Info != is.Info || was.Other != is.Other || was.IsUndefined() != is.IsUndefined():
			c.out.Addf(fault.ChangedLinkage, "dynamic symbols", name, "is %s, and was %s", attributes(&is), attributes(&was))
		case isCode && was.Type() == abi.STT_GNU_IFUNC:
			c.found = append(c.found, image.Reference{Old: was.Value, New: is.Value, At: uint64(k), Kind: image.ByResolver})
		case isCode:
			c.found = append(c.found, image.Reference{Old: was.Value, New: is.Value, At: uint64(k), Kind: image.ByExport})
		case hasMoved || was.Type() == abi.STT_OBJECT && was.Size != is.Size:
			c.out.Addf(fault.ChangedLinkage, "dynamic symbols", name, "has %d bytes at %#x, and had %d at %#x",
				is.Size, is.Value, was.Size, was.Value)
		}
	}
}

func attributes(s *elf.Symbol) string {
	return fmt.Sprintf("%s %s %s in section %d", s.BindingName(), s.VisibilityName(), s.TypeName(), s.SectionIndex)
}

// isLimit reports whether a symbol is one of the linker's marks, such as _end, which follow the layout.
func isLimit(s *elf.Symbol) bool { return s.Type() == abi.STT_NOTYPE && s.Size == 0 }

func versioned(symbols *elf.SymbolTable, index int) string {
	return symbols.NameAt(index) + symbols.Versions().Suffix(index)
}

// collectSlots pairs the dynamic relocations by their places.
func (c *collector) collectSlots() {
	before, after := c.Old.Relocations(), c.New.Relocations()
	unpaired := 0
	for _, table := range after.OfKind(reloc.Dynamic) {
		unpaired += table.Len()
	}
	for _, table := range before.OfKind(reloc.Dynamic) {
		c.found = slices.Grow(c.found, table.Len())
		for was := range table.All() {
			if was.Type.Operand == reloc.Marker {
				continue
			}
			isInCode := c.IsInCode(was.Addr())
			c.writesCode = c.writesCode || isInCode
			if is, ok := after.DynamicAt(was.Addr()); ok {
				c.compareSlot(was, &is)
				unpaired--
			} else if !isInCode && !image.HoldsUnwinding(was.Section) {
				c.out.Addf(fault.ChangedLinkage, "relocations", "slot "+c.Old.Describe(was.Addr()),
					"the loader no longer fills it; the original has %s, of type %s", was.Name(), was.Type.Name)
			}
		}
	}
	for _, table := range after.OfKind(reloc.Dynamic) {
		if unpaired == 0 {
			break
		}
		for is := range table.All() {
			_, had := before.DynamicAt(is.Addr())
			if !had && is.Type.Operand != reloc.Marker && image.IsProgramData(c.Old.ELF.SectionAt(is.Addr())) {
				c.out.Addf(fault.ChangedLinkage, "relocations", is.Name(), "fills %s, which the original leaves alone",
					c.New.Describe(is.Addr()))
			}
		}
	}
}

func (c *collector) compareSlot(was, is *reloc.Relocation) {
	slot, size := was.Addr(), uint8(c.Old.ELF.WordSize)
	l := image.Reference{At: slot, Size: size, Kind: image.BySlot}
	if was.IsRelative() && is.IsRelative() && was.Type.Operand == is.Type.Operand {
		l.Old, l.New = c.Old.ELF.Word(uint64(was.Addend)), c.New.ELF.Word(uint64(is.Addend))
		if was.Type.Operand == reloc.Resolver || image.HoldsInitialisers(was.Section) {
			l.Kind = image.ByLoader
		}
		// An address just past the code, such as etext, may follow the code.
		if c.IsInCode(l.Old) {
			c.found = append(c.found, l)
		} else if l.New != l.Old && l.New != c.MovedWithSection(l.Old) && !c.IsInCode(l.Old-1) {
			fault.Misdirected(c.Files, fault.WrongTarget, l, l.Old).AddTo(c.out)
		}
		return
	}
	differs := was.Entry.Type != is.Entry.Type || was.Addend != is.Addend || was.HasSymbol != is.HasSymbol
	if !differs && was.HasSymbol {
		version := func(r *reloc.Relocation) string { return r.Table.Symbols().Versions().Suffix(int(r.Entry.Symbol)) }
		differs = was.SymbolName() != is.SymbolName() || version(was) != version(is)
	}
	spell := func(r *reloc.Relocation) string {
		return fmt.Sprintf("%s %s%+#x", r.Type.Name, r.SymbolName(), r.Addend)
	}
	if differs {
		found, wanted := spell(is), spell(was)
		c.out.Add(fault.ChangedLinkage, "relocations", func() finding.Place {
			return c.PlaceOf(l, "is filled by %s, and in the original by %s", found, wanted)
		})
		return
	}
	// Until a function is bound, its slot leads back into the PLT.
	l.Old, _ = c.Old.Number(slot, size, false)
	if l.New, _ = c.New.Number(slot, size, false); l.New != l.Old && was.Table.Overlaps(c.lazyTable()) && c.IsInCode(l.Old) {
		fault.Misdirected(c.Files, fault.WrongTarget, l, l.Old).AddTo(c.out)
	}
}

func (c *collector) lazyTable() (table elf.DynamicTable) {
	table.Addr, _ = c.Old.ELF.Dynamic().Value(abi.DT_JMPREL)
	table.Size, _ = c.Old.ELF.Dynamic().Value(abi.DT_PLTRELSZ)
	return table
}

// collectProbes pairs SystemTap's notes in their order. Each starts with the address of a no-op, the file's base and a semaphore.
func (c *collector) collectProbes() {
	size := c.Old.ELF.WordSize
	probes := func(f *elf.File) []elf.Note {
		notes, _ := f.Notes()
		return slices.DeleteFunc(slices.Clone(notes), func(n elf.Note) bool {
			return n.Owner != "stapsdt" || n.Type != 3 || len(n.Data) < 3*size
		})
	}
	before, after := probes(c.Old.ELF), probes(c.New.ELF)
	if len(before) > 0 && !slices.EqualFunc(before, after, func(a, b elf.Note) bool { return bytes.Equal(a.Data[size:], b.Data[size:]) }) {
		c.out.Addf(fault.LostTracing, "probes", ".note.stapsdt", "has %s, which are not the original's %d",
			finding.Count(len(after), "probe"), len(before))
		return
	}
	for i := range before {
		if old, now := c.Old.ELF.Order.Uint(before[i].Data[:size]), c.New.ELF.Order.Uint(after[i].Data[:size]); c.IsInCode(old) {
			c.found = append(c.found, image.Reference{Old: old, New: now, At: now, Kind: image.ByProbe})
		}
	}
}

// compareNoteOffsets requires the notes that hold a distance to lead where they did, even if they have moved.
func (c *collector) compareNoteOffsets() {
	targets := func(f *elf.File) (all []uint64) {
		notes, _ := f.Notes()
		for _, n := range notes {
			if n.HoldsOffset() && n.Section != nil {
				all = append(all, f.Word(n.Section.Addr+n.Offset+f.Order.Uint(n.Data)))
			}
		}
		return all
	}
	before, after := targets(c.Old.ELF), targets(c.New.ELF)
	for i := range min(len(before), len(after)) {
		if before[i] != after[i] {
			c.out.Addf(fault.ChangedData, "notes", "Crashpad's note", "leads to %s, and the original's to %s",
				c.New.Describe(after[i]), c.Old.Describe(before[i]))
		}
	}
}
