package reloc

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// definition is what one machine's file provides.
type definition struct {
	prefix string
	types  []Type
	// inData redefines types for sections that hold no code.
	inData []Type
	// names lists the types that are known by name alone. "7=X Y" gives X the number 7 and Y 8.
	names string
	// other defines a number that is not in the lists, if it can.
	other func(m *Machine, number uint32) (Type, bool)

	// parts defines the types of which each number is made, on a machine that packs several in one.
	parts *Machine

	relative, authRelative uint32
	// blockBias is subtracted from offsets in a TLS block, so that a signed field reaches more of it.
	blockBias uint64
	// tableBias is how far past the start of a table its base register points, for the same reason. That may be past the image's end.
	tableBias uint64
	// addend finds a RELA entry's addend, on a machine that keeps some of it in the word at the place.
	addend func(r *Relocation, stored int64) (addend int64, known bool)
	// littleCode means that instructions are little-endian whatever the data is.
	littleCode bool
	// composes means that several relocations of one place form a single expression.
	composes bool
	// oftenUnapplied means that common readers skip this machine's debug relocations.
	oftenUnapplied bool
	// pairs means that a distance is written as two relocations of one place.
	pairs bool
	// namesGOT means that an object finds the table through an undefined symbol, which counts as 0.
	namesGOT bool
	// lowHalves holds the fields of the types whose symbol marks another relocation, whose value they complete.
	lowHalves map[uint32]*Field
	// lead finds Field.Lead where it varies, from the code before the place.
	lead func(before []byte, r *Relocation) int64
	// linker is nil where the linkers' changes to code are not known.
	linker *linkerBehaviour
}

// Target is all of a file that its relocation types depend on.
type Target struct {
	Machine  abi.Machine
	WordSize int
	Order    cursor.Order
}

// TargetOf returns a file's target.
func TargetOf(h *elf.Header) Target { return Target{h.Machine, h.WordSize, h.Order} }

func definitionOf(target Target) definition {
	switch target.Machine {
	case abi.EM_X86_64:
		return x64()
	case abi.EM_386:
		return i386()
	case abi.EM_AARCH64:
		return aarch64(target)
	case abi.EM_ARM:
		return arm()
	case abi.EM_PPC64:
		return ppc64()
	case abi.EM_PPC:
		return ppc32()
	case abi.EM_RISCV:
		return riscv()
	case abi.EM_LOONGARCH:
		return loongarch()
	case abi.EM_S390:
		return s390()
	case abi.EM_MIPS:
		return mips(target)
	case abi.EM_BPF:
		return bpf()
	case abi.EM_SPARC, abi.EM_SPARC32PLUS, abi.EM_SPARCV9:
		return sparc()
	case abi.EM_AMDGPU:
		return amdgpu()
	case abi.EM_AVR:
		return avr()
	case abi.EM_MSP430:
		return msp430()
	case abi.EM_QDSP6:
		return hexagon()
	case abi.EM_68K:
		return m68k()
	case abi.EM_SH:
		return superH()
	case abi.EM_PARISC:
		return paRISC()
	case abi.EM_ARC_COMPACT, abi.EM_ARC_COMPACT2:
		return arc()
	}
	return definition{types: []Type{{0, "R_NONE", marker, nil}}}
}

// Machine is the relocation types of one target.
type Machine struct {
	definition
	order    cursor.Order
	wordSize int

	forCode, forData []*Type
	others           sync.Map // number to *Type
}

// NewMachine returns the types for a target. An unknown machine has only type 0.
func NewMachine(target Target) *Machine { return newMachine(definitionOf(target), target) }

func newMachine(d definition, target Target) *Machine {
	m := &Machine{definition: d, order: target.Order, wordSize: target.WordSize}
	var number uint64
	for name := range strings.FieldsSeq(m.names) {
		if digits, rest, numbered := strings.Cut(name, "="); numbered {
			number, _ = strconv.ParseUint(digits, 10, 32)
			name = rest
		}
		m.define(&m.forCode, Type{Number: uint32(number), Name: name})
		number++
	}
	for _, t := range m.types {
		m.define(&m.forCode, t)
	}
	m.forData = append(m.forData, m.forCode...)
	for _, t := range m.inData {
		m.define(&m.forData, t)
	}
	return m
}

func (m *Machine) define(table *[]*Type, t Type) {
	if !strings.HasPrefix(t.Name, "R_") {
		t.Name = m.prefix + t.Name
	}
	if t.Field == addressWord && m.wordSize == 4 {
		t.Field = word32
	} else if t.Field == addressWord {
		t.Field = word64
	}
	for len(*table) <= int(t.Number) {
		*table = append(*table, nil)
	}
	(*table)[t.Number] = &t
}

// Type returns the definition of a type number as it is used in code, or in data.
func (m *Machine) Type(number uint32, inCode bool) *Type {
	table := m.forData
	if inCode {
		table = m.forCode
	}
	if int(number) < len(table) && table[number] != nil {
		return table[number]
	}
	if t, ok := m.others.Load(number); ok {
		return t.(*Type)
	}
	t := Type{Number: number, Name: fmt.Sprintf("%s%d", unknownPrefix, number)}
	if m.other != nil {
		if defined, ok := m.other(m, number); ok {
			t = defined
		}
	}
	stored, _ := m.others.LoadOrStore(number, &t)
	return stored.(*Type)
}

const unknownPrefix = "unknown:"

// IsKnown reports whether the machine has a type of this number.
func (t *Type) IsKnown() bool { return !strings.Contains(t.Name, unknownPrefix) }

// Composes reports whether several relocations of one place may form a single expression.
func (m *Machine) Composes() bool { return m.composes }

// TableBias is how far past the start of its table a TOC or global pointer lies.
func (m *Machine) TableBias() uint64 { return m.tableBias }

// KnowsEveryType reports whether a type that we do not know is in no ABI of this machine.
func (m *Machine) KnowsEveryType() bool { return m.linker != nil }

// IsOftenUnapplied reports whether common readers skip this machine's debug relocations.
func (m *Machine) IsOftenUnapplied() bool { return m.oftenUnapplied }

// ParseTypes reads a list of type names, with or without their prefix, or numbers.
func (m *Machine) ParseTypes(list string) (numbers []uint32, err error) {
	if m.parts != nil {
		return m.parts.ParseTypes(list)
	}
	for typed := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		number := int64(slices.IndexFunc(m.forCode, func(t *Type) bool {
			return t != nil && (strings.EqualFold(t.Name, typed) || strings.EqualFold(t.Name, m.prefix+typed))
		}))
		if number < 0 {
			if number, err = strconv.ParseInt(strings.TrimPrefix(typed, unknownPrefix), 0, 33); err != nil {
				return nil, fmt.Errorf("this file's machine has no relocation type %q; counting the relocations lists those in use", typed)
			}
		}
		numbers = append(numbers, uint32(number))
	}
	return numbers, nil
}

// hasType reports whether an entry's type, or any of the three in a MIPS64 entry, is among some numbers.
func (m *Machine) hasType(number uint32, among []uint32) bool {
	if m.parts == nil {
		return slices.Contains(among, number)
	}
	return slices.Contains(among, number&0xff) || slices.Contains(among, number>>8&0xff) || slices.Contains(among, number>>16&0xff)
}
