package program

import (
	abi "debug/elf"
	"fmt"
	"sort"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// NewLister returns a maker of rows of disassembly, for one thread. CanDecode must have returned nil.
func (p *Program) NewLister(syntax isa.Syntax, demangle bool) *disasm.Lister {
	type dialect struct {
		printer isa.Printer
		syntax  isa.Syntax
	}
	printer := p.Code().Arch.(isa.Printer)
	spellers := Pool(p, dialect{printer, syntax}, func() *disasm.Speller { return disasm.NewSpeller(printer, syntax) })
	return disasm.NewLister(p.NamedCode(), p.Relocations(), spellers, demangle)
}

// Holders describes what lies at the places of relocations, for one thread. It keeps one function's instructions,
// which the next relocations will want.
type Holders struct {
	program   *Program
	demangles bool

	function     *flow.Function
	instructions []heldInstruction
}

// NewHolders decodes nothing yet.
func (p *Program) NewHolders(demangle bool) *Holders {
	return &Holders{program: p, demangles: demangle}
}

type heldInstruction struct {
	start, end uint64
	text       string
}

// Describe gives the instruction, or else the symbol, that holds a relocation's place.
func (h *Holders) Describe(r *reloc.Relocation) string {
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
			name := table.Name(&symbol)
			if h.demangles {
				name = elf.Demangle(name)
			}
			return fmt.Sprintf("%s %s, %d bytes at %s in %s", kind, name, symbol.Size, f.Address(cover.Addr), s.Label)
		}
	}
	return "unnamed bytes of " + s.Label
}

func (h *Holders) instructionAt(addr uint64) (string, bool) {
	f, _ := h.program.Code().At(addr)
	if f == nil {
		return "", false
	}
	if f != h.function {
		h.function, h.instructions = f, h.instructions[:0]
		listing := disasm.ListFunction(h.program.Code(), f)
		h.program.NewLister(isa.ATT, h.demangles).Each(listing, 0, listing.Rows, func(row *disasm.Row) {
			h.instructions = append(h.instructions,
				heldInstruction{row.At, row.At + uint64(len(row.Bytes)), row.Address().String() + ": " + row.Text})
		})
		sort.Slice(h.instructions, func(i, j int) bool { return h.instructions[i].start < h.instructions[j].start })
	}
	at := sort.Search(len(h.instructions), func(i int) bool { return h.instructions[i].end > addr })
	if at == len(h.instructions) {
		return "", false
	}
	return h.instructions[at].text, true
}
