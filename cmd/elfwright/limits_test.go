package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestStreamLimit(t *testing.T) {
	var m mapper
	defer m.unmap()
	for _, size := range []int{0, 4, streamPiece, 2*streamPiece + 1} {
		data := bytes.Repeat([]byte("1234567"), size)[:size]
		if got, err := m.readStream("pipe", bytes.NewReader(data), int64(size), nil); err != nil || !bytes.Equal(got.(source.Bytes), data) {
			t.Errorf("%d bytes, at the limit: %v", size, err)
		}
	}
	if _, err := m.readStream("pipe", strings.NewReader("12345"), 4, nil); err == nil || !strings.Contains(err.Error(), "at most 4 bytes") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestAnEndlessStreamIsRefusedByItsStart(t *testing.T) {
	if got := shell(t, "$E info - </dev/zero"); got.status != 2 || !strings.Contains(got.err, "not an ELF file") {
		t.Errorf("%+v", got)
	}
	long := append(fixture.Read(t, "cases/dwarf/crel.o"), make([]byte, streamPiece)...)
	if got := invoke(t, "check -", long); got.status != 0 {
		t.Errorf("a long ELF file: %+v", got)
	}
}

func TestFilesThatCannotBeMappedAreRead(t *testing.T) {
	for _, path := range []string{"/proc/self/status", "/sys/devices/system/cpu/online"} {
		if got := invoke(t, "info "+fixture.Installed(t, path), nil); !strings.Contains(got.err, "not an ELF file: it is a text file") {
			t.Errorf("%s: %+v", path, got)
		}
	}
}

func TestPathsAreBytes(t *testing.T) {
	object := fixture.Save(t, "caf\xe9.o", fixture.Read(t, "cases/dwarf/crel.o"))
	library := fixture.Save(t, "caf\xe9.so", fixture.Read(t, "cases/goto/x64-gcc-rela.so"))
	output := t.TempDir() + "/\xff"
	for _, line := range []string{
		"resolve " + object + " -o " + output, "info " + library + " " + object, "lines " + object + " --with=" + object,
		"check " + library + " --against " + library,
	} {
		if got := invoke(t, line, nil); got.status != 0 {
			t.Errorf("%q: %+v", line, got)
		}
	}
	if _, err := os.Stat(output); err != nil {
		t.Error(err)
	}
}
