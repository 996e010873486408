package dwarf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// LineTable is the header of a line program (DWARF 5, section 6.2.4).
type LineTable struct {
	Encoding
	Unit        *Unit
	Offset, End LineOffset
	// Directories is indexed as in version 5: entry 0 is the compilation directory.
	Directories []string
	// Files starts at index FirstFile.
	Files []SourceFile
	// Slack counts the bytes between the last file and the program, which a healthy header lacks.
	Slack int

	instructionSize, operations uint8
	defaultIsStmt               bool
	lineBase                    int8
	lineRange, opcodeBase       uint8
	operandCounts               []byte
	program                     int
}

// SourceFile is one entry of a line table's list of files.
type SourceFile struct {
	Name      string
	Directory uint64
	MD5       []byte
}

type lineTableResult struct {
	table *LineTable
	err   error
}

// LineTable returns the table that the unit's file numbers count in, and keeps it. It is nil
// if the unit has none or on error. A split compile unit has its skeleton's.
func (u *Unit) LineTable() (*LineTable, error) {
	result := u.Primary().lines()
	return result.table, result.err
}

func (u *Unit) readLineTable() lineTableResult {
	if !u.Info().HasLines {
		return lineTableResult{}
	}
	// Each of many type units or partial units may borrow one table.
	if u.Info().Name == "" {
		owners := u.File.LineOwners()
		if i, _ := slices.BinarySearchFunc(owners, u, compareLines); owners[i] != u {
			return owners[i].lines()
		}
	}
	t, err := u.ReadLineTable()
	return lineTableResult{t, err}
}

func compareLines(a, b *Unit) int { return cmp.Compare(a.LinesInSection(), b.LinesInSection()) }

// LineOwners returns one unit for each line table, in the order of the tables: the first that has a name, or else the first.
func (f *File) LineOwners() []*Unit { return f.lineOwners() }

func (f *File) findLineOwners() (owners []*Unit) {
	for _, named := range [...]bool{true, false} {
		for _, u := range f.Units() {
			if info := u.Info(); info.HasLines && (info.Name != "") == named {
				owners = append(owners, u)
			}
		}
	}
	slices.SortStableFunc(owners, compareLines)
	return slices.CompactFunc(owners, func(a, b *Unit) bool { return compareLines(a, b) == 0 })
}

// ReadLineTable reads the header of a unit that has lines afresh, for a caller that does not want it kept.
func (u *Unit) ReadLineTable() (*LineTable, error) {
	offset := u.Info().Lines
	outer := u.cursorAt(Line, uint64(offset))
	c, offsetSize := initialLength(&outer)
	t := &LineTable{Unit: u, Offset: offset, End: LineOffset(outer.Pos())}
	t.Encoding = Encoding{Order: u.Order, AddressSize: u.AddressSize, OffsetSize: offsetSize, Version: c.U16()}
	if t.Version < 2 || t.Version > 5 {
		c.Failf("the line table's version is %d, not 2 to 5", t.Version)
	}
	if t.Version == 5 {
		if size, segment := c.U8(), c.U8(); size != u.AddressSize || segment != 0 {
			c.Failf("the line table's address and segment sizes are %d and %d, not %d and 0", size, segment, u.AddressSize)
		}
	}
	header := c.Sub(c.Uint(int(offsetSize)))
	t.program = int(c.Pos())
	u.File.decoded(header.Left())
	t.readParameters(&header)
	if t.Version == 5 {
		t.readDescribedFiles(&header)
	} else {
		t.readPlainFiles(&header)
	}
	if header.Err() != nil {
		return nil, header.Err()
	}
	t.Slack = header.Left()
	return t, nil
}

func (t *LineTable) readParameters(c *cursor.Cursor) {
	t.instructionSize, t.operations = c.U8(), 1
	if t.Version >= 4 {
		t.operations = c.U8()
	}
	t.defaultIsStmt, t.lineBase, t.lineRange, t.opcodeBase = c.U8() != 0, int8(c.U8()), c.U8(), c.U8()
	if t.instructionSize == 0 || t.operations == 0 || t.lineRange == 0 || t.opcodeBase == 0 {
		c.Failf("the instruction length, operations per instruction, line range and opcode base are %d, %d, %d and %d; none may be 0",
			t.instructionSize, t.operations, t.lineRange, t.opcodeBase)
	}
	t.operandCounts = c.Bytes(uint64(t.opcodeBase - 1))
}

func (t *LineTable) readPlainFiles(c *cursor.Cursor) {
	t.Directories = []string{t.Unit.Info().Directory}
	for name := c.CString(); name != ""; name = c.CString() {
		t.Directories = append(t.Directories, name)
	}
	for name := c.CString(); name != ""; name = c.CString() {
		t.Files = append(t.Files, SourceFile{Name: name, Directory: c.ULEB()})
		c.ULEB() // time
		c.ULEB() // size
	}
}

// The DW_LNCT_ codes that are kept.
const (
	contentPath      = 1
	contentDirectory = 2
	contentMD5       = 5
)

func (t *LineTable) readDescribedFiles(c *cursor.Cursor) {
	directories := t.readEntries(c)
	t.Directories = make([]string, len(directories))
	for i, directory := range directories {
		t.Directories[i] = directory.Name
	}
	t.Files = t.readEntries(c)
}

func (t *LineTable) readEntries(c *cursor.Cursor) []SourceFile {
	specs := make([]Spec, c.U8())
	hasPath := false
	for i := range specs {
		content, form := Attr(c.ULEB()), Form(c.ULEB())
		specs[i] = newSpec(content, form, t.Encoding)
		hasPath = hasPath || content == contentPath && form.Class() == ClassString
	}
	count := c.ULEB()
	if count > 0 && !hasPath {
		c.Failf("the line table's entries have no path")
	} else if count > uint64(c.Left()) {
		c.Failf("the line table lists %d entries in %d bytes", count, c.Left())
	}
	if c.Err() != nil {
		return nil
	}
	entries, values := make([]SourceFile, count), make([]Value, len(specs))
	for i := range entries {
		data := c.Rest()
		end, read := t.readValues(data, 0, specs, values)
		if end == unreadable {
			c.Failf("entry %d has a %v that is unknown or runs past the header", i, specs[read].Form)
			return nil
		}
		if err := t.fill(&entries[i], values, data); err != nil {
			c.Failf("the path of entry %d: %v", i, err)
			return nil
		}
		c.Bytes(uint64(end))
	}
	return entries
}

func (t *LineTable) fill(entry *SourceFile, values []Value, data []byte) (err error) {
	for _, v := range values {
		switch {
		case v.Attr == contentPath && v.Form == FormString:
			entry.Name = cursor.Borrow(v.in(data))
		case v.Attr == contentPath:
			entry.Name, err = t.Unit.String(v)
		case v.Attr == contentDirectory:
			entry.Directory = v.Raw
		case v.Attr == contentMD5 && v.Form == FormData16:
			entry.MD5 = v.in(data)
		}
	}
	return err
}

// FirstFile is the number of Files[0]: 0 from version 5, and 1 before.
func (t *LineTable) FirstFile() uint64 {
	if t.Version >= 5 {
		return 0
	}
	return 1
}

// HasFile reports whether a file number is in the table.
func (t *LineTable) HasFile(number uint64) bool { return number-t.FirstFile() < uint64(len(t.Files)) }

// Path returns the full path of a file number, and whether the number is in the table.
func (t *LineTable) Path(number uint64) (string, bool) {
	if !t.HasFile(number) {
		return "", false
	}
	return string(t.AppendPath(make([]byte, 0, 256), number)), true
}

// AppendPath appends the full path of a file that the table has. It keeps "."
// and "..": only the machine that compiled knew its symbolic links.
func (t *LineTable) AppendPath(buf []byte, number uint64) []byte {
	file, start := &t.Files[number-t.FirstFile()], len(buf)
	parts := [3]string{2: file.Name}
	if file.Directory < uint64(len(t.Directories)) {
		parts[1] = t.Directories[file.Directory]
	}
	if file.Directory != 0 && len(t.Directories) > 0 {
		parts[0] = t.Directories[0]
	}
	t.Unit.File.Meter.Spend(len(parts[0]) + len(parts[1]) + len(parts[2]))
	for _, part := range parts {
		if isAbsolute(part) {
			buf = buf[:start]
		} else if part != "" && len(buf) > start && buf[len(buf)-1] != '/' {
			buf = append(buf, '/')
		}
		buf = append(buf, part...)
	}
	return buf
}

func isAbsolute(path string) bool {
	return strings.HasPrefix(path, "/") || len(path) > 2 && path[1] == ':' && (path[2] == '\\' || path[2] == '/')
}
