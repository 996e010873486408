package elf

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/work"
)

// The private addresses of an object's sections. They start above 0, so that 0 still marks an unrelocated field, and are
// compact enough for 16-bit machines and for 32-bit distances. A gap follows each section, so that its end is not the start of
// the next.
const (
	privateBase = 0x1000
	privateGap  = 16
	// maxPrivateAlign is a page: more would change no relocation's low bits.
	maxPrivateAlign = 0x1000
	// maxPrivateSize keeps a damaged size from wrapping the address space.
	maxPrivateSize = 1 << 38
)

// largeZeros is the size from which a section without bytes is placed after all others.
const largeZeros = 64 << 10

// placeSections keeps code, data and unwind tables within reach of each other's 32-bit distances, however large .bss is.
func (f *File) placeSections() {
	f.loaded = slices.Grow(f.loaded, len(f.Sections))
	var last []*Section
	for i := range f.Sections {
		s := &f.Sections[i]
		switch s.isMap = f.Machine == abi.EM_BPF && s.Name == ".jumptables"; {
		case !s.IsLoaded():
		case s.Type == abi.SHT_NOBITS && !s.IsCode() && s.StoredSize >= largeZeros:
			last = append(last, s)
		default:
			f.loaded = append(f.loaded, s)
		}
	}
	slices.SortStableFunc(last, func(a, b *Section) int { return cmp.Compare(a.StoredSize, b.StoredSize) })
	f.loaded = append(f.loaded, last...)
	next := uint64(privateBase)
	for _, s := range f.loaded {
		s.Addr = AlignUp(next, min(max(s.Align, privateGap), maxPrivateAlign))
		next = s.Addr + min(s.StoredSize, maxPrivateSize) + privateGap
	}
}

// AlignUp rounds v up to a multiple of align. An alignment of 0 means 1.
func AlignUp(v, align uint64) uint64 {
	if align <= 1 {
		return v
	}
	return (v + align - 1) / align * align
}

// Address is an address as it is shown: a number in a linked file, and
// SECTION+OFFSET in an object or in a section that is not loaded.
type Address struct {
	// Section is nil for a plain number.
	Section *Section
	// Value is the number, or the offset in Section.
	Value uint64
}

// Address prepares a flat address for showing. The end of a section belongs to it.
func (f *File) Address(addr uint64) Address {
	if f.IsObject() {
		if s := f.sectionFrom(addr); s != nil && addr-s.Addr < s.StoredSize+privateGap {
			return Address{s, addr - s.Addr}
		}
	}
	return Address{Value: addr}
}

// Address prepares an offset in the section for showing.
func (s *Section) Address(offset uint64) Address {
	if s.IsLoaded() && !s.file.IsObject() {
		return Address{Value: s.Addr + offset}
	}
	return Address{s, offset}
}

// Number is the address as a program would see it.
func (a Address) Number() uint64 {
	if a.Section == nil {
		return a.Value
	}
	return a.Section.Base + a.Value
}

// Append adds the address to b: "0x1f", ".text+0x1f", or ".text+0x1f=0x701f" for
// a section with a load address. The section's name is not escaped.
func (a Address) Append(b []byte) []byte {
	if a.Section != nil {
		b = append(append(b, a.Section.Label...), '+')
	}
	b = strconv.AppendUint(append(b, "0x"...), a.Value, 16)
	if a.Section != nil && a.Section.Base != 0 {
		b = strconv.AppendUint(append(b, "=0x"...), a.Number(), 16)
	}
	return b
}

func (a Address) String() string { return string(a.Append(nil)) }

// MarshalText makes an address a string in JSON.
func (a Address) MarshalText() ([]byte, error) { return a.Append(nil), nil }

// ParseHex reads a hexadecimal number as people type it, with "0x", "0X" or neither.
func ParseHex(text string) (uint64, error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x")
	v, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a hexadecimal number of at most 64 bits", text)
	}
	return v, nil
}

// FindSection returns the section that a user names: by label, or as "#index".
func (f *File) FindSection(label string) (*Section, error) {
	if s := f.Section(label); s != nil && s.Label == label {
		return s, nil
	} else if s != nil {
		return nil, fmt.Errorf("several sections are named %q: add the index, as in %s", label, s.Label)
	}
	if at := strings.LastIndexByte(label, '#'); at >= 0 {
		index, _ := strconv.ParseUint(label[at+1:], 10, 32)
		if s := f.SectionByIndex(uint32(index)); s != nil && (at == 0 || s.Name == label[:at]) {
			return s, nil
		}
	}
	return nil, fmt.Errorf("no section is named %q", label)
}

// ParseAddress reads a number or SECTION+OFFSET, and returns the flat address.
// In an object a bare number is accepted only if it leaves no doubt about its section.
func (f *File) ParseAddress(text string) (uint64, error) {
	a, err := f.ParsePlace(text)
	switch {
	case err != nil || a.Section == nil:
		return a.Value, err
	case !a.Section.IsLoaded():
		return 0, fmt.Errorf("%s is not loaded, so it has no addresses", a.Section.Label)
	}
	return a.Section.Addr + a.Value, nil
}

// ParsePlace is ParseAddress for a place that may lie in a section that is not loaded.
func (f *File) ParsePlace(text string) (Address, error) {
	text = strings.TrimSpace(text)
	plus := strings.LastIndexByte(text, '+')
	digits, _, _ := strings.Cut(text[plus+1:], "=")
	number, err := ParseHex(digits)
	if err != nil {
		return Address{}, err
	}
	if plus < 0 {
		if f.IsObject() {
			return f.placeNumber(number)
		}
		return Address{Value: number}, nil
	}
	s, err := f.FindSection(strings.TrimSpace(text[:plus]))
	if err != nil {
		return Address{}, err
	}
	if number > s.Size() {
		return Address{}, fmt.Errorf("offset %#x is past the end of %s, %#x", number, s.Label, s.Size())
	}
	return s.Address(number), nil
}

// Load gives a section of an object the address that a JIT or a module loader
// would, from "SECTION=ADDRESS". Call it before anything reads the file.
func (f *File) Load(assignment string) error {
	if !f.IsObject() {
		return fmt.Errorf("load address %q: only a relocatable object takes load addresses, and this file is already linked", assignment)
	}
	equals := strings.LastIndexByte(assignment, '=')
	if equals < 0 {
		return fmt.Errorf("load address %q: write SECTION=ADDRESS", assignment)
	}
	s, err := f.FindSection(strings.TrimSpace(assignment[:equals]))
	if err == nil {
		s.Base, err = ParseHex(assignment[equals+1:])
	}
	f.byNumber = work.Lazy[[2]sectionsByNumber]{}
	if err == nil && f.Word(s.Base) != s.Base {
		err = fmt.Errorf("%#x does not fit the %d bits of this file's addresses", s.Base, 8*f.WordSize)
	}
	if err != nil {
		return fmt.Errorf("load address %q: %w", assignment, err)
	}
	return nil
}

// Location is a place named by a function, an object or a section, and a distance from it.
type Location struct {
	Name   string
	Offset int64
}

// AppendOffset adds "+0x10", "-0x4" or, for 0, nothing.
func AppendOffset(b []byte, offset int64) []byte {
	switch {
	case offset > 0:
		return strconv.AppendUint(append(b, "+0x"...), uint64(offset), 16)
	case offset < 0:
		return strconv.AppendUint(append(b, "-0x"...), -uint64(offset), 16)
	}
	return b
}

func (l Location) String() string { return l.Name + string(AppendOffset(nil, l.Offset)) }

// MarshalText makes a location a string in JSON.
func (l Location) MarshalText() ([]byte, error) { return AppendOffset([]byte(l.Name), l.Offset), nil }

// SectionLocation names a flat address by its section alone, or by its number if it has none.
func (f *File) SectionLocation(addr uint64) Location {
	if a := f.Address(addr); a.Section != nil {
		return Location{a.Section.Label, int64(a.Value)}
	}
	if s := f.sectionFrom(addr); s != nil && addr <= s.End() {
		return Location{s.Label, int64(addr - s.Addr)}
	}
	return Location{Name: Address{Value: addr}.String()}
}
