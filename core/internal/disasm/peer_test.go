package disasm_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/bpf"
	"github.com/elfwright/elfwright/core/internal/arch/ppc64"
	"github.com/elfwright/elfwright/core/internal/arch/riscv"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/internal/fixture"
)

// machine says how LLVM is asked about one instruction set.
type machine struct {
	printer          isa.Printer
	triple, features string
	syntaxes         []isa.Syntax
	words            bool // llvm-objdump shows little-endian numbers, and not bytes
}

var (
	oneSyntax = []isa.Syntax{isa.ATT}
	machines  = map[string]machine{
		"x86-64":  {x86.Arch{}, "x86_64", "", []isa.Syntax{isa.ATT, isa.Intel}, false},
		"aarch64": {arm64.Arch{}, "aarch64", "+all", oneSyntax, true},
		"ppc64le": {ppc64.Arch{Order: binary.LittleEndian}, "powerpc64le", "", oneSyntax, false},
		"ppc64":   {ppc64.Arch{Order: binary.BigEndian}, "powerpc64", "", oneSyntax, false},
		"riscv64": {riscv.Arch{}, "riscv64", "+m,+a,+f,+d,+c,+v,+b,+zcb,+zicond", oneSyntax, true},
		"riscv32": {riscv.Arch{RV32: true}, "riscv32", "+m,+a,+f,+d,+c", oneSyntax, true},
		"bpfel":   {bpf.Arch{Order: binary.LittleEndian}, "bpfel", "", oneSyntax, false},
		"bpfeb":   {bpf.Arch{Order: binary.BigEndian}, "bpfeb", "", oneSyntax, false},
	}
)

// sample is an instruction as llvm-objdump sees it.
type sample struct {
	address uint64
	code    []byte
	text    string
}

// peerTarget matches an address, or for BPF a signed count of instructions, and its symbol.
var peerTarget = regexp.MustCompile(`([+-]?0x[0-9a-f]+)( <.*>)?$`)

// shapeOf drops the numbers from an instruction's operands, but keeps how long they are.
func shapeOf(text string) string {
	text, _, _ = strings.Cut(text, " <")
	shape := []byte(text)
	hexadecimal := false
	for i := max(1, strings.IndexAny(text, " \t")); i < len(shape); i++ {
		c := shape[i]
		if c >= '0' && c <= '9' || hexadecimal && c >= 'a' && c <= 'f' {
			shape[i] = '0'
		} else {
			hexadecimal = c == 'x' && shape[i-1] == '0'
		}
	}
	return string(shape)
}

// samples returns a few of each shape of the instructions that lie at multiples of stride.
func (m machine) samples(t *testing.T, path string, stride uint64) (samples []sample) {
	t.Helper()
	const perShape = 2
	// Where it finds a separate debug file, llvm-objdump lists that, which has no code.
	args := []string{"-d", "--debug-file-directory=" + t.TempDir(), path}
	if m.features != "" {
		args = append(args, "--mattr="+m.features)
	}
	shapes := map[string]int{}
	for line := range strings.Lines(fixture.Run(t, "llvm-objdump-22", args...)) {
		place, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		digits, text, _ := strings.Cut(strings.TrimSpace(rest), "\t")
		address, err := strconv.ParseUint(place, 16, 64)
		if err != nil || address%stride != 0 || text == "" || text[0] == '<' || text[0] == '.' {
			continue
		}
		shape := shapeOf(text)
		if shapes[shape]++; shapes[shape] > perShape {
			continue
		}
		code, _ := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
		if m.words {
			slices.Reverse(code)
		}
		samples = append(samples, sample{address, code, text})
	}
	return samples
}

// powerRegister matches a register as objdump names it. LLVM wants only the number.
var powerRegister = regexp.MustCompile(`\b(?:r|f|vs?|a)(\d+)\b`)

// assemble returns LLVM's own spelling and encoding of each line, or nothing for one that it rejects.
func (m machine) assemble(t *testing.T, lines []string, syntax isa.Syntax) (texts, encodings []string) {
	t.Helper()
	var source strings.Builder
	if syntax == isa.Intel {
		source.WriteString(".intel_syntax noprefix\n")
	}
	for i, line := range lines {
		line = strings.ReplaceAll(line, "data16 ", "") // LLVM neither shows nor takes this padding
		if strings.HasPrefix(m.triple, "powerpc") {
			line = powerRegister.ReplaceAllString(line, "$1")
		}
		fmt.Fprintf(&source, "line%d:\n%s\n", i, line)
	}
	path := filepath.Join(t.TempDir(), "lines.s")
	if err := os.WriteFile(path, []byte(source.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ := fixture.Command(t, "llvm-mc-22", "--show-encoding", "--triple="+m.triple, "--mattr="+m.features, path).Output()
	texts, encodings = make([]string, len(lines)), make([]string, len(lines))
	i := -1
	for line := range strings.Lines(string(out)) {
		if strings.HasPrefix(line, "line") {
			i++
		} else if text, encoding, ok := strings.Cut(line, " encoding: "); ok {
			texts[i] += strings.Join(strings.Fields(strings.TrimRight(text, "#/")), " ")
			encodings[i] += strings.NewReplacer("0x", "", ",", "", "[", "", "]", "", "\n", "").Replace(encoding)
		}
	}
	if i != len(lines)-1 {
		t.Fatalf("llvm-mc answered %d of %d lines", i+1, len(lines))
	}
	return texts, encodings
}

// compare holds our decoding of a file against LLVM's. Spellings may differ, so ours goes through
// LLVM's assembler, and must come out as the same bytes or the same text as LLVM's own.
// It returns the samples that we show as bytes, though an assembler would write just those.
func (m machine) compare(t *testing.T, samples []sample) (unknown []sample) {
	t.Helper()
	if len(samples) == 0 {
		t.Fatal("llvm-objdump found no instruction")
	}
	theirs := make([]string, len(samples))
	for i, s := range samples {
		theirs[i] = m.checkDecoding(t, s)
	}
	wantTexts, wantEncodings := m.assemble(t, theirs, isa.ATT)
	for _, syntax := range m.syntaxes {
		speller := disasm.NewSpeller(m.printer, syntax)
		ours := make([]string, len(samples))
		for i, s := range samples {
			in := m.printer.Decode(s.code, s.address)
			distance := int64(in.Target-s.address) - int64(in.Len)
			ours[i] = string(speller.Append(nil, s.code, in, distance, func(b []byte) []byte { return append(b, "target"...) }))
		}
		texts, encodings := m.assemble(t, ours, syntax)
		for i, s := range samples {
			switch {
			case wantTexts[i] == "" || wantEncodings[i] == "f0":
				// LLVM lists some encodings that it will not assemble, and lock on a line of its own.
			case syntax == isa.Intel && ambiguousInIntel.MatchString(ours[i]):
			case strings.HasPrefix(ours[i], ".byte"):
				if usual := wantEncodings[i] == hex.EncodeToString(s.code) ||
					strings.Contains(wantEncodings[i], "A"); usual && syntax == isa.ATT {
					unknown = append(unknown, s)
				}
			case encodings[i] != hex.EncodeToString(s.code) && texts[i] != wantTexts[i] && encodings[i] != wantEncodings[i]:
				t.Errorf("%x: %q, but LLVM has %q", s.code, ours[i], s.text)
			}
		}
	}
	return unknown
}

// ambiguousInIntel matches the texts to which LLVM's assembler gives another size than objdump's.
var ambiguousInIntel = regexp.MustCompile(
	`^((push|pop) [fg]s|(push|pop|retf?)w|mov ..,[c-gs]s$|iretw|v(gather|scatter)pf|(jmp|call) (dword|tbyte))`)

// exchange matches an xchg of registers, which objdump and LLVM write in opposite orders.
var exchange = regexp.MustCompile(`^(xchg.\t)(%\w+), (%\w+)$`)

// checkDecoding compares length and target, and returns LLVM's text with a label for its target.
func (m machine) checkDecoding(t *testing.T, s sample) string {
	t.Helper()
	in := m.printer.Decode(s.code, s.address)
	if in.Flow != isa.Invalid && int(in.Len) != len(s.code) {
		t.Errorf("%x (%s) has length %d", s.code, s.text, in.Len)
	}
	text, _, _ := strings.Cut(s.text, " # ")
	text = strings.TrimPrefix(strings.TrimSpace(text), "{evex}\t")
	if operands := exchange.FindStringSubmatch(text); operands != nil && len(s.code) > 1 && s.code[len(s.code)-2]&^1 == 0x86 {
		return operands[1] + operands[3] + ", " + operands[2]
	}
	target := peerTarget.FindStringSubmatch(text)
	if target == nil || in.Use == isa.NoField || !m.words && in.Use != isa.Destination || strings.HasPrefix(text, "auipc") {
		return text
	}
	ours := fmt.Sprintf("%#x", in.Target)
	if target[1][0] != '0' {
		ours = fmt.Sprintf("%+#x", int64(in.Target-s.address)/8-1)
	}
	if ours != target[1] {
		t.Errorf("%x (%s) goes to %s", s.code, s.text, ours)
	}
	return peerTarget.ReplaceAllString(text, "target")
}
