package debuginfo

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
)

// lineWriter writes line tables, and reuses its memory. It is for one thread.
type lineWriter struct {
	addressMap
	// rows holds the sequences that have moved code, without their ends.
	rows      []dwarf.Row
	stretches []stretch
	out       dwarf.RowWriter
	// isUnoptimised is said of the table's unit.
	isUnoptimised bool
}

// stretch is a piece of new code, and the bounds in lineWriter.rows of the sequence that described it.
type stretch struct {
	place.Piece
	first, end int32
}

// The usual shares of a line table. Starting with room for them spares the copies of growing step by step.
const bytesPerRow, bytesPerStretch = 3, 16

// table returns a unit's new line table. The header, and each sequence that has no moved code, is copied.
func (l *lineWriter) table(u *dwarf.Unit) ([]byte, error) {
	t, err := u.ReadLineTable()
	if err != nil {
		return nil, err
	}
	data, rows := u.File.Data(dwarf.Line), t.Rows()
	l.out = dwarf.RowWriter{Table: t, Program: append(l.out.Program[:0], data[t.Offset:rows.Pos()]...)}
	size := int(t.End - t.Offset)
	l.rows, l.stretches = slices.Grow(l.rows[:0], size/bytesPerRow), slices.Grow(l.stretches[:0], size/bytesPerStretch)
	start := rows.Pos()
	for first := len(l.rows); rows.Next(); {
		if !rows.EndSequence {
			l.rows = append(l.rows, rows.Row)
			continue
		}
		if !l.takeSequence(first, rows.Row) {
			l.out.Program, l.rows = append(l.out.Program, data[start:rows.Pos()]...), l.rows[:first]
		}
		start, first = rows.Pos(), len(l.rows)
	}
	if rows.Err() != nil {
		return nil, rows.Err()
	} else if len(l.stretches) == 0 {
		return data[t.Offset:t.End], nil
	}
	l.isUnoptimised = !hasLocationLists(u)
	l.writeStretches()
	t.SetLength(l.out.Program, len(l.out.Program))
	return slices.Clone(l.out.Program), nil
}

// takeSequence cuts the last rows into stretches, and reports whether they need it.
func (l *lineWriter) takeSequence(first int, end dwarf.Row) bool {
	rows := l.rows[first:]
	if len(rows) == 0 || !l.touches(dwarf.Range{Low: rows[0].Address, High: end.Address, Dead: end.Dead}) {
		return false
	}
	if byAddress := func(x, y dwarf.Row) int { return cmp.Compare(x.Address, y.Address) }; !slices.IsSortedFunc(rows, byAddress) {
		slices.SortStableFunc(rows, byAddress)
	}
	l.eachPiece(rows[0].Address, end.Address, func(p place.Piece) {
		l.stretches = append(l.stretches, stretch{p, int32(first), int32(len(l.rows))})
	})
	return true
}

// writeStretches writes a sequence for each run of new code.
func (l *lineWriter) writeStretches() {
	slices.SortFunc(l.stretches, func(x, y stretch) int {
		if x.New.Start != y.New.Start {
			return cmp.Compare(x.New.Start, y.New.Start)
		}
		return cmp.Compare(x.first, y.first)
	})
	var end uint64
	for i := range l.stretches {
		s := &l.stretches[i]
		if s.New.Start != end {
			l.out.End(end)
		}
		if end = s.New.End; s.Old.Size() > 0 {
			l.writeInstructions(s)
		} else {
			l.writeAdded(s, i+1 < len(l.stretches) && l.stretches[i+1].Old.Start == s.Old.Start)
		}
	}
	l.out.End(end)
}

// writeInstructions keeps all the rows of each address, in their order, since location views count them.
func (l *lineWriter) writeInstructions(s *stretch) {
	rows := l.rows[s.first:s.end]
	i := sort.Search(len(rows), func(i int) bool { return rows[i].Address >= s.Old.Start })
	if i == len(rows) || rows[i].Address > s.Old.Start {
		l.resume(rows[i-1], s.New.Start)
	}
	for _, row := range rows[i:] {
		if row.Address >= s.Old.End || !s.IsCopy && row.Address > s.Old.Start {
			break
		}
		row.Address += s.New.Start - s.Old.Start
		l.out.Add(row)
	}
}

// writeAdded gives added code the line of the instruction whose state it has.
func (l *lineWriter) writeAdded(s *stretch, leadsIn bool) {
	rows := l.rows[s.first:s.end]
	next := sort.Search(len(rows), func(i int) bool { return rows[i].Address > s.Old.Start })
	row, origin := rows[next-1], l.at(s.Old.Start)
	if row.Address == origin.body.Function.Entry() && l.isUnoptimised && !row.PrologueEnd {
		markPrologueEnd(rows[next:], origin.End)
	}
	switch {
	case s.New.Start == origin.body.At[asm.Hot]:
		l.out.Add(dwarf.Row{Address: s.New.Start, File: row.File, Line: row.Line, Column: row.Column, IsStmt: true})
	case leadsIn && l.out.IsOpen && row.Discriminator != 0:
		// gdb ignores a row with a discriminator that repeats a line, so it would lose the statement that follows.
	default:
		l.resume(row, s.New.Start)
	}
}

// markPrologueEnd says where a prologue ends that has added code in it. gcc leaves that to the debugger,
// which knows the usual instructions, and would now stop before the arguments are in their places.
func markPrologueEnd(rows []dwarf.Row, end uint64) {
	rows = rows[:sort.Search(len(rows), func(i int) bool { return rows[i].Address >= end })]
	if len(rows) > 0 && !slices.ContainsFunc(rows, func(r dwarf.Row) bool { return r.PrologueEnd }) {
		rows[0].PrologueEnd = true
	}
}

// hasLocationLists is how gdb tells optimised code, whose locations are right from a function's first instruction.
func hasLocationLists(u *dwarf.Unit) bool {
	return slices.ContainsFunc(u.Abbrevs().List, func(a dwarf.Abbrev) bool {
		return slices.ContainsFunc(a.Specs, func(s dwarf.Spec) bool {
			return s.Attr == dwarf.AttrLocation && u.IsList(dwarf.Value{Form: s.Form})
		})
	})
}

// resume continues a row somewhere else. No statement starts there, so that no breakpoint is set there.
func (l *lineWriter) resume(row dwarf.Row, address uint64) {
	last := &l.out.Last
	isSamePosition := last.File == row.File && last.Line == row.Line && last.Column == row.Column
	if !l.out.IsOpen || !isSamePosition || last.Discriminator != row.Discriminator {
		l.out.Add(dwarf.Row{Address: address, File: row.File, Line: row.Line, Column: row.Column, Discriminator: row.Discriminator})
	}
}

// updateLines writes each line table once, however many units share it.
func (u *update) updateLines() error {
	owners := u.file.LineOwners()
	u.lineOffsets = make(map[dwarf.LineOffset]uint64, len(owners))
	tables, damage, writers := make([][]byte, len(owners)), make([]error, len(owners)), make([]lineWriter, u.env.Workers())
	order := largestFirst(len(owners), func(i int) uint64 {
		if i+1 < len(owners) {
			return uint64(owners[i+1].Info().Lines - owners[i].Info().Lines)
		}
		return uint64(len(u.file.Data(dwarf.Line))) - uint64(owners[i].Info().Lines)
	})
	u.env.Each("updating line tables", len(owners), func(worker, job int) {
		i := order[job]
		writers[worker].addressMap = u.moves
		tables[i], damage[i] = writers[worker].table(owners[i])
		u.env.Budget.Need("the new line tables", uint64(len(tables[i])))
	})
	for i, owner := range owners {
		u.lineOffsets[owner.Info().Lines] = u.add(dwarf.Line.String(), tables[i])
	}
	return cmp.Or(damage...)
}
