package x86

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// evexForm is an instruction with an EVEX prefix that x/arch lacks or misreads.
type evexForm struct {
	opcode uint16
	prefix uint8
	// w is the value that EVEX.W must have, or anyW.
	w    uint8
	name string
	// operands has a letter for each, in Intel's order:
	//
	//	V  vector register in reg     v  the same, half as wide     u  the same, a quarter as wide
	//	W  vector or memory in r/m    w  the same, half as wide     q  the same, a quarter as wide
	//	H  vector register in vvvv    S  xmm or one element in r/m  K  mask register in reg
	//	G  general register in reg    E  the same or memory in r/m  R  32-bit register in vvvv
	//	U  tile register in r/m       I  8-bit immediate
	//
	// An instruction with none of W, w, q and U is scalar, and its vector registers are xmm.
	operands string
	// element is the size of one element in memory, and 0 for that of a general register.
	element int
	// rounding says what EVEX.b means between registers.
	rounding roundingControl
}

const anyW = 2

type roundingControl uint8

const (
	noRounding roundingControl = iota
	// suppresses is {sae}, and rounds is one of roundingModes.
	suppresses
	rounds
)

var roundingModes = [4]string{"{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}"}

// evexForms holds AVX512-FP16, less the fused multiply-adds, and AMX-AVX512.
var evexForms = [...]evexForm{
	{vex5 | 0x58, 0, 0, "vaddph", "VHW", 2, rounds}, {vex5 | 0x58, repeat, 0, "vaddsh", "VHS", 2, rounds},
	{vex5 | 0x59, 0, 0, "vmulph", "VHW", 2, rounds}, {vex5 | 0x59, repeat, 0, "vmulsh", "VHS", 2, rounds},
	{vex5 | 0x5c, 0, 0, "vsubph", "VHW", 2, rounds}, {vex5 | 0x5c, repeat, 0, "vsubsh", "VHS", 2, rounds},
	{vex5 | 0x5e, 0, 0, "vdivph", "VHW", 2, rounds}, {vex5 | 0x5e, repeat, 0, "vdivsh", "VHS", 2, rounds},
	{vex5 | 0x5d, 0, 0, "vminph", "VHW", 2, suppresses}, {vex5 | 0x5d, repeat, 0, "vminsh", "VHS", 2, suppresses},
	{vex5 | 0x5f, 0, 0, "vmaxph", "VHW", 2, suppresses}, {vex5 | 0x5f, repeat, 0, "vmaxsh", "VHS", 2, suppresses},
	{vex5 | 0x51, 0, 0, "vsqrtph", "VW", 2, rounds}, {vex5 | 0x51, repeat, 0, "vsqrtsh", "VHS", 2, rounds},
	{vex5 | 0x2e, 0, 0, "vucomish", "VS", 2, suppresses}, {vex5 | 0x2f, 0, 0, "vcomish", "VS", 2, suppresses},
	{vex5 | 0x10, repeat, 0, "vmovsh", "VHS", 2, noRounding}, {vex5 | 0x11, repeat, 0, "vmovsh", "SHV", 2, noRounding},
	{vex5 | 0x6e, operandSize, anyW, "vmovw", "VE", 2, noRounding}, {vex5 | 0x7e, operandSize, anyW, "vmovw", "EV", 2, noRounding},

	{vex6 | 0x2c, operandSize, 0, "vscalefph", "VHW", 2, rounds}, {vex6 | 0x2d, operandSize, 0, "vscalefsh", "VHS", 2, rounds},
	{vex6 | 0x42, operandSize, 0, "vgetexpph", "VW", 2, suppresses}, {vex6 | 0x43, operandSize, 0, "vgetexpsh", "VHS", 2, suppresses},
	{vex6 | 0x4c, operandSize, 0, "vrcpph", "VW", 2, noRounding}, {vex6 | 0x4d, operandSize, 0, "vrcpsh", "VHS", 2, noRounding},
	{vex6 | 0x4e, operandSize, 0, "vrsqrtph", "VW", 2, noRounding}, {vex6 | 0x4f, operandSize, 0, "vrsqrtsh", "VHS", 2, noRounding},
	{vex3 | 0x08, 0, 0, "vrndscaleph", "VWI", 2, suppresses}, {vex3 | 0x0a, 0, 0, "vrndscalesh", "VHSI", 2, suppresses},
	{vex3 | 0x26, 0, 0, "vgetmantph", "VWI", 2, suppresses}, {vex3 | 0x27, 0, 0, "vgetmantsh", "VHSI", 2, suppresses},
	{vex3 | 0x56, 0, 0, "vreduceph", "VWI", 2, suppresses}, {vex3 | 0x57, 0, 0, "vreducesh", "VHSI", 2, suppresses},
	{vex3 | 0x66, 0, 0, "vfpclassph", "KWI", 2, noRounding}, {vex3 | 0x67, 0, 0, "vfpclasssh", "KSI", 2, noRounding},
	{vex3 | 0xc2, 0, 0, "vcmpph", "KHWI", 2, suppresses}, {vex3 | 0xc2, repeat, 0, "vcmpsh", "KHSI", 2, suppresses},

	// A complex number is a pair of halves.
	{vex6 | 0x56, repeat, 0, "vfmaddcph", "VHW", 4, rounds}, {vex6 | 0x57, repeat, 0, "vfmaddcsh", "VHS", 4, rounds},
	{vex6 | 0x56, repeatNot, 0, "vfcmaddcph", "VHW", 4, rounds}, {vex6 | 0x57, repeatNot, 0, "vfcmaddcsh", "VHS", 4, rounds},
	{vex6 | 0xd6, repeat, 0, "vfmulcph", "VHW", 4, rounds}, {vex6 | 0xd7, repeat, 0, "vfmulcsh", "VHS", 4, rounds},
	{vex6 | 0xd6, repeatNot, 0, "vfcmulcph", "VHW", 4, rounds}, {vex6 | 0xd7, repeatNot, 0, "vfcmulcsh", "VHS", 4, rounds},

	// Conversions.
	{vex5 | 0x1d, operandSize, 0, "vcvtps2phx", "vW", 4, rounds}, {vex6 | 0x13, operandSize, 0, "vcvtph2psx", "Vw", 2, suppresses},
	{vex5 | 0x5a, operandSize, 1, "vcvtpd2ph", "uW", 8, rounds}, {vex5 | 0x5a, 0, 0, "vcvtph2pd", "Vq", 2, suppresses},
	{vex5 | 0x1d, 0, 0, "vcvtss2sh", "VHS", 4, rounds}, {vex6 | 0x13, 0, 0, "vcvtsh2ss", "VHS", 2, suppresses},
	{vex5 | 0x5a, repeatNot, 1, "vcvtsd2sh", "VHS", 8, rounds}, {vex5 | 0x5a, repeat, 0, "vcvtsh2sd", "VHS", 2, suppresses},
	{vex5 | 0x7d, repeat, 0, "vcvtw2ph", "VW", 2, rounds}, {vex5 | 0x7d, repeatNot, 0, "vcvtuw2ph", "VW", 2, rounds},
	{vex5 | 0x5b, 0, 0, "vcvtdq2ph", "vW", 4, rounds}, {vex5 | 0x7a, repeatNot, 0, "vcvtudq2ph", "vW", 4, rounds},
	{vex5 | 0x5b, 0, 1, "vcvtqq2ph", "uW", 8, rounds}, {vex5 | 0x7a, repeatNot, 1, "vcvtuqq2ph", "uW", 8, rounds},
	{vex5 | 0x2a, repeat, anyW, "vcvtsi2sh", "VHE", 0, rounds}, {vex5 | 0x7b, repeat, anyW, "vcvtusi2sh", "VHE", 0, rounds},
	{vex5 | 0x7d, operandSize, 0, "vcvtph2w", "VW", 2, rounds}, {vex5 | 0x7c, operandSize, 0, "vcvttph2w", "VW", 2, suppresses},
	{vex5 | 0x7d, 0, 0, "vcvtph2uw", "VW", 2, rounds}, {vex5 | 0x7c, 0, 0, "vcvttph2uw", "VW", 2, suppresses},
	{vex5 | 0x5b, operandSize, 0, "vcvtph2dq", "Vw", 2, rounds}, {vex5 | 0x5b, repeat, 0, "vcvttph2dq", "Vw", 2, suppresses},
	{vex5 | 0x79, 0, 0, "vcvtph2udq", "Vw", 2, rounds}, {vex5 | 0x78, 0, 0, "vcvttph2udq", "Vw", 2, suppresses},
	{vex5 | 0x7b, operandSize, 0, "vcvtph2qq", "Vq", 2, rounds}, {vex5 | 0x7a, operandSize, 0, "vcvttph2qq", "Vq", 2, suppresses},
	{vex5 | 0x79, operandSize, 0, "vcvtph2uqq", "Vq", 2, rounds}, {vex5 | 0x78, operandSize, 0, "vcvttph2uqq", "Vq", 2, suppresses},
	{vex5 | 0x2d, repeat, anyW, "vcvtsh2si", "GS", 2, rounds}, {vex5 | 0x2c, repeat, anyW, "vcvttsh2si", "GS", 2, suppresses},
	{vex5 | 0x79, repeat, anyW, "vcvtsh2usi", "GS", 2, rounds}, {vex5 | 0x78, repeat, anyW, "vcvttsh2usi", "GS", 2, suppresses},

	// These read one row of a tile, which a register or an immediate chooses.
	{vex2 | 0x4a, operandSize, 0, "tilemovrow", "VUR", 0, noRounding}, {vex3 | 0x07, operandSize, 0, "tilemovrow", "VUI", 0, noRounding},
	{vex2 | 0x4a, repeat, 0, "tcvtrowd2ps", "VUR", 0, noRounding}, {vex3 | 0x07, repeat, 0, "tcvtrowd2ps", "VUI", 0, noRounding},
	{vex2 | 0x6d, 0, 0, "tcvtrowps2phh", "VUR", 0, noRounding}, {vex3 | 0x07, 0, 0, "tcvtrowps2phh", "VUI", 0, noRounding},
	{vex2 | 0x6d, operandSize, 0, "tcvtrowps2phl", "VUR", 0, noRounding},
	{vex3 | 0x77, repeatNot, 0, "tcvtrowps2phl", "VUI", 0, noRounding},
	{vex2 | 0x6d, repeatNot, 0, "tcvtrowps2bf16h", "VUR", 0, noRounding},
	{vex3 | 0x07, repeatNot, 0, "tcvtrowps2bf16h", "VUI", 0, noRounding},
	{vex2 | 0x6d, repeat, 0, "tcvtrowps2bf16l", "VUR", 0, noRounding}, {vex3 | 0x77, repeat, 0, "tcvtrowps2bf16l", "VUI", 0, noRounding},
}

func (r *reading) findEVEXForm() (evexForm, bool) {
	if !r.evex {
		return evexForm{}, false
	}
	prefix, w, low := r.prefixes&(operandSize|repeat|repeatNot), r.rex&rexW/rexW, byte(r.opcode)
	for i := range evexForms {
		if f := &evexForms[i]; f.opcode == r.opcode && f.prefix == prefix && (f.w == w || f.w == anyW) {
			return *f, true
		}
	}
	if r.opcode&^0xff != vex6 || prefix != operandSize || w != 0 || low < 0x90 || low > 0xbf || low&15 < 6 {
		return evexForm{}, false
	}
	// In a fused multiply-add the opcode's high digit gives the order of the operands, and its low digit the operation.
	operation := [...]string{6: "vfmaddsub", "vfmsubadd", "vfmadd", "vfmadd", "vfmsub", "vfmsub", "vfnmadd", "vfnmadd", "vfnmsub",
		"vfnmsub"}
	name := operation[low&15] + [...]string{9: "132", "213", "231"}[low>>4]
	if low&9 == 9 {
		return evexForm{name: name + "sh", operands: "VHS", element: 2, rounding: rounds}, true
	}
	return evexForm{name: name + "ph", operands: "VHW", element: 2, rounding: rounds}, true
}

// The bits of EVEX's last byte, where it prefixes a vector operation.
const maskBits, broadcastOrRound, zeroing = 7, 0x10, 0x80

// fromEVEXForm reports false for an encoding that the processor would refuse.
func (r *reading) fromEVEXForm(f evexForm) (statement, bool) {
	last, inMemory := r.window[r.body+3], r.mod() != 3
	s := statement{name: f.name, zeroing: last&zeroing != 0}
	if f.name == "vmovsh" && inMemory {
		f.operands = strings.Replace(f.operands, "H", "", 1)
	}
	has := func(letters string) bool { return strings.ContainsAny(f.operands, letters) }
	width := 16 << r.vectorLength
	if last&broadcastOrRound != 0 && !inMemory { // the vector length then holds the rounding mode
		width, s.rounding = 64, [...]string{suppresses: "{sae}", rounds: roundingModes[r.vectorLength]}[f.rounding]
	}
	if !has("WwqU") {
		width = 16
	}
	if last&maskBits != 0 {
		s.mask = x86asm.K0 + x86asm.Reg(last&maskBits)
	}
	for _, letter := range []byte(f.operands) {
		s.operands = append(s.operands, r.evexOperand(letter, width, f.element))
	}
	s.namePredicate()
	s.attName = s.name
	if inMemory && last&broadcastOrRound == 0 {
		s.attName += evexSuffix(&f, s.operands)
	}
	switch {
	case width > 64, has("U") && (width != 64 || inMemory || r.rex&rexB != 0):
		return s, false
	case !has("HR") && (r.second != 0 || last&lowSecond == 0), has("K") && r.rex&(rexR|rexR4) != 0:
		return s, false
	case s.mask != 0 && (has("GEU") || strings.HasSuffix(f.name, "comish")):
		return s, false
	case s.zeroing && (s.mask == 0 || has("K") || s.operands[0].kind == memoryOperand):
		return s, false
	case !inMemory && (r.rex&rexX4 != 0 || r.rex&rexB4 != 0 && !has("E")):
		return s, false
	}
	return s, last&broadcastOrRound == 0 || s.rounding != "" || inMemory && has("Wwq")
}

// evexSuffix returns the letter by which AT&T gives the size of a memory operand, where no register does.
func evexSuffix(f *evexForm, operands []operand) string {
	size := operands[slices.IndexFunc(operands, func(o operand) bool { return o.kind == memoryOperand })].size
	switch {
	case f.operands == "VHE":
		return suffix(size)
	case f.operands == "uW", f.operands == "KWI", f.operands == "vW" && size < 64:
		return map[int]string{16: "x", 32: "y", 64: "z"}[size]
	}
	return ""
}

// evexOperand reads one operand of an evexForm whose full vectors have some width, in bytes.
func (r *reading) evexOperand(letter byte, width, element int) operand {
	last, modRM := r.window[r.body+3], r.window[r.modRM]
	switch letter {
	case 'v', 'w':
		width /= 2
	case 'u', 'q':
		width /= 4
	}
	vectorRegister := func(number x86asm.Reg, isUpper bool) operand {
		if isUpper {
			number += 16
		}
		return operand{register: x86asm.X0 + 32*x86asm.Reg(width/32) + number}
	}
	general := [2]x86asm.Reg{x86asm.EAX, x86asm.RAX}[r.rex&rexW/rexW]
	switch {
	case letter == 'I':
		return immediate(int64(r.window[r.length-1]), 1)
	case letter == 'K':
		return operand{register: x86asm.K0 + x86asm.Reg(modRM>>3&7)}
	case letter == 'G':
		return operand{register: general + r.extend(modRM>>3, rexR), upper: r.rex&rexR4 != 0}
	case letter == 'R':
		return r.secondOperand(4)
	case letter == 'H':
		return vectorRegister(x86asm.Reg(r.second), last&lowSecond == 0)
	case letter == 'V' || letter == 'v' || letter == 'u':
		return vectorRegister(r.extend(modRM>>3, rexR), r.rex&rexR4 != 0)
	case r.mod() == 3 && letter == 'U':
		return tile(modRM)
	case r.mod() == 3 && letter == 'E':
		return operand{register: general + r.extend(modRM, rexB), upper: r.rex&rexB4 != 0}
	case r.mod() == 3:
		return vectorRegister(r.extend(modRM, rexB), r.rex&rexX != 0)
	}
	if element == 0 {
		element = generalBytes(general)
	}
	o := r.memory(width)
	if letter == 'S' || letter == 'E' {
		o.size = element
	} else if last&broadcastOrRound != 0 {
		o.size, o.broadcast = element, width/element
	}
	if r.mod() == 1 { // a short displacement counts in units of the operand's size
		o.value *= int64(o.size)
	}
	return o
}
