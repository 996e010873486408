package pclntab

import (
	"cmp"
	"errors"
	"fmt"
)

// The runtime's moduledata has the addresses that the table's offsets count from. These are the indexes of its words that every
// release since Go 1.18 agrees on.
const tableInModule, listLengthInModule, endInModule, textInModule = 0, 17, 21, 22

// readModule completes a table whose entries are offsets.
func (t *Table) readModule() error {
	t.module = t.findModule()
	if t.text = cmp.Or(t.text, t.moduleWord(t.module, textInModule)); t.text == 0 { // Go 1.26 no longer has it in the header
		return errors.New("the Go function table cannot be read, because the runtime's moduledata was not found")
	}
	// Go divides very large code into sections, and the offsets leave out whatever an external linker puts between them.
	if end := t.moduleWord(t.module, endInModule); end != 0 && end != t.entry(t.count) {
		return fmt.Errorf("the Go function table was not read, because the code is not contiguous: it ends at %#x, and the table at %#x",
			end, t.entry(t.count))
	}
	return nil
}

// findModule returns the address of the moduledata, or 0. A stripped program has no symbol for it, and before Go 1.26 no section.
func (t *Table) findModule() uint64 {
	if s := t.file.Section(".go.module"); s != nil {
		return s.Addr
	}
	s := t.file.Section(".noptrdata")
	if s == nil {
		return 0
	}
	// The length of the list is tried first, because it needs no relocation.
	data := s.Bytes()
	for at := listLengthInModule * t.word; at+t.word <= uint64(len(data)); at += t.word {
		module := s.Addr + at - listLengthInModule*t.word
		if t.file.Order.Uint(data[at:at+t.word]) == uint64(t.count)+1 && t.moduleWord(module, tableInModule) == t.address {
			return module
		}
	}
	return 0
}

func (t *Table) moduleWord(module, index uint64) uint64 {
	if module == 0 {
		return 0
	}
	return t.pointer(module + index*t.word)
}

// findFuncdata reads the moduledata's field gofunc. Releases add fields before it without changing the table's magic number, so it
// is recognised as the word at which the inline trees make sense.
func (t *Table) findFuncdata() uint64 {
	const firstIndex, lastIndex, sampleSize = 38, 56, 16
	var sample []Function
	for f := range t.Functions() {
		if _, hasTree := t.treeField(f); hasTree && t.inlineIndexes(f) != 0 {
			if sample = append(sample, f); len(sample) == sampleSize {
				break
			}
		}
	}
	for index := uint64(firstIndex); index <= lastIndex; index++ {
		if base := t.moduleWord(t.module, index); t.areTreesAt(base, sample) {
			return base
		}
	}
	return 0
}

// areTreesAt tests the first entry of each function's tree, which must name a function and be called from code that is not inlined.
func (t *Table) areTreesAt(base uint64, functions []Function) (isPlausible bool) {
	var indexes pcValueTable
	for _, f := range functions {
		field, _ := t.treeField(f)
		call, ok := t.callAt(t.bytesFrom(base+t.u32(field)), 0)
		indexes.open(t, t.inlineIndexes(f))
		if !ok || call.site >= f.End-f.Entry || indexes.at(call.site) != noValue {
			return false
		}
		isPlausible = isPlausible || call.name != 0 // zeros would pass the other tests
	}
	return isPlausible
}
