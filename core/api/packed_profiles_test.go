package api_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
)

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func zipped(files ...[]byte) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i, data := range files {
		entry, _ := w.Create(fmt.Sprint("file", i))
		_, _ = entry.Write(data)
	}
	_ = w.Close()
	return out.Bytes()
}

func TestPackedProfilesAreReadAsPlainOnes(t *testing.T) {
	p, plain := openPage(t, interpreter, "cases/src/vm.fdata"), fixture.Read(t, "cases/src/vm.fdata")
	encoder, _ := zstd.NewWriter(nil)
	for _, c := range []struct {
		name, same, role string
		data             []byte
	}{
		{"gzip", "2", "profile", gzipped(plain)},
		{"zstd", "2", "profile", encoder.EncodeAll(plain, nil)},
		{"a zip of two, with a note", "2,2", "profile", zipped(plain, []byte("Two runs.\n"), gzipped(plain))},
		{"a zip with the program", "2", "program", zipped(fixture.Read(t, interpreter), plain)},
	} {
		number := p.session.Add(c.name, source.Bytes(c.data))
		for _, method := range []string{"profile", "optimize"} {
			want, _ := p.try(method, report.Bytes, `{"profiles":[`+c.same+`]}`)
			if got, err := p.try(method, report.Bytes, fmt.Sprintf(`{"profiles":[%d]}`, number)); err != nil || got != want {
				t.Errorf("%s of %s differs from that of the plain profile: %v", method, c.name, err)
			}
		}
		if files := reply[view.Roles](p, "roles", `{"inputs":[%d],"unwrap":true}`, number).Files; files[0].Role != c.role {
			t.Errorf("%s is %+v, want %s", c.name, files[0], c.role)
		}
	}
}

func TestAPackedProfileThatCannotBeReadSaysWhy(t *testing.T) {
	p, whole := openPage(t, interpreter), gzipped(fixture.Read(t, "cases/src/vm.fdata"))
	for want, data := range map[string][]byte{
		"cut short":        whole[:len(whole)-20],
		"holds no profile": zipped([]byte("nothing here\n")),
		"given: line 1":    gzipped(slices.Repeat([]byte("not a record\n"), 3)),
	} {
		number := p.session.Add("given", source.Bytes(data))
		_, err := p.try("profile", report.Bytes, fmt.Sprintf(`{"profiles":[%d]}`, number))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
