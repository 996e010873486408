package compare

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// survey pairs the functions, and lists all that points into code from outside it, without the help of any graph.
// On the way it compares what else the loader acts on.
func (c *comparison) survey(out *finding.Collector) {
	c.surveySections()
	c.homes = make([]home, len(c.code.Functions))
	var kept []link
	c.together("pairing entry points", c.findIntact, func() { kept = c.keptWords() }, c.pairSymbols, func() {
		c.collectEntryPoints(out)
		c.collectExports(out)
		c.collectSlots(out)
		c.collectWords()
		c.collectProbes(out)
	})
	c.together("", c.settleHomes, func() { c.pointers = byTarget(c.pointers, kept) })
	c.sameCode = true
	for i, h := range c.homes {
		c.sameCode = c.sameCode && h.intact && h.entry == c.code.Functions[i].Entry()
	}
}

// together runs some long jobs, and shares out the work on ranges of functions to whichever threads come free.
func (c *comparison) together(stage string, functions func(from, to int), jobs ...func()) {
	c.new.Env.Each(stage, len(jobs)+(len(c.homes)+jobSize-1)/jobSize, func(_, job int) {
		if from := (job - len(jobs)) * jobSize; from >= 0 {
			functions(from, min(from+jobSize, len(c.homes)))
		} else {
			jobs[job]()
		}
	})
}

func byTarget(first, second []link) []link {
	count := len(first) + len(second)
	at := func(i int) *link {
		if i < len(first) {
			return &first[i]
		}
		return &second[i-len(first)]
	}
	targets, order := make([]uint64, count), make([]uint32, count)
	for i := range count {
		targets[i], order[i] = at(i).old, uint32(i)
	}
	radix.Sort(targets, order)
	sorted := make([]link, count)
	for i, from := range order {
		sorted[i] = *at(int(from))
	}
	return sorted
}

func (c *comparison) collectEntryPoints(out *finding.Collector) {
	before, after := c.old.ELF, c.new.ELF
	if c.isInCode(before.Entry) {
		c.pointers = append(c.pointers, link{old: before.Entry, new: after.Entry, via: viaEntryPoint})
	}
	for _, tag := range []abi.DynTag{abi.DT_INIT, abi.DT_FINI} {
		was, had := before.Dynamic().Value(tag)
		is, has := after.Dynamic().Value(tag)
		name := elf.TagName(before.Machine, tag)
		switch {
		case had && has:
			row := slices.IndexFunc(after.Dynamic().Entries, func(e elf.DynamicEntry) bool { return e.Tag == tag })
			slot := after.Segment(abi.PT_DYNAMIC).Addr + uint64((2*row+1)*after.WordSize)
			c.pointers = append(c.pointers, link{old: was, new: is, at: slot, size: uint8(after.WordSize), via: viaLoader})
		case had:
			out.Addf(changedLinkage, "initialisers", name, "is missing; the original's is %s", c.old.name(was))
		case has && !c.onlyInserts(is):
			out.Addf(notVerified, "it is new", name, "runs %s, and the original has none", c.new.name(is))
		}
	}
}

// onlyInserts reports whether the function at an address is a harmless sequence and a return.
func (c *comparison) onlyInserts(address uint64) bool {
	if c.machine == nil {
		return false
	}
	reader := newSequenceReader(c)
	s, ok := reader.read(c.settle(c.new, address))
	end := c.settle(c.new, s.end)
	return ok && s.suitsEntry() && len(c.new.code(end)) > 0 && c.machine.Decode(c.new.code(end), end).Flow == isa.Return
}

func (c *comparison) collectExports(out *finding.Collector) {
	before, after := c.old.ELF.DynamicSymbols(), c.new.ELF.DynamicSymbols()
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
			out.Addf(changedLinkage, "dynamic symbols", name, "is missing")
			continue
		}
		is := after.At(k)
		switch isCode := was.Type() != abi.STT_TLS && !was.IsAbsolute() && c.isInCode(was.Value) && was.Value != 0; {
		case was.Info != is.Info || was.Other != is.Other || was.IsUndefined() != is.IsUndefined():
			out.Addf(changedLinkage, "dynamic symbols", name, "is %s %s %s in section %d, and was %s %s %s in section %d",
				is.BindingName(), is.VisibilityName(), is.TypeName(), is.SectionIndex, was.BindingName(), was.VisibilityName(), was.TypeName(), was.SectionIndex)
		case isCode && was.Type() == abi.STT_GNU_IFUNC:
			c.pointers = append(c.pointers, link{old: was.Value, new: is.Value, at: uint64(k), via: viaResolver})
		case isCode:
			c.pointers = append(c.pointers, link{old: was.Value, new: is.Value, at: uint64(k), via: viaExport})
		case was.Value != is.Value && is.Value != c.movedWithSection(was.Value) && !isLimit(&was) || was.Type() == abi.STT_OBJECT && was.Size != is.Size:
			out.Addf(changedLinkage, "dynamic symbols", name, "has %d bytes at %#x, and had %d at %#x", is.Size, is.Value, was.Size, was.Value)
		}
	}
}

// isLimit reports whether a symbol is one of the linker's marks, such as _end, which follow the layout.
func isLimit(s *elf.Symbol) bool { return s.Type() == abi.STT_NOTYPE && s.Size == 0 }

func versioned(symbols *elf.SymbolTable, index int) string {
	return symbols.NameAt(index) + symbols.Versions().Suffix(index)
}

// collectSlots pairs the dynamic relocations by their places.
func (c *comparison) collectSlots(out *finding.Collector) {
	before, after := c.old.Relocations(), c.new.Relocations()
	unpaired := 0
	for _, table := range after.OfKind(reloc.Dynamic) {
		unpaired += table.Len()
	}
	for _, table := range before.OfKind(reloc.Dynamic) {
		c.pointers = slices.Grow(c.pointers, table.Len())
		for was := range table.All() {
			if was.Type.Operand == reloc.Marker {
				continue
			}
			isInCode := c.isInCode(was.Addr())
			c.patchesCode = c.patchesCode || isInCode
			if is, ok := after.DynamicAt(was.Addr()); ok {
				c.compareSlot(was, &is, out)
				unpaired--
			} else if !isInCode && !holdsUnwinding(was.Section) {
				out.Addf(changedLinkage, "relocations", "slot "+c.old.name(was.Addr()), "the loader no longer fills it; the original has %s, of type %s", was.Name(), was.Type.Name)
			}
		}
	}
	for _, table := range after.OfKind(reloc.Dynamic) {
		if unpaired == 0 {
			break
		}
		for is := range table.All() {
			if _, had := before.DynamicAt(is.Addr()); !had && is.Type.Operand != reloc.Marker && isProgramData(c.old.ELF.SectionAt(is.Addr())) {
				out.Addf(changedLinkage, "relocations", is.Name(), "fills %s, which the original leaves alone", c.new.name(is.Addr()))
			}
		}
	}
}

func (c *comparison) compareSlot(was, is *reloc.Relocation, out *finding.Collector) {
	slot, size := was.Addr(), uint8(c.old.ELF.WordSize)
	if was.IsRelative() && is.IsRelative() && was.Type.Operand == is.Type.Operand {
		l := link{old: c.old.ELF.Word(uint64(was.Addend)), new: c.new.ELF.Word(uint64(is.Addend)), at: slot, size: size, via: viaSlot}
		if was.Type.Operand == reloc.Resolver || isCalledByLoader(was.Section) {
			l.via = viaLoader
		}
		if c.isInCode(l.old) {
			c.pointers = append(c.pointers, l)
		} else if l.new != l.old && l.new != c.movedWithSection(l.old) && !c.endsCode(l.old) {
			f := c.misled(wrongTarget, l, l.old)
			out.Add(f.rule, f.cause, f.describe)
		}
		return
	}
	differs := was.Entry.Type != is.Entry.Type || was.Addend != is.Addend || was.HasSymbol != is.HasSymbol
	if !differs && was.HasSymbol {
		differs = was.SymbolName() != is.SymbolName() ||
			was.Table.Symbols().Versions().Suffix(int(was.Entry.Symbol)) != is.Table.Symbols().Versions().Suffix(int(is.Entry.Symbol))
	}
	spell := func(r *reloc.Relocation) string {
		return fmt.Sprintf("%s %s%+#x", r.Type.Name, r.SymbolName(), r.Addend)
	}
	l := link{at: slot, size: size, via: viaSlot}
	if differs {
		found, wanted := spell(is), spell(was)
		out.Add(changedLinkage, "relocations", func() finding.Place { return c.placeOf(l, "is filled by %s, and in the original by %s", found, wanted) })
		return
	}
	// Until a function is bound, its slot leads back into the PLT.
	l.old, _ = c.old.number(slot, size, false)
	if l.new, _ = c.new.number(slot, size, false); l.new != l.old && was.Table.Overlaps(c.lazyTable()) && c.isInCode(l.old) {
		f := c.misled(wrongTarget, l, l.old)
		out.Add(f.rule, f.cause, f.describe)
	}
}

func (c *comparison) lazyTable() (table elf.DynamicTable) {
	table.Addr, _ = c.old.ELF.Dynamic().Value(abi.DT_JMPREL)
	table.Size, _ = c.old.ELF.Dynamic().Value(abi.DT_PLTRELSZ)
	return table
}

// endsCode reports whether an address is just past a section of code, as that of etext is.
func (c *comparison) endsCode(address uint64) bool { return c.isInCode(address - 1) }

func isCalledByLoader(s *elf.Section) bool {
	return s != nil && (s.Type == abi.SHT_INIT_ARRAY || s.Type == abi.SHT_FINI_ARRAY || s.Type == abi.SHT_PREINIT_ARRAY || s.Name == ".ctors" || s.Name == ".dtors")
}

func holdsUnwinding(s *elf.Section) bool {
	return s != nil && (strings.HasPrefix(s.Name, ".eh_frame") || strings.HasPrefix(s.Name, ".gcc_except_table") || s.Name == ".sframe")
}

// collectProbes pairs SystemTap's notes in their order. Each starts with the address of a no-op, the file's base and a semaphore.
func (c *comparison) collectProbes(out *finding.Collector) {
	size := c.old.ELF.WordSize
	probes := func(f *elf.File) []elf.Note {
		notes, _ := f.Notes()
		return slices.DeleteFunc(slices.Clone(notes), func(n elf.Note) bool { return n.Owner != "stapsdt" || n.Type != 3 || len(n.Data) < 3*size })
	}
	before, after := probes(c.old.ELF), probes(c.new.ELF)
	if len(before) > 0 && !slices.EqualFunc(before, after, func(a, b elf.Note) bool { return bytes.Equal(a.Data[size:], b.Data[size:]) }) {
		out.Addf(lostExtra, "probes", ".note.stapsdt", "has %s, which are not the original's %d", finding.Count(len(after), "probe"), len(before))
		return
	}
	for i := range before {
		l := link{old: c.old.ELF.Order.Uint(before[i].Data[:size]), new: c.new.ELF.Order.Uint(after[i].Data[:size]), via: viaProbe}
		if l.at = l.new; c.isInCode(l.old) {
			c.pointers = append(c.pointers, l)
		}
	}
}
