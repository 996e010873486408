package archive

import (
	"io"

	"github.com/elfwright/elfwright/core/source"
)

// Head returns the start of a file or, if the file is compressed, of what it expands to.
func Head(src source.Source) []byte { return LongHead(src, SniffSize) }

// LongHead is Head for more bytes than it takes to tell a container.
func LongHead(src source.Source, size uint64) []byte {
	head := source.Head(src, size)
	if kind := sniff(head); kind == gzipStream || kind == xzStream || kind == zstdStream {
		// Damage leaves the head short, and is reported by whoever reads the file whole.
		if plain, err := decompressor(kind, source.Reader(src)); err == nil {
			head, _ = io.ReadAll(io.LimitReader(plain, int64(size)))
		}
	}
	return head
}
