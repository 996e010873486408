package dwarf

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/work"
)

// Query chooses the DIEs that meet every condition that is set, or the roots of the units if none is.
type Query struct {
	// Name is a whole name, qualified name or linkage name, and Search a part of a name or linkage name.
	Name, Search string
	Tag          Tag
	Row          *int
	// Address chooses the scopes that contain it, and a variable that starts either there or at SymbolStart.
	Address     *uint64
	SymbolStart uint64
	// Levels is how many levels of the tree come with each: 1 is no children, and 0 is all.
	Levels uint
	// Parents adds the DIEs that enclose each, and Follow those that each refers to.
	Parents, Follow bool
}

type search struct {
	Query
	outline *Outline
}

// Search returns, in order, the rows that a query asks for.
func (o *Outline) Search(query Query, env work.Env) (rows []uint32) {
	s := &search{query, o}
	chosen := s.choose(env)
	if s.Follow {
		chosen = s.withReferences(chosen)
	}
	// The scopes at an address enclose each other, so by default they come without their other children.
	levels := int(min(s.Levels, 1<<30))
	if s.Address != nil && levels == 0 {
		levels = 1
	}
	rows = s.withDescendants(chosen, levels)
	if s.Parents {
		rows = append(rows, s.ancestors(chosen)...)
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// withDescendants adds the rows that are fewer than some levels below a chosen one. 0 levels are all.
func (s *search) withDescendants(chosen []uint32, levels int) (rows []uint32) {
	if levels == 1 {
		return slices.Clone(chosen)
	}
	var open []int // the depths of the chosen rows around the current one
	for len(chosen) > 0 {
		s.outline.Each(int(chosen[0]), s.outline.End(int(chosen[0])), func(row int, w *Walker) {
			for len(open) > 0 && open[len(open)-1] >= w.Depth {
				open = open[:len(open)-1]
			}
			if len(chosen) > 0 && int(chosen[0]) == row {
				open, chosen = append(open, w.Depth), chosen[1:]
			}
			if levels == 0 || w.Depth-open[len(open)-1] < levels {
				rows = append(rows, uint32(row))
			}
		})
	}
	return rows
}

func (s *search) choose(env work.Env) []uint32 {
	scan := func(from, to int, matches []uint32) []uint32 {
		var ranges []Range
		s.outline.Each(from, to, func(row int, w *Walker) {
			if (s.Tag == 0 || w.Tag == s.Tag) && s.matchesName(row, w.DIE) && (s.Address == nil || s.isAtAddress(w.DIE, &ranges)) {
				matches = append(matches, uint32(row))
			}
		})
		return matches
	}
	switch {
	case s.Row != nil:
		return scan(*s.Row, *s.Row+1, nil)
	case s.Name == "" && s.Search == "" && s.Tag == 0 && s.Address == nil:
		return s.outline.AppendShallow(nil, 0, s.outline.Len(), 0)
	}
	return env.Filter(s.outline.Len(), scan)
}

func (s *search) matchesName(row int, d DIE) bool {
	if s.Name == "" && s.Search == "" {
		return true
	}
	name, linkage := d.Name(), ""
	if d.Tag == TagSubprogram || d.Tag == TagVariable || d.Tag == TagInlinedSubroutine {
		linkage = d.LinkageName()
	}
	if !strings.Contains(name, s.Search) && !strings.Contains(linkage, s.Search) {
		return false
	}
	if s.Name == "" || name == s.Name || linkage == s.Name {
		return true
	}
	scope, ok := strings.CutSuffix(s.Name, name)
	return ok && name != "" && strings.HasSuffix(scope, "::") && s.isWithin(row, d, scope)
}

// isWithin reports whether the names that enclose a DIE's declaration end with a scope such as "a::b::".
func (s *search) isWithin(row int, d DIE, scope string) bool {
	if owner, _, ok := d.Inherited(AttrName); ok && owner != d {
		row, _ = s.outline.Row(owner.Unit, owner.Offset)
	}
	for scope != "" {
		var ok bool
		if scope, ok = strings.CutSuffix(scope, "::"); !ok {
			return false
		}
		if row = s.outline.Parent(row); row < 0 {
			return false
		}
		parent, depth := s.outline.At(row)
		if scope == "" {
			return depth == 0
		}
		if scope, ok = strings.CutSuffix(scope, parent.Name()); !ok || depth == 0 {
			return false
		}
	}
	return true
}

func (s *search) isAtAddress(d DIE, ranges *[]Range) bool {
	if d.Tag == TagVariable {
		location, _ := d.Find(AttrLocation)
		address, threadLocal, ok := d.Unit.StaticLocation(d.Unit.Bytes(location))
		return ok && !threadLocal && (address == *s.Address || address == s.SymbolStart)
	}
	*ranges, _ = d.Ranges((*ranges)[:0])
	return slices.ContainsFunc(*ranges, func(r Range) bool { return r.Contains(*s.Address) })
}

// withReferences adds the DIEs that the chosen ones refer to, and so on from those.
func (s *search) withReferences(chosen []uint32) []uint32 {
	all, seen := slices.Clone(chosen), map[uint32]bool{}
	for _, row := range all {
		seen[row] = true
	}
	var values []Value
	for i := 0; i < len(all); i++ {
		d, _ := s.outline.At(int(all[i]))
		values, _ = d.Values(values)
		for _, v := range values {
			if v.Form.Class() != ClassReference || v.Attr == AttrSibling {
				continue
			}
			if target, err := d.Unit.Reference(v); err == nil {
				if row, ok := s.outline.Row(target.Unit, target.Offset); ok && !seen[uint32(row)] {
					all, seen[uint32(row)] = append(all, uint32(row)), true
				}
			}
		}
	}
	slices.Sort(all)
	return all
}

func (s *search) ancestors(chosen []uint32) (all []uint32) {
	seen := map[int]bool{}
	for _, row := range chosen {
		for parent := s.outline.Parent(int(row)); parent >= 0 && !seen[parent]; parent = s.outline.Parent(parent) {
			all, seen[parent] = append(all, uint32(parent)), true
		}
	}
	return all
}
