package compare

import (
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/isa"
)

// pageSize is the unit of an isa.Page field.
const pageSize = 4096

// pageUse is an instruction that completes the address whose page another has formed.
type pageUse struct {
	page, low int32
	done      bool
}

// pageUses is found once for a function, if any of its pages matters.
type pageUses struct {
	found bool
	all   []pageUse
	// isLow marks the instructions that are the low of some use.
	isLow []bool
	// seen[block] is the last search that entered the block, and with which registers.
	seen    []visit
	pending []position
	effects isa.Effects
}

type visit struct {
	page      int32
	registers uint64
}

type position struct {
	block, from int32
	registers   uint64
}

func (c *comparison) pageHasCode(page uint64) bool {
	return slices.ContainsFunc(c.codeSections, func(s *elf.Section) bool { return s.Addr < page+pageSize && page < s.End() })
}

func (w *walker) completesPage(i int32) bool {
	w.findUses()
	return w.uses.isLow[i]
}

func (w *walker) findUses() {
	u := &w.uses
	if u.found {
		return
	}
	u.found, u.all = true, u.all[:0]
	u.isLow, u.seen = append(u.isLow[:0], make([]bool, len(w.g.Instructions))...), append(u.seen[:0], make([]visit, len(w.g.Blocks))...)
	for b := range w.g.Blocks {
		for i := w.g.Blocks[b].First; i <= w.g.Blocks[b].Last; i++ {
			if in := &w.g.Instructions[i]; in.Use == isa.Page {
				w.machine.Effects(w.oldBytes(i), in.Address, &u.effects)
				u.pending = append(u.pending[:0], position{int32(b), i + 1, 1 << u.effects.Steps()[0].Value})
				w.followPage(i)
			}
		}
	}
}

// followPage goes forwards from a Page for as long as some register holds its result.
func (w *walker) followPage(page int32) {
	u := &w.uses
	for len(u.pending) > 0 && w.fuel > 0 {
		at := u.pending[len(u.pending)-1]
		u.pending = u.pending[:len(u.pending)-1]
		block := &w.g.Blocks[at.block]
		for i := at.from; i <= block.Last && at.registers != 0; i++ {
			if base, ok := w.machine.LowPart(w.oldBytes(i)); ok && at.registers>>base&1 != 0 {
				u.all, u.isLow[i] = append(u.all, pageUse{page: page, low: i}), true
			}
			at.registers = w.holdersAfter(i, at.registers)
			w.fuel--
		}
		for _, edge := range w.g.Edges(block) {
			seen := &u.seen[edge.To]
			if seen.page != page+1 {
				*seen = visit{page: page + 1}
			}
			if fresh := at.registers &^ seen.registers; fresh != 0 {
				seen.registers |= fresh
				u.pending = append(u.pending, position{edge.To, w.g.Blocks[edge.To].First, fresh})
			}
		}
	}
}

// holdersAfter returns the registers that hold a value after an instruction, given those that did before.
func (w *walker) holdersAfter(i int32, registers uint64) uint64 {
	in, e := &w.g.Instructions[i], &w.uses.effects
	if in.Flow.IsCall() { // compiled code reads a register after a call only if the callee keeps it, or returns a value in it
		return registers &^ w.convention.Results
	}
	w.machine.Effects(w.oldBytes(i), in.Address, e)
	for _, s := range e.Steps() {
		switch {
		case s.Operation == isa.Store || s.Operation == isa.Compare || s.Operation == isa.Transfer:
		case s.Operation == isa.Extend && s.Size == 8 && registers>>s.Base&1 != 0:
			registers |= 1 << s.Value
		default:
			registers &^= 1 << s.Value
		}
	}
	return registers &^ e.Clobbers
}

func (w *walker) newPage(now uint64) uint64 { return w.machine.Decode(w.new.code(now), now).Target }

// matters reports whether an address in a page may differ between the files, or lead to code.
func (w *walker) matters(p pair) bool {
	page := w.g.Instructions[p.index].Target
	return w.newPage(p.new) != page || w.pageHasCode(page) || len(w.tables.overlapping(span(page, pageSize))) > 0
}

// completePages checks each address of which both halves are paired by now.
func (w *walker) completePages() {
	if !w.uses.found && !slices.ContainsFunc(w.pages, w.matters) {
		return
	}
	w.findUses()
	w.fuel -= len(w.uses.all) / 16
	for k := range w.uses.all {
		use := &w.uses.all[k]
		high, low := w.newOf[use.page], w.newOf[use.low]
		if use.done || high == unknown || low == unknown || w.machine.Decode(w.new.code(high), high).Use != isa.Page {
			continue
		}
		use.done, w.completed = true, append(w.completed, int32(k))
		was := &w.g.Instructions[use.low]
		l := link{
			old: w.g.Instructions[use.page].Target + w.machine.Numbers(w.oldBytes(use.low))[0],
			new: w.newPage(high) + w.machine.Numbers(w.new.code(low))[0], at: low, via: viaOperand,
		}
		w.machine.Effects(w.oldBytes(use.low), was.Address, &w.uses.effects)
		if steps := w.uses.effects.Steps(); len(steps) > 0 && steps[0].Operation == isa.Sum {
			w.operand(l, was.Address, isa.Address, none)
		} else {
			w.operand(l, was.Address, isa.Memory, none)
		}
	}
}

// checkPages requires that a changed page is accounted for by some whole address.
func (w *walker) checkPages() *fault {
	var isUsed map[int32]bool
	for _, p := range w.pages {
		page := w.newPage(p.new)
		if first := w.newOf[p.index]; page == w.g.Instructions[p.index].Target && (first == p.new || w.isOldCopy(p.new)) {
			continue
		} else if isUsed == nil {
			isUsed = map[int32]bool{}
			for _, k := range w.completed {
				isUsed[w.uses.all[k].page] = true
			}
		}
		if first := w.newOf[p.index]; page != w.newPage(first) || !isUsed[p.index] && page != w.g.Instructions[p.index].Target {
			return w.unverified("a changed address could not be followed", p.new, func() string { return "the rest of the address whose page is formed here was not found" })
		}
	}
	return nil
}
