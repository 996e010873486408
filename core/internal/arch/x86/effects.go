package x86

import (
	"bytes"
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

const (
	rax isa.Register = iota
	rcx
	rdx
	rbx
	_ // rsp is isa.Stack
	rbp
	rsi
	rdi

	// callerSaved is rax, rcx, rdx, rsi, rdi, r8 to r11, and APX's r16 to r31.
	callerSaved = 0x7fff0fd7
)

// operands is an instruction whose effects are being described.
type operands struct {
	encoding
	*isa.Effects
	w   *window
	end uint64
	// keepsFlags is APX's NF.
	keepsFlags bool
}

// Effects implements isa.Evaluator.
func (Arch) Effects(code []byte, address uint64, into *isa.Effects) {
	var spare window
	o := operands{Effects: into, w: windowOn(code, &spare)}
	into.Reset()
	if !o.parse(o.w, len(code)) {
		return
	}
	o.end = address + uint64(o.length)
	if o.opcode&^0xff == promotedMap {
		o.promoted()
	} else if !o.moves() && !o.arithmetic() && !o.control() {
		o.clobbers()
	}
}

func (o *operands) moves() bool {
	switch op := o.opcode; {
	case op == 0x8b || op == 0x8a:
		o.read(o.reg(), o.size(), false)
	case op == 0x89 || op == 0x88:
		o.write(o.reg(), o.size())
	case op == 0x8d:
		o.Add(o.memory(isa.Sum, o.reg(), 8))
		o.truncate(o.reg())
	case op == 0x63:
		o.read(o.reg(), 4, true)
	case op == 0x1b6 || op == 0x1b7 || op == 0x1be || op == 0x1bf: // MOVZX, MOVSX
		o.read(o.reg(), 1+uint8(op&1), op&8 != 0)
	case op == 0x98: // CDQE
		o.Extend(rax, rax, o.size()/2, true)
	case op >= 0xb8 && op <= 0xbf:
		o.Set(o.extended(byte(op), rexB), isa.Zero, o.constant())
		o.truncate(o.extended(byte(op), rexB))
	case op == 0xc7 && o.extension(o.w) == 0:
		o.Set(isa.Scratch, isa.Zero, o.constant())
		o.write(isa.Scratch, o.size())
	case op >= 0x140 && op <= 0x14f: // CMOVcc
		o.Condition = conditions[op&0xf]
		o.Add(isa.Step{Operation: isa.Choose, Value: o.reg(), Base: o.source(), Index: o.reg()})
	default:
		return o.stack()
	}
	return true
}

func (o *operands) stack() bool {
	switch op := o.opcode; {
	case op >= 0x50 && op <= 0x57:
		o.push(o.extended(byte(op), rexB))
	case op == 0x68 || op == 0x6a || op == 0x9c || op == 0xff && o.extension(o.w) == 6:
		o.push(isa.Unknown)
	case op >= 0x58 && op <= 0x5f:
		o.pop(o.extended(byte(op), rexB))
	case op == 0x8f:
		o.pop(isa.Scratch)
		o.write(isa.Scratch, 8)
	case op == 0x9d: // POPF
		o.pop(isa.Scratch)
		o.ChangesFlags = true
	case op == 0xc9: // LEAVE
		o.Set(isa.Stack, rbp, 0)
		o.pop(rbp)
	default:
		return false
	}
	return true
}

func (o *operands) push(r isa.Register) {
	o.Add(isa.Step{Operation: isa.Store, Value: r, Base: isa.Stack, Index: isa.Zero, Size: 8, Constant: ^uint64(7)})
	o.Set(isa.Stack, isa.Stack, ^uint64(7))
}

func (o *operands) pop(r isa.Register) {
	o.Set(isa.Stack, isa.Stack, 8)
	o.Add(isa.Step{Operation: isa.Load, Value: r, Base: isa.Stack, Index: isa.Zero, Size: 8, Constant: ^uint64(7)})
}

// The operations of the first four rows of the opcode map, and of group 1.
const (
	add = iota
	or
	_
	_
	and
	sub
	xor
	cmp
)

func (o *operands) arithmetic() bool {
	switch op := o.opcode; {
	case op < 0x40 && op&7 >= 4:
		o.binary(byte(op>>3), rax, rax, isa.Zero, o.constant())
	case op < 0x40 && op&2 != 0:
		o.binary(byte(op>>3), o.reg(), o.reg(), o.source(), 0)
	case op < 0x40:
		o.modify(byte(op>>3), o.reg(), 0)
	case op >= 0x80 && op <= 0x83:
		o.modify(o.extension(o.w), isa.Zero, o.constant())
	case op == 0xff && o.extension(o.w) < 2: // INC, DEC
		o.modify(add, isa.Zero, 1-2*uint64(o.extension(o.w)))
	case op == 0xc1 && o.direct():
		o.shift(o.rm(), o.rm(), uint8(o.constant())&(8*o.size()-1))
	case op == 0xd1 && o.direct():
		o.shift(o.rm(), o.rm(), 1)
	default:
		return false
	}
	return true
}

// modify applies an operation to the r/m operand.
func (o *operands) modify(operation byte, with isa.Register, constant uint64) {
	if o.direct() || operation == cmp {
		r := o.source()
		o.binary(operation, r, r, with, constant)
		return
	}
	o.write(isa.Unknown, o.size())
	o.ChangesFlags = true
}

func (o *operands) binary(operation byte, to, r, with isa.Register, constant uint64) {
	step := isa.Step{Value: to, Base: r, Index: with, Constant: constant, Size: o.size()}
	if operation == cmp || operation == sub && !o.keepsFlags {
		step.Operation = isa.Compare
		o.Add(step)
	} else {
		o.ChangesFlags = true
	}
	switch {
	case operation == cmp:
		return
	case operation == add:
		step.Operation = isa.Sum
	case operation == sub && with == isa.Zero:
		step.Operation, step.Constant = isa.Sum, -constant
	case operation == sub:
		step.Operation = isa.Subtract
	case operation == and && with == isa.Zero:
		step.Operation = isa.Mask
	case operation == or && with == isa.Zero:
		step.Operation, step.Size = isa.Insert, 8
	case operation == xor && with == r:
		step = isa.Step{Value: to, Base: isa.Zero, Index: isa.Zero}
	default:
		step = isa.Step{Value: to, Base: isa.Unknown, Index: isa.Zero}
	}
	o.Add(step)
	o.truncate(to)
}

func (o *operands) shift(to, r isa.Register, count uint8) {
	o.ChangesFlags = true
	switch o.extension(o.w) {
	case 4: // SHL
		o.Add(isa.Step{Operation: isa.Sum, Value: to, Base: isa.Zero, Index: r, Shift: count})
	case 5: // SHR
		o.Add(isa.Step{Operation: isa.Mask, Value: to, Base: isa.Unknown, Constant: ^uint64(0) >> (64 - 8*o.size() + count)})
	default:
		o.Clobber(to)
	}
}

var conditions = [16]isa.Condition{2: isa.Below, 3: isa.AboveOrEqual, 6: isa.BelowOrEqual, 7: isa.Above}

func (o *operands) control() bool {
	switch op := o.opcode; {
	case op >= 0x70 && op <= 0x7f || op >= 0x180 && op <= 0x18f:
		o.Condition = conditions[op&0xf]
	case op == 0xff && o.extension(o.w) == 4:
		o.read(isa.Scratch, 8, false)
		o.Add(isa.Step{Operation: isa.Transfer, Base: isa.Scratch})
	case op == 0xe8 || op == 0xff && o.extension(o.w) <= 3:
		o.Set(rax, isa.Unknown, 0)
		o.Clobbers, o.ChangesFlags = callerSaved, true
	default:
		return false
	}
	return true
}

// size is that of the operands. An even opcode in the rows that have both sizes works on bytes.
func (o *operands) size() uint8 {
	switch op := o.opcode; {
	case op&1 == 0 && (op < 0x40 || op >= 0x80 && op <= 0x8a || op >= 0xc0 && op <= 0xfe):
		return 1
	case o.rex&rexW != 0:
		return 8
	case o.prefixes&operandSize != 0 && op < vector:
		return 2
	}
	return 4
}

func (o *operands) constant() uint64 { return o.w.signedAt(o.immediate, o.length-o.immediate) }
func (o *operands) direct() bool     { return o.w[o.modRM&31] >= 0xc0 }
func (o *operands) reg() isa.Register {
	return o.sized(o.extended(o.w[o.modRM&31]>>3, rexR), o.size())
}

func (o *operands) rm() isa.Register { return o.sized(o.extended(o.w[o.modRM&31], rexB), o.size()) }

// extended widens a three-bit register number with one of REX's bits and its REX2 twin.
func (o *operands) extended(number, bit uint8) isa.Register {
	number &= 7
	if o.rex&bit != 0 {
		number |= 8
	}
	if o.rex&(bit<<4) != 0 {
		number |= 16
	}
	return numbered(number)
}

func numbered(number uint8) isa.Register {
	switch number {
	case 4:
		return isa.Stack
	case 31: // takes the number that rsp left free
		return 4
	}
	return isa.Register(number)
}

// sized makes ah, ch, dh and bh unknown. They have the numbers of rsp to rdi when there is no REX.
func (o *operands) sized(r isa.Register, size uint8) isa.Register {
	if size == 1 && o.rex == 0 && r > rbx {
		return isa.Unknown
	}
	return r
}

// memory returns a step whose sum is the address of the r/m operand.
func (o *operands) memory(operation isa.Operation, value isa.Register, size uint8) isa.Step {
	step := isa.Step{Operation: operation, Value: value, Index: isa.Zero, Size: size}
	modRM, after := o.w[o.modRM&31], o.modRM+1
	step.Base = o.extended(modRM, rexB)
	if modRM&7 == 4 {
		sib := o.w[after&31]
		after++
		step.Base, step.Shift = o.extended(sib, rexB), sib>>6
		if index := o.extended(sib>>3, rexX); index != isa.Stack {
			step.Index = index
		}
		if sib&7 == 5 && modRM < 0x40 {
			step.Base = isa.Zero
		}
	}
	step.Constant = o.w.signedAt(after, o.immediate-after)
	if o.ripRelative(o.w) {
		step.Base, step.Constant = isa.Position, step.Constant+o.end
	}
	if o.prefixes&segment != 0 {
		step.Base = isa.Unknown
	}
	return step
}

// source returns a register that holds the r/m operand.
func (o *operands) source() isa.Register {
	if o.direct() {
		return o.rm()
	}
	o.Add(o.memory(isa.Load, isa.Scratch, o.size()))
	return isa.Scratch
}

func (o *operands) read(to isa.Register, size uint8, signed bool) {
	if o.direct() {
		o.Extend(to, o.sized(o.extended(o.w[o.modRM&31], rexB), size), size, signed)
		return
	}
	step := o.memory(isa.Load, to, size)
	step.Signed = signed
	o.Add(step)
}

func (o *operands) write(from isa.Register, size uint8) {
	if o.direct() {
		o.Extend(o.rm(), from, size, false)
	} else {
		o.Add(o.memory(isa.Store, from, size))
	}
}

func (o *operands) truncate(r isa.Register) {
	if size := o.size(); size < 8 {
		o.Extend(r, r, size, false)
	}
}

// Addresses implements isa.Evaluator. It finds "lea distance(%rip), register".
func (Arch) Addresses(code []byte, address uint64, yield func(target uint64)) {
	for at := 0; ; {
		skip := bytes.IndexByte(code[at:], 0x8d)
		if at += skip + 1; skip < 0 || at+5 > len(code) {
			return
		}
		if code[at]&0xc7 == 5 {
			yield(address + uint64(at+5) + uint64(int32(binary.LittleEndian.Uint32(code[at+1:]))))
		}
	}
}
