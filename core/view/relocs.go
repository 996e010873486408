package view

import (
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/work"
)

// RelocsRequest asks for relocations, table by table.
type RelocsRequest struct {
	RelocFilter
	Sort string `json:"sort,omitempty" placeholder:"KEY" help:"Order by table (the default), place, target, type or symbol."`
	Naming
	Page
}

// Relocation is a row of the list of relocations.
type Relocation struct {
	Table  string       `json:"table"`
	Format reloc.Format `json:"format"`
	Kind   reloc.Kind   `json:"kind"`
	Index  int          `json:"index"`
	// Offset is r_offset, as the table stores it.
	Offset Hex `json:"offset"`
	// Address is the place; Place names it by the function, object or section around it.
	Address elf.Address  `json:"address"`
	Place   elf.Location `json:"place"`
	Type    string       `json:"type"`
	// Symbol is empty for symbol 0.
	Symbol  string `json:"symbol"`
	Version string `json:"version,omitempty"`
	// Addend is null where it is unknown.
	Addend *SignedHex `json:"addend"`
	// Target is what the relocation refers to; TargetAddress is null if that is not in this file.
	Target        elf.Location `json:"target"`
	TargetAddress *elf.Address `json:"targetAddress"`

	addend        SignedHex
	targetAddress elf.Address
}

// Relocs lists relocations.
func Relocs(p *program.Program, request *RelocsRequest) (_ *List[Relocation], err error) {
	defer work.Catch(&err)()
	chosen, err := sortedRelocations(p, request)
	if err != nil {
		return nil, err
	}
	if request.Limit == 0 && !chosen.Filtered {
		p.Relocations().Prepare()
	}
	list := newList(request.Page, chosen.Count(), func(from, to int, yield func(*Relocation)) {
		names := naming.NewRelocations(p.ELF, request.Demangle)
		var row Relocation
		chosen.Each(from, to, func(r *reloc.Relocation) {
			row.fill(p.ELF, r, names)
			yield(&row)
		})
	})
	noteRelocationDamage(&list.Problems, p, chosen.Tables)
	return list, nil
}

func noteRelocationDamage(problems *Problems, p *program.Program, tables []*reloc.Table) {
	noteHeaders(problems, p.ELF)
	problems.Note(p.ELF.Dynamic().Damage...)
	problems.Note(p.Relocations().Unrecognised()...)
	for _, t := range tables {
		if problems.Note(t.Damage()); t.Symbols() != nil {
			problems.Note(t.Symbols().Damage...)
		}
	}
	if len(p.Relocations().Tables) == 0 {
		problems.Notef("the file has no relocations")
	}
}

func (row *Relocation) fill(file *elf.File, r *reloc.Relocation, names *naming.Relocations) {
	row.Table, row.Format, row.Kind, row.Index = r.Table.Section.Label, r.Table.Format, r.Table.Kind, r.Index
	row.Offset, row.Address, row.Place, row.Type = Hex(r.Entry.Offset), r.Place(), names.Place(r), r.Type.Name
	row.Symbol, row.Version = names.Symbol(r)
	if row.Addend = nil; r.HasAddend {
		row.addend, row.Addend = SignedHex(r.Addend), &row.addend
	}
	target, addr, inFile := names.Target(r)
	if row.Target, row.TargetAddress = target, nil; inFile {
		row.targetAddress, row.TargetAddress = file.Address(addr), &row.targetAddress
	}
}

// RelocCountsRequest asks how many relocations of each type each table has.
type RelocCountsRequest struct {
	RelocFilter
}

// RelocCounts is the census of relocations.
type RelocCounts struct {
	Total  int          `json:"total"`
	Tables []TableCount `json:"tables"`
	// Types sums the tables, most frequent first.
	Types []TypeCount `json:"types"`
	Problems
}

// TableCount is the census of one table.
type TableCount struct {
	Table  string       `json:"table"`
	Format reloc.Format `json:"format"`
	Kind   reloc.Kind   `json:"kind"`
	Count  int          `json:"count"`
	Types  []TypeCount  `json:"types"`
}

// TypeCount is the number of relocations of one type.
type TypeCount struct {
	Type  string `json:"type"`
	Count int    `json:"count"`
}

// CountRelocs counts the relocations that pass a filter, by table and by type.
func CountRelocs(p *program.Program, request *RelocCountsRequest) (_ *RelocCounts, err error) {
	defer work.Catch(&err)()
	chosen, err := chooseRelocations(p, request.RelocFilter)
	if err != nil {
		return nil, err
	}
	reply := &RelocCounts{Total: chosen.Count(), Tables: []TableCount{}, Types: []TypeCount{}}
	var table *reloc.Table
	chosen.Each(0, chosen.Count(), func(r *reloc.Relocation) {
		if r.Table != table {
			table = r.Table
			reply.Tables = append(reply.Tables, TableCount{Table: table.Section.Label, Format: table.Format, Kind: table.Kind})
		}
		last := &reply.Tables[len(reply.Tables)-1]
		last.Count++
		last.Types = countType(last.Types, r.Type.Name, 1)
	})
	byCount := func(a, b TypeCount) int { return b.Count - a.Count }
	for _, t := range reply.Tables {
		slices.SortStableFunc(t.Types, byCount)
		for _, c := range t.Types {
			reply.Types = countType(reply.Types, c.Type, c.Count)
		}
	}
	slices.SortStableFunc(reply.Types, byCount)
	noteRelocationDamage(&reply.Problems, p, chosen.Tables)
	return reply, nil
}

// maxTypes is more than any machine has. Past it, a damaged table's types count as one.
const maxTypes = 300

func countType(counts []TypeCount, name string, n int) []TypeCount {
	at := slices.IndexFunc(counts, func(c TypeCount) bool { return c.Type == name })
	switch {
	case at >= 0:
		counts[at].Count += n
	case len(counts) > maxTypes:
		counts[maxTypes].Type, counts[maxTypes].Count = "others", counts[maxTypes].Count+n
	default:
		counts = append(counts, TypeCount{name, n})
	}
	return counts
}
