// Package object reads a BPF object as libbpf does: its programs, maps and externs, and what .BTF.ext says of its instructions.
// Fit then predicts whether it loads on a kernel.
package object

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/core/reloc"
)

// Object is a BPF object with BTF. Addresses are the flat ones of package elf. Threads may share it.
type Object struct {
	File  *elf.File
	Table *btf.Table
	// Functions is in order of address.
	Functions []Function
	// Accesses is in the order of .BTF.ext.
	Accesses []Access
	Maps     []Map
	Externs  []Extern
	// Faults lists what is wrong with .BTF.ext.
	Faults []error

	relocations *reloc.Set
	lines       []Line
	accessAt    map[uint64]int
}

// Function is a program, or a subprogram that programs call.
type Function struct {
	Name          string
	Section       *elf.Section
	Address, Size uint64
	// Type is its FUNC, or 0.
	Type btf.ID
	// isHidden makes libbpf treat a global function as a static one.
	isHidden bool
}

// IsProgram reports whether the kernel calls the function. libbpf keeps subprograms in .text.
func (f *Function) IsProgram() bool { return f.Section.Name != ".text" }

// isOptional reports whether a program is loaded only if its loader asks, which a "?" before its section's name says.
func (f *Function) isOptional() bool { return strings.HasPrefix(f.Section.Name, "?") }

// Line is the source of the instructions from an address on.
type Line struct {
	Address    uint64
	File, Text string
	Number     uint32
}

// Access is a CO-RE relocation.
type Access struct {
	*relo.Access
	Address uint64
	site    relo.Site
}

// Extern is a function or a variable of the kernel that the object names, in its section .ksyms.
type Extern struct {
	Name string
	// Type is its FUNC or VAR.
	Type   btf.ID
	IsWeak bool
}

// Read reads an object whose .BTF is a table.
func Read(relocations *reloc.Set, table *btf.Table) *Object {
	f := relocations.File
	o := &Object{File: f, Table: table, relocations: relocations, accessAt: map[uint64]int{}}
	o.readSymbols()
	o.readMaps()
	if s := f.Section(".BTF.ext"); s != nil {
		o.readExt(btf.ParseExt(s.Bytes(), table))
	}
	return o
}

// entriesOf returns the variables and functions of a data section, by name.
func (o *Object) entriesOf(section string) (names []string, ids map[string]btf.ID) {
	ids = map[string]btf.ID{}
	for id, typ := range o.Table.Own() {
		for i := 0; typ.Kind() == btf.DataSection && i < typ.Len() && o.Table.Name(id) == section; i++ {
			entry, _, _ := typ.Variable(i)
			names, ids[o.Table.Name(entry)] = append(names, o.Table.Name(entry)), entry
		}
	}
	return names, ids
}

func (o *Object) readSymbols() {
	_, externs := o.entriesOf(".ksyms")
	// An extern function needs no section to be a kfunc.
	for id, typ := range o.Table.Own() {
		if typ.Kind() == btf.Func && typ.Linkage() == btf.Extern {
			externs[o.Table.Name(id)] = id
		}
	}
	table := o.File.Symbols()
	for i := range table.Len() {
		s := table.At(i)
		name := table.Name(&s)
		if s.IsUndefined() && externs[name] != 0 {
			o.Externs = append(o.Externs, Extern{name, externs[name], s.Binding() == abi.STB_WEAK})
		} else if s.IsFunction() && s.Section != nil && s.Section.IsCode() && s.Size > 0 && s.Section.Contains(s.Addr(), s.Size) {
			isHidden := abi.ST_VISIBILITY(s.Other) == abi.STV_HIDDEN
			o.Functions = append(o.Functions, Function{Name: name, Section: s.Section, Address: s.Addr(), Size: s.Size, isHidden: isHidden})
		}
	}
	slices.SortStableFunc(o.Functions, func(a, b Function) int { return cmp.Compare(a.Address, b.Address) })
	o.Functions = slices.CompactFunc(o.Functions, func(a, b Function) bool { return a.Address == b.Address })
}

// FunctionAt returns the function that holds an address, or nil.
func (o *Object) FunctionAt(address uint64) *Function {
	i := sort.Search(len(o.Functions), func(i int) bool { return o.Functions[i].Address > address }) - 1
	if i < 0 || address-o.Functions[i].Address >= o.Functions[i].Size {
		return nil
	}
	return &o.Functions[i]
}

// HasLines reports whether .BTF.ext gives any.
func (o *Object) HasLines() bool { return len(o.lines) > 0 }

// LineAt returns the source of the instruction at an address. Its Address says where that line's instructions start.
func (o *Object) LineAt(address uint64) (Line, bool) {
	i := sort.Search(len(o.lines), func(i int) bool { return o.lines[i].Address > address }) - 1
	if i < 0 || o.FunctionAt(o.lines[i].Address) != o.FunctionAt(address) {
		return Line{}, false
	}
	return o.lines[i], true
}

// AccessAt returns the relocation of the instruction at an address, or nil.
func (o *Object) AccessAt(address uint64) *Access {
	if i, ok := o.accessAt[address]; ok {
		return &o.Accesses[i]
	}
	return nil
}

func (o *Object) faultf(what string, p btf.Place, format string, args ...any) {
	o.Faults = append(o.Faults, elf.Damagef(fmt.Sprintf("%s for %s+%#x", what, p.Section, p.Offset), format, args...))
}

// locate returns the address of a place, if an instruction can start there.
func (o *Object) locate(what string, p btf.Place) (uint64, bool) {
	switch s := o.File.Section(p.Section); {
	case s == nil || !s.IsCode() || !s.IsLoaded():
		o.faultf(what, p, "the object has no code in a section of that name")
	case p.Offset%slotSize != 0 || uint64(p.Offset)+slotSize > s.StoredSize:
		o.faultf(what, p, "the offset must be a multiple of %d below the section's size, %#x", slotSize, s.StoredSize)
	default:
		return s.Addr + uint64(p.Offset), true
	}
	return 0, false
}

func (o *Object) readExt(ext *btf.Ext) {
	t := o.Table
	o.Faults = ext.Damage
	for _, info := range ext.Functions {
		const what = "the function record"
		if address, ok := o.locate(what, info.Place); !ok {
			continue
		} else if f := o.FunctionAt(address); t.Type(info.Type).Kind() != btf.Func {
			o.faultf(what, info.Place, "it names %s, which is not a FUNC", t.Label(info.Type))
		} else if f != nil && f.Address != address {
			o.faultf(what, info.Place, "the place is inside the function %s", f.Name)
		} else if f != nil {
			f.Type = info.Type
		}
	}
	for _, info := range ext.Lines {
		const what = "the line record"
		if !t.HasString(info.File) || !t.HasString(info.Text) {
			o.faultf(what, info.Place, "its strings are at %d and %d, and one lies outside .BTF's", info.File, info.Text)
		} else if address, ok := o.locate(what, info.Place); ok {
			text := strings.ReplaceAll(strings.TrimSpace(t.String(info.Text)), "\t", " ")
			o.lines = append(o.lines, Line{address, t.String(info.File), text, info.Line})
		}
	}
	slices.SortStableFunc(o.lines, func(a, b Line) int { return cmp.Compare(a.Address, b.Address) })
	for _, r := range ext.Relocations {
		o.readAccess(r)
	}
}

func (o *Object) readAccess(r btf.Relocation) {
	const what = "the CO-RE relocation"
	address, ok := o.locate(what, r.Place)
	if !ok {
		return
	}
	access, err := relo.Parse(o.Table, r)
	site, isPatchable := o.instructionAt(address).site()
	if err == nil && !isPatchable {
		o.faultf(what, r.Place, "the instruction has no constant to patch")
		return
	} else if err == nil {
		err = access.Check(site)
	}
	if err != nil {
		o.faultf(what, r.Place, "%v", err)
		return
	}
	o.accessAt[address], o.Accesses = len(o.Accesses), append(o.Accesses, Access{access, address, site})
}
