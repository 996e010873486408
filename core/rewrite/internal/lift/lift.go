// Package lift turns a function of the input into its editable form.
//
// Lifter.Lift takes a function and the survey of what refers to it, and gives an ir.Function. If anything about the
// function is not understood well enough to move it, the error is the reason for which it stays as it is.
package lift

import (
	"errors"
	"math/bits"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// Lifter lifts functions one after another, and reuses its memory. It is for one thread.
type Lifter struct {
	subject
	graphs                 *flow.Builder
	frames, separateFrames frameReader
}

// subject is the function that is being lifted, in its file.
type subject struct {
	*ir.Function
	in     *input.File
	survey *refs.Survey
}

func (s subject) constraints() *refs.Constraints { return &s.survey.Functions[s.Graph.Function.Index] }

// New returns a lifter for a file.
func New(in *input.File, survey *refs.Survey) *Lifter {
	return &Lifter{subject: subject{new(ir.Function), in, survey}, graphs: in.Code.NewBuilder()}
}

// Lift returns the editable form of a function, which is valid until the next call.
func (l *Lifter) Lift(function *flow.Function) (*ir.Function, error) {
	if !l.survey.Functions[function.Index].IsCode {
		return nil, errors.New("no symbol, FDE or call shows that it is code")
	}
	l.Reset(l.in.Code, l.graphs.Build(function))
	l.separateFrames.readSeparate(l.subject)
	for _, step := range [...]func(subject) error{checkGraph, l.frames.read, checkLabels, liftAddresses} {
		if err := step(l.subject); err != nil {
			return nil, err
		}
	}
	connectBlocks(l.subject)
	if err := checkStrayCode(l.subject); err != nil {
		return nil, err
	} else if err := describeSite(l.subject); err != nil {
		return nil, err
	}
	l.Probes, l.Alignment = l.survey.ProbesOf(function), alignment(l.subject)
	return l.Function, nil
}

// alignment keeps that of the old entry, since programs keep flags in the low bits of function pointers.
// Nothing says how much was asked for, but the section has at least that.
func alignment(s subject) uint32 {
	const usual = 16
	most := uint64(usual)
	if c := s.constraints(); c.IsAddressTaken && !c.KeepsAddress {
		most = min(max(most, s.in.ELF.SectionAt(s.Entry()).Align), refs.MaxAlignment)
	}
	return 1 << bits.TrailingZeros64(s.Entry()|most)
}
