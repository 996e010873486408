package dwarf_test

import (
	std "debug/dwarf"
	abi "debug/elf"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func compile(t *testing.T, command string) (path string, f *dwarf.File) {
	path, words := filepath.Join(t.TempDir(), "out"), strings.Fields(command)
	fixture.Run(t, words[0], append(words[1:], "-O2", "-g", "-o", path, fixture.Path("dwarf/first.c"), fixture.Path("dwarf/second.c"))...)
	p, err := program.Open(program.Input{Source: source.Bytes(fixture.Read(t, path))}, work.Env{}, program.Surroundings{})
	if err != nil {
		t.Fatal(err)
	}
	return path, p.DWARF().File
}

func TestEntriesAgreeWithTheStandardLibrary(t *testing.T) {
	for _, command := range []string{"gcc -gdwarf-2", "gcc -gdwarf-4 -gdwarf64", "gcc -flto -gz", "clang-22 -ffunction-sections"} {
		path, ours := compile(t, command)
		var got []string
		for _, u := range ours.Units() {
			for w := u.Walk(); w.Next(); {
				got = append(got, ourEntry(&w))
			}
		}
		if diff := cmp.Diff(standardEntries(t, path), got); diff != "" || len(got) < 50 {
			t.Errorf("%s: %d DIEs (-debug/dwarf +ours):\n%s", command, len(got), diff)
		}
	}
}

func ourEntry(w *dwarf.Walker) string {
	text := fmt.Sprintf("%#x %#x", w.Offset, uint16(w.Tag))
	for _, v := range w.Values() {
		var value any = int64(v.Raw)
		switch v.Form.Class() {
		case dwarf.ClassString:
			value, _ = w.Unit.String(v)
		case dwarf.ClassAddress:
			value, _ = w.Unit.Address(v)
		case dwarf.ClassReference:
			_, value, _ = w.Unit.ReferencePlace(v)
		case dwarf.ClassBlock:
			value = w.Unit.Bytes(v)
		case dwarf.ClassFlag:
			value = v.Raw != 0
		}
		if v.Attr != dwarf.AttrRanges {
			text += fmt.Sprintf(" %#x=%v", uint16(v.Attr), value)
		}
	}
	return text
}

func standardEntries(t *testing.T, path string) (all []string) {
	file, err := abi.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	data, err := file.DWARF()
	if err != nil {
		t.Fatal(err)
	}
	reader := data.Reader()
	for entry, _ := reader.Next(); entry != nil; entry, _ = reader.Next() {
		text := fmt.Sprintf("%#x %#x", entry.Offset, uint16(entry.Tag))
		for _, field := range entry.Field {
			if field.Attr != std.AttrRanges {
				text += fmt.Sprintf(" %#x=%v", uint16(field.Attr), field.Val)
			}
		}
		if entry.Tag != 0 {
			all = append(all, text)
		}
	}
	return all
}

func TestListsAndLinesAgreeWithLLVM(t *testing.T) {
	const bare = " -nostdlib -shared -fPIC -fuse-ld=lld -ffunction-sections"
	for _, command := range []string{
		"gcc -gdwarf-3", "gcc -gdwarf-5", "clang-22 -gdwarf64 -ffunction-sections", "clang-22 --target=powerpc64-linux" + bare,
		"clang-22 --target=mips-linux -gdwarf-4" + bare, "clang-22 --target=riscv64-linux" + bare,
	} {
		path, ours := compile(t, command)
		dump := fixture.Run(t, "llvm-dwarfdump-22", "--debug-info", "--debug-line", path)
		var entries, rows []string
		for _, u := range ours.Units() {
			entries = append(entries, listEntries(u)...)
			table, _ := u.LineTable()
			for r := table.Rows(); r.Next(); {
				rows = append(rows, fmt.Sprintf("%x %d %d %d %d %v", r.Address, r.Line, r.Column, r.File, r.Discriminator, r.IsStmt))
			}
		}
		var wantEntries, wantRows []string
		for _, m := range regexp.MustCompile(`\[0x0*(\w+), 0x0*(\w+)\)(?:: (\w+))?`).FindAllStringSubmatch(dump, -1) {
			wantEntries = append(wantEntries, strings.Join(m[1:], " "))
		}
		for _, m := range regexp.MustCompile(`(?m)^0x0*(\w+) +(\d+) +(\d+) +(\d+) +\d+ +(\d+) +\d+ +(is_stmt)?`).FindAllStringSubmatch(dump,
			-1) {
			wantRows = append(wantRows, strings.Join(m[1:6], " ")+" "+strconv.FormatBool(m[6] != ""))
		}
		if diff := cmp.Diff(wantEntries, entries) + cmp.Diff(wantRows, rows); diff != "" || len(entries) < 10 || len(rows) < 10 {
			t.Errorf("%s: %d entries and %d rows (-LLVM +ours):\n%s", command, len(entries), len(rows), diff)
		}
	}
}

// listEntries gives each range with the first operation of its expression.
func listEntries(u *dwarf.Unit) (entries []string) {
	for w := u.Walk(); w.Next(); {
		for _, v := range w.Values() {
			list := u.Locations(v)
			if v.Attr == dwarf.AttrRanges {
				list = u.CodeRanges(v)
			} else if !v.Attr.HoldsLocation() || !u.IsList(v) {
				continue
			}
			for list.Next() {
				ops := u.Operations(list.Expression)
				ops.Next()
				entries = append(entries, fmt.Sprintf("%x %x %v", list.Low, list.High, ops.Code))
			}
		}
	}
	return entries
}
