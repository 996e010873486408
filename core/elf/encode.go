package elf

import abi "debug/elf"

// SectionHeader is what a writer decides about a section.
type SectionHeader struct {
	NameOffset         uint32
	Type               abi.SectionType
	Flags              abi.SectionFlag
	Addr, Offset, Size uint64
	Link, Info         uint32
	Align, EntrySize   uint64
}

// Header returns the section's header, with the address that the user knows.
func (s *Section) Header() SectionHeader {
	return SectionHeader{s.nameOffset, s.Type, s.Flags, s.Base, s.Offset, s.StoredSize, s.Link, s.Info, s.Align, s.EntrySize}
}

// AppendSectionHeader adds a section header, in the file's class and byte order.
func (h *Header) AppendSectionHeader(b []byte, s SectionHeader) []byte {
	add := func(size int, values ...uint64) {
		for _, v := range values {
			b = h.Order.Append(b, size, v)
		}
	}
	add(4, uint64(s.NameOffset), uint64(s.Type))
	add(h.WordSize, uint64(s.Flags), s.Addr, s.Offset, s.Size)
	add(4, uint64(s.Link), uint64(s.Info))
	add(h.WordSize, s.Align, s.EntrySize)
	return b
}
