package report

import (
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/view"
)

// Info prints the header, segments, sections, dynamic table and notes.
func Info(out Output, info *view.Info) {
	order := "little-endian"
	if info.BigEndian {
		order = "big-endian"
	}
	if info.Kind == elf.RawBTF {
		out.Put(aligned(Appendf(nil, "File:\t%s, %d bytes\nKind:\t%s, %s, without an ELF header\n", info.Name, info.Size, info.Kind,
			order)))
		return
	}
	flags := strings.Join(append([]string{info.Flags.String()}, info.FlagNames...), ", ")
	b := Appendf(nil, "File:\t%s, %d bytes\nKind:\t%s (%s)\nMachine:\t%s, %d-bit, %s\nOS ABI:\t%s\nFlags:\t%s\nEntry:\t%s\n",
		info.Name, info.Size, info.Kind, info.Type, info.Machine, info.Bits, order, info.OSABI, flags, info.Entry)
	for _, line := range [][2]string{{"Interpreter", info.Interpreter}, {"Build id", info.BuildID},
		{"Made by", strings.Join(info.Producers, "; ")}} {
		if line[1] != "" {
			b = Appendf(b, "%s:\t%s\n", line[0], line[1])
		}
	}
	b = appendRequirements(b, &info.Needs)
	b = appendTable(b, "Segments", "Nr\tType\tFlags\tOffset\tAddress\tIn file\tIn memory\tAlign\tSections", info.Segments,
		func(b []byte, s *view.Segment) []byte {
			return Appendf(b, "%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", s.Index, s.Type, s.Flags, s.Offset, s.Address, s.FileSize, s.MemorySize,
				s.Align, strings.Join(s.Sections, " "))
		})
	b = appendTable(b, "Sections", "Nr\tType\tFlags\tAddress\tOffset\tSize\tEntry\tLink\tInfo\tAlign\tName", info.Sections,
		func(b []byte, s *view.Section) []byte {
			b = Appendf(b, "%d\t%s\t%s\t%s\t%s\t%s\t%d\t%d\t%d\t%d\t%s", s.Index, s.Type, s.Flags, s.Address, s.Offset, s.Size, s.EntrySize,
				s.Link, s.Info, s.Align, s.Name)
			if s.Expanded != 0 {
				b = Appendf(b, " (expands to %s)", s.Expanded)
			}
			return b
		})
	b = appendTable(b, "Dynamic table", "Tag\tValue", info.Dynamic, func(b []byte, e *view.DynamicEntry) []byte {
		return Appendf(b, "%s\t%s\t%s", e.Tag, e.Value, e.Text)
	})
	b = appendTable(b, "Notes", "Section\tOwner\tType\tContents", info.Notes, func(b []byte, n *view.Note) []byte {
		return Appendf(b, "%s\t%s\t%s\t%s", n.Section, n.Owner, n.Type, n.Text)
	})
	out.Put(aligned(appendNeeds(b, &info.Needs)))
}

func appendTable[Row any](b []byte, title, heading string, rows []Row, appendRow Printer[Row]) []byte {
	if len(rows) == 0 {
		return Appendf(b, "\n%s: none\n", title)
	}
	b = append(append(Appendf(b, "\n%s:\n  ", title), heading...), '\n')
	for i := range rows {
		b = append(appendRow(append(b, "  "...), &rows[i]), '\n')
	}
	return b
}
