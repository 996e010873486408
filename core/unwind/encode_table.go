package unwind

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/internal/radix"
)

// encoder is the counterpart of decoder: bytes that know where they will be loaded. It keeps its first error.
type encoder struct {
	Section
	target *Target
	err    error
}

func (e *encoder) here() uint64 { return e.Address + uint64(len(e.Data)) }

func (e *encoder) failf(format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf("%s: %s", e.Name, fmt.Sprintf(format, args...))
	}
}

// number appends a value in a format of fixed size.
func (e *encoder) number(encoding Encoding, value uint64) {
	size := encoding.Size(e.target.AddressSize)
	stored := value & (math.MaxUint64 >> (64 - 8*size))
	if encoding&signed != 0 {
		stored = uint64(cursor.SignExtend(value, 8*size))
	}
	if size == 0 || stored != value {
		e.failf("%#x cannot be written in encoding %v", value, encoding)
	}
	e.Data = e.target.Order.Append(e.Data, size, value)
}

func (e *encoder) pointer(encoding Encoding, address uint64) {
	if encoding.base() != Absolute && encoding.base() != PCRelative {
		e.failf("addresses in encoding %v cannot be written", encoding)
	} else if address != 0 && encoding.base() == PCRelative {
		address -= e.here()
	}
	e.number(encoding, address)
}

// repoint writes a pointer over the one at an offset, and returns the offset after it.
func (e *encoder) repoint(offset uint64, encoding Encoding, address uint64) uint64 {
	whole := e.Data
	e.Data = whole[:offset]
	e.pointer(encoding, address)
	offset, e.Data = uint64(len(e.Data)), whole
	return offset
}

// Writer makes an .eh_frame that starts as a copy of another, and its index.
type Writer struct {
	encoder
	// starts and offsets locate the code and the entry of each FDE that covers any.
	starts  []uint64
	offsets []uint32
	// removed has the offsets of those that no longer do.
	removed []uint32
}

// NewWriter copies an undamaged .eh_frame to an address, with room for more bytes.
// Entries keep their offsets, so new FDEs can use the old CIEs.
func NewWriter(t *Table, address uint64, room int) *Writer {
	end := uint64(0)
	_ = t.walk(func(e *entry) { end = e.body.Pos() + uint64(e.body.Left()) }) // Damage has its error
	data := append(make([]byte, 0, int(end)+room), t.Data[:end]...)
	w := &Writer{encoder: encoder{Section: Section{t.Name, data, address}, target: &t.Target}}
	for _, cie := range t.CIEs {
		if cie.PersonalityEncoding != Omitted {
			w.repoint(cie.Personality.Slot-t.Address, cie.PersonalityEncoding, cie.Personality.Address)
		}
	}
	for i := range t.FDEs {
		w.repointFDE(&t.FDEs[i], t.FDEs[i].LSDA)
	}
	for _, i := range t.ByAddress {
		w.starts, w.offsets = append(w.starts, t.FDEs[i].Start), append(w.offsets, uint32(t.FDEs[i].Offset))
	}
	return w
}

// startField returns the offset in its section of the field that says where an FDE's code starts. The size of the code follows it.
func (f *FDE) startField() uint64 {
	t, at := f.Table(), f.Offset+8+uint64(f.CIE.segmentSize)
	if is64 := t.Target.Order.U32(t.Data[f.Offset:]) == math.MaxUint32; is64 && t.Debug {
		return at + 12 // only .debug_frame widens the pointer to the CIE
	} else if is64 {
		return at + 8
	}
	return at
}

// Void makes an FDE cover no code, in a copy of its section.
func (f *FDE) Void(section []byte) {
	size := uint64(f.CIE.AddressEncoding.Size(f.CIE.addressSize))
	clear(section[f.startField()+size:][:size])
}

func (w *Writer) repointFDE(f *FDE, lsda uint64) (sizeAt uint64) {
	start := f.startField()
	size := w.repoint(start, f.CIE.AddressEncoding, f.Start) - start
	if f.LSDA != 0 {
		_, length := binary.Uvarint(w.Data[start+2*size:])
		w.repoint(start+2*size+uint64(length), f.CIE.LSDAEncoding, lsda)
	}
	return start + size
}

// Extend gives one of the copied FDEs a new end. Call it before Blank.
func (w *Writer) Extend(f *FDE, end uint64) {
	w.repoint(w.repointFDE(f, f.LSDA), f.CIE.AddressEncoding.format(), end-f.Start)
}

// Blank takes the rows and the LSDA from one of the copied FDEs, which leaves its code in the state of a function's entry.
func (w *Writer) Blank(f *FDE) {
	w.repointFDE(f, 0)
	clear(w.Data[f.program:f.limit])
}

// Remove makes one of the copied FDEs cover no code, and leaves it out of the index.
func (w *Writer) Remove(f *FDE) {
	w.Blank(f)
	f.Void(w.Data)
	w.removed = append(w.removed, uint32(f.Offset))
}

// Add appends an FDE for the code from start up to end.
func (w *Writer) Add(cie *CIE, start, end, lsda uint64, program []byte) {
	offset := uint64(len(w.Data))
	w.starts, w.offsets = append(w.starts, start), append(w.offsets, uint32(offset))
	w.number(UData4, 0)
	w.number(UData4, offset+4-cie.Offset)
	w.pointer(cie.AddressEncoding, start)
	w.number(cie.AddressEncoding, end-start)
	if cie.LSDAEncoding != Omitted {
		w.Data = append(w.Data, byte(cie.LSDAEncoding.Size(cie.addressSize)))
		w.pointer(cie.LSDAEncoding, lsda)
	} else if cie.sized {
		w.Data = append(w.Data, 0)
	}
	w.Data = append(w.Data, program...)
	w.Data = append(w.Data, make([]byte, -len(w.Data)&3)...)
	w.target.Order.Put(w.Data[offset:offset+4], uint64(len(w.Data))-offset-4)
}

// AppendDebugFDE adds to the end of the .debug_frame that holds the CIE an FDE for the code from start up to end.
func (c *CIE) AppendDebugFDE(b []byte, start, end uint64, program []byte) []byte {
	order, offset := c.table.Target.Order, len(b)
	b = append(order.Append(order.Append(b, 4, 0), 4, c.Offset), make([]byte, c.segmentSize)...)
	if b = order.Append(order.Append(b, c.addressSize, start), c.addressSize, end-start); c.sized {
		b = append(b, 0)
	}
	b = append(b, program...)
	b = append(b, make([]byte, (offset-len(b))&(c.addressSize-1))...)
	order.Put(b[offset:offset+4], uint64(len(b)-offset-4))
	return b
}

// IsDebug reports whether the CIE is one of .debug_frame.
func (c *CIE) IsDebug() bool { return c.table.Debug }

// Finish returns the .eh_frame, and an .eh_frame_hdr that is to lie right after it.
func (w *Writer) Finish() (frames, index Section, err error) {
	w.Data = append(w.Data, make([]byte, 4+-len(w.Data)&3)...)
	slices.Sort(w.removed)
	kept := 0
	for i, offset := range w.offsets {
		if _, isRemoved := slices.BinarySearch(w.removed, offset); !isRemoved {
			w.starts[kept], w.offsets[kept] = w.starts[i], offset
			kept++
		}
	}
	w.starts, w.offsets = w.starts[:kept], w.offsets[:kept]
	radix.Sort(w.starts, w.offsets)
	x := encoder{Section: Section{".eh_frame_hdr", make([]byte, 0, 12+8*len(w.starts)), w.here()}, target: w.target, err: w.err}
	x.Data = append(x.Data, 1, byte(PCRelative|SData4), byte(UData4), byte(DataRelative|SData4))
	x.pointer(PCRelative|SData4, w.Address)
	x.number(UData4, uint64(len(w.starts)))
	for i, start := range w.starts {
		x.number(SData4, start-x.Address)
		x.number(SData4, w.Address+uint64(w.offsets[i])-x.Address)
	}
	return w.Section, x.Section, x.err
}
