package riscv

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/arch/riscv64/riscv64asm"

	"github.com/elfwright/elfwright/core/isa"
)

// Blank implements isa.Printer.
func (Arch) Blank(code []byte, in isa.Instruction) int64 {
	if in.Use != isa.Destination {
		return 0
	}
	field := [...]uint64{8: 0x1c7c, 11: 0x1ffc, 12: 0xfe000f80, 20: 0xfffff000, 32: 0xfff00000_fffff000}[in.Width]
	for i := range code {
		code[i] &^= byte(field >> (8 * i))
	}
	return 0
}

// Text implements isa.Printer. A compressed instruction is spelled as the one that it stands for.
func (a Arch) Text(code []byte, in isa.Instruction, _ isa.Syntax) string {
	if len(code) == 8 {
		return farBranch(binary.LittleEndian.Uint32(code[4:]))
	}
	if len(code) == 2 {
		h := uint32(binary.LittleEndian.Uint16(code))
		if text := a.compressedGap(h); text != "" {
			return text
		}
	}
	isa.LibraryLock.Lock()
	inst, err := riscv64asm.Decode(code)
	isa.LibraryLock.Unlock()
	if err != nil {
		return ""
	}
	text := riscv64asm.GNUSyntax(inst)
	if in.Use == isa.Destination {
		text = text[:strings.LastIndexAny(text, " ,")+1] + isa.TargetMark
	}
	if len(code) == 4 {
		text += rounding(binary.LittleEndian.Uint32(code))
	}
	return abiNames(text)
}

func farBranch(jalr uint32) string {
	switch link, base := rd(jalr), rs1(jalr); {
	case link == ra:
		return "call " + isa.TargetMark
	case link != zero:
		return "call " + integerNames[link] + "," + isa.TargetMark
	case base == t1:
		return "tail " + isa.TargetMark
	default:
		return "jump " + isa.TargetMark + "," + integerNames[base]
	}
}

// compressedGap spells the compressed instructions of RV32 and of Zcb, which x/arch lacks,
// and one that it gets wrong.
func (a Arch) compressedGap(h uint32) string {
	low, base := h>>2&7+8, integerNames[h>>7&7+8]
	switch kind := h & 0xe003; {
	case a.RV32 && kind == 0x2001:
		return "jal " + isa.TargetMark
	case a.RV32 && kind&0x7fff == 0x6000:
		return fmt.Sprintf("%s %s,%d(%s)", [2]string{"flw", "fsw"}[h>>15], floatNames[low], h>>7&0x38|h>>4&4|h<<1&0x40, base)
	case a.RV32 && kind == 0x6002:
		return fmt.Sprintf("flw %s,%d(sp)", floatNames[rd(h)], h>>7&0x20|h>>2&0x1c|h<<4&0xc0)
	case a.RV32 && kind == 0xe002:
		return fmt.Sprintf("fsw %s,%d(sp)", floatNames[h>>2&31], h>>7&0x3c|h>>1&0xc0)
	case h&0xf003 == 0x7001 && rd(h) != 2: // x/arch gives c.lui's negative numbers twelve bits too many
		return fmt.Sprintf("lui %s,%#x", integerNames[rd(h)], 0xfffe0|h>>2&31)
	case h&0xf403 == 0x8000:
		return fmt.Sprintf("%s %s,%d(%s)", [2]string{"lbu", "sb"}[h>>11&1], integerNames[low], h>>4&2|h>>6&1, base)
	case h&0xfc03 == 0x8400 || h&0xfc43 == 0x8c00:
		return fmt.Sprintf("%s %s,%d(%s)", [3]string{"lhu", "lh", "sh"}[h>>10&2|h>>6&1], integerNames[low], h>>4&2, base)
	case h&0xfc63 == 0x9c41:
		return fmt.Sprintf("mul %s,%s,%s", base, base, integerNames[low])
	case h&0xfc63 == 0x9c61 && h>>2&7 < 6:
		return fmt.Sprintf("%s %s,%s", [6]string{"zext.b", "sext.b", "zext.h", "sext.h", "zext.w", "not"}[h>>2&7], base, base)
	}
	return ""
}

// rounding returns the static rounding mode of a floating-point operation, which x/arch drops.
func rounding(w uint32) string {
	const rounds = 1<<0 | 1<<1 | 1<<2 | 1<<3 | 1<<8 | 1<<11 | 1<<24 | 1<<26
	operation, format, source := w>>27, w>>25&3, w>>20&31
	widensFloat := operation == 8 && (source == 2 || format&1 == 1 && source < format)
	widensWord := operation == 26 && format&1 == 1 && source < 2
	exact := w&0x7f == opFloat && (widensFloat || widensWord)
	if fused := w&0x73 == 0x43; exact && w>>12&7 == 0 || !fused && (w&0x7f != opFloat || rounds>>operation&1 == 0) {
		return ""
	}
	return [8]string{",rne", ",rtz", ",rdn", ",rup", ",rmm"}[w>>12&7]
}

// abiNames renames x/arch's x10 and f10 to the a0 and fa0 that everyone else writes.
func abiNames(text string) string {
	var out strings.Builder
	for text != "" {
		end := strings.IndexAny(text+" ", " ,()")
		word := text[:end]
		if n, err := strconv.ParseUint(word[min(1, end):], 10, 5); err == nil && word[0] == 'x' {
			word = integerNames[n]
		} else if err == nil && word[0] == 'f' {
			word = floatNames[n]
		}
		next := min(end+1, len(text))
		out.WriteString(word + text[end:next])
		text = text[next:]
	}
	return out.String()
}

var integerNames = [32]string{
	"zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
	"a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
}

var floatNames = [32]string{
	"ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
	"fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
}
