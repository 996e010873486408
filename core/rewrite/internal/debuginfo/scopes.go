package debuginfo

import (
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
)

// span is a DIE with DW_AT_low_pc and DW_AT_high_pc whose code is still one range.
type span struct {
	die dwarf.DIE
	dwarf.Range
}

// cut is an address at which a scope has one range end and the next start. Its descendants must
// have the same, since llvm-symbolizer expects each of their ranges within one of their parent's.
type cut struct {
	depth   int
	address uint64
}

// patchSpan updates DW_AT_low_pc and DW_AT_high_pc, and returns the former, if it is still there.
func (p *patcher) patchSpan() (low uint64, stays bool) {
	first := p.values[p.find(dwarf.AttrLowPC)]
	old, err := p.Span(first, p.values[p.find(dwarf.AttrHighPC)])
	if p.fail(err); err != nil || old.Dead {
		return old.Low, true
	}
	mayYield := first.Form != dwarf.FormAddr && p.depth > 0
	if mayYield && !p.keepsSlots {
		p.offer(first.Raw, old.Low)
	}
	ranges := p.scope(append(p.old[:0], old), p.die.Tag == dwarf.TagInlinedSubroutine)
	switch {
	case len(ranges) > 1:
		p.replaceSpan(ranges)
	case mayYield:
		p.spans = append(p.spans, span{p.die, ranges[0]})
	case ranges[0] == old && first.Form == dwarf.FormAddr:
		return old.Low, true
	default:
		return ranges[0].Low, p.setSpan(ranges[0])
	}
	return 0, false
}

// setSpan reports whether the numbers fit. Otherwise it falls back on a list of one range.
func (p *patcher) setSpan(r dwarf.Range) bool {
	high := p.find(dwarf.AttrHighPC)
	length, isLength := p.values[high].Constant()
	fits := p.setAddress(p.find(dwarf.AttrLowPC), r.Low)
	if isLength {
		fits = fits && (r.High-r.Low == length || p.store(high, r.High-r.Low))
	} else {
		fits = fits && p.setAddress(high, r.High)
	}
	if !fits {
		p.replaceSpan([]dwarf.Range{r})
	}
	return fits
}

// replaceSpan asks for DW_AT_ranges. The room of a whole address goes to the entry, or in a root to a base of 0.
func (p *patcher) replaceSpan(ranges []dwarf.Range) {
	shape, low := p.reshape(), p.find(dwarf.AttrLowPC)
	shape.hasRanges, shape.ranges = true, p.writeRanges(ranges)
	switch {
	case p.values[low].Form != dwarf.FormAddr:
	case p.die.Offset == p.First:
		p.store(low, 0)
		shape.anchor = dwarf.AttrLowPC
	case !p.die.Has(dwarf.AttrEntryPC):
		p.store(low, ranges[0].Low)
		shape.anchor = dwarf.AttrEntryPC
	}
}

// scope returns the new ranges of the DIE, of which there is at least one unless it had none. Debuggers take
// the start of the first for the entry, and stop there. With keepsEntry that stays the same instruction.
func (p *patcher) scope(old []dwarf.Range, keepsEntry bool) []dwarf.Range {
	if !slices.ContainsFunc(old, p.touches) {
		return old
	}
	first := old[max(slices.IndexFunc(old, func(r dwarf.Range) bool { return !r.Dead && r.Low < r.High }), 0)].Low
	ranges, entry := p.follow(old...), p.address(first)
	if len(ranges) == 0 {
		return append(ranges, dwarf.Range{Low: entry, High: entry})
	} else if p.depth == 0 {
		return ranges
	}
	if s := p.at(first); s != nil && p.die.Tag == dwarf.TagSubprogram && s.body.At[asm.Cold] == s.body.Range(asm.Hot).End {
		p.cuts = append(p.cuts, cut{p.depth, s.body.At[asm.Cold]}) // each fragment has a symbol
	}
	if at := holding(ranges, entry); keepsEntry && at >= 0 && ranges[at].Low != entry {
		p.cuts = append(p.cuts, cut{p.depth, entry})
	}
	for _, c := range p.cuts {
		if at := holding(ranges, c.address); at >= 0 && ranges[at].Low != c.address {
			ranges = slices.Insert(ranges, at, ranges[at])
			ranges[at].High, ranges[at+1].Low = c.address, c.address
		}
	}
	if at := holding(ranges, entry); at > 0 {
		r := ranges[at]
		copy(ranges[1:], ranges[:at])
		ranges[0] = r
	}
	return ranges
}

func holding(ranges []dwarf.Range, address uint64) int {
	return slices.IndexFunc(ranges, func(r dwarf.Range) bool { return r.Contains(address) })
}
