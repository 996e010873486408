package refs

import (
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// MaxAlignment is the most alignment that a function keeps when its address changes.
const MaxAlignment = 64

// keepAmbiguousAddresses keeps the addresses that also mean something else. The start of a section is the end of
// the one before, and a symbol that is no function may be the bound of a range. A pointer does not say which it means.
func keepAmbiguousAddresses(found *findings) {
	for _, s := range found.in.ELF.Loaded() {
		found.keepAddress(s.Addr)
		// The program may have asked for such an alignment, which a new address would not have.
		for at := s.Addr; s.IsCode() && s.Align > MaxAlignment && at < s.End(); at += 2 * MaxAlignment {
			found.keepAddress(at)
		}
	}
	symbols := found.in.ELF.Symbols()
	for i := range symbols.Len() {
		s := symbols.At(i)
		if s.Section != nil && s.Section.IsCode() && !s.IsFunction() && !elf.IsMarker(symbols.Name(&s)) {
			found.keepAddress(s.Value)
			found.keepAddress(s.Value + s.Size)
		}
	}
}

// keepJumpArrays keeps the addresses of neighbours that have one size and only jump. Under control-flow
// integrity, pointers lead to such an array, and each indirect call checks that its target lies in it.
func keepJumpArrays(found *findings) {
	const largestEntry = 16
	parts := found.in.Code.Parts()
	for i := 1; i < len(parts); i++ {
		before, size := parts[i-1], parts[i].Start-parts[i-1].Start
		if size <= largestEntry && before.Size() == size && onlyJumps(found.in, before) && onlyJumps(found.in, parts[i]) {
			found.keepAddress(before.Start)
			found.keepAddress(parts[i].Start)
		}
	}
}

func onlyJumps(in *input.File, part *flow.Part) bool {
	for text := in.Code.Bytes(part.Range); len(text) > 0; {
		first := in.Machine.Decode(text, 0)
		if !first.Marks.Has(isa.CallPad) {
			return first.Flow == isa.Jump
		}
		text = text[first.Len:]
	}
	return false
}
