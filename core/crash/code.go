package crash

import (
	abi "debug/elf"
	"encoding/binary"
	"strconv"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
)

const longestInstruction = 16

// Instruction is the one at which a thread stopped.
type Instruction struct {
	Address uint64
	// Bytes is all of it, or its first four bytes on a machine whose instructions are not decoded.
	Bytes []byte
	// Text is empty on such a machine.
	Text string

	decoded isa.Instruction
}

// instructionAt returns nil outside code, since other memory may be secret.
func (s *space) instructionAt(address uint64) *Instruction {
	code := s.read(address, longestInstruction)
	if len(code) == 0 || !s.isExecutable(address) {
		return nil
	}
	printer, ok := program.ArchitectureOf(&s.core.ELF.Header).(isa.Printer)
	if !ok {
		return &Instruction{Address: address, Bytes: code[:min(len(code), 4)]}
	}
	in := printer.Decode(code, address)
	distance := int64(in.Target - address - uint64(in.Len))
	text := disasm.NewSpeller(printer, isa.ATT).Append(nil, code, in, distance, func(b []byte) []byte {
		return strconv.AppendUint(append(b, "0x"...), in.Target, 16)
	})
	return &Instruction{address, code[:in.Len], string(text), in}
}

// codeAt returns up to size bytes of a file's code.
func codeAt(f *elf.File, address, size uint64) []byte {
	if s := f.SectionAt(address); s != nil && s.IsCode() && s.HasBytes() {
		return s.Peek(address-s.Addr, size)
	}
	return nil
}

func isCode(f *elf.File, address uint64) bool {
	s := f.SectionAt(address)
	return s != nil && s.IsCode()
}

// knowsCalls reports whether callBefore can tell for a file.
func knowsCalls(p *program.Program) bool {
	return !p.ELF.IsDebugFile() && (p.Architecture() != nil || p.ELF.Machine == abi.EM_386 || p.ELF.Machine == abi.EM_ARM)
}

// callBefore finds a call that ends at an address. Where instructions vary in length, one address in about
// sixteen passes by chance. The call's Use is NoField if it is not decoded.
func callBefore(p *program.Program, address uint64) (call isa.Located, found bool) {
	arch := p.Architecture()
	switch p.ELF.Machine {
	case abi.EM_386:
		arch = x86.Arch{} // whose calls have the same lengths
	case abi.EM_ARM:
		return call, isARMCall(codeAt(p.ELF, address-4, 4))
	}
	if arch == nil {
		return call, false
	}
	const longestCall = 8
	step := arch.Properties().Alignment
	for size := uint64(longestCall); size >= step && !(found && call.Use != isa.NoField); size -= step {
		if code := codeAt(p.ELF, address-size, size); uint64(len(code)) == size && address%step == 0 {
			if in := arch.Decode(code, address-size); in.Flow.IsCall() && uint64(in.Len) == size {
				call, found = isa.Located{Address: address - size, Instruction: in}, true
			}
		}
	}
	return call, found
}

// isARMCall reports whether four bytes end with bl or blx, in ARM or in Thumb code.
func isARMCall(code []byte) bool {
	if len(code) < 4 {
		return false
	}
	word := binary.LittleEndian.Uint32(code)
	isARM := word&0x0f000000 == 0x0b000000 || word&0xfe000000 == 0xfa000000 || word&0x0ffffff0 == 0x012fff30
	isThumb := word&0xc000f800 == 0xc000f000 || word>>16&0xff87 == 0x4780
	return isARM || isThumb
}

func (a *activation) isAtReturn() bool {
	arch, code := program.ArchitectureOf(&a.core.ELF.Header), a.read(a.Address, longestInstruction)
	return arch != nil && len(code) > 0 && arch.Decode(code, a.Address).Flow == isa.Return
}

// accessedAddress works out where an instruction loads or stores. It serves where the report does not say what faulted.
func (a *activation) accessedAddress() (uint64, bool) {
	evaluator, ok := program.ArchitectureOf(&a.core.ELF.Header).(isa.Evaluator)
	code := a.read(a.Address, longestInstruction)
	if !ok || len(code) == 0 {
		return 0, false
	}
	var effects isa.Effects
	evaluator.Effects(code, a.Address, &effects)
	// An instruction may first adjust its base, or extend its index.
	changed := map[isa.Register]uint64{}
	for _, step := range effects.Steps() {
		base, hasBase := a.operand(step.Base, changed)
		index, hasIndex := a.operand(step.Index, changed)
		switch sum := base + index<<step.Shift + step.Constant; {
		case hasBase && step.Operation == isa.Extend && step.Signed:
			changed[step.Value] = uint64(cursor.SignExtend(base, 8*int(step.Size)))
		case hasBase && step.Operation == isa.Extend:
			changed[step.Value] = base & (1<<(8*step.Size) - 1)
		case hasBase && hasIndex && step.Operation == isa.Sum:
			changed[step.Value] = sum
		default:
			return sum, hasBase && hasIndex && (step.Operation == isa.Load || step.Operation == isa.Store)
		}
	}
	return 0, false
}

func (a *activation) operand(r isa.Register, changed map[isa.Register]uint64) (uint64, bool) {
	switch value, isChanged := changed[r]; {
	case r == isa.Zero || r == isa.Position:
		return 0, true
	case isChanged:
		return value, true
	case r == isa.Stack:
		return a.registers.Get(a.machine.SP)
	case int(r) < min(len(a.machine.Encoded), int(isa.Stack)):
		return a.registers.Get(a.machine.Encoded[r])
	}
	return 0, false
}
