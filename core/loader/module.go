package loader

import (
	abi "debug/elf"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Module is a file as a loader sees it: through its segments and dynamic tags alone.
type Module struct {
	File *elf.File
	// RealPath is its path in the root, without links; "" if it is not there.
	RealPath string
	SOName   string

	loader  *Loader
	exports work.Lazy[exports]
	imports work.Lazy[imports]
	defined work.Lazy[map[versionKey]bool]
	// lastBound spares binding a library again for each program that needs it.
	lastBound atomic.Pointer[boundBefore]
}

func (l *Loader) read(src source.Source, realPath string) (*Module, error) {
	f, err := elf.OpenAsLoaded(src, work.Env{Budget: l.budget, Meter: new(work.Meter)})
	if err != nil {
		return nil, err
	}
	return &Module{File: f, RealPath: realPath, SOName: f.Dynamic().Text(abi.DT_SONAME), loader: l}, nil
}

// versions lists the versions that the module defines and needs.
func (m *Module) versions() []elf.Version { return m.exported().versions.All }

// exports is what a lookup reads.
type exports struct {
	symbols  *elf.SymbolTable
	versions *elf.Versions
	// hash is nil if there is no table, and then nothing is found.
	hash *elf.HashTable
}

func (m *Module) exported() *exports {
	return m.exports.Get(func() *exports {
		e := &exports{symbols: m.File.DynamicSymbols(), versions: new(elf.Versions)}
		if e.symbols == nil {
			return e
		}
		if e.versions, e.hash = e.symbols.Versions(), m.File.HashTable(abi.DT_GNU_HASH); e.hash == nil {
			e.hash = m.File.HashTable(abi.DT_HASH)
		}
		return e
	})
}

// Import is a symbol that a module's relocations need from another.
type Import struct {
	Name string
	// Version is nil for a reference that asks for none.
	Version *elf.Version
	// Size is the room that a copy relocation has.
	Size uint64
	Use

	hash uint32
}

// Use says how a symbol is referred to.
type Use uint8

const (
	// Weak may stay undefined.
	Weak Use = 1 << iota
	// Called goes through the PLT, and so may be bound at the first call.
	Called
	// Addressed is bound as the module is loaded.
	Addressed
	// Copied is data that is copied into the program.
	Copied
	// StaticTLS is reached at a fixed distance from the thread pointer (initial exec).
	StaticTLS
)

// Has reports whether any of the given uses is set.
func (u Use) Has(uses Use) bool { return u&uses != 0 }

// Label is the name, with the version that is asked for.
func (i *Import) Label() string {
	if i.Version == nil {
		return i.Name
	}
	return i.Name + "@" + i.Version.Name
}

type imports struct {
	list []Import
	// hasStaticTLS means that the module reaches its own TLS by initial exec.
	hasStaticTLS bool
	// staticTLS holds the indexes of the imports that it reaches so.
	staticTLS []int
}

// Imports lists the symbols that the module needs, in the order of its symbol table.
func (m *Module) Imports() []Import { return m.imported().list }

func (m *Module) imported() *imports { return m.imports.Get(m.readImports) }

func (m *Module) readImports() *imports {
	const bytesPerImport = 40
	e, all := m.exported(), new(imports)
	uses := m.symbolUses()
	all.hasStaticTLS = uses[0].Has(StaticTLS)
	var s elf.Symbol
	count := 0
	for i := 1; i < len(uses); i++ {
		if uses[i] == 0 {
			continue
		} else if e.symbols.Read(i, &s); !s.IsUndefined() && !uses[i].Has(Copied) || s.Binding() == abi.STB_LOCAL {
			all.hasStaticTLS, uses[i] = all.hasStaticTLS || uses[i].Has(StaticTLS), 0
		} else {
			count++
		}
	}
	m.loader.budget.Need("binding symbols", uint64(bytesPerImport*count))
	all.list = make([]Import, 0, count)
	for i := 1; i < len(uses); i++ {
		if uses[i] == 0 {
			continue
		}
		if e.symbols.Read(i, &s); s.Binding() == abi.STB_WEAK && s.IsUndefined() {
			uses[i] |= Weak
		}
		if uses[i].Has(StaticTLS) {
			all.staticTLS = append(all.staticTLS, len(all.list))
		}
		name := e.symbols.Name(&s)
		var needed *elf.Version
		if index, _ := e.versions.Index(i); index > 1 && e.versions.Numbered(index).Library != "" {
			needed = e.versions.Numbered(index)
		}
		all.list = append(all.list, Import{name, needed, s.Size, uses[i], elf.GNUHash(name)})
	}
	return all
}

// symbolUses reads the dynamic relocations. A loader looks up only the symbols that they name.
func (m *Module) symbolUses() []Use {
	f, dynamic := m.File, m.File.Dynamic()
	uses := make([]Use, max(m.exported().symbols.Len(), 1))
	types := m.loader.relocationTypes(reloc.TargetOf(&f.Header))
	for _, table := range reloc.Read(f, types).Tables {
		if table.Format == reloc.RELR {
			continue
		}
		usual, relative := Addressed, uint64(0)
		if plt, _ := dynamic.Value(abi.DT_JMPREL); table.Section.Addr == plt {
			usual = Called
		} else if table.Format == reloc.RELA {
			relative, _ = dynamic.Value(abi.DT_RELACOUNT)
		}
		// The relative ones come first, and are most of a large file's table.
		for i, count := int(min(relative, uint64(table.Len()))), table.Len(); i < count; i++ {
			if entry := table.Entry(i); int(entry.Symbol) < len(uses) {
				uses[entry.Symbol] |= useOf(types.Type(entry.Type, false).Operand, usual)
			}
		}
	}
	// MIPS binds the symbols from DT_MIPS_GOTSYM on, which have no relocations.
	if first, ok := dynamic.Value(abi.DT_MIPS_GOTSYM); ok && f.Machine == abi.EM_MIPS {
		for i := first; i < uint64(len(uses)); i++ {
			uses[i] |= Called
		}
	}
	return uses
}

func useOf(operand reloc.Operand, usual Use) Use {
	switch operand {
	case reloc.Marker:
		return 0
	case reloc.Copied:
		return Copied
	case reloc.ThreadOffset:
		return StaticTLS
	}
	return usual
}
