package compare

import (
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
)

// keptWords goes by the relocations that the linker has left in the original. The stored words are believed, not their symbols.
func (c *comparison) keptWords() []link {
	tables := slices.DeleteFunc(slices.Clone(c.old.Relocations().OfKind(reloc.Kept)), func(t *reloc.Table) bool { return !isProgramData(t.Target) })
	count := 0
	for _, table := range tables {
		count += table.Len()
	}
	found := make([]link, 0, count)
	for _, table := range tables {
		found = c.appendKeptWords(found, table)
	}
	return found
}

func (c *comparison) appendKeptWords(found []link, table *reloc.Table) []link {
	var previous link
	machine := c.old.Relocations().Machine
	// named holds the addresses that code forms, from the last word on.
	var named []uint64
	for i := range table.Len() {
		entry := table.Entry(i)
		kind := machine.Type(entry.Type, false)
		if field := kind.Field; field == nil || field.Size < distanceSize || len(field.Parts) > 0 || kind.Operand.IsTLS() || kind.Operand.IsSlot() {
			continue
		}
		l := link{at: entry.Offset, size: kind.Field.Size, via: viaSlot}
		switch {
		case kind.Origin == reloc.FromPlace && c.machine != nil:
			// No relocation says what a distance is measured from. We guess the start of its run, or the last word in that which code names.
			if l.base, l.via, l.guessed = l.at, viaTable, true; previous.at+uint64(previous.size) != l.at {
				first, _ := slices.BinarySearch(c.code.Addressed(), l.at)
				named = c.code.Addressed()[first:]
			} else if named = dropBelow(named, l.at); len(named) == 0 || named[0] != l.at {
				l.base = previous.base
			}
			previous = l
		case kind.Origin != reloc.Absolute || !c.hasAbsolutes || c.isFilled(l.at):
			continue
		case isCalledByLoader(table.Target):
			l.via = viaLoader
		}
		was, _ := c.old.number(l.at, l.size, l.guessed)
		is, _ := c.new.number(l.at, l.size, l.guessed)
		if l.old, l.new = l.base+was, l.base+is; c.isInCode(l.old) && !(l.guessed && c.mayBeImpossible(&l)) {
			found = append(found, l)
		}
	}
	return found
}

// baseOf guesses what a distance is measured from, which no relocation says: the start of its run, or the last word in that which code names.
func dropBelow(sorted []uint64, address uint64) []uint64 {
	for len(sorted) > 0 && sorted[0] < address {
		sorted = sorted[1:]
	}
	return sorted
}

// mayBeImpossible reports whether an entry of a table may be for a case that cannot
// happen. That leads to where one function's code ends, and so to where another's starts.
func (c *comparison) mayBeImpossible(l *link) bool {
	if _, part := c.code.At(l.old); part != nil && part.Start != l.old {
		return false
	}
	before, _ := c.code.At(l.old - 1)
	return len(c.emptyParts[l.old]) > 0 || before != nil && l.new == l.old
}

// collectWords finds the pointers that no relocation gives away, in a file that is loaded at a fixed address.
func (c *comparison) collectWords() {
	if !c.hasAbsolutes {
		return
	}
	size := uint64(c.old.ELF.WordSize)
	for _, s := range c.old.ELF.Loaded() {
		if !isProgramData(s) || len(c.old.Relocations().For(s)) > 0 {
			continue
		}
		for slot := elf.AlignUp(s.Addr, size); slot+size <= s.End() && s.HasBytes(); slot += size {
			was, _ := c.old.number(slot, uint8(size), false)
			if !c.isInCode(was) {
				continue
			} else if _, isFilled := c.old.Relocations().DynamicAt(slot); isFilled {
				continue
			}
			l := link{old: was, at: slot, size: uint8(size), via: viaSlot}
			if l.new, _ = c.new.number(slot, l.size, false); isCalledByLoader(s) {
				l.via = viaLoader
			} else {
				l.guessed = l.new == l.old && !reloc.IsGOT(s)
			}
			c.pointers = append(c.pointers, l)
		}
	}
}
