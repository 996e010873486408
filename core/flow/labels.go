package flow

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/isa"
)

// Compare gives the order of Graph.Labels.
func (l Label) Compare(other Label) int {
	return cmp.Or(cmp.Compare(l.Address, other.Address), cmp.Compare(l.From, other.From))
}

func sortLabels(labels []Label) []Label {
	slices.SortFunc(labels, Label.Compare)
	return slices.Compact(labels)
}

// InnerPointers returns the relocated words of data that point into code, but not at a function's entry.
// They are in the order of their targets.
func (c *Code) InnerPointers() []Label { return c.innerPointers() }

func (c *Code) findInnerPointers() (found []Label) {
	c.EachPointer(func(slot, target uint64) {
		if f, _ := c.At(target); f != nil && target != f.Entry() {
			found = append(found, Label{target, slot})
		}
	})
	return sortLabels(found)
}

// collectLabels lists the instructions whose address the program can hold. The entries and the base of a switch's table do not count.
func (s *solver) collectLabels() []Label {
	labels := s.Labels[:0]
	escapes := slices.ContainsFunc(s.jumps, func(j jump) bool { return j.toLabels })
	var internal []Range
	for i := range s.candidates {
		c := &s.candidates[i]
		if !slices.ContainsFunc(c.Targets, s.isInner) {
			continue
		}
		if !s.holdsLabels(&c.Table) && (c.Base != 0 || !escapes || s.isBounded(int32(i))) {
			internal = append(internal, c.Range(), Range{c.Base, c.Base + 1})
			continue
		}
		for k, target := range c.Targets {
			labels = append(labels, Label{target, c.Address + uint64(k)*uint64(c.EntrySize)})
		}
	}
	internal = union(internal)
	isOutside := func(address uint64) (outside bool) {
		eachOutside(Range{address, address + 1}, internal, func(Range) { outside = true })
		return outside
	}
	for _, label := range s.formed {
		if s.holds(label.Address) && isOutside(label.Address) {
			labels = append(labels, label)
		}
	}
	for _, i := range s.notable {
		if in := &s.Instructions[i]; in.Use == isa.Address && in.Marks == 0 && s.holds(in.Target) && isOutside(in.Target) {
			labels = append(labels, Label{in.Target, in.Address})
		}
	}
	pointers := s.code.innerPointers()
	for _, part := range s.Function.Parts {
		i, _ := slices.BinarySearchFunc(pointers, part.Start, func(l Label, address uint64) int { return cmp.Compare(l.Address, address) })
		for ; i < len(pointers) && pointers[i].Address < part.End; i++ {
			if isOutside(pointers[i].From) {
				labels = append(labels, pointers[i])
			}
		}
	}
	return sortLabels(slices.DeleteFunc(labels, func(l Label) bool { return !s.isInner(l.Address) }))
}

// isBounded reports whether a jump goes through a table after a bounds check, as that of a switch does.
func (s *solver) isBounded(table int32) bool {
	return slices.ContainsFunc(s.jumps, func(j jump) bool { return j.table == table && j.destination.bound == byCheck })
}

func (s *solver) labelAddresses() []uint64 {
	addresses := make([]uint64, len(s.Labels))
	for i, label := range s.Labels {
		addresses[i] = label.Address
	}
	return addresses
}

// sendToLabels deals with the jumps that go through no table. Such a jump is a computed goto if the
// function has labels, and may then go to any of them. It reports whether there is more to analyse.
func (s *solver) sendToLabels() (more bool) {
	var open []*jump
	for i := range s.jumps {
		j := &s.jumps[i]
		if s.labelsHaveFrame = s.labelsHaveFrame || j.stack.base != 0; j.reached && j.table == none {
			open = append(open, j)
		}
	}
	open = slices.DeleteFunc(open, func(j *jump) bool { return !j.toLabels && !s.mayBeGoto(j) })
	if len(open) == 0 {
		return false
	}
	s.fuel -= len(s.links) / 4
	s.findPointerTables()
	before, wasSent := len(s.Labels), open[0].toLabels
	open[0].toLabels = true
	s.Labels = s.collectLabels()
	if open[0].toLabels = wasSent; len(s.Labels) == 0 {
		return false
	}
	for _, j := range open {
		if !j.toLabels {
			j.toLabels, more = true, true
			i := j.at
			for s.stateOf[i] == 0 {
				i--
			}
			s.enqueue(i)
		}
	}
	if len(s.Labels) > before && s.anyLabel.cells != nil {
		s.spread(&s.anyLabel, open[0].at, s.labelAddresses())
		return true
	}
	return more
}

// mayBeGoto rules out the jumps that cannot be to a label, and those that have left a frame which others have.
func (s *solver) mayBeGoto(j *jump) bool {
	switch d := &j.destination; {
	case d.kind == constant:
		return s.isInner(d.base)
	case d.kind == entry && d.bound == fixed && !d.anchored:
		return s.isInner(s.code.pointer(d.base).Address) || !s.code.IsConstant(d.base) && (j.stack.base != 0 || !s.labelsHaveFrame)
	case d.kind == entry && d.bound == fixed:
		return s.holds(d.origin)
	case d.kind == computed:
		return slices.ContainsFunc(s.candidates, func(c candidate) bool { return s.holds(c.Base) && s.holdsLabels(&c.Table) })
	case d.kind == index && d.anchored, d.kind == entry && d.anchored:
		return false
	}
	return j.stack.base != 0 || !s.labelsHaveFrame
}

// mayHaveMissedLabels reports whether a jump may be to a label that has been kept in memory, as a coroutine does.
// Such a label is taken on a path that need not lead to any jump, and the jump may read the memory itself.
func (s *solver) mayHaveMissedLabels() bool {
	isOpen := func(j jump) bool {
		in := &s.Instructions[j.at]
		if in.Use == isa.Memory && (in.Target == 0 || s.code.IsConstant(in.Target)) { // an object's GOT has no address
			return !j.reached && s.isInner(s.code.pointer(in.Target).Address)
		}
		return j.table == none
	}
	if !slices.ContainsFunc(s.jumps, isOpen) {
		return false
	}
	for i := 1; i < len(s.links); i++ {
		if !s.links[i-1].stops || s.links[i-1].exit == NoReturn {
			continue
		}
		for i+1 < len(s.links) && !s.links[i].leader && s.Instructions[i].Marks.Has(isa.Padding) {
			i++
		}
		if !s.links[i].leader && !s.Instructions[i].Marks.Has(isa.Padding) && s.Instructions[i].Flow != isa.Trap {
			return true // nothing leads here
		}
	}
	return slices.ContainsFunc(s.notable, func(i int32) bool { return s.Instructions[i].Use == isa.Address && s.isInner(s.Instructions[i].Target) }) &&
		slices.ContainsFunc(s.jumps, func(j jump) bool { return isOpen(j) && !j.toLabels })
}

// findPointerTables looks for arrays of labels among the addresses that the function forms.
// In a file that is loaded at a fixed address, no relocation gives them away.
func (s *solver) findPointerTables() {
	s.formed = sortLabels(s.formed)
	var covered uint64
	for _, formed := range s.formed {
		if formed.Address < covered || s.holds(formed.Address) || !s.isInner(s.code.pointer(formed.Address).Address) {
			continue
		}
		if i := s.candidateFor(value{kind: entry, base: formed.Address, size: uint8(s.code.File.WordSize)}); i != none {
			covered = s.candidates[i].Range().End
		}
	}
}
