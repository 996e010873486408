package refs

import (
	abi "debug/elf"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// Code in a section of its own may be there so that the program can ask whether an address lies in it, or can copy or lock it.
// The program then uses the section's bounds, as by __start_NAME and __stop_NAME. Where it does not, the code is like any other.

func isOrdinaryCode(s *elf.Section) bool {
	return strings.HasPrefix(s.Name, ".text") || strings.HasPrefix(s.Name, ".ltext")
}

func isLinkersCode(s *elf.Section) bool {
	return s.Name == ".init" || s.Name == ".fini" || s.Name == ".iplt" || strings.HasPrefix(s.Name, ".plt")
}

// wantNeighboursOfBounds marks the functions that start at a bound of such a section as wanted, and returns those that were not.
// Only for a wanted function does the survey find out whether its address is taken.
func wantNeighboursOfBounds(s *Survey) (added []int) {
	for _, section := range s.in.ELF.Loaded() {
		if !section.IsCode() || isOrdinaryCode(section) || isLinkersCode(section) {
			continue
		}
		for _, bound := range [...]uint64{section.Addr, section.End()} {
			if f := s.in.Code.Starting(bound); f != none && !s.Functions[f].IsWanted {
				s.Functions[f].IsWanted, added = true, append(added, f)
			}
		}
	}
	return added
}

// pinInOwnSections pins the functions of the sections that have to stay as they are.
func pinInOwnSections(s *Survey, taken *takenAddresses) {
	reasons := map[*elf.Section]string{nil: "it is in no section"}
	for i := range s.Functions {
		if !s.Functions[i].IsWanted {
			continue
		}
		for _, part := range s.in.Code.Functions[i].Parts {
			section := s.in.ELF.SectionAt(part.Start)
			if section != nil && isOrdinaryCode(section) {
				continue
			} else if _, isKnown := reasons[section]; !isKnown {
				reasons[section] = whySectionStays(s, section, taken)
			}
			if reason := reasons[section]; reason != "" {
				s.Pin(i, reason)
			}
		}
	}
}

// whySectionStays returns "" if its functions may move.
func whySectionStays(s *Survey, section *elf.Section, taken *takenAddresses) string {
	isTaken := func(address uint64) bool {
		f := s.in.Code.Starting(address)
		return taken.has(address) || f != none && (s.Functions[f].IsAddressTaken || s.Functions[f].KeepsAddress)
	}
	// Without symbols, the section's start cannot be told from a pointer to its first function.
	isStripped := s.in.ELF.Symbols().Len() == 0
	switch where := "it is in " + section.Name; {
	case isLinkersCode(section):
		return where + ", which the linker joins from pieces"
	case section.Flags&abi.SHF_WRITE != 0:
		return where + ", which the program may write to"
	case namesBound(s.in, section), isTaken(section.End()), isStripped && isTaken(section.Addr):
		return where + ", whose bounds the program may use"
	}
	return ""
}

func namesBound(in *input.File, section *elf.Section) bool {
	for _, symbols := range [...]*elf.SymbolTable{in.ELF.Symbols(), in.ELF.DynamicSymbols()} {
		for i := range symbols.Len() {
			s := symbols.At(i)
			isAtBound := s.Section == section && (s.Value == section.Addr || s.Value == section.End())
			if isAtBound && !s.IsFunction() && s.Type() != abi.STT_SECTION && !elf.IsMarker(symbols.Name(&s)) {
				return true
			}
		}
	}
	return false
}
