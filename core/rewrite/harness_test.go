package rewrite_test

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// shuffling is a rewrite at random.
type shuffling struct {
	seed uint64
	// share is how many functions in a hundred are asked to move. 0 means all.
	share int
	// keepsOld spares the old code its traps.
	keepsOld bool
	// more adds to a function's plan.
	more func(g *flow.Graph, plan *rewrite.Plan, random *rand.Rand)
}

func (s shuffling) try(p *program.Program) (*rewrite.Result, error) {
	r, err := rewrite.New(p, rewrite.Options{TrapOldCode: !s.keepsOld, KeepsMap: true})
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(s.seed, 0))
	order := random.Perm(len(p.Code().Functions))
	if s.share != 0 {
		order = order[:len(order)*s.share/100]
	}
	r.Plan(order, func(_ int, g *flow.Graph, plan *rewrite.Plan) {
		random := specimen.Shuffle(g, plan, s.seed)
		if p.Code().FDE(g.Function.Entry()) == nil { // counts would vouch for code that nothing else does
			plan.Counts = plan.Counts[:0]
		}
		if s.more != nil {
			s.more(g, plan, random)
		}
	})
	return r.Write(&rewrite.Layout{Order: order})
}

// output is a rewritten file on disk.
type output struct {
	*rewrite.Result
	input *program.Program
	path  string
}

func (s shuffling) apply(t testing.TB, name string) output {
	t.Helper()
	p := specimen.Open(t, name)
	result, err := s.try(p)
	if err != nil {
		t.Fatalf("%s, seed %d: %v", name, s.seed, err)
	}
	return output{result, p, fixture.Save(t, filepath.Base(name), result.File)}
}

func (o output) function(t testing.TB, name string) int {
	t.Helper()
	f, err := o.input.Code().Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return f.Index
}

// reason returns why a function was left, or "" if it moved.
func (o output) reason(t testing.TB, name string) string {
	t.Helper()
	for _, left := range o.Left {
		if left.Function == o.function(t, name) {
			return left.Reason
		}
	}
	return ""
}

func (o output) mustMove(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if reason := o.reason(t, name); reason != "" {
			t.Errorf("%s was left: %s", name, reason)
		}
	}
}

// run returns what a program prints, and its exit status unless that is 0. An AArch64 one runs under qemu, with pointer authentication.
func run(t testing.TB, path, preload string, args ...string) string {
	t.Helper()
	path = fixture.Path(path)
	f, err := abi.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	f.Close()
	var cmd *exec.Cmd
	if f.Machine == abi.EM_AARCH64 {
		cmd = fixture.Command(t, "qemu-aarch64", append([]string{"-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu", "-E", "LD_PRELOAD=" + preload, path}, args...)...)
	} else {
		cmd = fixture.Command(t, path, args...)
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+preload)
	}
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return fmt.Sprintf("%s%v", out, exit)
	} else if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func expect(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s gives %q, and should give %q", what, got, want)
	}
}
