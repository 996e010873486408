package source

import (
	"io"
	"slices"
	"sync"

	"github.com/elfwright/elfwright/core/work"
)

// BlockSize is what small reads share: one from a browser's Blob costs about the same up to a megabyte.
const BlockSize = 1 << 20

const cachedBlocks = 32

// Blocks is a source for hosts that cannot map a file.
type Blocks struct {
	reader io.ReaderAt
	size   uint64
	// blockSize is a power of two.
	blockSize uint64

	mu     sync.Mutex
	recent []block // most recently used first
}

type block struct {
	start uint64
	data  []byte
}

// NewBlocks returns a source that reads size bytes from reader as they are needed.
func NewBlocks(reader io.ReaderAt, size uint64) *Blocks {
	return &Blocks{reader: reader, size: size, blockSize: BlockSize}
}

// Scattered returns the same bytes as a source, for a reader that wants a little from each of many places, such as a thousand stacks.
func Scattered(s Source) Source {
	const smallBlock = 16 << 10
	switch s := s.(type) {
	case window:
		return window{Scattered(s.whole), s.offset, s.length}
	case *Blocks:
		return &Blocks{reader: s.reader, size: s.size, blockSize: smallBlock}
	}
	return s
}

// Size implements Source.
func (b *Blocks) Size() uint64 { return b.size }

// Slice implements Source. An evicted block is left to the collector, never
// reused, so slices of it stay valid.
func (b *Blocks) Slice(offset, length uint64) []byte {
	start := offset &^ (b.blockSize - 1)
	if length == 0 {
		return nil
	}
	if offset+length > start+b.blockSize {
		return b.read(offset, length)
	}
	return Bytes(b.block(start)).Slice(offset-start, length)
}

func (b *Blocks) block(start uint64) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	at := slices.IndexFunc(b.recent, func(c block) bool { return c.start == start })
	if at < 0 {
		fresh := block{start, b.read(start, min(b.blockSize, b.size-start))}
		at = min(len(b.recent), cachedBlocks-1)
		b.recent = append(b.recent[:at], fresh)
	}
	found := b.recent[at]
	copy(b.recent[1:], b.recent[:at])
	b.recent[0] = found
	return found.data
}

func (b *Blocks) read(offset, length uint64) []byte {
	data := make([]byte, length)
	if n, err := b.reader.ReadAt(data, int64(offset)); n < len(data) {
		if err == io.EOF {
			err = work.ErrChanged
		}
		work.Abort(err)
	}
	return data
}

// Copies reports whether slices of s take memory of their own, which a reader
// that keeps them must claim from its budget.
func Copies(s Source) bool {
	if w, ok := s.(window); ok {
		return Copies(w.whole)
	}
	_, mapped := s.(Bytes)
	return !mapped
}
