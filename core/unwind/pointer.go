package unwind

import (
	"fmt"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Encoding is a DW_EH_PE value: a number format in the low four bits, the base
// that the number is measured from in the next three, and an indirect bit.
type Encoding uint8

// The parts of an encoding.
const (
	Absolute Encoding = 0x00
	ULEB128  Encoding = 0x01
	UData2   Encoding = 0x02
	UData4   Encoding = 0x03
	UData8   Encoding = 0x04
	signed   Encoding = 0x08
	SLEB128  Encoding = 0x09
	SData2   Encoding = 0x0a
	SData4   Encoding = 0x0b
	SData8   Encoding = 0x0c

	PCRelative       Encoding = 0x10
	TextRelative     Encoding = 0x20
	DataRelative     Encoding = 0x30
	FunctionRelative Encoding = 0x40
	Aligned          Encoding = 0x50

	Indirect Encoding = 0x80
	// Omitted means that no value is stored.
	Omitted Encoding = 0xff
)

// format is the encoding of the number alone.
func (e Encoding) format() Encoding { return e & 0x0f }

// base is what the number is measured from; Absolute if nothing.
func (e Encoding) base() Encoding { return e & 0x70 }

// Size is the number of bytes in a value, or 0 if that varies or the format is unknown.
func (e Encoding) Size(addressSize int) int {
	switch e.format() &^ signed {
	case Absolute:
		return addressSize
	case UData2:
		return 2
	case UData4:
		return 4
	case UData8:
		return 8
	}
	return 0
}

var (
	formatNames = [16]string{"absptr", "uleb128", "udata2", "udata4", "udata8", 8: "signed", "sleb128", "sdata2", "sdata4", "sdata8"}
	baseNames   = [8]string{"", "pcrel ", "textrel ", "datarel ", "funcrel ", "aligned "}
)

func (e Encoding) known() bool { return formatNames[e.format()] != "" && e.base() <= Aligned }

func (e Encoding) String() string {
	switch {
	case e == Omitted:
		return "omit"
	case !e.known():
		return fmt.Sprintf("%#02x", uint8(e))
	case e&Indirect != 0:
		return "indirect " + (e &^ Indirect).String()
	}
	return baseNames[e.base()>>4] + formatNames[e.format()]
}

// Pointer is an encoded address that may be indirect, or filled in by the loader.
type Pointer struct {
	// Slot is the address of the encoded value itself.
	Slot uint64
	// Address is 0 for a null pointer.
	Address uint64
	// Indirect means that Address names a word which holds the real address.
	Indirect bool
}

// decoder is a cursor that knows where its bytes are loaded.
type decoder struct {
	cursor.Cursor
	address     uint64
	addressSize int
	dataBase    uint64
	function    uint64
}

func (t *Target) decoder(s Section) decoder {
	return decoder{Cursor: cursor.New(s.Name, s.Data, t.Order), address: s.Address, addressSize: t.AddressSize, dataBase: t.DataBase}
}

// sub consumes n bytes and returns a decoder confined to them.
func (d *decoder) sub(n uint64) decoder {
	part := *d
	part.Cursor = d.Sub(n)
	return part
}

func (d *decoder) here() uint64 { return d.address + d.Pos() }

// wrap reduces an address to the machine's width.
func (d *decoder) wrap(address uint64) uint64 {
	return address & (^uint64(0) >> (64 - 8*d.addressSize))
}

// encoding reads an encoding, which must be a known one or Omitted.
func (d *decoder) encoding() Encoding {
	e := Encoding(d.U8())
	if e != Omitted && !e.known() {
		d.Failf("pointer encoding %v is not a DW_EH_PE value", e)
	}
	return e
}

// number reads a value in the encoding's format, without adding its base.
func (d *decoder) number(e Encoding) uint64 {
	switch e.format() {
	case SData4:
		return uint64(int32(d.U32()))
	case ULEB128:
		return d.ULEB()
	case SLEB128:
		return uint64(d.SLEB())
	}
	size := e.Size(d.addressSize)
	if size == 0 {
		d.Failf("a value is needed, but its encoding is %v", e)
	}
	if e&signed != 0 {
		return uint64(d.Int(size))
	}
	return d.Uint(size)
}

// pointer reads an encoded address. As in libgcc, a stored 0 is null whatever the base.
func (d *decoder) pointer(e Encoding) Pointer {
	if e.base() == Aligned {
		d.Bytes(-d.here() % uint64(d.addressSize))
	}
	slot := d.here()
	value := d.number(e)
	if value == 0 {
		return Pointer{Slot: slot}
	}
	switch e.base() {
	case PCRelative:
		value += slot
	case DataRelative:
		value += d.dataBase
	case FunctionRelative:
		value += d.function
	}
	return Pointer{slot, d.wrap(value), e&Indirect != 0}
}

// direct reads an encoded address that the format does not allow to be indirect.
func (d *decoder) direct(e Encoding) uint64 {
	p := d.pointer(e)
	if p.Indirect {
		d.Failf("encoding %v is indirect, where only a direct address can be used", e)
	}
	return p.Address
}
