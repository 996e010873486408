package x86

import (
	"slices"
	"strconv"
	"strings"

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
)

type operand struct {
	kind operandKind
	// register is a memory operand's base, and value its displacement.
	register, segment, index x86asm.Reg
	scale                    uint8
	value                    int64
	negative                 bool // value is signed, and below zero
	marked                   bool // value is left to a DistanceMark
	size                     int  // the bytes that a memory operand reaches, or 0
	broadcast                int  // how many times they are repeated, or 0
}

// Blank implements isa.Printer. It leaves 1 for a displacement from a register, which differs from none.
func (Arch) Blank(code []byte, in isa.Instruction) int64 {
	if in.Use != isa.NoField || in.Len < 3 {
		clear(code[in.Position/8:][:in.Width/8])
		return 0
	}
	var w window
	var e encoding
	copy(w[:], code)
	if !e.parse(&w, len(code)) || !e.hasMarkedDisplacement(&w) {
		return 0
	}
	size := 3*(w[e.modRM&31]>>6) - 2
	displacement := int64(w.signedAt(e.immediate-size, size))
	if field := code[e.immediate-size : e.immediate]; displacement != 0 {
		clear(field)
		field[0] = 1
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
	r := reading{code: code}
	copy(r.window[:], code)
	if !r.parse(&r.window, len(code)) || !r.readPrefixes() {
		return ""
	}
	s, ok := r.fromGaps()
	if !ok {
		s, ok = r.fromLibrary()
	}
	switch {
	case !ok:
		return ""
	case syntax == isa.Intel:
		return s.intel()
	}
	return s.att()
}

func (s *statement) att() string {
	var parts []string
	for i := len(s.operands) - 1; i >= 0; i-- {
		parts = append(parts, s.operands[i].att())
	}
	if s.name == "enter" {
		parts[0], parts[1] = parts[1], parts[0]
	}
	if s.indirect {
		parts[0] = "*" + parts[0]
	}
	if s.mask != 0 {
		parts[len(parts)-1] += s.masking("%")
	}
	if s.rounding != "" {
		at := len(parts) - s.roundingPlace()
		parts = slices.Insert(parts, at, s.rounding)
	}
	return s.join(s.attName, parts)
}

func (s *statement) intel() string {
	var parts []string
	for _, o := range s.operands {
		parts = append(parts, o.intel())
	}
	if s.mask != 0 {
		parts[0] += s.masking("")
	}
	if s.rounding != "" {
		at := s.roundingPlace()
		parts = slices.Insert(parts, at, s.rounding)
	}
	return s.join(s.name, parts)
}

func (s *statement) join(name string, operands []string) string {
	if len(operands) == 0 {
		return s.prefixes + name
	}
	return s.prefixes + name + " " + strings.Join(operands, ",")
}

func (s *statement) masking(sigil string) string {
	text := "{" + sigil + registerName(s.mask) + "}"
	if s.zeroing {
		text += "{z}"
	}
	return text
}

// roundingPlace counts the operands before the rounding mode, in Intel's order: it follows the
// last vector register.
func (s *statement) roundingPlace() int {
	at := len(s.operands)
	for at > 0 && vectorBytes(s.operands[at-1].register) == 0 {
		at--
	}
	return at
}

func (o *operand) att() string {
	switch o.kind {
	case registerOperand:
		return "%" + registerName(o.register)
	case immediateOperand:
		return "$" + o.number()
	case targetOperand:
		return isa.TargetMark
	}
	var text string
	if o.segment != 0 {
		text = "%" + registerName(o.segment) + ":"
	}
	if o.value != 0 || o.register == 0 || o.isRelative() {
		text += o.number()
	}
	var inner string
	if o.register != 0 {
		inner = "%" + registerName(o.register)
	}
	if o.index != 0 {
		inner += ",%" + registerName(o.index) + "," + strconv.Itoa(int(o.scale))
	}
	if inner != "" {
		text += "(" + inner + ")"
	}
	return text + o.broadcasting()
}

func (o *operand) intel() string {
	switch o.kind {
	case registerOperand:
		return registerName(o.register)
	case immediateOperand:
		return o.number()
	case targetOperand:
		return isa.TargetMark
	}
	text := sizeName(o.size)
	if o.segment != 0 {
		text += registerName(o.segment) + ":"
	}
	var terms []string
	if o.register != 0 {
		terms = append(terms, registerName(o.register))
	}
	if o.index != 0 {
		terms = append(terms, registerName(o.index)+"*"+strconv.Itoa(int(o.scale)))
	}
	if o.value != 0 || len(terms) == 0 || o.isRelative() {
		terms = append(terms, o.number())
	}
	return text + "[" + strings.Replace(strings.Join(terms, "+"), "+-", "-", 1) + "]" + o.broadcasting()
}

func (o *operand) isRelative() bool { return o.register == x86asm.RIP || o.register == x86asm.EIP }

func (o *operand) number() string {
	switch {
	case o.isRelative() || o.marked:
		return isa.DistanceMark
	case o.negative:
		return "-0x" + strconv.FormatUint(uint64(-o.value), 16)
	}
	return "0x" + strconv.FormatUint(uint64(o.value), 16)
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

func registerName(r x86asm.Reg) string {
	switch {
	case r >= x86asm.SPB && r <= x86asm.DIB:
		return [...]string{"spl", "bpl", "sil", "dil"}[r-x86asm.SPB]
	case r >= x86asm.R8L && r <= x86asm.R15L:
		return "r" + strconv.Itoa(int(r-x86asm.R8L)+8) + "d"
	case r >= x86asm.F0 && r <= x86asm.F7:
		return "st(" + strconv.Itoa(int(r-x86asm.F0)) + ")"
	case r >= x86asm.M0 && r <= x86asm.M7:
		return "mm" + strconv.Itoa(int(r-x86asm.M0))
	case vectorBytes(r) != 0:
		return [...]string{"xmm", "ymm", "zmm"}[(r-x86asm.X0)/32] + strconv.Itoa(int(r-x86asm.X0)%32)
	}
	return strings.ToLower(r.String())
}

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
