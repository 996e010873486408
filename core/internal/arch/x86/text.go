package x86

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"golang.org/x/arch/x86/x86asm"

	"github.com/elfwright/elfwright/core/isa"
)

// statement is an instruction ready to be written in either syntax.
type statement struct {
	prefixes string
	name     string
	attName  string
	operands []operand // in Intel's order
	// mask, zeroing and rounding are the decorations of AVX-512.
	mask     x86asm.Reg
	zeroing  bool
	rounding string
	indirect bool // a branch through its operand
}

type operandKind uint8

const (
	registerOperand operandKind = iota
	immediateOperand
	memoryOperand
	targetOperand
	// tileOperand is one of AMX's registers, which x/arch lacks. Its number is in value.
	tileOperand
)

type operand struct {
	kind operandKind
	// register is a memory operand's base, and value its displacement.
	register, segment, index x86asm.Reg
	upper, upperIndex        bool // register, or index, stands for APX's that is sixteen above it
	scale                    uint8
	value                    int64
	negative                 bool // value is signed, and below zero
	marked                   bool // value is left to a DistanceMark
	size                     int  // the bytes that a memory operand reaches, or 0
	broadcast                int  // how many times they are repeated, or 0
}

// Blank implements isa.Printer. It replaces a displacement from a register by 1 and not by 0, since a displacement of 0 is not written.
func (Arch) Blank(code []byte, in isa.Instruction) int64 {
	if in.Use != isa.NoField || in.Len < 3 {
		clear(code[in.Position/8:][:in.Width/8])
		return 0
	}
	var spare window
	var e encoding
	w := windowOn(code[:cap(code)], &spare)
	if !e.parse(w, len(code)) || !e.hasMarkedDisplacement(w) {
		return 0
	}
	size := 3*(w[e.modRM&31]>>6) - 2
	displacement := int64(w.signedAt(e.immediate-size, size))
	if displacement != 0 && size == 1 {
		code[e.immediate-1] = 1
	} else if displacement != 0 {
		binary.LittleEndian.PutUint32(code[e.immediate-4:], 1)
	}
	return displacement
}

// hasMarkedDisplacement leaves vector instructions out, since EVEX scales a short displacement.
func (e *encoding) hasMarkedDisplacement(w *window) bool {
	mod := w[e.modRM&31] >> 6
	return e.modRM != 0 && e.opcode < vector && (mod == 1 || mod == 2)
}

// Text implements isa.Printer. x/arch names the operation and its operands. They are written out
// here, because its own printers predate today's objdump and cannot serve the instructions it lacks.
func (Arch) Text(code []byte, _ isa.Instruction, syntax isa.Syntax) string {
	s, ok := readStatement(code)
	if !ok {
		return ""
	}
	var text [96]byte
	return string(s.appendTo(text[:0], syntax))
}

func readStatement(code []byte) (statement, bool) {
	r := reading{code: code}
	copy(r.window[:], code)
	if !r.parse(&r.window, len(code)) {
		return statement{}, false
	}
	r.readPrefixes()
	if form, ok := r.findEVEXForm(); ok && (r.mod() == 3 || !r.wasVEX()) {
		return r.fromEVEXForm(form)
	} else if r.isAPX() {
		return r.fromAPX()
	} else if s, ok := r.fromGaps(); ok {
		return s, true
	}
	return r.fromLibrary()
}

// appendTo writes the statement. AT&T lists the operands in the reverse of Intel's order.
func (s *statement) appendTo(b []byte, syntax isa.Syntax) []byte {
	name, sigil := s.name, ""
	if syntax == isa.ATT {
		name, sigil = s.attName, "%"
	}
	b = append(append(b, s.prefixes...), name...)
	isReversed, separator := syntax == isa.ATT && s.name != "enter", byte(' ')
	for k := range s.operands {
		i := k
		if isReversed {
			i = len(s.operands) - 1 - k
		}
		hasRounding := s.rounding != "" && i == s.lastVector()
		if b, separator = append(b, separator), ','; hasRounding && isReversed {
			b = append(append(b, s.rounding...), ',')
		} else if s.indirect && syntax == isa.ATT {
			b = append(b, '*')
		}
		if syntax == isa.ATT {
			b = s.operands[i].appendATT(b)
		} else {
			b = s.operands[i].appendIntel(b)
		}
		if i == 0 && s.mask != 0 {
			b = append(b, s.masking(sigil)...)
		}
		if hasRounding && !isReversed {
			b = append(append(b, ','), s.rounding...)
		}
	}
	return b
}

func (s *statement) masking(sigil string) string {
	text := "{" + sigil + registerName(s.mask) + "}"
	if s.zeroing {
		text += "{z}"
	}
	return text
}

// lastVector finds the operand that the rounding mode follows, in Intel's order.
func (s *statement) lastVector() int {
	at := len(s.operands) - 1
	for at > 0 && vectorBytes(s.operands[at].register) == 0 {
		at--
	}
	return at
}

func (o *operand) appendATT(b []byte) []byte {
	switch o.kind {
	case registerOperand:
		return appendExtended(append(b, '%'), o.register, o.upper)
	case immediateOperand:
		return o.appendNumber(append(b, '$'))
	case targetOperand:
		return append(b, isa.TargetMark...)
	case tileOperand:
		return append(append(b, "%tmm"...), '0'+byte(o.value))
	}
	if o.segment != 0 {
		b = append(appendRegister(append(b, '%'), o.segment), ':')
	}
	if o.value != 0 || o.register == 0 || o.isRelative() {
		b = o.appendNumber(b)
	}
	if o.register != 0 || o.index != 0 {
		if b = append(b, '('); o.register != 0 {
			b = appendExtended(append(b, '%'), o.register, o.upper)
		}
		if o.index != 0 {
			b = append(appendExtended(append(b, ",%"...), o.index, o.upperIndex), ',', '0'+o.scale)
		}
		b = append(b, ')')
	}
	return append(b, o.broadcasting()...)
}

func (o *operand) appendIntel(b []byte) []byte {
	switch o.kind {
	case registerOperand:
		return appendExtended(b, o.register, o.upper)
	case immediateOperand:
		return o.appendNumber(b)
	case targetOperand:
		return append(b, isa.TargetMark...)
	case tileOperand:
		return append(append(b, "tmm"...), '0'+byte(o.value))
	}
	if b = append(b, sizeName(o.size)...); o.segment != 0 {
		b = append(appendRegister(b, o.segment), ':')
	}
	if b = append(b, '['); o.register != 0 {
		b = append(appendExtended(b, o.register, o.upper), '+')
	}
	if o.index != 0 {
		b = append(appendExtended(b, o.index, o.upperIndex), '*', '0'+o.scale, '+')
	}
	hasNumber := o.value != 0 || o.register|o.index == 0 || o.isRelative()
	if !hasNumber || o.negative && !o.isRelative() {
		b = bytes.TrimSuffix(b, []byte("+"))
	}
	if hasNumber {
		b = o.appendNumber(b)
	}
	return append(append(b, ']'), o.broadcasting()...)
}

func (o *operand) isRelative() bool { return o.register == x86asm.RIP || o.register == x86asm.EIP }

func (o *operand) appendNumber(b []byte) []byte {
	switch {
	case o.isRelative() || o.marked:
		return append(b, isa.DistanceMark...)
	case o.negative:
		return strconv.AppendUint(append(b, "-0x"...), uint64(-o.value), 16)
	}
	return strconv.AppendUint(append(b, "0x"...), uint64(o.value), 16)
}

func (o *operand) broadcasting() string {
	if o.broadcast == 0 {
		return ""
	}
	return "{1to" + strconv.Itoa(o.broadcast) + "}"
}

func sizeName(size int) string {
	names := [...]string{1: "byte", 2: "word", 4: "dword", 6: "fword", 8: "qword", 10: "tbyte", 16: "xmmword", 32: "ymmword", 64: "zmmword"}
	if size >= len(names) || names[size] == "" {
		return ""
	}
	return names[size] + " ptr "
}

func appendRegister(b []byte, r x86asm.Reg) []byte {
	number := func(stem string, n x86asm.Reg) []byte { return strconv.AppendUint(append(b, stem...), uint64(n), 10) }
	switch {
	case r >= x86asm.SPB && r <= x86asm.DIB:
		return append(b, [...]string{"spl", "bpl", "sil", "dil"}[r-x86asm.SPB]...)
	case r >= x86asm.R8L && r <= x86asm.R15L:
		return append(number("r", r-x86asm.R8L+8), 'd')
	case r >= x86asm.F0 && r <= x86asm.F7:
		return append(number("st(", r-x86asm.F0), ')')
	case r >= x86asm.M0 && r <= x86asm.M7:
		return number("mm", r-x86asm.M0)
	case vectorBytes(r) != 0:
		return number([...]string{"xmm", "ymm", "zmm"}[(r-x86asm.X0)/32], (r-x86asm.X0)%32)
	}
	for _, letter := range []byte(r.String()) {
		b = append(b, letter|0x20) // a digit has this bit too
	}
	return b
}

func registerName(r x86asm.Reg) string { return string(appendRegister(nil, r)) }

// vectorBytes returns the size of a vector register, and 0 for any other.
func vectorBytes(r x86asm.Reg) int {
	if r < x86asm.X0 || r > x86asm.Z31 {
		return 0
	}
	return 16 << ((r - x86asm.X0) / 32)
}

// generalBytes returns the size of a general register, and 0 for any other.
func generalBytes(r x86asm.Reg) int {
	switch {
	case r == 0 || r > x86asm.R15:
		return 0
	case r < x86asm.AX:
		return 1
	}
	return 2 << ((r - x86asm.AX) / 16)
}
