package unwind

import "slices"

// RuleKind says how a value of the caller's frame is recovered.
type RuleKind uint8

// The kinds of rule (DWARF 5, 6.4.1).
const (
	// Unspecified leaves the register to the ABI's default.
	Unspecified RuleKind = iota
	Undefined
	SameValue
	// AtOffset: saved at CFA + Offset.
	AtOffset
	// IsOffset: equal to CFA + Offset.
	IsOffset
	// InRegister: equal to register From, plus Offset if the rule is the CFA's.
	InRegister
	// AtExpression: saved at the address that Expression computes.
	AtExpression
	// IsExpression: equal to what Expression computes.
	IsExpression
)

// Rule recovers one register, or the CFA. Unused fields are zero, so rules compare with ==.
type Rule struct {
	Kind     RuleKind
	Register uint16
	From     uint16
	Offset   int64
	// Expression holds the bytes of a DWARF expression, borrowed from the section.
	Expression string
}

// Equals is == without the call that comparing empty strings costs.
func (r *Rule) Equals(other *Rule) bool {
	return r.Offset == other.Offset && r.Kind == other.Kind && r.Register == other.Register && r.From == other.From &&
		(r.Kind < AtExpression || r.Expression == other.Expression)
}

// Signing is the state of an AArch64 return address. The key is the CIE's.
type Signing uint8

// The values of the pseudo-register RA_SIGN_STATE.
const (
	Unsigned Signing = 0
	Signed   Signing = 1
	// SignedWithPC also has the signing instruction's address as a modifier (FEAT_PAuth_LR).
	SignedWithPC Signing = 3
	// SigningComputed means that the row has a rule for RA_SIGN_STATE whose value is not a constant.
	SigningComputed Signing = 4
)

// Row says how to find the caller's frame from any address in [Start, End).
type Row struct {
	Start, End uint64
	// CFA is Unspecified, InRegister or IsExpression.
	CFA Rule
	// Registers holds each rule that is not Unspecified, by rising register number.
	Registers []Rule
	// ArgsSize is the size of pushed arguments, which the unwinder pops before it enters a landing pad.
	ArgsSize uint64
	Signing  Signing
}

// Rule returns the rule for a register.
func (r *Row) Rule(register uint16) Rule {
	if i, found := r.find(register); found {
		return r.Registers[i]
	}
	return Rule{Register: register}
}

// SameRules reports whether two rows unwind alike, whatever their addresses.
func (r *Row) SameRules(other *Row) bool {
	return r.CFA.Equals(&other.CFA) && r.ArgsSize == other.ArgsSize && r.Signing == other.Signing && r.SameRegisters(other)
}

// SameRegisters is SameRules for the registers alone.
func (r *Row) SameRegisters(other *Row) bool {
	if len(r.Registers) != len(other.Registers) {
		return false
	}
	for i := range r.Registers {
		if !r.Registers[i].Equals(&other.Registers[i]) {
			return false
		}
	}
	return true
}

// CopyFrom makes r equal to other, reusing r's memory.
func (r *Row) CopyFrom(other *Row) {
	memory := r.Registers[:0]
	*r = *other
	r.Registers = memory
	r.Registers = append(r.Registers, other.Registers...)
}

func (r *Row) find(register uint16) (int, bool) {
	for i := range r.Registers {
		if n := r.Registers[i].Register; n >= register {
			return i, n == register
		}
	}
	return len(r.Registers), false
}

func (r *Row) set(rule Rule) {
	switch i, found := r.find(rule.Register); {
	case rule.Kind == Unspecified:
		if found {
			r.Registers = slices.Delete(r.Registers, i, i+1)
		}
	case found:
		r.Registers[i] = rule
	default:
		r.Registers = append(r.Registers, Rule{})
		copy(r.Registers[i+1:], r.Registers[i:])
		r.Registers[i] = rule
	}
}
