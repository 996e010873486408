package elfrules_test

import (
	abi "debug/elf"
	"testing"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

func TestCasesAreSound(t *testing.T) {
	for _, name := range fixture.Glob(t, "cases/*/*.[ops]*") {
		if _, err := elf.Open(source.Bytes(fixture.Read(t, name)), work.Env{}); err == nil {
			sp.Expect(t, sp.Check(sp.Open(t, name), "elf"), "", "")
		}
	}
	debug := fixture.Save(t, "debug", nil)
	fixture.Run(t, "objcopy", "--only-keep-debug", fixture.Path("cases/goto/x64-gcc-relr.pie"), debug)
	sp.Expect(t, sp.Check(sp.Open(t, debug), "elf"), "", "")
}

func TestDamage(t *testing.T) {
	const library, program = "cases/goto/x64-gcc-relr.so", "cases/goto/x64-gcc-rela.pie"
	section := func(name string, field sp.Field, value uint64) func(*sp.Patient) {
		return func(p *sp.Patient) { p.SetSection(name, field, value) }
	}
	segment := func(index int, field sp.Field, value uint64) func(*sp.Patient) {
		return func(p *sp.Patient) { p.SetSegment(index, field, value) }
	}
	// vm_run is the sixth dynamic symbol.
	symbol := func(field sp.Field, value uint64) func(*sp.Patient) {
		return func(p *sp.Patient) { p.SetEntry(".dynsym", 5, field, value) }
	}
	tag := func(tag abi.DynTag, value uint64) func(*sp.Patient) {
		return func(p *sp.Patient) { p.SetTag(tag, tag, value) }
	}
	for _, c := range []struct {
		name, file  string
		damage      func(*sp.Patient)
		rules, text string
	}{
		{"no section headers", library, (*sp.Patient).DropSectionHeaders, "", ""},
		{"cut in the headers", library, func(p *sp.Patient) { p.Data = p.Data[:len(p.Data)-1] }, "elf/header", "33 are readable"},
		{"cut in the data", library, func(p *sp.Patient) { p.Data = p.Data[:0x2e00] }, "elf/header elf/truncated",
			"past the end of the file, 0x2e00"},
		{"name out of range", library, section(".comment", sp.ShName, 0x9000), "elf/header", "0x9000"},
		{"section past the end", library, section(".comment", sp.ShOffset, 1<<63), "elf/truncated", ".comment"},
		{"bad link", library, section(".gnu.hash", sp.ShLink, 34), "elf/section-header", "1 to 33"},
		{"last link", library, section(".gnu.hash", sp.ShLink, 33), "", ""},
		{"bad alignment", library, section(".text", sp.ShAlign, 12), "elf/section-header", "0xc"},
		{"shared bytes", library, section(".comment", sp.ShSize, 0x29), "elf/section-overlap", ".symtab"},
		{"adjacent bytes", library, section(".comment", sp.ShSize, 0x28), "", ""},
		{"shared addresses", library, section(".bss", sp.ShAddr, 0x4004), "elf/address-overlap", ".data"},
		{"not mapped", library, segment(3, sp.PMemory, 0x218), "elf/section-segment", ".bss"},
		{"mapped elsewhere", library, segment(1, sp.POffset, 0x2000), "elf/section-segment", "maps offset 0x2000"},
		{"not executable", library, segment(1, sp.PFlags, 4), "elf/section-segment elf/entry", "not executable"},
		{"not congruent", library, segment(0, sp.POffset, 8), "elf/segment elf/section-segment elf/hash-table", "differ modulo 0x1000"},
		{"segments overlap", library, segment(0, sp.PMemory, 0x1001), "elf/segment", "before the end of segment 0"},
		{"segments touch", library, segment(0, sp.PMemory, 0x1000), "", ""},
		{"larger in the file", library, segment(0, sp.PFile, 0x400), "elf/segment", "only 0x3f8 in memory"},
		{"index elsewhere", library, func(p *sp.Patient) { segment(6, sp.PAddr, 0x2004)(p); segment(6, sp.POffset, 0x2004)(p) },
			"elf/section-segment", ".eh_frame_hdr is at 0x2000"},
		{"entry in data", program, func(p *sp.Patient) { p.Set(0, sp.Field{24, 8}, 0x2000) }, "elf/entry", "0x2000"},
		{"symbol name", library, symbol(sp.StName, 0x65), "elf/symbol", "ends at 0x65"},
		{"symbol section", library, func(p *sp.Patient) { p.SetEntry(".symtab", 40, sp.StSection, 34) }, "elf/symbol", "section 34"},
		{"stale dynamic section", library, symbol(sp.StSection, 7), "elf/symbol-outside-section", "in section 11, .text"},
		{"stale dynamic section, not loaded", library, func(p *sp.Patient) { symbol(sp.StSection, 48)(p); symbol(sp.StValue, 0)(p) },
			"elf/symbol-outside-section", "section 48"},
		{"symbol too long", library, symbol(sp.StSize, 0xe3), "elf/symbol-outside-section", "vm_run"},
		{"symbol to the end", library, symbol(sp.StSize, 0xe2), "", ""},
		{"local among globals", library, symbol(sp.StInfo, 2), "elf/symbol-order", "LOCAL"},
		{"unknown version", program, func(p *sp.Patient) { p.Poke(p.Section(".gnu.version").Addr+2, 2, 9) }, "elf/symbol",
			"version number 9"},
		{"string outside", library, tag(abi.DT_SONAME, 0x65), "elf/dynamic", "DT_SONAME"},
		{"table moved", library, tag(abi.DT_SYMTAB, 0x2a0), "elf/dynamic", ".dynsym+0x18"},
		{"no end", library, segment(4, sp.PFile, 19*16), "elf/dynamic", "without DT_NULL"},
		{"end at the end", library, segment(4, sp.PFile, 20*16), "", ""},
		{"note too long", library, func(p *sp.Patient) { p.Poke(0x23c, 4, 21) }, "elf/note", "needs 21 bytes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := sp.Copy(t, c.file)
			c.damage(p)
			sp.Expect(t, sp.Check(sp.OpenBytes(t, p.Data), "elf"), c.rules, c.text)
		})
	}
}

func TestCompression(t *testing.T) {
	path := fixture.Save(t, "compressed", nil)
	fixture.Run(t, "objcopy", "--compress-debug-sections=zlib", fixture.Path("cases/dwarf/dead-lld"), path)
	check := func(change int64, budget *work.Budget) []finding.Finding {
		p := sp.Copy(t, path)
		s := p.Section(".debug_info")
		p.Set(s.Offset, sp.Field{8, 8}, s.Size()+uint64(change))
		opened, err := program.Open(program.Input{Source: source.Bytes(p.Data)}, work.Env{Budget: budget}, program.Surroundings{})
		if err != nil {
			t.Fatal(err)
		}
		return sp.Check(opened, "elf")
	}
	sp.Expect(t, check(0, nil), "", "")
	sp.Expect(t, check(1, nil), "elf/compression", "stops after")
	sp.Expect(t, check(-1, nil), "elf/compression", "more than")
	sp.Expect(t, check(1<<40, nil), "elf/compression", "hold at most")
	sp.Expect(t, check(1<<16, work.NewBudget(1<<16)), "elf/too-large", "limit of 65536")
}
