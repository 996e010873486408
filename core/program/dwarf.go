package program

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"slices"
	"sync"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/work"
)

// Debug is a program's DWARF, with its companion files found on demand.
type Debug struct {
	*dwarf.File
	// Holder has the sections, and the fuller symbol table: it is the program, or its separate debug file.
	Holder *Program
	// Unrelocated marks an object that has no debug relocations, whose DWARF gives bare offsets for addresses.
	Unrelocated bool

	program *Program
	mu      sync.Mutex
	holders map[*dwarf.File]*Program
	// opened has each file that was tried as a split file, by its path or by a pointer to it.
	opened  map[any]func() *dwarf.File
	missing map[missingKey]Missing
	outline func() *dwarf.Outline
}

// DWARF returns the program's debug information, which may have no units.
func (p *Program) DWARF() *Debug { return once(p, p.openDebug) }

// DebugHolder is DWARF().Holder, without opening anything where the file names no other.
func (p *Program) DebugHolder() *Program {
	if p.ELF.Section(".gnu_debuglink") == nil && p.ELF.BuildID() == nil && len(p.Given)+len(p.packed) == 0 {
		return p
	}
	return p.DWARF().Holder
}

func (p *Program) openDebug() *Debug {
	d := &Debug{Holder: p, program: p, holders: map[*dwarf.File]*Program{}, opened: map[any]func() *dwarf.File{},
		missing: map[missingKey]Missing{}}
	if !p.hasDebug(".debug_info") && !p.hasDebug(".debug_info.dwo") {
		d.findDebugFile()
	}
	h := d.Holder
	d.Unrelocated = h.ELF.IsObject() && !slices.ContainsFunc(h.ELF.DebugSections().All, h.IsRelocated)
	config := dwarf.Config{
		Split:     !h.hasDebug(".debug_info") && h.hasDebug(".debug_info.dwo"),
		Alternate: d.findAlternate, FindSplit: d.findSplit,
	}
	if !d.Unrelocated {
		config.FirstCode = firstCode(h.ELF)
	}
	d.File = d.read(h, config)
	d.outline = work.Once(func() *dwarf.Outline {
		d.Prefetch(dwarf.Info, dwarf.LocLists, dwarf.Loc, dwarf.Str, dwarf.Line, dwarf.Abbrevs)
		return dwarf.NewOutline(d.AllUnits(), p.Env)
	})
	return d
}

func (p *Program) readDWARF(config dwarf.Config) *dwarf.File {
	config.Load, config.Order, config.Budget, config.Meter = p.loadDebug, p.ELF.Order, p.Env.Budget, p.Env.Meter
	return dwarf.New(config)
}

func (d *Debug) read(holder *Program, config dwarf.Config) *dwarf.File {
	f := holder.readDWARF(config)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holders[f] = holder
	return f
}

// Prefetch decompresses and relocates sections side by side, rather than one by one as they are needed. Name the largest first.
// With one thread that gains nothing, and a page may never need them.
func (d *Debug) Prefetch(sections ...dwarf.Section) {
	if env := d.program.Env; env.Workers() > 1 {
		env.Each("reading debug sections", len(sections), func(_, i int) { d.Data(sections[i]) })
	}
}

// HolderOf returns the ELF file that holds the main DWARF or one of its companions.
func (d *Debug) HolderOf(f *dwarf.File) *Program {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.holders[f]
}

// Outline numbers the DIEs of all the units.
func (d *Debug) Outline() *dwarf.Outline { return d.outline() }

// FromFlat turns a flat address into the number that the DWARF has for it.
func (d *Debug) FromFlat(address uint64) uint64 {
	if d.Unrelocated {
		return d.program.ELF.Address(address).Value
	}
	return address
}

// Address prepares a number in the DWARF for showing.
func (d *Debug) Address(address uint64) elf.Address {
	if d.Unrelocated {
		return elf.Address{Value: address}
	}
	return d.program.ELF.Address(address)
}

// firstCode is the address below which a linker leaves discarded code. A table of vectors that starts firmware at 0 is below it too.
func firstCode(f *elf.File) uint64 {
	for _, s := range f.Loaded() {
		if !s.IsCode() {
			continue
		} else if s.Addr != 0 {
			return s.Addr
		}
		if first := symbolAtZero(f); first.Type() == abi.STT_OBJECT {
			return first.Size
		}
		break
	}
	return 0
}

func symbolAtZero(f *elf.File) elf.Symbol {
	if s := f.SectionAt(0); s != nil && s.IsCode() {
		if cover, ok := f.SymbolIndex().Find(0); ok {
			return f.SymbolIndex().Table.At(cover.Index)
		}
	}
	return elf.Symbol{}
}

// sizeAtZero is the size of the function at address 0, or 0 if none is known. Discarded functions claim that address too.
func sizeAtZero(f *elf.File) uint64 { return symbolAtZero(f).Size }

// Unread says why an analysis does not get a section whole and relocated, or returns nil.
func (p *Program) Unread(s *elf.Section) error {
	if _, err := s.Data(); err != nil {
		return err
	}
	if r := p.Relocations().Unapplied(s); r != nil {
		return &elf.Damage{
			Where: s.Label, Unsupported: r.Type.Operand == reloc.Uncomputed,
			Detail: fmt.Sprintf("%s (%s) cannot be applied, so what is read from the section may be wrong", r.Name(), r.Type.Name),
		}
	}
	return nil
}

// IsRelocated reports whether any static relocation applies to a section.
func (p *Program) IsRelocated(s *elf.Section) bool { return len(p.Relocations().For(s)) > 0 }

// DebugSections returns the sections that have a name such as ".debug_info", under any
// of its spellings. An object has one more for each type unit.
func (p *Program) DebugSections(name string) []*elf.Section {
	return p.ELF.DebugSections().ByName[name]
}

func (p *Program) hasDebug(name string) bool { return len(p.DebugSections(name)) > 0 }

func (p *Program) loadDebug(name string) []byte {
	var parts [][]byte
	var size uint64
	for _, s := range p.DebugSections(name) {
		data := s.Bytes()
		if p.ELF.IsObject() {
			data = p.Relocations().Contents(s)
		}
		parts, size = append(parts, data), size+uint64(len(data))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	p.Env.Budget.Need("joining the sections named "+name, size)
	return bytes.Join(parts, nil)
}
