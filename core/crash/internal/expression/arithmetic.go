package expression

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// class says how the bits of a value are read.
type class uint8

const (
	// generic is the type of an address. It has a sign in division and comparison, and none elsewhere.
	generic class = iota
	signed
	unsigned
	float
)

// baseType is the type of an entry of the stack. Its size is from 1 to 8 bytes.
type baseType struct {
	class class
	size  int
}

type value struct {
	baseType
	bits uint64
}

func (t baseType) holding(bits uint64) value {
	return value{t, bits & (math.MaxUint64 >> (64 - 8*t.size))}
}

func (t baseType) holdingFloat(f float64) value {
	if t.size == 4 {
		return t.holding(uint64(math.Float32bits(float32(f))))
	}
	return t.holding(math.Float64bits(f))
}

func (v value) signed() int64 { return cursor.SignExtend(v.bits, 8*v.size) }

func (v value) float() float64 {
	if v.size == 4 {
		return float64(math.Float32frombits(uint32(v.bits)))
	}
	return math.Float64frombits(v.bits)
}

func (e *evaluator) generic() baseType { return baseType{generic, min(max(int(e.AddressSize), 1), 8)} }

// typeAt reads the base type at an offset in the unit. Offset 0 stands for the generic type.
func (e *evaluator) typeAt(offset uint64) baseType {
	if offset == 0 {
		return e.generic()
	}
	if e.Unit != nil {
		if d, err := e.Unit.DIEAt(e.Unit.Offset + dwarf.DIEOffset(offset)); err == nil && d.Valid() {
			size, _ := d.Constant(dwarf.AttrByteSize)
			switch encoding, _ := d.Constant(dwarf.AttrEncoding); {
			case size == 0 || size > 8:
			case encoding == dwarf.EncodingFloat && (size == 4 || size == 8):
				return baseType{float, int(size)}
			case encoding == dwarf.EncodingSigned || encoding == dwarf.EncodingSignedChar:
				return baseType{signed, int(size)}
			case encoding == dwarf.EncodingUnsigned || encoding == dwarf.EncodingUnsignedChar || encoding == dwarf.EncodingBoolean:
				return baseType{unsigned, int(size)}
			}
		}
	}
	e.lose(errors.New("its location expression uses a type that is not a number of at most 8 bytes"))
	return e.generic()
}

func (e *evaluator) arithmetic(op *dwarf.Operation) bool {
	switch code := op.Code; {
	case code == dwarf.OpConvert || code == dwarf.OpGNUConvert:
		e.push(convert(e.pop(), e.typeAt(op.Args[0])))
	case code == dwarf.OpReinterpret || code == dwarf.OpGNUReinterpret:
		e.push(e.typeAt(op.Args[0]).holding(e.pop().bits))
	case code == dwarf.OpPlusUconst:
		v := e.pop()
		e.push(v.holding(v.bits + op.Args[0]))
	case code == dwarf.OpAbs || code == dwarf.OpNeg || code == dwarf.OpNot:
		e.push(unary(code, e.pop()))
	case code >= dwarf.OpEq && code <= dwarf.OpNe:
		right, left := e.pop(), e.pop()
		if e.pushAddress(0); holds(code, left, right) {
			e.stack[len(e.stack)-1].bits = 1
		}
	case code >= dwarf.OpAnd && code <= dwarf.OpXor:
		right, left := e.pop(), e.pop()
		result, err := binary(code, left, right)
		e.lose(err)
		e.push(result)
	default:
		return false
	}
	return true
}

func convert(v value, to baseType) value {
	switch {
	case v.class == float && to.class == float:
		return to.holdingFloat(v.float())
	case v.class == float && to.class == unsigned:
		return to.holding(uint64(v.float()))
	case v.class == float:
		return to.holding(uint64(int64(v.float())))
	case to.class == float && v.class == signed:
		return to.holdingFloat(float64(v.signed()))
	case to.class == float:
		return to.holdingFloat(float64(v.bits))
	case v.class == signed:
		return to.holding(uint64(v.signed()))
	}
	return to.holding(v.bits)
}

func unary(code dwarf.Opcode, v value) value {
	switch {
	case code == dwarf.OpNot:
		return v.holding(^v.bits)
	case code == dwarf.OpAbs && (v.class == unsigned || v.signed() >= 0):
		return v
	case v.class == float:
		return v.holdingFloat(-v.float())
	}
	return v.holding(-v.bits)
}

func holds(code dwarf.Opcode, left, right value) bool {
	order := cmp.Compare(left.signed(), right.signed())
	if left.class == unsigned {
		order = cmp.Compare(left.bits, right.bits)
	} else if left.class == float {
		if math.IsNaN(left.float()) || math.IsNaN(right.float()) {
			return code == dwarf.OpNe
		}
		order = cmp.Compare(left.float(), right.float())
	}
	switch code {
	case dwarf.OpEq:
		return order == 0
	case dwarf.OpGe:
		return order >= 0
	case dwarf.OpGt:
		return order > 0
	case dwarf.OpLe:
		return order <= 0
	case dwarf.OpLt:
		return order < 0
	}
	return order != 0
}

func binary(code dwarf.Opcode, left, right value) (value, error) {
	if left.class == float {
		return binaryFloat(code, left, right)
	}
	a, b := left.bits, right.bits
	var result uint64
	switch {
	case b == 0 && (code == dwarf.OpDiv || code == dwarf.OpMod):
		return left, errors.New("its location divides by zero")
	case code == dwarf.OpDiv && left.class == unsigned:
		result = a / b
	case code == dwarf.OpDiv:
		result = uint64(left.signed() / right.signed())
	case code == dwarf.OpMod && left.class == signed:
		result = uint64(left.signed() % right.signed())
	case code == dwarf.OpMod:
		result = a % b
	case code == dwarf.OpAnd:
		result = a & b
	case code == dwarf.OpOr:
		result = a | b
	case code == dwarf.OpXor:
		result = a ^ b
	case code == dwarf.OpPlus:
		result = a + b
	case code == dwarf.OpMinus:
		result = a - b
	case code == dwarf.OpMul:
		result = a * b
	case code == dwarf.OpShl:
		result = a << b
	case code == dwarf.OpShr:
		result = a >> b
	case code == dwarf.OpShra:
		result = uint64(left.signed() >> b)
	}
	return left.holding(result), nil
}

func binaryFloat(code dwarf.Opcode, left, right value) (value, error) {
	switch a, b := left.float(), right.float(); code {
	case dwarf.OpPlus:
		return left.holdingFloat(a + b), nil
	case dwarf.OpMinus:
		return left.holdingFloat(a - b), nil
	case dwarf.OpMul:
		return left.holdingFloat(a * b), nil
	case dwarf.OpDiv:
		return left.holdingFloat(a / b), nil
	}
	return left, fmt.Errorf("its location applies %v to a floating-point number", code)
}
