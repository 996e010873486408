package flow

import (
	abi "debug/elf"
	"slices"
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

// Stored is Bytes without an object's relocations. Instructions have the same lengths in both.
func (c *Code) Stored(r Range) []byte {
	rest := c.File.Memory(r.Start)
	return rest[:min(uint64(len(rest)), r.Size())]
}

func (c *Code) bytesFrom(address uint64) []byte {
	if s := c.File.SectionAt(address); s != nil {
		data := c.relocations.Contents(s)
		return data[min(address-s.Addr, uint64(len(data))):]
	}
	return nil
}

// run is the buffer of one Decode. It stays in the processor's first cache.
type run [128]Instruction

// Decode reads a range from end to end, around marked data, and yields a run of instructions at a time
// until yield returns false. The run is reused.
func (c *Code) Decode(r Range, yield func([]Instruction) bool) {
	c.decodeRoughly(r, func(run []Instruction) bool {
		c.relocate(run)
		return yield(run)
	})
}

// decodeRoughly is Decode, but leaves it to yield to relocate the instructions whose targets it needs.
func (c *Code) decodeRoughly(r Range, yield func([]Instruction) bool) {
	buffer := c.runs.Get().(*run)
	more, room := true, len(buffer)/8 // a search often ends early
	eachOutside(r, c.data, func(r Range) {
		for text := c.Bytes(r); more && len(text) > 0; room = min(2*room, len(buffer)) {
			count, size := isa.DecodeRun(c.Arch, buffer[:room], text, r.Start)
			text, r.Start, more = text[size:], r.Start+uint64(size), yield(buffer[:count])
		}
	})
	c.runs.Put(buffer)
}

// scan is Decode for one instruction at a time.
func (c *Code) scan(r Range, yield func(*Instruction) bool) {
	c.Decode(r, func(run []Instruction) bool {
		for i := range run {
			if !yield(&run[i]) {
				return false
			}
		}
		return true
	})
}

// IsVacant reports whether an address is in no function, and holds no instruction but filler.
func (c *Code) IsVacant(address uint64) bool {
	if f, _ := c.At(address); f != nil {
		return false
	} else if c.codeSection(address) == nil || len(c.DataIn(Range{address, address + 1})) > 0 {
		return true
	}
	text := c.bytesFrom(address)
	return len(text) == 0 || text[0] == 0 && c.Arch.Properties().Alignment == 1 || c.Arch.Decode(text, address).Marks.Has(isa.Padding)
}

// relocate makes a run of an object's instructions lead where their relocations say.
func (c *Code) relocate(run []Instruction) {
	if !c.File.IsObject() {
		return
	}
	first := slices.IndexFunc(run, func(in Instruction) bool { return in.Use != isa.NoField })
	if first < 0 {
		return
	}
	run = run[first:]
	s := c.File.SectionAt(run[0].Address)
	for r := range c.relocations.Between(s, run[0].Address-s.Addr, run[len(run)-1].End()-s.Addr) {
		for len(run) > 0 && run[0].End() <= r.Addr() {
			run = run[1:]
		}
		if len(run) == 0 {
			return
		}
		in := &run[0]
		if in.Use == isa.NoField || r.Addr() < in.Address || !aims(r, in) {
			continue
		}
		if target, isHere := r.Target(); !isHere || r.Type.Operand.IsSlot() {
			in.Target = 0
		} else if in.Use == isa.Destination {
			in.Target = target
		}
		run = run[1:]
	}
}

// aims reports whether a relocation within an instruction is that of its PC-relative field, if it has one.
func aims(r *reloc.Relocation, in *Instruction) bool {
	return r.Type.Operand != reloc.Marker && (in.Use == isa.NoField || r.Addr() <= in.Address+uint64(in.Position/8))
}

// relocationOf returns the relocation of an object's instruction: of several, that of its PC-relative field.
func (c *Code) relocationOf(in *Instruction) (found reloc.Relocation, ok bool) {
	s := c.File.SectionAt(in.Address)
	if s == nil {
		return found, false
	}
	for r := range c.relocations.Between(s, in.Address-s.Addr, in.End()-s.Addr) {
		if aims(r, in) {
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
