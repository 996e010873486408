package types_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/types"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/listing"
	"github.com/elfwright/elfwright/internal/specimen"
)

func layouts(t *testing.T, p *program.Program, filter view.TypeFilter) (all []types.Layout) {
	t.Helper()
	listing.Each(t, view.Types, p, view.TypesRequest{TypeFilter: filter}, func(l *types.Layout) { all = append(all, *l) })
	return all
}

func layoutOf(t *testing.T, p *program.Program, name string) types.Layout {
	t.Helper()
	all := layouts(t, p, view.TypeFilter{Name: name})
	if len(all) != 1 {
		t.Fatalf("%d types are named %s:\n%s", len(all), name, textOf(all...))
	}
	return all[0]
}

func textOf(all ...types.Layout) (text []byte) {
	printRow := report.LayoutRows()
	for i := range all {
		text = printRow(text, &all[i])
	}
	return text
}

func TestDeclarations(t *testing.T) {
	for _, name := range []string{"types/records.o", "types/classes.o", "types/enums.o", "types/packed.o", "types/derived.o",
		"cases/dwarf/bases.o"} {
		fixture.Golden(t, "types-"+strings.TrimSuffix(path.Base(name), ".o")+".txt",
			textOf(layouts(t, specimen.Open(t, name), view.TypeFilter{})...))
	}
}

func brief(l types.Layout) string {
	text := fmt.Sprint(l.Size)
	for _, f := range l.Fields {
		text += fmt.Sprintf(" %s@%d+%d", cmp.Or(f.Name, string(f.Role)), f.Offset, f.Size)
	}
	return text
}

func TestBasesLeaveOnlyRealHoles(t *testing.T) {
	p := specimen.Open(t, "cases/dwarf/bases.o")
	for name, want := range map[string]string{
		"InTail":   "16 base@0+9 packed@9+1 hole@10+2 last@12+4",
		"Virtual":  "16 _vptr.Virtual@0+8 own@8+4 virtualBase@12+4",
		"Overlaid": "4 nothing@0+0 only@0+4",
	} {
		if got := brief(layoutOf(t, p, name)); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestOtherLanguages(t *testing.T) {
	for _, c := range []struct{ file, name, want, text string }{
		{"optionals.o", "optionals.Outer.Inner", "8 a@0+1 hole@1+3 b@4+4", "struct optionals.Outer.Inner {"},
		{"optionals.o", "Outer", "40 value@0+16 maybe@16+8 inner@24+8 box@32+4 flags@36+2 nothing@38+0 padding@38+2", "    ?u32  "},
		{"optionals.o", "Flags", "2 level@0+1 ready@0+1 count@0+2", "count:12;"},
		{"optionals.o", "optionals.Box(u24)", "4 held@0+4", "members: 1,"},
		{"optionals.o", "Value", "16 tag@8+1 padding@9+7", "    large {"},
		{"instances.o", "Counter", "18 __vptr@0+8 total@8+8 step@16+2", "align: 8 (assumed),"},
		{"instances.o", "Timer", "48 base@0+18 hole@18+6 hiddenFields@24+16 limit@40+8", "/* hidden fields */"},
		{"instances.o", "instances.Either", "16 kind@0+1 hole@1+3 member@4+4 counter@8+8", "    union {\n"},
		{"fields.o", "Node", "24 next@0+8 rows@8+16", " [2]*[3]int16 "},
	} {
		l := layoutOf(t, specimen.Open(t, "types/"+c.file), c.name)
		if text := string(textOf(l)); brief(l) != c.want || !strings.Contains(text, c.text) || l.Packed || len(l.Problems) > 0 {
			t.Errorf("%s:\n%s", brief(l), text)
		}
	}
}

// These are the entries of Pascal's "record letters: set of char; digit: '0'..'9' end".
func TestSetsAndSubrangesAreSpelledByTheirElements(t *testing.T) {
	p := specimen.Open(t, fixture.Assemble(t, "x86_64", `.section .debug_abbrev
		.byte 1, 0x11, 1, 0x13, 0xb, 0, 0                   # unit: language
		.byte 2, 0x24, 0, 3, 8, 0xb, 0xb, 0, 0              # base type: name, size
		.byte 3, 0x20, 0, 0x49, 0x11, 0xb, 0xb, 0, 0        # set: type, size
		.byte 4, 0x21, 0, 0x49, 0x11, 0, 0                  # subrange: type
		.byte 5, 0x13, 1, 3, 8, 0xb, 0xb, 0, 0              # structure: name, size
		.byte 6, 0xd, 0, 3, 8, 0x49, 0x11, 0x38, 0xb, 0, 0  # member: name, type, offset
		.byte 0
		.section .debug_info
		unit: .long end-unit-4; .short 4; .long 0; .byte 8, 1, 9
		char: .byte 2; .asciz "char"; .byte 1
		set: .byte 3, char-unit, 32
		part: .byte 4, char-unit
		.byte 5; .asciz "token"; .byte 33
		.byte 6; .asciz "letters"; .byte set-unit, 0
		.byte 6; .asciz "digit"; .byte part-unit, 32, 0, 0
		end:`))
	l := layoutOf(t, p, "token")
	if text := strings.Join(strings.Fields(string(textOf(l))), " "); brief(l) != "33 letters@0+32 digit@32+1" || l.Packed ||
		!strings.Contains(text, "set of char letters;") || !strings.Contains(text, "*/ char digit;") {
		t.Errorf("%s:\n%s", brief(l), textOf(l))
	}
}

func TestObjectiveCVariablesMayBePlacedAtRunTime(t *testing.T) {
	source := fixture.Save(t, "pair.m", []byte("@interface Pair { char a; long b; } @end @implementation Pair @end"))
	for runtime, want := range map[string]string{"gcc": "16 a@0+1 hole@1+7 b@8+8", "gnustep-2.0": "16 a@0+16 b@0+16"} {
		l := layoutOf(t, specimen.Open(t, fixture.Make(t, "clang-22", "-w -g -c -fobjc-runtime="+runtime, source)), "Pair")
		if brief(l) != want || l.Fields[0].Uncertain != (runtime != "gcc") {
			t.Errorf("for %s: %s\n%s", runtime, brief(l), textOf(l))
		}
	}
}

func TestBitPreciseIntegersAreAlignedAsTheCompilerSays(t *testing.T) {
	for _, machine := range []string{"x86_64", "aarch64", "riscv64", "loongarch64", "powerpc64le", "s390x", "i386"} {
		source := fixture.Save(t, "wide.c", []byte("struct wide { char a; _BitInt(128) b; } wide; "+
			"struct answer { char align[_Alignof(struct wide)]; } answer;"))
		p := specimen.Open(t, fixture.Make(t, "clang-22", "-g -c --target="+machine+"-linux", source))
		if l, want := layoutOf(t, p, "wide"), layoutOf(t, p, "answer").Size; l.Align != want || l.Packed {
			t.Errorf("%s aligns it to %d:\n%s", machine, want, textOf(l))
		}
	}
}

func TestNamesComeThroughRelocations(t *testing.T) {
	for _, name := range append(fixture.Glob(t, "cases/bpf/*.o"), "cases/dwarf/crel.o") {
		if strings.HasSuffix(name, "symrel-norel.o") {
			list, err := view.Types(specimen.Open(t, name), &view.TypesRequest{})
			if err != nil || !strings.Contains(fmt.Sprint(list.Messages()), "relocations") {
				t.Errorf("%s: nothing says that its names are lost: %v, %v", name, list.Messages(), err)
			}
		} else if got := brief(layoutOf(t, specimen.Open(t, name), "sample")); got != "16 kind@0+1 hole@1+3 count@4+4 total@8+8" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func names(all []types.Layout) (text string) {
	for _, l := range all {
		text += l.Name + ";"
	}
	return text
}

func TestChoosingTypes(t *testing.T) {
	c, cpp := specimen.Open(t, "types/records.o"), specimen.Open(t, "types/classes.o")
	for _, test := range []struct {
		p      *program.Program
		filter view.TypeFilter
		want   string
	}{
		{c, view.TypeFilter{Name: " struct wire\r"}, "wire;"},
		{c, view.TypeFilter{Name: "flags"}, "flags;"},
		{c, view.TypeFilter{Contains: "HEAD"}, "header;keeps_header;"},
		{c, view.TypeFilter{MinSize: 41, Sort: "Size"}, "spelled;apart;"},
		{c, view.TypeFilter{MinWaste: 21, Sort: "waste"}, "apart;reserved;keeps_header;"},
		{c, view.TypeFilter{Reorderable: true, Sort: "saving"}, "keeps_header;loose;"},
		{c, view.TypeFilter{Unnamed: true, MinSize: 60}, ";apart;spelled;"},
		{c, view.TypeFilter{DIE: layoutOf(t, c, "flags").DIE}, "flags;"},
		{cpp, view.TypeFilter{Name: "outer::Box<char,2>"}, "outer::Box<char, 2>;"},
		{cpp, view.TypeFilter{Name: "Box"}, "outer::Box<char, 2>;"},
		{cpp, view.TypeFilter{Name: "Box<char>"}, "outer::Box<char, 2>;"},
		{specimen.Open(t, "types/enums.o"), view.TypeFilter{Name: "option::Option<&u8>"}, "core::option::Option<&u8>;"},
		{specimen.Open(t, "types/enums.o"), view.TypeFilter{Name: "Unsized"}, "enums::Unsized;"},
		{cpp, view.TypeFilter{Name: "Pair"}, "outer::Box<char, 2>;"},
		{cpp, view.TypeFilter{Name: "Item"}, "outer::Box<char, 2>::Item;"},
	} {
		if got := names(layouts(t, test.p, test.filter)); got != test.want {
			t.Errorf("%+v: got %s, want %s", test.filter, got, test.want)
		}
	}
	for want, filter := range map[string]view.TypeFilter{"similar names: header, keeps_header": {Name: "head"},
		"the keys are": {Sort: "age"}, "no struct": {Name: "wire<int>"}} {
		if _, err := view.Types(c, &view.TypesRequest{TypeFilter: filter}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", filter, err, want)
		}
	}
}

// Every way of storing the same types gives the same layouts.
func TestEachFormOfDWARF(t *testing.T) {
	other := writeSource(t, "struct Elsewhere { virtual void key(); long data; }; void Elsewhere::key() {}\n"+
		"namespace outer { template <class T, int N> struct Box { struct Item { T value; }; Item items[N]; }; } outer::Box<char, 2> again;")
	for _, command := range []string{
		"g++ -g", "g++ -g dwz", "g++ -g -flto", "g++ -g -gsplit-dwarf", "g++ -gdwarf-4 -gsplit-dwarf -fdebug-types-section",
		"g++ -g -fdebug-types-section -gz",
		"clang++-22 -g -gsimple-template-names", "clang++-22 -g -fdebug-types-section", "clang++-22 -g -flto -fuse-ld=lld",
		"aarch64-linux-gnu-g++ -gdwarf-3",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			command, dwz := strings.CutSuffix(command, " dwz")
			tool, flags, _ := strings.Cut(command, " ")
			rest := []string{"-shared", "-fPIC", fixture.Path("types/classes.cc"), other}
			file := fixture.Make(t, tool, flags, rest...)
			if dwz {
				twin := fixture.Make(t, tool, flags, rest...)
				fixture.Run(t, "dwz", "-m", file+".alt", file, twin)
			}
			p := specimen.OpenWithCompanions(t, file)
			for name, want := range map[string]string{
				"Holder":                    "24 held@0+16 after@16+1 padding@17+7",
				"outer::Box<char, 2>":       "2 items@0+2",
				"outer::Box<char, 2>::Item": "1 value@0+1",
				"Widget":                    "56 virtualBase@0+8 reference@8+8 field@16+8 method@24+16 nothing@40+8 pair@48+2 padding@50+6",
			} {
				if l := layoutOf(t, p, name); brief(l) != want || l.Name != name || len(l.Problems) > 0 {
					t.Errorf("want %s, got\n%s", want, textOf(l))
				}
			}
		})
	}
}

func TestBitFieldsAndAlignmentOnOtherMachines(t *testing.T) {
	for flags, want := range map[string]string{
		"--target=powerpc64-linux-gnu -gdwarf-2": "16 a@0+1 hole@0+1 b@0+2 hole@1+1 c@2+1 hole@3+5 d@8+6 padding@13+1 padding@14+2",
		"--target=powerpc64-linux-gnu -glldb":    "16 a@0+1 hole@0+1 b@0+2 hole@1+1 c@2+1 hole@3+5 d@8+6 padding@13+1 padding@14+2",
		"--target=i386-linux-gnu -gdwarf-2":      "12 a@0+1 hole@0+1 b@0+2 hole@1+1 c@2+1 hole@3+1 d@4+6 padding@9+1 padding@10+2",
	} {
		p := specimen.OpenWithCompanions(t, fixture.Make(t, "clang-22", flags+" -c", fixture.Path("types/records.c")))
		if got := brief(layoutOf(t, p, "flags")); got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
		if wire, loose := layoutOf(t, p, "wire"), layoutOf(t, p, "loose"); wire.Fields[3].Bit != 7 || wire.Fields[3].Offset != 12 ||
			loose.Packed || loose.Suggestion.Size != (20+loose.Align-1)&^(loose.Align-1) {
			t.Errorf("%s:\n%s", flags, textOf(wire, loose))
		}
	}
}

func TestTypesThatGrowWithoutBound(t *testing.T) {
	source := "struct doubling {" + strings.Repeat("struct {", 30) + "char x;" + strings.Repeat("} a, b;", 30) +
		"} *d; struct s0 { long l; };"
	for i := range types.MaxDepth {
		source += fmt.Sprintf("struct s%d { struct s%d m; };", i+1, i)
	}
	p := specimen.Open(t, fixture.Make(t, "gcc", "-g -c -x c", writeSource(t, fmt.Sprintf("%s struct s%d v;", source, types.MaxDepth))))
	if l := layoutOf(t, p, "doubling"); l.Size != 1<<30 || !strings.Contains(fmt.Sprint(l.Problems), "limit of 65536") {
		t.Errorf("size %d, %v", l.Size, l.Problems)
	}
	// In a list, the shallower types have been laid out first. That must not change the answer.
	for _, l := range layouts(t, p, view.TypeFilter{Contains: "s102"}) {
		if alone := layoutOf(t, p, l.Name); l.Align != alone.Align || (l.Align == 0) != (l.Name == "s1024") {
			t.Errorf("%s has alignment %d in a list and %d alone", l.Name, l.Align, alone.Align)
		}
	}
}

func TestLimitsOfALayout(t *testing.T) {
	list := func(count int) string {
		text := "m0"
		for i := 1; i < count; i++ {
			text += fmt.Sprint(", m", i)
		}
		return text
	}
	source := fmt.Sprintf(`struct sorted { char a; long l; char %s; } s; struct unsorted { char a; long l; char %s; } u;
		struct largest { char a[1L << 50]; } *l; struct larger { char a[1L << 50], b; } *m;
		struct open { struct { char %s; } %[3]s; } *o;
		struct closed { struct { char %[3]s; } %s; } *c;`, list(2046), list(2047), list(256), list(257))
	p := specimen.Open(t, fixture.Make(t, "gcc", "-g -c -x c", writeSource(t, source)))
	if under, over := layoutOf(t, p, "sorted"), layoutOf(t, p, "unsorted"); under.Suggestion == nil || over.Suggestion != nil {
		t.Errorf("%d members have the suggestion %v, and %d have %v", under.Members, under.Suggestion != nil, over.Members,
			over.Suggestion != nil)
	}
	for name, want := range map[string]string{"sorted": "[]", "unsorted": "the limit, 2048", "largest": "[]",
		"larger": "above the limit, 1125899906842624", "open": "[]", "closed": "limit of 65536"} {
		if got := fmt.Sprint(layoutOf(t, p, name).Problems); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// FuzzTypes damages the entries of real objects. No gap may overlap a member, and nothing may panic or hang.
func FuzzTypes(f *testing.F) {
	objects := [][]byte{fixture.Read(f, "types/records.o"), fixture.Read(f, "types/classes.o"), fixture.Read(f, "types/enums.o"),
		fixture.Read(f, "cases/dwarf/bases.o")}
	random := rand.New(rand.NewPCG(4, 4))
	for i := range 200 {
		f.Add(uint8(i), binary.LittleEndian.AppendUint64(nil, random.Uint64()))
	}
	f.Add(uint8(3), []byte("S\xf4\x19")) // an empty member lies past virtual bases whose place is not known
	f.Fuzz(func(t *testing.T, object uint8, edits []byte) {
		data := slices.Clone(objects[int(object)%len(objects)])
		info := specimen.OpenBytes(t, data).ELF.Section(".debug_info")
		for ; len(edits) >= 3; edits = edits[3:] {
			data[info.Offset+uint64(binary.LittleEndian.Uint16(edits))%info.StoredSize] = edits[2]
		}
		for _, l := range layouts(t, specimen.OpenBytes(t, data), view.TypeFilter{Unnamed: true, Sort: "saving"}) {
			if text := textOf(l); l.Waste > l.Size || gapOverlapsMember(l.Fields) {
				t.Fatalf("%s", text)
			}
		}
	})
}

func gapOverlapsMember(fields []types.Field) bool {
	return slices.ContainsFunc(fields, func(gap types.Field) bool {
		return gap.IsGap() && gap.Bits == 0 && slices.ContainsFunc(fields, func(f types.Field) bool {
			return !f.IsGap() && f.Size > 0 && f.Offset < gap.Offset+gap.Size && gap.Offset < f.Offset+f.Size
		})
	})
}

func BenchmarkLayouts(b *testing.B) {
	data := fixture.Read(b, fixture.Installed(b, specimen.PeerFiles("/usr/bin/python3.11d")[0]))
	for b.Loop() {
		var text []byte
		printRow := report.LayoutRows()
		listing.Each(b, view.Types, specimen.OpenBytes(b, data), view.TypesRequest{},
			func(l *types.Layout) { text = printRow(text[:0], l) })
	}
}

func TestAVirtualBaseMayLieInAMembersTailPadding(t *testing.T) {
	for _, compiler := range []string{"g++", "clang++-22"} {
		p := openBuilt(t, compiler, "-g -c -x c++", `
			struct Padded { Padded(); long a; char b; }; Padded::Padded() {}
			struct Byte { char v; }; struct Word { long w; };
			struct Both : virtual Byte, virtual Word { [[no_unique_address]] Padded p; } both;`)
		var offsets []uint64
		for _, f := range layoutOf(t, p, "Both").Fields {
			if f.Inferred {
				offsets = append(offsets, f.Offset)
			}
		}
		if fmt.Sprint(offsets) != "[17 24]" {
			t.Errorf("%s: the virtual bases are at %v", compiler, offsets)
		}
	}
}
