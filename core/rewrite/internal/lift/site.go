package lift

import (
	"cmp"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// longestPatch is the size of a jump to any address, which a program may write over the entry of one of its own functions.
const longestPatch = 16

// describeSite says which of the old bytes may be overwritten, and whether the entry has to stay.
func describeSite(s subject) error {
	c, main := s.constraints(), s.Graph.Function.Parts[0].Range
	site := ir.Site{StaysInText: s.survey.StaysInText, Vacated: appendVacated(s.Vacated[:0], s.Graph)}
	if site.Room = uint32(site.Vacated[0].Size()); site.Vacated[0] == main {
		site.Room += paddingAfter(s, main)
	}
	trampoline := uint32(s.in.Jump.Long)
	if s.StartsWithPad(0, isa.CallPad) {
		trampoline += uint32(len(s.in.Idioms.CallPad))
	}
	site.FitsTrampoline = site.Room >= trampoline
	site.KeepsEntry = c.KeepsAddress || c.NeedsTrampoline && !site.FitsTrampoline
	if c.IsAddressTaken {
		site.Reserved = min(site.Room, longestPatch)
	}
	if s.Site = site; site.KeepsEntry && c.HasInnerSymbols {
		return errors.New("it must keep its address, and has symbols inside it")
	}
	return nil
}

// appendVacated appends the runs of each part that lie between its data and its unreachable blocks. The first starts at the entry.
func appendVacated(vacated []flow.Range, g *flow.Graph) []flow.Range {
	kept := slices.Clip(g.Data)
	for i := range g.Blocks {
		if g.Blocks[i].Roles.Has(flow.Unreachable) {
			kept = append(kept, g.Blocks[i].Range)
		}
	}
	if len(kept) > 1 {
		kept = slices.SortedFunc(slices.Values(kept), func(x, y flow.Range) int { return cmp.Compare(x.Start, y.Start) })
	}
	for _, part := range g.Function.Parts {
		rest := part.Range
		first, _ := slices.BinarySearchFunc(kept, rest.Start, func(r flow.Range, start uint64) int { return cmp.Compare(r.End, start+1) })
		for _, r := range kept[first:] {
			if r.Start >= rest.End {
				break
			} else if r.Start > rest.Start {
				vacated = append(vacated, flow.Range{Start: rest.Start, End: r.Start})
			}
			rest.Start = max(rest.Start, r.End)
		}
		if rest.Start < rest.End {
			vacated = append(vacated, rest)
		}
	}
	return vacated
}

// paddingAfter measures the no-ops or breakpoints that follow a part. Zeros do not count, since they may start a table of constants.
func paddingAfter(s subject, part flow.Range) (size uint32) {
	const most = 64
	limit := min(part.End+most, s.in.NextPart(part.End), s.in.ELF.SectionAt(part.Start).End())
	if limit <= part.End || len(s.in.Code.DataIn(flow.Range{Start: part.End, End: limit})) > 0 {
		return 0
	}
	for text := s.in.Code.Bytes(flow.Range{Start: part.End, End: limit}); len(text) > 0; {
		in := s.in.Machine.Decode(text, 0)
		if !in.Marks.Has(isa.Padding) || in.Flow != isa.Next && !in.Marks.Has(isa.Resumes) {
			break
		}
		text, size = text[in.Len:], size+uint32(in.Len)
	}
	return size
}
