package leftover

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
)

// word is a number in the original's data.
type word struct {
	at uint64
	// value is sign-extended, unless it is known to be an address.
	value uint64
	// start is where its table seems to start. isAnchored means that code takes that address, or that a section starts there.
	start      uint64
	isAnchored bool
	size       uint8
	isUpdated  bool
	// hits has the readings under which it names the start of an instruction.
	hits readings
	// tolerance is that of the best run that it has been found in.
	tolerance int
}

// readings is a set of ways in which a word may name a place.
type readings uint32

const (
	absolute readings = 1 << iota
	fromSelf
	fromStart
	// The other bits are for a distance from another field of the word's record, 4 bytes apart and up to fieldReach either way.
	firstField, fieldReach = 3, 32

	plainDistances = fromSelf | fromStart
	distances      = 1<<(firstField+2*fieldReach/4+1) - 1 - absolute
)

// first returns the likeliest reading of a set.
func (r readings) first() readings { return r & -r }

func (w *word) target(reading readings) uint64 {
	switch reading {
	case absolute:
		return w.value
	case fromSelf:
		return w.at + w.value
	case fromStart:
		return w.start + w.value
	}
	return w.at + w.value + 4*uint64(bits.TrailingZeros32(uint32(reading))-firstField) - fieldReach
}

func (s *scanner) hits(w *word, tried readings) (hits readings) {
	for ; tried != 0; tried -= tried.first() {
		if s.isInstruction(w.target(tried.first())) {
			hits |= tried.first()
		}
	}
	return hits
}

func (s *scanner) isNearMoved(w word) bool {
	self := w.target(fromSelf)
	for _, target := range [...]uint64{self, self - fieldReach, self + fieldReach, w.target(fromStart), w.value} {
		if s.Moved.At(target) != nil {
			return true
		}
	}
	return false
}

// maxStride is the largest record of a table.
const maxStride = 64

// To bound memory, a cluster of more than usualCluster bytes ends where the next table starts, and one of maxCluster bytes anywhere.
const usualCluster, maxCluster = 1 << 16, 1 << 22

// cluster gathers words that lie close enough to be one table, and gives each the start of that.
type cluster struct {
	words []word
	// anchors are the addresses that code takes, from the next on.
	anchors       []uint64
	anchor, start uint64
	yield         func([]word)
}

func (s *scanner) newCluster(section *elf.Section, yield func([]word)) *cluster {
	first, _ := slices.BinarySearch(s.Code.Addressed(), section.Addr)
	return &cluster{anchors: s.Code.Addressed()[first:], anchor: section.Addr, yield: yield}
}

// isOpenAt reports whether a word at an address would join those so far.
func (c *cluster) isOpenAt(address uint64) bool {
	return len(c.words) > 0 && address-c.words[len(c.words)-1].at <= maxStride
}

func (c *cluster) add(w word) {
	for len(c.anchors) > 0 && c.anchors[0] <= w.at {
		c.anchor, c.anchors = c.anchors[0], c.anchors[1:]
	}
	if !c.isOpenAt(w.at) {
		c.flush()
		c.start = w.at
	} else if size := w.at - c.words[0].at; size >= maxCluster || size >= usualCluster && c.anchor == w.at {
		c.flush()
	}
	if w.isAnchored = c.anchor+fieldReach >= c.start && c.anchor <= w.at; w.isAnchored {
		c.start = c.anchor
	}
	w.start = c.start
	c.words = append(c.words, w)
}

func (c *cluster) flush() {
	if len(c.words) > 0 {
		c.yield(c.words)
	}
	c.words = c.words[:0]
}

// unexplained drops, in place, the words that are entries of jump tables or that name a function's entry.
func (s *scanner) unexplained(section *elf.Section, words []word) []word {
	kept, jumps := words[:0], s.Jumps.From(words[0].at)
	for len(words) > 0 {
		w, n := words[0], 0
		for len(jumps) > 0 && jumps[0].End <= w.at {
			jumps = jumps[1:]
		}
		if len(jumps) > 0 && jumps[0].Start <= w.at {
			n = 1
		} else if isCompilers(section) {
			if n = s.jumpTableLength(words, fromStart); n == 0 && s.HasAbsolutes {
				n = s.jumpTableLength(words, absolute)
			}
		}
		if n == 0 && !s.IsEntry(w.target(fromSelf)) && !s.IsEntry(w.target(fromStart)) && !(s.HasAbsolutes && s.IsEntry(w.value)) {
			kept = append(kept, w)
		}
		words = words[max(n, 1):]
	}
	return kept
}

// jumpTableLength counts the words at the start of a list that are a jump table which no walk has followed: one of a function that
// has stayed, or one that is dead because the linker has folded its function into a twin. It returns 0 for anything else.
func (s *scanner) jumpTableLength(words []word, reading readings) int {
	const shortestDeadTable = 3
	first := words[0]
	n, f := s.casesOfOneFunction(words, reading)
	isNoCase := func(w word) bool {
		w.start = first.at
		_, isBlock := s.blockAt(w.target(reading))
		return !isBlock && s.Moved.At(w.target(reading)) == f
	}
	switch isAddressed := first.isAnchored && first.start == first.at; {
	case f == nil && reading == absolute: // They are pointers to functions.
	case f != nil && !s.Moved.Has(f) && (n >= 2 || isAddressed):
	case f != nil && n >= shortestDeadTable && !isAddressed && !slices.ContainsFunc(words[:n], isNoCase):
	default:
		return 0
	}
	return n
}

// casesOfOneFunction counts the adjacent words at the start of a list that lead to one function, as entries of a table that starts there.
// The addresses that code takes are found by pattern, and some are false. So the table goes past one if all its entries up to the next fit.
func (s *scanner) casesOfOneFunction(words []word, reading readings) (n int, f *flow.Function) {
	start, stride, lastAnchor := words[0].at, uint64(4), 0
	if reading == absolute {
		stride = uint64(s.Old.ELF.WordSize)
	}
	for ; n < len(words) && words[n].at == start+uint64(n)*stride; n++ {
		w := words[n]
		if w.start == w.at {
			lastAnchor = n
		}
		w.start = start
		target := w.target(reading)
		there, part := s.Code.At(target)
		if before, _ := s.Code.At(target - 1); part != nil && part.Start == target && there != f || part == nil && before != nil {
			continue // A case that cannot happen leads to the end of a part, or to an empty part.
		}
		// Decoding is slow, and is needed only if the word could be something else that matters.
		needsDecoding := lastAnchor > 0 || s.isNearMoved(w)
		if there == nil || f != nil && there != f || needsDecoding && !s.isInstruction(target) {
			return cmp.Or(lastAnchor, n), f
		}
		f = there
	}
	return n, f
}
