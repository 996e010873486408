package postlink

// Go copies and clears any value of more than a few words with memory.copy and memory.fill, for which an engine calls its runtime.
const (
	word = 8
	// longestExpanded is the size up to which loads and stores are written in their place.
	longestExpanded = 128
)

// expandBulk rewrites a copy or a clearing of a small constant size, if the steps start with one, and returns how many it took.
func (e *encoder) expandBulk(steps []step) int {
	to, from := e.scratch(0), e.scratch(1)
	switch {
	case isSmallBulk(steps, memoryCopy):
		e.emit(opLocalSet, from)
		e.emit(opLocalSet, to)
		// The two ranges may overlap, so all words are loaded before any is stored.
		offsets := wordsOf(steps[0].operand)
		for _, offset := range offsets {
			e.emit(opLocalGet, to)
			e.emit(opLocalGet, from)
			e.emit(opI64Load, 0, offset)
		}
		for i := range offsets {
			e.emit(opI64Store, 0, offsets[len(offsets)-1-i])
		}
		return 2
	case steps[0].is(opI32Const, 0) && isSmallBulk(steps[1:], memoryFill):
		e.emit(opLocalSet, to)
		for _, offset := range wordsOf(steps[1].operand) {
			e.emit(opLocalGet, to)
			e.emit(opI64Const, 0)
			e.emit(opI64Store, 0, offset)
		}
		return 3
	}
	return 0
}

func isSmallBulk(steps []step, kind uint64) bool {
	return len(steps) >= 2 && steps[1].is(opPrefix, kind) &&
		steps[0].op == opI32Const && steps[0].operand >= word && steps[0].operand <= longestExpanded
}

// wordsOf returns the offsets of words that cover so many bytes. The last may overlap the one before it.
func wordsOf(size uint64) (offsets []uint64) {
	for offset := uint64(0); offset < size; offset += word {
		offsets = append(offsets, min(offset, size-word))
	}
	return offsets
}
