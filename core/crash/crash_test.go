package crash_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func sample(t testing.TB) (core, shop []byte) {
	t.Helper()
	contents, err := archive.Read(source.Bytes(fixture.Read(t, "crash/sample/shop.tar.gz")), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return contents.Members[0].Source.(source.Bytes), contents.Members[1].Source.(source.Bytes)
}

func analyse(out io.Writer, crashed source.Source, shop []byte, frame uint) error {
	given := []program.Input{{Name: "report", Source: crashed}, {Name: "shop", Source: source.Bytes(shop)}}
	b := program.NoFile(work.Env{Budget: work.NewBudget(1 << 30)}, program.Surroundings{Given: given})
	_, err := api.Find("crash").Run(b, &view.CrashRequest{Frame: &frame, Environment: true}, report.PlainText, out)
	return err
}

func TestTheSample(t *testing.T) {
	core, shop := sample(t)
	var out bytes.Buffer
	if err := analyse(&out, source.Bytes(core), shop, 2); err != nil {
		t.Fatal(err)
	}
	fixture.Golden(t, "crash.txt", out.Bytes())
}

// padded is a core with gigabytes of zeros after it, which counts what is read.
type padded struct {
	core []byte
	read uint64
}

func (p *padded) Size() uint64 { return 10 << 30 }

func (p *padded) Slice(offset, length uint64) []byte {
	p.read += length
	data := make([]byte, length)
	copy(data, p.core[min(offset, uint64(len(p.core))):])
	return data
}

func TestALargeCoreIsReadLazily(t *testing.T) {
	core, shop := sample(t)
	// The last segment grows to the end of the file.
	const headers, headerSize, count, fileSize, memorySize = 64, 56, 56, 32, 40
	last := core[headers+headerSize*(int(core[count])-1):]
	last[fileSize+4], last[memorySize+4] = 2, 2
	large := &padded{core: core}
	var out bytes.Buffer
	if err := analyse(&out, large, shop, 2); err != nil || large.read > 1<<20 || !bytes.Contains(out.Bytes(), []byte("checkout at")) {
		t.Errorf("%d bytes were read; %v\n%s", large.read, err, &out)
	}
}

func TestDamageNeverPanics(t *testing.T) {
	core, shop := sample(t)
	rapid.Check(t, func(t *rapid.T) {
		files := [][]byte{bytes.Clone(core), bytes.Clone(shop)}
		for range 8 {
			file := rapid.SampledFrom(files).Draw(t, "file")
			// Headers and notes are at the start, and the stack and the DWARF at the end.
			at := rapid.IntRange(-4096, 2048).Draw(t, "offset")
			file[(at+len(file))%len(file)] = rapid.Byte().Draw(t, "value")
		}
		frame := rapid.UintRange(0, 3).Draw(t, "frame")
		if err := analyse(io.Discard, source.Bytes(files[0]), files[1], frame); errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
	})
}

func FuzzCrash(f *testing.F) {
	core, shop := sample(f)
	f.Add(core[:8192], shop, uint(0))
	f.Add(core, shop, uint(2))
	f.Add([]byte("./shop(total+0x10)[0x401080]\n#0 0x401080 in ?? ()\n#1 0x4010c0 in main ()\nRIP: total+0x1/0x50 [shop]"), shop, uint(0))
	f.Fuzz(func(t *testing.T, crashed, shop []byte, frame uint) {
		if err := analyse(io.Discard, source.Bytes(crashed), shop, frame); errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
	})
}
