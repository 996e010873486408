package pairing

import (
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
)

// pairSymbols pairs function symbols by name, and those of one name in their order.
func (p *Pairs) pairSymbols() {
	before, after := p.Old.ELF.Symbols(), p.New.ELF.Symbols()
	if before.Len() == 0 || after.Len() == 0 {
		before, after = p.Old.ELF.DynamicSymbols(), p.New.ELF.DynamicSymbols()
	}
	// Only names that are at a new address are hashed, since most functions of a large program may stay.
	moved := make([]movedSymbol, 0, min(after.Len(), 2*len(p.Counterparts)))
	stays := make([]bool, len(p.Counterparts))
	image.EachCodeSymbol(after, func(s *elf.Symbol) {
		name := after.Name(s)
		if f := p.Code.Starting(s.Value); f != image.None && p.hasName(&p.Code.Functions[f], name) {
			stays[f] = true
		} else {
			moved = append(moved, movedSymbol{name: name, entry: s.Value, count: 1, claimant: image.None})
		}
	})
	first := chain(moved)
	image.EachCodeSymbol(before, func(s *elf.Symbol) {
		if f := p.Code.Starting(s.Value); f != image.None && !stays[f] {
			if i, ok := first[before.Name(s)]; ok {
				moved[i].claim(moved, f)
			}
		}
	})
	for _, m := range moved {
		if head := &moved[m.first]; m.claimant != image.None && head.claims == head.count && !p.Counterparts[m.claimant].Named {
			p.Counterparts[m.claimant] = Counterpart{Entry: m.entry, Named: head.count == 1}
		}
	}
}

func (p *Pairs) hasName(f *flow.Function, name string) bool {
	return f.Parts[0].Name == name || slices.Contains(p.Code.Aliases(f), name)
}

// movedSymbol is a symbol of the output. Those of one name form a ring, whose first member counts them and the claims on them.
type movedSymbol struct {
	name          string
	entry         uint64
	claimant      int
	first, next   int32
	count, claims int32
	// cursor is, in the first of a ring, the member that was last added or claimed.
	cursor int32
}

// chain links the symbols of each name, and returns the first of each.
func chain(moved []movedSymbol) map[string]int32 {
	firsts := make(map[string]int32, len(moved))
	for i := range int32(len(moved)) {
		first, isKnown := firsts[moved[i].name]
		if !isKnown {
			firsts[moved[i].name], first = i, i
		} else {
			moved[moved[first].cursor].next = i
			moved[first].count++
		}
		moved[i].first, moved[i].next, moved[first].cursor = first, first, i
	}
	return firsts
}

// claim gives a function the next symbol of a ring.
func (first *movedSymbol) claim(moved []movedSymbol, function int) {
	first.cursor = moved[first.cursor].next
	moved[first.cursor].claimant = function
	first.claims++
}
