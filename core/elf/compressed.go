package elf

import (
	"bytes"
	abi "debug/elf"
	"errors"
	"hash/adler32"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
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
			return Compression{}, Damagef(s.Label, "it starts with % x, and a .zdebug section starts with \"ZLIB\"",
				head[:min(4, len(head))])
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
		unknown := Damagef(s.Label, "the compression type is %d; the known ones are 1 (zlib) and 2 (zstd)", uint32(header.Method))
		unknown.Unsupported = header.Method >= abi.COMPRESS_LOOS && header.Method <= abi.COMPRESS_HIPROC
		return nil, unknown
	}
	if err != nil {
		return nil, Damagef(s.Label, "it cannot be decompressed: %v", err)
	}
	if limit := ratio * uint64(len(packed)); header.Size > limit {
		return nil, Damagef(s.Label, "it claims to expand to %d bytes, and %d compressed bytes hold at most %d", header.Size, len(packed),
			limit)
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

// compressedRun is how much is compressed on its own, so that threads can share a section.
const compressedRun = 1 << 20

// Compress returns new contents for a section that is compressed and readable, stored as its old ones are.
// Contents come and go in pieces.
func (s *Section) Compress(pieces [][]byte, env work.Env) [][]byte {
	old, _ := s.Compression()
	runs, size := cutRuns(pieces)
	header := slices.Clone(s.file.Source.Slice(s.Offset, old.headerSize))
	if word := s.file.WordSize; s.Flags&abi.SHF_COMPRESSED != 0 {
		s.file.Order.Put(header[word:2*word], size)
	} else {
		cursor.BigEndian.Put(header[4:], size)
	}
	packed, packers := make([][]byte, len(runs)), make([]packer, env.Workers())
	env.Each("compressing "+s.Label, len(runs), func(worker, i int) {
		packed[i] = packers[worker].pack(old.Method, runs[i], i+1 == len(runs))
		env.Budget.Need("compressing "+s.Label, uint64(len(packed[i])))
	})
	if old.Method == abi.COMPRESS_ZSTD {
		return append([][]byte{header}, packed...)
	}
	sum := adler32.New()
	for _, piece := range pieces {
		sum.Write(piece)
	}
	const deflateWith32K, defaultLevel = 0x78, 0x9c // RFC 1950, section 2.2
	return slices.Concat([][]byte{append(header, deflateWith32K, defaultLevel)}, packed, [][]byte{sum.Sum(nil)})
}

// cutRuns divides the pieces into runs that are compressed separately. It returns at least one run, and the total size.
func cutRuns(pieces [][]byte) (runs [][][]byte, size uint64) {
	runs = [][][]byte{nil}
	for _, piece := range pieces {
		for len(piece) > 0 {
			if size > 0 && size%compressedRun == 0 {
				runs = append(runs, nil)
			}
			n := min(len(piece), int(compressedRun-size%compressedRun))
			runs[len(runs)-1], piece, size = append(runs[len(runs)-1], piece[:n]), piece[n:], size+uint64(n)
		}
	}
	return runs, size
}

// packer holds one thread's encoders, none of whose calls can fail: they write to memory.
type packer struct {
	deflate *flate.Writer
	zstd    *zstd.Encoder
}

// pack returns a zstd frame, or deflate blocks that end on a byte. Either can be followed by more.
func (p *packer) pack(method abi.CompressionType, run [][]byte, isLast bool) []byte {
	if method == abi.COMPRESS_ZSTD {
		if p.zstd == nil {
			p.zstd, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(compressedRun), zstd.WithZeroFrames(true))
		}
		return p.zstd.EncodeAll(bytes.Join(run, nil), nil)
	}
	var out bytes.Buffer
	if p.deflate == nil {
		p.deflate, _ = flate.NewWriter(nil, flate.DefaultCompression)
	}
	p.deflate.Reset(&out)
	for _, piece := range run {
		_, _ = p.deflate.Write(piece)
	}
	if isLast {
		_ = p.deflate.Close()
	} else {
		_ = p.deflate.Flush()
	}
	return out.Bytes()
}
