package api_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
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

// codeFile is an open file of which code is asked.
type codeFile struct {
	t      testing.TB
	bundle *program.Bundle
}

func openCode(t testing.TB, data []byte, threads int) codeFile {
	t.Helper()
	b, err := api.Open(program.Input{Name: "code", Source: source.Bytes(data)}, work.Env{Threads: threads}, program.Surroundings{},
		program.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return codeFile{t, b}
}

func (f codeFile) ask(method string, request any, format report.Format) string {
	f.t.Helper()
	var out strings.Builder
	if _, err := api.Find(method).Run(f.bundle, request, format, &out); err != nil {
		f.t.Fatal(err)
	}
	return out.String()
}

func (f codeFile) disasm(request view.DisasmRequest) string {
	f.t.Helper()
	return f.ask("disasm", &request, report.PlainText)
}

// drawnGraph is the part of a cfg reply that tests look at.
type drawnGraph struct {
	Flow   struct{ Doubts []struct{ Reason string } }
	Blocks []struct {
		Address *string
		Lines   []string
	}
	Edges []view.CFGEdge
}

func (f codeFile) graph(function string) (g drawnGraph) {
	f.t.Helper()
	if err := json.Unmarshal([]byte(f.ask("cfg", &view.CFGRequest{Function: function}, report.JSON)), &g); err != nil {
		f.t.Fatal(err)
	}
	return g
}

func compileShapes(t *testing.T, command string) []byte {
	t.Helper()
	path, words := filepath.Join(t.TempDir(), "shapes"), strings.Fields(command)
	fixture.Run(t, words[0], append(words[1:], "-O2", "-o", path, fixture.Path("disasm/shapes.c"))...)
	return fixture.Read(t, path)
}

const sharedByLLD = " -shared -fPIC -nostdlib -fuse-ld=lld"

func TestLoopsAndCallsOnEveryMachine(t *testing.T) {
	for _, target := range []string{"x86_64", "aarch64", "powerpc64le", "powerpc64", "riscv64", "riscv32", "bpfel", "bpfeb"} {
		for _, sections := range []string{"-fno-function-sections", "-ffunction-sections"} {
			t.Run(target+sections, func(t *testing.T) {
				f := openCode(t, compileShapes(t, "clang-22 -c --target="+target+"-linux "+sections), 1)
				g := f.graph("loop")
				back := slices.DeleteFunc(g.Edges, func(e view.CFGEdge) bool { return !e.Back })
				if len(g.Flow.Doubts) > 0 || len(back) != 1 || !strings.Contains(strings.Join(g.Blocks[back[0].To].Lines, "\n"), "<step") {
					t.Errorf("want one loop that calls step, and no doubt:\n%s",
						f.ask("cfg", &view.CFGRequest{Function: "loop"}, report.PlainText))
				}
				if text := f.disasm(view.DisasmRequest{Function: "step", Calls: true}); !strings.Contains(text, "caller  loop") ||
					strings.Contains(text, ".byte") {
					t.Errorf("want loop as the caller, and no bytes:\n%s", text)
				}
			})
		}
	}
}

func TestEachCaseLeadsToItsOwnCall(t *testing.T) {
	for _, command := range []string{
		"clang-22 -c --target=x86_64-linux", "clang-22 -c --target=riscv64-linux -fPIC", "clang-22 -c --target=riscv32-linux -fno-pic",
		"clang-22 --target=riscv64-linux" + sharedByLLD, "riscv64-linux-gnu-gcc -c", "riscv64-linux-gnu-gcc -shared -fPIC -nostdlib",
		"powerpc64le-linux-gnu-gcc -c", "clang-22 -c --target=powerpc64le-linux -mllvm -ppc-min-jump-table-entries=4",
		"powerpc64le-linux-gnu-gcc -mbig-endian -mabi=elfv1 -c",
		"clang-22 -c --target=powerpc64-linux -mllvm -ppc-min-jump-table-entries=4",
		"powerpc64le-linux-gnu-gcc -mbig-endian -mabi=elfv1 -shared -fPIC -nostdlib", "clang-22 -c --target=riscv64-linux -fno-pic",
		"clang-22 -c --target=bpfel -mcpu=v4 -mllvm -bpf-min-jump-table-entries=4",
		"clang-22 -c --target=bpfeb -mcpu=v4 -mllvm -bpf-min-jump-table-entries=4 -ffunction-sections",
		"powerpc64le-linux-gnu-gcc -shared -fPIC -nostdlib",
		"clang-22 --target=powerpc64le-linux -mllvm -ppc-min-jump-table-entries=4" + sharedByLLD,
	} {
		t.Run(command, func(t *testing.T) {
			f := openCode(t, compileShapes(t, command), 1)
			g := f.graph("choose")
			var got []string
			for _, e := range g.Edges {
				if callee := "c" + e.Entries[:min(1, len(e.Entries))]; e.Kind == "case" &&
					strings.Contains(strings.Join(g.Blocks[e.To].Lines, " ")+" ", callee+"@") ||
					strings.Contains(strings.Join(g.Blocks[e.To].Lines, " "), callee+">") && e.Kind == "case" {
					got = append(got, e.Entries)
				}
			}
			if slices.Sort(got); strings.Join(got, " ") != "0 1 2,7 3 4 5 6" || len(g.Flow.Doubts) > 0 {
				t.Errorf("the right cases are %q:\n%s", got, f.ask("cfg", &view.CFGRequest{Function: "choose"}, report.PlainText))
			}
		})
	}
}

func TestReferencesAreNamed(t *testing.T) {
	for command, wants := range map[string][]string{
		// The immediate after the field must not shift the name, and no private address may show.
		"clang-22 -c --target=x86_64-linux -fPIC": {"movl $0x7,0x0(%rip)  # .bss+0x8 <counters+0x8>", "R_X86_64_PC32 .bss",
			"# <elsewhere@got>", "call <c3>"},
		"clang-22 --target=x86_64-linux" + sharedByLLD:  {"<counters+0x8>", "<elsewhere@got>", "<c3@plt>"},
		"clang-22 --target=aarch64-linux" + sharedByLLD: {"<counters+0x8>", "<elsewhere@got>", "<c3@plt>"},
		"clang-22 --target=riscv64-linux" + sharedByLLD: {"<counters", "<elsewhere@got>", "<c3@plt>"},
		"clang-22 -c --target=aarch64-linux -fPIC":      {", <elsewhere@got>", "R_AARCH64_CALL26 c3", "bl <c3>"},
	} {
		text := openCode(t, compileShapes(t, command), 1).disasm(view.DisasmRequest{})
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("%s: no %q in\n%s", command, want, text)
			}
		}
	}
}

func TestSourceLinesComeFromTheNamedDirectory(t *testing.T) {
	f := openCode(t, compileShapes(t, "clang-22 -c -g -ffunction-sections --target=aarch64-linux"), 1)
	request := view.DisasmRequest{Function: "step", Lines: true}
	expect := func(want string) {
		t.Helper()
		if text := f.disasm(request); !strings.Contains(text, "shapes.c:20"+want+"\n") || strings.Contains(text, "shapes.c:7") {
			t.Errorf("want line 20 with %q, and none of another section:\n%s", want, text)
		}
	}
	expect("")
	p, _ := f.bundle.Program()
	p.SourceFile = func(string) (source.Source, error) { return nil, io.EOF }
	expect("  (not in the source directory)")
	p.SourceFile = func(path string) (source.Source, error) {
		if path != "disasm/shapes.c" {
			return nil, io.EOF
		}
		return source.Bytes(bytes.ReplaceAll(fixture.Read(t, path), []byte("\n"), []byte("\r\n"))), nil
	}
	expect("  counters[2] = 7;")

	const longest, largest = 300, 64 << 20
	before := strings.Repeat("\n", 19)
	for text, want := range map[string]string{
		before + strings.Repeat("x", longest):                      "  " + strings.Repeat("x", longest),
		before + strings.Repeat("x", longest+1):                    "  " + strings.Repeat("x", longest) + "...",
		strings.Repeat("x", largest-len(before)-1) + before + "y":  "  y",
		strings.Repeat("x", largest-len(before)-1) + before + "yz": "  (the file is larger than the limit, 64 MiB)",
	} {
		p.SourceFile = func(string) (source.Source, error) { return source.Bytes(text), nil }
		expect(want)
	}
}

const computedGoto = "cases/goto/x64-gcc-relr.so"

func TestPagesAndThreadsDoNotChangeTheRows(t *testing.T) {
	rows := func(f codeFile, page view.Page) []json.RawMessage {
		var reply struct{ Rows []json.RawMessage }
		if err := json.Unmarshal([]byte(f.ask("disasm", &view.DisasmRequest{Page: page}, report.JSON)), &reply); err != nil {
			t.Fatal(err)
		}
		return reply.Rows
	}
	for _, name := range []string{computedGoto, "cases/goto/a64-gcc-relr.so", "cases/riscv/gcc-dwarf5.o"} {
		whole, f := rows(openCode(t, fixture.Read(t, name), 4), view.Page{}), openCode(t, fixture.Read(t, name), 1)
		for i, want := range whole {
			if got := rows(f, view.Page{Offset: uint(i), Limit: 1}); len(got) != 1 || !bytes.Equal(got[0], want) {
				t.Fatalf("%s: row %d is %s alone, and %s among all", name, i, got, want)
			}
		}
	}
}

// rowStarts returns the address of each row of a listing, ours or llvm-objdump's.
func rowStarts(listing string) (starts []uint64) {
	for line := range strings.Lines(listing) {
		place, rest, _ := strings.Cut(strings.TrimLeft(line, " "), ":")
		if address, err := strconv.ParseUint(place, 16, 64); err == nil && line[0] == ' ' && !strings.HasPrefix(rest, " R_") {
			starts = append(starts, address)
		}
	}
	return starts
}

func TestDataInCodeIsShownAsBytes(t *testing.T) {
	text := openCode(t, compileShapes(t, "powerpc64le-linux-gnu-gcc -c"), 1).disasm(view.DisasmRequest{Function: "choose"})
	// The table of eight cases follows the jump, and the first case follows the table.
	_, after, _ := strings.Cut(text, "bctr\n")
	if lines := strings.Split(after, "\n"); strings.Count(strings.Join(lines[:4], ""), ".byte 0x") != 4 ||
		!strings.Contains(after, "bl <c0>") {
		t.Errorf("want four rows of data after the jump:\n%s", text)
	}
}

func TestEveryInstructionIsListedOnce(t *testing.T) {
	path := fixture.Installed(t, "/usr/aarch64-linux-gnu/lib/libm.so.6")
	for _, path := range []string{path, fixture.Path(computedGoto)} {
		ours := rowStarts(openCode(t, fixture.Read(t, path), 2).disasm(view.DisasmRequest{}))
		if theirs := rowStarts(fixture.Run(t, "llvm-objdump-22", "-dz", path)); len(ours) == 0 || !slices.Equal(ours, theirs) {
			t.Errorf("%s: our %d rows start elsewhere than llvm-objdump's %d", path, len(ours), len(theirs))
		}
	}
}

func TestJumpsThatShareATableMeetInADispatch(t *testing.T) {
	g := openCode(t, fixture.Read(t, computedGoto), 1).graph("vm_run")
	dispatch, in, out := len(g.Blocks)-1, 0, 0
	for _, e := range g.Edges {
		switch {
		case e.To == dispatch:
			in++
		case e.From == dispatch:
			out++
		case e.Kind == "goto":
			t.Errorf("%+v passes the dispatch by", e)
		}
	}
	if lines := g.Blocks[dispatch].Lines; g.Blocks[dispatch].Address != nil || in < 2 ||
		lines[1] != fmt.Sprintf("%d jumps, %d targets", in, out) {
		t.Errorf("the last block is %q, with %d edges in and %d out", lines, in, out)
	}
}

func TestCodeGoldens(t *testing.T) {
	f := openCode(t, fixture.Read(t, computedGoto), 1)
	fixture.Golden(t, "disasm-intel.txt",
		[]byte(f.disasm(view.DisasmRequest{Function: "vm_run", Spelling: view.Spelling{Syntax: "Intel"}})))
	for _, format := range []report.Format{report.PlainText, report.SVG, report.DOT} {
		fixture.Golden(t, "cfg."+string(format), []byte(f.ask("cfg", &view.CFGRequest{Function: "vm_run"}, format)))
	}
}

func TestNamesStayTextInGraphs(t *testing.T) {
	const plain, odd = "elsewhere", "<b>\"\\&\x1b\xff\n"
	data := bytes.ReplaceAll(compileShapes(t, "clang-22 -c --target=x86_64-linux"), []byte(plain), []byte(odd))
	f := openCode(t, bytes.ReplaceAll(data, []byte("step"), []byte("]]>\a")), 1)
	request := &view.CFGRequest{Function: "]]>\a"}
	var shown strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(f.ask("cfg", request, report.SVG))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			shown.Write(text)
		}
	}
	if !strings.Contains(shown.String(), `<b>"\&\x1b`) {
		t.Errorf("the picture shows %s", &shown)
	}
	if dot := f.ask("cfg", request, report.DOT); !strings.Contains(dot, `<b>\"\\&amp;\\x1b`) {
		t.Errorf("the name is not quoted in\n%s", dot)
	}
	if text := f.ask("cfg", request, report.PlainText) + f.disasm(view.DisasmRequest{}); strings.ContainsAny(text, "\x1b\a") {
		t.Errorf("a control character reaches the terminal: %q", text)
	}
}

func TestCodeRequestsThatCannotBeMet(t *testing.T) {
	for _, c := range []struct {
		file    string
		request view.DisasmRequest
		want    string
	}{
		{computedGoto, view.DisasmRequest{Function: "nowhere"}, "nowhere"},
		{computedGoto, view.DisasmRequest{Spelling: view.Spelling{Syntax: "masm"}}, "att or intel"},
		{"cases/dwarf/tls-s390x.o", view.DisasmRequest{}, "instructions are decoded for"},
	} {
		_, err := api.Find("disasm").Run(openCode(t, fixture.Read(t, c.file), 1).bundle, &c.request, report.PlainText, io.Discard)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gives %v", c.request, err)
		}
	}
}

func FuzzDisasm(f *testing.F) {
	for _, name := range []string{"cases/riscv/gcc-dwarf5.o", "cases/bpf/bpfel-dwarf5-plain.o", computedGoto} {
		f.Add(fixture.Read(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := api.Open(program.Input{Source: source.Bytes(data)}, work.Env{Budget: work.NewBudget(1 << 28)}, program.Surroundings{},
			program.OpenOptions{})
		if err != nil {
			return
		}
		_, err = api.Find("disasm").Run(b, &view.DisasmRequest{Calls: true}, report.PlainText, io.Discard)
		for _, function := range []string{"vm_run", "third", "classify"} {
			_, failure := api.Find("cfg").Run(b, &view.CFGRequest{Function: function}, report.SVG, io.Discard)
			err = errors.Join(err, failure)
		}
		if errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
	})
}

func BenchmarkDisasm(b *testing.B) {
	data := fixture.Read(b, fixture.Installed(b, "/usr/lib/x86_64-linux-gnu/libc.so.6"))
	for b.Loop() {
		if _, err := api.Find("disasm").Run(openCode(b, data, 1).bundle, &view.DisasmRequest{}, report.PlainText, io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
