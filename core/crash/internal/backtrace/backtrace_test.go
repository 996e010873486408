package backtrace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

// summary writes what each trace is of, and then each frame's address, module, offset, function and position.
func summary(log *Log) string {
	var lines []string
	for _, trace := range log.Traces {
		line := fmt.Sprintf("%s %d %q", trace.Format, trace.Thread, trace.Title)
		for _, f := range trace.Frames {
			role := map[Role]string{Exact: "!", WithinCall: "~"}[f.Role]
			line += fmt.Sprintf("\n  %x %s+%x %s %s:%d%s", f.Address, f.Module, f.Offset, f.Function, f.File, f.Line, role)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// cases returns the texts of formats.txt, each with its summary.
func cases(t testing.TB) map[string]string {
	all := map[string]string{}
	for entry := range strings.SplitSeq(string(fixture.Read(t, "crash/formats.txt")), "----\n") {
		text, want, _ := strings.Cut(entry, "\n=>\n")
		all[text] = strings.TrimSpace(want)
	}
	return all
}

func TestFormats(t *testing.T) {
	for text, want := range cases(t) {
		if got := summary(Parse(text)); got != want {
			t.Errorf("%s\nwant %s\ngot  %s", text, want, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range cases(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, trace := range Parse(text).Traces {
			if len(trace.Frames) == 0 || trace.Format == "" {
				t.Errorf("%+v", trace)
			}
		}
	})
}
