// Package frames compares what the unwinder does at paired instructions: the call-frame rules, and the exception handlers.
//
// Its input is addresses in the two files, and its result is faults.
package frames

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/inserted"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/unwind"
)

// Comparer works on one function at a time, on one thread.
type Comparer struct {
	*pairing.Pairs
	before, after cache
	// sameLSDAs means that the original's exception tables are still there.
	sameLSDAs bool
	// last is the rows of the last pair. They serve a whole stretch of instructions, if they were alike.
	last      rowPair
	wereAlike bool
	faults    []fault.Fault
	// differing has the index in faults for each two rows that differ.
	differing map[rowPair]int
}

type rowPair struct{ was, is *unwind.Row }

func NewComparer(p *pairing.Pairs) *Comparer {
	isChangedLSDA := func(s *elf.Section) bool {
		return strings.HasPrefix(s.Name, ".gcc_except_table") && !p.Keeps(image.Span(s.Addr, s.StoredSize))
	}
	sameLSDAs := !slices.ContainsFunc(p.Old.ELF.Loaded(), isChangedLSDA)
	return &Comparer{Pairs: p, before: cache{Image: p.Old}, after: cache{Image: p.New}, sameLSDAs: sameLSDAs}
}

// Reset prepares for another function.
func (c *Comparer) Reset() {
	c.before.reset()
	c.after.reset()
	c.wereAlike, c.faults, c.differing = false, nil, nil
}

// Faults returns what Instruction and Insertion have found in a function, whose counterpart starts at entry.
func (c *Comparer) Faults(f *flow.Function, entry uint64) []fault.Fault {
	if c.before.isCut || c.after.isCut {
		return append(c.faults, fault.Unverified(c.Files, f, entry, "it is too intricate", func() string {
			return fmt.Sprintf("the rows of its unwind table have more rules than the limit, %d", maxRules)
		}))
	} else if c.isRegisteredStale(f, entry) {
		return append(c.faults, fault.Unverified(c.Files, f, entry, "the unwinder may find its old FDE", func() string {
			return "a static program registers its old .eh_frame, which still describes these bytes"
		}))
	}
	return c.faults
}

// isRegisteredStale reports whether a function has a new FDE for its old addresses, while the old FDE is still in force.
// The start-up code of a static program hands .eh_frame to libgcc by address, and libgcc then searches that before .eh_frame_hdr.
func (c *Comparer) isRegisteredStale(f *flow.Function, entry uint64) bool {
	if !c.HasAbsolutes || entry != f.Entry() || c.Old.ELF.Segment(abi.PT_DYNAMIC) != nil {
		return false
	}
	was := c.Old.FDE(entry)
	return was != nil && c.Keeps(image.Span(was.Table().Address+was.Offset, was.Size())) && !c.SameFDEs(f.Parts[0].Range)
}

// SameOldFrame reports whether two instructions of the original have the same unwind rules.
func (c *Comparer) SameOldFrame(a, b uint64) bool {
	f := c.before.frameAt(a)
	if other := c.before.frameAt(b); f != other || f == nil {
		return f == other
	}
	first, second := c.before.row(f, a), c.before.row(f, b)
	return first != nil && second != nil && first.SameRules(second)
}

// The differences between rows that are errors even where no exception is thrown.
const (
	noRules      = "no unwind rules"
	signingState = "the signing state"
	signingKey   = "the signing key"
)

// Instruction compares the rules for an instruction of the original with those for its counterpart.
func (c *Comparer) Instruction(in *flow.Instruction, now uint64, mayThrow bool) {
	last := c.last
	if c.wereAlike && within(last.was, in.Address) && within(last.is, now) && (!mayThrow || last.was.ArgsSize == last.is.ArgsSize) {
		return
	}
	rows, cause := c.compareRows(in, now)
	if c.last, c.wereAlike = rows, cause == "" && rows.was != nil; cause == "" {
		return
	} else if c.differing == nil {
		c.differing = map[rowPair]int{}
	}
	key := rows
	if cause == noRules {
		key = rowPair{}
	}
	if _, known := c.differing[key]; !known {
		c.differing[key], c.faults = len(c.faults), append(c.faults, rowFault(c.Files, cause, in.Address, now, rows))
	}
	if mayThrow || cause == noRules || cause == signingState || cause == signingKey {
		c.faults[c.differing[key]].Rule = fault.ChangedUnwinding
	}
}

// compareRows returns the rows of two paired instructions, and names what differs between them.
func (c *Comparer) compareRows(in *flow.Instruction, now uint64) (rows rowPair, cause string) {
	was, is := c.before.frameAt(in.Address), c.after.frameAt(now)
	if was != nil {
		rows.was = c.before.row(was, in.Address)
	}
	if is != nil {
		rows.is = c.after.row(is, now)
	}
	switch {
	case rows.was == nil:
		return rows, ""
	case rows.is == nil:
		return rows, noRules
	case in.Flow.IsCall() && rows.was.ArgsSize != rows.is.ArgsSize && c.before.handler(was, in.End()-1).pad != 0:
		return rows, "the size of pushed arguments"
	}
	return rows, c.rowDifference(was, is, rows, 0)
}

func within(row *unwind.Row, address uint64) bool { return row.Start <= address && address < row.End }

// rowDifference names what differs between two rows, when the output's stack pointer is lower by depth.
func (c *Comparer) rowDifference(was, is *frame, rows rowPair, depth int64) string {
	cfa := rows.was.CFA
	if cfa.Kind == unwind.InRegister && cfa.From == c.Convention.StackColumn {
		cfa.Offset += depth
	}
	switch {
	case rows.was.Signing != rows.is.Signing:
		return signingState
	case rows.was.Signing != unwind.Unsigned && was.CIE.KeyB != is.CIE.KeyB:
		return signingKey
	case cfa != rows.is.CFA:
		return "the CFA"
	case !slices.Equal(rows.was.Registers, rows.is.Registers):
		return "saved registers"
	}
	return c.cieDifference(was.CIE, is.CIE, was.LSDA != 0 && is.LSDA != 0)
}

func (c *Comparer) cieDifference(was, is *unwind.CIE, withPersonality bool) string {
	switch {
	case was.ReturnRegister != is.ReturnRegister || was.Signal != is.Signal || was.TaggedStack != is.TaggedStack:
		return "the kind of frame"
	case withPersonality && !c.samePointer(was.Personality, is.Personality):
		return "the personality routine"
	}
	return ""
}

// samePointer compares two pointers of the unwind tables: to a personality routine, or to a type.
func (c *Comparer) samePointer(was, is unwind.Pointer) bool {
	if was.Indirect != is.Indirect {
		return false
	} else if was.Address != is.Address {
		return !was.Indirect && c.Reaches(was.Address, is.Address)
	} else if was.Address != 0 || was.Slot == 0 || is.Slot == 0 {
		return true
	}
	before, wasFilled := c.Old.Relocations().DynamicAt(was.Slot)
	after, isFilled := c.New.Relocations().DynamicAt(is.Slot)
	return wasFilled == isFilled && before.SymbolName() == after.SymbolName() && before.Addend == after.Addend
}

// Insertion follows the stack pointer through a sequence at start, which precedes the counterpart of old. A profiler may unwind there.
func (c *Comparer) Insertion(old, start uint64, moves []inserted.StackMove) {
	if len(moves) == 0 {
		return
	}
	is := c.after.frameAt(start)
	if is == nil || c.before.frameAt(old) == nil {
		return
	}
	// The sequence may have the rules of the instruction before it or of the one after, so only their changes are checked.
	first := c.after.row(is, start)
	for _, move := range moves {
		at := start + uint64(move.Offset)
		rows := rowPair{first, c.after.row(is, at)}
		if rows.was != nil && rows.is != nil && move.Depth != 0 && c.rowDifference(is, is, rows, int64(move.Depth)) != "" {
			c.faults = append(c.faults, rowFault(c.Files, "inserted code", old, at, rows))
			return
		}
	}
}

func rowFault(c *image.Files, cause string, old, now uint64, rows rowPair) fault.Fault {
	var was, is unwind.Row
	if was.CopyFrom(rows.was); rows.is != nil {
		is.CopyFrom(rows.is)
	}
	return fault.Fault{Rule: fault.ChangedBacktrace, Cause: cause, Describe: func() finding.Place {
		if rows.is == nil {
			return c.New.Place(now, "the unwinder finds no rules, and has some for %s in the original", c.Old.Describe(old))
		}
		found, wanted := spellRow(c.New, &is, now), spellRow(c.Old, &was, old)
		return c.New.PlaceBySymbol(now, "has %s; the original has %s at %s", found, wanted, c.Old.Describe(old))
	}}
}

// SameFDEs reports whether the output has the FDEs of a range byte for byte.
func (c *Comparer) SameFDEs(part flow.Range) bool {
	for address := part.Start; address < part.End; {
		was := c.Old.FDE(address)
		if was == nil {
			return true
		} else if is := c.New.FDE(address); is == nil || !c.sameFDE(was, is) || !c.sameCIE(was.CIE, is.CIE) {
			return false
		}
		address = was.End
	}
	return true
}

func (c *Comparer) sameFDE(was, is *unwind.FDE) bool {
	return was.Start == is.Start && was.End == is.End && was.LSDA == is.LSDA && (was.LSDA == 0 || c.sameLSDAs) &&
		bytes.Equal(bytes.TrimRight(was.Instructions(), "\x00"), bytes.TrimRight(is.Instructions(), "\x00"))
}

func (c *Comparer) sameCIE(was, is *unwind.CIE) bool {
	return was.CodeAlignment == is.CodeAlignment && was.DataAlignment == is.DataAlignment && was.KeyB == is.KeyB &&
		was.Initial.SameRules(&is.Initial) && c.cieDifference(was, is, true) == ""
}
