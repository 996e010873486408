package refs

import (
	"encoding/binary"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
)

// The sweep looks in data for tables of places in the code: fault fix-ups, static keys, rseq descriptors and their like.
//
// A word may name a place by its address, or by its distance from a base: the word itself, the start of its table, or another
// field of its entry. Each of those is a reading of the word. Under some reading, many words of any constant data fall in the
// code by chance, so one that does counts only if it looks like a part of a table:
//
//   - A relocation says that it names code, or it lies in a small section that has a name of its own.
//   - It and all its neighbours that fall in the code name instructions under one reading, and
//     either there are several, or it is in the first entry after an address that the program takes.
//   - It is in a column that starts in such a first entry, and that names an instruction in every row.
//
// docs/performance.md says how often chance still passes.

const (
	wordSize = 4
	// maxEntry is the size of the largest entry of a table that is looked for, and maxField the greatest distance between two fields.
	maxEntry, maxField = 64, 32
	// maxOwnSection is the size up to which a section with a name of its own is presumed to be a table. Larger ones hold resources.
	maxOwnSection = 64 << 10
)

// reading is one way to take a word for a place.
type reading struct {
	base readingBase
	// offset is, for fromField, the distance from the word to the base.
	offset int64
}

type readingBase uint8

const (
	fromField readingBase = iota
	fromTableStart
	fromZero
)

// sweepData looks at every object. With trusted relocations, only the words that they
// mark can be distances to code, except in a section of code, within which an assembler leaves none.
func sweepData(s *Survey, known *gathered) {
	slices.Sort(known.distances)
	runs := sectionRuns(s.in, holdsOwnData)
	s.collectEach("looking for tables of code addresses", len(runs), func(job int, found *findings) {
		w, section := sweeper{findings: found, objects: &known.taken}, runs[job].section
		isRelocated := s.TrustsRelocations && !section.IsCode()
		known.taken.eachObject(s.in, section, runs[job].Range, func(o object) {
			w.object, w.data = o, s.in.Code.Bytes(o.Range)
			var marked []uint64
			if isRelocated {
				marked = within(known.distances, o.Range, func(at *uint64) uint64 { return *at })
			}
			if !isRelocated || len(marked) > 0 || len(s.PointersIn(o.Range)) > 0 || isOwnSection(section) {
				w.sweepOffsets()
			}
			if isRelocated && len(marked) == 0 {
				return
			}
			rest := w.skipJumpTable()
			if w.sweepShortDistances(rest); isRelocated {
				w.sweepMarked(marked, rest)
			} else {
				w.sweep(rest)
			}
		})
	})
}

// sweeper examines one object at a time. A word is named by its offset in the object.
type sweeper struct {
	*findings
	objects *takenAddresses
	object
	data []byte
	run  []int
}

func (w *sweeper) target(word int, r reading) uint64 {
	value := binary.LittleEndian.Uint32(w.data[word:])
	switch r.base {
	case fromField:
		return w.Start + uint64(int64(word)+r.offset+int64(int32(value)))
	case fromTableStart:
		return w.Start + uint64(int32(value))
	}
	// Code above 4 GiB is named by 8 bytes, of which these are the low half.
	return w.places.code.Start + uint64(value-uint32(w.places.code.Start))
}

// exactReadings lists those that need no guess at the layout of an entry.
func (w *sweeper) exactReadings() []reading {
	if w.in.IsFixed {
		return []reading{{base: fromField}, {base: fromTableStart}, {base: fromZero}}
	}
	return []reading{{base: fromField}, {base: fromTableStart}}
}

// fieldReadings lists those that measure from another field near a word.
func (w *sweeper) fieldReadings(word int) (all []reading) {
	for offset := -maxField; offset <= maxField; offset += wordSize {
		if offset != 0 && word+offset >= 0 && word+offset <= len(w.data) {
			all = append(all, reading{fromField, int64(offset)})
		}
	}
	return all
}

// fallsInCode reports whether a word could name a place at all. Zero, the upper half of a negative number and the end of a string do not.
func (w *sweeper) fallsInCode(word int, r reading) bool {
	code := w.places.code
	if r.base == fromField {
		code = flow.Range{Start: code.Start - maxField, End: code.End + maxField}
	}
	if !code.Contains(w.target(word, r)) {
		return false
	}
	endsString := word > 0 && isText(w.data[word-1]) && isText(w.data[word]) && (isText(w.data[word+1]) || w.data[word+1] == 0)
	return binary.LittleEndian.Uint32(w.data[word:])+1 > 1 && !endsString && !w.isAmongStrings(word)
}

func isText(b byte) bool { return b >= ' ' && b <= '~' || b == '\n' }

// isAmongStrings reports whether a word is unaligned and lies in a stretch of characters and zeros, mostly characters.
// A linker packs string literals in that way, and at a fixed address many of three letters read as an address in the code.
func (w *sweeper) isAmongStrings(word int) bool {
	const reach = 16
	data, at := w.section.Bytes(), int(w.Start-w.section.Addr)+word
	if (w.Start+uint64(word))%wordSize == 0 || !flow.HoldsProgramData(w.section) || at < reach || at+wordSize+reach > len(data) {
		return false
	}
	characters := 0
	for _, b := range data[at-reach : at+wordSize+reach] {
		if isText(b) {
			characters++
		} else if b != 0 {
			return false
		}
	}
	return characters > reach+wordSize
}

func (w *sweeper) namesPlace(word int, r reading) bool { return w.places.isPlace(w.target(word, r)) }

func (w *sweeper) record(word int, r reading) {
	if target := w.target(word, r); r.base != fromZero || !flow.HoldsProgramData(w.section) || w.in.Code.Starting(target) == none {
		w.noteListed(target, w.Start+uint64(word))
	}
}

// skipJumpTable deals with an object that starts with distances into the very function that forms its address and has an
// indirect jump. Whether they are one of its jump tables shows when it is lifted. The result is the offset after them.
func (w *sweeper) skipJumpTable() (end int) {
	isDispatcher := func(f *flow.Function) bool { return f != nil && slices.Contains(w.dispatchers, uint32(f.Index)) }
	if !slices.ContainsFunc(w.dispatchers, func(f uint32) bool { return f != noDispatcher }) {
		return 0
	}
	for word := 0; word+wordSize <= len(w.data); word += wordSize {
		target := w.target(word, reading{base: fromTableStart})
		f, part := w.in.Code.At(target)
		if isDispatcher(f) {
			if end = word + wordSize; w.constraints[f.Index].IsWanted && target != f.Entry() {
				w.inner = append(w.inner, flow.Label{Address: target, From: w.Start + uint64(word)})
			}
			continue
		}
		// A case that cannot happen leads to the end of the function, or to its empty cold part, which is where another part starts.
		if ended, _ := w.in.Code.At(target - 1); !isDispatcher(ended) && (part == nil || part.Start != target) {
			break
		} else if w.keepAddress(target); end > 0 {
			end = word + wordSize
		}
	}
	return end
}

// sweepMarked deals with words from an offset on that are known to be distances to code. Only their base is in doubt.
func (w *sweeper) sweepMarked(addresses []uint64, from int) {
	w.run = w.run[:0]
	for _, address := range addresses {
		if word := int(address - w.Start); word >= from && word+wordSize <= len(w.data) {
			w.run = append(w.run, word)
		}
	}
	tableStart := reading{base: fromTableStart}
	for _, r := range [...]reading{{base: fromField}, tableStart} {
		if w.recordIfAllName(r) && w.isConclusive(r) {
			return
		}
	}
	for _, word := range w.run {
		w.record(word, tableStart)
		w.recordGenerously(word)
	}
}

// recordGenerously records the function in which a word falls, and every place that it names from some field.
func (w *sweeper) recordGenerously(word int) {
	w.record(word, reading{base: fromField})
	for _, r := range w.fieldReadings(word) {
		if w.namesPlace(word, r) {
			w.record(word, r)
		}
	}
}

// recordIfAllName records the run if each of its words names a place under a reading, and reports whether it does.
func (w *sweeper) recordIfAllName(r reading) bool {
	if slices.ContainsFunc(w.run, func(word int) bool { return !w.namesPlace(word, r) }) {
		return false
	}
	for _, word := range w.run {
		w.record(word, r)
	}
	return true
}

// isConclusive reports whether a reading, under which the whole run names places, rules out the others.
// A wrong base names some instruction often enough, but not many in a row, and hardly ever a function's entry.
func (w *sweeper) isConclusive(r reading) bool {
	const many = 6
	return len(w.run) >= many || !slices.ContainsFunc(w.run, func(word int) bool { return w.in.Code.Starting(w.target(word, r)) == none })
}

// sweep deals with the words from an offset on, of which nothing is known.
func (w *sweeper) sweep(from int) {
	hasExactReading := false
	for _, r := range w.exactReadings() {
		for word := w.nextRun(from, r); len(w.run) > 0; word = w.nextRun(word, r) {
			isFirstEntry := w.run[0] < maxEntry && from == 0
			if (isFirstEntry || w.isVaried(r)) && w.recordIfAllName(r) {
				hasExactReading = hasExactReading || isFirstEntry && w.isConclusive(r)
			} else {
				w.sweepUnexplained(r)
			}
			if r.base == fromTableStart { // a table that is measured from its start starts at the taken address
				break
			}
		}
	}
	if isOwnSection(w.section) {
		w.sweepUnaligned(from)
	}
	if from == 0 && !w.section.IsCode() {
		w.sweepColumns(hasExactReading)
	}
}

func isOwnSection(s *elf.Section) bool {
	return !s.IsCode() && !flow.HoldsProgramData(s) && s.StoredSize <= maxOwnSection
}

// nextRun collects the next aligned words that fall in the code and lie close together, and returns the offset after them.
func (w *sweeper) nextRun(word int, r reading) int {
	for w.run = w.run[:0]; word+wordSize <= len(w.data); word += wordSize {
		if len(w.run) > 0 && word-w.run[len(w.run)-1] > maxEntry || len(w.run) == 0 && r.base == fromTableStart && word >= maxEntry {
			break
		} else if w.fallsInCode(word, r) {
			w.run = append(w.run, word)
		}
	}
	return word
}

// isVaried reports whether the run has words that differ. Constant data repeats one value, and a table of places does not.
func (w *sweeper) isVaried(r reading) bool {
	first, asStored := w.run[0], reading{base: fromZero}
	differs := func(word int) bool {
		return w.target(word, r) != w.target(first, r) && w.target(word, asStored) != w.target(first, asStored)
	}
	return slices.ContainsFunc(w.run, differs)
}

// sweepUnexplained deals with a run that is no table under its reading. A word of it may still count by itself.
func (w *sweeper) sweepUnexplained(r reading) {
	for _, word := range w.run {
		switch isOwn := isOwnSection(w.section); {
		case isOwn && r.base == fromField:
			w.recordGenerously(word)
		case isOwn && r.base == fromZero, r.base == fromZero && w.isPointer(word) && w.namesPlace(word, r):
			w.record(word, r)
		}
	}
}

// isPointer reports whether a word is the low half of an aligned address of 8 bytes.
func (w *sweeper) isPointer(word int) bool {
	isWhole := (w.Start+uint64(word))%8 == 0 && word+8 <= len(w.data)
	return isWhole && binary.LittleEndian.Uint64(w.data[word:]) == w.target(word, reading{base: fromZero})
}

// sweepUnaligned finds the fields of packed entries in a section that is presumed to be a table.
func (w *sweeper) sweepUnaligned(from int) {
	for word := from; word+wordSize <= len(w.data); word++ {
		for _, r := range w.exactReadings() {
			if word%wordSize != 0 && w.fallsInCode(word, r) && w.namesPlace(word, r) {
				w.record(word, r)
			}
		}
	}
}

// sweepColumns looks for a field of the first entry that names a place in every entry. That finds tables with packed
// entries, with other fields that fall in the code by chance and, unless an exact reading fits, with distances from another field.
func (w *sweeper) sweepColumns(hasExactReading bool) {
	for _, exact := range w.exactReadings() {
		last := none
		for word := 0; word < maxEntry && word+wordSize <= len(w.data); word++ {
			if !w.fallsInCode(word, exact) {
				continue
			} else if last == none {
				last = w.lastInCode(word, exact)
			}
			w.recordColumn(word, last, exact, 1)
			if exact.base == fromField && word%wordSize == 0 && !hasExactReading {
				for _, r := range w.fieldReadings(word) {
					w.recordColumn(word, last, r, wordSize)
				}
			}
		}
	}
}

// lastInCode returns the last of the words from one on that fall in the code and lie close together, aligned or not.
func (w *sweeper) lastInCode(last int, r reading) int {
	for word := last + 1; word+wordSize <= len(w.data) && word-last <= maxEntry; word++ {
		if w.fallsInCode(word, r) {
			last = word
		}
	}
	return last
}

// recordColumn tries each size of entry, in steps, for one under which a word's column names places all the way to the last word.
func (w *sweeper) recordColumn(first, last int, r reading, step int) {
	if !w.namesPlace(first, r) {
		return
	}
	for size := max(first+wordSize, first+int(r.offset)); size <= maxEntry; size += step {
		w.run = append(w.run[:0], first)
		word := first + size
		for ; word <= last && w.fallsInCode(word, r) && w.namesPlace(word, r); word += size {
			w.run = append(w.run, word)
		}
		if word > last && w.isColumnConvincing(r, size) {
			w.recordIfAllName(r)
			return
		}
	}
}

// isColumnConvincing weighs the run, which is a column of entries of some size. One row convinces
// only if the object ends after it, but for padding. Unaligned words match by chance more often, so they need three.
func (w *sweeper) isColumnConvincing(r reading, size int) bool {
	const padding = 16
	if w.run[0]%wordSize != 0 {
		return len(w.run) >= 3 && w.isVaried(r)
	}
	return len(w.run) == 1 && len(w.data) < size+padding || w.isVaried(r)
}
