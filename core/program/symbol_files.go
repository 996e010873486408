package program

import (
	"slices"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/source"
)

type symbolFiles []*elf.File

// symbolFiles returns the files whose symbol tables name the program's addresses, the fullest first:
// its separate debug file or else what .gnu_debugdata holds, and itself.
func (p *Program) symbolFiles() []*elf.File {
	return once(p, func() symbolFiles {
		files := slices.Compact(symbolFiles{p.DebugHolder().ELF, p.ELF})
		if files[0].Symbols().Len() > 0 {
			return files
		} else if embedded, _ := p.MiniDebugInfo(); embedded != nil {
			return append(symbolFiles{embedded}, files...)
		}
		return files
	})
}

// SymbolTables returns .dynsym and .symtab. If the file is stripped, the second is that of its debug file.
func (p *Program) SymbolTables() []*elf.SymbolTable {
	static := p.ELF.Symbols()
	if static.Len() == 0 {
		static = p.symbolFiles()[0].Symbols()
	}
	return []*elf.SymbolTable{p.ELF.DynamicSymbols(), static}
}

type miniDebugInfo struct {
	file *elf.File
	err  error
}

// MiniDebugInfo opens .gnu_debugdata, or returns nil if there is none. It is an ELF file, compressed with xz,
// in which Fedora and Android keep the names of the functions that .dynsym lacks.
func (p *Program) MiniDebugInfo() (*elf.File, error) {
	const name = ".gnu_debugdata"
	section := p.ELF.Section(name)
	if section == nil || !section.HasBytes() {
		return nil, nil
	}
	opened := once(p, func() (opened miniDebugInfo) {
		switch contents, err := archive.Read(source.Bytes(section.Bytes()), p.Env.Budget, nil); {
		case err != nil:
			opened.err = elf.Damagef(name, "%v", err)
		case len(contents.Members) != 1 || len(contents.Damage) > 0:
			opened.err = elf.Damagef(name, "it does not decompress to one complete ELF file")
		default:
			opened.file, opened.err = elf.Open(contents.Members[0].Source, p.Env)
		}
		return opened
	})
	return opened.file, opened.err
}

// SymbolCover finds the symbol at a flat address in the first of SymbolFiles that has one.
func (p *Program) SymbolCover(address uint64) (*elf.SymbolIndex, elf.Cover, bool) {
	for _, f := range p.symbolFiles() {
		if cover, ok := f.SymbolIndex().Find(address); ok {
			return f.SymbolIndex(), cover, true
		}
	}
	return nil, elf.Cover{}, false
}

// SymbolAt names the function or the object at a flat address, or returns "".
func (p *Program) SymbolAt(address uint64) (name string, offset int64) {
	if index, cover, ok := p.SymbolCover(address); ok {
		return index.Table.NameAt(cover.Index), int64(address - cover.Addr)
	} else if f, ok := p.GoTable().FunctionAt(address); ok {
		return f.Name, int64(address - f.Entry)
	}
	return "", 0
}
