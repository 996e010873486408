package hardening

import (
	abi "debug/elf"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/loader"
)

const kib = 1 << 10

// pageSizesOf returns the sizes of page with which systems run a file's machine, and the largest that is in wide use.
func pageSizesOf(f *elf.File, isAndroid bool) (sizes []uint64, usual uint64) {
	switch {
	case isAndroid && f.WordSize == 8:
		return []uint64{4 * kib, 16 * kib}, 16 * kib
	case f.Machine == abi.EM_AARCH64:
		return []uint64{4 * kib, 16 * kib, 64 * kib}, 64 * kib
	case f.Machine == abi.EM_PPC64:
		return []uint64{4 * kib, 64 * kib}, 64 * kib
	case f.Machine == abi.EM_LOONGARCH:
		return []uint64{4 * kib, 16 * kib, 64 * kib}, 16 * kib
	case f.Machine == abi.EM_MIPS || f.Machine == abi.EM_ARM && !isAndroid:
		return []uint64{4 * kib, 16 * kib, 64 * kib}, 4 * kib
	}
	return []uint64{4 * kib}, 4 * kib
}

// pageObstacle says why a file cannot be mapped with pages of some size, or returns "".
func pageObstacle(f *elf.File, size uint64, isAndroid bool) string {
	var previous *elf.Segment
	for i := range f.Segments {
		s := &f.Segments[i]
		if s.Type != abi.PT_LOAD || s.MemorySize == 0 {
			continue
		}
		sharesPage := previous != nil && s.Addr >= previous.Addr && (previous.Addr+previous.MemorySize-1)/size == s.Addr/size
		switch {
		case s.FileSize > 0 && (s.Addr-s.Offset)%size != 0:
			return fmt.Sprintf("the address of segment %d, %#x, and its offset, %#x, differ modulo %#x", s.Index, s.Addr, s.Offset, size)
		case isAndroid && size > 4*kib && s.Align > 1 && s.Align < size:
			return fmt.Sprintf("segment %d is aligned to only %#x", s.Index, s.Align)
		// The later mapping replaces the whole page.
		case sharesPage && (previous.Flags&^s.Flags != 0 || previous.Addr-previous.Offset != s.Addr-s.Offset):
			return fmt.Sprintf("segments %d and %d would share a page", previous.Index, s.Index)
		}
		previous = s
	}
	return ""
}

// PageRisk says on which widely used size of page a file cannot load, and why; or returns "".
func PageRisk(f *elf.File) string {
	isAndroid := loader.LibcOf(f) == loader.Bionic
	sizes, usual := pageSizesOf(f, isAndroid)
	for _, size := range sizes[1:] {
		if obstacle := pageObstacle(f, size, isAndroid); obstacle != "" && size <= usual {
			return fmt.Sprintf("it cannot load on pages of %d KiB: %s", size/kib, obstacle)
		}
	}
	return ""
}

func pageSizes(f *elf.File) (State, string) {
	isAndroid := loader.LibcOf(f) == loader.Bionic
	sizes, _ := pageSizesOf(f, isAndroid)
	var usable []string
	for _, size := range sizes {
		if pageObstacle(f, size, isAndroid) == "" {
			usable = append(usable, fmt.Sprint(size/kib))
		}
	}
	list := strings.Join(usable, ", ") + " KiB"
	switch risk := PageRisk(f); {
	case len(usable) == 0:
		return Risk, "none: " + pageObstacle(f, sizes[0], isAndroid)
	case risk != "":
		return Risk, list + "; " + risk
	case len(usable) < len(sizes):
		return Partial, list
	}
	return Present, list
}
