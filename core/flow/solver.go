package flow

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/isa"
)

// stepsPerInstruction bounds the analysis of a function. Real ones take under ten.
const stepsPerInstruction = 100

// solver resolves a function's indirect jumps. It carries values forward from the entry, and adds
// the edges of each table as it is found, until nothing changes. It knows no compiler's patterns.
type solver struct {
	*Builder
	machine machine
	jumps   []jump
	// stateOf[i] is 1 more than the index in states of the state before instruction i, or 0.
	stateOf []int32
	states  []state
	arena   []cell
	// matters marks the instructions from which an indirect jump can be reached.
	matters []bool
	// queued has a bit for each instruction whose state has changed. The search for the next starts at nextWord.
	queued   []uint64
	nextWord int
	// afterCalls holds back the paths from a call into a block that others lead to: the call may not return.
	afterCalls []heldPath
	// trustsCalls is cleared to leave those paths out.
	trustsCalls bool
	fuel        int
	// entries counts what has been read of all candidates.
	entries int

	candidates []candidate
	byShape    map[shape]int32
	anyLabel   state
	// beforeBranch keeps the values for one edge of a branch while the other is followed.
	beforeBranch state
	// formed lists the addresses that instructions compute or read.
	formed []Label
	// labelsHaveFrame means that the stack is in use where labels are taken or jumped to.
	labelsHaveFrame bool
	// framed is the last part of another function that was found to start with a frame.
	framed *Part
	// stray caches hasStrayCode: the first such block, or -1 for none.
	stray int
}

// jump is an indirect jump, as it was last reached.
type jump struct {
	at          int32
	destination value
	// stack is the stack pointer.
	stack value
	// table is the candidate that it goes through, or none.
	table int32
	// toLabels means that it goes to any label.
	toLabels bool
	reached  bool
}

type heldPath struct {
	to int32
	state
}

func (s *solver) resolve(b *Builder) {
	s.Builder, s.machine.code, s.stray = b, b.code, 0
	s.jumps, s.candidates, s.formed = s.jumps[:0], s.candidates[:0], s.formed[:0]
	needsValues := false
	for _, i := range s.notable {
		if in := &s.Instructions[i]; in.Flow == isa.IndirectJump {
			s.jumps = append(s.jumps, jump{at: i, table: none})
			needsValues = needsValues || in.Use == isa.NoField
		}
	}
	if s.Function.Parts[0].Origin == FromPLT {
		for _, j := range s.jumps {
			s.links[j.at].exit = IndirectTailCall
			s.enter(s.Instructions[j.at].End(), Entry) // where the slot points until it is bound
		}
		return
	}
	if s.isBypassed() {
		for _, j := range s.jumps {
			s.links[j.at].exit = IndirectTailCall
		}
		s.stray = -1
		return
	}
	if needsValues && s.code.evaluator != nil && !s.analyseLocally() {
		s.markWhatMatters()
		s.analyseForFewestLost()
	}
	if s.code.evaluator != nil && s.mayHaveMissedLabels() {
		s.matters = slices.Repeat([]bool{true}, len(s.links))
		s.analyseForFewestLost()
	}
	s.publish()
}

func (s *solver) analyseForFewestLost() {
	if lost := s.analyse(true); lost > 0 && s.analyse(false) >= lost {
		s.analyse(true)
	}
}

// isLost reports whether a jump has come to no table though it has the look of a switch.
func (s *solver) isLost(j jump) bool {
	return j.table == none && (j.destination.kind == computed || !j.toLabels && !s.isTailCall(&j))
}

// isBypassed reports whether the entry jumps straight to a rewriter's new body, so that the rest never runs.
func (s *solver) isBypassed() bool {
	i := 0
	if len(s.Instructions) > 1 && s.Instructions[0].Marks.Has(isa.CallPad) {
		i++
	}
	if len(s.jumps) == 0 || s.Instructions[i].Flow != isa.Jump || s.links[i].exit != TailCall || s.code.File.IsObject() {
		return false
	}
	to := s.code.codeSection(s.Instructions[i].Target)
	return to != nil && to != s.code.codeSection(s.Function.Entry()) && !slices.Contains(stubSections, to.Name) &&
		!slices.ContainsFunc(s.links[1:], func(l link) bool { return l.roles.Has(Entry) })
}

// markWhatMatters works backwards from the jumps. If loops keep that from settling at once, everything matters.
func (s *solver) markWhatMatters() {
	const maxPasses = 6
	s.matters = cleared(s.matters, len(s.links))
	for pass, changed := 0, true; changed; pass++ {
		changed = false
		for i := len(s.links) - 1; i >= 0; i-- {
			l := &s.links[i]
			if !s.matters[i] && (pass == maxPasses || l.exit == Unresolved || !l.stops && s.matters[i+1] ||
				l.to != none && s.matters[l.to] || l.pad != none && s.matters[l.pad]) {
				s.matters[i], changed = true, changed || l.leader
			}
		}
	}
}

func cleared[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// reset forgets any earlier analysis.
func (s *solver) reset(trustsCalls bool) {
	n := len(s.links)
	s.stateOf, s.queued = cleared(s.stateOf, n), cleared(s.queued, (n+63)/64)
	s.states, s.arena, s.afterCalls = s.states[:0], s.arena[:0], s.afterCalls[:0]
	s.anyLabel, s.beforeBranch, s.labelsHaveFrame, s.entries = state{}, state{}, false, 0
	s.candidates, s.formed, s.Labels = s.candidates[:0], s.formed[:0], s.Labels[:0]
	s.trustsCalls, s.fuel, s.byShape, s.nextWord = trustsCalls, stepsPerInstruction*n+maxEntries/8, nil, 0
	for i := range s.jumps {
		s.jumps[i] = jump{at: s.jumps[i].at, table: none}
	}
}

// maxApproach is how many instructions before a jump analyseLocally starts.
const maxApproach = 16

// analyseLocally runs only the straight code before each jump. It reports whether every jump
// then has a table and a bounds check, which the rest of the function could not improve on.
func (s *solver) analyseLocally() bool {
	s.reset(true)
	s.matters = cleared(s.matters, len(s.links))
	for _, j := range s.jumps {
		i := j.at
		for s.matters[i] = true; i > max(j.at-maxApproach, 0) && !s.links[i].leader && !s.links[i-1].stops; i-- {
			s.matters[i-1] = true
		}
		if !s.checksBoundsFrom(i, j.at) {
			return false
		}
		s.machine.restore(&state{}, i)
		s.flow(several, i)
	}
	for i := s.dequeue(); i != none && s.fuel >= 0; i = s.dequeue() {
		s.walk(i)
	}
	return s.fuel >= 0 && len(s.afterCalls) == 0 && !slices.ContainsFunc(s.jumps, func(j jump) bool {
		return j.table == none || j.destination.bound != byCheck || s.holdsLabels(&s.candidates[j.table].Table)
	})
}

// checksBoundsFrom reports whether straight code ends in a jump through a table, at an index that it has checked.
func (s *solver) checksBoundsFrom(first, jump int32) bool {
	m := &s.machine
	m.restore(&state{}, first)
	for i := first; i <= jump; i++ {
		in := &s.Instructions[i]
		if m.run(s.bytesOf(in), in); in.Flow == isa.Branch {
			m.assume(m.condition().Not())
		}
	}
	return m.destination.kind == entry && m.destination.bound == byCheck
}

// analyse starts afresh, and returns how many jumps are lost.
func (s *solver) analyse(trustsCalls bool) (lost int) {
	s.reset(trustsCalls)
	for i := range s.links {
		if s.links[i].roles.Has(Entry) {
			s.machine.enter()
			s.flow(several, int32(i))
		}
	}
	s.settle()
	s.enterStrayCode()
	for i := range s.jumps {
		if s.fuel < 0 {
			s.jumps[i] = jump{at: s.jumps[i].at, table: none}
		} else if s.isLost(s.jumps[i]) {
			lost++
		}
	}
	return lost
}

// settle runs until no state changes.
func (s *solver) settle() {
	for s.fuel >= 0 {
		if i := s.dequeue(); i != none {
			s.walk(i)
		} else if held := s.afterCalls; len(held) > 0 {
			for _, path := range held {
				if s.trustsCalls || s.stateOf[path.to] == 0 {
					s.machine.restore(&path.state, path.to)
					s.flow(path.from, path.to)
				}
			}
			s.afterCalls = held[:0]
		} else if s.fuel -= (len(s.queued) + len(s.jumps)) / 16; !s.sendToLabels() {
			return
		}
	}
}

// enterStrayCode analyses the jumps that nothing is known to lead to, such as those of code that is entered from
// another function. What is found there must not loosen the states of the code that was reached.
func (s *solver) enterStrayCode() {
	if !slices.ContainsFunc(s.jumps, func(j jump) bool { return !j.reached }) {
		return
	}
	reached, mattered := false, slices.Clone(s.matters)
	for i := range s.links {
		if s.links[i].leader || i == 0 || s.links[i-1].stops {
			reached = s.stateOf[i] != 0
		}
		s.matters[i] = s.matters[i] && !reached
	}
	for i := range s.links {
		starts := i == 0 || s.links[i-1].stops || s.Instructions[i-1].Marks.Has(isa.Padding) && s.stateOf[i-1] == 0
		if starts && s.matters[i] && s.stateOf[i] == 0 && !s.Instructions[i].Marks.Has(isa.Padding) {
			s.machine.restore(&state{}, int32(i))
			s.flow(several, int32(i))
			s.settle()
		}
	}
	s.matters = mattered
}

func (s *solver) enqueue(i int32) {
	s.queued[i/64] |= 1 << (i % 64)
}

// dequeue takes instructions in address order, round and round, so that a loop's body settles before it is run again.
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

// flow carries the machine's values to an instruction.
func (s *solver) flow(from, to int32) {
	if !s.matters[to] {
		return
	}
	if s.stateOf[to] == 0 {
		s.states = append(s.states, state{from: from})
		s.stateOf[to] = int32(len(s.states))
	}
	if s.arrive(&s.states[s.stateOf[to]-1], from) {
		s.enqueue(to)
	}
}

// arrive adds the machine's path to a state, and reports whether that changed. A path replaces its own earlier values.
func (s *solver) arrive(at *state, from int32) bool {
	if at.cells == nil || at.from == from && from != several {
		s.machine.save(at, &s.arena)
		if at.from = from; from != several {
			return true
		}
		at.from = 0
	}
	return s.machine.meet(at)
}

// walk runs from an instruction that has a state to the next that is led to from elsewhere.
func (s *solver) walk(i int32) {
	m := &s.machine
	for m.restore(&s.states[s.stateOf[i]-1], i); ; i++ {
		in, l := &s.Instructions[i], &s.links[i]
		s.fuel--
		m.run(s.bytesOf(in), in)
		if m.formed != 0 && in.Use != isa.Page {
			s.formed = append(s.formed, Label{m.formed, in.Address})
			s.labelsHaveFrame = s.labelsHaveFrame || m.registers[isa.Stack].base != 0 && s.isInner(m.formed)
		}
		if m.added.kind == entry && s.holds(m.added.origin) {
			s.candidateFor(m.added)
		}
		if l.pad != none {
			s.flow(i, l.pad)
		}
		switch {
		case in.Flow == isa.IndirectJump:
			s.dispatch(i)
		case l.to != none:
			s.branch(i, l.to)
		case in.Flow == isa.Branch:
			m.assume(m.condition().Not())
		}
		if l.stops || !s.matters[i+1] {
			return
		}
		if s.links[i+1].leader {
			s.fallInto(i)
			return
		}
	}
}

func (s *solver) bytesOf(in *Instruction) []byte {
	if offset := in.Address - s.entry; offset < uint64(len(s.text)) {
		return s.text[offset:]
	}
	return s.code.Bytes(Range{in.Address, in.End()})
}

// branch follows the taken edge, and leaves the machine as it is on the other.
func (s *solver) branch(from, to int32) {
	m := &s.machine
	condition := m.condition()
	if bounds := condition == isa.Below || condition == isa.BelowOrEqual; !bounds || !s.matters[to] {
		s.flow(from, to)
		m.assume(condition.Not())
		return
	}
	m.save(&s.beforeBranch, &s.arena)
	m.assume(condition)
	s.flow(from, to)
	m.restore(&s.beforeBranch, from)
}

func (s *solver) fallInto(from int32) {
	last := from
	for last > 0 && s.Instructions[last].Marks.Has(isa.Padding) && !s.links[last].leader {
		last--
	}
	if !s.Instructions[last].Flow.IsCall() {
		if s.links[from].to == from+1 { // both edges of a branch, which must not replace each other
			s.flow(several, from+1)
		} else {
			s.flow(from, from+1)
		}
		return
	}
	s.afterCalls = append(s.afterCalls, heldPath{from + 1, state{from: from}})
	s.machine.save(&s.afterCalls[len(s.afterCalls)-1].state, &s.arena)
}

func (s *solver) jumpAt(i int32) *jump {
	at, _ := slices.BinarySearchFunc(s.jumps, i, func(j jump, i int32) int { return int(j.at - i) })
	return &s.jumps[at]
}

func (s *solver) dispatch(i int32) {
	j := s.jumpAt(i)
	j.destination, j.stack, j.reached = s.machine.destination, s.machine.registers[isa.Stack], true
	if j.destination.kind == entry && !j.destination.anchored && s.code.Arch.Properties().SectionTables {
		j.destination = j.destination.plus(s.code.File.SectionAt(s.entry).Addr, true)
	}
	if j.table = s.candidateFor(j.destination); j.table != none {
		c := &s.candidates[j.table]
		if s.arrive(&c.state, i) || c.spread < len(c.Targets) {
			c.spread = len(c.Targets)
			s.spread(&c.state, i, c.Targets)
		}
	} else if j.toLabels && s.arrive(&s.anyLabel, i) {
		s.spread(&s.anyLabel, i, s.labelAddresses())
	}
}

// spread carries a dispatch's state to its targets.
func (s *solver) spread(from *state, jump int32, targets []uint64) {
	s.fuel -= len(targets) / 8
	s.machine.restore(from, jump)
	var split []int32
	for _, target := range targets {
		if i := s.find(target); i != none && !s.links[i].leader {
			s.links[i].leader, split = true, append(split, i)
		}
	}
	for _, i := range split { // the code that falls into a new leader must come to it again
		for i > 0 && !s.links[i-1].stops && s.stateOf[i-1] == 0 && !s.links[i-1].leader {
			i--
		}
		if i > 0 && !s.links[i-1].stops && s.stateOf[i-1] != 0 {
			s.enqueue(i - 1)
		}
	}
	previous := uint64(0)
	for _, target := range targets {
		if i := s.find(target); i != none && target != previous {
			s.flow(several, i)
		}
		previous = target
	}
}

// isTailCall reports whether a jump takes a function pointer and has left the frame.
func (s *solver) isTailCall(j *jump) bool {
	switch d := &j.destination; {
	case s.Instructions[j.at].Use != isa.NoField:
		return true
	case !j.reached, d.kind != constant && d.anchored, d.kind == constant && s.isInner(d.base):
		return false
	}
	return j.stack.leftFrame()
}

// mayBeSwitch reports whether a jump that looks like a tail call could be a switch whose table was missed.
func (s *solver) mayBeSwitch(i int32) bool { return s.jumpAt(i).destination.kind != constant }
