package reloc_test

import (
	"bytes"
	abi "debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func applied(t *testing.T, name, section string) []byte {
	p := specimen.Open(t, name)
	data, skipped := p.Relocations().Apply(p.ELF.Section(section), reloc.Shown)
	if skipped != nil {
		t.Errorf("%s: %s was not applied", name, skipped.Name())
	}
	return data
}

func TestLongTablesAreAppliedInOrder(t *testing.T) {
	const count = 40000
	// With the last line, one field has two relocations, and the later must win.
	for last, first := range map[string]byte{"": 0, ".reloc start, R_X86_64_32, x+7": 7} {
		text := fmt.Sprintf(".section .debug_x\nstart:\n.rept %d\n.long x+\\+\n.endr\n%s", count, last)
		data := applied(t, fixture.Assemble(t, "x86_64", text), ".debug_x")
		for i := 1; i < count; i++ {
			if got := binary.LittleEndian.Uint32(data[4*i:]); got != uint32(i) || data[0] != first {
				t.Fatalf("field %d is %d, and the first %d", i, got, data[0])
			}
		}
	}
}

func TestPCRelativeInDebugSections(t *testing.T) {
	for _, name := range fixture.Glob(t, "cases/pcrel/*-debug.o") {
		if got := fmt.Sprintf("%x", applied(t, name, ".debug_pcrel")[8:]); got != "fc00000000000000"+"34000000"+"ecffffff" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestUnwindRelocationsNameTheirSections(t *testing.T) {
	for name, want := range map[string]string{
		"ppc64-rel64": "R_PPC64_REL64 1c .text.first+0x0 R_PPC64_REL64 38 .text.second+0x8 R_PPC64_REL64 58 .text.third+0x8 ",
		"ppc64-rel32": "R_PPC64_REL32 1c .text.first+0x0 R_PPC64_REL32 30 .text.second+0x8 R_PPC64_REL32 50 .text.third+0x8 ",
		"a64-prel64":  "R_AARCH64_PREL64 1c .text.first+0x0 R_AARCH64_PREL64 38 .text.second+0x0 R_AARCH64_PREL64 68 .text.third+0x0 ",
		"a64-prel32":  "R_AARCH64_PREL32 1c .text.first+0x0 R_AARCH64_PREL32 30 .text.second+0x0 R_AARCH64_PREL32 50 .text.third+0x0 ",
	} {
		p, got := specimen.Open(t, "cases/pcrel/"+name+".o"), ""
		set, frames := p.Relocations(), p.ELF.Section(".eh_frame")
		for r := range set.For(frames)[0].All() {
			distance := set.Machine.Load(r.Type.Field, set.Contents(frames)[r.Offset:])
			got += fmt.Sprintf("%s %x %s ", r.Type.Name, r.Offset, p.ELF.Address(r.Addr()+uint64(distance)))
		}
		if got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestThreadLocalOffsets(t *testing.T) {
	for _, name := range fixture.Glob(t, "cases/dwarf/tls-*.o") {
		p, data := specimen.Open(t, name), applied(t, name, ".debug_info")
		set, got := p.Relocations(), map[string]int64{}
		for r := range set.For(p.ELF.Section(".debug_info"))[0].All() {
			if r.Symbol.Section.IsTLS() {
				got[r.SymbolName()] = set.Machine.Load(r.Type.Field, data[r.Offset:])
			}
		}
		if want := fmt.Sprintf("map[step:0 total:%d]", p.ELF.WordSize); fmt.Sprint(got) != want {
			t.Errorf("%s: %v, want %s", name, got, want)
		}
	}
}

func TestPairsWrapAndKeepTheirLength(t *testing.T) {
	const text = `.text
		a: .space 300
		b: .space 4
		.section .debug_x
		.reloc ., R_X_SETULEB128, b
		.reloc ., R_X_SUB_ULEB128, a
		.byte 0x80, 0x80, 0
		.reloc ., R_X_SET6, b
		.reloc ., R_X_SUB6, a
		.byte 0x40
		.reloc ., R_X_ADD8, a
		.reloc ., R_X_SUB8, b
		.byte 1`
	for triple, names := range map[string]*strings.Replacer{
		"riscv64":     strings.NewReplacer("R_X_SETU", "R_RISCV_SET_U", "R_X", "R_RISCV"),
		"loongarch64": strings.NewReplacer("R_X_SETU", "R_LARCH_ADD_U", "R_X_SET", "R_LARCH_ADD", "R_X", "R_LARCH"),
	} {
		want := []byte{300&0x7f | 0x80, 300>>7 | 0x80, 0, 0x40 | 300%64, (1 - 300) & 0xff}
		if got := applied(t, fixture.Assemble(t, triple, names.Replace(text)), ".debug_x"); !bytes.Equal(got, want) {
			t.Errorf("%s: % x, want % x", triple, got, want)
		}
	}
}

func TestOldBPFTypeTenIsAWordInDebugSections(t *testing.T) {
	const name = "cases/bpf/bpfel-dwarf4-symrel.o"
	old := specimen.Copy(t, name)
	for r := range reloc.Read(old.File, reloc.NewMachine(reloc.TargetOf(&old.Header))).For(old.Section(".debug_info"))[0].All() {
		old.Set(r.Table.Section.Offset+16*uint64(r.Index), specimen.RType, map[uint32]uint64{2: 1, 3: 10}[r.Entry.Type])
	}
	got, want := applied(t, fixture.Save(t, "old.o", old.Data), ".debug_info"), applied(t, name, ".debug_info")
	if !bytes.Equal(got, want) || bytes.Equal(got, old.Section(".debug_info").Bytes()) {
		t.Errorf("got % x\nwant % x", got, want)
	}
	p := specimen.Open(t, fixture.Make(t, "clang-22", "--target=bpfel -O2 -c", fixture.Save(t, "call.c", []byte(`
		__attribute__((noinline)) static int a(int x) { return x * 3; }
		__attribute__((noinline)) static int b(int x) { return a(x) + 5; }
		__attribute__((section("other"))) int c(int x) { return b(x) + a(x); }`))))
	call := p.Relocations().Tables[0].At(0)
	if target, _ := call.Target(); call.Entry.Type != 10 || p.ELF.Describe(target) != "b" {
		t.Errorf("the call, type %d, goes to %s", call.Entry.Type, p.ELF.Address(target))
	}
}

func TestJumpTableEntriesPointToTheirCases(t *testing.T) {
	object := fixture.Make(t, "gcc", "-O2 -fPIC -c", fixture.Path("reloc/src/linked.c"))
	for _, path := range []string{object, fixture.Make(t, "gcc", "-shared -Wl,--emit-relocs", object)} {
		p := specimen.Open(t, path)
		rodata := p.ELF.Section(".rodata")
		table := p.Relocations().For(rodata)[0]
		start := table.At(0)
		for r := range table.All() {
			want := start.Addr() + uint64(p.Relocations().Machine.Load(r.Type.Field, p.Relocations().Contents(rodata)[r.Offset:]))
			if got, _ := r.Target(); got != want || !strings.HasPrefix(p.ELF.Describe(got), "pick") {
				t.Errorf("%s points to %s, want %s", r.Name(), p.ELF.Describe(got), p.ELF.Describe(want))
			}
		}
	}
}

func TestAReferenceJustPastAJumpTableDoesNotCutIt(t *testing.T) {
	p := specimen.Open(t, fixture.Assemble(t, "x86_64", `lea 1f(%rip), %rax; lea 2f(%rip), %rax; cmpl $1000, 3f(%rip); .Lcase: case: ret
		.section .rodata; 1: .long .Lcase-1b, .Lcase-1b; 2: .long .Lcase-2b, .Lcase-2b, .Lcase-2b; 3: .long 7`))
	table := p.Relocations().For(p.ELF.Section(".rodata"))[0]
	for r := range table.All() {
		if target, _ := r.Target(); p.ELF.Describe(target) != "case" || table.Len() != 5 {
			t.Errorf("%s of %d points to %s", r.Name(), table.Len(), p.ELF.Describe(target))
		}
	}
}

func TestDynamicRelocationsWithoutSectionHeaders(t *testing.T) {
	list := func(data []byte) (rows []string) {
		all := reloc.NewSequence(specimen.OpenBytes(t, data).Relocations().OfKind(reloc.Dynamic))
		for _, r := range all.Rows(0, all.Len()) {
			rows = append(rows, fmt.Sprint(r.Entry, r.Addend, r.SymbolName()))
		}
		return slices.Sorted(slices.Values(rows))
	}
	android := fixture.Make(t, "ld.lld-22", "-shared --pack-dyn-relocs=android+relr --use-android-relr-tags",
		compile(t, "aarch64-linux-gnu -fPIC"))
	for _, name := range []string{"cases/goto/x64-gcc-relr.pie", "cases/pauth/gcc-none.so", android} {
		p := specimen.Copy(t, name)
		want := list(p.Data)
		if p.DropSectionHeaders(); len(want) == 0 || !slices.Equal(list(p.Data), want) {
			t.Errorf("%s: got %v\nwant %v", name, list(p.Data), want)
		}
		specimen.Expect(t, specimen.Check(specimen.OpenBytes(t, p.Data), "elf", "reloc"), "", "")
	}
}

func TestFieldsGiveBackWhatFits(t *testing.T) {
	for _, name := range []string{"cases/goto/a64-gcc-rela.so", "cases/goto/x64-gcc-rela.so", "cases/riscv/gcc-dwarf5.o",
		"cases/dwarf/tls-s390x.o", "cases/dwarf/tls-loongarch64.o"} {
		machine := specimen.Open(t, name).Relocations().Machine
		var fields []*reloc.Field
		for number := range uint32(1100) {
			if f := machine.Type(number, true).Field; f != nil && f.Check != reloc.Unchecked && f.Check != reloc.Either {
				fields = append(fields, f)
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			f, word := rapid.SampledFrom(fields).Draw(t, "field"), rapid.Uint64().Draw(t, "word")&^(1<<29)
			value := rapid.Int64Range(f.Limits()).Draw(t, "value")
			var low int64
			if f.Parts != nil {
				low = 1<<f.Parts[0].From - 1
			}
			inserted := f.Insert(word, uint64(value))
			if got := f.Extract(inserted); got&^low != value&^low || f.Parts != nil && (inserted^word)&^f.Mask()&^(1<<30) != 0 {
				t.Fatalf("%+v: %#x came back as %#x", f, value, got)
			}
		})
	}
}

// FuzzTables reads arbitrary bytes as each packed format.
func FuzzTables(f *testing.F) {
	kinds := []abi.SectionType{elf.TypeRELR, elf.TypeCREL, elf.TypeAndroidREL, elf.TypeAndroidRELA, abi.SHT_REL, abi.SHT_RELA}
	base := specimen.Copy(f, "cases/goto/x64-gcc-relr.so")
	f.Add(uint8(0), base.Section(".relr.dyn").Bytes())
	f.Add(uint8(1), specimen.Open(f, "cases/dwarf/crel.o").ELF.Section(".crel.debug_line").Bytes())
	f.Add(uint8(3), []byte("APS2\x03\x80\x01\x03\x0b\x08\x08\x10\x20\x30"))
	f.Fuzz(func(t *testing.T, kind uint8, table []byte) {
		p := &specimen.Patient{File: base.File, Data: slices.Concat(base.Data, table)}
		p.SetSection(".relr.dyn", specimen.ShType, uint64(kinds[int(kind)%len(kinds)]))
		p.SetSection(".relr.dyn", specimen.ShOffset, uint64(len(base.Data)))
		p.SetSection(".relr.dyn", specimen.ShSize, uint64(len(table)))
		file, err := elf.Open(source.Bytes(p.Data), work.Env{})
		if err != nil {
			t.Fatal(err)
		}
		set := reloc.Read(file, reloc.NewMachine(reloc.TargetOf(&file.Header)))
		for r := range set.Tables[1].All() {
			set.Explain(r)
		}
		if set.Tables[1].Len() > len(p.Data) {
			t.Errorf("%d entries from %d bytes", set.Tables[1].Len(), len(table))
		}
	})
}
