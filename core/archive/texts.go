package archive

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// MaxTexts bounds the text files that are kept from one container, in bytes.
const MaxTexts = 64 << 20

// ReadWithTexts is Read that also fills Contents.Texts.
func ReadWithTexts(src source.Source, budget *work.Budget) (*Contents, error) {
	return (&walker{budget: budget, textRoom: MaxTexts}).read(src)
}

// IsText tells text from binary data by the start of a file. The log of a serial console, or of a machine that was reset, can have
// NUL bytes, so those are accepted among lines that have no other binary data.
func IsText(head []byte) bool {
	if bytes.IndexByte(head, 0) < 0 {
		return len(head) > 0
	}
	isBinary := func(r rune) bool { return r < ' ' && !strings.ContainsRune("\x00\t\n\r\x1b", r) }
	return bytes.IndexByte(head, '\n') >= 0 && !bytes.ContainsFunc(head, isBinary) && 2*bytes.Count(head, []byte{0}) < len(head)
}

func (w *walker) keepText(name string, in io.Reader) {
	data, err := w.readWhole(name, io.LimitReader(in, w.textRoom+1), 0)
	if err != nil {
		w.damaged(name, err)
	}
	if w.textRoom -= int64(len(data)); w.textRoom < 0 {
		w.damaged(name, fmt.Errorf("its text is read only up to the limit for an archive, %d bytes in all", MaxTexts))
	}
	w.Texts = append(w.Texts, Member{Name: name, Source: source.Bytes(data)})
}
