package memory

import (
	"slices"

	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// batch is the buffer of one Decode. It is small enough to stay in the processor's first-level cache.
type batch [128]isa.Located

// Decode sweeps a range linearly, skipping Data, and yields a batch of instructions at a time until yield returns false.
// The batch is reused.
func (m *Image) Decode(r Range, yield func([]isa.Located) bool) {
	m.DecodeWithoutTargets(r, func(batch []isa.Located) bool {
		m.SetTargets(batch)
		return yield(batch)
	})
}

// DecodeWithoutTargets is Decode, but leaves it to yield to call SetTargets on the instructions whose targets it needs.
func (m *Image) DecodeWithoutTargets(r Range, yield func([]isa.Located) bool) {
	buffer := m.batches.Get().(*batch)
	more, room := true, len(buffer)/8 // the first batches are short, since a search often ends early
	EachOutside(r, m.Data, func(r Range) {
		for text := m.Bytes(r); more && len(text) > 0; room = min(2*room, len(buffer)) {
			count, size := isa.DecodeRun(m.Arch, buffer[:room], text, r.Start)
			text, r.Start, more = text[size:], r.Start+uint64(size), yield(buffer[:count])
		}
	})
	m.batches.Put(buffer)
}

// Scan is Decode for one instruction at a time.
func (m *Image) Scan(r Range, yield func(*isa.Located) bool) {
	m.Decode(r, func(batch []isa.Located) bool {
		for i := range batch {
			if !yield(&batch[i]) {
				return false
			}
		}
		return true
	})
}

// SetTargets gives consecutive instructions of an object the targets that their relocations name.
// A target in another file, or in the GOT, becomes 0. It does nothing in a linked file.
func (m *Image) SetTargets(list []isa.Located) {
	if !m.File.IsObject() {
		return
	}
	first := slices.IndexFunc(list, func(in isa.Located) bool { return in.Use != isa.NoField })
	if first < 0 {
		return
	}
	list = list[first:]
	s := m.File.SectionAt(list[0].Address)
	for r := range m.Relocations.Between(s, list[0].Address-s.Addr, list[len(list)-1].End()-s.Addr) {
		for len(list) > 0 && list[0].End() <= r.Addr() {
			list = list[1:]
		}
		if len(list) == 0 {
			return
		}
		in := &list[0]
		if in.Use == isa.NoField || r.Addr() < in.Address || !givesTarget(r, in) {
			continue
		}
		if target, isHere := r.Target(); !isHere || r.Type.Operand.IsSlot() {
			in.Target = 0
		} else if in.Use == isa.Destination {
			in.Target = target
		}
		list = list[1:]
	}
}

// givesTarget reports whether a relocation within an instruction is that of its PC-relative field, if it has one.
func givesTarget(r *reloc.Relocation, in *isa.Located) bool {
	return r.Type.Operand != reloc.Marker && (in.Use == isa.NoField || r.Addr() <= in.Address+uint64(in.Position/8))
}

// RelocationOf returns the relocation of an object's instruction: of several, that of its PC-relative field.
func (m *Image) RelocationOf(in *isa.Located) (found reloc.Relocation, ok bool) {
	s := m.File.SectionAt(in.Address)
	if s == nil {
		return found, false
	}
	for r := range m.Relocations.Between(s, in.Address-s.Addr, in.End()-s.Addr) {
		if givesTarget(r, in) {
			return *r, true
		}
	}
	return found, false
}

// BranchesOutOfCode reports whether a jump leads outside every executable section, as data that is decoded soon does.
func (m *Image) BranchesOutOfCode(in *isa.Located) bool {
	return in.Use == isa.Destination && in.Flow != isa.Call && in.Target != 0 && !m.IsInOrJustAfterCode(in.Target)
}

// SkipsPrefix reports whether an address is one byte into an instruction, and starts another that has the same end.
func (m *Image) SkipsPrefix(around *isa.Located, address uint64) bool {
	if around.Flow != isa.Next || address != around.Address+1 {
		return false
	}
	rest := m.Arch.Decode(m.Bytes(Range{address, around.End()}), address)
	return rest.Flow == isa.Next && rest.Len == around.Len-1 && rest.Len > 1
}

// PatchSize is the size of an erratum patch: one instruction and a jump back, on a machine whose instructions are words.
const PatchSize = 8

// PatchSite reports whether a range is an erratum patch, and returns the address of the jump that leads to it.
func (m *Image) PatchSite(r Range) (site uint64, ok bool) {
	const word = PatchSize / 2
	if r.Size() != PatchSize || m.Arch == nil || m.Arch.Properties().Alignment != word || len(m.Bytes(r)) != PatchSize {
		return 0, false
	}
	moved, back := m.Arch.Decode(m.Bytes(r), r.Start), m.Arch.Decode(m.Bytes(r)[word:], r.Start+word)
	site = back.Target - word
	if moved.Flow != isa.Next || back.Flow != isa.Jump || len(m.Bytes(Range{site, back.Target})) != word {
		return 0, false
	}
	out := m.Arch.Decode(m.Bytes(Range{site, back.Target}), site)
	return site, out.Flow == isa.Jump && out.Target == r.Start
}

// EndsUnusedPatch reports whether a jump follows a copy of the instruction before its target.
func (m *Image) EndsUnusedPatch(jump *isa.Located) bool {
	const word = PatchSize / 2
	copied := m.Bytes(Range{jump.Address - word, jump.Address})
	return jump.Flow == isa.Jump && m.Arch.Properties().Alignment == word && len(copied) == word &&
		slices.Equal(copied, m.Bytes(Range{jump.Target - word, jump.Target}))
}
