package api_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestAnArchiveOfASplitBuildIsReadInLinearTime(t *testing.T) {
	object := t.TempDir() + "/unit"
	fixture.Run(t, "gcc", "-g", "-gsplit-dwarf", "-c", fixture.Path("cases/src/three.c"), "-o", object+".o")
	reads := func(pairs int) int64 {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for i := range pairs {
			for _, extension := range []string{".o", ".dwo"} {
				data := fixture.Read(t, object+extension)
				_ = w.WriteHeader(&tar.Header{Name: fmt.Sprint(i, extension), Size: int64(len(data))}) // a buffer takes everything
				_, _ = w.Write(data)
			}
		}
		_ = w.Close()
		src := &failing{Bytes: archive.Bytes()}
		src.left.Store(math.MaxInt64)
		if reply, err := replyTo(openOn(t, src, work.Env{}), "check"); err != nil || strings.Contains(reply, "was not found") {
			t.Fatalf("%s, %v", reply, err)
		}
		return math.MaxInt64 - src.left.Load()
	}
	if few, many := reads(10), reads(100); many > 11*few {
		t.Errorf("10 pairs take %d reads, and 100 take %d", few, many)
	}
}

func TestFramesPastTheMemoryLimitAreNotDenied(t *testing.T) {
	text := ".cfi_sections .debug_frame\n" + strings.Repeat(".cfi_startproc; ret; .cfi_endproc\n", 10000)
	library := fixture.Read(t, fixture.Link(t, fixture.Assemble(t, "x86_64", text), "-shared", "--compress-debug-sections=zlib"))
	b := openOn(t, source.Bytes(library), work.Env{Budget: work.NewBudget(100000)})
	if reply, err := replyTo(b, "unwind"); err != nil || !strings.Contains(reply, "limit of 100000") || strings.Contains(reply, "no FDEs") {
		t.Errorf("%s, %v", reply, err)
	}
}
