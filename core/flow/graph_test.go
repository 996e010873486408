package flow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/internal/fixture"
)

var function = flowtest.Function

func graphOf(t testing.TB, code *flow.Code, name string) *flow.Graph {
	t.Helper()
	f, err := code.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return code.Graph(f)
}

// outline gives each block's edges and exit, and then the doubts.
func outline(g *flow.Graph) string {
	var lines []string
	for i := range g.Blocks {
		block := &g.Blocks[i]
		var words []string
		if block.Roles.Has(flow.Unreachable) {
			words = append(words, "unreachable")
		}
		for _, edge := range g.Edges(block) {
			words = append(words, fmt.Sprint(edge.Kind, " ", edge.To))
		}
		if block.Exit != flow.Stays {
			words = append(words, block.Exit.String())
		}
		lines = append(lines, strings.Join(words, ", "))
	}
	for _, doubt := range g.Doubts {
		lines = append(lines, "? "+doubt.Reason.String())
	}
	return strings.Join(lines, " | ")
}

func TestGraphs(t *testing.T) {
	const (
		dispatch = "lea 9f(%rip), %rcx; movslq (%rcx,%rdi,4), %rax; add %rcx, %rax; jmp *%rax; "
		table    = "; .pushsection .rodata; 9: .long 1b-9b, 2b-9b; .popsection"
		checked  = "fall-through 1, taken 3 | case 2, case 3 | fall-through 3 | return"
	)
	helpers := function("returns", "ret") + function("dies", "push %rax; call abort@PLT") + function("dies_later", "jmp dies") +
		function("hidden", "ret") + ".hidden hidden, dies_later\n"
	cases := []struct{ name, body, want string }{
		{"loop", "1: dec %edi; jne 1b; ret", "fall-through 1, taken 0 | return"},
		{"padding", "jmp 1f; .p2align 4; 1: ret", "jump 1 | return"},
		{"tail_calls", "test %edi, %edi; jne returns; jmp other@PLT", "fall-through 1, tail call | tail call"},
		{"pointer_call", "push %rbx; call returns; pop %rbx; jmp *8(%rax)", "indirect tail call"},
		{"context_switch", "push %rbx; jmp *8(%rdi)", "unresolved | ? an indirect jump is not resolved"},
		{"imported_abort", "je 1f; call abort@PLT; 1: ret", "fall-through 1, taken 2 | no return | return"},
		{"abort_through_got", "je 1f; call *abort@GOTPCREL(%rip); 1: ret", "fall-through 1, taken 2 | no return | return"},
		{"inferred_abort", "je 1f; call dies_later; 1: ret", "fall-through 1, taken 2 | no return | return"},
		{"call_at_the_end", "push %rax; call dies", "no return"},
		{"call_into_the_next", "call hidden", "runs on | ? control runs past the end"},
		{"frame_into_the_next", "push %rbx; .cfi_def_cfa_offset 16; inc %eax", "runs on | ? control runs past the end"},
		{"takes_the_frame", ".cfi_def_cfa_offset 16; pop %rbx; ret", "return"},
		{"unreachable_end", "push %rbx; .cfi_def_cfa_offset 16; inc %eax", "runs on"},
		{"ordinary_call", "je 1f; call returns; 1: ret", "fall-through 1, taken 2 | fall-through 2 | return"},
		{"breakpoint", "nop; int3; ud2", "trap | unreachable, trap"},
		{"runs_on", "inc %eax", "runs on | ? control runs past the end"},
		{"over_lock", "je 1f; lock; 1: incl (%rdi); ret", "fall-through 1, taken 1 | return | ? a branch skips an instruction's prefix"},
		{"inline_data", "jmp 1f; .byte 0x06, 0x48, 0xb8; 1: ret", "jump 1 | return"},
		{"inline_string", `lea 1f(%rip), %rax; ret; 1: .asciz "rc4(8x,int)"`, "return"},
		{"in_text_table", "cmp $1, %edi; ja 2f; " + dispatch + "9: .long 1f-9b, 2f-9b; 1: inc %eax; 2: ret",
			"fall-through 1, taken 3 | case 2, case 3 | fall-through 3 | return"},
		{"constant_entry", "cmp $1, %edi; ja 3f; " + dispatch +
			"3: lea 9f(%rip), %rcx; movslq 9f+4(%rip), %rax; add %rcx, %rax; jmp *%rax; 1: inc %eax; 2: ret" + table,
			"fall-through 1, taken 2 | case 3, case 4 | case 3, case 4 | fall-through 4 | return"},
		// The call does not return, which nothing says; rbx is not the table on that path.
		{"unknown_abort", "push %rbx; lea 9f(%rip), %rbx; jne 3f; xor %ebx, %ebx; call other@PLT; 3: and $1, %edi; " +
			"movslq (%rbx,%rdi,4), %rax; add %rbx, %rax; jmp *%rax; 1: inc %eax; 2: pop %rbx; ret" + table,
			"fall-through 1, taken 2 | fall-through 2 | case 3, case 4 | fall-through 4 | return"},
		{"first_cases_left_out", "and $31, %edi; lea 9f(%rip), %rcx; movslq -16(%rcx,%rdi,4), %rax; add %rcx, %rax; jmp *%rax; " +
			"1: inc %eax; 2: ret" + table,
			"case 1, case 2 | fall-through 2 | return"},
		{"label_in_memory", "jne 1f; jmp *8f(%rip); 1: lea 2f(%rip), %rax; mov %rax, 8f(%rip); ret; 2: ret; .pushsection .data; " +
			"8: .quad 0; .popsection",
			"fall-through 1, taken 2 | goto 3 | return | return"},
		{"label_and_call_through_got", "jne 1f; jmp *other@GOTPCREL(%rip); 1: lea 2f(%rip), %rax; ret; 2: ret",
			"fall-through 1, taken 2 | indirect tail call | return | unreachable, return"},
		// APX: a result in a register of its own, a sum that leaves the flags of the check, and a base that is overwritten.
		{"new_destination", "sub $8, (%rsi), %edi; cmp $1, %edi; ja 2f; " + dispatch + "1: inc %eax; 2: ret" + table, checked},
		{"kept_flags", "cmp $1, %edi; {nf} sub $1, %r16; ja 2f; " + dispatch + "1: inc %eax; 2: ret" + table, checked},
		{"upper_registers", "and $1, %edi, %r31d; lea 9f(%rip), %r20; movslq (%r20,%r31,4), %r16; add %r16, %r20, %r17; jmp *%r17; " +
			"1: inc %eax; 2: ret" + table,
			"case 1, case 2 | fall-through 2 | return"},
		{"upper_base_lost", "and $1, %edi; lea 9f(%rip), %r17; movslq (%r17,%rdi,4), %rax; imul %rsi, %rdx, %r17; add %r17, %rax; " +
			"jmp *%rax; 1: inc %eax; 2: ret" + table,
			"unresolved | unreachable, return | ? an indirect jump is not resolved"},
		{"lost_table", "movslq (%rsi,%rdi,4), %rax; add %rsi, %rax; jmp *%rax; inc %eax; ret",
			"unresolved | unreachable, return | ? an indirect jump is not resolved"},
	}
	source := helpers
	for _, c := range cases {
		source += function(c.name, c.body)
	}
	object := fixture.Assemble(t, "x86_64", source)
	for kind, path := range map[string]string{"object": object, "library": fixture.Link(t, object, "-shared"),
		"stripped": fixture.Link(t, object, "-shared", "-s", "-Bsymbolic")} {
		code := load(t, path)
		for _, c := range cases {
			if got := outline(graphOf(t, code, c.name)); got != c.want {
				t.Errorf("%s in the %s:\n got %s\nwant %s", c.name, kind, got, c.want)
			}
		}
	}
}

// A program may define its own hook, which returns.
func TestPreemptibleFunctionsMayReturn(t *testing.T) {
	library := function("hook", "push %rax; call abort@PLT") + function("f", "call hook@PLT; ret")
	for more, want := range map[string]string{"": "return", function("g", "push %rax; call hook@PLT"): "no return | unreachable, return"} {
		if got := outline(graphOf(t, load(t, fixture.Link(t, fixture.Assemble(t, "x86_64", library+more), "-shared")), "f")); got != want {
			t.Errorf("with %q: got %s, want %s", more, got, want)
		}
	}
}

func TestBranchesPastTheSymbolsEnd(t *testing.T) {
	for after, want := range map[string]string{"int3": "fall-through 1 | return", "inc %eax; ret": "fall-through 1, tail call | return"} {
		if got := outline(graphOf(t, load(t, fixture.Assemble(t, "x86_64", function("f", "je 1f; ret")+"1: "+after)), "f")); got != want {
			t.Errorf("before %q: got %s, want %s", after, got, want)
		}
	}
}

func TestAnEmptyColdPartClaimsNothing(t *testing.T) {
	code := load(t, fixture.Assemble(t, "x86_64",
		function("f", "ret")+".type f.cold, @function; f.cold: .type next, @function; next: inc %eax; ret"))
	if f, next := graphOf(t, code, "f").Function, graphOf(t, code, "next").Function; len(f.Parts) != 1 || f == next {
		t.Errorf("f has the parts %v", f.Parts)
	} else if name := code.File.Describe(next.Entry()); name != "next" {
		t.Errorf("the next function's address is named %s", name)
	}
}

func TestMarkedDataIsLeftOut(t *testing.T) {
	code := load(t, fixture.Assemble(t, "aarch64", function("f", "ldr x0, 1f; b 2f; 1: .quad 0x1400000014000000; 2: ret")))
	g := graphOf(t, code, "f")
	entry := g.Function.Entry()
	if want := []flow.Range{{Start: entry + 8, End: entry + 16}}; !slices.Equal(g.Data, want) || outline(g) != "jump 1 | return" {
		t.Errorf("data %x, want %x; graph %s", g.Data, want, outline(g))
	}
}

func TestComputedGoto(t *testing.T) {
	for _, name := range append(fixture.Glob(t, "cases/goto/*.so"), fixture.Glob(t, "cases/goto/*.pie")...) {
		g := graphOf(t, load(t, name), "vm_run")
		jumps := 0
		for i := range g.Blocks {
			if block := &g.Blocks[i]; block.Dispatch != flow.NoDispatch {
				if jumps++; len(g.Edges(block)) != 7 || g.Edges(block)[0].Kind != flow.Goto {
					t.Errorf("%s: the jump of block %d has the edges %v", name, i, g.Edges(block))
				}
			}
		}
		if jumps == 0 || !g.Understood() || len(g.Tables) != 1 || len(g.Tables[0].Referrers) == 0 || len(g.Labels) < 7 {
			t.Errorf("%s: %d jumps, tables %v, labels %x, doubts %v", name, jumps, g.Tables, g.Labels, g.Doubts)
		}
	}
}

// BOLT put the landing pads in the cold parts.
func TestLandingPads(t *testing.T) {
	for _, name := range []string{"cases/pauth/gcc-standard.pie", "cases/pairs/good-pauth.pie"} {
		code := load(t, name)
		g := graphOf(t, code, "tally")
		var throwers []string
		for i := range g.Blocks {
			block := &g.Blocks[i]
			for _, edge := range g.Edges(block) {
				if edge.Kind == flow.Exception && g.Blocks[edge.To].Roles == flow.LandingPad {
					throwers = append(throwers, code.Name(code.Callee(&g.Instructions[block.Last]).Function))
				}
			}
		}
		if diff := cmp.Diff([]string{"relay"}, throwers); diff != "" || !g.Understood() {
			t.Errorf("%s: doubts %v; calls with a landing pad (-want +got):\n%s", name, g.Doubts, diff)
		}
	}
}

// largeFunctions have n blocks or so, in the shapes that tempt an analysis to go quadratic.
func largeFunctions(n int) map[string]string {
	const dispatch = "movslq (%%rbx,%%rdi,4), %%rax; add %%rbx, %%rax; jmp *%%rax\n"
	repeat := func(count int, format string) string {
		var b strings.Builder
		for i := range count {
			b.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i+1), "%%", "%").Replace(format))
		}
		return b.String()
	}
	data := func(text string) string { return ".pushsection .data.rel.ro, \"aw\"\n" + text + ".popsection\n" }
	return map[string]string{
		"threaded": "lea .Lt(%rip), %rbx\n" + repeat(n, ".L#: inc %%eax; mov (%%rsi), %%edi; jmp *(%%rbx,%%rdi,8)\n") +
			data(".Lt:\n"+repeat(n, ".quad .L#\n")),
		"labels": repeat(n, ".L#: inc %%eax; jmp *(%%rsi)\n") + data(repeat(n, ".quad .L#\n")),
		"fallthrough": "lea .Lt(%rip), %rbx\n" + repeat(1, dispatch) + repeat(n, ".L#: inc %%eax\n") + "jmp f\n" +
			data(".Lt:\n"+repeat(n, ".long .L#-.Lt\n")),
		"chain": repeat(n/3+1, "cmp $1, %%edi; ja .Lb#; lea .Lt#(%%rip), %%rbx; "+dispatch+".La#: inc %%eax; .Lb#: mov (%%rsi), %%edi\n") +
			"ret\n" +
			data(repeat(n/3+1, ".Lt#: .long .La#-.Lt#, .Lb#-.Lt#\n")),
		"backwards": fmt.Sprintf("lea .Lt(%%rip), %%rbx; jmp .L%d\n.Lend: ret\n.L0: and $1, %%edi; ", n) + repeat(1, dispatch) +
			repeat(n, ".L@: inc %%eax; jmp .L#\n") +
			data(".Lt: .long .Lend-.Lt, .Lend-.Lt\n"),
	}
}

func loadLarge(t testing.TB, body string) *flow.Code {
	t.Helper()
	return load(t, fixture.Link(t, fixture.Assemble(t, "x86_64", function("f", body)), "-shared", "-Bsymbolic"))
}

// The analysis has a budget of steps that is linear in the function, and leaves jumps unresolved if that runs out.
func TestLargeFunctionsAreUnderstood(t *testing.T) {
	const blocks = 50_000
	for name, body := range largeFunctions(blocks) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if g := graphOf(t, loadLarge(t, body), "f"); len(g.Blocks) < blocks || !g.Understood() {
				t.Errorf("%d blocks, %d doubts", len(g.Blocks), len(g.Doubts))
			}
		})
	}
}

func BenchmarkLargeFunctions(b *testing.B) {
	for _, blocks := range []int{5_000, 50_000} {
		for name, body := range largeFunctions(blocks) {
			b.Run(fmt.Sprint(name, "/", blocks), func(b *testing.B) {
				code := loadLarge(b, body)
				for b.Loop() {
					graphOf(b, code, "f")
				}
			})
		}
	}
}
