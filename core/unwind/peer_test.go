package unwind_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/listing"
	"github.com/elfwright/elfwright/internal/specimen"
	"github.com/google/go-cmp/cmp"
)

var peerFDE = regexp.MustCompile(`^([0-9a-f]+) [0-9a-f]+ [0-9a-f]+ FDE cie=[0-9a-f]+ pc=([0-9a-f]+)\.\.([0-9a-f]+)`)

func hex(text string) uint64 {
	n, _ := strconv.ParseUint(text, 16, 64)
	return n
}

// asReadelf spells a row as readelf -wF does, without its undefined cells.
func asReadelf(machine *unwind.Machine, row *unwind.Row) []string {
	cells := []string{fmt.Sprintf("%+d", row.CFA.Offset)}
	if row.CFA.Kind == unwind.IsExpression {
		cells[0] = "exp"
	}
	for _, r := range row.Registers {
		if cell := map[unwind.RuleKind]string{
			unwind.SameValue: "s", unwind.AtOffset: fmt.Sprintf("c%+d", r.Offset), unwind.IsOffset: fmt.Sprintf("v%+d", r.Offset),
			unwind.InRegister: fmt.Sprint("r", r.From), unwind.AtExpression: "exp", unwind.IsExpression: "vexp",
		}[r.Kind]; cell != "" {
			cells = append(cells, cell)
		}
	}
	if row.CFA.Kind == unwind.InRegister {
		cells[0] = machine.RegisterName(uint64(row.CFA.From)) + cells[0]
	}
	return cells
}

func TestRowsAgreeWithReadelf(t *testing.T) {
	for _, path := range specimen.PeerFiles("/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libstdc++.so.6",
		"/usr/riscv64-linux-gnu/lib/libc.so.6") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table := specimen.OpenWithCompanions(t, fixture.Installed(t, path)).Frames().Tables[0]
			var rows unwind.Rows
			var f *unwind.FDE
			fdes := 0
			for block := range strings.SplitSeq(fixture.Run(t, "readelf", "-wN", "-wF", path), "\n\n") {
				m := peerFDE.FindStringSubmatch(strings.TrimSpace(block))
				if m == nil {
					continue
				}
				if f, fdes = &table.FDEs[fdes], fdes+1; f.Offset != hex(m[1]) || f.Start != hex(m[2]) || f.End != hex(m[3]) && !f.Dead {
					t.Fatalf("%s is %+v", m[0], f)
				}
				rows.Reset(f)
				lines := strings.Split(strings.TrimSpace(block), "\n")
				for i := 2; i < len(lines); i++ {
					cells := slices.DeleteFunc(strings.Fields(lines[i]), func(cell string) bool { return cell == "u" || cell[0] == '(' })
					row := rows.At(hex(cells[0]))
					if row == nil || i+1 < len(lines) && strings.HasPrefix(lines[i+1], cells[0]) {
						continue
					}
					if got := asReadelf(&table.Target.Machine, row); !slices.Equal(got, cells[1:]) {
						t.Fatalf("%s: got %v, want %s", m[0], got, lines[i])
					}
				}
				if rows.Err() != nil {
					t.Error(rows.Err())
				}
			}
			if fdes != len(table.FDEs) || fdes == 0 {
				t.Errorf("readelf has %d FDEs, and we have %d", fdes, len(table.FDEs))
			}
		})
	}
}

func TestRangesInObjectsKeepTheirSections(t *testing.T) {
	for name, ranges := range map[string][3][2]int{
		"ppc64-rel64.o": {{0, 0x14}, {8, 0x48}, {8, 0x94}},
		"ppc64-rel32.o": {{0, 0x14}, {8, 0x48}, {8, 0xd4}},
		"a64-prel64.o":  {{0, 8}, {0, 0x18}, {0, 0x4c}},
		"a64-prel32.o":  {{0, 8}, {0, 0x18}, {0, 0x5c}},
	} {
		var got, want []string
		for i, function := range []string{"first", "second", "third"} {
			want = append(want, fmt.Sprintf(".text.%s+%#x .text.%[1]s+%#[3]x", function, ranges[i][0], ranges[i][1]))
		}
		listing.Each(t, view.Unwind, specimen.Open(t, "cases/pcrel/"+name), view.UnwindRequest{},
			func(f *view.FDE) { got = append(got, fmt.Sprint(f.Start, f.End)) })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestRangesFromRelocationPairsAndBareOffsets(t *testing.T) {
	for pattern, want := range map[string]string{
		"cases/riscv/clang-*.o": ".text+0x0 .text+0x4;.text+0x4 .text+0x1c;.text+0x1c .text+0x54;",
		"cases/riscv/gcc-*.o":   ".text+0x0 .text+0x4;.text+0x4 .text+0x1c;.text+0x1c .text+0x62;",
		"cases/bpf/*plain*.o":   ".text+0x0 .text+0x20;.text+0x20 .text+0x48;",
		"cases/bpf/*symrel.o":   ".text+0x0 .text+0x20;.text+0x20 .text+0x48;",
	} {
		for _, name := range fixture.Glob(t, pattern) {
			got := ""
			listing.Each(t, view.Unwind, specimen.Open(t, name), view.UnwindRequest{},
				func(f *view.FDE) { got += fmt.Sprint(f.Start, f.End) + ";" })
			if got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func TestTablesAreFoundWithoutSectionHeaders(t *testing.T) {
	describe := func(data []byte) (all []string) {
		listing.Each(t, view.Unwind, specimen.OpenBytes(t, data), view.UnwindRequest{}, func(f *view.FDE) {
			if all = append(all, fmt.Sprint(f.Start, f.End, f.Rows, f.Personality, f.Problems)); f.Exceptions != nil {
				all = append(all, fmt.Sprint(len(f.Exceptions.CallSites)))
			}
		})
		return all
	}
	for _, name := range []string{"cases/pauth/gcc-standard.pie", "cases/pauth/clang-bkey.so", "cases/pairs/good-pauth.pie"} {
		data := fixture.Read(t, name)
		want := describe(data)
		clear(data[0x28:0x30]) // e_shoff
		clear(data[0x3c:0x40]) // e_shnum and e_shstrndx
		if diff := cmp.Diff(want, describe(data)); diff != "" || len(want) == 0 {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestHandlersAreNamedInEveryKindOfFile(t *testing.T) {
	for _, command := range []string{
		"g++ -c", "g++ -c -fno-pic", "g++ -shared -fPIC", "g++ -no-pie -fno-pic", "g++ -static", "aarch64-linux-gnu-g++ -c",
		"clang++-22 -c", "clang++-22 -fuse-ld=lld", "clang++-22 -fbasic-block-sections=all", "clang++-22 -c -fbasic-block-sections=all",
		"clang++-22 -c --target=i386-linux-gnu", "clang++-22 -c --target=powerpc64le-linux-gnu", "clang++-22 -c --target=riscv64-linux-gnu",
		"clang++-22 -c --target=armv7-linux-gnueabihf", "clang++-22 -shared -fPIC -nostdlib -fuse-ld=lld --target=thumbv7-linux-gnueabihf",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tool, flags, _ := strings.Cut(command, " ")
			rest := []string{"-std=c++14", "-O1", fixture.Path("unwind/handlers.cc")}
			p := specimen.OpenWithCompanions(t, fixture.Make(t, tool, flags, rest...))
			for function, want := range map[string]string{"catches": "catch (int) catch (Local) catch (...)", "promises": "throw(int)"} {
				var got []string
				listing.Each(t, view.Unwind, p, view.UnwindRequest{Function: function}, func(f *view.FDE) {
					// An entry of the PLT has a name only on the machines that have a decoder.
					if f.Exceptions == nil || f.Personality != "__gxx_personality_v0" && !strings.Contains(flags, "thumb") ||
						len(f.Problems) > 0 {
						t.Fatalf("%+v", f)
					}
					for _, site := range f.Exceptions.CallSites {
						got = append(got, strings.Join(site.Actions, " "))
					}
				})
				if !slices.Contains(got, want) {
					t.Errorf("%s: got %q, want %s", function, got, want)
				}
			}
		})
	}
}

func BenchmarkRows(b *testing.B) {
	table := specimen.OpenWithCompanions(b,
		fixture.Installed(b, specimen.PeerFiles("/usr/lib/x86_64-linux-gnu/libc.so.6")[0])).Frames().Tables[0]
	b.SetBytes(int64(len(table.Data)))
	var rows unwind.Rows
	for b.Loop() {
		fresh := unwind.ReadEHFrame(table.Section, table.Target)
		for i := range fresh.FDEs {
			rows.Reset(&fresh.FDEs[i])
			rows.At(fresh.FDEs[i].End - 1)
		}
	}
}
