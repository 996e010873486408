package compare

import (
	"bytes"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// home is where a function of the original is taken to be in the output. Its walk puts that to the test.
type home struct {
	entry uint64
	// named means that a symbol with a unique name says so.
	named bool
	// intact means that the bytes at the old place are as they were.
	intact bool
	// forwards means that the old entry jumps to the new.
	forwards bool
	// gone means that there is no code at entry.
	gone bool
}

func (c *comparison) findIntact(from, to int) {
	for i := from; i < to; i++ {
		c.homes[i].intact = !slices.ContainsFunc(c.code.Functions[i].Parts, func(p flow.Part) bool { return !bytes.Equal(c.old.bytes(p.Range), c.new.bytes(p.Range)) })
	}
}

// settleHomes follows pairSymbols and findIntact.
func (c *comparison) settleHomes(from, to int) {
	for i := from; i < to; i++ {
		h, entry := &c.homes[i], c.code.Functions[i].Entry()
		if !h.intact && c.machine != nil {
			c.followPatch(&c.code.Functions[i], h)
		}
		h.gone = (!h.intact || h.entry != entry) && c.isVoid(c.new, h.entry) && !c.isVoid(c.old, entry)
	}
}

// isVoid reports whether an address holds a trap, or no code at all.
func (c *comparison) isVoid(m *image, address uint64) bool {
	if c.machine == nil {
		return false
	}
	code := m.code(c.settle(m, address))
	return len(code) == 0 || c.machine.Decode(code, address).Flow >= isa.Trap || bytes.HasPrefix(code, make([]byte, 4))
}

// findEmptyParts finds the cold parts that hold no code, and so share their address with whatever follows.
func findEmptyParts(symbols *elf.SymbolTable) map[uint64][]string {
	parts := map[uint64][]string{}
	eachFunctionSymbol(symbols, func(s *elf.Symbol) {
		if symbols.IsEmptyPart(s) {
			parts[s.Value] = append(parts[s.Value], elf.SplitFrom(symbols.Name(s)))
		}
	})
	return parts
}

// followPatch looks for a jump that has been put at a function's old entry.
func (c *comparison) followPatch(f *flow.Function, h *home) {
	if body, isJump := c.jumpAt(c.new, f.Entry()); isJump && h.entry == f.Entry() && !f.Parts[0].Contains(body) {
		if _, wasJump := c.jumpAt(c.old, f.Entry()); !wasJump || c.old.loadAt(body) == nil && c.new.fde(body) != nil && c.new.fde(f.Entry()) == nil {
			h.entry, h.named = body, false
		}
	}
	h.forwards = h.entry != f.Entry() && c.meets(f.Entry(), h.entry)
}

// pairSymbols pairs function symbols by name, and those of one name in their order.
func (c *comparison) pairSymbols() {
	for i := range c.homes {
		c.homes[i].entry = c.code.Functions[i].Entry()
	}
	if c.machine == nil {
		return
	}
	before, after := c.old.ELF.Symbols(), c.new.ELF.Symbols()
	if before.Len() == 0 || after.Len() == 0 {
		before, after = c.old.ELF.DynamicSymbols(), c.new.ELF.DynamicSymbols()
	}
	// Only names that are at a new address are hashed, since most functions of a large program may stay.
	moved := make([]movedSymbol, 0, min(after.Len(), 2*len(c.homes)))
	stays := make([]bool, len(c.homes))
	eachFunctionSymbol(after, func(s *elf.Symbol) {
		name := after.Name(s)
		if f := c.code.Starting(s.Value); f != none && hasName(c.code, &c.code.Functions[f], name) {
			stays[f] = true
		} else {
			moved = append(moved, movedSymbol{name: name, entry: s.Value, count: 1, claimant: none})
		}
	})
	first := chain(moved)
	eachFunctionSymbol(before, func(s *elf.Symbol) {
		if f := c.code.Starting(s.Value); f != none && !stays[f] {
			if i, ok := first[before.Name(s)]; ok {
				moved[i].claim(moved, f)
			}
		}
	})
	for i := range moved {
		if m := &moved[i]; m.claimant != none && moved[m.first].claims == moved[m.first].count && !c.homes[m.claimant].named {
			c.homes[m.claimant].entry, c.homes[m.claimant].named = m.entry, moved[m.first].count == 1
		}
	}
}

func hasName(code *flow.Code, f *flow.Function, name string) bool {
	return f.Parts[0].Name == name || slices.Contains(code.Aliases(f), name)
}

// movedSymbol is a symbol of the output. Those of one name form a chain, whose first counts them and the claims on them.
type movedSymbol struct {
	name          string
	entry         uint64
	claimant      int
	first, next   int32
	count, claims int32
	// cursor is, in the first of a chain, the member that was last added or claimed.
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

// claim gives a function the next symbol of a chain, which is a ring.
func (first *movedSymbol) claim(moved []movedSymbol, function int) {
	first.cursor = moved[first.cursor].next
	moved[first.cursor].claimant = function
	first.claims++
}

func eachFunctionSymbol(symbols *elf.SymbolTable, yield func(*elf.Symbol)) {
	var s elf.Symbol
	for i := range symbols.Len() {
		if symbols.Read(i, &s); s.Section != nil && s.Section.IsCode() && (s.IsFunction() || s.Type() == 0 && !elf.IsMarker(symbols.Name(&s))) {
			yield(&s)
		}
	}
}

// isHome reports whether an address of the output is a function's body, or the old entry that jumps there.
func (c *comparison) isHome(f *flow.Function, address uint64) bool {
	h := &c.homes[f.Index]
	return !h.gone && (address == h.entry || h.forwards && address == f.Entry())
}

// reaches reports whether a call of now does what a call of old did, if functions are at
// their homes. Either side may pass through veneers, and functions that only jump.
func (c *comparison) reaches(old, now uint64) bool {
	for range maxHops {
		f := c.code.Starting(old)
		if f == none {
			return false
		} else if h := &c.homes[f]; !h.gone && (now == h.entry || h.forwards && now == old || c.meets(now, h.entry)) {
			return true
		}
		var isJump bool
		if c.machine == nil {
			break
		} else if old, isJump = c.jumpAt(c.old, old); !isJump {
			break
		}
	}
	return false
}
