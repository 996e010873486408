package api_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// The tests whose names start with TestThreads also run under the race detector: see scripts/test.js.

var readingMethods = []string{
	"info", "symbols", "relocs", "relocExplanations", "functions", "disasm", "dwarf", "lines", "types", "unwind", "addr", "check",
}

func openOn(t *testing.T, src source.Source, env work.Env) *program.Bundle {
	t.Helper()
	b, err := api.Open(program.Input{Name: "shared", Source: src}, env, program.Surroundings{}, program.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func replyTo(b *program.Bundle, name string) (string, error) {
	method := api.Find(name)
	run, request := method.Run, reflect.New(method.Request).Interface()
	if addresses, ok := request.(*view.AddrRequest); ok {
		for offset := range 1000 {
			addresses.Addresses = append(addresses.Addresses, fmt.Sprintf(".text+%x", offset))
		}
	}
	if b.IsSeveral() && method.OnEachMember {
		run = method.RunOnMembers
	}
	var out bytes.Buffer
	_, err := run(b, request, report.JSON, &out)
	return out.String(), err
}

// sharedFiles have enough units, functions and relocations to be shared out: a library, and an archive of a split build.
func sharedFiles(t *testing.T) [][]byte {
	var text bytes.Buffer
	for i := range 400 {
		fmt.Fprintf(&text, "struct s%d { char c; long l; }; static __attribute__((used)) long f%[1]d(struct s%[1]d *p) { return p->l; }\n",
			i)
	}
	path, directory := fixture.Save(t, "many.c", text.Bytes()), t.TempDir()
	for _, name := range []string{"a", "b", "c"} {
		fixture.Run(t, "gcc", "-g", "-gsplit-dwarf", "-c", "-frandom-seed="+name, "-Dl="+name+"l", path, "-o", directory+"/"+name+".o")
	}
	archive := t.TempDir() + "/split.tar"
	fixture.Run(t, "tar", "-cf", archive, "-C", directory, ".")
	library := fixture.Make(t, "g++", "-g -gz -shared -fPIC -Wl,--emit-relocs", path, path, path, fixture.Path("addr/inlined.cc"))
	return [][]byte{fixture.Read(t, library), fixture.Read(t, archive)}
}

func TestThreadsShareAnOpenFile(t *testing.T) {
	for _, data := range sharedFiles(t) {
		alone := openOn(t, source.Bytes(data), work.Env{})
		shared := openOn(t, source.NewBlocks(bytes.NewReader(data), uint64(len(data))),
			work.Env{Threads: 4, Budget: work.NewBudget(1 << 30)})
		var requests sync.WaitGroup
		for _, name := range readingMethods {
			requests.Go(func() {
				got, err := replyTo(shared, name)
				if want, wantErr := replyTo(alone, name); got != want || (err == nil) != (wantErr == nil) {
					t.Errorf("%s differs on several threads: %v", name, err)
				}
			})
		}
		requests.Wait()
	}
}

// failing is a source whose read of some number aborts.
type failing struct {
	source.Bytes
	left atomic.Int64
}

func (f *failing) Slice(offset, length uint64) []byte {
	if f.left.Add(-1) == 0 {
		work.Abort(io.ErrClosedPipe)
	}
	return f.Bytes.Slice(offset, length)
}

func TestAnAbortedRequestSpoilsNoLaterOne(t *testing.T) {
	data := fixture.Read(t, fixture.Make(t, "g++", "-g -Wl,--emit-relocs", fixture.Path("addr/inlined.cc")))
	for _, name := range readingMethods {
		want, _ := replyTo(openOn(t, source.Bytes(data), work.Env{}), name)
		for read := int64(1); ; read++ {
			src := &failing{Bytes: data}
			b := openOn(t, src, work.Env{Threads: 2})
			src.left.Store(read)
			if _, err := replyTo(b, name); !errors.Is(err, io.ErrClosedPipe) {
				break
			}
			if got, err := replyTo(b, name); got != want {
				t.Fatalf("%s, after its read %d aborted: %v", name, read, err)
			}
		}
	}
}
