package elfout

import (
	abi "debug/elf"
	"encoding/binary"
	"slices"
)

// WriteHeaders writes the file header, the program headers and the section headers.
func (m *Image) WriteHeaders(entry uint64) {
	l, file := m.layout, m.in.ELF
	sections := slices.Concat(l.loaded, l.unloaded)
	var header abi.Header64
	_, _ = binary.Decode(file.Source.Slice(0, uint64(file.HeaderSize())), binary.LittleEndian, &header) // it has been read before
	header.Entry, header.Ehsize = entry, uint16(file.HeaderSize())
	header.Phentsize, header.Phnum = uint16(file.SegmentHeaderSize()), uint16(len(l.segments))
	header.Shentsize, header.Shnum = uint16(file.SectionHeaderSize()), uint16(1+len(sections))
	header.Shstrndx = uint16(l.sectionNames.index)
	header.Shoff = l.size - uint64(header.Shnum)*file.SectionHeaderSize()
	m.put(0, &header)
	if l.shift != 0 { // the old file header stays where __ehdr_start finds it, and leads down to the program headers
		old := header
		old.Phoff -= l.shift
		m.put(l.shift, &old)
	}
	m.put(header.Phoff, programHeaders(l))
	m.put(header.Shoff+file.SectionHeaderSize(), sectionHeaders(l, sections))
}

// put writes a structure of fixed size, for which the layout has left room.
func (m *Image) put(offset uint64, value any) {
	_, _ = binary.Encode(m.Bytes[offset:], binary.LittleEndian, value)
}

func programHeaders(l *Layout) (headers []abi.Prog64) {
	file := l.in.ELF
	for _, s := range l.segments {
		if s.Type == abi.PT_PHDR {
			s.Offset, s.Addr, s.FileSize = file.SegmentTable.Offset, s.Addr-l.shift, uint64(len(l.segments))*file.SegmentHeaderSize()
			s.PhysicalAddr, s.MemorySize = s.Addr, s.FileSize
		}
		headers = append(headers, abi.Prog64{
			Type: uint32(s.Type), Flags: uint32(s.Flags), Off: s.Offset, Vaddr: s.Addr, Paddr: s.PhysicalAddr,
			Filesz: s.FileSize, Memsz: s.MemorySize, Align: s.Align,
		})
	}
	return headers
}

func sectionHeaders(l *Layout, sections []*Section) (headers []abi.Section64) {
	newIndex := func(old uint32) uint32 {
		if int(old) < len(l.sectionFor) && l.sectionFor[old] != nil {
			return l.sectionFor[old].index
		}
		return 0
	}
	name := 1
	for _, s := range sections {
		info := s.Info
		if s.Flags&abi.SHF_INFO_LINK != 0 || s.Type == abi.SHT_RELA || s.Type == abi.SHT_REL {
			info = newIndex(info)
		}
		headers = append(headers, abi.Section64{
			Name: uint32(name), Type: uint32(s.Type), Flags: uint64(s.Flags), Addr: s.Addr, Off: s.Offset, Size: s.Size,
			Link: newIndex(s.Link), Info: info, Addralign: s.Addralign, Entsize: s.Entsize,
		})
		name += len(s.Name) + 1
	}
	return headers
}
