package dwarf

import "github.com/elfwright/elfwright/core/internal/cursor"

// Operand is how one operand of an operation is encoded, and what it means.
type Operand uint8

// The kinds of operand.
const (
	OperandNone Operand = iota
	operandU8
	operandU16
	operandU32
	operandU64
	operandULEB
	operandI8
	operandI16
	operandI32
	operandI64
	operandSLEB
	operandRegister
	// OperandBranch is a signed distance from the end of the operation.
	OperandBranch
	OperandAddress
	// OperandAddressIndex counts in .debug_addr.
	OperandAddressIndex
	// OperandType is the offset in the unit of a base type, or 0 for the generic type.
	OperandType
	// OperandUnitDIE16 and OperandUnitDIE32 are offsets in the unit.
	OperandUnitDIE16
	OperandUnitDIE32
	// OperandDIE is an offset in .debug_info.
	OperandDIE
	operandBlock
	operandShortBlock
	// OperandExpression is a nested expression, in Block.
	OperandExpression
	operandEncodedAddress
)

type operation struct {
	name     string
	operands [2]Operand
}

// Operands returns the kinds of an operation's operands.
func (op Opcode) Operands() [2]Operand { return operations[op].operands }

// Operation is one step of an expression.
type Operation struct {
	Code Opcode
	// Args holds the operands; signed ones are extended. A block's is its length.
	Args  [2]uint64
	Block []byte
	// Offset and End count from the start of the expression.
	Offset, End int
}

// Operations decodes an expression (DWARF 5, sections 2.5 and 7.7.1), without allocating:
//
//	for ops := encoding.Operations(bytes); ops.Next(); { use(ops.Operation) }
type Operations struct {
	Operation
	encoding Encoding
	c        cursor.Cursor
}

// Operations starts on an expression. Call frames need only Order and AddressSize.
func (e Encoding) Operations(expression []byte) Operations {
	return Operations{encoding: e, c: cursor.New("expression", expression, e.Order)}
}

// Err returns the damage that ended the expression, or nil.
func (o *Operations) Err() error { return o.c.Err() }

// Next moves to the next operation, and reports whether there is one.
func (o *Operations) Next() bool {
	if o.c.Left() == 0 {
		return false
	}
	o.Offset = int(o.c.Pos())
	o.Code = Opcode(o.c.U8())
	op := &operations[o.Code]
	if op.name == "" {
		const firstOfVendors = 0xe0
		o.c.Unknownf(o.Code >= firstOfVendors, "the operation %#x is unknown", uint8(o.Code))
	}
	o.Args = [2]uint64{}
	for i, kind := range op.operands {
		if kind != OperandNone {
			o.Args[i] = o.operand(kind)
		}
	}
	o.End = int(o.c.Pos())
	return o.c.Err() == nil
}

func (o *Operations) operand(kind Operand) uint64 {
	c := &o.c
	switch kind {
	case operandU8:
		return uint64(c.U8())
	case operandU16, OperandUnitDIE16:
		return uint64(c.U16())
	case operandU32, OperandUnitDIE32:
		return uint64(c.U32())
	case operandU64, operandI64:
		return c.U64()
	case operandI8:
		return uint64(c.Int(1))
	case operandI16, OperandBranch:
		return uint64(c.Int(2))
	case operandI32:
		return uint64(c.Int(4))
	case operandSLEB:
		return uint64(c.SLEB())
	case OperandAddress:
		return c.Uint(int(o.encoding.AddressSize))
	case OperandDIE:
		return c.Uint(int(o.encoding.referenceSize()))
	case operandBlock, OperandExpression:
		o.Block = c.Bytes(c.ULEB())
		return uint64(len(o.Block))
	case operandShortBlock:
		o.Block = c.Bytes(uint64(c.U8()))
		return uint64(len(o.Block))
	case operandEncodedAddress:
		// The low bits of a DW_EH_PE_ code give the format, whatever its sign.
		formats := [8]Operand{OperandAddress, operandULEB, operandU16, operandU32, operandU64}
		if format := formats[o.Args[0]&7]; format != OperandNone {
			return o.operand(format)
		}
		c.Failf("the pointer encoding %#x is unknown", o.Args[0])
		return 0
	}
	return c.ULEB()
}

// IsTrivial reports whether an expression is whole, and has no operands but LEB128 numbers that name
// nothing: registers, places in the frame and pieces of them, as nearly all locations are.
func IsTrivial(expression []byte) bool {
	for pos := 0; pos < len(expression); {
		op := &operations[expression[pos]]
		if pos++; op.name == "" || op.operands[1] != OperandNone {
			return false
		}
		switch op.operands[0] {
		case OperandNone:
		case operandULEB, operandSLEB, operandRegister:
			if _, pos = uleb(expression, pos); pos == unreadable {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// StaticLocation decodes an expression that is nothing but an address, or an offset in the thread's block.
func (u *Unit) StaticLocation(expression []byte) (address uint64, threadLocal, ok bool) {
	ops := u.Operations(expression)
	if !ops.Next() {
		return 0, false, false
	}
	address, first := ops.Args[0], ops.Code
	if first.Operands()[0] == OperandAddressIndex {
		var err error
		if address, err = u.IndexedAddress(address); err != nil {
			return 0, false, false
		}
	}
	if !ops.Next() {
		return address, false, ops.Err() == nil && (first == OpAddr || first == OpAddrx || first == OpGNUAddrIndex)
	}
	threadLocal = ops.End == len(expression) && (ops.Code == OpFormTLSAddress || ops.Code == OpGNUPushTLSAddress)
	return address, threadLocal, threadLocal
}

// MemberOffset decodes a DW_AT_data_member_location that is constant. DWARF 2 wrote even those as expressions.
func (u *Unit) MemberOffset(v Value) (uint64, bool) {
	if offset, ok := v.Constant(); ok {
		return offset, true
	}
	expression := u.Bytes(v)
	ops := u.Operations(expression)
	ok := ops.Next() && ops.Code == OpPlusUconst && ops.End == len(expression)
	return ops.Args[0], ok
}
