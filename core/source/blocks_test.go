package source

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/elfwright/elfwright/core/work"
)

func TestBlocksReadWhatIsThere(t *testing.T) {
	data := make([]byte, (cachedBlocks+3)*BlockSize+17)
	random := rand.NewChaCha8([32]byte{1})
	_, _ = random.Read(data)
	blocks, r := NewBlocks(bytes.NewReader(data), uint64(len(data))), rand.New(random)
	first := blocks.Slice(5, 100)
	for range 300 {
		offset := r.Uint64N(blocks.Size())
		length := r.Uint64N(min(blocks.Size()-offset, BlockSize/2) + 1)
		if !bytes.Equal(blocks.Slice(offset, length), data[offset:][:length]) || len(blocks.recent) > cachedBlocks {
			t.Fatalf("%d bytes at %d differ", length, offset)
		}
	}
	if !bytes.Equal(first, data[5:105]) {
		t.Error("an early slice changed")
	}
}

func TestAShrunkenFileIsNotDamage(t *testing.T) {
	err := work.Guard(func() error {
		NewBlocks(bytes.NewReader(make([]byte, 10)), 20).Slice(0, 4)
		return nil
	})
	if !errors.Is(err, work.ErrChanged) {
		t.Error(err)
	}
}
