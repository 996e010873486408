package btfrules_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/check/internal/btfrules"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

// The offsets of the names that rawTable starts with, and the IDs of its first types.
const (
	name, badName    = 1, 3
	integer, subject = 1, 2
)

func rawTable(records ...[]uint32) []byte {
	table := btf.New(nil, false, 8)
	table.AddString("a")
	table.AddString("a<b>")
	table.Add(name, btf.Info(btf.Int, 0, false), 4, 32)
	for _, record := range records {
		table.Add(record...)
	}
	return table.Marshal(false)
}

func record(kind btf.Kind, nameOffset uint32, vlen int, words ...uint32) []uint32 {
	return append([]uint32{nameOffset, btf.Info(kind, vlen, false)}, words...)
}

func flagged(record []uint32) []uint32 {
	record[1] |= btf.Info(0, 0, true)
	return record
}

func TestKernelRules(t *testing.T) {
	type records = [][]uint32
	pointer := record(btf.Pointer, 0, 0, integer)
	variable := record(btf.Var, name, 0, integer, 1)
	for _, c := range []struct {
		rule, text string
		bad, good  records
	}{
		{"record", "33 bits", records{record(btf.Int, name, 0, 4, 33)}, records{record(btf.Int, name, 0, 4, 31)}},
		{"record", "only one of", records{record(btf.Int, name, 0, 1, 3<<24|8)}, records{record(btf.Int, name, 0, 1, 2<<24|8)}},
		{"record", "size is 3", records{record(btf.Enum, 0, 0, 3)}, records{record(btf.Enum, 0, 0, 2)}},
		{"record", "size is 10", records{record(btf.Float, name, 0, 10)}, records{record(btf.Float, name, 0, 12)}},
		{"record", "vlen is 1", records{record(btf.Const, 0, 1, integer)}, records{record(btf.Const, 0, 0, integer)}},
		{"record", "kind flag", records{flagged(slices.Clone(pointer))}, records{flagged(record(btf.Forward, name, 0, 0))}},
		{"record", "linkage is 2", records{record(btf.Var, name, 0, integer, 2)}, records{variable}},
		{"name", `"a<b>"`, records{record(btf.Struct, badName, 0, 0)}, records{record(btf.Int, badName, 0, 4, 32)}},
		{"name", "no name", records{record(btf.Pointer, name, 0, integer)}, records{pointer}},
		{"name", "offset 8", records{record(btf.Typedef, 8, 0, integer)}, records{record(btf.Typedef, name, 0, integer)}},
		{"name", "parameter 1 has no name",
			records{record(btf.FuncProto, 0, 1, 0, 0, integer), record(btf.Func, name, 0, subject)},
			records{record(btf.FuncProto, 0, 2, 0, name, integer, 0, 0), record(btf.Func, name, 0, subject)}},
		{"reference", "type 3, and the last is 2", records{record(btf.Pointer, 0, 0, 3)}, records{record(btf.Pointer, 0, 0, 0)}},
		{"reference", "points to itself", records{record(btf.Pointer, 0, 0, subject)},
			records{record(btf.Pointer, 0, 0, 3), record(btf.Struct, name, 1, 8, name, subject, 0)}},
		{"reference", "contains itself", records{record(btf.Struct, name, 1, 4, name, subject, 0)},
			records{record(btf.Struct, name, 1, 4, name, integer, 0)}},
		{"reference", "has no size", records{record(btf.Forward, name, 0, 0), record(btf.Array, 0, 0, 0, subject, integer, 1)},
			records{record(btf.Forward, name, 0, 0), record(btf.Pointer, 0, 0, subject)}},
		{"reference", "smaller than 4 GiB", records{record(btf.Array, 0, 0, 0, integer, integer, 1<<30)},
			records{record(btf.Array, 0, 0, 0, integer, integer, 1<<30-1)}},
		{"reference", "not a FUNC_PROTO", records{record(btf.Func, name, 0, integer)}, nil},
		{"reference", "must come first", records{record(btf.Const, 0, 0, 3), record(btf.TypeTag, name, 0, integer)},
			records{record(btf.TypeTag, name, 0, 3), record(btf.Const, 0, 0, integer)}},
		{"reference", "component 0", records{variable, record(btf.DeclTag, name, 0, subject, 0)},
			records{variable, record(btf.DeclTag, name, 0, subject, 1<<32-1)}},
		{"member", "ends at bit 40", records{record(btf.Struct, 0, 1, 4, name, integer, 8)},
			records{record(btf.Struct, 0, 1, 5, name, integer, 8)}},
		{"member", "before the previous", records{record(btf.Struct, 0, 2, 8, name, integer, 32, name, integer, 0)},
			records{record(btf.Struct, 0, 2, 8, name, integer, 32, name, integer, 32)}},
		{"member", "33 bits", records{flagged(record(btf.Struct, 0, 1, 8, name, integer, 33<<24))},
			records{flagged(record(btf.Struct, 0, 1, 8, name, integer, 32<<24))}},
		{"member", "inside a byte", records{pointer, record(btf.Struct, 0, 1, 16, name, subject, 4)},
			records{record(btf.Struct, 0, 1, 16, name, integer, 4)}},
		{"data-section", "gives 2 bytes", records{variable, record(btf.DataSection, name, 1, 8, subject, 0, 2)},
			records{variable, record(btf.DataSection, name, 1, 8, subject, 4, 4)}},
		{"data-section", "previous variable ends at 4",
			records{variable, record(btf.DataSection, name, 2, 8, subject, 0, 4, subject, 3, 4)},
			records{variable, record(btf.DataSection, name, 2, 8, subject, 0, 4, subject, 4, 4)}},
	} {
		t.Run(c.text, func(t *testing.T) {
			sp.Expect(t, sp.Check(sp.OpenBytes(t, rawTable(c.bad...)), "btf"), "btf/"+c.rule, c.text)
			sp.Expect(t, sp.Check(sp.OpenBytes(t, rawTable(c.good...)), "btf"), "", "")
		})
	}
}

func TestHeader(t *testing.T) {
	const versionAt, firstKindAt = 2, btf.HeaderSize + 7
	changed := func(at int, value byte) []byte { return slices.Replace(rawTable(), at, at+1, value) }
	for text, data := range map[string][]byte{
		"version is 2": changed(versionAt, 2), "has the kind 31": changed(firstKindAt, 31), "1 bytes follow": append(rawTable(), 0),
		"cut short": rawTable()[:len(rawTable())-1], "header alone needs 24": rawTable()[:9], "null byte": changed(len(rawTable())-1, 'x'),
	} {
		sp.Expect(t, sp.Check(sp.OpenBytes(t, data), "btf"), "btf/header", text)
	}
	table, _ := btf.Parse(rawTable(), nil)
	sp.Expect(t, sp.Check(sp.OpenBytes(t, table.Marshal(true)), "btf"), "", "")
}

func TestCompilersOutputIsSound(t *testing.T) {
	paths := append(fixture.Glob(t, "cases/bpf/*.o"), sp.Probe(t, "bpfel", "", ""), sp.Probe(t, "bpfeb", "", ""))
	for _, path := range paths {
		findings := slices.DeleteFunc(sp.Check(sp.Open(t, path), "btf"),
			func(f finding.Finding) bool { return f.Severity == finding.Skipped })
		sp.Expect(t, findings, "", "")
	}
}

func withBTF(t *testing.T, path string, table *btf.Table) string {
	t.Helper()
	copied := fixture.Save(t, "copy", fixture.Read(t, path))
	fixture.Run(t, "objcopy", "--add-section", ".BTF="+sp.SaveBTF(t, "table", table), copied)
	return copied
}

func checkOn(t *testing.T, path string, kernel *btf.Table) []finding.Finding {
	t.Helper()
	var c finding.Collector
	btfrules.CheckOn(sp.Open(t, path), kernel, &c)
	return c.Findings()
}

func TestAgainstDWARFAndSymbols(t *testing.T) {
	kernel := sp.Kernel(t, "gcc", "")
	own, old := sp.Encode(t, kernel, encode.Defaults), sp.Encode(t, sp.Kernel(t, "gcc", "-DOLD"), encode.Defaults)
	sp.Expect(t, checkOn(t, withBTF(t, kernel, own), nil), "", "")
	sp.Expect(t, checkOn(t, withBTF(t, kernel, old), nil), "btf/dwarf-mismatch", "in BTF and")
	reordered := sp.Encode(t, sp.Kernel(t, "gcc", "-fno-toplevel-reorder"), encode.Defaults)
	sp.Expect(t, checkOn(t, withBTF(t, kernel, reordered), nil), "btf/symbol-mismatch", "its symbol has")
}

func TestModules(t *testing.T) {
	kernel, old := sp.Encode(t, sp.Kernel(t, "gcc", ""), encode.Defaults), sp.Encode(t, sp.Kernel(t, "gcc", "-DOLD"), encode.Defaults)
	object := sp.Module(t, "")
	split := sp.Encode(t, object, encode.Defaults).SplitFrom(kernel)
	module := withBTF(t, object, split)
	sp.Expect(t, checkOn(t, module, kernel), "", "")
	sp.Expect(t, checkOn(t, module, nil), "btf/no-base", "split")
	sp.Expect(t, checkOn(t, module, old), "btf/base-mismatch", "where no string starts")

	distilled := withBTF(t, object, split.Distil())
	fixture.Run(t, "objcopy", "--add-section", ".BTF.base="+sp.SaveBTF(t, "base", split.Distil().Base), distilled)
	sp.Expect(t, checkOn(t, distilled, nil), "", "")
	sp.Expect(t, checkOn(t, distilled, old), "", "")
	source := "struct list_head { char only; } a; struct task { int pid; } b; enum state { ONE } c; int d;"
	other := sp.Encode(t, fixture.Make(t, "gcc", "-g -c", fixture.Save(t, "other.c", []byte(source))), encode.Defaults)
	sp.Expect(t, checkOn(t, distilled, other), "btf/base-mismatch", "16 bytes in the module's base, and 1 in the kernel")

	local := fixture.Save(t, "local.c", []byte(`#include "`+fixture.Path("btf/module.c")+"\"\nstatic int local __attribute__((used));"))
	renamed := withBTF(t, fixture.Make(t, "gcc", "-g -c", local), split)
	sp.Expect(t, checkOn(t, renamed, kernel), "", "")
	fixture.Run(t, "objcopy", "--redefine-sym", "widget_open=other", renamed)
	sp.Expect(t, checkOn(t, renamed, kernel), "btf/no-symbol", "widget_open")
}

func TestExt(t *testing.T) {
	path := sp.Probe(t, "bpfel", "", "")
	p := sp.Open(t, path)
	first := p.BPFObject().Accesses[0]
	section := p.ELF.SectionAt(first.Address)
	data := fixture.Read(t, path)
	data[section.Offset+first.Address-section.Addr+2]++ // the offset of a load
	data[section.Offset+first.Address-section.Addr+4]++ // or the constant of a move
	sp.Expect(t, sp.Check(sp.OpenBytes(t, data), "btf"), "btf/ext", "the object's own BTF gives")
	data = bytes.Replace(fixture.Read(t, path), []byte("\x000:0\x00"), []byte("\x000:x\x00"), 1)
	sp.Expect(t, sp.Check(sp.OpenBytes(t, data), "btf"), "btf/ext", `"0:x"`)
}

func TestLoadingOnKernels(t *testing.T) {
	table := sp.Encode(t, sp.Kernel(t, "gcc", ""), encode.Defaults)
	current, old := relo.NewKernel(table), relo.NewKernel(sp.Encode(t, sp.Kernel(t, "gcc", "-DOLD"), encode.Defaults))
	withModule := relo.NewKernel(table, sp.Encode(t, sp.Module(t, ""), encode.Defaults).SplitFrom(table))
	const entry, time = "fentry/wake_up", "return task->start_time"
	var manyPaths string
	for i := range 8 {
		manyPaths += fmt.Sprintf("if (*(volatile int *)&task->pid) has[%d] = field_exists(task->pid);", i)
	}
	for _, c := range []struct {
		section, statement, rule, text string
		// The object has no finding on good, if that is set.
		bad, good *relo.Kernel
	}{
		{entry, time, "core-relocation", "the kernel's struct task has no member start_time", old, current},
		{entry, "if (field_exists(task->pid)) " + time, "core-relocation", "probe.bpf.c:", old, current},
		{entry, "if (field_exists(task->start_time) && task->pid) " + time, "", "", old, current},
		{entry, "volatile int has = field_exists(task->start_time); state_of(task); if (has) " + time, "", "", old, current},
		{entry, "if (wants_time && task->pid) " + time, "loader-dependent", "start_time", old, current},
		{entry, "if (wants_time && task->pid == wants_time) return 1; " + time, "core-relocation", "start_time", old, current},
		{entry, "volatile int has[8] = {};" + manyPaths + "if (has[7]) " + time, "uncertain-guard", "start_time", old, nil},
		{"?" + entry, time, "loader-dependent", "start_time", old, current},
		{entry, "return task->weight", "core-relocation", "8 bytes in the object and 4 in the kernel", old, current},
		{entry, "return task->parent", "core-relocation", "parent is int in the object and struct task * in the kernel", current, nil},
		{entry, "return type_info(struct irq_info___any, 1)", "core-relocation", "several types of that name", current, nil},
		{entry, "return (long)((struct widget *)task)->user", "core-relocation", "no struct widget", current, withModule},
		{entry, "task_acquire(task)", "extern", "no function task_acquire", old, current},
		{entry, "if (field_exists(task->parent)) no_such_kfunc()", "extern", "no function no_such_kfunc", current, nil},
		{entry, "wake_up(task, 0)", "extern", "does not offer it", current, old},
		{entry, "return (long)&ticks + (long)&queue", "extern",
			"the object declares const int queue, and the kernel has struct list_head queue", current, nil},
		{"fexit/widget_open", "(void)task", "attach-target", "no function widget_open", current, withModule},
		{"kprobe/task_acquire", "(void)task", "loader-dependent", "no function task_acquire", old, current},
		{"tp_btf/task_exit", "(void)task", "", "", current, nil},
		{"tp_btf/task_enter", "(void)task", "attach-target", "no tracepoint task_enter", current, nil},
		{"uprobe/libc.so.6:malloc", "(void)task", "other-target", "malloc", current, nil},
	} {
		t.Run(c.section+" "+c.statement, func(t *testing.T) {
			o := sp.Open(t, sp.Probe(t, "bpfel", c.section, c.statement)).BPFObject()
			var onBad, onGood finding.Collector
			if btfrules.CheckFit(o, []program.Kernel{{Name: "bad", Kernel: c.bad}}, &onBad); c.rule != "" {
				c.rule = "btf/" + c.rule
			}
			sp.Expect(t, onBad.Findings(), c.rule, c.text)
			if c.good != nil {
				btfrules.CheckFit(o, []program.Kernel{{Name: "good", Kernel: c.good}}, &onGood)
				sp.Expect(t, onGood.Findings(), "", "")
			}
		})
	}
}
