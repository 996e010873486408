// Package leftover sweeps the original for addresses and distances that name a place inside a function which has moved.
//
// A program that lists its own instructions, for fault fix-ups, static keys or restartable sequences, breaks when they move, even though
// the old copy still runs. The rewriter looks for such lists too. This search shares no code with that one, on purpose.
//
// Its input is the moved functions, and the words that the walks have followed as jumps. Its output is faults.
package leftover

import (
	"cmp"
	abi "debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// Input is what the earlier stages have found.
type Input struct {
	Moved *image.FunctionSet
	// IsVerified reports whether the walk has followed all of a function, and so knows all its jump tables.
	IsVerified func(f *flow.Function) bool
	// Jumps are the words and instructions that name a place only for its own function to jump to.
	Jumps image.Ranges
	// Pointers are those of package pointers, and Islands those of image.Files.
	Pointers []image.Reference
	Islands  image.Ranges
}

// Sweep searches every loaded section. Where the linker has kept relocations, it goes by those and does not guess.
func Sweep(c *image.Files, in Input) []fault.InFunction {
	var jobs []func() []fault.InFunction
	add := func(job func(*scanner)) {
		jobs = append(jobs, func() []fault.InFunction {
			s := &scanner{Files: c, Input: in, places: places{code: c.Code}}
			job(s)
			return s.faults
		})
	}
	add((*scanner).absoluteWords)
	add((*scanner).dataAmongCode)
	relocations := c.Old.Relocations()
	isRelocated := func(s *elf.Section) bool { return len(relocations.For(s)) > 0 }
	keepsRelocations := slices.ContainsFunc(c.Old.ELF.Loaded(), func(s *elf.Section) bool { return s.IsCode() && isRelocated(s) })
	for _, section := range c.Old.ELF.Loaded() {
		switch {
		case section.IsCode():
			if c.HasAbsolutes && !isRelocated(section) {
				add(func(s *scanner) { s.immediates(section) })
			}
		case !image.IsProgramData(section) && !(section.Inferred && section.Type == abi.SHT_PROGBITS) || image.HoldsUnwinding(section):
		case isRelocated(section):
			add(func(s *scanner) { s.relocatedDistances(section) })
		case !keepsRelocations || !isCompilers(section): // objcopy can remove the relocations of one section.
			add(func(s *scanner) { s.guess(section, []flow.Range{image.Span(section.Addr, section.StoredSize)}) })
		}
	}
	return fault.Gather(c, jobs)
}

// isCompilers tells the sections in which compilers put variables and jump tables from those that a program has named itself.
func isCompilers(s *elf.Section) bool { return flow.HoldsProgramData(s) || s.IsCode() }

// scanner does one job, on one thread.
type scanner struct {
	*image.Files
	Input
	places
	faults []fault.InFunction
}

// innerOf returns the moved function that an address is inside of, or nil. An entry is not inside.
func (s *scanner) innerOf(address uint64) *flow.Function {
	if f := s.Moved.At(address); f != nil && f.Entry() != address {
		return f
	}
	return nil
}

// report records that the word or instruction at an address names a place inside a moved function.
func (s *scanner) report(at uint64, size uint8, target uint64, isError bool) {
	c, f := s.Files, s.innerOf(target)
	found := fault.Fault{Rule: fault.NotVerified, Cause: fault.NamedInside, Describe: func() finding.Place {
		const detail = "names %s, which is inside a function that has moved"
		if size == 0 {
			return finding.Place{Where: c.Old.Describe(at) + " in the original", Detail: fmt.Sprintf(detail, c.Old.Describe(target))}
		}
		return c.PlaceOf(image.Reference{At: at, Size: size, Kind: image.BySlot}, detail, c.Old.Describe(target))
	}}
	if isError {
		found.Rule, found.Cause = fault.Leftover, "the table in "+c.Old.ELF.SectionAt(at).Label
	}
	s.faults = append(s.faults, fault.InFunction{Fault: found, Function: f.Index})
}

// absoluteWords looks at the addresses that a relocation vouches for, and those that the output has changed.
// The walk has shown that each leads to code which does the same. That is not enough for an address that is compared or written to.
func (s *scanner) absoluteWords() {
	var words []word
	for i := range s.Pointers {
		r := &s.Pointers[i]
		if r.Kind == image.BySlot && !r.Guessed && s.innerOf(r.Old) != nil && !s.Jumps.Covers(r.At) && s.isInstruction(r.Old) {
			words = append(words, word{at: r.At, value: r.Old, size: r.Size, isUpdated: r.New != r.Old})
		}
	}
	slices.SortFunc(words, func(a, b word) int { return cmp.Compare(a.at, b.at) })
	for len(words) > 0 {
		w, section := words[0], s.Old.ELF.SectionAt(words[0].at)
		isOwnSection := section != nil && !isCompilers(section)
		if n := s.jumpTableLength(words, absolute); n > 0 && !isOwnSection {
			words = words[n:]
			continue
		} else if roles, _ := s.blockAt(w.value); isOwnSection || !roles.Has(flow.Entry) {
			s.report(w.at, w.size, w.value, isOwnSection && !w.isUpdated)
		}
		words = words[1:]
	}
}

// relocatedDistances looks at the words of a section that a kept relocation shows to be distances.
func (s *scanner) relocatedDistances(section *elf.Section) {
	relocations := s.Old.Relocations()
	cluster := s.newCluster(section, func(words []word) {
		if slices.ContainsFunc(words, s.isNearMoved) {
			s.judgeRelocated(section, s.unexplained(section, words))
		}
	})
	data := section.Bytes()
	for _, table := range relocations.For(section) {
		for i := range table.Len() {
			entry := table.Entry(i)
			kind, offset := relocations.Machine.Type(entry.Type, false), entry.Offset-section.Addr
			isDistance := kind.Origin == reloc.FromPlace && kind.Field != nil && !kind.Operand.IsSlot() && len(kind.Field.Parts) == 0
			if isDistance && offset < uint64(len(data)) && uint64(kind.Field.Size) <= uint64(len(data))-offset {
				unused := 64 - 8*kind.Field.Size
				value := int64(s.Old.ELF.Order.Uint(data[offset:][:kind.Field.Size])<<unused) >> unused
				cluster.add(word{at: entry.Offset, value: uint64(value), size: kind.Field.Size})
			}
		}
	}
	cluster.flush()
}

// judgeRelocated reports each word that leads into a moved function. No relocation says what a distance is measured from,
// so a word is an error only if one reading suits all its neighbours, or its section is the program's own.
func (s *scanner) judgeRelocated(section *elf.Section, words []word) {
	common := plainDistances
	for i := range words {
		words[i].hits = s.hits(&words[i], distances)
		common &= words[i].hits
	}
	for _, w := range words {
		target := w.target(cmp.Or(common, w.hits&plainDistances, w.hits, fromSelf).first())
		if f := s.innerOf(target); f != nil {
			isCertain := !isCompilers(section) || common != 0 && s.IsVerified(f)
			s.report(w.at, w.size, target, isCertain && s.Keeps(image.Span(w.at, uint64(w.size))))
		}
	}
}

// immediates looks for instructions that hold an address as a constant, in a file that is loaded at a fixed address.
// Flags and sizes are often in the range of the code, so a constant counts only in its own function or as a return address.
func (s *scanner) immediates(section *elf.Section) {
	text := section.Bytes()
	for at := 0; at+4 <= len(text) && s.Machine.Properties().Alignment == 1; at++ {
		target, from := uint64(binary.LittleEndian.Uint32(text[at:])), section.Addr+uint64(at)
		f := s.innerOf(target)
		if f == nil || !s.isInstruction(target) {
			continue
		}
		holder, _ := s.Code.At(from)
		if holder != f && !s.Old.Decode(s.instructionAround(target-1)).Flow.IsCall() {
			continue
		}
		start := s.instructionAround(from)
		in := s.Old.Decode(start)
		if in.Len > 4 && in.Use != isa.Destination && !s.Jumps.Covers(start) {
			numbers := s.Machine.Numbers(s.Old.Text(start)[:in.Len])
			if numbers[0] == target && in.Use == isa.NoField || numbers[1] == target {
				s.report(start, 0, target, false)
			}
		}
	}
}

// dataAmongCode guesses at the data in executable sections. An assembler leaves no relocation for a distance within one section.
func (s *scanner) dataAmongCode() {
	for _, section := range s.Old.ELF.Loaded() {
		if whole := image.Span(section.Addr, section.StoredSize); section.IsCode() {
			ranges := slices.Concat(s.Code.DataIn(whole), s.Islands)
			ranges = slices.DeleteFunc(ranges, func(r flow.Range) bool { return !whole.Contains(r.Start) })
			s.guess(section, image.Union(ranges))
		}
	}
}
