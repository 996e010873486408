package elf_test

import (
	"bytes"
	abi "debug/elf"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	names := append(fixture.Glob(t, "cases/[dgpt]*/*"), fixture.Glob(t, "cases/bpf/*")...)
	for _, name := range append(names, fixture.Installed(t, "/lib/x86_64-linux-gnu/libc.so.6")) {
		compareWithOracle(t, name)
	}
}

func compareWithOracle(t *testing.T, name string) {
	t.Helper()
	want, err := abi.NewFile(bytes.NewReader(fixture.Read(t, name)))
	if err != nil {
		t.Fatal(name, err)
	}
	got := specimen.Open(t, name).ELF
	if len(got.Sections) != len(want.Sections) || len(got.Segments) != len(want.Progs) || got.Entry != want.Entry || len(got.Damage) > 0 {
		t.Fatalf("%s: headers differ: %+v %v", name, got.Header, got.Damage)
	}
	for i, w := range want.Progs {
		if s := got.Segments[i]; w.ProgHeader != (abi.ProgHeader{Type: s.Type, Flags: s.Flags, Off: s.Offset, Vaddr: s.Addr,
			Paddr: s.PhysicalAddr, Filesz: s.FileSize, Memsz: s.MemorySize, Align: s.Align}) {
			t.Errorf("%s: segment %d is %+v, want %+v", name, i, s, w)
		}
	}
	for i, w := range want.Sections[1:] {
		s := &got.Sections[i+1]
		if data, _ := w.Data(); s.Name != w.Name || s.Base != w.Addr || s.Link != w.Link || s.Flags != w.Flags ||
			!bytes.Equal(s.Bytes(), data) {
			t.Errorf("%s: section %s differs", name, w.Name)
		}
	}
	static, _ := want.Symbols()
	dynamic, _ := want.DynamicSymbols()
	for table, symbols := range map[*elf.SymbolTable][]abi.Symbol{got.Symbols(): static, got.DynamicSymbols(): dynamic} {
		for i, w := range symbols {
			s := table.At(i + 1)
			if s.Value != w.Value || s.Size != w.Size || s.Info != w.Info || w.Name != "" && table.Name(&s) != w.Name ||
				strings.TrimLeft(table.Versions().Suffix(i+1), "@") != w.Version {
				t.Errorf("%s: symbol %d is %s %+v, want %+v", name, i+1, table.Name(&s), s, w)
			}
		}
	}
}

func TestCompressedSections(t *testing.T) {
	plain := specimen.Open(t, "cases/dwarf/dead-lld").ELF.Section(".debug_info").Bytes()
	for _, method := range []string{"zlib", "zstd", "zlib-gnu"} {
		path := fixture.Save(t, "out", nil)
		fixture.Run(t, "objcopy", "--compress-debug-sections="+method, fixture.Path("cases/dwarf/dead-lld"), path)
		name := map[bool]string{true: ".zdebug_info", false: ".debug_info"}[method == "zlib-gnu"]
		s := specimen.Open(t, path).ELF.Section(name)
		if data, err := s.Data(); !s.IsCompressed() || err != nil || !bytes.Equal(data, plain) || s.Size() != uint64(len(plain)) {
			t.Errorf("%s: got %d bytes, %v", method, len(data), err)
		}
		small, _ := elf.Open(source.Bytes(fixture.Read(t, path)), work.Env{Budget: work.NewBudget(1 << 16)})
		small.Env.Budget.Close()
		small.Env.Budget.Need("the rest", 1<<16-10)
		if _, err := small.Section(name).Data(); !errors.As(err, new(*work.OverBudget)) {
			t.Errorf("%s: over the budget: %v", method, err)
		}
	}
}

func TestExtendedNumbering(t *testing.T) {
	const count = 66000
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, ".section .text.f%d,\"ax\"\nf%[1]d: ret\n", i)
	}
	f := specimen.Open(t, fixture.Assemble(t, "x86_64", text.String())).ELF
	last := f.Symbols().At(f.Symbols().Len() - 1)
	if len(f.Sections) < count || last.Section.Name != ".text.f65999" || f.Describe(last.Addr()) != "f65999" {
		t.Errorf("%d sections; the last symbol is %+v", len(f.Sections), last)
	}

	p := specimen.Copy(t, "cases/goto/x64-gcc-rela.so")
	p.Set(0, specimen.Field{56, 2}, 0xffff)
	p.Set(p.SectionTable.Offset, specimen.ShInfo, uint64(len(p.Segments)))
	if f := specimen.OpenBytes(t, p.Data).ELF; len(f.Segments) != len(p.Segments) || len(f.Damage) > 0 {
		t.Errorf("PN_XNUM: %d segments, %v", len(f.Segments), f.Damage)
	}
}

func TestWithoutSectionHeaders(t *testing.T) {
	for _, name := range []string{"cases/goto/x64-gcc-relr.pie", "cases/pauth/clang-none.so",
		fixture.Installed(t, "/lib/x86_64-linux-gnu/libc.so.6")} {
		p := specimen.Copy(t, name)
		p.DropSectionHeaders()
		f := specimen.OpenBytes(t, p.Data).ELF
		got, want := f.DynamicSymbols(), p.DynamicSymbols()
		if got.Len() != want.Len() || !bytes.Equal(f.BuildID(), p.BuildID()) {
			t.Fatalf("%s: %d symbols, want %d", name, got.Len(), want.Len())
		}
		for i := range want.Len() {
			if a, b := got.NameAt(i)+got.Versions().Suffix(i), want.NameAt(i)+want.Versions().Suffix(i); a != b {
				t.Errorf("%s: symbol %d is %s, want %s", name, i, a, b)
			}
		}
	}
}

func TestGoNamesItsVersion(t *testing.T) {
	if got := specimen.Open(t, fixture.Installed(t, os.Args[0])).ELF.Producers(); len(got) == 0 || got[0] != runtime.Version() {
		t.Error(got)
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	for data, want := range map[string]string{
		"": "empty", "MZ\x90\x00": "PE", "\xcf\xfa\xed\xfe\x07": "Mach-O", "BC\xc0\xde\x35": "bitcode", "int main;\r\n": "text",
		"\x01\x02\x03\x04\x05": "01 02 03 04", "\r\n\x7fELF\x02": "2 bytes before", "\x7fELF\x02\x01": "cut short",
		"\x7fELF\x03\x01" + strings.Repeat("\x00", 60): "class at offset 4 is 3",
	} {
		if _, err := elf.Open(source.Bytes(data), work.Env{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestAddressesOfAnObject(t *testing.T) {
	f := specimen.Open(t, "cases/pcrel/a64-prel32.o").ELF
	for typed, want := range map[string]string{
		".text.second+0x8": ".text.second+0x8", ".text.second + 0X8\r\n": ".text.second+0x8", ".text.third+1c": ".text.third+0x1c",
		"0x40": ".text.third+0x40", ".text.first+8": ".text.first+0x8",
		"4": "3 sections", ".text.first+9": "past the end", ".none+0": "no section is named", "xyz": "not a hexadecimal",
		".debug_info+0": "not loaded",
	} {
		addr, err := f.ParseAddress(typed)
		if got := f.Address(addr).String(); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %s, %v; want %s", typed, got, err, want)
		}
	}
	if err := f.Load(".text.second=0X7000"); err != nil {
		t.Fatal(err)
	}
	for _, typed := range []string{"7004", ".text.second+0x4=0x7004"} {
		if addr, err := f.ParseAddress(typed); f.Address(addr).String() != ".text.second+0x4=0x7004" {
			t.Errorf("%q: got %s, %v", typed, f.Address(addr), err)
		}
	}
}

func TestSymbolIndexFindsTheInnermostSymbol(t *testing.T) {
	base := specimen.Copy(t, fixture.Assemble(t, "x86_64", ".rept 12\nf\\+: .type f\\+,@function\n.endr\n.space 300"))
	rapid.Check(t, func(r *rapid.T) {
		starts := rapid.SliceOfNDistinct(rapid.Uint64Range(0, 200), 12, 12, rapid.ID).Draw(r, "starts")
		sizes := rapid.SliceOfN(rapid.Uint64Range(1, 60), 12, 12).Draw(r, "sizes")
		for i := range starts {
			base.SetEntry(".symtab", i+1, specimen.StValue, starts[i])
			base.SetEntry(".symtab", i+1, specimen.StSize, sizes[i])
		}
		f := specimen.OpenBytes(t, base.Data).ELF
		for offset := range uint64(270) {
			want := 0
			for i, start := range starts {
				if start <= offset && offset < start+sizes[i] && (want == 0 || start > starts[want-1]) {
					want = i + 1
				}
			}
			if cover, ok := f.SymbolIndex().Find(f.Section(".text").Addr + offset); ok != (want > 0) || ok && cover.Index != want {
				r.Fatalf("offset %d: got %+v, want symbol %d", offset, cover, want)
			}
		}
	})
}

func TestDemangling(t *testing.T) {
	for mangled, want := range map[string]string{
		"_ZNSt6vectorIiSaIiEE9push_backERKi":     "std::vector<int, std::allocator<int> >::push_back(int const&)",
		"_Z1fv@GLIBCXX_3.4":                      "f()@GLIBCXX_3.4",
		"_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
		"_RNvNtCs1234_7mycrate3foo3bar":          "mycrate::foo::bar",
		"_Zbroken":                               "_Zbroken",
		"_ZTV4Base":                              "vtable for Base",
	} {
		search := elf.NewNameSearch(want)
		if got := elf.Demangle(mangled); got != want || !search.Equals(mangled) || !search.Contains(mangled) ||
			search.Contains("_Z5otherv") {
			t.Errorf("%s: got %s, want %s", mangled, got, want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	for _, name := range []string{"cases/goto/x64-clang-relr.so", "cases/dwarf/tls-armv7.o", "cases/bpf/bpfeb-dwarf4-ris.o"} {
		f.Add(fixture.Read(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elf.Open(source.Bytes(data), work.Env{Budget: work.NewBudget(64 << 20)})
		if err != nil {
			return
		}
		file.Notes()
		file.DynamicTables()
		file.Describe(file.Entry)
		for i := range file.Sections {
			table := file.Sections[i].SymbolTable()
			for j := range table.Len() {
				_ = table.NameAt(j) + table.Versions().Suffix(j)
			}
			if s := &file.Sections[i]; uint64(len(s.Bytes())) > s.Size() {
				t.Errorf("%s has more bytes than its size", s.Label)
			}
		}
	})
}
