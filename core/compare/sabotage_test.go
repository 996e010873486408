package compare_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/rewritetest"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/internal/sabotage"
)

// realDecoder is all that the analyses and the checker ask of an instruction set.
type realDecoder interface {
	isa.Matcher
	isa.Printer
}

// bug is a decoder, and a flow analysis over it, with one mistake. The rewriter and the checker share both.
type bug struct {
	realDecoder
	name string
	// decode changes what the decoder finds, and step what the analysis of jump tables is told.
	decode func(code []byte, in *isa.Instruction)
	step   func(s *isa.Step)
	// function changes a function once all have been found.
	function    func(f *flow.Function)
	losesFrames bool
}

func (b bug) Decode(code []byte, address uint64) isa.Instruction {
	in := b.realDecoder.Decode(code, address)
	if b.decode != nil {
		b.decode(code, &in)
	}
	return in
}

func (b bug) Effects(code []byte, address uint64, into *isa.Effects) {
	b.realDecoder.Effects(code, address, into)
	for i := 0; i < len(into.Steps()) && b.step != nil; i++ {
		b.step(&into.Steps()[i])
	}
}

// infect makes a program's one analysis of its code with the bug.
func (b bug) infect(p *program.Program) {
	b.realDecoder = p.Architecture().(realDecoder)
	program.Keep(p, reflect.TypeFor[*flow.Code](), func() *flow.Code {
		code := flow.New(p.ELF, b, p.Relocations(), func() []*unwind.Table {
			if b.losesFrames {
				return nil
			}
			return p.Frames().Tables
		})
		for i := 0; i < len(code.Functions) && b.function != nil; i++ {
			b.function(&code.Functions[i])
		}
		return code
	})
}

// faults rewrites with each bug in two ways: moving everything, and moving half so that the rest is patched.
func faults(bugs []bug) (all []sabotage.Fault) {
	for _, b := range bugs {
		for _, shuffling := range []rewritetest.Shuffling{{Seed: 1}, {Seed: 2, Percent: 50, KeepsOldCode: true}} {
			all = append(all, sabotage.Fault{Name: b.name, Rewrite: func(p *program.Program, isChecked bool) ([]byte, error) {
				if b.infect(p); isChecked {
					result, err := shuffling.Apply(p)
					if err != nil {
						return nil, err
					}
					return result.Bytes, nil
				}
				r, order, err := shuffling.Build(p, nil)
				if err != nil {
					return nil, err
				}
				out, err := r.Link(order, nil)
				if err != nil || len(out.Pins) > 0 {
					return nil, errors.Join(err, errors.New("it cannot be linked as it is"))
				}
				return out.Bytes, nil
			}})
		}
	}
	return all
}

func subjects(t *testing.T) []sabotage.Subject {
	return []sabotage.Subject{
		sabotage.Compile(t, "gcc", "-O2 -Wl,--emit-relocs", "rewrite/kinds.c", "rewrite/main.c"),
		sabotage.Compile(t, "g++", "-O2 -fno-pie -no-pie", "compare/switches.cc"),
		sabotage.Compile(t, "aarch64-linux-gnu-gcc", "-O2 -Wl,--emit-relocs", "rewrite/kinds.c", "rewrite/main.c"),
	}
}

func misreads(name string, applies func(code []byte, in *isa.Instruction) bool, change func(in *isa.Instruction)) bug {
	return bug{name: name, decode: func(code []byte, in *isa.Instruction) {
		if in.Flow != isa.Invalid && applies(code, in) {
			change(in)
		}
	}}
}

func TestBugsInTheDecoderAreRefused(t *testing.T) {
	t.Parallel()
	uses := func(use isa.Use) func([]byte, *isa.Instruction) bool {
		return func(_ []byte, in *isa.Instruction) bool { return in.Use == use }
	}
	flows := func(kind isa.Flow) func([]byte, *isa.Instruction) bool {
		return func(_ []byte, in *isa.Instruction) bool { return in.Flow == kind }
	}
	starts := func(prefix string) func([]byte, *isa.Instruction) bool {
		return func(code []byte, _ *isa.Instruction) bool {
			return len(code) > 16 && bytes.HasPrefix(code, []byte(prefix))
		}
	}
	isShortBranch := func(_ []byte, in *isa.Instruction) bool { return in.Flow == isa.Branch && in.Width < 19 }
	hasImmediate := func(_ []byte, in *isa.Instruction) bool {
		return in.Use == isa.Memory && in.Position+in.Width < 8*in.Len
	}
	loseField := func(in *isa.Instruction) { in.Relative = isa.Relative{} }
	makePlain := func(in *isa.Instruction) { *in = isa.Instruction{Len: in.Len} }
	sabotage.RequireRefusal(t, subjects(t), 8, faults([]bug{
		misreads("a formed address is not seen", uses(isa.Address), loseField),
		misreads("a read is not seen", uses(isa.Memory), loseField),
		misreads("a field before an immediate is not seen", hasImmediate, loseField),
		misreads("a page is not seen", uses(isa.Page), loseField),
		misreads("a read is four bytes off", uses(isa.Memory), func(in *isa.Instruction) { in.Target += 4 }),
		misreads("a page is one off", uses(isa.Page), func(in *isa.Instruction) { in.Target += 4096 }),
		misreads("a call is not seen", flows(isa.Call), makePlain),
		misreads("a short branch is not seen", isShortBranch, makePlain),
		misreads("a short branch is taken for a jump", isShortBranch, func(in *isa.Instruction) { in.Flow = isa.Jump }),
		misreads("a call is taken for a jump", flows(isa.Call), func(in *isa.Instruction) { in.Flow = isa.Jump }),
		misreads("an indirect call is taken for a trap", flows(isa.IndirectCall), func(in *isa.Instruction) { in.Flow = isa.Trap }),
		misreads("xor is taken for a no-op", starts("\x31"), func(in *isa.Instruction) { in.Marks = isa.Padding }),
		misreads("test is two bytes too long", starts("\x85"), func(in *isa.Instruction) { in.Len += 2 }),
	}))
}

func TestBugsInTheFlowAnalysisAreRefused(t *testing.T) {
	t.Parallel()
	on := func(name string, operation isa.Operation, change func(s *isa.Step)) bug {
		return bug{name: name, step: func(s *isa.Step) {
			if s.Operation == operation {
				change(s)
			}
		}}
	}
	exits := sabotage.Compile(t, "aarch64-linux-gnu-gcc", "-O1 -Wl,--emit-relocs", "compare/exits.c")
	sabotage.RequireRefusal(t, append(subjects(t), exits), 3, faults([]bug{
		on("tables are one entry short", isa.Compare, func(s *isa.Step) { s.Constant -= min(s.Constant, 1) }),
		on("tables are half as long", isa.Compare, func(s *isa.Step) { s.Constant /= 2 }),
		on("tables are too long", isa.Compare, func(s *isa.Step) { s.Constant += 3 }),
		on("tables start one entry late", isa.Load, func(s *isa.Step) { s.Constant += uint64(s.Size) }),
		on("entries lose their sign", isa.Load, func(s *isa.Step) { s.Signed = false }),
		on("loads are not followed", isa.Load, func(s *isa.Step) { s.Base, s.Index = isa.Unknown, isa.Zero }),
		on("indirect jumps are taken for tail calls", isa.Transfer, func(s *isa.Step) { s.Base = isa.Unknown }),
		{name: "landing pads are not found", losesFrames: true},
		{name: "functions end early", function: func(f *flow.Function) {
			if part := &f.Parts[0]; part.Size() > 64 {
				part.End -= 8
			}
		}},
		{name: "callees are believed not to return", function: func(f *flow.Function) {
			if name := &f.Parts[0].Name; *name == "mix" || *name == "_Z5riskyi" {
				*name = "abort"
			}
		}},
	}))
}
