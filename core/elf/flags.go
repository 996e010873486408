package elf

import (
	abi "debug/elf"
	"fmt"
	"slices"
)

// flagName names a value of one field of e_flags. An empty name is for a value that is not worth a word.
type flagName struct {
	mask, value uint32
	name        string
}

func flagBit(mask uint32, name string) flagName { return flagName{mask, mask, name} }

// flagField names the values of a field from 0 on.
func flagField(mask uint32, names ...string) (all []flagName) {
	for i, name := range names {
		if name != "" || i == 0 {
			all = append(all, flagName{mask, uint32(i) * (mask & -mask), name})
		}
	}
	return all
}

// flagNames follows each machine's ABI supplement, and readelf's words where it has any.
func (h *Header) flagNames() []flagName {
	switch h.Machine {
	case abi.EM_ARM:
		const version = 0xff000000
		names := flagField(version, "GNU EABI", "Version1 EABI", "Version2 EABI", "Version3 EABI", "Version4 EABI", "Version5 EABI")
		if h.Flags&version == 5<<24 {
			names = append(names, flagBit(0x200, "soft-float ABI"), flagBit(0x400, "hard-float ABI"))
		}
		if h.Flags&version >= 4<<24 {
			names = append(names, flagBit(0x400000, "LE8"), flagBit(0x800000, "BE8"))
		}
		return names
	case abi.EM_RISCV:
		return slices.Concat(
			[]flagName{flagBit(1, "RVC"), flagBit(8, "RVE"), flagBit(0x10, "TSO")},
			flagField(6, "soft-float ABI", "single-float ABI", "double-float ABI", "quad-float ABI"))
	case abi.EM_MIPS:
		return slices.Concat(
			[]flagName{
				flagBit(1, "noreorder"), flagBit(2, "pic"), flagBit(4, "cpic"), flagBit(8, "xgot"), flagBit(0x20, "abi2"),
				flagBit(0x100, "32bitmode"), flagBit(0x400, "nan2008"), flagBit(0x200, "fp64"),
			},
			flagField(0xf000, "", "o32", "o64", "eabi32", "eabi64"),
			[]flagName{flagBit(0x8000000, "mdmx"), flagBit(0x4000000, "mips16"), flagBit(0x2000000, "micromips")},
			flagField(0xf0000000, "mips1", "mips2", "mips3", "mips4", "mips5", "mips32", "mips64", "mips32r2", "mips64r2", "mips32r6",
				"mips64r6"))
	case abi.EM_PPC64:
		return flagField(3, "", "abiv1", "abiv2")
	case abi.EM_PPC:
		return []flagName{flagBit(0x80000000, "emb"), flagBit(0x10000, "relocatable"), flagBit(0x8000, "relocatable-lib")}
	case abi.EM_LOONGARCH:
		return slices.Concat(flagField(7, "", "SOFT-FLOAT", "SINGLE-FLOAT", "DOUBLE-FLOAT"), flagField(0xc0, "OBJ-v0", "OBJ-v1"))
	case abi.EM_S390:
		return []flagName{flagBit(1, "highgprs")}
	case abi.EM_SPARCV9:
		return slices.Concat(
			[]flagName{flagBit(0x200, "ultrasparcI"), flagBit(0x400, "halr1"), flagBit(0x800, "ultrasparcIII")},
			flagField(3, "tso", "pso", "rmo"))
	case abi.EM_AVR:
		return []flagName{{0x7f, h.Flags & 0x7f, fmt.Sprintf("avr:%d", h.Flags&0x7f)}, flagBit(0x80, "link-relax")}
	}
	return nil
}

// FlagNames says what e_flags means on the file's machine. Bits without a name are given as a number.
func (h *Header) FlagNames() (names []string) {
	unnamed := h.Flags
	for _, flag := range h.flagNames() {
		if h.Flags&flag.mask == flag.value && flag.name != "" {
			names, unnamed = append(names, flag.name), unnamed&^flag.mask
		}
	}
	if unnamed != 0 {
		names = append(names, fmt.Sprintf("not decoded: %#x", unnamed))
	}
	return names
}
