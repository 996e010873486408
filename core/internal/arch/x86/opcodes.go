package x86

// The opcode maps of 64-bit mode, one row of sixteen opcodes to a line, as in
// appendix A of Intel's manual. Each letter says what follows the opcode:
//
//	.  nothing              m  ModRM                  x  invalid
//	b  8-bit immediate      B  ModRM and 8 bits       p  legacy prefix
//	w  16 bits              Z  ModRM and 16 or 32     r  REX prefix
//	z  16 or 32 bits        D  ModRM and 32 bits      e  escape to another map
//	v  16, 32 or 64 bits    t  ModRM; /0 and /1 add 8 bits
//	o  an address           T  ModRM; /0 and /1 add 16 or 32
//	n  16 and 8 bits        c  ModRM that names a register whatever its mod
//	j  8-bit branch         q  ModRM; under 66 or F2, two 8-bit immediates
//	J  32-bit branch
const (
	oneByteMap = "" +
		"mmmmbzxxmmmmbzxe" + // 0
		"mmmmbzxxmmmmbzxx" + // 1
		"mmmmbzpxmmmmbzpx" + // 2
		"mmmmbzpxmmmmbzpx" + // 3
		"rrrrrrrrrrrrrrrr" + // 4
		"................" + // 5
		"xxemppppzZbB...." + // 6
		"jjjjjjjjjjjjjjjj" + // 7
		"BZxBmmmmmmmmmmme" + // 8
		"..........x....." + // 9
		"oooo....bz......" + // A
		"bbbbbbbbvvvvvvvv" + // B
		"BBw.eeBZn.w..bx." + // C
		"mmmmxex.mmmmmmmm" + // D
		"jjjjbbbbJJxj...." + // E
		"p.pp..tT......mm" //   F

	twoByteMap = "" +
		"mmmmx.....x.xm.B" + // 0
		"mmmmmmmmmmmmmmmm" + // 1
		"ccccxxxxmmmmmmmm" + // 2
		"......x.exexxxxx" + // 3
		"mmmmmmmmmmmmmmmm" + // 4
		"mmmmmmmmmmmmmmmm" + // 5
		"mmmmmmmmmmmmmmmm" + // 6
		"BBBBmmm.qmxxmmmm" + // 7
		"JJJJJJJJJJJJJJJJ" + // 8
		"mmmmmmmmmmmmmmmm" + // 9
		"...mBmmm...mBmmm" + // A
		"mmmmmmmmmmBmmmmm" + // B
		"mmBmBBBm........" + // C
		"mmmmmmmmmmmmmmmm" + // D
		"mmmmmmmmmmmmmmmm" + // E
		"mmmmmmmmmmmmmmmm" //   F
)

// An opcode is its map's number times 256 plus its byte. The maps of VEX, EVEX
// and XOP have the vector bit as well.
const (
	map0F   = 0x100
	map0F38 = 0x200
	map0F3A = 0x300
	mapAPX  = 0x400
	vector  = 0x2000
)

// vectorShape gives the letter for an opcode under VEX, EVEX or XOP.
func vectorShape(opcode uint16) byte {
	low := byte(opcode)
	switch opcode &^ vector >> 8 {
	case 1:
		if shape := twoByteMap[low]; shape == 'B' || low == 0x77 {
			return shape
		}
		return 'm'
	case 2, 5, 6, 9:
		return 'm'
	case 3, 8:
		return 'B'
	case 7, 10:
		return 'D'
	case 4: // APX's promoted instructions keep their immediates
		switch low {
		case 0x24, 0x2c, 0x6b, 0x80, 0x83, 0xc0, 0xc1:
			return 'B'
		case 0x69, 0x81, 0xf6, 0xf7:
			return oneByteMap[low]
		}
		return 'm'
	}
	return 'x'
}

// Bits of encoding.prefixes.
const (
	operandSize = 1 << iota // 66
	addressSize             // 67
	repeat                  // F3
	repeatNot               // F2
	noTrack                 // 3E
	segment                 // 64, 65
	lock                    // F0
)

var prefixBits = [256]uint8{
	0x66: operandSize, 0x67: addressSize, 0xf3: repeat, 0xf2: repeatNot, 0x3e: noTrack, 0x64: segment, 0x65: segment, 0xf0: lock,
}

// Bits of encoding.rex, laid out as in REX2: the low four are those of REX.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
	rexB4
	rexX4
	rexR4
	rexPresent
)
