package disasm

import (
	abi "debug/elf"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// Row is an instruction, or a few bytes of data. A Lister reuses it, and the memory of its Text, for the next.
type Row struct {
	Section *elf.Section
	// Function and Part are nil in a gap between functions.
	Function *flow.Function
	Part     *flow.Part
	// At is the flat address. Previous is that of the row before it in its run, or else its own.
	At, Previous uint64
	Bytes        []byte
	Text         string
	// Target is the address that the instruction names, if that is in this file.
	Target *elf.Address
	// Relocations are those of its bytes.
	Relocations []reloc.Relocation
}

// Address is At as it is shown.
func (r *Row) Address() elf.Address { return r.Section.Address(r.At - r.Section.Addr) }

// Lister makes the rows of a disassembly, for one thread. It decodes the bytes as the file stores
// them, so that in an object no private address shows in a text.
type Lister struct {
	// Brief writes a target as its address if that is in the same function, and otherwise as its name.
	Brief bool

	demangles   bool
	code        *flow.Code
	relocations *reloc.Set
	spellers    *sync.Pool
	speller     *Speller
	pages       Pages
	addresses   naming.Addresses
	targets     *naming.Relocations
	demangled   map[string]string

	// buffer holds the relocations of the addresses in window, and pending those that have not been passed.
	pending, buffer []reloc.Relocation
	window          flow.Range
	decoded         [64]isa.Located

	row  Row
	text []byte
	// target, name and isInside describe the row's target, and appendTarget is writeTarget, bound once.
	target       elf.Address
	name         elf.Location
	isInside     bool
	appendTarget func([]byte) []byte
}

// NewLister returns a Lister. The code must have an Arch. spellers is a pool of *Speller for one syntax,
// since the cache of a Speller pays off only over many pieces of a list, or many members of an archive.
func NewLister(code *flow.Code, relocations *reloc.Set, spellers *sync.Pool, demangle bool) *Lister {
	l := &Lister{
		code: code, relocations: relocations, spellers: spellers, pages: NewPages(code.Arch),
		demangles: demangle, demangled: map[string]string{},
		addresses: naming.NewAddresses(code.File, demangle), targets: naming.NewRelocations(code.File, demangle),
	}
	l.appendTarget = l.writeTarget
	return l
}

// maxDemangled bounds the names that a Lister keeps.
const maxDemangled = 1 << 12

func (l *Lister) spell(name string) string {
	if !l.demangles {
		return name
	}
	spelt, ok := l.demangled[name]
	if !ok {
		if len(l.demangled) == maxDemangled {
			clear(l.demangled)
		}
		spelt = elf.Demangle(name)
		l.demangled[name] = spelt
	}
	return spelt
}

// Each yields a range of a listing's rows.
func (l *Lister) Each(listing *Listing, from, to int, yield func(*Row)) {
	l.speller = l.spellers.Get().(*Speller)
	defer l.spellers.Put(l.speller)
	for _, run := range listing.from(from) {
		if run.first >= to {
			return
		}
		if run.isData && run.first < from {
			run.Start += uint64(from-run.first) * dataRow
			run.first = from
		}
		if run.isData {
			run.End = min(run.End, run.Start+uint64(to-run.first)*dataRow)
		}
		text, previous := l.enter(run.Range), run.Start
		var decoded []isa.Located
		for number, at := run.first, run.Start; number < to && len(text) > 0; number++ {
			in := isa.Instruction{Len: uint8(min(len(text), dataRow)), Flow: isa.Invalid}
			if !run.isData {
				if len(decoded) == 0 {
					count, _ := isa.DecodeRun(l.code.Arch, l.decoded[:], text, at)
					decoded = l.decoded[:count]
				}
				in, decoded = decoded[0].Instruction, decoded[1:]
			}
			if number >= from {
				l.row.Previous = previous
				yield(l.next(text, at, in))
			} else {
				l.pages.Next(text, at, in)
			}
			text, previous, at = text[in.Len:], at, at+uint64(in.Len)
		}
	}
}

// enter prepares for the instructions of a range that lies in one part or gap, and returns its bytes.
func (l *Lister) enter(r flow.Range) []byte {
	l.row.Section = l.code.File.SectionAt(r.Start)
	l.row.Function, l.row.Part = l.code.At(r.Start)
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

func (l *Lister) readRelocations(r flow.Range) {
	file, relocations := l.code.File, l.relocations
	r.End = max(r.End, r.Start+min(leastWindow, l.row.Section.End()-r.Start))
	l.window, l.buffer = r, l.buffer[:0]
	// A graph shows no relocations, and indexing the kept ones would double its cost.
	if offset := r.Start - l.row.Section.Addr; !l.Brief || file.IsObject() {
		for relocation := range relocations.Between(l.row.Section, offset, offset+r.Size()) {
			l.buffer = append(l.buffer, *relocation)
		}
	}
	if d := file.Dynamic(); len(l.buffer) == 0 && (d.Has(abi.DT_TEXTREL) || d.HasFlag(abi.DT_FLAGS, uint64(abi.DF_TEXTREL))) {
		for relocation := range relocations.DynamicBetween(r.Start, r.End) {
			l.buffer = append(l.buffer, *relocation)
		}
	}
}

// next returns the row of the instruction that text starts with.
func (l *Lister) next(text []byte, at uint64, in isa.Instruction) *Row {
	row, end := &l.row, at+uint64(in.Len)
	row.At, row.Bytes, row.Target, l.name, l.isInside = at, text[:in.Len], nil, elf.Location{}, false
	for len(l.pending) > 0 && l.pending[0].Addr() < at {
		l.pending = l.pending[1:]
	}
	count, relocated := 0, false
	for ; count < len(l.pending) && l.pending[count].Addr() < end; count++ {
		if r := &l.pending[count]; r.Table.Kind == reloc.Static && !relocated && namesOperand(r, in, at) {
			l.setTargetByRelocation(r, in, end)
			relocated = true
		}
	}
	row.Relocations, l.pending = l.pending[:count], l.pending[count:]
	completed := l.pages.Next(text, at, in)
	switch {
	case relocated:
	case in.Use == isa.Page:
		l.setAddress(in.Target)
	case in.Use != isa.NoField:
		l.setTarget(in.Target)
	case completed != 0 && !l.code.File.IsObject():
		l.setTarget(completed)
	}
	l.text = l.speller.Append(l.text[:0], text, in, int64(in.Target-end), l.appendTarget)
	if in.Use == isa.NoField && (row.Target != nil || l.name.Name != "") && (!relocated || l.Brief) {
		l.text = l.writeTarget(append(l.text, comment...))
	}
	row.Text = unsafe.String(unsafe.SliceData(l.text), len(l.text))
	return row
}

func (l *Lister) setAddress(target uint64) {
	l.target, l.row.Target = l.code.File.Address(target), &l.target
}

// namesOperand reports whether a relocation says what an instruction refers to. A type whose formula we do not know may only
// mark a sequence, or point at the other half of a pair.
func namesOperand(r *reloc.Relocation, in isa.Instruction, at uint64) bool {
	if in.Use == isa.NoField {
		return r.Type.Operand != reloc.Marker && r.Type.Operand != reloc.Uncomputed
	}
	return r.Type.Operand != reloc.Marker && r.Addr() <= at+uint64(in.Position/8)
}

func (l *Lister) setTarget(target uint64) {
	l.setAddress(target)
	f, part := l.row.Function, l.row.Part
	if part == nil || !part.Contains(target) {
		f, part = l.code.At(target)
	}
	if part != nil {
		l.name, l.isInside = elf.Location{Name: l.spell(l.code.PartName(part)), Offset: int64(target - part.Start)}, f == l.row.Function
		return
	}
	if l.name = l.addresses.At(target); strings.HasPrefix(l.name.Name, ".got") || l.name.Name == "_GLOBAL_OFFSET_TABLE_" {
		l.nameSlot(target)
	}
}

// nameSlot names a slot of the GOT after what the loader puts there.
func (l *Lister) nameSlot(slot uint64) {
	if r, ok := l.relocations.DynamicAt(slot); ok {
		if name, _, _ := l.targets.Target(&r); name.Name != "" {
			l.name = elf.Location{Name: name.String() + "@got"}
		}
	}
}

// setTargetByRelocation finds the target of an instruction in an object, whose fields mean nothing until they are relocated.
func (l *Lister) setTargetByRelocation(r *reloc.Relocation, in isa.Instruction, end uint64) {
	var beyond int64 // an immediate may lie between the field and the end, from which x86 measures
	if field := r.Type.Field; field != nil && field.Lead != 0 && in.Use != isa.NoField && in.Use != isa.Destination {
		beyond = int64(end-r.Addr()) - int64(field.Lead)
	}
	name, target, isHere := l.targets.Target(r)
	isNamed := r.Symbol.IsFunction() && name.Offset == 0 && !l.Brief
	if l.name = name; isHere && !r.Type.Operand.IsSlot() && (beyond != 0 || in.Use == isa.Destination && !isNamed) {
		l.setTarget(target + uint64(beyond))
		return
	}
	if l.name.Offset += beyond; r.Type.Operand.IsSlot() {
		l.name = elf.Location{Name: l.name.String() + "@got"}
	} else if isHere {
		l.setAddress(target)
	}
}

func (l *Lister) writeTarget(b []byte) []byte {
	named := l.name.Name != "" && (!l.Brief || !l.isInside)
	if a := l.row.Target; a != nil && (!named || !l.Brief) {
		if a.Section == nil || a.Section == l.row.Section {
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
