package flow

import (
	abi "debug/elf"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// Bytes returns as much of a range as its first section holds. In an object they are relocated.
func (c *Code) Bytes(r Range) []byte {
	rest := c.bytesFrom(r.Start)
	return rest[:min(uint64(len(rest)), r.Size())]
}

func (c *Code) bytesFrom(address uint64) []byte {
	if s := c.File.SectionAt(address); s != nil {
		data := c.relocations.Contents(s)
		return data[min(address-s.Addr, uint64(len(data))):]
	}
	return nil
}

// scan decodes a range from end to end, around marked data, until yield returns false. The instruction is reused.
func (c *Code) scan(r Range, yield func(*Instruction) bool) {
	var in Instruction
	more, isObject := true, c.File.IsObject()
	eachOutside(r, c.data, func(r Range) {
		text := c.Bytes(r)
		for in.Address = r.Start; more && len(text) > 0; in.Address += uint64(in.Len) {
			if in.Instruction = c.Arch.Decode(text, in.Address); isObject {
				c.relocate(&in)
			}
			text, more = text[in.Len:], yield(&in)
		}
	})
}

func (c *Code) appendDecoded(list []Instruction, r Range) []Instruction {
	first := len(list)
	for text, address := c.Bytes(r), r.Start; len(text) > 0; {
		in := c.Arch.Decode(text, address)
		list = append(list, Instruction{address, in})
		text, address = text[in.Len:], address+uint64(in.Len)
	}
	if c.File.IsObject() {
		for i := first; i < len(list); i++ {
			c.relocate(&list[i])
		}
	}
	return list
}

// relocate makes an object's instruction lead where its relocation says.
func (c *Code) relocate(in *Instruction) {
	if in.Use == isa.NoField {
		return
	}
	r, ok := c.relocationOf(in)
	if !ok {
		return
	}
	if target, isHere := r.Target(); !isHere || r.Type.Operand.IsSlot() {
		in.Target = 0
	} else if in.Use == isa.Destination {
		in.Target = target
	}
}

// relocationOf returns the relocation of an object's instruction: of several, that of its PC-relative field.
func (c *Code) relocationOf(in *Instruction) (found reloc.Relocation, ok bool) {
	s := c.File.SectionAt(in.Address)
	if s == nil {
		return found, false
	}
	for r := range c.relocations.Between(s, in.Address-s.Addr, in.End()-s.Addr) {
		isInField := r.Addr() <= in.Address+uint64(in.Position/8)
		if r.Type.Operand != reloc.Marker && (in.Use == isa.NoField || isInField) {
			return *r, true
		}
	}
	return found, false
}

// pointer is what a word of data holds at run time.
type pointer struct {
	// Address is 0 unless it is in this file.
	Address uint64
	// Name is the symbol by which the loader fills the word, and Resolver the IFUNC resolver by which it does.
	Name     string
	Resolver uint64
}

func (c *Code) pointer(slot uint64) (p pointer) {
	r, isDynamic := c.relocations.DynamicAt(slot)
	if target, ok := c.relocations.Pointer(slot); ok && (isDynamic || c.File.Type == abi.ET_EXEC || c.isRelocated(slot)) {
		p.Address = target
	}
	if isDynamic {
		if p.Name = r.SymbolName(); r.Type.Operand == reloc.Resolver {
			p.Resolver, _ = r.Target()
		} else if r.HasSymbol && r.Symbol.Type() == abi.STT_GNU_IFUNC {
			p.Address = 0
		}
	}
	return p
}

// isRelocated reports whether an object has a relocation at an address. Without one, a word there is only a number.
func (c *Code) isRelocated(address uint64) bool {
	if !c.File.IsObject() {
		return false
	}
	_, ok := c.relocationOf(&Instruction{Address: address, Instruction: isa.Instruction{Len: 1}})
	return ok
}

// IsConstant reports whether the program never writes at an address.
func (c *Code) IsConstant(address uint64) bool {
	s := c.File.SectionAt(address)
	return s != nil && (s.Flags&abi.SHF_WRITE == 0 || strings.HasPrefix(s.Name, ".got") || s.Name == ".toc" || strings.HasPrefix(s.Name, ".data.rel.ro"))
}

func (c *Code) constantPointer(slot uint64) (uint64, bool) {
	if !c.IsConstant(slot) {
		return 0, false
	}
	return c.relocations.Pointer(slot)
}

// lowestAddress is below any address that code holds as a plain number, and above most other numbers.
const lowestAddress = 0x1000

// absoluteRange returns the numbers that may be addresses when they appear in code.
func absoluteRange(file *elf.File) Range {
	loaded := file.Loaded()
	if file.Type == abi.ET_DYN || len(loaded) == 0 || loaded[len(loaded)-1].End() < lowestAddress {
		return Range{}
	}
	return Range{max(loaded[0].Addr, lowestAddress), loaded[len(loaded)-1].End()}
}

// EachPointer yields the words of the program's data that a relocation points into this file.
func (c *Code) EachPointer(yield func(slot, target uint64)) {
	for _, t := range c.relocations.Tables {
		if t.Kind != reloc.Dynamic && (!HoldsProgramData(t.Target) || c.File.Type == abi.ET_DYN) {
			continue
		}
		for r := range t.All() {
			field := r.Type.Field
			if r.Type.Origin != reloc.Absolute || r.Type.Combine != reloc.Replace || field == nil || int(field.Size) != c.File.WordSize {
				continue
			}
			if target, ok := r.Target(); ok && HoldsProgramData(r.Section) && !r.Type.Operand.IsTLS() {
				if t.Kind == reloc.Kept { // the stored word is right even where symbol plus addend is not
					target, _ = c.relocations.Pointer(r.Addr())
				}
				yield(r.Addr(), target)
			}
		}
	}
}

// HoldsProgramData tells variables from the lists of places that tracers, sanitizers and kernels keep, which nothing jumps through.
func HoldsProgramData(s *elf.Section) bool {
	if s == nil || !s.IsLoaded() {
		return false
	}
	for _, prefix := range [...]string{".data", ".rodata", ".got", ".ldata", ".lrodata", ".tdata", ".init_array", ".fini_array", ".preinit_array"} {
		if strings.HasPrefix(s.Name, prefix) {
			return true
		}
	}
	return s.Inferred
}
