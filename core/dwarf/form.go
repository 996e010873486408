package dwarf

import (
	"bytes"
	"encoding/binary"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Class is a set of the kinds of value in DWARF 5, section 7.5.5.
type Class uint8

// The classes. ClassOffset stands for all those that point into another section.
const (
	ClassAddress Class = 1 << iota
	ClassBlock
	ClassConstant
	ClassFlag
	ClassReference
	ClassString
	ClassOffset
)

// Class is the kind of value that a form holds, or 0 if the form is unknown.
func (f Form) Class() Class {
	switch f {
	case FormAddr, FormAddrx, FormAddrx1, FormAddrx2, FormAddrx3, FormAddrx4, FormGNUAddrIndex, FormLLVMAddrxOffset:
		return ClassAddress
	case FormBlock, FormBlock1, FormBlock2, FormBlock4, FormExprloc:
		return ClassBlock
	case FormData1, FormData2, FormData4, FormData8, FormData16, FormSdata, FormUdata, FormImplicitConst:
		return ClassConstant
	case FormFlag, FormFlagPresent:
		return ClassFlag
	case FormRef1, FormRef2, FormRef4, FormRef8, FormRefUdata, FormRefAddr, FormRefSig8, FormRefSup4, FormRefSup8, FormGNURefAlt:
		return ClassReference
	case FormString, FormStrp, FormLineStrp, FormStrpSup, FormGNUStrpAlt, FormStrx, FormStrx1, FormStrx2, FormStrx3, FormStrx4,
		FormGNUStrIndex:
		return ClassString
	case FormSecOffset, FormLoclistx, FormRnglistx:
		return ClassOffset
	}
	return 0
}

const sizeVaries = 0xff

func (f Form) size(e Encoding) uint8 {
	switch f {
	case FormFlagPresent, FormImplicitConst:
		return 0
	case FormData1, FormRef1, FormFlag, FormStrx1, FormAddrx1:
		return 1
	case FormData2, FormRef2, FormStrx2, FormAddrx2:
		return 2
	case FormStrx3, FormAddrx3:
		return 3
	case FormData4, FormRef4, FormRefSup4, FormStrx4, FormAddrx4:
		return 4
	case FormData8, FormRef8, FormRefSup8, FormRefSig8:
		return 8
	case FormAddr:
		return e.AddressSize
	case FormRefAddr:
		return e.referenceSize()
	case FormStrp, FormLineStrp, FormSecOffset, FormStrpSup, FormGNURefAlt, FormGNUStrpAlt:
		return e.OffsetSize
	}
	return sizeVaries
}

// How to read a value of variable size whose first byte is below 0x80.
const shortNumber, shortBlock = 1, 2

func newSpec(attr Attr, form Form, e Encoding) Spec {
	s := Spec{Attr: attr, Form: form, size: form.size(e)}
	switch form {
	case FormFlagPresent:
		s.constant = 1
	case FormUdata, FormRefUdata, FormStrx, FormAddrx, FormLoclistx, FormRnglistx, FormGNUAddrIndex, FormGNUStrIndex:
		s.short = shortNumber
	case FormExprloc, FormBlock, FormBlock1:
		s.short = shortBlock
	}
	return s
}

// Value is one attribute of a DIE, undecoded. Its unit turns it into a string,
// an address, a DIE, bytes or a list.
type Value struct {
	Attr Attr
	Form Form
	// size is the length of a block or an inline string, or the addend of DW_FORM_LLVM_addrx_offset.
	size uint32
	// Raw is the number in the file, or the section offset of a block or an inline string.
	Raw uint64
}

// Constant returns a number of the constant class. Only DW_FORM_sdata and
// DW_FORM_implicit_const have a sign; Signed extends the others.
func (v Value) Constant() (uint64, bool) {
	return v.Raw, v.Form.Class() == ClassConstant && v.Form != FormData16
}

// Signed reads a constant whose context says that it has a sign.
func (v Value) Signed() int64 {
	if size := v.Form.size(Encoding{}); size > 0 && size < 8 {
		return cursor.SignExtend(v.Raw, 8*int(size))
	}
	return int64(v.Raw)
}

// unreadable is the position after a value that runs past the data or has an unknown form.
const unreadable = -1

var lowBytes = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// readValues fills out, one value for each spec, and returns the position after them and how
// many were readable. Reading every small number as a masked word avoids a branch on its form.
func (e Encoding) readValues(data []byte, pos int, specs []Spec, out []Value) (end, count int) {
	out = out[:len(specs)]
	for i := range specs {
		s := &specs[i]
		if s.size <= 8 && pos+8 <= len(data) && e.Order == cursor.LittleEndian {
			out[i] = Value{Attr: s.Attr, Form: s.Form, Raw: binary.LittleEndian.Uint64(data[pos:])&lowBytes[s.size&15] | s.constant}
			pos += int(s.size)
			continue
		}
		// A call costs more than a short number or block does, above all in WebAssembly.
		if pos < len(data) && data[pos] < 0x80 {
			if first := int(data[pos]); s.short == shortNumber {
				out[i], pos = Value{Attr: s.Attr, Form: s.Form, Raw: uint64(first)}, pos+1
				continue
			} else if s.short == shortBlock && first < len(data)-pos {
				out[i], pos = Value{s.Attr, s.Form, uint32(first), uint64(pos + 1)}, pos+1+first
				continue
			}
		}
		if pos = e.readValue(data, pos, s, &out[i]); pos == unreadable {
			return unreadable, i
		}
	}
	return pos, len(specs)
}

// valueWindow holds a word at any Spec.offset.
type valueWindow [offsetVaries + 8]byte

// readFixedValues is readValues for little-endian values that all have fixed sizes, as most entries' do. It needs no checks.
func readFixedValues(data *valueWindow, specs []Spec, out []Value) {
	out = out[:len(specs)]
	for i := range specs {
		s := &specs[i]
		word := binary.LittleEndian.Uint64(data[s.offset:][:8])
		out[i] = Value{Attr: s.Attr, Form: s.Form, Raw: word&lowBytes[s.size&15] | s.constant}
	}
}

// skipValues returns the position after the values of some specs.
func (e Encoding) skipValues(data []byte, pos int, specs []Spec) int {
	var unused Value
	for i := range specs {
		if s := &specs[i]; s.size != sizeVaries {
			pos += int(s.size)
		} else if s.short != 0 && pos < len(data) && data[pos] < 0x80 {
			if pos++; s.short == shortBlock {
				pos += int(data[pos-1])
			}
		} else if pos = e.readValue(data, pos, s, &unused); pos == unreadable {
			return unreadable
		}
	}
	if pos > len(data) {
		return unreadable
	}
	return pos
}

// readValue follows DWARF 5, section 7.5.6, and returns the position after the value.
func (e Encoding) readValue(data []byte, pos int, s *Spec, v *Value) int {
	*v = Value{Attr: s.Attr, Form: s.Form}
	if pos > len(data) {
		return unreadable
	}
	if s.size != sizeVaries {
		v.Raw, pos = e.fixed(data, pos, int(s.size))
		v.Raw |= s.constant
		return pos
	}
	if s.short == shortNumber {
		v.Raw, pos = uleb(data, pos)
		return pos
	}
	var length uint64
	switch s.Form {
	case FormSdata:
		start := pos
		if v.Raw, pos = uleb(data, pos); pos != unreadable {
			v.Raw = uint64(cursor.SignExtend(v.Raw, min(7*(pos-start), 64)))
		}
		return pos
	case FormString:
		n := bytes.IndexByte(data[pos:], 0)
		if n < 0 {
			return unreadable
		}
		v.Raw, v.size = uint64(pos), uint32(n)
		return pos + n + 1
	case FormExprloc, FormBlock:
		length, pos = uleb(data, pos)
	case FormBlock1:
		length, pos = e.fixed(data, pos, 1)
	case FormBlock2:
		length, pos = e.fixed(data, pos, 2)
	case FormBlock4:
		length, pos = e.fixed(data, pos, 4)
	case FormData16:
		length = 16
	default:
		return e.readRareValue(data, pos, v)
	}
	if pos == unreadable || length > uint64(len(data)-pos) {
		return unreadable
	}
	v.Raw, v.size = uint64(pos), uint32(length)
	return pos + int(length)
}

func (e Encoding) readRareValue(data []byte, pos int, v *Value) int {
	number, pos := uleb(data, pos)
	switch form := Form(number); {
	case pos == unreadable:
	case v.Form == FormLLVMAddrxOffset:
		addend, end := e.fixed(data, pos, 4)
		v.Raw, v.size = number, uint32(addend)
		return end
	case v.Form == FormIndirect && uint64(form) == number && form.Class() != 0 && form != FormImplicitConst:
		s := newSpec(v.Attr, form, e)
		return e.readValue(data, pos, &s, v)
	}
	return unreadable
}

func (e Encoding) fixed(data []byte, pos, size int) (uint64, int) {
	if size > len(data)-pos {
		return 0, unreadable
	}
	return e.Order.Uint(data[pos : pos+size]), pos + size
}

// uleb is cursor.ULEB without a cursor, for the loops that run once for each attribute.
func uleb(data []byte, pos int) (value uint64, end int) {
	for shift := uint(0); pos < len(data); shift += 7 {
		b := data[pos]
		pos++
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value, pos
		}
	}
	return 0, unreadable
}
