package crash

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/crash/internal/coredump"
	"github.com/elfwright/elfwright/core/crash/internal/expression"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/unwind"
)

// rules is the row of call-frame information for one address.
type rules struct {
	unwind.Row
	returnRegister coredump.Register
	isSignal       bool
}

// rulesAt asks each kind of table in turn, reading the later ones only if the earlier ones fail.
func rulesAt(p *program.Program, address uint64) *rules {
	for _, tables := range [...]func() []*unwind.Table{
		func() []*unwind.Table { return p.Frames().Tables },
		func() []*unwind.Table { return p.DebugHolder().Frames().Tables },
		func() []*unwind.Table { return slices.Concat(p.OtherFrames().ARM, p.OtherFrames().SFrames) },
	} {
		for _, table := range tables() {
			fde := table.Find(address)
			if fde == nil {
				continue
			}
			var rows unwind.Rows
			rows.Reset(fde)
			// ARM's linkers mark all code that has no entry of its own as code that cannot be unwound. Such a row has no CFA.
			if row := rows.At(address); row != nil && row.CFA.Kind != unwind.Unspecified {
				return &rules{*row, coredump.Register(fde.CIE.ReturnRegister), fde.CIE.Signal}
			}
		}
	}
	return nil
}

func (a *activation) context() *expression.Context {
	return &expression.Context{Encoding: a.Module.File.FrameEncoding(), Frame: a, Bias: a.Module.bias}
}

// cfa returns the canonical frame address: the stack pointer before the call that made the frame.
func (a *activation) cfa() (uint64, error) {
	if a.site.rules == nil {
		return 0, errors.New("the function has no call-frame information")
	}
	rule := a.site.rules.CFA
	if rule.Kind == unwind.IsExpression {
		return a.context().Value([]byte(rule.Expression))
	}
	base, err := a.Register(uint64(rule.From))
	isFloating := a.machine.Record != nil && a.machine.Record.Floats
	if saved := a.site.rules.Rule(uint16(a.machine.FP)); err != nil && saved.Kind == unwind.AtOffset && isFloating {
		// A step by a floating frame record loses the stack pointer. The frame pointer still points at this frame's record.
		fp, err := a.Register(uint64(a.machine.FP))
		return fp - uint64(saved.Offset), err
	}
	return a.core.ELF.Word(base + uint64(rule.Offset)), err
}

// applyRules recovers the caller's registers from call-frame information (DWARF 5, section 6.4).
func (a *activation) applyRules(caller *activation) error {
	r := a.site.rules
	if r.Rule(uint16(r.returnRegister)).Kind == unwind.Undefined {
		return errOutermost
	}
	cfa, err := a.cfa()
	if err != nil {
		return err
	}
	a.keepPreserved(caller)
	caller.registers.Set(a.machine.SP, cfa)
	for _, rule := range r.Registers {
		if value, err := a.recover(rule, cfa); err == nil {
			caller.registers.Set(coredump.Register(rule.Register), value)
		} else {
			caller.registers.Forget(coredump.Register(rule.Register))
		}
	}
	// ARM's tables may restore the program counter itself, in place of the link register.
	rule := r.Rule(uint16(a.machine.PC))
	if rule.Kind == unwind.Unspecified {
		rule = r.Rule(uint16(r.returnRegister))
	}
	address, err := a.recover(rule, cfa)
	if err != nil {
		return err
	}
	if r.Signing != unwind.Unsigned {
		address &^= a.core.SignatureBits
	}
	if r.isSignal {
		a.returnTo(caller, address, FromSignal)
		return nil
	}
	// The call has overwritten the link register, so the caller's own is only where its rules say.
	caller.registers.Forget(a.machine.Link)
	a.returnTo(caller, address, FromCFI)
	return nil
}

func (a *activation) recover(rule unwind.Rule, cfa uint64) (uint64, error) {
	address := cfa + uint64(rule.Offset)
	switch rule.Kind {
	case unwind.Undefined:
		return 0, errUnknownRegister
	case unwind.Unspecified, unwind.SameValue:
		return a.Register(uint64(rule.Register))
	case unwind.InRegister:
		return a.Register(uint64(rule.From))
	case unwind.IsOffset:
		return a.core.ELF.Word(address), nil
	case unwind.IsExpression:
		return a.context().Value([]byte(rule.Expression), cfa)
	case unwind.AtExpression:
		var err error
		if address, err = a.context().Value([]byte(rule.Expression), cfa); err != nil {
			return 0, err
		}
	}
	return a.word(address)
}
