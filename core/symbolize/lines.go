package symbolize

import (
	"sort"
	"sync/atomic"
	"unsafe"

	"github.com/elfwright/elfwright/core/dwarf"
)

// lines is a unit's line table, ready for searching.
type lines struct {
	table *dwarf.LineTable
	// paths keeps each file's path once it has been joined.
	paths     []atomic.Pointer[string]
	sequences []sequence
	spans     spans
	damage    error
}

// sequence is a run of code. Its rows are decoded again at each search from
// the nearest mark, which takes a fraction of the memory that keeping them would.
type sequence struct {
	dwarf.Range
	marks []mark
}

// mark is a row, and the offset from which the line program goes on after it.
type mark struct {
	row  dwarf.Row
	next dwarf.LineOffset
	// following counts the rows up to the next mark.
	following int
}

// A search decodes at most so many rows, and so many bytes.
const rowsPerMark, bytesPerMark = 16, 1024

func (u *unit) readLines() *lines {
	l := &lines{}
	if l.table, l.damage = u.LineTable(); l.table == nil {
		return l
	}
	l.paths = make([]atomic.Pointer[string], len(l.table.Files))
	c := claims{doubtsZero: true, sizeAtZero: u.sizeAtZero}
	// Most rows take over two bytes, so the marks seldom outgrow this.
	marks := make([]mark, 0, (l.table.End-l.table.Offset)/(2*rowsPerMark))
	total := 0
	rows := l.table.Rows()
	for rows.Next() {
		if !rows.EndSequence {
			if last := len(marks) - 1; last < 0 || marks[last].following == rowsPerMark || rows.Pos()-marks[last].next > bytesPerMark {
				marks = append(marks, mark{rows.Row, rows.Pos(), 0})
			} else {
				marks[last].following++
			}
			continue
		}
		if len(marks) > 0 && !rows.Dead {
			s := sequence{dwarf.Range{Low: marks[0].row.Address, High: rows.Address}, marks}
			// Of the sequences of folded functions the last wins, as the last of their entries does.
			c.add(len(l.sequences), s.Range)
			l.sequences, total = append(l.sequences, s), total+len(marks)
		}
		marks = marks[len(marks):]
	}
	u.File.Budget.Need("a line table", uint64(total)*uint64(unsafe.Sizeof(mark{})))
	l.spans, l.damage = c.resolve(), rows.Err()
	return l
}

// at returns the last row at or before an address.
func (l *lines) at(address uint64) (Position, bool) {
	i, ok := l.spans.find(address)
	if !ok {
		return Position{}, false
	}
	marks := l.sequences[i].marks
	from := marks[sort.Search(len(marks)-1, func(i int) bool { return marks[i+1].row.Address > address })]
	row, rows := from.row, l.table.RowsFrom(from.next)
	for rows.Row = row; from.following > 0 && rows.Next() && rows.Address <= address; from.following-- {
		row = rows.Row
	}
	return Position{l.path(uint64(row.File)), row.Line, row.Column, row.Discriminator}, true
}

func (l *lines) path(file uint64) string {
	if l.table == nil || !l.table.HasFile(file) {
		return ""
	}
	kept := &l.paths[file-l.table.FirstFile()]
	if path := kept.Load(); path != nil {
		return *path
	}
	path, _ := l.table.Path(file)
	kept.Store(&path)
	return path
}

// callSite is where an inlined function was called from.
func (l *lines) callSite(inlined dwarf.DIE) (p Position) {
	var buffer [16]dwarf.Value
	values, _ := inlined.Values(buffer[:0])
	for _, v := range values {
		switch v.Attr {
		case dwarf.AttrCallFile:
			p.File = l.path(v.Raw)
		case dwarf.AttrCallLine:
			p.Line = uint32(v.Raw)
		case dwarf.AttrCallColumn:
			p.Column = uint32(v.Raw)
		case dwarf.AttrGNUDiscriminator:
			p.Discriminator = uint32(v.Raw)
		}
	}
	return p
}
