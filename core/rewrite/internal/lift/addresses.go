package lift

import (
	"bytes"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/machine"
)

// checkLabels makes sure that labels serve computed gotos only. Any other use may depend on their order or their distance.
func checkLabels(s subject) error {
	g := s.Graph
	isGoto := func(block flow.Block) bool {
		return block.Dispatch == flow.AnyLabel || block.Dispatch >= 0 && g.Tables[block.Dispatch].HoldsLabels
	}
	switch {
	case len(g.Labels) == 0:
		return nil
	case s.in.IsFixed && !s.survey.TrustsRelocations: // elsewhere each pointer to a label has a dynamic relocation
		return errLabelsTaken
	case !slices.ContainsFunc(g.Blocks, isGoto):
		return s.FailAt("an address inside it is taken for something other than a jump", g.Labels[0].From)
	}
	return nil
}

// redirector accounts for every address inside a function that code forms or data holds.
type redirector struct {
	subject
	tables tableIndex
}

// liftAddresses lifts the function's tables and labels, and redirects the instructions that name them.
func liftAddresses(s subject) error {
	r := redirector{s, indexTables(s.Graph)}
	if err := r.checkInnerWords(); err != nil {
		return err
	} else if err := liftTables(s, r.tables); err != nil {
		return err
	}
	for _, label := range s.Graph.Labels {
		if !s.HoldsCode(label.From) && !r.tables.holds(label.From) {
			s.Labels = append(s.Labels, ir.Label{Word: label.From, Block: s.BlockAt(label.Address)})
		}
	}
	for _, step := range [...]func(redirector) error{redirector.relativeFields, redirector.absoluteFields, redirector.checkReferrers} {
		if err := step(r); err != nil {
			return err
		}
	}
	return nil
}

// checkInnerWords requires that each word which names a place in the code is a label or an entry of one of the function's tables.
// Those in its own instructions are left to absoluteFields.
func (r redirector) checkInnerWords() error {
	for _, word := range r.survey.InnerOf(r.Graph.Function) {
		_, isLabel := slices.BinarySearchFunc(r.Graph.Labels, word, flow.Label.Compare)
		if !isLabel && r.HoldsCode(word.Address) && !r.HoldsCode(word.From) && !r.tables.holds(word.From) {
			return r.FailAt("data other than its own jump tables points inside it", word.From)
		}
	}
	return nil
}

// newTarget returns the new place of what the function names by an address. It is false for what does not move with the function.
func (r redirector) newTarget(address uint64, isRead bool) (target ir.Fixup, moves bool) {
	if len(r.Tables) > 0 {
		isNamed := func(i int) bool { return r.Tables[i].IsCopy && (isRead || address == r.Tables[i].Address) }
		if i := r.tables.find(flow.Range{Start: address, End: address + 1}, isNamed); i != ir.None {
			return ir.Fixup{Base: ir.OwnTables, Addend: r.Tables[i].CopyOffset + address - r.Tables[i].Address}, true
		} else if i, isBase := r.tables.byBase[address]; isBase && !isRead {
			return ir.Fixup{Base: r.Tables[i].Base, Addend: r.Tables[i].BaseAddend}, true
		}
	}
	if isRead || !r.IsInner(address) {
		return target, false
	}
	if block := r.BlockAt(address); block != ir.None && r.Graph.Blocks[block].Roles.Has(flow.Labelled) {
		return ir.Fixup{Base: ir.OwnBlock, Addend: uint64(block)}, true
	}
	return target, false
}

const strayAddress = "it takes an address inside itself that is not a label"

func (r redirector) add(instruction int32, target ir.Fixup) {
	r.Redirects = append(r.Redirects, ir.Redirect{Fixup: target, Instruction: instruction})
}

// relativeFields covers the addresses that are formed from an instruction's own.
func (r redirector) relativeFields() error {
	var pages []uint64
	for i := range r.Graph.Instructions {
		switch in := &r.Graph.Instructions[i]; in.Use {
		case isa.Address, isa.Memory:
			if target, moves := r.newTarget(in.Target, in.Use == isa.Memory); moves {
				isAnchor := in.Target == in.Address && target.Base == ir.OwnAnchor
				r.Redirects = append(r.Redirects, ir.Redirect{Fixup: target, Instruction: int32(i), IsAnchor: isAnchor})
			} else if r.IsInner(in.Target) {
				return r.FailAt(strayAddress, in.Address)
			}
		case isa.Page:
			if r.movesWithin(flow.Range{Start: in.Target, End: in.Target + machine.PageSize}) && !slices.Contains(pages, in.Target) {
				pages = append(pages, in.Target)
			}
		}
	}
	if len(pages) == 0 {
		return nil
	}
	return r.pairs(pages)
}

// movesWithin reports whether a range has any of the function's code or of its copied tables.
func (r redirector) movesWithin(page flow.Range) bool {
	return r.Overlaps(page) || r.tables.find(page, func(i int) bool { return r.Tables[i].IsCopy }) != ir.None
}

// pairs covers the addresses that two instructions form. A compiler forms the page of each
// symbol separately, so all the instructions that complete one page must agree on their target.
func (r redirector) pairs(pages []uint64) error {
	matters := func(address uint64, isRead bool) bool {
		_, moves := r.newTarget(address, isRead)
		return moves || !isRead && r.IsInner(address)
	}
	targetOfPage := map[int32]ir.Fixup{}
	for pair := range r.in.Machine.Pairs(machine.Function{Graph: r.Graph, BytesAt: r.BytesAt}, pages, matters) {
		at := r.Graph.Instructions[pair.Low].Address
		target, moves := r.newTarget(pair.Address, pair.IsRead)
		if !moves {
			return r.FailAt(strayAddress, at)
		}
		for _, page := range pair.Pages {
			if known, isKnown := targetOfPage[page]; !pair.IsCertain || isKnown && known != target {
				return r.FailAt("an adrp for an address that moves may also be used for other addresses", at)
			} else if !isKnown {
				targetOfPage[page] = target
				r.add(page, target)
			}
		}
		target.Field = ir.Low
		r.add(pair.Low, target)
	}
	return nil
}

// absoluteFields covers the addresses that code holds as plain numbers, as it may in a file that is loaded at a fixed address.
func (r redirector) absoluteFields() error {
	if !r.in.IsFixed {
		return nil
	}
	g := r.Graph
	for _, part := range g.Function.Parts {
		for _, p := range r.survey.PointersIn(part.Range) {
			if i := g.InstructionAt(p.From); i >= 0 && !r.IsInner(p.To) {
				offset := uint32(p.From - g.Instructions[i].Address)
				r.add(int32(i), ir.Fixup{Offset: offset, Field: ir.AbsoluteField(p.Size), Base: ir.Pointer, Addend: p.To})
			}
		}
	}
	for _, word := range r.survey.InnerOf(g.Function) {
		if r.HoldsCode(word.From) && r.HoldsCode(word.Address) && !r.absoluteField(word.From, word.Address) {
			return r.FailAt(strayAddress, word.From)
		}
	}
	for i := range g.Tables {
		for _, from := range g.Tables[i].Referrers {
			r.absoluteField(from, g.Tables[i].Address)
		}
	}
	return nil
}

// absoluteField looks for an address that moves in the instruction at a place, and reports whether it found it.
func (r redirector) absoluteField(place, address uint64) bool {
	i := r.Graph.InstructionAt(place)
	in := &r.Graph.Instructions[i]
	target, moves := r.newTarget(address, false)
	at := bytes.Index(r.BytesAt(in.Address)[1:in.Len], r.in.ELF.Order.Append(nil, 4, address))
	if !moves || at < 0 || address>>31 != 0 {
		return false
	}
	target.Offset, target.Field = uint32(at+1), ir.Absolute32
	r.add(int32(i), target)
	return true
}

// checkReferrers makes sure that nothing was missed: each instruction that, by the graph,
// computes an address which moves must have been redirected, and each such address must be named by a redirect.
func (r redirector) checkReferrers() error {
	slices.SortStableFunc(r.Redirects, func(x, y ir.Redirect) int { return int(x.Instruction - y.Instruction) })
	for _, label := range r.Graph.Labels {
		if r.HoldsCode(label.From) && !r.isCovered(label.From) {
			return r.FailAt("it forms the address of a label in a way that cannot be changed", label.From)
		}
	}
	if len(r.Tables) == 0 {
		return nil
	}
	isNamed := map[ir.Fixup]bool{}
	for _, redirect := range r.Redirects {
		isNamed[ir.Fixup{Base: redirect.Base, Addend: redirect.Addend}] = true
	}
	for i := range r.Tables {
		t := &r.Tables[i]
		for _, from := range r.Graph.Tables[i].Referrers {
			if t.IsCopy && !r.isCovered(from) {
				return r.FailAt("it forms the address of a table in a way that cannot be changed", from)
			}
		}
		lacksAddress := t.IsCopy && !isNamed[ir.Fixup{Base: ir.OwnTables, Addend: t.CopyOffset}]
		if lacksAddress || t.IsMeasuredFromCode() && !isNamed[ir.Fixup{Base: t.Base, Addend: t.BaseAddend}] {
			return r.FailAt("the instruction that forms a jump table's address or base was not found", t.Address)
		}
	}
	return nil
}

// isCovered reports whether the instruction at an address has been redirected, or adds no constant to what it gets from registers.
func (r redirector) isCovered(address uint64) bool {
	i := int32(r.Graph.InstructionAt(address))
	if own := r.RedirectsFrom(i); len(own) > 0 && own[0].Instruction == i {
		return true
	}
	var effects isa.Effects
	r.in.Machine.Effects(r.BytesAt(address), address, &effects)
	addsConstant := func(s isa.Step) bool { return s.Operation == isa.Insert || s.Operation == isa.Sum && s.Constant != 0 }
	return !slices.ContainsFunc(effects.Steps(), addsConstant)
}
