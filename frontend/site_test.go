package frontend

import (
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func compressed(t *testing.T, text string) *fstest.MapFile {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress", err)
	}
	return &fstest.MapFile{Data: out.Bytes()}
}

func TestUnbuiltPageSaysHowToBuildIt(t *testing.T) {
	if _, err := newSite(fstest.MapFS{"site/.gitignore": {}}); !errors.Is(err, ErrNotBuilt) {
		t.Errorf("got %v, want %v", err, ErrNotBuilt)
	}
}

func TestSite(t *testing.T) {
	page := compressed(t, "<p>page")
	handler, err := newSite(fstest.MapFS{
		"site/.gitignore":           {},
		"site/index.html.gz":        page,
		"site/assets/m-123.wasm.gz": compressed(t, "module"),
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		method, path, accept          string
		status                        int
		body, kind, encoding, caching string
	}{
		{"GET", "/", "", 200, "<p>page", "text/html", "", "no-cache"},
		{"GET", "/", "br, gzip;q=0.5", 200, string(page.Data), "text/html", "gzip", "no-cache"},
		{"GET", "/index.html", "gzip;q=0", 200, "<p>page", "text/html", "", "no-cache"},
		{"GET", "/assets/m-123.wasm", "br", 200, "module", "application/wasm", "", "max-age=31536000, immutable"},
		{"GET", "/assets/", "gzip", 404, "404 page not found\n", "text/plain", "", ""},
		{"GET", "/.gitignore", "", 404, "404 page not found\n", "text/plain", "", ""},
		{"POST", "/", "", 405, "Method Not Allowed\n", "text/plain", "", ""},
	} {
		request := httptest.NewRequest(c.method, c.path, http.NoBody)
		request.Header.Set("Accept-Encoding", c.accept)
		got := httptest.NewRecorder()
		handler.ServeHTTP(got, request)
		header := got.Header()
		if got.Code != c.status || got.Body.String() != c.body || !strings.HasPrefix(header.Get("Content-Type"), c.kind) ||
			header.Get("Content-Encoding") != c.encoding || header.Get("Cache-Control") != c.caching {
			t.Errorf("%s %s, accepting %q: got %d %v %q", c.method, c.path, c.accept, got.Code, header, got.Body)
		}
	}
}
