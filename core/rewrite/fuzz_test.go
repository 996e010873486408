package rewrite_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// sampled makes up a profile with samples on a quarter of the instructions.
func sampled(code *flow.Code, seed uint64) (*profile.Counts, error) {
	random, text := rand.New(rand.NewPCG(seed, 0)), []byte("no_lbr\n")
	for _, part := range code.Parts() {
		code.Decode(part.Range, func(run []flow.Instruction) bool {
			for _, in := range run {
				if random.IntN(4) == 0 {
					text = fmt.Appendf(text, "1 __BOLT_FDE_FUNCat%x %x %d\n",
						part.Start, in.Address-part.Start, random.Uint64()>>random.IntN(64))
				}
			}
			return true
		})
	}
	read, err := profile.Read("sampled", source.Bytes(text), nil)
	if err != nil {
		return nil, err
	}
	return profile.Match(&profile.Target{Code: code}, read)
}

// FuzzCycle instruments and optimises any bytes. Each must end in a file or a refusal.
func FuzzCycle(f *testing.F) {
	for i, name := range []string{"goto/x64-clang-relr.so", "goto/a64-clang-offsets.so", "pauth/clang-bkey.so"} {
		f.Add(fixture.Read(f, "cases/"+name), uint64(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		err := work.Guard(func() error {
			env := work.Env{Budget: work.NewBudget(256 << 20)}
			p, err := program.Open(program.Input{Source: source.Bytes(data)}, env, program.Surroundings{})
			if err != nil {
				return err
			}
			_, counting := rewrite.Instrument(p, rewrite.InstrumentOptions{Profile: "/counts", Atomic: seed%2 == 0})
			_, err = rewrite.Optimize(p, func() (*profile.Counts, error) { return sampled(p.Code(), seed) }, rewrite.OptimizeOptions{})
			return errors.Join(counting, err)
		})
		if errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
	})
}
