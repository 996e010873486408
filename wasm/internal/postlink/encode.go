package postlink

import (
	"encoding/binary"
	"slices"
)

// encoder writes a function's scopes as WebAssembly's blocks and loops.
//
// A branch cannot enter a loop, but a goroutine may have to resume inside one. The blocks where it may are numbered from 1, in
// the order of the output. The function's first instructions put such a number in localPC and branch to the outermost
// loop. Each loop that holds any starts by testing localPC, which is 0 at all other times, and passes control inwards.
type encoder struct {
	*function
	out []byte
	// open has the label of each construct that is open, outermost first.
	open []label
	// needsLabel holds the blocks that something branches forwards to.
	needsLabel map[*block]bool
	// following gives the block that comes next in the output.
	following map[*block]*block
	// numbered holds the resumable blocks in loops, and spans the part of it that each loop has.
	numbered []*block
	spans    map[*scope]span
}

type span struct{ from, to int }

// label is what a branch to a construct leads to.
type label struct {
	kind   labelKind
	target *block
}

type labelKind int

const (
	// before is the place before a block or, if that is a loop's header, before the loop.
	before labelKind = iota
	// again is the start of the loop whose header the block is.
	again
	// towards is the code that sets out to resume at a block in a loop.
	towards
	// other is a construct without a block: the trap for a place where nothing should resume.
	other
)

func (f *function) encode(top *scope) []byte {
	e := encoder{function: f, needsLabel: map[*block]bool{f.blocks[0]: true}, following: map[*block]*block{}, spans: map[*scope]span{}}
	e.findLabels(e.flatten(top, nil))
	e.declareLocals()
	e.emit(opGlobalGet, globalSP)
	e.emit(opLocalSet, localSP)
	e.begin(opBlock, label{before, unwinding})
	e.writeScope(top)
	e.emit(opUnreachable)
	e.end()
	e.emit(opI32Const, 1)
	e.emit(opEnd)
	return e.out
}

// flatten appends a scope's blocks in the order of the output, and numbers those that need it.
func (e *encoder) flatten(s *scope, blocks []*block) []*block {
	from := len(e.numbered)
	for _, each := range s.items {
		if each.loop != nil {
			blocks = e.flatten(each.loop, blocks)
		} else if blocks = append(blocks, each.block); each.isResumable && s.parent != nil {
			e.numbered = append(e.numbered, each.block)
		}
	}
	e.spans[s] = span{from, len(e.numbered)}
	return blocks
}

func (e *encoder) findLabels(blocks []*block) {
	for i, b := range blocks {
		if i+1 < len(blocks) {
			e.following[b] = blocks[i+1]
		}
		branches := b.successors
		if e.fallsThrough(b) {
			branches = branches[:len(branches)-1]
		}
		for _, target := range branches {
			e.needsLabel[target] = e.needsLabel[target] || target.order > b.order
		}
	}
}

func (e *encoder) fallsThrough(b *block) bool { return b.next != nil && b.next == e.following[b] }

func (e *encoder) hasLabel(s *scope, each item) bool {
	if each.loop != nil {
		return e.needsLabel[each.block] || e.resumesIn(each.loop)
	}
	isHeader := s.parent != nil && each == s.items[0]
	return isHeader && e.resumesIn(s) || !isHeader && (e.needsLabel[each.block] || each.isResumable)
}

func (e *encoder) resumesIn(s *scope) bool { return e.spans[s].to > e.spans[s].from }

func (e *encoder) writeScope(s *scope) {
	for _, each := range slices.Backward(s.items) {
		if e.hasLabel(s, each) {
			e.begin(opBlock, label{before, each.block})
		}
	}
	if s.parent == nil {
		e.enterFunction()
	} else if e.resumesIn(s) {
		e.enterLoop(s)
	}
	for _, each := range s.items {
		if e.hasLabel(s, each) {
			e.end()
		}
		if each.loop == nil {
			e.writeBlock(each.block)
			continue
		}
		e.begin(opLoop, label{again, each.block})
		e.writeScope(each.loop)
		e.end()
	}
}

func (e *encoder) enterFunction() {
	e.branchUnlessResuming(e.blocks[0])
	for _, b := range slices.Backward(e.numbered) {
		e.begin(opBlock, label{towards, b})
	}
	e.begin(opBlock, label{kind: other})
	labels := make([]label, len(e.table))
	for pc, b := range e.table {
		switch {
		case b.isResumable && b.scope.parent != nil:
			labels[pc] = label{towards, b}
		case b.isResumable || b == e.blocks[0]: // growing the stack resumes in the first block
			labels[pc] = label{before, b}
		default:
			labels[pc] = label{kind: other}
		}
	}
	e.emit(opLocalGet, localPC)
	e.dispatch(labels)
	e.end()
	e.emit(opUnreachable)
	for i, b := range e.numbered {
		loop := b.scope
		for loop.parent.parent != nil {
			loop = loop.parent
		}
		e.end()
		e.constant(i + 1)
		e.emit(opLocalSet, localPC)
		e.emit(opBr, e.depthOf(label{before, loop.items[0].block}))
	}
}

func (e *encoder) enterLoop(s *scope) {
	e.branchUnlessResuming(s.items[0].block)
	own := e.spans[s]
	labels := make([]label, own.to-own.from)
	for i, b := range e.numbered[own.from:own.to] {
		if labels[i] = (label{before, b}); b.scope != s {
			labels[i].target = s.items[0].block // never taken, since the tests below come first
		}
	}
	for _, each := range s.items {
		if inner := e.spans[each.loop]; e.resumesIn(each.loop) {
			e.indexIn(inner)
			e.constant(inner.to - inner.from)
			e.emit(opI32LtU)
			e.emit(opBrIf, e.depthOf(label{before, each.block}))
		}
	}
	e.indexIn(own)
	e.dispatch(labels)
}

func (e *encoder) branchUnlessResuming(first *block) {
	e.emit(opLocalGet, localPC)
	e.emit(opI32Eqz)
	e.emit(opBrIf, e.depthOf(label{before, first}))
}

// indexIn pushes the index in a span of the number in localPC.
func (e *encoder) indexIn(s span) {
	e.emit(opLocalGet, localPC)
	e.constant(s.from + 1)
	e.emit(opI32Sub)
}

// dispatch clears localPC, and branches by the index on the stack.
func (e *encoder) dispatch(labels []label) {
	e.constant(0)
	e.emit(opLocalSet, localPC)
	operands := []uint64{uint64(len(labels) - 1)}
	for _, l := range labels {
		operands = append(operands, e.depthOf(l))
	}
	e.emit(opBrTable, operands...)
}

func (e *encoder) writeBlock(b *block) {
	for steps := b.steps; len(steps) > 0; {
		steps = steps[e.writeSteps(b, steps):]
	}
	if b.next != nil && !e.fallsThrough(b) {
		e.emit(opBr, e.depthOfEdge(b, b.next))
	}
}

// writeSteps writes the first few of some steps, and returns how many.
func (e *encoder) writeSteps(b *block, steps []step) int {
	if n := e.expandBulk(steps); n > 0 {
		return n
	}
	switch s := steps[0]; {
	case s.op == opIf && steps[1].op == opBr && steps[1].target != nil && steps[2].op == opEnd:
		e.emit(opBrIf, e.depthOfEdge(b, steps[1].target)+uint64(s.depth))
		return 3
	case s.target != nil:
		e.emit(s.op, e.depthOfEdge(b, s.target)+uint64(s.depth))
	case s.op == opLocalGet && s.operand == localPC:
		// An indirect call has put its target there.
		e.emit(opLocalGet, e.scratch(0))
	case s.op == opLocalSet && s.operand == localPC:
		e.emit(opLocalSet, e.scratch(0))
	default:
		e.out = append(e.out, s.bytes...)
	}
	return 1
}

// scratchLocals of the type i32 are added to each function.
const scratchLocals = 2

func (e *encoder) declareLocals() {
	e.out = append(append(binary.AppendUvarint(e.out, e.groups+1), e.declarations...), scratchLocals, typeI32)
}

func (e *encoder) scratch(i uint64) uint64 { return 1 + e.locals + i }

func (e *encoder) depthOfEdge(from, to *block) uint64 {
	if to != unwinding && to.order <= from.order {
		return e.depthOf(label{again, to})
	}
	return e.depthOf(label{before, to})
}

func (e *encoder) depthOf(wanted label) uint64 {
	for i, l := range slices.Backward(e.open) {
		if l == wanted {
			return uint64(len(e.open) - 1 - i)
		}
	}
	panic("a branch leads to no open construct")
}

func (e *encoder) begin(op byte, l label) {
	e.out, e.open = append(e.out, op, noResult), append(e.open, l)
}

func (e *encoder) end() { e.out, e.open = append(e.out, opEnd), e.open[:len(e.open)-1] }

func (e *encoder) emit(op byte, operands ...uint64) {
	e.out = append(e.out, op)
	for _, operand := range operands {
		e.out = binary.AppendUvarint(e.out, operand)
	}
}

// constant pushes a number that is not negative. Its LEB128 is signed, so the last byte has only six bits to spare.
func (e *encoder) constant(value int) {
	for e.emit(opI32Const); value >= 0x40; value >>= 7 {
		e.out = append(e.out, byte(value)|0x80)
	}
	e.out = append(e.out, byte(value))
}
