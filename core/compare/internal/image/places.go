package image

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/isa"
)

// Describe spells an address for a finding, as in "0x1150 (main+0x10, block 2)".
func (m *Image) Describe(address uint64) string {
	code := m.Code()
	f, _ := code.At(address)
	if f == nil || code.Arch == nil {
		return m.describeBySymbol(address)
	}
	g := code.Graph(f)
	if block := g.BlockOf(g.InstructionAt(address)); block >= 0 {
		return fmt.Sprintf("%#x (%s, block %d)", address, code.Describe(address), block)
	}
	return fmt.Sprintf("%#x (%s)", address, code.Describe(address))
}

func (m *Image) describeBySymbol(address uint64) string {
	if name := m.ELF.Describe(address); name != m.ELF.Address(address).String() {
		return fmt.Sprintf("%#x (%s)", address, name)
	}
	return fmt.Sprintf("%#x", address)
}

// Place makes the place of a finding at an address.
func (m *Image) Place(at uint64, format string, args ...any) finding.Place {
	place := m.PlaceBySymbol(at, format, args...)
	if f, _ := m.Code().At(at); f != nil {
		place.Where, place.Link.Function = m.Describe(at), m.Code().Name(f)
	}
	return place
}

// PlaceBySymbol is Place without the block, for findings that good outputs have too.
// Finding the output's functions takes as long as the whole comparison.
func (m *Image) PlaceBySymbol(at uint64, format string, args ...any) finding.Place {
	link := finding.Link{Address: elf.Address{Value: at}.String()}
	return finding.Place{Where: m.describeBySymbol(at), Detail: fmt.Sprintf(format, args...), Link: link}
}

// PlaceOf is the place in the output that holds a reference.
func (c *Files) PlaceOf(r Reference, format string, args ...any) finding.Place {
	switch r.Kind {
	case ByExport, ByResolver:
		symbols, row := c.New.ELF.DynamicSymbols(), int(r.At)
		link := finding.Link{Section: symbols.Section.Label, Row: &row}
		return finding.Place{Where: "dynamic symbol " + symbols.NameAt(row), Detail: fmt.Sprintf(format, args...), Link: link}
	case ByEntryPoint:
		return finding.Place{Where: "the entry point", Detail: fmt.Sprintf(format, args...)}
	}
	place := c.New.Place(r.At, format, args...)
	switch {
	case r.Kind == ByLandingPad:
		place.Where = "the landing pad of " + place.Where
	case r.Kind == ByProbe:
		place.Where = "the probe at " + place.Where
	case r.Size != 0:
		place.Where = "slot " + place.Where
		if filled, ok := c.New.Relocations().DynamicAt(r.At); ok {
			place.Where += ", " + filled.Name()
			place.Link.Section, place.Link.Row = filled.Table.Section.Label, &filled.Index
		} else if s := c.New.ELF.SectionAt(r.At); s != nil {
			place.Where += " in " + s.Label
		}
	}
	return place
}

// Contrast spells two instructions that differ.
func (c *Files) Contrast(old, now uint64) string {
	return fmt.Sprintf("has `%s`, where the original has `%s` at %s", c.New.spell(now), c.Old.spell(old), c.Old.Describe(old))
}

func (m *Image) spell(address uint64) string {
	in := m.Decode(address)
	if in.Len == 0 {
		return "no code"
	}
	target := func(b []byte) []byte { return fmt.Appendf(b, "%#x", in.Target) }
	speller := disasm.NewSpeller(m.machine.(isa.Printer), isa.ATT)
	text := speller.Append(nil, m.Text(address), in, int64(in.Target-address-uint64(in.Len)), target)
	return strings.Join(strings.Fields(string(text)), " ")
}
