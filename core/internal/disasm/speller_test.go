package disasm_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/internal/fixture"
)

func (m machine) object(t *testing.T, source string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "code.o")
	fixture.Run(t, "llvm-mc-22", "--filetype=obj", "--triple="+m.triple, "--mattr="+m.features, "-o", path, source)
	return path
}

func (m machine) mustKnowAll(t *testing.T, path string) {
	t.Helper()
	for _, s := range m.compare(t, m.samples(t, path, 1)) {
		t.Errorf("%x (%s) is shown as bytes", s.code, s.text)
	}
}

func TestSystemLibrariesAreSpelledInFull(t *testing.T) {
	for name, directory := range map[string]string{
		"x86-64":  "/usr/lib/x86_64-linux-gnu",
		"aarch64": "/usr/aarch64-linux-gnu/lib",
		"ppc64le": "/usr/powerpc64le-linux-gnu/lib",
		"riscv64": "/usr/riscv64-linux-gnu/lib",
	} {
		for _, library := range []string{"libc.so.6", "libm.so.6"} {
			t.Run(name+"/"+library, func(t *testing.T) {
				machines[name].mustKnowAll(t, fixture.Installed(t, filepath.Join(directory, library)))
			})
		}
	}
}

func TestRareInstructionsAreSpelled(t *testing.T) {
	for name, m := range machines {
		t.Run(name, func(t *testing.T) {
			source := strings.TrimSuffix(strings.NewReplacer("bpfel", "bpf", "bpfeb", "bpf").Replace(name), "le")
			m.mustKnowAll(t, m.object(t, fixture.Path("disasm/"+source+".s")))
		})
	}
}

// mustNotMisread lays each encoding in a slot of its own, and allows us not to know it.
func (m machine) mustNotMisread(t *testing.T, encodings [][]byte) (samples, unknown []sample) {
	t.Helper()
	const slot = 16
	var source strings.Builder
	for i, code := range encodings {
		code = append(code, slices.Repeat([]byte{0x13}, slot-len(code))...)
		fmt.Fprintf(&source, "s%d: .byte 0x%s\n", i, strings.ReplaceAll(fmt.Sprintf("% x", code), " ", ",0x"))
	}
	path := filepath.Join(t.TempDir(), "bytes.s")
	if err := os.WriteFile(path, []byte(source.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	// The assembler marks bytes as data, which llvm-objdump would not decode.
	object := m.object(t, path)
	fixture.Run(t, "llvm-objcopy-22", "--wildcard", "--strip-symbol=$d*", object)
	samples = m.samples(t, object, slot)
	unknown = m.compare(t, samples)
	names := map[string]bool{}
	for _, s := range unknown {
		names[strings.Fields(s.text)[0]] = true
	}
	t.Logf("of %d samples, %d are shown as bytes: %v", len(samples), len(unknown), slices.Sorted(maps.Keys(names)))
	return samples, unknown
}

func TestNoLegacyOpcodeIsMisread(t *testing.T) {
	var encodings [][]byte
	for _, escape := range [][]byte{{}, {0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}} {
		for _, prefix := range [][]byte{{}, {0x49}, {0x66}, {0xf2}, {0xf3}, {0x66, 0x4c}, {0xf3, 0x48}} {
			for opcode := range 256 {
				if len(escape) == 0 && (len(prefix) > 0 && prefix[0] >= 0xf2 || len(prefix) > 1 || isPrefixOrEscape(byte(opcode))) {
					continue
				}
				if len(prefix) > 1 && (opcode == 0xae || opcode == 0x7e) { // LLVM ignores this prefix, and a processor does not
					continue
				}
				for extension := range byte(8) {
					for _, modRM := range []byte{0x41, 0xc1} {
						encodings = append(encodings, slices.Concat(prefix, escape, []byte{byte(opcode), modRM | extension<<3}))
					}
				}
			}
		}
	}
	for modRM := 0xc0; modRM <= 0xff; modRM++ {
		for _, start := range []string{"0f01", "f30f01", "d9", "da", "db", "de", "df"} {
			code, _ := hex.DecodeString(start)
			encodings = append(encodings, append(code, byte(modRM)))
		}
	}
	machines["x86-64"].mustNotMisread(t, encodings)
}

func isPrefixOrEscape(b byte) bool {
	return b>>4 == 4 || slices.Contains([]byte{0x0f, 0x26, 0x2e, 0x36, 0x3e, 0x62, 0x64, 0x65, 0x66, 0x67, 0xc4, 0xc5, 0xd5, 0xf0, 0xf2,
		0xf3}, b)
}

func TestNoVectorOpcodeIsMisread(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var encodings [][]byte
	for i := range 3 * 256 * 8 {
		opcodeMap, opcode, wAndPrefix := byte(1+i/2048), byte(i/8), byte(i&4<<5|i&3)
		for variant := range 32 {
			// Half have no second register, which many operations forbid.
			second := byte(0x78 &^ (r.IntN(16) << 3 * (variant & 1)))
			modRM := byte(r.IntN(64)) | [2]byte{0x40, 0xc0}[variant>>1&1]
			extensions := byte(r.IntN(8)<<5) | [2]byte{0, 0xe0}[r.IntN(2)]
			if variant < 8 {
				encodings = append(encodings, []byte{0xc4, extensions | opcodeMap, wAndPrefix | second | byte(variant&4), opcode, modRM})
				continue
			}
			decorations := byte((variant/8-1)<<5|8|r.IntN(3)) | byte(variant&4)<<2
			encodings = append(encodings, []byte{0x62, extensions | 0x10 | opcodeMap, wAndPrefix | second | 4, decorations, opcode, modRM})
		}
	}
	machines["x86-64"].mustNotMisread(t, encodings)
}

// The sweep covers every opcode of the maps that hold these extensions, and LLVM's names say which belong to them.
func TestHalfPrecisionAndAMXAreSpelledInFull(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	random := func(mask byte) byte { return byte(r.Uint32()) & mask }
	var encodings [][]byte
	for _, opcodeMap := range []byte{2, 3, 5, 6} {
		for i := range 256 * 8 {
			opcode, wAndPrefix := byte(i/8), byte(i&4<<5|i&3)
			isAMX := opcodeMap == 2 && slices.Contains([]byte{0x48, 0x49, 0x4a, 0x4b, 0x5c, 0x5e, 0x6c, 0x6d}, opcode) ||
				opcodeMap == 3 && opcode&0x8f == 7 || opcodeMap == 5 && opcode == 0xfd
			if !isAMX && (opcodeMap == 2 || opcodeMap == 3 && wAndPrefix&0x81 != 0) {
				continue
			}
			for variant := range byte(32) {
				// Half have no second register, which many operations forbid, and half have only the first eight registers.
				second, extensions, last := 0x78&^(random(0x78)*(variant&1)), 0xf0&^(random(0xf0)*(variant>>1&1)),
					8&^(random(8)*(variant&1))
				modRM := [2]byte{0x44 | random(0x38), 0xc0 | random(0x3f)}[variant>>2&1]
				if isAMX {
					plain := []byte{0xc4, 0xe0 | opcodeMap, wAndPrefix | second | 0x40, opcode, modRM &^ (variant & 8 / 8 * 0x3b),
						random(0xdf)}
					encodings = append(encodings, plain, slices.Concat(plain[:4], []byte{0xc0 | random(0x38)*(variant&1)}))
				}
				last |= variant>>3<<5 | random(0x10) | random(0x87)*random(1)
				apx := random(8) * (variant >> 1 & 1) &^ (modRM >> 4)
				encodings = append(encodings,
					[]byte{0x62, extensions | apx | opcodeMap, wAndPrefix | second | 4, last, opcode, modRM, random(0xdf)})
			}
		}
	}
	samples, unknown := machines["x86-64"].mustNotMisread(t, encodings)
	wanted := regexp.MustCompile(`^(t|ldt|stt|vmovw|v\w*[ps]h[xyzlq]?\s|vcvtt?[ps]h2(w|uw|u?[dq]q|u?si|[ps][sd]x?)\s)`)
	avx10 := regexp.MustCompile(`minmax|hf8\w*\t.*[xyz]mm|comx`)
	isWanted := func(s sample) bool { return wanted.MatchString(s.text+" ") && !avx10.MatchString(s.text) }
	names := map[string]bool{}
	for _, s := range samples {
		if isWanted(s) {
			names[strings.Fields(s.text)[0]] = true
		}
	}
	for _, s := range unknown {
		if isWanted(s) {
			t.Errorf("%x (%s) is shown as bytes", s.code, s.text)
		}
	}
	if len(names) < 150 {
		t.Errorf("the sweep reached only %d mnemonics", len(names))
	}
}

// The neighbours of a rare instruction are where a loose mask in the table of gaps would show.
func TestNoNeighbourOfARareInstructionIsMisread(t *testing.T) {
	m := machines["aarch64"]
	var encodings [][]byte
	for _, s := range m.samples(t, m.object(t, fixture.Path("disasm/aarch64.s")), 1) {
		for bit := range 32 {
			encodings = append(encodings, binary.LittleEndian.AppendUint32(nil, binary.LittleEndian.Uint32(s.code)^1<<bit))
		}
	}
	m.mustNotMisread(t, encodings)
}

func spell(m machine, syntax isa.Syntax, code []byte) (lines []string) {
	speller := disasm.NewSpeller(m.printer, syntax)
	for address := uint64(0x1000); len(code) > 0; {
		in := m.printer.Decode(code, address)
		address += uint64(in.Len)
		target := func(b []byte) []byte { return fmt.Appendf(b, "<%x>", in.Target) }
		lines = append(lines, string(speller.Append(nil, code, in, int64(in.Target-address), target)))
		code = code[in.Len:]
	}
	return lines
}

func TestSpellingsThatThePeerCannotJudge(t *testing.T) {
	for _, c := range []struct {
		machine string
		syntax  isa.Syntax
		code    string
		want    string
	}{
		{"x86-64", isa.ATT, "f0480fb10a f0ff00 3effe0 f2c3", "lock cmpxchg %rcx,(%rdx); lock incl (%rax); notrack jmp *%rax; bnd ret"},
		{"x86-64", isa.ATT, "e810000000 e8f0ffffff", "call <1015>; call <ffa>"},
		{"x86-64", isa.ATT, "c5f9280510000000 488d05f0ffffff", "vmovapd 0x10(%rip),%xmm0  # <1018>; lea -0x10(%rip),%rax  # <fff>"},
		{"x86-64", isa.Intel, "488d05f0ffffff 64488b042528000000", "lea rax,[rip-0x10]  # <ff7>; mov rax,qword ptr fs:[0x28]"},
		{"x86-64", isa.ATT, "62f57c0800c8 c5f877 06 c3 e8", ".byte 0x62,0xf5,0x7c,0x08,0x00,0xc8; vzeroupper; .byte 0x06; ret; .byte 0xe8"},
		{"aarch64", isa.ATT, "000000b0 40d03bd5 0000", "adrp x0, <2000>; mrs x0, tpidr_el0; .byte 0x00,0x00"},
		{"riscv64", isa.ATT, "97100000e780c0ff 1703000067008300 8280", "call <1ffc>; tail <1010>; ret"},
		{"ppc64le", isa.ATT, "0000100610006038 781b607c", "pla r3,16  # <1010>; mr r0,r3"},
	} {
		code, _ := hex.DecodeString(strings.ReplaceAll(c.code, " ", ""))
		if got := strings.Join(spell(machines[c.machine], c.syntax, code), "; "); got != c.want {
			t.Errorf("%s %s:\n got %s\nwant %s", c.machine, c.code, got, c.want)
		}
	}
}

func checkAnyBytes(t *testing.T, code []byte) {
	t.Helper()
	for name, m := range machines {
		for _, syntax := range m.syntaxes {
			for _, line := range spell(m, syntax, code) {
				if line == "" || strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) ||
					strings.Contains(line, "%!") {
					t.Fatalf("%s gives %q", name, line)
				}
			}
		}
	}
}

func TestRandomBytesGivePlainText(t *testing.T) {
	code := make([]byte, 1<<17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(code)
	checkAnyBytes(t, code)
}

func FuzzSpeller(f *testing.F) {
	f.Add([]byte("\x62\xf1\x7c\x58\x58\x40\x01\xc4\xe3\xf9\x6b\xc1\x20"))
	f.Fuzz(checkAnyBytes)
}

func TestNoAPXOpcodeIsMisread(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	random := func(mask byte) byte { return byte(r.Uint32()) & mask }
	var encodings [][]byte
	for i := range 256 * 48 {
		opcode, modRM, sib := byte(i/48), random(0x3f)|[2]byte{0x40, 0xc0}[i&1], random(0xdf)
		// Half have no second register, which many operations forbid, and only memory has an index to extend.
		second, last := random(0xfb)|[2]byte{0, 0x78}[i>>1&1]|max(random(4), modRM>>5&4), random(8)|[2]byte{0, 8}[i>>1&1]
		if i%48 < 16 && !isPrefixOrEscape(opcode) {
			encodings = append(encodings, []byte{0xd5, random(0x7f), opcode, modRM, sib})
		}
		if i%48 < 16 && opcode != 0xae && opcode != 0x7e && opcode != 0x1f { // LLVM ignores a prefix on these, and 66 on any
			encodings = append(encodings,
				slices.Concat([][]byte{nil, {0xf2}, {0xf3}}[i%3], []byte{0xd5, 0x80 | random(0x7f), opcode, modRM, sib}))
		}
		encodings = append(encodings, []byte{0x62, random(0xf8) | byte(1+i%3), second, last | random(4)&byte(i), opcode, modRM, sib})
		if second &^= random(2) | byte(i>>2)&2; opcode>>4 != 4 || second&3 != 3 || modRM >= 0xc0 { // LLVM scales the displacement of setcc
			encodings = append(encodings, []byte{0x62, random(0xf8) | 4, second, last | random(0x14), opcode, modRM, sib})
		}
	}
	machines["x86-64"].mustNotMisread(t, encodings)
}
