package elf

import (
	abi "debug/elf"
	"encoding/hex"
	"fmt"
	"math/bits"
	"strings"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// shownNoteBytes bounds the dump of a note of unknown kind; core dumps have large ones.
const shownNoteBytes = 32

// DescribeNote names a note's type and spells its contents. A note of an unknown type is given in hexadecimal.
func (f *File) DescribeNote(n Note) (kind, contents string) {
	c := cursor.New(n.Where, n.Data, f.Order)
	text := strings.TrimRight(string(n.Data), "\x00")
	switch fmt.Sprintf("%s %#x", n.Owner, n.Type) {
	case "GNU 0x1":
		system := map[uint32]string{0: "Linux", 1: "Hurd", 2: "Solaris", 3: "FreeBSD"}[c.U32()]
		return "ABI tag", fmt.Sprintf("%s %d.%d.%d", system, c.U32(), c.U32(), c.U32())
	case "GNU 0x3":
		return "build id", hex.EncodeToString(n.Data)
	case "GNU 0x4":
		return "gold version", text
	case "GNU 0x5":
		return "properties", f.describeProperties(n)
	case "Go 0x4":
		return "build id", text
	case "FDO 0xcafe1a7e":
		return "package", text
	case "stapsdt 0x3":
		at, _, _ := c.Uint(f.WordSize), c.Uint(f.WordSize), c.Uint(f.WordSize)
		return "probe", strings.TrimSpace(fmt.Sprintf("%s:%s at %#x %s", c.CString(), c.CString(), at, c.CString()))
	}
	if contents = fmt.Sprintf("% x", n.Data[:min(len(n.Data), shownNoteBytes)]); len(n.Data) > shownNoteBytes {
		contents += " ..."
	}
	return fmt.Sprintf("%#x", n.Type), contents
}

func (f *File) describeProperties(n Note) string {
	var all []string
	for _, p := range f.Properties(n) {
		var names []string
		switch x86 := f.Machine == abi.EM_X86_64 || f.Machine == abi.EM_386; {
		case x86 && p.Type == PropertyX86Features:
			names = []string{"IBT", "SHSTK"}
		case x86 && p.Type == x86ISANeeded:
			names = x86Levels[:]
		case f.Machine == abi.EM_AARCH64 && p.Type == PropertyAArch64Features:
			names = []string{"BTI", "PAC", "GCS"}
		}
		for bit, name := range names {
			if p.Value>>bit&1 != 0 {
				all = append(all, name)
			}
		}
		if p.Value>>len(names) != 0 || p.Value == 0 {
			all = append(all, fmt.Sprintf("%#x=%#x", p.Type, p.Value))
		}
	}
	return strings.Join(all, ", ")
}

// x86Levels names the bits of the property GNU_PROPERTY_X86_ISA_1_NEEDED.
var x86Levels = [...]string{"x86-64-baseline", "x86-64-v2", "x86-64-v3", "x86-64-v4"}

const x86ISANeeded = 0xc0008002

// ISALevel returns the level of the instruction set that the file declares, as in "x86-64-v3", or "".
func (f *File) ISALevel() string {
	level, isX86 := bits.Len32(f.Property(x86ISANeeded)), f.Machine == abi.EM_X86_64 || f.Machine == abi.EM_386
	if !isX86 || level == 0 || level > len(x86Levels) {
		return ""
	}
	return x86Levels[level-1]
}
