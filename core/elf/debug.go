package elf

import (
	abi "debug/elf"
	"slices"
	"strings"
)

// DebugSections is the sections that hold debug information.
type DebugSections struct {
	All []*Section
	// ByName has the plain name of each, as in ".debug_info". An object may have several of one name, which are read joined, in this order.
	ByName map[string][]*Section

	// offsets has the place in the joined data of each section that is not the first of its name.
	offsets map[*Section]uint64
}

// DebugSections returns them, under any of their spellings.
func (f *File) DebugSections() *DebugSections { return f.debugSections.Get(f.findDebugSections) }

// earlyDebugPrefix marks the sections of an object that gcc -flto has yet to compile.
const earlyDebugPrefix = ".gnu.debuglto_"

func (f *File) findDebugSections() *DebugSections {
	found := &DebugSections{ByName: map[string][]*Section{}, offsets: map[*Section]uint64{}}
	early := f.Section(".debug_info") == nil
	for i := range f.Sections {
		s := &f.Sections[i]
		name, isEarly := strings.CutPrefix(s.Name, earlyDebugPrefix)
		if !s.IsDebug() || !s.HasBytes() || isEarly && !early {
			continue
		}
		name = strings.Replace(name, ".zdebug", ".debug", 1)
		// Offsets without a relocation count in the section outside any group, so it comes first.
		at := len(found.ByName[name])
		if at > 0 && s.Flags&abi.SHF_GROUP == 0 && found.ByName[name][0].Flags&abi.SHF_GROUP != 0 {
			at = 0
		}
		found.All, found.ByName[name] = append(found.All, s), slices.Insert(found.ByName[name], at, s)
	}
	for name, parts := range found.ByName {
		// Each .debug_frame is read as a table of its own.
		for i := 1; i < len(parts) && name != ".debug_frame"; i++ {
			found.offsets[parts[i]] = found.offsets[parts[i-1]] + parts[i-1].Size()
		}
	}
	return found
}

// JoinedOffset is where the section starts once the debug sections of its name are joined, as a linker would join them.
func (s *Section) JoinedOffset() uint64 {
	if s.IsLoaded() {
		return 0
	}
	return s.file.DebugSections().offsets[s]
}
