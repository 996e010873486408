package pclntab

import (
	"cmp"
	"iter"
	"sort"
)

// Function is an entry of the table.
type Function struct {
	Name string
	// End is the entry of the next function, so it includes any padding.
	Entry, End uint64
	// fields is the offset in the table of the function's record, the runtime's _func, after the entry with which it starts.
	fields uint64
}

// The offsets of a record's fields, counted from the end of its entry. unitField exists since Go 1.16.
const nameField, stackField, fileField, lineField, pcdataCountField, unitField = 0, 12, 16, 20, 24, 28

// Functions yields the functions in order of address. The table may be nil.
func (t *Table) Functions() iter.Seq[Function] {
	return func(yield func(Function) bool) {
		for i := 0; t != nil && i < t.count; i++ {
			if f, ok := t.function(i); ok && !yield(f) {
				return
			}
		}
	}
}

// FunctionAt finds the function that contains an address. The table may be nil.
func (t *Table) FunctionAt(address uint64) (Function, bool) {
	if t == nil {
		return Function{}, false
	}
	i := sort.Search(t.count, func(i int) bool { return t.entry(i+1) > address })
	if i == t.count {
		return Function{}, false
	}
	f, ok := t.function(i)
	return f, ok && f.Entry <= address
}

func (t *Table) entry(i int) uint64 {
	at := t.list + 2*uint64(i)*t.fieldSize()
	if t.hasOffsets() {
		return t.text + t.u32(at)
	}
	return t.pointer(t.address + at)
}

func (t *Table) function(i int) (Function, bool) {
	size := t.fieldSize()
	record := t.file.Order.Uint(t.data[t.list+(2*uint64(i)+1)*size:][:size])
	f := Function{Entry: t.entry(i), End: t.entry(i + 1), fields: t.records + record + size}
	if f.End <= f.Entry || f.fields >= uint64(len(t.data)) {
		return Function{}, false
	}
	f.Name = t.stringAt(t.names + t.u32(f.fields+nameField))
	return f, true
}

// CodeSize returns the size of a function without its padding, which is how far its table of stack depths reaches.
func (t *Table) CodeSize(f Function) uint64 {
	var depths pcValueTable
	depths.open(t, t.u32(f.fields+stackField))
	for depths.decodeRun() && depths.end < f.End-f.Entry {
		depths.runs = depths.runs[:0]
	}
	return cmp.Or(min(depths.end, f.End-f.Entry), f.End-f.Entry)
}

// arrays returns the offset of a record's pcdata array, which the funcdata array follows. The byte before it counts the funcdata.
func (t *Table) arrays(f Function) uint64 {
	switch t.magic {
	case go12:
		return f.fields + 32
	case go120:
		return f.fields + 40
	}
	return f.fields + 36
}

// fileName looks up a value of a function's table of files.
func (t *Table) fileName(f Function, number int32) string {
	const absent = 1<<32 - 1
	if number < 0 {
		return ""
	} else if t.magic == go12 {
		return t.stringAt(t.u32(t.files + 4*uint64(number)))
	}
	offset := t.u32(t.units + 4*(t.u32(f.fields+unitField)+uint64(number)))
	if offset == absent {
		return ""
	}
	return t.stringAt(t.files + offset)
}
