package flow_test

import (
	abi "debug/elf"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

var (
	moreAssembly = flag.String("assembly", "", "a `pattern` of further compiler outputs whose jump tables to compare")
	moreLinked   = flag.String("linked", "", "an x86-64 `file`, linked with --emit-relocs, whose jump tables to compare")
)

// toolchain makes and assembles code for one machine.
type toolchain struct{ target, gcc string }

var toolchains = []toolchain{{"x86_64-linux-gnu", "gcc"}, {"aarch64-linux-gnu", "aarch64-linux-gnu-gcc"},
	{"riscv64-linux-gnu", "riscv64-linux-gnu-gcc"}}

// The compiler's assembly output says what each table holds, and we see only the bytes.
func TestTablesMatchTheCompilersAssembly(t *testing.T) {
	for _, tools := range toolchains {
		for _, compiler := range [][]string{{tools.gcc}, {"clang-22", "--target=" + tools.target}} {
			for _, options := range []string{"-O0 -fPIC", "-O1 -fPIC", "-O2 -fPIC", "-O3 -fPIC -ffunction-sections", "-Os -fPIC",
				"-O0 -fno-pic", "-O2 -fno-pic"} {
				t.Run(strings.Join(compiler, " ")+" "+options, func(t *testing.T) {
					t.Parallel()
					assembly := filepath.Join(t.TempDir(), "switches.s")
					fixture.Run(t, compiler[0], slices.Concat(compiler[1:], strings.Fields(options),
						[]string{"-fasynchronous-unwind-tables", "-S", "-o", assembly, fixture.Path("flow/switches.c")})...)
					compareWithAssembly(t, assembly, compiler, strings.Contains(options, "-fPIC"), 3)
				})
			}
		}
	}
	for _, level := range []string{"0", "1", "3", "z"} {
		t.Run("rustc -O"+level, func(t *testing.T) {
			assembly := filepath.Join(t.TempDir(), "matches.s")
			fixture.Run(t, "rustc", "--crate-type=lib", "--emit=asm", "-Copt-level="+level, "-Cpanic=abort", "-o", assembly,
				fixture.Path("flow/matches.rs"))
			compareWithAssembly(t, assembly, []string{"clang-22", "--target=" + toolchains[0].target}, true, 2)
		})
	}
	further, _ := filepath.Glob(*moreAssembly)
	for _, assembly := range further {
		t.Run(filepath.Base(assembly), func(t *testing.T) {
			text, tools := string(fixture.Read(t, assembly)), toolchains[0]
			if !strings.Contains(text, "%r") {
				tools = toolchains[1]
			}
			compiler := []string{tools.gcc}
			if strings.Contains(text, "clang version") {
				compiler = []string{"clang-22", "--target=" + tools.target}
			}
			compareWithAssembly(t, assembly, compiler, true, 0)
		})
	}
}

// compareWithAssembly tries the object, the linked file, and that without its symbols.
func compareWithAssembly(t *testing.T, assembly string, compiler []string, pic bool, atLeast int) {
	// LLVM's assembler keeps every local label but those that are named like its own.
	text := strings.ReplaceAll(string(fixture.Read(t, assembly)), ".Ltmp", ".Ltaken")
	tables, assembly := tablesIn(text), filepath.Join(t.TempDir(), "code.s")
	if err := os.WriteFile(assembly, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if len(tables) < atLeast {
		t.Fatalf("the assembly has %d tables", len(tables))
	}
	object, stripped := assembly+".o", assembly+".stripped"
	fixture.Run(t, compiler[0], append(slices.Clip(compiler[1:]), "-c", "-Wa,-L", "-o", object, assembly)...)
	link := []string{"--discard-none", "--unresolved-symbols=ignore-all", "-e0"}
	if pic {
		link = append(link, "-shared")
	}
	linked := fixture.Link(t, object, link...)
	fixture.Run(t, "llvm-strip-22", "-o", stripped, linked)
	for path, labelled := range map[string]string{object: object, linked: linked, stripped: linked} {
		addresses := map[string]uint64{}
		symbols := specimen.Open(t, labelled).ELF.Symbols()
		for i := range symbols.Len() {
			s := symbols.At(i)
			addresses[symbols.Name(&s)] = s.Addr()
		}
		code, kind := load(t, path), filepath.Base(path)
		found := allTables(t, code, kind)
		for name, labels := range tables {
			var want []uint64
			for _, label := range labels {
				want = append(want, addresses[label])
			}
			if fault := tableFault(found[addresses[name]], want); fault != "" {
				t.Errorf("%s: table %s for %s: %s", kind, name, code.Describe(want[0]), fault)
			}
		}
		if len(found) != len(tables) {
			t.Errorf("%s: found %d tables, want %d", kind, len(found), len(tables))
		}
	}
}

func tableFault(got flow.Table, want []uint64) string {
	if slices.Equal(got.Targets, want) {
		return ""
	}
	// Nothing tells the zeros that align what follows from entries that lead to the base.
	if got.SizedBy < flow.ByBoundsCheck && len(got.Targets) > len(want) && slices.Equal(got.Targets[:len(want)], want) &&
		!slices.ContainsFunc(got.Targets[len(want):], func(target uint64) bool { return target != got.Base }) {
		return ""
	}
	return fmt.Sprintf("%d entries by %s, want %d\n got %x\nwant %x", len(got.Targets), got.SizedBy, len(want), got.Targets, want)
}

// allTables returns the tables of a file, all of whose indirect jumps must be resolved.
func allTables(t *testing.T, code *flow.Code, kind string) map[uint64]flow.Table {
	found := map[uint64]flow.Table{}
	builder := code.NewBuilder()
	for i := range code.Functions {
		g := builder.Build(&code.Functions[i])
		for _, doubt := range g.Doubts {
			if doubt.Reason != flow.RunsOffEnd { // what __builtin_unreachable leaves
				t.Errorf("%s: %s: %s", kind, code.Describe(doubt.At), doubt.Reason)
			}
		}
		for _, table := range g.Tables {
			found[table.Address] = table
		}
	}
	return found
}

var (
	labelLine = regexp.MustCompile(`^([\w.$]+):`)
	entryLine = regexp.MustCompile(`^\s+\.(?:byte|2byte|hword|word|long|quad|xword|dword)\s+\(?(\.L(?:BB\d+_|taken)?\d+)\b`)
)

// tablesIn returns the labels that each table of an assembly file lists.
func tablesIn(assembly string) map[string][]string {
	tables := map[string][]string{}
	var name string
	for line := range strings.Lines(assembly) {
		if label := labelLine.FindStringSubmatch(line); label != nil {
			name = label[1]
		} else if entry := entryLine.FindStringSubmatch(line); entry != nil {
			tables[name] = append(tables[name], entry[1])
		}
	}
	return tables
}

// Each entry of an x86-64 table has a kept relocation, and no other word of read-only data points into a function.
func TestTablesMatchKeptRelocations(t *testing.T) {
	path := *moreLinked
	if path == "" {
		path = filepath.Join(t.TempDir(), "switches.so")
		fixture.Run(t, "gcc", "-O2", "-fPIC", "-shared", "-Wl,--emit-relocs", "-o", path, fixture.Path("flow/switches.c"))
	}
	p := specimen.Open(t, path)
	code, want := p.Code(), map[uint64]uint64{}
	for _, table := range p.Relocations().For(p.ELF.Section(".rodata")) {
		for r := range table.All() {
			if r.Entry.Type == uint32(abi.R_X86_64_PC32) && r.Symbol.Section != nil && r.Symbol.Section.IsCode() {
				want[r.Addr()] = r.Symbol.Value + uint64(r.Addend)
			}
		}
	}
	tables, entries := allTables(t, code, "linked"), len(want)
	for _, table := range tables {
		for i, target := range table.Targets {
			slot := table.Address + 4*uint64(i)
			if table.Base == table.Address && want[slot] != target+slot-table.Base {
				t.Errorf("entry %d of the table at %#x, sized by %s, has no matching relocation", i, table.Address, table.SizedBy)
			}
			if table.Base == table.Address {
				delete(want, slot)
			}
		}
	}
	for slot, target := range want {
		t.Errorf("the word at %#x, for about %s, is in no table", slot, code.Describe(target))
	}
	if t.Logf("%d tables, %d relocated entries", len(tables), entries); entries < 100 {
		t.Error("too few entries")
	}
}
