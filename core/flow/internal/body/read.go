package body

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/noreturn"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// MaxSize bounds a function that is decoded. The largest in cc1 is a few hundred KiB.
const MaxSize = 16 << 20

// ManyInstructions is the number from which the memory for a function is counted, and allocated at once.
const ManyInstructions = 1 << 17

// A Body and its graph take at most this much memory, for each byte of code and for each instruction.
const bytesPerByte, bytesPerInstruction = 4, 112

// Reader makes one Body at a time, and reuses its memory for the next. It is for one thread.
type Reader struct {
	Body
	image   *memory.Image
	returns *noreturn.Analysis
	// lasts lists the instructions that no other directly follows: those at the end of a part, or before data.
	lasts []int32
	// unrelocated means that an object's bytes are taken as they are stored.
	unrelocated bool
	lsda        unwind.LSDA
}

// NewReader returns a reader. The image must have an Arch.
func NewReader(index *functions.Index, returns *noreturn.Analysis) *Reader {
	return &Reader{Body: Body{Index: index}, image: index.Image, returns: returns}
}

// Read makes the Body of a function. If it reports false, the Body has no instructions, and a doubt that says why.
func (b *Reader) Read(f *functions.Function) bool {
	if !b.decodeFunction(f) {
		return false
	}
	b.link()
	return true
}

// ReadAgain makes the Body afresh, without some ranges that have turned out to be data.
func (b *Reader) ReadAgain(data []memory.Range) {
	b.Data = append(b.Data, data...)
	b.decode()
	b.link()
}

// Sweep does only as much of Read as finds the Instructions and the Data.
func (b *Reader) Sweep(f *functions.Function) {
	// An object's relocations take most of the time, and matter only where the stored bytes look like data.
	b.unrelocated = b.image.File.IsObject()
	if b.decodeFunction(f); b.unrelocated && b.mayHaveDecodedData() {
		b.unrelocated = false
		b.decodeFunction(f)
	}
	b.unrelocated = false
}

// decodeFunction finds a function's instructions and data, and reports whether it could.
func (b *Reader) decodeFunction(f *functions.Function) bool {
	b.Function, b.Instructions, b.Notable, b.Data, b.Doubts = f, b.Instructions[:0], b.Notable[:0], b.Data[:0], b.Doubts[:0]
	if f.Size() > MaxSize {
		b.doubt(TooLarge, f.Entry(), 0)
		return false
	}
	if f.Size() > ManyInstructions {
		b.makeRoom()
	}
	if b.text = b.bytes(f.Parts[0].Range); len(b.text) == 0 {
		b.doubt(NoCode, f.Entry(), 0)
		return false
	}
	for i := range f.Parts {
		b.Data = append(b.Data, b.image.DataIn(f.Parts[i].Range)...)
	}
	if b.decode(); !b.unrelocated && b.mayHaveDecodedData() {
		b.findUnmarkedData()
		b.decode()
	}
	return true
}

// makeRoom counts the instructions of a large function, checks that its graph fits the budget, and allocates them.
func (b *Reader) makeRoom() {
	count := 0
	for _, part := range b.Function.Parts {
		b.image.DecodeWithoutTargets(part.Range, func(batch []isa.Located) bool {
			count += len(batch)
			return true
		})
	}
	budget, size := b.image.File.Env.Budget, bytesPerByte*b.Function.Size()+bytesPerInstruction*uint64(count)
	budget.Need("the graph of "+b.Index.PartName(&b.Function.Parts[0]), size)
	budget.Release(size) // a graph is not kept, so it only has to fit now
	b.Instructions = slices.Grow(b.Instructions, count)
}

// decode sweeps the parts linearly, around what is known to be data.
func (b *Reader) decode() {
	b.Instructions, b.lasts, b.Data = b.Instructions[:0], b.lasts[:0], memory.Union(b.Data)
	for i := range b.Function.Parts {
		memory.EachOutside(b.Function.Parts[i].Range, b.Data, func(r memory.Range) {
			before := len(b.Instructions)
			if b.Instructions = b.appendDecoded(b.Instructions, r); len(b.Instructions) == before {
				return
			} else if before > 0 && b.Instructions[before-1].End() == r.Start {
				b.lasts = b.lasts[:len(b.lasts)-1]
			}
			b.lasts = append(b.lasts, int32(len(b.Instructions)-1))
		})
	}
	b.indexInstructions()
}

func (b *Reader) bytes(r memory.Range) []byte {
	if b.unrelocated {
		return b.image.Stored(r)
	}
	return b.image.Bytes(r)
}

func (b *Reader) appendDecoded(list []isa.Located, r memory.Range) []isa.Located {
	const usualLength = 4
	for text := b.bytes(r); len(text) > 0; {
		if len(list) == cap(list) {
			list = slices.Grow(list, len(text)/usualLength+1)
		}
		batch := list[len(list):cap(list)]
		count, size := isa.DecodeRun(b.image.Arch, batch, text, r.Start)
		if !b.unrelocated {
			b.image.SetTargets(batch[:count])
		}
		list, text, r.Start = list[:len(list)+count], text[size:], r.Start+uint64(size)
	}
	return list
}
