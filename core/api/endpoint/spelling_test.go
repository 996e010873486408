package endpoint

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

func TestMessagesNameParametersAndNotFlags(t *testing.T) {
	object := fixture.Read(t, "cases/dwarf/crel.o")
	first, second := fixture.Save(t, "first.o", object), fixture.Save(t, "second.o", object)
	archive := func(options string) []byte {
		path := t.TempDir() + "/both.a"
		fixture.Run(t, "ar", options, path, first, second)
		return fixture.Read(t, path)
	}
	for _, c := range []struct {
		method, query string
		body          []byte
		want          string
	}{
		{"symbols", "", archive("rc"), `the parameter \"member\"`},
		{"symbols", "", archive("rcT"), "an ordinary archive"},
		{"types", "name=absent", object, `the parameter \"contains\"`},
		{"check", "only=rewrite", object, `the form's part \"against\"`},
	} {
		request := &Request{Config: Config{MaxBody: 1 << 20}, Method: methodPost, Path: prefix + c.method, Query: c.query}
		if body := string(wholeAnswer(t, request, c.body).Body); !strings.Contains(body, c.want) || strings.Contains(body, "--") {
			t.Errorf("%s?%s: want %s, got %s", c.method, c.query, c.want, body)
		}
	}
}
