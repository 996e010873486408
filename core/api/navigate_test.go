package api_test

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

const interpreter = "cases/goto/x64-gcc-relr.so"

// page asks a session as the page does. The fixtures are its inputs, from 1, and the first is open.
type page struct {
	t       *testing.T
	session *api.Session
	file    int
}

func openPage(t *testing.T, fixtures ...string) page {
	t.Helper()
	p := page{t: t, session: api.NewSession(work.Env{Threads: 2})}
	for _, name := range fixtures {
		p.session.Add(name, source.Bytes(fixture.Read(t, name)))
	}
	p.file = reply[api.Opened](p, "open", `{"input":1}`).File
	return p
}

func (p page) try(method string, format report.Format, params string) (string, error) {
	var out strings.Builder
	err := p.session.Call(fmt.Appendf(nil, `{"method":%q,"file":%d,"format":%q,"params":%s}`, method, p.file, format, params), &out)
	return out.String(), err
}

func reply[Reply any](p page, method, params string, args ...any) (r Reply) {
	p.t.Helper()
	text, err := p.try(method, report.JSON, fmt.Sprintf(params, args...))
	if err == nil {
		err = json.Unmarshal([]byte(text), &r)
	}
	if err != nil {
		p.t.Fatal(method, ": ", err)
	}
	return r
}

type listOf[Row any] struct {
	Offset int
	Rows   []Row
}

func number(hex string) uint64 {
	n, _ := strconv.ParseUint(hex, 0, 64)
	return n
}

func TestSortingRelocationsIsStable(t *testing.T) {
	type row struct {
		Table, Address, Symbol, TargetAddress string
		Index                                 int
	}
	p := openPage(t, interpreter)
	for order, key := range map[string]func(row) string{
		"place":  func(r row) string { return fmt.Sprintf("%016x", number(r.Address)) },
		"target": func(r row) string { return fmt.Sprintf("%016x", number(cmp.Or(r.TargetAddress, "0xffffffff"))) },
		"symbol": func(r row) string { return cmp.Or(r.Symbol, "~") },
	} {
		for _, filter := range []string{"", "0x1000..0x4000"} {
			want := reply[listOf[row]](p, "relocs", `{"place":%q}`, filter).Rows
			slices.SortStableFunc(want, func(a, b row) int { return cmp.Compare(key(a), key(b)) })
			if got := reply[listOf[row]](p, "relocs", `{"place":%q,"sort":%q}`, filter, order).Rows; len(got) == 0 ||
				!slices.Equal(got, want) {
				t.Errorf("by %s within %q:\n%v\nwant\n%v", order, filter, got, want)
			}
		}
	}
}

func TestAPackedWordHasEverySlotOfItsBits(t *testing.T) {
	type word struct {
		Value string
		Bits  int
		Slots []struct{ Bit int }
	}
	p := openPage(t, interpreter)
	for row := range reply[view.RelocCounts](p, "relocs", `{"table":"RELR"}`).Total {
		w, bitmap := reply[word](p, "packedWord", `{"table":"RELR","row":%d}`, row), uint64(1)
		for _, slot := range w.Slots {
			bitmap |= 1 << slot.Bit
		}
		if row == 0 && (w.Bits != 0 || len(w.Slots) != 1) || row > 0 && bitmap != number(w.Value) {
			t.Errorf("row %d: %+v", row, w)
		}
	}
}

func TestTheDumpIsTheFile(t *testing.T) {
	var dump string
	for _, row := range reply[listOf[struct{ Bytes string }]](openPage(t, interpreter), "bytes", `{}`).Rows {
		dump += row.Bytes
	}
	if dump != hex.EncodeToString(fixture.Read(t, interpreter)) {
		t.Error("the dump differs from the file")
	}
}

func TestLocating(t *testing.T) {
	type spot struct{ Kind, Section, Offset string }
	const object = "cases/bpf/bpfel-dwarf5-plain.o"
	for _, c := range []struct{ file, at, kind, section string }{
		{interpreter, " vm_run\r\n", "code", ".text"},
		{interpreter, "vm_run+0x10", "code", ".text"},
		{interpreter, ".dynsym", "bytes", ".dynsym"},
		{interpreter, "0X10", "bytes", ""},
		{interpreter, ".bss", "zeros", ".bss"},
		{interpreter, "__cxa_finalize", "symbol", ".dynsym"},
		{object, ".debug_info+0xc", "die", ".debug_info"},
		{object, "classify", "code", ".text"},
	} {
		if got := reply[spot](openPage(t, c.file), "locate", `{"at":%q}`, c.at); got.Kind != c.kind || got.Section != c.section {
			t.Errorf("%q is %+v, want %s in %q", c.at, got, c.kind, c.section)
		}
	}
	p := openPage(t, interpreter)
	for _, nowhere := range []string{"0xfffffff", "no_such_name", ""} {
		if _, err := p.try("locate", report.JSON, fmt.Sprintf(`{"at":%q}`, nowhere)); err == nil {
			t.Errorf("%q was found", nowhere)
		}
	}
	if got := reply[listOf[view.Completion]](p, "complete", `{"text":"m_ru"}`).Rows; len(got) != 1 || got[0].Name != "vm_run" {
		t.Errorf("completions: %v", got)
	}
}

func TestAListingStartsAtAnyByteOfAnInstruction(t *testing.T) {
	type row struct{ Address, Bytes string }
	p := openPage(t, interpreter)
	for i, want := range reply[listOf[row]](p, "disasm", `{}`).Rows {
		lastByte := number(want.Address) + uint64(len(want.Bytes)/2-1)
		if got := reply[listOf[row]](p, "disasm", `{"from":"%#x","limit":1}`, lastByte); got.Offset != i || got.Rows[0] != want {
			t.Fatalf("from %#x: %v, want row %d, %v", lastByte, got, i, want)
		}
	}
}

func TestTheTreeShowsTheChildrenOfWhatIsOpen(t *testing.T) {
	type die struct {
		ID         string
		Row, Depth int
	}
	p := openPage(t, "cases/bpf/bpfel-dwarf5-plain.o")
	all := reply[listOf[die]](p, "dwarf", `{}`).Rows
	inner := slices.IndexFunc(all, func(d die) bool { return d.Depth == 2 })
	if got := reply[listOf[die]](p, "dieTree", `{"open":[%d]}`, inner-1).Rows; len(got) != 1 {
		t.Errorf("a closed unit shows %v", got)
	}
	if got := reply[listOf[die]](p, "dieTree", `{"open":[%d,0],"from":%q}`, inner-1, all[inner].ID); got.Offset != inner ||
		got.Rows[0] != all[inner] {
		t.Errorf("from %v: %v", all[inner], got)
	}
}

type overlaid struct {
	Blocks []struct {
		Lines []string
		Marks []view.LineMark
		Heat  int
	}
}

func TestSigningChangesAfterEachSigningInstruction(t *testing.T) {
	seen := 0
	for _, b := range reply[overlaid](openPage(t, "cases/pauth/gcc-standard.pie"), "overlay",
		`{"function":"screen","overlay":"signing"}`).Blocks {
		for i, line := range b.Lines[:len(b.Lines)-1] {
			if signs := strings.Contains(line, "paciasp"); signs || strings.Contains(line, "autiasp") {
				if seen++; b.Marks[i].Signed == signs || b.Marks[i+1] != (view.LineMark{Remark: true, Signed: signs}) {
					t.Errorf("%s: %v", line, b.Marks[i:i+2])
				}
			}
		}
	}
	if seen < 2 {
		t.Errorf("only %d instructions sign or authenticate", seen)
	}
}

func TestHeatFollowsTheProfile(t *testing.T) {
	p := openPage(t, interpreter, "cases/src/vm.fdata")
	var heats []int
	for _, b := range reply[overlaid](p, "overlay", `{"function":"vm_run","overlay":"heat","profiles":[2]}`).Blocks {
		heats = append(heats, b.Heat)
	}
	if slices.Max(heats) != 5 || slices.Min(heats) != 0 {
		t.Errorf("heats: %v", heats)
	}
	if _, err := p.try("optimize", report.Bytes, `{"profiles":[2]}`); err != nil {
		t.Fatal(err)
	}
	if hot := reply[struct{ HotCode view.HotCode }](p, "report", `{}`).HotCode; slices.Max(hot.Before) == 0 || slices.Max(hot.After) != 0 ||
		slices.Max(hot.Added) != 5 {
		t.Errorf("the picture is %v", hot)
	}
}

func TestRewritableGivesTheRefusal(t *testing.T) {
	for name, want := range map[string]string{interpreter: "", "cases/pairs/good-relr.so": "BOLT has already",
		"cases/pcrel/a64-debug.o": "only executables"} {
		if got := reply[view.Rewritable](openPage(t, name), "rewritable", `{}`).Refusal; !strings.Contains(got, want) ||
			want == "" && got != "" {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}

func TestARepeatedCheckReadsTheSame(t *testing.T) {
	p := openPage(t, "cases/badrel/text-sym-far.pie")
	verdict := reply[json.RawMessage](p, "check", `{}`)
	for _, format := range []report.Format{report.Markdown, report.SARIF, report.JSON} {
		want, _ := p.try("check", format, `{}`)
		if got, err := p.try("repeatCheck", format, string(verdict)); got != want || err != nil {
			t.Errorf("%s: %v\n%s\nwant\n%s", format, err, got, want)
		}
	}
}
