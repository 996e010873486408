package dwarfrules

import (
	"github.com/elfwright/elfwright/core/dwarf"
)

// scope is a DIE whose descendants are being walked.
type scope struct {
	die   dwarf.DIE
	depth int
	// code is the ranges of holder, the nearest enclosing DIE that has any. If the linker discarded that code, it discarded
	// that of all the children too.
	code       rangeSet
	holder     dwarf.DIE
	dead       bool
	inFunction bool
	// bits is the size of a struct or union, if sized.
	bits  uint64
	sized bool
	// The heights of the inspector's stacks: ranges before the scope's own, and claims before its children's.
	ranges, claims int
}

var noScope scope

func (in *inspector) parent() *scope {
	if len(in.scopes) == 0 {
		return &noScope
	}
	return &in.scopes[len(in.scopes)-1]
}

func (in *inspector) openScope(depth int, hasCode bool) {
	s := *in.parent()
	s.die, s.depth, s.ranges = in.die, depth, len(in.ranges)
	s.inFunction = s.inFunction || in.die.Tag == dwarf.TagSubprogram
	s.bits, s.sized = in.facts.byteSize.Constant()
	s.bits *= 8
	if hasCode {
		in.checkCode(&s)
	}
	s.claims = len(in.claims)
	in.scopes = append(in.scopes, s)
}

func (in *inspector) closeScopes(depth int) {
	for n := len(in.scopes); n > 0 && in.scopes[n-1].depth >= depth; n-- {
		s := &in.scopes[n-1]
		if claims := in.claims[s.claims:]; len(claims) > 1 {
			eachOverlap(claims, in.reportOverlap)
		}
		in.scopes, in.ranges, in.claims = in.scopes[:n-1], in.ranges[:s.ranges], in.claims[:s.claims]
	}
}

func (in *inspector) reportOverlap(earlier, later claim) {
	switch {
	case in.language == dwarf.Rust && earlier.Range == later.Range && earlier.die.Name() == later.die.Name():
		// The state of an async function lists an argument twice: as it was captured, and as a variable that lives across an await.
	case later.die.Tag == dwarf.TagMember && earlier.die.Tag == dwarf.TagMember:
		in.about(memberOverlap, later.die, "it starts at %v, and %v ends at %v", bitPosition(later.Low), mention(earlier.die),
			bitPosition(earlier.High))
	case earlier.Range != later.Range:
		in.about(in.unlessGo(scopeOverlap), later.die, "%v overlaps %v of %v", in.span(later.Range), in.span(earlier.Range),
			mention(earlier.die))
	}
}

// readRanges pushes the current DIE's ranges, and returns them.
func (in *inspector) readRanges() (_ []dwarf.Range, ok bool) {
	start, f := len(in.ranges), &in.facts
	if f.ranges.Form == 0 {
		r, err := in.Span(f.low, f.high)
		in.ranges = append(in.ranges, r)
		return in.ranges[start:], err == nil && (len(in.scopes) > 0 || !in.awaitsLinker(r))
	}
	if !in.IsList(f.ranges) {
		return nil, false
	}
	var err error
	in.ranges, err = in.RangeList(f.ranges, in.ranges)
	if isDamage(err) {
		in.faultInTable(badList, dwarf.AttrRanges, err)
	}
	return in.ranges[start:], err == nil
}

// checkCode compares the current DIE's ranges with each other and with its parent's, and puts them in s.
func (in *inspector) checkCode(s *scope) {
	ranges, ok := in.readRanges()
	isFunction := in.die.Tag == dwarf.TagSubprogram
	if !ok || s.dead && !isFunction {
		s.code, s.holder = nil, dwarf.DIE{}
		return
	}
	dead := false
	for i := range ranges {
		r := &ranges[i]
		if in.isBelowCode(*r) && !in.hasTombstone && in.comparesAddresses {
			in.fault(belowCode, "its range is %v, and code starts at %v", in.span(*r), in.elf.Address(in.File.FirstCode))
		}
		// A linker may resolve a reference to discarded code to its addend alone. That can be as high as the address of live
		// code, but then it lies in a discarded range of the unit.
		r.Dead = r.Dead || r.Low < in.deadEnd && !in.code.covers(*r)
		if dead = dead || r.Dead; !r.Dead && r.High < r.Low {
			in.fault(invertedRange, "its range %v ends before it starts", in.span(*r))
		}
	}
	ranges = sortLive(ranges)
	if in.comparesAddresses {
		in.compareRanges(ranges, s)
	}
	s.code, s.holder, s.dead = dwarf.Merged(ranges), in.die, dead && len(ranges) == 0
	if s.depth == 0 {
		s.holder, s.dead = dwarf.DIE{}, false
	}
}

func (in *inspector) compareRanges(ranges []dwarf.Range, s *scope) {
	for i, r := range ranges {
		if i > 0 && r.Low < ranges[i-1].High && r != ranges[i-1] && !in.mayBeDead(ranges[i-1].Low) {
			in.fault(selfOverlap, "its ranges %v and %v overlap", in.span(ranges[i-1]), in.span(r))
		}
		switch {
		case in.mayBeDead(r.Low):
		case s.depth == 0:
			if !in.executable.covers(r) && !in.hasUnrelaxedSize(in.unit) {
				in.fault(outsideSection, "its range %v is not within a code section", in.span(r))
			}
		case in.die.Tag == dwarf.TagSubprogram:
			in.checkFunction(r, ranges)
		case s.holder.Valid() && !s.code.covers(r):
			in.fault(outsideParent, "its range %v is not within those of %v", in.span(r), mention(s.holder))
		case len(in.scopes) > 0 && (i == 0 || r.Low >= ranges[i-1].High):
			in.claims = append(in.claims, claim{r, in.die})
		}
	}
}

// mayBeDead covers firmware, in which discarded code and real code both start at 0.
func (c *checker) mayBeDead(address uint64) bool { return c.codeAtZero && address <= 1 }
