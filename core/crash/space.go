package crash

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/crash/internal/coredump"
	"github.com/elfwright/elfwright/core/source"
)

// space is the memory of a process: what its core holds, and the constant parts of its modules' files.
type space struct {
	core  *coredump.Core
	files *Files
	// modules is sorted by address.
	modules []*Module
}

func compareStart(m *Module, address uint64) int { return cmp.Compare(m.Start, address) }

func (s *space) add(m *Module) {
	at, _ := slices.BinarySearchFunc(s.modules, m.Start, compareStart)
	s.modules = slices.Insert(s.modules, at, m)
}

// moduleAt returns nil outside every module.
func (s *space) moduleAt(address uint64) *Module {
	i, found := slices.BinarySearchFunc(s.modules, address, compareStart)
	if !found {
		i--
	}
	if i < 0 || address >= s.modules[i].End {
		return nil
	}
	return s.modules[i]
}

// readSome returns up to size bytes. A file's writable pages are never used, since the process may have changed them.
func (s *space) readSome(address, size uint64) []byte {
	if data := s.core.Read(address, size); len(data) > 0 {
		return data
	}
	m := s.moduleAt(address)
	if m == nil || !m.hasCode() {
		return nil
	}
	f := m.File.ELF
	offset, held, ok := f.FileRange(address - m.bias)
	if size = min(size, held); !ok || f.LoadSegment(address-m.bias, 1).Flags&abi.PF_W != 0 || !source.Holds(f.Source, offset, size) {
		return nil
	}
	return f.Source.Slice(offset, size)
}

// read returns as many of size bytes as follow an address without a gap.
func (s *space) read(address, size uint64) []byte {
	data := s.readSome(address, size)
	for more := data; len(more) > 0 && uint64(len(data)) < size; data = append(slices.Clip(data), more...) {
		more = s.readSome(address+uint64(len(data)), size-uint64(len(data)))
	}
	return data
}

// Memory returns exactly size bytes.
func (s *space) Memory(address, size uint64) ([]byte, error) {
	data := s.read(address, size)
	switch missing := address + uint64(len(data)); {
	case uint64(len(data)) == size:
		return data, nil
	case s.isMapped(missing):
		return nil, fmt.Errorf("the memory at %#x is not in the core", missing)
	default:
		return nil, fmt.Errorf("no memory is mapped at %#x", missing)
	}
}

func (s *space) wordSize() uint64 { return uint64(s.core.ELF.WordSize) }

func (s *space) word(address uint64) (uint64, error) {
	data, err := s.Memory(s.core.ELF.Word(address), s.wordSize())
	return s.core.ELF.Order.Uint(data), err
}

// text returns the string at an address, and whether its end came within a limit.
func (s *space) text(address, limit uint64) (text string, isWhole bool) {
	data := s.read(address, limit)
	if end := slices.Index(data, 0); end >= 0 {
		return string(data[:end]), true
	}
	return string(data), false
}

func (s *space) isMapped(address uint64) bool {
	return s.core.ELF.LoadSegment(address, 1) != nil || s.core.MappingAt(address) != nil
}

// permissions returns those of the memory at an address. gcore writes no header for a file's unchanged pages, so they come from the file.
func (s *space) permissions(address uint64) abi.ProgFlag {
	if segment := s.core.ELF.LoadSegment(address, 1); segment != nil {
		return segment.Flags
	}
	switch m := s.moduleAt(address); {
	case m == nil:
		return 0
	case m.File == nil:
		return abi.PF_R | abi.PF_X
	default:
		if segment := m.File.ELF.LoadSegment(address-m.bias, 1); segment != nil {
			return segment.Flags
		}
		return 0
	}
}

func (s *space) isExecutable(address uint64) bool { return s.permissions(address)&abi.PF_X != 0 }

func (s *space) isWritable(address uint64) bool { return s.permissions(address)&abi.PF_W != 0 }
