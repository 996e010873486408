package dwarfrules

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestOnlyLostRelocationsAreFoundInTheCases(t *testing.T) {
	for _, directory := range []string{"dwarf", "bpf", "pcrel", "riscv"} {
		for _, name := range fixture.Glob(t, "cases/"+directory+"/*") {
			var want []string
			if strings.HasSuffix(name, "-symrel-norel.o") || path.Base(name) == "unrelocated.o" {
				want = []string{"lost-relocations"}
			}
			if found := checkBytes(t, fixture.Read(t, name)); !slices.Equal(rulesOf(found), want) {
				t.Errorf("%s: want %v, got%s", name, want, explain(found))
			}
		}
	}
}

func TestEveryKindOfMemberFits(t *testing.T) {
	for _, name := range fixture.Glob(t, "types/*.o") {
		if found := checkBytes(t, fixture.Read(t, name)); len(found) > 0 {
			t.Errorf("%s:%s", name, explain(found))
		}
	}
}

const (
	cSources = " -O2 -g -ffunction-sections -fdata-sections first.c second.c -o out"
	oneC     = " -O2 -g -c first.c -o out"
)

func cxx(compiler, link string) []string {
	return []string{compiler + " -std=c++20 -g -c classes.cc -o a.o", compiler + " -std=c++20 -g -c -DMAIN classes.cc -o b.o",
		compiler + " -g a.o b.o -o out " + link}
}

func TestToolchainsMakeHealthyDWARF(t *testing.T) {
	builds := [][]string{
		{"gcc -gdwarf-2" + cSources}, {"gcc -gdwarf-3 -gz" + cSources}, {"gcc -gdwarf-4 -gz=zlib-gnu -fdebug-types-section" + cSources},
		{"gcc -gdwarf64" + cSources}, {"gcc -flto" + cSources}, {"gcc -flto" + oneC}, {"gcc -fdebug-types-section" + oneC},
		{"gcc -gsplit-dwarf" + cSources}, {"gcc -gsplit-dwarf -gdwarf-4" + cSources, "dwp -e out"},
		{"gcc" + cSources, "dwz out"}, {"gcc -r" + cSources}, {"aarch64-linux-gnu-gcc" + cSources},
		{"clang-22 -flto -fuse-ld=lld -gpubnames" + cSources},
		{"clang-22 -gdwarf64 -gpubnames -gdwarf-aranges -gz=zstd -fuse-ld=lld" + cSources},
		{"clang-22 -gpubnames -fuse-ld=lld -Wl,--debug-names" + cSources}, {"clang-22 -gsplit-dwarf=single" + oneC},
		{"clang-22 -fbasic-block-sections=all" + cSources}, {"clang-22 -gdwarf-2" + cSources},
		cxx("g++ -O2 -fdebug-types-section", ""), cxx("g++ -O0 -gdwarf-4", "-fuse-ld=gold -Wl,--gc-sections"),
		cxx("clang++-22 -O2 -gpubnames -fdebug-types-section", "-fuse-ld=lld"),
		append(cxx("clang++-22 -O2 -gpubnames -gsplit-dwarf -fdebug-types-section", ""), "llvm-dwp-22 a.dwo b.dwo -o out.dwp"),
		// Firmware: discarded code and real code both start at 0.
		{"clang-22 --target=thumbv7m-linux -gdwarf-aranges -nostdlib -static -fuse-ld=lld " +
			"-Wl,--gc-sections,-ereport,--image-base=0,-Ttext=0" + cSources},
		{"gcc -nostdlib -static -Wl,--gc-sections,-ereport,-Ttext=0" + cSources},
		{"gcc -g -fdata-sections -c nothing.c -o out"}, {"as habits.s -o out"}, {"as habits.s -o a.o", "ld -e first a.o -o out"},
		{"rustc -g -O --crate-type=lib --emit=obj choices.rs -o out"},
		{"go build -o out empty.go"},
	}
	for _, linker := range []string{"bfd", "gold -Wl,--icf=all", "lld -Wl,--icf=all", "mold -Wl,--icf=all"} {
		for _, version := range []string{"4", "5"} {
			builds = append(builds, []string{"clang-22 -Wl,--gc-sections -gdwarf-aranges -gdwarf-" + version + " -fuse-ld=" + linker +
				cSources})
		}
	}
	for _, target := range []string{"powerpc64-linux", "s390x-linux", "mips-linux", "mips64el-linux", "armv7-linux", "thumbv7m-none-eabi",
		"riscv32-linux", "i386-linux", "aarch64_be-linux", "msp430", "avr"} {
		builds = append(builds, []string{"clang-22 -gpubnames --target=" + target + " -O2 -g -c second.c -o out"})
	}
	for _, commands := range builds {
		t.Run(strings.TrimSuffix(commands[0], cSources), func(t *testing.T) {
			t.Parallel()
			if strings.Contains(commands[0], "-fuse-ld=mold") {
				fixture.Installed(t, "mold")
			}
			out := filepath.Join(build(t, commands...), "out")
			var c finding.Collector
			Check(open(t, out, fixture.Read(t, out), program.Surroundings{Follow: follow}), &c)
			// gcc's split DWARF really has this fault, which is a warning.
			found := slices.DeleteFunc(c.Findings(), func(f finding.Finding) bool {
				return f.ID == lostOperand.ID && strings.HasPrefix(commands[0], "gcc -gsplit")
			})
			if len(found) > 0 || len(c.Coverage(family)) == 0 {
				t.Errorf("examined %v, and found%s", c.Coverage(family), explain(found))
			}
		})
	}
}
