package api_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

var errUnplugged = errors.New("the disk was unplugged")

// failingSource fails every read of more than `longest` bytes.
type failingSource struct {
	source.Bytes
	longest uint64
}

func (s *failingSource) Slice(offset, length uint64) []byte {
	if length > s.longest {
		work.Abort(errUnplugged)
	}
	return s.Bytes.Slice(offset, length)
}

func openThenFail(t *testing.T, path string, longest uint64) *program.Bundle {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	src := &failingSource{data, uint64(len(data))}
	b, err := api.Open(program.Input{Name: "input", Source: src}, work.Env{}, program.Surroundings{}, program.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	src.longest = longest
	return b
}

const largeFunction = ".globl f; .type f,@function; f: .skip 10000, 0x90; ret; .size f, .-f"

func TestAFailedReadIsTheErrorOfAView(t *testing.T) {
	b := openThenFail(t, fixture.Assemble(t, "x86_64", largeFunction), 0)
	p, _ := b.Program()
	if _, err := view.RunCheck(b, &view.CheckRequest{}); !errors.Is(err, errUnplugged) {
		t.Errorf("RunCheck: %v", err)
	}
	if _, err := view.Functions(p, &view.FunctionsRequest{}); !errors.Is(err, errUnplugged) {
		t.Errorf("Functions: %v", err)
	}
	list, err := view.Bytes(p, &view.BytesRequest{})
	if err == nil {
		err = list.Each(func(*view.ByteRow) {})
	}
	if !errors.Is(err, errUnplugged) {
		t.Errorf("the rows of Bytes: %v", err)
	}
}

// The small member is readable throughout, so taking the failure for damage in the large one would give a reply.
func TestAFailedReadOfOneMemberEndsTheRequest(t *testing.T) {
	library := filepath.Join(t.TempDir(), "lib.a")
	small, large := fixture.Assemble(t, "x86_64", ".type f,@function; f: ret"), fixture.Assemble(t, "x86_64", largeFunction)
	fixture.Run(t, "llvm-ar-22", "qc", library, small, large)
	_, err := api.Find("cfg").RunOnMembers(openThenFail(t, library, 5000), &view.CFGRequest{Function: "f"}, report.JSON, io.Discard)
	if !errors.Is(err, errUnplugged) {
		t.Errorf("got %v", err)
	}
}
