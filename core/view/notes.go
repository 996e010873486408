package view

import (
	abi "debug/elf"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Note is an entry of a note section, decoded if its kind is known.
type Note struct {
	Section string `json:"section"`
	Owner   string `json:"owner"`
	Type    string `json:"type"`
	Size    int    `json:"size"`
	Text    string `json:"text"`
}

// shownNoteBytes bounds the dump of a note of unknown kind; core dumps have large ones.
const shownNoteBytes = 32

func describeNote(f *elf.File, n elf.Note) Note {
	note := Note{Section: n.Where, Owner: n.Owner, Type: fmt.Sprintf("%#x", n.Type), Size: len(n.Data)}
	c := cursor.New(n.Where, n.Data, f.Order)
	text := strings.TrimRight(string(n.Data), "\x00")
	switch fmt.Sprintf("%s %#x", n.Owner, n.Type) {
	case "GNU 0x1":
		system := map[uint32]string{0: "Linux", 1: "Hurd", 2: "Solaris", 3: "FreeBSD"}[c.U32()]
		note.Type, note.Text = "ABI tag", fmt.Sprintf("%s %d.%d.%d", system, c.U32(), c.U32(), c.U32())
	case "GNU 0x3":
		note.Type, note.Text = "build id", hex.EncodeToString(n.Data)
	case "GNU 0x4":
		note.Type, note.Text = "gold version", text
	case "GNU 0x5":
		note.Type, note.Text = "properties", describeProperties(f, n)
	case "Go 0x4":
		note.Type, note.Text = "build id", text
	case "FDO 0xcafe1a7e":
		note.Type, note.Text = "package", text
	case "stapsdt 0x3":
		at, _, _ := c.Uint(f.WordSize), c.Uint(f.WordSize), c.Uint(f.WordSize)
		note.Type, note.Text = "probe", strings.TrimSpace(fmt.Sprintf("%s:%s at %#x %s", c.CString(), c.CString(), at, c.CString()))
	default:
		if note.Text = fmt.Sprintf("% x", n.Data[:min(len(n.Data), shownNoteBytes)]); len(n.Data) > shownNoteBytes {
			note.Text += " ..."
		}
	}
	return note
}

func describeProperties(f *elf.File, n elf.Note) string {
	var all []string
	for _, p := range f.Properties(n) {
		var names []string
		switch x86 := f.Machine == abi.EM_X86_64 || f.Machine == abi.EM_386; {
		case x86 && p.Type == elf.PropertyX86Features:
			names = []string{"IBT", "SHSTK"}
		case x86 && p.Type == x86ISANeeded:
			names = x86Levels[:]
		case f.Machine == abi.EM_AARCH64 && p.Type == elf.PropertyAArch64Features:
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
