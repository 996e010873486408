package symbolize

import (
	"sort"

	"github.com/elfwright/elfwright/core/dwarf"
)

// StatementPosition is Position as gdb chooses it. Of several rows at one address, addr2line takes the last;
// gdb takes the last that starts a statement, and passes over rows that have no line.
func (x *Index) StatementPosition(address uint64) (Position, bool) {
	i, ok := x.find(address)
	if !ok {
		return Position{}, false
	}
	l := x.units[i].lines()
	if i, ok = l.spans.find(address); !ok {
		return Position{}, false
	}
	// The rows of one address may lie on both sides of a mark.
	const marksBack = 4
	marks := l.sequences[i].marks
	from := marks[max(sort.Search(len(marks)-1, func(i int) bool { return marks[i+1].row.Address > address })-marksBack, 0)]
	best, rows := from.row, l.table.RowsFrom(from.next)
	for rows.Row = best; rows.Next() && !rows.EndSequence && rows.Address <= address; {
		if supersedes(rows.Row, best) {
			best = rows.Row
		}
	}
	return Position{l.path(uint64(best.File)), best.Line, best.Column, best.Discriminator}, true
}

func supersedes(row, earlier dwarf.Row) bool {
	return row.Line != 0 && (row.Address != earlier.Address || row.IsStmt || !earlier.IsStmt)
}
