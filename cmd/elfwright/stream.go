package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/edsrzf/mmap-go"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
)

const (
	// maxStream bounds input that cannot be mapped, such as a pipe.
	maxStream int64 = 4 << 30
	// streamPiece is how much of a stream is held twice while it is joined.
	streamPiece = 4 << 20
)

// readStream holds all of a stream in memory, unless its first piece is enough to refuse it. isHopeless may be nil.
//
// The pieces are anonymous mappings, and each is given back as soon as it has been copied
// into the whole. On the heap they would all stay, and a stream would take twice its size or more.
func (m *mapper) readStream(name string, stream io.Reader, limit int64, isHopeless func(head source.Source) bool) (source.Source, error) {
	var pieces []mmap.MMap
	defer func() { unmapAll(pieces) }()
	size := 0
	for size == len(pieces)*streamPiece {
		piece, err := mapAnonymous(streamPiece)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		pieces = append(pieces, piece)
		n, err := io.ReadFull(stream, piece)
		if size += n; int64(size) > limit {
			return nil, fmt.Errorf("%s: a stream may have at most %d bytes; save it as a file", name, limit)
		} else if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		}
		if size == streamPiece && isHopeless != nil && isHopeless(source.Bytes(piece)) {
			break
		}
	}
	if size < streamPiece {
		return source.Bytes(bytes.Clone(pieces[0][:size])), nil
	}
	whole, err := mapAnonymous(size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for at := 0; at < size; at += streamPiece {
		copy(whole[at:], pieces[0])
		unmapAll(pieces[:1])
		pieces = pieces[1:]
	}
	return m.keep(whole), nil
}

func unmapAll(mappings []mmap.MMap) {
	for _, mapping := range mappings {
		_ = mapping.Unmap() // which fails only for what was never mapped
	}
}

// isNoProgram reports whether the start of a stream shows that it is nothing that can be opened.
func (c *console) isNoProgram(head source.Source) bool {
	if archive.Is(head) {
		return false
	}
	_, err := api.Open(program.Input{Source: head}, c.env(), program.Surroundings{}, program.OpenOptions{})
	return errors.As(err, new(*elf.NotELF))
}
