package symbolize_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func brief(a view.AddressInfo) string {
	text := a.Error + a.Symbol
	for _, f := range a.Frames {
		text += fmt.Sprintf(" %s:%d", f.Function, f.Line)
	}
	return text
}

func TestLinesThroughRelocationPairs(t *testing.T) {
	for _, name := range fixture.Glob(t, "cases/riscv/clang-*.o") {
		p := specimen.Open(t, name)
		for row := range strings.FieldsSeq("0:7 2:7 4:11 8:12 10:12 16:12 1c:16 28:18 32:19 3e:18 40:19 42:18 46:20 48:20") {
			address, line, _ := strings.Cut(row, ":")
			if got := brief(answers(t, p, address)[0]); !strings.HasSuffix(got, ":"+line) {
				t.Errorf("%s at %s: got %s, want line %s", name, address, got, line)
			}
		}
	}
}

func TestEachSectionOfAnObjectHasItsOwnFunctions(t *testing.T) {
	for _, tool := range []string{"gcc", "clang-22", "powerpc64le-linux-gnu-gcc", "riscv64-linux-gnu-gcc"} {
		p := specimen.Open(t, fixture.Make(t, tool, "-c -g -O1 -ffunction-sections", fixture.Path("cases/src/three.c")))
		for _, name := range []string{"first", "second", "third"} {
			if a := answers(t, p, ".text."+name+"+0")[0]; a.Symbol != name || a.Frames[len(a.Frames)-1].Function != name ||
				a.Frames[0].Line == 0 {
				t.Errorf("%s, %s: %+v", tool, name, a)
			}
		}
		if a := answers(t, p, "0")[0]; !strings.Contains(a.Error, ".text.first") {
			t.Errorf("%s: a bare number got %+v", tool, a)
		}
	}
}

func TestObjectsWithAndWithoutRelocations(t *testing.T) {
	for _, name := range slices.Concat(fixture.Glob(t, "cases/bpf/*plain*.o"), fixture.Glob(t, "cases/bpf/*symrel.o")) {
		got := answers(t, specimen.Open(t, name), "1f", "20")
		if got[0].Frames[0].Function != "weigh" || got[1].Frames[0].Function != "classify" ||
			got[1].Frames[0].Line <= got[0].Frames[0].Line {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	p := specimen.Open(t, "cases/riscv/clang-dwarf5.o")
	for _, a := range answers(t, p, "28", "0X28", "0x0028\r", " .text+28", "third+0xc", "third+0xc/0x38", "[<0000000000000028>]",
		"\ufeff28") {
		if got := brief(a); got != "third+0xc third:18" {
			t.Errorf("%q: %s", a.Query, got)
		}
	}
	for query, want := range map[string]string{"nowhere+4": `"nowhere" is not`, ".text+1000": "past the end", "": "is not",
		"0x1ffffffffffffffff": "is not"} {
		if got := answers(t, p, query)[0].Error; !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %s", query, got, want)
		}
	}
}

func TestNamesWithAndWithoutDWARF(t *testing.T) {
	for flags, want := range map[string]string{"-g": "local(int) local(int):12", "-g0": "local(int) local(int):0"} {
		p := specimen.Open(t, fixture.Make(t, "g++", flags, fixture.Path("addr/inlined.cc")))
		reply, err := view.Addr(p, &view.AddrRequest{Addresses: []string{"_ZL5locali", "sink+1", "0xffffff"},
			Naming: view.Naming{Demangle: true}})
		if err != nil || brief(reply.Rows[0]) != want || brief(reply.Rows[1]) != "sink+0x1" || reply.Rows[2].Section != "" {
			t.Errorf("%s: %+v, %v", flags, reply, err)
		}
		if (len(reply.Messages()) > 0) != (flags == "-g0") {
			t.Errorf("%s: %q", flags, reply.Messages())
		}
	}
}

// FuzzAddresses damages an object's DWARF. Every address still gets its symbol.
func FuzzAddresses(f *testing.F) {
	original := fixture.Read(f, "cases/riscv/gcc-dwarf5.o")
	for seed := range uint64(500) {
		f.Add(seed, uint8(seed))
	}
	f.Fuzz(func(t *testing.T, seed uint64, value uint8) {
		random, data := rand.New(rand.NewPCG(seed, 0)), slices.Clone(original)
		file := specimen.OpenBytes(t, data).ELF
		for _, name := range []string{".debug_info", ".debug_line", ".debug_aranges", ".debug_abbrev"} {
			if s := file.Section(name); random.IntN(2) == 0 {
				data[s.Offset+random.Uint64N(s.StoredSize)] = value
			}
		}
		for _, a := range answers(t, specimen.OpenBytes(t, data), "0", "6", "1c", "30", "60") {
			if a.Symbol == "" || len(a.Frames) == 0 {
				t.Errorf("%+v", a)
			}
		}
	})
}
