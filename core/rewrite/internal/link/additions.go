package link

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// additions are the added code, constants and data, with their addresses.
type additions struct {
	*ir.Additions
	code, constants, data uint64
	huge                  flow.Range
	hook                  hookKind
	// displaced is the input's address that the hook has taken the place of, or 0.
	displaced uint64
	// slot is the word of .init_array that is to hold the hook, or 0.
	slot uint64
}

// hookKind says how the added code gets to run first.
type hookKind uint8

const (
	noHook hookKind = iota
	byEntryPoint
	byInitTag
	byInitArray
)

func newAdditions(in *input.File, added *ir.Additions) (additions, error) {
	a := additions{Additions: added}
	switch slot, initialiser := firstInitialiser(in); {
	case !added.Hooks:
	case in.IsExecutable():
		a.hook, a.displaced = byEntryPoint, in.ELF.Entry
	case added.MuslSkipsInit && slot != 0:
		a.hook, a.displaced, a.slot = byInitArray, initialiser, slot
	case added.MuslSkipsInit && isForMusl(in):
		return a, errors.New("its start-up code would not run: musl never calls DT_INIT on this machine, " +
			"and the library has no .init_array " +
			"entry to use instead; link it with the compiler's start files, or add an empty static constructor")
	default:
		a.hook = byInitTag
		a.displaced, _ = in.ELF.Dynamic().Value(abi.DT_INIT)
	}
	return a, nil
}

// firstInitialiser returns the first word of DT_INIT_ARRAY that a relative relocation fills, and the address that it gets.
func firstInitialiser(in *input.File) (slot, initialiser uint64) {
	start, _ := in.ELF.Dynamic().Value(abi.DT_INIT_ARRAY)
	size, _ := in.ELF.Dynamic().Value(abi.DT_INIT_ARRAYSZ)
	for rel := range in.Relocations.DynamicBetween(start, start+size) {
		if rel.Type.Operand == reloc.ImageBase {
			return rel.Addr(), uint64(rel.Addend)
		}
	}
	return 0, 0
}

// isForMusl looks for musl's C library, which is libc.so or Alpine's libc.musl-ARCH.so.1. glibc's is libc.so.6.
func isForMusl(in *input.File) bool {
	dynamic := in.ELF.Dynamic()
	return slices.ContainsFunc(dynamic.Entries, func(e elf.DynamicEntry) bool {
		if e.Tag != abi.DT_NEEDED && e.Tag != abi.DT_SONAME {
			return false
		}
		name, _ := dynamic.String(e.Value)
		return name == "libc.so" || strings.HasPrefix(name, "libc.musl-")
	})
}

// entryPoint returns the output's entry point, given what that would be without a hook.
func (a additions) entryPoint(plain uint64) uint64 {
	if a.hook == byEntryPoint {
		return a.code
	}
	return plain
}

// init returns the address that is to become DT_INIT, or 0.
func (a additions) init() uint64 {
	if a.hook == byInitTag {
		return a.code
	}
	return 0
}

// bytes returns the added code, and after it two ways for a hook to resume: a return,
// for one that has displaced nothing, and a veneer, for one that has displaced what is out of its reach.
func (a additions) bytes(in *input.File) []byte {
	if len(a.Code.Code) == 0 {
		return nil
	}
	code, _ := in.Machine.AppendVeneer(slices.Concat(a.Code.Code, []byte(in.Idioms.Return)), 0, 0)
	return code
}

// writeAddedCode applies the fix-ups of the added code.
func (w codeWriter) writeAddedCode() error {
	a, machine := w.added, w.in.Machine
	resume := a.code + uint64(len(a.Code.Code))
	if a.displaced != 0 && a.code != 0 {
		veneer := resume + uint64(len(w.in.Idioms.Return))
		resume = w.moves.Entry(a.displaced)
		if !machine.Reaches(a.code, resume) || !machine.Reaches(veneer, resume) {
			machine.AppendVeneer(w.image.Memory(veneer)[:0], veneer, resume)
			resume = veneer
		}
	}
	for _, fixup := range a.Code.Fixups {
		address, target := a.code+uint64(fixup.Offset), resume+fixup.Addend
		if fixup.Base != ir.Resume {
			target = w.targetOf(nil, fixup, address)
		}
		if !w.apply(fixup.Field, w.image.Memory(address), address, target) {
			return fmt.Errorf("the added code, at %#x, would not reach %#x", address, target)
		}
	}
	return nil
}
