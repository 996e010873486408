package view

import (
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
	Unit    string `json:"unit,omitempty" placeholder:"OFFSET" help:"Only the line table of the unit that contains the DIE at this offset."`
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

// Lines lists the rows of the line tables.
func Lines(p *program.Program, request *LinesRequest) (_ *List[LineRow], err error) {
	defer work.Catch(&err)()
	d := p.DWARF()
	var key struct{ only *dwarf.Unit }
	if request.Unit != "" {
		row, err := findDIE(d, request.Unit)
		if err != nil {
			return nil, err
		}
		die, _ := d.Outline().At(row)
		key.only = die.Unit.Primary()
	}
	x := program.Remember(p, key, func() *dwarf.LineIndex {
		if key.only != nil {
			return dwarf.NewLineIndex([]*dwarf.Unit{key.only}, p.Env)
		}
		d.Prefetch(dwarf.Info, dwarf.Line, dwarf.Str, dwarf.Abbrevs)
		return dwarf.NewLineIndex(d.LineOwners(), p.Env)
	})
	total, each := x.Total, x.Each
	if request.LineFilter != (LineFilter{Unit: request.Unit}) {
		query := dwarf.LineQuery{Source: request.Source, Line: request.Line}
		if query.Address, err = debugAddress(p, request.Address); err != nil {
			return nil, err
		}
		matches := program.Remember(p, request.LineFilter, func() []uint32 { return x.Matching(query, p.Env) })
		total, each = len(matches), func(from, to int, visit func(int, *dwarf.LineTable, *dwarf.Rows)) {
			eachRun(matches[from:to], func(from, to int) { x.Each(from, to, visit) })
		}
	}
	list := newList(request.Page, total, func(from, to int, yield func(*LineRow)) {
		var paths dwarf.PathCache
		var row LineRow
		each(from, to, func(_ int, table *dwarf.LineTable, r *dwarf.Rows) {
			row = LineRow{Hex(table.Offset), table.Unit.Info().Name, d.Address(r.Address), paths.Get(table, r.File), r.Line, r.Column,
				r.Discriminator, r.IsStmt, r.BasicBlock, r.PrologueEnd, r.EpilogueBegin, r.EndSequence, r.Dead}
			yield(&row)
		})
	})
	noteDebug(&list.Problems, d)
	list.Note(x.Damage...)
	return list, nil
}
