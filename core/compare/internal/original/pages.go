package original

import (
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/isa"
)

// PageUse is an instruction such as ADRP, and one that adds the low bits to the page that it has formed. Both are indexes.
type PageUse struct{ Page, Low int32 }

// pageUses is found once for a function, and only if it is asked for.
type pageUses struct {
	found bool
	all   []PageUse
	isLow []bool
	// seen[block] is the last search that entered the block, and with which registers.
	seen    []visit
	pending []position
	effects isa.Effects
}

type visit struct {
	page      int32
	registers uint64
}

type position struct {
	block, from int32
	registers   uint64
}

// CompletesPage reports whether an instruction is the Low of some use.
func (b *Body) CompletesPage(i int32) bool { return len(b.PageUses()) > 0 && b.pages.isLow[i] }

// PageUses returns all the uses in the function.
func (b *Body) PageUses() []PageUse {
	u, g := &b.pages, b.Graph
	if u.found {
		return u.all
	}
	u.found, u.all, u.isLow, u.seen = true, u.all[:0], Resize(u.isLow, len(g.Instructions)), Resize(u.seen, len(g.Blocks))
	clear(u.isLow)
	clear(u.seen)
	for i := range int32(len(g.Instructions)) {
		if in := &g.Instructions[i]; in.Use == isa.Page && b.blockAt[i] != image.None {
			b.files.Machine.Effects(b.BytesOf(i), in.Address, &u.effects)
			u.pending = append(u.pending[:0], position{b.blockAt[i], i + 1, 1 << u.effects.Steps()[0].Value})
			b.followPage(i)
		}
	}
	return u.all
}

// followPage goes forwards from a Page for as long as some register holds its result.
func (b *Body) followPage(page int32) {
	u := &b.pages
	for len(u.pending) > 0 && b.Fuel > 0 {
		at := u.pending[len(u.pending)-1]
		u.pending = u.pending[:len(u.pending)-1]
		block := &b.Graph.Blocks[at.block]
		for i := at.from; i <= block.Last && at.registers != 0; i++ {
			if base, ok := b.files.Machine.LowPart(b.BytesOf(i)); ok && at.registers>>base&1 != 0 {
				u.all, u.isLow[i] = append(u.all, PageUse{Page: page, Low: i}), true
			}
			at.registers = b.holdersAfter(i, at.registers)
			b.Fuel--
		}
		for _, edge := range b.Graph.Edges(block) {
			seen := &u.seen[edge.To]
			if seen.page != page+1 {
				*seen = visit{page: page + 1}
			}
			if fresh := at.registers &^ seen.registers; fresh != 0 {
				seen.registers |= fresh
				u.pending = append(u.pending, position{edge.To, b.Graph.Blocks[edge.To].First, fresh})
			}
		}
	}
}

// holdersAfter returns the registers that hold a value after an instruction, given those that did before.
func (b *Body) holdersAfter(i int32, registers uint64) uint64 {
	in, e := &b.Graph.Instructions[i], &b.pages.effects
	if in.Flow.IsCall() { // Compiled code reads a register after a call only if the callee keeps it, or returns a value in it.
		return registers &^ b.files.Convention.Results
	}
	b.files.Machine.Effects(b.BytesOf(i), in.Address, e)
	for _, s := range e.Steps() {
		switch {
		case s.Operation == isa.Store || s.Operation == isa.Compare || s.Operation == isa.Transfer:
		case s.Operation == isa.Extend && s.Size == 8 && registers>>s.Base&1 != 0:
			registers |= 1 << s.Value
		default:
			registers &^= 1 << s.Value
		}
	}
	return registers &^ e.Clobbers
}
