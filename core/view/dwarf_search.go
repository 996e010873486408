package view

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/program"
)

// dieSearch is a filter with its texts parsed.
type dieSearch struct {
	dwarf.Query
	p *program.Program
}

func newDIESearch(p *program.Program, filter DIEFilter) (_ *dieSearch, err error) {
	query := dwarf.Query{
		Name: strings.TrimSpace(filter.Name), Search: filter.Search, Levels: filter.Levels, Parents: filter.Parents, Follow: filter.Follow,
	}
	if filter.Tag != "" {
		var ok bool
		if query.Tag, ok = dwarf.ParseTag(filter.Tag); !ok {
			return nil, fmt.Errorf("no tag is named %q", filter.Tag)
		}
	}
	if filter.DIE != "" {
		row, err := findDIE(p.DWARF(), filter.DIE)
		if err != nil {
			return nil, err
		}
		query.Row = &row
	}
	if query.Address, err = debugAddress(p, filter.Address); query.Address != nil {
		query.SymbolStart = *query.Address
		if cover, ok := p.DWARF().Holder.ELF.SymbolIndex().Find(*query.Address); ok {
			query.SymbolStart = cover.Addr
		}
	}
	return &dieSearch{query, p}, err
}

func (s *dieSearch) rows() []uint32 { return s.p.DWARF().Outline().Search(s.Query, s.p.Env) }

// debugAddress parses an address, and returns it as the file's DWARF has it. It returns nil for an empty text.
func debugAddress(p *program.Program, text string) (*uint64, error) {
	if text == "" {
		return nil, nil
	}
	address, err := p.ELF.ParseAddress(text)
	if err != nil {
		return nil, err
	}
	return new(p.DWARF().FromFlat(address)), nil
}
