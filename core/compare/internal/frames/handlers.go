package frames

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/unwind"
)

const gainsPadBase = "its exception table now gives a base for landing pads, which its personality routine may not read"

// Handlers compares what becomes of an exception at an instruction of the original and at its counterpart, of length size at now.
// It appends to faults. If both have a landing pad it returns the reference to that, and otherwise one whose Old is 0.
func (c *Comparer) Handlers(in *flow.Instruction, now, size uint64, faults *[]fault.Fault) (pad image.Reference) {
	oldPC, newPC := in.Address, now
	if in.Flow.IsCall() { // The unwinder looks up the byte before the return address.
		oldPC, newPC = in.End()-1, now+size-1
	}
	wasIn := c.before.frameAt(oldPC)
	if wasIn == nil {
		return pad
	}
	isIn := c.after.frameAt(newPC)
	was, is := c.before.handler(wasIn, oldPC), c.after.handler(isIn, newPC)
	var found, wanted string
	switch {
	case isIn == nil || wasIn.damage != nil: // Instruction reports a missing FDE.
		return pad
	case was.pad == 0 && is.pad == 0:
		// A compiler also leaves out the calls that cannot throw, so that letting their exceptions pass changes nothing.
		if was.terminates || !is.terminates || !in.Flow.IsCall() {
			return pad
		}
		found, wanted = "ends the program", "passes through"
	case is.pad == 0:
		found, wanted = "has no landing pad", fmt.Sprintf("lands at %#x", was.pad)
	case was.pad == 0:
		found, wanted = fmt.Sprintf("lands at %#x", is.pad), "has no landing pad"
	default:
		pad = image.Reference{Old: was.pad, New: is.pad, At: now, Kind: image.ByLandingPad}
		base := isIn.lsda.PadBaseEncoding
		if base != wasIn.lsda.PadBaseEncoding && base != unwind.Omitted && !c.Old.ReadsPadBase(wasIn.CIE) {
			*faults = append(*faults, fault.Doubt(c.Files, pad, gainsPadBase))
		}
		if c.sameActions(&wasIn.lsda, &isIn.lsda, was.action, is.action) {
			return pad
		}
		found, wanted = "is caught by other types or in another order", "has other actions"
	}
	*faults = append(*faults, handlerFault(c.Files, in.Address, now, found, wanted))
	return pad
}

func handlerFault(c *image.Files, old, now uint64, found, wanted string) fault.Fault {
	return fault.Fault{Rule: fault.ChangedHandler, Cause: "actions", Describe: func() finding.Place {
		return c.New.Place(now, "an exception here %s; at %s in the original it %s", found, c.Old.Describe(old), wanted)
	}}
}

// sameActions compares two chains. The filters must be equal as numbers, since the landing pad switches on them.
func (c *Comparer) sameActions(was, is *unwind.LSDA, old, now uint64) bool {
	if old == 0 && now == 0 {
		return true
	}
	var first, second [8]int64
	before, wasDamaged := was.Filters(first[:0], old)
	after, isDamaged := is.Filters(second[:0], now)
	if wasDamaged != nil || isDamaged != nil || !slices.Equal(before, after) {
		isCleanup := func(filters []int64) bool { return !slices.ContainsFunc(filters, func(f int64) bool { return f != 0 }) }
		return wasDamaged != nil || isDamaged == nil && isCleanup(before) && isCleanup(after)
	}
	sameType := func(a, b uint64) bool {
		x, wasDamaged := was.Type(a)
		y, isDamaged := is.Type(b)
		return wasDamaged != nil || isDamaged == nil && c.samePointer(x, y)
	}
	return !slices.ContainsFunc(before, func(filter int64) bool {
		x, wasDamaged := was.Types(nil, filter)
		y, isDamaged := is.Types(nil, filter)
		return wasDamaged == nil && (isDamaged != nil || !slices.EqualFunc(x, y, sameType))
	})
}
