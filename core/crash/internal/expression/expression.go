// Package expression evaluates DWARF expressions (DWARF 5, sections 2.5 and 2.6), for call frames and for variables alike.
package expression

import (
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/dwarf"
)

// Frame is the state of a stopped program that an expression may read.
type Frame interface {
	Register(number uint64) (uint64, error)
	// Memory returns exactly size bytes.
	Memory(address, size uint64) ([]byte, error)
}

// Context is what an expression is evaluated in. Call frames need only the first three fields.
type Context struct {
	dwarf.Encoding
	Frame Frame
	// Bias is added to the addresses that the file states.
	Bias uint64

	Unit           *dwarf.Unit
	CFA, FrameBase func() (uint64, error)
	// EntryValue returns what a register held when the function was entered.
	EntryValue func(register uint64) (uint64, error)
}

// ErrOptimisedOut means that the program no longer holds the value.
var ErrOptimisedOut = errors.New("optimised out")

// Kind says where a piece of an object is.
type Kind uint8

const (
	// Nowhere is for a piece that was optimised out.
	Nowhere Kind = iota
	// InMemory is at the address Number.
	InMemory
	// InRegister is in the register Number.
	InRegister
	// Computed has the value Number.
	Computed
	// Literal has the value Bytes.
	Literal
)

// Piece is the location of an object, or of a part of it.
type Piece struct {
	Kind   Kind
	Number uint64
	Bytes  []byte
	// Size is 0 for a piece that is the whole object.
	Size uint64
	// Err says why a piece is Nowhere.
	Err error
}

// maxSteps ends an expression that loops. Compilers write loops only to count the bits of a word.
const maxSteps = 10000

// Value evaluates an expression that computes a number, with some numbers already on the stack.
func (c *Context) Value(expression []byte, stack ...uint64) (uint64, error) {
	switch pieces, err := c.Locate(expression, stack...); {
	case err != nil:
		return 0, err
	case len(pieces) != 1 || pieces[0].Kind == Literal:
		return 0, errors.New("the expression gives no single number")
	case pieces[0].Kind == InRegister:
		return c.Frame.Register(pieces[0].Number)
	default:
		return pieces[0].Number, pieces[0].Err
	}
}

// Locate evaluates a location description. An error is damage; a value that cannot be recovered is a piece that is Nowhere.
func (c *Context) Locate(expression []byte, stack ...uint64) ([]Piece, error) {
	e := evaluator{Context: c}
	for _, n := range stack {
		e.pushAddress(n)
	}
	for at, steps := 0, 0; at < len(expression); steps++ {
		ops := c.Operations(expression[at:])
		if !ops.Next() {
			return nil, ops.Err()
		}
		at += ops.End + e.step(&ops.Operation)
		switch {
		case e.damage != nil:
			return nil, e.damage
		case at < 0 || at > len(expression):
			return nil, fmt.Errorf("an expression of %d bytes branches to offset %d", len(expression), at)
		case steps == maxSteps:
			return nil, fmt.Errorf("an expression takes more than the limit, %d steps", maxSteps)
		}
	}
	if len(e.pieces) == 0 {
		e.endPiece(0)
	}
	return e.pieces, nil
}

type evaluator struct {
	*Context
	stack  []value
	pieces []Piece
	// location is the piece in hand, if an operation has said that it is not in memory.
	location Piece
	// lost is why the piece in hand cannot be recovered. Its remaining operations are passed over.
	lost   error
	damage error
}

func (e *evaluator) push(v value) { e.stack = append(e.stack, v) }

func (e *evaluator) pushAddress(n uint64) { e.push(e.generic().holding(n)) }

func (e *evaluator) pushResult(n uint64, err error) {
	e.lose(err)
	e.pushAddress(n)
}

func (e *evaluator) lose(err error) {
	if e.lost == nil {
		e.lost = err
	}
}

func (e *evaluator) peek(depth uint64) value {
	if depth >= uint64(len(e.stack)) {
		e.damage = errors.New("an expression pops more values than its stack has")
		return e.generic().holding(0)
	}
	return e.stack[len(e.stack)-1-int(depth)]
}

func (e *evaluator) pop() value {
	top := e.peek(0)
	e.stack = e.stack[:max(len(e.stack)-1, 0)]
	return top
}

func (e *evaluator) endPiece(size uint64) {
	piece := e.location
	switch {
	case e.lost != nil:
		piece = Piece{Err: e.lost}
	case piece.Kind == Nowhere && len(e.stack) > 0:
		piece = Piece{Kind: InMemory, Number: e.pop().bits}
	case piece.Kind == Nowhere:
		piece.Err = ErrOptimisedOut
	}
	piece.Size = size
	e.pieces, e.stack, e.location, e.lost = append(e.pieces, piece), e.stack[:0], Piece{}, nil
}

// step runs one operation, and returns how far it branches.
func (e *evaluator) step(op *dwarf.Operation) int {
	switch code := op.Code; {
	case code == dwarf.OpPiece && op.Args[0] > 0:
		e.endPiece(op.Args[0])
	case code == dwarf.OpBitPiece && op.Args[0] > 0 && op.Args[0]%8 == 0 && op.Args[1] == 0:
		e.endPiece(op.Args[0] / 8)
	case code == dwarf.OpBitPiece:
		e.damage = errors.New("its location is made of pieces that are not whole bytes")
	case e.lost != nil:
	case code == dwarf.OpSkip:
		return int(int64(op.Args[0]))
	case code == dwarf.OpBra:
		if e.pop().bits != 0 {
			return int(int64(op.Args[0]))
		}
	case !e.constant(op) && !e.shuffle(op) && !e.read(op) && !e.place(op) && !e.arithmetic(op):
		e.lose(fmt.Errorf("its location uses %v, which is not evaluated", code))
	}
	return 0
}

func (e *evaluator) constant(op *dwarf.Operation) bool {
	switch code := op.Code; {
	case code >= dwarf.OpLit0 && code <= dwarf.OpLit31:
		e.pushAddress(uint64(code - dwarf.OpLit0))
	case code >= dwarf.OpConst1u && code <= dwarf.OpConsts:
		e.pushAddress(op.Args[0])
	case code == dwarf.OpAddr:
		e.pushLinked(op.Args[0], nil)
	case (code == dwarf.OpAddrx || code == dwarf.OpGNUAddrIndex) && e.Unit != nil:
		e.pushLinked(e.Unit.IndexedAddress(op.Args[0]))
	case (code == dwarf.OpConstx || code == dwarf.OpGNUConstIndex) && e.Unit != nil:
		e.pushResult(e.Unit.IndexedAddress(op.Args[0]))
	case (code == dwarf.OpConstType || code == dwarf.OpGNUConstType) && len(op.Block) <= 8:
		e.push(e.typeAt(op.Args[0]).holding(e.Order.Uint(op.Block)))
	default:
		return false
	}
	return true
}

// pushLinked pushes an address of the file. Linkers leave 0 for what they have discarded.
func (e *evaluator) pushLinked(address uint64, err error) {
	if address == 0 && err == nil {
		err = ErrOptimisedOut
	}
	e.pushResult(address+e.Bias, err)
}

func (e *evaluator) shuffle(op *dwarf.Operation) bool {
	switch op.Code {
	case dwarf.OpNop, dwarf.OpGNUUninit:
	case dwarf.OpDup:
		e.push(e.peek(0))
	case dwarf.OpOver:
		e.push(e.peek(1))
	case dwarf.OpPick:
		e.push(e.peek(op.Args[0]))
	case dwarf.OpDrop:
		e.pop()
	case dwarf.OpSwap:
		first, second := e.pop(), e.pop()
		e.stack = append(e.stack, first, second)
	case dwarf.OpRot:
		first, second, third := e.pop(), e.pop(), e.pop()
		e.stack = append(e.stack, first, third, second)
	default:
		return false
	}
	return true
}

// read runs the operations that look at the program's state.
func (e *evaluator) read(op *dwarf.Operation) bool {
	switch code := op.Code; {
	case code >= dwarf.OpBreg0 && code <= dwarf.OpBreg31:
		e.pushAddress(e.register(uint64(code-dwarf.OpBreg0)) + op.Args[0])
	case code == dwarf.OpBregx:
		e.pushAddress(e.register(op.Args[0]) + op.Args[1])
	case code == dwarf.OpRegvalType || code == dwarf.OpGNURegvalType:
		e.push(e.typeAt(op.Args[1]).holding(e.register(op.Args[0])))
	case code == dwarf.OpFbreg && e.FrameBase != nil:
		base, err := e.FrameBase()
		e.pushResult(base+op.Args[0], err)
	case code == dwarf.OpCallFrameCFA && e.CFA != nil:
		e.pushResult(e.CFA())
	case code == dwarf.OpDeref:
		e.pushAddress(e.load(uint64(e.AddressSize)))
	case code == dwarf.OpDerefSize && op.Args[0] <= 8:
		e.pushAddress(e.load(op.Args[0]))
	case (code == dwarf.OpDerefType || code == dwarf.OpGNUDerefType) && op.Args[0] <= 8:
		e.push(e.typeAt(op.Args[1]).holding(e.load(op.Args[0])))
	case code == dwarf.OpEntryValue || code == dwarf.OpGNUEntryValue:
		e.pushEntryValue(op.Block)
	case code == dwarf.OpGNUParameterRef || code == dwarf.OpImplicitPointer || code == dwarf.OpGNUImplicitPointer:
		e.lose(ErrOptimisedOut)
	default:
		return false
	}
	return true
}

func (e *evaluator) register(number uint64) uint64 {
	n, err := e.Frame.Register(number)
	e.lose(err)
	return n
}

func (e *evaluator) load(size uint64) uint64 {
	data, err := e.Frame.Memory(e.pop().bits, size)
	if e.lose(err); err != nil {
		return 0
	}
	return e.Order.Uint(data)
}

func (e *evaluator) pushEntryValue(inner []byte) {
	register, typeOffset, ok := RegisterOf(e.Encoding, inner)
	if !ok || e.EntryValue == nil {
		e.lose(ErrOptimisedOut)
		return
	}
	n, err := e.EntryValue(register)
	e.lose(err)
	e.push(e.typeAt(typeOffset).holding(n))
}

// RegisterOf decodes an expression that only names a register, and perhaps the type of its contents.
func RegisterOf(encoding dwarf.Encoding, expression []byte) (register, typeOffset uint64, ok bool) {
	switch op := encoding.Operations(expression); {
	case !op.Next() || op.End != len(expression):
		return 0, 0, false
	case op.Code >= dwarf.OpReg0 && op.Code <= dwarf.OpReg31:
		return uint64(op.Code - dwarf.OpReg0), 0, true
	default:
		return op.Args[0], op.Args[1], op.Code == dwarf.OpRegx || op.Code == dwarf.OpRegvalType || op.Code == dwarf.OpGNURegvalType
	}
}

// place runs the operations that say that a piece is not in memory.
func (e *evaluator) place(op *dwarf.Operation) bool {
	switch code := op.Code; {
	case code >= dwarf.OpReg0 && code <= dwarf.OpReg31:
		e.location = Piece{Kind: InRegister, Number: uint64(code - dwarf.OpReg0)}
	case code == dwarf.OpRegx:
		e.location = Piece{Kind: InRegister, Number: op.Args[0]}
	case code == dwarf.OpStackValue:
		e.location = Piece{Kind: Computed, Number: e.pop().bits}
	case code == dwarf.OpImplicitValue:
		e.location = Piece{Kind: Literal, Bytes: op.Block}
	default:
		return false
	}
	return true
}
