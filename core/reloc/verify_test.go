package reloc_test

import (
	abi "debug/elf"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// verifyAll requires that every kept relocation is explained, and returns the linker's rewrites.
// For a sample of them it also damages the field, and requires that to be seen.
func verifyAll(t *testing.T, path string) (reasons map[string]bool) {
	t.Helper()
	reasons = map[string]bool{}
	patient := specimen.Copy(t, path)
	set := specimen.OpenBytes(t, patient.Data).Relocations()
	kept := reloc.NewSequence(set.OfKind(reloc.Kept))
	if kept.Len() == 0 {
		t.Fatal("no kept relocations")
	}
	for _, r := range kept.Rows(0, kept.Len()) {
		if r.Entry.Symbol == 0 {
			continue
		}
		verdict := set.Verify(r)
		if reasons[verdict.Reason] = true; verdict.Outcome > reloc.Unmerged {
			t.Errorf("%s %s against %s: %+v", r.Name(), r.Type.Name, r.SymbolName(), verdict)
		}
		isComputed := verdict.Outcome == reloc.Agrees && !r.Symbol.IsUndefined() ||
			strings.Contains(verdict.Reason, "through the PLT") && r.Symbol.Binding() != abi.STB_WEAK
		if field := r.Type.Field; isComputed && field != nil && r.Section.IsLoaded() {
			stored := set.Machine.Load(field, r.Stored())
			word := append([]byte{}, r.Stored()[:field.Size]...)
			set.Machine.Store(field, r.Stored(), uint64(stored)^0x4040404040404040)
			if set.Verify(r).Outcome <= reloc.Rewritten || !passesScreen(r) {
				t.Errorf("%s %s against %s: damage went unseen", r.Name(), r.Type.Name, r.SymbolName())
			}
			copy(r.Stored(), word)
		}
	}
	return reasons
}

// passesScreen reports whether a relocation is left for Verify, also after the screen has learnt from those before it.
func passesScreen(r *reloc.Relocation) bool {
	for passed := range reloc.NewSequence([]*reloc.Table{r.Table}).Screened(0, r.Index+1) {
		if passed.Index == r.Index {
			return true
		}
	}
	return false
}

func linker(t *testing.T, name string) string {
	if name == "bfd" || name == "gold" {
		return "-fuse-ld=" + name
	}
	return "--ld-path=" + fixture.Installed(t, map[string]string{"lld": "ld.lld-22", "mold": "mold"}[name])
}

func TestKeptRelocationsOfEveryLinker(t *testing.T) {
	var seen sync.Map
	t.Cleanup(func() {
		for _, want := range []string{"through the PLT", "local exec: the code holds", "local exec: the code reads", "initial exec",
			"__tls_get_addr", "became lea",
			"a direct one", "ADR and NOP", "left to the loader", "weak symbol"} {
			found := false
			seen.Range(func(reason, _ any) bool { found = found || strings.Contains(reason.(string), want); return true })
			if !found && !t.Skipped() {
				t.Errorf("no linker did this: %s", want)
			}
		}
	})
	fixture.Installed(t, "clang-22")
	for _, build := range []struct{ target, compiler, flags string }{
		{"x86_64", "gcc", "-fPIC"}, {"x86_64", "gcc", "-fPIC -fno-plt -mtls-dialect=gnu2"}, {"x86_64", "gcc", "-fPIC -mcmodel=large"},
		{"x86_64", "clang-22", "-fPIC -fno-plt"}, {"aarch64", "aarch64-linux-gnu-gcc", "-fPIC"},
		{"aarch64", "aarch64-linux-gnu-gcc", "-fpic -mtls-dialect=trad"},
	} {
		t.Run(build.compiler+" "+build.flags, func(t *testing.T) {
			t.Parallel()
			driver, flags := "--target="+build.target+"-linux-gnu -Wl,--emit-relocs ", "-O2 -g -ffunction-sections "+build.flags
			main := fixture.Make(t, build.compiler, "-c "+flags, fixture.Path("reloc/src/linked.c"))
			library := fixture.Make(t, build.compiler, "-shared "+flags, fixture.Path("reloc/src/other.c"))
			object := fixture.Make(t, build.compiler, "-c "+flags, fixture.Path("reloc/src/other.c"))
			for _, ld := range []string{"bfd", "gold", "lld", "mold"} {
				for kind, other := range map[string]string{"-pie": library, "-no-pie": object, "-shared": object, "-static": object} {
					if !canLink(build.target, build.flags, ld, kind) {
						continue
					}
					if ld != "gold" { // which cannot both keep relocations and drop sections
						kind += " -Wl,--gc-sections"
					}
					for reason := range verifyAll(t, fixture.Make(t, "clang-22", driver+linker(t, ld)+" "+kind, main, other)) {
						seen.Store(reason, true)
					}
				}
			}
		})
	}
}

// canLink leaves out what the linkers themselves refuse or crash on.
func canLink(target, flags, ld, kind string) bool {
	switch {
	case ld == "gold" && target == "aarch64":
		return false // see TestGoldMisplacesRelocations
	case kind == "-static":
		return flags == "-fPIC"
	case strings.Contains(flags, "large"):
		return ld == "mold"
	}
	return ld != "lld" || !strings.Contains(flags, "trad")
}

func TestEveryFieldAgainstLinkers(t *testing.T) {
	const flags = "--emit-relocs --defsym=far=0x123456789abcdef0 --defsym=small=0x1234 --defsym=negative=-0x1234"
	for _, c := range []struct{ triple, name, bfd string }{{"aarch64", "a64", "aarch64-linux-gnu-ld"}, {"x86_64", "x64", "ld"}} {
		object := fixture.Assemble(t, c.triple, string(fixture.Read(t, "reloc/src/fields-"+c.name+".s")))
		verifyAll(t, fixture.Make(t, "ld.lld-22", flags, object))
		verifyAll(t, fixture.Make(t, c.bfd, flags, object))
	}
}

func TestTargetsAllowForImmediates(t *testing.T) {
	p := specimen.Open(t, fixture.Assemble(t, "x86_64", string(fixture.Read(t, "reloc/src/fields-x64.s"))))
	table := p.Relocations().For(p.ELF.Section(".text.immediates"))[0]
	for r := range table.All() {
		target, _ := r.Target()
		if p.ELF.Describe(target) != "private" {
			t.Errorf("%s points to %s", r.Name(), p.ELF.Describe(target))
		}
		if least, most, ok := r.TargetBounds(); !ok || target < least || target > most {
			t.Errorf("%s points to %#x, and its bounds are %#x to %#x", r.Name(), target, least, most)
		}
	}
	if table.Len() != 21 {
		t.Errorf("%d relocations", table.Len())
	}
}

func TestTheInstructionBeforeIsNoPrefix(t *testing.T) {
	var text string
	for _, ending := range []string{"0xfe236200", "0xfe636200", "0x63c40000", "0x0163c400", "0x3a0f0000"} {
		for _, use := range []string{"lea private(%rip), %rcx", "mov private(%rip), %ecx", "movl $1, private(%rip)",
			"cmpq $1, private(%rip)", "call *private(%rip)"} {
			text += "mov $" + ending + ", %eax; " + use + "\n"
		}
	}
	text += "mov $0x63c40000, %eax; add private(%rip), %rcx; mov $0xfe236200, %eax; add private(%rip), %rcx\n"
	p := specimen.Open(t, fixture.Assemble(t, "x86_64", text+".data; before: .quad 0; private: .quad 0"))
	table := p.Relocations().For(p.ELF.Section(".text"))[0]
	for r := range table.All() {
		if target, _ := r.Target(); p.ELF.Describe(target) != "private" || table.Len() != 27 {
			t.Errorf("%s of %d points to %s", r.Name(), table.Len(), p.ELF.Describe(target))
		}
	}
}

func TestVeneers(t *testing.T) {
	// .far is writable so that it gets a segment of its own, and the file has no gap.
	object := fixture.Assemble(t, "aarch64", `.globl _start, far
		.type _start,%function
		_start: bl far
		.section .far,"awx"
		.type far,%function
		far: b _start`)
	for _, c := range []struct{ ld, flags string }{
		{"ld.lld-22", "0x20000000"}, {"ld.lld-22", "0x20000000 --pic-veneer"}, {"ld.lld-22", "0x2000000000"},
		{"aarch64-linux-gnu-ld", "0x20000000"}, {"aarch64-linux-gnu-ld", "0x2000000000"},
	} {
		if got := verifyAll(t, fixture.Make(t, c.ld, "--emit-relocs -Ttext=0x400000 --section-start=.far="+c.flags,
			object)); !got["goes through a veneer"] {
			t.Errorf("%v: %v", c, got)
		}
	}
}

func TestErratum843419(t *testing.T) {
	// The ADRP ends a page, and the second load after it uses its register.
	object := fixture.Assemble(t, "aarch64", `.globl _start, datum
		.balign 4096
		_start: .fill 1022, 4, 0xd503201f
		adrp x0, datum
		ldr x1, [x1]
		ldr x0, [x0, :lo12:datum]
		ret
		.data
		.xword 0
		datum: .xword 0`)
	for _, c := range []struct{ ld, data, want string }{
		{"ld.lld-22", "0x900000", "moved to a patch"}, {"aarch64-linux-gnu-ld", "0x900000", "moved to a patch"},
		{"aarch64-linux-gnu-ld", "0x480000", "ADR of the page"},
	} {
		if got := fmt.Sprint(verifyAll(t, fixture.Make(t, c.ld, "--emit-relocs --fix-cortex-a53-843419 -Ttext=0x400000 -Tdata="+c.data,
			object))); !strings.Contains(got, c.want) {
			t.Errorf("%v: %s", c, got)
		}
	}
}

// gold measures the places in the last input section of a group from the start of the output section.
func TestGoldMisplacesRelocations(t *testing.T) {
	p := specimen.Open(t, fixture.Make(t, "aarch64-linux-gnu-gcc", "-O2 -fPIC -pie -fuse-ld=gold -Wl,--emit-relocs",
		fixture.Path("reloc/src/linked.c"), fixture.Path("reloc/src/other.c")))
	misplaced := 0
	for r := range p.Relocations().For(p.ELF.Section(".text"))[0].All() {
		if p.Relocations().Verify(r).Outcome > reloc.Rewritten {
			if misplaced++; r.SymbolName() != "other_tls" || strings.HasPrefix(p.ELF.Describe(r.Addr()), "other_function") {
				t.Errorf("%s against %s disagrees", r.Name(), r.SymbolName())
			}
		}
	}
	if misplaced == 0 {
		t.Error("nothing was found")
	}
}
