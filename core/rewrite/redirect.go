package rewrite

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// redirect changes the address that an instruction of a moved function names: that of a label, of a table that is
// copied, or, as a plain number, of another function. Its offset is that in the instruction, and a place in the code is a node.
type redirect struct {
	Fixup
	instruction int32
	namesItself bool
}

func (b *builder) redirectsFrom(instruction int32) []redirect {
	if len(b.redirects) == 0 {
		return nil
	}
	first, _ := slices.BinarySearchFunc(b.redirects, instruction, func(r redirect, i int32) int { return int(r.instruction - i) })
	return b.redirects[first:]
}

// findRedirects accounts for every address inside the function that code forms or data holds.
func (b *builder) findRedirects() error {
	b.redirects = b.redirects[:0]
	for _, step := range [...]func() error{b.vetLabels, b.planTables, b.redirectFields, b.redirectNumbers, b.vetReferrers} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) failAt(what string, address uint64) error {
	return fmt.Errorf("%s, at %s", what, b.code.Describe(address))
}

// vetLabels makes sure that labels serve computed gotos only. Any other use may depend on their order or their distance.
func (b *builder) vetLabels() error {
	g := b.g
	if len(g.Labels) > 0 {
		isGoto := func(block flow.Block) bool {
			return block.Dispatch == flow.AnyLabel || block.Dispatch >= 0 && g.Tables[block.Dispatch].HoldsLabels
		}
		if !b.trustsRelocations {
			return errLabelsTaken
		} else if !slices.ContainsFunc(g.Blocks, isGoto) {
			return b.failAt("an address inside it is taken, and not for a jump", g.Labels[0].From)
		}
	}
	for _, held := range b.innerOf(g.Function) {
		if _, isLabel := slices.BinarySearchFunc(g.Labels, held, compareLabels); isLabel || b.holdsCode(held.From) || b.tableHolding(held.From) >= 0 {
			continue
		}
		from, at := b.file.SectionAt(held.From), g.InstructionAt(held.Address)
		if b.blockAt(held.Address) >= 0 || at >= 0 && g.Instructions[at].Address == held.Address && (from == nil || !from.IsCode()) {
			return b.failAt("something that is none of its tables points inside it", held.From)
		}
	}
	return nil
}

func compareLabels(x, y flow.Label) int {
	return cmp.Or(cmp.Compare(x.Address, y.Address), cmp.Compare(x.From, y.From))
}

// aimFor returns the new place of what the function names by an address. It is false for what does not move with it.
func (b *builder) aimFor(address uint64, isRead bool) (aim Fixup, ok bool) {
	for i := range b.body.tables {
		switch t, old := &b.body.tables[i], &b.g.Tables[i]; {
		case t.isCopy && (address == t.address || isRead && old.Range().Contains(address)):
			return Fixup{Base: ownTables, Addend: t.offset + address - t.address}, true
		case t.origin == ownCode && address == old.Base && !isRead:
			return Fixup{Base: ownCode, Addend: t.base}, true
		}
	}
	if isRead || address == b.g.Function.Entry() || !b.holdsCode(address) {
		return aim, false
	}
	if block := b.blockAt(address); block >= 0 && b.g.Blocks[block].Roles.Has(flow.Labelled) {
		return Fixup{Base: ownCode, Addend: uint64(block)}, true
	}
	return aim, false
}

func (b *builder) isInner(address uint64) bool {
	return address != b.g.Function.Entry() && b.holdsCode(address)
}

const strayAddress = "it takes an address inside itself that is no label"

// redirectFields covers addresses that are formed from the instruction's own.
func (b *builder) redirectFields() error {
	var pages []uint64
	for i := range b.g.Instructions {
		switch in := &b.g.Instructions[i]; in.Use {
		case isa.Address, isa.Memory:
			if aim, ok := b.aimFor(in.Target, in.Use == isa.Memory); ok {
				b.redirects = append(b.redirects, redirect{aim, int32(i), in.Target == in.Address && int(aim.Addend) >= len(b.g.Blocks)})
			} else if b.isInner(in.Target) {
				return b.failAt(strayAddress, in.Address)
			}
		case isa.Page:
			if b.movesWithin(flow.Range{Start: in.Target, End: in.Target + pageSize}) && !slices.Contains(pages, in.Target) {
				pages = append(pages, in.Target)
			}
		}
	}
	if len(pages) == 0 {
		return nil
	}
	return b.redirectPairs(pages)
}

// pageSize is that of isa.Page.
const pageSize = 4096

// movesWithin reports whether a range has any of the function's code or of its copied tables.
func (b *builder) movesWithin(r flow.Range) bool {
	overlaps := func(other flow.Range) bool { return other.Start < r.End && r.Start < other.End }
	for i := range b.body.tables {
		if b.body.tables[i].isCopy && overlaps(b.g.Tables[i].Range()) {
			return true
		}
	}
	return slices.ContainsFunc(b.g.Function.Parts, func(p flow.Part) bool { return overlaps(p.Range) })
}

// redirectPairs covers addresses that a Page and a later instruction form. A compiler
// gives each symbol a Page of its own, so all that complete one must agree on their target.
func (b *builder) redirectPairs(pages []uint64) error {
	finder := sourceFinder{builder: b}
	aimed := map[int32]Fixup{}
	var effects isa.Effects
	for i := range b.g.Instructions {
		in := &b.g.Instructions[i]
		register, low, isRead, ok := completion(b.encoder, b.bytesAt(in.Address), &effects)
		for _, page := range pages {
			if !ok {
				break
			}
			aim, moves := b.aimFor(page+low, isRead)
			if !moves && (isRead || !b.isInner(page+low)) {
				continue
			}
			sources, isWhole := finder.find(int32(i), register)
			if !slices.ContainsFunc(sources, func(s int32) bool { return b.g.Instructions[s].Target == page }) {
				continue
			} else if !moves {
				return b.failAt(strayAddress, in.Address)
			}
			for _, source := range sources {
				known, isKnown := aimed[source]
				if !isWhole || b.g.Instructions[source].Target != page || isKnown && known != aim {
					return b.failAt("the page of an address that moves cannot be told from others", in.Address)
				} else if !isKnown {
					aimed[source], b.redirects = aim, append(b.redirects, redirect{Fixup: aim, instruction: source})
				}
			}
			aim.Field = Low
			b.redirects = append(b.redirects, redirect{Fixup: aim, instruction: int32(i)})
		}
	}
	return nil
}

// completion reports whether an instruction can complete a Page: which register it takes that from, and what it adds.
func completion(encoder isa.Encoder, code []byte, effects *isa.Effects) (register isa.Register, low uint64, isRead, ok bool) {
	var scratch [4]byte
	if copy(scratch[:], code) < len(scratch) || !encoder.SetLow(scratch[:], 0) {
		return 0, 0, false, false
	}
	encoder.Effects(code, 0, effects)
	for _, step := range effects.Steps() {
		if (step.Operation == isa.Sum || step.Operation == isa.Load) && step.Base < isa.Stack && step.Constant < pageSize {
			return step.Base, step.Constant, step.Operation == isa.Load, true
		}
	}
	return 0, 0, false, false
}

// redirectNumbers covers addresses that code holds as plain numbers, as it may in a file that is loaded at a fixed address.
func (b *builder) redirectNumbers() error {
	if !b.isFixed {
		return nil
	}
	for _, part := range b.g.Function.Parts {
		for _, n := range b.numbersIn(part.Range) {
			if i := b.g.InstructionAt(n.from); i >= 0 && !b.isInner(n.to) {
				offset := uint32(n.from - b.g.Instructions[i].Address)
				b.redirects = append(b.redirects, redirect{Fixup: Fixup{offset, n.field, pointer, n.to}, instruction: int32(i)})
			}
		}
	}
	for _, held := range b.innerOf(b.g.Function) {
		if b.holdsCode(held.From) && b.holdsCode(held.Address) && !b.redirectNumber(held.From, held.Address) {
			return b.failAt(strayAddress, held.From)
		}
	}
	for i := range b.g.Tables {
		for _, from := range b.g.Tables[i].Referrers {
			b.redirectNumber(from, b.g.Tables[i].Address)
		}
	}
	return nil
}

// redirectNumber looks for an address that moves in the instruction at a place, and reports whether it found it.
func (b *builder) redirectNumber(place, address uint64) bool {
	i := b.g.InstructionAt(place)
	in := &b.g.Instructions[i]
	aim, moves := b.aimFor(address, false)
	at := bytes.Index(b.bytesAt(in.Address)[1:in.Len], b.file.Order.Append(nil, 4, address))
	if !moves || at < 0 || address>>31 != 0 {
		return false
	}
	aim.Offset, aim.Field = uint32(at+1), absolute32
	b.redirects = append(b.redirects, redirect{Fixup: aim, instruction: int32(i)})
	return true
}

// vetReferrers makes sure that each instruction which, by the graph, comes to an address that moves,
// has been redirected, or gets the address whole from a register.
func (b *builder) vetReferrers() error {
	slices.SortStableFunc(b.redirects, func(x, y redirect) int { return int(x.instruction - y.instruction) })
	isCovered := func(from uint64) bool {
		i := int32(b.g.InstructionAt(from))
		if own := b.redirectsFrom(i); len(own) > 0 && own[0].instruction == i {
			return true
		}
		var effects isa.Effects
		b.encoder.Effects(b.bytesAt(from), from, &effects)
		return !slices.ContainsFunc(effects.Steps(), func(s isa.Step) bool { return s.Operation == isa.Insert || s.Operation == isa.Sum && s.Constant != 0 })
	}
	for _, label := range b.g.Labels {
		if b.holdsCode(label.From) && !isCovered(label.From) {
			return b.failAt("it forms the address of a label in a way that cannot be changed", label.From)
		}
	}
	for i := range b.body.tables {
		t := &b.body.tables[i]
		for _, from := range b.g.Tables[i].Referrers {
			if t.isCopy && !isCovered(from) {
				return b.failAt("it forms the address of a table in a way that cannot be changed", from)
			}
		}
		if t.isCopy && !b.isAimedAt(ownTables, t.offset) || t.origin == ownCode && !b.isAimedAt(ownCode, t.base) {
			return b.failAt("what forms the address or the base of a table was not found", t.address)
		}
	}
	return nil
}

func (b *builder) isAimedAt(base Base, addend uint64) bool {
	return slices.ContainsFunc(b.redirects, func(r redirect) bool { return r.Base == base && r.Addend == addend })
}

// sourceFinder walks a graph backwards, to the instructions that give a register its value.
type sourceFinder struct {
	*builder
	// predecessors is made on first use. Each dispatch is a further block, so that its edges are listed once.
	predecessors [][]int32
	effects      isa.Effects
}

// find returns the Page instructions whose result a register may hold before an instruction,
// through any copies, and whether it can hold nothing else.
func (f *sourceFinder) find(instruction int32, register isa.Register) (sources []int32, isWhole bool) {
	type visit struct {
		block    int32
		register isa.Register
	}
	blocks := f.g.Blocks
	start, _ := slices.BinarySearchFunc(blocks, instruction, func(b flow.Block, i int32) int { return int(b.Last - i) })
	if start == len(blocks) {
		return nil, false
	}
	isWhole = true
	seen, queue := map[visit]bool{}, []visit{{int32(start), register}}
	for k := 0; k < len(queue); k++ {
		v := queue[k]
		if int(v.block) < len(blocks) {
			from := blocks[v.block].Last
			if k == 0 {
				from = instruction - 1
			}
			var source int32
			if source, v.register = f.lastWrite(blocks[v.block].First, from, v.register); source != none {
				if f.g.Instructions[source].Use == isa.Page {
					sources = append(sources, source)
				} else {
					isWhole = false
				}
				continue
			}
		}
		for _, block := range f.before(v.block) {
			if next := (visit{block, v.register}); !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return sources, isWhole
}

// lastWrite returns the last of some instructions that sets a register other than
// by copying another; or none, and the register that holds the value before them all.
func (f *sourceFinder) lastWrite(first, last int32, register isa.Register) (int32, isa.Register) {
	for i := last; i >= first; i-- {
		in := &f.g.Instructions[i]
		f.encoder.Effects(f.bytesAt(in.Address), in.Address, &f.effects)
		// Compiled code reads a register after a call only if the callee keeps it, or returns a value in it.
		if f.effects.Clobbers>>register&1 != 0 && (!in.Flow.IsCall() || register == 0) {
			return i, register
		}
		for _, s := range f.effects.Steps() {
			if s.Value != register || s.Operation == isa.Store || s.Operation == isa.Compare || s.Operation == isa.Transfer {
				continue
			} else if s.Operation != isa.Sum || s.Constant != 0 || s.Shift != 0 || max(s.Base, s.Index) != isa.Zero || min(s.Base, s.Index) >= isa.Stack || len(f.effects.Steps()) > 1 {
				return i, register
			}
			register = min(s.Base, s.Index)
		}
	}
	return none, register
}

func (f *sourceFinder) before(block int32) []int32 {
	if f.predecessors == nil {
		blocks := f.g.Blocks
		f.predecessors = make([][]int32, len(blocks)+len(f.g.Tables)-flow.AnyLabel)
		for i := range blocks {
			from := int32(i)
			if dispatch := blocks[i].Dispatch; dispatch != flow.NoDispatch {
				from = int32(len(blocks)) + dispatch - flow.AnyLabel
				if f.predecessors[from] = append(f.predecessors[from], int32(i)); len(f.predecessors[from]) > 1 {
					continue
				}
			}
			for _, edge := range f.g.Edges(&blocks[i]) {
				f.predecessors[edge.To] = append(f.predecessors[edge.To], from)
			}
		}
	}
	return f.predecessors[block]
}
