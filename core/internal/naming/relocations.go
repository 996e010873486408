package naming

import (
	abi "debug/elf"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
)

// Relocations names the places, symbols and targets of relocations, for one thread.
type Relocations struct {
	places, targets Addresses
	// These describe the last symbol, which runs of relocations share.
	table         *reloc.Table
	symbol        uint32
	name, version string
}

// NewRelocations builds the file's index of symbols, if that has not been done.
func NewRelocations(file *elf.File, demangle bool) *Relocations {
	addresses := NewAddresses(file, demangle)
	return &Relocations{places: addresses, targets: addresses}
}

// Place names what a relocation changes.
func (n *Relocations) Place(r *reloc.Relocation) elf.Location {
	if s := r.Section; s != nil && (!s.IsLoaded() || r.Offset >= s.StoredSize) {
		return elf.Location{Name: s.Label, Offset: int64(r.Offset)}
	}
	return n.places.At(r.Addr())
}

// Symbol returns the name of a relocation's symbol, and its version with the "@".
func (n *Relocations) Symbol(r *reloc.Relocation) (name, version string) {
	if r.Table != n.table || r.Entry.Symbol != n.symbol {
		n.readSymbol(r)
	}
	return n.name, n.version
}

func (n *Relocations) readSymbol(r *reloc.Relocation) {
	n.table, n.symbol, n.name, n.version = r.Table, r.Entry.Symbol, n.targets.spell(r.SymbolName()), ""
	if r.BadSymbol() {
		n.name = fmt.Sprintf("<bad symbol index %d>", r.Entry.Symbol)
	} else if r.HasSymbol && r.Table.Kind == reloc.Dynamic {
		n.version = r.Table.Symbols().Versions().Suffix(int(r.Entry.Symbol))
	}
}

// Target names what a relocation refers to, and gives its address if that is in this file.
func (n *Relocations) Target(r *reloc.Relocation) (name elf.Location, addr uint64, inFile bool) {
	addr, inFile = r.Target()
	// Past the ends of its section, an object's address means nothing.
	inFile = inFile && (!n.targets.file.IsObject() || r.StaysInSection())
	switch distance := r.Displacement(); {
	case inFile && !namesTarget(&r.Symbol, distance):
		name = n.targets.At(addr)
	case r.HasSymbol && r.Type.Operand != reloc.Marker:
		symbol, _ := n.Symbol(r)
		name = elf.Location{Name: symbol, Offset: distance}
	}
	return name, addr, inFile
}

// namesTarget reports whether a relocation's own symbol is the best name for its target.
func namesTarget(s *elf.Symbol, distance int64) bool {
	return s.Type() != abi.STT_SECTION && s.Type() != abi.STT_NOTYPE && (distance == 0 || uint64(distance) <= s.Size)
}
