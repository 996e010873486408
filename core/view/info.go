package view

import (
	abi "debug/elf"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// InfoRequest asks for the headers.
type InfoRequest struct{}

// Info describes a file by its headers.
type Info struct {
	Name string `json:"name"`
	Size uint64 `json:"size"`
	// Kind is what the file is, in words.
	Kind        string `json:"kind"`
	Type        string `json:"type"`
	Machine     string `json:"machine"`
	Bits        int    `json:"bits"`
	BigEndian   bool   `json:"bigEndian"`
	OSABI       string `json:"osABI"`
	Flags       Hex    `json:"flags"`
	Entry       Hex    `json:"entry"`
	Interpreter string `json:"interpreter,omitempty"`
	BuildID     string `json:"buildID,omitempty"`
	// FlagNames says what Flags means on the machine.
	FlagNames []string `json:"flagNames,omitempty"`
	// Producers are the compilers and the linker.
	Producers []string       `json:"producers"`
	Segments  []Segment      `json:"segments"`
	Sections  []Section      `json:"sections"`
	Dynamic   []DynamicEntry `json:"dynamic"`
	Notes     []Note         `json:"notes"`
	Needs
	Problems
}

// Segment is a program header.
type Segment struct {
	Index           int    `json:"index"`
	Type            string `json:"type"`
	Flags           string `json:"flags"`
	Offset          Hex    `json:"offset"`
	Address         Hex    `json:"address"`
	PhysicalAddress Hex    `json:"physicalAddress"`
	FileSize        Hex    `json:"fileSize"`
	MemorySize      Hex    `json:"memorySize"`
	Align           Hex    `json:"align"`
	// Sections lists those that it holds.
	Sections []string `json:"sections"`
}

// Section is a section header.
type Section struct {
	Index     int    `json:"index"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	Flags     string `json:"flags"`
	Address   Hex    `json:"address"`
	Offset    Hex    `json:"offset"`
	Size      Hex    `json:"size"`
	EntrySize uint64 `json:"entrySize"`
	Link      uint32 `json:"link"`
	Info      uint32 `json:"info"`
	Align     uint64 `json:"align"`
	// Label is how other requests name the section, where its name is empty or is another's too.
	Label string `json:"label,omitempty"`
	// Expanded is the size of a compressed section's contents.
	Expanded Hex `json:"expanded,omitempty"`
}

// DynamicEntry is a dynamic tag. Text is the string or the flags that its value stands for.
type DynamicEntry struct {
	Tag   string `json:"tag"`
	Value Hex    `json:"value"`
	Text  string `json:"text,omitempty"`
}

// Note is an entry of a note section, decoded if its kind is known.
type Note struct {
	Section string `json:"section"`
	Owner   string `json:"owner"`
	Type    string `json:"type"`
	Size    int    `json:"size"`
	Text    string `json:"text"`
}

// Describe reads the headers.
func Describe(p *program.Program, _ *InfoRequest) (_ *Info, err error) {
	defer work.Catch(&err)()
	f := p.ELF
	info := &Info{
		Name: p.Name, Size: f.Source.Size(), Kind: f.Kind(), Type: f.TypeName(), Machine: elf.MachineName(f.Machine),
		Bits: 8 * f.WordSize, BigEndian: f.Order == cursor.BigEndian, OSABI: f.OSABIName(), Flags: Hex(f.Flags), Entry: Hex(f.Entry),
		Interpreter: f.Interpreter(), BuildID: hex.EncodeToString(f.BuildID()), Producers: f.Producers(), FlagNames: f.FlagNames(),
		Segments: []Segment{}, Sections: []Section{}, Dynamic: []DynamicEntry{}, Notes: []Note{},
	}
	noteHeaders(&info.Problems, f)
	info.Needs = describeNeeds(f)
	for i := range f.Segments {
		info.Segments = append(info.Segments, describeSegment(f, &f.Segments[i]))
	}
	info.mapSections(f)
	for i := range f.Sections {
		if s := &f.Sections[i]; !s.Inferred {
			info.Sections = append(info.Sections, describeSection(f, s))
			_, err := s.Readable()
			info.Note(err)
		}
	}
	for _, entry := range f.Dynamic().Entries {
		info.Dynamic = append(info.Dynamic, DynamicEntry{f.TagName(entry.Tag), Hex(entry.Value), dynamicText(f, entry)})
	}
	info.Note(f.Dynamic().Damage...)
	notes, damage := f.Notes()
	for _, n := range notes {
		kind, text := f.DescribeNote(n)
		info.Notes = append(info.Notes, Note{n.Where, n.Owner, kind, len(n.Data), text})
	}
	info.Note(damage...)
	return info, nil
}

// letters spells each set bit by its letter; a space stands for a bit that has none.
func letters(bits uint64, alphabet string) string {
	var text []byte
	for i := range len(alphabet) {
		if bits>>i&1 != 0 && alphabet[i] != ' ' {
			text = append(text, alphabet[i])
		}
	}
	return string(text)
}

func describeSegment(f *elf.File, s *elf.Segment) Segment {
	flags := []byte(letters(uint64(s.Flags), "XWR"))
	slices.Reverse(flags)
	return Segment{
		s.Index, elf.SegmentTypeName(f.Machine, s.Type), string(flags), Hex(s.Offset), Hex(s.Addr), Hex(s.PhysicalAddr),
		Hex(s.FileSize), Hex(s.MemorySize), Hex(s.Align), []string{},
	}
}

// maxHolders is how many segments may hold each section, on average. A real section is in at most four.
const maxHolders = 16

func (info *Info) mapSections(f *elf.File) {
	listed := 0
	for i := range f.Segments {
		held := f.SectionsIn(&f.Segments[i])
		if listed += len(held); listed > maxHolders*len(f.Sections) {
			info.Notef("sections are not listed from segment %d on: on average, each is in more segments than the limit, %d", i,
				maxHolders)
			return
		}
		for _, section := range held {
			info.Segments[i].Sections = append(info.Segments[i].Sections, section.Label)
		}
	}
}

func describeSection(f *elf.File, s *elf.Section) Section {
	section := Section{
		Index: s.Index, Name: s.Name, Type: elf.SectionTypeName(f.Machine, s.Type),
		Flags:   letters(uint64(s.Flags), "WAX MSILOGTC         R      l  E"), // as readelf spells them
		Address: Hex(s.Base), Offset: Hex(s.Offset), Size: Hex(s.StoredSize), EntrySize: s.EntrySize, Link: s.Link, Info: s.Info,
		Align: s.Align,
	}
	if s.Label != s.Name {
		section.Label = s.Label
	}
	if s.IsCompressed() {
		section.Expanded = Hex(s.Size())
	}
	return section
}

func dynamicText(f *elf.File, entry elf.DynamicEntry) string {
	switch {
	case entry.NamesString():
		if text, ok := f.Dynamic().String(entry.Value); ok {
			return text
		}
		return fmt.Sprintf("<bad string offset %#x>", entry.Value)
	case entry.Tag == abi.DT_FLAGS && entry.Value != 0:
		return strings.NewReplacer("DF_", "", "+", " ").Replace(abi.DynFlag(entry.Value).String())
	case entry.Tag == abi.DT_FLAGS_1 && entry.Value != 0:
		return strings.NewReplacer("DF_1_", "", "+", " ").Replace(abi.DynFlag1(entry.Value).String())
	case entry.Tag == abi.DT_PLTREL:
		return elf.TagName(f.Machine, abi.DynTag(entry.Value))
	}
	return ""
}
