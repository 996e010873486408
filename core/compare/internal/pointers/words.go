package pointers

import (
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
)

// keptWords goes by the relocations that the linker has left in the original. It believes the stored words, and not the symbols.
func (c *collector) keptWords() []image.Reference {
	tables := slices.DeleteFunc(c.Old.Relocations().OfKind(reloc.Kept), func(t *reloc.Table) bool { return !image.IsProgramData(t.Target) })
	count := 0
	for _, table := range tables {
		count += table.Len()
	}
	found := make([]image.Reference, 0, count)
	for _, table := range tables {
		found = c.appendKeptWords(found, table)
	}
	return found
}

func (c *collector) appendKeptWords(found []image.Reference, table *reloc.Table) []image.Reference {
	var previous image.Reference
	machine := c.Old.Relocations().Machine
	// named holds the addresses that code forms, from the last word on.
	var named []uint64
	for i := range table.Len() {
		entry := table.Entry(i)
		kind := machine.Type(entry.Type, false)
		field := kind.Field
		if field == nil || field.Size < 4 || len(field.Parts) > 0 || kind.Operand.IsTLS() || kind.Operand.IsSlot() {
			continue
		}
		l := image.Reference{At: entry.Offset, Size: kind.Field.Size, Kind: image.BySlot}
		switch {
		case kind.Origin == reloc.FromPlace && c.Machine != nil:
			// No relocation says what a distance is measured from. We guess the last word
			// that code takes the address of, in the same run of distances, or else the first of the run.
			if l.Base, l.Kind, l.Guessed = l.At, image.ByTable, true; previous.At+uint64(previous.Size) != l.At {
				first, _ := slices.BinarySearch(c.Code.Addressed(), l.At)
				named = c.Code.Addressed()[first:]
			} else if named = dropBelow(named, l.At); len(named) == 0 || named[0] != l.At {
				l.Base = previous.Base
			}
			previous = l
		case kind.Origin != reloc.Absolute || !c.HasAbsolutes || c.Old.IsFilled(l.At):
			continue
		case image.HoldsInitialisers(table.Target):
			l.Kind = image.ByLoader
		}
		was, _ := c.Old.Number(l.At, l.Size, l.Guessed)
		is, _ := c.New.Number(l.At, l.Size, l.Guessed)
		if l.Old, l.New = l.Base+was, l.Base+is; c.IsInCode(l.Old) && !(l.Guessed && c.mayBeImpossible(&l)) {
			found = append(found, l)
		}
	}
	return found
}

func dropBelow(sorted []uint64, address uint64) []uint64 {
	for len(sorted) > 0 && sorted[0] < address {
		sorted = sorted[1:]
	}
	return sorted
}

// mayBeImpossible reports whether an entry of a jump table may be for a case that cannot happen.
// Compilers point such an entry at the end of the function, which may be the start of the next.
func (c *collector) mayBeImpossible(l *image.Reference) bool {
	if _, part := c.Code.At(l.Old); part != nil && part.Start != l.Old {
		return false
	}
	before, _ := c.Code.At(l.Old - 1)
	return len(c.EmptyParts[l.Old]) > 0 || before != nil && l.New == l.Old
}

// collectWords finds the pointers that no relocation gives away, in a file that is loaded at a fixed address.
func (c *collector) collectWords() {
	if !c.HasAbsolutes {
		return
	}
	size := uint64(c.Old.ELF.WordSize)
	for _, s := range c.Old.ELF.Loaded() {
		if !image.IsProgramData(s) || len(c.Old.Relocations().For(s)) > 0 {
			continue
		}
		end := s.Addr + uint64(len(c.Old.Bytes(image.Span(s.Addr, s.StoredSize)))) // A damaged header may claim far more.
		for slot := elf.AlignUp(s.Addr, size); slot < end && end-slot >= size && s.HasBytes(); slot += size {
			was, _ := c.Old.Number(slot, uint8(size), false)
			if !c.IsInCode(was) {
				continue
			} else if _, isFilled := c.Old.Relocations().DynamicAt(slot); isFilled {
				continue
			}
			l := image.Reference{Old: was, At: slot, Size: uint8(size), Kind: image.BySlot}
			if l.New, _ = c.New.Number(slot, l.Size, false); image.HoldsInitialisers(s) {
				l.Kind = image.ByLoader
			} else {
				l.Guessed = l.New == l.Old && !reloc.IsGOT(s)
			}
			c.found = append(c.found, l)
		}
	}
}
