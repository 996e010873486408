package endpoint

import (
	"bytes"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

func TestAFormBringsARootAndABaseline(t *testing.T) {
	directory := t.TempDir()
	fixture.Run(t, "sh", "-ec", "cd "+directory+
		`; mkdir lib; library() { echo "int $1() { return 0; }" | gcc -xc - -shared -o lib/libf.so; }
		library f; echo 'int f(); int main() { return f(); }' | gcc -xc - -Llib -lf -Wl,-rpath,'$ORIGIN/lib' -o app
		library g; tar czf root.tgz app lib`)
	ask := func(route, query string, parts map[string][]byte) string {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		for name, data := range parts {
			part, _ := form.CreateFormFile(name, map[string]string{"file": "app"}[name])
			_, _ = part.Write(data)
		}
		_ = form.Close()
		request := post(route, query)
		request.ContentType = form.FormDataContentType()
		return string(wholeAnswer(t, request, body.Bytes()).Body)
	}
	root := fixture.Read(t, directory+"/root.tgz")
	parts := map[string][]byte{"file": fixture.Read(t, directory+"/app"), "root": root}
	expect := func(got string, wanted ...string) {
		t.Helper()
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("no %s in %s", want, got)
			}
		}
	}
	expect(ask("deps", "format=text", parts), "libf.so => /lib/libf.so [DT_RUNPATH]", "libc.so.6 => unchecked", "load/missing-symbol")
	expect(ask("check", "", map[string][]byte{"file": root}), "load/missing-symbol", `"failed":true`)
	parts["baseline"] = []byte(ask("check", "format=baseline", parts))
	expect(ask("check", "", parts), `"failed":false`, `"baseline":{"accepted":1,`)
}
