package dwarfrules

import (
	abi "debug/elf"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
)

// span shows a range in a message.
type span struct {
	file *elf.File
	r    dwarf.Range
}

func (c *checker) span(r dwarf.Range) span { return span{c.elf, r} }

func (s span) String() string {
	return fmt.Sprintf("[%v, %v)", s.file.Address(s.r.Low), s.file.Address(s.r.High))
}

func (in *inspector) checkFunction(r dwarf.Range, all []dwarf.Range) {
	if in.language == dwarf.Assembly && in.elf.Machine == abi.EM_ARM && r.Low&1 != 0 {
		r.Low, r.High = r.Low-1, r.High-1 // GNU as leaves the mark of Thumb code in the address
	}
	if !in.executable.covers(r) {
		in.fault(outsideSection, "its range %v is not within a code section", in.span(r))
		return
	}
	switch {
	case !in.hasCode || in.code.covers(r):
	case in.language != dwarf.Assembly:
		in.fault(outsideUnit, "its range %v is not within those of its unit", in.span(r))
	case in.elf.IsObject():
		// GNU as gives the unit only the sections that have line rows, so a reader loses no more than
		// the symbol's name. That is for the object's author to know: every C library has some.
		in.fault(outsideParent, "its range %v is not within those of its unit", in.span(r))
	}
	// An assembler describes each symbol as a function, and hand-written ones may nest.
	if in.language == dwarf.Assembly {
		return
	}
	in.functions = append(in.functions, claim{r, in.die})
	index := in.elf.SymbolIndex()
	cover, ok := index.Find(r.Low)
	if !ok {
		return
	}
	symbol := index.Table.At(cover.Index)
	if symbol.Size == 0 || !symbol.IsFunction() {
		return
	}
	// A range list may join a function's neighbouring parts, each of which has a symbol.
	if cover.Addr != r.Low || symbol.Size < r.High-r.Low && in.facts.ranges.Form == 0 {
		in.fault(symbolMismatch, "its range is %v, and the symbol %.*q there has %v", in.span(r), maxNameLength,
			index.Table.Name(&symbol), in.span(dwarf.Range{Low: cover.Addr, High: cover.Addr + symbol.Size}))
	} else if len(all) == 1 {
		in.checkSymbolName(&symbol, r.Low)
	}
}

// symbolName is the name that the current DIE's symbol should have.
func (in *inspector) symbolName() string {
	if name := in.die.LinkageName(); name != "" {
		return name
	}
	return in.die.Name()
}

// checkSymbolName finds a global definition that sits on another's symbol. A mere difference of names may be an alias.
func (in *inspector) checkSymbolName(found *elf.Symbol, address uint64) {
	table := in.elf.SymbolIndex().Table
	if found.Binding() != abi.STB_GLOBAL {
		return
	}
	name := in.symbolName()
	// A suffix marks a clone, a part or a wrapper, as in ".constprop.0" and Go's ".abi0".
	if suffix, ok := strings.CutPrefix(table.Name(found), name); ok && (suffix == "" || suffix[0] == '.') {
		return
	}
	if _, _, external := in.die.Inherited(dwarf.AttrExternal); !external {
		return
	}
	if own, ok := in.symbolsByName()[name]; ok && own.unique && own.address != address {
		in.fault(symbolMismatch, "it is at %v, where %.*q is; its own symbol is at %v", in.elf.Address(address),
			maxNameLength, table.Name(found), in.elf.Address(own.address))
	}
}

type namedSymbol struct {
	address uint64
	// unique means global, the only one of its name, and not an IFUNC.
	unique bool
}

func (c *checker) indexSymbolNames() map[string]namedSymbol {
	table := c.elf.SymbolIndex().Table
	byName := make(map[string]namedSymbol, table.Len())
	for i := range table.Len() {
		if s := table.At(i); !s.IsUndefined() {
			name := table.Name(&s)
			_, repeated := byName[name]
			byName[name] = namedSymbol{c.elf.CodeAddress(&s), !repeated && s.Binding() == abi.STB_GLOBAL && s.Type() != abi.STT_GNU_IFUNC}
		}
	}
	return byName
}

func (in *inspector) checkVariable() {
	expression := in.Bytes(in.facts.location)
	if len(expression) < 2 || expression[0] == byte(dwarf.OpFbreg) || !in.comparesAddresses || in.parent().dead {
		return
	}
	address, threadLocal, ok := in.StaticLocation(expression)
	switch {
	case !ok || address >= in.MaxAddress()-1:
	case threadLocal:
		if block := in.elf.Segment(abi.PT_TLS); block != nil && address > block.MemorySize && !in.mayBeDiscarded(address) {
			rule := outsideSection
			if in.File.Split {
				rule = lostOperand
			}
			in.fault(rule, "its offset is %#x, but the TLS block has %#x bytes", address, block.MemorySize)
		}
	case in.elf.SectionAt(address) != nil:
		in.compareVariable(address)
	case in.hasDeviceRegisters():
	// An object of no size may sit at the end of its section, or be all that the section holds.
	case address > 0 && in.elf.SectionAt(address-1) == nil && !in.mayBeDiscarded(address) && !in.startsSection(address):
		if own, ok := in.symbolsByName()[in.symbolName()]; !ok || own.address != address {
			in.fault(outsideSection, "its address, %v, is in no section", in.elf.Address(address))
		}
	}
}

// hasDeviceRegisters holds for firmware, and for the objects of microcontrollers, where a variable may be a device's register.
func (c *checker) hasDeviceRegisters() bool {
	if c.elf.IsObject() {
		return c.elf.Machine == abi.EM_AVR || c.elf.Machine == abi.EM_MSP430
	}
	return !c.elf.HasLoader() && !c.elf.IsKernel()
}

func (c *checker) startsSection(address uint64) bool {
	at := c.elf.Address(address)
	return at.Section != nil && at.Value == 0
}

// mayBeDiscarded reports whether the current variable's address may be a tombstone or a bare addend.
func (in *inspector) mayBeDiscarded(address uint64) bool {
	// mold gives a discarded string the offset 0xffffffff in its section.
	if s := in.elf.SectionAt(address - math.MaxUint32); address < in.File.FirstCode || s != nil && s.Flags&abi.SHF_MERGE != 0 {
		return true
	}
	_, hasSymbol := in.symbolsByName()[in.symbolName()]
	return !hasSymbol && in.leavesAddends
}

func (in *inspector) compareVariable(address uint64) {
	index := in.elf.SymbolIndex()
	cover, ok := index.Find(address)
	if !ok || address <= 1 {
		return
	}
	symbol := index.Table.At(cover.Index)
	if symbol.Size == 0 || symbol.Type() != abi.STT_OBJECT {
		return
	}
	if cover.Addr != address && in.symbolName() == index.Table.Name(&symbol) {
		in.fault(symbolMismatch, "it is at %v, and its symbol at %v", in.elf.Address(address), in.elf.Address(cover.Addr))
	} else {
		in.checkSymbolName(&symbol, address)
	}
}

func (c *checker) checkFunctionOverlap(parts [][]claim, out *finding.Collector) {
	eachOverlap(slices.Concat(parts...), func(earlier, later claim) {
		if earlier.Range != later.Range && earlier.die != later.die {
			reporter{c.state(later.die.Unit), out}.about(functionOverlap, later.die, "%v overlaps %v of %v",
				c.span(later.Range), c.span(earlier.Range), mention(earlier.die))
		}
	})
}
