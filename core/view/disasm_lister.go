package view

import (
	abi "debug/elf"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
)

// lister makes the rows of a disassembly, for one thread. It decodes the bytes as the file stores
// them, so that in an object no private address shows in a text.
type lister struct {
	program *program.Program
	code    *flow.Code
	// speller is borrowed from spellers between start and finish.
	spellers  *sync.Pool
	speller   *disasm.Speller
	pages     disasm.Pages
	describer *relocDescriber
	naming    Naming
	demangled map[string]string
	// brief writes a target as its address if that is in the same function, and otherwise as its name.
	brief bool

	section  *elf.Section
	function *flow.Function
	part     *flow.Part
	// buffer holds the relocations of the addresses in window, and pending those that have not been passed.
	pending, buffer []reloc.Relocation
	window          flow.Range
	run             []isa.Located

	row  Instruction
	text []byte
	// name and isInside describe the row's target, and appendTarget is writeTarget, bound once.
	name         elf.Location
	isInside     bool
	appendTarget func([]byte) []byte
}

func newLister(p *program.Program, syntax isa.Syntax, naming Naming) *lister {
	arch := p.Code().Arch
	l := &lister{
		program: p, code: p.NamedCode(), spellers: spellersOf(p, arch.(isa.Printer), syntax),
		pages: disasm.NewPages(arch), run: make([]isa.Located, 64),
		describer: newRelocDescriber(p, naming), naming: naming, demangled: map[string]string{},
	}
	l.appendTarget = l.writeTarget
	return l
}

// spellersOf returns a pool of Spellers. The cache of one pays off only over many pieces of a list, or many members of an archive.
func spellersOf(p *program.Program, printer isa.Printer, syntax isa.Syntax) *sync.Pool {
	type dialect struct {
		printer isa.Printer
		syntax  isa.Syntax
	}
	return program.Pool(p, dialect{printer, syntax}, func() *disasm.Speller { return disasm.NewSpeller(printer, syntax) })
}

func (l *lister) start()  { l.speller = l.spellers.Get().(*disasm.Speller) }
func (l *lister) finish() { l.spellers.Put(l.speller) }

// maxDemangled bounds the names that a lister keeps.
const maxDemangled = 1 << 12

func (l *lister) spell(name string) string {
	if !l.naming.Demangle {
		return name
	}
	spelt, ok := l.demangled[name]
	if !ok {
		if len(l.demangled) == maxDemangled {
			clear(l.demangled)
		}
		spelt = l.naming.spell(name)
		l.demangled[name] = spelt
	}
	return spelt
}

// each yields a range of rows, with the flat address of each and of the row before it in its part, or its own.
func (l *lister) each(listing *disasm.Listing, from, to int, yield func(row *Instruction, at, previous uint64)) {
	l.start()
	defer l.finish()
	for _, run := range listing.From(from) {
		if run.First >= to {
			return
		}
		if run.IsData && run.First < from {
			run.Start += uint64(from-run.First) * disasm.DataRow
			run.First = from
		}
		if run.IsData {
			run.End = min(run.End, run.Start+uint64(to-run.First)*disasm.DataRow)
		}
		text, previous := l.enter(run.Range), run.Start
		var decoded []isa.Located
		for number, at := run.First, run.Start; number < to && len(text) > 0; number++ {
			in := isa.Instruction{Len: uint8(min(len(text), disasm.DataRow)), Flow: isa.Invalid}
			if !run.IsData {
				if len(decoded) == 0 {
					count, _ := isa.DecodeRun(l.code.Arch, l.run, text, at)
					decoded = l.run[:count]
				}
				in, decoded = decoded[0].Instruction, decoded[1:]
			}
			if number >= from {
				yield(l.next(text, at, in), at, previous)
			} else {
				l.pages.Next(text, at, in)
			}
			text, previous, at = text[in.Len:], at, at+uint64(in.Len)
		}
	}
}

// enter prepares for the instructions of a range that lies in one part or gap, and returns its bytes.
func (l *lister) enter(r flow.Range) []byte {
	l.section = l.code.File.SectionAt(r.Start)
	l.function, l.part = l.code.At(r.Start)
	l.pages.Forget()
	if r.Start < l.window.Start || r.End > l.window.End {
		l.readRelocations(r)
	}
	passed := sort.Search(len(l.buffer), func(i int) bool { return l.buffer[i].Addr() >= r.Start })
	l.pending = l.buffer[passed:]
	return l.code.Stored(r)
}

// leastWindow makes one search for relocations serve many short functions.
const leastWindow = 512

func (l *lister) readRelocations(r flow.Range) {
	file, relocations := l.code.File, l.program.Relocations()
	r.End = max(r.End, r.Start+min(leastWindow, l.section.End()-r.Start))
	l.window, l.buffer = r, l.buffer[:0]
	// A graph shows no relocations, and indexing the kept ones would double its cost.
	if offset := r.Start - l.section.Addr; !l.brief || file.IsObject() {
		for relocation := range relocations.Between(l.section, offset, offset+r.Size()) {
			l.buffer = append(l.buffer, *relocation)
		}
	}
	if d := file.Dynamic(); len(l.buffer) == 0 && (d.Has(abi.DT_TEXTREL) || d.HasFlag(abi.DT_FLAGS, uint64(abi.DF_TEXTREL))) {
		for relocation := range relocations.DynamicBetween(r.Start, r.End) {
			l.buffer = append(l.buffer, *relocation)
		}
	}
}

// next returns the row of the instruction that text starts with. The row is reused, and its Text too.
func (l *lister) next(text []byte, at uint64, in isa.Instruction) *Instruction {
	row, end := &l.row, at+uint64(in.Len)
	row.Section, row.Address, row.Bytes = l.section.Label, l.section.Address(at-l.section.Addr), text[:in.Len]
	row.Target, row.Relocations, l.name, l.isInside = nil, row.Relocations[:0], elf.Location{}, false
	relocated := false
	for ; len(l.pending) > 0 && l.pending[0].Addr() < end; l.pending = l.pending[1:] {
		if r := &l.pending[0]; r.Addr() >= at {
			row.Relocations = append(row.Relocations, Relocation{})
			described := &row.Relocations[len(row.Relocations)-1]
			l.describer.fill(described, r)
			if r.Table.Kind == reloc.Static && !relocated && namesOperand(r, in, at) {
				l.setTargetByRelocation(r, described, in, end)
				relocated = true
			}
		}
	}
	completed := l.pages.Next(text, at, in)
	switch {
	case relocated:
	case in.Use == isa.Page:
		row.target, row.Target = l.code.File.Address(in.Target), &row.target
	case in.Use != isa.NoField:
		l.setTarget(in.Target)
	case completed != 0 && !l.code.File.IsObject():
		l.setTarget(completed)
	}
	l.text = l.speller.Append(l.text[:0], text, in, int64(in.Target-end), l.appendTarget)
	if in.Use == isa.NoField && (row.Target != nil || l.name.Name != "") && (!relocated || l.brief) {
		l.text = l.writeTarget(append(l.text, disasm.Comment...))
	}
	row.Text = unsafe.String(unsafe.SliceData(l.text), len(l.text))
	return row
}

// namesOperand reports whether a relocation says what an instruction refers to. A type whose formula we do not know may only
// mark a sequence, or point at the other half of a pair.
func namesOperand(r *reloc.Relocation, in isa.Instruction, at uint64) bool {
	if in.Use == isa.NoField {
		return r.Type.Operand != reloc.Marker && r.Type.Operand != reloc.Uncomputed
	}
	return r.Type.Operand != reloc.Marker && r.Addr() <= at+uint64(in.Position/8)
}

func (l *lister) setTarget(target uint64) {
	l.row.target, l.row.Target = l.code.File.Address(target), &l.row.target
	f, part := l.function, l.part
	if part == nil || !part.Contains(target) {
		f, part = l.code.At(target)
	}
	if part != nil {
		l.name, l.isInside = elf.Location{Name: l.spell(l.code.PartName(part)), Offset: int64(target - part.Start)}, f == l.function
		return
	}
	if l.name = l.describer.target.at(target); strings.HasPrefix(l.name.Name, ".got") || l.name.Name == "_GLOBAL_OFFSET_TABLE_" {
		l.nameSlot(target)
	}
}

// nameSlot names a slot of the GOT after what the loader puts there.
func (l *lister) nameSlot(slot uint64) {
	if r, ok := l.program.Relocations().DynamicAt(slot); ok {
		var described Relocation
		if l.describer.fill(&described, &r); described.Target.Name != "" {
			l.name = elf.Location{Name: described.Target.String() + "@got"}
		}
	}
}

// setTargetByRelocation finds the target of an instruction in an object, whose fields mean nothing until they are relocated.
func (l *lister) setTargetByRelocation(r *reloc.Relocation, described *Relocation, in isa.Instruction, end uint64) {
	var beyond int64 // an immediate may lie between the field and the end, from which x86 measures
	if field := r.Type.Field; field != nil && field.Lead != 0 && in.Use != isa.NoField && in.Use != isa.Destination {
		beyond = int64(end-r.Addr()) - int64(field.Lead)
	}
	target, _ := r.Target()
	isHere := described.TargetAddress != nil
	isNamed := r.Symbol.IsFunction() && described.Target.Offset == 0 && !l.brief
	if l.name = described.Target; isHere && !r.Type.Operand.IsSlot() && (beyond != 0 || in.Use == isa.Destination && !isNamed) {
		l.setTarget(target + uint64(beyond))
		return
	}
	if l.name.Offset += beyond; r.Type.Operand.IsSlot() {
		l.name = elf.Location{Name: l.name.String() + "@got"}
	} else if isHere {
		l.row.target, l.row.Target = *described.TargetAddress, &l.row.target
	}
}

func (l *lister) writeTarget(b []byte) []byte {
	named := l.name.Name != "" && (!l.brief || !l.isInside)
	if a := l.row.Target; a != nil && (!named || !l.brief) {
		if a.Section == nil || a.Section == l.section {
			b = strconv.AppendUint(append(b, "0x"...), a.Number(), 16)
		} else {
			b = a.Append(b)
		}
		if named {
			b = append(b, ' ')
		}
	} else if !named {
		return append(b, "<unknown>"...)
	}
	if named {
		b = append(elf.AppendOffset(append(append(b, '<'), l.name.Name...), l.name.Offset), '>')
	}
	return b
}
