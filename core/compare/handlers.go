package compare

import (
	"fmt"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/unwind"
)

// handler is what the personality routine does with an exception at one address.
type handler struct {
	// terminates means that the exception table does not cover the address.
	terminates  bool
	pad, action uint64
}

func (c *frameCache) handler(f *frame, address uint64) handler {
	if f == nil || f.LSDA == 0 {
		return handler{}
	}
	if !f.hasLSDA {
		f.hasLSDA, f.damage = true, f.lsda.Read(f.FDE)
		// The routine reads the sites in order and stops at the first that starts later, so one out of order hides those behind it.
		for i := 1; i < len(f.lsda.CallSites); i++ {
			site := &f.lsda.CallSites[i]
			site.Start = max(site.Start, f.lsda.CallSites[i-1].End)
			site.End = max(site.Start, site.End)
		}
	}
	sites := f.lsda.CallSites
	if i := sort.Search(len(sites), func(i int) bool { return sites[i].End > address }); i < len(sites) && sites[i].Start <= address {
		return handler{pad: sites[i].LandingPad, action: sites[i].Action}
	}
	return handler{terminates: true}
}

const gainsPadBase = "its exception table now gives a base for landing pads, which its personality routine may not read"

// matchHandlers compares what becomes of an exception at two addresses.
func (r *run) matchHandlers(old, now uint64, isCall bool) {
	wasIn := r.before.frameAt(old)
	if wasIn == nil {
		return
	}
	isIn := r.after.frameAt(now)
	was, is := r.before.handler(wasIn, old), r.after.handler(isIn, now)
	var found, wanted string
	switch {
	case isIn == nil || wasIn.damage != nil: // the first is a fault of the unwind rules
		return
	case was.pad == 0 && is.pad == 0:
		// A compiler also leaves out the calls that cannot throw, so that letting their exceptions pass changes nothing.
		if was.terminates || !is.terminates || !isCall {
			return
		}
		found, wanted = "ends the program", "passes through"
	case is.pad == 0:
		found, wanted = "has no landing pad", fmt.Sprintf("lands at %#x", was.pad)
	case was.pad == 0:
		found, wanted = fmt.Sprintf("lands at %#x", is.pad), "has no landing pad"
	default:
		r.addEdge(link{old: was.pad, new: is.pad, at: r.at, via: viaLandingPad}, r.edge)
		if isIn.lsda.PadBaseEncoding != wasIn.lsda.PadBaseEncoding && isIn.lsda.PadBaseEncoding != unwind.Omitted && !r.old.ReadsPadBase(wasIn.CIE) {
			r.faults = append(r.faults, r.doubted(link{old: was.pad, new: is.pad, at: r.at, via: viaLandingPad}, gainsPadBase))
		}
		if r.sameActions(&wasIn.lsda, &isIn.lsda, was.action, is.action) {
			return
		}
		found, wanted = "is caught by other types or in another order", "has other actions"
	}
	c, at, from := r.comparison, r.at, r.was
	r.faults = append(r.faults, fault{changedHandler, "actions", func() finding.Place {
		return c.place(at, "an exception here %s; at %s in the original it %s", found, c.old.name(from), wanted)
	}})
}

// sameActions compares two chains. The filters must be equal as numbers, since the landing pad switches on them.
func (w *walker) sameActions(was, is *unwind.LSDA, old, now uint64) bool {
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
		return wasDamaged != nil || isDamaged == nil && w.samePointer(x, y)
	}
	return !slices.ContainsFunc(before, func(filter int64) bool {
		x, wasDamaged := was.Types(nil, filter)
		y, isDamaged := is.Types(nil, filter)
		return wasDamaged == nil && (isDamaged != nil || !slices.EqualFunc(x, y, sameType))
	})
}
