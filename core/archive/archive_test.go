package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

const object = "cases/dwarf/crel.o"

// pack runs a shell script among two ELF files and a text file, and returns the file "out" that it makes.
func pack(t testing.TB, script string) []byte {
	dir := t.TempDir()
	for name, data := range map[string][]byte{"a.o": fixture.Read(t, object), "a-name-longer-than-sixteen.txt": fixture.Read(t, object),
		"notes.o": []byte("odd")} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	fixture.Run(t, "bash", "-ec", "cd "+dir+"; "+script)
	return fixture.Read(t, filepath.Join(dir, "out"))
}

func TestContainersMadeByTheirOwnTools(t *testing.T) {
	for _, tool := range []string{"ar", "llvm-ar-22", "zip", "xz", "zstd"} {
		fixture.Installed(t, tool)
	}
	const both = "a-name-longer-than-sixteen.txt a.o"
	for script, want := range map[string]string{
		"ar rc out notes.o a-* a.o":                            both,
		"llvm-ar-22 --format=bsd rc out notes.o a-* a.o":       both,
		"ar qc out a.o a.o":                                    "a.o a.o#2",
		"zip -q x.zip a-* a.o notes.o; mv x.zip out":           both,
		"zip -q0 x.zip a-* a.o; mv x.zip out":                  both,
		"zip -q - a.o | cat >out":                              "a.o",
		"ln -s a.o link; tar cf out ./a-* link a.o notes.o":    both,
		"tar czf out --format=pax a-* a.o":                     both,
		"tar cJf out a-* a.o":                                  both,
		"gzip <a.o >out":                                       "",
		"xz <a.o | zstd -q >out":                               "",
		"ar rc l.a a.o; tar --zstd -cf t l.a; zip -q - t >out": "t/l.a/a.o",
	} {
		contents, err := Read(source.Bytes(pack(t, script)), nil, nil)
		var names []string
		for _, m := range contents.Members {
			if names = append(names, m.Name); !bytes.HasPrefix(m.Source.Slice(0, m.Source.Size()), fixture.Read(t, object)) {
				t.Errorf("%s: %s has other bytes", script, m.Name)
			}
		}
		if err != nil || len(names) == 0 || strings.Join(names, " ") != want || len(contents.Damage) > 0 {
			t.Errorf("%s: got %q, %v, %v", script, names, contents.Damage, err)
		}
	}
}

func TestCompressedFilesTellTheirSize(t *testing.T) {
	for _, tool := range []string{"gzip", "xz", "xz --block-size=500", "zstd -q"} {
		fixture.Installed(t, strings.Fields(tool)[0])
		if got, want := expandedSize(source.Bytes(pack(t, tool+" -c a.o >out"))), len(fixture.Read(t, object)); got != uint64(want) {
			t.Errorf("%s: got %d, want %d", tool, got, want)
		}
	}
}

func TestAFalseSizeChangesNeitherTheDataNorItsCharge(t *testing.T) {
	data := bytes.Repeat([]byte("0123456789"), 10000)
	for _, size := range []uint64{0, 1, 99999, 100000, 100001, 150000, 1 << 40} {
		w := &walker{budget: work.NewBudget(200000), inputSize: 10000, mayExpand: maxExpansion}
		got, err := w.readWhole("x", bytes.NewReader(data), size)
		if err != nil || !bytes.Equal(got, data) || w.budget.Reserve("", 100000) != nil || w.budget.Reserve("", 1) == nil {
			t.Errorf("said to have %d: got %d bytes, %v", size, len(got), err)
		}
	}
}

func TestDamageIsNamedAndTheRestIsRead(t *testing.T) {
	for script, want := range map[string]string{
		"ar rc x a.o a-*; head -c -100 x >out":                   "only",
		"tar cf x a.o a-*; head -c 5000 x | gzip >out":           "cut short",
		"zip -q x.zip a.o; zip -qP word x.zip a-*; mv x.zip out": "encrypted",
		"ar rcT thin a.o; tar cf out a.o thin":                   "a thin archive",
		"gzip <a.o >x; { head -c -8 x; printf 12345678; } >out":  "checksum",
	} {
		contents, err := Read(source.Bytes(pack(t, script)), nil, nil)
		if err != nil || len(contents.Members) == 0 || !strings.Contains(fmt.Sprint(contents.Damage), want) {
			t.Errorf("%s: got %d members, %v, %v", script, len(contents.Members), contents.Damage, err)
		}
	}
}

func gzipped(data []byte) []byte {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write(data)
	_ = w.Close()
	return buf.Bytes()
}

func TestDepthLimit(t *testing.T) {
	data := fixture.Read(t, object)
	for range maxDepth {
		data = gzipped(data)
	}
	if contents, err := Read(source.Bytes(data), nil, nil); err != nil || len(contents.Members) != 1 {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := Read(source.Bytes(gzipped(data)), nil, nil); !errors.As(err, new(*Limit)) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestExpansionLimits(t *testing.T) {
	const piece = 64 << 20
	encoder, _ := zstd.NewWriter(nil)
	zeros := encoder.EncodeAll(make([]byte, piece), nil)
	// tarOf claims an entry of some size, and supplies zeros for it as frames that follow one another.
	tarOf := func(size int64) source.Bytes {
		var header bytes.Buffer
		_ = tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "zeros", Size: size, Format: tar.FormatGNU})
		return append(encoder.EncodeAll(header.Bytes(), nil), bytes.Repeat(zeros, int(size/piece)+1)...)
	}
	if contents, err := Read(tarOf(piece), work.NewBudget(1<<20), nil); err != nil || contents.Others != 1 {
		t.Errorf("an entry that is passed over takes no memory: %v", err)
	}
	if _, err := Read(tarOf(maxExpansion), nil, nil); !errors.As(err, new(*Limit)) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := Read(tarOf(3*piece), work.NewBudget(1<<20), nil); !errors.As(err, new(*Limit)) {
		t.Errorf("past a small host's limit: %v", err)
	}
	large := append(encoder.EncodeAll(fixture.Read(t, object), nil), zeros...)
	if _, err := Read(source.Bytes(large), work.NewBudget(1<<20), nil); !errors.As(err, new(*work.OverBudget)) {
		t.Errorf("over the budget: %v", err)
	}
}

func TestEntryLimit(t *testing.T) {
	entry := fmt.Sprintf("%-48s%-10d`\n", "e/", 0)
	if _, err := Read(source.Bytes(arMagic+strings.Repeat(entry, maxEntries)), nil, nil); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := Read(source.Bytes(arMagic+strings.Repeat(entry, maxEntries+1)), nil, nil); !errors.As(err, new(*Limit)) {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	entry, _ := w.Create("x")
	_, _ = io.WriteString(entry, "\x7fELF")
	_ = w.Close()
	f.Add(zipped.Bytes())
	f.Add(gzipped(zipped.Bytes()))
	f.Add(fmt.Appendf(nil, "%s%-48s%-10d`\nlong/\n%-48s%-10d`\n\x7fELF", arMagic, "//", 6, "/0", 4))
	f.Fuzz(func(t *testing.T, data []byte) {
		contents, err := Read(source.Bytes(data), work.NewBudget(16<<20), nil)
		if errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
		for _, m := range contents.Members {
			if sniff(m.Source.Slice(0, m.Source.Size())) != elfFile {
				t.Errorf("%s is not ELF", m.Name)
			}
		}
	})
}
