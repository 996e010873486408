package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

// believableRatio is several times what real programs compress by. A size that is larger
// beside the whole input is more likely the last bytes of a gzip file that was cut short.
const believableRatio = 64

// readWhole reads a stream that is said to have size bytes, or 0 if nothing is said. If that is
// right, the data is in memory once; otherwise it is gathered in pieces, and joining them takes as much again.
func (w *walker) readWhole(name string, in io.Reader, size uint64) ([]byte, error) {
	const smallestPiece, doublings = 4 << 10, 6
	what := "unpacking " + label(name)
	if size/believableRatio > w.inputSize || w.budget.Reserve(what, size) != nil {
		size = 0
	}
	data := make([]byte, size)
	n, err := fill(data, in)
	if unused := size - uint64(n); unused > 0 {
		// Room that was made in vain counts as expansion, which bounds what false sizes can cost.
		w.budget.Release(unused)
		w.expand(name, unused)
		data = bytes.Clone(data[:n])
	}
	pieces := [][]byte{data}
	for err == nil {
		piece := make([]byte, smallestPiece<<min(len(pieces)-1, doublings))
		if n, err = fill(piece, in); n > 0 {
			w.budget.Need(what, uint64(n))
			pieces = append(pieces, piece[:n])
		}
	}
	if len(pieces) > 1 {
		data = bytes.Join(pieces, nil)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data, err
}

// fill is io.ReadFull, but keeps a stream's end apart from a decompressor's io.ErrUnexpectedEOF.
func fill(buffer []byte, in io.Reader) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var n int
		n, err = in.Read(buffer[filled:])
		filled += n
	}
	return filled, err
}

// expandedSize returns the size that a compressed file claims for its contents, or 0.
func expandedSize(src source.Source) uint64 {
	head := source.Head(src, SniffSize)
	const gzipTrailer = 4
	switch kind := sniff(head); {
	case kind == gzipStream && src.Size() >= gzipTrailer:
		return uint64(binary.LittleEndian.Uint32(src.Slice(src.Size()-gzipTrailer, gzipTrailer)))
	case kind == zstdStream:
		var frame zstd.Header
		_ = frame.Decode(head) // which leaves the size 0 if it fails
		return frame.FrameContentSize
	case kind == xzStream:
		return xzSize(src)
	}
	return 0
}

// xzSize adds up the index, which lies before the footer: a zero, a count, and each block's two sizes.
func xzSize(src source.Source) (total uint64) {
	const footerSize, largestIndex = 12, 64 << 10
	if src.Size() < footerSize {
		return 0
	}
	footer := src.Size() - footerSize
	indexSize := 4 * (uint64(binary.LittleEndian.Uint32(src.Slice(footer+4, 4))) + 1)
	if indexSize > min(footer, largestIndex) {
		return 0
	}
	index := cursor.New("the index", src.Slice(footer-indexSize+1, indexSize-1), cursor.LittleEndian)
	for range min(index.ULEB(), indexSize) {
		index.ULEB()
		total += index.ULEB()
	}
	return total
}
