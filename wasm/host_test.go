package wasm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/api/endpoint"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/wasm"
)

const limit, budget = 384 << 20, 256 << 20

var host *wasm.Host

func TestMain(m *testing.M) {
	if err := buildHost(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// buildHost keeps the module and its machine code in the ignored .cache, so that an unchanged core costs nothing.
func buildHost() error {
	cache := filepath.Join("..", ".cache", "wasm")
	path := filepath.Join(cache, "elfwright.wasm")
	if out, err := exec.Command("go", "run", "./build", path).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	module, err := os.ReadFile(path)
	if err == nil {
		host, err = wasm.NewHost(context.Background(), module, cache)
	}
	return err
}

func start(t *testing.T, budget uint64) *wasm.Instance {
	t.Helper()
	in, err := host.Start(t.Context(), limit, budget)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close(context.Background()) })
	return in
}

// listRelocations opens a file that claims a size, and writes its relocations to out.
func listRelocations(t *testing.T, in *wasm.Instance, file io.ReaderAt, size int, out io.Writer) error {
	t.Helper()
	input, err := in.Add(t.Context(), "input", file, uint64(size))
	if err != nil {
		t.Fatal(err)
	}
	if err := in.Call(t.Context(), fmt.Appendf(nil, `{"method":"open","params":{"input":%d}}`, input), io.Discard); err != nil {
		return err
	}
	return in.Call(t.Context(), fmt.Appendf(nil, `{"method":"relocs","file":%d}`, input+1), out)
}

func TestFailuresHaveKinds(t *testing.T) {
	good := fixture.Read(t, "cases/goto/x64-gcc-relr.so")
	for _, c := range []struct {
		kind, message string
		data          []byte
		size          int
		budget        uint64
	}{
		{"input", "text", []byte("just some text\n"), 15, budget},
		{"changed", "changed on disk", good[:100], len(good), budget},
		{"memory", "limit of 64", good, len(good), 64},
	} {
		err := listRelocations(t, start(t, c.budget), bytes.NewReader(c.data), c.size, io.Discard)
		if failure, ok := errors.AsType[*wasm.Failure](err); !ok || failure.Kind != c.kind ||
			!strings.Contains(failure.Message, c.message) {
			t.Errorf("got %#v, want a failure of kind %s that says %q", err, c.kind, c.message)
		}
	}
}

func TestMemoryEndsAtItsLimit(t *testing.T) {
	const small = 64 << 20
	in, err := host.Start(t.Context(), small, small)
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close(t.Context())
	request := &endpoint.Request{Method: "GET", Path: "/"}
	if _, err := in.Answer(t.Context(), request, make([]byte, small/2)); err != nil {
		t.Errorf("half the memory: %v", err)
	}
	if _, err := in.Answer(t.Context(), request, make([]byte, small)); !errors.Is(err, wasm.ErrOutOfMemory) || in.MemorySize() > small {
		t.Errorf("all the memory: got %v, with %d bytes", err, in.MemorySize())
	}
}

type brokenDisk struct{}

var errDisk = errors.New("the disk is broken")

func (brokenDisk) ReadAt([]byte, int64) (int, error) { return 0, errDisk }
func (brokenDisk) Write([]byte) (int, error)         { return 0, errDisk }

func TestHostErrorsComeBackAndSpoilNothing(t *testing.T) {
	good := fixture.Read(t, "cases/goto/x64-gcc-relr.so")
	in := start(t, budget)
	if err := listRelocations(t, in, brokenDisk{}, len(good), io.Discard); !errors.Is(err, errDisk) {
		t.Errorf("reading: got %v, want %v", err, errDisk)
	}
	if err := listRelocations(t, in, bytes.NewReader(good), len(good), brokenDisk{}); !errors.Is(err, errDisk) {
		t.Errorf("writing: got %v, want %v", err, errDisk)
	}
	var out strings.Builder
	if err := listRelocations(t, in, bytes.NewReader(good), len(good), &out); err != nil || !strings.Contains(out.String(), "vm_run+0x") {
		t.Errorf("afterwards: got %v and %.200q", err, &out)
	}
}
