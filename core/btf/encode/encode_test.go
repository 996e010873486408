package encode_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/internal/btf/header"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

// spell describes a record without IDs. What it refers to is spelled in turn, up to the next name.
func spell(t *btf.Table, id btf.ID) string {
	record := slices.Clone(t.Type(id).Record())
	var parts []string
	record.EachName(func(offset *uint32) { parts, *offset = append(parts, t.String(*offset)), 0 })
	record.EachReference(func(word *uint32) {
		if target := btf.ID(*word); t.Name(target) != "" {
			parts = append(parts, t.Type(target).Kind().String()+" "+t.Name(target))
		} else if target != 0 {
			parts = append(parts, spell(t, target))
		}
		*word = 0
	})
	return fmt.Sprint(record.Kind(), parts, record[1:])
}

func spellAll(t *btf.Table) (all []string) {
	for id := range t.Own() {
		all = append(all, spell(t, id))
	}
	return slices.Sorted(slices.Values(all))
}

func byPahole(t *testing.T, path string, base *btf.Table, options ...string) *btf.Table {
	t.Helper()
	out := t.TempDir() + "/out.btf"
	fixture.Run(t, "pahole", append(options, "--btf_gen_floats", "--btf_encode_detached", out, path)...)
	table, err := btf.Parse(fixture.Read(t, out), base)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestSameAsPahole(t *testing.T) {
	for _, build := range [][2]string{
		{"gcc", "-gdwarf-5"}, {"gcc", "-gdwarf-2"}, {"clang-22", "-gdwarf-4"}, {"clang-22",
			"-fuse-ld=lld --target=powerpc64-linux-gnu -gdwarf-4"},
	} {
		t.Run(build[0]+build[1], func(t *testing.T) {
			path := sp.Kernel(t, build[0], build[1])
			// pahole 1.24 describes the weak arch_setup, which is not the one that runs.
			isWeak := func(s string) bool { return strings.Contains(s, "[ unused INT") || strings.Contains(s, "[ cpus INT") }
			ours := slices.DeleteFunc(spellAll(sp.Encode(t, path, encode.PaholeDefaults|encode.Floats)), isWeak)
			if diff := cmp.Diff(slices.DeleteFunc(spellAll(byPahole(t, path, nil)), isWeak), ours); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestModuleSameAsPahole(t *testing.T) {
	kernel := sp.Encode(t, sp.Kernel(t, "gcc", ""), encode.Defaults)
	// The older types differ from the kernel's, so the module must then have its own struct task.
	for flags, hasTask := range map[string]bool{"": false, "-DOLD": true} {
		module := sp.Module(t, flags)
		ours := sp.Encode(t, module, encode.Defaults).SplitFrom(kernel)
		theirs := byPahole(t, module, kernel, "--btf_base", sp.SaveBTF(t, "vmlinux", kernel))
		if diff := cmp.Diff(spellAll(theirs), spellAll(ours)); diff != "" && !hasTask {
			t.Error(diff)
		}
		if got := len(named(ours, btf.Struct, "task")) > 0; got != hasTask || len(named(ours, btf.Struct, "list_head")) > 0 {
			t.Errorf("%q: the module has:\n%s", flags, strings.Join(spellAll(ours), "\n"))
		}
	}
}

func named(t *btf.Table, kind btf.Kind, name string) (found []btf.ID) {
	for id, typ := range t.Own() {
		if typ.Kind() == kind && t.Name(id) == name {
			found = append(found, id)
		}
	}
	return found
}

func TestTypesOfOneName(t *testing.T) {
	for _, build := range [][2]string{
		{"gcc", ""}, {"gcc", "-flto"}, {"clang-22", ""}, {"clang-22", "-flto -fuse-ld=lld"},
	} {
		table := sp.Encode(t, sp.Kernel(t, build[0],
			build[1]+" -Wl,-u,first_device,-u,second_device,-u,first_irq,-u,second_irq,-u,private_data"), encode.Defaults)
		var pointees []string
		for _, id := range named(table, btf.Struct, "device") {
			pointee := table.Type(table.Type(table.Type(id).Member(0).Type).Target())
			pointees = append(pointees, table.String(pointee.ItemName(0)))
		}
		if slices.Sort(pointees); !slices.Equal(pointees, []string{"line", "name"}) {
			t.Errorf("%v: the devices point to structs that start with %v", build, pointees)
		}
		if tasks, declared := named(table, btf.Struct, "task"), named(table, btf.Forward, "private_data"); len(tasks) != 1 ||
			declared != nil {
			t.Errorf("%v: struct task is %v, and struct private_data is declared as %v", build, tasks, declared)
		}
	}
}

func TestSameBytesOnAnyThreads(t *testing.T) {
	p := sp.Open(t, fixture.Installed(t, "python3.11d"))
	var first []byte
	for _, threads := range []int{1, 5} {
		result, err := encode.FromDWARF(p.ELF, p.DWARF().File, encode.Options{Features: ^encode.Features(0)}, work.Env{Threads: threads})
		if err != nil {
			t.Fatal(err)
		}
		data := result.Table.Marshal(false)
		if first == nil {
			first = data
			table, _ := btf.Parse(data, nil)
			table.Validate(data, false, func(f btf.Fault) { t.Errorf("%s: %s", table.Label(f.Type), f.Reason) })
		} else if !bytes.Equal(first, data) {
			t.Errorf("%d threads give other bytes than one", threads)
		}
	}
}

func declarations(t *btf.Table) string {
	var lines []string
	for id, typ := range t.Own() {
		switch typ.Kind() {
		case btf.Func, btf.Var:
			lines = append(lines, header.Declaration(t, typ.Target(), t.Name(id)))
		case btf.DeclTag:
			lines = append(lines, fmt.Sprintf("%s on %s %d", t.Name(id), t.Name(typ.Target()), typ.Component()))
		}
	}
	return strings.Join(lines, "\n")
}

func TestFeatures(t *testing.T) {
	gcc, clang := sp.Kernel(t, "gcc", ""), sp.Kernel(t, "clang-22", "")
	for _, c := range []struct {
		path, text string
		// with gives the text, and without does not.
		with, without encode.Features
	}{
		{gcc, "u64 ticks", encode.PerCPUVariables, 0},
		{gcc, "struct task init_task", encode.GlobalVariables, encode.PerCPUVariables},
		{gcc, "int scale(int unused, int value)", encode.OptimizedFunctions, 0},
		{gcc, "int scale(", encode.OptimizedFunctions, encode.OptimizedFunctions | encode.ConsistentFunctions},
		{gcc, " probe(", 0, encode.ConsistentFunctions},
		{gcc, "bpf_kfunc on task_acquire -1\nbpf_fastcall on task_acquire", encode.KfuncTags | encode.DeclTags, encode.DeclTags},
		{gcc, "void __attribute__((address_space(1))) *arena_alloc(void __attribute__((address_space(1))) *near, u32 pages)",
			encode.KfuncTags | encode.Attributes, encode.KfuncTags},
		{clang, "trusted on wake_up 0", encode.DeclTags, 0},
		{clang, "identity on task 4", encode.DeclTags, 0},
		{clang, "counter on ticks -1", encode.DeclTags | encode.PerCPUVariables, encode.PerCPUVariables},
	} {
		with, without := declarations(sp.Encode(t, c.path, c.with)), declarations(sp.Encode(t, c.path, c.without))
		if !strings.Contains(with, c.text) || strings.Contains(without, c.text) {
			t.Errorf("want %q in only the first of:\n%s\n\n%s", c.text, with, without)
		}
	}
	all := declarations(sp.Encode(t, gcc, ^encode.Features(0)))
	if !strings.Contains(all, "int arch_setup(int cpus)") || strings.Contains(all, "bpf_kfunc on wake_up") {
		t.Errorf("want the strong arch_setup, and no tag on a function outside the set:\n%s", all)
	}
}

func TestExcludedLanguage(t *testing.T) {
	const languageRust = 0x1c
	p := sp.Open(t, "types/enums.o")
	whole, err := p.EncodeBTF(encode.Options{})
	if err != nil || len(whole.Omitted) == 0 || !strings.Contains(whole.Omitted[0].Error(), "DW_TAG_variant_part") {
		t.Fatalf("Rust's variants should be left out, and said to be: %v, %v", whole, err)
	}
	if rest, _ := p.EncodeBTF(encode.Options{Exclude: []uint64{languageRust}}); rest.Table.Len() != 1 {
		t.Errorf("only int should be left, not %v", spellAll(rest.Table))
	}
}

func TestPastTheFormatsLimits(t *testing.T) {
	for source, want := range map[string]string{
		"struct s { char big[1 << 21]; int bit : 1; } *p;":                "is at bit 16777216",
		"struct s { char big[1L << 32]; } *p;":                            "has 4294967296 bytes",
		"int " + strings.Repeat("*", btf.MaxDepth+2) + "p; int main() {}": "deeper than the limit, 1024",
	} {
		p := sp.Open(t, fixture.Make(t, "gcc", "-g -c", fixture.Save(t, "s.c", []byte(source))))
		if _, err := p.EncodeBTF(encode.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzEncode(f *testing.F) {
	f.Add(fixture.Read(f, sp.Module(f, "")))
	f.Add(fixture.Read(f, "cases/bpf/bpfeb-dwarf5-plain.o"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := program.Open(program.Input{Source: source.Bytes(data)},
			work.Env{Budget: work.NewBudget(64 << 20), Meter: new(work.Meter)}, program.Surroundings{})
		if err != nil {
			return
		}
		encoded, err := view.Encode(p, 0, encode.Options{Features: ^encode.Features(0)})
		if errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		} else if err == nil {
			if again, err := btf.Parse(encoded.Bytes(), nil); err != nil || again.Damage != nil || again.Len() != encoded.Types {
				t.Fatalf("the table cannot be read back: %v", err)
			}
		}
	})
}
