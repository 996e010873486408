package jumptable

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/flow/internal/xref"
	"github.com/elfwright/elfwright/core/work"
)

// maxTotalEntries bounds all the tables of one function, which may overlap.
const maxTotalEntries = 4 * values.MaxEntries

// tableSet reads the tables from which a function loads, and decides how long each is. It knows nothing of paths.
type tableSet struct {
	*body.Body
	image      *memory.Image
	references *xref.References

	candidates []candidate
	byShape    map[shape]int32
	// entriesRead counts what has been read of all candidates.
	entriesRead int
	// hasTooLong means that a candidate has more than values.MaxEntries plausible entries.
	hasTooLong bool
	// framed caches the last part of another function that was found to start with a frame.
	framed *functions.Part
}

// shape is how a table is read.
type shape struct {
	address, base uint64
	size, scale   uint8
	signed        bool
}

// candidate is a table from which some value was loaded. Targets holds as many entries as any load has needed.
type candidate struct {
	Table
	// stored is the bytes from its start to the end of its section.
	stored []byte
	// plausible is how many entries are known to lead to code, and exhausted means that the next does not.
	plausible int
	exhausted bool
	// acceptedLength and refusedLength cache the last two verdicts of canHaveLength on a table with bad entries.
	acceptedLength, refusedLength int
	// unshared is how many entries are known to lie before any other object.
	unshared int
	// guess is the length by contents, once it is known, and -1 before.
	guess int

	// state joins the states of all jumps through the table, and propagated is how many targets have received it.
	state      values.State
	propagated int
}

func (s *tableSet) reset() {
	s.candidates, s.byShape, s.entriesRead, s.hasTooLong = s.candidates[:0], nil, 0, false
}

// add returns the candidate that a value was loaded from, with enough of its targets read, or none.
func (s *tableSet) add(v values.Value) int32 {
	isPointerSized := int(v.Size) == s.image.File.WordSize || v.Size == 4 && s.image.Absolute.Size() > 0
	isPointer := !v.HasAddress && v.Addend == 0 && v.Shift == 0 && isPointerSized
	if v.Kind != values.Entry || !isPointer && !v.HasAddress {
		return none
	}
	if v.Bound == values.Fixed {
		// gcc loads the entry of a constant case directly. The table then starts at the address that is added to the entry.
		if v.Base-v.Addend >= values.MaxEntries || (v.Base-v.Addend)%uint64(v.Size) != 0 || s.Holds(v.Addend) || isPointer {
			return none
		}
		v.Base = v.Addend
	}
	// Where the first cases cannot happen, gcc leaves them out of a table and folds their count into the load.
	const mostLeftOut = 256
	skipped := (v.Addend - v.Base) / 4
	if v.Size == 4 && v.Addend-v.Base == 4*skipped && skipped <= mostLeftOut && s.image.CodeSection(v.Addend) == nil {
		v.Base, v.Max = v.Addend, v.Max-min(v.Max, uint32(skipped))
	}
	i := s.withShape(shape{v.Base, v.Addend, v.Size, v.Shift, v.Signed && v.Size < 8})
	c := &s.candidates[i]
	before := max(c.plausible, len(c.Targets))
	count, _ := s.length(c, v)
	read := max(c.plausible, count, before) - before
	s.image.File.Env.Meter.Spend(read * work.DecodeCost)
	if s.entriesRead += read; s.entriesRead > maxTotalEntries {
		return none
	}
	for c.Targets = slices.Grow(c.Targets, max(count-len(c.Targets), 0)); len(c.Targets) < count; {
		target, _ := s.target(c, len(c.Targets))
		c.Targets = append(c.Targets, target)
	}
	if count == 0 || isPointer && !slices.ContainsFunc(c.Targets, s.IsInner) { // the latter is a table of functions
		return none
	}
	return i
}

// withShape returns the candidate with a shape, and adds it if it is new.
func (s *tableSet) withShape(key shape) int32 {
	i, known := s.byShape[key]
	if !known {
		if s.byShape == nil {
			s.byShape = map[shape]int32{}
		}
		i = int32(len(s.candidates))
		s.byShape[key] = i
		table := Table{Address: key.address, Base: key.base, EntrySize: key.size, Scale: key.scale, Signed: key.signed}
		s.candidates = append(s.candidates, candidate{Table: table, stored: s.image.BytesFrom(key.address), guess: -1})
	}
	return i
}
