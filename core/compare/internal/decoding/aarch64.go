package decoding

import "github.com/elfwright/elfwright/core/isa"

func decodeAArch64(word uint32, address uint64) shape {
	// relative reads a signed field that counts instructions, and lies in the bits from high down to low.
	relative := func(flow isa.Flow, use isa.Use, high, low int) shape {
		return shape{length: 4, flow: flow, use: use, target: address + uint64(int64(int32(word<<(31-high))>>(31-high+low))*4)}
	}
	plain := func(flow isa.Flow) shape { return shape{length: 4, flow: flow} }
	switch top := word >> 24; {
	case top>>2 == 0b000101:
		return relative(isa.Jump, isa.Destination, 25, 0)
	case top>>2 == 0b100101:
		return relative(isa.Call, isa.Destination, 25, 0)
	case top == 0x54 && word&15 >= 14: // B.AL and B.NV
		return relative(isa.Jump, isa.Destination, 23, 5)
	case top == 0x54, top&0x7e == 0x34: // B.cond, CBZ and CBNZ
		return relative(isa.Branch, isa.Destination, 23, 5)
	case top&0x7e == 0x36: // TBZ and TBNZ
		return relative(isa.Branch, isa.Destination, 18, 5)
	case top&0x3b == 0x18: // A load of a literal.
		return relative(isa.Next, isa.Memory, 23, 5)
	case top&0x1f == 0x10: // ADR and ADRP
		s := relative(isa.Next, isa.Address, 23, 5)
		if s.target += uint64(top >> 5 & 3); top >= 0x80 {
			s.use, s.target = isa.Page, (address>>12+s.target-address)<<12
		}
		return s
	case word == 0xd503201f, word&^0xc0 == 0xd503241f: // NOP and BTI
		return shape{length: 4, isNoOp: true}
	case word&0xff9ffc1f == 0xd61f0000 && word>>21&3 < 3: // BR, BLR and RET
		return plain([...]isa.Flow{isa.IndirectJump, isa.IndirectCall, isa.Return}[word>>21&3])
	case top == 0xd5:
		return plain(isa.Next)
	case top == 0, top&0x1c == 0x14, top == 0xf3: // Traps, rarer branches, and authentication against a label.
		return shape{}
	}
	return plain(isa.Next)
}
