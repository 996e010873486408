package rewrite

import (
	"bytes"
	"cmp"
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
	b.indexTables()
	for _, step := range [...]func() error{b.vetLabels, b.planTables, b.redirectFields, b.redirectNumbers, b.vetReferrers} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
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
		if _, isLabel := slices.BinarySearchFunc(g.Labels, held, compareLabels); isLabel || b.holdsCode(held.From) || b.isInTable(held.From) {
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
	if len(b.tableSpans) > 0 {
		isAimedAt := func(t *table) bool { return t.isCopy && (isRead || address == t.address) }
		if i := b.findTable(flow.Range{Start: address, End: address + 1}, isAimedAt); i != none {
			return Fixup{Base: ownTables, Addend: b.body.tables[i].offset + address - b.body.tables[i].address}, true
		} else if i, isBase := b.bases[address]; isBase && !isRead {
			return Fixup{Base: ownCode, Addend: b.body.tables[i].base}, true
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
	aimedAt := map[Fixup]bool{}
	for i := 0; i < len(b.redirects) && len(b.body.tables) > 0; i++ {
		aimedAt[Fixup{Base: b.redirects[i].Base, Addend: b.redirects[i].Addend}] = true
	}
	for i := range b.body.tables {
		t := &b.body.tables[i]
		for _, from := range b.g.Tables[i].Referrers {
			if t.isCopy && !isCovered(from) {
				return b.failAt("it forms the address of a table in a way that cannot be changed", from)
			}
		}
		if t.isCopy && !aimedAt[Fixup{Base: ownTables, Addend: t.offset}] || t.origin == ownCode && !aimedAt[Fixup{Base: ownCode, Addend: t.base}] {
			return b.failAt("what forms the address or the base of a table was not found", t.address)
		}
	}
	return nil
}
