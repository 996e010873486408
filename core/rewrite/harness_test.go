package rewrite_test

import (
	"math/rand/v2"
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

func expect(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s gives %q, and should give %q", what, got, want)
	}
}
