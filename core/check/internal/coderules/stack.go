package coderules

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// The stack check follows the stack and frame pointers from a function's entry, and from each call, to the next call, and
// compares them with the CFA there. It judges only calls: between them, compilers may leave the CFI inexact on purpose.

var (
	wrongCFA = Rules.Define(finding.Rule{
		ID: "unwind/wrong-cfa", Severity: finding.Error,
		Expected: "At a call that may throw, the CFA rule agrees with what the preceding instructions did to the stack pointer.",
		Effect:   "An exception or a thread's cancellation that passes through the function ends in terminate or a crash.",
		Origin:   "Assembly, or inline assembly, that moves the stack pointer without .cfi_adjust_cfa_offset.",
		Remedy:   "Add the directive after each push, pop and adjustment, or base the CFA on a frame pointer.",
	})
	wrongCFAInTrace = Rules.Define(finding.Rule{
		ID: "unwind/wrong-cfa-in-backtrace", Severity: finding.Warning,
		Expected: "At every call, the CFA rule agrees with what the preceding instructions did to the stack pointer.",
		Effect:   "Debuggers and profilers cannot find the function's callers. There is no sign that exceptions pass through it.",
		Origin:   wrongCFA.Origin,
		Remedy:   wrongCFA.Remedy,
	})
)

// pointer is the stack pointer, or the frame pointer.
type pointer uint8

const (
	stackPointer pointer = iota
	framePointer
	// noPointer stands for any other register, and for a CFA that is based on neither.
	noPointer
)

// depths holds how far each pointer lies below the CFA.
type depths struct{ stack, frame int64 }

const unknownDepth = math.MinInt64

var unknownDepths = depths{unknownDepth, unknownDepth}

func (d depths) of(p pointer) int64 {
	switch p {
	case stackPointer:
		return d.stack
	case framePointer:
		return d.frame
	}
	return unknownDepth
}

// stackEvent is "to = from + offset" or, for a call, the CFI's claim that the CFA is to + offset.
type stackEvent struct {
	offset   int64
	to, from pointer
	// call is the index of the instruction, or -1.
	call int32
}

func (d depths) after(e *stackEvent) depths {
	depth := e.offset
	if e.call < 0 {
		if depth = d.of(e.from); depth != unknownDepth {
			depth -= e.offset
		}
	}
	if e.to == stackPointer {
		return depths{depth, d.frame}
	}
	return depths{d.stack, depth}
}

// contradicts reports whether an event is a call at which the CFI claims another depth.
func (d depths) contradicts(e *stackEvent) bool {
	return e.call >= 0 && d.of(e.to) != e.offset && d.of(e.to) != unknownDepth
}

// arrivalDepths is what is known where paths join. Where they differ, nothing is.
type arrivalDepths struct {
	depths
	isReached bool
}

// meet reports whether the arrival has changed.
func (a *arrivalDepths) meet(d depths) bool {
	if a.isReached && a.stack != d.stack {
		d.stack = unknownDepth
	}
	if a.isReached && a.frame != d.frame {
		d.frame = unknownDepth
	}
	hasChanged := !a.isReached || a.depths != d
	a.depths, a.isReached = d, true
	return hasChanged
}

// stack is the memory of the stack check.
type stack struct {
	machine   isa.Framer
	registers isa.FrameRegisters
	effects   isa.Effects
	cfi       claims
	// lastClaim serves all the calls in one row of the CFI.
	lastClaim cfaClaim
	// known spares working out the effects of the same pushes, pops and adjustments in each function.
	known [1 << knownBits]knownInstruction
	// selected lists the instructions that give events.
	selected []int32
	events   []stackEvent
	// firstEvent has an entry for each block, and one more.
	firstEvent         []int
	before, dispatched []arrivalDepths
	pending            []int32
}

// cfaClaim says that throughout a range the CFA is base + offset.
type cfaClaim struct {
	flow.Range
	base   pointer
	offset int64
}

const knownBits = 8

// knownInstruction has the events of an instruction of up to seven bytes, which do not depend on its address.
type knownInstruction struct {
	// key is the bytes, with the length above them.
	key    uint64
	count  int
	events [2]stackEvent
}

func (s *stack) init(code *flow.Code) {
	if machine, ok := code.Arch.(isa.Framer); ok && code.File.WordSize == 8 {
		s.machine, s.registers = machine, machine.FrameRegisters()
	}
}

func (s *stack) pointerOf(r isa.Register) pointer {
	switch r {
	case isa.Stack:
		return stackPointer
	case s.registers.Frame:
		return framePointer
	}
	return noPointer
}

// row returns the CFI's row for an address, or nil.
func (s *claims) row(code *flow.Code, address uint64) *unwind.Row {
	if s.fde == nil || address < s.fde.Start || address >= s.fde.End {
		if s.fde = code.FDE(address); s.fde == nil {
			return nil
		}
		s.rows.Reset(s.fde)
	}
	return s.rows.At(address)
}

// claim returns the CFA at an address. The outermost frame, whose return address is undefined, makes no claim.
func (s *stack) claim(code *flow.Code, address uint64) (base pointer, offset int64) {
	if !s.lastClaim.Contains(address) {
		s.lastClaim = s.readClaim(code, address)
	}
	return s.lastClaim.base, s.lastClaim.offset
}

func (s *stack) readClaim(code *flow.Code, address uint64) cfaClaim {
	row := s.cfi.row(code, address)
	if row == nil {
		return cfaClaim{base: noPointer}
	}
	covered := flow.Range{Start: row.Start, End: row.End}
	switch cie := s.cfi.fde.CIE; {
	case row.CFA.Kind != unwind.InRegister || cie.Signal || row.Rule(uint16(cie.ReturnRegister)).Kind == unwind.Undefined:
	case row.CFA.From == s.registers.DWARFStack:
		return cfaClaim{covered, stackPointer, row.CFA.Offset}
	case row.CFA.From == s.registers.DWARFFrame:
		return cfaClaim{covered, framePointer, row.CFA.Offset}
	}
	return cfaClaim{covered, noPointer, 0}
}

func (k *checker) checkStack() {
	g, s := k.graph, &k.stack
	if s.machine == nil || len(g.Blocks) == 0 || !hasCall(g) {
		return
	}
	base, offset := s.claim(k.code, g.Blocks[0].Start)
	if base == noPointer {
		return
	}
	k.Stacks++
	entry := unknownDepths
	// A CFA that is not the CIE's belongs to a split-off part, or describes the frame before it is built, as LLVM's once did.
	if initial := s.cfi.fde.CIE.Initial.CFA; base == stackPointer && offset == initial.Offset {
		entry.stack = offset
	}
	k.listStackEvents()
	mayDisagree := k.propagateDepths(entry)
	for b := range g.Blocks {
		d := unknownDepths
		if s.before[b].isReached && !mayDisagree {
			continue
		} else if s.before[b].isReached {
			d = s.before[b].depths
		}
		for i := s.firstEvent[b]; i < s.firstEvent[b+1]; i++ {
			e := &s.events[i]
			if d.contradicts(e) {
				k.reportCFA(e, d.of(e.to))
				return
			}
			d = d.after(e)
		}
	}
}

func hasCall(g *flow.Graph) bool {
	for i := range g.Instructions {
		if g.Instructions[i].Flow.IsCall() {
			return true
		}
	}
	return false
}

func (k *checker) listStackEvents() {
	g, s := k.graph, &k.stack
	s.events, s.firstEvent = s.events[:0], s.firstEvent[:0]
	for first := 0; first < len(g.Instructions); {
		run, code := k.runFrom(first)
		s.selected = s.machine.SelectFrameChanges(s.selected, run, code)
		for _, i := range s.selected {
			index := int32(first) + i
			for len(s.firstEvent) < len(g.Blocks) && g.Blocks[len(s.firstEvent)].First <= index {
				s.firstEvent = append(s.firstEvent, len(s.events))
			}
			switch in := &run[i]; {
			case len(s.firstEvent) == 0 || index > g.Blocks[len(s.firstEvent)-1].Last: // padding between blocks
			case in.Flow.IsCall():
				k.addCall(index)
			case in.Flow == isa.Next:
				s.addInstruction(code[in.Address-run[0].Address:], in)
			}
		}
		first += max(len(run), 1)
	}
	for len(s.firstEvent) <= len(g.Blocks) {
		s.firstEvent = append(s.firstEvent, len(s.events))
	}
}

// runFrom returns the instructions from one to the end of its part, as far as the file holds them, and their bytes.
func (k *checker) runFrom(first int) (run []flow.Instruction, code []byte) {
	run = k.graph.Instructions[first:]
	start := run[0].Address
	if _, part := k.code.At(start); part != nil {
		code = k.code.Bytes(flow.Range{Start: start, End: part.End})
	}
	isPast := func(i int) bool { return run[i].Address < start || run[i].End()-start > uint64(len(code)) }
	return run[:sort.Search(len(run), isPast)], code
}

func (k *checker) addCall(index int32) {
	s, in := &k.stack, &k.graph.Instructions[index]
	// An unwinder looks up the byte before the return address.
	base, offset := s.claim(k.code, in.End()-1)
	isLocal := in.Flow == isa.Call && in.Target != k.graph.Function.Entry() && k.graph.InstructionAt(in.Target) >= 0
	if !isLocal && base != noPointer {
		s.events = append(s.events, stackEvent{offset: offset, to: base, call: index})
	}
	// If the CFA changes at a call, the callee moves the stack or does not return. A call within the function is a trick of some kind.
	if baseAfter, offsetAfter := s.claim(k.code, in.End()); isLocal || baseAfter != base || offsetAfter != offset {
		s.lose(stackPointer)
		s.lose(framePointer)
	}
}

func (s *stack) lose(p pointer) {
	s.events = append(s.events, stackEvent{to: p, from: noPointer, call: -1})
}

func (s *stack) addInstruction(code []byte, in *flow.Instruction) {
	if in.Len >= 8 || len(code) < 8 {
		s.addEffects(code, in.Address)
		return
	}
	const spread = 0x9e3779b97f4a7c15
	key := binary.LittleEndian.Uint64(code)&(1<<(8*in.Len)-1) | uint64(in.Len)<<56
	known, before := &s.known[key*spread>>(64-knownBits)], len(s.events)
	if known.key == key {
		for i := range known.count {
			s.events = append(s.events, known.events[i])
		}
	} else if s.addEffects(code, in.Address); len(s.events)-before <= len(known.events) {
		known.key, known.count = key, copy(known.events[:], s.events[before:])
	}
}

func (s *stack) addEffects(code []byte, address uint64) {
	if strings.HasPrefix(cursor.Borrow(code), s.registers.SystemCall) {
		s.lose(stackPointer)
	}
	s.machine.Effects(code, address, &s.effects)
	// copied is the pointer that Scratch2 holds, through which a load or store of a pair writes its base back.
	copied := noPointer
	for _, step := range s.effects.Steps() {
		isMove := step.Operation == isa.Extend && step.Size == 8
		from, isOffset := s.pointerOf(step.Base), isMove || step.Operation == isa.Sum && step.Index == isa.Zero
		if step.Base == isa.Scratch2 {
			from = copied
		}
		switch to := s.pointerOf(step.Value); {
		case step.Operation == isa.Store || step.Operation == isa.Compare:
		case step.Value == isa.Scratch2:
			if copied = noPointer; isOffset && step.Constant == 0 {
				copied = from
			}
		case to != noPointer && isOffset:
			s.events = append(s.events, stackEvent{int64(step.Constant), to, from, -1})
		case to != noPointer:
			s.lose(to)
		}
	}
	for _, r := range [...]isa.Register{isa.Stack, s.registers.Frame} {
		if s.effects.Clobbers>>r&1 != 0 {
			s.lose(s.pointerOf(r))
		}
	}
}

// propagateDepths fills stack.before. It takes only edges that are sure: a block that nothing else reaches is judged from
// its first call on. It reports whether a call was contradicted on the way, though a path that joins later may take that back.
func (k *checker) propagateDepths(entry depths) (mayDisagree bool) {
	g, s := k.graph, &k.stack
	s.before = append(s.before[:0], make([]arrivalDepths, len(g.Blocks))...)
	s.dispatched = append(s.dispatched[:0], make([]arrivalDepths, len(g.Tables))...)
	s.before[0].meet(entry)
	for s.pending = append(s.pending[:0], 0); len(s.pending) > 0; {
		b := s.pending[len(s.pending)-1]
		s.pending = s.pending[:len(s.pending)-1]
		block, d := &g.Blocks[b], s.before[b].depths
		for i := s.firstEvent[b]; i < s.firstEvent[b+1]; i++ {
			mayDisagree = mayDisagree || d.contradicts(&s.events[i])
			d = d.after(&s.events[i])
		}
		if block.Dispatch == flow.AnyLabel || isGuessedTable(g, block) {
			continue
		} else if block.Dispatch != flow.NoDispatch {
			if !s.dispatched[block.Dispatch].meet(d) {
				continue
			}
			d = s.dispatched[block.Dispatch].depths
		}
		isPadded := g.Instructions[block.Last].Marks.Has(isa.Padding) && g.EndsInCall(block) // as only a call that does not return is
		for _, edge := range g.Edges(block) {
			if edge.Kind != flow.Exception && !isPadded && s.before[edge.To].meet(d) {
				s.pending = append(s.pending, edge.To)
			}
		}
	}
	return mayDisagree
}

func (k *checker) reportCFA(e *stackEvent, actual int64) {
	call, rule := &k.graph.Instructions[e.call], wrongCFAInTrace
	// Go's assembler counts pushes and pops in the order of the text, so its CFI is wrong after an early return. Every program has
	// that in runtime.systemstack, on a path that aborts.
	if strings.HasSuffix(k.code.Name(k.graph.Function), ".abi0") {
		return
	} else if k.mayThrow(call) {
		rule = wrongCFA
	}
	k.report(rule, "", call.Address, func() string {
		register := [...]string{"stack pointer", "frame pointer"}[e.to]
		return fmt.Sprintf("at this call the CFI says that the CFA is the %s %+d, but the instructions make it %+d", register, e.offset,
			actual)
	})
}

// mayThrow reports whether an exception may come out of a call: the callee is not known, or the file has code that throws or catches.
// Exceptions are never unwound through .debug_frame.
func (k *checker) mayThrow(call *flow.Instruction) bool {
	if fde := k.code.FDE(call.Address); fde != nil && strings.HasSuffix(fde.Table().Name, "debug_frame") {
		return false
	}
	return call.Flow == isa.IndirectCall || k.code.File.Section(".gcc_except_table") != nil
}

// isSynchronous reports whether the CFI passes over the function's first move of the stack pointer. Without
// -fasynchronous-unwind-tables, a compiler describes the whole prologue at its end, and no epilogue.
func (k *checker) isSynchronous() bool {
	s := &k.stack
	for i := 0; s.machine != nil && i < len(k.graph.Instructions); i++ {
		in := &k.graph.Instructions[i]
		code := k.code.Bytes(flow.Range{Start: in.Address, End: in.End()})
		if in.Flow != isa.Next || len(code) < int(in.Len) {
			continue
		}
		s.events = s.events[:0]
		s.addEffects(code, in.Address)
		if slices.ContainsFunc(s.events, func(e stackEvent) bool { return e.to == stackPointer && e.from == stackPointer }) {
			base, before := s.claim(k.code, in.Address)
			baseAfter, after := s.claim(k.code, in.End())
			return base == stackPointer && baseAfter == stackPointer && before == after
		}
	}
	return false
}
