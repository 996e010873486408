package postlink

import (
	"fmt"
	"io"
)

// The opcodes that are told apart here.
const (
	opUnreachable  = 0x00
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opI32Load      = 0x28
	opI64Load      = 0x29
	opI64Store     = 0x37
	opI64Store32   = 0x3e
	opMemorySize   = 0x3f
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opI32Eqz       = 0x45
	opI32LtU       = 0x49
	opI32Sub       = 0x6b
	opI64Extend32S = 0xc4
	opPrefix       = 0xfc

	// These follow opPrefix.
	memoryCopy = 10
	memoryFill = 11

	noResult = 0x40
	typeI32  = 0x7f
)

// reader keeps its first error, after which it reads zeros.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) hasMore() bool { return r.err == nil && len(r.rest) > 0 }

func (r *reader) take(n uint64) (taken []byte) {
	if n > uint64(len(r.rest)) {
		r.rest, r.err = nil, io.ErrUnexpectedEOF
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

// number reads an unsigned LEB128. It also passes over a signed one, whose value is right unless that is negative.
func (r *reader) number() (value uint64) {
	for shift, b := 0, byte(0x80); b >= 0x80; shift += 7 {
		b = r.byte()
		value |= uint64(b&0x7f) << shift
	}
	return value
}

func (r *reader) vector() []byte { return r.take(r.number()) }

type instruction struct {
	op byte
	// operand is the first immediate, if that is an integer.
	operand uint64
	bytes   []byte
}

func (in instruction) is(op byte, operand uint64) bool { return in.op == op && in.operand == operand }

// labels returns those of a br_table, with the default last.
func (in instruction) labels() (labels []uint64) {
	r := reader{rest: in.bytes[1:]}
	for r.number(); r.hasMore(); {
		labels = append(labels, r.number())
	}
	return labels
}

// body is an entry of the code section.
type body struct {
	// declarations has so many groups of locals, which hold so many locals in all.
	declarations   []byte
	groups, locals uint64
	code           []instruction
}

func decodeBody(data []byte) (b body, err error) {
	r := reader{rest: data}
	b.groups = r.number()
	start := r.rest
	for i := uint64(0); i < b.groups && r.hasMore(); i++ {
		b.locals += r.number()
		r.byte()
	}
	b.declarations = start[:len(start)-len(r.rest)]
	b.code = make([]instruction, 0, len(r.rest)/2)
	for r.hasMore() {
		b.code = append(b.code, r.instruction())
	}
	return b, r.err
}

// instruction knows the instructions that Go's assembler has.
func (r *reader) instruction() instruction {
	start := r.rest
	in := instruction{op: r.byte()}
	switch op := in.op; {
	case op < opBlock, op == opElse, op == opEnd, op == opReturn, op == opDrop, op == opSelect, op >= opI32Eqz && op <= opI64Extend32S:
	case op <= opIf, op == opBr, op == opBrIf, op == opCall, op >= opLocalGet && op <= opGlobalSet, op >= opMemorySize && op <= opI64Const:
		in.operand = r.number()
	case op == opCallIndirect, op >= opI32Load && op <= opI64Store32:
		in.operand = r.number()
		r.number()
	case op == opF32Const:
		r.take(4)
	case op == opF64Const:
		r.take(8)
	case op == opBrTable:
		for n := r.number() + 1; n > 0 && r.err == nil; n-- {
			r.number()
		}
	case op == opPrefix:
		switch in.operand = r.number(); in.operand {
		case memoryCopy:
			r.take(2)
		case memoryFill:
			r.take(1)
		}
	default:
		r.err = fmt.Errorf("the opcode %#x is unknown", op)
	}
	in.bytes = start[:len(start)-len(r.rest)]
	return in
}
