package archive

import (
	"bufio"
	"errors"
	"io"

	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// SelectorHead is how much of a file's start a Selector is shown.
const SelectorHead = 64 << 10

// Selector chooses among the files that are neither ELF files nor containers. The name is empty for one that is merely compressed.
type Selector func(name string, head []byte) bool

// ReadSelected is Read that also fills Contents.Selected.
func ReadSelected(src source.Source, budget *work.Budget, selects Selector) (*Contents, error) {
	return (&walker{budget: budget, selects: selects}).read(src)
}

func (w *walker) keepIfSelected(name string, stream io.Reader, size uint64) {
	in := bufio.NewReaderSize(stream, SelectorHead)
	head, err := in.Peek(SelectorHead)
	if err != nil && !errors.Is(err, io.EOF) {
		w.damaged(name, err)
		return
	} else if !w.selects(name, head) {
		return
	}
	data, err := w.readWhole(name, in, size)
	if err != nil {
		w.damaged(name, err)
	}
	w.Selected = append(w.Selected, Member{Name: name, Source: source.Bytes(data)})
}
