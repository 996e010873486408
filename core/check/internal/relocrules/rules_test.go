package relocrules_test

import (
	abi "debug/elf"
	"path"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check/internal/relocrules"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

func audit(p *program.Program) []finding.Finding {
	var c finding.Collector
	relocrules.Check(p, &c)
	return c.Findings()
}

func TestCases(t *testing.T) {
	type answer struct{ pattern, rules, text string }
	answers := []answer{
		{"badrel/text-sym-end.pie", "reloc/symbol-index",
			".rela.text[28]: R_AARCH64_ADD_ABS_LO12_NC at 0x107e0 (main+0x4) has symbol index 63 (0x3f), but .symtab has 63 symbols"},
		{"badrel/data-sym-end.pie", "reloc/symbol-index", ".rela.data.rel.ro[0]"},
		{"badrel/*-sym-far.pie", "reloc/symbol-index", "16777215 (0xffffff), but .symtab has 63"},
		{"badrel/*-sym-zero.pie", "hazard/kept-without-symbol", "has symbol 0"},
		{"badrel/text-off-straddle.pie", "reloc/place",
			".rela.text[28]: R_AARCH64_ADD_ABS_LO12_NC writes 4 bytes at 0x107ea (offset 0x12a), but .text is 0x106c0 to 0x107ec"},
		{"badrel/text-off-*.pie", "reloc/place", ".rela.text[28]"},
		{"badrel/data-off-*.pie", "reloc/place", ".rela.data.rel.ro[0]"},
		{"badrel/natural-shrunk.pie", "reloc/place", "at 0x20898 (offset 0x8), but .data.rel.ro is 0x20890 to 0x20898"},
		{"badrel/natural-nosymtab.pie", "reloc/symbol-index", "names no symbol table"},
		{"badrel/natural-keepmain.pie", "hazard/kept-stripped", "2 kept relocations"},
		{"badrel/natural-erratum.pie", "reloc/section-symbol", "the start of .text"},
		{"tail/twice.pie", "reloc/duplicate", "0x20898"},
		{"tail/nosym.pie", "hazard/kept-without-symbol", "addend 0x1234"},
		{"goto/a64-gcc-relr.*", "reloc/section-symbol hazard/relr-inside-function", ""},
		{"goto/a64-gcc-*", "reloc/section-symbol", ""},
		{"goto/*-relr.*", "hazard/relr-inside-function", "points to vm_run+"},
		{"pairs/good-relr.so", "hazard/relr-inside-function", ""},
		{"bpf/*-symrel.o", "hazard/names-need-relocations", "holds string offset 0x0, and 0x28"},
		{"dwarf/crel.o", "hazard/names-need-relocations", ""},
		{"*/*", "", ""},
	}
	for _, name := range fixture.AllELF(t) {
		for _, a := range answers {
			if matches, _ := path.Match("cases/"+a.pattern, name); matches {
				t.Run(name, func(t *testing.T) {
					findings := audit(sp.Open(t, name))
					sp.Expect(t, findings, a.rules, a.text)
					if strings.HasSuffix(a.pattern, "/*-relr.*") && findings[0].Count != 7 {
						t.Errorf("%d slots, want 7", findings[0].Count)
					}
				})
				break
			}
		}
	}
}

func TestDamage(t *testing.T) {
	const library, relr, object = "cases/goto/x64-gcc-rela.so", "cases/goto/x64-gcc-relr.pie", "cases/pcrel/a64-prel32.o"
	// The eleventh dynamic relocation of the library is its first that is not relative.
	const bound, slot = 10, 0x3fc8
	relative := func(addend uint64) func(*sp.Patient) {
		return func(p *sp.Patient) {
			p.SetSection(".rela.text", sp.ShSize, 7*24) // leaves out the code's uses of the slot
			p.SetEntry(".rela.dyn", bound, sp.Field{8, 8}, 8)
			p.SetEntry(".rela.dyn", bound, sp.RAddend, addend)
		}
	}
	move := func(to uint64) func(*sp.Patient) {
		return func(p *sp.Patient) {
			p.SetSection(".rela.text", sp.ShSize, 7*24)
			p.SetEntry(".rela.dyn", bound, sp.ROffset, to)
		}
	}
	const interior = "hazard/relr-inside-function "
	for _, c := range []struct {
		name, file  string
		damage      func(*sp.Patient)
		rules, text string
	}{
		{"ragged table", object, func(p *sp.Patient) { p.SetSection(".rela.eh_frame", sp.ShSize, 50) }, "reloc/table",
			"its size, 50, is no multiple"},
		{"shorter table", object, func(p *sp.Patient) { p.SetSection(".rela.eh_frame", sp.ShSize, 48) }, "", ""},
		{"no target section", object, func(p *sp.Patient) { p.SetSection(".rela.eh_frame", sp.ShInfo, 900) }, "reloc/table", "section 900"},
		{"wrong entry size", object, func(p *sp.Patient) { p.SetSection(".rela.eh_frame", sp.ShEntrySize, 16) }, "reloc/table",
			"sh_entsize is 16"},
		{"unknown format", object, func(p *sp.Patient) { p.SetSection(".rela.eh_frame", sp.ShType, 0x40000099) }, "reloc/unknown-format",
			"0x40000099"},
		{"unknown type", object, func(p *sp.Patient) { p.SetEntry(".rela.text.second", 0, sp.RType, 999) }, "reloc/unknown-type",
			"no relocation type 999"},
		{"GOT type in .eh_frame", object, func(p *sp.Patient) { p.SetEntry(".rela.eh_frame", 0, sp.RType, 315) }, "reloc/unapplied",
			"R_AARCH64_GOTPCREL32"},
		{"two values", object, func(p *sp.Patient) { p.SetEntry(".rela.eh_frame", 1, sp.ROffset, 0x1c) }, "reloc/conflict",
			".rela.eh_frame[0]"},
		{"shared byte", object, func(p *sp.Patient) { p.SetEntry(".rela.eh_frame", 1, sp.ROffset, 0x1f) }, "reloc/overlap", ""},
		{"adjacent fields", object, func(p *sp.Patient) { p.SetEntry(".rela.eh_frame", 1, sp.ROffset, 0x20) }, "", ""},
		{"bitmap first", relr, func(p *sp.Patient) { p.Poke(p.Section(".relr.dyn").Addr, 8, 1) },
			"reloc/relr reloc/read-only reloc/target-outside-image hazard/kept-stripped", "is a bitmap"},
		{"RELR twice", relr, func(p *sp.Patient) { p.SetEntry(".rela.dyn", 0, sp.ROffset, 0x3d60) }, interior + "reloc/conflict", "0x3d60"},
		{"bound to nothing", library, func(p *sp.Patient) { p.SetEntry(".rela.dyn", bound, sp.RSymbol, 0) }, "reloc/missing-symbol",
			"has symbol 0"},
		{"unmapped", library, move(0x9000), "reloc/unmapped", "at 0x9000"},
		{"across the end", library, move(0x400c), "reloc/unmapped", ""},
		{"last word", library, move(0x4008), "", ""},
		{"read-only", library, move(0x2000), "reloc/read-only", "segment 2"},
		{"text relocation", library, func(p *sp.Patient) { move(0x2000)(p); p.SetTag(abi.DT_SONAME, abi.DT_TEXTREL, 0) },
			"hazard/text-relocations", ""},
		{"end of the image", library, relative(0x4010), "", ""},
		{"biased base", library, relative(^uint64(7)), "reloc/target-beside-image", ""},
		{"wild pointer", library, relative(0x7f0000000000), "reloc/target-outside-image",
			"points to 0x7f0000000000; the image is 0x0 to 0x4010"},
		{"resolver in data", library, func(p *sp.Patient) { relative(slot)(p); p.SetEntry(".rela.dyn", bound, sp.RType, 37) },
			"reloc/target-outside-image", "no executable"},
		{"short tag", library, func(p *sp.Patient) { p.SetTag(abi.DT_RELASZ, abi.DT_RELASZ, 13*24) }, "reloc/dynamic-tags",
			".rela.dyn is RELA"},
		{"missing tag", relr, func(p *sp.Patient) { p.SetTag(elf.TagRELR, abi.DT_DEBUG, 0) }, interior + "reloc/dynamic-tags",
			"no dynamic tag names"},
		{"entry size", library, func(p *sp.Patient) { p.SetTag(abi.DT_RELAENT, abi.DT_RELAENT, 16) }, "reloc/dynamic-tags", "it is 16"},
		{"too many relative", library, func(p *sp.Patient) { p.SetTag(abi.DT_RELACOUNT, abi.DT_RELACOUNT, bound+1) }, "reloc/dynamic-tags",
			".rela.dyn[10] is R_X86_64_GLOB_DAT"},
		{"fewer relative", library, func(p *sp.Patient) { p.SetTag(abi.DT_RELACOUNT, abi.DT_RELACOUNT, bound-1) }, "", ""},
		{"patched code", library, func(p *sp.Patient) { p.Poke(0x111a, 4, 0x1234) }, "reloc/bytes-disagree",
			"(vm_run+0xa) against .data.rel.ro-0x4 should hold 0x2d02, but holds 0x1234"},
		{"another GOT slot", library, func(p *sp.Patient) { p.Poke(0x1007, 4, slot-0x100b) }, "reloc/bytes-disagree", "__gmon_start__"},
		{"changed addend", library, func(p *sp.Patient) { p.SetEntry(".rela.dyn", 3, sp.RAddend, 0x1111) }, "reloc/bytes-disagree",
			".rela.dyn[3] has another target"},
		{"stale word under RELA", library, func(p *sp.Patient) { p.Poke(0x3e20, 8, 0) }, "", ""},
		{"changed RELR word", relr, func(p *sp.Patient) { p.Poke(0x3d60, 8, 0x1000) }, interior + "reloc/bytes-disagree", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := sp.Copy(t, c.file)
			c.damage(p)
			sp.Expect(t, audit(sp.OpenBytes(t, p.Data)), c.rules, c.text)
		})
	}
}

func TestValuesThatDoNotFit(t *testing.T) {
	call := fixture.Assemble(t, "x86_64", ".globl f\ncall f\n.section .far,\"ax\"\nf: ret")
	for far, rules := range map[string]string{"0x80001004": "", "0x80001005": "reloc/overflow"} {
		p := sp.Open(t, call)
		if p.ELF.Load(".text=0x1000") != nil || p.ELF.Load(".far="+far) != nil {
			t.Fatal("cannot load")
		}
		sp.Expect(t, audit(p), rules, "")
	}
	sp.Expect(t, audit(sp.Open(t, fixture.Make(t, "ld", "--emit-relocs --noinhibit-exec -Ttext=0x1000 --section-start=.far=0x90000000",
		call))), "reloc/overflow", "the field holds -0x80000000 to 0x7fffffff")
	for offset, rules := range map[string]string{"8": "", "4": "reloc/misaligned"} {
		sp.Expect(t, audit(sp.Open(t,
			fixture.Assemble(t, "aarch64", "ldr x0, [x0, :lo12:x]\n.data\n.balign 8\n.space "+offset+"\nx: .xword 0"))), rules, "")
	}
}

func TestWhatLinkersLeave(t *testing.T) {
	linked, other, portable := fixture.Path("reloc/src/linked.c"), fixture.Path("reloc/src/other.c"), fixture.Path("reloc/src/portable.c")
	lld := "--ld-path=" + fixture.Installed(t, "ld.lld-22")
	for flags, rules := range map[string]string{
		lld + " -Wl,--pack-dyn-relocs=relr":                              "hazard/relr-version",
		lld + " -Wl,-z,pack-relative-relocs":                             "",
		"-g -Wl,--emit-relocs --ld-path=" + fixture.Installed(t, "mold"): "reloc/merged-addend",
	} {
		sp.Expect(t, audit(sp.Open(t, fixture.Make(t, "clang-22", "-O2 -pie "+flags, linked, other))), rules, "")
	}
	foreign := func(target string) []finding.Finding {
		object := fixture.Make(t, "clang-22", "-c -O1 -g -fPIC --target="+target, portable)
		return audit(sp.Open(t, fixture.Make(t, "ld.lld-22", "-shared --no-relax --emit-relocs", object)))
	}
	sp.Expect(t, foreign("i386-linux-gnu"), "reloc/unverified", "overwritten the addend")
	sp.Expect(t, foreign("riscv64-linux-gnu"), "reloc/unverified reloc/unverified", "not modelled")
}

func TestUnwindTablesThatLinkersMerge(t *testing.T) {
	object := func(name string) string {
		return fixture.Assemble(t, "x86_64", ".globl "+name+"; "+name+": .cfi_startproc; .cfi_personality 0x1b, _start; ret; .cfi_endproc")
	}
	sp.Expect(t, audit(sp.Open(t, fixture.Link(t, object("_start"), "--emit-relocs", object("other")))), "", "")
	program := fixture.Save(t, "main.c", []byte("int f(void) { return 1; } int main(void) { return f(); }"))
	sp.Expect(t, audit(sp.Open(t, fixture.Make(t, "gcc", "-O2 -Wa,--gsframe -Wl,--emit-relocs", program))), "reloc/unverified",
		"rearranged")
}

func TestAWeakCallInAStaticPIE(t *testing.T) {
	weak := fixture.Assemble(t, "x86_64", ".globl _start; .weak w; _start: cmpq $0, w@GOTPCREL(%rip); call w@PLT")
	sp.Expect(t, audit(sp.Open(t, fixture.Make(t, "ld", "--emit-relocs -pie --no-dynamic-linker", weak))), "", "")
}

func TestSortedKernelTables(t *testing.T) {
	for section, rules := range map[string]string{"__ex_table": "reloc/sorted-table", ".other": "reloc/bytes-disagree"} {
		p := sp.Copy(t, fixture.Make(t, "ld", "--emit-relocs",
			fixture.Assemble(t, "x86_64", ".globl _start\n_start: ret\n.section "+section+",\"a\"\n.long _start-.")))
		p.Poke(p.Section(section).Addr, 4, 0)
		sp.Expect(t, audit(sp.OpenBytes(t, p.Data)), rules, "")
	}
}

func TestDistributionFilesAreClean(t *testing.T) {
	for _, name := range []string{"/lib/x86_64-linux-gnu/libc.so.6", "/lib/x86_64-linux-gnu/libstdc++.so.6",
		"/usr/aarch64-linux-gnu/lib/libc.so.6", "/usr/bin/bash"} {
		sp.Expect(t, sp.Check(sp.Open(t, fixture.Installed(t, name)), "elf", "reloc"), "", "")
	}
}
