package link

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/elfout"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// codeWriter writes new code into the image.
type codeWriter struct {
	in    *input.File
	image *elfout.Image
	moves *place.Map
	added additions
}

// writeFunctions writes the veneers, the bodies and their tables, and returns the functions for which that fails.
func (w codeWriter) writeFunctions() []refs.Pin {
	pins := make([][]refs.Pin, w.in.ELF.Env.Workers())
	pins[0] = w.moves.WriteVeneers(w.image.Memory)
	w.in.EachRun("writing code", len(w.moves.Order), func(worker, from, to int) {
		for _, f := range w.moves.Order[from:to] {
			if err := cmp.Or(w.writeBody(f), w.writeTables(f)); err != nil {
				pins[worker] = append(pins[worker], f.Pin(err.Error()))
			}
		}
	})
	return slices.Concat(pins...)
}

func (w codeWriter) writeBody(f *place.Function) error {
	if f.Way == asm.InPlace {
		w.clearOwnPlace(f)
	}
	var written [2][]byte
	for _, fragment := range asm.Fragments() {
		if code := f.Bytes(fragment); len(code) > 0 {
			written[fragment] = w.image.Memory(f.At[fragment])[:len(code)]
			copy(written[fragment], code)
		}
	}
	if len(written[asm.Cold]) == 0 {
		f.Code = written[asm.Hot] // it need not be held twice: a later link sets the same fields again
	}
	for fixup := range f.Fixups.All() {
		address, code := f.Address(fixup.Offset), written[asm.Hot][min(fixup.Offset, f.Split):]
		if fixup.Offset >= f.Split {
			code = written[asm.Cold][fixup.Offset-f.Split:]
		}
		if target := w.targetOf(f, fixup, address); !w.apply(fixup.Field, code, address, target) {
			return fmt.Errorf("one of its instructions would not reach %s from the new code", w.in.Code.Describe(target))
		}
	}
	return nil
}

// targetOf resolves a fix-up at an address in a function.
func (w codeWriter) targetOf(f *place.Function, fixup ir.Fixup, address uint64) uint64 {
	switch fixup.Base {
	case ir.Callee:
		return w.moves.CallTarget(f, address, fixup.Addend)
	case ir.Pointer:
		return w.moves.Entry(fixup.Addend)
	case ir.OwnCode:
		return f.Address(uint32(fixup.Addend))
	case ir.OwnTables:
		return f.Copies + fixup.Addend
	case ir.OwnData:
		return w.added.data + w.added.DataOf[f.Function.Index] + fixup.Addend
	case ir.AddedData:
		return w.added.data + fixup.Addend
	case ir.AddedCode:
		return w.added.code + fixup.Addend
	case ir.HugeStart:
		return w.added.huge.Start
	case ir.HugeEnd:
		return w.added.huge.End
	case ir.AddedConstants:
		return w.added.constants + fixup.Addend
	}
	return fixup.Addend
}

// apply sets a field at the start of code, and reports whether the target fits.
func (w codeWriter) apply(field ir.Field, code []byte, address, target uint64) bool {
	switch field {
	case ir.Relative:
		return w.in.Machine.Retarget(code, address, target)
	case ir.Low:
		return w.in.Machine.SetLow(code, target)
	case ir.Absolute32:
		w.in.ELF.Order.Put(code[:4], target)
		return target>>31 == 0
	}
	w.in.ELF.Order.Put(code[:8], target)
	return true
}

// writeTables fills a function's copies of tables, and writes the others in place. Those of pointers are written with its slots.
func (w codeWriter) writeTables(f *place.Function) error {
	for i := range f.Tables {
		t := &f.Tables[i]
		address, size := t.Address, uint64(t.EntrySize)
		if t.IsCopy {
			address = f.Copies + t.CopyOffset
			copy(w.image.Memory(address), w.in.Code.Bytes(flow.Range{Start: t.Address, End: t.Address + size*uint64(len(t.Targets))}))
		} else if t.HoldsAddresses() {
			continue
		}
		base, entries := t.BaseAddend, w.image.Memory(address)
		if t.Base == ir.OwnTables {
			base = address
		} else if t.Base == ir.OwnCode {
			base = f.Address(uint32(t.BaseAddend))
		}
		for k, position := range t.Targets {
			if position == ir.None {
				continue
			}
			distance := int64(f.Address(uint32(position)) - base)
			if !t.Fits(distance) {
				return asm.ErrShortEntries
			}
			w.in.ELF.Order.Put(entries[uint64(k)*size:][:size], uint64(distance>>t.Scale))
		}
	}
	return nil
}
