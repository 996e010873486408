package refs

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// MaxAlignment is the most alignment that a function keeps when its address changes.
const MaxAlignment = 64

// keepAmbiguousAddresses keeps the addresses that also mean something else. The start of a section
// is the end of the one before, and a pointer does not say which it means.
func keepAmbiguousAddresses(found *findings) {
	for _, s := range found.in.ELF.Loaded() {
		found.keepAddress(s.Addr)
		// The program may have asked for such an alignment, which a new address would not have.
		for at := s.Addr; s.IsCode() && s.Align > MaxAlignment && at < s.End(); at += 2 * MaxAlignment {
			found.keepAddress(at)
		}
	}
}

// scanSymbols deals with the symbols in code that are not functions. Such a one may be the bound
// of a range, so it keeps its address. If it is exported, another file may use the place that it names.
func scanSymbols(found *findings) {
	file := found.in.ELF
	for _, symbols := range [...]*elf.SymbolTable{file.Symbols(), file.DynamicSymbols()} {
		for i := range symbols.Len() {
			s := symbols.At(i)
			if s.Section == nil || s.IsFunction() {
				continue
			} else if !s.Section.IsCode() {
				if symbols == file.DynamicSymbols() && s.Type() == abi.STT_OBJECT {
					found.taken.add(s.Value, noDispatcher)
				}
				continue
			} else if elf.IsMarker(symbols.Name(&s)) {
				continue
			}
			found.keepAddress(s.Value)
			found.keepAddress(s.Value + s.Size)
			switch f := found.wantedAt(s.Value); {
			case f == nil || found.in.NextPart(s.Value) == s.Value || found.in.IsData(s.Value):
			case symbols == file.DynamicSymbols():
				found.pin(f, "an address inside it is exported, as "+symbols.Name(&s))
			default:
				found.constrain(f.Index, func(c *Constraints) { c.HasInnerSymbols = true })
			}
		}
	}
}

// keepInText keeps every function at its address if the program knows where its code ends. Profilers such as gprof
// and some allocators compare addresses with etext, and glibc's loader describes itself by its linker's symbols.
func keepInText(s *Survey, taken *takenAddresses) {
	if s.StaysInText = usesEndOfText(s.in, taken) || s.in.ELF.Interpreter() == "" && s.in.Defines("_rtld_global"); !s.StaysInText {
		return
	}
	s.Notes = append(s.Notes, "the program uses the end address of its code, such as etext, so every function keeps its address")
	for f := range s.Functions {
		s.Functions[f].KeepsAddress = true
	}
}

func usesEndOfText(in *input.File, taken *takenAddresses) bool {
	var end uint64
	for _, s := range in.ELF.Loaded() {
		if s.IsCode() {
			end = max(end, s.End())
		}
	}
	if !taken.has(end) {
		return false
	}
	// Data may start at the same address. In an executable that is the C library's _IO_stdin_used, which no code names.
	isAmbiguous := in.ELF.SectionAt(end) != nil && (in.ELF.Symbols().Len() > 0 || !in.IsExecutable())
	return !isAmbiguous || slices.ContainsFunc([]string{"etext", "_etext", "__etext"}, in.Defines)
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
