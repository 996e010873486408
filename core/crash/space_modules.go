package crash

import (
	"bytes"
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/crash/internal/coredump"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
)

// findModules lists what the process had loaded, and matches each with a file.
func (s *space) findModules() {
	if len(s.core.Mappings) > 0 {
		s.addMapped()
	} else {
		s.addLinked(s.addProgram())
	}
	if start := s.core.Auxiliary(coredump.AuxVDSO); start != 0 && s.moduleAt(start) == nil {
		if image := s.core.Image(start); image != nil {
			m := &Module{Path: "[vdso]", BuildID: image.BuildID(), Start: start, End: start + image.Source.Size()}
			m.use(newCandidate(program.Input{Name: m.Path, Source: image.Source}, image, false), InCore, s.files)
			s.place(m)
		}
	}
}

// addMapped takes the modules from the kernel's list of mapped files.
func (s *space) addMapped() {
	for rest := s.core.Mappings; len(rest) > 0; {
		first, count := rest[0], 1
		if first.Offset != 0 {
			rest = rest[1:]
			continue
		}
		image := s.core.Image(first.Start)
		for count < len(rest) && rest[count].Path == first.Path && isPartOf(image, first.Start, rest[count]) {
			count++
		}
		if mappings := rest[:count]; s.isLoaded(image, mappings) {
			m := &Module{Path: strings.TrimSuffix(first.Path, " (deleted)"), Start: first.Start, End: mappings[count-1].End}
			s.identify(m, image, 0)
		}
		rest = rest[count:]
	}
}

// isPartOf tells a module's next mapping from another copy of its file. lld lets several segments start in a file's first page.
func isPartOf(image *elf.File, start uint64, next coredump.Mapping) bool {
	if image == nil || imageEnd(image) == 0 {
		return next.Offset != 0 || next.Start-start < 1<<20
	}
	return next.Start-start < imageEnd(image)-imageStart(image)
}

// isLoaded tells a module from a file that was mapped as data.
func (s *space) isLoaded(image *elf.File, mappings []coredump.Mapping) bool {
	isData := image == nil && len(s.core.Read(mappings[0].Start, 1)) > 0
	return !isData && slices.ContainsFunc(mappings, func(m coredump.Mapping) bool {
		segment := s.core.ELF.LoadSegment(m.Start, 1)
		return segment == nil && len(mappings) > 1 || segment != nil && segment.Flags&abi.PF_X != 0
	})
}

// identify matches a module whose Start is known. image is its header in the core, or nil; dynamic is where its dynamic section is, or 0.
func (s *space) identify(m *Module, image *elf.File, dynamic uint64) {
	if image != nil {
		m.BuildID = image.BuildID()
	}
	m.match(s.files, func(c *candidate) string { return s.contradict(c.file, m.Start-imageStart(c.file), dynamic) })
	if isProgram := m.Start <= s.entry() && s.entry() < m.End; isProgram && m.File == nil && len(m.BuildID) == 0 {
		m.chooseAmong(s.programsThatFit(), ByLayout, s.files)
	}
	s.place(m)
}

// place adds a module, and works out its bias once it has a file.
func (s *space) place(m *Module) {
	if s.add(m); m.File != nil {
		s.bind(m)
	}
}

func (s *space) bind(m *Module) {
	m.bias = m.Start - imageStart(m.File.ELF)
	m.End = max(m.End, m.bias+imageEnd(m.File.ELF))
}

// need readies the module of a frame: only for those is a server asked.
func (s *space) need(m *Module) {
	if m.HasFrames {
		return
	}
	m.HasFrames = true
	if !m.hasCode() && m.fetch(s.files, program.Executable) || m.File == nil && m.fetch(s.files, program.DebugInfo) {
		s.bind(m)
	}
}

func (s *space) entry() uint64 { return s.core.Auxiliary(coredump.AuxEntry) &^ s.core.Machine.ModeBits }

// programStart is the address of the program's first page, which has its headers.
func (s *space) programStart() uint64 {
	return s.core.Auxiliary(coredump.AuxProgramHeaders) &^ (smallestPage - 1)
}

func (s *space) programsThatFit() []*candidate {
	return slices.DeleteFunc(slices.Clone(s.files.candidates), func(c *candidate) bool {
		return !c.hasCode() || s.contradict(c.file, s.programStart()-imageStart(c.file), 0) != ""
	})
}

const maxPath = 4096

// addProgram finds the program of a core that lists no files, and returns where its dynamic section is, or 0.
func (s *space) addProgram() (dynamic uint64) {
	name, _ := s.text(s.core.Auxiliary(coredump.AuxExecutableName), maxPath)
	m := &Module{Path: cmp.Or(name, s.core.Name), Start: s.programStart()}
	code := s.core.ELF.LoadSegment(s.entry(), 1)
	if code == nil {
		return 0
	}
	m.End = code.Addr + code.MemorySize
	image := s.core.Image(m.Start)
	if s.identify(m, image, 0); m.File != nil {
		image = m.File.ELF
	}
	if image == nil || image.Segment(abi.PT_DYNAMIC) == nil {
		return 0
	}
	return m.Start - imageStart(image) + image.Segment(abi.PT_DYNAMIC).Addr
}

// maxLinked bounds the dynamic loader's list, and the entries of a dynamic section. A damaged list may be a ring.
const maxLinked = 1 << 16

// addLinked takes the libraries from the dynamic loader's list, to which the program's DT_DEBUG entry leads.
func (s *space) addLinked(dynamic uint64) {
	field := func(base, index uint64) uint64 {
		value, _ := s.word(base + index*s.wordSize()) // what is unreadable ends the list
		return value
	}
	var entry uint64
	for i := uint64(0); dynamic != 0 && i < maxLinked && field(dynamic, 2*i) != 0; i++ {
		if abi.DynTag(field(dynamic, 2*i)) == abi.DT_DEBUG {
			entry = field(field(dynamic, 2*i+1), 1)
		}
	}
	// A struct link_map starts with the bias, the name, the dynamic section and the next entry.
	for count := 0; entry != 0 && count < maxLinked; entry, count = field(entry, 3), count+1 {
		name, _ := s.text(field(entry, 1), maxPath)
		start, dynamic := field(entry, 0), field(entry, 2)
		if name != "" && start < dynamic && s.moduleAt(start) == nil && start != s.core.Auxiliary(coredump.AuxVDSO) {
			s.identify(&Module{Path: name, Start: start, End: dynamic}, s.core.Image(start), dynamic)
		}
	}
}

// contradict says what shows that a file is not the one which the process had loaded with some bias, or returns "".
// It stands in for a build id, which qemu-user and a truncated core leave out.
func (s *space) contradict(f *elf.File, bias, dynamic uint64) string {
	core, table := s.core.ELF, f.Segment(abi.PT_DYNAMIC)
	isProgram := bias+imageStart(f) == s.programStart()
	switch {
	case f.Machine != core.Machine || f.WordSize != core.WordSize:
		return fmt.Sprintf("it is for %d-bit %s", 8*f.WordSize, elf.MachineName(f.Machine))
	case f.Type != abi.ET_DYN && (f.Type != abi.ET_EXEC || bias != 0):
		return fmt.Sprintf("it cannot be loaded at %#x", bias+imageStart(f))
	case isProgram && f.Entry&^s.core.Machine.ModeBits+bias != s.entry():
		return fmt.Sprintf("its entry point is %#x, and the core's is %#x", f.Entry, s.entry()-bias)
	case dynamic != 0 && (table == nil || table.Addr+bias != dynamic):
		return fmt.Sprintf("its dynamic section is not at %#x, where the core has it", dynamic-bias)
	case f.IsDebugFile():
		return ""
	}
	for _, segment := range f.Segments {
		if segment.Type == abi.PT_LOAD && segment.MemorySize > 0 && !s.isMapped(bias+segment.Addr+segment.MemorySize-1) {
			return fmt.Sprintf("its segment %d ends at an address that was not mapped in the process", segment.Index)
		}
	}
	return cmp.Or(s.contradictConstants(f, bias), s.contradictDynamic(f, bias))
}

// contradictConstants compares the start of each read-only segment that the core holds.
func (s *space) contradictConstants(f *elf.File, bias uint64) string {
	for _, segment := range f.Segments {
		// strip changes what the file header says of the sections, so that is left out.
		skip := uint64(f.HeaderSize())
		if segment.Type != abi.PT_LOAD || segment.Flags&abi.PF_W != 0 || segment.FileSize <= skip {
			continue
		}
		held := s.core.Read(bias+segment.Addr+skip, min(segment.FileSize-skip, smallestPage))
		size := uint64(len(held))
		if source.Holds(f.Source, segment.Offset+skip, size) && !bytes.Equal(held, f.Source.Slice(segment.Offset+skip, size)) {
			return fmt.Sprintf("its segment %d differs from the core's", segment.Index)
		}
	}
	return ""
}

// contradictDynamic compares the dynamic section, whose addresses move with any change of size. The loader may have added the bias.
func (s *space) contradictDynamic(f *elf.File, bias uint64) string {
	table := f.Segment(abi.PT_DYNAMIC)
	if table == nil {
		return ""
	}
	for i, entry := range f.Dynamic().Entries {
		value, err := s.word(bias + table.Addr + uint64(2*i+1)*s.wordSize())
		if err == nil && entry.Tag != abi.DT_DEBUG && value != entry.Value && value != f.Word(entry.Value+bias) {
			return fmt.Sprintf("its %s differs from the core's", elf.TagName(f.Machine, entry.Tag))
		}
	}
	return ""
}
