// Package image shows the two files of a comparison as the loader and the unwinder see them. Every stage reads them through it.
package image

import (
	abi "debug/elf"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/unwind"
)

// Image is one program. A rewriter writes the sections and symbols too, so those serve only as hints and names.
type Image struct {
	*program.Program
	// Loads is in address order.
	Loads []Load

	machine isa.Matcher
	// frameStarts and frames are the unwinder's search table. An entry that leads to no FDE has nil.
	frameStarts []uint64
	frames      []*unwind.FDE
}

// Load is a PT_LOAD segment.
type Load struct {
	*elf.Segment
	stored []byte
}

func newImage(p *program.Program) *Image {
	m := &Image{Program: p}
	for i := range p.ELF.Segments {
		if segment := &p.ELF.Segments[i]; segment.Type == abi.PT_LOAD && segment.MemorySize > 0 {
			var contents elf.Section
			p.ELF.Infer(&contents, "", abi.SHT_PROGBITS, segment.Addr, segment.FileSize)
			if m.Loads = append(m.Loads, Load{Segment: segment}); contents.StoredSize > 0 {
				m.Loads[len(m.Loads)-1].stored = contents.Bytes()
			}
		}
	}
	sort.SliceStable(m.Loads, func(a, b int) bool { return m.Loads[a].Addr < m.Loads[b].Addr })
	m.indexFrames()
	return m
}

// LoadAt returns the segment that maps an address, or nil.
func (m *Image) LoadAt(address uint64) *Load {
	low, high := 0, len(m.Loads)
	for low < high {
		if middle := (low + high) / 2; m.Loads[middle].Addr <= address {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low > 0 && address-m.Loads[low-1].Addr < m.Loads[low-1].MemorySize {
		return &m.Loads[low-1]
	}
	return nil
}

func (l *Load) from(address uint64) []byte {
	return l.stored[min(address-l.Addr, uint64(len(l.stored))):]
}

// Bytes returns as much of a range as its first segment stores.
func (m *Image) Bytes(r flow.Range) []byte {
	if l := m.LoadAt(r.Start); l != nil {
		rest := l.from(r.Start)
		return rest[:min(uint64(len(rest)), r.Size())]
	}
	return nil
}

// Text returns the bytes from an address to the end of its segment, if that is executable.
func (m *Image) Text(address uint64) []byte {
	if l := m.LoadAt(address); l != nil && l.Flags&abi.PF_X != 0 {
		return l.from(address)
	}
	return nil
}

// TextReader is Text for one thread. It remembers the last segment, which saves a search for each instruction.
type TextReader struct {
	Image *Image
	start uint64
	text  []byte
}

func (r *TextReader) From(address uint64) []byte {
	if offset := address - r.start; offset < uint64(len(r.text)) {
		return r.text[offset:]
	}
	m := r.Image
	text := m.Text(address)
	if l := m.LoadAt(address); len(text) > 0 && m.LoadAt(address+uint64(len(text))-1) == l && m.LoadAt(l.Addr) == l {
		r.start, r.text = l.Addr, l.stored
	}
	return text
}

// Number reads the stored integer at an address.
func (m *Image) Number(address uint64, size uint8, signed bool) (uint64, bool) {
	stored := m.Bytes(Span(address, uint64(size)))
	if len(stored) < int(size) {
		return 0, false
	}
	value, unused := m.ELF.Order.Uint(stored), 64-8*size
	if signed {
		value = uint64(int64(value<<unused) >> unused)
	}
	return value, true
}

// Pointer returns the address in this file that a word holds at run time.
func (m *Image) Pointer(slot uint64) (uint64, bool) {
	if _, filled := m.Relocations().DynamicAt(slot); filled {
		return m.Relocations().Pointer(slot)
	}
	value, ok := m.Number(slot, uint8(m.ELF.WordSize), false)
	return value, ok && (value == 0 || m.ELF.Type != abi.ET_DYN)
}

// IsFilled reports whether the loader overwrites a byte.
func (m *Image) IsFilled(address uint64) bool {
	for r := range m.Relocations().DynamicBetween(address-min(address, uint64(m.ELF.WordSize)-1), address+1) {
		if r.Type.Field != nil && address < r.Addr()+uint64(r.Type.Field.Size) {
			return true
		}
	}
	return false
}

func (m *Image) indexFrames() {
	frames := m.Frames()
	if len(frames.Tables) == 0 || frames.Tables[0].Debug {
		return
	}
	table, index := frames.Tables[0], frames.Index
	if index == nil || index.Count == 0 {
		for _, i := range table.ByAddress {
			m.frameStarts, m.frames = append(m.frameStarts, table.FDEs[i].Start), append(m.frames, &table.FDEs[i])
		}
		return
	}
	m.frameStarts, m.frames = make([]uint64, index.Count), make([]*unwind.FDE, index.Count)
	for i := range index.Count {
		start, address := index.Entry(i)
		if m.frameStarts[i] = start; i < len(table.ByAddress) && table.Address+table.FDEs[table.ByAddress[i]].Offset == address {
			m.frames[i] = &table.FDEs[table.ByAddress[i]] // The usual order needs no search.
			continue
		}
		for _, table := range frames.Tables {
			if at, ok := table.IndexAt(address - table.Address); ok && !table.Debug {
				m.frames[i] = &table.FDEs[at]
			}
		}
	}
}

// FDE returns the description that the unwinder finds for an address, or nil.
func (m *Image) FDE(address uint64) *unwind.FDE {
	i, isStart := slices.BinarySearch(m.frameStarts, address)
	if !isStart {
		i--
	}
	for ; i >= 0 && i < len(m.frames); i++ { // An empty function has the same start as the next.
		if fde := m.frames[i]; fde != nil && fde.Start == m.frameStarts[i] && fde.Start <= address && address < fde.End {
			return fde
		} else if m.frameStarts[i] != address {
			break
		}
	}
	return nil
}
