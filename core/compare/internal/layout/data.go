package layout

import (
	"bytes"
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
)

// CheckData reports the bytes of data that differ, and that no pointer or jump table accounts for.
// If no function has changed, the bytes between functions count as data.
func CheckData(c *pairing.Pairs, pointers []image.Reference, tables image.Ranges, out *finding.Collector) {
	var words []flow.Range
	for i := range pointers {
		if l := &pointers[i]; l.Size != 0 && l.New != l.Old && !tables.Covers(l.At) {
			words = append(words, image.Span(l.At, uint64(l.Size)))
		}
	}
	known := image.Union(append(words, tables...))
	for _, s := range c.Old.ELF.Loaded() {
		if s.IsCode() && c.SameCode || image.IsProgramData(s) && !(s.IsTLS() && s.Type == abi.SHT_NOBITS) {
			checkSection(c.Files, s, known, out)
		}
	}
}

func checkSection(c *image.Files, s *elf.Section, known image.Ranges, out *finding.Collector) {
	const chunk = 256
	var zeros [chunk]byte
	whole, size := image.Span(s.Addr, s.StoredSize), uint64(c.Old.ELF.WordSize)
	before, after := c.Old.Bytes(whole), c.New.Bytes(whole)
	padded := func(stored []byte, at int) []byte {
		if stored = stored[min(at, len(stored)):]; len(stored) >= chunk {
			return stored[:chunk]
		}
		return append(slices.Clone(stored), zeros[len(stored):]...)
	}
	known = known.From(s.Addr)
	var next uint64
	for at := 0; at < max(len(before), len(after)); at += chunk {
		was, is := padded(before, at), padded(after, at)
		if bytes.Equal(was, is) {
			continue
		}
		for i := range was {
			address := s.Addr + uint64(at+i)
			if was[i] == is[i] || address < next {
				continue
			}
			for len(known) > 0 && known[0].End <= address {
				known = known[1:]
			}
			if len(known) > 0 && known[0].Start <= address || c.Old.IsFilled(address) || namesMovedTable(c, address&^(size-1)) {
				continue
			}
			next = address + size
			shown := image.Span(address, min(size, whole.End-address))
			out.Add(fault.ChangedData, s.Label, func() finding.Place {
				return c.New.Place(address, "holds % x, where the original has % x", c.New.Bytes(shown), c.Old.Bytes(shown))
			})
		}
	}
}

// namesMovedTable reports whether a word points into a loader's table that has moved, as the GOT's first word does to .dynamic.
func namesMovedTable(c *image.Files, slot uint64) bool {
	was, _ := c.Old.Number(slot, uint8(c.Old.ELF.WordSize), false)
	is, _ := c.New.Number(slot, uint8(c.Old.ELF.WordSize), false)
	return is != was && is == c.MovedWithSection(was)
}
