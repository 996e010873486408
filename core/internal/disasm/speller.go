// Package disasm turns code into rows of text.
package disasm

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/isa"
)

// memoryBits sizes a Speller's cache of texts, which takes 5 MB when it is full.
const memoryBits = 16

// comment separates an instruction from the address that it refers to.
const comment = "  # "

// Speller writes instructions. It remembers their texts, since nineteen in twenty of a program's
// instructions repeat an earlier one but for a displacement. It serves one thread.
type Speller struct {
	printer isa.Printer
	syntax  isa.Syntax
	// places finds a text by the hash of its instruction. An entry is 1 more than an index in known, or 0.
	places [2 << memoryBits]uint32
	known  []template
	// scratch starts with the instruction that is being written. The rest gives a decoder room to read ahead.
	scratch [2 * longestInstruction]byte
}

// blanked is an instruction without its displacement. Zeros follow it.
type blanked struct{ low, high uint64 }

const longestInstruction = 16

// copyOf takes an instruction from the start of code into scratch.
func (s *Speller) copyOf(code []byte, length uint8) []byte {
	if clear(s.scratch[:longestInstruction]); len(code) < 8 || length > 8 {
		return s.scratch[:copy(s.scratch[:], code[:length])]
	}
	binary.LittleEndian.PutUint64(s.scratch[:], binary.LittleEndian.Uint64(code)&(1<<(8*length)-1)) // spares a call
	return s.scratch[:length]
}

// template is a text, cut at its mark if it has one.
type template struct {
	key  blanked
	text string
	cut  int32
	mark byte
}

// NewSpeller returns a Speller for one instruction set.
func NewSpeller(printer isa.Printer, syntax isa.Syntax) *Speller {
	return &Speller{printer: printer, syntax: syntax}
}

// Append writes the instruction that code starts with, or its bytes if its text is not known.
// distance is the value of its PC-relative field. appendTarget is called to write the address
// which that names, as an operand or else in a comment.
func (s *Speller) Append(buf, code []byte, in isa.Instruction, distance int64, appendTarget func([]byte) []byte) []byte {
	if in.Flow == isa.Invalid {
		return appendBytes(buf, code[:in.Len])
	}
	key := s.copyOf(code, in.Len)
	if displacement := s.printer.Blank(key, in); in.Use == isa.NoField {
		distance = displacement
	}
	t := s.template(key, in)
	if t.text == "" {
		return appendBytes(buf, code[:in.Len])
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
		buf = appendTarget(append(buf, comment...))
	}
	return buf
}

// template returns the text of the instruction in scratch, which is code.
func (s *Speller) template(code []byte, in isa.Instruction) *template {
	const odd = 0x9e3779b97f4a7c15
	if len(s.known) == 1<<memoryBits {
		s.known = s.known[:0]
		clear(s.places[:])
	}
	key := blanked{binary.LittleEndian.Uint64(s.scratch[:]), binary.LittleEndian.Uint64(s.scratch[8:])}
	hash := (key.low ^ key.high*odd) * odd
	at := hash >> (63 - memoryBits)
	for tries := 0; s.places[at] != 0 && tries < maxTries; tries, at = tries+1, (at+1)%uint64(len(s.places)) {
		if t := &s.known[s.places[at]-1]; t.key == key {
			return t
		}
	}
	t := template{key: key, text: s.printer.Text(code, in, s.syntax)}
	if t.cut = int32(strings.IndexAny(t.text, isa.TargetMark+isa.DistanceMark)); t.cut >= 0 {
		t.mark = t.text[t.cut]
	} else {
		t.cut = int32(len(t.text))
	}
	s.known = append(s.known, t)
	s.places[at] = uint32(len(s.known))
	return &s.known[len(s.known)-1]
}

// maxTries bounds the probes in the hash table. After that many collisions, the new text replaces the last entry that was probed.
const maxTries = 16

// appendBytes writes bytes that are not an instruction, as an assembler would take them.
func appendBytes(buf, data []byte) []byte {
	const digits = "0123456789abcdef"
	buf = append(buf, ".byte "...)
	for _, b := range data {
		buf = append(buf, '0', 'x', digits[b>>4], digits[b&15], ',')
	}
	return buf[:len(buf)-1]
}
