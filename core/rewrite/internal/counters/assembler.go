package counters

import (
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// register is one of the few that the start-up routine uses. Each machine maps them to its own.
type register uint8

const (
	// result receives what a system call returns.
	result register = iota
	// spare is overwritten by any step that has an operand which is not a register.
	spare
	// argument is the first of a system call's six. Calls do not preserve them.
	argument
	// variable is the first of five that system calls preserve.
	variable      = argument + 6
	registerCount = variable + 5
)

// An operand is a register, an int, a uint64, a local or an address.
type operand any

// local is the address of a place in the routine's frame.
type local int

// address is known once the file is laid out.
type address struct {
	base   ir.Base
	offset uint64
}

// relation compares two numbers without sign.
type relation uint8

const (
	equal relation = iota
	unequal
	below
	notBelow
	always
)

// encoder is the instructions of one machine from which the routine is made.
type encoder interface {
	// open starts the hook: it calls the routine, which follows it, and goes on to what it displaced.
	open(*ir.Sequence)
	// enter saves every register that the routine uses and makes a frame; leave undoes that and returns.
	enter(s *ir.Sequence, frame int)
	leave(s *ir.Sequence, frame int)
	move(s *ir.Sequence, to, from register)
	constant(s *ir.Sequence, to register, value uint64)
	local(s *ir.Sequence, to register, offset int)
	address(s *ir.Sequence, to register, a address)
	add(s *ir.Sequence, to, from register)
	and(s *ir.Sequence, to, from register)
	// load and store move eight bytes.
	load(s *ir.Sequence, to, at register)
	store(s *ir.Sequence, at, from register)
	// branch ends in a jump that aim completes, given the offset at which the jump ends.
	branch(s *ir.Sequence, a register, when relation, b register)
	aim(s *ir.Sequence, end, target int)
	systemCall(s *ir.Sequence, number int)
}

// assembler writes the routine for any machine.
type assembler struct {
	*machine
	code   ir.Sequence
	labels map[string]int
	// jumps has the label of each, by the offset at which it ends.
	jumps map[int]string
}

func newAssembler(m *machine) *assembler {
	return &assembler{machine: m, labels: map[string]int{}, jumps: map[int]string{}}
}

func (a *assembler) finish() ir.Sequence {
	for end, label := range a.jumps {
		target, ok := a.labels[label]
		if !ok {
			panic("the start-up routine lacks the label " + label)
		}
		a.encoder.aim(&a.code, end, target)
	}
	return a.code
}

func (a *assembler) label(name string) { a.labels[name] = len(a.code.Code) }

func (a *assembler) set(to register, from operand) {
	switch from := from.(type) {
	case register:
		a.encoder.move(&a.code, to, from)
	case int:
		a.encoder.constant(&a.code, to, uint64(from))
	case local:
		a.encoder.local(&a.code, to, int(from))
	case address:
		a.encoder.address(&a.code, to, from)
	default:
		a.encoder.constant(&a.code, to, from.(uint64))
	}
}

// inRegister returns a register that holds an operand.
func (a *assembler) inRegister(o operand) register {
	if r, ok := o.(register); ok {
		return r
	}
	a.set(spare, o)
	return spare
}

func (a *assembler) add(to register, o operand)   { a.encoder.add(&a.code, to, a.inRegister(o)) }
func (a *assembler) and(to register, o operand)   { a.encoder.and(&a.code, to, a.inRegister(o)) }
func (a *assembler) load(to register, at operand) { a.encoder.load(&a.code, to, a.inRegister(at)) }

// store overwrites the first argument, unless the value is a register.
func (a *assembler) store(at, value operand) {
	from, ok := value.(register)
	if !ok {
		from = argument
		a.set(from, value)
	}
	a.encoder.store(&a.code, a.inRegister(at), from)
}

func (a *assembler) jumpIf(left register, when relation, right operand, label string) {
	a.encoder.branch(&a.code, left, when, a.inRegister(right))
	a.jumps[len(a.code.Code)] = label
}

func (a *assembler) jump(label string) { a.jumpIf(result, always, result, label) }

// maxErrno is the largest error number. A system call returns one negated.
const maxErrno = 4095

func (a *assembler) jumpIfFailed(label string) { a.jumpIf(result, notBelow, -maxErrno, label) }

func (a *assembler) call(name systemCall, arguments ...operand) {
	for i, o := range arguments {
		a.set(argument+register(i), o)
	}
	a.encoder.systemCall(&a.code, a.calls[name])
}
