package program

import (
	abi "debug/elf"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/bpf"
	"github.com/elfwright/elfwright/core/internal/arch/ppc64"
	"github.com/elfwright/elfwright/core/internal/arch/riscv"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// Code returns the file's functions.
func (p *Program) Code() *flow.Code {
	return once(p, func() *flow.Code {
		return flow.New(p.ELF, p.Architecture(), p.Relocations(), func() []*unwind.Table { return p.Frames().Tables })
	})
}

// NamedCode is Code for showing. In a stripped file its functions also have the names of a debug file that the user has given,
// or else of .gnu_debugdata. Rules, profiles and rewrites use Code, so that they do not depend on those.
func (p *Program) NamedCode() *flow.Code {
	type key struct{}
	return Keep(p, key{}, func() *flow.Code {
		if p.ELF.Symbols().Len() > 0 {
			return p.Code()
		}
		names, _ := p.MiniDebugInfo()
		if len(p.Given) > 0 {
			names = p.symbolFiles()[0]
		}
		if names == nil || names == p.ELF {
			return p.Code()
		}
		return p.Code().WithNamesFrom(names)
	})
}

// CanDecode says why the file's instructions cannot be read, or returns nil.
func (p *Program) CanDecode() error {
	switch {
	case p.ELF.IsDebugFile():
		return errors.New("this is a separate debug file, which holds no code: open the program itself")
	case p.Architecture() == nil:
		return fmt.Errorf("instructions are decoded for x86-64, AArch64, PPC64, RISC-V and BPF, and this file is for %s",
			elf.MachineName(p.ELF.Machine))
	}
	return nil
}

// Architecture returns the decoder of the file's instructions, or nil.
func (p *Program) Architecture() isa.Architecture { return ArchitectureOf(&p.ELF.Header) }

// ArchitectureOf returns the decoder for the machine of a header, or nil.
func ArchitectureOf(h *elf.Header) isa.Architecture {
	var order binary.ByteOrder = binary.BigEndian
	if h.Order == cursor.LittleEndian {
		order = binary.LittleEndian
	}
	switch h.Machine {
	case abi.EM_X86_64:
		return x86.Arch{}
	case abi.EM_AARCH64:
		return arm64.Arch{}
	case abi.EM_PPC64:
		return ppc64.Arch{Order: order}
	case abi.EM_RISCV:
		return riscv.Arch{RV32: h.WordSize == 4}
	case abi.EM_BPF:
		return bpf.Arch{Order: order}
	}
	return nil
}

// ClaimsLandingPads reports whether the file's property note turns on IBT or BTI. A linker that does
// not know these notes keeps one from each object, and those claim nothing for the whole.
func (p *Program) ClaimsLandingPads() bool {
	properties := map[abi.Machine]uint32{abi.EM_X86_64: elf.PropertyX86Features, abi.EM_AARCH64: elf.PropertyAArch64Features}
	property, ok := properties[p.ELF.Machine]
	notes, _ := p.ELF.Notes()
	count := 0
	for _, note := range notes {
		count += min(len(p.ELF.Properties(note)), 1)
	}
	return ok && count == 1 && p.ELF.Property(property)&1 != 0
}
