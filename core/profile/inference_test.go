package profile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// library links functions, each given as "name: instructions".
func library(t *testing.T, functions ...string) *profile.Target {
	var text strings.Builder
	for _, f := range functions {
		name, _, _ := strings.Cut(f, ":")
		fmt.Fprintf(&text, ".globl %s; .type %[1]s,@function\n%s\n.size %[1]s, . - %[1]s\n", name, f)
	}
	return target(t, fixture.Make(t, "ld.lld-22", "-shared -Bsymbolic --build-id=sha1", fixture.Assemble(t, "x86_64", text.String())))
}

func TestAbsentSamplesCountAsFarAsTheyWereExpected(t *testing.T) {
	to := library(t, "f: test %edi,%edi; je 1f; .rept 40; add %esi,%eax; .endr; 1: ret")
	share := func(samples int) float64 {
		blocks := match(t, to, fmt.Appendf(nil, "no_lbr\n1 f 0 %d\n1 f 54 %[1]d\n", samples)).Functions[0].Blocks
		return float64(blocks[1]) / float64(blocks[0])
	}
	if few, many := share(1), share(5000); few < 0.1 || many > 0.01 {
		t.Errorf("a long block without samples runs in %g of the calls by two samples, and in %g by 10,000", few, many)
	}
}

func TestSamplesInACalleeShowWhichCallRan(t *testing.T) {
	const body = ": .rept 30; add %esi,%eax; .endr; ret"
	to := library(t, "f: test %edi,%edi; je 1f; call idle; ret; 1: call busy; call tiny; ret",
		"idle"+body, "busy"+body, "tiny: ret", "lost: ret")
	counts := match(t, to, []byte("no_lbr\n1 f 0 10\n1 busy 2 60\n"))
	if blocks := counts.Functions[0].Blocks; blocks[2] < 10*blocks[1] {
		t.Errorf("the blocks have counts %v", blocks)
	}
	if counts.Weight(3) == 0 || counts.Weight(4) != 0 {
		t.Errorf("a function that hot code calls has weight %d, and one that nothing calls %d", counts.Weight(3), counts.Weight(4))
	}
}

func TestAFunctionThatIsOnlyCalledGetsPredictedCounts(t *testing.T) {
	to := library(t, "f: call loop; ret", "loop: dec %edi; jne loop; call further; ret", "further: ret")
	counts := match(t, to, []byte("1 f 0 0 [unknown] 0 0 500\n"))
	loop := counts.Functions[1]
	if loop == nil || loop.Blocks[0] < 500 || !slices.Equal(counts.Uncounted, []int{1}) || counts.Weight(2) > 0 {
		t.Errorf("the callee has %+v, its own callee weight %d, and the uncounted are %v", loop, counts.Weight(2), counts.Uncounted)
	}
}

func TestCallStacksShowCallersWithoutSamples(t *testing.T) {
	to := library(t, "outer: call *%rdi; ret", "garbage: add %esi,%eax; ret", "leaf: ret")
	const base = 0x10000
	at := func(function int, offset uint64) uint64 { return base + to.Code.Functions[function].Entry() + offset }
	text := to.Code.File.LoadSegment(to.Code.Functions[0].Entry(), 1)
	perf := specimen.Perf{Callers: []uint64{at(0, 2), at(1, 2)}}
	perf.Map(1, 1, base+text.Addr, text.MemorySize, text.Offset, "/lib")
	perf.Identify("/lib", to.Code.File.BuildID())
	perf.Sample(1, 2, at(2, 0))
	counts := match(t, to, perf.Bytes())
	if counts.Weight(0) == 0 || counts.Weight(1) != 0 || len(counts.Calls) != 1 || counts.Calls[0].To != 2 {
		t.Errorf("the weights are %d and %d, and the calls %v", counts.Weight(0), counts.Weight(1), counts.Calls)
	}
}

func TestThinProfilesAreAddedUpBeforeTheyAreJudged(t *testing.T) {
	to := target(t, vm)
	half, whole := read(t, []byte("no_lbr\n1 vm_run 34 500\n"), nil), match(t, to, []byte("no_lbr\n1 vm_run 34 1000\n"))
	one, _ := profile.Match(to, half)
	both, _ := profile.Match(to, half, half)
	if !strings.Contains(fmt.Sprint(one.Notes), "the profile is thin") || len(whole.Notes) > 0 {
		t.Errorf("500 samples give %q, and 1,000 give %q", one.Notes, whole.Notes)
	}
	if diff := cmp.Diff(whole, both); diff != "" {
		t.Error(diff)
	}
}

func TestEdgesAreInferredFromSamples(t *testing.T) {
	to := target(t, fixture.Make(t, "ld.lld-22", "-shared", fixture.Assemble(t, "x86_64", `
		.globl f; .type f,@function
		f:     test %edi,%edi; je error      # block 0
		loop:  add %esi,%eax; jc often       # 1, at 4
		       add $1,%eax                   # 2, at 8
		       jmp latch
		often: add $2,%eax                   # 3, at 0xd
		latch: dec %edi; jne loop            # 4
		       ret                           # 5
		error: ud2                           # 6
		.size f, . - f`)))
	f := match(t, to, []byte("no_lbr\n1 f 4 100\n1 f 8 5\n1 f d 70\n")).Functions[0]
	edges := map[[2]int32]uint64{}
	for _, e := range f.Edges {
		edges[[2]int32{e.From, e.To}] = e.Count
	}
	if edges[[2]int32{1, 3}] < 10*edges[[2]int32{1, 2}] || edges[[2]int32{4, 1}] <= edges[[2]int32{4, 5}] {
		t.Errorf("the hot arm or the back edge is not hot: %v", edges)
	}
	for b, count := range f.Blocks {
		if count == 0 != (b == 6) {
			t.Errorf("block %d has count %d, among %v", b, count, f.Blocks)
		}
	}
}

func TestTheLimitOfInferredDispatches(t *testing.T) {
	const targets = 256 // so 512 jumps have 131,072 edges
	for jumps, want := range map[int]bool{512: true, 513: false} {
		text := ".globl f; .type f, @function; f: .cfi_startproc; mov one(%rip), %rax\n" +
			fmt.Sprintf(".rept %d\n test %%edi, %%edi; js 1f; jmp *table(,%%rax,8); 1:\n.endr\n", jumps) +
			".data; one: .quad 1; table:; .text\n" +
			fmt.Sprintf(".rept %d\n 2: ret; .data; .quad 2b; .text\n.endr\n", targets) + ".cfi_endproc; .size f, .-f"
		to := target(t, fixture.Link(t, fixture.Assemble(t, "x86_64", text), "--emit-relocs", "--entry=f"))
		const jumpSize = 7
		firstTarget := to.Code.Functions[0].Size() - targets
		f := match(t, to, fmt.Appendf(nil, "no_lbr\n1 f %x 9\n1 f %x 9\n", firstTarget-jumpSize, firstTarget+1)).Functions[0]
		if got := slices.ContainsFunc(f.Edges, func(e order.Edge) bool { return e.Indirect && e.From == int32(2*jumps-1) }); got != want {
			t.Errorf("that the last of %d jumps has an edge is %v", jumps, got)
		}
	}
}

// Each branch skips one instruction. Only its condition differs, and the one sample says nothing of it.
func TestConditionsPredictBranches(t *testing.T) {
	for triple, branches := range map[string][][]string{
		"x86_64": {
			{"test %rdi,%rdi; jne", "test %rdi,%rdi; je"}, {"cmp $7,%edi; jne", "cmp $7,%edi; je"}, {"cmp $0,%edi; je", "cmp $7,%edi; je"},
			{"test $4,%dil; je", "test $4,%dil; jne"}, {"test %edi,%edi; jns", "test %edi,%edi; js"},
			{"cmp $9,%edi; jbe", "cmp $9,%edi; ja"},
		},
		"aarch64": {
			{"cbnz x0,", "cbz x0,"}, {"cmp w0, #7; b.ne", "cmp w0, #7; b.eq"}, {"cbz w0,", "cbnz w0,"},
			{"tst w0, #4; b.eq", "tbnz w0, #2,"}, {"tbz w0, #31,", "tbnz w0, #31,"}, {"cmp w0, #9; b.ls", "cmp w0, #9; b.hi"},
		},
	} {
		var text, samples strings.Builder
		for i, branch := range slices.Concat(branches...) {
			fmt.Fprintf(&text, ".globl f%d; .type f%[1]d,%%function; f%[1]d: %s 1f; nop; 1: ret; .size f%[1]d, .-f%[1]d\n", i, branch)
			fmt.Fprintf(&samples, "1 f%d 0 1\n", i)
		}
		to := target(t, fixture.Make(t, "ld.lld-22", "-shared", fixture.Assemble(t, triple, text.String())))
		counts := match(t, to, []byte("no_lbr\n"+samples.String()))
		notTaken := func(f int) float64 {
			return float64(counts.Functions[f].Blocks[1]) / float64(counts.Functions[f].Blocks[0])
		}
		for i, pair := range branches {
			if likely, unlikely := notTaken(2*i), notTaken(2*i+1); likely >= unlikely {
				t.Errorf("%q falls through in %.2f of its runs, and %q in %.2f", pair[0], likely, pair[1], unlikely)
			}
		}
	}
}
