// Package specimen opens and damages ELF files for tests.
package specimen

import (
	abi "debug/elf"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// Open opens a fixture or a full path.
func Open(t testing.TB, name string) *program.Program {
	t.Helper()
	return OpenBytes(t, fixture.Read(t, name))
}

// OpenBytes opens a file in memory.
func OpenBytes(t testing.TB, data []byte) *program.Program {
	t.Helper()
	p, err := program.Open(program.Input{Name: "specimen", Source: source.Bytes(data)}, work.Env{Threads: 2}, program.Surroundings{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Check returns the findings of some families.
func Check(p *program.Program, families ...string) []finding.Finding {
	var c finding.Collector
	check.Run(p, families, &c)
	return slices.DeleteFunc(c.Findings(), func(f finding.Finding) bool { return !slices.Contains(families, f.Family()) })
}

// Expect requires findings of exactly these rules, given with spaces between, and that some message holds text.
func Expect(t testing.TB, findings []finding.Finding, rules, text string) {
	t.Helper()
	var got, messages []string
	for _, f := range findings {
		got, messages = append(got, f.ID), append(messages, f.ID+": "+f.Message)
	}
	slices.Sort(got)
	if all := strings.Join(messages, "\n"); !slices.Equal(got, slices.Sorted(strings.FieldsSeq(rules))) || !strings.Contains(all, text) {
		t.Errorf("want [%s] with %q, got:\n%s", rules, text, all)
	}
}

// Patient is a copy of a 64-bit file, to be damaged. File describes it as it was.
type Patient struct {
	*elf.File
	Data []byte
}

// Copy reads a file for damaging.
func Copy(t testing.TB, name string) *Patient {
	t.Helper()
	return &Patient{Open(t, name).ELF, fixture.Read(t, name)}
}

// Field is the offset and size of a member of a 64-bit record.
type Field [2]uint64

// The fields of section headers, program headers, symbols and RELA entries.
var (
	ShName, ShType, ShFlags, ShAddr, ShOffset     = Field{0, 4}, Field{4, 4}, Field{8, 8}, Field{16, 8}, Field{24, 8}
	ShSize, ShLink, ShInfo, ShAlign, ShEntrySize  = Field{32, 8}, Field{40, 4}, Field{44, 4}, Field{48, 8}, Field{56, 8}
	PType, PFlags, POffset, PAddr, PFile, PMemory = Field{0, 4}, Field{4, 4}, Field{8, 8}, Field{16, 8}, Field{32, 8}, Field{40, 8}
	StName, StInfo, StSection, StValue, StSize    = Field{0, 4}, Field{4, 1}, Field{6, 2}, Field{8, 8}, Field{16, 8}
	ROffset, RType, RSymbol, RAddend              = Field{0, 8}, Field{8, 4}, Field{12, 4}, Field{16, 8}
)

// Set writes a field of the record at a file offset.
func (p *Patient) Set(record uint64, field Field, value uint64) {
	p.Order.Put(p.Data[record+field[0]:][:field[1]], value)
}

// SetSection writes a field of a section's header.
func (p *Patient) SetSection(name string, field Field, value uint64) {
	p.Set(p.SectionTable.Offset+64*uint64(p.Section(name).Index), field, value)
}

// SetSegment writes a field of a program header.
func (p *Patient) SetSegment(index int, field Field, value uint64) {
	p.Set(p.SegmentTable.Offset+56*uint64(index), field, value)
}

// SetEntry writes a field of a symbol or a RELA entry.
func (p *Patient) SetEntry(section string, index int, field Field, value uint64) {
	p.Set(p.Section(section).Offset+24*uint64(index), field, value)
}

// SetTag replaces a dynamic entry.
func (p *Patient) SetTag(old, tag abi.DynTag, value uint64) {
	at := p.Section(".dynamic").Offset +
		16*uint64(slices.IndexFunc(p.Dynamic().Entries, func(e elf.DynamicEntry) bool { return e.Tag == old }))
	p.Set(at, Field{0, 8}, uint64(tag))
	p.Set(at, Field{8, 8}, value)
}

// Poke writes size bytes at an address of a linked file.
func (p *Patient) Poke(addr, size, value uint64) {
	offset, _, _ := p.FileRange(addr)
	p.Set(offset, Field{0, size}, value)
}

// DropSectionHeaders does what sstrip does to the file header.
func (p *Patient) DropSectionHeaders() {
	p.Set(0, Field{40, 8}, 0)
	p.Set(0, Field{60, 4}, 0)
}
