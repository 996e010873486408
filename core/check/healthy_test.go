package check_test

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

// expectOnly requires these errors and warnings, given with spaces between, and no others.
func expectOnly(t *testing.T, p *program.Program, rules string) {
	t.Helper()
	sp.Expect(t, slices.DeleteFunc(sp.Check(p, check.Families()...), func(f finding.Finding) bool {
		return f.Severity == finding.Note || f.Severity == finding.Skipped
	}), rules, "")
}

func expectSkipped(t *testing.T, p *program.Program, rule string) {
	t.Helper()
	if !slices.ContainsFunc(sp.Check(p, check.Families()...), func(f finding.Finding) bool { return f.ID == rule }) {
		t.Errorf("%s is not in the coverage", rule)
	}
}

func compiled(t *testing.T, tool, flags, name, source string) string {
	t.Helper()
	return fixture.Make(t, tool, flags, fixture.Save(t, name, []byte(source)))
}

func forMachine(t *testing.T, path string, machine abi.Machine) *program.Program {
	t.Helper()
	patient := sp.Copy(t, path)
	patient.Set(0, sp.Field{18, 2}, uint64(machine))
	return sp.OpenBytes(t, patient.Data)
}

func describeAddress(t *testing.T, p *program.Program, address string) string {
	t.Helper()
	reply, err := view.Addr(p, &view.AddrRequest{Addresses: []string{address}})
	if err != nil || len(reply.Rows[0].Frames) == 0 {
		t.Fatalf("%s: %+v, %v", address, reply, err)
	}
	return fmt.Sprintf("%s:%d", reply.Rows[0].Frames[0].Function, reply.Rows[0].Frames[0].Line)
}

func liveFDEs(p *program.Program) (functions []string) {
	for _, table := range p.Frames().Tables {
		for _, i := range table.ByAddress {
			functions = append(functions, p.ELF.Describe(table.FDEs[i].Start))
		}
	}
	return functions
}

func TestObjectsOfOlderMachines(t *testing.T) {
	function := func(name string) string {
		return fmt.Sprintf("\t.type %s,@function\n%[1]s:\n\t.cfi_startproc\n\tnop\n\tnop\n\t.cfi_endproc\n\t.size %[1]s,.-%[1]s\n", name)
	}
	source := "\t.text\n" + function("first") + function("second") + "\t.data\n\t.long pointed+4\npointed:\n\t.long 0, 0\n"
	for _, machine := range []string{"m68k", "sh4", "hppa", "arc"} {
		t.Run(machine, func(t *testing.T) {
			object := compiled(t, machine+"-linux-gnu-as", "--gdwarf-5", "two.s", source)
			library := fixture.Make(t, machine+"-linux-gnu-ld", "-shared --eh-frame-hdr", object)
			for _, p := range []*program.Program{sp.Open(t, object), sp.Open(t, library)} {
				expectOnly(t, p, "")
				if got, fdes := describeAddress(t, p, "second+0"), liveFDEs(p); got != "second:12" || fmt.Sprint(fdes) != "[first second]" {
					t.Errorf("second is %s, and the FDEs cover %s", got, fdes)
				}
				for r := range p.Relocations().Tables[0].All() {
					if target, _ := r.Target(); target != p.SymbolsNamed("pointed")[0].Address+4 {
						t.Errorf("%s points to %s", r.Name(), p.ELF.Describe(target))
					}
				}
			}
		})
	}
}

func TestAnUnknownMachineCausesNoFinding(t *testing.T) {
	const source = "struct s { int a, b; } v; int f(void) { return v.a; } int g(void) { return v.b; }"
	object := forMachine(t, compiled(t, "gcc", "-g -c", "a.c", source), abi.EM_TRICORE)
	expectOnly(t, object, "")
	for _, rule := range []string{"elf/unfamiliar-machine", "reloc/foreign-type", "dwarf/unknown-extension", "unwind/unknown-extension"} {
		expectSkipped(t, object, rule)
	}
	if list, err := view.Types(object, &view.TypesRequest{}); err != nil ||
		!strings.Contains(fmt.Sprint(list.Messages()), "cannot be applied") {
		t.Errorf("types does not say that its names are unrelocated: %v, %v", list.Messages(), err)
	}
	// Guile keeps its bytecode in a segment that is not executable, for no machine.
	bytecode := sp.Copy(t, compiled(t, "gcc", "-g -shared -fPIC -Wl,-init,f -nostdlib", "a.c", source))
	bytecode.SetSection(".text", sp.ShFlags, uint64(abi.SHF_ALLOC))
	bytecode.SetSegment(bytecode.LoadSegment(bytecode.Section(".text").Addr, 1).Index, sp.PFlags, uint64(abi.PF_R))
	path := fixture.Save(t, "module.go", bytecode.Data)
	expectOnly(t, forMachine(t, path, abi.EM_NONE), "")
	if found := sp.Check(sp.Open(t, path), "elf"); len(found) == 0 || found[0].ID != "elf/entry" {
		t.Errorf("for x86-64 the same file has %v", found)
	}
}

func TestHugeZeroedSections(t *testing.T) {
	const source = "char big[3L << 30], bigger[4L << 30]; int small; int f(long i) { return big[i] + small; }"
	for _, model := range []string{"small", "medium"} {
		p := sp.Open(t, compiled(t, "gcc", "-g -c -fdata-sections -mcmodel="+model, "a.c", source))
		if expectOnly(t, p, ""); fmt.Sprint(liveFDEs(p)) != "[f]" {
			t.Errorf("the FDEs cover %s", liveFDEs(p))
		}
	}
}

func TestRelativeCountSpansSections(t *testing.T) {
	const source = `static int x; extern int y;
		int *a __attribute__((section(".a"))) = &x, *b __attribute__((section(".b"))) = &x, *c __attribute__((section(".c"))) = &y;`
	library := compiled(t, "gcc", "-shared -fPIC -nostdlib -Wl,-z,nocombreloc,-soname,spare", "a.c", source)
	for count, rules := range map[uint64]string{2: "", 3: "reloc/dynamic-tags", 4: "reloc/dynamic-tags"} {
		patient := sp.Copy(t, library)
		patient.SetTag(abi.DT_SONAME, abi.DT_RELACOUNT, count)
		expectOnly(t, sp.OpenBytes(t, patient.Data), rules)
	}
}

func TestADynamicTableNeedsNoLink(t *testing.T) {
	object := compiled(t, "gcc", "-c -fPIC", "a.c", "extern int elsewhere; int *p = &elsewhere;")
	patient := sp.Copy(t, fixture.Link(t, object, "-shared", "--pack-dyn-relocs=android"))
	patient.SetSection(".rela.dyn", sp.ShLink, 0)
	p := sp.OpenBytes(t, patient.Data)
	if expectOnly(t, p, ""); new(p.Relocations().Tables[0].At(0)).SymbolName() != "elsewhere" {
		t.Error("the relocation has lost its symbol")
	}
}

func TestSolarisTagsAreNotAndroids(t *testing.T) {
	library := compiled(t, "gcc", "-shared -fPIC -nostdlib -Wl,-soname,spare,-rpath,/spare", "a.c", "int f(void) { return 1; }")
	for system, want := range map[abi.OSABI]string{abi.ELFOSABI_SOLARIS: "DT_SUNW_SYMTAB", abi.ELFOSABI_HPUX: "0x60000011",
		0: "DT_ANDROID_RELA"} {
		patient := sp.Copy(t, library)
		patient.Data[abi.EI_OSABI] = byte(system)
		patient.SetTag(abi.DT_SONAME, elf.TagAndroidRELA, patient.Section(".dynsym").Addr)
		patient.SetTag(abi.DT_RUNPATH, elf.TagAndroidRELASize, patient.Section(".dynsym").StoredSize)
		p := sp.OpenBytes(t, patient.Data)
		if got, found := p.ELF.TagName(elf.TagAndroidRELA), sp.Check(p, "reloc"); got != want || (len(found) > 0) != (system == 0) {
			t.Errorf("%v: the tag is %s, with %d findings", system, got, len(found))
		}
	}
}

func TestATOCPointerMayLiePastTheImage(t *testing.T) {
	for distance, rules := range map[string]string{"0x8000": "", "0x18000": "reloc/target-beside-image"} {
		object := fixture.Assemble(t, "powerpc64", ".data; table: .quad table+"+distance)
		sp.Expect(t, sp.Check(sp.Open(t, fixture.Link(t, object, "-shared")), "reloc"), rules, "")
	}
}

// unitOf is a DWARF 3 unit whose root has abbreviation 1.
func unitOf(producer, entries string) string {
	return fmt.Sprintf(".long 2f-1f; 1: .short 3; .long .Labbreviations; .byte 8, 1; .asciz %q; %s; .byte 0; 2:\n", producer, entries)
}

const abbreviations = `.section .debug_abbrev; .Labbreviations:
	.uleb128 1,0x11,1, 0x25,8, 0,0,  2,0x24,0, 3,8, 0,0,  3,0x34,0, 3,8, 0x49,0x10, 0,0,  4,0x4080,0, 0,0,  5,0x2e,0, 0x2007,5, 0,0
	.uleb128 6,0x34,0, 2,0xa, 0,0,  7,0x34,0, 0x2001,0x1f7f, 0,0,  0
	.section .debug_info
`

func TestAReferenceIntoAnotherSectionOfTheSameName(t *testing.T) {
	p := sp.Open(t, fixture.Assemble(t, "x86_64", abbreviations+unitOf("cc", `.byte 2; .asciz "char"; .byte 3; .asciz "v"; .long .Ldouble`)+
		`.section .debug_info,"G",@progbits,header,comdat;`+unitOf("cc", `.Ldouble: .byte 2; .asciz "double"`)))
	expectOnly(t, p, "")
	w := p.DWARF().Units()[0].Walk()
	for w.Next() {
		if w.Name() == "v" {
			break
		}
	}
	if of, ok := w.Follow(dwarf.AttrType); !ok || of.Name() != "double" {
		t.Errorf("v has the type %q", of.Name())
	}
}

func TestVendorsDWARF(t *testing.T) {
	describedBy := func(entries string) *program.Program {
		return sp.Open(t, fixture.Assemble(t, "x86_64", abbreviations+unitOf("TI C2000", entries)))
	}
	p := describedBy(`.Lfar: .byte 4, 3; .asciz "v"; .long .Lfar; .byte 5; .short 300`)
	if expectOnly(t, p, ""); p.DWARF().Units()[0].AttrName(dwarf.AttrMIPSLinkageName) != "DW_AT_0x2007" {
		t.Error("TI's attribute has MIPS's name")
	}
	for _, unknown := range []string{".byte 6, 1, 0xec", ".byte 7, 0"} {
		p := describedBy(unknown)
		expectOnly(t, p, "")
		expectSkipped(t, p, "dwarf/unknown-extension")
	}
	expectOnly(t, describedBy(".byte 6, 1, 0xd0"), "dwarf/expression")
}

func TestVendorsCallFrames(t *testing.T) {
	framed := func(augmentation, instruction string) *program.Program {
		return sp.Open(t, fixture.Assemble(t, "x86_64", `.type f,@function; f: ret; .size f,1; .section .debug_frame
			0: .long 2f-1f; 1: .long -1; .byte 3; .asciz "`+augmentation+`"; .byte 1,0x78,16, 0x0c,7,8
			2: .long 4f-3f; 3: .long 0b; .quad f, 1; .byte `+instruction+"; 4:"))
	}
	p := framed("armcc+", "0")
	if expectOnly(t, p, ""); fmt.Sprint(liveFDEs(p)) != "[f]" {
		t.Errorf("the FDEs cover %s", liveFDEs(p))
	}
	for _, p := range []*program.Program{framed("armcc", "0"), framed("", "0x3e")} {
		expectOnly(t, p, "")
		expectSkipped(t, p, "unwind/unknown-extension")
	}
	if list, err := view.Unwind(framed("other", "0"), &view.UnwindRequest{}); err != nil ||
		strings.Contains(fmt.Sprint(list.Messages()), "no FDEs") {
		t.Errorf("an FDE that was not decoded is denied: %v, %v", list.Messages(), err)
	}
	expectOnly(t, framed("", "0x1b"), "unwind/damaged")
}

func TestFirmwareWithAFunctionAtAddressZero(t *testing.T) {
	const source = `int first(int x) { return x + 1; }
		int unused(int x) { for (int i = 0; i < x; i++) x += first(i) * x; return first(x); }
		int tiny(void) { return 1; }
		int _start(void) { return first(2); }`
	script := fixture.Save(t, "firmware.ld",
		[]byte("ENTRY(_start) SECTIONS { .text 0 : { *(.text*) } .eh_frame : { KEEP(*(.eh_frame)) } }"))
	for _, tables := range []string{"-fasynchronous-unwind-tables", "-fno-asynchronous-unwind-tables"} {
		for _, linker := range []string{"ld", "ld.lld-22"} {
			object := compiled(t, "gcc", "-g -c -ffunction-sections "+tables, "a.c", source)
			p := sp.Open(t, fixture.Make(t, linker, "--gc-sections -T "+script, object))
			expectOnly(t, p, "")
			got := fmt.Sprint(liveFDEs(p), describeAddress(t, p, "4"), " ", describeAddress(t, p, "_start+4"))
			if got != "[first _start]first:1 _start:4" {
				t.Errorf("%s, %s: %s", linker, tables, got)
			}
		}
	}
}

func TestFirmwareHasNoLoader(t *testing.T) {
	object := fixture.Assemble(t, "x86_64", `.globl _start; _start: ret; .section .one,"ax"; ret; .section .two,"ax"; nop; ret`)
	script := fixture.Save(t, "firmware.ld", []byte(`ENTRY(stored) stored = 0x8000;
		SECTIONS { .text 0xc0008000 : AT(0x8000) { *(.text) } OVERLAY 0xd0000000 : AT(0x9000) { .one { *(.one) } .two { *(.two) } } }`))
	expectOnly(t, sp.Open(t, fixture.Link(t, object, "-T", script)), "")

	// As U-Boot is linked.
	object = fixture.Assemble(t, "x86_64", ".globl _start; _start: ret; .data; .quad _start")
	image := sp.Copy(t, fixture.Make(t, "ld", "-pie --no-dynamic-linker -N -Ttext=0x1110000", object))
	image.Set(0, sp.Field{16, 2}, uint64(abi.ET_EXEC))
	relocating := sp.OpenBytes(t, image.Data)
	if expectOnly(t, relocating, ""); relocating.ELF.HasLoader() || len(relocating.ELF.Dynamic().Entries) == 0 {
		t.Error("firmware that relocates itself is taken to have a loader")
	}
}

func TestAVariableMayBeADeviceRegister(t *testing.T) {
	object := fixture.Assemble(t, "x86_64", ".globl _start; _start: ret;"+abbreviations+unitOf("cc", ".byte 6, 9, 3; .quad 0x800012"))
	expectOnly(t, sp.Open(t, fixture.Link(t, object, "-z", "nognustack", "--image-base=0x1000")), "")
	expectOnly(t, sp.Open(t, fixture.Link(t, object, "--image-base=0x1000")), "dwarf/outside-section")
}

func TestAsyncRust(t *testing.T) {
	const source = `pub async fn inner() {}
		pub async fn outer(seed: u64) -> u64 { inner().await; let kept = &seed; inner().await; *kept }
		pub fn make() -> impl std::future::Future<Output = u64> { outer(1) }`
	expectOnly(t, sp.Open(t, compiled(t, "rustc", "-g --edition 2021 --crate-type lib --emit obj", "a.rs", source)), "")
}

func TestFDEsThatEndEarlyOnPurpose(t *testing.T) {
	for _, c := range []struct{ name, covered, rest, rules string }{
		{"other", "nop", "ret", "unwind/misses-function"},
		{"__clone", "nop", "ret", ""},
		{"other", "ret", `.asciz "constant"`, ""},
	} {
		text := fmt.Sprintf(".type %s,@function; %[1]s: .cfi_startproc; %s; .cfi_endproc; %s; .size %[1]s,.-%[1]s", c.name, c.covered,
			c.rest)
		expectOnly(t, sp.Open(t, fixture.Assemble(t, "x86_64", text)), c.rules)
	}
}

func TestAPageThatAwaitsTheLinkerIsNoFunctionsAddress(t *testing.T) {
	const source = `__attribute__((noinline)) static int inner(int x) { return 3 * x; }
		extern int far; void *kept; int f(int x) { %s; return inner(x); }`
	for statement, rules := range map[string]string{
		"kept = &far": "", `__asm__("adrp x9, inner; add x9, x9, :lo12:inner" ::: "x9")`: "code/address-without-landing-pad",
	} {
		object := compiled(t, "aarch64-linux-gnu-gcc", "-c -O2 -fPIC -fno-ipa-cp -mbranch-protection=bti", "a.c",
			fmt.Sprintf(source, statement))
		expectOnly(t, sp.Open(t, object), rules)
	}
}

func TestAGoProgramWithItsDWARF(t *testing.T) {
	const source = `package main
		import ("crypto/sha256"; "os"; "reflect")
		func main() { println(reflect.DeepEqual(sha256.Sum256([]byte(os.Args[0])), os.Args)) }`
	built := fixture.Save(t, "built", nil)
	fixture.Run(t, "go", "build", "-o", built, fixture.Save(t, "main.go", []byte(source)))
	p := sp.Open(t, built)
	expectOnly(t, p, "")
	if !slices.ContainsFunc(sp.Check(p, "dwarf"), func(f finding.Finding) bool { return f.ID == "dwarf/go-toolchain" }) {
		t.Error("the toolchain's faults are not noted")
	}
}

func TestWhatAnABIForcesIsNoHazard(t *testing.T) {
	const source = "\t.text\n\t.globl f\nf:\tbl g,%r2\n\tnop\n"
	for extra, rules := range map[string]string{"": "", "\t.section .jit,\"awx\"\n\tnop\n": "hazard/writable-code"} {
		object := compiled(t, "hppa-linux-gnu-as", "", "f.s", source+extra)
		p := sp.Open(t, fixture.Make(t, "hppa-linux-gnu-ld", "-shared -z execstack", object))
		if expectOnly(t, p, rules); p.ELF.LoadSegment(p.ELF.Section(".plt").Addr, 1).Flags != abi.PF_R|abi.PF_W|abi.PF_X {
			t.Error("the PLT is not writable and executable")
		}
	}
	for machine, rules := range map[string]string{"mipsel": "", "x86_64": "hazard/executable-stack"} {
		for _, option := range []string{"-zexecstack", "-znognustack"} {
			expectOnly(t, sp.Open(t, fixture.Link(t, fixture.Assemble(t, machine, "nop"), "-shared", option)), rules)
		}
	}
}

func TestCodeInReadOnlyData(t *testing.T) {
	object := fixture.Assemble(t, "x86_64", `.type f,@function; f: .cfi_startproc; jmp g; .cfi_endproc; .size f,.-f
		.section .rodata; g: .cfi_startproc; ret; .cfi_endproc`)
	for layout, rules := range map[string]string{
		"noseparate-code": "unwind/code-in-data-section", "separate-code": "code/branch-into-data unwind/outside-code",
	} {
		expectOnly(t, sp.Open(t, fixture.Make(t, "ld", "-shared --eh-frame-hdr -z noexecstack -z "+layout, object)), rules)
	}
}

func TestAConstantForARangeCheck(t *testing.T) {
	for addend, rules := range map[string]string{"0x80000003": "", "0x40000003": "reloc/target-outside-image"} {
		expectOnly(t, sp.Open(t, fixture.Link(t, fixture.Assemble(t, "aarch64", "f: ret; .data; .quad f+"+addend), "-shared")), rules)
	}
}

// patchelf grows the program headers of a Go program over its first section header, and gives its .tbss an address.
func TestAPatchedGoProgram(t *testing.T) {
	patient := sp.Copy(t, compiled(t, "gcc", "-shared -fPIC -nostdlib", "a.c", "__thread long g;"))
	patient.SetSegment(patient.Segment(abi.PT_TLS).Index, sp.PAddr, 0)
	expectOnly(t, sp.OpenBytes(t, patient.Data), "")

	segments, sections := patient.SegmentTable, patient.SectionTable
	size := segments.Count * segments.EntrySize
	moved := slices.Concat(patient.Data, patient.Data[segments.Offset:][:size], patient.Data[sections.Offset+segments.EntrySize:])
	const segmentsField, sectionsField = 32, 40
	patient.Order.Put(moved[segmentsField:][:8], uint64(len(patient.Data)))
	patient.Order.Put(moved[sectionsField:][:8], uint64(len(patient.Data))+size-segments.EntrySize)
	expectOnly(t, sp.OpenBytes(t, moved), "elf/headers-overlap")
}

func TestQualcommFirmware(t *testing.T) {
	script := fixture.Save(t, "script", []byte(`PHDRS { headers PT_NULL FLAGS(0x7000000); text PT_LOAD; version PT_NOTE; }
		SECTIONS { . = 0x10000; .text : { *(.text) } :text .version : { *(.version) } :text :version }`))
	object := fixture.Assemble(t, "x86_64", `ret; .section .version,"a"; .asciz "core.mpss.5.0 and no note"`)
	patient := sp.Copy(t, fixture.Make(t, "ld.lld-22", "-e 0x10000 -T "+script, object))
	const sectionsField, sectionCountsField = 40, 60
	patient.Set(0, sp.Field{sectionsField, 8}, 0)
	patient.Set(0, sp.Field{sectionCountsField, 4}, 0)
	headers := patient.SegmentTable.Offset + patient.SegmentTable.Count*patient.SegmentTable.EntrySize
	patient.SetSegment(0, sp.PFile, headers)
	for size, rules := range map[uint64]string{uint64(len(patient.Data)): "", headers: "", headers + 1000: "elf/truncated"} {
		expectOnly(t, sp.OpenBytes(t, patient.Data[:size]), rules)
	}
}
