package x86

import "github.com/elfwright/elfwright/core/isa"

// promoted describes an instruction of EVEX's map 4: an older operation that may leave the flags alone, or have a separate destination.
func (o *operands) promoted() {
	low, last, extension, second := byte(o.opcode), o.w[(o.modRM-2)&31], o.extension(o.w), o.vexRegister()
	if o.rex |= rexPresent; keepsItsOpcode(low) {
		o.opcode = uint16(low)
	}
	switch isNew := last&newDestination != 0; {
	case low == 0xff && extension == 6: // PUSH2
		o.push(second)
		o.push(o.rm())
	case low == 0x8f: // POP2
		o.pop(second)
		o.pop(o.rm())
	case low&^3 == 0x38, low&^1 == 0x84, low&^3 == 0x80 && extension == cmp, low&^1 == 0xf6 && extension < 2: // CCMP, CTEST
		o.ChangesFlags = true
	case low>>4 == 4 && isNew && o.prefixes&repeatNot == 0: // CMOVcc
		o.Condition = conditions[low&0xf]
		o.Add(isa.Step{Operation: isa.Choose, Value: second, Base: o.source(), Index: o.reg()})
	case low>>4 == 4: // SETcc, CFCMOVcc
		o.Clobber(o.reg())
		o.clobberOperand()
	default:
		o.keepsFlags = last&noFlags != 0
		if isNew && low&^2 != 0x69 { // where the bit only makes IMUL clear its upper half
			o.compute(second)
		} else if !o.arithmetic() {
			o.clobbers()
		}
		o.ChangesFlags = o.ChangesFlags && !o.keepsFlags
	}
}

// keepsItsOpcode reports whether an opcode means the same in map 4 as in the one-byte map.
func keepsItsOpcode(low byte) bool {
	switch low {
	case 0x69, 0x6b, 0x80, 0x81, 0x83, 0x84, 0x85, 0x8f, 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3, 0xf6, 0xf7, 0xfe, 0xff:
		return true
	}
	return low < 0x40 && low&4 == 0
}

// compute is arithmetic for a result that goes to a register of its own.
func (o *operands) compute(to isa.Register) {
	switch op, extension := o.opcode, o.extension(o.w); {
	case op < 0x40 && op&2 != 0:
		o.binary(byte(op>>3), to, o.reg(), o.source(), 0)
	case op < 0x40:
		o.binary(byte(op>>3), to, o.source(), o.reg(), 0)
	case op&^3 == 0x80:
		o.binary(extension, to, o.source(), isa.Zero, o.constant())
	case op == 0xff && extension < 2: // INC, DEC
		o.binary(add, to, o.source(), isa.Zero, 1-2*uint64(extension))
	case op == 0xc1:
		o.shift(to, o.source(), uint8(o.constant())&(8*o.size()-1))
	case op == 0xd1:
		o.shift(to, o.source(), 1)
	default:
		o.Clobber(to)
		o.ChangesFlags = true
	}
}
