// Package naming translates between a file's addresses and its names: what to call an address or the target of a
// relocation, and which symbols a name that was typed may mean.
package naming

import "github.com/elfwright/elfwright/core/elf"

// Addresses names addresses, for one thread. It keeps the last symbol, since neighbouring rows of a list mostly share it.
type Addresses struct {
	file      *elf.File
	index     *elf.SymbolIndex
	demangles bool
	cover     elf.Cover
	name      string
}

// NewAddresses builds the file's index of symbols, if that has not been done.
func NewAddresses(file *elf.File, demangle bool) Addresses {
	return Addresses{file: file, index: file.SymbolIndex(), demangles: demangle}
}

// At names an address by its symbol, or else by its section.
func (n *Addresses) At(addr uint64) elf.Location {
	if location, ok := n.SymbolAt(addr); ok {
		return location
	}
	return n.file.SectionLocation(addr)
}

// SymbolAt fails if no symbol covers the address.
func (n *Addresses) SymbolAt(addr uint64) (elf.Location, bool) {
	if addr < n.cover.Start || addr >= n.cover.End {
		cover, ok := n.index.Find(addr)
		if !ok {
			return elf.Location{}, false
		}
		n.index.ReadAhead(n.cover, cover)
		n.cover, n.name = cover, n.spell(n.index.Table.NameAt(cover.Index))
	}
	return elf.Location{Name: n.name, Offset: int64(addr - n.cover.Addr)}, true
}

func (n *Addresses) spell(name string) string {
	if n.demangles {
		return elf.Demangle(name)
	}
	return name
}
