// Package disasm turns code into rows of text.
package disasm

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/isa"
)

// maxRemembered bounds a Speller's memory, at about 10 MB. It then starts afresh.
const maxRemembered = 1 << 16

// Comment parts an instruction from the address that it refers to.
const Comment = "  # "

// Speller writes instructions. It remembers their texts, since nine in ten of a program's
// instructions repeat an earlier one but for where they point. It serves one thread.
type Speller struct {
	printer isa.Printer
	syntax  isa.Syntax
	known   map[blanked]template
	key     blanked // kept here, as a local one would escape to the heap
}

// blanked is an instruction without its PC-relative field. Zeros follow it.
type blanked [16]byte

// template is a text, cut at its mark if it has one.
type template struct {
	text string
	cut  int32
	mark byte
}

// NewSpeller returns a Speller for one instruction set.
func NewSpeller(printer isa.Printer, syntax isa.Syntax) *Speller {
	return &Speller{printer: printer, syntax: syntax, known: map[blanked]template{}}
}

// Append writes the instruction that code starts with, or its bytes if its text is not known.
// distance is the value of its PC-relative field. appendTarget is called to write the address
// which that names, as an operand or else in a comment.
func (s *Speller) Append(buf, code []byte, in isa.Instruction, distance int64, appendTarget func([]byte) []byte) []byte {
	t := s.template(code[:in.Len], in)
	if t.text == "" {
		return AppendBytes(buf, code[:in.Len])
	}
	buf = append(buf, t.text[:t.cut]...)
	switch t.mark {
	case isa.TargetMark[0]:
		return append(appendTarget(buf), t.text[t.cut+1:]...)
	case isa.DistanceMark[0]:
		if distance < 0 {
			buf, distance = append(bytes.TrimSuffix(buf, []byte("+")), '-'), -distance
		}
		buf = append(strconv.AppendUint(append(buf, "0x"...), uint64(distance), 16), t.text[t.cut+1:]...)
	}
	if in.Use == isa.Address || in.Use == isa.Memory {
		buf = appendTarget(append(buf, Comment...))
	}
	return buf
}

func (s *Speller) template(code []byte, in isa.Instruction) template {
	if in.Flow == isa.Invalid {
		return template{}
	}
	s.key = blanked{}
	code = s.key[:copy(s.key[:], code)]
	if in.Use != isa.NoField {
		s.printer.Blank(code, in)
	}
	t, ok := s.known[s.key]
	if !ok {
		if len(s.known) == maxRemembered {
			clear(s.known)
		}
		t = newTemplate(s.printer.Text(code, in, s.syntax))
		s.known[s.key] = t
	}
	return t
}

func newTemplate(text string) template {
	if cut := strings.IndexAny(text, isa.TargetMark+isa.DistanceMark); cut >= 0 {
		return template{text, int32(cut), text[cut]}
	}
	return template{text: text, cut: int32(len(text))}
}

// AppendBytes writes bytes that are not an instruction, as an assembler would take them.
func AppendBytes(buf, data []byte) []byte {
	const digits = "0123456789abcdef"
	buf = append(buf, ".byte "...)
	for _, b := range data {
		buf = append(buf, '0', 'x', digits[b>>4], digits[b&15], ',')
	}
	return buf[:len(buf)-1]
}
