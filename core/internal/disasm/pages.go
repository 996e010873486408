package disasm

import (
	"github.com/elfwright/elfwright/core/isa"
)

// Pages completes the addresses that take two instructions to form, as with adrp and add. It
// follows straight-line code only.
type Pages struct {
	evaluator isa.Evaluator
	effects   isa.Effects
	// known has a bit for each register that holds the upper part of an address.
	known uint64
	upper [isa.Registers]uint64
}

// NewPages returns a Pages that knows of no register.
func NewPages(arch isa.Architecture) Pages {
	evaluator, _ := arch.(isa.Evaluator)
	return Pages{evaluator: evaluator}
}

// Forget clears what is known. Call it at an instruction that the last one does not lead to.
func (p *Pages) Forget() { p.known = 0 }

// Next takes the next instruction, and returns the address that it completes, or 0.
func (p *Pages) Next(code []byte, address uint64, in isa.Instruction) (completed uint64) {
	if p.known == 0 && in.Use != isa.Page || p.evaluator == nil {
		return 0
	}
	if !in.Flow.Continues() {
		p.known = 0
		return 0
	}
	p.evaluator.Effects(code, address, &p.effects)
	for _, s := range p.effects.Steps() {
		if s.Operation <= isa.Store && s.Index == isa.Zero && p.known>>s.Base&1 != 0 {
			completed = p.upper[s.Base] + s.Constant
		}
		if in.Use == isa.Page {
			p.known, p.upper[s.Value] = (p.known|1<<s.Value)&^(1<<isa.Zero), in.Target
		} else if s.Operation != isa.Store && s.Operation != isa.Compare {
			p.known &^= 1 << s.Value
		}
	}
	p.known &^= p.effects.Clobbers
	return completed
}
