package profile_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// lives has processes that map the binary, fork, exec and replace it, with their records out of order.
// Three samples are in it, all at vm_run+0x34.
func lives(of *profile.Target, hasBranches bool) []byte {
	const here, there, at = 0x55550000, 0x7f000000, 0x11c4
	perf := specimen.Perf{HasBranches: hasBranches}
	sample := func(process uint32, time, base uint64) {
		perf.Sample(process, time, base+at, [2]uint64{base + 0x11da, base + 0x11e0}, [2]uint64{base + 0x11ad, base + 0x11c0})
	}
	sample(2, 25, here)
	perf.Fork(2, 1, 20)
	perf.Map(1, 10, here+0x1000, 0x1000, 0x1000, "/opt/renamed")
	perf.Map(3, 10, there+0x1000, 0x1000, 0x1000, "/opt/renamed")
	perf.Exec(2, 30, "other")
	perf.Map(3, 30, there, 0x4000, 0, "/opt/other")
	perf.Identify("/opt/renamed", of.Code.File.BuildID())
	sample(1, 40, here)
	sample(3, 20, there)
	for _, elsewhere := range [][3]uint64{{1, 5, here}, {2, 40, here}, {3, 40, there}, {3, 20, here}, {4, 40, here}} {
		sample(uint32(elsewhere[0]), elsewhere[1], elsewhere[2])
	}
	return perf.Bytes()
}

func TestSamplesGoThroughTheMappingsOfTheirTime(t *testing.T) {
	to := target(t, vm)
	for hasBranches, want := range map[bool]string{
		false: "no_lbr cpu-clock\n1 vm_run 34 3\n",
		true:  "1 vm_run 1d 1 vm_run 30 0 3\n1 vm_run 37 1 vm_run 3d 0 3\n1 vm_run 4a 1 vm_run 50 0 3\n",
	} {
		p := read(t, lives(to, hasBranches), to)
		if got := merged(t, p); got != want || !slices.Equal(p.Notes, []string{"3 of its 8 samples are in x64-gcc-relr.pie"}) {
			t.Errorf("got %q and %q, want %q", got, p.Notes, want)
		}
	}
}

func TestPerfDataOfAnotherBinaryIsRefused(t *testing.T) {
	data, other := lives(target(t, vm), false), target(t, "cases/goto/x64-gcc-rela.pie")
	_, err := profile.Read("p", source.Bytes(data), other)
	expectError(t, err, "no process mapped that file; it has /opt/renamed")
	other.Name = "renamed"
	_, err = profile.Read("p", source.Bytes(data), other)
	expectError(t, err, "a profile of /opt/renamed with build id e7725983")
}

func TestPerfDataThatIsCutShortIsStillRead(t *testing.T) {
	to := target(t, vm)
	to.Name = "renamed"
	data := lives(to, false)
	p := read(t, data[:len(data)-100], to)
	if notes := fmt.Sprint(p.Notes); p.Total() != 3 || !strings.Contains(notes, "cut short") || !strings.Contains(notes, "matched by name") {
		t.Errorf("%d samples: %s", p.Total(), notes)
	}
}

func TestRecordedSamplesAreThoseOfPerfScript(t *testing.T) {
	path := fixture.Make(t, "gcc", "-O2 -pthread", fixture.Path("counters/lives.c"))
	to := target(t, path)
	for _, options := range []string{"-o $1", "-z -g -o $1", "-e task-clock --buildid-mmap -o $1", "-o - >$1"} {
		data := filepath.Join(t.TempDir(), "perf.data")
		record := "perf record -q -N -e cpu-clock -F 5000 " + options + ` -- sh -c "$0 fork 5000000 >&2"`
		if out, err := fixture.Command(t, "sh", "-c", record, path, data).CombinedOutput(); err != nil {
			t.Skipf("this machine cannot record: %s", out)
		}
		want, got := map[string]uint64{}, map[string]uint64{}
		const script = `perf script -G -F ip,sym,symoff -i - <"$0" 2>/dev/null || perf script -G -F ip,sym,symoff -i "$0"`
		for row := range strings.Lines(fixture.Run(t, "sh", "-c", script, data)) {
			if fields := strings.Fields(row); len(fields) == 2 && strings.HasPrefix(fields[1], "tick+") {
				want[fields[1]]++
			}
		}
		p := read(t, fixture.Read(t, data), to)
		for _, r := range p.Records {
			if p.Symbols[r.From.Symbol].Name == "tick" {
				got[fmt.Sprintf("tick+%#x", r.From.Offset)] = r.Count
			}
		}
		if len(want) == 0 || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", options, got, want)
		}
	}
}

// traced returns a program, and what a processor that records every branch would have written for a run of it.
func traced(t *testing.T) (*profile.Target, specimen.Perf) {
	path := fixture.Make(t, "g++", "-O2 -no-pie -Wl,-q", fixture.Path("counters/paths.cc"))
	to := target(t, path)
	_, addresses := specimen.Trace(t, to.Code, []string{"qemu-x86_64"}, path, "exit")
	perf := specimen.Perf{HasBranches: true}
	perf.Exec(1, 1, filepath.Base(path))
	text := to.Code.File.LoadSegment(addresses[0], 1)
	perf.Map(1, 2, text.Addr, text.MemorySize, text.Offset, path)
	perf.Identify(path, to.Code.File.BuildID())
	var branches [][2]uint64
	for i, from := range addresses[:len(addresses)-1] {
		in, next := to.Code.Arch.Decode(to.Code.Bytes(flow.Range{Start: from, End: from + 16}), from), addresses[i+1]
		if _, part := to.Code.At(from); part != nil && part.Origin == flow.FromPLT && in.Target != next {
			const library = 0x7f0000001000
			branches = append(branches, [2]uint64{from, library}, [2]uint64{library, next})
		} else if next != from+uint64(in.Len) {
			branches = append(branches, [2]uint64{from, next})
		}
	}
	for stack := range slices.Chunk(branches, 32) {
		slices.Reverse(stack)
		perf.Sample(1, 3, stack[0][1], stack...)
	}
	return to, perf
}

func TestBranchRecordsAreThoseOfThePeers(t *testing.T) {
	to, perf := traced(t)
	data := fixture.Save(t, "perf.data", perf.Bytes())
	p := read(t, fixture.Read(t, data), to)
	got := map[string]uint64{}
	for _, r := range p.Records {
		if r.From != profile.Nowhere() && r.To != profile.Nowhere() {
			address := func(at profile.Place) uint64 { return p.Symbols[at.Symbol].Address + uint64(at.Offset) }
			got[fmt.Sprintf("%#x/%#x", address(r.From), address(r.To))] = r.Count
		}
	}
	want := map[string]uint64{}
	for entry := range strings.FieldsSeq(fixture.Run(t, "perf", "script", "-F", "brstack", "-i", data)) {
		if ends := strings.Split(entry, "/"); len(ends[0]) == len("0x401000") && len(ends[1]) == len(ends[0]) {
			want[ends[0]+"/"+ends[1]]++
		}
	}
	for branch, count := range want {
		if got[branch] != count || len(want) < 100 {
			t.Errorf("%s has count %d, and %d by perf script", branch, got[branch], count)
		}
	}

	// Only perf2bolt also says what fell through between the branches.
	ours, theirs := match(t, to, fixture.Read(t, data)), match(t, to, fixture.Read(t, fixture.Make(t, "perf2bolt-22", "-p "+data, to.Name)))
	for _, name := range []string{"diamonds", "choose", "interpret", "recurse", "leaf", "tail", "leaves"} {
		f, _ := to.Code.Find(name)
		if diff := cmp.Diff(theirs.Functions[f.Index].Edges, ours.Functions[f.Index].Edges); diff != "" {
			t.Errorf("%s (-perf2bolt +ours):\n%s", name, diff)
		}
	}
	if ours.Matched != ours.Total {
		t.Error(ours.Notes)
	}
	if got, want := allTargets(ours), allTargets(theirs); len(got) == 0 || !slices.Equal(got, want) {
		t.Errorf("the targets of indirect calls are %v, and %v by perf2bolt", got, want)
	}
}

func allTargets(counts *profile.Counts) (targets []profile.CallTarget) {
	for _, f := range counts.Functions {
		if f != nil {
			targets = append(targets, f.Targets...)
		}
	}
	return targets
}

func TestPreAggregatedProfiles(t *testing.T) {
	to := target(t, vm)
	const branches = "1 vm_run 1d 1 vm_run 30 0 3\n1 vm_run 37 1 vm_run 3d 0 3\n"
	for text, want := range map[string]string{
		"E cycles\r\nS 11c4 3\r\nS X:11c4 9\r\n": "no_lbr cycles\n1 vm_run 34 3\n",
		"T 11ad 11c0 11da 3\n":                   branches,
		"B 11ad 11c0 3 0\nF 11c0 0x11DA 3":       branches,
	} {
		if got := merged(t, read(t, []byte(text), to)); got != want {
			t.Errorf("%q was read as %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"S 11c4 3\nB 1 2": "line 2: a line of kind B has 5 fields", "S zz 3": `address "zz"`, "S 4011c4 3": "none of its addresses",
	} {
		_, err := profile.Read("p", source.Bytes(text), to)
		expectError(t, err, want)
	}
}

func TestBranchFilters(t *testing.T) {
	to, perf := traced(t)
	want := merged(t, read(t, perf.Bytes(), to))
	if perf.Injected = true; merged(t, read(t, perf.Bytes(), to)) != want {
		t.Error("records without filter bits are not read as those of every branch")
	}
	perf.Injected, perf.OnlyCalls = false, true
	if p := read(t, perf.Bytes(), to); !p.Sampled || !strings.Contains(fmt.Sprint(p.Notes), "only some kinds of branch") {
		t.Errorf("records of calls alone give %s: %q", p.Kind(), p.Notes)
	}
}

func TestTheLimitOfCompression(t *testing.T) {
	const limit, finishedRound, compressed = 2000, "\x44\x00\x00\x00\x00\x00\x08\x00", "\x51\x00\x00\x00\x00\x00"
	const size = 4096 // of the records in the file
	encoder, _ := zstd.NewWriter(nil)
	for expanded, want := range map[int]string{limit*size - 8: "no process mapped", limit*size + 8: "more than 2000 times"} {
		body := encoder.EncodeAll([]byte(strings.Repeat(finishedRound, expanded/8)), nil)
		records := append(binary.LittleEndian.AppendUint16([]byte(compressed), uint16(8+len(body))), body...)
		filler := binary.LittleEndian.AppendUint16([]byte(finishedRound[:6]), uint16(size-len(records)))
		piped := slices.Concat([]byte("PERFILE2\x10\x00\x00\x00\x00\x00\x00\x00"), records, filler, make([]byte, size-len(records)-8))
		_, err := profile.Read("p", source.Bytes(piped), target(t, vm))
		expectError(t, err, want)
	}
}

func TestTheLimitOfMappings(t *testing.T) {
	const limit, step = 32, 0x10000
	to := target(t, vm)
	for _, mappings := range []uint64{limit, limit + 1} {
		var perf specimen.Perf
		perf.Identify("/opt/vm", to.Code.File.BuildID())
		for i := range mappings {
			perf.Map(1, 1+i, (1+i)*step+0x1000, 0x1000, 0x1000, "/opt/vm")
			perf.Sample(1, 100, (1+i)*step+0x11c4)
		}
		p := read(t, perf.Bytes(), to)
		if p.Total() != limit || strings.Contains(fmt.Sprint(p.Notes), "over 32 mappings") != (mappings > limit) {
			t.Errorf("%d mappings give %d samples: %q", mappings, p.Total(), p.Notes)
		}
	}
}
