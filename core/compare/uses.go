package compare

import (
	"bytes"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// A pointer to a counterpart is right only if the program does no more than go there. This file finds the
// signs that it does more, none of which rests on a graph: a rewriter has probably missed the same.

const (
	computesWithAddress = "it computes with the address of code that has moved"
	losesPrefix         = "data that precedes its code has stayed behind"
)

// maxLookahead is how many instructions an address is followed through.
const maxLookahead = 24

// eachAhead yields the original's instructions from an address on, for as long as one follows the other.
func (c *comparison) eachAhead(address uint64, yield func(code []byte, in *flow.Instruction) bool) {
	in := flow.Instruction{Address: address}
	for code, n := c.old.code(address), 0; len(code) > 0 && n < maxLookahead; n++ {
		if in.Instruction = c.machine.Decode(code, in.Address); !yield(code[:in.Len], &in) || !in.Flow.Continues() {
			return
		}
		code, in.Address = code[in.Len:], in.End()
	}
}

// isChanged reports whether a link to a function gives another address than it did, or leads to bytes that may have been reordered.
func (c *comparison) isChanged(f *flow.Function, l link) bool {
	h := &c.homes[f.Index]
	return l.new != l.old || !h.intact || l.old == f.Entry() && h.entry != l.old
}

// computesWith reports whether the original adds to the address that an instruction forms, measures from it or reads near it.
func (w *walker) computesWith(at uint64) bool {
	code, e := w.old.code(at), &w.uses.effects
	in := w.machine.Decode(code, at)
	if w.machine.Effects(code, at, e); in.Use == isa.Page || len(e.Steps()) == 0 || e.Steps()[0].Operation != isa.Sum || e.Steps()[0].Value >= isa.Stack {
		return false
	}
	return w.computesFrom(at+uint64(in.Len), 1<<e.Steps()[0].Value)
}

// checkLoad looks at an instruction that may read a word which holds a function's address, such as one of the GOT.
func (w *walker) checkLoad(in *flow.Instruction, at uint64) {
	if w.sameCode || in.Flow != isa.Next || in.Use != isa.Memory && in.Use != isa.Page {
		return
	}
	from, slot := in.Address, in.Target
	if in.Use == isa.Page {
		if from, slot = w.completionOf(in); from == unknown {
			return
		}
	}
	was, _ := w.old.pointer(slot)
	f := w.code.Starting(was)
	if f == none {
		return
	}
	now, _ := w.new.pointer(slot)
	if l := (link{old: was, new: now, at: at, via: viaOperand, computed: true}); w.isChanged(&w.code.Functions[f], l) && w.computesWithLoaded(from) {
		w.open = append(w.open, l)
	}
}

// completionOf returns the first instruction that completes a Page, or unknown, and the whole address.
func (w *walker) completionOf(page *flow.Instruction) (at, address uint64) {
	e := &w.uses.effects
	if w.machine.Effects(w.old.code(page.Address), page.Address, e); len(e.Steps()) == 0 { // no segment lets it run
		return unknown, 0
	}
	at, holder := unknown, e.Steps()[0].Value
	w.eachAhead(page.End(), func(code []byte, in *flow.Instruction) bool {
		if base, ok := w.machine.LowPart(code); ok && base == holder {
			at, address = in.Address, page.Target+w.machine.Numbers(code)[0]
		}
		return at == unknown
	})
	return at, address
}

func (w *walker) computesWithLoaded(at uint64) bool {
	code, e := w.old.code(at), &w.uses.effects
	w.machine.Effects(code, at, e)
	if len(e.Steps()) == 0 || e.Steps()[0].Operation != isa.Load {
		return false
	}
	holders, found := follow(e.Steps()[1:], 1<<e.Steps()[0].Value)
	return found || w.computesFrom(at+uint64(w.machine.Decode(code, at).Len), holders)
}

// computesFrom looks for a sum, a distance, a load or a store that is based on one of some registers.
func (w *walker) computesFrom(address, holders uint64) (found bool) {
	e := &w.uses.effects
	w.eachAhead(address, func(code []byte, in *flow.Instruction) bool {
		w.machine.Effects(code, in.Address, e)
		holders, found = follow(e.Steps(), holders)
		holders &^= e.Clobbers
		return !found && holders != 0
	})
	return found
}

// follow returns the registers that hold an address after some steps, and whether any of those computes with it.
func follow(steps []isa.Step, holders uint64) (_ uint64, found bool) {
	for _, s := range steps {
		isCopy := s.Operation == isa.Sum && s.Index == isa.Zero && s.Constant == 0 || s.Operation == isa.Extend && s.Size >= 4
		switch {
		case isCopy && holders>>s.Base&1 != 0:
			holders |= 1 << s.Value
		case (s.Operation <= isa.Store || s.Operation == isa.Subtract) && (holders>>s.Base|holders>>s.Index)&1 != 0:
			found = true
		case s.Operation != isa.Store && s.Operation != isa.Compare && s.Operation != isa.Transfer:
			holders &^= 1 << s.Value
		}
	}
	return holders, found
}

// readsOwnAddress reports whether a call of the next instruction is made for its return address,
// and is not what a linker leaves of the call of an undefined weak symbol.
func (w *walker) readsOwnAddress(call *flow.Instruction) (found bool) {
	if w.convention.Link == isa.Stack {
		return call.Target == call.End()
	}
	e := &w.uses.effects
	w.eachAhead(call.End(), func(code []byte, in *flow.Instruction) bool {
		w.machine.Effects(code, in.Address, e)
		for _, s := range e.Steps() {
			if found = s.Base == w.convention.Link || s.Index == w.convention.Link; found || s.Value == w.convention.Link {
				return false
			}
		}
		return e.Clobbers>>w.convention.Link&1 == 0
	})
	return found
}

// readsFlags reports whether code goes by flags that the ABI leaves undefined there, as assembly may.
// Once it has set any, as "dec" sets some, it is taken to go by those.
func (w *walker) readsFlags(address uint64) bool {
	need, e := isa.Ignores, &w.uses.effects
	w.eachAhead(address, func(code []byte, in *flow.Instruction) bool {
		if need = w.machine.Needs(code, isa.StatusFlags); need != isa.Ignores {
			return false
		}
		w.machine.Effects(code, in.Address, e)
		return !e.ChangesFlags
	})
	return need == isa.Reads
}

// prefixSize is how much of the data before a piece of code is compared, and how near it must end.
const prefixSize = 8

func (c *comparison) keepsPrefix(l *link) bool {
	return l.new == l.old || bytes.Equal(c.old.bytes(span(l.old-prefixSize, prefixSize)), c.new.bytes(span(l.new-prefixSize, prefixSize)))
}

// hasPrefix reports whether data directly precedes a function, where a caller may look through its pointer.
// Clang's checks of function types do, and GHC's runtime.
func (c *comparison) hasPrefix(f *flow.Function) bool {
	gap := c.code.GapBefore(f.Entry())
	if _, before := c.code.At(f.Entry() - 1); before != nil {
		return strings.HasPrefix(before.Name, "__cfi_")
	}
	for text := c.old.bytes(gap); len(text) > 0; {
		in := c.machine.Decode(text, 0)
		if !in.Marks.Has(isa.Padding) {
			if in.Len = uint8(min(c.machine.Properties().Alignment, uint64(len(text)))); len(text) <= prefixSize && text[0] != 0 {
				return true
			}
		}
		text = text[in.Len:]
	}
	return false
}

// leadsToChanged returns a function that code outside all functions goes to, and that is no longer as it was.
func (c *comparison) leadsToChanged(old uint64) (changed *flow.Function) {
	if c.machine == nil || c.sameCode {
		return nil
	}
	c.eachAhead(old, func(_ []byte, in *flow.Instruction) bool {
		if f, _ := c.code.At(in.Target); in.Use != isa.NoField && f != nil && !c.homes[f.Index].intact && (in.Target != f.Entry() || !c.isHome(f, in.Target)) {
			changed = f
		}
		return changed == nil
	})
	return changed
}

// isSelfRelative reports whether the linker has left word that some data holds a distance from itself.
func (c *comparison) isSelfRelative(data flow.Range) bool {
	s := c.old.ELF.SectionAt(data.Start)
	if s == nil {
		return false
	}
	for r := range c.old.Relocations().Between(s, data.Start-s.Addr, data.End-s.Addr) {
		if r.Type.Origin == reloc.FromPlace {
			return true
		}
	}
	return false
}
