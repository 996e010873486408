package elf

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"slices"
)

// NamedData is the contents of a section that is not loaded. Nil data asks for any section of that name to be emptied.
type NamedData struct {
	Name string
	Data []byte
}

// Amendment describes a copy of a file: Head, then the file's own bytes from the end of Head up to Kept, and then Tail.
type Amendment struct {
	Head, Tail []byte
	Kept       uint64
}

// WithSections plans a copy in which some sections are added or replaced. No other section moves, and no number changes.
func (f *File) WithSections(added []NamedData) (*Amendment, error) {
	names := f.SectionByIndex(f.NamesIndex)
	if len(f.Damage) > 0 {
		return nil, f.Damage[0]
	} else if names == nil || names.Inferred {
		return nil, errors.New("the file has no section headers to add to")
	}
	a := &Amendment{Head: slices.Clone(f.Source.Slice(0, uint64(f.HeaderSize())))}
	headers, replaced := make([]SectionHeader, 0, len(f.Sections)+len(added)), map[*Section]bool{names: true}
	for _, n := range added {
		replaced[f.Section(n.Name)] = true
	}
	// What is written again is cut off the end, so that the file does not grow each time.
	a.Kept = max(uint64(len(a.Head)), f.SegmentTable.Offset+uint64(len(f.Segments))*f.SegmentTable.EntrySize)
	for _, segment := range f.Segments {
		a.Kept = max(a.Kept, min(segment.Offset+segment.FileSize, f.Source.Size()))
	}
	for i := range f.Sections {
		s := &f.Sections[i]
		size, err := s.Readable()
		if err != nil {
			return nil, err
		}
		if headers = append(headers, s.Header()); size > 0 && i > 0 && !replaced[s] {
			a.Kept = max(a.Kept, s.Offset+size)
		}
	}
	place := func(h *SectionHeader, data []byte) {
		h.Offset, h.Size = AlignUp(a.Kept+uint64(len(a.Tail)), uint64(f.WordSize)), uint64(len(data))
		a.Tail = append(append(a.Tail, make([]byte, h.Offset-a.Kept-uint64(len(a.Tail)))...), data...)
	}
	table := slices.Clip(names.Bytes())
	for _, n := range added {
		h := SectionHeader{NameOffset: uint32(len(table)), Type: abi.SHT_PROGBITS, Align: 4}
		if old := f.Section(n.Name); old != nil {
			h.NameOffset = old.nameOffset
			place(&h, n.Data)
			headers[old.Index] = h
		} else if n.Data != nil {
			place(&h, n.Data)
			headers, table = append(headers, h), append(append(table, n.Name...), 0)
		}
	}
	headers[names.Index].Flags &^= abi.SHF_COMPRESSED
	place(&headers[names.Index], table)

	count := uint64(len(headers))
	if count >= uint64(abi.SHN_LORESERVE) {
		headers[0].Size, count = count, 0
	}
	var whole SectionHeader
	var encoded []byte
	for _, h := range headers {
		encoded = f.AppendSectionHeader(encoded, h)
	}
	if place(&whole, encoded); whole.Offset != f.Word(whole.Offset) {
		return nil, fmt.Errorf("the copy would have %d bytes, and a 32-bit file holds at most 4 GiB", whole.Offset+whole.Size)
	}
	f.Order.Put(a.Head[24+2*f.WordSize:][:f.WordSize], whole.Offset) // e_shoff
	f.Order.Put(a.Head[len(a.Head)-6:][:2], f.SectionHeaderSize())   // e_shentsize
	f.Order.Put(a.Head[len(a.Head)-4:][:2], count)                   // e_shnum
	return a, nil
}
