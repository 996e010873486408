// Package listing walks the lists that views answer with, for tests.
package listing

import (
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/view"
)

// Each calls visit for each row of a view's answer, which must succeed. The view may reuse the row.
func Each[Request, Row any](t testing.TB, answer func(*program.Program, *Request) (*view.List[Row], error), p *program.Program,
	request Request, visit func(*Row)) {
	t.Helper()
	list, err := answer(p, &request)
	if err != nil {
		t.Fatal(err)
	}
	list.Rows.Each(list.Rows.From, list.Rows.To, visit)
}
