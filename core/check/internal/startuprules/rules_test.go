package startuprules_test

import (
	"bytes"
	abi "debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check/internal/hardeningrules"
	"github.com/elfwright/elfwright/core/check/internal/startuprules"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

const prelude = `
cc() { echo "$1" | ${CC:-gcc} -x${X:-c} - -xnone -O "${@:2}" -o out; }
script() { ld $1 --verbose | sed -n '/^=====/,/^=====/{/^=====/!p}' | sed "$2" >x.ld; }
start() { for f in $1 crti.o crtbeginS.o crtendS.o crtn.o; do gcc -print-file-name=$f; done; }
MAIN='volatile int n; int main(void) { return n++; }' COS='double cos(double); int main(int c) { return cos(c) > 2; }'
TLS='__thread int a[4] = {1, 2, 3, 4}; __thread _Alignas(256) int b; int main(void) { return a[3] + b - 4; }'
THROW='int main() { try { throw 1; } catch (int) {} }' FOLD='/^ *\.eh_frame  *:/d; s/^\( *\.rodata  *: {.*\)}/\1 KEEP (*(.eh_frame)) }/'
ANSWER='int answeq(void) { return 42; }' SO='-shared -fPIC'
`

type edit func(t *testing.T, data []byte)

func rename(from, to string) edit {
	return func(_ *testing.T, data []byte) {
		copy(data, bytes.Replace(data, []byte(from+"\x00"), []byte(to+"\x00"), 1))
	}
}

// segment sets the word at an offset in a program header.
func segment(kind abi.ProgType, field int, change func(uint64) uint64) edit {
	return func(t *testing.T, data []byte) {
		f := sp.OpenBytes(t, slices.Clone(data)).ELF
		at := data[int(f.SegmentTable.Offset)+56*f.Segment(kind).Index+field:]
		binary.LittleEndian.PutUint64(at, change(binary.LittleEndian.Uint64(at)))
	}
}

// word sets a 32-bit word of a section.
func word(section string, index int, value uint32) edit {
	return func(t *testing.T, data []byte) {
		binary.LittleEndian.PutUint32(data[int(sp.OpenBytes(t, slices.Clone(data)).ELF.Section(section).Offset)+4*index:], value)
	}
}

func to(value uint64) func(uint64) uint64 { return func(uint64) uint64 { return value } }

func plus(step uint64) func(uint64) uint64 { return func(old uint64) uint64 { return old + step } }

const fileSize, memorySize, alignment = 32, 40, 48

// A case whose script ends in "#run" is a program, which must fail exactly if there is an error.
var cases = []struct {
	rules, script string
	edit          edit
}{
	{"", `cc "$ANSWER" $SO -Wl,--hash-style=both`, nil},
	{"elf/hash-table elf/unused-hash-table", `cc "$ANSWER" $SO -Wl,--hash-style=both`, rename("answeq", "answer")},
	{"elf/hash-table", `cc "$ANSWER" $SO -Wl,--hash-style=sysv`, rename("answeq", "answer")},
	{"", `cc "${ANSWER/eq/eo}" $SO -Wl,--hash-style=sysv`, rename("answeo", "answer")}, // which share a bucket
	{"elf/hash-table", `cc "$ANSWER" $SO -Wl,--hash-style=gnu`, word(".gnu.hash", 2, 3)},
	{"elf/hash-table", `cc "$ANSWER" $SO -Wl,--hash-style=gnu`, word(".gnu.hash", 3, 1)},
	{"elf/version-hash", `cc "$MAIN" #run`, rename("GLIBC_2.34", "GLIBC_2.12")},
	{"elf/version-need", `cc "$COS" -lm; patchelf --remove-needed libm.so.6 out #run`, nil},
	{"elf/version-need-indirect", `CC=g++ cc "$COS" -Wl,--no-as-needed; patchelf --remove-needed libm.so.6 out #run`, nil},
	{"", `cc "$MAIN" -Wl,--no-as-needed -lm; patchelf --remove-needed libm.so.6 out #run`, nil},
	{"", `cc "$TLS" #run`, segment(abi.PT_TLS, fileSize, plus(0))},
	{"elf/tls", `cc "$TLS" #run`, segment(abi.PT_TLS, fileSize, to(12))},
	{"elf/tls", `cc "$TLS"`, segment(abi.PT_TLS, memorySize, to(32))},
	{"elf/tls", `cc "$TLS"`, segment(abi.PT_TLS, alignment, to(128))},
	{"", `cc "$MAIN" -Wl,-z,now #run`, segment(abi.PT_GNU_RELRO, memorySize, plus(0xfff))},
	{"elf/relro", `cc "$MAIN" -Wl,-z,now #run`, segment(abi.PT_GNU_RELRO, memorySize, plus(0x1000))},
	{"", `cc "$MAIN" -static-pie #run`, nil},
	{"elf/static-pie-path", `cc "$MAIN" -static-pie -Wl,-rpath,/opt #run`, nil},
	{"", `cc "$MAIN" -static-pie -s -nostartfiles $(start Scrt1.o) #run`, nil},
	{"elf/static-pie-start", `cc "$MAIN" -static-pie -nostartfiles $(start crt1.o) #run`, nil},
	{"elf/static-pie-start", `cc "$MAIN" -static-pie -s -nostartfiles $(start crt1.o) #run`, nil},
	{"unwind/not-found", `script -pie "$FOLD"; CC=g++ X=c++ cc "$THROW" -T x.ld #run`, nil},
	{"unwind/not-found", `CC=g++ X=c++ cc "$THROW" -Wl,--no-eh-frame-hdr #run`, nil},
	{"", `cc "$MAIN" -Wl,--no-eh-frame-hdr #run`, nil},
	{"", `CC=g++ X=c++ cc "$THROW" -static #run`, nil},
	{"unwind/not-found", `script "" "$FOLD"; CC=g++ X=c++ cc "$THROW" -static -T x.ld #run`, nil},
	{"unwind/registration-unchecked", `script "" "$FOLD"; CC=g++ X=c++ cc "$THROW" -static -s -T x.ld`, nil},

	{"hazard/executable-stack", `cc "$MAIN" -Wl,-z,execstack`, nil},
	{"hazard/executable-stack", `X=assembler cc ret $SO -nostdlib`, nil},
	{"", `CC=aarch64-linux-gnu-gcc X=assembler cc ret $SO -nostdlib`, nil},
	{"hazard/writable-code", `X=assembler cc '.section .jit, "awx"; ret' $SO -Wl,-z,noexecstack`, nil},
	{"hazard/search-path", `cc "$MAIN" -Wl,-rpath,/opt:`, nil},
	{"hazard/search-path", `cc "$MAIN" -Wl,-rpath,RIGIN/lib`, nil},
	{"hazard/search-path", `cc "$MAIN" -Wl,-rpath,/tmp/build`, nil},
	{"", `cc "$MAIN" -Wl,-rpath,'${ORIGIN}/..:/tmpl'`, nil},
	{"hazard/page-size", `CC=aarch64-linux-gnu-gcc cc "$ANSWER" $SO -Wl,-z,max-page-size=16384`, nil},
	{"", `CC=aarch64-linux-gnu-gcc cc "$ANSWER" $SO -Wl,-z,max-page-size=65536`, nil},
	{"hazard/page-size", `cc "" $SO -nostdlib; mv out liblog.so; cc "$ANSWER" $SO -nostdlib -L. -Wl,--no-as-needed -llog`, nil},
	{"", `cc "" $SO -nostdlib; mv out liblog.so; cc "$ANSWER" $SO -nostdlib -L. -Wl,--no-as-needed,-z,max-page-size=16384 -llog`, nil},
}

func TestEachRuleAndItsNearMiss(t *testing.T) {
	fixture.Installed(t, "patchelf")
	fixture.Installed(t, "aarch64-linux-gnu-gcc")
	var tripped []string
	for _, c := range cases {
		tripped = append(tripped, strings.Fields(c.rules)...)
		t.Run(c.rules, func(t *testing.T) {
			t.Parallel()
			directory := t.TempDir()
			fixture.Run(t, "bash", "-ec", "cd "+directory+prelude+c.script)
			data := fixture.Read(t, directory+"/out")
			if c.edit != nil {
				c.edit(t, data)
			}
			var found finding.Collector
			p := sp.OpenBytes(t, data)
			startuprules.Check(p, &found)
			startuprules.CheckFrames(p, &found)
			hardeningrules.Check(p, &found)
			var rules []string
			hasError := false
			for _, f := range found.Findings() {
				rules, hasError = append(rules, f.ID), hasError || f.Severity == finding.Error
			}
			if got := strings.Join(slices.Compact(rules), " "); got != c.rules {
				t.Errorf("%s trips %q", c.script, got)
			}
			if strings.HasSuffix(c.script, "#run") {
				if said := sp.Run(t, fixture.Save(t, "program", data), ""); (said != "") != hasError {
					t.Errorf("%s says %q", c.script, said)
				}
			}
		})
	}
	for _, rule := range slices.Concat(startuprules.Rules, startuprules.FrameRules, hardeningrules.Rules) {
		if !slices.Contains(tripped, rule.ID) {
			t.Errorf("%s has no case", rule.ID)
		}
	}
}

func TestHashFunctionsMatchTheirKnownValues(t *testing.T) {
	if gnu, sysV := elf.GNUHash("printf"), elf.SysVHash("GLIBC_ABI_DT_RELR"); gnu != 0x156b2bb8 || sysV != 0xfd0e42 {
		t.Errorf("got %#x and %#x", gnu, sysV)
	}
}
