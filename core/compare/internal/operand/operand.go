// Package operand sorts out the addresses that one function's paired instructions form or read.
//
// An address of data is checked at once. One in another function is left for the judge, and a label is handed back to the walk.
package operand

import (
	"bytes"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/lookahead"
	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/compare/internal/tables"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// Results is what is known of one function so far.
type Results struct {
	// Open holds the references that only the walk of another function can decide.
	Open   []image.Reference
	Faults []fault.Fault
}

// Checker adds to its Results. It works on one function at a time, on one thread.
type Checker struct {
	*lookahead.Scanner
	*Results
	Body   *original.Body
	Tables *tables.Tracker
}

// Doubt leaves the function not verified because of a reference.
func (c *Checker) Doubt(r image.Reference, cause string) {
	c.Faults = append(c.Faults, fault.Doubt(c.Files, r, cause))
}

// Misdirected reports a reference that should have led to right.
func (c *Checker) Misdirected(rule *finding.Rule, r image.Reference, right uint64) {
	c.Faults = append(c.Faults, fault.Misdirected(c.Files, rule, r, right))
}

// Refer leaves a reference out of the function for the judge, unless it is plainly right.
func (c *Checker) Refer(r image.Reference) {
	f, _ := c.Code.At(r.Old)
	if f != nil || r.New != r.Old || c.IsInCode(r.Old) && (!r.Kind.GivesAddress() || !c.Keeps(c.GapFrom(r.Old))) {
		c.Open = append(c.Open, r)
	}
}

// CodeAddress reports whether a constant of an instruction, which is old in the original and now in the output, is an address of code.
// Without kept relocations, an unchanged constant counts only if it is a function's entry.
func CodeAddress(c *image.Files, in *flow.Instruction, old, now uint64) (image.Reference, bool) {
	r := image.Reference{Old: old, New: now, Kind: image.ByOperand}
	if !c.HasAbsolutes || c.Old.LoadAt(old) == nil {
		return r, false
	}
	f, _ := c.Code.At(old)
	if f == nil {
		return r, false
	}
	s, relocations := c.Old.ELF.SectionAt(in.Address), c.Old.Relocations()
	if r.Guessed = len(relocations.For(s)) == 0; r.Guessed {
		return r, old != now || old == f.Entry()
	}
	for kept := range relocations.Between(s, in.Address-s.Addr, in.End()-s.Addr) {
		if target, ok := kept.Target(); ok && target == old {
			return r, true
		}
	}
	return r, old != now
}

// Absolute is CodeAddress, and also accepts the function's labels and tables.
func (c *Checker) Absolute(in *flow.Instruction, old, now uint64) (image.Reference, bool) {
	r, ok := CodeAddress(c.Files, in, old, now)
	return r, ok || r.Guessed && c.Body.TakesLabel(old, in.Address) || c.HasAbsolutes && c.Tables.Holds(old)
}

// Follow checks an address that the original's instruction at from forms or reads. It reports whether that is a label, from which
// the walk must go on. In the old copy of a moved function, an operand says nothing of where the new code has its tables.
func (c *Checker) Follow(r *image.Reference, from uint64, use isa.Use, inOldCopy bool) (isLabel bool) {
	isOfTable := c.Tables.Bind(*r, !inOldCopy)
	if isOfTable && !c.Body.TakesLabel(r.Old, from) {
		return false
	}
	f, _ := c.Code.At(r.Old)
	r.Computed = f != nil && use == isa.Address && c.MayDiffer(f, *r) && !isOfTable && c.ComputesWith(from)
	switch {
	case f == nil && r.New == r.Old && !c.IsInCode(r.Old):
		if use == isa.Address {
			c.Tables.Suspect(*r)
		}
	case f == nil || use == isa.Memory || c.isData(f, r.Old):
		c.Constant(*r, f)
	case f == c.Body.Func && r.Old != f.Entry():
		if r.Computed = r.Computed && r.Old != c.Body.Graph.LabelBase; r.Computed && c.Body.Hidden == nil {
			c.Doubt(*r, fault.ComputesWithAddress)
		} else if c.Body.Graph.InstructionAt(r.Old-1) < 0 && c.Body.Holds(r.Old-1) && !isOfTable && !c.KeepsPrefix(r) {
			c.Doubt(*r, fault.LosesPrefix)
		}
		return true
	default:
		c.Refer(*r)
	}
	return false
}

func (c *Checker) isData(f *flow.Function, address uint64) bool {
	if f == c.Body.Func {
		return c.Body.Graph.InstructionAt(address) < 0
	}
	return len(c.Code.DataIn(image.Span(address, 1))) > 0
}

// Constant checks a reference to data that has moved or that lies among code. If it lies in a function, that is f.
func (c *Checker) Constant(r image.Reference, f *flow.Function) {
	extent, data := image.Span(r.Old, 1), image.Ranges(c.Code.DataIn(image.Span(r.Old, 1)))
	if f == c.Body.Func {
		data = c.Body.Graph.Data
	}
	switch {
	case data.Covers(r.Old) && r.New == r.Old: // The program may index it backwards too.
		extent = data.From(r.Old)[0]
	case data.Covers(r.Old):
		extent.End = data.From(r.Old)[0].End
	case f == nil:
		extent = c.GapFrom(r.Old)
	case r.New == r.Old && !c.Counterparts[f.Index].Intact: // It reads instructions, and we do not know how many.
		r.Computed = true
		c.Open = append(c.Open, r)
	}
	const moved = "data that it uses has moved"
	switch isSame, isInCode := c.sameConstant(extent, r.New-(r.Old-extent.Start)), c.IsInCode(r.Old); {
	case r.New != r.Old && isInCode && c.isSelfRelative(extent):
		c.Doubt(r, moved)
	case isInCode && isSame, !isInCode && c.MovedWithSection(r.Old) == r.New:
	case r.New == r.Old:
		c.Misdirected(fault.GoneTarget, r, image.Unknown)
	case isInCode:
		c.Misdirected(fault.WrongTarget, r, image.Unknown)
	case c.Old.LoadAt(r.New) == nil && c.New.LoadAt(r.New) != nil:
		c.Doubt(r, moved)
	default:
		c.Misdirected(fault.WrongTarget, r, r.Old)
	}
}

// sameConstant compares data among code with its copy. The words that point to functions are left to the judge.
func (c *Checker) sameConstant(extent flow.Range, now uint64) bool {
	before := c.Old.Bytes(extent)
	after := c.New.Bytes(image.Span(now, uint64(len(before))))
	if len(after) < len(before) {
		return false
	} else if now == extent.Start && bytes.Equal(before, after) {
		return true
	}
	size := c.Old.ELF.WordSize
	for at := 0; at < len(before); at++ {
		if slot, copied := extent.Start+uint64(at), now+uint64(at); slot%uint64(size) == 0 && at+size <= len(before) {
			was, isPointer := c.Old.Pointer(slot)
			if is, ok := c.New.Pointer(copied); isPointer && c.IsEntry(was) && ok {
				c.Refer(image.Reference{Old: was, New: is, At: copied, Size: uint8(size), Kind: image.BySlot, Guessed: c.HasAbsolutes})
				at += size - 1
				continue
			} else if isPointer && (!ok || is != was) {
				return false
			}
		}
		if before[at] != after[at] {
			return false
		}
	}
	return true
}

// isSelfRelative reports whether a kept relocation says that some data holds a distance from itself.
func (c *Checker) isSelfRelative(data flow.Range) bool {
	s := c.Old.ELF.SectionAt(data.Start)
	if s == nil {
		return false
	}
	for r := range c.Old.Relocations().Between(s, data.Start-s.Addr, data.End-s.Addr) {
		if r.Type.Origin == reloc.FromPlace {
			return true
		}
	}
	return false
}
