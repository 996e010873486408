// Package arm64 is the AArch64 instruction set.
//
// Every instruction is one little-endian word, also in a big-endian file. Only
// branches, ADR, ADRP and literal loads depend on their address. Pointer
// authentication and BTI live mostly among the hints, so that older processors
// run them as no-ops.
package arm64

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

// Arch is AArch64.
type Arch struct{}

// Properties implements isa.Architecture.
func (Arch) Properties() isa.Properties {
	return isa.Properties{Name: "AArch64", Alignment: 4, LandingPad: "bti"}
}

// Decode implements isa.Architecture. It does not tell unallocated encodings
// from ordinary ones outside the branch and reserved groups.
func (Arch) Decode(code []byte, address uint64) isa.Instruction {
	if len(code) < 4 {
		return isa.Instruction{Len: uint8(len(code)), Flow: isa.Invalid}
	}
	w := binary.LittleEndian.Uint32(code)
	in := isa.Instruction{Len: 4}
	switch {
	case w&0x1c000000 == 0x14000000:
		return branchOrSystem(w, address)
	case w&0x1f000000 == 0x10000000: // ADR, ADRP
		offset := signed(w, 5, 19)<<2 | uint64(w>>29&3)
		in.Relative = isa.Relative{Target: address + offset, Use: isa.Address, Position: 5, Width: 21}
		if w>>31 != 0 {
			in.Target, in.Use = address&^0xfff+offset<<12, isa.Page
		}
	case w&0x3b000000 == 0x18000000: // LDR, LDRSW and PRFM (literal)
		in.Relative = words(w, address, isa.Memory, 5, 19)
	case w == 0:
		in.Flow, in.Marks = isa.Trap, isa.Padding
	case w>>16 == 0: // UDF
		in.Flow = isa.Trap
	case w&0x9e000000 == 0, w&0x1a000000 == 0x02000000: // the reserved and unallocated groups
		in.Flow = isa.Invalid
	case w&0xffff8000 == 0xdac10000 || w&0xffff8000 == 0xdac18000:
		in.Marks = explicitSigning(w)
	case w&0xffc0001f == 0xf380001f: // AUTIASPPC, AUTIBSPPC: the label is an unsigned distance backwards
		in.Marks = isa.Authenticates | key(w>>21)
		in.Relative = backwards(w, address)
	}
	return in
}

// DecodeRun implements isa.RunDecoder.
func (a Arch) DecodeRun(into []isa.Located, code []byte, address uint64) (count, size int) {
	// plainGroups has a bit for each value of bits 28 to 24 under which Decode never finds anything but a length.
	const plainGroups = 0xff<<8 | 3<<17 | 1<<25 | 1<<27 | 7<<29
	for ; count < len(into) && size < len(code); count++ {
		in := &into[count]
		if in.Address = address + uint64(size); size+4 <= len(code) && uint32(plainGroups)>>(code[size+3]&31)&1 != 0 {
			in.Instruction, size = isa.Instruction{Len: 4}, size+4
		} else {
			decoded := a.Decode(code[size:], in.Address)
			in.Instruction, size = decoded, size+int(decoded.Len)
		}
	}
	return count, size
}

func branchOrSystem(w uint32, address uint64) isa.Instruction {
	in := isa.Instruction{Len: 4, Flow: isa.Branch}
	switch {
	case w&0x7c000000 == 0x14000000: // B, BL
		in.Flow, in.Relative = isa.Jump, words(w, address, isa.Destination, 0, 26)
		if w>>31 != 0 {
			in.Flow = isa.Call
		}
	case w>>24 == 0x54: // B.cond, BC.cond
		in.Relative = words(w, address, isa.Destination, 5, 19)
		if w&0xe == 0xe {
			in.Flow = isa.Jump
		}
	case w&0x7e000000 == 0x34000000: // CBZ, CBNZ
		in.Relative = words(w, address, isa.Destination, 5, 19)
	case w&0x7e000000 == 0x36000000: // TBZ, TBNZ
		in.Relative = words(w, address, isa.Destination, 5, 14)
	case w&0x7e000000 == 0x74000000: // CB<cc>, CBB<cc>, CBH<cc>
		in.Relative = words(w, address, isa.Destination, 5, 9)
	case w&0xffc0001f == 0x5500001f: // RETAASPPC, RETABSPPC
		in.Flow, in.Marks, in.Relative = isa.Return, isa.Authenticates|key(w>>21), backwards(w, address)
	case w&0xfffff01f == 0xd503201f:
		in.Flow, in.Marks = isa.Next, hints[w>>5&0x7f]
	case w>>24 == 0xd5:
		in.Flow = isa.Next
	case w>>24 == 0xd4:
		in.Flow = isa.Next
		if kind := w >> 21 & 7; kind == 1 || kind == 2 { // BRK, HLT
			in.Flow, in.Marks = isa.Trap, trapMarks(w)
		}
	case w&0xfe1f0000 == 0xd61f0000:
		in.Flow, in.Marks = registerBranch(w)
	default:
		in.Flow = isa.Invalid
	}
	return in
}

// trapMarks tells a debugger's breakpoint from the traps that compilers and lld emit.
func trapMarks(w uint32) isa.Marks {
	switch w {
	case 0xd43e0000: // brk #0xf000, __builtin_debugtrap
		return isa.Resumes
	case 0xd4d4d4d4:
		return isa.Padding
	}
	return 0
}

func registerBranch(w uint32) (isa.Flow, isa.Marks) {
	switch w >> 21 & 0xf {
	case 0, 8: // BR, BRAA, BRAB
		if register := w >> 5 & 31; register == 16 || register == 17 {
			return isa.IndirectJump, isa.LikeCall
		}
		return isa.IndirectJump, 0
	case 1, 9: // BLR, BLRAA, BLRAB
		return isa.IndirectCall, 0
	case 2:
		if w&0x800 != 0 { // RETAA, RETAB
			return isa.Return, isa.Authenticates | key(w>>10)
		}
		if w>>5&31 != 30 {
			return isa.Return, isa.OtherRegister
		}
		return isa.Return, 0
	case 4, 5: // ERET, DRPS
		return isa.Return, isa.OtherRegister
	}
	return isa.Invalid, 0
}

// hints is indexed by a HINT's number. PACIASP and PACIBSP double as "bti c".
var hints = [128]isa.Marks{
	0:  isa.Padding,
	7:  isa.Strips,
	24: isa.Signs,
	25: isa.Signs | isa.CallPad,
	26: isa.Signs | isa.KeyB,
	27: isa.Signs | isa.KeyB | isa.CallPad,
	28: isa.Authenticates,
	29: isa.Authenticates,
	30: isa.Authenticates | isa.KeyB,
	31: isa.Authenticates | isa.KeyB,
	34: isa.CallPad,
	36: isa.JumpPad,
	38: isa.CallPad | isa.JumpPad,
}

// explicitSigning covers PACIA, AUTIA, XPACI and their kin when the register is x30.
func explicitSigning(w uint32) isa.Marks {
	if w&31 != 30 {
		return 0
	}
	switch opcode := w >> 10 & 0x3f; opcode &^ 1 {
	case 0, 8, 0x20: // PACIA, PACIZA, PACNBIASPPC
		return isa.Signs | key(opcode)
	case 0x28: // PACIASPPC
		return isa.Signs | isa.CallPad | key(opcode)
	case 4, 12, 0x24: // AUTIA, AUTIZA, AUTIASPPCR
		return isa.Authenticates | key(opcode)
	case 16:
		return isa.Strips
	}
	return 0
}

func key(bit uint32) isa.Marks { return isa.KeyB * isa.Marks(bit&1) }

// words reads a field that counts instructions.
func words(w uint32, address uint64, use isa.Use, position, width uint8) isa.Relative {
	return isa.Relative{Target: address + signed(w, position, width)<<2, Use: use, Position: position, Width: width}
}

func backwards(w uint32, address uint64) isa.Relative {
	return isa.Relative{Target: address - uint64(w>>5&0xffff)<<2, Use: isa.Address, Position: 5, Width: 16}
}

func signed(w uint32, position, width uint8) uint64 {
	return uint64(int32(w<<(32-position-width)) >> (32 - width))
}
