package liveness_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/internal/liveness"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

type rules struct {
	code  *flow.Code
	graph *flow.Graph
}

func (r rules) Need(i int32, register isa.Register) isa.Need {
	in := &r.graph.Instructions[i]
	return x86.Arch{}.Needs(r.code.Bytes(flow.Range{Start: in.Address, End: in.End()}), register)
}

func (rules) IsLiveOnExit(block *flow.Block, _ isa.Register) bool { return block.Exit == flow.TailCall }

func TestFlagsAtTheEntry(t *testing.T) {
	for _, c := range []struct {
		text   string
		fuel   int
		isDead bool
	}{
		{"mov %eax, %edx; cmp $1, %eax; sete %al; ret", 9, true},
		{"mov %eax, %edx; sete %al; ret", 9, false},
		{"jrcxz 1f; ret; 1: adc $0, %eax; ret", 9, false},
		{"1: mov %eax, %edx; jrcxz 1b; ret", 9, true},
		{"1: mov %eax, %edx; jrcxz 1b; ret", 2, false},
		{"jmp g", 9, false},
	} {
		text := ".globl _start; _start: " + c.text + "; .size _start, . - _start; " +
			".type g, @function; g: ret; .size g, 1; .type _start, @function"
		code := specimen.Open(t, fixture.Link(t, fixture.Assemble(t, "x86_64", text))).Code()
		g := code.Graph(&code.Functions[0])
		var analysis liveness.Analysis
		analysis.Reset(g, rules{code, g})
		for range 2 { // the second answer rests on what the first search has kept
			if fuel := c.fuel; analysis.IsDead(isa.StatusFlags, 0, 0, &fuel) != c.isDead {
				t.Errorf("%s, with %d of fuel: the flags should be dead: %v", c.text, c.fuel, c.isDead)
			}
		}
	}
}
