package x86

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// respell turns the names of Intel's manual into those that assemblers use.
func (r *reading) respell(s *statement, inst *x86asm.Inst) {
	switch inst.Op {
	case x86asm.MOV:
		if r.shape == 'o' && r.prefixes&addressSize == 0 || r.shape == 'v' && r.rex&rexW != 0 {
			s.name = "movabs"
		}
	case x86asm.JMP, x86asm.CALL, x86asm.LJMP, x86asm.LCALL:
		s.indirect = r.modRM != 0
		if s.name[0] == 'l' { // a selector follows the address
			s.operands[0].size = inst.DataSize/8 + 2
		}
	case x86asm.LEA:
		s.operands[1].size = 0
	case x86asm.PUSHF, x86asm.POPF, x86asm.IRET:
		s.name += "w"
	case x86asm.ICEBP:
		s.name = "int1"
	case x86asm.INT:
		if r.opcode == 0xcc {
			s.name, s.operands = "int3", nil
		}
	}
	s.namePredicate()
	if s.attName = r.attName(s, inst); s.attName == "" {
		s.attName = s.name
	}
	switch inst.Op {
	case x86asm.LRET:
		s.name = "retf" + strings.TrimPrefix(s.attName, "lret")
	case x86asm.LJMP, x86asm.LCALL:
		s.name = s.name[1:]
	case x86asm.SYSRET, x86asm.SYSEXIT, x86asm.PUSH, x86asm.POP, x86asm.RET:
		s.name = s.attName
	}
}

// namePredicate moves a vector comparison's immediate into its name.
func (s *statement) namePredicate() {
	const floating = "eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true " +
		"eq_os lt_oq le_oq unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us"
	stem, kind, _ := strings.Cut(s.name, "cmp")
	last := len(s.operands) - 1
	if kind == "" || last < 2 || s.operands[last].kind != immediateOperand || strings.Contains(kind, "str") {
		return
	}
	names := strings.Fields(floating)
	switch stem {
	case "":
		names = names[:8]
	case "vp":
		names = []string{"eq", "lt", "le", "", "neq", "nlt", "nle"}
	}
	if i := uint64(s.operands[last].value); i < uint64(len(names)) && names[i] != "" {
		s.name, s.operands = stem+"cmp"+names[i]+kind, s.operands[:last]
	}
}

func suffix(size int) string {
	if size > 8 {
		return ""
	}
	return [9]string{1: "b", 2: "w", 4: "l", 8: "q"}[size]
}

// attName returns "" where it equals Intel's. As in objdump, a size is added only where no
// register gives it.
func (r *reading) attName(s *statement, inst *x86asm.Inst) string {
	bytesOf := func(i int) int {
		if s.operands[i].kind == memoryOperand {
			return s.operands[i].size
		}
		return generalBytes(s.operands[i].register)
	}
	inMemory := slices.ContainsFunc(s.operands, func(o operand) bool { return o.kind == memoryOperand })
	switch inst.Op {
	case x86asm.CBW, x86asm.CWDE, x86asm.CDQE, x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		return [2][3]string{{"cbtw", "cwtl", "cltq"}, {"cwtd", "cltd", "cqto"}}[r.opcode&1][inst.DataSize/32]
	case x86asm.IRETD:
		return "iretl"
	case x86asm.LRET, x86asm.SYSRET, x86asm.SYSEXIT:
		if inst.DataSize != 32 && (inst.DataSize == 64 || inst.Op == x86asm.LRET) {
			return s.name + suffix(inst.DataSize/8)
		}
	case x86asm.LJMP, x86asm.LCALL:
		return s.name + suffix(inst.DataSize/8)
	case x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD:
		if bytesOf(0) > bytesOf(1) {
			return s.name[:4] + suffix(bytesOf(1)) + suffix(bytesOf(0))
		}
	case x86asm.CRC32:
		return s.name + suffix(bytesOf(1))
	case x86asm.PUSH, x86asm.POP, x86asm.RET:
		if inst.DataSize == 16 {
			return s.name + "w"
		}
	case x86asm.ROL, x86asm.ROR, x86asm.RCL, x86asm.RCR, x86asm.SHL, x86asm.SHR, x86asm.SAR,
		x86asm.CVTSI2SD, x86asm.CVTSI2SS, x86asm.VCVTSI2SD, x86asm.VCVTSI2SS, x86asm.VCVTUSI2SD, x86asm.VCVTUSI2SS:
		if inMemory {
			return s.name + suffix(inst.MemBytes)
		}
	case x86asm.ADD, x86asm.OR, x86asm.ADC, x86asm.SBB, x86asm.AND, x86asm.SUB, x86asm.XOR, x86asm.CMP, x86asm.TEST,
		x86asm.MOV, x86asm.INC, x86asm.DEC, x86asm.NOT, x86asm.NEG, x86asm.MUL, x86asm.IMUL, x86asm.DIV, x86asm.IDIV,
		x86asm.BT, x86asm.BTC, x86asm.BTR, x86asm.BTS, x86asm.NOP:
		if inMemory && !slices.ContainsFunc(s.operands, func(o operand) bool { return o.kind == registerOperand }) {
			return s.name + suffix(inst.MemBytes)
		}
	}
	switch {
	case r.opcode&^7 == 0xd8:
		return r.attFloatName(s.name, inst.MemBytes)
	case r.opcode&vector != 0 && inMemory && !inst.Broadcast:
		return r.attVectorName(s)
	}
	return ""
}

func (r *reading) attFloatName(name string, size int) string {
	switch {
	case r.mod() == 3 && r.opcode&^2 == 0xdc && hasAnyPrefix(name, "fsub fdiv"):
		// AT&T's assembler swapped these mnemonics by mistake, and every other has followed it.
		if rest, ok := strings.CutPrefix(name[4:], "r"); ok {
			return name[:4] + rest
		}
		return name[:4] + "r" + name[4:]
	case r.mod() == 3 || size > 10 || hasAnyPrefix(name, "fb fn fldcw fldenv frstor"):
		return ""
	case strings.HasPrefix(name, "fi"):
		return name + [11]string{2: "s", 4: "l", 8: "ll"}[size]
	}
	return name + [11]string{4: "s", 8: "l", 10: "t"}[size]
}

// attVectorName adds a suffix for the size of the memory operand, where the destination register does not imply it.
func (r *reading) attVectorName(s *statement) string {
	narrows := hasAnyPrefix(s.name, "vcvtpd2ps vcvtpd2dq vcvtpd2udq vcvttpd2dq vcvttpd2udq vcvtqq2ps vcvtuqq2ps vcvtneps2bf16 vcvtph2bf8")
	if narrows && r.vectorLength < 2 || strings.HasPrefix(s.name, "vfpclassp") || s.name == "vfpclassbf16" {
		return s.name + [4]string{"x", "y", "z"}[r.vectorLength]
	}
	return ""
}
