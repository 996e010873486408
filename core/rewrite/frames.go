package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// framer is the state of carrying a function's call-frame information and exception table over to its new body.
type framer struct {
	// rows and sites are those of the input, in address order. The actions of sites are the new ones.
	rows      []unwind.Row
	rules     []unwind.Rule
	sites     []unwind.CallSite
	evaluator unwind.Rows
	lsda      unwind.LSDA
	cfi       unwind.Program
	// padStubs leads, for each fragment, from a landing pad's block to the node that stands for it there.
	padStubs [2]map[int32]int32
}

// exceptions is a body's exception table. The addresses in its call sites are positions, and 1 more for a landing pad.
type exceptions struct {
	unwind.Handlers
	sites [2][]unwind.CallSite
}

func (b *builder) readFrames() error {
	b.rows, b.rules, b.sites = b.rows[:0], b.rules[:0], b.sites[:0]
	b.body.old.steady = ^uint32(0)
	table := b.framesOf(b.g.Function)
	if table == nil {
		return nil
	}
	for _, part := range b.g.Function.Parts {
		for _, index := range table.Within(part.Start, part.End) {
			fde := &table.FDEs[index]
			if len(b.rows) > 0 && b.rows[len(b.rows)-1].End == fde.End {
				continue // folded functions may each have kept their FDE
			}
			if err := b.readFDE(fde, part.Range); err != nil {
				return err
			}
		}
	}
	if len(b.g.Function.Parts) > 1 {
		b.sortRows()
		b.describePatches()
	}
	slices.SortStableFunc(b.sites, func(x, y unwind.CallSite) int { return cmp.Compare(x.Start, y.Start) })
	first := 0
	for first+1 < len(b.g.Instructions) && b.g.Instructions[first].Marks.Has(isa.Padding) {
		first++
	}
	if row := b.rowAt(b.g.Instructions[first].Address); row != none && b.rows[row].CFA != b.body.cie.Initial.CFA {
		return fault("it starts inside a frame, so it is a part of a function that is not known")
	}
	return nil
}

func (b *builder) sortRows() {
	slices.SortFunc(b.rows, func(x, y unwind.Row) int { return cmp.Compare(x.Start, y.Start) })
}

// describePatches gives an instruction that a linker has moved out to a patch, for an erratum, the row of the place that it came from.
func (b *builder) describePatches() {
	var patches []unwind.Row
	for _, part := range b.g.Function.Parts[1:] {
		site, isPatch := b.code.PatchSite(part.Range)
		if at := b.rowAt(site); isPatch && at != none && b.rowAt(part.Start) == none {
			row := b.rows[at]
			row.Start, row.End = part.Start, part.End
			patches = append(patches, row)
		}
	}
	b.rows = append(b.rows, patches...)
	b.sortRows()
}

func (b *builder) readFDE(fde *unwind.FDE, part flow.Range) error {
	cie, known := fde.CIE, cmp.Or(b.body.cie, fde.CIE)
	switch {
	case cie.Signal:
		return fault("it is a signal trampoline, which unwinders know by its bytes")
	case fde.Start < part.Start || fde.End > part.End && b.nextPart(part.End) < fde.End:
		return fault("it shares an FDE with other code")
	case cie.KeyB != known.KeyB || cie.TaggedStack != known.TaggedStack || cie.ReturnRegister != known.ReturnRegister ||
		cie.Personality.Address != known.Personality.Address && cie.Personality.Address != 0 && known.Personality.Address != 0:
		return fault("its parts have CIEs that do not agree")
	}
	if b.body.cie = known; known.Personality.Address == 0 && cie.Personality.Address != 0 || fde.LSDA != 0 {
		b.body.cie = cie
	}
	for b.evaluator.Reset(fde); b.evaluator.Next(); {
		row, first := b.evaluator.Row, len(b.rules)
		if usesRegister(&row, b.idioms.PositionRegister) {
			return fault("its call-frame information computes with the program counter")
		}
		b.rules = append(b.rules, row.Registers...)
		row.Registers = b.rules[first:]
		b.rows = append(b.rows, row)
		b.unsettle(row.Start)
	}
	if err := b.evaluator.Err(); err != nil {
		return fmt.Errorf("its call-frame information is damaged: %w", err)
	}
	return b.readLSDA(fde)
}

// unsettle notes an address at which the description of the old body changes.
func (b *builder) unsettle(address uint64) {
	if main := b.g.Function.Parts[0].Range; address != main.Start && main.Contains(address) {
		b.body.old.steady = min(b.body.old.steady, uint32(address-main.Start))
	}
}

// usesRegister reports whether an expression of a row may read a register: whether it has the byte of its DW_OP_breg
// at its start, or else with an offset of 0. Expressions that describe frames put the stack pointer first.
func usesRegister(row *unwind.Row, register uint16) bool {
	const breg0 = 0x70
	uses := func(rule unwind.Rule) bool {
		text := rule.Expression
		return text != "" && register < 32 && (text[0] == byte(breg0+register) || strings.Contains(text, string([]byte{byte(breg0 + register), 0})))
	}
	return uses(row.CFA) || slices.ContainsFunc(row.Registers, uses)
}

func (b *builder) readLSDA(fde *unwind.FDE) error {
	if fde.LSDA == 0 { // every exception passes, which the table of another part has to say
		b.sites = append(b.sites, unwind.CallSite{Start: fde.Start, End: fde.End})
		return nil
	}
	if b.body.exceptions == nil {
		b.body.exceptions = &exceptions{}
	}
	err := b.lsda.Read(fde)
	handlers, covered := &b.body.exceptions.Handlers, fde.Start
	for _, site := range b.lsda.CallSites {
		if site.Start < covered || site.LandingPad != 0 && b.blockAt(site.LandingPad) <= 0 {
			return b.failAt("its exception table is out of order, or has a landing pad that is no block", site.Start)
		}
		if covered = site.End; err == nil {
			site.Action, err = handlers.Adopt(&b.lsda, site.Action)
		}
		b.sites = append(b.sites, site)
		b.unsettle(site.Start)
		b.unsettle(site.End)
	}
	if err != nil {
		return fmt.Errorf("its exception table cannot be moved: %w", err)
	}
	if b.isFilledByLoader(b.lsda.PadBaseSlot) && b.lsda.PadBase == 0 || slices.ContainsFunc(handlers.Types, func(p unwind.Pointer) bool { return b.isFilledByLoader(p.Slot) }) {
		return fault("the loader fills in a part of its exception table")
	}
	return nil
}

func (b *builder) isFilledByLoader(slot uint64) bool {
	if slot == 0 {
		return false
	}
	_, ok := b.relocations.DynamicAt(slot)
	return ok
}

// rowAt returns the index of the input's row for an address, or none.
func (b *builder) rowAt(address uint64) int {
	low, high := 0, len(b.rows)
	for low < high {
		if middle := (low + high) / 2; b.rows[middle].End <= address {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(b.rows) || b.rows[low].Start > address {
		return none
	}
	return low
}

func (b *builder) sameFrame(x, y uint64) bool {
	i, k := b.rowAt(x), b.rowAt(y)
	return i == k || i != none && k != none && b.rows[i].CFA == b.rows[k].CFA && b.rows[i].Signing == b.rows[k].Signing
}

// writeFrames gives each item the rows and the call sites of what it came from.
func (b *builder) writeFrames() error {
	if b.body.cie == nil {
		return nil
	}
	for fragment, items := range [...][]item{b.items[:b.firstCold], b.items[b.firstCold:]} {
		start, current := uint32(fragment)*b.body.split, none
		b.cfi.Reset(b.body.cie)
		for i := range items {
			if err := b.writeRows(&items[i], uint64(items[i].position-start), &current); err != nil {
				return err
			}
		}
		if b.cfi.Failed() {
			return fault("its call-frame information cannot be written again")
		}
		if b.body.frames[fragment] = slices.Clone(b.cfi.Bytes); b.body.exceptions != nil {
			b.body.exceptions.sites[fragment] = b.callSites(items, b.padStubs[fragment])
		}
	}
	return nil
}

// writeRows describes one item. current is the row that the program has come to, or none.
func (b *builder) writeRows(it *item, offset uint64, current *int) error {
	if it.kind == padding {
		return nil
	}
	if *current == none || it.old < b.rows[*current].Start || it.old >= b.rows[*current].End {
		if *current = b.rowAt(it.old); *current == none {
			return b.failAt("its call-frame information does not cover it all", it.old)
		}
		b.cfi.Set(offset-uint64(it.gap), &b.rows[*current])
	}
	for it.kind == copied && b.rows[*current].End < it.old+uint64(it.oldSize) {
		end := b.rows[*current].End
		if *current++; *current == len(b.rows) || b.rows[*current].Start != end {
			return b.failAt("its call-frame information does not cover it all", end)
		}
		b.cfi.Set(offset+end-it.old, &b.rows[*current])
	}
	if it.sequence == nil || len(it.sequence.Stack) == 0 {
		return nil
	}
	row := b.rows[*current]
	if usesRegister(&row, b.idioms.StackRegister) {
		return b.failAt("inserted code moves the stack pointer, with which its call-frame information computes", it.old)
	} else if row.CFA.Kind == unwind.InRegister && row.CFA.From == b.idioms.StackRegister {
		for _, step := range it.sequence.Stack {
			row.CFA.Offset = b.rows[*current].CFA.Offset + int64(step.Depth)
			b.cfi.Set(offset+uint64(step.Offset), &row)
		}
	}
	return nil
}

// siteFrom returns the index of the first call site that ends after an address.
func (b *builder) siteFrom(address uint64) int {
	return sort.Search(len(b.sites), func(k int) bool { return b.sites[k].End > address })
}

// addPadStubs lets a fragment's exception table do without a base of its own, unless that is known to
// work. Its landing pads must then lie in it, and not at its start, since an offset of 0 means no pad.
func (b *builder) addPadStubs(blocks []int32) {
	if b.padStubs[b.current] = nil; b.body.exceptions == nil || b.plan.Cold == 0 || b.program.ReadsPadBase(b.body.cie) {
		return
	}
	stubs := map[int32]int32{}
	for _, index := range blocks {
		block := &b.g.Blocks[index]
		for k := b.siteFrom(block.Start); k < len(b.sites) && b.sites[k].Start < block.End; k++ {
			if b.sites[k].LandingPad == 0 {
				continue
			}
			if pad := b.blockAt(b.sites[k].LandingPad); stubs[pad] == 0 && (b.nodes[pad].fragment != b.current || pad == blocks[0]) {
				stubs[pad] = b.addStub(b.pathTo(pad, index, none), b.g.Instructions[b.g.Blocks[pad].First].Marks.Has(isa.JumpPad))
			}
		}
	}
	b.padStubs[b.current] = stubs
}

// callSites cuts the input's call sites along the items, and joins neighbours that agree. Added code throws nothing, so it parts none.
func (b *builder) callSites(items []item, padStubs map[int32]int32) (sites []unwind.CallSite) {
	isOpen := false
	for i := range items {
		it := &items[i]
		if it.oldSize == 0 {
			continue
		}
		at, end := it.old, it.old+uint64(it.oldSize)
		for k := b.siteFrom(at); k < len(b.sites) && b.sites[k].Start < end; k++ {
			old := &b.sites[k]
			site := unwind.CallSite{Start: uint64(it.position), End: uint64(it.position + it.size), Action: old.Action}
			if it.kind == copied {
				site.Start, site.End = site.Start+max(old.Start, it.old)-it.old, site.Start+min(old.End, end)-it.old
			}
			if old.LandingPad != 0 {
				pad := b.blockAt(old.LandingPad)
				site.LandingPad = uint64(b.positionOf(cmp.Or(padStubs[pad], pad))) + 1
			}
			if last := len(sites) - 1; isOpen && old.Start <= at && sites[last].LandingPad == site.LandingPad && sites[last].Action == site.Action {
				sites[last].End = site.End
			} else if site.End > site.Start {
				sites = append(sites, site)
			}
			at, isOpen = old.End, len(sites) > 0
		}
		isOpen = isOpen && at >= end
	}
	return sites
}
