package crash

import (
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/crash/internal/backtrace"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
)

// otherBuild is an error that one frame is enough to prove. Others may be the frame's own, as when the kernel names generated code.
type otherBuild struct{ error }

// resolve turns what a text says of a frame into an address of a file.
func resolve(p *program.Program, f *Printed) (uint64, error) {
	file := p.ELF
	switch f.Origin {
	case backtrace.FromFirstPage:
		return withoutMode(file, imageStart(file)+f.Offset), nil
	case backtrace.FromSymbol:
		return resolveSymbol(p, f)
	case backtrace.FromFileStart, backtrace.FromMapping:
		return resolveInSegment(file, f)
	}
	return withoutMode(file, f.Offset), nil
}

// withoutMode clears the bit by which ARM marks an address of Thumb code.
func withoutMode(f *elf.File, address uint64) uint64 {
	if f.Machine == abi.EM_ARM {
		return address &^ 1
	}
	return address
}

func resolveInSegment(file *elf.File, f *Printed) (uint64, error) {
	var found []uint64
	for _, s := range codeSegments(file) {
		first := s.Addr &^ (smallestPage - 1)
		if f.Origin == backtrace.FromFileStart && f.Offset-s.Offset < s.FileSize {
			found = append(found, s.Addr+f.Offset-s.Offset)
		} else if f.Origin == backtrace.FromMapping && elf.AlignUp(s.Addr+s.MemorySize, smallestPage)-first == f.Size {
			found = append(found, first+f.Offset)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case f.Origin == backtrace.FromMapping:
		return 0, fmt.Errorf("the report has a mapping of %#x bytes, and the file has %d segments of code of that size", f.Size, len(found))
	}
	return 0, fmt.Errorf("it has no code at offset %#x", f.Offset)
}

// resolveSymbol chooses among the symbols of a name: by the kernel's size, or by glibc's address, since loading keeps the place in a page.
func resolveSymbol(p *program.Program, f *Printed) (uint64, error) {
	holder := p.DebugHolder()
	symbols := holder.SymbolsNamed(f.Function)
	if len(symbols) == 0 {
		return 0, fmt.Errorf("it has no symbol %q", f.Function)
	} else if f.Size != 0 {
		symbols = holder.WithKernelSize(symbols, f.Size)
	}
	var found []uint64
	for _, symbol := range symbols {
		address := withoutMode(p.ELF, symbol.Address+f.Offset)
		keepsPlaceInPage := (withoutMode(p.ELF, f.Address)-address)%smallestPage == 0
		if f.Size != 0 || keepsPlaceInPage {
			found = append(found, address)
		}
	}
	switch slices.Sort(found); {
	case len(slices.Compact(found)) > 1:
		return 0, fmt.Errorf("several symbols are named %q, and the report does not say which it means", f.Function)
	case len(found) == 0 && f.Size != 0:
		return 0, otherBuild{fmt.Errorf("its %s does not have the size %#x", f.Function, f.Size)}
	case len(found) == 0:
		return 0, otherBuild{fmt.Errorf("its %s+%#x cannot be loaded at %#x", f.Function, f.Offset, f.Address)}
	}
	return found[0], nil
}
