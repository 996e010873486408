package refs

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// A program may treat a run of its functions as one blob, which it indexes by offsets, checksums or copies. V8 does all three with
// its builtins. The arithmetic is far from where the blob's address is formed, and a stripped file has no name for it. The sign is
// a function that forms the address and also loads the size, which is a variable because the generator of the blob defines it.

// blobAlignment is the least alignment of a blob that is looked for. It spares most functions the search.
const blobAlignment = 32

// findBlobs looks through a stretch for the address of a function, and for a word of data that is the distance from there to
// the end of a later function.
func (c *codeScanner) findBlobs(stretch flow.Range) {
	var starts, sizes []uint64
	k := constants{}
	for at, text := stretch.Start, c.in.Code.Bytes(stretch); len(text) > 0 && len(starts)*len(sizes) < maxBlobCandidates; {
		c.in.Machine.Effects(text, at, &k.effects)
		for _, step := range k.effects.Steps() {
			address, isKnown := k.sum(step)
			switch {
			case step.Operation == isa.Store || step.Operation == isa.Compare || step.Operation == isa.Transfer:
				continue
			case isKnown && step.Operation == isa.Sum && address%blobAlignment == 0 && c.in.Code.Starting(address) != none:
				starts = append(starts, address)
			case isKnown && step.Operation == isa.Load && step.Size >= wordSize:
				if word := c.in.Code.Bytes(flow.Range{Start: address, End: address + uint64(step.Size)}); len(word) == int(step.Size) {
					sizes = append(sizes, c.in.ELF.Order.Uint(word))
				}
			}
			k.set(step.Value, address, isKnown && step.Operation == isa.Sum)
		}
		length := c.in.Machine.Decode(text, at).Len
		k.known, at, text = k.known&^k.effects.Clobbers, at+uint64(length), text[length:]
	}
	for _, start := range starts {
		for _, size := range sizes {
			if blob := (flow.Range{Start: start, End: start + size}); c.holdsWholeFunctions(blob) && !c.callsOutOf(blob) {
				c.blobs = append(c.blobs, blob)
			}
		}
	}
}

// maxBlobCandidates bounds the pairs of an address and a size that are tried in one function.
const maxBlobCandidates = 1 << 12

func (c *codeScanner) holdsWholeFunctions(r flow.Range) bool {
	_, first := c.in.Code.At(r.Start)
	if r.End <= first.End || c.in.ELF.SectionAt(r.End-1) != c.in.ELF.SectionAt(r.Start) || c.in.NextPart(first.End) >= r.End {
		return false
	}
	_, last := c.in.Code.At(r.End)
	return last == nil || last.Start == r.End
}

// callsOutOf reports whether some code calls a function outside itself. A blob that may be copied does not, and
// a long stretch of ordinary code soon does. Without this, a few chance sizes would pin a sixth of Chromium.
func (c *codeScanner) callsOutOf(r flow.Range) (found bool) {
	c.in.Code.Decode(r, func(run []flow.Instruction) bool {
		found = slices.ContainsFunc(run, func(in flow.Instruction) bool {
			return in.Flow == isa.Call && !r.Contains(in.Target) && c.in.Code.Starting(in.Target) != none
		})
		return !found
	})
	return found
}

// pinBlobs returns the functions of the blobs, in which not one byte may change.
func pinBlobs(s *Survey, blobs []flow.Range) (functions []int) {
	for _, blob := range blobs {
		reason := "it is in a block of code whose address and size the program uses, from " + s.in.Code.Describe(blob.Start)
		functions = append(functions, pinAllIn(s, blob, reason)...)
	}
	return functions
}
