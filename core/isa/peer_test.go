package isa_test

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/internal/fixture"
)

var compared = flag.String("compare", "", "a further x86-64 or AArch64 `file` to compare with llvm-objdump")

// listed is one line of llvm-objdump's output.
type listed struct {
	address            uint64
	code               []byte
	mnemonic, operands string
}

func TestDecodersAgreeWithObjdump(t *testing.T) {
	for _, name := range []string{"/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6"} {
		t.Run(name, func(t *testing.T) { compareWithObjdump(t, fixture.Installed(t, name), 100_000) })
	}
	for _, name := range []string{"flow/encodings-x64.o", "flow/encodings-a64.o"} {
		t.Run(name, func(t *testing.T) { compareWithObjdump(t, fixture.Path(name), 40) })
	}
	if *compared != "" {
		t.Run("further", func(t *testing.T) { compareWithObjdump(t, *compared, 1) })
	}
}

func compareWithObjdump(t *testing.T, path string, atLeast int) {
	cmd := fixture.Command(t, "llvm-objdump-22", "-d", "--debug-file-directory="+t.TempDir(), path) // or it lists an installed debug file
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatalf("cannot run %s: %v", cmd, err)
	}
	var arch isa.Architecture = x86.Arch{}
	count, wrong := 0, 0
	var prefix []byte
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		if strings.Contains(lines.Text(), "file format elf64-littleaarch64") {
			arch = arm64.Arch{}
		}
		line, ok := parseListed(lines.Text(), arch)
		if ok && line.operands == "" && slices.Contains(lonePrefixes, line.mnemonic) {
			prefix = append(prefix, line.code...)
			continue
		}
		if ok {
			count++
			line.address, line.code = line.address-uint64(len(prefix)), append(prefix, line.code...)
			if fault := disagreement(arch, line); fault != "" {
				if wrong++; wrong <= 20 {
					t.Errorf("%#x: % x (%s %s): %s", line.address, line.code, line.mnemonic, line.operands, fault)
				}
			}
		}
		prefix = nil
	}
	if err := cmd.Wait(); err != nil || count < atLeast {
		t.Errorf("compared %d instructions, want at least %d (%v)", count, atLeast, err)
	}
	t.Logf("%d instructions, %d differ", count, wrong)
}

// lonePrefixes are those that llvm-objdump prints on a line of their own.
var lonePrefixes = []string{"lock", "data16", "rex64", "cs", "ds", "es", "ss", "fs", "gs", "rep", "repne", "addr32", "xacquire", "xrelease"}

func parseListed(text string, arch isa.Architecture) (listed, bool) {
	place, rest, ok := strings.Cut(text, ": ")
	address, err := strconv.ParseUint(strings.TrimSpace(place), 16, 64)
	raw, rest, _ := strings.Cut(rest, "\t")
	code, _ := hex.DecodeString(strings.ReplaceAll(raw, " ", ""))
	words := strings.Fields(rest)
	for len(words) > 1 && (slices.Contains(lonePrefixes, words[0]) || words[0] == "notrack" || words[0][0] == '{') {
		words = words[1:]
	}
	if !ok || err != nil || len(code) == 0 || len(words) == 0 || words[0] == "<unknown>" || words[0][0] == '.' {
		return listed{}, false
	}
	if arch.Properties().Alignment == 4 {
		slices.Reverse(code)
	}
	return listed{address, code, words[0], strings.Join(words[1:], " ")}, true
}

func disagreement(arch isa.Architecture, line listed) string {
	in := arch.Decode(append(slices.Clip(line.code), 0x90, 0x90, 0x90, 0x90), line.address)
	flow, relative := line.expected()
	switch {
	case int(in.Len) != len(line.code):
		return "length " + strconv.Itoa(int(in.Len))
	case in.Flow != flow:
		return "flow " + strconv.Itoa(int(in.Flow))
	case relative != (in.Use != isa.NoField):
		return "use " + strconv.Itoa(int(in.Use))
	case strings.Contains(line.operands, "(%rip)"):
		before, _, _ := strings.Cut(line.operands, "(%rip)")
		distance, _ := strconv.ParseInt(before[strings.LastIndexAny(before, " :*")+1:], 0, 64)
		field := int32(binary.LittleEndian.Uint32(line.code[in.Position/8:]))
		if in.Target != line.address+uint64(in.Len)+uint64(distance) || int64(field) != distance {
			return "target 0x" + strconv.FormatUint(in.Target, 16)
		}
	case relative && !slices.Contains(strings.Fields(line.operands), "0x"+strconv.FormatUint(in.Target, 16)):
		return "target 0x" + strconv.FormatUint(in.Target, 16)
	}
	return ""
}

// expected reads the flow off the text, and whether there is a PC-relative field.
func (l listed) expected() (flow isa.Flow, relative bool) {
	is := func(names ...string) bool { return slices.Contains(names, l.mnemonic) }
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(l.mnemonic, p) })
	}
	indirect := strings.HasPrefix(l.operands, "*")
	relative = strings.Contains(l.operands, "(%rip)") || strings.Contains(l.operands, "(%eip)")
	switch {
	case indirect && starts("call", "lcall"), starts("blr"):
		return isa.IndirectCall, relative
	case indirect, is("br", "jmpabs"), starts("bra"):
		return isa.IndirectJump, relative
	case starts("call"), is("bl"):
		return isa.Call, true
	case is("jmp", "b", "b.al", "b.nv"):
		return isa.Jump, true
	case starts("j", "loop", "xbegin", "b.", "bc.", "cbz", "cbnz", "cbgt", "cbbeq", "tbz", "tbnz"):
		return isa.Branch, true
	case starts("ret", "lret", "iret", "eret", "sysret", "sysexit"):
		return isa.Return, strings.HasSuffix(l.mnemonic, "sppc")
	case starts("ud0", "ud1"), is("ud2", "int3", "hlt", "brk", "udf"):
		return isa.Trap, relative
	}
	literal := is("ldr", "ldrsw", "prfm") && !strings.Contains(l.operands, "[")
	return isa.Next, relative || literal || is("adr", "adrp", "autiasppc", "autibsppc")
}
