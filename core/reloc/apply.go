package reloc

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
)

// CanApply reports whether Apply would carry out a static relocation.
func (s *Set) CanApply(r *Relocation) bool {
	if r.Type.Operand == Marker {
		return true
	}
	_, known := s.Value(r, Private)
	return known && r.Stored() != nil
}

// Apply returns a copy of an object's section with its relocations applied, in order, and
// the first that could not be, or nil. An undefined symbol counts as 0.
func (s *Set) Apply(section *elf.Section, p Placement) (data []byte, skipped *Relocation) {
	s.File.Env.Budget.Need("relocating "+section.Label, uint64(len(section.Bytes())))
	data = slices.Clone(section.Bytes())
	for _, t := range s.For(section) {
		const rowsPerJob = 1 << 14
		env := s.File.Env
		// Threads may share only a table whose fields have no byte in common.
		if t.Len() <= rowsPerJob || s.Machine.composes || s.Machine.pairs || !t.isSpacedOut() {
			env.Threads = 1
		}
		firsts := make([]*Relocation, (t.Len()+rowsPerJob-1)/rowsPerJob)
		env.Each("", len(firsts), func(_, job int) {
			for r := range t.Rows(job*rowsPerJob, min((job+1)*rowsPerJob, t.Len())) {
				if !s.applyOne(r, p, data) && firsts[job] == nil {
					firsts[job] = new(*r)
				}
			}
		})
		skipped = cmp.Or(skipped, cmp.Or(firsts...))
	}
	return data, skipped
}

// applyLowHalf completes the relocation that its symbol marks.
func (s *Set) applyLowHalf(r *Relocation, field *Field, p Placement, section []byte) bool {
	if r.Symbol.Section != r.Section || r.Offset >= uint64(len(section)) || uint64(len(section))-r.Offset < uint64(field.Size) {
		return false
	}
	for high := range s.Between(r.Section, r.Symbol.Value, r.Symbol.Value+1) {
		if value, known := s.Value(high, p); known && high.Type.Origin == FromPlace {
			s.Machine.Store(field, section[r.Offset:], uint64(value))
			return true
		}
	}
	return false
}

func (s *Set) applyOne(r *Relocation, p Placement, section []byte) bool {
	if r.Type.Operand == Uncomputed && s.Machine.lowHalves[r.Type.Number] != nil {
		return s.applyLowHalf(r, s.Machine.lowHalves[r.Type.Number], p, section)
	}
	value, known := s.Value(r, p)
	at := r.within(section)
	if !known || at == nil {
		return r.Type.Operand == Marker
	}
	s.put(r.Type, at, value)
	return true
}

// put stores a formula's value, or combines it with what the field holds.
func (s *Set) put(t *Type, at []byte, value int64) {
	switch t.Combine {
	case Add:
		value = s.Machine.Load(t.Field, at) + value
	case Subtract:
		value = s.Machine.Load(t.Field, at) - value
	}
	s.Machine.Store(t.Field, at, uint64(value))
}
