package compare

import (
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
)

// link is one reference as both files have it. It is right if new is a counterpart of old.
type link struct {
	old, new uint64
	// at is the instruction or the word that holds it in the output, or the index of a dynamic symbol.
	at uint64
	// base and scale say how an entry of a table encodes its target.
	base  uint64
	scale uint8
	// size is that of a word or an entry.
	size uint8
	via  via
	// guessed means that only its value makes it look like a reference.
	guessed bool
	// computed means that the program goes on to add to it.
	computed bool
}

// via is the way in which a link is made.
type via uint8

const (
	viaSymbol via = iota
	viaFallThrough
	viaBranch
	viaCall
	viaLandingPad
	viaProbe
	viaEntryPoint
	// The rest are entered by an indirect branch.
	viaTable
	// viaLoader is a pointer that only the loader or the PLT calls, so that the program never sees it.
	viaLoader
	// viaResolver is the dynamic symbol of an IFUNC.
	viaResolver
	// The rest give the program an address, which it may compare.
	viaOperand
	viaSlot
	viaExport
)

func (v via) isIndirect() bool   { return v >= viaTable || v == viaLandingPad }
func (v via) givesAddress() bool { return v >= viaOperand }

// cause groups findings.
func (v via) String() string {
	return [...]string{
		"symbols", "fall-throughs", "branches", "calls", "landing pads", "probes", "the entry point",
		"jump tables", "initialisers and resolvers", "dynamic symbols", "operands", "slots", "dynamic symbols",
	}[v]
}

// fault is a finding that may yet be withdrawn. Few are ever described.
type fault struct {
	rule     *finding.Rule
	cause    string
	describe func() finding.Place
}

// name gives an address in both ways, as in "0x1150 (main+0x10, block 2)".
func (m *image) name(address uint64) string {
	code := m.Code()
	f, _ := code.At(address)
	if f == nil || code.Arch == nil {
		return m.symbolName(address)
	}
	g := code.Graph(f)
	if block := g.BlockOf(g.InstructionAt(address)); block >= 0 {
		return fmt.Sprintf("%#x (%s, block %d)", address, code.Describe(address), block)
	}
	return fmt.Sprintf("%#x (%s)", address, code.Describe(address))
}

// symbolName is name without the block. It spares finding the output's functions, which takes as long as the whole comparison.
func (m *image) symbolName(address uint64) string {
	if name := m.ELF.Describe(address); name != m.ELF.Address(address).String() {
		return fmt.Sprintf("%#x (%s)", address, name)
	}
	return fmt.Sprintf("%#x", address)
}

// place is an address of the output.
func (c *comparison) place(at uint64, format string, args ...any) finding.Place {
	place := c.symbolPlace(at, format, args...)
	if f, _ := c.new.Code().At(at); f != nil {
		place.Where, place.Link.Function = c.new.name(at), c.new.Code().Name(f)
	}
	return place
}

// symbolPlace is place for what even good outputs have, and so must be cheap.
func (c *comparison) symbolPlace(at uint64, format string, args ...any) finding.Place {
	return finding.Place{Where: c.new.symbolName(at), Detail: fmt.Sprintf(format, args...), Link: finding.Link{Address: elf.Address{Value: at}.String()}}
}

// unknown is the right target of a link, where that was not found.
const unknown = ^uint64(0)

// misled makes the fault of a link that should have led to right.
func (c *comparison) misled(rule *finding.Rule, l link, right uint64) fault {
	return fault{rule, l.via.String(), func() finding.Place {
		verb := "leads to"
		if l.size != 0 && l.base == 0 {
			verb = "holds"
		}
		found := verb + " " + c.new.name(l.new)
		switch rule {
		case staleTarget:
			found += ", in the old copy, which still works"
		case goneTarget:
			found += ", in the old copy, which is gone"
		}
		wanted := "it should be the counterpart of"
		if right != unknown {
			wanted = "it should be " + c.new.name(right) + ", the counterpart of"
		}
		if l.base != 0 {
			found = fmt.Sprintf("holds %#x, which %s", l.entryFor(l.new), found)
			if right != unknown {
				wanted = fmt.Sprintf("it should hold %#x, for %s, the counterpart of", l.entryFor(right), c.new.name(right))
			}
		}
		return c.placeOf(l, "%s; %s %s in the original", found, wanted, c.old.name(l.old))
	}}
}

func (l *link) entryFor(target uint64) int64 { return int64(target-l.base) >> l.scale }

// placeOf is the place that holds a link.
func (c *comparison) placeOf(l link, format string, args ...any) finding.Place {
	switch l.via {
	case viaExport, viaResolver:
		symbols, row := c.new.ELF.DynamicSymbols(), int(l.at)
		return finding.Place{
			Where: "dynamic symbol " + symbols.NameAt(row), Detail: fmt.Sprintf(format, args...),
			Link: finding.Link{Section: symbols.Section.Label, Row: &row},
		}
	case viaEntryPoint:
		return finding.Place{Where: "the entry point", Detail: fmt.Sprintf(format, args...)}
	}
	place := c.place(l.at, format, args...)
	switch {
	case l.via == viaLandingPad:
		place.Where = "the landing pad of " + place.Where
	case l.via == viaProbe:
		place.Where = "the probe at " + place.Where
	case l.size == 0:
	default:
		place.Where = "slot " + place.Where
		if r, ok := c.new.Relocations().DynamicAt(l.at); ok {
			place.Where += ", " + r.Name()
			place.Link.Section, place.Link.Row = r.Table.Section.Label, &r.Index
		} else if s := c.new.ELF.SectionAt(l.at); s != nil {
			place.Where += " in " + s.Label
		}
	}
	return place
}

func span(start, size uint64) flow.Range { return flow.Range{Start: start, End: start + size} }
