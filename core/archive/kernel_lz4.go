package archive

import (
	"encoding/binary"
	"errors"
	"io"
)

// legacyLZ4 reads what "lz4 -l" writes: blocks that each follow their size, and that do not refer to each other.
type legacyLZ4 struct {
	rest, block, unread []byte
}

const maxLZ4Block = 8 << 20

var errLZ4 = errors.New("the LZ4 stream is damaged")

func (z *legacyLZ4) Read(p []byte) (int, error) {
	for len(z.unread) == 0 {
		if hasAt(z.rest, 0, lz4Magic) {
			z.rest = z.rest[len(lz4Magic):]
		}
		// The format has no mark for its end. Linux appends the expanded size, and every block but the last is full.
		if len(z.rest) <= 4 || z.block != nil && len(z.block) < maxLZ4Block {
			return 0, io.EOF
		}
		size := uint64(binary.LittleEndian.Uint32(z.rest))
		if size > uint64(len(z.rest)-4) {
			return 0, io.ErrUnexpectedEOF
		}
		if z.block == nil {
			z.block = make([]byte, 0, maxLZ4Block)
		}
		var ok bool
		if z.block, ok = expandLZ4(z.block[:0], z.rest[4:][:size]); !ok {
			return 0, errLZ4
		}
		z.rest, z.unread = z.rest[4+size:], z.block
	}
	n := copy(p, z.unread)
	z.unread = z.unread[n:]
	return n, nil
}

// expandLZ4 decodes one block: runs of literal bytes, each but the last followed by a copy of earlier output.
func expandLZ4(out, in []byte) (_ []byte, ok bool) {
	const extended, shortestCopy = 15, 4
	length := func(n int) int {
		for more := n == extended; more && len(in) > 0 && n <= maxLZ4Block; in = in[1:] {
			n, more = n+int(in[0]), in[0] == 0xff
		}
		return n
	}
	for len(in) > 0 {
		token := int(in[0])
		in = in[1:]
		literals := length(token >> 4)
		if literals > len(in) || len(out)+literals > maxLZ4Block {
			return out, false
		}
		if out, in = append(out, in[:literals]...), in[literals:]; len(in) < 2 {
			break
		}
		from := len(out) - int(binary.LittleEndian.Uint16(in))
		in = in[2:]
		end := len(out) + length(token&extended) + shortestCopy
		if from < 0 || from == len(out) || end > maxLZ4Block {
			return out, false
		}
		for len(out) < end { // a copy may overlap its own output, and so repeat
			out = append(out, out[from:min(len(out), from+end-len(out))]...)
		}
	}
	return out, len(in) == 0
}
