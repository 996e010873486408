package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/program"
)

// dieSearch is a filter with its texts parsed.
type dieSearch struct {
	DIEFilter
	p       *program.Program
	outline *dwarf.Outline
	tag     dwarf.Tag
	row     int
	address uint64
}

func newDIESearch(p *program.Program, filter DIEFilter) (s *dieSearch, err error) {
	s = &dieSearch{DIEFilter: filter, p: p, outline: p.DWARF().Outline()}
	s.Name = strings.TrimSpace(s.Name)
	if s.Tag != "" {
		var ok bool
		if s.tag, ok = dwarf.ParseTag(s.Tag); !ok {
			return nil, fmt.Errorf("no tag is named %q", s.Tag)
		}
	}
	if s.DIE != "" {
		if s.row, err = findDIE(p.DWARF(), s.DIE); err != nil {
			return nil, err
		}
	}
	if s.Address != "" {
		s.address, err = p.ELF.ParseAddress(s.Address)
		s.address = p.DWARF().FromFlat(s.address)
	}
	return s, err
}

func (s *dieSearch) rows() (rows []uint32) {
	chosen := s.choose()
	if s.Follow {
		chosen = s.withReferences(chosen)
	}
	// The scopes at an address enclose each other, so by default they come without their other children.
	levels := int(min(s.Levels, 1<<30))
	if s.Address != "" && levels == 0 {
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
func (s *dieSearch) withDescendants(chosen []uint32, levels int) (rows []uint32) {
	if levels == 1 {
		return slices.Clone(chosen)
	}
	var open []int // the depths of the chosen rows around the current one
	for len(chosen) > 0 {
		s.outline.Each(int(chosen[0]), s.outline.End(int(chosen[0])), func(row int, w *dwarf.Walker) {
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

func (s *dieSearch) choose() []uint32 {
	scan := func(from, to int, matches []uint32) []uint32 {
		var ranges []dwarf.Range
		s.outline.Each(from, to, func(row int, w *dwarf.Walker) {
			if (s.tag == 0 || w.Tag == s.tag) && s.matchesName(row, w.DIE) && (s.Address == "" || s.isAtAddress(w.DIE, &ranges)) {
				matches = append(matches, uint32(row))
			}
		})
		return matches
	}
	switch {
	case s.DIE != "":
		return scan(s.row, s.row+1, nil)
	case s.Name+s.Search+s.Tag+s.Address == "":
		return rootRows(s.p)
	}
	return selectRows(s.p.Env, s.outline.Len(), scan)
}

func (s *dieSearch) matchesName(row int, d dwarf.DIE) bool {
	if s.Name == "" && s.Search == "" {
		return true
	}
	name, linkage := d.Name(), ""
	if d.Tag == dwarf.TagSubprogram || d.Tag == dwarf.TagVariable || d.Tag == dwarf.TagInlinedSubroutine {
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
func (s *dieSearch) isWithin(row int, d dwarf.DIE, scope string) bool {
	if owner, _, ok := d.Inherited(dwarf.AttrName); ok && owner != d {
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

func (s *dieSearch) isAtAddress(d dwarf.DIE, ranges *[]dwarf.Range) bool {
	if d.Tag == dwarf.TagVariable {
		location, _ := d.Find(dwarf.AttrLocation)
		address, threadLocal, ok := d.Unit.StaticLocation(d.Unit.Bytes(location))
		if cover, covered := s.p.DWARF().Holder.ELF.SymbolIndex().Find(s.address); covered && address == cover.Addr {
			address = s.address
		}
		return ok && !threadLocal && address == s.address
	}
	*ranges, _ = d.Ranges((*ranges)[:0])
	return slices.ContainsFunc(*ranges, func(r dwarf.Range) bool { return r.Contains(s.address) })
}

func (s *dieSearch) withReferences(chosen []uint32) []uint32 {
	all, seen := slices.Clone(chosen), map[uint32]bool{}
	for _, row := range all {
		seen[row] = true
	}
	var values []dwarf.Value
	for i := 0; i < len(all); i++ {
		d, _ := s.outline.At(int(all[i]))
		values, _ = d.Values(values)
		for _, v := range values {
			if v.Form.Class() != dwarf.ClassReference || v.Attr == dwarf.AttrSibling {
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

func (s *dieSearch) ancestors(chosen []uint32) (all []uint32) {
	seen := map[int]bool{}
	for _, row := range chosen {
		for parent := s.outline.Parent(int(row)); parent >= 0 && !seen[parent]; parent = s.outline.Parent(parent) {
			all, seen[parent] = append(all, uint32(parent)), true
		}
	}
	return all
}
