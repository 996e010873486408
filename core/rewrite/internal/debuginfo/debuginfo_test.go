package debuginfo_test

import (
	"bytes"
	abi "debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

const (
	clang   = "clang-22 -fuse-ld=lld "
	keep    = " -Wl,--emit-relocs"
	collect = " -ffunction-sections -Wl,--gc-sections"
)

func TestEachInstructionKeepsItsDescription(t *testing.T) {
	for _, command := range []string{
		"gcc" + keep, "gcc -O0", "gcc -gdwarf-4" + collect, "gcc -gdwarf-2 -no-pie" + keep, "gcc -gdwarf64", "gcc -flto -gz" + keep,
		"gcc -fuse-ld=gold" + collect, "gcc -gdwarf-4 -fdebug-types-section -g3", "aarch64-linux-gnu-gcc" + keep,
		clang + keep, clang + "-gdwarf-4 -gdwarf-aranges" + collect, clang + "-flto -gpubnames",
		clang + "-flto=thin -Wl,--compress-debug-sections=zstd" + collect,
		clang + "-mllvm -minimize-addr-in-v5=Form", clang + "-fbasic-block-sections=all",
		clang + "--target=aarch64-linux-gnu -fno-asynchronous-unwind-tables -fno-unwind-tables",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			file := build(t, command)
			for _, l := range []layout{shuffled, counted, mixed} {
				p := l.apply(t, file)
				p.expectSame(t)
				for i := range p.before.ELF.Sections {
					s := &p.before.ELF.Sections[i]
					if is := p.after.ELF.Section(s.Name); s.IsDebug() && (is == nil || is.IsCompressed() != s.IsCompressed()) {
						t.Errorf("%s is gone, or is stored differently: %v", s.Name, p.Notes)
					}
				}
			}
		})
	}
}

func TestOtherLanguages(t *testing.T) {
	files := []string{
		fixture.Make(t, "g++", "-O2 -g -shared -fPIC -std=c++14 -w"+keep, fixture.Path("rewrite/throw.cc")),
		fixture.Make(t, "clang++-22", "-O2 -g -shared -fPIC -std=c++14 -w -fuse-ld=lld -Wl,--icf=all -ffunction-sections",
			fixture.Path("rewrite/throw.cc")),
	}
	for _, file := range specimen.PeerFiles(files...) {
		mixed.apply(t, file).expectSame(t)
	}
}

func TestALiveFunctionWithinADiscardedOne(t *testing.T) {
	source := fixture.Save(t, "local.cc", []byte(`
		inline auto outer(int n) { struct Local { int twice(int k) { return k > 3 ? 2 * k : k; } }; return Local{}; }
		int unused(int n) { return outer(n).twice(n); }
		int main(int n, char **) { decltype(outer(0)) local; while (n < 9) n = local.twice(n) + 1; return n > 99; }`))
	shuffled.apply(t, fixture.Make(t, "g++", "-g"+collect, source)).expectSame(t)
}

func TestALabelOnANeedlessJumpGoesToItsTarget(t *testing.T) {
	file := fixture.Make(t, "clang-22", "-g", fixture.Save(t, "hop.c", []byte(`int main(int n, char **v) {
		if (n > 1) goto hop;
		n = 3; goto other;
	hop: goto end;
	other: n++;
	end: return n; }`)))
	dropped := 0
	for seed := range uint64(16) {
		after, labels := layout{seed: seed, shuffles: true}.apply(t, file).after, map[string]uint64{}
		for w := after.DWARF().Units()[0].Walk(); w.Next(); {
			if low, ok := w.Find(dwarf.AttrLowPC); ok {
				labels[w.Name()] = must(w.Unit.Address(low))
			}
		}
		if hop := labels["hop"]; hop == labels["end"] {
			dropped++
		} else if after.Code().Arch.Decode(after.ELF.Memory(hop), hop).Target != labels["end"] {
			t.Errorf("seed %d: hop neither is end nor jumps there: %x", seed, labels)
		}
	}
	if dropped == 0 {
		t.Error("no order made the jump needless")
	}
}

// clang names the end of a call and the label after it by one entry of .debug_addr.
func TestAddressesThatSharedAnEntry(t *testing.T) {
	rewritten := func(functions, labels int) pair {
		text := "extern volatile int flag; void step(void);\n"
		for f := range functions {
			text += fmt.Sprintf("void f%d(void) {\n", f)
			for l := range labels {
				text += fmt.Sprintf("if (flag) goto l%d; step(); l%[1]d: flag++;\n", l)
			}
			text += "}\n"
		}
		return shuffled.apply(t, fixture.Make(t, "clang-22", "-O1 -g -shared -fPIC", fixture.Save(t, "shared.c", []byte(text))))
	}
	rewritten(2, 3).expectSame(t)  // the table grows
	rewritten(80, 1).expectSame(t) // an index of one byte cannot reach its end, so functions give up their entries
	p := rewritten(1, 140)
	p.expectNote(t, "labels and call sites that lost their address")
	p.expectNoNewFindings(t)
}

// The entry of an inlined call comes first among its ranges, which may cut one in two.
func TestRangesLieWithinOneOfTheirParents(t *testing.T) {
	library := fixture.Make(t, "clang++-22", "-O2 -g -shared -fPIC -std=c++14 -w", fixture.Path("rewrite/throw.cc"))
	for _, file := range []string{build(t, "gcc -flto"), library} {
		for seed := range uint64(4) {
			var parents [][]dwarf.Range
			for _, u := range (layout{seed: seed, shuffles: true, inserts: true}).apply(t, file).after.DWARF().Units() {
				for w := u.Walk(); w.Next(); {
					parents = append(parents[:w.Depth], must(w.Ranges(nil)))
					for _, r := range parents[w.Depth] {
						holds := func(outer dwarf.Range) bool { return outer.Low <= r.Low && r.High <= outer.High }
						if w.Depth > 1 && r.Low < r.High && len(parents[w.Depth-1]) > 0 && !slices.ContainsFunc(parents[w.Depth-1], holds) {
							t.Errorf("%s has %v, and its parent %v", w.Where(), r, parents[w.Depth-1])
						}
					}
				}
			}
		}
	}
}

func TestPeersAcceptTheOutput(t *testing.T) {
	for _, command := range []string{clang + "-gpubnames", clang + "-gdwarf-4", "gcc -O0"} {
		p := mixed.apply(t, build(t, command))
		fixture.Run(t, "llvm-dwarfdump-22", "--verify", p.newPath)
	}
	for _, command := range []string{"gcc -g3", "gcc -gdwarf-4", clang} {
		p := mixed.apply(t, build(t, command))
		for _, tool := range []string{"readelf", "eu-readelf"} {
			complaints := func(path string) string {
				var messages strings.Builder
				cmd := fixture.Command(t, tool, "-w", path)
				cmd.Stderr = &messages
				if err := cmd.Run(); err != nil {
					return err.Error() + messages.String()
				}
				return messages.String()
			}
			if after := complaints(p.newPath); after != "" && complaints(p.oldPath) == "" {
				t.Errorf("%s, on the output of %s: %s", tool, command, after)
			}
		}
	}
}

// llvm-symbolizer reads neither .zdebug sections nor alternate files.
func TestFormsThatThePeerCannotRead(t *testing.T) {
	first, second := build(t, "gcc"), build(t, "gcc -O1")
	shared := filepath.Join(t.TempDir(), "shared.debug")
	fixture.Run(t, "dwz", "-m", shared, first, second)
	linked, packed := shuffled.apply(t, first), shuffled.apply(t, build(t, "gcc -gz=zlib-gnu"))
	if linked.after.DWARF().AlternateFile() == nil || packed.after.ELF.Section(".zdebug_info") == nil {
		t.Fatal("an output has lost its alternate file, or its .zdebug_info")
	}
	for _, p := range []pair{linked, packed} {
		moves := p.instructions()
		p.expectSameEntries(t, moves)
		p.expectSameRows(t, moves)
		p.expectNoNewFindings(t)
	}
}

func TestSplitUnitsAreCutOffOnlyIfTheyMove(t *testing.T) {
	for _, command := range []string{"gcc", "gcc -gdwarf-4", "clang-22", "clang-22 -gdwarf-4"} {
		var objects []string
		compiler, flags, _ := strings.Cut(command, " ")
		for _, name := range []string{"main.c", "helper.c"} {
			objects = append(objects, fixture.Make(t, compiler, "-c -O2 -g -gsplit-dwarf "+flags, fixture.Path("debuginfo/"+name)))
		}
		file := fixture.Make(t, "clang-22", "-fuse-ld=lld -Wl,--gdb-index", objects...)
		p := layout{seed: 3, shuffles: true, moves: func(name string) bool { return name == "audit" }}.apply(t, file)
		p.expectNote(t, "split DWARF files, which describe the old code: 1.")
		p.expectNote(t, ".gdb_index")
		p.expectSameFrames(t, p.instructions())
		p.expectNoNewFindings(t)
		if units := p.after.DWARF().Units(); units[0].SplitUnit() == nil || units[1].IsSkeleton() {
			t.Errorf("%s: main.c should keep its split file, and helper.c lose it", command)
		}
		if stop := debug(t, p.newPath, "break "+lineOf(t, "helper.c", "in audit"), "run", "bt"); !strings.Contains(stop, "in charge (") {
			t.Errorf("%s: gdb says\n%s", command, stop)
		}
	}
}

func TestTheLinkIsCutIfNoDebugFileIsWritten(t *testing.T) {
	file := build(t, "gcc")
	fixture.Run(t, "eu-strip", "-g", "-f", file+".debug", file)
	p := shuffled.apply(t, file)
	if p.expectNote(t, "dropped .gnu_debuglink"); p.before.DWARF().Holder == p.before || p.after.ELF.Section(".gnu_debuglink") != nil {
		t.Error("the input should have the link, and the output not")
	}
}

func TestALargeSectionIsCompressedInRuns(t *testing.T) {
	contents := bytes.Repeat([]byte("0123456"), 3<<20/7)
	for _, method := range []string{"zlib", "zstd"} {
		patient := specimen.Copy(t, build(t, clang+"-Wl,--compress-debug-sections="+method))
		pieces := [][]byte{contents[:5], nil, contents[5 : 1<<20], contents[1<<20:]}
		stored := bytes.Join(patient.Section(".debug_info").Compress(pieces, patient.Env), nil)
		patient.SetSection(".debug_info", specimen.ShOffset, uint64(len(patient.Data)))
		patient.SetSection(".debug_info", specimen.ShSize, uint64(len(stored)))
		file := must(abi.NewFile(bytes.NewReader(append(patient.Data, stored...))))
		if got, err := file.Section(".debug_info").Data(); err != nil || !bytes.Equal(got, contents) || len(stored) > len(contents)/10 {
			t.Errorf("%s: %d bytes expand to %d: %v", method, len(stored), len(got), err)
		}
	}
}

func TestUnreadableDWARFIsDroppedWithItsDamage(t *testing.T) {
	patient := specimen.Copy(t, build(t, "gcc"))
	patient.Data[patient.Section(".debug_line").Offset+4] = 9
	p := shuffled.apply(t, fixture.Save(t, "damaged", patient.Data))
	if p.expectNote(t, ".debug_line+0x6: the line table's version is 9"); p.after.ELF.Section(".debug_info") != nil {
		t.Error(".debug_info is still there")
	}
}

func TestAPointerInALocationFollowsItsFunction(t *testing.T) {
	p := shuffled.apply(t, build(t, "gcc"+keep))
	symbol := must(p.after.Code().Find("last")).Entry()
	found := false
	for w := p.after.DWARF().Units()[0].Walk(); w.Next(); {
		if v, ok := w.Find(dwarf.AttrLocation); ok && w.Name() == "finish" {
			ops := w.Unit.Operations(w.Unit.Bytes(v))
			found = ops.Next() && ops.Code == dwarf.OpAddr && ops.Args[0] == symbol
		}
	}
	if !found {
		t.Errorf("finish does not hold %#x", symbol)
	}
}

// A view is the number of a row among those of one address.
func TestViewsStillNameRows(t *testing.T) {
	views := func(p *program.Program) (used, beyond int) {
		rows := map[uint64]uint64{}
		for _, u := range p.DWARF().Units() {
			for r := must(u.LineTable()).Rows(); r.Next(); {
				rows[r.Address]++
			}
			for w := u.Walk(); w.Next(); {
				at, ok := w.Find(dwarf.AttrGNULocviews)
				if !ok {
					continue
				}
				v, _ := w.Find(dwarf.AttrLocation)
				pairs := u.File.Data(dwarf.LocLists)[at.Raw:v.Raw]
				for l := u.Locations(v); l.Next(); pairs = pairs[2:] {
					if used += int(min(pairs[0], 1)); uint64(pairs[0]) > rows[l.Low] || uint64(pairs[1]) > rows[l.High] {
						beyond++
					}
				}
				beyond += len(pairs)
			}
		}
		return used, beyond
	}
	p := mixed.apply(t, build(t, "gcc"))
	usedBefore, beyondBefore := views(p.before)
	if used, beyond := views(p.after); usedBefore == 0 || used < usedBefore*9/10 || beyond > beyondBefore {
		t.Errorf("of %d views %d named no row, and now of %d, %d", usedBefore, beyondBefore, used, beyond)
	}
}

func TestThreadsDoNotChangeTheOutput(t *testing.T) {
	data := fixture.Read(t, build(t, clang+"-flto -gz"))
	var outputs [][]byte
	for _, threads := range []int{1, 4} {
		p := must(program.Open(program.Input{Source: source.Bytes(data)}, work.Env{Threads: threads}, program.Surroundings{}))
		outputs = append(outputs, must(mixed.try(p)).Bytes)
	}
	if !bytes.Equal(outputs[0], outputs[1]) {
		t.Error("the outputs differ")
	}
}

// FuzzDamagedDWARF changes bytes of the debug sections. Whatever comes of it, nothing may panic.
func FuzzDamagedDWARF(f *testing.F) {
	var files []*specimen.Patient
	for _, command := range []string{"gcc -g3 -fuse-ld=gold -Wl,--gdb-index", clang, "gcc -gdwarf-4"} {
		files = append(files, specimen.Copy(f, build(f, command)))
	}
	seeds := 120
	if os.Getenv("CI") != "" {
		seeds = 1200
	}
	for i := range seeds {
		f.Add(uint8(i), uint8(i/3), uint16(i*i*31), []byte{byte(i * 37)})
	}
	f.Fuzz(func(t *testing.T, file, section uint8, at uint16, damage []byte) {
		patient := files[int(file)%len(files)]
		var extents [][2]uint64
		for i := range patient.Sections {
			if s := &patient.Sections[i]; (s.IsDebug() || s.Name == ".gdb_index") && !strings.Contains(s.Name, "str") {
				extents = append(extents, [2]uint64{s.Offset, s.StoredSize})
			}
		}
		data, e := slices.Clone(patient.Data), extents[int(section)%len(extents)]
		copy(data[e[0] : e[0]+e[1]][uint64(at)%e[1]:], damage)
		if _, err := mixed.try(specimen.OpenBytes(t, data)); err != nil && !errors.Is(err, rewrite.ErrFailedCheck) {
			t.Error(err)
		}
	})
}
