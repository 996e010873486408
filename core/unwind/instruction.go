package unwind

import (
	"math"
	"math/bits"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// The DW_CFA opcodes. The first three carry an operand in their low six bits.
const (
	opAdvanceLoc = 0x40
	opOffset     = 0x80
	opRestore    = 0xc0

	opNop              = 0x00
	opSetLoc           = 0x01
	opAdvanceLoc1      = 0x02
	opAdvanceLoc2      = 0x03
	opAdvanceLoc4      = 0x04
	opOffsetExtended   = 0x05
	opRestoreExtended  = 0x06
	opUndefined        = 0x07
	opSameValue        = 0x08
	opRegister         = 0x09
	opRememberState    = 0x0a
	opRestoreState     = 0x0b
	opDefCFA           = 0x0c
	opDefCFARegister   = 0x0d
	opDefCFAOffset     = 0x0e
	opDefCFAExpression = 0x0f
	opExpression       = 0x10
	opOffsetExtendedSF = 0x11
	opDefCFASF         = 0x12
	opDefCFAOffsetSF   = 0x13
	opValOffset        = 0x14
	opValOffsetSF      = 0x15
	opValExpression    = 0x16

	opMIPSAdvanceLoc8     = 0x1d
	opNegateRAStateWithPC = 0x2c
	// opNegateRAState is DW_CFA_GNU_window_save on SPARC.
	opNegateRAState          = 0x2d
	opArgsSize               = 0x2e
	opNegativeOffsetExtended = 0x2f
)

// raSignState is AArch64's pseudo-register for Row.Signing.
const raSignState = 34

// step executes one instruction.
func (r *Rows) step() {
	d := &r.program
	switch op := d.U8(); op & 0xc0 {
	case opAdvanceLoc:
		r.advance(uint64(op & 0x3f))
	case opOffset:
		r.set(Rule{Kind: AtOffset, Register: uint16(op & 0x3f), Offset: r.factored()})
	case opRestore:
		r.restore(uint16(op & 0x3f))
	default:
		if op != opNop && !r.stepCFA(op) && !r.stepState(op) && !r.stepLocation(op) && !r.stepRegister(op) {
			// The unwinder that reads .eh_frame aborts on what it does not know. A vendor's debugger may know more.
			const firstOfVendors = 0x1c
			d.Unknownf(op >= firstOfVendors && r.cie.table.Debug, "call-frame instruction %#02x is unknown on this machine", op)
		}
	}
}

func (r *Rows) stepLocation(op uint8) bool {
	switch d := &r.program; op {
	case opAdvanceLoc1:
		r.advance(uint64(d.U8()))
	case opAdvanceLoc2:
		r.advance(uint64(d.U16()))
	case opAdvanceLoc4:
		r.advance(uint64(d.U32()))
	case opMIPSAdvanceLoc8:
		r.advance(d.U64())
	case opSetLoc:
		if to := d.direct(r.cie.AddressEncoding); to >= r.location {
			r.location = to
		} else {
			d.Failf("DW_CFA_set_loc goes back by %#x bytes", r.location-to)
		}
	default:
		return false
	}
	return true
}

// stepCFA follows libgcc where DWARF is silent: after an expression, a new
// offset waits for a register, and a new register takes the last offset.
// Hand-written assembly relies on both.
func (r *Rows) stepCFA(op uint8) bool {
	switch d := &r.program; op {
	case opDefCFA:
		r.cfa.From, r.cfa.Offset = r.register(), int64(d.ULEB())
	case opDefCFASF:
		r.cfa.From, r.cfa.Offset = r.register(), r.signedFactored()
	case opDefCFARegister:
		r.cfa.From = r.register()
	case opDefCFAOffset:
		r.setCFAOffset(int64(d.ULEB()))
		return true
	case opDefCFAOffsetSF:
		r.setCFAOffset(r.signedFactored())
		return true
	case opDefCFAExpression:
		r.Row.CFA = Rule{Kind: IsExpression, Expression: r.expression()}
		return true
	default:
		return false
	}
	r.Row.CFA = r.cfa
	return true
}

func (r *Rows) setCFAOffset(offset int64) {
	if r.cfa.Offset = offset; r.Row.CFA.Kind == InRegister {
		r.Row.CFA.Offset = offset
	}
}

func (r *Rows) stepRegister(op uint8) bool {
	switch op {
	case opOffsetExtended:
		r.set(Rule{Kind: AtOffset, Register: r.register(), Offset: r.factored()})
	case opOffsetExtendedSF:
		r.set(Rule{Kind: AtOffset, Register: r.register(), Offset: r.signedFactored()})
	case opNegativeOffsetExtended:
		r.set(Rule{Kind: AtOffset, Register: r.register(), Offset: -r.factored()})
	case opValOffset:
		r.set(Rule{Kind: IsOffset, Register: r.register(), Offset: r.factored()})
	case opValOffsetSF:
		r.set(Rule{Kind: IsOffset, Register: r.register(), Offset: r.signedFactored()})
	case opUndefined:
		r.set(Rule{Kind: Undefined, Register: r.register()})
	case opSameValue:
		r.set(Rule{Kind: SameValue, Register: r.register()})
	case opRegister:
		r.set(Rule{Kind: InRegister, Register: r.register(), From: r.register()})
	case opExpression:
		r.set(Rule{Kind: AtExpression, Register: r.register(), Expression: r.expression()})
	case opValExpression:
		r.set(Rule{Kind: IsExpression, Register: r.register(), Expression: r.expression()})
	case opRestoreExtended:
		r.restore(r.register())
	default:
		return false
	}
	return true
}

func (r *Rows) stepState(op uint8) bool {
	switch machine := &r.cie.table.Target.Machine; {
	case op == opRememberState:
		r.remember()
	case op == opRestoreState:
		r.restoreState()
	case op == opArgsSize:
		r.Row.ArgsSize = r.program.ULEB()
	case op == opNegateRAState && machine.SignsReturns:
		r.Row.Signing = r.Row.Signing.negated(Signed)
	case op == opNegateRAStateWithPC && machine.SignsReturns:
		r.Row.Signing = r.Row.Signing.negated(SignedWithPC)
	case op == opNegateRAState && machine.RegisterWindows:
		r.saveWindow()
	default:
		return false
	}
	return true
}

func (s Signing) negated(on Signing) Signing {
	switch s {
	case Unsigned:
		return on
	case SigningComputed:
		return s
	}
	return Unsigned
}

// saveWindow puts SPARC's local and in registers at the bottom of the frame.
func (r *Rows) saveWindow() {
	for i := range 16 {
		r.set(Rule{Kind: AtOffset, Register: uint16(16 + i), Offset: int64(i * r.cie.addressSize)})
	}
}

// advance saturates, so that a wild distance ends the rows instead of wrapping into them.
func (r *Rows) advance(delta uint64) {
	high, distance := bits.Mul64(delta, r.cie.CodeAlignment)
	if r.location += distance; high != 0 || r.location < distance {
		r.location = math.MaxUint64
	}
}

func (r *Rows) set(rule Rule) {
	if rule.Register == raSignState && r.cie.table.Target.Machine.SignsReturns {
		if r.Row.Signing = signingOf(rule); r.Row.Signing != SigningComputed {
			rule.Kind = Unspecified
		}
	}
	if r.Row.set(rule); len(r.Row.Registers) > maxRules {
		r.program.Failf("a row has rules for more registers than the limit, %d", maxRules)
	}
}

// signingOf reads the state from a rule for RA_SIGN_STATE, which may be one DW_OP_lit.
func signingOf(rule Rule) Signing {
	const lit0 = 0x30
	if rule.Kind == Unspecified || rule.Kind == Undefined {
		return Unsigned
	}
	if rule.Kind == IsExpression && len(rule.Expression) == 1 {
		if s := Signing(rule.Expression[0] - lit0); s == Unsigned || s == Signed || s == SignedWithPC {
			return s
		}
	}
	return SigningComputed
}

func (r *Rows) restore(register uint16) {
	if r.set(r.cie.Initial.Rule(register)); register == raSignState {
		r.Row.Signing = r.cie.Initial.Signing
	}
}

func (r *Rows) register() uint16 {
	n := r.program.ULEB()
	if n > math.MaxUint16 {
		r.program.Failf("register number %d is above the limit, %d", n, math.MaxUint16)
	}
	return uint16(n)
}

func (r *Rows) factored() int64 { return int64(r.program.ULEB()) * r.cie.DataAlignment }

func (r *Rows) signedFactored() int64 { return r.program.SLEB() * r.cie.DataAlignment }

func (r *Rows) expression() string { return cursor.Borrow(r.program.Bytes(r.program.ULEB())) }
