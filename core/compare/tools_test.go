package compare_test

import (
	abi "debug/elf"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/rewritetest"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func compile(t testing.TB, compiler, flags string) string {
	t.Helper()
	return fixture.Make(t, compiler, "-O2 -Wl,--emit-relocs "+flags, fixture.Path("compare/switches.cc"))
}

// switches builds the test program as an x86-64 PIE, at a fixed address, and for AArch64.
func switches(t testing.TB) []string {
	return []string{compile(t, "g++", "-fcf-protection"), compile(t, "g++", "-fno-pie -no-pie"), compile(t, "aarch64-linux-gnu-g++", "")}
}

// shuffle moves every function and block, and fills the old code with traps.
func shuffle(t testing.TB, p *program.Program) []byte {
	t.Helper()
	result, err := rewritetest.Shuffling{Seed: 1}.Apply(p)
	if err != nil {
		t.Fatal(err)
	}
	return result.Bytes
}

// transform runs a tool on a copy of a file, which is its last argument.
func transform(t testing.TB, data []byte, command string) []byte {
	t.Helper()
	path, words := fixture.Save(t, "copy", data), strings.Fields(command)
	fixture.Run(t, words[0], append(words[1:], path)...)
	return fixture.Read(t, path)
}

func TestToolsThatMoveNoCode(t *testing.T) {
	for _, name := range []string{compile(t, "g++", ""), compile(t, "g++", "-fno-pie -no-pie"), "cases/goto/x64-gcc-relr.so"} {
		for command, rules := range map[string]string{
			"strip": "", "eu-strip": "", "llvm-strip-22": "", "objcopy --strip-unneeded": "", "llvm-objcopy-22 --strip-sections": "",
			"patchelf --set-rpath /opt/a/path/that/needs/a/longer/string/table": "rewrite/loading",
		} {
			t.Run(command, func(t *testing.T) {
				result := against(t, specimen.Open(t, name), transform(t, fixture.Read(t, name), command))
				specimen.Expect(t, result.Findings.Findings(), rules, "")
				if slices.ContainsFunc(result.Functions, isChanged) {
					t.Errorf("verdicts: %v", result.Functions)
				}
			})
		}
	}
}

func TestStrippedOutputsAreFollowedByTheirReferences(t *testing.T) {
	original := specimen.Open(t, "cases/pauth/gcc-standard.pie")
	named := against(t, original, fixture.Read(t, "cases/pairs/good-pauth.pie"))
	stripped := against(t, original, transform(t, fixture.Read(t, "cases/pairs/good-pauth.pie"), "llvm-strip-22"))
	expectVerified(t, stripped)
	for _, name := range []string{"main", "tally", "relay", "screen"} {
		if f, _ := original.Code().Find(name); stripped.Functions[f.Index] != named.Functions[f.Index] {
			t.Errorf("%s is %v, and with symbols %v", name, stripped.Functions[f.Index], named.Functions[f.Index])
		}
	}
}

func bolt(t testing.TB, input, flags string) []byte {
	t.Helper()
	var profile strings.Builder
	profile.WriteString("no_lbr\n")
	for _, name := range []string{"main", "_Z5riskyi", "_Z6chooseii", "_Z7guardedi", "_Z5twicei"} {
		profile.WriteString("1 " + name + " 0 100\n")
	}
	output := filepath.Join(t.TempDir(), "out")
	data := fixture.Save(t, "profile", []byte(profile.String()))
	fixture.Run(t, "llvm-bolt-22", append(strings.Fields(flags), input, "-o", output, "-no-huge-pages", "-data", data)...)
	return fixture.Read(t, output)
}

func TestEverydayRewritesOfBOLT(t *testing.T) {
	for _, name := range switches(t) {
		for _, flags := range []string{
			"-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh",
			"-reorder-blocks=reverse -lite=0 -icf=safe -jump-tables=move",
		} {
			if strings.Contains(flags, "icf") && specimen.Open(t, name).ELF.Machine == abi.EM_AARCH64 {
				flags = "-reorder-blocks=reverse -lite=0"
			}
			result := against(t, specimen.Open(t, name), bolt(t, name, flags))
			for _, f := range result.Findings.Findings() {
				if f.ID != "rewrite/async-unwind" {
					t.Errorf("%s: %s: %s", flags, f.ID, f.Message)
				}
			}
		}
	}
}

// BOLT moves the code that these programs list in tables of their own, and leaves the tables as they were.
func TestTablesThatBOLTLeavesBehind(t *testing.T) {
	for source, table := range map[string]string{"rewrite/keys.c": "keys", "rewrite/fixup.c": "fixups"} {
		name := fixture.Make(t, "gcc", "-O2 -DRELATIVE -Wl,--emit-relocs", fixture.Path(source))
		output := bolt(t, name, "-lite=0")
		if specimen.Run(t, fixture.Save(t, "output", output), "") == specimen.Run(t, name, "") {
			t.Fatalf("BOLT no longer breaks %s", source)
		}
		specimen.Expect(t, against(t, specimen.Open(t, name), output).Findings.Findings(), "rewrite/leftover-reference",
			" in "+table+": names")
	}
}

func TestCallsWithWhichBOLTBypassesThePLT(t *testing.T) {
	name := fixture.Make(t, "g++", "-O2 -fPIC -shared -DLIBRARY -Wl,--emit-relocs,-z,now", fixture.Path("rewrite/imports.cc"))
	output := bolt(t, name, "-plt=all -lite=0")
	if !strings.Contains(fixture.Run(t, "objdump", "-d", "--disassemble=_Z5totali", fixture.Save(t, "output", output)), "call   *") {
		t.Fatal("BOLT has bypassed nothing")
	}
	expectVerified(t, against(t, specimen.Open(t, name), output))
}

func TestInliningIsNotVerified(t *testing.T) {
	source := fixture.Save(t, "inline.c", []byte(`
		__attribute__((noipa)) int small(int n) { return n * 5 + 1; }
		int main(int n, char **) { return small(n) ^ small(n + 4); }`))
	name := fixture.Make(t, "gcc", "-O2 -Wl,--emit-relocs", source)
	original := specimen.Open(t, name)
	result := against(t, original, bolt(t, name, "-inline-all -lite=0"))
	specimen.Expect(t, result.Findings.Findings(), "rewrite/not-verified", "where the original has `call")
	f, _ := original.Code().Find("main")
	if result.Functions[f.Index].Status != compare.NotVerified || result.Functions[f.Index].Reason == "" {
		t.Errorf("main is %v", result.Functions[f.Index])
	}
}
