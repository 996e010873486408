package object

import (
	"maps"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/internal/bpfop"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/core/work"
)

// The verifier does not follow a branch that it can prove is never taken, and so never sees a poisoned instruction behind a test
// of existence. This file finds the same dead code, by propagating constants through registers, the stack and calls.

// value is what is known of a register or of a slot on the stack.
type value struct {
	kind   valueKind
	number uint64
	// isFromKernel marks a constant that depends on what the kernel has.
	isFromKernel bool
}

type valueKind uint8

const (
	unknown valueKind = iota
	constant
	// setting is a constant that the loader chooses: a const volatile variable, or one of .kconfig.
	setting
	// settingAddress points to such a constant, and frameAddress into the function's own stack, at number.
	settingAddress
	frameAddress
	// lostAnswer depends on a test of existence, and differs between paths that were merged. The verifier would still know it.
	lostAnswer
)

func constantOf(number uint64) value { return value{kind: constant, number: number} }

func (v value) isFixed() bool { return v.kind == constant || v.kind == setting }

// isAnswer reports whether a value may be the result of a test of existence.
func (v value) isAnswer() bool { return v.kind == constant && v.isFromKernel && v.number <= 1 }

// meet returns what holds of a value on either of two paths.
func (v value) meet(other value) value {
	if v.kind == other.kind && v.number == other.number {
		return v
	} else if v.isFixed() && other.isFixed() && max(v.kind, other.kind) == setting {
		return value{kind: setting}
	} else if v.isAnswer() || other.isAnswer() || max(v.kind, other.kind) == lostAnswer {
		return value{kind: lostAnswer}
	}
	return value{}
}

const frameRegister, lastArgument = 10, 5

type slot struct {
	offset int64
	size   uint64
}

// state holds before an instruction. States share their stack, and copy it before they change it.
type state struct {
	registers [16]value
	stack     map[slot]value
}

// meet reports whether anything that was known is lost.
func (s *state) meet(other *state) (changed bool) {
	for i, v := range s.registers {
		s.registers[i] = v.meet(other.registers[i])
		changed = changed || s.registers[i] != v
	}
	for place, v := range s.stack {
		if met := v.meet(other.stack[place]); met != v {
			s.set(place, met)
			changed = true
		}
	}
	return changed
}

// maxSlots is more than the 512 bytes of a BPF stack can hold.
const maxSlots = 512

func (s *state) set(place slot, v value) {
	s.stack = maps.Clone(s.stack)
	maps.DeleteFunc(s.stack, func(other slot, _ value) bool {
		return other.offset < place.offset+int64(place.size) && place.offset < other.offset+int64(other.size)
	})
	if v.kind != unknown && len(s.stack) < maxSlots {
		if s.stack == nil {
			s.stack = map[slot]value{}
		}
		s.stack[place] = v
	}
}

// forget is for a pointer that a callee may write through, to an object of unknown size. A variable that starts as a constant
// must not stay one, so every slot from there up is lost, except the answers of CO-RE tests, which the compiler only spills.
func (s *state) forget(pointer value) {
	if pointer.kind == frameAddress && len(s.stack) > 0 {
		s.stack = maps.Clone(s.stack)
		maps.DeleteFunc(s.stack, func(other slot, v value) bool {
			return other.offset >= int64(pointer.number) && v.kind == constant && !v.isFromKernel
		})
	}
}

// hasSameAnswers reports whether two states agree on where they hold the results of tests of existence.
func (s *state) hasSameAnswers(other *state) bool {
	differ := func(a, b value) bool { return a != b && (a.isAnswer() || b.isAnswer()) }
	for i, v := range s.registers {
		if differ(v, other.registers[i]) {
			return false
		}
	}
	for _, stack := range [...]map[slot]value{s.stack, other.stack} {
		for place := range stack {
			if differ(s.stack[place], other.stack[place]) {
				return false
			}
		}
	}
	return true
}

// visit is an instruction, with one of its states.
type visit struct {
	address uint64
	state   *state
}

// reach is the code of one program that can run on one kernel.
type reach struct {
	*fitter
	meter *work.Meter
	entry uint64
	// before has the states of each instruction that can run: one for each set of answers from the kernel.
	before  map[uint64][]*state
	pending []visit
	// previous has the sources of the edges that can be taken to each instruction, calls among them.
	previous map[uint64][]uint64
	// deciders has the kind of value that decides each branch that can go either way.
	deciders map[uint64]valueKind
	// results has what each subprogram returns, and callers the calls to it.
	results map[*Function]value
	callers map[*Function][]uint64
}

func (f *fitter) explore(program *Function) *reach {
	r := &reach{
		fitter: f, meter: f.File.Env.Meter, entry: program.Address, before: map[uint64][]*state{}, previous: map[uint64][]uint64{},
		deciders: map[uint64]valueKind{}, results: map[*Function]value{}, callers: map[*Function][]uint64{},
	}
	r.enter(0, program.Address, state{})
	for steps := 1; len(r.pending) > 0; steps++ {
		next := r.pending[len(r.pending)-1]
		r.pending = r.pending[:len(r.pending)-1]
		r.meter.SpendStep(steps)
		r.step(next.address, *next.state)
	}
	return r
}

func (r *reach) enter(from, function uint64, s state) {
	s.stack, s.registers[frameRegister] = nil, value{kind: frameAddress}
	r.flow(from, function, s)
}

// maxStates bounds the states of one instruction. Further ones are joined with the first.
const maxStates = 32

// flow keeps paths apart while they hold different answers. The verifier follows each path by itself, so a guard that
// is computed differently on two paths still holds on both.
func (r *reach) flow(from, to uint64, s state) {
	if r.FunctionAt(to) == nil {
		return
	}
	if r.meter.Spend(len(r.previous[to])); !slices.Contains(r.previous[to], from) {
		r.previous[to] = append(r.previous[to], from)
	}
	known := r.before[to]
	at := slices.IndexFunc(known, s.hasSameAnswers)
	if at < 0 && len(known) < maxStates {
		r.before[to], r.pending = append(known, &s), append(r.pending, visit{to, &s})
	} else if joined := known[max(at, 0)]; joined.meet(&s) {
		r.pending = append(r.pending, visit{to, joined})
	}
}

func (r *reach) step(address uint64, s state) {
	in, following := r.instructionAt(address), address+slotSize
	outcome, isPatched := r.patches[address]
	if isPatched = isPatched && !in.isMemory(); isPatched {
		in.immediate = outcome.Value
	}
	switch in.class() {
	case bpfop.ClassJump, bpfop.ClassJump32:
		r.jump(address, in, s)
		return
	case bpfop.ClassALU, bpfop.ClassALU32:
		s.registers[in.dst] = s.arithmetic(in)
	case bpfop.ClassLoad:
		if in.opcode != bpfop.LoadWide { // a load from a packet, which acts as a call does
			s.clobber()
			break
		}
		s.registers[in.dst], following = r.loadWide(address, in), following+slotSize
	default:
		s.access(in)
	}
	if result := &s.registers[in.dst]; isPatched && outcome.Status >= relo.Poisoned {
		*result = value{} // the verifier stops here, but the failures after this one are worth reporting too
	} else if isPatched {
		result.isFromKernel = true
	}
	r.flow(address, following, s)
}

func (s *state) operand(in instruction) value {
	if in.opcode&fromRegister != 0 && in.opcode>>4 != swapBytes {
		return s.registers[in.src]
	}
	return constantOf(in.immediate)
}

func (s *state) arithmetic(in instruction) value {
	a, b, operation := s.registers[in.dst], s.operand(in), in.opcode>>4
	if operation == move {
		a = b
	}
	switch result, ok := in.compute(a.number, b.number); {
	case a.kind == constant && b.kind == constant && ok:
		return value{constant, result, a.isFromKernel || b.isFromKernel}
	case operation == and && a.kind == constant && a.number == 0:
		return a
	case operation == and && b.kind == constant && b.number == 0:
		return b
	case max(a.kind, b.kind) == lostAnswer:
		return value{kind: lostAnswer}
	case a.isFixed() && b.isFixed() && max(a.kind, b.kind) == setting:
		return value{kind: setting}
	case operation == move && in.class() == bpfop.ClassALU && in.offset == 0:
		return b
	case operation == add && a.kind == frameAddress && b.kind == constant:
		return value{kind: frameAddress, number: result}
	case operation == add && a.kind == settingAddress && b.isFixed():
		return a
	}
	return value{}
}

func (s *state) access(in instruction) {
	base, stored := s.registers[in.dst], s.registers[in.src]
	if in.class() == bpfop.ClassLoadRegister {
		base = s.registers[in.src]
	} else if in.class() == bpfop.ClassStore {
		stored = constantOf(in.immediate)
	}
	place, isPlain := slot{int64(base.number) + int64(in.offset), in.memorySize()}, in.opcode&modeMask == plainMemory
	if stored.kind == constant {
		stored.number &= 1<<(8*place.size) - 1
	}
	switch isLoad := in.class() == bpfop.ClassLoadRegister; {
	case isLoad && base.kind == settingAddress:
		s.registers[in.dst] = value{kind: setting}
	case isLoad && base.kind == frameAddress && isPlain:
		s.registers[in.dst] = s.stack[place]
	case isLoad:
		s.registers[in.dst] = value{}
	case !isPlain: // an atomic operation, which may fetch into either register
		s.registers[0], s.registers[in.src], stored = value{}, value{}, value{}
		fallthrough
	default:
		if base.kind == frameAddress {
			s.set(place, stored)
		}
	}
}

// anyAddress stands for the address of something that exists, of which only that it is not 0 matters.
const anyAddress = 1 << 12

func (r *reach) loadWide(address uint64, in instruction) value {
	target, ok := r.targets[address]
	switch {
	case !ok && in.src == 0:
		return constantOf(in.immediate)
	case !ok:
	case target.extern != nil && r.missing[target.extern] != "":
		return value{constant, 0, true}
	case target.extern != nil:
		return value{constant, anyAddress, true}
	case target.section == nil || strings.HasPrefix(target.section.Name, ".rodata"): // any other undefined symbol is of .kconfig
		return value{kind: settingAddress}
	case target.section.IsCode(): // a callback, which a helper will call
		r.enter(address, target.address+in.immediate, state{})
	}
	return value{}
}

func (s *state) clobber() {
	for i := range lastArgument + 1 {
		if i > 0 {
			s.forget(s.registers[i])
		}
		s.registers[i] = value{}
	}
}

func (r *reach) jump(address uint64, in instruction, s state) {
	following := address + slotSize
	taken := following + slotSize*uint64(in.offset)
	switch in.opcode {
	case bpfop.Goto:
		r.flow(address, taken, s)
	case bpfop.GotoLong:
		r.flow(address, following+slotSize*in.immediate, s)
	case bpfop.GotoRegister:
		for f, to := r.FunctionAt(address), uint64(0); to < f.Size; to += slotSize {
			// The table is not read, so any instruction that nothing falls into is taken for a case.
			before := r.instructionAt(f.Address + to - slotSize).opcode
			if before == bpfop.Goto || before == bpfop.Exit || before == bpfop.GotoRegister {
				r.flow(address, f.Address+to, s)
			}
		}
	case bpfop.Call, bpfop.CallRegister:
		r.call(address, in, s)
	case bpfop.Exit:
		r.leave(r.FunctionAt(address), s.registers[0])
	default:
		a, b := s.registers[in.dst], s.operand(in)
		isTaken, isKnown := in.isTaken(a.number, b.number)
		isDecided := isKnown && a.kind == constant && b.kind == constant
		if !isDecided && taken != following {
			r.noteDecider(address, a, b, isKnown)
		}
		for _, to := range [...]uint64{following, taken} {
			if !isDecided || taken == following || isTaken == (to == taken) {
				r.flow(address, to, s)
			}
		}
	}
}

func (r *reach) noteDecider(branch uint64, a, b value, isComparison bool) {
	switch {
	case max(a.kind, b.kind, r.deciders[branch]) == lostAnswer:
		r.deciders[branch] = lostAnswer
	case isComparison && a.isFixed() && b.isFixed():
		r.deciders[branch] = setting
	default:
		r.deciders[branch] = unknown
	}
}

func (r *reach) call(address uint64, in instruction, s state) {
	base := address
	if target, ok := r.targets[address]; ok {
		base = target.address
	}
	callee := r.FunctionAt(base + slotSize + slotSize*in.immediate)
	if in.opcode != bpfop.Call || in.src != bpfop.LocalCall || callee == nil {
		s.clobber()
		r.flow(address, address+slotSize, s)
		return
	}
	// The verifier checks a global function by itself, for any arguments, and assumes nothing of its result.
	var arguments state
	isInlined := !r.isGlobal(callee)
	for i := 1; i <= lastArgument && isInlined; i++ {
		if s.registers[i].kind != frameAddress {
			arguments.registers[i] = s.registers[i]
		}
	}
	if !slices.Contains(r.callers[callee], address) {
		r.callers[callee] = append(r.callers[callee], address)
	}
	r.enter(address, callee.Address, arguments)
	if result, returns := r.results[callee]; returns {
		if s.clobber(); isInlined {
			s.registers[0] = result
		}
		r.flow(address, address+slotSize, s)
	}
}

func (r *reach) leave(f *Function, result value) {
	known, hasReturned := r.results[f]
	if hasReturned {
		result = result.meet(known)
	}
	if !hasReturned || result != known {
		r.results[f] = result
		for _, call := range r.callers[f] {
			for _, s := range r.before[call] {
				r.pending = append(r.pending, visit{call, s})
			}
		}
	}
}

// exposure says how surely a program reaches an instruction that it can reach.
func (r *reach) exposure(address uint64) Exposure {
	switch {
	case r.isReachedDespite(address, setting, lostAnswer):
		return Fatal
	case r.isReachedDespite(address, lostAnswer):
		return Avoidable
	}
	return Uncertain
}

// isReachedDespite reports whether an instruction is reached whichever way the branches go that some kinds of value decide.
// It searches backwards, and passes such a branch only after it has arrived by both edges.
func (r *reach) isReachedDespite(address uint64, kinds ...valueKind) bool {
	const stepCost = 64
	r.meter.Spend(len(r.before) * stepCost)
	reaches, arrivals := map[uint64]bool{address: true}, map[uint64]int{}
	for pending := []uint64{address}; len(pending) > 0; pending = pending[1:] {
		for _, from := range r.previous[pending[0]] {
			if arrivals[from]++; !reaches[from] && (arrivals[from] == 2 || !slices.Contains(kinds, r.deciders[from])) {
				reaches[from], pending = true, append(pending, from)
			}
		}
	}
	return reaches[r.entry]
}
