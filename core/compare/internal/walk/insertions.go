package walk

import (
	"math/bits"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/inserted"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// maxLookalikes is how many instructions of an inserted sequence may be the same as those that it precedes.
const maxLookalikes = 4

// skipInsertion passes over a harmless sequence. It may have begun a few instructions ago, if it starts as the original goes on.
func (r *run) skipInsertion() step {
	if r.Fuel < 0 || !r.Holds(r.was) || r.i == image.None {
		return differs
	}
	for back := range min(r.plain, maxLookalikes) + 1 {
		from := pair{r.i, r.at}
		if back > 0 {
			from = r.pairs[len(r.pairs)-back]
		}
		if s, ok := r.sequences.Read(from.new); ok && r.suits(&s, from, r.paired == back) {
			r.sequences.Accept(&s)
			r.dropPairs(len(r.pairs) - back)
			r.inserted = append(r.inserted, insertion{flow.Range{Start: from.new, End: s.End}, from.index, s.Moves})
			r.i, r.was, r.at, r.text = from.index, r.addressOf(from.index), s.End, r.newText.From(s.End)
			if r.paired, r.plain = r.paired-back, 0; r.afterCall == from.new {
				r.afterCall = s.End
			}
			return goesOn
		}
	}
	return differs
}

// suits reports whether what a sequence changes is dead where it stands.
func (r *run) suits(s *inserted.Sequence, p pair, isFirst bool) bool {
	switch {
	case p.new == r.afterCall:
		return s.Clobbered&^(1<<isa.StatusFlags|s.Links) == 0 && r.sparesFlags(s, r.addressOf(p.index))
	case isFirst && r.isCalled(r.edge) && s.SuitsEntry():
		return r.sparesFlags(s, r.addressOf(p.index))
	case s.UsesRedZone:
		return false
	}
	for rest := s.Clobbered; rest != 0; rest &= rest - 1 {
		if !r.IsDead(isa.Register(bits.TrailingZeros64(rest)), p.index) {
			return false
		}
	}
	return true
}

// sparesFlags reports whether a sequence may stand where the ABI leaves the flags undefined. Assembly may read them even there.
func (r *run) sparesFlags(s *inserted.Sequence, old uint64) bool {
	return s.Clobbered>>isa.StatusFlags&1 == 0 || !r.operands.ReadsFlags(old)
}

// isCalled reports whether nothing but jumps lies between the function's caller and an edge.
func (r *run) isCalled(index int32) bool {
	for r.edges[index].jumps > 0 {
		index = r.edges[index].parent
	}
	return index == 0
}
