package cursor

import (
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNumbersComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		order, size, v := Order(rapid.Bool().Draw(t, "big")), rapid.IntRange(1, 8).Draw(t, "size"), rapid.Uint64().Draw(t, "v")
		data := make([]byte, size)
		order.Put(data, v)
		c := New("x", binary.AppendUvarint(slices.Concat(data, data), v), order)
		signed := SignExtend(v, 8*size)
		if c.Int(size) != signed || c.Uint(size) != v<<(64-8*size)>>(64-8*size) || c.ULEB() != v || c.Left() != 0 || c.Err() != nil {
			t.Fatal(c.Err())
		}
	})
	c := New("x", []byte{0x12, 0x34, 0x80, 0x7f, 0xff, 0x80, 0}, BigEndian)
	if c.U16() != 0x1234 || c.SLEB() != -128 || c.SLEB() != 127 {
		t.Error("wrong values")
	}
}

func TestTheFirstErrorStays(t *testing.T) {
	whole := New(".s", []byte("\x01abc\x00def"), LittleEndian)
	whole.U8()
	c := whole.Sub(3)
	c.CString()
	c.MoveTo(0)
	if c.U8() != 0 || c.Left() != 0 || c.Err().Error() != ".s+0x1: a string has no terminator before the end, 0x4" || whole.Err() != nil {
		t.Error(c.Err(), whole.Err())
	}
}

func FuzzCursor(f *testing.F) {
	f.Add([]byte("\x05\x80\x80\x01\x06abc\x00\x07\x09"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for c := New("x", data, BigEndian); c.Left() > 0; {
			before, op := c.Pos(), c.U8()
			[]func(){func() { c.U64() }, func() { c.SLEB() }, func() { c.CString() }, func() { c.Sub(c.ULEB()) },
				func() { c.Int(int(op >> 4)) }}[op%5]()
			if c.Pos() <= before || c.Pos() > uint64(len(data)) {
				t.Fatalf("went from %d to %d", before, c.Pos())
			}
		}
	})
}
