package x86

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// gap is an instruction that x/arch lacks or misreads.
type gap struct {
	opcode uint16
	prefix uint8 // the one of operandSize, repeat and repeatNot that it needs
	modRM  modRMTest
	name   string // a final ? stands for d, or for q under W
	// operands has a letter for each, in Intel's order:
	//
	//	G  general register in reg     E  general register or memory in r/m     (32 bits; 64 under W)
	//	Q  the same, always 64 bits    R  the same, always 64 bits
	//	V  vector register in reg      W  vector register or memory in r/m      H  vector register in vvvv
	//	S  W with 4 bytes of memory    D  W with 8 bytes                        L  vector register in the immediate
	//	M  memory of no one size       I  8-bit immediate
	//	T  tile register in reg        U  tile register in r/m                  X  tile register in vvvv
	//	~  under W, the two operands before it change places
	operands string
}

// modRMTest holds a mask, the value under it, and whether r/m must be memory.
type modRMTest struct {
	mask, value byte
	memory      bool
}

const (
	gap0F01 = map0F | 0x01
	vex1    = vector | 1<<8
	vex2    = vector | 2<<8
	vex3    = vector | 3<<8
	vex5    = vector | 5<<8
	vex6    = vector | 6<<8
	xop8    = vector | 8<<8
	xop9    = vector | 9<<8
)

var withSIB, twoRegisters = modRMTest{0x07, 0x04, true}, modRMTest{0xc0, 0xc0, false}

var gaps = [...]gap{
	{map0F | 0x1e, repeat, modRMTest{0xff, 0xfa, false}, "endbr64", ""},
	{map0F | 0x1e, repeat, modRMTest{0xff, 0xfb, false}, "endbr32", ""},
	{map0F | 0x1e, repeat, modRMTest{0xf8, 0xc8, false}, "rdssp?", "E"},
	{map0F | 0xae, repeat, modRMTest{0xf8, 0xe8, false}, "incssp?", "E"},
	{map0F38 | 0xf6, 0, modRMTest{0, 0, true}, "wrss?", "EG"},
	{map0F38 | 0xf5, operandSize, modRMTest{0, 0, true}, "wruss?", "EG"},
	{gap0F01, repeat, modRMTest{0x38, 0x28, true}, "rstorssp", "M"},
	{map0F38 | 0xf6, operandSize, modRMTest{}, "adcx", "GE"},
	{map0F38 | 0xf6, repeat, modRMTest{}, "adox", "GE"},
	{map0F | 0xc7, 0, modRMTest{0xf8, 0xf0, false}, "rdrand", "E"},
	{map0F | 0xae, repeat, modRMTest{0x38, 0x30, true}, "clrssbsy", "M"},
	{map0F | 0xc7, 0, modRMTest{0xf8, 0xf8, false}, "rdseed", "E"},
	{map0F | 0xc7, repeat, modRMTest{0xf8, 0xf8, false}, "rdpid", "R"},

	{map0F | 0x0d, 0, modRMTest{0x38, 0x00, true}, "prefetch", "M"},
	{map0F | 0x18, 0, modRMTest{0x38, 0x30, true}, "prefetchit1", "M"},
	{map0F | 0x18, 0, modRMTest{0x38, 0x38, true}, "prefetchit0", "M"},
	{map0F | 0x09, repeat, modRMTest{}, "wbnoinvd", ""},
	{map0F | 0x1c, 0, modRMTest{0x38, 0x00, true}, "cldemote", "M"},
	{map0F | 0xae, operandSize, modRMTest{0x38, 0x30, true}, "clwb", "M"},
	{map0F | 0xae, operandSize, modRMTest{0x38, 0x38, true}, "clflushopt", "M"},
	{map0F | 0xae, operandSize, modRMTest{0xf8, 0xf0, false}, "tpause", "E"},
	{map0F | 0xae, repeat, modRMTest{0xf8, 0xf0, false}, "umonitor", "R"},
	{map0F | 0xae, repeatNot, modRMTest{0xf8, 0xf0, false}, "umwait", "E"},
	{map0F38 | 0xf9, 0, modRMTest{0, 0, true}, "movdiri", "EG"},
	{map0F38 | 0xf8, operandSize, modRMTest{0, 0, true}, "movdir64b", "QM"},
	{map0F38 | 0xf8, repeatNot, modRMTest{0, 0, true}, "enqcmd", "QM"},
	{map0F38 | 0xf8, repeat, modRMTest{0, 0, true}, "enqcmds", "QM"},

	{map0F | 0x78, 0, modRMTest{}, "vmread", "RQ"},
	{map0F | 0x79, 0, modRMTest{}, "vmwrite", "QR"},
	{map0F | 0xc7, 0, modRMTest{0x38, 0x30, true}, "vmptrld", "R"},
	{map0F | 0xc7, 0, modRMTest{0x38, 0x38, true}, "vmptrst", "R"},
	{map0F | 0xc7, operandSize, modRMTest{0x38, 0x30, true}, "vmclear", "R"},
	{map0F | 0xc7, repeat, modRMTest{0x38, 0x30, true}, "vmxon", "R"},
	{map0F38 | 0x80, operandSize, modRMTest{0, 0, true}, "invept", "QM"},
	{map0F38 | 0x81, operandSize, modRMTest{0, 0, true}, "invvpid", "QM"},

	{map0F38 | 0xcf, operandSize, modRMTest{}, "gf2p8mulb", "VW"},
	{map0F3A | 0xce, operandSize, modRMTest{}, "gf2p8affineqb", "VWI"},
	{map0F3A | 0xcf, operandSize, modRMTest{}, "gf2p8affineinvqb", "VWI"},

	{vex1 | 0x77, 0, modRMTest{}, "vzero", ""},
	{vex2 | 0xb4, operandSize, modRMTest{}, "{vex} vpmadd52luq", "VHW"},
	{vex2 | 0xb5, operandSize, modRMTest{}, "{vex} vpmadd52huq", "VHW"},

	// AMX. A tile's rows are addressed through a SIB byte, whose index is the stride.
	{vex2 | 0x49, 0, modRMTest{0x38, 0x00, true}, "ldtilecfg", "M"},
	{vex2 | 0x49, operandSize, modRMTest{0x38, 0x00, true}, "sttilecfg", "M"},
	{vex2 | 0x49, 0, modRMTest{0xff, 0xc0, false}, "tilerelease", ""},
	{vex2 | 0x49, repeatNot, modRMTest{0xc7, 0xc0, false}, "tilezero", "T"},
	{vex2 | 0x4b, repeatNot, withSIB, "tileloadd", "TM"},
	{vex2 | 0x4b, operandSize, withSIB, "tileloaddt1", "TM"},
	{vex2 | 0x4a, repeatNot, withSIB, "tileloaddrs", "TM"},
	{vex2 | 0x4a, operandSize, withSIB, "tileloaddrst1", "TM"},
	{vex2 | 0x4b, repeat, withSIB, "tilestored", "MT"},
	{vex2 | 0x5e, repeatNot, twoRegisters, "tdpbssd", "TUX"},
	{vex2 | 0x5e, repeat, twoRegisters, "tdpbsud", "TUX"},
	{vex2 | 0x5e, operandSize, twoRegisters, "tdpbusd", "TUX"},
	{vex2 | 0x5e, 0, twoRegisters, "tdpbuud", "TUX"},
	{vex2 | 0x5c, repeat, twoRegisters, "tdpbf16ps", "TUX"},
	{vex2 | 0x5c, repeatNot, twoRegisters, "tdpfp16ps", "TUX"},
	{vex2 | 0x6c, operandSize, twoRegisters, "tcmmimfp16ps", "TUX"},
	{vex2 | 0x6c, 0, twoRegisters, "tcmmrlfp16ps", "TUX"},
	{vex2 | 0x48, operandSize, twoRegisters, "tmmultf32ps", "TUX"},
	{vex5 | 0xfd, 0, twoRegisters, "tdpbf8ps", "TUX"},
	{vex5 | 0xfd, repeatNot, twoRegisters, "tdpbhf8ps", "TUX"},
	{vex5 | 0xfd, repeat, twoRegisters, "tdphbf8ps", "TUX"},
	{vex5 | 0xfd, operandSize, twoRegisters, "tdphf8ps", "TUX"},

	// AMD's XOP, which OpenSSL still has.
	{xop8 | 0xa2, 0, modRMTest{}, "vpcmov", "VHWL~"},
	{xop8 | 0xa3, 0, modRMTest{}, "vpperm", "VHWL~"},
	{xop8 | 0xc0, 0, modRMTest{}, "vprotb", "VWI"},
	{xop8 | 0xc1, 0, modRMTest{}, "vprotw", "VWI"},
	{xop8 | 0xc2, 0, modRMTest{}, "vprotd", "VWI"},
	{xop8 | 0xc3, 0, modRMTest{}, "vprotq", "VWI"},
	{xop9 | 0x92, 0, modRMTest{}, "vprotd", "VWH~"},
	{xop9 | 0x93, 0, modRMTest{}, "vprotq", "VWH~"},
}

// systemNames holds the operations that are 0F 01 and one more byte, from C0 on.
const systemNames = "enclv vmcall vmlaunch vmresume vmxoff pconfig wrmsrns - - - clac stac - - - encls " +
	"- - - - vmfunc - - enclu vmrun vmmcall vmload vmsave stgi clgi skinit invlpga " +
	"- - - - - - - - serialize - - - - - rdpkru wrpkru - - - - - - - - - - monitorx mwaitx clzero rdpru invlpgb tlbsync"

func (r *reading) fromGaps() (statement, bool) {
	g, ok := r.findGap()
	if !ok {
		return statement{}, false
	}
	s := statement{name: g.name}
	wide := r.rex&rexW != 0
	switch stem, sized := strings.CutSuffix(g.name, "?"); {
	case sized && wide:
		s.name = stem + "q"
	case sized:
		s.name = stem + "d"
	case stem == "vzero":
		s.name += [2]string{"upper", "all"}[r.vectorLength]
	}
	for _, letter := range []byte(g.operands) {
		if n := len(s.operands); letter != '~' {
			s.operands = append(s.operands, r.gapOperand(letter))
		} else if wide {
			s.operands[n-2], s.operands[n-1] = s.operands[n-1], s.operands[n-2]
		}
	}
	s.attName = s.name
	isAMX := strings.Contains(g.name, "tile") || g.operands == "TUX"
	return s, !isAMX || r.isValidAMX(g)
}

// isValidAMX checks the fields that AMX reserves. It has only eight registers.
func (r *reading) isValidAMX(g gap) bool {
	if g.operands == "TUX" && (r.second > 7 || r.rex&rexB != 0) || g.operands != "TUX" && r.second != 0 {
		return false
	}
	return r.vectorLength == 0 && r.rex&rexW == 0 && (r.rex&rexR == 0 || !strings.Contains(g.operands, "T"))
}

func (r *reading) findGap() (gap, bool) {
	if r.evex {
		return gap{}, false
	}
	prefix, modRM := r.prefixes&(operandSize|repeat|repeatNot), r.window[r.modRM]
	for i := range gaps {
		g := &gaps[i]
		if g.opcode == r.opcode && g.prefix == prefix && modRM&g.modRM.mask == g.modRM.value && (!g.modRM.memory || r.mod() != 3) {
			return *g, true
		}
	}
	switch low := byte(r.opcode); {
	case r.opcode == gap0F01 && prefix == 0 && r.mod() == 3:
		name := strings.Fields(systemNames)[modRM&63]
		return gap{name: name}, name != "-"
	case r.opcode == gap0F01 && prefix == repeat && modRM&^2 == 0xe8:
		return gap{name: [2]string{"setssbsy", "saveprevssp"}[modRM>>1&1]}, true
	case r.opcode&^0xff == vex3 && prefix == operandSize && (low&0xfc == 0x5c || low&0xe8 == 0x68):
		return fma4(low), r.vectorLength == 0 || low < 0x60 || low&2 == 0
	}
	return gap{}, false
}

// fma4 describes AMD's four-operand multiply-add, which libm still has.
func fma4(opcode byte) gap {
	if opcode < 0x60 {
		return gap{name: [2]string{"vfmaddsub", "vfmsubadd"}[opcode>>1&1] + [2]string{"ps", "pd"}[opcode&1], operands: "VHWL~"}
	}
	name := [4]string{"vfmadd", "vfmsub", "vfnmadd", "vfnmsub"}[opcode>>3&2|opcode>>2&1]
	return gap{name: name + [4]string{"ps", "pd", "ss", "sd"}[opcode&3], operands: [4]string{"VHWL~", "VHWL~", "VHSL~", "VHDL~"}[opcode&3]}
}

func (r *reading) gapOperand(letter byte) operand {
	first := x86asm.X0 + 32*x86asm.Reg(r.vectorLength)
	size := vectorBytes(first)
	switch {
	case letter == 'Q' || letter == 'R' || (letter == 'G' || letter == 'E') && r.rex&rexW != 0:
		first, size = x86asm.RAX, 8
	case letter == 'G' || letter == 'E':
		first, size = x86asm.EAX, 4
	case letter == 'S':
		size = 4
	case letter == 'D':
		size = 8
	case letter == 'M':
		size = 0
	}
	modRM, last := r.window[r.modRM], r.window[r.length-1]
	switch {
	case letter == 'I':
		return immediate(int64(last), 1)
	case letter == 'T':
		return tile(modRM >> 3)
	case letter == 'U':
		return tile(modRM)
	case letter == 'X':
		return tile(r.second)
	case letter == 'L':
		return operand{register: first + x86asm.Reg(last>>4)}
	case letter == 'H':
		return operand{register: first + x86asm.Reg(r.second)}
	case letter == 'G' || letter == 'Q' || letter == 'V':
		return operand{register: first + r.extend(modRM>>3, rexR)}
	case r.mod() == 3:
		return operand{register: first + r.extend(modRM, rexB)}
	}
	return r.memory(size)
}
