package jumptable

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/isa"
)

// collectLabels lists the instructions whose address the program can hold. The entries and the base of a switch's table do not count.
func (s *solver) collectLabels() []memory.Label {
	labels := s.labels[:0]
	hasGoto := s.hasComputedGoto()
	var ofSwitches []memory.Range
	for i := range s.tables.candidates {
		c := &s.tables.candidates[i]
		if !slices.ContainsFunc(c.Targets, s.IsInner) {
			continue
		}
		if !s.tables.holdsLabels(&c.Table) && (c.Base != 0 || !hasGoto || s.isBounded(int32(i))) {
			ofSwitches = append(ofSwitches, c.Range(), memory.ByteAt(c.Base))
			continue
		}
		for k, target := range c.Targets {
			labels = append(labels, memory.Label{Address: target, From: c.entryAddress(k)})
		}
	}
	ofSwitches = memory.Union(ofSwitches)
	isNotOfSwitch := func(address uint64) (outside bool) {
		memory.EachOutside(memory.ByteAt(address), ofSwitches, func(memory.Range) { outside = true })
		return outside
	}
	for _, label := range s.formed {
		if s.Holds(label.Address) && isNotOfSwitch(label.Address) {
			labels = append(labels, label)
		}
	}
	for _, i := range s.Notable {
		if in := &s.Instructions[i]; in.Use == isa.Address && in.Marks == 0 && s.Holds(in.Target) && isNotOfSwitch(in.Target) {
			labels = append(labels, memory.Label{Address: in.Target, From: in.Address})
		}
	}
	pointers := s.tables.references.InnerPointers()
	for _, part := range s.Function.Parts {
		for _, pointer := range memory.LabelsIn(pointers, part.Range) {
			if isNotOfSwitch(pointer.From) {
				labels = append(labels, pointer)
			}
		}
	}
	return memory.SortLabels(slices.DeleteFunc(labels, func(l memory.Label) bool { return !s.IsInner(l.Address) }))
}

func (s *solver) hasComputedGoto() bool {
	return slices.ContainsFunc(s.jumps, func(j jump) bool { return j.toLabels })
}

// isBounded reports whether a jump goes through a table after a bounds check, as that of a switch does.
func (s *solver) isBounded(table int32) bool {
	return slices.ContainsFunc(s.jumps, func(j jump) bool { return j.table == table && j.destination.Bound == values.ByCheck })
}

func (s *solver) labelAddresses() []uint64 {
	addresses := make([]uint64, len(s.labels))
	for i, label := range s.labels {
		addresses[i] = label.Address
	}
	return addresses
}

// findComputedGotos deals with the jumps that go through no table. Such a jump is a computed goto if the
// function has labels, and may then go to any of them. It reports whether there is more to analyse.
func (s *solver) findComputedGotos() (more bool) {
	var gotos []*jump
	for i := range s.jumps {
		j := &s.jumps[i]
		if s.labelsHaveFrame = s.labelsHaveFrame || j.stack.Base != 0; j.reached && j.table == none {
			gotos = append(gotos, j)
		}
	}
	gotos = slices.DeleteFunc(gotos, func(j *jump) bool { return !j.toLabels && !s.mayBeGoto(j) })
	if len(gotos) == 0 {
		return false
	}
	s.stepsLeft -= len(s.Links) / 4
	s.findPointerTables()
	before, wasGoto := len(s.labels), gotos[0].toLabels
	gotos[0].toLabels = true
	s.labels = s.collectLabels()
	if gotos[0].toLabels = wasGoto; len(s.labels) == 0 {
		return false
	}
	for _, j := range gotos {
		if !j.toLabels {
			j.toLabels, more = true, true
			i := j.at
			for s.stateOf[i] == 0 {
				i--
			}
			s.enqueue(i)
		}
	}
	if len(s.labels) > before && s.anyLabel.IsReached() {
		s.propagateToAll(&s.anyLabel, gotos[0].at, s.labelAddresses())
		return true
	}
	return more
}

// mayBeGoto rules out the jumps whose destination cannot be a label, and those that have popped a frame which the labels need.
func (s *solver) mayBeGoto(j *jump) bool {
	stackFits := j.stack.Base != 0 || !s.labelsHaveFrame
	switch d := &j.destination; {
	case d.Kind == values.Constant:
		return s.IsInner(d.Base)
	case d.Kind == values.Entry && d.Bound == values.Fixed && !d.HasAddress:
		return s.IsInner(s.image.PointerAt(d.Base).Address) || !s.image.IsConstant(d.Base) && stackFits
	case d.Kind == values.Entry && d.Bound == values.Fixed:
		return s.Holds(d.Addend)
	case d.Kind == values.Computed:
		return slices.ContainsFunc(s.tables.candidates, func(c candidate) bool { return s.Holds(c.Base) && s.tables.holdsLabels(&c.Table) })
	case s.isThreaded(d): // the stack decides
	case d.Kind == values.Index && d.HasAddress, d.Kind == values.Entry && d.HasAddress:
		return false
	}
	return stackFits
}

// mayHaveMissedLabels reports whether a jump may be to a label that has been kept in memory, as a coroutine does.
// Such a label is taken on a path that need not lead to any jump, and the jump may read the memory itself.
func (s *solver) mayHaveMissedLabels() bool {
	lacksTable := func(j jump) bool {
		in := &s.Instructions[j.at]
		if in.Use == isa.Memory && (in.Target == 0 || s.image.IsConstant(in.Target)) { // an object's GOT has no address
			return !j.reached && s.IsInner(s.image.PointerAt(in.Target).Address)
		}
		return j.table == none
	}
	if !slices.ContainsFunc(s.jumps, lacksTable) {
		return false
	}
	for i := 1; i < len(s.Links); i++ {
		if !s.Links[i-1].Stops || s.Links[i-1].Exit == body.NoReturn {
			continue
		}
		for i+1 < len(s.Links) && !s.Links[i].Leader && s.Instructions[i].Marks.Has(isa.Padding) {
			i++
		}
		if !s.Links[i].Leader && !s.Instructions[i].Marks.Has(isa.Padding) && s.Instructions[i].Flow != isa.Trap {
			return true // no known path leads here, so it may be a label
		}
	}
	takesLabel := func(i int32) bool { return s.Instructions[i].Use == isa.Address && s.IsInner(s.Instructions[i].Target) }
	leadsNowhere := func(j jump) bool { return lacksTable(j) && !j.toLabels }
	return slices.ContainsFunc(s.Notable, takesLabel) && slices.ContainsFunc(s.jumps, leadsNowhere)
}

// findPointerTables looks for arrays of labels among the addresses that the function forms.
// In a file that is loaded at a fixed address, no relocation reveals them.
func (s *solver) findPointerTables() {
	s.formed = memory.SortLabels(s.formed)
	var covered uint64
	for _, formed := range s.formed {
		if formed.Address < covered || s.Holds(formed.Address) || !s.IsInner(s.image.PointerAt(formed.Address).Address) {
			continue
		}
		if i := s.tableOf(values.Value{Kind: values.Entry, Base: formed.Address, Size: uint8(s.image.File.WordSize)}); i != none {
			covered = s.tables.candidates[i].Range().End
		}
	}
}
