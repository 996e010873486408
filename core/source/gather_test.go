package source

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

type countingGatherer struct {
	data  []byte
	reads int
}

func (g *countingGatherer) ReadAt(to []byte, offset int64) (int, error) {
	g.reads++
	return copy(to, g.data[offset:]), nil
}

func (g *countingGatherer) Gather(to []byte, offsets []uint64) error {
	length := len(to) / len(offsets)
	for i, offset := range offsets {
		copy(to[i*length:], g.data[offset:][:length])
	}
	return nil
}

func TestPreloadedPiecesNeedNoFurtherRead(t *testing.T) {
	const start, piece = 7, 100
	file := &countingGatherer{data: make([]byte, 1000)}
	_, _ = rand.NewChaCha8([32]byte{1}).Read(file.data)
	want := file.data[start:]
	s := Preloaded(Window(NewBlocks(file, 1000), start, 1000-start), []uint64{500, 20, 550, 950}, piece)
	for _, offset := range []uint64{20, 110, 500, 595, 640} {
		if !bytes.Equal(s.Slice(offset, 10), want[offset:][:10]) || file.reads > 0 {
			t.Errorf("at %d: the bytes differ, or the file was read %d times", offset, file.reads)
		}
	}
	for offset := range s.Size() - 10 {
		if !bytes.Equal(s.Slice(offset, 10), want[offset:][:10]) {
			t.Fatalf("the bytes at %d differ", offset)
		}
	}
}
