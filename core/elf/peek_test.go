package elf_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.bytes += len(p)
	return r.ReaderAt.ReadAt(p, offset)
}

func TestPeekingReadsLittleAndNeverMuchMoreThanTheSection(t *testing.T) {
	const size = 40 * source.BlockSize // more than the source keeps
	data := fixture.Read(t, "cases/dwarf/bases.o")
	start := uint64(len(data))
	for i := range size {
		data = append(data, byte(i%251))
	}
	reader := &countingReader{ReaderAt: bytes.NewReader(data)}
	f, err := elf.Open(source.NewBlocks(reader, uint64(len(data))), work.Env{})
	if err != nil {
		t.Fatal(err)
	}
	s := f.Section(".debug_info")
	s.Offset, s.StoredSize = start, size
	peek := func(offset, readable uint64) {
		if got, want := s.Peek(offset, 6), data[start+min(offset, size):][:readable]; !bytes.Equal(got, want) {
			t.Fatalf("at %d: got % x, want % x", offset, got, want)
		}
	}
	scan := func(step uint64, limit int) {
		peek(size-2, 2)
		peek(size+1, 0)
		for i := range uint64(1000) {
			peek(i*step%size, 6)
		}
		if reader.bytes > limit {
			t.Errorf("in steps of %d, %d bytes were read; want at most %d", step, reader.bytes, limit)
		}
	}
	scan(1, 3*source.BlockSize)
	scan(source.BlockSize, 3*size)
}
