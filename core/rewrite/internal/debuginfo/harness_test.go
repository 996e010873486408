package debuginfo_test

import (
	abi "debug/elf"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/pipeline"
	"github.com/elfwright/elfwright/core/rewrite/rewritetest"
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
	// debugFile names an updated separate debug file.
	debugFile string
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
	*pipeline.Result
	before, after    *program.Program
	oldPath, newPath string
}

func (l layout) try(p *program.Program) (*pipeline.Result, error) {
	s := rewritetest.Shuffling{Seed: l.seed, Moves: l.moves, KeepsBlocks: !l.shuffles, KeepsOldCode: true, DebugFile: l.debugFile}
	if l.inserts && p.ELF.Machine == abi.EM_AARCH64 {
		s.Pass = insertLikeCounters("\x1f\x20\x03\xd5")
	} else if l.inserts {
		s.Pass = insertLikeCounters("\x66\x90")
	}
	return s.Apply(p)
}

func insertLikeCounters(code string) func(*ir.Function) error {
	snippet := ir.Snippet{Sequence: &ir.Sequence{Code: []byte(code)}}
	return func(f *ir.Function) error {
		err := f.Insert(ir.Point{Place: ir.OnEntry}, snippet)
		for i := range int32(len(f.Blocks)) {
			for n, edge := range f.Graph.Edges(&f.Graph.Blocks[i]) {
				if edge.Kind == flow.Taken || edge.Kind == flow.FallThrough {
					err = errors.Join(err, f.Insert(ir.Point{Place: ir.OnEdge, Block: i, Index: int32(n)}, snippet))
				}
			}
			if i%2 == 1 {
				err = errors.Join(err, f.Insert(ir.Point{Place: ir.AtStart, Block: i}, snippet))
			}
		}
		return err
	}
}

func (l layout) apply(t testing.TB, path string) pair {
	t.Helper()
	before := specimen.OpenWithCompanions(t, path)
	result, err := l.try(before)
	if err != nil {
		t.Fatal(err)
	} else if len(result.Map.Order) == 0 {
		t.Fatalf("nothing moved: %v", result.Left)
	}
	out := fixture.Save(t, "out", result.Bytes)
	if result.DebugFile != nil {
		if err := os.WriteFile(filepath.Join(filepath.Dir(out), l.debugFile), result.DebugFile, 0o644); err != nil {
			t.Fatal(err)
		}
	}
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
		if moved := p.Map.Functions[i]; moved != nil {
			address = moved.AddressMap().Address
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
