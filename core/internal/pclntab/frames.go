package pclntab

import (
	"errors"
	"fmt"
)

// Frame is a function at an address, and the line that it has reached. What is not known is empty or 0.
type Frame struct {
	Function, File string
	Line           uint32
	// Inlined means that the function was inlined into that of the next frame.
	Inlined bool
}

// FrameReader keeps the tables of the last function that it was asked about. It is for one thread and one Table.
type FrameReader struct {
	function              Function
	files, lines, indexes pcValueTable
	frames                []Frame
}

// Releases up to Go 1.15 share a magic number, but number their pcdata and funcdata differently. Go 1.13 added .go.buildinfo.
var errTooOld = errors.New("lines are not shown without DWARF, because the program is from Go 1.12 or earlier")

// At returns the frames at an address, innermost first, which are valid until the next call. An error says why some of them are
// missing or incomplete. The table may be nil.
func (r *FrameReader) At(t *Table, address uint64) ([]Frame, error) {
	if address < r.function.Entry || address >= r.function.End {
		f, ok := t.FunctionAt(address)
		if !ok {
			return nil, nil
		} else if t.magic == go12 && t.file.Section(".go.buildinfo") == nil {
			return nil, errTooOld
		}
		r.function = f
		r.files.open(t, t.u32(f.fields+fileField))
		r.lines.open(t, t.u32(f.fields+lineField))
		r.indexes.open(t, t.inlineIndexes(f))
	}
	r.frames = r.frames[:0]
	offset := address - r.function.Entry
	for index := r.indexes.at(offset); index >= 0; {
		t.file.Env.Meter.SpendStep(len(r.frames) + 1)
		call, ok := t.callAt(t.inlineTree(r.function), index)
		// A caller comes before its callees in the tree, which also rules out a cycle.
		if !ok || call.site >= r.function.End-r.function.Entry || r.indexes.at(call.site) >= index {
			r.add(t, "", offset, true)
			return append(r.frames, Frame{Function: r.function.Name}),
				fmt.Errorf("the Go function table's inlined calls cannot be read in %s", r.function.Name)
		}
		r.add(t, t.stringAt(t.names+call.name), offset, true)
		offset, index = call.site, r.indexes.at(call.site)
	}
	r.add(t, r.function.Name, offset, false)
	return r.frames, nil
}

func (r *FrameReader) add(t *Table, function string, offset uint64, inlined bool) {
	frame := Frame{Function: function, Inlined: inlined}
	if line := r.lines.at(offset); line > 0 {
		frame.File, frame.Line = t.fileName(r.function, r.files.at(offset)), uint32(line)
	}
	r.frames = append(r.frames, frame)
}
