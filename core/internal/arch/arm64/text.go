package arm64

import (
	"encoding/binary"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/elfwright/elfwright/core/isa"
)

// Blank implements isa.Printer.
func (a Arch) Blank(code []byte, in isa.Instruction) int64 {
	if in.Use != isa.NoField {
		(wordAt(code) &^ a.fieldBits(code)).append(code[:0])
	}
	return 0
}

// Text implements isa.Printer.
func (Arch) Text(code []byte, _ isa.Instruction, _ isa.Syntax) string {
	const scalarFloat, half = 0x1e000000, 3 << 22
	w := binary.LittleEndian.Uint32(code)
	if text := fromGaps(w); text != "" {
		return text
	}
	text := fromLibrary(w)
	if text == "" && w&(0x5e000000|half) == scalarFloat|half {
		// x/arch has no half precision, which differs from single only in its registers.
		return strings.ReplaceAll(fromLibrary(w&^half), " s", " h")
	}
	if w&0xffd00000 == 0xd5100000 { // MRS, MSR
		for _, names := range &systemRegisters {
			text = strings.Replace(text, names[0], names[1], 1)
		}
	}
	return text
}

func fromLibrary(w uint32) string {
	isa.LibraryLock.Lock()
	inst, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, w))
	isa.LibraryLock.Unlock()
	if err != nil {
		return ""
	}
	text := strings.Replace(strings.TrimSpace(arm64asm.GNUSyntax(inst)), ".+0x0", isa.TargetMark, 1)
	return strings.ReplaceAll(strings.ReplaceAll(text, ", ", ","), ",", ", ")
}
