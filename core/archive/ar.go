package archive

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

const (
	arMagic      = "!<arch>\n"
	thinMagic    = "!<thin>\n"
	arHeaderSize = 60
	// maxPath is PATH_MAX.
	maxPath = 4096
)

// ErrThin is wrapped by the damage of a thin archive that was read without a Locator.
var ErrThin = errors.New("it is a thin archive, which only names its members")

// readAr reads GNU and BSD archives. A thin one stores only its own tables.
func (w *walker) readAr(name string, src source.Source, depth int) {
	w.container.isAr = true
	thin := string(source.Head(src, uint64(len(thinMagic)))) == thinMagic
	var longNames []byte
	for at := uint64(len(arMagic)); at < src.Size(); at += at & 1 {
		field, size, err := readArHeader(src, at)
		if err != nil {
			w.damaged(name, err)
			return
		}
		at += arHeaderSize
		isTable := field == "/" || field == "//" || field == "/SYM64/"
		if thin && !isTable {
			if w.locate == nil {
				w.Damage = append(w.Damage, fmt.Errorf("%s: %w", label(name), ErrThin))
				return
			}
			member, _ := arName(field, longNames, source.Bytes(nil))
			w.visitThin(w.child(name, member), member, depth)
			continue
		}
		if left := src.Size() - at; size > left {
			w.damaged(name, fmt.Errorf("the member at offset %#x has %d bytes, and only %d are left", at-arHeaderSize, size, left))
			size = left
		}
		body := source.Window(src, at, size)
		at += size
		if field == "//" {
			longNames = body.Slice(0, size)
		} else if member, body := arName(field, longNames, body); !isTable && !strings.HasPrefix(member, "__.SYMDEF") {
			w.visit(w.child(name, member), body, depth)
		}
	}
}

func readArHeader(src source.Source, at uint64) (name string, size uint64, err error) {
	if !source.Holds(src, at, arHeaderSize) {
		return "", 0, fmt.Errorf("the member header at offset %#x is cut short: the archive ends at %#x", at, src.Size())
	}
	header := cursor.Borrow(src.Slice(at, arHeaderSize))
	size, err = strconv.ParseUint(strings.TrimSpace(header[48:58]), 10, 64)
	if err != nil || header[58:] != "`\n" {
		return "", 0, fmt.Errorf("the member header at offset %#x ends with %q, not with a size and \"`\\n\"", at, header[48:])
	}
	return strings.Clone(strings.TrimRight(header[:16], " ")), size, nil
}

// arName resolves a header's name field. GNU's "/N" is an offset in the table of
// long names; BSD's "#1/N" is the length of a name that precedes the contents.
func arName(field string, longNames []byte, body source.Source) (string, source.Source) {
	if digits, ok := strings.CutPrefix(field, "#1/"); ok {
		if length, err := strconv.ParseUint(digits, 10, 64); err == nil && length <= min(body.Size(), maxPath) {
			return strings.TrimRight(string(body.Slice(0, length)), "\x00"), source.Window(body, length, body.Size()-length)
		}
	} else if digits, ok := strings.CutPrefix(field, "/"); ok {
		if offset, err := strconv.ParseUint(digits, 10, 64); err == nil && offset < uint64(len(longNames)) {
			rest := longNames[offset:]
			long, _, _ := bytes.Cut(rest[:min(len(rest), maxPath)], []byte("\n"))
			field = string(long)
		}
	}
	return strings.TrimSuffix(field, "/"), body
}

func (w *walker) visitThin(name, path string, depth int) {
	if src, err := w.locate(path); err != nil {
		w.damaged(name, err)
	} else {
		w.visit(name, src, depth)
	}
}
