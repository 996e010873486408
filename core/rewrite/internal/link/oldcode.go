package link

import (
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// patchOperands points the instructions of the code that stays at the functions that have moved.
func patchOperands(w codeWriter, survey *refs.Survey) error {
	failures := make([]error, len(survey.Operands))
	w.in.ELF.Env.Each("patching code", len(survey.Operands), func(_, batch int) {
		for _, operand := range survey.Operands[batch] {
			f := w.moves.Functions[operand.Function]
			if f == nil || !survey.TrustsRelocations || operand.TakesAddress && !f.TakesAddress || !w.moves.MayRun(operand.From) {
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

// overwriteOldCode writes a trampoline at each old entry.
func overwriteOldCode(w codeWriter, trapsOldCode bool) {
	w.in.EachRun("", len(w.moves.Order), func(_, from, to int) {
		var trampoline []byte
		for _, f := range w.moves.Order[from:to] {
			if f.OldCode == place.Intact {
				continue
			}
			trampoline, _ = w.moves.AppendTrampoline(trampoline[:0], f)
			entry := f.Function.Entry()
			w.image.FillWithTraps(flow.Range{Start: entry, End: w.instructionBoundary(entry, len(trampoline))})
			if trapsOldCode {
				w.trapOldCode(f)
			}
			if !trapsOldCode || !f.TakesAddress || !w.in.Machine.Reaches(w.in.Base(), w.moves.Code.End) {
				copy(w.image.Memory(entry), trampoline)
			}
		}
	})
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

// trapOldCode fills a function's old code with traps, and spares the data in it.
func (w codeWriter) trapOldCode(f *place.Function) {
	for _, part := range f.Function.Parts {
		w.image.FillWithTraps(part.Range)
	}
	for _, data := range f.Data {
		copy(w.image.Memory(data.Start), w.in.Code.Bytes(data))
	}
	_ = w.writeTables(f) // it has succeeded once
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
