// Package stagetest gives the tests of one stage of the rewriter that stage's input, from a few lines of assembly.
package stagetest

import (
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/lift"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// Macros defines "begin NAME" and "end NAME", which enclose a function.
const Macros = `
.macro begin name
.p2align 4
.type \name, %function
\name: .cfi_startproc
.endm
.macro end name
.cfi_endproc
.size \name, .-\name
.endm
.text
.globl _start
`

// File is an input, and the survey of all its functions.
type File struct {
	*input.File
	Survey *refs.Survey
	t      testing.TB
}

// Open assembles and links a program, which must define _start.
func Open(t testing.TB, machine, text string, options ...string) File {
	t.Helper()
	in, err := input.Open(specimen.Open(t, fixture.Link(t, fixture.Assemble(t, machine, Macros+text), options...)))
	if err != nil {
		t.Fatal(err)
	}
	all := make([]int, len(in.Code.Functions))
	for f := range all {
		all[f] = f
	}
	return File{in, refs.Find(in, all), t}
}

// Function finds a function by its name.
func (f File) Function(name string) *flow.Function {
	f.t.Helper()
	function, err := f.Code.Find(name)
	if err != nil {
		f.t.Fatal(err)
	}
	return function
}

// Lift returns the editable form of a function.
func (f File) Lift(name string) *ir.Function {
	f.t.Helper()
	function, err := lift.New(f.File, f.Survey).Lift(f.Function(name))
	if err != nil {
		f.t.Fatalf("%s: %v", name, err)
	}
	return function
}

// Bodies assembles every function, after a change, which may be nil.
func (f File) Bodies(change func(*ir.Function)) place.Request {
	f.t.Helper()
	request := place.Request{Survey: f.Survey}
	for i := range f.Code.Functions {
		function := f.Lift(f.Code.Name(&f.Code.Functions[i]))
		if change != nil {
			change(function)
		}
		body, err := asm.New(f.File, true).Assemble(function)
		if err != nil {
			f.t.Fatal(err)
		}
		request.Bodies = append(request.Bodies, body)
	}
	return request
}
