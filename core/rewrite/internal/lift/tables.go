package lift

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

var errLabelsTaken = errors.New("the addresses of its labels are taken, and without relocations some uses may be missed")

// tableIndex finds a function's tables by address.
type tableIndex struct {
	// spans is in address order. Tables of guessed length may overlap.
	spans []tableSpan
	// byBase leads from an address in the code to the first table that is measured from it.
	byBase map[uint64]int
}

type tableSpan struct {
	flow.Range
	table int
	// furthest is the greatest end of this span and those that start before it.
	furthest uint64
}

func indexTables(g *flow.Graph) (x tableIndex) {
	if len(g.Tables) == 0 {
		return x
	}
	x = tableIndex{make([]tableSpan, len(g.Tables)), map[uint64]int{}}
	for i := range g.Tables {
		x.spans[i] = tableSpan{Range: g.Tables[i].Range(), table: i}
	}
	slices.SortStableFunc(x.spans, func(a, b tableSpan) int { return cmp.Compare(a.Start, b.Start) })
	var furthest uint64
	for i := range x.spans {
		furthest = max(furthest, x.spans[i].End)
		x.spans[i].furthest = furthest
	}
	return x
}

// find returns the last to start of the tables that overlap a range and pass a test, or ir.None.
func (x tableIndex) find(r flow.Range, suits func(table int) bool) int {
	after := sort.Search(len(x.spans), func(i int) bool { return x.spans[i].Start >= r.End })
	for i := after - 1; i >= 0 && x.spans[i].furthest > r.Start; i-- {
		if x.spans[i].End > r.Start && suits(x.spans[i].table) {
			return x.spans[i].table
		}
	}
	return ir.None
}

func (x tableIndex) holds(address uint64) bool {
	return x.find(flow.Range{Start: address, End: address + 1}, func(int) bool { return true }) != ir.None
}

// liftTables decides where each table goes. With kept relocations, one whose length is certain is written in place.
// Any other gets a copy, so that a wrong guess harms no neighbour. An array of labels is the program's own, and is never copied.
func liftTables(s subject, index tableIndex) error {
	g := s.Graph
	if len(g.Tables) == 0 {
		return nil
	}
	dispatchers := slices.Repeat([]int32{ir.None}, len(g.Tables))
	for i := len(g.Blocks) - 1; i >= 0; i-- {
		if table := g.Blocks[i].Dispatch; table >= 0 {
			dispatchers[table] = int32(i)
		}
	}
	var copied uint64
	for i := range g.Tables {
		old, t := &g.Tables[i], ir.Table{Dispatcher: dispatchers[i]}
		t.TableFormat = ir.TableFormat{Address: old.Address, EntrySize: old.EntrySize, Scale: old.Scale, IsSigned: old.Signed}
		targets, isGuess := old.Targets, old.SizedBy < flow.ByBoundsCheck
		canCopy := !old.HoldsLabels && t.Dispatcher != ir.None && s.in.Code.IsConstant(old.Address)
		if t.IsCopy = canCopy && (!s.survey.TrustsRelocations || isGuess); t.IsCopy {
			if isGuess {
				targets = withPossibleEntries(s, old, t.Dispatcher)
			}
			t.CopyOffset = copied
			copied = t.CopyEnd(len(targets))
		}
		if err := chooseBase(s, index, &t, old); err != nil {
			return s.FailAt(err.Error(), old.Address)
		}
		if _, isKnown := index.byBase[old.Base]; t.IsMeasuredFromCode() && !isKnown {
			index.byBase[old.Base] = i
		}
		liftCases(s, &t, targets)
		s.Tables = append(s.Tables, t)
	}
	return nil
}

// withPossibleEntries returns a table's targets, and those of the words after it that could be entries too.
// A copy that is too long does no harm.
func withPossibleEntries(s subject, t *flow.Table, dispatcher int32) []uint64 {
	const most = 256
	targets, edges := slices.Clone(t.Targets), s.Graph.Edges(&s.Graph.Blocks[dispatcher])
	for range most {
		target, ok := s.in.Code.TableEntry(t, len(targets))
		if _, isCase := edgeIndex(s, edges, target); !ok || !isCase {
			break
		}
		targets = append(targets, target)
	}
	return targets
}

// edgeIndex finds, among the edges of a dispatcher, the one that leads to an address.
func edgeIndex(s subject, edges []flow.Edge, target uint64) (int, bool) {
	return slices.BinarySearchFunc(edges, s.BlockAt(target), func(e flow.Edge, block int32) int { return int(e.To - block) })
}

// chooseBase says what the entries of the new table are measured from.
func chooseBase(s subject, index tableIndex, t *ir.Table, old *flow.Table) error {
	for _, target := range old.Targets {
		if s.BlockAt(target) != ir.None || s.IsEnd(target) {
			continue
		} else if _, part := s.in.Code.At(target); s.Holds(target) || old.Base != 0 && (part == nil || part.Start != target) {
			return errors.New("one of its jump tables has no target inside it")
		}
	}
	if !slices.ContainsFunc(old.Targets, s.IsInner) {
		return errors.New("it jumps through a table of offsets to functions")
	}
	switch isInside := s.HoldsCode(old.Base) || s.IsEnd(old.Base); {
	case !t.IsCopy && !s.survey.TrustsRelocations && (s.in.IsFixed || old.Base != 0):
		return errLabelsTaken
	case old.Base == old.Address:
		t.Base = ir.OwnTables
	case !isInside && old.EntrySize < 4:
		return errors.New("one of its jump tables has short entries and a base outside the function")
	case !isInside:
		t.Base, t.BaseAddend = ir.Input, old.Base
	case !old.HoldsLabels && takesOwnAddress(s.Graph, old.Base):
		t.Base, t.BaseAddend = ir.OwnAnchor, anchorFor(s, index, old.Base, ir.None)
	case !old.HoldsLabels && t.Dispatcher != ir.None:
		t.Base, t.BaseAddend = ir.OwnAnchor, anchorFor(s, index, old.Base, t.Dispatcher)
	case s.BlockAt(old.Base) != ir.None:
		t.Base, t.BaseAddend = ir.OwnBlock, uint64(s.BlockAt(old.Base))
	default:
		return errors.New("the base of one of its jump tables is in the middle of a block")
	}
	return nil
}

// anchorFor returns the index of the anchor that stands for a base. Tables with one base share it.
func anchorFor(s subject, index tableIndex, base uint64, after int32) uint64 {
	if first, ok := index.byBase[base]; ok && s.Tables[first].Base == ir.OwnAnchor {
		return s.Tables[first].BaseAddend
	}
	s.Anchors = append(s.Anchors, ir.Anchor{After: after})
	return uint64(len(s.Anchors) - 1)
}

func takesOwnAddress(g *flow.Graph, address uint64) bool {
	i := g.InstructionAt(address)
	return i >= 0 && g.Instructions[i].Use == isa.Address && g.Instructions[i].Target == address
}

// liftCases ties each entry of a table to a case.
func liftCases(s subject, t *ir.Table, targets []uint64) {
	t.Entries = slices.Repeat([]int32{ir.None}, len(targets))
	if t.Dispatcher == ir.None {
		for i, target := range targets {
			if block := s.BlockAt(target); block != ir.None {
				t.Entries[i], t.Cases = int32(len(t.Cases)), append(t.Cases, ir.Case{Edge: s.EdgeTo(block)})
			}
		}
		return
	}
	dispatcher := &s.Graph.Blocks[t.Dispatcher]
	edges, jump := s.Graph.Edges(dispatcher), &s.Graph.Instructions[dispatcher.Last]
	t.Cases = make([]ir.Case, len(edges))
	for i, edge := range edges {
		t.Cases[i] = ir.Case{Edge: s.EdgeTo(edge.To), NeedsPad: s.StartsWithPad(edge.To, isa.JumpPad)}
	}
	exits := map[uint64]int32{}
	for i, target := range targets {
		if edge, ok := edgeIndex(s, edges, target); ok {
			t.Entries[i] = int32(edge)
		} else if !t.HoldsAddresses() { // as a rule, this is a case that cannot happen
			if _, isKnown := exits[target]; !isKnown {
				exits[target] = int32(len(t.Cases))
				needsPad := s.in.NeedsLandingPads && !jump.Marks.Has(isa.Untracked)
				t.Cases = append(t.Cases, ir.Case{Edge: exitTo(s, target, jump.Address), NeedsPad: needsPad})
			}
			t.Entries[i] = exits[target]
		}
	}
}
