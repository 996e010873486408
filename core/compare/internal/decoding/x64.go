package decoding

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

// The opcode maps, sixteen opcodes to a row. A capital letter means that a ModRM byte follows the opcode.
//
//	. M  no immediate     b B  one byte     z Z  two or four bytes, by operand size     w  two bytes     e  three bytes
//	v  as z, or eight under REX.W     a  an address     G  as B or Z for /0 and /1 only     j k  a branch by 8 or 32 bits
//	p  a legacy prefix     r  REX     x  an escape to another map     ?  not known here
const (
	oneByteMap = "" +
		"MMMMbz??MMMMbz?x" + "MMMMbz??MMMMbz??" + "MMMMbzp?MMMMbzp?" + "MMMMbzp?MMMMbzp?" +
		"rrrrrrrrrrrrrrrr" + "................" + "??xMppppzZbB...." + "jjjjjjjjjjjjjjjj" +
		"BZ?BMMMMMMMMMMMM" + "..........?....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.xxBZe.w..b?." + "MMMM???.MMMMMMMM" + "jjjjbbbbkk?j...." + "p.pp..GG......MM"
	twoByteMap = "" +
		"MMMM?.....?.?M.B" + "MMMMMMMMMMMMMMMM" + "????????MMMMMMMM" + "......?.x?x?????" +
		"MMMMMMMMMMMMMMMM" + "MMMMMMMMMMMMMMMM" + "MMMMMMMMMMMMMMMM" + "BBBBMMM.?M??MMMM" +
		"kkkkkkkkkkkkkkkk" + "MMMMMMMMMMMMMMMM" + "...MBM??...MBMMM" + "MMMMMMMMMMBMMMMM" +
		"MMBMBBBM........" + "MMMMMMMMMMMMMMMM" + "MMMMMMMMMMMMMMMM" + "MMMMMMMMMMMMMMMM"
)

// x64Opcode is an instruction up to the end of its opcode.
type x64Opcode struct {
	// code is the last byte of the opcode, plus 0x100 times the number of its map. With a VEX or EVEX prefix it is vectorOpcode.
	code uint16
	// form is a letter of the maps.
	form, rex                         byte
	operandSize, addressSize, repeats bool
}

const vectorOpcode = 0xffff

// read returns the offset of what follows the opcode. An instruction has at most 15 bytes, so b has room for any field.
func (o *x64Opcode) read(b *[32]byte) int {
	at := 0
	for o.form = oneByteMap[b[0]]; (o.form == 'p' || o.form == 'r') && at < 14; o.form = oneByteMap[b[at]] {
		if o.rex = b[at]; o.form == 'p' {
			o.rex, o.repeats = 0, o.repeats || b[at] == 0xf3
			o.operandSize, o.addressSize = o.operandSize || b[at] == 0x66, o.addressSize || b[at] == 0x67
		}
		at++
	}
	var opcodeMap byte
	switch o.code = uint16(b[at]); {
	case o.code == 0x8f && b[at+1]&0x38 != 0: // XOP
		o.form = '?'
		return at
	case o.form != 'x':
		return at + 1
	case o.code == 0x0f && b[at+1]&^2 == 0x38:
		opcodeMap, at = 2+b[at+1]>>1&1, at+2
	case o.code == 0x0f:
		opcodeMap, at = 1, at+1
	case o.code == 0xc5:
		opcodeMap, at = 1, at+2
	case o.code == 0xc4:
		opcodeMap, at = b[at+1]&0x1f, at+3
	default: // EVEX
		opcodeMap, at = b[at+1]&7, at+4
	}
	if o.form = "??MB?"[min(opcodeMap, 4)]; opcodeMap == 1 {
		o.form = twoByteMap[b[at]]
	}
	if o.code != 0x0f {
		if o.code = vectorOpcode; o.form != 'M' && o.form != 'B' && b[at] != 0x77 { // 0x77 is VZEROUPPER.
			o.form = '?'
		}
	} else {
		o.code = uint16(opcodeMap)<<8 | uint16(b[at])
	}
	return at + 1
}

// immediateSize returns -1 for an instruction that is not known here.
func (o *x64Opcode) immediateSize(modRM byte) int {
	full := 4
	if o.operandSize && o.rex&8 == 0 {
		full = 2
	}
	switch o.form {
	case '.', 'M':
		return 0
	case 'b', 'B', 'j':
		return 1
	case 'w':
		return 2
	case 'e':
		return 3
	case 'k':
		return 4
	case 'z', 'Z':
		return full
	case 'v':
		return max(full, int(o.rex&8))
	case 'a':
		if !o.addressSize {
			return 8
		}
	case 'G':
		if modRM&0x30 != 0 {
			return 0
		} else if o.code == 0xf6 {
			return 1
		}
		return full
	}
	return -1
}

func (o *x64Opcode) flow(modRM byte) isa.Flow {
	switch o.code {
	case 0xe8:
		return isa.Call
	case 0xe9, 0xeb:
		return isa.Jump
	case 0xc2, 0xc3, 0xca, 0xcb, 0xcf, 0x107, 0x135:
		return isa.Return
	case 0xcc, 0xf4, 0x10b, 0x1b9, 0x1ff:
		return isa.Trap
	case 0xff:
		return [4]isa.Flow{1: isa.IndirectCall, 2: isa.IndirectJump}[modRM>>4&3]
	}
	if o.form == 'j' || o.form == 'k' {
		return isa.Branch
	}
	return isa.Next
}

func decodeX64(code []byte, address uint64) (s shape) {
	if len(code) < 32 {
		var padded [32]byte
		copy(padded[:], code)
		code = padded[:]
	}
	var o x64Opcode
	b := (*[32]byte)(code)
	at := o.read(b)
	modRM, field := b[at], at
	immediate := o.immediateSize(modRM)
	if immediate < 0 {
		return s
	}
	if o.form >= 'A' && o.form <= 'Z' {
		at++
		mode, base := modRM>>6, modRM&7
		if mode != 3 && base == 4 {
			base, at = b[at]&7, at+1
		} else if mode == 0 && base == 5 {
			s.use, field = isa.Memory, at
		}
		if at += int("\x00\x01\x04\x00"[mode]); mode == 0 && base == 5 {
			at += 4
		}
	}
	s.length, s.flow = uint8(at+immediate), o.flow(modRM)
	distance := int32(binary.LittleEndian.Uint32(b[field:]))
	switch {
	case o.form == 'j':
		s.use, distance = isa.Destination, int32(int8(b[field]))
	case o.form == 'k':
		s.use = isa.Destination
	case o.code == 0xc7 && modRM == 0xf8 && immediate == 4: // XBEGIN
		s.flow, s.use, distance = isa.Branch, isa.Destination, int32(binary.LittleEndian.Uint32(b[at:]))
	case o.code == 0x8d && s.use == isa.Memory:
		s.use = isa.Address
	}
	if s.use != isa.NoField {
		s.target = address + uint64(s.length) + uint64(distance)
	}
	s.isNoOp = o.code == 0x90 && o.rex&1 == 0 && !o.repeats || o.code == 0x11f || o.code == 0x11e && modRM == 0xfa
	return s
}
