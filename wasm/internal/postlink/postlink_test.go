package postlink_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/wasm/internal/postlink"
)

func link(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "control.wasm")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-w", "-o", path, "./testdata/control")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func TestAProgramPrintsWhatItDoesNatively(t *testing.T) {
	result, err := postlink.Optimize(link(t))
	if err != nil {
		t.Fatal(err)
	}
	if result.Rewritten < result.Functions*9/10 {
		t.Errorf("only %d of %d functions were rewritten: has Go's assembler changed?", result.Rewritten, result.Functions)
	}
	runtime := wazero.NewRuntime(t.Context())
	defer runtime.Close(t.Context())
	wasi_snapshot_preview1.MustInstantiate(t.Context(), runtime)
	var got bytes.Buffer
	config := wazero.NewModuleConfig().WithStdout(&got).WithStderr(&got)
	if _, err := runtime.InstantiateWithConfig(t.Context(), append(result.Module, result.Names...), config); err != nil {
		t.Fatalf("%v\n%s", err, &got)
	}
	if diff := cmp.Diff(fixture.Run(t, "go", "run", "./testdata/control"), got.String()); diff != "" {
		t.Errorf("-native +rewritten:\n%s", diff)
	}
}

// smallModule has a section of names and one function, with the given code.
func smallModule(code []byte) []byte {
	module := []byte("\x00asm\x01\x00\x00\x00\x00\x08\x04name\x01\x01\x00")
	return append(append(module, 10, byte(len(code)+3), 1, byte(len(code)+1), 0), code...)
}

const (
	// prologue reloads SP, opens the loop and two blocks, and dispatches to them.
	prologue = "\x23\x00\x21\x01\x03\x40\x02\x40\x02\x40\x20\x00\x0e\x01\x00\x01\x0b"
	// spins has an empty block, and one that jumps to itself.
	spins = prologue + "\x0b\x41\x01\x21\x00\x0c\x00\x0b\x00\x0b"
)

func TestOnlyKnownFormsAreRewritten(t *testing.T) {
	for _, c := range []struct {
		name, code string
		rewritten  int
	}{
		{"a jump to a constant", spins, 1},
		{"a computed jump", prologue + "\x0b\x20\x01\x21\x00\x0c\x00\x0b\x00\x0b", 0},
		{"no end", prologue, 0},
	} {
		result, err := postlink.Optimize(smallModule([]byte(c.code)))
		if err != nil || result.Rewritten != c.rewritten || c.rewritten == 0 && !bytes.HasSuffix(result.Module, []byte(c.code)) {
			t.Errorf("%s: %+v, %v", c.name, result, err)
		}
	}
	if _, err := postlink.Optimize(smallModule([]byte{0xfd})); err == nil {
		t.Error("an unknown opcode was accepted")
	}
}

func FuzzOptimize(f *testing.F) {
	f.Add(smallModule([]byte(spins)))
	f.Fuzz(func(_ *testing.T, module []byte) { _, _ = postlink.Optimize(module) })
}
