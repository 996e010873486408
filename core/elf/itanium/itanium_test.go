package itanium_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ianlancetaylor/demangle"

	"github.com/elfwright/elfwright/core/elf/itanium"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func mangledNames(t testing.TB, path string) (names []string) {
	table := specimen.Open(t, fixture.Installed(t, path)).ELF.SymbolIndex().Table
	for i := range table.Len() {
		if name, _, _ := strings.Cut(table.NameAt(i), "@"); strings.HasPrefix(name, "_Z") {
			names = append(names, name)
		}
	}
	return names
}

const debugLibrary = "/usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6.0.30"

func TestAgreesWithTheLibrary(t *testing.T) {
	for _, path := range specimen.PeerFiles(debugLibrary, "/usr/lib/llvm-22/lib/libLLVM.so.22.1") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			names, spelt, wrong := mangledNames(t, path), 0, 0
			for _, name := range names {
				if got, ok := itanium.Spell(name); ok {
					if spelt++; got != demangle.Filter(name) {
						if wrong++; wrong < 5 {
							t.Errorf("%s:\n got %s\nwant %s", name, got, demangle.Filter(name))
						}
					}
				}
			}
			if t.Logf("%d of %d names are spelt, %d wrongly", spelt, len(names), wrong); spelt < len(names)/2 {
				t.Error("too many are declined")
			}
		})
	}
}

func TestNamesThatGrowAreDeclined(t *testing.T) {
	for depth, want := range map[int]bool{127: true, 128: false} {
		if _, ok := itanium.Spell("_Z1f" + strings.Repeat("P", depth) + "i"); ok != want {
			t.Errorf("%d pointers: %v", depth, ok)
		}
	}
	doubling := "_Z1f1aIiE"
	for _, previous := range "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		doubling += strings.ReplaceAll("S_IS?_S?_E", "?", string(previous))
	}
	if _, ok := itanium.Spell(doubling); ok {
		t.Error("a name of 2^36 parts was spelt")
	}
}

// FuzzSpell cannot compare with the library, which has its own ways with names that no compiler makes.
func FuzzSpell(f *testing.F) {
	for _, name := range []string{"_ZNSt6vectorIiSaIiEE12emplace_backIJRKiEEEvDpOT_.cold", "_ZNKSsixB1aEm", "_Z1fILb1ELin3EJEEvDpT1_N1a1bIS0_EE"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if spelt, ok := itanium.Spell(name); ok && (spelt == "" || len(spelt) > 1<<16+32*len(name)) {
			t.Errorf("%q has %d bytes", name, len(spelt))
		}
	})
}

func BenchmarkSpell(b *testing.B) {
	names := mangledNames(b, debugLibrary)
	for b.Loop() {
		for _, name := range names {
			itanium.Spell(name)
		}
	}
}
