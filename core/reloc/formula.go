package reloc

// Type is the one definition of a relocation type. Applying it, explaining it
// and auditing it all read this.
type Type struct {
	Number uint32
	Name   string
	Formula
	// Field is nil for a marker, and for a type that is only known by name.
	Field *Field
}

// Formula is what a type computes: an operand less an origin, which replaces
// the stored value or is combined with it.
type Formula struct {
	Operand Operand
	Origin  Origin
	Combine Combine
}

// Operand is the first term of a formula. All but the last four have the addend added.
type Operand uint8

const (
	// Uncomputed is a type that is only known by name.
	Uncomputed Operand = iota
	// Marker writes nothing: R_*_NONE, or a hint for the linker.
	Marker
	// Symbol is the symbol's address.
	Symbol
	// Procedure is the symbol's address, or that of its PLT entry.
	Procedure
	// SymbolSize is st_size.
	SymbolSize
	// GOTBase is the address of the global offset table.
	GOTBase
	// ImageBase is the distance by which the loader moved the file.
	ImageBase
	// Resolver is what the IFUNC resolver at ImageBase plus addend returns.
	Resolver
	// ThreadOffset is a TLS symbol's distance from the thread pointer.
	ThreadOffset
	// BlockOffset is a TLS symbol's offset in its module's block, less the machine's bias.
	BlockOffset
	// AddressSlot is the address of a GOT slot that holds the symbol's address.
	AddressSlot
	// ThreadOffsetSlot is the address of a GOT slot that holds its ThreadOffset (initial exec).
	ThreadOffsetSlot
	// IndexSlot is the address of a GOT pair that holds its Module and BlockOffset (general dynamic).
	IndexSlot
	// ModuleSlot is the address of a GOT pair that holds this Module and 0 (local dynamic).
	ModuleSlot
	// DescriptorSlot is the address of a GOT pair that holds its Descriptor.
	DescriptorSlot
	// Descriptor is a function and its argument, which yield a ThreadOffset.
	Descriptor
	// Bound is the address that the loader finds for the symbol.
	Bound
	// Module is the loader's number for the module that defines a TLS symbol.
	Module
	// Copied is the symbol's contents, copied from the library that defines it.
	Copied
)

// Origin is what a formula measures from.
type Origin uint8

const (
	// Absolute measures from 0.
	Absolute Origin = iota
	// FromPlace measures from the field itself.
	FromPlace
	// FromPage measures from the field's 4 KiB page to the operand's.
	FromPage
	// FromGOT measures from the global offset table.
	FromGOT
	// FromGOTPage measures from the page in which that table starts.
	FromGOTPage
)

// Combine says what becomes of the value that the field held.
type Combine uint8

// RISC-V and LoongArch write a distance as a pair: add one label, subtract the other.
const (
	Replace Combine = iota
	Add
	Subtract
)

// IsSlot reports whether the operand is an address in the GOT.
func (o Operand) IsSlot() bool { return o >= AddressSlot && o <= DescriptorSlot }

// IsTLS reports whether the operand's symbol must be thread-local.
func (o Operand) IsTLS() bool {
	return o == ThreadOffset || o == BlockOffset || o == Module || o >= ThreadOffsetSlot && o <= Descriptor
}

// TakesAddend reports whether the addend is part of the formula.
func (o Operand) TakesAddend() bool { return o >= Symbol && o <= Descriptor }

// NeedsSymbol reports whether the operand means nothing with symbol 0. Most do
// mean something: symbol 0 has the value 0, and in TLS types it is this module.
func (o Operand) NeedsSymbol() bool {
	return o == Bound || o == Copied || o == SymbolSize || o == AddressSlot
}

// isRelative reports whether the addend is itself an address in the file.
func (o Operand) isRelative() bool { return o == ImageBase || o == Resolver }

// The formulas that the machines' tables use.
var (
	marker        = Formula{Operand: Marker}
	absolute      = Formula{Operand: Symbol}
	pcRelative    = Formula{Operand: Symbol, Origin: FromPlace}
	gotRelative   = Formula{Operand: Symbol, Origin: FromGOT}
	call          = Formula{Operand: Procedure, Origin: FromPlace}
	symbolSize    = Formula{Operand: SymbolSize}
	gotFromPlace  = Formula{Operand: GOTBase, Origin: FromPlace}
	slotFromPlace = Formula{Operand: AddressSlot, Origin: FromPlace}
	slotFromGOT   = Formula{Operand: AddressSlot, Origin: FromGOT}
	relative      = Formula{Operand: ImageBase}
	resolved      = Formula{Operand: Resolver}
	bound         = Formula{Operand: Bound}
	copied        = Formula{Operand: Copied}
	module        = Formula{Operand: Module}
	threadOffset  = Formula{Operand: ThreadOffset}
	blockOffset   = Formula{Operand: BlockOffset}
	descriptor    = Formula{Operand: Descriptor}
	added         = Formula{Operand: Symbol, Combine: Add}
	subtracted    = Formula{Operand: Symbol, Combine: Subtract}
)

func of(operand Operand, origin Origin) Formula { return Formula{Operand: operand, Origin: origin} }
