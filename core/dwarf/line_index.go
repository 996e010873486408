package dwarf

import (
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/work"
)

// LineIndex keeps the state of the line programs every so many rows, so that any page is a short run away.
type LineIndex struct {
	marks []lineMark
	// Total counts the rows of all the tables.
	Total int
	// Damage has an entry for each unit, which is nil if its table is whole.
	Damage []error
}

type lineMark struct {
	table *LineTable
	// rows stands at the first of count rows.
	rows       Rows
	row, count int
}

const rowsPerLineMark = 512

// NewLineIndex runs the line programs of some units.
func NewLineIndex(units []*Unit, env work.Env) *LineIndex {
	parts, damage := make([][]lineMark, len(units)), make([]error, len(units))
	env.Each("indexing lines", len(units), func(_, i int) { parts[i], damage[i] = markLines(units[i]) })
	x := &LineIndex{marks: slices.Concat(parts...), Damage: damage}
	for i := range x.marks {
		x.marks[i].row, x.Total = x.Total, x.Total+x.marks[i].count
	}
	return x
}

func markLines(u *Unit) (marks []lineMark, err error) {
	table, err := u.LineTable()
	if table == nil {
		return nil, err
	}
	rows := table.Rows()
	for rows.Next() {
		mark := lineMark{table: table, rows: rows, count: 1}
		for mark.count < rowsPerLineMark && rows.Next() {
			mark.count++
		}
		marks = append(marks, mark)
	}
	return marks, rows.Err()
}

// Each visits a range of rows.
func (x *LineIndex) Each(from, to int, visit func(row int, table *LineTable, rows *Rows)) {
	for i := sort.Search(len(x.marks), func(i int) bool { return x.marks[i].row > from }) - 1; from < to; i++ {
		mark := x.marks[i]
		for row := mark.row; row < min(mark.row+mark.count, to); row++ {
			if row >= from {
				visit(row, mark.table, &mark.rows)
			}
			mark.rows.Next()
		}
		from = mark.row + mark.count
	}
}

// PathCache keeps a few paths that were joined from their directories and names. Inlined code makes rows switch among a few files.
type PathCache [16]struct {
	table  *LineTable
	number uint32
	path   string
}

// Get returns the path of a file of a table.
func (c *PathCache) Get(table *LineTable, number uint32) string {
	kept := &c[number%uint32(len(c))]
	if kept.table != table || kept.number != number {
		kept.table, kept.number = table, number
		kept.path, _ = table.Path(uint64(number))
	}
	return kept.path
}

// LineQuery chooses rows by what is set of: a part of their file's path, their line, and an address that they cover.
type LineQuery struct {
	Source  string
	Line    uint
	Address *uint64
}

// Matching returns the rows that meet a query, without those that end a sequence.
func (x *LineIndex) Matching(query LineQuery, env work.Env) []uint32 {
	return env.Filter(x.Total, func(from, to int, matches []uint32) []uint32 {
		var paths PathCache
		x.Each(from, to, func(row int, table *LineTable, rows *Rows) {
			if rows.EndSequence || query.Line != 0 && uint(rows.Line) != query.Line {
				return
			}
			if next, at := *rows, query.Address; at != nil && (rows.Dead || rows.Address > *at || !next.Next() || next.Address <= *at) {
				return
			}
			if strings.Contains(paths.Get(table, rows.File), query.Source) {
				matches = append(matches, uint32(row))
			}
		})
		return matches
	})
}
