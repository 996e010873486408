package decoding

import (
	"bytes"
	abi "debug/elf"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Unseen looks in the functions that have stayed for references to moved functions that the first decoder does not see.
// The rewriter has left those as they were, and the walk has not met them.
func Unseen(c *image.Files, moved *image.Moved) []fault.InFunction {
	const partsPerJob = 1024
	var jobs []func() []fault.InFunction
	for parts := range slices.Chunk(c.Code.Parts(), partsPerJob) {
		jobs = append(jobs, func() (found []fault.InFunction) {
			for _, part := range parts {
				if moved.At(part.Start) == nil && mayReferToMoved(c, moved, part.Range) {
					found = appendUnseen(found, c, moved, part.Range)
				}
			}
			return found
		})
	}
	return fault.Gather(c, jobs)
}

// mayReferToMoved saves decoding most of an x86 program a second time. It searches for the opcodes of CALL, JMP and LEA,
// followed by an unchanged distance to the entry of a moved function.
func mayReferToMoved(c *image.Files, moved *image.Moved, part flow.Range) bool {
	if c.Old.ELF.Machine != abi.EM_X86_64 {
		return true
	}
	text := c.Old.Bytes(part)
	for _, opcode := range [...]struct {
		code   byte
		length int
	}{{0xe8, 5}, {0xe9, 5}, {0x8d, 6}} {
		for at := 0; ; at++ {
			skip := bytes.IndexByte(text[at:], opcode.code)
			if at += skip; skip < 0 || at+opcode.length > len(text) {
				break
			}
			end := part.Start + uint64(at+opcode.length)
			target := end + uint64(int32(binary.LittleEndian.Uint32(text[at+opcode.length-4:])))
			if moved.MayHold(target) && c.Keeps(image.Span(end-4, 4)) && c.IsEntry(target) && moved.At(target) != nil {
				return true
			}
		}
	}
	return false
}

// appendUnseen decodes a part with both decoders.
func appendUnseen(found []fault.InFunction, c *image.Files, moved *image.Moved, part flow.Range) []fault.InFunction {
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
func appendTargets(found []fault.InFunction, c *image.Files, moved *image.Moved, at uint64, in shape) []fault.InFunction {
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
