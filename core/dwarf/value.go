package dwarf

import (
	"fmt"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

func wrongClass(v Value, want string) error {
	return fmt.Errorf("%v has the form %v, which is not %s", v.Attr, v.Form, want)
}

// Bytes returns the contents of a block, an expression or a DW_FORM_data16, and else nil.
func (u *Unit) Bytes(v Value) []byte {
	if v.Form.Class() != ClassBlock && v.Form != FormData16 {
		return nil
	}
	return v.in(u.data)
}

func (v Value) in(data []byte) []byte { return data[v.Raw:][:v.size:v.size] }

// String returns a value of the string class, which borrows the file's bytes.
func (u *Unit) String(v Value) (string, error) { return u.text(v, nil) }

// text is String with the unit's Info as an argument, so that it can be used while that is being read.
func (u *Unit) text(v Value, info *RootInfo) (string, error) {
	if v.Form == FormString {
		return cursor.Borrow(v.in(u.data)), nil
	}
	file, s, offset, err := u.stringPlace(v, info)
	if err != nil {
		return "", err
	}
	return file.StringAt(s, offset)
}

// StringPlace says where a string that is not inline lies, without reading it.
func (u *Unit) StringPlace(v Value) (*File, Section, StringOffset, error) {
	return u.stringPlace(v, nil)
}

func (u *Unit) stringPlace(v Value, info *RootInfo) (*File, Section, StringOffset, error) {
	switch v.Form {
	case FormStrp:
		return u.File, Str, StringOffset(v.Raw), nil
	case FormLineStrp:
		return u.File, LineStr, StringOffset(v.Raw), nil
	case FormStrpSup, FormGNUStrpAlt:
		if alternate := u.File.AlternateFile(); alternate != nil {
			return alternate, Str, StringOffset(v.Raw), nil
		}
		return nil, Str, 0, ErrNoCompanion
	case FormStrx, FormStrx1, FormStrx2, FormStrx3, FormStrx4, FormGNUStrIndex:
		if info == nil {
			info = u.Info()
		}
		offset, err := u.indexed(StrOffsets, &info.tables[StrOffsets], v.Raw)
		return u.File, Str, StringOffset(offset), err
	}
	return nil, Str, 0, wrongClass(v, "a string")
}

// Address returns a value of the address class.
func (u *Unit) Address(v Value) (uint64, error) {
	if v.Form == FormAddr {
		return v.Raw, nil
	}
	if v.Form.Class() != ClassAddress {
		return 0, wrongClass(v, "an address")
	}
	address, err := u.IndexedAddress(v.Raw)
	if err != nil || v.size == 0 || u.IsDead(address) {
		return address, err
	}
	return address + uint64(v.size), nil
}

// IndexedAddress returns an entry of the unit's part of .debug_addr.
func (u *Unit) IndexedAddress(index uint64) (uint64, error) {
	if u = u.Primary(); u.File.Split {
		return 0, ErrNoCompanion
	}
	return u.indexed(Addr, &u.Info().tables[Addr], index)
}

// IsDead reports whether the address of some code is a linker's mark that it was
// discarded: -1 or -2, or else 0, 1 or a bare addend, which lie below all code.
func (u *Unit) IsDead(address uint64) bool { return u.File.isDead(address, u.Encoding) }

func (f *File) isDead(address uint64, e Encoding) bool {
	return address < f.FirstCode || address >= e.MaxAddress()-1
}

// LocalReference returns the offset that a unit-relative reference gives, unchecked.
func (u *Unit) LocalReference(v Value) (DIEOffset, bool) {
	return u.Offset + DIEOffset(v.Raw), v.Form >= FormRef1 && v.Form <= FormRefUdata && v.Raw < 1<<62
}

// Reference returns the entry that a value of the reference class names.
func (u *Unit) Reference(v Value) (DIE, error) {
	target, offset, err := u.ReferencePlace(v)
	if err != nil {
		return DIE{}, err
	}
	return target.DIEAt(offset)
}

// ReferencePlace returns the unit and the offset that a reference names, without reading there.
func (u *Unit) ReferencePlace(v Value) (*Unit, DIEOffset, error) {
	if offset, ok := u.LocalReference(v); ok {
		return u, offset, nil
	}
	file := u.File
	switch v.Form {
	case FormRefSig8:
		return u.signed(v.Raw)
	case FormRefSup4, FormRefSup8, FormGNURefAlt:
		if file = file.AlternateFile(); file == nil {
			return nil, 0, ErrNoCompanion
		}
	case FormRefAddr:
		if u.row != nil {
			v.Raw += u.row.Parts[Info].Offset
		}
	default:
		return nil, 0, wrongClass(v, "a reference")
	}
	offset := DIEOffset(v.Raw)
	if file == u.File && u.Section == Info && offset >= u.Offset && offset < u.End {
		return u, offset, nil
	}
	if target := file.UnitAt(Info, offset); target != nil {
		return target, offset, nil
	}
	return nil, 0, file.errorf(Info, v.Raw, "the offset is in no unit; the section ends at %#x", len(file.Data(Info)))
}

func (u *Unit) signed(signature uint64) (*Unit, DIEOffset, error) {
	target := u.File.TypeUnit(signature)
	if target == nil {
		target = u.Primary().File.TypeUnit(signature)
	}
	if target == nil {
		return nil, 0, fmt.Errorf("no type unit has the signature %#016x", signature)
	}
	return target, target.TypeDIE, nil
}

// HoldsLocation reports whether an attribute is an expression or a location list.
func (a Attr) HoldsLocation() bool {
	switch a {
	case AttrLocation, AttrFrameBase, AttrDataMemberLocation, AttrStringLength, AttrReturnAddr,
		AttrStaticLink, AttrUseLocation, AttrVtableElemLocation, AttrSegment:
		return true
	}
	return false
}

// IsExpression reports whether a value is one. Before version 4 only the attribute told it from other blocks.
func (v Value) IsExpression() bool {
	if v.Form == FormExprloc {
		return true
	}
	switch v.Attr {
	case AttrByteSize, AttrBitSize, AttrCount, AttrLowerBound, AttrUpperBound, AttrByteStride, AttrDataLocation,
		AttrAllocated, AttrAssociated, AttrCallValue, AttrCallTarget, AttrGNUCallSiteValue, AttrGNUCallSiteTarget:
	default:
		if !v.Attr.HoldsLocation() {
			return false
		}
	}
	return v.Form.Class() == ClassBlock
}
