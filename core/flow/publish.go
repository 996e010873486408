package flow

import (
	"cmp"
	"slices"
)

// publish gives the graph its tables and labels, and each indirect jump its verdict.
func (s *solver) publish() {
	s.publishTables()
	s.Labels = s.collectLabels()
	for _, label := range s.Labels {
		s.enter(label.Address, Labelled)
	}
	for i := range s.jumps {
		switch j, l := &s.jumps[i], &s.links[s.jumps[i].at]; {
		case j.table != none:
			l.to, l.exit = s.candidates[j.table].published, Stays
		case j.toLabels:
			l.to, l.exit = AnyLabel, Stays
		case s.isTailCall(j):
			l.exit = IndirectTailCall
		}
	}
}

// publishTables sizes each table by the final values of its jumps.
func (s *solver) publishTables() {
	if len(s.candidates) == 0 {
		return
	}
	counts := s.finalLengths()
	var order []int
	for i := range s.candidates {
		if counts[i] > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.candidates[a].Address, s.candidates[b].Address) })
	s.formed = sortLabels(s.formed)
	for k, i := range order {
		t, count := s.candidates[i].Table, counts[i]
		if k+1 < len(order) && t.SizedBy != BySymbol {
			if room := (s.candidates[order[k+1]].Address - t.Address) / uint64(t.EntrySize); room > 0 && room < uint64(count) {
				count, t.SizedBy = int(room), ByContents
			}
		}
		t.Targets = t.Targets[:count]
		t.Referrers, t.HoldsLabels = s.referrers(&t), s.holdsLabels(&t)
		for n, target := range t.Targets {
			if s.holds(target) && t.Base != 0 || target != 0 && !s.isOwnTarget(&t, target) && s.code.codeSection(target) == nil {
				s.lead(t.Address+uint64(n)*uint64(t.EntrySize), target)
			} else {
				s.enter(target, 0) // a pointer into an instruction is found with all other pointers
			}
		}
		s.candidates[i].published, s.Tables = int32(k), append(s.Tables, t)
	}
}

// finalLengths returns the length of each candidate that is in use, and sets its sizing.
func (s *solver) finalLengths() []int {
	counts := make([]int, len(s.candidates))
	for _, isFixed := range [...]bool{false, true} { // a read at a fixed place says nothing of the length, so it comes last
		for _, j := range s.jumps {
			if j.table == none || isFixed != (j.destination.bound == fixed) || isFixed && counts[j.table] > 0 {
				continue
			}
			c := &s.candidates[j.table]
			if count, sizing := s.length(c, j.destination); count > counts[j.table] || count == counts[j.table] && sizing > c.SizedBy {
				counts[j.table], c.SizedBy = count, sizing
			}
		}
	}
	if slices.ContainsFunc(s.jumps, func(j jump) bool { return j.toLabels }) {
		for i := range s.candidates {
			if c := &s.candidates[i]; counts[i] == 0 && slices.ContainsFunc(c.Targets, s.isInner) {
				if counts[i] = len(c.Targets); counts[i] == s.code.symbolLength(&c.Table) {
					c.SizedBy = BySymbol
				}
			}
		}
	}
	return counts
}

func (s *solver) referrers(t *Table) (found []uint64) {
	for _, r := range [...]Range{t.Range(), {t.Base, t.Base + 1}} {
		first, _ := slices.BinarySearchFunc(s.formed, r.Start, func(l Label, address uint64) int { return cmp.Compare(l.Address, address) })
		for ; first < len(s.formed) && r.Contains(s.formed[first].Address); first++ {
			found = append(found, s.formed[first].From)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
