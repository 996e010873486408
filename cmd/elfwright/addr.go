package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
)

// addrExtras reads the addresses from standard input when there are no arguments.
type addrExtras struct{}

var errBadAddress = errors.New("some addresses could not be understood; the answers say why")

func (*addrExtras) adapt(q *query, b *program.Bundle, c *console) (err error) {
	switch request := q.request.(*view.AddrRequest); {
	case len(request.Addresses) > 0:
		err = q.answer(b, c)
	case q.input.File == "-":
		return errors.New("standard input holds the file, so give the addresses as arguments")
	default:
		err = answerLines(q, b, c, request)
	}
	if errors.Is(err, errFound) {
		return errBadAddress
	}
	return err
}

// maxLine is also the size of a batch of lines.
const maxLine = 1 << 20

// answerLines answers whatever lines have arrived before it waits for more: a
// file of addresses is shared among the threads, and a coprocess is never left waiting.
func answerLines(q *query, b *program.Bundle, c *console, request *view.AddrRequest) (found error) {
	lines := bufio.NewScanner(c.in)
	lines.Buffer(make([]byte, maxLine), maxLine)
	lines.Split(scanWholeLines)
	oneDocument := report.Format(*q.destination) == report.JSON
	for lines.Scan() {
		request.Addresses = append(request.Addresses, strings.FieldsFunc(lines.Text(), isAddressSeparator)...)
		if oneDocument {
			continue
		}
		if err := q.answer(b, c); errors.Is(err, errFound) {
			found = err
		} else if err != nil {
			return err
		}
		request.Addresses = request.Addresses[:0]
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("a line of standard input is longer than the limit, %d bytes", maxLine)
	} else if err != nil {
		return err
	} else if oneDocument {
		return q.answer(b, c)
	}
	return found
}

func isAddressSeparator(r rune) bool { return strings.ContainsRune(" \t\r\n,\u00a0\ufeff", r) }

// scanWholeLines makes one token of all the complete lines at hand.
func scanWholeLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if bytes.IndexByte(data, 0) >= 0 {
		return 0, nil, errors.New("standard input holds a NUL byte: it is binary or UTF-16, and must be plain text")
	}
	if advance = bytes.LastIndexAny(data, "\r\n") + 1; atEOF {
		advance = len(data)
	}
	if advance == 0 {
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}
