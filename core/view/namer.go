package view

import "github.com/elfwright/elfwright/core/elf"

// namer names addresses, for one thread. It keeps the last symbol, since neighbouring rows mostly share it.
type namer struct {
	file   *elf.File
	index  *elf.SymbolIndex
	naming Naming
	cover  elf.Cover
	name   string
}

func newNamer(file *elf.File, naming Naming) namer {
	return namer{file: file, index: file.SymbolIndex(), naming: naming}
}

// at names an address by its symbol, or else by its section.
func (n *namer) at(addr uint64) elf.Location {
	if location, ok := n.symbolAt(addr); ok {
		return location
	}
	return n.file.SectionLocation(addr)
}

func (n *namer) symbolAt(addr uint64) (elf.Location, bool) {
	if addr < n.cover.Start || addr >= n.cover.End {
		cover, ok := n.index.Find(addr)
		if !ok {
			return elf.Location{}, false
		}
		n.index.ReadAhead(n.cover, cover)
		n.cover, n.name = cover, n.naming.spell(n.index.Table.NameAt(cover.Index))
	}
	return elf.Location{Name: n.name, Offset: int64(addr - n.cover.Addr)}, true
}
