// Package view holds the requests that can be made of a program, and their
// typed replies. A request's tags make its JSON fields and its command-line options.
//
// A function that answers a request starts with work.Catch, so a spent memory budget or a failed read is its error.
package view

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/work"
)

// Page chooses part of a list.
type Page struct {
	Offset uint `json:"offset,omitempty" placeholder:"N" help:"Skip this many rows."`
	Limit  uint `json:"limit,omitempty" placeholder:"N" help:"Show at most this many rows; 0 shows all."`
}

// Naming chooses how symbols are spelt.
type Naming struct {
	Demangle bool `json:"demangle,omitempty" short:"C" help:"Demangle C++ and Rust names."`
}

// spell returns a name as the request wants it.
func (n Naming) spell(name string) string {
	if n.Demangle {
		return elf.Demangle(name)
	}
	return name
}

// containing tests whether a name holds some text, as it is stored or as it is spelt. It demangles only the names that may.
func (n Naming) containing(text string) func(name string) bool {
	if !n.Demangle {
		return func(name string) bool { return strings.Contains(name, text) }
	}
	return elf.NewNameSearch(text).Contains
}

// Problems lists what kept a reply from being whole. The command line prints them to standard error.
type Problems struct {
	Problems []string `json:"problems,omitempty"`
}

// maxProblems keeps a file in which everything is damaged from burying the reply.
const maxProblems = 20

// Note records each error that is not nil.
func (p *Problems) Note(errs ...error) {
	for _, err := range errs {
		switch {
		case err == nil || len(p.Problems) > maxProblems || slices.Contains(p.Problems, err.Error()):
		case len(p.Problems) == maxProblems:
			p.Problems = append(p.Problems, "there are more problems: `check` counts them all")
		default:
			p.Problems = append(p.Problems, err.Error())
		}
	}
}

// Notef records a message.
func (p *Problems) Notef(format string, args ...any) { p.Note(fmt.Errorf(format, args...)) }

// Messages returns what was recorded.
func (p *Problems) Messages() []string { return p.Problems }

// List is a page of a list whose rows are made only as they are written.
type List[Row any] struct {
	// Total counts the rows of the whole list, after any filter.
	Total  int       `json:"total"`
	Offset int       `json:"offset"`
	Rows   Rows[Row] `json:"rows"`
	Problems
}

// Each calls yield with each row of the page, in order. A row is valid only until yield returns.
func (l *List[Row]) Each(yield func(*Row)) (err error) {
	defer work.Catch(&err)()
	l.Rows.Each(l.Rows.From, l.Rows.To, yield)
	return nil
}

// Rows is an array in JSON.
type Rows[Row any] struct {
	// From and To bound the page within the whole list.
	From, To int
	// Each yields a range of the whole list. Several threads call it at once, and it may reuse the row.
	Each func(from, to int, yield func(*Row))
}

// Element is the type of the array's elements.
func (Rows[Row]) Element() reflect.Type { return reflect.TypeFor[Row]() }

// newList returns a page of a list of total rows.
func newList[Row any](page Page, total int, each func(from, to int, yield func(*Row))) *List[Row] {
	from, to := int(min(page.Offset, uint(total))), total
	if page.Limit > 0 && page.Limit < uint(total-from) {
		to = from + int(page.Limit)
	}
	return &List[Row]{Total: total, Offset: from, Rows: Rows[Row]{from, to, each}}
}

// ListOf returns a page of rows that already exist.
func ListOf[Row any](page Page, rows []Row) *List[Row] {
	return newList(page, len(rows), func(from, to int, yield func(*Row)) {
		for i := from; i < to; i++ {
			yield(&rows[i])
		}
	})
}

// Hex is a number that is a hexadecimal string in JSON.
type Hex uint64

func (h Hex) String() string { return "0x" + strconv.FormatUint(uint64(h), 16) }

// MarshalText implements encoding.TextMarshaler.
func (h Hex) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// SignedHex is Hex for a number that may be negative.
type SignedHex int64

func (h SignedHex) String() string { return fmt.Sprintf("%#x", int64(h)) }

// MarshalText implements encoding.TextMarshaler.
func (h SignedHex) MarshalText() ([]byte, error) { return []byte(h.String()), nil }
