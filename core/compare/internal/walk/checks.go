package walk

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
)

// checks are made when a walk has finished. Each returns why the function is not verified, or nil, and may add other faults.
type checks struct{ *Walker }

func (c checks) all() *fault.Fault {
	why := cmp.Or(c.diagnosis.explain(), c.layout(), c.changedPages(), c.loaderWrites(), c.returnLabels())
	if why == nil && c.mayHaveMoved() {
		why = c.witnesses.Check(c.Files, &c.Body)
	}
	if why != nil {
		return why
	}
	for _, p := range c.pairs {
		in := &c.Graph.Instructions[p.index]
		c.frames.Instruction(in, p.new, in.Flow.IsCall() || c.Faulting)
	}
	for _, s := range c.inserted {
		c.frames.Insertion(c.addressOf(s.before), s.Start, s.moves)
	}
	c.Faults = append(c.Faults, c.frames.Faults(c.Func, c.entry)...)
	return nil
}

func (w *Walker) unverified(cause string, at uint64, detail string) *fault.Fault {
	return new(fault.Unverified(w.Files, w.Func, at, cause, func() string { return detail }))
}

// layout requires a function whose paths are not all known to keep its inner layout.
func (c checks) layout() *fault.Fault {
	if c.Hidden == nil {
		return nil
	}
	shifts := c.shifts()
	shifted := func(old uint64) uint64 {
		_, part := c.Code.At(old)
		return old + shifts[part]
	}
	movesCode := func(p pair) bool { return p.new != shifted(c.addressOf(p.index)) }
	changesData := func(r flow.Range) bool {
		return !bytes.Equal(c.Old.Bytes(r), c.New.Bytes(image.Span(shifted(r.Start), r.Size())))
	}
	if len(shifts) != len(c.Func.Parts) || slices.ContainsFunc(c.pairs, movesCode) || slices.ContainsFunc(c.Graph.Data, changesData) {
		return c.hiddenPaths()
	}
	return nil
}

func (c checks) hiddenPaths() *fault.Fault {
	doubt, old := *c.Hidden, c.Old
	return new(fault.Unverified(c.Files, c.Func, c.entry, "its layout has changed, and not all its paths are known", func() string {
		return fmt.Sprintf("in the original, %v at %s", doubt.Reason, old.Describe(doubt.At))
	}))
}

// changedPages requires that each changed page is accounted for by some whole address.
func (c checks) changedPages() *fault.Fault {
	var isUsed map[int32]bool
	for _, p := range c.pages {
		page, first := c.New.Decode(p.new).Target, c.newOf[p.index]
		isSame := page == c.Graph.Instructions[p.index].Target
		if isSame && (first == p.new || c.isOldCopy(p.new)) {
			continue
		} else if isUsed == nil {
			isUsed = map[int32]bool{}
			for _, k := range c.completed {
				isUsed[c.PageUses()[k].Page] = true
			}
		}
		if page != c.New.Decode(first).Target || !isUsed[p.index] && !isSame {
			const detail = "the rest of the address whose page is formed here was not found"
			return c.unverified("a changed address could not be followed", p.new, detail)
		}
	}
	return nil
}

// loaderWrites rules out moved code that the loader patches.
func (c checks) loaderWrites() *fault.Fault {
	if !c.pointers.LoaderWritesCode || !c.hasMoved() {
		return nil
	}
	for _, part := range c.Func.Parts {
		for r := range c.Old.Relocations().DynamicBetween(part.Start, part.End) {
			if c.Graph.InstructionAt(r.Addr()) >= 0 {
				return c.unverified("the loader patches its code", c.entry, r.Name()+" of the original applies to it")
			}
		}
	}
	return nil
}

// returnLabels requires a label that was a return address to be one still. Speculative load hardening compares the two,
// so a jump from the return address to the label is not enough.
func (c checks) returnLabels() *fault.Fault {
	for i := 0; i < len(c.edges) && !c.HasGoto; i++ {
		e := &c.edges[i]
		if e.Kind != image.ByOperand {
			continue
		}
		call := c.Graph.InstructionAt(e.Old - 1)
		if b := c.Graph.BlockOf(call); b < 0 || !c.Graph.Instructions[call].Flow.IsCall() || c.Graph.Blocks[b].Exit == flow.NoReturn {
			continue
		} else if now := c.newOf[call]; now != image.Unknown && now+uint64(c.New.Decode(now).Len) != e.New {
			return new(fault.Doubt(c.Files, e.Reference, fault.NamedInside))
		}
	}
	return nil
}
