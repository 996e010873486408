package dwarf

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// builder composes sections. A plain int, a tag, an attribute or a form is a ULEB128;
// sized integers keep their width, and a string gets its terminator.
type builder struct{ Encoding }

type (
	offset  uint64
	address uint64
)

var everyEncoding = []Encoding{
	{cursor.LittleEndian, 8, 4, 5}, {cursor.BigEndian, 4, 4, 5}, {cursor.BigEndian, 8, 8, 5}, {cursor.LittleEndian, 4, 8, 5},
}

func (b builder) number(buf []byte, size uint8, v uint64) []byte {
	field := make([]byte, size)
	b.Order.Put(field, v)
	return append(buf, field...)
}

func (b builder) bytes(parts ...any) (buf []byte) {
	for _, part := range parts {
		switch v := part.(type) {
		case int:
			buf = binary.AppendUvarint(buf, uint64(v))
		case Tag:
			buf = binary.AppendUvarint(buf, uint64(v))
		case Attr:
			buf = binary.AppendUvarint(buf, uint64(v))
		case Form:
			buf = binary.AppendUvarint(buf, uint64(v))
		case Opcode:
			buf = append(buf, byte(v))
		case uint8:
			buf = append(buf, v)
		case uint16:
			buf = b.number(buf, 2, uint64(v))
		case uint32:
			buf = b.number(buf, 4, uint64(v))
		case uint64:
			buf = b.number(buf, 8, v)
		case offset:
			buf = b.number(buf, b.OffsetSize, uint64(v))
		case address:
			buf = b.number(buf, b.AddressSize, uint64(v))
		case string:
			buf = append(append(buf, v...), 0)
		default:
			buf = append(buf, v.([]byte)...)
		}
	}
	return buf
}

// counted puts an initial length before the parts.
func (b builder) counted(parts ...any) []byte {
	body := b.bytes(parts...)
	if b.OffsetSize == 8 {
		return b.bytes(uint32(1<<32-1), uint64(len(body)), body)
	}
	return b.bytes(uint32(len(body)), body)
}

func (b builder) unit(entries ...any) []byte {
	if b.Version == 5 {
		return b.counted(b.Version, uint8(UnitCompile), b.AddressSize, offset(0), b.bytes(entries...))
	}
	return b.counted(b.Version, offset(0), b.AddressSize, b.bytes(entries...))
}

const firstCode = 0x1000

func (b builder) open(sections map[Section][]byte) *File {
	byName := map[string][]byte{}
	for s, data := range sections {
		byName[s.String()] = data
	}
	return New(Config{Order: b.Order, FirstCode: firstCode, Load: func(name string) []byte { return byName[name] }})
}
