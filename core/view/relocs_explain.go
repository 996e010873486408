package view

import (
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/work"
)

// Explanation is a relocation, worked out.
type Explanation struct {
	Relocation Relocation `json:"relocation"`
	// Formula uses the letters of Terms; Worked has their values. Both are empty for a type that is not computed.
	Formula string `json:"formula"`
	Terms   []Term `json:"terms"`
	Worked  string `json:"worked"`
	// Field says which bits are written, and which values fit.
	Field string `json:"field"`
	// Before is the field's bytes in the file; After is them with the value in, if that is known.
	Before HexBytes `json:"before"`
	After  HexBytes `json:"after"`
	// Holder is the instruction or the data object at the place.
	Holder  string   `json:"holder"`
	Remarks []string `json:"remarks"`
	// RELR is the word of a RELR table that stands for the slot.
	RELR *RELRWord `json:"relr,omitempty"`
}

// Term is one letter of a formula. Value is empty where the file does not give it.
type Term struct {
	Letter  string `json:"letter"`
	Value   string `json:"value"`
	Meaning string `json:"meaning"`
}

// RELRWord is an address or a bitmap. Bit is the slot's bit in a bitmap, from 1, and otherwise 0.
type RELRWord struct {
	Index int `json:"index"`
	Value Hex `json:"value"`
	Bit   int `json:"bit"`
}

// ExplainRelocs works out the relocations that pass a filter.
func ExplainRelocs(p *program.Program, request *RelocsRequest) (_ *List[Explanation], err error) {
	defer work.Catch(&err)()
	chosen, err := sortedRelocations(p, request)
	if err != nil {
		return nil, err
	}
	list := newList(request.Page, chosen.Count(), func(from, to int, yield func(*Explanation)) {
		names, holders := naming.NewRelocations(p.ELF, request.Demangle), p.NewHolders(request.Demangle)
		chosen.Each(from, to, func(r *reloc.Relocation) {
			x := p.Relocations().Explain(r)
			row := Explanation{
				Formula: x.Formula, Terms: []Term{}, Worked: x.Worked, Field: x.Field, Before: x.Before, After: x.After,
				Holder: holders.Describe(r), Remarks: append([]string{}, x.Remarks...),
			}
			row.Relocation.fill(p.ELF, r, names)
			for _, t := range x.Terms {
				term := Term{Letter: t.Letter, Meaning: t.Meaning}
				if t.Known {
					term.Value = t.Text()
				}
				row.Terms = append(row.Terms, term)
			}
			if r.Table.Format == reloc.RELR {
				w := r.Table.RELRWord(r.Index)
				row.RELR = &RELRWord{w.Index, Hex(w.Value), w.Bit}
			}
			yield(&row)
		})
	})
	noteRelocationDamage(&list.Problems, p, chosen.Tables)
	return list, nil
}
