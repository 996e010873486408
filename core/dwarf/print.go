package dwarf

import (
	"encoding/hex"
	"fmt"
	"strconv"
)

// MaxExpressionDepth bounds expressions within expressions. Compilers nest them once.
const MaxExpressionDepth = 8

// Printer writes expressions as text. Only Encoding is required.
type Printer struct {
	Encoding
	// Unit resolves indexed addresses and the offsets of DIEs.
	Unit *Unit
	// Register names a DWARF register number, or returns "".
	Register func(number uint64) string
	// Address appends an address as the views show it.
	Address func(buf []byte, address uint64) []byte
}

// Append appends an expression as in "DW_OP_breg7 rsp+8, DW_OP_deref". Damage ends it with the reason in angle brackets.
func (p *Printer) Append(buf, expression []byte) []byte { return p.appendNested(buf, expression, 0) }

func (p *Printer) appendNested(buf, expression []byte, depth int) []byte {
	if depth > MaxExpressionDepth {
		return fmt.Appendf(buf, "<nested deeper than the limit, %d>", MaxExpressionDepth)
	}
	ops := p.Operations(expression)
	for ops.Next() {
		if ops.Offset > 0 {
			buf = append(buf, ", "...)
		}
		buf = append(buf, operations[ops.Code].name...)
		signed := false
		if ops.Code >= OpReg0 && ops.Code <= OpBreg31 {
			buf, signed = p.appendRegisterName(buf, uint64(ops.Code-OpReg0)%32)
		}
		for i, kind := range ops.Code.Operands() {
			switch {
			case kind == OperandNone:
			case kind == OperandExpression:
				buf = append(p.appendNested(append(buf, '('), ops.Block, depth+1), ')')
			case kind == operandRegister:
				if buf, signed = p.appendRegisterName(buf, ops.Args[i]); !signed {
					buf = strconv.AppendUint(append(buf, ' '), ops.Args[i], 10)
				}
			case kind == operandSLEB && signed:
				buf = appendSigned(buf, int64(ops.Args[i]))
			default:
				buf = p.appendOperand(append(buf, ' '), kind, ops.Args[i], ops.Block)
			}
		}
	}
	if err := ops.Err(); err != nil {
		if ops.Offset > 0 {
			buf = append(buf, ", "...)
		}
		buf = append(append(append(buf, '<'), err.Error()...), '>')
	}
	return buf
}

func (p *Printer) appendRegisterName(buf []byte, number uint64) (_ []byte, named bool) {
	if p.Register != nil {
		if name := p.Register(number); name != "" {
			return append(append(buf, ' '), name...), true
		}
	}
	return buf, false
}

func (p *Printer) appendOperand(buf []byte, kind Operand, arg uint64, block []byte) []byte {
	switch kind {
	case operandI8, operandI16, operandI32, operandI64, operandSLEB:
		return strconv.AppendInt(buf, int64(arg), 10)
	case OperandBranch:
		return appendSigned(buf, int64(arg))
	case OperandAddress:
		return p.appendAddress(buf, arg)
	case OperandAddressIndex:
		if p.Unit != nil {
			if address, err := p.Unit.IndexedAddress(arg); err == nil {
				return p.appendAddress(buf, address)
			}
		}
		return append(strconv.AppendUint(append(buf, '['), arg, 10), ']')
	case OperandType, OperandUnitDIE16, OperandUnitDIE32:
		if p.Unit != nil && arg != 0 {
			arg += uint64(p.Unit.Offset)
		}
		return appendHex(buf, arg)
	case OperandDIE, operandEncodedAddress:
		return appendHex(buf, arg)
	case operandBlock, operandShortBlock:
		return append(hex.AppendEncode(append(buf, '['), block), ']')
	}
	return strconv.AppendUint(buf, arg, 10)
}

// appendAddress appends an address through Address, or else in hexadecimal.
func (p *Printer) appendAddress(buf []byte, address uint64) []byte {
	if p.Address != nil {
		return p.Address(buf, address)
	}
	return appendHex(buf, address)
}

func appendHex(buf []byte, n uint64) []byte { return strconv.AppendUint(append(buf, "0x"...), n, 16) }

func appendSigned(buf []byte, n int64) []byte {
	if n >= 0 {
		buf = append(buf, '+')
	}
	return strconv.AppendInt(buf, n, 10)
}
