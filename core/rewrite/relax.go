package rewrite

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/isa"
)

const (
	// blockAlignment is what hot loops are aligned to, and what any function keeps of its old alignment.
	blockAlignment = 16
	// maxPadding is the most that aligning one block may waste.
	maxPadding = 10
	// hazardPeriod is the distance at which the addresses of isa.Encoder.IsHazard repeat, and hazardAddress one of them.
	hazardPeriod  = 4096
	hazardAddress = hazardPeriod - 8
	// manyHazards is how many a body may have and still find an address at which none matters.
	manyHazards = 128
)

// arrange settles the items and their positions. A table whose short entries do not reach is given stubs, and the items are listed again.
func (b *builder) arrange() error {
	const patience = 4
	nodes := len(b.nodes)
	for round := 0; ; round++ {
		b.nodes = b.nodes[:nodes]
		b.emit()
		b.body.alignment = b.alignment()
		b.relax()
		if b.tablesFit(round >= patience) {
			return nil
		} else if round > patience || len(b.boards) == 0 {
			return errShortEntries
		}
	}
}

// alignment keeps that of the old entry, since programs keep flags in the low bits of function pointers.
// Nothing says how much was asked for, but the section has at least that. pinAmbiguous covers more than a cache line.
func (b *builder) alignment() uint32 {
	entry, most := b.g.Function.Entry(), uint64(blockAlignment)
	if s := &b.standings[b.g.Function.Index]; b.trustsRelocations && s.isAddressed && !s.keepsAddress {
		most = min(max(most, b.file.SectionAt(entry).Align), lineSize)
	}
	alignment := uint32(1) << bits.TrailingZeros64(entry|most)
	hazards := 0
	for i := range b.items {
		if it := &b.items[i]; it.kind == padding {
			alignment = max(alignment, blockAlignment)
		}
	}
	if b.idioms.Veneer != "" {
		for _, f := range b.pending {
			if b.encoder.IsHazard(b.text[b.items[f.item].from+f.Offset:], hazardAddress) {
				hazards++
			}
		}
	}
	if hazards > manyHazards {
		return hazardPeriod
	}
	return alignment
}

// relax gives each branch its shortest form that reaches. Branches only ever grow, so this ends.
func (b *builder) relax() {
	// A chain in which each branch pushes just one more out of reach would take a pass for each.
	const patience = 24
	for i := range b.items {
		if it := &b.items[i]; it.kind == branch {
			it.long = b.isFar(i)
		}
	}
	for pass, grown := 0, true; grown; pass++ {
		b.position()
		grown = false
		for i := range b.items {
			if it := &b.items[i]; it.kind == branch && !it.long {
				distance := int32(b.positionOf(it.target.node) - it.position)
				it.long = distance < it.forms.Back || distance > it.forms.Forward || pass == patience
				grown = grown || it.long
			}
		}
	}
}

func (b *builder) positionOf(node int32) uint32 { return b.items[b.nodes[node].item].position }

// position lays the items end to end.
func (b *builder) position() {
	var at, start uint32
	for i := range b.items {
		if i == b.firstCold {
			start = at
		}
		it := &b.items[i]
		switch it.size, it.gap = it.to-it.from, 0; {
		case it.kind == branch && it.long:
			it.size = uint32(it.forms.Long)
		case it.kind == branch:
			it.size = uint32(it.forms.Short)
		case it.kind == padding && (start-at)%blockAlignment <= maxPadding:
			it.size = (start - at) % blockAlignment
		case b.body.alignment == hazardPeriod:
			it.gap = b.gapBefore(it, at-start)
		}
		it.position = at + uint32(it.gap)
		at = it.position + it.size
	}
	if b.body.split = start; b.firstCold == len(b.items) {
		b.body.split = at
	}
}

// gapBefore returns how far an item must move for no Page in it to lie at a hazardous address.
func (b *builder) gapBefore(it *item, offset uint32) (gap uint8) {
	const maxGap = 64
	for ; gap < maxGap; gap += 4 {
		isSafe := true
		for _, place := range [...]uint32{hazardAddress, hazardAddress + 4} {
			for at := (place - offset - uint32(gap)) % hazardPeriod; at < it.size; at += hazardPeriod {
				isSafe = isSafe && b.encoder.Decode(b.text[it.from+at:it.to], 0).Use != isa.Page
			}
		}
		if isSafe {
			break
		}
	}
	return gap
}

// assemble writes the code, and turns nodes into positions.
func (b *builder) assemble() {
	last := &b.items[len(b.items)-1]
	code, fixups := make([]byte, 0, last.position+last.size), fixupWriter{packed: b.packedFixups[:0]}
	for i := range b.items {
		it := &b.items[i]
		if it.gap != 0 {
			code = b.encoder.AppendNops(code, int(it.gap))
		}
		switch text := b.text[it.from:it.to]; it.kind {
		case padding:
			code = b.encoder.AppendNops(code, int(it.size))
		case branch:
			code = b.encoder.AppendBranch(code, text, it.inverted, it.long)
			aimed := it.position
			if it.long {
				aimed += uint32(it.forms.Aim)
			}
			if it.target.node < 0 {
				fixups.add(Fixup{aimed, Relative, callee, it.target.address})
			} else if to := uint64(b.positionOf(it.target.node)); b.isFar(i) || !b.encoder.Retarget(code[aimed:], uint64(aimed), to) {
				fixups.add(Fixup{aimed, Relative, ownCode, to})
			}
		default:
			code = append(code, text...)
		}
	}
	for _, f := range b.pending {
		if f.Offset += b.items[f.item].position; f.Base == ownCode {
			f.Addend = uint64(b.positionOf(int32(f.Addend)))
		}
		fixups.add(f.Fixup)
	}
	b.body.code, b.body.fixups, b.packedFixups = code, slices.Clone(fixups.packed), fixups.packed
	b.finishTables()
	if b.wantsSpans() {
		b.body.spans = b.spans()
	}
}

// isFar reports whether an item is a branch out of its fragment.
func (b *builder) isFar(item int) bool {
	it := &b.items[item]
	return it.kind == branch && (it.target.node < 0 || (b.nodes[it.target.node].fragment == cold) != (item >= b.firstCold))
}
