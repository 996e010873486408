package source

import (
	"errors"
	"io"
	"slices"

	"github.com/elfwright/elfwright/core/work"
)

// Gatherer is a reader for which many small reads cost much less together, as they do from a browser's Blob.
type Gatherer interface {
	// Gather fills data with equal pieces, one from each offset. It returns io.EOF if the file has changed.
	Gather(data []byte, offsets []uint64) error
}

// Preloaded returns the same bytes as a source, having read a piece at each of some offsets at once, if that is any cheaper.
func Preloaded(s Source, offsets []uint64, length uint64) Source {
	switch s := s.(type) {
	case window:
		shifted := make([]uint64, len(offsets))
		for i, offset := range offsets {
			shifted[i] = s.offset + offset
		}
		return window{Preloaded(s.whole, shifted, length), s.offset, s.length}
	case *Blocks:
		if gatherer, ok := s.reader.(Gatherer); ok {
			return preload(s, gatherer, offsets, length)
		}
	}
	return s
}

type preloaded struct {
	Source
	// data has a piece of the one length for each of the offsets, which are sorted.
	data    []byte
	offsets []uint64
	length  uint64
}

func preload(s Source, gatherer Gatherer, offsets []uint64, length uint64) Source {
	offsets = slices.DeleteFunc(slices.Sorted(slices.Values(offsets)), func(offset uint64) bool { return !Holds(s, offset, length) })
	if len(offsets) == 0 {
		return s
	}
	data := make([]byte, uint64(len(offsets))*length)
	if err := gatherer.Gather(data, offsets); errors.Is(err, io.EOF) {
		work.Abort(work.ErrChanged)
	} else if err != nil {
		work.Abort(err)
	}
	return &preloaded{s, data, offsets, length}
}

func (p *preloaded) Slice(offset, length uint64) []byte {
	i, found := slices.BinarySearch(p.offsets, offset)
	if !found {
		i--
	}
	if i < 0 || offset+length > p.offsets[i]+p.length {
		return p.Source.Slice(offset, length)
	}
	return Bytes(p.data).Slice(uint64(i)*p.length+offset-p.offsets[i], length)
}
