package report

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestTextStaysText(t *testing.T) {
	if got := Text("a\x1b[2J\n\x7f\xff\u202e\u009bé"); got != `a\x1b[2J\x0a\x7f\xff\u202e\u009bé` {
		t.Error(got)
	}
	rapid.Check(t, func(t *rapid.T) {
		plain := rapid.StringMatching(`[ -~]{0,20}`)
		text := plain.Draw(t, "before") + string([]byte{rapid.Byte().Draw(t, "byte")}) + plain.Draw(t, "after")
		got := Text(text)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) ||
			(got == text) == strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

func TestHexAgreesWithFmt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, width := rapid.Uint64().Draw(t, "n"), rapid.IntRange(0, 16).Draw(t, "width")
		if got := string(appendHex(nil, n, width)); got != fmt.Sprintf("%0*x", width, n) {
			t.Fatal(got)
		}
	})
}
