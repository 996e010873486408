package unwind

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Program writes the call-frame instructions of an FDE, from its rows. Each row is
// written as its difference from the last, so nothing depends on a remembered state.
type Program struct {
	Bytes []byte

	cie      *CIE
	row      Row
	location uint64
	// failed means that a row cannot be written under this CIE.
	failed bool
}

// Reset starts an empty program.
func (p *Program) Reset(cie *CIE) {
	p.Bytes, p.cie, p.location, p.failed = p.Bytes[:0], cie, 0, false
	p.row.CopyFrom(&cie.Initial)
}

// Failed reports whether any row could not be written.
func (p *Program) Failed() bool { return p.failed }

// Set makes a row hold from an offset in the code on. Offsets must not fall.
func (p *Program) Set(offset uint64, row *Row) {
	if p.row.SameRules(row) {
		return
	}
	p.advance(offset)
	if row.CFA != p.row.CFA {
		p.setCFA(row.CFA)
	}
	old := p.row.Registers
	for _, rule := range row.Registers {
		for ; len(old) > 0 && old[0].Register < rule.Register; old = old[1:] {
			p.restore(old[0].Register)
		}
		if len(old) == 0 || old[0] != rule {
			p.setRule(rule)
		}
		if len(old) > 0 && old[0].Register == rule.Register {
			old = old[1:]
		}
	}
	for _, rule := range old {
		p.restore(rule.Register)
	}
	if row.ArgsSize != p.row.ArgsSize {
		p.op(opArgsSize, row.ArgsSize)
	}
	if row.Signing != p.row.Signing {
		p.op(opNegateRAState)
		p.failed = p.failed || row.Signing^p.row.Signing != Signed
	}
	p.row.CopyFrom(row)
}

func (p *Program) op(opcode byte, operands ...uint64) {
	p.Bytes = append(p.Bytes, opcode)
	for _, operand := range operands {
		p.Bytes = binary.AppendUvarint(p.Bytes, operand)
	}
}

func (p *Program) advance(offset uint64) {
	unit := max(p.cie.CodeAlignment, 1)
	delta := (offset - p.location) / unit
	p.failed = p.failed || offset%unit != 0 || p.cie.CodeAlignment == 0
	p.location = offset
	switch order := p.cie.table.Target.Order; {
	case delta == 0:
	case delta < 1<<6:
		p.op(opAdvanceLoc | byte(delta))
	case delta < 1<<8:
		p.Bytes = append(p.Bytes, opAdvanceLoc1, byte(delta))
	case delta < 1<<16:
		p.Bytes = order.Append(append(p.Bytes, opAdvanceLoc2), 2, delta)
	default:
		p.Bytes = order.Append(append(p.Bytes, opAdvanceLoc4), 4, delta)
	}
}

func (p *Program) setCFA(rule Rule) {
	switch old := p.row.CFA; {
	case rule.Kind == IsExpression:
		p.op(opDefCFAExpression)
		p.expression(rule.Expression)
	case rule.Kind != InRegister:
		p.failed = true
	case rule.Offset < 0:
		p.op(opDefCFASF, uint64(rule.From))
		p.Bytes = cursor.AppendSLEB(p.Bytes, p.factor(rule.Offset))
	case old.Kind == InRegister && old.From == rule.From:
		p.op(opDefCFAOffset, uint64(rule.Offset))
	case old.Kind == InRegister && old.Offset == rule.Offset:
		p.op(opDefCFARegister, uint64(rule.From))
	default:
		p.op(opDefCFA, uint64(rule.From), uint64(rule.Offset))
	}
}

// setRule spells out even a rule that the CIE has: libgcc takes DW_CFA_restore to mean "not saved".
func (p *Program) setRule(rule Rule) {
	switch register := uint64(rule.Register); rule.Kind {
	case Undefined:
		p.op(opUndefined, register)
	case SameValue:
		p.op(opSameValue, register)
	case InRegister:
		p.op(opRegister, register, uint64(rule.From))
	case AtExpression:
		p.op(opExpression, register)
		p.expression(rule.Expression)
	case IsExpression:
		p.op(opValExpression, register)
		p.expression(rule.Expression)
	case IsOffset:
		p.op(opValOffsetSF, register)
		p.Bytes = cursor.AppendSLEB(p.Bytes, p.factor(rule.Offset))
	case AtOffset:
		if factored := p.factor(rule.Offset); factored >= 0 && register < 1<<6 {
			p.op(opOffset|byte(register), uint64(factored))
		} else {
			p.op(opOffsetExtendedSF, register)
			p.Bytes = cursor.AppendSLEB(p.Bytes, factored)
		}
	}
}

func (p *Program) restore(register uint16) {
	p.failed = p.failed || p.cie.Initial.Rule(register).Kind != Unspecified
	if register < 1<<6 {
		p.op(opRestore | byte(register))
	} else {
		p.op(opRestoreExtended, uint64(register))
	}
}

func (p *Program) factor(offset int64) int64 {
	if unit := p.cie.DataAlignment; unit != 0 && offset%unit == 0 {
		return offset / unit
	}
	p.failed = true
	return 0
}

func (p *Program) expression(text string) {
	p.Bytes = append(binary.AppendUvarint(p.Bytes, uint64(len(text))), text...)
}
