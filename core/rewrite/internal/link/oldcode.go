package link

import (
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/frames"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// patchOperands points the instructions of the code that stays at the functions that have moved.
func patchOperands(w codeWriter, survey *refs.Survey) error {
	failures := make([]error, len(survey.Operands))
	w.in.ELF.Env.Each("patching code", len(survey.Operands), func(_, batch int) {
		for _, operand := range survey.Operands[batch] {
			f := w.moves.Functions[operand.Function]
			if f == nil || f.Way != asm.Whole || !w.moves.MayRun(operand.From) {
				continue
			}
			// A call that does not reach goes by the trampoline.
			if !w.in.Machine.Retarget(w.image.Memory(operand.From), operand.From, f.At[asm.Hot]) && operand.TakesAddress {
				failures[batch] = fmt.Errorf("%s would not reach the new code", w.in.Code.Describe(operand.From))
			}
		}
	})
	return errors.Join(failures...)
}

// overwriteOldCode writes the trampolines and, if asked to, fills the rest of the old code with traps.
func overwriteOldCode(w codeWriter, trapsOldCode bool) {
	w.in.EachRun("", len(w.moves.Order), func(_, from, to int) {
		var trampoline []byte
		for _, f := range w.moves.Order[from:to] {
			if trapsOldCode && f.OldCode == place.Undescribed {
				w.trapOldCode(f)
			}
			if entry := f.Function.Entry(); f.TrampolineEnd != 0 {
				trampoline, _ = w.moves.AppendTrampoline(trampoline[:0], f)
				w.image.FillWithTraps(flow.Range{Start: entry, End: w.instructionBoundary(entry, len(trampoline))})
				copy(w.image.Memory(entry), trampoline)
			}
		}
	})
}

// clearOwnPlace prepares a function's old place for its hot fragment. It leaves no part of an instruction behind.
func (w codeWriter) clearOwnPlace(f *place.Function) {
	w.trapOldCode(f)
	if end, hot := f.Function.Parts[0].End, f.Range(asm.Hot); hot.End > end {
		w.image.FillWithTraps(flow.Range{Start: end, End: w.instructionBoundary(end, int(hot.End-end))})
	}
}

// voidOldFDEs takes the overwritten code out of the input's .eh_frame, which a static program registers, and libgcc then searches first.
func voidOldFDEs(w codeWriter) {
	for fde := range frames.Overwritten(w.in.Frames, w.moves) {
		fde.Void(w.image.Memory(w.in.Frames.Address))
	}
}

// instructionBoundary returns the end of the input's instruction that holds the last of some bytes from an address on.
func (w codeWriter) instructionBoundary(start uint64, size int) uint64 {
	const longestInstruction = 16
	text, covered := w.in.Code.Bytes(flow.Range{Start: start, End: start + uint64(size) + longestInstruction}), 0
	for covered < size {
		covered += int(w.in.Machine.Decode(text[covered:], 0).Len)
	}
	return start + uint64(covered)
}

func (w codeWriter) trapOldCode(f *place.Function) {
	for _, r := range f.Vacated {
		w.image.FillWithTraps(r)
	}
}

// moveProbes points the notes of SystemTap's probes at their no-ops in the new code.
func moveProbes(w codeWriter) {
	for note, old := range refs.Probes(w.in.ELF) {
		if f, data := w.moves.Holding(old), w.image.NoteData(note); f != nil && data != nil {
			if address, ok := f.AddressMap().Address(old); ok {
				w.in.ELF.Order.Put(data[:8], address)
			}
		}
	}
}
