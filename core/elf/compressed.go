package elf

import (
	"bytes"
	abi "debug/elf"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/elfwright/elfwright/core/cursor"
)

// A claimed size is refused unread if no stream could expand so far. Deflate
// cannot pass 1,032 to 1; zstd's best case is a run of 128 KiB in 4 bytes.
const (
	maxZlibRatio = 1032
	maxZstdRatio = 32768
)

// Compression describes a compressed section.
type Compression struct {
	Method      abi.CompressionType
	Size, Align uint64
	headerSize  uint64
}

// IsCompressed reports whether the section has SHF_COMPRESSED or is an older .zdebug section.
func (s *Section) IsCompressed() bool {
	return s.HasBytes() && !s.IsLoaded() && (s.Flags&abi.SHF_COMPRESSED != 0 || strings.HasPrefix(s.Name, ".zdebug"))
}

// Compression reads the header of a compressed section.
func (s *Section) Compression() (Compression, error) {
	size, err := s.Readable()
	if size == 0 {
		return Compression{}, err
	}
	head, word := s.file.Source.Slice(s.Offset, min(size, 24)), s.file.WordSize
	if s.Flags&abi.SHF_COMPRESSED == 0 {
		c := cursor.New(s.Label, head, cursor.BigEndian)
		if string(c.Bytes(4)) != "ZLIB" {
			return Compression{}, Damagef(s.Label, "it starts with % x, and a .zdebug section starts with \"ZLIB\"", head[:min(4, len(head))])
		}
		return Compression{abi.COMPRESS_ZLIB, c.U64(), s.Align, c.Pos()}, c.Err()
	}
	c := cursor.New(s.Label, head, s.file.Order)
	method := abi.CompressionType(c.U32())
	c.Bytes(uint64(word - 4))
	return Compression{method, c.Uint(word), c.Uint(word), c.Pos()}, c.Err()
}

// Size is the size of the contents, once they are decompressed.
func (s *Section) Size() uint64 {
	if s.IsCompressed() {
		header, _ := s.Compression()
		return header.Size
	}
	return s.StoredSize
}

func (s *Section) decompress(stored []byte) ([]byte, error) {
	header, err := s.Compression()
	if err != nil {
		return nil, err
	}
	packed := stored[header.headerSize:]
	var stream io.Reader
	var ratio uint64
	switch header.Method {
	case abi.COMPRESS_ZLIB:
		ratio = maxZlibRatio
		stream, err = zlib.NewReader(bytes.NewReader(packed))
	case abi.COMPRESS_ZSTD:
		ratio = maxZstdRatio
		stream, err = zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1))
	default:
		return nil, Damagef(s.Label, "the compression type is %d; the known ones are 1 (zlib) and 2 (zstd)", uint32(header.Method))
	}
	if err != nil {
		return nil, Damagef(s.Label, "it cannot be decompressed: %v", err)
	}
	if limit := ratio * uint64(len(packed)); header.Size > limit {
		return nil, Damagef(s.Label, "it claims to expand to %d bytes, and %d compressed bytes hold at most %d", header.Size, len(packed), limit)
	}
	if err := s.file.Env.Budget.Reserve("decompressing "+s.Label, header.Size); err != nil {
		return nil, err
	}
	data := make([]byte, header.Size)
	if n, err := io.ReadFull(stream, data); err != nil {
		return data[:n], Damagef(s.Label, "decompression stops after %d of %d bytes: %v", n, header.Size, err)
	}
	// Reading on makes the decoder verify its checksum.
	if extra, err := io.CopyN(io.Discard, stream, 1); extra > 0 {
		return data, Damagef(s.Label, "it expands to more than the %d bytes that its header claims", header.Size)
	} else if !errors.Is(err, io.EOF) {
		return data, Damagef(s.Label, "it cannot be decompressed: %v", err)
	}
	return data, nil
}
