// Package patched is the short cut for a function that has stayed in place, and in which at most the distances to other
// functions have changed. That is most of a large program, and it needs no graph.
//
// Its input is a function. It either accepts that, with the references that the judge must see, or leaves it to the walk.
package patched

import (
	"encoding/binary"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/decoding"
	"github.com/elfwright/elfwright/core/compare/internal/equivalence"
	"github.com/elfwright/elfwright/core/compare/internal/frames"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/lookahead"
	"github.com/elfwright/elfwright/core/compare/internal/operand"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Scanner is for one thread.
type Scanner struct {
	*lookahead.Scanner
	Frames *frames.Comparer
	// Open is the references of the last function that Accepts returned true for.
	Open []image.Reference

	f *flow.Function
}

// Accepts reports whether a function is right where it is, if the functions that it refers to are. False does not mean wrong.
func (s *Scanner) Accepts(f *flow.Function) bool {
	s.f, s.Open = f, s.Open[:0]
	return !slices.ContainsFunc(f.Parts, func(part flow.Part) bool {
		return !s.Frames.SameFDEs(part.Range) || !s.acceptsPart(part.Range)
	})
}

func (s *Scanner) acceptsPart(part flow.Range) bool {
	intact := s.Counterparts[s.f.Index].Intact
	if s.SameCode || s.Machine == nil {
		return intact
	}
	before, after := s.Old.Bytes(part), s.New.Bytes(part)
	if len(before) != len(after) || len(before) != len(s.Code.Bytes(part)) || len(s.Code.DataIn(part)) > 0 {
		return false
	}
	// agreed is how far the two are known to have the same bytes.
	agreed := uint64(len(before))
	if !intact {
		agreed = commonLength(before, after)
	}
	ok, fallsThrough := true, false
	s.Code.Decode(part, func(run []flow.Instruction) bool {
		for i := 0; i < len(run) && ok; i++ {
			was, offset := &run[i], run[i].Address-part.Start
			target, end := was.Target, offset+uint64(was.Len)
			if end > agreed {
				if target, ok = s.retargeted(was, before[offset:end], after[offset:]); ok {
					agreed = end + commonLength(before[end:], after[end:])
				}
			}
			if was.Use != isa.NoField && (was.Use != isa.Destination || target != was.Target || !part.Contains(target)) {
				ok = ok && s.acceptsField(was, target)
			}
			if s.HasAbsolutes && was.Len > 4 && was.Use != isa.Destination {
				ok = ok && s.acceptsNumbers(was, before[offset:end])
			}
		}
		for i := len(run) - 1; i >= 0; i-- {
			if in := &run[i]; !in.Marks.Has(isa.Padding) {
				fallsThrough = in.Flow.Continues()
				break
			}
		}
		return ok
	})
	if !ok || !fallsThrough {
		return ok
	}
	next := s.PastPadding(part.End)
	f, _ := s.Code.At(next)
	return f == nil || s.Enters(f, next)
}

// commonLength counts the bytes with which two slices of one length both start.
func commonLength(a, b []byte) uint64 {
	at := 0
	for at+8 <= len(a) && binary.LittleEndian.Uint64(a[at:]) == binary.LittleEndian.Uint64(b[at:]) {
		at += 8
	}
	for at < len(a) && a[at] == b[at] {
		at++
	}
	return uint64(at)
}

// retargeted returns where the output's instruction leads, if nothing else about it has changed.
func (s *Scanner) retargeted(was *flow.Instruction, old, now []byte) (target uint64, ok bool) {
	is := s.Machine.Decode(now, was.Address)
	isAlike := is.Len == was.Len && is.Flow == was.Flow && is.Use == was.Use && is.Use != isa.NoField
	isSame := isAlike && equivalence.Likeness(s.Machine, &is, old, now[:is.Len]) == isa.Same
	return is.Target, isSame && decoding.Agrees(s.Old.ELF.Machine, now, was.Address, &is)
}

func (s *Scanner) acceptsField(was *flow.Instruction, target uint64) bool {
	if r, found := s.ComputedLoad(was, was.Address); found {
		s.Open = append(s.Open, r)
	}
	if was.Use == isa.Page {
		return target == was.Target && !s.CodeSections.Overlaps(image.Span(target, image.PageSize))
	} else if f := s.Code.Starting(was.Target); f != image.None && was.Use == isa.Destination {
		if c := &s.Counterparts[f]; c.Entry == target && !c.Gone { // Nearly all are such calls, which need not read the function.
			return true
		}
	}
	f, _ := s.Code.At(was.Target)
	switch {
	case f == nil && (target != was.Target || !s.IsInCode(target)):
		return target == was.Target
	case f == nil:
		return s.Keeps(s.GapFrom(target)) && (was.Use != isa.Destination || s.LeadsToChanged(target) == nil)
	case f.Entry() != was.Target || was.Use == isa.Memory:
		return f == s.f && target == was.Target
	case was.Use == isa.Address:
		r := image.Reference{Old: was.Target, New: target, At: was.Address, Kind: image.ByOperand}
		r.Computed = s.MayDiffer(f, r) && s.ComputesWith(was.Address)
		s.Open = append(s.Open, r)
		return s.Enters(f, target)
	}
	return s.Enters(f, target) || s.Reaches(was.Target, target)
}

func (s *Scanner) acceptsNumbers(was *flow.Instruction, code []byte) bool {
	for _, number := range s.Machine.Numbers(code) {
		r, isAddress := operand.CodeAddress(s.Files, was, number, number)
		if !isAddress {
			continue
		}
		r.At = was.Address
		if f, _ := s.Code.At(number); f.Entry() == number && s.Enters(f, number) {
			s.Open = append(s.Open, r)
		} else if f != s.f {
			return false
		}
	}
	return true
}
