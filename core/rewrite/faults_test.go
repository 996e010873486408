package rewrite_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/link"
	"github.com/elfwright/elfwright/core/rewrite/internal/pipeline"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
	"github.com/elfwright/elfwright/core/rewrite/internal/verify"
	"github.com/elfwright/elfwright/core/rewrite/rewritetest"
	"github.com/elfwright/elfwright/internal/sabotage"
)

// stageBug spoils what one stage gives to the next.
type stageBug struct {
	name     string
	survey   func(s *refs.Survey)
	function func(f *ir.Function)
	body     func(b *asm.Body)
	output   func(r *pipeline.Rewrite, out *link.Output)
}

func (b stageBug) rewrite(p *program.Program, isChecked bool) ([]byte, error) {
	s := rewritetest.Shuffling{Seed: 1, Percent: 90, Pass: func(f *ir.Function) error {
		if b.function != nil {
			b.function(f)
		}
		return nil
	}}
	r, order, err := s.Build(p, func(r *pipeline.Rewrite) {
		if b.survey != nil {
			b.survey(r.Survey)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, body := range r.Bodies {
		if body != nil && b.body != nil {
			b.body(body)
		}
	}
	if isChecked && b.output == nil {
		result, err := r.Write(order, nil)
		if err != nil {
			return nil, err
		}
		return result.Bytes, nil
	}
	out, err := r.Link(order, nil)
	if err == nil && len(out.Pins) == 0 && b.output != nil {
		if b.output(r, out); isChecked {
			out.Pins, err = verify.Output(r.In, r.Survey, out)
		}
	}
	if err != nil || len(out.Pins) > 0 {
		return nil, errors.Join(err, errors.New("it is refused as it is"))
	}
	return out.Bytes, nil
}

func eachBlock(change func(b *ir.Block)) func(*ir.Function) {
	return func(f *ir.Function) {
		for i := range f.Blocks {
			change(&f.Blocks[i])
		}
	}
}

// restore undoes what the linker has written to one of the input's sections.
func restore(name string) func(*pipeline.Rewrite, *link.Output) {
	return func(r *pipeline.Rewrite, out *link.Output) {
		if s := r.In.ELF.Section(name); s != nil {
			copy(out.Bytes[s.Offset:], s.Bytes())
		}
	}
}

func TestBugsInEveryStageAreRefused(t *testing.T) {
	t.Parallel()
	subjects := []sabotage.Subject{
		sabotage.Compile(t, "gcc", "-O2 -w -Wl,--emit-relocs", "rewrite/kinds.c", "rewrite/main.c"),
		sabotage.Compile(t, "g++", "-O2 -w -fno-pie -no-pie", "compare/switches.cc"),
		sabotage.Compile(t, "gcc", "-O2 -s -DRELATIVE", "rewrite/fixup.c"),
	}
	for stage, bugs := range map[string][]stageBug{
		"refs": {
			{name: "pointers are missed", survey: func(s *refs.Survey) { s.Pointers = nil }},
			{name: "callers are missed", survey: func(s *refs.Survey) { s.Operands = nil }},
			{name: "tables of places are missed", survey: func(s *refs.Survey) { s.Inner = nil }},
			{name: "no address is kept", survey: func(s *refs.Survey) {
				for f := range s.Functions {
					s.Functions[f].KeepsAddress = false
				}
			}},
		},
		"lift and the passes": {
			{name: "edges change places", function: eachBlock(func(b *ir.Block) {
				if b.End == ir.Branch && b.Taken.To >= 0 && b.Next.To >= 0 {
					b.Taken.To, b.Next.To = b.Next.To, b.Taken.To
				}
			})},
			{name: "a fall-through is lost", function: eachBlock(func(b *ir.Block) {
				if b.End == ir.Continue {
					b.End = ir.Stop
				}
			})},
			{name: "redirects are lost", function: func(f *ir.Function) {
				f.Redirects = slices.DeleteFunc(f.Redirects, func(r ir.Redirect) bool { return !r.IsAnchor })
			}},
			{name: "call sites are lost", function: func(f *ir.Function) { f.Frames.CallSites = nil }},
		},
		"asm": {
			{name: "fix-ups are lost", body: func(b *asm.Body) { b.Fixups = nil }},
			{name: "slots are lost", body: func(b *asm.Body) { b.Slots = nil }},
			{name: "cold frames are lost", body: func(b *asm.Body) { b.Frames.Programs[asm.Cold] = nil }},
			{name: "tables are reversed", body: func(b *asm.Body) {
				for _, table := range b.Tables {
					slices.Reverse(table.Targets)
				}
			}},
		},
		"place, link and elfout": {
			{name: "relocations are not patched", output: restore(".rela.dyn")},
			{name: "tables are not patched", output: restore(".rodata")},
			{name: "old code is not patched", output: restore(".text")},
			{name: "the entry point is not patched", output: func(r *pipeline.Rewrite, out *link.Output) {
				copy(out.Bytes[24:32], r.In.ELF.Source.Slice(24, 8))
			}},
		},
	} {
		t.Run(stage, func(t *testing.T) {
			var faults []sabotage.Fault
			for _, b := range bugs {
				faults = append(faults, sabotage.Fault{Name: b.name, Rewrite: b.rewrite})
			}
			sabotage.RequireRefusal(t, subjects, 2, faults)
		})
	}
}
