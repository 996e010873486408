package debuginfo_test

import (
	abi "debug/elf"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// build compiles the two C files, given a compiler and its flags.
func build(t testing.TB, command string) string {
	t.Helper()
	compiler, flags, _ := strings.Cut(command, " ")
	return fixture.Make(t, compiler, "-O2 -g "+flags, fixture.Path("debuginfo/main.c"), fixture.Path("debuginfo/helper.c"))
}

// layout is a way to move functions.
type layout struct {
	seed uint64
	// shuffles orders and splits the blocks at random, and inserts puts no-ops where counters go.
	shuffles, inserts bool
	// moves picks the functions by name. Without it all move.
	moves func(name string) bool
}

var (
	shuffled = layout{seed: 1, shuffles: true}
	counted  = layout{inserts: true}
	mixed    = layout{seed: 2, shuffles: true, inserts: true, moves: func(name string) bool { return len(name)%2 == 0 }}
)

// pair is a file before and after.
type pair struct {
	*rewrite.Result
	before, after    *program.Program
	oldPath, newPath string
}

func (l layout) try(p *program.Program) (*rewrite.Result, error) {
	r, err := rewrite.New(p, rewrite.Options{KeepsMap: true})
	if err != nil {
		return nil, err
	}
	var order []int
	for _, f := range rand.New(rand.NewPCG(l.seed, 0)).Perm(len(p.Code().Functions)) {
		if l.moves == nil || l.moves(p.Code().Name(&p.Code().Functions[f])) {
			order = append(order, f)
		}
	}
	nop := &rewrite.Sequence{Code: []byte("\x66\x90")}
	if p.ELF.Machine == abi.EM_AARCH64 {
		nop.Code = []byte("\x1f\x20\x03\xd5")
	}
	r.Plan(order, func(_ int, g *flow.Graph, plan *rewrite.Plan) {
		if l.shuffles {
			specimen.Shuffle(g, plan, l.seed)
		}
		if l.inserts {
			insertEverywhere(g, plan, nop)
		}
	})
	return r.Write(&rewrite.Layout{Order: order})
}

func insertEverywhere(g *flow.Graph, plan *rewrite.Plan, code *rewrite.Sequence) {
	plan.Inserts = append(plan.Inserts, rewrite.Insert{Place: rewrite.OnEntry, Sequence: code})
	for i := range g.Blocks {
		for n, edge := range g.Edges(&g.Blocks[i]) {
			if edge.Kind == flow.Taken || edge.Kind == flow.FallThrough {
				plan.Inserts = append(plan.Inserts, rewrite.Insert{Place: rewrite.OnEdge, Block: int32(i), Index: int32(n), Sequence: code})
			}
		}
		if i%2 == 1 {
			plan.Inserts = append(plan.Inserts, rewrite.Insert{Place: rewrite.AtStart, Block: int32(i), Sequence: code})
		}
	}
}

func (l layout) apply(t testing.TB, path string) pair {
	t.Helper()
	before := specimen.OpenWithCompanions(t, path)
	result, err := l.try(before)
	if err != nil {
		t.Fatal(err)
	} else if len(result.Moved) == 0 {
		t.Fatalf("nothing moved: %v", result.Left)
	}
	out := fixture.Save(t, "out", result.File)
	return pair{result, before, specimen.OpenWithCompanions(t, out), path, out}
}

// move is an instruction, and its new address.
type move struct {
	flow.Instruction
	to uint64
}

// instructions lists those of all functions, moved or not, that the output still has.
func (p pair) instructions() (moves []move) {
	code := p.before.Code()
	for i := range code.Functions {
		f := &code.Functions[i]
		address := func(old uint64) (uint64, bool) { return old, true }
		if _, ok := p.Map.Body(f.Entry()); ok {
			address = p.Map.Origins(i).Address
		}
		for _, in := range code.Graph(f).Instructions {
			if to, ok := address(in.Address); ok {
				moves = append(moves, move{in, to})
			}
		}
	}
	return moves
}

func (p pair) expectNote(t testing.TB, text string) {
	t.Helper()
	if notes := strings.Join(p.Notes, "\n"); !strings.Contains(notes, text) {
		t.Errorf("the notes lack %q:\n%s", text, notes)
	}
}
