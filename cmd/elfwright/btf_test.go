package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

func asPahole(line string) result {
	var out, err bytes.Buffer
	status := runAs("/usr/local/bin/pahole", strings.Fields(line), &console{out: &out, err: &err})
	return result{status, out.String(), err.String()}
}

func expectResult(t *testing.T, line string, got, want result) {
	t.Helper()
	if got.status != want.status || !strings.Contains(got.out, want.out) || !strings.Contains(got.err, want.err) || want.err == "" &&
		got.err != "" {
		t.Errorf("%s: want %+v, got %+v", line, want, got)
	}
}

func TestListingIsBpftools(t *testing.T) {
	kernel := sp.Encode(t, sp.Kernel(t, "clang-22", ""), encode.Defaults|encode.GlobalVariables)
	base, module := sp.SaveBTF(t, "base", kernel), sp.SaveBTF(t, "module",
		sp.Encode(t, sp.Module(t, ""), encode.Defaults).SplitFrom(kernel))
	for ours, theirs := range map[string]string{
		base: "btf dump file " + base, module + " --base " + base: "-B " + base + " btf dump file " + module,
		"bpf/bpfeb-dwarf5-plain.o": "btf dump file " + fixture.Path("cases/bpf/bpfeb-dwarf5-plain.o"),
	} {
		types, _, _ := strings.Cut(invoke(t, "btf "+ours, nil).out, "\nPrograms")
		if diff := cmp.Diff(fixture.Run(t, "bpftool", strings.Fields(theirs)...), types); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBTFCommands(t *testing.T) {
	elf, probe := sp.Kernel(t, "gcc", ""), sp.Probe(t, "bpfel", "fentry/wake_up", "return task->start_time")
	directory := t.TempDir()
	kernel, old, module := directory+"/vmlinux", directory+"/old", directory+"/widget"
	for _, line := range []string{
		elf + " -o " + kernel, sp.Kernel(t, "gcc", "-DOLD") + " -o " + old, sp.Module(t, "") + " -o " + module + " --base " + kernel,
	} {
		expectResult(t, line, invoke(t, "btf --encode "+line, nil), result{})
	}
	elsewhere := fixture.Save(t, "widget", fixture.Read(t, module))
	for line, want := range map[string]result{
		"btf " + module:                                {0, "STRUCT 'widget'", ""},
		"btf " + elsewhere:                             {2, "", "give its kernel with --base"},
		"btf " + elsewhere + " --base " + old:          {2, "", "not built for this kernel"},
		"btf " + kernel + " --kind func --contains UP": {0, "FUNC 'wake_up'", ""},
		"btf " + kernel + " --name wire --format c":    {0, "} __attribute__((packed));", ""},
		"btf " + kernel + " --format c": {0,
			"extern __bpf_fastcall struct task *task_acquire(struct task *) __weak __ksym;", ""},
		"btf " + elf + " --format c":         {0, "struct task {", "made from its DWARF"},
		"btf " + elf + " --encode":           {2, "", "-o OUT"},
		"btf " + elf + " --encode -o " + elf: {2, "", "is the input"},
		"btf " + probe: {0, "seen     hash   1024     0x0    int (4 bytes)  struct wire (4 bytes)",
			""},
		"info " + kernel: {0, "raw BTF", ""},
		"types " + elsewhere + " widget --base " + kernel:    {0, "struct list_head", ""},
		"disasm " + probe + " extra":                         {0, "CO-RE <byte_off> struct task.start_time", ""},
		"disasm " + probe + " state_of":                      {0, "  if (field_exists(task->__state))", ""},
		"cfg " + probe + " state_of":                         {0, "; CO-RE <byte_off> struct task___old.state", ""},
		"check " + probe + " --kernel " + kernel:             {0, "0 errors", ""},
		"check --kernel " + kernel + " " + probe:             {0, "0 errors", ""},
		"check " + probe + " --kernel " + kernel + " " + old: {1, "btf/core-relocation (" + old + ")", ""},
		"check " + probe + " --kernel " + module:             {2, "", "a module and not a kernel"},
		"check " + elf + " --kernel " + kernel:               {2, "", "only a BPF object"},
	} {
		expectResult(t, line, invoke(t, line, nil), want)
	}
	table, _, _ := strings.Cut(invoke(t, "check "+probe+" --kernel "+kernel+" "+old, nil).out, "error:")
	fixture.Golden(t, "check-kernels.txt", []byte(table))
}

func TestLayoutsFromBTFAreThoseFromDWARF(t *testing.T) {
	elf := sp.Kernel(t, "gcc", "")
	raw := sp.SaveBTF(t, "vmlinux", sp.Encode(t, elf, encode.Defaults))
	members := func(file string) (lines []string) {
		for line := range strings.Lines(invoke(t, "types "+file+" task", nil).out) {
			// BTF has neither dimensions nor alignments.
			if strings.Contains(line, ";") && !strings.Contains(line, "grid") && !strings.HasPrefix(line, "}") {
				lines = append(lines, strings.Join(strings.Fields(line), " "))
			}
		}
		return lines
	}
	if diff := cmp.Diff(members(elf), members(raw)); diff != "" || len(members(raw)) < 20 {
		t.Error(diff, members(raw))
	}
}

func TestPaholeInAKernelBuild(t *testing.T) {
	// These are the flags of Linux 6.1, and of today's.
	for _, flags := range []string{
		"--btf_gen_floats -j --lang_exclude=rust --skip_encoding_btf_inconsistent_proto --btf_gen_optimized",
		"-j3 --btf_features=encode_force,var,float,enum64,decl_tag,type_tag,optimized_func,consistent_func,decl_tag_kfuncs " +
			"--btf_features=attributes --lang_exclude=rust --btf_features=distilled_base",
	} {
		kernel, module := sp.Kernel(t, "gcc", ""), sp.Module(t, "")
		link := filepath.Join(filepath.Dir(kernel), "link")
		before := fixture.Read(t, kernel)
		if err := os.Link(kernel, link); err != nil {
			t.Fatal(err)
		}
		expectResult(t, flags, asPahole("-J "+flags+" "+kernel), result{})
		once := fixture.Read(t, kernel)
		expectResult(t, flags, asPahole("-J "+flags+" "+kernel), result{})
		if !bytes.Equal(once, fixture.Read(t, kernel)) || !bytes.Equal(before, fixture.Read(t, link)) {
			t.Error("-J should replace the file, and give the same one each time")
		}
		expectResult(t, flags, asPahole("-J "+flags+" --btf_base "+kernel+" "+module), result{})
		expectResult(t, flags, invoke(t, "check "+module+" --base "+kernel, nil), result{0, "0 errors, 0 warnings", ""})
		expectResult(t, flags, invoke(t, "check --only elf,btf "+kernel, nil), result{0, "0 errors, 0 warnings", ""})
		listing, sections := fixture.Run(t, "bpftool", "btf", "dump", "file", kernel), fixture.Run(t, "readelf", "-S", module)
		isModern := strings.Contains(flags, "distilled_base")
		if !strings.Contains(listing, "VAR 'ticks'") || strings.Contains(listing, "'bpf_kfunc'") != isModern ||
			strings.Contains(sections, ".BTF.base") != isModern {
			t.Errorf("%s:\n%s\n%s", flags, listing, sections)
		}
	}
}

func TestPaholeOptions(t *testing.T) {
	kernel, out := sp.Kernel(t, "gcc", ""), t.TempDir()+"/out"
	for line, want := range map[string]result{
		"--version":                                 {0, "v1.31\n", ""},
		"--supported_btf_features":                  {0, "consistent_func", ""},
		"-C wire,list_head " + kernel:               {0, "struct list_head {", ""},
		"-Cnothing " + kernel:                       {2, "", `named "nothing"`},
		"--sizes " + kernel:                         {0, "irq_info", ""},
		"--reorganize " + kernel:                    {2, "", "--reorganize is not supported"},
		"-J --lang_exclude=klingon " + kernel:       {2, "", `"klingon"`},
		"-J --btf_features_strict=future " + kernel: {2, "", `"future"`},
		"-J " + fixture.Path("cases/README.md"):     {2, "", "README.md: not an ELF file"},
		"--btf_features=var,future --btf_encode_detached " + out + " " + kernel:  {0, "", `"future" is not supported`},
		"-JV --btf_features=default --btf_encode_detached=" + out + " " + kernel: {0, "probe: left out of the BTF", ""},
	} {
		expectResult(t, line, asPahole(line), want)
	}
}
