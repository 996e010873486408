package view

import (
	abi "debug/elf"
	"fmt"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/isa"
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
		describer, holders := newRelocDescriber(p, request.Naming), holderFinder{program: p, naming: request.Naming}
		chosen.Each(from, to, func(r *reloc.Relocation) {
			x := p.Relocations().Explain(r)
			row := Explanation{
				Formula: x.Formula, Terms: []Term{}, Worked: x.Worked, Field: x.Field, Before: x.Before, After: x.After,
				Holder: holders.describe(r), Remarks: append([]string{}, x.Remarks...),
			}
			describer.fill(&row.Relocation, r)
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

// holderFinder describes what lies at a place. It keeps one function's instructions, which the next rows will want.
type holderFinder struct {
	program *program.Program
	naming  Naming

	function     *flow.Function
	instructions []heldInstruction
}

type heldInstruction struct {
	start, end uint64
	text       string
}

func (h *holderFinder) describe(r *reloc.Relocation) string {
	f, s := h.program.ELF, r.Section
	switch {
	case s == nil || r.Offset >= s.Size():
		return "nothing: the place is outside every section that it could be in"
	case s.IsCode() && s.IsLoaded() && h.program.CanDecode() == nil:
		if text, ok := h.instructionAt(r.Addr()); ok {
			return text
		}
	}
	if cover, ok := f.SymbolIndex().Find(r.Addr()); ok && s.IsLoaded() {
		table := f.SymbolIndex().Table
		if symbol := table.At(cover.Index); symbol.Size > 0 {
			kind := "data object"
			if symbol.Type() == abi.STT_FUNC {
				kind = "function"
			}
			return fmt.Sprintf("%s %s, %d bytes at %s in %s", kind, h.naming.spell(table.Name(&symbol)), symbol.Size, f.Address(cover.Addr),
				s.Label)
		}
	}
	return "unnamed bytes of " + s.Label
}

func (h *holderFinder) instructionAt(addr uint64) (string, bool) {
	f, _ := h.program.Code().At(addr)
	if f == nil {
		return "", false
	}
	if f != h.function {
		h.function, h.instructions = f, h.instructions[:0]
		listing := disasm.ListFunction(h.program.Code(), f)
		newLister(h.program, isa.ATT, h.naming).each(listing, 0, listing.Rows, func(row *Instruction, at, _ uint64) {
			h.instructions = append(h.instructions,
				heldInstruction{at, at + uint64(len(row.Bytes)), row.Address.String() + ": " + row.Text})
		})
		sort.Slice(h.instructions, func(i, j int) bool { return h.instructions[i].start < h.instructions[j].start })
	}
	at := sort.Search(len(h.instructions), func(i int) bool { return h.instructions[i].end > addr })
	if at == len(h.instructions) {
		return "", false
	}
	return h.instructions[at].text, true
}
