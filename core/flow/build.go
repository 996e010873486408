package flow

import (
	"slices"

	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// MaxFunctionSize bounds a function that gets a graph, which takes up to bytesPerByte
// for each byte of code. The largest in cc1 is a few hundred KiB.
const MaxFunctionSize = 16 << 20

const bytesPerByte = 60

// none is the index of no instruction.
const none = -1

// link is what the builder knows of one instruction.
type link struct {
	// to is the instruction that a branch leads to, and pad the one that an exception does.
	to, pad int32
	// block is the block that the instruction starts.
	block int32
	// leader means that something other than the previous instruction leads here.
	leader bool
	// stops means that the next in Graph.Instructions does not follow this one.
	stops bool
	exit  Exit
	roles Roles
}

// Builder builds graphs, and reuses its memory for each. It is for one thread.
type Builder struct {
	Graph
	code  *Code
	links []link
	// indexAt maps an offset in the first part to an instruction. It is never cleared, so a hit must be verified.
	indexAt []int32
	// notable lists the instructions that branch or have a PC-relative field, and lasts those that no other follows.
	// A pass over a list costs a fraction of one that must ask each instruction.
	notable, lasts []int32
	// text is the bytes of the first part, which starts at entry.
	text  []byte
	entry uint64
	// isRough means that the bytes are taken as stored, without relocations.
	isRough bool
	lsda    unwind.LSDA
	solver  solver
	// pending and followed are the memory of markUnreachable.
	pending  []int32
	followed []bool
}

// NewBuilder returns a builder. The code must have an Arch.
func (c *Code) NewBuilder() *Builder { return &Builder{code: c} }

// Graph builds the graph of one function. To build many, use a Builder.
func (c *Code) Graph(f *Function) *Graph { return c.NewBuilder().Build(f) }

// Build returns a function's graph, which is valid until the next call.
func (b *Builder) Build(f *Function) *Graph {
	if b.read(f) {
		if b.link(); b.solver.markTablesAsData() {
			b.decode()
			b.link()
		}
		b.formBlocks()
	}
	return &b.Graph
}

// link finds where each instruction leads.
func (b *Builder) link() {
	b.Tables, b.Labels, b.Doubts = b.Tables[:0], b.Labels[:0], b.Doubts[:0]
	b.linkBranches()
	b.linkLandingPads()
	b.solver.resolve(b)
}

// DataOf returns the data in a function, as far as that is known without following its jumps. It is valid until the next call.
func (b *Builder) DataOf(f *Function) []Range {
	// An object's relocations take most of the time, and matter only where the stored bytes look odd.
	b.isRough = b.code.File.IsObject()
	if b.read(f); b.isRough && b.looksMixed() {
		b.isRough = false
		b.read(f)
	}
	b.isRough = false
	return b.Data
}

// read finds a function's instructions and data, and reports whether it could.
func (b *Builder) read(f *Function) bool {
	b.Graph = Graph{
		Function: f, Instructions: b.Instructions[:0], Blocks: b.Blocks[:0], Tables: b.Tables[:0],
		Labels: b.Labels[:0], Data: b.Data[:0], Doubts: b.Doubts[:0], edges: b.edges[:0],
	}
	if b.notable = b.notable[:0]; f.Size() > MaxFunctionSize {
		b.doubt(TooLarge, f.Entry(), 0)
		return false
	}
	if size := bytesPerByte * f.Size(); size > MaxFunctionSize { // not kept, so it only has to fit
		b.code.File.Env.Budget.Need("the graph of "+b.code.Name(f), size)
		b.code.File.Env.Budget.Release(size)
	}
	if b.text = b.bytes(f.Parts[0].Range); len(b.text) == 0 {
		b.doubt(NoCode, f.Entry(), 0)
		return false
	}
	for i := range f.Parts {
		b.Data = append(b.Data, b.code.DataIn(f.Parts[i].Range)...)
	}
	if b.decode(); !b.isRough && b.looksMixed() {
		b.separateData()
	}
	return true
}

func (b *Builder) doubt(reason Reason, at, target uint64) {
	b.Doubts = append(b.Doubts, Doubt{reason, at, target})
}

// decode reads the parts from end to end, around what is known to be data.
func (b *Builder) decode() {
	b.Instructions, b.lasts, b.Data = b.Instructions[:0], b.lasts[:0], union(b.Data)
	for i := range b.Function.Parts {
		eachOutside(b.Function.Parts[i].Range, b.Data, func(r Range) {
			before := len(b.Instructions)
			if b.Instructions = b.appendDecoded(b.Instructions, r); len(b.Instructions) == before {
				return
			} else if before > 0 && b.Instructions[before-1].End() == r.Start {
				b.lasts = b.lasts[:len(b.lasts)-1]
			}
			b.lasts = append(b.lasts, int32(len(b.Instructions)-1))
		})
	}
	b.index()
}

func (b *Builder) bytes(r Range) []byte {
	if b.isRough {
		return b.code.Stored(r)
	}
	return b.code.Bytes(r)
}

func (b *Builder) appendDecoded(list []Instruction, r Range) []Instruction {
	const usualLength = 4
	for text := b.bytes(r); len(text) > 0; {
		list = slices.Grow(list, len(text)/usualLength+1)
		run := list[len(list):cap(list)]
		count, size := isa.DecodeRun(b.code.Arch, run, text, r.Start)
		if !b.isRough {
			b.code.relocate(run[:count])
		}
		list, text, r.Start = list[:len(list)+count], text[size:], r.Start+uint64(size)
	}
	return list
}

func (b *Builder) index() {
	entry, count := b.Function.Entry(), 0
	indexAt := slices.Grow(b.indexAt[:0], len(b.text))[:len(b.text)]
	notable := slices.Grow(b.notable[:0], len(b.Instructions))[:len(b.Instructions)]
	for i := range b.Instructions {
		in := &b.Instructions[i]
		if offset := in.Address - entry; offset < uint64(len(indexAt)) {
			indexAt[offset] = int32(i)
		}
		notable[count] = int32(i)
		count += (int(in.Flow) | int(in.Use) + 0xff) >> 8 // 1 unless both are 0, without a branch
	}
	b.entry, b.indexAt, b.notable = entry, indexAt, notable[:count]
}

// find returns the instruction that starts at an address, or none.
func (b *Builder) find(address uint64) int32 {
	i := int32(none)
	if offset := address - b.entry; offset < uint64(len(b.indexAt)) {
		i = b.indexAt[offset]
	} else if len(b.Function.Parts) > 1 {
		i = int32(b.InstructionAt(address))
	}
	if uint(i) < uint(len(b.Instructions)) && b.Instructions[i].Address == address {
		return i
	}
	return none
}

// holds reports whether an address lies in one of the function's parts.
func (b *Builder) holds(address uint64) bool {
	if b.Function.Parts[0].Contains(address) {
		return true
	} else if len(b.Function.Parts) == 1 {
		return false
	}
	f, _ := b.code.At(address)
	return f == b.Function
}

func (b *Builder) linkBranches() {
	b.links = slices.Grow(b.links[:0], len(b.Instructions))[:len(b.Instructions)]
	for i := range b.links {
		b.links[i] = link{to: none, pad: none}
	}
	for _, i := range b.lasts {
		b.links[i].stops, b.links[i].exit = true, RunsOn
	}
	for _, i := range b.notable {
		if b.Instructions[i].Flow != isa.Next {
			b.linkBranch(int(i))
		}
	}
	b.enter(b.Function.Entry(), Entry)
	if !b.Function.Parts[0].hasInnerEntry {
		return
	}
	for _, n := range b.code.namesIn(Range{b.Function.Entry() + 1, b.Function.Parts[0].End}) {
		if n.isCallable() {
			b.enter(n.address, Entry)
		}
	}
}

func (b *Builder) linkBranch(i int) {
	in, l := &b.Instructions[i], &b.links[i]
	isLast := l.stops
	if !in.Flow.Continues() {
		l.stops, l.exit = true, Stays
	}
	switch in.Flow {
	case isa.Call, isa.IndirectCall:
		if in.Flow == isa.Call && in.Target-in.Address <= uint64(in.Len) && !isLast && in.Target != b.Function.Entry() {
			return // it reads its own address, or is a linker's call of an undefined weak symbol
		} else if in.Flow == isa.Call && in.Target != b.Function.Entry() && b.holds(in.Target) {
			b.enter(in.Target, Entry) // a subroutine or a retpoline, in hand-written code
		} else if isLast && !b.callsAndGoesOn(in) || !b.code.returnsTo(in) {
			l.stops, l.exit = true, NoReturn
		}
	case isa.Jump, isa.Branch:
		if b.holds(in.Target) {
			l.to = b.lead(in.Address, in.Target)
		} else if !b.endsPart(in) {
			l.exit = TailCall
		} else if in.Flow == isa.Jump {
			l.exit = Traps
		}
	case isa.IndirectJump:
		l.exit = Unresolved
	case isa.Return, isa.ConditionalReturn:
		if l.exit = Returns; len(b.Data) == 0 {
			b.code.noteReturn(b.Function)
		}
	case isa.Trap:
		isFiller := isLast || i > 0 && (b.links[i-1].stops || b.Instructions[i-1].Flow.IsCall()) || b.Instructions[i+1].Flow == isa.Trap
		if l.stops = isFiller || !in.Marks.Has(isa.Resumes); l.stops {
			l.exit = Traps
		}
	case isa.Invalid:
		l.exit = Traps
	}
}

func (b *Builder) callsAndGoesOn(call *Instruction) bool {
	_, part := b.code.At(call.Address)
	return b.code.mayCallAndGoOn(call, part) && b.code.returnsTo(call)
}

// endsPart reports whether a branch goes to the empty block that a compiler leaves at the end of a part
// for __builtin_unreachable. If there is code at that place, it is a tail call.
func (b *Builder) endsPart(in *Instruction) bool {
	return b.holds(in.Target-1) && b.code.IsVacant(in.Target)
}

// lead makes a leader of the target of a branch at an address, and returns it. If that is no
// instruction it returns none, or, for a skipped prefix, the instruction that has the prefix.
func (b *Builder) lead(at, target uint64) int32 {
	i := b.find(target)
	if i == none {
		reason := IntoData
		if around := b.InstructionAt(target); around >= 0 {
			if reason = IntoInstruction; b.code.SkipsPrefix(&b.Instructions[around], target) {
				reason, i = OverPrefix, int32(around)
			}
		}
		b.doubt(reason, at, target)
	}
	if i != none {
		b.links[i].leader = true
	}
	return i
}

// SkipsPrefix reports whether an address inside an instruction starts another with the same end.
func (c *Code) SkipsPrefix(around *Instruction, address uint64) bool {
	if around.Flow != isa.Next || address != around.Address+1 {
		return false
	}
	rest := c.Arch.Decode(c.Bytes(Range{address, around.End()}), address)
	return rest.Flow == isa.Next && rest.Len == around.Len-1 && rest.Len > 1
}

func (b *Builder) enter(address uint64, role Roles) {
	if i := b.find(address); i != none {
		b.links[i].leader = true
		b.links[i].roles |= role
	}
}

// eachCallSite yields the call sites of the function that have a landing pad.
func (b *Builder) eachCallSite(yield func(site *unwind.CallSite)) (damaged bool) {
	for _, part := range b.Function.Parts {
		if !part.hasLSDA {
			continue
		}
		first := b.code.FDE(part.Start)
		if first == nil {
			continue
		}
		table := first.Table()
		for _, index := range table.Within(part.Start, part.End) {
			if fde := &table.FDEs[index]; fde.LSDA != 0 {
				damaged = b.lsda.Read(fde) != nil || damaged
				for i := range b.lsda.CallSites {
					if site := &b.lsda.CallSites[i]; site.LandingPad != 0 && part.Contains(site.Start) {
						yield(site)
					}
				}
			}
		}
	}
	return damaged
}

func (b *Builder) linkLandingPads() {
	var previous Range
	damaged := b.eachCallSite(func(site *unwind.CallSite) {
		if previous.Contains(site.Start) { // the personality routine takes the first that matches
			return
		}
		previous = Range{site.Start, max(site.Start, site.End)}
		if !b.holds(site.LandingPad) {
			b.doubt(ForeignLandingPad, site.Start, site.LandingPad)
		} else if pad := b.lead(site.Start, site.LandingPad); pad != none {
			b.links[pad].roles |= LandingPad
			b.linkCallSite(previous, pad)
		}
	})
	if damaged {
		b.doubt(DamagedExceptionTable, b.Function.Entry(), 0)
	}
}

// linkCallSite gives a pad to the calls in a range. If there are none, as under
// -fnon-call-exceptions, the last instruction stands for all that may fault.
func (b *Builder) linkCallSite(site Range, pad int32) {
	i, last, hasCall := b.find(site.Start), int32(none), false
	if i == none {
		i = int32(b.InstructionAt(site.Start))
	}
	for ; i != none && int(i) < len(b.Instructions) && site.Contains(b.Instructions[i].End()-1); i++ {
		if b.Instructions[i].Flow.IsCall() {
			b.links[i].pad, hasCall = pad, true
		} else if b.Instructions[i].Flow != isa.IndirectJump {
			last = i
		}
	}
	if !hasCall && last != none {
		b.links[last].pad = pad
	}
}
