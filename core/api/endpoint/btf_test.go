package endpoint

import (
	"bytes"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

func TestBTFOverHTTP(t *testing.T) {
	elf := sp.Kernel(t, "gcc", "")
	table := sp.Encode(t, elf, encode.Defaults)
	kernel, old := sp.SaveBTF(t, "new", table), sp.SaveBTF(t, "old", sp.Encode(t, sp.Kernel(t, "gcc", "-DOLD"), encode.Defaults))
	module := sp.SaveBTF(t, "module", sp.Encode(t, sp.Module(t, ""), encode.Defaults).SplitFrom(table))
	for _, c := range []struct {
		route           string
		parts           [][2]string
		mediaType, want string
	}{
		{"btf?encode", [][2]string{{"file", elf}}, "application/octet-stream", string(table.Marshal(false))},
		{"btf?format=c", [][2]string{{"file", kernel}}, "text/plain", "struct task {"},
		{"btf?kind=struct", [][2]string{{"file", module}, {"base", kernel}}, "application/json", `"name":"widget"`},
		{"check", [][2]string{{"file", sp.Probe(t, "bpfel", "", "")}, {"kernel", kernel}, {"kernel", old}}, "application/json",
			`"guarded"`},
	} {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		for _, part := range c.parts {
			w, _ := form.CreateFormFile(part[0], part[1])
			_, _ = w.Write(fixture.Read(t, part[1]))
		}
		form.Close()
		path, query, _ := strings.Cut(c.route, "?")
		request := &Request{Config: Config{MaxBody: 1 << 20}, Method: methodPost, Path: prefix + path, Query: query,
			ContentType: form.FormDataContentType()}
		reply := wholeAnswer(t, request, body.Bytes())
		if !strings.HasPrefix(reply.Header["Content-Type"], c.mediaType) || !strings.Contains(string(reply.Body), c.want) {
			t.Errorf("%s: got %v, %q", c.route, reply.Header, reply.Body)
		}
	}
}
