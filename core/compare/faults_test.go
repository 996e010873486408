package compare_test

import (
	abi "debug/elf"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func function(t testing.TB, p *program.Program, name string) *flow.Function {
	t.Helper()
	f, err := p.Code().Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func symbolRow(p *specimen.Patient, name string) int {
	for i := range p.DynamicSymbols().Len() {
		if p.DynamicSymbols().NameAt(i) == name {
			return i
		}
	}
	return 0
}

func TestOneFaultOfEachKind(t *testing.T) {
	const vm, vmOutput = "cases/goto/x64-gcc-rela.so", "cases/pairs/good-rela.so"
	const pauth, pauthOutput = "cases/pauth/gcc-standard.pie", "cases/pairs/good-pauth.pie"
	const addImmediate, loopTest = 0x40054, 0x40124
	for _, c := range []struct {
		name, original, output string
		damage                 func(*specimen.Patient)
		rules, text            string
	}{
		{"a byte of data", pauth, pauthOutput, func(p *specimen.Patient) { p.Poke(0xc82, 1, 'X') }, "rewrite/data", "0xc82"},
		{"a word that RELA overwrites", vm, vmOutput, func(p *specimen.Patient) { p.Poke(0x3e28, 8, 0xdead) }, "", ""},
		{"a constant", pauth, pauthOutput, func(p *specimen.Patient) { p.Poke(addImmediate, 4, 0x11000800) }, "rewrite/instruction",
			"has `add w0, w0, #0x2`"},
		{"a condition", pauth, pauthOutput, func(p *specimen.Patient) { p.Poke(loopTest, 1, 0x6b) }, "rewrite/instruction", "0x40124"},
		{"an inverted condition", pauth, pauthOutput, func(p *specimen.Patient) { p.Poke(loopTest, 1, 0x60) },
			"rewrite/wrong-target rewrite/wrong-target", "0x40124"},
		{"a register", pauth, pauthOutput, func(p *specimen.Patient) { p.Poke(addImmediate, 1, 3) }, "rewrite/not-verified", "relay"},
		{"a page", pauth, pauthOutput, func(p *specimen.Patient) { p.Poke(0x40050, 4, 0xb0ffff02) }, "rewrite/wrong-target",
			"it should be 0x2007c"},
		{"an export", vm, vmOutput, func(p *specimen.Patient) { p.SetEntry(".dynsym", symbolRow(p, "vm_run"), specimen.StValue, 0x6003) },
			"rewrite/wrong-target", "dynamic symbol vm_run"},
		{"a stale export", vm, vmOutput, func(p *specimen.Patient) {
			p.SetEntry(".dynsym", symbolRow(p, "vm_run"), specimen.StValue,
				0x1110)
		}, "rewrite/stale-target", "still works"},
		{"a weak export", vm, vmOutput, func(p *specimen.Patient) { p.SetEntry(".dynsym", symbolRow(p, "vm_run"), specimen.StInfo, 0x22) },
			"rewrite/linkage", "is WEAK"},
		{"a lost relocation", vm, vmOutput, func(p *specimen.Patient) { p.SetEntry(".rela.dyn", 0, specimen.RType, 0) },
			"rewrite/linkage", "no longer fills"},
		{"a lost initialiser", vm, vmOutput, func(p *specimen.Patient) { p.SetTag(abi.DT_INIT, abi.DT_DEBUG, 0) }, "rewrite/linkage",
			"DT_INIT: is missing"},
		{"the entry point", pauth, pauthOutput, func(p *specimen.Patient) { p.Set(0, specimen.Field{24, 8}, 0x40000) },
			"rewrite/wrong-target", "the entry point"},
		{"an executable stack", vm, vmOutput, func(p *specimen.Patient) {
			p.SetSegment(p.Segment(abi.PT_GNU_STACK).Index, specimen.PFlags,
				7)
		}, "rewrite/segment", "rwx"},
		{"a lost RELRO", vm, vmOutput, func(p *specimen.Patient) { p.SetSegment(p.Segment(abi.PT_GNU_RELRO).Index, specimen.PType, 0) },
			"rewrite/segment", "PT_GNU_RELRO: is missing"},
		{"read-only data", vm, vmOutput, func(p *specimen.Patient) { p.SetSegment(p.LoadSegment(0x3e20, 8).Index, specimen.PFlags, 4) },
			"rewrite/segment", "is mapped r--"},
		{"an unindexed FDE", pauth, pauthOutput, func(p *specimen.Patient) { p.Poke(p.Section(".eh_frame_hdr").Addr+8, 4, 3) },
			"rewrite/unwind", "finds no rules"},
	} {
		t.Run(c.name, func(t *testing.T) {
			patient := specimen.Copy(t, c.output)
			c.damage(patient)
			specimen.Expect(t, against(t, specimen.Open(t, c.original), patient.Data).Findings.Findings(), c.rules, c.text)
		})
	}
}

// shuffled returns the test program, and a patient made of its shuffle.
func shuffled(t *testing.T, flags string) (original, output *program.Program, patient *specimen.Patient) {
	original = specimen.Open(t, compile(t, "g++", flags))
	path := fixture.Save(t, "shuffled", shuffle(t, original))
	return original, specimen.Open(t, path), specimen.Copy(t, path)
}

func TestOneFunctionWithTwoAddresses(t *testing.T) {
	original, output, patient := shuffled(t, "-fno-pie -no-pie")
	old, moved := function(t, original, "_Z7guardedi").Entry(), function(t, output, "_Z7guardedi").Entry()
	patient.Poke(old, 5, 0xe9|uint64(uint32(moved-old-5))<<8) // jmp
	expectVerified(t, against(t, original, patient.Data))

	var last uint64
	original.Code().EachPointer(func(slot, target uint64) {
		if target == old {
			last = slot
		}
	})
	patient.Poke(last, 8, old)
	specimen.Expect(t, against(t, original, patient.Data).Findings.Findings(), "rewrite/two-addresses", "_Z7guardedi")
}

func TestLostBranchProtection(t *testing.T) {
	original, output, patient := shuffled(t, "-fcf-protection -Wl,-z,ibt")
	expectVerified(t, against(t, original, patient.Data))
	patient.Poke(function(t, output, "_Z6thricei").Entry(), 4, 0x90909090)
	for _, in := range output.Code().Graph(function(t, output, "_Z6chooseii")).Instructions {
		if in.Marks.Has(isa.Untracked) {
			patient.Poke(in.Address, 1, 0x90)
		}
	}
	specimen.Expect(t, against(t, original, patient.Data).Findings.Findings(),
		"rewrite/branch-protection rewrite/branch-protection", "notrack")
}

// The bounds check says that this table has two entries, and a third follows.
const shortTable = `
	.globl pick
	.type pick, @function
pick:	cmp $1, %edi
	ja 9f
	mov %edi, %edi
	lea table(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
1:	mov $1, %eax
	ret
2:	mov $2, %eax
	ret
3:	mov $3, %eax
	ret
9:	xor %eax, %eax
	ret
	.size pick, . - pick
	.fill 64, 1, 0xcc
	.section .rodata
	.balign 4
table:	.long 1b - table, 2b - table, 3b - table`

func TestWordsPastATableAreAccountedFor(t *testing.T) {
	for _, flags := range []string{"-shared", "-shared --emit-relocs"} {
		name := fixture.Make(t, "ld.lld-22", flags, fixture.Assemble(t, "x86_64", shortTable))
		original, patient := specimen.Open(t, name), specimen.Copy(t, name)
		f, table := function(t, original, "pick"), original.ELF.Section(".rodata").Addr
		if tables := original.Code().Graph(f).Tables; len(tables) != 1 || len(tables[0].Targets) != 2 {
			t.Fatalf("the tables are %v", tables)
		}
		// The function moves up by its own size, and traps take its place.
		size := f.Size()
		for i, b := range original.Code().Bytes(f.Parts[0].Range) {
			patient.Poke(f.Entry()+size+uint64(i), 1, uint64(b))
			patient.Poke(f.Entry()+uint64(i), 1, 0xcc)
		}
		add := func(address, distance uint64) {
			patient.Poke(address, 4, patient.Order.Uint(specimen.OpenBytes(t, patient.Data).ELF.Memory(address)[:4])+distance)
		}
		const leaField = 10
		add(f.Entry()+size+leaField, -size)
		patient.SetEntry(".dynsym", symbolRow(patient, "pick"), specimen.StValue, f.Entry()+size)
		patient.SetEntry(".symtab", patient.Symbols().Len()-1, specimen.StValue, f.Entry()+size)
		add(table, size)
		add(table+4, size)
		specimen.Expect(t, against(t, original, patient.Data).Findings.Findings(), "rewrite/not-verified", "slot")
		add(table+8, size)
		expectVerified(t, against(t, original, patient.Data))
	}
}

func TestStaleProbes(t *testing.T) {
	name := fixture.Make(t, "ld.lld-22", "-shared --emit-relocs", fixture.Assemble(t, "x86_64", `
		.type first, @function
	first:	ret # a function at the start of its section keeps its address
		.size first, . - first
		.globl traced
		.type traced, @function
	traced:	mov $1, %eax
	1:	nop
		add %edi, %eax
		ret
		.size traced, . - traced
		.section .note.stapsdt, "", @note
		.balign 4
		.long 8, 32, 3
		.asciz "stapsdt"
		.quad 1b, 0, 0
		.asciz "app", "go", ""`))
	original := specimen.Open(t, name)
	path := fixture.Save(t, "shuffled", shuffle(t, original))
	patient := specimen.Copy(t, path)
	expectVerified(t, against(t, original, patient.Data))

	probe := patient.Section(".note.stapsdt").Offset + 20
	patient.Set(probe, specimen.Field{0, 8}, patient.Order.Uint(patient.Data[probe:][:8])+2)
	specimen.Expect(t, against(t, original, patient.Data).Findings.Findings(), "rewrite/wrong-target", "the probe at")
	specimen.Expect(t, against(t, original, transform(t, specimen.Copy(t, path).Data, "objcopy -R .note.stapsdt")).Findings.Findings(),
		"rewrite/tracing", "0 probes")
}
