package x86

import "github.com/elfwright/elfwright/core/isa"

// NeedOfFlags says what the instruction at the start of code, which is not empty, does with the status flags that it finds.
// It errs towards isa.Reads. Only one that sets all six overwrites them.
func NeedOfFlags(code []byte) isa.Need {
	// The opcodes of nine instructions in ten need no parsing.
	opcode := code[0]
	if opcode&0xf0 == 0x40 && len(code) > 1 {
		opcode = code[1]
	}
	switch {
	// MOV, LEA, PUSH, POP, CALL, JMP
	case opcode-0x88 < 6, opcode&0xf0 == 0x50, opcode&0xf8 == 0xb8, opcode&^1 == 0xc6, opcode&^1 == 0xe8, opcode == 0xeb:
		return isa.Ignores
	case opcode&^1 == 0x84, opcode&0xf4 == 0x30: // TEST, XOR, CMP
		return isa.Overwrites
	}
	var spare window
	w := windowOn(code, &spare)
	var e encoding
	if !e.parse(w, len(code)) {
		return isa.Reads
	}
	const adc, sbb, rcl, rcr, negate = 2, 3, 2, 3, 3
	operation := e.extension(w)
	switch op := e.opcode; {
	case op < 0x40:
		operation = byte(op >> 3)
		fallthrough
	case op >= 0x80 && op <= 0x83:
		if operation == adc || operation == sbb {
			return isa.Reads
		}
		return isa.Overwrites
	case op == 0x84, op == 0x85, op == 0xa8, op == 0xa9, op&^1 == 0xf6 && (operation == 0 || operation == negate), // TEST, NEG
		op&^vector&^1 == map0F|0x2e: // UCOMISS, COMISS
		return isa.Overwrites
	case op&^0xf == 0x70, op&^0x1f == map0F|0x80, op&^0xf == map0F|0x40, // Jcc, SETcc, CMOVcc
		(op&^1 == 0xc0 || op&^3 == 0xd0) && (operation == rcl || operation == rcr),
		op == 0x9c, op == 0x9f, op == 0xf5, op&^1 == 0xe0, // PUSHF, LAHF, CMC, LOOPcc
		op&^1 == 0xda && w[e.modRM&31]&0xe0 == 0xc0,   // FCMOVcc
		op == map0F38|0xf6, op&^0xff == vector|mapAPX: // ADCX, ADOX; APX's conditional forms
		return isa.Reads
	}
	return isa.Ignores
}
