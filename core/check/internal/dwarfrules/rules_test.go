package dwarfrules

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/elfwright/elfwright/core/dwarf" //nolint:revive // the cases are made of its constants
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// damage must trip a rule or, if that is nil, none.
type damage struct {
	rule *finding.Rule
	name string
	do   func(v *victim)
}

func tryDamage(t *testing.T, command string, cases []damage) {
	t.Parallel()
	original := fixture.Read(t, filepath.Join(build(t, command), "out"))
	for _, c := range append(cases, damage{nil, "nothing", func(*victim) {}}) {
		t.Run(c.name, func(t *testing.T) {
			v := newVictim(t, original)
			c.do(v)
			found := checkBytes(t, v.data)
			if c.rule == nil && len(found) > 0 ||
				c.rule != nil && !slices.ContainsFunc(found, func(f finding.Finding) bool { return f.ID == c.rule.ID }) {
				t.Errorf("want %+v, got%s", c.rule, explain(found))
			}
		})
	}
}

const version4 = "clang-22 -gdwarf-4 -gdwarf-aranges" + cSources

func TestStructureRules(t *testing.T) {
	tryDamage(t, version4, []damage{
		{unitHeader, "version", func(v *victim) { v.put(".debug_info", 4, 2, 6) }},
		{unitHeader, "length", func(v *victim) { v.put(".debug_info", 0, 4, 1<<20) }},
		{unitHeader, "address size", func(v *victim) { v.put(".debug_info", 10, 1, 4) }},
		{unreadableSection, "section past the file", func(v *victim) {
			v.p.ELF.Order.Put(v.data[v.p.ELF.SectionTable.Offset+64*uint64(v.p.ELF.Section(".debug_loc").Index)+32:][:8], 1<<30)
		}},
		{badAbbreviation, "table offset", func(v *victim) { v.put(".debug_info", 6, 4, 1<<20) }},
		{badAbbreviation, "attribute twice", func(v *victim) { a := v.abbreviation(v.member("weight")); a[6] = a[8] }},
		{attributeForm, "name as a number", func(v *victim) { v.abbreviation(v.member("weight"))[3] = byte(FormData4) }},
		{reservedTag, "reserved tag", func(v *victim) { v.abbreviation(v.member("weight"))[0] = 0x0c }},
		{unreadableDIE, "unknown code", func(v *victim) { v.put(".debug_info", uint64(v.member("weight").Offset), 1, 0x7f) }},
		{rootDIE, "root tag", func(v *victim) { v.abbreviation(v.die(TagCompileUnit, ""))[0] = byte(TagNamespace) }},
		{rootDIE, "nested unit", func(v *victim) { v.abbreviation(v.member("weight"))[0] = byte(TagCompileUnit) }},
		{treeShape, "open list", func(v *victim) { v.abbreviation(v.die(TagConstType, ""))[1] = 1 }},
		{badReference, "into a DIE", func(v *victim) { v.shift(v.member("weight"), AttrType, 1) }},
		{badReference, "past the unit", func(v *victim) { v.set(v.member("weight"), AttrType, uint64(v.member("weight").Unit.End)) }},
		{referenceTag, "type is a function", func(v *victim) { v.point(v.member("weight"), AttrType, v.function("main")) }},
		{nil, "another type", func(v *victim) { v.point(v.member("weight"), AttrType, v.die(TagBaseType, "float")) }},
		{badString, "string at the end", func(v *victim) { v.set(v.member("weight"), AttrName, uint64(len(v.section(".debug_str")))) }},
		{nil, "shared suffix", func(v *victim) { v.shift(v.member("weight"), AttrName, 2) }},
		{fileIndex, "file past the last", func(v *victim) { v.set(v.member("weight"), AttrDeclFile, 3) }},
		{nil, "no file", func(v *victim) { v.set(v.member("weight"), AttrDeclFile, 0) }},
		{strayCallSite, "call site in a struct", func(v *victim) { v.abbreviation(v.member("weight"))[0] = byte(TagCallSite) }},
		{badExpression, "unknown operation",
			func(v *victim) { v.put(".debug_info", v.raw(v.die(TagVariable, "head"), AttrLocation), 1, 1) }},
		{badExpression, "branch into an operand", func(v *victim) {
			copy(v.section(".debug_info")[v.raw(v.die(TagVariable, "head"), AttrLocation):], []byte{0x2f, 1, 0, 0x0c, 0, 0, 0, 0, 0x9f})
		}},
		{nil, "branch to an operation", func(v *victim) {
			copy(v.section(".debug_info")[v.raw(v.die(TagVariable, "head"), AttrLocation):], []byte{0x2f, 5, 0, 0x0c, 0, 0, 0, 0, 0x9f})
		}},
		{badList, "list past the end", func(v *victim) { v.set(v.die(TagFormalParameter, "list", AttrLocation), AttrLocation, 1<<20) }},
		{collapsedNames, "every name at 0", func(v *victim) {
			for w := v.p.DWARF().Units()[0].Walk(); w.Next(); {
				for _, value := range w.Values() {
					if value.Form == FormStrp {
						v.set(w.DIE, value.Attr, 0)
					}
				}
			}
		}},
	})
}

func TestTypeRules(t *testing.T) {
	tryDamage(t, version4, []damage{
		{memberOverlap, "one byte early", func(v *victim) { v.shift(v.member("weight"), AttrDataMemberLocation, -1) }},
		{memberOverlap, "one bit wider", func(v *victim) { v.shift(v.member("ready"), AttrBitSize, 1) }},
		{memberOverlap, "a longer array", func(v *victim) { v.set(v.die(TagSubrangeType, ""), AttrCount, 3) }},
		{memberOverrun, "past the end", func(v *victim) { v.set(v.member("tail"), AttrDataMemberLocation, 8) }},
		{nil, "in the last byte", func(v *victim) { v.set(v.member("tail"), AttrDataMemberLocation, 7) }},
		{typeCycle, "typedef of itself", func(v *victim) { v.point(v.die(TagConstType, ""), AttrType, v.die(TagTypedef, "fixed_node")) }},
		{typeCycle, "struct in itself", func(v *victim) { v.point(v.member("next"), AttrType, v.die(TagStructureType, "node")) }},
		{nil, "pointer to itself", func(v *victim) { v.point(v.die(TagPointerType, ""), AttrType, v.die(TagPointerType, "")) }},
		{typeCycle, "its own origin", func(v *victim) {
			d := v.die(TagFormalParameter, "", AttrAbstractOrigin)
			v.point(d, AttrAbstractOrigin, d)
		}},
	})
}

func TestAddressRules(t *testing.T) {
	inlined := func(v *victim) DIE { return v.die(TagInlinedSubroutine, "clamp", AttrLowPC) }
	tryDamage(t, version4, []damage{
		{invertedRange, "unit range",
			func(v *victim) { v.add(".debug_ranges", v.raw(v.die(TagCompileUnit, ""), AttrRanges)+8, 8, -0x100) }},
		{selfOverlap, "unit ranges", func(v *victim) { v.add(".debug_ranges", v.raw(v.die(TagCompileUnit, ""), AttrRanges)+8, 8, 20) }},
		{invertedLocation, "location", func(v *victim) {
			v.add(".debug_loc", v.raw(v.die(TagFormalParameter, "list", AttrLocation), AttrLocation)+16, 8, 0x100)
		}},
		{outsideParent, "scope too long", func(v *victim) { v.shift(inlined(v), AttrHighPC, 200) }},
		{outsideUnit, "function in another unit",
			func(v *victim) { v.set(v.function("main"), AttrLowPC, v.raw(v.function("report"), AttrLowPC)) }},
		{functionOverlap, "function too long", func(v *victim) { v.shift(v.function("total"), AttrHighPC, 20) }},
		{outsideSection, "function in data", func(v *victim) { v.set(v.function("twin_a"), AttrLowPC, v.p.ELF.Section(".data").Addr) }},
		{outsideSection, "variable nowhere",
			func(v *victim) { v.put(".debug_info", v.raw(v.die(TagVariable, "head"), AttrLocation)+1, 8, 1<<30) }},
		{nil, "variable discarded", func(v *victim) { v.put(".debug_info", v.raw(v.die(TagVariable, "head"), AttrLocation)+1, 8, 0) }},
		{belowCode, "function in the headers", func(v *victim) { v.set(v.function("twin_a"), AttrLowPC, 0x200) }},
		{nil, "function discarded at 0", func(v *victim) { v.set(v.function("twin_a"), AttrLowPC, 0) }},
		{nil, "function discarded at -1", func(v *victim) { v.set(v.function("twin_a"), AttrLowPC, 1<<64-1) }},
		{symbolMismatch, "function starts late", func(v *victim) { v.shift(v.function("twin_a"), AttrLowPC, 1) }},
		{symbolMismatch, "function on another's symbol",
			func(v *victim) { v.set(v.function("twin_a"), AttrLowPC, v.raw(v.function("twin_b"), AttrLowPC)) }},
		{symbolMismatch, "variable starts late",
			func(v *victim) { v.add(".debug_info", v.raw(v.die(TagVariable, "head"), AttrLocation)+1, 8, 4) }},
		{badAranges, "set for no unit", func(v *victim) { v.put(".debug_aranges", 6, 4, 1) }},
		{badAranges, "set's version", func(v *victim) { v.put(".debug_aranges", 4, 2, 3) }},
		{badLineTable, "table's version", func(v *victim) { v.put(".debug_line", 4, 2, 9) }},
		{badLineTable, "table past the end", func(v *victim) { v.set(v.die(TagCompileUnit, ""), AttrStmtList, 1<<20) }},
		{badLineTable, "table runs into the next", func(v *victim) { v.add(".debug_line", 0, 4, 1) }},
		{lineShape, "table shared", func(v *victim) { v.set(v.die(TagCompileUnit, "second.c"), AttrStmtList, 0) }},
		{lineInInstruction, "rows two bytes late", func(v *victim) { v.add(".debug_line", v.firstAddress(), 8, 2) }},
		{outsideSection, "rows in data", func(v *victim) { v.put(".debug_line", v.firstAddress(), 8, v.p.ELF.Section(".data").Addr) }},
		{lineOrder, "two sequences joined backwards", func(v *victim) {
			lines := v.section(".debug_line")[v.firstAddress():]
			end := bytes.Index(lines[8:], []byte{0, 1, 1}) + 8
			lines[end+2] = 0x80
			v.p.ELF.Order.Put(lines[end+bytes.Index(lines[end:], []byte{0, 9, 2})+3:][:8], v.raw(v.function("total"), AttrLowPC))
		}},
	})
}

func TestTableAndIndexRules(t *testing.T) {
	tryDamage(t, "clang-22 -gpubnames"+cSources, []damage{
		{badTable, "string table's version", func(v *victim) { v.put(".debug_str_offsets", 4, 2, 4) }},
		{badTable, "address index", func(v *victim) { v.set(v.function("main"), AttrLowPC, 100) }},
		{badString, "string index", func(v *victim) { v.set(v.member("weight"), AttrName, 200) }},
		{badNames, "unit offset", func(v *victim) { v.put(".debug_names", 44, 4, 1) }},
		{badNames, "bucket", func(v *victim) { v.put(".debug_names", 48, 4, 1000) }},
		{badNames, "renamed DIE", func(v *victim) { v.set(v.function("main"), AttrName, v.raw(v.member("weight"), AttrName)) }},
		{incompleteNames, "a new type", func(v *victim) { v.abbreviation(v.member("weight"))[0] = byte(TagTypedef) }},
	})
}

func TestRulesOnGCCOutput(t *testing.T) {
	tryDamage(t, "gcc -gdwarf-4"+cSources, []damage{
		{badSibling, "sibling", func(v *victim) { v.shift(v.die(TagStructureType, "node"), AttrSibling, -1) }},
		{badAranges, "range cut short", func(v *victim) { v.add(".debug_aranges", 24, 8, -1) }},
		{badAranges, "range too long", func(v *victim) { v.add(".debug_aranges", 24, 8, 0x100) }},
	})
}

func TestFaultsOfWholeBuilds(t *testing.T) {
	for want, commands := range map[string][]string{
		"aranges-partial":  {"gcc -g -c second.c", "clang-22 -g first.c second.o -o out"},
		"bare-addresses":   {"clang-22 --target=bpf -O2 -g -ffunction-sections -c second.c -o out", "llvm-objcopy-22 -R .rel.debug_* out"},
		"lost-relocations": {"clang-22" + oneC, "llvm-objcopy-22 -R .rela.debug_addr out"},
		"lost-operand":     {"gcc -gsplit-dwarf" + cSources},
		"outside-parent":   {"as rowless.s -o out"},
		"scope-overlap":    {"clang-22 -c crossing.s -o out"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			if found := checkFile(t, filepath.Join(build(t, commands...), "out")); !slices.Equal(rulesOf(found), []string{want}) {
				t.Errorf("got%s", explain(found))
			}
		})
	}
}

func TestPackageIndexRules(t *testing.T) {
	original := fixture.Read(t, filepath.Join(build(t, "clang-22 -gsplit-dwarf -c -g first.c second.c",
		"llvm-dwp-22 first.dwo second.dwo -o out"), "out"))
	for want, do := range map[string]func(v *victim, slots, columns uint64){
		"two rows share":         func(v *victim, slots, columns uint64) { v.add(".debug_cu_index", 16+12*slots+8*columns+4, 4, -1) },
		"which are not a unit":   func(v *victim, slots, columns uint64) { v.add(".debug_cu_index", 16+12*slots+4*columns, 4, 1) },
		"does not find row":      func(v *victim, slots, _ uint64) { clear(v.section(".debug_cu_index")[16+8*slots:][:4*slots]) },
		"version is 3, not 2 or": func(v *victim, _, _ uint64) { v.put(".debug_cu_index", 0, 2, 3) },
	} {
		v := newVictim(t, original)
		index := v.section(".debug_cu_index")
		do(v, uint64(index[12]), uint64(index[4]))
		if got := explain(checkBytes(t, v.data)); !strings.Contains(got, want) {
			t.Errorf("want %q, got%s", want, got)
		}
	}
}

func TestFindingsDoNotDependOnThreads(t *testing.T) {
	data := fixture.Read(t, filepath.Join(build(t, "go build -ldflags=-compressdwarf=false -o out empty.go"), "out"))
	v := newVictim(t, data)
	for at := 1000; at < len(v.section(".debug_loclists")); at += 1000 {
		v.section(".debug_loclists")[at]++
	}
	var results [2][]byte
	for i, threads := range []int{1, 7} {
		p, _ := program.Open(program.Input{Source: source.Bytes(v.data)}, work.Env{Threads: threads}, program.Surroundings{})
		results[i], _ = json.Marshal(check(p))
	}
	if !bytes.Equal(results[0], results[1]) || len(results[0]) < 100 {
		t.Errorf("one thread:\n%s\nseven:\n%s", results[0], results[1])
	}
}

func FuzzCheck(f *testing.F) {
	for _, name := range []string{"cases/dwarf/dead-lld", "cases/dwarf/bases.o", "cases/dwarf/scoped-call.o",
		"cases/bpf/bpfeb-dwarf4-plain.o"} {
		f.Add(fixture.Read(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := program.Open(program.Input{Source: source.Bytes(data)}, work.Env{Budget: work.NewBudget(1 << 26)}, program.Surroundings{})
		if err != nil {
			return
		}
		if err := work.Guard(func() error { check(p); return nil }); errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
	})
}
