package dwarfrules

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/internal/fixture"
)

// llvmMistakes matches what LLVM's verifier reports of legal DWARF.
var llvmMistakes = regexp.MustCompile(strings.Join([]string{
	`Aggregated error counts|occurred \d+ time`,
	// Strings may share their ends, as they do after GNU ld.
	`is neither zero nor immediately following a null`,
	// DW_AT_call_all_calls and its kin are optional.
	`call site entry has no DW_AT_call attribute`,
	// Before version 5, file 0 means that there is no file.
	`invalid file index 0 \(valid values are \[1`,
}, "|"))

// TestMutantsThatLLVMFlagsAreFlagged changes one byte, and so one field, at a time.
// DWARF_MUTANTS sets how many mutants each build gets.
func TestMutantsThatLLVMFlagsAreFlagged(t *testing.T) {
	count := 150
	if n, err := strconv.Atoi(os.Getenv("DWARF_MUTANTS")); err == nil {
		count = n
	}
	for seed, commands := range [][]string{
		{"clang-22 -gpubnames" + cSources},
		{"clang-22 -gdwarf-4 -gdwarf-aranges" + cSources},
		cxx("clang++-22 -O2 -gpubnames -fdebug-types-section", "-fuse-ld=lld"),
	} {
		t.Run(commands[0], func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(build(t, commands...), "out")
			original := fixture.Read(t, path)
			if faults := append(verifyWithLLVM(t, path, original), rulesOf(checkBytes(t, original))...); len(faults) > 0 {
				t.Fatalf("the original has faults: %v", faults)
			}
			random, flagged := rand.New(rand.NewPCG(1, uint64(seed))), 0
			sections := mutableSections(open(t, "", original, program.Surroundings{}))
			for range count {
				mutant, change := mutate(original, sections[random.IntN(len(sections))], random)
				if len(checkBytes(t, mutant)) > 0 {
					flagged++
				} else if faults := verifyWithLLVM(t, path, mutant); len(faults) > 0 {
					t.Errorf("%s: only LLVM says: %s", change, faults[0])
				}
			}
			if t.Logf("flagged %d of %d", flagged, count); flagged < count/3 {
				t.Error("too few mutants were faulty for the test to mean anything")
			}
		})
	}
}

// mutableSections lists .debug_info several times, since it has the most kinds of field.
func mutableSections(p *program.Program) (sections []*elf.Section) {
	for kind := range dwarf.SectionCount {
		sections = append(sections, p.DebugSections(kind.String())...)
	}
	return append(sections, slices.Repeat(p.DebugSections(".debug_info"), 4)...)
}

func mutate(original []byte, s *elf.Section, random *rand.Rand) (mutant []byte, change string) {
	mutant, at := slices.Clone(original), random.Uint64N(s.StoredSize)
	old := original[s.Offset+at]
	choices := slices.DeleteFunc([]byte{old + 1, old - 1, old ^ 0x80, old ^ 0x10, 0, 0xff, byte(random.Uint32())},
		func(b byte) bool { return b == old })
	mutant[s.Offset+at] = choices[random.IntN(len(choices))]
	return mutant, fmt.Sprintf("%s+%#x from %#x to %#x", s.Name, at, old, mutant[s.Offset+at])
}

func verifyWithLLVM(t *testing.T, path string, data []byte) (faults []string) {
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	// On some mutants the verifier crashes or never returns, and then it has flagged nothing.
	out, _ := fixture.Command(t, "timeout", "2", fixture.Installed(t, "llvm-dwarfdump-22"), "--verify", path).CombinedOutput()
	for line := range strings.Lines(string(out)) {
		if strings.HasPrefix(line, "error: ") && !llvmMistakes.MatchString(line) {
			faults = append(faults, strings.TrimSpace(line))
		}
	}
	return faults
}
