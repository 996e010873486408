package reloc_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// targets has a clang target for each machine, class and byte order.
var targets = []struct {
	flags          string
	links, dynamic bool
}{
	{"x86_64-linux-gnu", true, true}, {"x86_64-linux-gnux32 -DNO_TLS", true, true}, {"i386-linux-gnu", true, true},
	{"aarch64-linux-gnu", true, true}, {"aarch64_be-linux-gnu", true, true},
	{"armv7-linux-gnueabihf", true, true}, {"armebv7-linux-gnueabihf -mthumb", true, true},
	{"powerpc64le-linux-gnu", true, true}, {"powerpc64-linux-gnu -mabi=elfv2", true, true}, {"powerpc-linux-gnu", true, true},
	{"riscv64-linux-gnu", true, true}, {"riscv32-linux-gnu", true, true}, {"loongarch64-linux-gnu -mrelax -Os", true, true},
	{"s390x-linux-gnu", true, true},
	{"mips-linux-gnu", true, true}, {"mipsel-linux-gnu", true, true}, {"mips64el-linux-gnuabin32", true, true},
	{"mips64-linux-gnuabi64", true, true}, {"mips64el-linux-gnuabi64", true, true},
	{"bpfel -DNO_TLS", false, false}, {"bpfeb -DNO_TLS", false, false}, {"sparcv9-linux-gnu -DNO_TLS", false, false},
	{"amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -DNO_TLS", false, false}, {"avr -mmcu=atmega328 -DNO_TLS", true, false},
	{"msp430 -DNO_TLS", true, false}, {"hexagon-linux -DNO_TLS", true, true},
}

func compile(t *testing.T, flags string) string {
	return fixture.Make(t, "clang-22", "-w -c -O1 -g -fasynchronous-unwind-tables --target="+flags, fixture.Path("reloc/src/portable.c"))
}

func TestEveryMachine(t *testing.T) {
	for _, target := range targets {
		t.Run(strings.Fields(target.flags)[0], func(t *testing.T) {
			t.Parallel()
			flags := target.flags
			if target.dynamic {
				flags += " -fPIC"
			}
			object := compile(t, flags)
			compareRows(t, object)
			specimen.Expect(t, specimen.Check(specimen.Open(t, object), "elf", "reloc"), "", "")
			if target.links {
				compareWithLinker(t, object, target.dynamic)
			}
			if !target.dynamic || strings.HasPrefix(flags, "mips") {
				return
			}
			compareRows(t, compile(t, flags+" -Wa,--crel,--allow-experimental-crel"))
			for _, packing := range []string{"relr", "android", "android+relr"} {
				library := fixture.Make(t, "ld.lld-22", "-shared --pack-dyn-relocs="+packing, object)
				compareRows(t, library)
				specimen.Expect(t, specimen.Check(specimen.Open(t, library), "elf", "reloc"), "", "")
			}
		})
	}
}

func TestRowsOfFixturesAndGlibc(t *testing.T) {
	for _, name := range append(fixture.Glob(t, "cases/[pr][ci]*/*.o"), "cases/goto/x64-gcc-relr.pie", "cases/tail/twice.pie",
		fixture.Installed(t, "/lib/x86_64-linux-gnu/libc.so.6"), fixture.Installed(t, "/usr/aarch64-linux-gnu/lib/libc.so.6")) {
		compareRows(t, fixture.Path(name))
	}
}

type peerRow struct {
	Offset uint64
	Type   struct{ Name string }
	Symbol struct{ Value uint32 }
	Addend *uint64
}

func peerRows(t *testing.T, path string) (rows []peerRow) {
	var files []struct {
		Relocations []struct {
			Relocs []struct{ Relocation peerRow }
		}
	}
	if err := json.Unmarshal([]byte(fixture.Run(t, "llvm-readobj-22", "-r", "--elf-output-style=JSON", path)), &files); err != nil {
		t.Fatal(err)
	}
	for _, table := range files[0].Relocations {
		for _, row := range table.Relocs {
			rows = append(rows, row.Relocation)
		}
	}
	return rows
}

func compareRows(t *testing.T, path string) {
	t.Helper()
	p, want := specimen.Open(t, path), peerRows(t, path)
	all := reloc.NewSequence(p.Relocations().Tables)
	if all.Len() != len(want) || len(want) == 0 {
		t.Fatalf("%s: %d rows, want %d", path, all.Len(), len(want))
	}
	for i, r := range all.Rows(0, all.Len()) {
		w := want[i]
		// LLVM lacks some names, and calls a RELR entry of PPC32 NONE.
		unnamed := w.Type.Name == "Unknown" || r.Table.Format == reloc.RELR && w.Type.Name == "R_PPC_NONE"
		if r.Entry.Offset != w.Offset || r.Type.Name != w.Type.Name && !unnamed || r.Entry.Symbol != w.Symbol.Value ||
			w.Addend != nil && p.ELF.Word(uint64(r.Entry.Addend)) != p.ELF.Word(*w.Addend) {
			t.Fatalf("%s: %s is %s %+v, want %+v", path, r.Name(), r.Type.Name, r.Entry, w)
		}
	}
}

// compareWithLinker links an object alone, loads its sections where the linker put them, and compares the debug sections.
func compareWithLinker(t *testing.T, object string, shared bool) {
	flags := "-O0 --no-relax -e 0 --image-base=0x1000 --defsym=elsewhere=0 --defsym=imported=0"
	if shared {
		flags = "-O0 --no-relax -shared"
	}
	linked, p := specimen.Open(t, fixture.Make(t, "ld.lld-22", flags, object)).ELF, specimen.Open(t, object)
	for _, s := range p.ELF.Loaded() {
		if out := linked.Section(s.Name); out != nil {
			if err := p.ELF.Load(fmt.Sprintf("%s=%x", s.Label, out.Addr)); err != nil {
				t.Fatal(err)
			}
		}
	}
	compared := 0
	for i := range p.ELF.Sections {
		if s := &p.ELF.Sections[i]; s.IsDebug() && len(p.Relocations().For(s)) > 0 {
			got, skipped := p.Relocations().Apply(s, reloc.Shown)
			if skipped != nil {
				t.Errorf("%s was not applied", skipped.Type.Name)
			}
			if want := linked.Section(s.Name).Bytes(); !bytes.Equal(got, want) {
				t.Errorf("%s:\n got %x\nwant %x", s.Name, got, want)
			}
			compared++
		}
	}
	if compared < 3 {
		t.Errorf("only %d sections were compared", compared)
	}
}

// TestEveryTypeHasItsName gives the entries of a table every number, and asks LLVM for their names.
func TestEveryTypeHasItsName(t *testing.T) {
	const numbers = 1100
	base := specimen.Copy(t, fixture.Assemble(t, "x86_64", fmt.Sprintf(".data\n.rept %d\n.quad x\n.endr", numbers)))
	for i := range numbers {
		base.SetEntry(".rela.data", i, specimen.RType, uint64(i))
	}
	for _, machine := range []uint64{2, 3, 8, 20, 21, 22, 40, 43, 62, 83, 105, 164, 183, 224, 243, 247, 258} {
		base.Set(0, specimen.Field{18, 2}, machine)
		if machine == 8 { // the first type is the entry's last byte
			for i := range numbers {
				base.SetEntry(".rela.data", i, specimen.Field{8, 8}, uint64(i%256)<<56)
			}
		}
		path, named := fixture.Save(t, "types.o", base.Data), 0
		table := specimen.Open(t, path).Relocations().Tables[0]
		for i, want := range peerRows(t, path) {
			if got := table.At(i); !regexp.MustCompile("Unknown|R_MIPS_NUM").MatchString(want.Type.Name) {
				if named++; got.Type.Name != want.Type.Name {
					t.Errorf("machine %d: type %d is %s, want %s", machine, i, got.Type.Name, want.Type.Name)
				}
			}
		}
		if named < 6 {
			t.Errorf("machine %d: LLVM named %d types", machine, named)
		}
		for i := range numbers {
			base.SetEntry(".rela.data", i, specimen.Field{8, 8}, uint64(i))
		}
	}
}

func TestEveryTypeOfTheMainMachinesIsComputed(t *testing.T) {
	for _, name := range []string{"cases/goto/x64-gcc-rela.so", "cases/goto/a64-gcc-rela.so"} {
		machine := specimen.Open(t, name).Relocations().Machine
		for number := range uint32(1100) {
			if kind := machine.Type(number, true); kind.IsKnown() && kind.Operand == reloc.Uncomputed {
				t.Errorf("%s is not computed", kind.Name)
			}
		}
	}
}
