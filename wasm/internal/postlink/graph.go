package postlink

import "slices"

// Go's calling convention.
const (
	// localPC is the one parameter: 0 for a call, or the place at which to resume.
	localPC = 0
	// localSP is a copy of globalSP, which is read again after each call.
	localSP  = 1
	globalSP = 0
)

// function is a control-flow graph.
type function struct {
	body
	blocks []*block
	// table gives the block for each value of localPC. Its last entry is for all higher values.
	table []*block
	// neverReturns holds the indexes of the callees that return only to unwind.
	neverReturns map[uint64]bool
}

// block is a basic block of Go's, or the part of one that follows a call.
type block struct {
	steps      []step
	successors []*block
	// next is where control goes after the last step, unless that leaves the block.
	next *block
	// isResumable means that the runtime may enter the function here.
	isResumable bool

	place
}

// step is an instruction, or a br or br_if that leaves its block.
type step struct {
	instruction
	// target is where a branch leads, and depth the number of constructs of the block that it lies in.
	target *block
	depth  int
}

// unwinding is the target of a branch that returns 1, by which the runtime unwinds the engine's stack to switch goroutines.
var unwinding = new(block)

// recoverGraph returns nil unless a function has this form:
//
//	global.get SP; local.set SP
//	block                          ; if it makes calls
//	  loop                         ; if it makes jumps
//	    block ... block
//	      local.get PC; br_table
//	    end; first block's code; end; second block's code ...
//	  end
//	  unreachable
//	end; i32.const 1
func recoverGraph(b body, neverReturns map[uint64]bool) *function {
	at := slices.IndexFunc(b.code, func(in instruction) bool { return in.op == opBrTable })
	if at < 4 || at+2 > len(b.code) || !reloadsSP(b.code) || !b.code[at-1].is(opLocalGet, localPC) {
		return nil
	}
	opened, labels := b.code[2:at-1], b.code[at].labels()
	opensNothing := func(in instruction) bool { return in.op != opBlock && in.op != opLoop }
	if len(labels) == 0 || slices.Max(labels) >= uint64(len(opened)) || slices.ContainsFunc(opened, opensNothing) {
		return nil
	}
	f := &function{body: b, neverReturns: neverReturns, blocks: make([]*block, slices.Max(labels)+1)}
	for i := range f.blocks {
		f.blocks[i] = new(block)
	}
	for _, label := range labels {
		f.table = append(f.table, f.blocks[label])
	}
	if f.table[0] != f.blocks[0] || !f.split(b.code[at+2:], opened[:len(opened)-len(f.blocks)]) {
		return nil
	}
	f.link()
	return f
}

func reloadsSP(code []instruction) bool {
	return len(code) >= 2 && code[0].is(opGlobalGet, globalSP) && code[1].is(opLocalSet, localSP)
}

// split deals the code out to the blocks. outer holds the block and the loop around them, if there are any.
func (f *function) split(code, outer []instruction) bool {
	for i, b := range f.blocks {
		if code = f.fill(b, code, len(f.blocks)-1-i, outer); code == nil {
			return false
		}
	}
	return true
}

// fill gives a block its steps, and returns the code after it, or nil. So many blocks follow, whose constructs lie within the outer ones.
func (f *function) fill(b *block, code []instruction, following int, outer []instruction) []instruction {
	depth := 0
	for i, in := range code {
		s := step{instruction: in, depth: depth}
		switch {
		case in.op == opEnd && depth == 0:
			return code[i+1:]
		case in.op == opEnd:
			depth--
		case in.op == opBlock, in.op == opLoop, in.op == opIf:
			depth++
		case in.op == opBrTable:
			return nil
		case (in.op == opBr || in.op == opBrIf) && in.operand >= uint64(depth):
			beyond := int(in.operand) - depth - following
			if beyond < 0 || beyond >= len(outer) {
				return nil
			} else if outer[len(outer)-1-beyond].op == opBlock {
				s = f.unwindAfterCall(b, s)
			} else if s.target = f.takeJumpTarget(b); s.target == nil || in.op == opBrIf {
				return nil
			}
		}
		b.steps = append(b.steps, s)
	}
	return nil
}

// unwindAfterCall takes the br_if that tests the result of a call. If that is sure to be 1, it is simply returned.
func (f *function) unwindAfterCall(b *block, test step) step {
	const callAndReload = 3
	if n := len(b.steps) - callAndReload; n >= 0 && b.steps[n].op == opCall && f.neverReturns[b.steps[n].operand] {
		b.steps = b.steps[:n+1]
		return step{instruction: instruction{op: opReturn, bytes: []byte{opReturn}}}
	}
	test.target = unwinding
	return test
}

// takeJumpTarget removes the `i32.const N; local.set PC` with which a block ends so far, and returns the block for N.
func (f *function) takeJumpTarget(b *block) *block {
	n := len(b.steps) - 2
	if n < 0 || b.steps[n].op != opI32Const || !b.steps[n+1].is(opLocalSet, localPC) {
		return nil
	}
	pc := min(b.steps[n].operand, uint64(len(f.table)-1))
	b.steps = b.steps[:n]
	return f.table[pc]
}

// link finds each block's successors, and the places where the runtime may resume.
func (f *function) link() {
	trap := &block{steps: []step{{instruction: instruction{op: opUnreachable, bytes: []byte{opUnreachable}}}}}
	f.blocks = append(f.blocks, trap)
	for i, b := range f.blocks[:len(f.blocks)-1] {
		b.next = f.blocks[i+1]
		if n := len(b.steps) - 1; n >= 0 {
			switch last := b.steps[n]; {
			case last.target == unwinding:
				b.next.isResumable = true
				b.isResumable = b.isResumable || b.isOnlyCall()
			case last.op == opBr:
				b.next, b.steps = last.target, b.steps[:n]
			case last.op == opReturn, last.op == opUnreachable:
				b.next = nil
			}
		}
		for _, s := range b.steps {
			if s.target != nil && s.target != unwinding {
				b.successors = append(b.successors, s.target)
			}
		}
		if b.next != nil {
			b.successors = append(b.successors, b.next)
		}
	}
}

// isOnlyCall is true of a call to runtime.deferreturn, where a function is resumed once it has recovered from a panic.
// Such a block pushes the return address in 8 instructions, passes PC and calls, reloads SP, and tests the result.
func (b *block) isOnlyCall() bool {
	const push, call, reload, test = 8, 2, 2, 1
	return len(b.steps) == push+call+reload+test
}
