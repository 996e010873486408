package report

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/elfwright/elfwright/core/elf"
)

// appendText adds text from a file so that a terminal shows it and does not
// obey it: control characters, direction marks and invalid bytes become escapes.
func appendText(b []byte, text string) []byte {
	if isPlain(text) {
		return append(b, text...)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case size == 1 && (r < ' ' || r > '~'):
			b = fmt.Appendf(b, `\x%02x`, text[0])
		case !unicode.IsGraphic(r):
			quoted := strconv.QuoteRuneToASCII(r)
			b = append(b, quoted[1:len(quoted)-1]...)
		default:
			b = append(b, text[:size]...)
		}
		text = text[size:]
	}
	return b
}

// Text is appendText for one string.
func Text(text string) string {
	if isPlain(text) {
		return text
	}
	return string(appendText(nil, text))
}

// The lowest and the highest bit of each byte of a word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// isPlain reports whether text is all printable ASCII. It tests eight bytes at
// a time, since listing cc1's relocations passes 600 MB of names through it.
func isPlain(text string) bool {
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	if len(data) < 8 {
		for _, c := range data {
			if c < ' ' || c > '~' {
				return false
			}
		}
		return true
	}
	// A high bit is set by a byte below 0x20 or above 0x7e.
	word := binary.LittleEndian.Uint64(data[len(data)-8:])
	marks := (word - ' '*ones) | (word + ones) | word
	for ; len(data) >= 8; data = data[8:] {
		word = binary.LittleEndian.Uint64(data)
		marks |= (word - ' '*ones) | (word + ones) | word
	}
	return marks&highs == 0
}

// Appendf is fmt.Appendf with every argument that is text escaped, so that a
// name from a file cannot reach a terminal unescaped by oversight.
func Appendf(b []byte, format string, args ...any) []byte {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i] = Text(arg)
		case error:
			args[i] = Text(arg.Error())
		case fmt.Stringer:
			args[i] = Text(arg.String())
		}
	}
	return fmt.Appendf(b, format, args...)
}

// escapedName escapes a name once for all the neighbouring rows that share it.
type escapedName struct {
	escape        func(string) string
	name, escaped string
}

func (e *escapedName) of(name string) string {
	if !isSameString(name, e.name) {
		e.name, e.escaped = name, e.escape(name)
	}
	return e.escaped
}

// isSameString finds a repeated name by its address, since names borrow the file's bytes.
func isSameString(a, b string) bool {
	return len(a) == len(b) && unsafe.StringData(a) == unsafe.StringData(b)
}

func (e *escapedName) append(b []byte, l *elf.Location) []byte {
	if b = append(b, e.of(l.Name)...); l.Offset != 0 {
		return appendOffset(b, l.Offset)
	}
	return b
}

func (e *escapedName) appendAddress(b []byte, a elf.Address) []byte {
	if a.Section == nil {
		return appendAddressIn(b, "", a)
	}
	return appendAddressIn(b, e.of(a.Section.Label), a)
}
