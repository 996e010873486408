package api_test

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestCodeViewsUseTheNamesOfAGivenDebugFile(t *testing.T) {
	const text = "static int unexported(void) { return 1; } int f(void) { return unexported(); }"
	whole := fixture.Make(t, "gcc", "-g -shared -Wl,--build-id", fixture.Save(t, "a.c", []byte(text)))
	stripped := func(flags string) program.Input {
		return program.Input{Name: flags, Source: source.Bytes(fixture.Read(t, fixture.Make(t, "llvm-strip-22", flags, whole)))}
	}
	for _, given := range [][]program.Input{nil, {stripped("--only-keep-debug")}} {
		b, err := api.Open(stripped("--strip-all"), work.Env{}, program.Surroundings{Given: given}, program.OpenOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for method, request := range map[string]any{
			"functions": &view.FunctionsRequest{}, "disasm": &view.DisasmRequest{Function: "f"},
			"cfg": &view.CFGRequest{Function: "unexported"},
		} {
			var out strings.Builder
			_, err := api.Find(method).Run(b, request, report.PlainText, &out)
			if strings.Contains(out.String(), "unexported") != (given != nil) {
				t.Errorf("%s with %d debug files: %v\n%s", method, len(given), err, out.String())
			}
		}
	}
}
