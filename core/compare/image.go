package compare

import (
	abi "debug/elf"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/unwind"
)

// image is a program as the loader and the unwinder see it. A rewriter writes the
// sections and symbols too, so nothing is taken from those but hints and names.
type image struct {
	*program.Program
	// loads is in address order.
	loads []load
	// frameStarts and frames are the unwinder's table. An entry that leads to no FDE has nil.
	frameStarts []uint64
	frames      []*unwind.FDE
}

type load struct {
	*elf.Segment
	stored []byte
}

func newImage(p *program.Program) *image {
	m := &image{Program: p}
	for i := range p.ELF.Segments {
		if segment := &p.ELF.Segments[i]; segment.Type == abi.PT_LOAD && segment.MemorySize > 0 {
			var contents elf.Section
			p.ELF.Infer(&contents, "", abi.SHT_PROGBITS, segment.Addr, segment.FileSize)
			if m.loads = append(m.loads, load{Segment: segment}); contents.StoredSize > 0 {
				m.loads[len(m.loads)-1].stored = contents.Bytes()
			}
		}
	}
	sort.SliceStable(m.loads, func(a, b int) bool { return m.loads[a].Addr < m.loads[b].Addr })
	m.indexFrames()
	return m
}

func (m *image) loadAt(address uint64) *load {
	low, high := 0, len(m.loads)
	for low < high {
		if middle := (low + high) / 2; m.loads[middle].Addr <= address {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low > 0 && address-m.loads[low-1].Addr < m.loads[low-1].MemorySize {
		return &m.loads[low-1]
	}
	return nil
}

func (l *load) from(address uint64) []byte {
	return l.stored[min(address-l.Addr, uint64(len(l.stored))):]
}

// from returns the stored bytes from an address to the end of its segment.
func (m *image) from(address uint64) []byte {
	if l := m.loadAt(address); l != nil {
		return l.from(address)
	}
	return nil
}

// bytes returns as much of a range as is stored.
func (m *image) bytes(r flow.Range) []byte {
	rest := m.from(r.Start)
	return rest[:min(uint64(len(rest)), r.Size())]
}

// code is from, for memory that may run.
func (m *image) code(address uint64) []byte {
	if l := m.loadAt(address); l != nil && l.Flags&abi.PF_X != 0 {
		return l.from(address)
	}
	return nil
}

// codeReader is image.code for one thread, which mostly stays in one segment.
type codeReader struct {
	image *image
	start uint64
	text  []byte
}

func (r *codeReader) from(address uint64) []byte {
	if offset := address - r.start; offset < uint64(len(r.text)) {
		return r.text[offset:]
	}
	text := r.image.code(address)
	if l := r.image.loadAt(address); len(text) > 0 && r.image.loadAt(address+uint64(len(text))-1) == l && r.image.loadAt(l.Addr) == l {
		r.start, r.text = l.Addr, l.stored
	}
	return text
}

// number reads the stored integer at an address.
func (m *image) number(address uint64, size uint8, signed bool) (uint64, bool) {
	stored := m.from(address)
	if len(stored) < int(size) {
		return 0, false
	}
	value, unused := m.ELF.Order.Uint(stored[:size]), 64-8*size
	if signed {
		value = uint64(int64(value<<unused) >> unused)
	}
	return value, true
}

// pointer returns the address in this file that a word holds at run time.
func (m *image) pointer(slot uint64) (uint64, bool) {
	if _, filled := m.Relocations().DynamicAt(slot); filled {
		return m.Relocations().Pointer(slot)
	}
	value, ok := m.number(slot, uint8(m.ELF.WordSize), false)
	return value, ok && (value == 0 || m.ELF.Type != abi.ET_DYN)
}

func (m *image) indexFrames() {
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
			m.frames[i] = &table.FDEs[table.ByAddress[i]] // as usual, which spares the search
			continue
		}
		for _, table := range frames.Tables {
			if at, ok := table.IndexAt(address - table.Address); ok && !table.Debug {
				m.frames[i] = &table.FDEs[at]
			}
		}
	}
}

// fde returns the description that the unwinder finds for an address, or nil.
func (m *image) fde(address uint64) *unwind.FDE {
	i, isStart := slices.BinarySearch(m.frameStarts, address)
	if !isStart {
		i--
	}
	for ; i >= 0 && i < len(m.frames); i++ { // empty functions share a start with the next
		if fde := m.frames[i]; fde != nil && fde.Start == m.frameStarts[i] && fde.Start <= address && address < fde.End {
			return fde
		} else if m.frameStarts[i] != address {
			break
		}
	}
	return nil
}
