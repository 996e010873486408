package jumptable

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/isa"
)

// stepsPerInstruction bounds the analysis of a function. Real ones take under ten.
const stepsPerInstruction = 100

// solver is a forward data-flow analysis with a worklist. It adds the edges of each table as it is found.
type solver struct {
	*body.Body
	image       *memory.Image
	interpreter values.Interpreter
	tables      tableSet
	jumps       []jump

	// stateOf[i] is 1 more than the index in states of the state before instruction i, or 0.
	stateOf []int32
	states  []values.State
	// beforeBranch keeps the values for one edge of a branch while the other is followed.
	beforeBranch values.State
	// relevant marks the instructions from which an indirect jump can be reached. No others are interpreted.
	relevant []bool
	// queued is the worklist: a bit for each instruction whose state has changed. The search for the next starts at nextWord.
	queued   []uint64
	nextWord int
	// afterCalls holds the paths from a call into a block that others lead to. If the call does not really return,
	// such a path would destroy what the others know, so they come last, and are dropped unless trustsCalls is set.
	afterCalls  []deferredPath
	trustsCalls bool
	// stepsLeft is negative once the analysis has given up.
	stepsLeft int

	// formed lists the addresses that instructions compute or load from.
	formed []memory.Label
	// labels lists the instructions whose address is taken, and anyLabel joins the states of the jumps that may go to them.
	labels   []memory.Label
	anyLabel values.State
	// labelsHaveFrame means that the stack is in use where labels are taken or jumped to.
	labelsHaveFrame bool
}

// jump is an indirect jump, as it was last reached.
type jump struct {
	at          int32
	destination values.Value
	// stack is the stack pointer.
	stack values.Value
	// table is the candidate that it goes through, or none.
	table int32
	// toLabels means that it may go to any label.
	toLabels bool
	reached  bool
}

type deferredPath struct {
	from, to int32
	state    values.State
}

// reset forgets any earlier analysis of the function.
func (s *solver) reset(trustsCalls bool) {
	n := len(s.Links)
	s.interpreter.FreeStates()
	s.tables.reset()
	s.stateOf, s.queued, s.nextWord = cleared(s.stateOf, n), cleared(s.queued, (n+63)/64), 0
	s.states, s.afterCalls, s.formed, s.labels = s.states[:0], s.afterCalls[:0], s.formed[:0], s.labels[:0]
	s.anyLabel, s.beforeBranch, s.labelsHaveFrame = values.State{}, values.State{}, false
	s.trustsCalls, s.stepsLeft = trustsCalls, stepsPerInstruction*n+values.MaxEntries/8
	for i := range s.jumps {
		s.jumps[i] = jump{at: s.jumps[i].at, table: none}
	}
}

// tableOf returns the candidate that a value was loaded from, or none. Too many entries end the analysis.
func (s *solver) tableOf(v values.Value) int32 {
	if s.stepsLeft < 0 {
		return none
	}
	i := s.tables.add(v)
	if s.tables.entriesRead > maxTotalEntries {
		s.stepsLeft = -1
	}
	return i
}

// analyseBothWays trusts that calls return, unless not doing so resolves more jumps.
func (s *solver) analyseBothWays() {
	if unresolved := s.analyse(true); unresolved > 0 && s.analyse(false) >= unresolved {
		s.analyse(true)
	}
}

// isUnresolvedSwitch reports whether a jump has no table, though it looks like neither a computed goto nor a tail call.
func (s *solver) isUnresolvedSwitch(j jump) bool {
	return j.table == none && (j.destination.Kind == values.Computed || !j.toLabels && !s.isTailCall(&j))
}

// isTailCall reports whether a jump goes through a function pointer, after the frame has been popped.
func (s *solver) isTailCall(j *jump) bool {
	switch d := &j.destination; {
	case s.Instructions[j.at].Use != isa.NoField:
		return true
	case !j.reached, d.Kind != values.Constant && d.HasAddress, d.Kind == values.Constant && s.IsInner(d.Base):
		return false
	}
	return j.stack.MayBeEntryStack()
}

// markRelevant works backwards from the indirect jumps. If loops take that too many passes, it marks every instruction.
func (s *solver) markRelevant() {
	const maxPasses = 6
	s.relevant = cleared(s.relevant, len(s.Links))
	for pass, changed := 0, true; changed; pass++ {
		changed = false
		for i := len(s.Links) - 1; i >= 0; i-- {
			l := &s.Links[i]
			if !s.relevant[i] && (pass == maxPasses || l.Exit == body.Unresolved || !l.Stops && s.relevant[i+1] ||
				l.To != none && s.relevant[l.To] || l.Pad != none && s.relevant[l.Pad]) {
				s.relevant[i], changed = true, changed || l.Leader
			}
		}
	}
}

func cleared[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// maxLookBack is how many instructions before a jump analyseLocally starts.
const maxLookBack = 16

// analyseLocally runs only the straight code before each jump. It reports whether every jump
// then has a table and a bounds check, which the rest of the function could not improve on.
func (s *solver) analyseLocally() bool {
	s.reset(true)
	s.relevant = cleared(s.relevant, len(s.Links))
	for _, j := range s.jumps {
		i := j.at
		for s.relevant[i] = true; i > max(j.at-maxLookBack, 0) && !s.Links[i].Leader && !s.Links[i-1].Stops; i-- {
			s.relevant[i-1] = true
		}
		if !s.checksBoundsFrom(i, j.at) {
			return false
		}
		s.interpreter.Forget(i)
		s.propagate(values.Several, i)
	}
	for i := s.dequeue(); i != none && s.stepsLeft >= 0; i = s.dequeue() {
		s.walk(i)
	}
	return s.stepsLeft >= 0 && len(s.afterCalls) == 0 && !slices.ContainsFunc(s.jumps, func(j jump) bool {
		return j.table == none || j.destination.Bound != values.ByCheck || s.tables.holdsLabels(&s.tables.candidates[j.table].Table)
	})
}

// checksBoundsFrom reports whether straight code ends in a jump through a table, at an index that it has checked.
func (s *solver) checksBoundsFrom(first, jump int32) bool {
	m := &s.interpreter
	m.Forget(first)
	for i := first; i <= jump; i++ {
		in := &s.Instructions[i]
		if m.Step(s.BytesOf(in), in); in.Flow == isa.Branch {
			m.Assume(m.Condition().Not())
		}
	}
	return m.Destination.Kind == values.Entry && m.Destination.Bound == values.ByCheck
}

// analyse runs over the whole function, and returns how many jumps look like a switch and have no table.
func (s *solver) analyse(trustsCalls bool) (unresolved int) {
	s.reset(trustsCalls)
	for i := range s.Links {
		if s.Links[i].Roles.Has(body.Entry) {
			s.interpreter.EnterFunction()
			s.propagate(values.Several, int32(i))
		}
	}
	s.runToFixedPoint()
	s.analyseUnreachedCode()
	for i := range s.jumps {
		if s.stepsLeft < 0 {
			s.jumps[i] = jump{at: s.jumps[i].at, table: none}
		} else if s.isUnresolvedSwitch(s.jumps[i]) {
			unresolved++
		}
	}
	return unresolved
}

// runToFixedPoint empties the worklist, then follows the paths after calls, then the computed gotos, until no state changes.
func (s *solver) runToFixedPoint() {
	for s.stepsLeft >= 0 {
		if i := s.dequeue(); i != none {
			s.walk(i)
		} else if deferred := s.afterCalls; len(deferred) > 0 {
			for _, path := range deferred {
				if s.trustsCalls || s.stateOf[path.to] == 0 {
					s.interpreter.Restore(&path.state, path.to)
					s.propagate(path.from, path.to)
				}
			}
			s.afterCalls = deferred[:0]
		} else if s.stepsLeft -= (len(s.queued) + len(s.jumps)) / 16; !s.findComputedGotos() {
			return
		}
	}
}

// analyseUnreachedCode analyses the jumps that nothing is known to lead to, such as those of code that is entered from
// another function. What is found there is kept out of the states of the code that was reached.
func (s *solver) analyseUnreachedCode() {
	if !slices.ContainsFunc(s.jumps, func(j jump) bool { return !j.reached }) {
		return
	}
	reached, wasRelevant := false, slices.Clone(s.relevant)
	for i := range s.Links {
		if s.Links[i].Leader || i == 0 || s.Links[i-1].Stops {
			reached = s.stateOf[i] != 0
		}
		s.relevant[i] = s.relevant[i] && !reached
	}
	for i := range s.Links {
		starts := i == 0 || s.Links[i-1].Stops || s.Instructions[i-1].Marks.Has(isa.Padding) && s.stateOf[i-1] == 0
		if starts && s.relevant[i] && s.stateOf[i] == 0 && !s.Instructions[i].Marks.Has(isa.Padding) {
			s.interpreter.Forget(int32(i))
			s.propagate(values.Several, int32(i))
			s.runToFixedPoint()
		}
	}
	s.relevant = wasRelevant
}

func (s *solver) enqueue(i int32) {
	s.queued[i/64] |= 1 << (i % 64)
}

// dequeue takes instructions in address order, round and round, so that the whole body of a loop is run before its head is again.
func (s *solver) dequeue() int32 {
	for range s.queued {
		if s.nextWord >= len(s.queued) {
			s.nextWord = 0
		}
		if word := &s.queued[s.nextWord]; *word != 0 {
			bit := bits.TrailingZeros64(*word)
			*word &= *word - 1
			return int32(64*s.nextWord + bit)
		}
		s.nextWord++
	}
	s.nextWord = 0
	return none
}

// propagate merges the interpreter's values into the state before an instruction, and queues that if it changed.
func (s *solver) propagate(from, to int32) {
	if !s.relevant[to] {
		return
	}
	if s.stateOf[to] == 0 {
		s.states = append(s.states, values.State{})
		s.stateOf[to] = int32(len(s.states))
	}
	if s.interpreter.MergeInto(&s.states[s.stateOf[to]-1], from) {
		s.enqueue(to)
	}
}

// walk interprets from an instruction that has a state up to the next leader.
func (s *solver) walk(i int32) {
	m := &s.interpreter
	for m.Restore(&s.states[s.stateOf[i]-1], i); ; i++ {
		in, l := &s.Instructions[i], &s.Links[i]
		s.stepsLeft--
		m.Step(s.BytesOf(in), in)
		if m.Formed != 0 && in.Use != isa.Page {
			s.formed = append(s.formed, memory.Label{Address: m.Formed, From: in.Address})
			s.labelsHaveFrame = s.labelsHaveFrame || m.Stack().Base != 0 && s.IsInner(m.Formed)
		}
		if m.Rebased.Kind == values.Entry && s.Holds(m.Rebased.Addend) {
			s.tableOf(m.Rebased)
		}
		if l.Pad != none {
			s.propagate(i, l.Pad)
		}
		switch {
		case in.Flow == isa.IndirectJump:
			s.dispatch(i)
		case l.To != none:
			s.branch(i, l.To)
		case in.Flow == isa.Branch:
			m.Assume(m.Condition().Not())
		}
		if l.Stops || !s.relevant[i+1] {
			return
		}
		if s.Links[i+1].Leader {
			s.fallInto(i)
			return
		}
	}
}

// branch follows the taken edge, and leaves the interpreter with the values for the other.
func (s *solver) branch(from, to int32) {
	m := &s.interpreter
	condition := m.Condition()
	if bounds := condition == isa.Below || condition == isa.BelowOrEqual; !bounds || !s.relevant[to] {
		s.propagate(from, to)
		m.Assume(condition.Not())
		return
	}
	m.Save(&s.beforeBranch)
	m.Assume(condition)
	s.propagate(from, to)
	m.Restore(&s.beforeBranch, from)
}

// fallInto follows the edge from an instruction to the next, which is a leader. After a call it defers that.
func (s *solver) fallInto(from int32) {
	last := from
	for last > 0 && s.Instructions[last].Marks.Has(isa.Padding) && !s.Links[last].Leader {
		last--
	}
	if !s.Instructions[last].Flow.IsCall() {
		if s.Links[from].To == from+1 { // both edges of a branch, which must not replace each other
			s.propagate(values.Several, from+1)
		} else {
			s.propagate(from, from+1)
		}
		return
	}
	s.afterCalls = append(s.afterCalls, deferredPath{from: from, to: from + 1})
	s.interpreter.Save(&s.afterCalls[len(s.afterCalls)-1].state)
}

func (s *solver) jumpAt(i int32) *jump {
	at, _ := slices.BinarySearchFunc(s.jumps, i, func(j jump, i int32) int { return int(j.at - i) })
	return &s.jumps[at]
}

// dispatch records where an indirect jump goes, and follows it there.
func (s *solver) dispatch(i int32) {
	j := s.jumpAt(i)
	j.destination, j.stack, j.reached = s.interpreter.Destination, s.interpreter.Stack(), true
	if j.destination.Kind == values.Entry && !j.destination.HasAddress && s.image.Arch.Properties().SectionTables {
		j.destination = j.destination.Plus(s.image.File.SectionAt(s.Function.Entry()).Addr, true)
	}
	if j.table = s.tableOf(j.destination); j.table != none {
		c := &s.tables.candidates[j.table]
		if s.interpreter.MergeInto(&c.state, i) || c.propagated < len(c.Targets) {
			c.propagated = len(c.Targets)
			s.propagateToAll(&c.state, i, c.Targets)
		}
	} else if j.toLabels && s.interpreter.MergeInto(&s.anyLabel, i) {
		s.propagateToAll(&s.anyLabel, i, s.labelAddresses())
	}
}

// propagateToAll propagates the state at an indirect jump to each of its targets.
func (s *solver) propagateToAll(from *values.State, jump int32, targets []uint64) {
	s.stepsLeft -= len(targets) / 8
	s.interpreter.Restore(from, jump)
	var split []int32
	for _, target := range targets {
		if i := s.Starting(target); i != none && !s.Links[i].Leader {
			s.Links[i].Leader, split = true, append(split, i)
		}
	}
	for _, i := range split { // the code that falls into a new leader is run again, to give it a state
		for i > 0 && !s.Links[i-1].Stops && s.stateOf[i-1] == 0 && !s.Links[i-1].Leader {
			i--
		}
		if i > 0 && !s.Links[i-1].Stops && s.stateOf[i-1] != 0 {
			s.enqueue(i - 1)
		}
	}
	previous := uint64(0)
	for _, target := range targets {
		if i := s.Starting(target); i != none && target != previous {
			s.propagate(values.Several, i)
		}
		previous = target
	}
}
