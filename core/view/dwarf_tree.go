package view

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// DIETreeRequest asks for the DIEs that show in a tree of which some are open.
type DIETreeRequest struct {
	// Open lists DIEs by their Row. One within a closed DIE stays hidden.
	Open []int `json:"open,omitempty"`
	// From is the id of a DIE. With it, the page starts there, and the reply's offset tells where that is.
	From string `json:"from,omitempty"`
	Page
}

// DIETree lists the roots of the units, and the children of what is open.
func DIETree(p *program.Program, request *DIETreeRequest) (_ *List[DIE], err error) {
	defer work.Catch(&err)()
	type key string
	o, open := p.DWARF().Outline(), slices.Compact(slices.Sorted(slices.Values(request.Open)))
	if len(open) > 0 && (open[0] < 0 || open[len(open)-1] >= o.Len()) {
		return nil, fmt.Errorf("the rows to open run from %d to %d, and there are %d", open[0], open[len(open)-1], o.Len())
	}
	rows := program.Remember(p, key(fmt.Sprint(open)), func() []uint32 {
		rows, shown := slices.Clone(rootRows(p)), map[int]bool{-1: true}
		for _, row := range open {
			if shown[row] = shown[o.Parent(row)]; shown[row] {
				_, depth := o.At(row)
				rows = o.AppendShallow(rows, row+1, o.End(row), depth+1)
			}
		}
		slices.Sort(rows)
		return rows
	})
	page := request.Page
	if request.From != "" {
		row, err := findDIE(p.DWARF(), request.From)
		if err != nil {
			return nil, err
		}
		at, _ := slices.BinarySearch(rows, uint32(row))
		page.Offset = uint(at)
	}
	return listDIEs(p, page, rows), nil
}

func rootRows(p *program.Program) []uint32 {
	type key struct{}
	return program.Remember(p, key{}, func() []uint32 {
		o := p.DWARF().Outline()
		return o.AppendShallow(nil, 0, o.Len(), 0)
	})
}
