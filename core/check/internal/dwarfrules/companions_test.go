package dwarfrules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
)

func hasStructNode(p *program.Program) bool {
	return slices.ContainsFunc(p.DWARF().AllUnits(), func(u *dwarf.Unit) bool {
		for w := u.Walk(); w.Next(); {
			if w.Tag == dwarf.TagStructureType && w.Name() == "node" {
				return true
			}
		}
		return false
	})
}

func TestCompanionsAreUsedOnlyIfTheyMatch(t *testing.T) {
	separate := []string{"objcopy --only-keep-debug out companion", "objcopy -g --add-gnu-debuglink=companion out"}
	for kind, c := range map[string]struct {
		compile, companion string
		then               []string
	}{
		"build id":           {"gcc -Wl,--build-id", "companion", separate},
		"CRC":                {"gcc -Wl,--build-id=none", "companion", separate},
		"stripped after dwz": {"gcc", "companion", slices.Concat([]string{"cp out twin", "dwz -m shared out twin"}, separate)},
		"dwz":                {"gcc", "companion", []string{"cp out twin", "dwz -m companion out twin"}},
		"debug_sup":          {"gcc", "companion", []string{"cp out twin", "dwz -5 -m companion out twin"}},
		"dwo":                {"clang-22 -gsplit-dwarf -c", "out.dwo", nil},
		"dwp":                {"clang-22 -gsplit-dwarf -gdwarf-4 -c", "out.dwp", []string{"llvm-dwp-22 out.dwo -o out.dwp", "rm out.dwo"}},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			sources := " -g first.c second.c -o out"
			if strings.HasSuffix(c.compile, "-c") {
				sources = " -g first.c -o out"
			}
			directory := build(t, append([]string{c.compile + sources}, c.then...)...)
			other := build(t, append([]string{c.compile + " -Dweight=mass" + sources}, c.then...)...)
			path, companion := filepath.Join(directory, "out"), filepath.Join(directory, c.companion)
			expect := func(when string, around program.Surroundings, message string) {
				t.Helper()
				p := open(t, path, fixture.Read(t, path), around)
				found := check(p)
				if hasStructNode(p) != (message == "") || len(found) != min(len(message), 1) || !strings.Contains(explain(found), message) {
					t.Errorf("%s: want %q, got%s", when, message, explain(found))
				}
			}
			expect("beside it", program.Surroundings{Follow: follow}, "")
			expect("in a browser, alone", program.Surroundings{}, "was not found, so ")
			right, wrong := source.Bytes(fixture.Read(t, companion)), fixture.Read(t, filepath.Join(other, c.companion))
			given := []program.Input{{Name: "notes.txt", Source: source.Bytes("text")}, {Name: "wrong", Source: source.Bytes(wrong)},
				{Name: "renamed", Source: right}}
			if shared, ok := follow(filepath.Join(directory, "shared")); ok {
				given = append(given, shared)
			}
			expect("given", program.Surroundings{Given: given}, "")
			if err := os.WriteFile(companion, wrong, 0o644); err != nil {
				t.Fatal(err)
			}
			expect("of another build", program.Surroundings{Follow: follow}, "is from another build")
		})
	}
}
