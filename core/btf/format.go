package btf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

const (
	magic   = 0xeb9f
	version = 1
	// HeaderSize is that of the first header. A longer one adds the extent of the kind layout.
	HeaderSize       = 24
	layoutHeaderSize = 32
	// layoutEntrySize is that of what the kind layout says about one kind.
	layoutEntrySize = 4
)

// Extent is a part of a table. Its offset counts from the end of the header.
type Extent struct{ Offset, Size uint32 }

// end is the offset after the part.
func (e Extent) end() uint64 { return uint64(e.Offset) + uint64(e.Size) }

// Header is the start of a table. Layout describes the size of each kind, so that a reader can pass over those it does not know.
type Header struct {
	Version, Flags         uint8
	Size                   uint32
	Types, Strings, Layout Extent
}

// TableSize is where the last part ends.
func (h *Header) TableSize() uint64 {
	return uint64(h.Size) + max(h.Types.end(), h.Strings.end(), h.Layout.end())
}

// ErrNeedsBase is the error for a split table that is read without its base.
var ErrNeedsBase = errors.New("the BTF is split, as a kernel module's is")

// OrderOf returns the byte order of data that starts with the magic number of BTF.
func OrderOf(data []byte) (order cursor.Order, ok bool) {
	if len(data) < 2 {
		return order, false
	}
	order = cursor.Order(cursor.BigEndian.U16(data) == magic)
	return order, order.U16(data) == magic
}

// readHeader reads the header, and does not look at what follows.
func readHeader(data []byte) (h Header, order cursor.Order, err error) {
	order, ok := OrderOf(data)
	if len(data) < HeaderSize {
		return h, order, fmt.Errorf("the BTF has %d bytes, and its header alone needs %d", len(data), HeaderSize)
	} else if !ok {
		return h, order, fmt.Errorf("the BTF starts with % x, not with the magic number %#x", data[:2], magic)
	}
	c := cursor.New("BTF", data, order)
	c.U16()
	h = Header{Version: c.U8(), Flags: c.U8(), Size: c.U32(), Types: Extent{c.U32(), c.U32()}, Strings: Extent{c.U32(), c.U32()}}
	if h.Size < HeaderSize || uint64(h.Size) > uint64(len(data)) {
		return h, order, fmt.Errorf("the BTF header claims %d bytes; it must have from %d to %d", h.Size, HeaderSize, len(data))
	} else if h.Size >= layoutHeaderSize {
		h.Layout = Extent{c.U32(), c.U32()}
	}
	return h, order, nil
}

// part returns as much of an extent as the data holds.
func (h *Header) part(data []byte, e Extent) []byte {
	size := uint64(len(data))
	return data[min(uint64(h.Size)+uint64(e.Offset), size):min(uint64(h.Size)+e.end(), size)]
}

// IsSplit reports whether a table continues a base. Only a table that stands alone starts its strings with the empty one.
func IsSplit(data []byte) bool {
	h, _, err := readHeader(data)
	names := h.part(data, h.Strings)
	return err == nil && (h.Strings.Size == 0 || len(names) > 0 && names[0] != 0)
}

// Parse reads a table, whose names borrow the data. base is used only if the table is split. Damage after the header leaves
// the readable types, and sets Table.Damage.
func Parse(data []byte, base *Table) (*Table, error) {
	h, order, err := readHeader(data)
	switch {
	case err != nil:
		return nil, err
	case !IsSplit(data):
		base = nil
	case base == nil:
		return nil, ErrNeedsBase
	case base.Order != order:
		return nil, errors.New("the BTF and its base have different byte orders")
	}
	t := &Table{Header: h, Order: order, strings: slices.Clip(h.part(data, h.Strings))}
	t.continueFrom(base)
	stored := h.part(data, h.Types)
	t.words = make([]uint32, len(stored)/4)
	for i := range t.words {
		t.words[i] = order.U32(stored[4*i:])
	}
	t.Damage = t.findRecords(h.part(data, h.Layout))
	if h.TableSize() > uint64(len(data)) {
		t.Damage = fmt.Errorf("the BTF is cut short: its header describes %d bytes, and there are %d", h.TableSize(), len(data))
	} else if t.Damage == nil && len(stored)%4 != 0 {
		t.Damage = fmt.Errorf("the BTF's types take %d bytes, which is not a multiple of 4", len(stored))
	}
	t.PointerSize = t.inferPointerSize()
	return t, nil
}

func (t *Table) findRecords(layout []byte) error {
	const usualWords = 5
	t.starts = make([]uint32, 0, len(t.words)/usualWords)
	for at := 0; at < len(t.words); {
		rest, length := Type(t.words[at:]), commonWords
		if len(rest) >= commonWords {
			s, known := shapeOf(rest.Kind(), layout)
			if !known {
				return fmt.Errorf("BTF type [%d] has the kind %d, and the kinds are 1 to %d; the types after it cannot be found",
					t.End(), rest.Kind(), KindCount-1)
			}
			length += s.extra + s.item*rest.vlen()
		}
		if length > len(rest) {
			return fmt.Errorf("BTF type [%d] needs %d bytes, and only %d are left", t.End(), 4*length, 4*len(rest))
		}
		t.starts, at = append(t.starts, uint32(at)), at+length
	}
	return nil
}

func shapeOf(kind Kind, layout []byte) (_ shape, known bool) {
	if kind < KindCount {
		return shapes[kind], kind != Void
	} else if len(layout) < (int(kind)+1)*layoutEntrySize {
		return shape{}, false
	}
	entry := layout[int(kind)*layoutEntrySize:]
	return shape{extra: int(entry[0] / 4), item: int(entry[1] / 4)}, (entry[0]|entry[1])%4 == 0
}

// inferPointerSize relies on long being as wide as a pointer, which holds on every machine that Linux runs on.
func (t *Table) inferPointerSize() uint64 {
	if t.Base != nil {
		return t.Base.PointerSize
	}
	longs := []string{"long", "long int", "unsigned long", "long unsigned int"}
	for id, typ := range t.Own() {
		if typ.Kind() == Int && (typ.Size() == 4 || typ.Size() == 8) && slices.Contains(longs, t.Name(id)) {
			return uint64(typ.Size())
		}
	}
	return 8
}

// Marshal returns the table's own types as BTF. withLayout adds the kind layout, which only recent kernels accept.
func (t *Table) Marshal(withLayout bool) []byte {
	headerSize, typesSize, layoutSize := HeaderSize, 0, 0
	for _, typ := range t.Own() {
		typesSize += 4 * len(typ.Record())
	}
	if withLayout {
		headerSize, layoutSize = layoutHeaderSize, int(KindCount)*layoutEntrySize
	}
	b := make([]byte, 0, headerSize+typesSize+layoutSize+len(t.strings))
	b = append(t.Order.Append(b, 2, magic), version, 0)
	for _, field := range []int{headerSize, 0, typesSize, typesSize + layoutSize, len(t.strings), typesSize, layoutSize} {
		if len(b) < headerSize {
			b = t.Order.Append(b, 4, uint64(field))
		}
	}
	for _, typ := range t.Own() {
		for _, word := range typ.Record() {
			b = t.Order.Append(b, 4, uint64(word))
		}
	}
	for _, s := range shapes[:layoutSize/layoutEntrySize] {
		b = append(b, byte(4*s.extra), byte(4*s.item), 0, 0)
	}
	return append(b, t.strings...)
}

// Find returns the first table that stands alone in an image of a kernel's memory, or nil.
func Find(image []byte) []byte {
	for at := 0; at+layoutHeaderSize < len(image); at++ {
		if _, ok := OrderOf(image[at:]); !ok || image[at+2] != version {
			continue
		}
		h, _, err := readHeader(image[at:])
		isPacked := h.Types.Offset == 0 && h.Types.Size > 0 && uint64(h.Strings.Offset) == h.Types.end()+uint64(h.Layout.Size)
		if err == nil && isPacked && h.Size <= layoutHeaderSize && h.TableSize() <= uint64(len(image)-at) && !IsSplit(image[at:]) {
			return image[at:][:h.TableSize()]
		}
	}
	return nil
}
