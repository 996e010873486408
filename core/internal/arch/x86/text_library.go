package x86

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// fromLibrary reads an instruction with x/arch, and corrects what that gets wrong.
func (r *reading) fromLibrary() (statement, bool) {
	code := r.code
	if r.evex && r.opcode > promotedMap|0xff { // x/arch would take the later maps for the first three
		return statement{}, false
	} else if r.opcode&vector != 0 { // x/arch knows VEX only as the first byte
		code = code[r.body:]
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Op == 0 || inst.Len != len(code) || r.hasUnreadPrefix(&inst) {
		return statement{}, false
	}
	if r.evex && r.window[r.body+3]&0x10 != 0 && !inst.Broadcast && !inst.SAE { // it has ignored EVEX.b
		return statement{}, false
	}
	if (inst.Op == x86asm.MOVLPD || inst.Op == x86asm.MOVHPD) && r.mod() == 3 || inst.Op == x86asm.RDRAND && inst.Args[0] == nil {
		return statement{}, false
	}
	if r.opcode == 0xdb && r.extension(&r.window)&5 == 5 || r.opcode == 0xdf && r.extension(&r.window)&5 == 4 {
		inst.MemBytes = 10
	}
	name, _, _ := strings.Cut(strings.ToLower(inst.Op.String()), "_")
	s := statement{name: name, prefixes: r.prefixText(&inst), operands: make([]operand, 0, 2)}
	if isString(inst.Op) {
		s.attName = s.name
		if stem, ok := strings.CutSuffix(name, "d"); ok {
			s.attName = stem + "l"
		}
		return s, true
	}
	for _, arg := range inst.Args {
		switch arg := arg.(type) {
		case x86asm.Reg:
			s.operands = append(s.operands, operand{register: arg})
		case x86asm.Mem:
			s.operands = append(s.operands, r.libraryMemory(&inst, arg))
		case x86asm.Imm:
			s.operands = append(s.operands, immediate(int64(arg), operationBytes(&inst)))
		case x86asm.Rel:
			s.operands = append(s.operands, operand{kind: targetOperand})
		}
	}
	if r.opcode&vector != 0 {
		r.correctVector(&s, &inst)
	}
	r.respell(&s, &inst)
	return s, true
}

// hasUnreadPrefix finds the instructions that a prefix has turned into one that x/arch does not
// know: it skips the prefix and names the old one.
func (r *reading) hasUnreadPrefix(inst *x86asm.Inst) bool {
	if r.opcode&vector != 0 || r.opcode < map0F || r.shape == 'J' || inst.Op == x86asm.NOP {
		return false
	}
	locked := slices.Contains(r.code[:r.body], 0xf0)
	return slices.ContainsFunc(inst.Prefix[:r.body], func(p x86asm.Prefix) bool {
		return p&x86asm.PrefixImplicit == 0 && byte(p)|1 == 0xf3 && !locked
	})
}

func (r *reading) prefixText(inst *x86asm.Inst) (text string) {
	for i, b := range r.code[:r.body] {
		if r.opcode&vector != 0 {
			break
		}
		implicit := inst.Prefix[i]&x86asm.PrefixImplicit != 0
		switch {
		case b == 0xf0:
			text += "lock "
		case b == 0x3e && (inst.Op == x86asm.JMP || inst.Op == x86asm.CALL):
			text += "notrack "
		case b == 0x2e:
			text += "cs "
		case b == 0x3e:
			text += "ds "
		case b&^1 == 0x64 && (isString(inst.Op) || r.shape != 'o' && (r.modRM == 0 || r.mod() == 3)):
			text += registerName(r.segment) + " "
		case b == 0x67 && (isString(inst.Op) || inst.Op == x86asm.CALL && r.modRM == 0):
			text += "addr32 "
		case b == 0x66 && !implicit && (inst.Op == x86asm.NOP || inst.Op == x86asm.CALL || inst.Op == x86asm.LEA): // padding
			text += "data16 "
		case b|1 == 0xf3 && !implicit:
			text += repeatName(inst.Prefix[i], inst.Op) + " "
		}
	}
	return text
}

func repeatName(p x86asm.Prefix, op x86asm.Op) string {
	switch p &^ (x86asm.PrefixIgnored | x86asm.PrefixInvalid) {
	case x86asm.PrefixXACQUIRE:
		return "xacquire"
	case x86asm.PrefixXRELEASE:
		return "xrelease"
	case x86asm.PrefixBND:
		return "bnd"
	case x86asm.PrefixREPN:
		return "repne"
	}
	if name := op.String(); strings.HasPrefix(name, "CMPS") || strings.HasPrefix(name, "SCAS") {
		return "repe"
	}
	return "rep"
}

// isString is true of the operations whose operands are always rsi and rdi.
func isString(op x86asm.Op) bool {
	name := op.String()
	return op == x86asm.XLATB || strings.ContainsAny(name[len(name)-1:], "BWDQ") &&
		slices.Contains([]string{"MOVS", "CMPS", "STOS", "LODS", "SCAS", "INS", "OUTS"}, name[:len(name)-1])
}

func operationBytes(inst *x86asm.Inst) int {
	if _, ok := inst.Args[0].(x86asm.Mem); ok && inst.MemBytes != 0 {
		return inst.MemBytes
	}
	if register, _ := inst.Args[0].(x86asm.Reg); generalBytes(register) != 0 {
		return generalBytes(register)
	}
	return 8
}

func (r *reading) libraryMemory(inst *x86asm.Inst, m x86asm.Mem) operand {
	if r.modRM == 0 {
		return operand{kind: memoryOperand, segment: r.segment, value: m.Disp, size: inst.MemBytes}
	}
	o := r.memory(inst.MemBytes)
	if r.evex && r.mod() == 1 { // the displacement counts in units that only the operation knows
		o.value = m.Disp
	}
	if vectorBytes(m.Index) != 0 {
		o.index, o.size = m.Index, 4<<(r.rex&rexW/rexW) // a gather reads one element at a time
	}
	return o
}

func (r *reading) correctVector(s *statement, inst *x86asm.Inst) {
	if strings.Contains(s.name, "str") {
		s.name = strings.TrimSuffix(s.name, "64")
	}
	if !r.evex {
		if hasAnyPrefix(s.name, "vpdpbusd vpdpwssd vcvtneps2bf16") { // assemblers prefer the older, EVEX form
			s.prefixes = "{vex} "
		}
		return
	}
	if r.vectorLength == 0 && !inst.SAE { // it gives a few 128-bit conversions a wider register
		for i := range s.operands {
			if o := &s.operands[i]; vectorBytes(o.register) == 32 {
				o.register -= x86asm.Y0 - x86asm.X0
			}
		}
	}
	if mask := x86asm.Reg(r.window[r.body+3] & 7); mask != 0 {
		s.mask, s.zeroing = x86asm.K0+mask, inst.Zeroing
		if i := slices.Index(s.operands[1:], operand{register: s.mask}); i >= 0 {
			s.operands = slices.Delete(s.operands, i+1, i+2)
		}
	}
	if inst.SAE {
		s.rounding = roundingModes[inst.Rounding&3]
		const neverRound = "vcvtt vcmp vmax vmin vcom vucom vget vrange vreduce vrndscale vfixup " +
			"vcvtps2pd vcvtss2sd vcvtph vcvtps2ph vexp2 vrcp28 vrsqrt28"
		if hasAnyPrefix(s.name, neverRound) {
			s.rounding = "{sae}"
		}
	}
	for i := range s.operands {
		if o := &s.operands[i]; o.kind == memoryOperand && inst.Broadcast {
			o.broadcast = 16 << r.vectorLength / o.size
			if o.size == 4 && hasAnyPrefix(s.name, "vcvtdq2pd vcvtudq2pd vcvtps2pd vcvtps2qq vcvtps2uqq vcvttps2qq vcvttps2uqq") {
				o.broadcast /= 2 // these widen each element
			}
		}
	}
}

func hasAnyPrefix(name, prefixes string) bool {
	for prefix := range strings.FieldsSeq(prefixes) {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
