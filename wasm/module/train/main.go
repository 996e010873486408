// Command train writes default.pgo, the profile by which the compiler inlines the module's hot calls.
// A call costs far more in WebAssembly than natively. A stale profile only gains less.
//
//	bench/workloads/build dwarf cpython kernel && npm run bench -- --runs 1 optimize-python crash-python
//	go run -trimpath ./wasm/module/train ~/.cache/elfwright/workloads wasm/module/default.pgo
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/pprof"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// job is a request about the first of some files, repeated until it takes a second or two.
type job struct {
	times   int
	request string
	files   []string
}

var jobs = []job{
	{8, `"method":"check"`, []string{"dwarf/go-compile"}},
	{25, `"method":"check"`, []string{"dwarf/templates.so"}},
	{5, `"method":"check"`, []string{"dwarf/python3.11d"}},
	{1, `"method":"check"`, []string{"kernel/vmlinux"}},
	{10, `"method":"crash","params":{"inputs":[1]}`, []string{"dwarf/python.tar"}},
	{8, `"method":"optimize","format":"bytes","params":{"profiles":[2]}`,
		[]string{"cpython/rela/libpython3.11.so.1.0", "cpython/trained.fdata"}},
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: train WORKLOADS OUT")
	}
	if err := train(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func train(workloads, path string) error {
	debug.SetGCPercent(400) // the module's ballast keeps collections as rare
	var profile bytes.Buffer
	err := pprof.StartCPUProfile(&profile)
	for _, j := range jobs {
		err = errors.Join(err, j.run(workloads))
	}
	pprof.StopCPUProfile()
	if err != nil {
		return err
	}
	return save(&profile, path)
}

// save blanks the path of this program, which a profile records and the compiler has no use for.
func save(profile io.Reader, path string) error {
	unpacked, err := gzip.NewReader(profile)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(unpacked)
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	_, _ = packer.Write(bytes.ReplaceAll(data, []byte(os.Args[0]), bytes.Repeat([]byte("_"), len(os.Args[0]))))
	if err := errors.Join(err, packer.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

func (j job) run(workloads string) error {
	files := make([]source.Bytes, len(j.files))
	for i, name := range j.files {
		var err error
		if files[i], err = os.ReadFile(filepath.Join(workloads, name)); err != nil {
			return err
		}
	}
	for range j.times {
		session := api.NewSession(work.Env{})
		for i, file := range files {
			session.Add(j.files[i], file)
		}
		for _, request := range []string{`{"method":"open","params":{"input":1}}`, fmt.Sprintf(`{"file":%d,%s}`, len(files)+1, j.request)} {
			if err := session.Call([]byte(request), io.Discard); err != nil {
				return err
			}
		}
	}
	return nil
}
