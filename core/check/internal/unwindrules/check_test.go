package unwindrules_test

import (
	abi "debug/elf"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check/internal/unwindrules"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/listing"
	"github.com/elfwright/elfwright/internal/specimen"
)

func check(p *program.Program) []finding.Finding {
	var c finding.Collector
	unwindrules.Check(p, &c)
	return c.Findings()
}

// faults leaves out the note about start-up code, which nearly every program gets.
func faults(p *program.Program) []finding.Finding {
	return slices.DeleteFunc(check(p), func(f finding.Finding) bool { return f.ID == "unwind/no-fde" })
}

func function(name, body string) string {
	return ".text; .type " + name + ",@function; " + name + ": " + body + "; .size " + name + ",.-" + name + "\n"
}

func framed(name, body string) string {
	return function(name, ".cfi_startproc; "+body+"; .cfi_endproc")
}

// throwing is a function of eight bytes whose exception table has these bytes.
func throwing(lsda string) string {
	return framed("f", ".cfi_personality 3,__gxx_personality_v0; .cfi_lsda 3,table; .fill 8,1,0x90") +
		`.section .routine,"ax"; __gxx_personality_v0: ret; ` + `.section .gcc_except_table,"a"; table: ` + lsda + "\n"
}

func link(t *testing.T, source string) string {
	return fixture.Make(t, "ld.lld-22", "--eh-frame-hdr -e 0", fixture.Assemble(t, "x86_64", source))
}

func TestRulesOnAssembly(t *testing.T) {
	const plain, typed = ".byte 0xff,0xff,1,", ".byte 0xff,3,12,1,4, 0,1,4,1,"
	for name, c := range map[string]struct{ source, rules, text string }{
		"balanced":        {framed("f", ".cfi_remember_state; nop; .cfi_restore_state; ret"), "", ""},
		"unbalanced":      {framed("f", "nop; .cfi_escape 0x0b; ret"), "unwind/unbalanced-state", "no remembered state"},
		"left remembered": {framed("f", ".cfi_remember_state; ret"), "unwind/state-left-remembered", "end: 1"},
		"bad instruction": {framed("f", ".cfi_escape 0x3f; ret"), "unwind/damaged", "0x3f is unknown"},
		"expression":      {framed("f", ".cfi_escape 0x0f,5,0x77,8,0x2f,0,0; ret"), "", ""},
		"bad operation":   {framed("f", ".cfi_escape 0x0f,1,0x01; ret"), "unwind/damaged", "0x1 is unknown"},
		"bad branch":      {framed("f", ".cfi_escape 0x0f,5,0x77,8,0x2f,1,0; ret"), "unwind/damaged", "branches to byte 6"},
		"no CFA":          {function("f", ".cfi_startproc simple; ret; .cfi_endproc"), "unwind/no-cfa", "has no CFA"},
		"outermost":       {function("f", ".cfi_startproc simple; .cfi_undefined rip; ret; .cfi_endproc"), "", ""},
		"row at the end":  {framed("f", "ret; .cfi_escape 0x41"), "", ""},
		"rows past":       {framed("f", ".cfi_escape 0x42; ret"), "unwind/rows-past-end", "+0x2, but it covers 0x1"},
		"in data":         {".data; .cfi_startproc; ret; .cfi_endproc", "unwind/outside-code", "not executable"},
		"starts late":     {function("f", "nop; .cfi_startproc; ret; .cfi_endproc"), "unwind/misses-function", "starts 0x1 bytes into f"},
		"second entry":    {function("f", "nop; .type g,@function; g: .cfi_startproc; ret; .cfi_endproc"), "unwind/no-fde", "f: no FDE"},
		"ends early":      {function("f", ".cfi_startproc; nop; .cfi_endproc; ret"), "unwind/misses-function", "0x1 bytes short"},
		"runs on": {function("f", ".cfi_startproc; ret") + function("g", "nop; .cfi_endproc; ret"), "unwind/misses-function",
			"before g"},
		"covers two":       {function("f", ".cfi_startproc; ret") + function("g", "ret; .cfi_endproc"), "", ""},
		"has none":         {framed("f", "ret") + function("g", "ret"), "unwind/no-fde", "g: no FDE"},
		"hidden":           {framed("empty", "") + framed("f", "ret"), "unwind/hidden-fde", "the empty FDE"},
		"empty at the end": {framed("f", "ret") + framed("empty", ""), "", ""},
		"personality":      {framed("f", ".cfi_personality 3,word; ret") + ".data; word: .quad 0", "unwind/personality", "not code"},
		"indirect":         {framed("f", ".cfi_personality 0x83,word; ret") + ".data; word: .quad f", "", ""},
		"no personality":   {framed("f", ".cfi_lsda 3,f; ret"), "unwind/lsda-unchecked", "no personality"},

		"call sites":    {throwing(plain + "8, 0,4,7,0, 4,4,0,0"), "", ""},
		"site outside":  {throwing(plain + "4, 4,5,0,0"), "unwind/call-site", "+0x4 to +0x9, but the FDE ends at +0x8"},
		"sites overlap": {throwing(plain + "8, 0,4,7,0, 3,4,0,0"), "unwind/call-site", "starts at +0x3"},
		"pad outside":   {throwing(plain + "4, 0,4,8,0"), "unwind/landing-pad", "lands at +0x8"},
		"another format": {strings.ReplaceAll(throwing(plain+"9, 0,4,7,0"), "__gxx_personality_v0", "own"), "unwind/unknown-extension",
			"routine own"},
		"cut short":      {throwing(plain + "9, 0,4,7,0"), "unwind/lsda-damaged", "needs 9 bytes"},
		"pad in another": {throwing(".byte 3; .long g-1; .byte 0xff,1,4, 0,4,1,0") + framed("g", "ret"), "", ""},
		"pad in none": {throwing(".byte 3; .long g-1; .byte 0xff,1,4, 0,4,2,0") + framed("g", "ret"), "unwind/landing-pad",
			"no FDE covers"},
		"base of zero": {throwing(".byte 3; .long 0; .byte 0xff,3,13; .long 0,4,f+4; .byte 0"), "unwind/zero-pad-base", "the base 0"},
		"type":         {throwing(typed + "1,0; .long table"), "", ""},
		"type index":   {throwing(typed + "2,0; .long table"), "unwind/lsda-damaged", "type 2"},
		"type address": {throwing(typed + "1,0; .long 5"), "unwind/lsda-damaged", "at 0x5, where nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			specimen.Expect(t, check(specimen.Open(t, link(t, c.source))), c.rules, c.text)
		})
	}
}

func TestRulesOnDamagedTables(t *testing.T) {
	path := link(t, framed("f", "nop; ret")+framed("g", "nop; .cfi_def_cfa_offset 16; ret")+framed("h", "nop; ret"))
	frames := specimen.Open(t, path).Frames()
	table, index := frames.Tables[0], frames.Index.Address
	f, g, h := table.FDEs[0], table.FDEs[1], table.FDEs[2]
	entry := func(i uint64) uint64 { return index + 12 + 8*i }
	move := func(p *specimen.Patient, offset, start uint64) {
		p.Poke(table.Address+offset+8, 4, start-(table.Address+offset+8))
	}
	unindexed := func(p *specimen.Patient) {
		p.SetSegment(p.Segment(abi.PT_GNU_EH_FRAME).Index, specimen.PType, 0)
		p.SetSection(".eh_frame_hdr", specimen.ShSize, 0)
	}
	for name, c := range map[string]struct {
		damage      func(*specimen.Patient)
		rules, text string
	}{
		"none": {func(*specimen.Patient) {}, "", ""},
		"swapped entries": {func(p *specimen.Patient) {
			p.Poke(entry(0), 8, uint64(uint32(g.Start-index))|(table.Address+g.Offset-index)<<32)
			p.Poke(entry(1), 8, uint64(uint32(f.Start-index))|(table.Address+f.Offset-index)<<32)
		}, "unwind/index-unsorted", ".eh_frame_hdr[1]"},
		"entry's address": {func(p *specimen.Patient) { p.Poke(entry(2), 4, h.Start+1-index) }, "unwind/index-disagrees", "but its FDE"},
		"entry's FDE": {func(p *specimen.Patient) { p.Poke(entry(2)+4, 4, table.Address-index) }, "unwind/index-disagrees",
			"no FDE starts"},
		"entry lost":  {func(p *specimen.Patient) { p.Poke(index+8, 4, 2) }, "unwind/index-disagrees", "(h): the index has no entry"},
		"count":       {func(p *specimen.Patient) { p.Poke(index+8, 4, 4) }, "unwind/damaged", "claims 4 entries"},
		"start":       {func(p *specimen.Patient) { p.Poke(index+4, 4, 8) }, "unwind/index-disagrees", "places .eh_frame"},
		"no table":    {func(p *specimen.Patient) { p.Poke(index+2, 2, 0xffff) }, "unwind/no-index", "no search table"},
		"CIE pointer": {func(p *specimen.Patient) { p.Poke(table.Address+g.Offset+4, 4, 1) }, "unwind/damaged", "names a CIE"},
		"longer":      {func(p *specimen.Patient) { p.Poke(table.Address+f.Offset+12, 4, 3) }, "unwind/overlap", "other rows"},
		"past the code": {func(p *specimen.Patient) { p.Poke(table.Address+h.Offset+12, 4, 3) }, "unwind/outside-code",
			"0x1 bytes sooner"},
		"folded":         {func(p *specimen.Patient) { unindexed(p); move(p, h.Offset, f.Start) }, "", ""},
		"wrongly folded": {func(p *specimen.Patient) { unindexed(p); move(p, g.Offset, f.Start) }, "unwind/overlap", "other rows"},
	} {
		t.Run(name, func(t *testing.T) {
			p := specimen.Copy(t, path)
			c.damage(p)
			specimen.Expect(t, faults(specimen.OpenBytes(t, p.Data)), c.rules, c.text)
		})
	}
}

func TestRulesOnWholeFiles(t *testing.T) {
	source := fixture.Path("unwind/handlers.cc")
	specimen.Expect(t, faults(specimen.Open(t, fixture.Make(t, "g++", "-std=c++14 -Wl,--no-eh-frame-hdr", source))), "unwind/no-index",
		"no PT_GNU_EH_FRAME")
	specimen.Expect(t, faults(specimen.Open(t, "cases/pairs/good-relr.so")), "unwind/early-terminator", "4 FDEs follow")
	object := fixture.Make(t, "g++", "-std=c++14 -c", source)
	fixture.Run(t, "objcopy", "--remove-relocations=.eh_frame", object)
	specimen.Expect(t, faults(specimen.Open(t, object)), "unwind/unrelocated", "no relocations")
}

func TestRulesOnOtherFormats(t *testing.T) {
	traced := fixture.Make(t, "gcc", "-O2 -Wa,--gsframe -shared -fPIC", fixture.Path("unwind/realigned.c"))
	for text, at := range map[string]func(size uint64) uint64{
		"it has version 2 and ABI 4": func(uint64) uint64 { return 4 },
		"which is not all code":      func(uint64) uint64 { return 30 },
		"and in .eh_frame it is":     func(size uint64) uint64 { return size - 7 },
	} {
		p := specimen.Copy(t, traced)
		s := p.Section(".sframe")
		if p.Data[s.Offset+at(s.StoredSize)]++; at(0) == 4 {
			p.Data[s.Offset+2] = 2
		}
		specimen.Expect(t, faults(specimen.OpenBytes(t, p.Data)), "unwind/sframe", text)
	}
	specimen.Expect(t, faults(specimen.Open(t, traced)), "", "")

	arm := fixture.Make(t, "clang++-22", "-w -std=c++14 -shared -fPIC -nostdlib -fuse-ld=lld --target=armv7-linux-gnueabihf",
		fixture.Path("unwind/handlers.cc"))
	specimen.Expect(t, faults(specimen.Open(t, arm)), "", "")
	data := fixture.Read(t, arm)
	index := data[specimen.Open(t, arm).ELF.Section(".ARM.exidx").Offset:]
	copy(index[16:20], index)
	index[17]--
	specimen.Expect(t, faults(specimen.OpenBytes(t, data)), "unwind/damaged", "so a search misses it")
}

func TestHealthyFilesHaveNoFault(t *testing.T) {
	for _, name := range slices.Concat(fixture.Glob(t, "cases/pauth/*"), fixture.Glob(t, "cases/pcrel/*"), fixture.Glob(t, "cases/goto/*"),
		fixture.Glob(t, "cases/bpf/*"), fixture.Glob(t, "cases/riscv/*"), fixture.Glob(t, "cases/dwarf/dead-*")) {
		if found := faults(specimen.Open(t, name)); len(found) > 0 {
			t.Errorf("%s: %s: %s", name, found[0].ID, found[0].Message)
		}
	}
	const debugFrames = " -g -fno-exceptions -fno-asynchronous-unwind-tables -ffunction-sections -Wl,--gc-sections addr/inlined.cc"
	for _, command := range []string{
		"g++ -O2 -static unwind/handlers.cc", "g++ -O2 -fuse-ld=mold unwind/handlers.cc",
		"clang++-22 -O2 -fbasic-block-sections=all unwind/handlers.cc",
		"g++ -ffunction-sections -fuse-ld=gold -Wl,--icf=all unwind/handlers.cc",
		"aarch64-linux-gnu-g++ -O2 -mbranch-protection=standard unwind/handlers.cc",
		"g++" + debugFrames, "g++ -fuse-ld=gold" + debugFrames, "clang++-22 -fuse-ld=lld" + debugFrames,
		"riscv64-linux-gnu-gcc -O2 -g -shared -nostdlib cases/src/three.c",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tool, flags, _ := strings.Cut(command, " ")
			last := strings.LastIndexByte(flags, ' ')
			specimen.Expect(t, faults(specimen.Open(t, fixture.Make(t, tool, flags[:last]+" -w -std=c++14", fixture.Path(flags[last+1:])))),
				"", "")
		})
	}
}

// FuzzRules damages the tables of a program and of an object. Checking and showing them must end, without a panic.
func FuzzRules(f *testing.F) {
	files := [][]byte{fixture.Read(f, "cases/pauth/gcc-bkey.so"), fixture.Read(f, "cases/pcrel/a64-prel64.o")}
	for seed := range uint64(500) {
		f.Add(seed, uint8(seed))
	}
	f.Fuzz(func(t *testing.T, seed uint64, value uint8) {
		random := rand.New(rand.NewPCG(seed, 0))
		data := slices.Clone(files[random.IntN(len(files))])
		file := specimen.OpenBytes(t, data).ELF
		for _, name := range []string{".eh_frame", ".eh_frame_hdr", ".gcc_except_table"} {
			if s := file.Section(name); s != nil {
				data[s.Offset+random.Uint64N(s.StoredSize)] = value
			}
		}
		p, printRow := specimen.OpenBytes(t, data), report.FDERows()
		flagged := slices.ContainsFunc(faults(p), func(f finding.Finding) bool { return f.Severity != finding.Note })
		listing.Each(t, view.Unwind, p, view.UnwindRequest{}, func(fde *view.FDE) {
			if text := printRow(nil, fde); len(fde.Problems) > 0 && fde.Start != fde.End && !flagged {
				t.Errorf("check passes what cannot be shown:\n%s", text)
			}
		})
	})
}
