package x86

import (
	"encoding/binary"
	"sync"

	"github.com/elfwright/elfwright/core/isa"
)

// digest is the result of Decode for one opcode of the first two maps, with no prefix but REX. A table of them decodes most
// instructions without a branch.
type digest struct {
	// flows has four bits for each value of ModRM's middle field. Invalid leaves the instruction to Decode.
	flows uint32
	marks isa.Marks
	// length counts the opcode's last byte and the immediate.
	length uint8
	// modRM and branches are masks of all ones, or 0.
	modRM, branches uint8
	// refusedREX holds the bits of REX that change the answer.
	refusedREX uint8
	use        isa.Use
	// position and width place the PC-relative field, in bits from the opcode's last byte.
	position, width uint8
	_               [3]byte
}

// digests are taken from Decode, so that the two cannot disagree.
type digests struct {
	opcodes [2 * map0F]digest
	// operands has the length of each ModRM with what follows it, and a mask of all ones if it is RIP-relative.
	operands [256]struct{ length, isRelative uint8 }
}

var digested = sync.OnceValue(func() *digests {
	var d digests
	for opcode := range d.opcodes {
		d.opcodes[opcode] = digestOf(uint16(opcode))
	}
	for modRM := range d.operands {
		if d.operands[modRM].length = uint8(modRMLength(byte(modRM), 0)); modRM&0xc7 == 5 {
			d.operands[modRM].isRelative = 0xff
		}
	}
	return &d
})

func digestOf(opcode uint16) digest {
	const allInvalid = 0x11111111 * uint32(isa.Invalid)
	escapes := uint8(opcode >> 8)
	shape := [2]string{oneByteMap, twoByteMap}[escapes][byte(opcode)]
	if shape == 'e' || shape == 'p' || shape == 'r' {
		return digest{flows: allInvalid}
	}
	probe := func(rex, modRM byte) isa.Instruction {
		w := window{0x40 | rex, 0x0f}
		w[1+escapes], w[2+escapes] = byte(opcode), modRM
		return Arch{}.Decode(w[:], 0)
	}
	in, before := probe(0, 5), 1+escapes
	d := digest{marks: in.Marks, length: in.Len - before, use: in.Use, position: in.Position - 8*before, width: in.Width}
	if operandBytes[shape]&hasModRM != 0 {
		d.modRM, d.length = 0xff, d.length-uint8(modRMLength(5, 0))
	} else if in.Use != isa.NoField {
		d.branches = 0xff
	}
	for _, bit := range [...]byte{rexB, rexW} {
		if probe(bit, 5) != in {
			d.refusedREX |= bit
		}
	}
	for extension := range byte(8) {
		other := in
		if d.modRM != 0 {
			other = probe(0, extension<<3|5)
		}
		if other.Len != in.Len || other.Marks != in.Marks || d.modRM != 0 && probe(0, extension<<3|0xc0).Flow != other.Flow {
			other.Flow = isa.Invalid
		}
		d.flows |= uint32(other.Flow) << (4 * extension)
	}
	return d
}

// DecodeRun implements isa.RunDecoder.
func (a Arch) DecodeRun(into []isa.Located, code []byte, address uint64) (count, size int) {
	d := digested()
	for {
		n, length := d.decode(into[count:], code[size:], address+uint64(size))
		if count, size = count+n, size+length; count == len(into) || size == len(code) {
			return count, size
		}
		in := &into[count]
		in.Address = address + uint64(size)
		in.Instruction = a.Decode(code[size:], in.Address)
		count, size = count+1, size+int(in.Len)
	}
}

// decode goes on for as long as the digests know the instructions. It selects with masks, since
// Decode spends half of its time on branches that the processor cannot predict.
func (d *digests) decode(into []isa.Located, code []byte, address uint64) (count, size int) {
	// relative lists the instructions that have a PC-relative field.
	var relative [256]uint8
	listed := uint8(0)
	into = into[:min(len(into), len(relative)-1)]
	for ; count < len(into) && size < len(code); count++ {
		var first uint64
		if size+8 <= len(code) {
			first = binary.LittleEndian.Uint64(code[size : size+8 : size+8])
		} else if len(code) >= 8 {
			first = binary.LittleEndian.Uint64(code[len(code)-8:]) >> (8 * uint(size+8-len(code)) & 63)
		} else {
			break
		}
		number, body, before := splitOpcode(first)
		opcode := &d.opcodes[number]
		operand, flow := &d.operands[byte(body>>8)], isa.Flow(opcode.flows>>(body>>9&0x1c)&0xf)
		noBase := isZero(body&0x07c700^0x050400) << 2
		length := before + uint64(opcode.length) + (uint64(operand.length)+noBase)&uint64(opcode.modRM)
		if flow == isa.Invalid || uint8(first&-isZero(first&0xf0^0x40))&opcode.refusedREX != 0 || size+int(length) > len(code) {
			break
		}
		into[count] = isa.Located{Address: address + uint64(size),
			Instruction: isa.Instruction{Len: uint8(length), Flow: flow, Marks: opcode.marks}}
		relative[listed] = uint8(count)
		listed -= opcode.branches | opcode.modRM&operand.isRelative
		size += int(length)
	}
	for _, i := range relative[:listed] {
		in := &into[i]
		at := min(int(in.Address-address), len(code)-8)
		number, body, before := splitOpcode(binary.LittleEndian.Uint64(code[at:]) >> (8 * (in.Address - address - uint64(at)) & 63))
		opcode := &d.opcodes[number]
		distance := int64(body<<((64-opcode.position-opcode.width)&63)) >> ((64 - opcode.width) & 63)
		in.Relative = isa.Relative{Target: in.End() + uint64(distance), Use: opcode.use, Position: opcode.position + uint8(8*before),
			Width: opcode.width}
	}
	return count, size
}

// splitOpcode takes an instruction's first bytes. It returns them from the opcode's last byte on, and how many came before that.
func splitOpcode(first uint64) (opcode, body, before uint64) {
	escapes := isZero(first&0xff^0x0f) | isZero(first&0xfff0^0x0f40)
	before = isZero(first&0xf0^0x40) + escapes
	body = first >> (8 * before & 63)
	return escapes<<8 | body&0xff, body, before
}

// isZero is 1 or 0, for a number whose top bit is clear.
func isZero(x uint64) uint64 { return (x - 1) >> 63 }
