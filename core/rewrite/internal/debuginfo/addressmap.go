package debuginfo

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/work"
)

// addressMap leads from the input's addresses to the output's. Old code that stays in the file is no longer described.
// Each thread has a copy.
type addressMap struct {
	code  *flow.Code
	sites []site
	// ends repeats each site's End, so that a search stays in the cache.
	ends []uint64
	// recent is the result of the last search, which is nearly always that of the next.
	recent int
}

// site is what one part of a moved function has vacated, with the padding after it.
type site struct {
	flow.Range
	body *place.Function
	// runs is in the input's order, with added code before the instruction whose state it has.
	// It is made on first use, since a program may have DWARF for little of its code.
	runs func() []run
}

// run is a Piece in 24 bytes. Its old bounds count from the start of its site.
type run struct {
	address           uint64
	old, oldEnd, size uint32
	isCopy            bool
}

// maxPadding is the most that compilers put between functions. Without it each would leave a range of no-ops behind.
const maxPadding = 64

func newAddressMap(code *flow.Code, bodies []*place.Function, env work.Env) addressMap {
	a := addressMap{code: code}
	for _, body := range bodies {
		for _, part := range body.Function.Parts {
			a.sites = append(a.sites, site{part.Range, body, work.Once(func() []run {
				pieces := body.Pieces()
				env.Budget.Need("the map of moved code", uint64(len(pieces))*uint64(unsafe.Sizeof(run{})))
				return runsFrom(part.Range, pieces)
			})})
		}
	}
	slices.SortFunc(a.sites, func(x, y site) int { return cmp.Compare(x.Start, y.Start) })
	parts := code.Parts()
	for i := range a.sites {
		s := &a.sites[i]
		for len(parts) > 0 && parts[0].Start < s.End {
			parts = parts[1:]
		}
		if len(parts) > 0 && parts[0].Start-s.End < maxPadding {
			s.End = parts[0].Start
		}
		a.ends = append(a.ends, s.End)
	}
	return a
}

// runsFrom keeps the pieces that come from a site. It cuts a copy wherever added code names an instruction inside it.
func runsFrom(s flow.Range, pieces []place.Piece) []run {
	runs := make([]run, 0, len(pieces))
	for _, p := range pieces {
		if s.Contains(p.Old.Start) {
			start, end := uint32(p.Old.Start-s.Start), uint32(p.Old.End-s.Start)
			runs = append(runs, run{p.New.Start, start, end, uint32(p.New.Size()), p.IsCopy})
		}
	}
	sortRuns(runs)
	last, count := -1, len(runs)
	for i := range count {
		if r := runs[i]; r.old != r.oldEnd {
			last = i
		} else if last >= 0 && runs[last].isCopy && runs[last].old < r.old && r.old < runs[last].oldEnd {
			head := &runs[last]
			tail := run{head.address + uint64(r.old-head.old), r.old, head.oldEnd, head.oldEnd - r.old, true}
			head.oldEnd, head.size = r.old, r.old-head.old
			last, runs = len(runs), append(runs, tail)
		}
	}
	if len(runs) > count {
		sortRuns(runs)
	}
	return runs
}

func sortRuns(runs []run) {
	slices.SortFunc(runs, func(x, y run) int {
		if x.old != y.old {
			return cmp.Compare(x.old, y.old)
		}
		return cmp.Or(cmp.Compare(x.oldEnd, y.oldEnd), cmp.Compare(x.address, y.address))
	})
}

// from returns the sites that end after an address.
func (a *addressMap) from(address uint64) []site {
	if i := a.recent; i < len(a.ends) && a.ends[i] <= address || i > 0 && a.ends[i-1] > address {
		a.recent = sort.Search(len(a.ends), func(i int) bool { return a.ends[i] > address })
	}
	return a.sites[a.recent:]
}

func (a *addressMap) at(address uint64) *site {
	if sites := a.from(address); len(sites) > 0 && sites[0].Start <= address {
		return &sites[0]
	}
	return nil
}

// from returns the index of the first run that stands for an address or for later code.
func (s *site) from(address uint64) int {
	offset := uint32(max(address, s.Start) - s.Start)
	runs := s.runs()
	low, high := 0, len(runs)
	for low < high {
		if middle := (low + high) / 2; runs[middle].oldEnd > offset || runs[middle].old >= offset {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// touches reports whether any of a range has moved. An empty one goes with the instruction at its address.
func (a *addressMap) touches(r dwarf.Range) bool {
	if r.Dead {
		return false
	}
	sites := a.from(r.Low)
	return len(sites) > 0 && sites[0].Start < max(r.High, r.Low+1)
}

// instruction returns the new address of an instruction, and whether it still exists: a needless jump or a no-op may not.
func (a *addressMap) instruction(old uint64) (_ uint64, exists bool) {
	s := a.at(old)
	if s == nil {
		return old, true
	}
	offset := uint32(old - s.Start)
	for _, r := range s.runs()[s.from(old):] {
		if r.old > offset {
			break
		} else if r.isCopy {
			return r.address + uint64(offset-r.old), true
		} else if r.old != r.oldEnd {
			return r.address, true
		}
	}
	return 0, false
}

// maxSkipped bounds a walk over instructions that no longer exist. Compilers align with a few no-ops.
const maxSkipped = 16

// address returns where control now is when it would have been at an address. A function's entry stays its
// entry, before any code that was added there. An address after the last instruction goes to the body's end.
func (a *addressMap) address(old uint64) uint64 {
	origin := a.at(old)
	if origin == nil {
		return old
	} else if old == origin.body.Function.Entry() {
		return origin.body.At[asm.Hot]
	}
	for range maxSkipped {
		s := a.at(old)
		if s == nil || s.body != origin.body {
			break
		} else if address, exists := a.instruction(old); exists {
			return address
		}
		text := a.code.Bytes(flow.Range{Start: old, End: s.End})
		if len(text) == 0 {
			break
		} else if in := a.code.Arch.Decode(text, old); in.Flow == isa.Jump && in.Use == isa.Destination {
			old = in.Target
		} else {
			old += uint64(in.Len)
		}
	}
	return origin.body.Range(asm.Hot).End
}

// after returns the new end of the instruction that ended at an address: what a call now returns to.
func (a *addressMap) after(old uint64) uint64 {
	s := a.at(old - 1)
	if s == nil {
		return old
	}
	for _, r := range s.runs()[s.from(old-1):] {
		if r.old != r.oldEnd && s.Start+uint64(r.old) < old {
			if r.isCopy {
				return r.address + old - s.Start - uint64(r.old)
			}
			return r.address + uint64(r.size)
		} else if s.Start+uint64(r.old) >= old {
			break
		}
	}
	return a.address(old - 1)
}

// pointer returns what the program now holds for the address of a function or of a label.
func (a *addressMap) pointer(old uint64) uint64 {
	if s := a.at(old); s == nil || s.body.Way != asm.Whole && old == s.body.Function.Entry() {
		return old
	}
	return a.address(old)
}

// eachPiece yields what a range has become, in the input's order. Code that stays is a copy of itself.
func (a *addressMap) eachPiece(low, high uint64, yield func(place.Piece)) {
	stays := func(end uint64) {
		if r := (flow.Range{Start: low, End: end}); low < end {
			yield(place.Piece{Old: r, New: r, IsCopy: true})
		}
	}
	for sites := a.from(low); len(sites) > 0 && sites[0].Start < high; sites = sites[1:] {
		s := &sites[0]
		stays(s.Start)
		for _, r := range s.runs()[s.from(low):] {
			start, end := s.Start+uint64(r.old), s.Start+uint64(r.oldEnd)
			if start >= high {
				break
			}
			p := place.Piece{Old: flow.Range{Start: start, End: end}, IsCopy: r.isCopy}
			p.New = flow.Range{Start: r.address, End: r.address + uint64(r.size)}
			if r.isCopy {
				p.Old = flow.Range{Start: max(start, low), End: min(end, high)}
				p.New = flow.Range{Start: r.address + p.Old.Start - start, End: r.address + p.Old.End - start}
			} else if start < low {
				continue
			}
			yield(p)
		}
		low = s.End
	}
	stays(high)
}

// mapper turns ranges into new ones, and reuses its memory. It is for one thread.
type mapper struct {
	addressMap
	mapped []dwarf.Range
}

// follow returns what some ranges have become: the live ones joined and in order, and then the dead ones.
// Empty ones are left out. The next call overwrites the result.
func (m *mapper) follow(old ...dwarf.Range) []dwarf.Range {
	mapped, inOrder := m.mapped[:0], true
	add := func(p place.Piece) {
		if last := len(mapped) - 1; last >= 0 && mapped[last].High == p.New.Start {
			mapped[last].High = p.New.End
		} else {
			inOrder = inOrder && (last < 0 || mapped[last].High < p.New.Start)
			mapped = append(mapped, dwarf.Range{Low: p.New.Start, High: p.New.End})
		}
	}
	for _, r := range old {
		if !r.Dead && r.Low < r.High {
			m.eachPiece(r.Low, r.High, add)
		}
	}
	if !inOrder {
		slices.SortFunc(mapped, func(x, y dwarf.Range) int { return cmp.Compare(x.Low, y.Low) })
		mapped = dwarf.Merged(mapped)
	}
	for _, r := range old {
		if r.Dead {
			mapped = append(mapped, r)
		}
	}
	m.mapped = mapped
	return mapped
}
