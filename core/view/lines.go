package view

import (
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// LinesRequest asks for the rows of the line tables, in file order.
type LinesRequest struct {
	LineFilter
	Page
}

// LineFilter narrows the list of rows.
type LineFilter struct {
	Unit    string `json:"unit,omitempty" placeholder:"OFFSET" help:"Only the table of the unit that holds this DIE."`
	Source  string `json:"source,omitempty" placeholder:"TEXT" help:"Only rows whose source path contains this."`
	Line    uint   `json:"line,omitempty" placeholder:"N" help:"Only rows for this line."`
	Address string `json:"address,omitempty" placeholder:"ADDRESS" help:"Only the row that covers this address."`
}

// LineRow is a row of a line table.
type LineRow struct {
	// Table is the table's offset in .debug_line, and Unit the name of its unit.
	Table         Hex         `json:"table"`
	Unit          string      `json:"unit"`
	Address       elf.Address `json:"address"`
	File          string      `json:"file"`
	Line          uint32      `json:"line"`
	Column        uint32      `json:"column"`
	Discriminator uint32      `json:"discriminator,omitempty"`
	Statement     bool        `json:"statement,omitempty"`
	BasicBlock    bool        `json:"basicBlock,omitempty"`
	PrologueEnd   bool        `json:"prologueEnd,omitempty"`
	EpilogueBegin bool        `json:"epilogueBegin,omitempty"`
	EndSequence   bool        `json:"endSequence,omitempty"`
	// Dead marks a row of code that the linker discarded.
	Dead bool `json:"dead,omitempty"`
}

// lineIndex keeps the state of the line programs every so many rows, so that any page is a short run away.
type lineIndex struct {
	marks  []lineMark
	total  int
	damage []error
}

type lineMark struct {
	table *dwarf.LineTable
	// rows stands at the first of count rows.
	rows       dwarf.Rows
	row, count int
}

const rowsPerLineMark = 512

type lineIndexKey struct{ only *dwarf.Unit }

func indexLines(p *program.Program, only *dwarf.Unit) *lineIndex {
	units := []*dwarf.Unit{only}
	if only == nil {
		units = p.DWARF().LineOwners()
	}
	parts, damage := make([][]lineMark, len(units)), make([]error, len(units))
	p.Env.Each("indexing lines", len(units), func(_, i int) { parts[i], damage[i] = markLines(units[i]) })
	x := &lineIndex{marks: slices.Concat(parts...), damage: damage}
	for i := range x.marks {
		x.marks[i].row, x.total = x.total, x.total+x.marks[i].count
	}
	return x
}

func markLines(u *dwarf.Unit) (marks []lineMark, err error) {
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

func (x *lineIndex) each(from, to int, visit func(row int, table *dwarf.LineTable, rows *dwarf.Rows)) {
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

// pathCache spares most rows the joining of their path.
type pathCache struct {
	table  *dwarf.LineTable
	number uint32
	path   string
}

func (c *pathCache) get(table *dwarf.LineTable, number uint32) string {
	if c.table != table || c.number != number {
		c.table, c.number = table, number
		c.path, _ = table.Path(uint64(number))
	}
	return c.path
}

func (x *lineIndex) matching(p *program.Program, filter LineFilter, address uint64) []uint32 {
	return selectRows(p.Env, x.total, func(from, to int, matches []uint32) []uint32 {
		var paths pathCache
		x.each(from, to, func(row int, table *dwarf.LineTable, rows *dwarf.Rows) {
			if rows.EndSequence || filter.Line != 0 && uint(rows.Line) != filter.Line {
				return
			}
			if next := *rows; filter.Address != "" && (rows.Dead || rows.Address > address || !next.Next() || next.Address <= address) {
				return
			}
			if strings.Contains(paths.get(table, rows.File), filter.Source) {
				matches = append(matches, uint32(row))
			}
		})
		return matches
	})
}

// Lines lists the rows of the line tables.
func Lines(p *program.Program, request *LinesRequest) (_ *List[LineRow], err error) {
	defer work.Catch(&err)()
	d := p.DWARF()
	var key lineIndexKey
	if request.Unit != "" {
		row, err := findDIE(d, request.Unit)
		if err != nil {
			return nil, err
		}
		die, _ := d.Outline().At(row)
		key.only = die.Unit.Primary()
	}
	x := program.Remember(p, key, func() *lineIndex { return indexLines(p, key.only) })
	total, each := x.total, x.each
	if request.LineFilter != (LineFilter{Unit: request.Unit}) {
		address, err := p.ELF.ParseAddress(request.Address)
		if err != nil && request.Address != "" {
			return nil, err
		}
		matches := program.Remember(p, request.LineFilter, func() []uint32 { return x.matching(p, request.LineFilter, d.FromFlat(address)) })
		total, each = len(matches), func(from, to int, visit func(int, *dwarf.LineTable, *dwarf.Rows)) {
			eachRun(matches[from:to], func(from, to int) { x.each(from, to, visit) })
		}
	}
	list := NewList(request.Page, total, func(from, to int, yield func(*LineRow)) {
		var paths pathCache
		var row LineRow
		each(from, to, func(_ int, table *dwarf.LineTable, r *dwarf.Rows) {
			row = LineRow{Hex(table.Offset), table.Unit.Info().Name, d.Address(r.Address), paths.get(table, r.File), r.Line, r.Column,
				r.Discriminator, r.IsStmt, r.BasicBlock, r.PrologueEnd, r.EpilogueBegin, r.EndSequence, r.Dead}
			yield(&row)
		})
	})
	noteDebug(&list.Problems, d)
	list.Note(x.damage...)
	return list, nil
}
