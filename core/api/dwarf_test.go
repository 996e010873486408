package api_test

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

type shownDIE struct {
	ID, Tag, Name string
	Row, Depth    int
	Attributes    []struct{ Name, Value, Target string }
}

func (f codeFile) dies(method string, request any) []shownDIE {
	f.t.Helper()
	var list struct{ Rows []shownDIE }
	if err := json.Unmarshal([]byte(f.ask(method, request, report.JSON)), &list); err != nil {
		f.t.Fatal(err)
	}
	return list.Rows
}

func TestDwarfText(t *testing.T) {
	f := openCode(t, fixture.Read(t, "cases/dwarf/scoped-call.o"), 2)
	fixture.Golden(t, "dwarf-scoped-call.txt", []byte(f.ask("dwarf", &view.DwarfRequest{}, report.PlainText)))
	fixture.Golden(t, "lines-scoped-call.txt", []byte(f.ask("lines", &view.LinesRequest{}, report.PlainText)))
}

func TestRangesOfFunctionsInObjects(t *testing.T) {
	want := map[string][]string{
		"cases/bpf/*.o":         {"weigh 0x0 0x20", "classify 0x20 0x48"},
		"cases/riscv/*clang*.o": {"first 0x0 0x4", "second 0x4 0x1c", "third 0x1c 0x54"},
		"cases/riscv/*gcc*.o":   {"first 0x0 0x4", "second 0x4 0x1c", "third 0x1c 0x62"},
	}
	for pattern, functions := range want {
		for _, name := range fixture.Glob(t, pattern) {
			if strings.HasSuffix(name, "symrel-norel.o") {
				continue
			}
			var got []string
			for _, d := range openCode(t, fixture.Read(t, name), 1).dies("dwarf",
				&view.DwarfRequest{DIEFilter: view.DIEFilter{Tag: "subprogram", Levels: 1}}) {
				for _, a := range d.Attributes {
					if a.Name == "DW_AT_low_pc" || a.Name == "DW_AT_high_pc" {
						d.Name += " " + strings.Fields(strings.TrimPrefix(a.Value, ".text+"))[0]
					}
				}
				got = append(got, d.Name)
			}
			if slices.ContainsFunc(functions, func(f string) bool { return !slices.Contains(got, f) }) {
				t.Errorf("%s: got %q, want %q", name, got, functions)
			}
		}
	}
}

func TestLineRowsAfterRISCVPairs(t *testing.T) {
	f := openCode(t, fixture.Read(t, fixture.Glob(t, "cases/riscv/*clang*.o")[0]), 1)
	rows := func(request view.LinesRequest) string {
		var all []string
		for line := range strings.Lines(f.ask("lines", &request, report.PlainText)) {
			if fields := strings.Fields(line); strings.HasPrefix(line, ".text+0x") && fields[1] != "end" {
				all = append(all, strings.TrimPrefix(fields[0], ".text+0x")+":"+fields[1])
			}
		}
		return strings.Join(all, " ")
	}
	for want, request := range map[string]view.LinesRequest{
		"0:7 2:7 4:11 8:12 10:12 16:12 1c:16 28:18 32:19 3e:18 40:19 42:18 46:20 48:20": {},
		"8:12 10:12":        {Page: view.Page{Offset: 3, Limit: 2}},
		"28:18 3e:18 42:18": {LineFilter: view.LineFilter{Line: 18, Source: ".c"}},
		"32:19":             {LineFilter: view.LineFilter{Address: ".text+0X3D"}},
	} {
		if got := rows(request); got != want {
			t.Errorf("%+v: got %s, want %s", request, got, want)
		}
	}
}

func TestThreadLocalOffsets(t *testing.T) {
	for _, name := range fixture.Glob(t, "cases/dwarf/tls-*.o") {
		f, total := openCode(t, fixture.Read(t, name), 1), "DW_OP_const8u 8,"
		if strings.Contains(name, "armv7") || strings.Contains(name, "i386") {
			total = "DW_OP_const4u 4,"
		}
		for variable, want := range map[string]string{"step": "u 0,", "total": total} {
			if got := f.ask("dwarf", &view.DwarfRequest{DIEFilter: view.DIEFilter{Name: variable}},
				report.PlainText); !strings.Contains(got, want) {
				t.Errorf("%s: want %q in\n%s", name, want, got)
			}
		}
	}
}

func TestLookingUpDIEs(t *testing.T) {
	bases := openCode(t, fixture.Read(t, "cases/dwarf/bases.o"), 2)
	bpf := openCode(t, fixture.Read(t, "cases/bpf/bpfel-dwarf5-plain-norel.o"), 2)
	count := bpf.dies("dwarf", &view.DwarfRequest{DIEFilter: view.DIEFilter{Name: "count"}})[0]
	for _, c := range []struct {
		file   codeFile
		filter view.DIEFilter
		want   string
	}{
		{bases, view.DIEFilter{Name: "InTail::last"}, "last"},
		{bases, view.DIEFilter{Name: "Virtual::last"}, ""},
		{bpf, view.DIEFilter{Name: "sample\r\n", Tag: "DW_TAG_structure_type"}, "sample kind count total"},
		{bpf, view.DIEFilter{Search: "ampl", Levels: 1}, "sample"},
		{bpf, view.DIEFilter{Address: "28", Tag: "Subprogram"}, "classify"},
		{bpf, view.DIEFilter{DIE: strings.ToUpper(strings.TrimPrefix(count.ID, ".debug_info+")), Follow: true}, "count unsigned int"},
		{bpf, view.DIEFilter{DIE: count.ID, Parents: true}, "record.c sample count"},
	} {
		var names []string
		for _, d := range c.file.dies("dwarf", &view.DwarfRequest{DIEFilter: c.filter}) {
			names = append(names, d.Name[strings.LastIndexByte(d.Name, '/')+1:])
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.filter, got, c.want)
		}
	}
	for want, filter := range map[string]view.DIEFilter{
		"no DIE is at .debug_info+0xffffff; the section ends at": {DIE: "ffffff"}, `no tag is named "thing"`: {Tag: "thing"},
		`no unit is in ".text"`: {DIE: ".text+0"},
	} {
		if _, err := api.Find("dwarf").Run(bpf.bundle, &view.DwarfRequest{DIEFilter: filter}, report.JSON, io.Discard); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", filter, err, want)
		}
	}
}

func TestAPathOpensTheTreeDownToEveryDIE(t *testing.T) {
	f := openCode(t, fixture.Read(t, "cases/dwarf/bases.o"), 2)
	for _, d := range f.dies("dwarf", &view.DwarfRequest{}) {
		var path struct{ Steps []struct{ Row int } }
		if err := json.Unmarshal([]byte(f.ask("diePath", &view.DIEPathRequest{DIE: d.ID}, report.JSON)), &path); err != nil {
			t.Fatal(err)
		}
		var open []int
		for _, step := range path.Steps {
			open = append(open, step.Row)
		}
		reached := f.dies("dieTree", &view.DIETreeRequest{Open: open[:len(open)-1], From: d.ID})[0]
		if reached.ID != d.ID || reached.Row != d.Row || len(path.Steps) != d.Depth+1 {
			t.Errorf("the path to %s has %d steps, and leads to %s", d.ID, len(path.Steps), reached.ID)
		}
	}
}

func TestNamesInDIEsStayText(t *testing.T) {
	data := fixture.Read(t, "cases/bpf/bpfel-dwarf5-plain.o")
	f := openCode(t, []byte(strings.ReplaceAll(string(data), "sample\x00", "\x1b[2J\na\x00")), 1)
	if text := f.ask("dwarf", &view.DwarfRequest{}, report.PlainText); strings.Contains(text, "\x1b") ||
		!strings.Contains(text, `\x1b[2J\x0aa *`) {
		t.Errorf("got\n%s", text)
	}
}

func FuzzDwarfRequests(f *testing.F) {
	for _, name := range []string{"cases/dwarf/dead-bfd", "cases/dwarf/bases.o", "cases/riscv/clang-dwarf5.o"} {
		f.Add(fixture.Read(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := api.Open(program.Input{Source: source.Bytes(data)}, work.Env{Budget: work.NewBudget(1 << 26)}, program.Surroundings{},
			program.OpenOptions{})
		if err != nil {
			return
		}
		ask := func(method string, request any) {
			if _, err := api.Find(method).Run(b, request, api.Find(method).Formats[0], io.Discard); errors.Is(err, work.ErrInternal) {
				t.Fatal(err)
			}
		}
		ask("dwarf", &view.DwarfRequest{})
		ask("dwarf", &view.DwarfRequest{DIEFilter: view.DIEFilter{Search: "a", Follow: true, Parents: true, Levels: 2}})
		ask("diePath", &view.DIEPathRequest{DIE: "60"})
		ask("lines", &view.LinesRequest{})
	})
}
