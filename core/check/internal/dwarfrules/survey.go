package dwarfrules

import (
	"bytes"

	"github.com/elfwright/elfwright/core/dwarf"
)

// piece is a run of whole definitions, within nothing but namespaces. Pieces
// let threads share a huge unit, and keep each call short for V8.
type piece struct {
	unit       *unit
	start, end dwarf.DIEOffset
	depth      int
}

const pieceSize = 64 << 10

// pendingSibling is a DW_AT_sibling that the walk has yet to reach.
type pendingSibling struct {
	die    dwarf.DIE
	depth  int
	target dwarf.DIEOffset
}

// survey is the first walk of a unit. It skips the attributes, marks where DIEs start, and checks the tree.
type survey struct {
	reporter
	walker          dwarf.Walker
	pendingSiblings []pendingSibling
	// outer is the depth down to which only the root and namespaces are open.
	outer int
}

func (r reporter) survey() {
	s := survey{reporter: r, walker: r.Walk()}
	for more := s.walker.Next(); more; {
		more = s.cutPiece()
	}
	r.surveyed = r.End
	end, open := s.walker.Rest()
	if err := s.walker.Err(); err != nil {
		r.surveyed = end
		if !r.hasBadAbbreviations() {
			r.at(orUnknown(unreadableDIE, err), r.Offset, "%v", err)
		}
		return
	}
	s.checkSiblings(end, open)
	if open > 0 {
		r.at(treeShape, r.Offset, "the unit ends at %#x with %d lists of children unterminated", r.End, open)
	} else if rest := r.data[end:r.End]; len(bytes.TrimLeft(rest, "\x00")) > 0 && r.dies > 0 {
		r.at(rootDIE, end, "%d bytes follow the end of the root DIE's tree", len(rest))
	}
}

// isBelowCode is true of a discarded range that does not start at one of the usual tombstone values.
func (u *unit) isBelowCode(r dwarf.Range) bool { return r.Low > 1 && r.Low < u.File.FirstCode }

func (u *unit) hasBadAbbreviations() bool { return u.Abbrevs().Err != nil }

// cutPiece walks one piece from the current DIE, and reports whether another follows.
func (s *survey) cutPiece() (more bool) {
	w, u := &s.walker, s.unit
	p := piece{u, w.Offset, u.End, w.Depth}
	for more = true; more; more = w.Next() {
		if w.Depth <= s.outer {
			if w.Offset-p.start >= pieceSize {
				p.end = w.Offset
				break
			}
			if s.outer = w.Depth; w.Depth == 0 || w.Tag == dwarf.TagNamespace || w.Tag == dwarf.TagModule {
				s.outer++
			}
		}
		u.starts.set(w.Offset - u.Offset)
		u.dies++
		if n := len(s.pendingSiblings); n > 0 && s.pendingSiblings[n-1].depth >= w.Depth {
			s.checkSiblings(w.Offset, w.Depth)
		}
		if w.HasSibling {
			v, _ := w.Find(dwarf.AttrSibling)
			if target, ok := u.LocalReference(v); ok {
				s.pendingSiblings = append(s.pendingSiblings, pendingSibling{w.DIE, w.Depth, target})
			}
		}
	}
	u.pieces = append(u.pieces, p)
	return more
}

// checkSiblings checks the DW_AT_sibling of the DIEs that ended before an offset. Each list of children that ended took one null byte.
func (s *survey) checkSiblings(offset dwarf.DIEOffset, depth int) {
	for n := len(s.pendingSiblings); n > 0 && s.pendingSiblings[n-1].depth >= depth; n-- {
		p := s.pendingSiblings[n-1]
		if want := offset - dwarf.DIEOffset(p.depth-depth); p.target != want {
			s.about(badSibling, p.die, "DW_AT_sibling is %#x, but its descendants end at %#x", p.target, want)
		}
		s.pendingSiblings = s.pendingSiblings[:n-1]
	}
}

var rootTags = [...]dwarf.Tag{
	dwarf.UnitCompile: dwarf.TagCompileUnit, dwarf.UnitTypes: dwarf.TagTypeUnit,
	dwarf.UnitPartial: dwarf.TagPartialUnit, dwarf.UnitSkeleton: dwarf.TagSkeletonUnit,
	dwarf.UnitSplitCompile: dwarf.TagCompileUnit, dwarf.UnitSplitTypes: dwarf.TagTypeUnit,
}

// checkRoot follows the survey.
func (r reporter) checkRoot() {
	root, err := r.Root()
	if err != nil {
		if r.surveyed == r.End {
			r.at(orUnknown(rootDIE, err), r.Offset, "the unit has no root DIE: %v", err)
		}
		return
	}
	if want := rootTags[r.Type]; root.Tag != want && (r.Version >= 5 || root.Tag != dwarf.TagPartialUnit) {
		r.about(rootDIE, root, "a %v unit must start with %v", r.Type, want)
	}
	if r.Type == dwarf.UnitSkeleton && r.Info().DWOName == "" {
		r.about(rootDIE, root, "the skeleton has no DW_AT_dwo_name")
	}
	if r.IsTypeUnit() {
		if d, err := r.entryAt(r.TypeDIE); isDamage(err) {
			r.at(badReference, r.Offset, "the header's type offset: %v", err)
		} else if err == nil && !isType(d.Tag) {
			r.at(referenceTag, r.Offset, "the header's type offset reaches %v", mention(d))
		}
	}
	for _, s := range []dwarf.Section{dwarf.StrOffsets, dwarf.Addr, dwarf.RngLists, dwarf.LocLists} {
		if err := r.TableError(s); err != nil {
			r.hasBadTable = true
			r.about(badTable, root, "%v", err)
		}
	}
}

// checkStringOffsets covers the entries that no attribute uses, once for each table.
func (r reporter) checkStringOffsets(limit uint64) {
	r.soundStrings = r.TableLength(dwarf.StrOffsets)
	for at, offset := range r.StringOffsets() {
		if uint64(offset) >= limit {
			r.soundStrings = 0
			_, err := r.File.StringAt(dwarf.Str, offset)
			r.inSection(badString, dwarf.StrOffsets, at, "%v", err)
		}
	}
}

// summarise notes what the root says, and its ranges or its skeleton's. Their faults are found with those of other DIEs.
func (c *checker) summarise(u *unit) {
	u.producer, u.language = producerName(u.Info().Producer), u.Language()
	root, err := u.Primary().Root()
	if err != nil {
		return
	}
	ranges, err := root.Ranges(nil)
	if len(ranges) == 1 && c.awaitsLinker(ranges[0]) {
		return
	}
	u.hasCode = err == nil && len(ranges) > 0
	for _, r := range ranges {
		u.hasTombstone = u.hasTombstone || r.Dead && !u.isBelowCode(r)
		if r.Dead && r.Low < u.File.FirstCode {
			u.deadEnd = max(u.deadEnd, r.High)
		}
	}
	u.code = dwarf.Merged(sortLive(ranges))
}

// awaitsLinker reports whether an object's range runs from one empty section to another.
// Free Pascal names two such sections so that the linker sorts the unit's code between them.
func (c *checker) awaitsLinker(r dwarf.Range) bool {
	low, high := c.elf.Address(r.Low).Section, c.elf.Address(r.High).Section
	return low != nil && high != nil && low != high && low.StoredSize+high.StoredSize == 0
}
