package rewrite_test

import (
	"bytes"
	abi "debug/elf"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/pipeline"
	"github.com/elfwright/elfwright/core/rewrite/rewritetest"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestNothingStaleStays(t *testing.T) {
	file, _ := build{"kinds.c", "gcc", keep + " -g -Wl,--build-id"}.make(t)
	out := shuffling{Seed: 1, KeepsOldCode: true}.apply(t, file)
	before, after := out.input.ELF, specimen.OpenBytes(t, out.Bytes)
	for i := range after.ELF.Sections {
		if s := &after.ELF.Sections[i]; s.Type == abi.SHT_RELA && !s.IsLoaded() {
			t.Errorf("%s is still there", s.Name)
		}
	}
	if id := after.ELF.BuildID(); len(id) != len(before.BuildID()) || bytes.Equal(id, before.BuildID()) {
		t.Errorf("the build id was %x, and is %x", before.BuildID(), id)
	}
	if note := after.ELF.Section(".note.gnu.build-id"); note.Offset >= 4096 {
		t.Errorf("the build id is at %#x, past the page that a core dump keeps", note.Offset)
	}
	if stack := after.ELF.Segment(abi.PT_GNU_STACK); stack == nil || stack.Flags != before.Segment(abi.PT_GNU_STACK).Flags {
		t.Errorf("PT_GNU_STACK is %v", stack)
	}
	probe := regexp.MustCompile(`Location: (0x\w+)`).FindStringSubmatch(fixture.Run(t, "readelf", "-n", out.path))
	address, _ := after.ELF.ParseAddress(probe[1])
	if f, _ := after.Code().At(address); f == nil || after.Code().Name(f) != "probed" || after.ELF.Memory(address)[0] != 0x90 {
		t.Errorf("the probe is at %s", after.Code().Describe(address))
	}
	for _, found := range specimen.Check(after, "elf", "reloc", "unwind", "code") {
		if found.Severity != finding.Note {
			t.Errorf("the output has %s: %s", found.ID, found.Message)
		}
	}
}

// TestSFrameFollowsTheCode has readelf list the rows. Each instruction must have the one that the assembler gave it.
func TestSFrameFollowsTheCode(t *testing.T) {
	rowsOf := func(path string) func(address uint64) string {
		listed := regexp.MustCompile(`(?m)^ +(\w{16}) +(.*)$`).FindAllStringSubmatch(fixture.Run(t, "readelf", "--sframe", path), -1)
		return func(address uint64) (rules string) {
			var best uint64
			for _, row := range listed {
				if start, _ := strconv.ParseUint(row[1], 16, 64); start <= address && start >= best {
					best, rules = start, row[2]
				}
			}
			return rules
		}
	}
	for _, compiler := range []string{"gcc", armGCC} {
		file, _ := build{"kinds.c", compiler, keep + " -Wa,--gsframe -fno-omit-frame-pointer"}.make(t)
		out := shuffling{Seed: 2}.apply(t, file)
		before, after := rowsOf(file), rowsOf(out.path)
		for _, name := range []string{"wide", "exercise"} {
			for _, piece := range out.moved(t, name).AddressMap() {
				if was, is := before(piece.Old.End-1), after(piece.New.End-1); was != is || was == "" {
					t.Errorf("%s had %q, and has %q", out.input.Code().Describe(piece.Old.End-1), was, is)
				}
			}
		}
	}
}

func TestSmallFilesStaySmall(t *testing.T) {
	for _, name := range []string{"cases/goto/x64-gcc-relr.pie", "cases/goto/a64-clang-rela.so", "cases/pauth/gcc-standard.pie"} {
		if out := (shuffling{Seed: 1}).apply(t, name); len(out.Bytes) > len(fixture.Read(t, name))+2048 {
			t.Errorf("%s has grown from %d to %d bytes", name, len(fixture.Read(t, name)), len(out.Bytes))
		}
	}
}

func TestPerfNamesTheNewCodeAndNotTheVariables(t *testing.T) {
	var source, calls string
	for i := range 20 {
		source += fmt.Sprintf("char variable%d[500]; void spin%[1]d(void) { for (volatile int i = 0; i < 3000000; i++); }\n", i)
		calls += fmt.Sprintf("spin%d();", i)
	}
	source += "int main(void) {" + calls + "}"
	out := shuffling{Seed: 1}.apply(t, fixture.Make(t, "gcc", keep, fixture.Save(t, "spin.c", []byte(source))))
	out.mustMove(t, "spin0", "spin19")
	for _, strip := range []string{"true", "strip -g", "llvm-strip-22 -g"} {
		stripped, data := fixture.Save(t, "spin", out.Bytes), filepath.Join(t.TempDir(), "perf.data")
		fixture.Run(t, "sh", "-c", strip+` "$0"`, stripped)
		if said, err := fixture.Command(t, "perf", "record", "-q", "-N", "-e", "cpu-clock", "-o", data, stripped).CombinedOutput(); err != nil {
			t.Skipf("this machine cannot record: %s", said)
		}
		names := fixture.Run(t, "perf", "script", "-F", "ip,sym", "-i", data)
		if strings.Contains(names, " variable") || !strings.Contains(names, " spin") {
			t.Errorf("after %s, perf has %d samples in variables and %d in functions",
				strip, strings.Count(names, " variable"), strings.Count(names, " spin"))
		}
	}
}

func TestAHugeBSSGetsNoPadding(t *testing.T) {
	for size, isPadded := range map[string]bool{"1<<20": true, "1<<26": false} {
		out := shuffling{Seed: 1}.apply(t, assemble(t, "x86_64", "begin main; ret; end main; .bss; .space "+size, "-shared"))
		if len(out.Bytes) > 1<<20 != isPadded || strings.Contains(fmt.Sprint(out.Notes), "perf may name") == isPadded {
			t.Errorf("with a .bss of %s bytes, the output has %d, and the notes are %q", size, len(out.Bytes), out.Notes)
		}
	}
}

func TestOutputDoesNotDependOnThreads(t *testing.T) {
	data := fixture.Read(t, fixture.Installed(t, "/usr/aarch64-linux-gnu/lib/libgcc_s.so.1"))
	var outputs [][]byte
	for _, threads := range []int{1, 5} {
		p, _ := program.Open(program.Input{Source: source.Bytes(data)}, work.Env{Threads: threads}, program.Surroundings{})
		result, err := shuffling{Seed: 1}.try(p)
		if err != nil {
			t.Fatal(err)
		}
		outputs = append(outputs, result.Bytes)
	}
	if !bytes.Equal(outputs[0], outputs[1]) {
		t.Error("one thread and five write different files")
	}
}

func TestAndroidRelocationsAreEncodedAgain(t *testing.T) {
	const pointers = ".data; .byte 0\n.rept 40\n.quad f, g\n.endr\n.p2align 3; .quad f, g, h\n" +
		".globl h; .type h, %function; .text; h: ret; .size h, 4"
	for _, gap := range []string{"", ".bss; .space 1<<20"} {
		file := assemble(t, "aarch64",
			"begin main; ret; end main; begin f; mov w0, #1; ret; end f; begin g; mov w0, #2; ret; end g\n"+pointers+"\n"+gap,
			"-shared", "--pack-dyn-relocs=android+relr")
		out := shuffling{Seed: 2}.apply(t, file)
		listed := func(path string) string {
			text := fixture.Run(t, "llvm-readelf-22", "-r", path)
			for _, name := range []string{"f", "g"} {
				f, _ := specimen.Open(t, path).Code().Find(name)
				text = strings.ReplaceAll(text, " "+strings.TrimPrefix(out.input.ELF.Address(f.Entry()).String(), "0x")+"\n", " "+name+"\n")
			}
			return strings.Join(regexp.MustCompile(`(?m)^\w+ .*RELATIVE +[fg]$`).FindAllString(text, -1), "\n")
		}
		if want := listed(file); strings.Count(want, "\n") < 79 {
			t.Fatalf("the original has too few: %s", want)
		} else {
			expect(t, "llvm-readelf", listed(out.path), want)
		}
	}
}

func TestInsertsFitEverywhere(t *testing.T) {
	for b, nops := range map[build]string{
		{"kinds.c", "gcc", keep}: "\x0f\x1f\x40\x00",
		{"kinds.c", armGCC, keep + " -shared -nostartfiles -mbranch-protection=standard"}: strings.Repeat("\x1f\x20\x03\xd5", 7),
	} {
		file, program := b.make(t)
		out := shuffling{Seed: 3, Pass: rewritetest.InsertEverywhere(nops)}.apply(t, file)
		out.mustMove(t, "narrow", "wide", "gaps", "machine", "threaded")
		expect(t, "the output", runBuilt(t, out.path, file, program), runBuilt(t, file, file, program))
	}
}

func TestAFunctionThatIsNotVerifiedIsLeft(t *testing.T) {
	spoil := rewritetest.InsertEverywhere("\x31\xff") // xor %edi, %edi
	out := shuffling{Seed: 1, Pass: func(f *ir.Function) error {
		if f.Graph.Function.Parts[0].Name != "vm_run" {
			return nil
		}
		return spoil(f)
	}}.apply(t, "cases/goto/x64-gcc-relr.pie")
	if out.mustMove(t, "main"); !strings.Contains(out.reason(t, "vm_run"), "could not be verified") {
		t.Errorf("vm_run was left because %q", out.reason(t, "vm_run"))
	}
	expect(t, "the output", specimen.Run(t, out.path, ""), "checksum 763e9b2c\n")
}

// The insert is a no-op and a jump back into that, where a jump to its end hides. It does no harm, so only a rule for code objects to it.
func TestAFunctionThatBreaksARuleForCodeIsLeft(t *testing.T) {
	file := assemble(t, "x86_64", "begin main; jmp f; end main; begin f; mov $42, %eax; ret; end f", "-z", "force-ibt")
	overlap := &ir.Sequence{Code: []byte("\x0f\x1f\x80\xeb\x04\x00\x00\xeb\xfa")}
	out := shuffling{Seed: 1, Pass: func(f *ir.Function) error {
		if f.Graph.Function.Parts[0].Name != "f" {
			return nil
		}
		return f.Insert(ir.Point{Place: ir.AtStart}, ir.Snippet{Sequence: overlap})
	}}.apply(t, file)
	if out.mustMove(t, "main"); !strings.Contains(out.reason(t, "f"), "could not be verified: code/") {
		t.Errorf("f was left because %q", out.reason(t, "f"))
	}
	expect(t, "the output", specimen.Run(t, out.path, ""), answer)
}

func TestABaseForLandingPadsNeedsAPersonalityThatReadsIt(t *testing.T) {
	file, _ := build{"throw.cc", "gcc", keep}.make(t)
	out := shuffling{Seed: 1}.apply(t, file)
	asD := func(data []byte) *program.Program {
		return specimen.OpenBytes(t, bytes.ReplaceAll(data, []byte("__gxx_personality"), []byte("__dmd_personality")))
	}
	compared, err := compare.Programs(asD(fixture.Read(t, file)), asD(out.Bytes))
	isDoubted := func(v compare.Verdict) bool { return strings.Contains(v.Reason, "base for landing pads") }
	if err != nil || !slices.ContainsFunc(compared.Functions, isDoubted) {
		t.Errorf("no function is doubted; the error is %v", err)
	}
}

// From binutils 2.43 on, --rosegment puts code right after the program headers.
func TestNotesGiveUpTheirHeadersWhereCodeFollowsThose(t *testing.T) {
	script := fixture.Save(t, "script", []byte("SECTIONS { . = SIZEOF_HEADERS; .text : { *(.text) } . = ALIGN(4096); "+
		".note.gnu.build-id : { *(.note.gnu.build-id) } .dynsym : { *(.dynsym) } "+
		".eh_frame : { *(.eh_frame) } . = ALIGN(4096); .data : { *(.data) } }"))
	link := func(notes int) *program.Program {
		text := "begin main; mov $42, %eax; ret; end main\n"
		for i := 1; i < notes; i++ {
			text += fmt.Sprintf(`.section .note.%d, "a", @note; .balign %d; .long 4, 0, 1; .asciz "Own";`, i, 4<<(i%2))
		}
		file := assemble(t, "x86_64", text, "-pie", "--no-dynamic-linker", "--build-id", "-znorelro", "-T", script)
		expect(t, "the original", specimen.Run(t, file, ""), answer)
		return specimen.Open(t, file)
	}
	for _, c := range []struct{ notes, dataSize, kept int }{{3, 0, 1}, {2, 0, 1}, {3, 8, 1}, {2, 8, 0}, {1, 8, -1}} {
		r, order, err := rewritetest.Shuffling{KeepsOldCode: true}.Build(link(c.notes), nil)
		if err != nil {
			t.Fatal(err)
		}
		result, err := r.Write(order, &ir.Additions{DataSize: uint64(c.dataSize)})
		if (err != nil) != (c.kept < 0) {
			t.Fatalf("%+v: the error is %v", c, err)
		} else if err != nil {
			continue
		}
		path := fixture.Save(t, "out", result.Bytes)
		notes := fixture.Run(t, "readelf", "-lW", path)
		if strings.Count(notes, " NOTE ") != c.kept || strings.Count(notes, ".note.gnu.build-id") != 1+c.kept {
			t.Errorf("%+v: the headers are %s", c, notes)
		}
		for _, file := range append(strippedCopies(t, path, false), path) {
			expect(t, file, specimen.Run(t, file, ""), answer)
		}
	}
}

func TestAnOutputThatFailsItsCheckIsWithheld(t *testing.T) {
	r, err := pipeline.New(specimen.Open(t, "cases/goto/x64-gcc-relr.pie"), pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r.Find(nil)
	r.Build()
	neverResumes := ir.Additions{Hooks: true, Code: ir.Sequence{Code: []byte("\x0f\x0b")}}
	if result, err := r.Write(nil, &neverResumes); result != nil || !errors.Is(err, rewrite.ErrFailedCheck) {
		t.Errorf("the error is %v", err)
	}
}

func TestEachInstructionKeepsItsRow(t *testing.T) {
	file := assemble(t, "x86_64", `
		begin main; .cfi_remember_state
			push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset rbp, -16; test %eax, %eax; je 1f
			.cfi_remember_state; .cfi_escape 0x0f, 2, 0x77, 16; .cfi_escape 0x10, 3, 2, 0x77, 8; .cfi_register r12, r13; inc %eax; js 1f
			.cfi_undefined r14; .cfi_same_value r15; .cfi_escape 0x2e, 16; .cfi_offset 70, 8; dec %eax; jns 1f
			.cfi_def_cfa rbp, 16; .cfi_escape 0x14, 5, 1; .cfi_restore r12; .cfi_remember_state; inc %eax; jo 1f
			.cfi_restore_state; .cfi_restore_state
		1:	pop %rbp; .cfi_def_cfa rsp, 8; .cfi_restore rbp; ret
		end main`)
	for _, name := range []string{file, "cases/pauth/gcc-bkey.pie", "cases/pauth/clang-standard.so"} {
		out := shuffling{Seed: 5}.apply(t, name)
		after := specimen.OpenBytes(t, out.Bytes)
		compared := 0
		for _, moved := range out.Map.Order {
			origins := moved.AddressMap()
			for _, in := range out.input.Code().Graph(moved.Function).Instructions {
				address, ok := origins.Address(in.Address)
				if was := rowAt(out.input, in.Address); ok && was != nil {
					if compared++; !was.SameRules(rowAt(after, address)) {
						t.Errorf("%s had %v, and has %v", out.input.Code().Describe(in.Address), was, rowAt(after, address))
					}
				}
			}
		}
		if compared < 10 {
			t.Errorf("only %d rows of %s were compared", compared, name)
		}
	}
}

func rowAt(p *program.Program, address uint64) *unwind.Row {
	fde := p.Code().FDE(address)
	if fde == nil {
		return nil
	}
	var rows unwind.Rows
	rows.Reset(fde)
	return rows.At(address)
}

func TestUnsafeInputIsRefusedWithItsReason(t *testing.T) {
	const healthy = "cases/goto/x64-gcc-rela.pie"
	withSection := func(name string) []byte {
		return fixture.Read(t, assemble(t, "x86_64", "begin main; ret; end main\n.section "+name+", \"a\"; .byte 0"))
	}
	linked := func(text string, options ...string) []byte {
		return fixture.Read(t, fixture.Link(t, fixture.Assemble(t, "x86_64", x64Prelude+"begin main; ret; end main\n"+text), options...))
	}
	const ocaml = `.section .rodata; .asciz "OCAMLRUNPARAM"; `
	for _, data := range [...][]byte{linked(ocaml), linked(ocaml+`.asciz "CAML_LD_LIBRARY_PATH"`, "-s"),
		append(linked(""), make([]byte, 1<<16)...)} {
		if err := rewrite.Admit(specimen.OpenBytes(t, data)); err != nil {
			t.Error(err)
		}
	}
	for reason, data := range map[string][]byte{
		"Bun":                         withSection(".bun"),
		"GraalVM":                     withSection(".svm_heap"),
		".NET":                        withSection("__managedcode"),
		"OCaml":                       linked(ocaml, "-s"),
		"Haskell":                     linked(`.section .rodata; .asciz "GHCRTS"`, "-s"),
		"for Haskell":                 linked(".data; .quad stg_upd_frame_info", "-s", "-shared", "-Bsymbolic"),
		"Mono":                        linked(".data; mono_aot_file_info:"),
		"Go program":                  withSection(".gopclntab"),
		"kernel":                      withSection("__ex_table"),
		"BOLT has already":            fixture.Read(t, "cases/pairs/good-rela.so"),
		"Elfwright has already":       shuffling{}.apply(t, healthy).Bytes,
		"only executables and shared": fixture.Read(t, "cases/dwarf/bases.o"),
		"damaged":                     fixture.Read(t, healthy)[:9000],
		"9 bytes are appended":        append(fixture.Read(t, healthy), "signature"...),
		"only x86-64 and AArch64":     fixture.Read(t, fixture.Link(t, fixture.Assemble(t, "riscv64", ".globl _start; _start: ret"))),
	} {
		if err := rewrite.Admit(specimen.OpenBytes(t, data)); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("the error is %v, and should say %q", err, reason)
		}
	}
}

func TestPartlyStrippedRelocationsAreNotTrusted(t *testing.T) {
	for name, note := range map[string]string{"natural-keepmain": "are missing", "text-sym-far": ".rela.text[28]",
		"natural-nosymtab": "damaged"} {
		out := shuffling{}.apply(t, "cases/badrel/"+name+".pie")
		if !strings.Contains(strings.Join(out.Notes, "\n"), note) {
			t.Errorf("%s: %q is not among %q", name, note, out.Notes)
		}
	}
}

func damageSeeds() []string {
	return []string{"cases/goto/x64-clang-relr.so", "cases/goto/a64-clang-offsets.so", "cases/pauth/clang-bkey.so",
		"cases/goto/x64-gcc-offsets.pie"}
}

// survives reports a rewrite that ends in anything but a file or a refusal.
func survives(data []byte) error {
	err := work.Guard(func() error {
		env := work.Env{Budget: work.NewBudget(256 << 20)}
		p, err := program.Open(program.Input{Source: source.Bytes(data)}, env, program.Surroundings{})
		if err == nil {
			_, err = shuffling{Seed: 1, KeepsOldCode: true}.try(p)
		}
		return err
	})
	if errors.Is(err, work.ErrInternal) {
		return err
	}
	return nil
}

func TestDamagedInputNeverBreaksTheRewriter(t *testing.T) {
	for _, name := range damageSeeds() {
		whole := fixture.Read(t, name)
		var used []int
		for at := 1; at < len(whole); at++ {
			if whole[at]|whole[at-1] != 0 {
				used = append(used, at)
			}
		}
		for seed := range uint64(400) {
			data, random := slices.Clone(whole), rand.New(rand.NewPCG(seed, 1))
			for range 1 + random.IntN(3) {
				data[used[random.IntN(len(used))]] ^= 1 << random.IntN(8)
			}
			if err := survives(data); err != nil {
				t.Errorf("%s, seed %d: %v", name, seed, err)
			}
		}
	}
}

func TestOddHeadersNeverBreakTheRewriter(t *testing.T) {
	for name, damage := range map[string]func(*specimen.Patient){
		"code that may not run": func(p *specimen.Patient) {
			p.SetSegment(p.LoadSegment(p.Section(".text").Addr, 1).Index, specimen.PFlags, uint64(abi.PF_R|abi.PF_W))
		},
		"an empty section past the end": func(p *specimen.Patient) {
			p.SetSection(".comment", specimen.ShSize, 0)
			p.SetSection(".comment", specimen.ShOffset, 1<<40)
		},
	} {
		for _, seed := range damageSeeds() {
			p := specimen.Copy(t, seed)
			damage(p)
			if err := survives(p.Data); err != nil {
				t.Errorf("%s with %s: %v", seed, name, err)
			}
		}
	}
}

func FuzzRewrite(f *testing.F) {
	for _, name := range damageSeeds() {
		f.Add(fixture.Read(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := survives(data); err != nil {
			t.Fatal(err)
		}
	})
}
