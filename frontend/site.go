// Package frontend carries the built page inside the command, and serves it.
package frontend

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"embed"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/ulikunitz/xz"
)

// The build fills this folder with the files of dist/web, each compressed and with
// ".gz" added to its name. It is empty in the repository, so that the command compiles without Node.
//
//go:embed all:site
var embedded embed.FS

// ErrNotBuilt means that the command was compiled before the page was.
var ErrNotBuilt = errors.New("this copy was built with Go alone, so it lacks the web page and the WebAssembly module that serve needs; " +
	`all other commands work. For serve, use a release or the npm package, or run "npm run build" in the source tree`)

// Handler serves the page that was built into the command.
func Handler() (http.Handler, error) { return newSite(embedded) }

// Module returns the WebAssembly module that the page loads.
func Module() ([]byte, error) {
	names, _ := fs.Glob(embedded, "site/assets/*.xz.gz") // it fails only for a bad pattern
	if len(names) == 0 {
		return nil, ErrNotBuilt
	}
	compressed, err := embedded.ReadFile(names[0])
	if err != nil {
		return nil, err
	}
	packed, err := expand(compressed)
	if err != nil {
		return nil, err
	}
	module, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(module)
}

type site struct{ files fs.FS }

func newSite(files fs.FS) (http.Handler, error) {
	if _, err := fs.Stat(files, "site/index.html.gz"); err != nil {
		return nil, ErrNotBuilt
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", site{files})
	return mux, nil
}

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "index.html")
	body, err := fs.ReadFile(s.files, "site/"+name+".gz")
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	if acceptsGzip(r) {
		header.Set("Content-Encoding", "gzip")
	} else if body, err = expand(body); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	header.Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(name)), "application/octet-stream"))
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Access-Control-Allow-Origin", "*") // the widget fetches the module from a tracker's page
	header.Set("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "no-cache")
	if strings.HasPrefix(name, "assets/") { // their names hold a hash of their contents
		header.Set("Cache-Control", "max-age=31536000, immutable")
	}
	_, _ = w.Write(body) // a failure means that the client has left
}

func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if coding, params, _ := mime.ParseMediaType(offer); coding == "gzip" {
			weight, _ := strconv.ParseFloat(cmp.Or(params["q"], "1"), 64)
			return weight > 0
		}
	}
	return false
}

func expand(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
