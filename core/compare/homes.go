package compare

import (
	"bytes"
	"slices"
	"strings"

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

func (c *comparison) findHomes() {
	c.homes, c.sameCode = make([]home, len(c.code.Functions)), true
	for i := range c.code.Functions {
		f, h := &c.code.Functions[i], &c.homes[i]
		h.entry = f.Entry()
		h.intact = !slices.ContainsFunc(f.Parts, func(p flow.Part) bool { return !bytes.Equal(c.old.bytes(p.Range), c.new.bytes(p.Range)) })
	}
	if c.machine != nil {
		c.pairSymbols()
	}
	for i := range c.homes {
		h, entry := &c.homes[i], c.code.Functions[i].Entry()
		if !h.intact && c.machine != nil {
			c.followPatch(&c.code.Functions[i], h)
		}
		h.gone = (!h.intact || h.entry != entry) && c.isVoid(c.new, h.entry) && !c.isVoid(c.old, entry)
		c.sameCode = c.sameCode && h.intact && h.entry == entry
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
func (c *comparison) findEmptyParts() {
	symbols := c.old.ELF.Symbols()
	c.emptyParts = map[uint64][]string{}
	eachFunctionSymbol(symbols, func(s *elf.Symbol) {
		if s.Size == 0 {
			if function, _, isCold := strings.Cut(symbols.Name(s), ".cold"); isCold {
				c.emptyParts[s.Value] = append(c.emptyParts[s.Value], function)
			}
		}
	})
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
	before, after := c.old.ELF.Symbols(), c.new.ELF.Symbols()
	if before.Len() == 0 || after.Len() == 0 {
		before, after = c.old.ELF.DynamicSymbols(), c.new.ELF.DynamicSymbols()
	}
	// Only names that are at a new address are hashed, since most functions of a large program stay.
	moved := map[string][]uint64{}
	stays := make([]bool, len(c.homes))
	eachFunctionSymbol(after, func(s *elf.Symbol) {
		name := after.Name(s)
		if f, _ := c.code.At(s.Value); f != nil && f.Entry() == s.Value && (f.Parts[0].Name == name || slices.Contains(c.code.Aliases(f), name)) {
			stays[f.Index] = true
		} else {
			moved[name] = append(moved[name], s.Value)
		}
	})
	if len(moved) == 0 {
		return
	}
	claimants := map[string][]int{}
	eachFunctionSymbol(before, func(s *elf.Symbol) {
		if f, _ := c.code.At(s.Value); f != nil && f.Entry() == s.Value && !stays[f.Index] {
			claimants[before.Name(s)] = append(claimants[before.Name(s)], f.Index)
		}
	})
	eachFunctionSymbol(before, func(s *elf.Symbol) {
		f, _ := c.code.At(s.Value)
		if f == nil || f.Entry() != s.Value || stays[f.Index] || c.homes[f.Index].named {
			return
		}
		name := before.Name(s)
		if entries, rivals := moved[name], claimants[name]; len(entries) == len(rivals) && len(rivals) <= maxNamesakes {
			c.homes[f.Index].entry, c.homes[f.Index].named = entries[slices.Index(rivals, f.Index)], len(rivals) == 1
		}
	})
}

// maxNamesakes bounds the local functions of one name that are paired by order. Further ones are found by their references.
const maxNamesakes = 4096

func eachFunctionSymbol(symbols *elf.SymbolTable, yield func(*elf.Symbol)) {
	var s elf.Symbol
	for i := range symbols.Len() {
		if s = symbols.At(i); s.Section != nil && s.Section.IsCode() && (s.IsFunction() || s.Type() == 0 && !elf.IsMarker(symbols.Name(&s))) {
			yield(&s)
		}
	}
}

// maxHops bounds a chain of jumps and no-ops. A longer one is taken for a loop.
const maxHops = 256

// isIdle reports whether an instruction does nothing. Pads for indirect branches are checked where those arrive.
func isIdle(in *isa.Instruction) bool {
	return in.Flow == isa.Next && in.Marks.Has(isa.Padding|isa.CallPad|isa.JumpPad) && !in.Marks.Has(isa.Signs)
}

// hop returns where control goes from a no-op, a jump or a veneer.
func (c *comparison) hop(m *image, address uint64) (next uint64, isJump, ok bool) {
	code := m.code(address)
	if len(code) == 0 {
		return 0, false, false
	}
	switch in := c.machine.Decode(code, address); {
	case isIdle(&in):
		return address + uint64(in.Len), false, true
	case in.Flow == isa.Jump:
		return in.Target, true, true
	}
	veneer := c.machine.Idiom(code, address)
	ok = veneer.Use == isa.Destination
	return veneer.Target, ok, ok
}

// jumpAt returns the target of the jump or veneer that follows any no-ops.
func (c *comparison) jumpAt(m *image, address uint64) (uint64, bool) {
	for range maxHops {
		next, isJump, ok := c.hop(m, address)
		if !ok || isJump {
			return next, ok
		}
		address = next
	}
	return 0, false
}

// settle returns the first instruction from an address that does anything.
func (c *comparison) settle(m *image, address uint64) uint64 {
	for range maxHops {
		next, _, ok := c.hop(m, address)
		if !ok {
			break
		}
		address = next
	}
	return address
}

// meets reports whether two addresses of the output come to the same instruction with nothing done.
func (c *comparison) meets(a, b uint64) bool {
	return a == b || c.machine != nil && c.settle(c.new, a) == c.settle(c.new, b)
}

// isHome reports whether an address of the output is a function's body, or the old entry that jumps there.
func (c *comparison) isHome(f *flow.Function, address uint64) bool {
	h := &c.homes[f.Index]
	return !h.gone && (address == h.entry || h.forwards && address == f.Entry())
}

// reaches reports whether a call of new does what a call of old did, if functions are at
// their homes. Either side may pass through veneers, and functions that only jump.
func (c *comparison) reaches(old, new uint64) bool {
	for range maxHops {
		f, _ := c.code.At(old)
		if f == nil || f.Entry() != old {
			return false
		} else if c.isHome(f, new) || !c.homes[f.Index].gone && c.meets(new, c.homes[f.Index].entry) {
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
