// Package dwarf reads DWARF 2 to 5: units, DIEs, lines, lists, expressions and
// indexes, across alternate and split files. It knows nothing of ELF. Everything
// is a lazy view of the sections' bytes, and safe to use from any thread.
package dwarf

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
)

// Each kind of offset has its own type, so that one cannot be passed as another.
type (
	// DIEOffset counts from the start of .debug_info or .debug_types.
	DIEOffset uint64
	// AbbrevOffset counts from the start of .debug_abbrev.
	AbbrevOffset uint64
	// LineOffset counts from the start of .debug_line.
	LineOffset uint64
	// ListOffset counts from the start of the section of a range list or a location list.
	ListOffset uint64
	// StringOffset counts from the start of a string section.
	StringOffset uint64
)

// ErrNoCompanion means that a value lies in an alternate file, a split file or
// a skeleton that is not at hand. That is not damage.
var ErrNoCompanion = errors.New("the value is in a companion file that is missing")

// Section is a kind of debug section.
type Section uint8

// The sections that the package reads.
const (
	Info Section = iota
	Types
	Abbrevs
	Str
	LineStr
	Line
	StrOffsets
	Addr
	Ranges
	RngLists
	Loc
	LocLists
	Aranges
	Names
	CUIndex
	TUIndex
	SectionCount
)

var sectionNames = [SectionCount]string{
	".debug_info", ".debug_types", ".debug_abbrev", ".debug_str", ".debug_line_str", ".debug_line",
	".debug_str_offsets", ".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_loc",
	".debug_loclists", ".debug_aranges", ".debug_names", ".debug_cu_index", ".debug_tu_index",
}

var splitSectionNames = [SectionCount]string{
	".debug_info.dwo", ".debug_types.dwo", ".debug_abbrev.dwo", ".debug_str.dwo", ".debug_line_str.dwo", ".debug_line.dwo",
	".debug_str_offsets.dwo", ".debug_addr.dwo", ".debug_ranges.dwo", ".debug_rnglists.dwo", ".debug_loc.dwo",
	".debug_loclists.dwo", ".debug_aranges.dwo", ".debug_names.dwo", ".debug_cu_index", ".debug_tu_index",
}

func (s Section) String() string { return sectionNames[s] }

// Config is what a container lends to the reader.
type Config struct {
	// Load returns a section, decompressed and relocated, or nil. It is asked once for each name.
	Load  func(name string) []byte
	Order cursor.Order
	// Name tells a companion from the main file, whose name is empty.
	Name string
	// Split selects the sections whose names end in ".dwo".
	Split bool
	// FirstCode is the lowest address of any code. Linkers leave discarded code below it.
	FirstCode uint64
	// Alternate returns dwz's alternate file or the supplementary file, or nil. It is optional.
	Alternate func() *File
	// FindSplit returns the .dwo or .dwp file that holds a skeleton's other half, or nil. It is optional.
	FindSplit func(skeleton *Unit) *File
	Budget    *work.Budget
	Meter     *work.Meter
}

// File is the DWARF of one file.
type File struct {
	Config
	sections          [SectionCount]func() []byte
	headers           func() *unitHeaders
	alternate         func() *File
	signatures        func() map[uint64]*Unit
	splitIDs          func() map[uint64]*Unit
	allUnits          func() []*Unit
	addressTables     func() []Extent
	importedLanguages func() map[*Unit]Language
	lineOwners        func() []*Unit
	// user is the file whose alternate this one is.
	user    atomic.Pointer[File]
	abbrevs sync.Map // abbrevKey to func() *AbbrevTable
}

// New returns a reader. It reads nothing yet.
func New(config Config) *File {
	f := &File{Config: config}
	f.headers = work.Once(f.readHeaders)
	f.signatures = work.Once(f.indexSignatures)
	f.splitIDs = work.Once(f.indexSplitIDs)
	f.allUnits = work.Once(f.gatherUnits)
	f.addressTables = work.Once(f.findAddressTables)
	f.importedLanguages = work.Once(f.passLanguages)
	f.lineOwners = work.Once(f.findLineOwners)
	f.alternate = work.Once(f.findAlternate)
	for s := range SectionCount {
		f.sections[s] = work.Once(func() []byte {
			data := f.Load(f.SectionName(s))
			f.Meter.Earn(len(data))
			return data
		})
	}
	return f
}

func (f *File) findAlternate() (alternate *File) {
	if f.Alternate != nil {
		if alternate = f.Alternate(); alternate != nil {
			alternate.user.Store(f)
		}
	}
	return alternate
}

// decoded charges the meter for some bytes that other entries may name too.
func (f *File) decoded(size int) { f.Meter.Spend(size * work.DecodeCost) }

// SectionName is the name that a section has in this file.
func (f *File) SectionName(s Section) string {
	if f.Split {
		return splitSectionNames[s]
	}
	return s.String()
}

// Where names a place for a reader, as in ".debug_line+0x2d", after the file's name if it is a companion.
func (f *File) Where(s Section, offset uint64) string {
	where := fmt.Sprintf("%s+%#x", f.SectionName(s), offset)
	if f.Name != "" {
		return f.Name + ":" + where
	}
	return where
}

// Data returns the bytes of a section, or nil.
func (f *File) Data(s Section) []byte { return f.sections[s]() }

// AlternateFile returns the file that the alternate and supplementary forms refer to, or nil.
func (f *File) AlternateFile() *File { return f.alternate() }

func (f *File) cursor(s Section) cursor.Cursor {
	return cursor.New(f.SectionName(s), f.Data(s), f.Order)
}

func (f *File) errorf(s Section, offset uint64, format string, args ...any) error {
	return &cursor.Error{Section: f.SectionName(s), Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

// Units returns the file's own readable units: those of .debug_info, then those of .debug_types.
func (f *File) Units() []*Unit { return f.headers().units }

// HeaderErrors returns the damage that kept units out of Units.
func (f *File) HeaderErrors() []error { return f.headers().damage }

// AllUnits returns the file's units, then those of its split files and of its alternate file.
func (f *File) AllUnits() []*Unit { return f.allUnits() }

func (f *File) gatherUnits() []*Unit {
	all := slices.Clone(f.Units())
	seen := map[*File]bool{}
	for _, u := range f.Units() {
		if split := u.SplitUnit(); split != nil && !seen[split.File] {
			seen[split.File] = true
			all = append(all, split.File.Units()...)
		}
	}
	if alternate := f.AlternateFile(); alternate != nil {
		all = append(all, alternate.Units()...)
	}
	return all
}

// UnitAt returns the unit that covers an offset of Info or Types, or nil.
func (f *File) UnitAt(s Section, offset DIEOffset) *Unit {
	h := f.headers()
	i, _ := slices.BinarySearch(h.ends[s], offset+1)
	if i == len(h.ends[s]) {
		return nil
	}
	if s == Types {
		i += len(h.ends[Info])
	}
	if u := h.units[i]; u.Offset <= offset && offset < u.End {
		return u
	}
	return nil
}

// TypeUnit returns the first type unit that has a signature, or nil.
func (f *File) TypeUnit(signature uint64) *Unit { return f.signatures()[signature] }

func (f *File) indexSignatures() map[uint64]*Unit {
	index := map[uint64]*Unit{}
	for _, u := range slices.Backward(f.Units()) {
		if u.IsTypeUnit() {
			index[u.Signature] = u
		}
	}
	return index
}

// StringAt returns a string of Str or LineStr.
func (f *File) StringAt(s Section, offset StringOffset) (string, error) {
	data := f.Data(s)
	if text, ok := cursor.StringAt(data, uint64(offset)); ok {
		f.Meter.Spend(len(text))
		return text, nil
	}
	if uint64(offset) < uint64(len(data)) {
		f.Meter.Spend(len(data) - int(offset))
		return "", f.errorf(s, uint64(offset), "the string has no terminator before the end, %#x", len(data))
	}
	return "", f.errorf(s, uint64(offset), "the string offset is past the end, %#x", len(data))
}

// initialLength consumes a length field and what it covers, which it returns with the size of an offset.
func initialLength(c *cursor.Cursor) (body cursor.Cursor, offsetSize uint8) {
	length, offsetSize := uint64(c.U32()), uint8(4)
	if length == 0xffffffff {
		length, offsetSize = c.U64(), 8
	} else if length >= 0xfffffff0 {
		c.Failf("the length %#x is a reserved value", length)
	}
	if length > uint64(c.Left()) {
		c.Failf("the length is %#x, but only %#x bytes follow", length, c.Left())
	}
	return c.Sub(length), offsetSize
}
