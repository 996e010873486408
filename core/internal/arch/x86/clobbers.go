package x86

import "github.com/elfwright/elfwright/core/isa"

// What the instructions that Effects does not follow write to. Capitals also change the flags.
//
//	.  no integer register    r  ModRM's register    m  the r/m operand    x  both
//	F  only the flags         a  rax and rdx         o  the opcode's register, and rax
//	s  what string instructions and system calls use                       v  16 bytes of memory
//	c  the r/m operand, and rax
const (
	oneByteWrites = "" +
		"................" + // 0
		"................" + // 1
		"................" + // 2
		"................" + // 3
		"................" + // 4
		"................" + // 5
		".........R.RSSSS" + // 6
		"................" + // 7
		"....FFxx....m..." + // 8
		".ooooooo.a....Fa" + // 9
		"aa..ssSSFFssssSS" + // A
		"oooooooo........" + // B
		"MM....maS....S.." + // C
		"MMMM...a...F...A" + // D
		"sss.aa......aa.." + // E
		".....FMMFF....M." //   F

	twoByteWrites = "" +
		"MSRR.S.........." + // 0
		".v.v...v......m." + // 1
		"mm.......v.vrrFF" + // 2
		".aaa............" + // 3
		"................" + // 4
		"r..............." + // 5
		"................" + // 6
		"..............mv" + // 7
		"................" + // 8
		"mmmmmmmmmmmmmmmm" + // 9
		"..SFMM.....MMMmR" + // A
		"CCrMrr..R.MMRR.." + // B
		"XX.m.r.Aoooooooo" + // C
		"......vr........" + // D
		".......v........" + // E
		"................" //   F
)

// writes returns the opcode's letter.
func (o *operands) writes() byte {
	low := byte(o.opcode)
	switch o.opcode &^ 0xff {
	case 0:
		if o.opcode&^1 == 0xf6 { // TEST, NOT, NEG, and the multiplications and divisions
			return "FFMMAAAA"[o.extension(o.w)]
		}
		return oneByteWrites[low]
	case map0F, vector | map0F:
		return o.twoByteWrites(low)
	case map0F38, vector | map0F38:
		if low >= 0xf0 { // MOVBE, CRC32, ADCX and BMI
			return 'X'
		}
		return 'F'
	case map0F3A, vector | map0F3A:
		return threeByteWrites(low)
	case promotedMap:
		return 'X'
	}
	return '.'
}

func (o *operands) twoByteWrites(low byte) byte {
	switch {
	case low == 0x7e && o.prefixes&repeat != 0, low == 0x1e && o.extension(o.w) != 1: // MOVQ between vectors; ENDBR64
		return '.'
	case o.opcode >= vector && low >= 0x90 && low <= 0x99: // KMOV, KORTEST
		return ".v.r....FF"[low-0x90]
	}
	return twoByteWrites[low]
}

func threeByteWrites(low byte) byte {
	switch {
	case low >= 0x14 && low <= 0x17: // PEXTR
		return 'm'
	case low >= 0x60 && low <= 0x63: // PCMPxSTRx
		return 'S'
	case low == 0xf0: // RORX
		return 'r'
	}
	return '.'
}

func (o *operands) clobbers() {
	letter := o.writes()
	o.ChangesFlags = letter >= 'A' && letter <= 'Z'
	switch letter | 0x20 {
	case 'r':
		o.Clobber(o.reg())
	case 'x':
		o.Clobber(o.reg())
		o.clobberOperand()
		if o.opcode&^0xff == vector|map0F38 { // BLSR and MULX write the register that VEX names
			o.Clobber(o.vexRegister())
		}
	case 'm':
		o.clobberOperand()
	case 'v':
		if !o.direct() && o.opcode < vector { // EVEX scales its displacements, so those stores are not placed
			o.write(isa.Unknown, 16)
		}
	case 'c':
		o.clobberOperand()
		o.Clobber(rax)
	case 'a':
		o.Clobbers = 1<<rax | 1<<rdx
	case 'o':
		o.clobberOpcodeRegister()
	case 's':
		o.Clobbers = 1<<rax | 1<<rcx | 1<<rsi | 1<<rdi
	}
}

func (o *operands) clobberOperand() {
	if o.opcode >= 0x190 && o.opcode <= 0x19f { // SETcc
		o.Add(isa.Step{Operation: isa.Mask, Value: isa.Scratch, Base: isa.Unknown, Constant: 1})
		if o.direct() {
			o.Set(o.sized(o.rm(), 1), isa.Scratch, 0)
			return
		}
	}
	if o.direct() {
		o.Clobber(o.rm())
	} else if o.opcode < map0F38 {
		o.write(isa.Unknown, 1)
	}
}

func (o *operands) clobberOpcodeRegister() {
	r := o.extended(byte(o.opcode), rexB)
	if o.opcode&^7 == 0xb0 { // MOV to a byte register
		o.Set(o.sized(r, 1), isa.Zero, o.constant()&0xff)
		return
	}
	o.Clobber(r)
	if o.opcode < map0F { // XCHG
		o.Clobber(rax)
	}
}

// vexRegister is the one in vvvv. EVEX has one more byte after that field than VEX, with a fifth bit.
func (o *operands) vexRegister() isa.Register {
	last := o.w[(o.modRM-2)&31]
	if !o.isEVEX() {
		return numbered(^last >> 3 & 15)
	}
	return numbered(^o.w[(o.modRM-3)&31]>>3&15 | ^last&lowSecond<<1)
}

func (o *operands) isEVEX() bool {
	at := 0
	for oneByteMap[o.w[at&31]] == 'p' || oneByteMap[o.w[at&31]] == 'r' {
		at++
	}
	return o.w[at&31] == 0x62
}
