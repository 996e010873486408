package view

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/program"
)

// DIEID is a DIE's place, a string such as ".debug_info+0x2d" or "a.dwo:.debug_info.dwo+0x14" in JSON.
type DIEID struct {
	Unit   *dwarf.Unit
	Offset dwarf.DIEOffset
}

func idOf(d dwarf.DIE) DIEID { return DIEID{d.Unit, d.Offset} }

// MarshalText implements encoding.TextMarshaler.
func (id DIEID) MarshalText() ([]byte, error) { return []byte(id.Unit.Where(id.Offset)), nil }

// DIE is a row of the list of DIEs.
type DIE struct {
	ID DIEID `json:"id"`
	// Row counts in the unfiltered list.
	Row   int    `json:"row"`
	Depth int    `json:"depth"`
	Tag   string `json:"tag"`
	// Name is the DIE's own, or else that of its origin.
	Name        string `json:"name,omitempty"`
	HasChildren bool   `json:"hasChildren,omitempty"`
	// Header is set on the root of a unit.
	Header     *UnitHeader    `json:"header,omitempty"`
	Attributes []DIEAttribute `json:"attributes"`
}

// UnitHeader describes a unit.
type UnitHeader struct {
	Where         string `json:"where"`
	Type          string `json:"type"`
	Version       int    `json:"version"`
	OffsetSize    int    `json:"offsetSize"`
	AddressSize   int    `json:"addressSize"`
	Size          uint64 `json:"size"`
	Abbreviations Hex    `json:"abbreviations"`
	// Signature is a type unit's signature or a split unit's id.
	Signature Hex `json:"signature,omitempty"`
}

// DIEAttribute is a decoded attribute.
type DIEAttribute struct {
	Name string `json:"name"`
	Form string `json:"form"`
	// Value is the value as text. For a reference it describes the target, and for a list it says where that is.
	Value  string `json:"value"`
	Target DIEID  `json:"target,omitzero"`
	// Entries holds a range list or a location list.
	Entries []ListEntry `json:"entries,omitempty"`
	// Problem says why the value, or the rest of the list, could not be read.
	Problem string `json:"problem,omitempty"`
}

// ListEntry is one range, with its expression if it is a location.
type ListEntry struct {
	Low        elf.Address `json:"low"`
	High       elf.Address `json:"high"`
	Expression string      `json:"expression,omitempty"`
	// Dead marks discarded code, and Default the location wherever no other holds. Neither has meaningful addresses.
	Dead    bool `json:"dead,omitempty"`
	Default bool `json:"default,omitempty"`
}

// dieMaker fills one row again and again. Its strings borrow the file or text, so a DIE allocates nothing.
type dieMaker struct {
	debug   *program.Debug
	row     DIE
	text    []byte
	entries []ListEntry
	printer dwarf.Printer
	lines   *dwarf.LineTable
}

func newDIEMaker(p *program.Program) *dieMaker {
	m := &dieMaker{debug: p.DWARF(), row: DIE{Attributes: []DIEAttribute{}}}
	machine, names := p.Registers(), new([64]string)
	m.printer.Register = func(number uint64) string {
		if number >= uint64(len(names)) {
			return machine.RegisterName(number)
		} else if names[number] == "" {
			names[number] = machine.RegisterName(number)
		}
		return names[number]
	}
	m.printer.Address = func(b []byte, address uint64) []byte { return m.debug.Address(address).Append(b) }
	return m
}

func (m *dieMaker) make(row int, w *dwarf.Walker) *DIE {
	u := w.Unit
	if m.printer.Unit != u {
		m.printer.Unit, m.printer.Encoding = u, u.Encoding
		m.lines, _ = u.LineTable()
	}
	m.text, m.entries = m.text[:0], m.entries[:0]
	m.row = DIE{ID: idOf(w.DIE), Row: row, Depth: w.Depth, Tag: w.Tag.String(), HasChildren: w.HasChildren,
		Attributes: m.row.Attributes[:0]}
	if w.Depth == 0 {
		m.row.Header = &UnitHeader{u.Where(u.Offset), u.Type.String(), int(u.Version), int(u.OffsetSize), int(u.AddressSize),
			uint64(u.End - u.Offset), Hex(u.AbbrevOffset), Hex(u.Info().DWOID)}
	}
	values := w.Values()
	m.row.Attributes = slices.Grow(m.row.Attributes, len(values))[:len(values)]
	clear(m.row.Attributes)
	for i, v := range values {
		a, start := &m.row.Attributes[i], len(m.text)
		a.Name, a.Form = w.Unit.AttrName(v.Attr), v.Form.String()
		if err := m.decode(w.DIE, v, a); err != nil {
			a.Problem = err.Error()
		}
		if a.Value == "" {
			a.Value = cursor.Borrow(m.text[start:])
		}
	}
	return &m.row
}

// decode sets the attribute's value, or else appends it to text.
func (m *dieMaker) decode(d dwarf.DIE, v dwarf.Value, a *DIEAttribute) (err error) {
	u := d.Unit
	switch class := v.Form.Class(); {
	case class == dwarf.ClassString:
		if a.Value, err = u.String(v); v.Attr == dwarf.AttrName {
			m.row.Name = a.Value
		}
	case class == dwarf.ClassReference:
		return m.decodeReference(u, v, a)
	case class == dwarf.ClassFlag:
		a.Value = strconv.FormatBool(v.Raw != 0)
	case class == dwarf.ClassAddress:
		address, err := u.Address(v)
		if err != nil {
			m.text = fmt.Appendf(m.text, "[%d]", v.Raw)
			return err
		}
		m.appendCode(u, address)
	case u.IsList(v) && (v.Attr == dwarf.AttrRanges || v.Attr.HoldsLocation()):
		return m.decodeList(u, v, a)
	case class == dwarf.ClassOffset:
		m.appendHex(v.Raw)
	case class == dwarf.ClassConstant && v.Form != dwarf.FormData16:
		return m.decodeConstant(d, v, a)
	case v.IsExpression():
		m.text = m.printer.Append(m.text, u.Bytes(v))
	default:
		m.text = append(hex.AppendEncode(append(m.text, '['), u.Bytes(v)), ']')
	}
	return err
}

func (m *dieMaker) appendHex(n uint64) { m.text = elf.Address{Value: n}.Append(m.text) }

func (m *dieMaker) appendCode(u *dwarf.Unit, address uint64) {
	if m.text = m.debug.Address(address).Append(m.text); u.IsDead(address) && (address != 0 || m.row.Depth > 0) {
		m.text = append(m.text, " (discarded)"...)
	}
}

func (m *dieMaker) decodeConstant(d dwarf.DIE, v dwarf.Value, a *DIEAttribute) error {
	switch v.Attr {
	case dwarf.AttrDeclLine, dwarf.AttrDeclColumn:
	case dwarf.AttrDeclFile, dwarf.AttrCallFile:
		if m.lines != nil && m.lines.HasFile(v.Raw) {
			m.text = m.lines.AppendPath(m.text, v.Raw)
			return nil
		}
	case dwarf.AttrHighPC:
		low, _ := d.Find(dwarf.AttrLowPC)
		if r, err := d.Unit.Span(low, v); err == nil && !r.Dead {
			m.text = append(m.debug.Address(r.High).Append(m.text), ' ')
		}
		m.text = append(strconv.AppendUint(append(m.text, '('), v.Raw, 10), " bytes)"...)
		return nil
	case dwarf.AttrGNUDwoID, dwarf.AttrGoRuntimeType, dwarf.AttrStmtList, dwarf.AttrMacroInfo:
		m.appendHex(v.Raw)
		return nil
	default:
		if name, ok := v.Attr.ValueName(v.Raw); ok {
			a.Value = name
			return nil
		}
	}
	if v.Form == dwarf.FormSdata || v.Form == dwarf.FormImplicitConst {
		m.text = strconv.AppendInt(m.text, int64(v.Raw), 10)
	} else {
		m.text = strconv.AppendUint(m.text, v.Raw, 10)
	}
	return nil
}

func (m *dieMaker) decodeReference(u *dwarf.Unit, v dwarf.Value, a *DIEAttribute) error {
	home, offset, err := u.ReferencePlace(v)
	if err != nil {
		m.appendHex(v.Raw)
		return err
	}
	// A sibling may point at a null entry.
	if a.Target = (DIEID{home, offset}); v.Attr == dwarf.AttrSibling {
		return nil
	}
	target, err := home.DIEAt(offset)
	switch {
	case err != nil:
	case v.Attr == dwarf.AttrType:
		m.appendType(target, 0)
	default:
		a.Value = target.Name()
		if m.row.Name == "" && (v.Attr == dwarf.AttrAbstractOrigin || v.Attr == dwarf.AttrSpecification) {
			m.row.Name = a.Value
		}
	}
	return err
}

// maxTypeLabel bounds the modifiers in the label of a type.
const maxTypeLabel = 12

// appendType labels a reference, as in "char const *". It reads from right to left, and is no declaration.
func (m *dieMaker) appendType(d dwarf.DIE, depth int) {
	if name := d.Name(); name != "" {
		m.text = append(m.text, name...)
		return
	}
	var suffix string
	switch d.Tag {
	case dwarf.TagPointerType:
		suffix = " *"
	case dwarf.TagConstType:
		suffix = " const"
	case dwarf.TagVolatileType:
		suffix = " volatile"
	case dwarf.TagRestrictType:
		suffix = " restrict"
	case dwarf.TagReferenceType:
		suffix = " &"
	case dwarf.TagRvalueReferenceType:
		suffix = " &&"
	case dwarf.TagArrayType:
		suffix = " []"
	case dwarf.TagSubroutineType:
		suffix = " ()"
	}
	inner, ok := d.Follow(dwarf.AttrType)
	switch {
	case suffix == "" || depth == maxTypeLabel:
		m.text = append(m.text, d.Tag.String()...)
	case ok:
		m.appendType(inner, depth+1)
	case d.Has(dwarf.AttrType):
		m.text = append(m.text, '?')
	default:
		m.text = append(m.text, "void"...)
	}
	if suffix == " *" && m.text[len(m.text)-1] == '*' {
		suffix = "*"
	}
	m.text = append(m.text, suffix...)
}

// maxListEntries is far above the longest real lists, those of a unit with a section for each function.
const maxListEntries = 1 << 20

var errLongList = errors.New("the list is longer than the limit, " + strconv.Itoa(maxListEntries))

func (m *dieMaker) decodeList(u *dwarf.Unit, v dwarf.Value, a *DIEAttribute) error {
	list := u.Locations(v)
	if v.Attr == dwarf.AttrRanges {
		list = u.CodeRanges(v)
	}
	start, first := len(m.text), len(m.entries)
	m.text = append(append(m.text, u.File.SectionName(list.Section)...), '+')
	m.appendHex(uint64(list.Start))
	a.Value = cursor.Borrow(m.text[start:])
	for len(m.entries)-first < maxListEntries && list.Next() {
		start = len(m.text)
		m.text = m.printer.Append(m.text, list.Expression)
		m.entries = append(m.entries,
			ListEntry{m.debug.Address(list.Low), m.debug.Address(list.High), cursor.Borrow(m.text[start:]), list.Dead, list.Default})
	}
	if a.Entries = m.entries[first:]; list.Next() {
		list.Close()
		return errLongList
	}
	return list.Err()
}
