package cursor

import (
	"encoding/binary"
	"math/bits"
)

// Order is a byte order. Unlike binary.ByteOrder it is no interface, so its methods inline.
type Order bool

// The two byte orders.
const (
	LittleEndian Order = false
	BigEndian    Order = true
)

// U16 reads the first two bytes of b.
func (o Order) U16(b []byte) uint16 {
	v := binary.LittleEndian.Uint16(b)
	if o {
		return bits.ReverseBytes16(v)
	}
	return v
}

// U32 reads the first four bytes of b.
func (o Order) U32(b []byte) uint32 {
	v := binary.LittleEndian.Uint32(b)
	if o {
		return bits.ReverseBytes32(v)
	}
	return v
}

// U64 reads the first eight bytes of b.
func (o Order) U64(b []byte) uint64 {
	v := binary.LittleEndian.Uint64(b)
	if o {
		return bits.ReverseBytes64(v)
	}
	return v
}

// Uint reads all of b, which holds at most eight bytes, as one number.
func (o Order) Uint(b []byte) uint64 {
	switch len(b) {
	case 8:
		return o.U64(b)
	case 4:
		return uint64(o.U32(b))
	}
	var v uint64
	for i, x := range b {
		v |= uint64(x) << o.shift(i, len(b))
	}
	return v
}

// Put fills b, which holds at most eight bytes, with the low bytes of v.
func (o Order) Put(b []byte, v uint64) {
	switch {
	case len(b) == 8 && o == LittleEndian:
		binary.LittleEndian.PutUint64(b, v)
	case len(b) == 4 && o == LittleEndian:
		binary.LittleEndian.PutUint32(b, uint32(v))
	default:
		for i := range b {
			b[i] = byte(v >> o.shift(i, len(b)))
		}
	}
}

func (o Order) shift(index, size int) int {
	if o {
		return 8 * (size - 1 - index)
	}
	return 8 * index
}

// SignExtend reads the low width bits of v as a two's-complement number.
func SignExtend(v uint64, width int) int64 {
	return int64(v<<(64-width)) >> (64 - width)
}

// Append adds the low size bytes of v to b. The size is at most eight.
func (o Order) Append(b []byte, size int, v uint64) []byte {
	b = append(b, make([]byte, size)...)
	o.Put(b[len(b)-size:], v)
	return b
}

// AppendSLEB adds a signed LEB128 number to b. The unsigned kind is binary.AppendUvarint.
func AppendSLEB(b []byte, v int64) []byte {
	for ; v < -0x40 || v >= 0x40; v >>= 7 {
		b = append(b, byte(v)|0x80)
	}
	return append(b, byte(v)&0x7f)
}
