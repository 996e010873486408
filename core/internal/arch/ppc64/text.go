package ppc64

import (
	"fmt"
	"strings"

	"golang.org/x/arch/ppc64/ppc64asm"

	"github.com/elfwright/elfwright/core/isa"
)

// Blank implements isa.Printer.
func (a Arch) Blank(code []byte, in isa.Instruction) int64 {
	if in.Use == isa.Destination {
		a.Order.PutUint32(code, a.Order.Uint32(code)&^((1<<in.Width-1)<<in.Position))
	}
	return 0
}

// Text implements isa.Printer.
func (a Arch) Text(code []byte, in isa.Instruction, _ isa.Syntax) string {
	if text := fromGaps(a.Order.Uint32(code)); text != "" {
		return text
	}
	isa.LibraryLock.Lock()
	inst, err := ppc64asm.Decode(code, a.Order)
	isa.LibraryLock.Unlock()
	if err != nil || inst.Op == 0 {
		return ""
	}
	text := ppc64asm.GNUSyntax(inst, 0)
	if in.Use == isa.Destination {
		return text[:strings.LastIndexAny(text, " ,")+1] + isa.TargetMark
	}
	return text
}

// fromGaps spells what x/arch lacks or misspells, and the short names that everyone uses.
func fromGaps(w uint32) string {
	s, a, b, record := w>>21&31, w>>16&31, w>>11&31, [2]string{"", "."}[w&1]
	switch {
	case w == 0: // padding, or the start of a traceback table
		return ".long 0"
	case w == readPC:
		return "bcl 20,31,.+4"
	case w == attention:
		return "attn"
	case w == 0x7fe00008:
		return "trap"
	case w&0xfc0007fe == 0x7c000378 && s == b:
		return fmt.Sprintf("mr%s r%d,r%d", record, a, s)
	case w&0xfc0007fe == 0x7c0000f8 && s == b:
		return fmt.Sprintf("not%s r%d,r%d", record, a, s)
	case w&0xfc000018 == 0x78000000:
		return shift(w, record, fmt.Sprintf("r%d,r%d", a, s))
	case w&0xfc0007fe == 0xfc00058e:
		return fmt.Sprintf("mtfsf%s %d,f%d,%d,%d", record, w>>17&0xff, b, w>>25&1, w>>16&1)
	case w&0xffdfffff == 0x7c00051d:
		return fmt.Sprintf("tbegin. %d", s)
	case w&0xfdffffff == 0x7c00055d:
		return fmt.Sprintf("tend. %d", s>>4)
	case w&0xffe0ffff == 0x7c00071d:
		return fmt.Sprintf("tabort. r%d", a)
	}
	return ""
}

// shift names an rldicl or rldicr that only shifts or only clears.
func shift(w uint32, record, registers string) string {
	count, bound := w>>11&31|w<<4&32, w>>6&31|w&32
	switch left := w&4 != 0; {
	case left && count+bound == 63:
		return fmt.Sprintf("sldi%s %s,%d", record, registers, count)
	case !left && count+bound == 64:
		return fmt.Sprintf("srdi%s %s,%d", record, registers, bound)
	case !left && count == 0:
		return fmt.Sprintf("clrldi%s %s,%d", record, registers, bound)
	}
	return ""
}
