package x86

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// APX adds few operations. It gives old ones sixteen more registers, through REX2 or EVEX, and in
// EVEX's map 4 a separate destination. So an instruction is encoded as it was before APX, read as that, and amended.

// isAPX is for an instruction whose prefixes have been read.
func (r *reading) isAPX() bool {
	if !r.evex {
		return r.code[r.body] == 0xd5
	}
	hasUpperRegister := r.rex&(rexB4|rexX4) != 0 || r.rex&rexR4 != 0 && r.makesInteger()
	return r.opcode&^0xff == promotedMap || r.wasVEX() || hasUpperRegister
}

// wasVEX reports whether an opcode had only a VEX form before APX: kmov, the BMI operations, and AMX's loads and stores.
func (r *reading) wasVEX() bool {
	return r.opcode&^3 == vex1|0x90 || r.isBMI() || r.opcode == vex3|0xf0 || r.opcode >= vex2|0x49 && r.opcode <= vex2|0x4b
}

func (r *reading) isBMI() bool { return r.opcode >= vex2|0xf2 && r.opcode <= vex2|0xf7 }

// makesInteger finds the vector operations whose reg field names a general register.
func (r *reading) makesInteger() bool {
	isScalar := r.opcode&^0xff == vex1 && r.prefixes&(repeat|repeatNot) != 0
	return r.opcode == vex1|0xc5 || isScalar && strings.IndexByte("\x2c\x2d\x6c\x6d\x78\x79", byte(r.opcode)) >= 0
}

func (r *reading) fromAPX() (statement, bool) {
	if r.opcode == jumpAbsolute {
		target := operand{kind: immediateOperand, value: int64(r.window.signedAt(r.immediate, 8))}
		return statement{name: "jmpabs", attName: "jmpabs", operands: []operand{target}}, true
	}
	// To find the operands that are one of r16 to r31, read the instruction twice: as it is, and with REX's bit flipped for
	// each register field that has its fifth bit set. Those operands then differ.
	s, ok := readStatement(r.beforeAPX(0))
	other, _ := readStatement(r.beforeAPX(r.rex >> 4 & (rexR | rexB)))
	if !ok || len(other.operands) != len(s.operands) {
		return s, false
	}
	for i := range s.operands {
		if o := &s.operands[i]; o.kind == memoryOperand {
			own := r.memory(0)
			if o.marked, o.upper = own.marked, own.upper; vectorBytes(o.index) == 0 {
				o.index, o.upperIndex = own.index, own.upperIndex
			}
		} else {
			o.upper = generalBytes(o.register) != 0 && o.register != other.operands[i].register
		}
	}
	switch {
	case r.opcode&^0xff == promotedMap:
		ok = r.amendPromoted(&s)
	case r.wasVEX():
		r.amendVEX(&s)
	case r.evex && r.rex&rexB4 != 0 && r.mod() == 3: // disassemblers differ on what this bit does to a vector register
		ok = !r.makesInteger() && slices.ContainsFunc(s.operands, func(o operand) bool { return o.upper })
	case r.opcode&^0xf == 0x50 && r.rex&rexW != 0: // a hint that the push and its pop are paired
		s.rename([2]string{"pushp", "popp"}[r.opcode>>3&1])
	}
	return s, ok
}

// beforeAPX encodes the instruction without what APX adds, and with some bits of REX flipped. It returns nil if it cannot.
func (r *reading) beforeAPX(flip byte) []byte {
	code, w, rex := slices.Clone(r.code[:r.body]), r.code[r.body:], r.rex&0xf^flip
	switch {
	case !r.evex && (r.opcode&^0xf == 0xa0 || r.opcode&^0xf == 0xe0):
		return nil
	case !r.evex && r.opcode >= map0F:
		return append(append(code, 0x40|rex, 0x0f), w[2:]...)
	case !r.evex:
		return append(append(code, 0x40|rex), w[2:]...)
	case r.rex&rexX4 != 0 && r.mod() == 3:
		return nil
	case r.wasVEX():
		return append(append(code, 0xc4, ^rex<<5|w[1]&7, w[2]&^4|r.vectorLength<<2), w[4:]...)
	case r.opcode&^0xff != promotedMap:
		first := ^rex<<5 | w[1]&0x17
		if r.makesInteger() {
			first |= 0x10
		}
		return append(append(code, 0x62, first, w[2]|4), w[3:]...)
	}
	prefix, opcode := r.legacyOpcode()
	if opcode == "" || r.vectorLength != 0 {
		return nil
	} else if r.prefixes&operandSize != 0 {
		code = append(code, 0x66)
	}
	return slices.Concat(code, []byte(prefix), []byte{0x40 | rex}, []byte(opcode), w[5:])
}

// legacyOpcode returns what goes before and after REX, for an operation of map 4.
func (r *reading) legacyOpcode() (prefix, opcode string) {
	low := byte(r.opcode)
	after := func(escape string, last byte) string { return escape + string([]byte{last}) }
	switch {
	case low>>4 == 4 && r.prefixes&repeatNot != 0: // setcc
		return "", after("\x0f", low+0x50)
	case low == 0x66 && r.prefixes&repeat != 0:
		return "\xf3", "\x0f\x38\xf6"
	case r.prefixes&(repeat|repeatNot) != 0:
	case keepsItsOpcode(low):
		return "", after("", low)
	case low>>4 == 4: // cmovcc
		return "", after("\x0f", low)
	case low == 0x24, low == 0x2c, low == 0xa5, low == 0xad, low == 0xaf: // shld, shrd, imul
		return "", after("\x0f", low|0x80)
	case low == 0x88: // popcnt
		return "\xf3", "\x0f\xb8"
	case low&^1 == 0xf4: // tzcnt, lzcnt
		return "\xf3", after("\x0f", low-0x38)
	case low&^1 == 0x60, low == 0x66: // movbe, adcx
		return "", after("\x0f\x38", low+0x90)
	case low&^1 == 0xf0: // crc32
		return "\xf2", after("\x0f\x38", low)
	}
	return "", ""
}

// secondOperand is the register in vvvv.
func (r *reading) secondOperand(size int) operand {
	first := [...]x86asm.Reg{1: x86asm.AL, 2: x86asm.AX, 4: x86asm.EAX, 8: x86asm.RAX}[size]
	if size == 1 && r.second >= 4 {
		first += 4 // past ah to bh
	}
	return operand{register: first + x86asm.Reg(r.second), upper: r.code[r.body+3]&lowSecond == 0}
}

func (r *reading) amendVEX(s *statement) {
	last := r.code[r.body+3]
	if last&noFlags != 0 {
		s.prefixes += "{nf} "
	}
	// vvvv is the destination of blsr and its like, the first source of andn, mulx, pdep and pext, and else a count.
	at := len(s.operands) - 1
	if hasAnyPrefix(s.name, "bls") {
		at = 0
	} else if hasAnyPrefix(s.name, "andn mulx pdep pext") {
		at = 1
	}
	if r.isBMI() {
		s.operands[at].upper = last&lowSecond == 0
	}
}

func (r *reading) amendPromoted(s *statement) bool {
	last, low := r.code[r.body+3], byte(r.opcode)
	isNew, keepsFlags := last&newDestination != 0, last&noFlags != 0
	size := s.operands[0].size
	if s.operands[0].kind == registerOperand {
		size = generalBytes(s.operands[0].register)
	}
	switch {
	case size > 8:
		return false
	case s.name == "cmp" || s.name == "test":
		r.makeConditional(s)
		return !isNew
	case s.name == "push" || s.name == "pop":
		s.rename(s.name + [2]string{"2", "2p"}[r.rex&rexW/rexW])
		s.operands = slices.Insert(s.operands, 0, r.secondOperand(8))
		return isNew && r.mod() == 3 && size == 8
	case s.indirect, keepsFlags && strings.HasPrefix(s.name, "set"):
		return false
	case isNew && strings.HasPrefix(s.name, "set"):
		s.rename("setzu" + s.name[3:])
		isNew = false
	case isNew && low&^2 == 0x69:
		s.rename("imulzu")
		isNew = false
	case strings.HasPrefix(s.name, "cmov") && (keepsFlags || !isNew): // these do not fault where the condition is false
		if s.rename("cf" + s.name); keepsFlags && !isNew {
			slices.Reverse(s.operands)
		}
		keepsFlags = false
	}
	if keepsFlags {
		s.prefixes += "{nf} "
	}
	if isNew {
		s.attName, s.operands = s.name, slices.Insert(s.operands, 0, r.secondOperand(size))
	}
	return true
}

// makeConditional reads the condition under which a comparison is made, and the flags that are set where it is not.
func (r *reading) makeConditional(s *statement) {
	condition := strings.Fields("o no b ae e ne be a s ns t f l ge le g")[r.code[r.body+3]&15]
	var set []string
	for i, flag := range [...]string{"of", "sf", "zf", "cf"} {
		if r.second&(8>>i) == 0 {
			set = append(set, flag)
		}
	}
	name, flags := "c"+s.name+condition, " {dfv="+strings.Join(set, ",")+"}"
	s.name, s.attName = name+flags, name+s.attName[len(s.name):]+flags
}

func (s *statement) rename(name string) { s.name, s.attName = name, name }

// appendExtended writes, if upper, the general register sixteen above r.
func appendExtended(b []byte, r x86asm.Reg, upper bool) []byte {
	if !upper {
		return appendRegister(b, r)
	}
	number := (r - x86asm.AX) % 16
	if r < x86asm.SPB {
		number = r - x86asm.AL
	} else if r < x86asm.AX {
		number = r - x86asm.SPB + 4
	}
	return append(strconv.AppendUint(append(b, 'r'), 16+uint64(number), 10), [...]string{1: "b", 2: "w", 4: "d", 8: ""}[generalBytes(r)]...)
}
