package check_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// instance is a session with one file open. Like an instance of the module, it shares nothing with others but JSON.
type instance struct {
	t      *testing.T
	bundle *program.Bundle
}

func newInstance(t *testing.T, file []byte) instance {
	b, err := api.Open(program.Input{Name: "file", Source: source.Bytes(file)}, work.Env{}, program.Surroundings{}, program.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return instance{t, b}
}

func (in instance) ask(method string, request any, format report.Format) []byte {
	var reply bytes.Buffer
	if _, err := api.Find(method).Run(in.bundle, request, format, &reply); err != nil {
		in.t.Fatal(method, ": ", err)
	}
	return reply.Bytes()
}

func (in instance) run(task check.Task, parts ...check.Part) (part check.Part) {
	if err := json.Unmarshal(in.ask("checkTask", &view.CheckTaskRequest{Task: task, Parts: parts}, report.JSON), &part); err != nil {
		in.t.Fatal(err)
	}
	return part
}

// damaged changes some bytes of a file's code, relocations and DWARF, so that many jobs have findings and some names are not UTF-8.
func damaged(t *testing.T, path string, random *rand.Rand) []byte {
	file := fixture.Read(t, path)
	p, _ := newInstance(t, file).bundle.Program()
	for _, name := range []string{".text", ".rela.text", ".rela.debug_info", ".debug_info", ".debug_str", ".strtab"} {
		if s := p.ELF.Section(name); s != nil && s.StoredSize > 0 {
			for range 1 + s.StoredSize/2000 {
				file[s.Offset+random.Uint64N(s.StoredSize)] ^= 0x80
			}
		}
	}
	return file
}

func TestACheckInPartsGivesTheSameBytes(t *testing.T) {
	const text = "#include <regex>\nint main(int, char **v) { return std::regex_match(v[0], std::regex(v[1])); }"
	source := fixture.Save(t, "many.cc", []byte(text))
	large := fixture.Make(t, "g++", "-g -gz=none -Wl,--emit-relocs", source)
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range [][]byte{
		fixture.Read(t, large), damaged(t, large, random), damaged(t, large, random),
		fixture.Read(t, "cases/pairs/bad-rastate.pie"), fixture.Read(t, "cases/bpf/bpfel-dwarf5-symrel-norel.o"),
	} {
		instances := []instance{newInstance(t, file), newInstance(t, file), newInstance(t, file)}
		var whole []check.Part
		for pass := range check.PassCount() {
			cuts := []int{0, 1 + random.IntN(49), 50 + random.IntN(49), 100}
			var parts []check.Part
			for i, in := range instances {
				parts = append(parts, in.run(check.Task{Pass: pass, From: cuts[i], To: cuts[i+1]}))
			}
			if first := parts[0]; !first.IsWhole {
				slices.Reverse(parts)
				parts[0] = instances[0].run(first.Task, parts...)
			}
			whole = append(whole, parts[0])
		}
		for _, format := range []report.Format{report.PlainText, report.JSON} {
			want := newInstance(t, file).ask("check", &view.CheckRequest{}, format)
			if got := newInstance(t, file).ask("joinCheck", &view.JoinCheckRequest{Parts: whole}, format); !bytes.Equal(got, want) {
				t.Errorf("in parts:\n%s\nin one piece:\n%s", got, want)
			}
		}
	}
}

func TestAPlanCoversEachPassOnce(t *testing.T) {
	small, _ := newInstance(t, fixture.Read(t, "cases/goto/x64-gcc-relr.so")).bundle.Program()
	if plan := check.Plan(small, check.Families(), 4, 1<<32); plan != nil {
		t.Errorf("a small file is shared: %v", plan)
	}
	const sections = ".text\n.zero 9000000\n.section .debug_info\n.zero 30000000\n"
	p, _ := newInstance(t, fixture.Read(t, fixture.Assemble(t, "x86_64-linux-gnu", sections))).bundle.Program()
	for _, c := range []struct {
		offered, want int
		memory        uint64
	}{{1, 1, 1 << 32}, {2, 2, 1 << 32}, {3, 3, 1 << 32}, {64, check.MaxInstances, 1 << 32}, {4, 2, 400 << 20}, {4, 1, 1}} {
		plan, reached := check.Plan(p, check.Families(), c.offered, c.memory), make([]int, check.PassCount())
		for _, task := range slices.Concat(plan...) {
			if task.From == reached[task.Pass] {
				reached[task.Pass] = task.To
			} else {
				t.Errorf("%v overlaps or leaves a gap in %v", task, plan)
			}
		}
		if len(plan) != c.want || slices.Min(reached) != 100 {
			t.Errorf("%+v: %v", c, plan)
		}
	}
}
