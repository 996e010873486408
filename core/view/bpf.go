package view

import (
	"fmt"
	"path"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/btf/header"
	"github.com/elfwright/elfwright/core/internal/btf/object"
	"github.com/elfwright/elfwright/core/program"
)

// BPFProgram is a function of a BPF object that the kernel calls. Its section's name gives its type and where it attaches.
type BPFProgram struct {
	Name    string      `json:"name"`
	Section string      `json:"section"`
	Address elf.Address `json:"address"`
	// Instructions counts slots of eight bytes, as the verifier does, without those of subprograms.
	Instructions uint64 `json:"instructions"`
	Prototype    string `json:"prototype,omitempty"`
}

// BPFMap is a map that a BPF object defines, or a section of its global variables.
type BPFMap struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Key and Value are spelled in C, where the definition gives a type and not only a size.
	Key        string `json:"key,omitempty"`
	Value      string `json:"value,omitempty"`
	KeySize    uint32 `json:"keySize"`
	ValueSize  uint32 `json:"valueSize"`
	MaxEntries uint32 `json:"maxEntries"`
	Flags      Hex    `json:"flags"`
	Pinned     bool   `json:"pinned,omitempty"`
}

func describePrograms(o *object.Object) (programs []BPFProgram) {
	const slotSize = 8
	for _, f := range o.Functions {
		if f.IsProgram() {
			described := BPFProgram{f.Name, f.Section.Label, o.File.Address(f.Address), f.Size / slotSize, ""}
			if f.Type != 0 {
				described.Prototype = header.Declaration(o.Table, o.Table.Type(f.Type).Target(), f.Name)
			}
			programs = append(programs, described)
		}
	}
	return programs
}

func describeMaps(o *object.Object) (maps []BPFMap) {
	spell := func(id btf.ID) string {
		if id == 0 {
			return ""
		}
		return header.Declaration(o.Table, id, "")
	}
	for _, m := range o.Maps {
		maps = append(maps, BPFMap{
			m.Name, m.TypeName(), spell(m.Key), spell(m.Value), m.KeySize, m.ValueSize, m.MaxEntries, Hex(m.Flags), m.IsPinned,
		})
	}
	return maps
}

// bpfNotes is what .BTF.ext says of one instruction.
type bpfNotes struct {
	// source is set where a line starts.
	source *SourceLine
	access string
}

func bpfNotesAt(o *object.Object, address uint64) (notes bpfNotes) {
	if line, ok := o.LineAt(address); ok && line.Address == address {
		before, _ := o.LineAt(address - 1)
		isStart := o.FunctionAt(address) == nil || o.FunctionAt(address).Address == address
		if line.Number != 0 && (isStart || before.Number != line.Number || before.File != line.File) {
			notes.source = &SourceLine{File: line.File, Line: line.Number, Text: line.Text}
		}
	}
	if a := o.AccessAt(address); a != nil {
		notes.access = fmt.Sprintf("<%v> %v", a.Kind, a.Access)
	}
	return notes
}

func (row *Instruction) annotateBPF(o *object.Object, address uint64) {
	notes := bpfNotesAt(o, address)
	if row.Access = notes.access; o.HasLines() {
		row.Source = notes.source
	}
}

// annotateBPF puts source lines and CO-RE accesses among the instructions of a BPF function's blocks.
func annotateBPF(p *program.Program, c *CFG, g *flow.Graph) {
	o := p.BPFObject()
	for i := 0; o != nil && i < len(g.Blocks); i++ {
		block, instructions := &c.Blocks[i], g.InstructionsOf(&g.Blocks[i])
		if len(block.WholeLines) != len(instructions) {
			continue // an overlay has added lines of its own
		}
		var lines []string
		var marks []LineMark
		for j, in := range instructions {
			notes := bpfNotesAt(o, in.Address)
			if s := notes.source; s != nil {
				lines = append(lines, fmt.Sprintf("; %s:%d %s", path.Base(s.File), s.Line, s.Text))
				marks = append(marks, LineMark{Remark: true})
			}
			if lines, marks = append(lines, block.WholeLines[j]), append(marks, LineMark{}); notes.access != "" {
				lines, marks = append(lines, "; CO-RE "+notes.access), append(marks, LineMark{Remark: true})
			}
		}
		block.WholeLines, block.Marks = lines, marks
	}
}
