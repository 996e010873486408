package elf

import (
	abi "debug/elf"
)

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

// AppendUint adds a number of size bytes, in the file's byte order.
func (h *Header) AppendUint(b []byte, v uint64, size int) []byte {
	b = append(b, make([]byte, size)...)
	h.Order.Put(b[len(b)-size:], v)
	return b
}

// AppendSectionHeader adds a section header, in the file's class and byte order.
func (h *Header) AppendSectionHeader(b []byte, s SectionHeader) []byte {
	word := h.WordSize
	b = h.AppendUint(h.AppendUint(h.AppendUint(b, uint64(s.NameOffset), 4), uint64(s.Type), 4), uint64(s.Flags), word)
	b = h.AppendUint(h.AppendUint(h.AppendUint(b, s.Addr, word), s.Offset, word), s.Size, word)
	return h.AppendUint(h.AppendUint(h.AppendUint(h.AppendUint(b, uint64(s.Link), 4), uint64(s.Info), 4), s.Align, word), s.EntrySize, word)
}
