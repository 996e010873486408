// Package link puts assembled bodies into a file.
//
// Link takes the input, the survey and the bodies, and gives the output's bytes. It lays the file out, with
// place for the code, frames for the unwind tables, debuginfo for DWARF and elfout for the ELF structure. It then
// writes the code, applies its fix-ups, and patches whatever refers to a function that has moved.
package link

import (
	"cmp"
	"fmt"

	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// Request is what there is to link.
type Request struct {
	place.Request
	// Additions is changed so that its constants are the output's own copy, which saves holding them twice.
	Additions *ir.Additions
	// MarkerSection, if not "", names an empty section to add.
	MarkerSection string
	// DebugFile may be nil.
	DebugFile *DebugFile
}

// Output is a linked file.
type Output struct {
	Bytes []byte
	// DebugFile is the new separate debug file, if one was asked for.
	DebugFile []byte
	Map       *place.Map
	// Notes say what was dropped or given up.
	Notes []string
	// Pins lists the functions that turned out not to be linkable. If there are any, the rest is not complete, and of no use.
	Pins []refs.Pin
}

// Link makes a file.
func Link(in *input.File, request Request) (*Output, error) {
	// The new debug sections are held only until they are copied into the file.
	debugEnv := in.ELF.Env
	debugEnv.Budget = debugEnv.Budget.Share()
	defer debugEnv.Budget.Close()
	p, err := layOut(in, request, debugEnv)
	if err != nil {
		return nil, fmt.Errorf("cannot be rewritten: %w", err)
	} else if len(p.pins) > 0 {
		return &Output{Pins: p.pins}, nil
	}
	image := p.layout.Allocate(p.moves, p.code)
	if size := len(request.Additions.Constants); size > 0 {
		request.Additions.Constants = image.Memory(p.added.constants)[:size]
	}
	if added := request.Additions; added.Complete != nil {
		added.Complete(added.Constants, p.moves.Entry)
	}
	out := &Output{Bytes: image.Bytes, Map: p.moves, Notes: append(p.layout.Notes, p.notes...)}
	w := codeWriter{in, image, p.moves, p.added}
	if out.Pins = w.writeFunctions(); len(out.Pins) > 0 {
		return out, nil
	}
	err = cmp.Or(
		w.writeAddedCode(),
		patchOperands(w, request.Survey),
		image.WritePointers(p.changedWords(request.Survey)),
		image.WriteDynamicTable(p.moves, p.added.init()),
	)
	overwriteOldCode(w, request.TrapsOldCode)
	voidOldFDEs(w)
	moveProbes(w)
	image.MoveNoteOffsets()
	image.WriteDynamicSymbols(p.moves, p.code)
	image.RenewBuildID(p.code)
	if image.WriteHeaders(p.entryPoint(in)); request.DebugFile != nil && err == nil {
		var notes []string
		out.DebugFile, notes = p.writeDebugFile(in, image, request.DebugFile.Old, debugEnv)
		out.Notes = append(out.Notes, notes...)
	}
	return out, err
}

func (p *plan) entryPoint(in *input.File) uint64 {
	return p.added.entryPoint(p.moves.Entry(in.ELF.Entry))
}
