// Package cursor reads numbers and strings from borrowed bytes. A cursor keeps
// its first error and yields zeros from then on, so that a decoder reads
// straight through and asks once, at the end.
package cursor

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"
)

// Error is damage at one place in a section.
type Error struct {
	Section string
	Offset  uint64
	Reason  string
	// Unsupported means that the bytes use an extension that we do not know, and may well be sound.
	Unsupported bool
}

// Is makes an unsupported extension match errors.ErrUnsupported.
func (e *Error) Is(target error) bool { return e.Unsupported && target == errors.ErrUnsupported }

func (e *Error) Error() string {
	return fmt.Sprintf("%s+%#x: %s", e.Section, e.Offset, e.Reason)
}

// Cursor is a position in a section. It is a value: a copy reads on its own.
type Cursor struct {
	data    []byte
	pos     int
	order   Order
	section string
	err     *Error
}

// New returns a cursor at the start of data. The section's name is for errors.
func New(section string, data []byte, order Order) Cursor {
	return Cursor{data: data, order: order, section: section}
}

// Pos is the offset of the next byte from the start of the section.
func (c *Cursor) Pos() uint64 { return uint64(c.pos) }

// Left is the number of unread bytes. It is 0 after an error, which ends any loop on it.
func (c *Cursor) Left() int { return len(c.data) - c.pos }

// Rest returns the unread bytes without consuming them.
func (c *Cursor) Rest() []byte { return c.data[c.pos:] }

// Order is the byte order of the data.
func (c *Cursor) Order() Order { return c.order }

// Err returns the first error, an *Error, or nil.
func (c *Cursor) Err() error {
	if c.err == nil {
		return nil
	}
	return c.err
}

// Failf records damage at the current position, unless there is an earlier error.
func (c *Cursor) Failf(format string, args ...any) {
	if c.err == nil {
		c.err = &Error{Section: c.section, Offset: c.Pos(), Reason: fmt.Sprintf(format, args...)}
		c.data = c.data[:c.pos]
	}
}

// Unknownf is Failf for a code that we cannot read past. If the format leaves the code to vendors, the error is no damage.
func (c *Cursor) Unknownf(isVendors bool, format string, args ...any) {
	if c.err == nil {
		c.Failf(format, args...)
		c.err.Unsupported = isVendors
	}
}

func (c *Cursor) short(n uint64) {
	if c.err == nil {
		c.Failf("needs %d bytes, but the data ends at %#x", n, len(c.data))
	}
}

// MoveTo continues at an offset from the start of the section.
func (c *Cursor) MoveTo(offset uint64) {
	if offset > uint64(len(c.data)) {
		c.Failf("offset %#x is past the end, %#x", offset, len(c.data))
	} else if c.err == nil {
		c.pos = int(offset)
	}
}

// Bytes consumes n bytes and returns them, or nil if there are fewer.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(c.Left()) {
		c.short(n)
		return nil
	}
	start := c.pos
	c.pos += int(n)
	return c.data[start:c.pos:c.pos]
}

// Sub consumes n bytes and returns a cursor confined to them, with the same offsets.
func (c *Cursor) Sub(n uint64) Cursor {
	start := c.pos
	c.Bytes(n)
	sub := *c
	sub.data, sub.pos = c.data[:c.pos], start
	return sub
}

// U8 reads one byte.
func (c *Cursor) U8() uint8 {
	if c.pos >= len(c.data) {
		c.short(1)
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 {
	if b := c.Bytes(2); b != nil {
		return c.order.U16(b)
	}
	return 0
}

// U32 reads four bytes.
func (c *Cursor) U32() uint32 {
	if b := c.Bytes(4); b != nil {
		return c.order.U32(b)
	}
	return 0
}

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 {
	if b := c.Bytes(8); b != nil {
		return c.order.U64(b)
	}
	return 0
}

// Uint reads an unsigned number of up to eight bytes.
func (c *Cursor) Uint(size int) uint64 {
	if uint(size) > 8 {
		c.Failf("a number of %d bytes is wider than the limit, 8", size)
		return 0
	}
	return c.order.Uint(c.Bytes(uint64(size)))
}

// Int reads a signed number of up to eight bytes.
func (c *Cursor) Int(size int) int64 {
	if v := c.Uint(size); v != 0 {
		return SignExtend(v, 8*size)
	}
	return 0
}

// ULEB reads an unsigned LEB128 number. Padding is legal; bits past the 64th are dropped.
func (c *Cursor) ULEB() uint64 {
	if c.pos < len(c.data) && c.data[c.pos] < 0x80 {
		c.pos++
		return uint64(c.data[c.pos-1])
	}
	v, _ := c.leb()
	return v
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	v, width := c.leb()
	return SignExtend(v, min(width, 64))
}

func (c *Cursor) leb() (value uint64, width int) {
	for i, b := range c.data[c.pos:] {
		value |= uint64(b&0x7f) << uint(width)
		width += 7
		if b < 0x80 {
			c.pos += i + 1
			return value, width
		}
	}
	if c.err == nil {
		c.Failf("a LEB128 number runs past the end, %#x", len(c.data))
	}
	return 0, 64
}

// CString reads a NUL-terminated string, which borrows the data.
func (c *Cursor) CString() string {
	s, ok := StringAt(c.data, c.Pos())
	if ok {
		c.pos += len(s) + 1
	} else if c.err == nil {
		c.Failf("a string has no terminator before the end, %#x", len(c.data))
	}
	return s
}

// StringAt returns the NUL-terminated string at an offset in a string table,
// and whether it lies within the table. The string borrows the table.
func StringAt(table []byte, offset uint64) (string, bool) {
	if offset >= uint64(len(table)) {
		return "", false
	}
	n := bytes.IndexByte(table[offset:], 0)
	if n < 0 {
		return "", false
	}
	return Borrow(table[offset:][:n]), true
}

// Borrow views bytes that will never change as a string. Names in a file are
// read this way, so that a table of millions of rows allocates nothing.
func Borrow(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}
