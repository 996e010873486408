package compare

import (
	abi "debug/elf"
	"math/bits"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// insertion is a sequence that only the output has.
type insertion struct {
	flow.Range
	// before is the original's instruction that follows it.
	before int32
	moves  []stackMove
}

// findOwnMemory returns the output's writable memory that lies past all that the original has there.
func (c *comparison) findOwnMemory() (own []flow.Range) {
	for _, l := range c.new.loads {
		r := span(l.Addr, l.MemorySize)
		if i := sort.Search(len(c.old.loads), func(i int) bool { return c.old.loads[i].Addr >= r.End }); i > 0 {
			r.Start = max(r.Start, c.old.loads[i-1].Addr+c.old.loads[i-1].MemorySize)
		}
		if l.Flags&abi.PF_W != 0 && r.Start < r.End {
			own = append(own, r)
		}
	}
	return disjoint(own)
}

// isOwnMemory reports whether an address is writable in the output, and no part of the original.
func (c *comparison) isOwnMemory(address uint64) bool { return covers(c.ownMemory, address) }

// maxLookalikes is how many instructions of an inserted sequence may be the same as those that it precedes.
const maxLookalikes = 4

// skipInsertion passes over a harmless sequence. It may have begun a few instructions ago, if it starts as the original goes on.
func (r *run) skipInsertion() step {
	if r.fuel < 0 || !r.holds(r.was) || r.i == none {
		return differs
	}
	for back := range min(r.plain, maxLookalikes) + 1 {
		from := pair{r.i, r.at}
		if back > 0 {
			from = r.pairs[len(r.pairs)-back]
		}
		if s, ok := r.sequences.read(from.new); ok && r.suits(&s, from, r.paired == back) {
			r.dropPairs(len(r.pairs) - back)
			r.inserted = append(r.inserted, insertion{flow.Range{Start: from.new, End: s.end}, from.index, s.moves})
			r.i, r.was, r.at, r.text = from.index, r.g.Instructions[from.index].Address, s.end, r.newText.from(s.end)
			if r.paired, r.plain = r.paired-back, 0; r.afterCall == from.new {
				r.afterCall = s.end
			}
			return goesOn
		}
	}
	return differs
}

// suits reports whether what a sequence changes is dead where it stands.
func (r *run) suits(s *sequence, p pair, isFirst bool) bool {
	switch {
	case p.new == r.afterCall:
		return s.clobbered&^(1<<isa.StatusFlags|s.links) == 0 && r.sparesFlags(s, r.g.Instructions[p.index].Address)
	case isFirst && r.isCalled(r.edge) && s.suitsEntry():
		return r.sparesFlags(s, r.g.Instructions[p.index].Address)
	case s.usesRedZone:
		return false
	}
	for rest := s.clobbered; rest != 0; rest &= rest - 1 {
		if !r.isDead(isa.Register(bits.TrailingZeros64(rest)), p.index) {
			return false
		}
	}
	return true
}

// sparesFlags is for a place where the ABI leaves the flags undefined.
func (w *walker) sparesFlags(s *sequence, old uint64) bool {
	return s.clobbered>>isa.StatusFlags&1 == 0 || !w.readsFlags(old)
}

// isCalled reports whether nothing but jumps lies between the function's caller and an edge.
func (r *run) isCalled(index int32) bool {
	for r.edges[index].hops > 0 {
		index = r.edges[index].parent
	}
	return index == 0
}

// suitsEntry reports whether a sequence changes only what the ABI leaves undefined at a call.
func (s *sequence) suitsEntry() bool { return s.clobbered&^(1<<isa.StatusFlags) == 0 }

// liveness is the memory of isDead. Its nodes are the blocks, and then the dispatches, whose edges many blocks may share.
type liveness struct {
	// dead has a bit for each register that is known to be dead on entering a node, or is assumed to be by the search under way.
	dead []uint64
	// entered lists the nodes of the search.
	entered []int32
}

func (l *liveness) reset() { l.dead = l.dead[:0] }

// enter adds a node to the search, unless it has been seen.
func (l *liveness) enter(node int32, register isa.Register) bool {
	if l.dead[node]>>register&1 != 0 {
		return false
	}
	l.dead[node], l.entered = l.dead[node]|1<<register, append(l.entered, node)
	return true
}

// isDead reports whether no path from an instruction reads a register before it is overwritten.
// Only what the ABI lets any call change can be dead: the flags, and the registers of veneers.
func (w *walker) isDead(register isa.Register, from int32) bool {
	l, blocks := &w.lived, int32(len(w.g.Blocks))
	if len(l.dead) == 0 {
		l.dead = append(l.dead, make([]uint64, int(blocks)+len(w.g.Tables)-flow.AnyLabel)...)
	}
	l.entered = l.entered[:0]
	isDead := w.ignoresFrom(register, from)
	for next := 0; isDead && next < len(l.entered); next++ {
		isDead = l.entered[next] >= blocks || w.ignoresFrom(register, w.g.Blocks[l.entered[next]].First)
	}
	if !isDead {
		for _, node := range l.entered {
			l.dead[node] &^= 1 << register
		}
	}
	return isDead
}

// ignoresFrom reports whether the rest of a block does not read a register. If the value lasts, the successors join the search.
func (w *walker) ignoresFrom(register isa.Register, i int32) bool {
	block, ok := w.blockOf(i)
	if !ok {
		return false
	}
	for ; i <= block.Last; i++ {
		w.fuel--
		if need := w.machine.Needs(w.oldText(i), register); need != isa.Ignores || w.g.Instructions[i].Flow.IsCall() {
			return need != isa.Reads
		}
	}
	if block.Dispatch == flow.NoDispatch || w.lived.enter(int32(len(w.g.Blocks))+block.Dispatch-flow.AnyLabel, register) {
		for _, edge := range w.g.Edges(block) {
			w.lived.enter(edge.To, register)
		}
	}
	return w.fuel >= 0 && w.leavesForGood(block)
}

// leavesForGood reports whether a block leaves the function, if at all, in a way that the ABI covers.
func (w *walker) leavesForGood(b *flow.Block) bool {
	return b.Exit != flow.Unresolved && !(b.Exit == flow.RunsOn && w.runsOn(b.Last)) &&
		(b.Exit != flow.TailCall || w.isCallee(w.g.Instructions[b.Last].Target))
}
