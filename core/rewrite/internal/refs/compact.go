package refs

import (
	abi "debug/elf"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// A compact table names a place in fewer bits than the sweep's readings need: by a function and an offset in it, or by a
// distance of 16 bits. An offset has no relocation even in a file that keeps them, since the assembler works it out.

// functionWord is a word of data that names a function's entry. Its offset is that in its object.
type functionWord struct {
	offset int
	entry  uint64
}

// sweepOffsets looks for a field that has the same place beside each of an object's words that name a function, and that is
// the offset of an instruction in each of those functions.
func (w *sweeper) sweepOffsets() {
	const before, after = 8, 16
	rows := w.functionWords()
	var last column
	for distance := -before; distance < after && len(rows) > 0; distance++ {
		c := w.offsetColumn(rows, distance, 2)
		if c.offsets == nil && len(rows) > 1 { // A single byte names an instruction by chance too often.
			c = w.offsetColumn(rows, distance, 1)
		}
		if c.offsets == nil {
			continue
		}
		if isOwnSection(w.section) || c.isUnlikeFlags() || c.pairsWith(last) {
			for i, row := range rows {
				w.noteListed(row.entry+c.offsets[i], w.Start+uint64(row.offset+distance))
			}
		}
		last = c
	}
}

// column is the fields that lie at one distance from each row's word, read as offsets.
type column struct {
	distance int
	offsets  []uint64
}

// isUnlikeFlags reports whether most of the offsets have several bits set. Flags, sizes
// and small counts lie beside functions in many tables, and are often the offset of some instruction.
func (c column) isUnlikeFlags() bool {
	const several = 3
	count := 0
	for _, offset := range c.offsets {
		if bits.OnesCount64(offset) >= several {
			count++
		}
	}
	return 2*count > len(c.offsets)
}

// pairsWith reports whether an earlier column is this one's neighbour, and has a smaller offset in every row.
// The offsets of a fault and of its fix-up are such a pair.
func (c column) pairsWith(earlier column) bool {
	for i, offset := range earlier.offsets {
		if offset == 0 || offset >= c.offsets[i] {
			return false
		}
	}
	return earlier.offsets != nil && c.distance-earlier.distance <= wordSize
}

// functionWords returns the words that name a function, from the object's first entry on and for as long as they lie close together.
func (w *sweeper) functionWords() (found []functionWord) {
	for word, end := 0, maxEntry; word < end && word+wordSize <= len(w.data); word += wordSize {
		if entry, ok := w.functionAt(word); ok {
			found, end = append(found, functionWord{word, entry}), word+wordSize+maxEntry
		}
	}
	return found
}

func (w *sweeper) functionAt(word int) (entry uint64, ok bool) {
	isEntry := func(address uint64) bool {
		return w.places.code.Contains(address) && w.in.Code.Starting(address) != none
	}
	for _, r := range w.exactReadings() {
		if entry = w.target(word, r); isEntry(entry) {
			return entry, true
		}
	}
	if at := w.Start + uint64(word); at%8 == 0 && !w.in.IsFixed && w.section.Flags&abi.SHF_WRITE != 0 {
		entry, ok = w.in.Relocations.Pointer(at)
	}
	return entry, ok && isEntry(entry)
}

// offsetColumn reads one or two bytes at a distance from each row as an offset in its function. Those are also the low part of a wider
// field. They may lie in the next object, since a program that reads one column of a table takes the address of that column.
// The column is empty unless all name instructions, and one names another than the first.
func (w *sweeper) offsetColumn(rows []functionWord, distance, size int) (c column) {
	if distance >= 0 && distance < wordSize || distance%size != 0 {
		return c
	}
	var offsets []uint64
	for _, row := range rows {
		_, part := w.in.Code.At(row.entry)
		offset, ok := w.offsetAt(w.Start+uint64(row.offset+distance), uint64(size), part.Size())
		if !ok || !w.places.isPlace(row.entry+offset) {
			return c
		}
		offsets = append(offsets, offset)
	}
	if slices.Max(offsets) == 0 {
		return c
	}
	return column{distance, offsets}
}

// offsetAt reads some bytes at an address, if they can be an offset up to a limit. A part of an address cannot,
// and nor can the upper half of a wider number, which shows by a lower half that is too large for an offset or for flags.
func (w *sweeper) offsetAt(at, size, limit uint64) (offset uint64, ok bool) {
	const flags = 0xff
	if !w.section.Contains(at, size) {
		return 0, false
	}
	data, index := w.section.Bytes(), at-w.section.Addr
	if offset = w.in.ELF.Order.Uint(data[index:][:size]); offset > limit {
		return 0, false
	} else if size == 2 && index%wordSize == 2 && uint64(binary.LittleEndian.Uint16(data[index-2:])) > max(limit, flags) {
		return 0, false
	}
	return offset, !w.holdsPointer(at &^ 7)
}

// holdsPointer reports whether the loader fills 8 bytes or, at a fixed address, whether they name a function or an object.
func (w *sweeper) holdsPointer(at uint64) bool {
	if _, isFilled := w.in.Relocations.DynamicAt(at); isFilled || !w.in.IsFixed {
		return isFilled
	}
	value, ok := w.in.Relocations.Pointer(at)
	return ok && (w.in.Code.Starting(value) != none || w.objects.has(value))
}

// sweepShortDistances looks for distances of 16 bits, from an offset on. Only data that lies near the code can have any.
// In ordinary data they count if there are several, one is in the first entry, and all that fall in the code name instructions.
func (w *sweeper) sweepShortDistances(from int) {
	const reach = 1 << 15
	if code := w.places.code; w.section.IsCode() || w.Start >= code.End+reach || w.End+reach <= code.Start {
		return
	}
	for _, base := range [...]readingBase{fromField, fromTableStart} {
		places := w.shortTargets(from, base)
		isMiss := func(place flow.Label) bool { return !w.places.isPlace(place.Address) }
		if isOwnSection(w.section) {
			places = slices.DeleteFunc(places, isMiss)
		} else if len(places) < 2 || places[0].From-w.Start >= maxEntry || slices.ContainsFunc(places, isMiss) {
			continue
		}
		for _, place := range places {
			w.noteListed(place.Address, place.From)
		}
	}
}

// shortTargets returns the different places in the code to which the object's halfwords lead. It leaves out pairs of characters,
// and the low halves of words, which the sweep has judged whole.
func (w *sweeper) shortTargets(from int, base readingBase) (places []flow.Label) {
	var last int16
	for at := from; at+2 <= len(w.data); at += 2 {
		distance := int16(binary.LittleEndian.Uint16(w.data[at:]))
		isLowHalf := at%wordSize == 0 && at+wordSize <= len(w.data) && int32(binary.LittleEndian.Uint32(w.data[at:])) == int32(distance)
		target := w.Start + uint64(distance)
		if base == fromField {
			target += uint64(at)
		}
		if w.places.code.Contains(target) && distance != last && !isLowHalf && !(isText(w.data[at]) && isText(w.data[at+1])) {
			places, last = append(places, flow.Label{Address: target, From: w.Start + uint64(at)}), distance
		}
	}
	return places
}
