// Package source is the core's only view of a file.
package source

import "io"

// Source is a file that can be read at any offset, from any thread.
type Source interface {
	Size() uint64
	// Slice returns bytes that stay valid and unchanged while the source is open.
	// The range lies within Size. A source that cannot read calls work.Abort.
	Slice(offset, length uint64) []byte
}

// Bytes is a source that is wholly addressable: a mapped file or a buffer.
type Bytes []byte

// Size implements Source.
func (b Bytes) Size() uint64 { return uint64(len(b)) }

// Slice implements Source.
func (b Bytes) Slice(offset, length uint64) []byte { return b[offset : offset+length : offset+length] }

// Holds reports whether a range lies within s, without overflowing.
func Holds(s Source, offset, length uint64) bool {
	return offset <= s.Size() && length <= s.Size()-offset
}

// Head returns the first n bytes of s, or all of a shorter source.
func Head(s Source, n uint64) []byte { return s.Slice(0, min(n, s.Size())) }

// Window returns a range of s as a source of its own, without reading it.
func Window(s Source, offset, length uint64) Source {
	if whole, ok := s.(Bytes); ok && Holds(s, offset, length) {
		return Bytes(whole.Slice(offset, length))
	}
	return window{s, offset, length}
}

type window struct {
	whole          Source
	offset, length uint64
}

func (w window) Size() uint64 { return w.length }

func (w window) Slice(offset, length uint64) []byte { return w.whole.Slice(w.offset+offset, length) }

// Reader adapts a source to the standard library's readers.
func Reader(s Source) *io.SectionReader { return io.NewSectionReader(readerAt{s}, 0, int64(s.Size())) }

// readerAt is only asked for ranges within the source, since a SectionReader clips them.
type readerAt struct{ Source }

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	return copy(p, r.Slice(uint64(offset), uint64(len(p)))), nil
}
