package flow_test

import (
	"math/rand/v2"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

var seedFiles = []string{
	"cases/goto/x64-gcc-offsets.so", "cases/goto/x64-clang-relr.pie", "cases/goto/a64-gcc-relr.so", "cases/pairs/good-pauth.pie",
	"cases/pauth/gcc-standard.pie", "cases/pcrel/ppc64-rel64.o", "cases/pcrel/a64-prel32.o", "flow/encodings-x64.o",
}

// checkInvariants builds every graph of a file, which may be damaged, and checks what its users rely on.
func checkInvariants(t *testing.T, data []byte) {
	p, err := program.Open(program.Input{Source: source.Bytes(data)}, work.Env{}, program.Surroundings{})
	if err != nil || p.CanDecode() != nil {
		return
	}
	code := p.Code()
	var end uint64
	for _, part := range code.Parts() {
		if _, found := code.At(part.Start); part.Start < end || part.End <= part.Start || found != part {
			t.Fatalf("the part %x overlaps, is empty or is not found", part.Range)
		}
		end = part.End
	}
	builder := code.NewBuilder()
	for i := range code.Functions {
		checkGraph(t, builder.Build(&code.Functions[i]))
		code.Callers(&code.Functions[i])
	}
}

func checkGraph(t *testing.T, g *flow.Graph) {
	last := int32(-1)
	for i := range g.Blocks {
		block := &g.Blocks[i]
		at := block.Start
		for _, in := range g.InstructionsOf(block) {
			if in.Address != at {
				t.Fatalf("block %x has a gap at %#x", block.Range, at)
			}
			at = in.End()
		}
		if at != block.End || block.First <= last || int(block.Dispatch) >= len(g.Tables) {
			t.Fatalf("block %x is out of order, or has no table %d", block.Range, block.Dispatch)
		}
		last = block.Last
		for _, edge := range g.Edges(block) {
			to := &g.Blocks[edge.To]
			if edge.Kind == flow.FallThrough && to.Start != block.End ||
				to.Roles.Has(flow.Unreachable) && !block.Roles.Has(flow.Unreachable) {
				t.Fatalf("block %x has a wrong %s edge to %x", block.Range, edge.Kind, to.Range)
			}
		}
	}
}

func TestEveryFixtureKeepsTheInvariants(t *testing.T) {
	for _, name := range fixture.AllELF(t) {
		t.Run(name, func(t *testing.T) { checkInvariants(t, fixture.Read(t, name)) })
	}
}

func TestDamagedFilesKeepTheInvariants(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range seedFiles {
		original := fixture.Read(t, name)
		sections := specimen.OpenBytes(t, original).ELF.Sections
		for range 500 {
			data := append([]byte(nil), original...)
			for range 1 + random.IntN(30) {
				at := uint64(len(data) - 1 - random.IntN(64*len(sections))) // the section headers
				if s := &sections[random.IntN(len(sections))]; s.HasBytes() && s.StoredSize > 0 && random.IntN(10) > 0 {
					at = s.Offset + random.Uint64N(s.StoredSize)
				}
				data[at] ^= byte(1 << random.IntN(8))
			}
			checkInvariants(t, data)
		}
	}
}

func FuzzGraphs(f *testing.F) {
	for _, name := range seedFiles {
		f.Add(fixture.Read(f, name))
	}
	f.Add(fixture.Read(f, fixture.Link(f, fixture.Assemble(f, "x86_64", `1: nop; ret; ret
		.section .gopclntab, "a"; 2: .long 0xfffffff1, 0x08010000; .quad 2, 0, 1b, 3f-2b, 0, 0, 3f-2b, 4f-2b
		3: .byte 'f', 0, 2, 2, 0
		4: .long 0, 5f-4b, 2, 5f-4b, 3; 5: .long 0, 0, 0, 0, 2`), "-s", "-e0", "-N")))
	f.Fuzz(checkInvariants)
}
