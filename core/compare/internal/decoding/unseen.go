package decoding

import (
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Unseen looks in the functions that have stayed for references to moved functions that the first decoder does not see.
// The rewriter has left those as they were, and the walk has not met them.
func Unseen(c *image.Files, moved *image.FunctionSet) []fault.InFunction {
	const partsPerJob = 1024
	var jobs []func() []fault.InFunction
	for parts := range slices.Chunk(c.Code.Parts(), partsPerJob) {
		jobs = append(jobs, func() (found []fault.InFunction) {
			for _, part := range parts {
				if moved.At(part.Start) == nil && c.MayName(part.Range, moved, true) {
					found = appendUnseen(found, c, moved, part.Range)
				}
			}
			return found
		})
	}
	return fault.Gather(c, jobs)
}

// appendUnseen decodes a part with both decoders.
func appendUnseen(found []fault.InFunction, c *image.Files, moved *image.FunctionSet, part flow.Range) []fault.InFunction {
	text, next := c.Old.Bytes(part), part.Start
	c.Code.Decode(part, func(run []flow.Instruction) bool {
		for i := range run {
			// next is where the second decoder has come to. It skips what the first skips as data, and what it does not know.
			first := &run[i]
			if len(c.Code.DataIn(image.Span(next, 1))) > 0 {
				next = first.Address
			}
			for next < min(first.End(), part.Start+uint64(len(text))) {
				second := decode(c.Old.ELF.Machine, text[next-part.Start:], next)
				if isSeen := next == first.Address && second.use == first.Use && second.target == first.Target; !isSeen {
					found = appendTargets(found, c, moved, next, second)
				}
				if next += uint64(second.length); second.length == 0 {
					next = first.End()
				}
			}
		}
		return true
	})
	return found
}

// appendTargets blames the moved functions whose entry an instruction names, or whose entry is in the page that it names.
func appendTargets(found []fault.InFunction, c *image.Files, moved *image.FunctionSet, at uint64, in shape) []fault.InFunction {
	named, functions := image.Span(in.target, 1), c.Code.Functions
	if in.use == isa.NoField {
		return found
	} else if in.use == isa.Page {
		named = image.Span(in.target, image.PageSize)
	}
	first := sort.Search(len(functions), func(i int) bool { return functions[i].Entry() >= named.Start })
	for i := first; i < len(functions) && named.Contains(functions[i].Entry()); i++ {
		if moved.Has(&functions[i]) {
			detail := "only a second decoder finds that it may refer to " + c.Code.Name(&functions[i])
			found = append(found, fault.InFunction{Fault: doubt(c, at, detail), Function: i})
		}
	}
	return found
}
