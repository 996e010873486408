package judge

import (
	"cmp"
	"strings"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// doubtOfAddress says why a reference to a function's entry may need more than code that does the same, or returns "".
func (j *judge) doubtOfAddress(f *flow.Function, r *image.Reference) string {
	counterpart := &j.Counterparts[f.Index]
	switch isMoved := j.outcomes.Of[f.Index].Moved; {
	case r.Kind == image.ByOperand && f.Parts[0].Origin == flow.FromReference && !counterpart.Intact && isMoved:
		return fault.MayBeData
	case r.Computed && (r.New != r.Old || isMoved):
		return fault.ComputesWithAddress
	case !r.Kind.GivesAddress() || r.New == r.Old || j.Machine == nil:
		return ""
	case j.hasPrefix(f) && !j.KeepsPrefix(r):
		return fault.LosesPrefix
	case r.New%j.alignmentOf(f) != 0 && j.Enters(f, r.New):
		return "its address is taken, and has lost an alignment that seems to have been asked for"
	}
	return ""
}

// hasPrefix reports whether data directly precedes a function, where a caller may look through its pointer.
// Clang's checks of function types do, and GHC's runtime.
func (j *judge) hasPrefix(f *flow.Function) bool {
	if _, before := j.Code.At(f.Entry() - 1); before != nil {
		return strings.HasPrefix(before.Name, "__cfi_")
	}
	for text := j.Old.Bytes(j.Code.GapBefore(f.Entry())); len(text) > 0; {
		in := j.Machine.Decode(text, 0)
		if !in.Marks.Has(isa.Padding) {
			if in.Len = uint8(min(j.Machine.Properties().Alignment, uint64(len(text)))); len(text) <= image.PrefixSize && text[0] != 0 {
				return true
			}
		}
		text = text[in.Len:]
	}
	return false
}

// usualAlignment is the most that compilers give a function unasked.
const usualAlignment = 16

// alignmentOf returns the alignment on which a program may rely, as for tags in the low bits of a pointer. A file does not record
// that, but more padding than the usual alignment needs is a sign of it. C++ needs the lowest bit to tell virtual member functions.
func (j *judge) alignmentOf(f *flow.Function) uint64 {
	had := max(min(f.Entry()&-f.Entry(), j.Old.ELF.SectionAt(f.Entry()).Align), 1)
	if padding := j.Code.GapBefore(f.Entry()).Size(); padding >= usualAlignment && padding < had {
		return had
	}
	return min(had, 2)
}

// checkIdentity requires all the pointers to a function to be equal.
func (j *judge) checkIdentity(f *flow.Function, r *image.Reference) {
	if !r.Kind.GivesAddress() || r.Guessed && r.New == r.Old {
		return
	}
	first := cmp.Or(j.firstTaken[f.Index], r)
	if j.firstTaken[f.Index] = first; first.New != r.New {
		j.report(fault.Fault{Rule: fault.TwoAddresses, Describe: func() finding.Place {
			other := j.PlaceOf(*first, "").Where
			return j.PlaceOf(*r, "gives %s the address %#x, and %s gives it %#x", j.Code.Name(f), r.New, other, first.New)
		}}, f.Index)
	}
}
