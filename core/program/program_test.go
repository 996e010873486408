package program_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

const smallObject = "flow/encodings-x64.o"

func inputAt(t *testing.T, name, path string) program.Input {
	t.Helper()
	return program.Input{Name: name, Source: source.Bytes(fixture.Read(t, path))}
}

func TestAnAnalysisIsMadeOnceUnlessItAborts(t *testing.T) {
	p, errFull := specimen.Open(t, smallObject), errors.New("full")
	var builds atomic.Int32
	get := func() int32 {
		return program.Keep(p, "key", func() int32 {
			if builds.Add(1) == 1 {
				work.Abort(errFull)
			}
			return builds.Load()
		})
	}
	if err := work.Guard(func() error { get(); return nil }); !errors.Is(err, errFull) {
		t.Fatalf("the first request ended with %v", err)
	}
	var threads sync.WaitGroup
	for range 8 {
		threads.Go(func() {
			if got := get(); got != 2 {
				t.Errorf("got the result of build %d", got)
			}
		})
	}
	threads.Wait()
}

func TestRememberDropsTheLeastRecentlyUsed(t *testing.T) {
	p := specimen.Open(t, smallObject)
	var built []int
	for _, key := range []int{1, 2, 3, 4, 5, 6, 1, 7, 1, 2} {
		program.Remember(p, key, func() int { built = append(built, key); return key })
	}
	if want := []int{1, 2, 3, 4, 5, 6, 7, 2}; !slices.Equal(built, want) {
		t.Errorf("built %v, want %v", built, want)
	}
}

// archiveOf returns a tar file that has the same object under several names.
func archiveOf(t *testing.T, names ...string) program.Input {
	t.Helper()
	const script = `cd "$1"; object=$2; shift 2; for n; do install -D "$object" "$n"; done; tar -cf all.tar "$@"`
	directory := t.TempDir()
	fixture.Run(t, "sh", append([]string{"-c", script, "sh", directory, fixture.Path(smallObject)}, names...)...)
	return inputAt(t, "all.tar", filepath.Join(directory, "all.tar"))
}

func TestChoosingAMember(t *testing.T) {
	in := archiveOf(t, "a/x.o", "b/x.o", "b/y.o")
	for member, want := range map[string]string{
		"a/x.o": "all.tar(a/x.o)", "y.o": "all.tar(b/y.o)", "x.o": "several members are named", "z.o": "no ELF member is named",
		".o": "no ELF member is named", "": "holds several ELF files",
	} {
		var p *program.Program
		b, err := program.OpenBundle(in, work.Env{}, program.Surroundings{}, program.OpenOptions{Member: member})
		if err == nil {
			p, err = b.Program()
		}
		if err == nil && p.Name != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %s", member, p, err, want)
		}
	}
}

func TestMembersShareOnlyWhatIsMeantToBeShared(t *testing.T) {
	b, err := program.OpenBundle(archiveOf(t, "x.o", "y.o"), work.Env{}, program.Surroundings{}, program.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range b.Members {
		p, _ := b.OpenMember(m, b.Env)
		name := func() string { return m.Name }
		if kept, shared := program.Keep(p, "key", name), program.Share(p, "key", name); kept != m.Name || shared != "x.o" {
			t.Errorf("%s keeps the value of %s, and shares that of %s", m.Name, kept, shared)
		}
	}
}

// splitBuild returns a stripped library that names its debug file, and that file.
func splitBuild(t *testing.T, text, buildID string) (stripped, debug string) {
	t.Helper()
	whole := fixture.Make(t, "gcc", "-g -shared -Wl,--build-id="+buildID, fixture.Save(t, "a.c", []byte(text)))
	stripped, debug = filepath.Join(t.TempDir(), "a.so"), filepath.Join(t.TempDir(), "a.debug")
	fixture.Run(t, "objcopy", "--only-keep-debug", whole, debug)
	fixture.Run(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+debug, whole, stripped)
	return stripped, debug
}

func TestOnlyTheDebugFileOfTheSameBuildIsUsed(t *testing.T) {
	for _, buildID := range []string{"sha1", "none"} {
		stripped, debug := splitBuild(t, "int f(void) { return 1; }", buildID)
		_, ofAnother := splitBuild(t, "int f(void) { return 2; }", buildID)
		right, wrong := inputAt(t, "right", debug), inputAt(t, "wrong", ofAnother)
		onDisk := func(files map[string]program.Input) program.Surroundings {
			return program.Surroundings{Follow: func(path string) (in program.Input, ok bool) { in, ok = files[path]; return in, ok }}
		}
		for way, c := range map[string]struct {
			around program.Surroundings
			want   string
		}{
			"alone":             {program.Surroundings{}, "lib/a.so"},
			"given both":        {program.Surroundings{Given: []program.Input{wrong, right}}, "right"},
			"given another's":   {program.Surroundings{Given: []program.Input{wrong}}, "lib/a.so"},
			"beside another's":  {onDisk(map[string]program.Input{"lib/a.debug": wrong}), "lib/a.so"},
			"in a subdirectory": {onDisk(map[string]program.Input{"lib/a.debug": wrong, "lib/.debug/a.debug": right}), "right"},
		} {
			p, err := program.Open(inputAt(t, "lib/a.so", stripped), work.Env{}, c.around)
			if err != nil {
				t.Fatal(err)
			}
			if got, missing := p.DebugHolder().Name, p.DWARF().Missing(); got != c.want || (len(missing) == 0) != (got == "right") {
				t.Errorf("build id %s, %s: the DWARF is that of %s, and %v is missing", buildID, way, got, missing)
			}
		}
	}
}

func TestWhichFilesCanBeDecoded(t *testing.T) {
	for triple, want := range map[string]string{"x86_64": "x86-64", "aarch64_be": "AArch64", "riscv32": "RISC-V", "s390x": ""} {
		p := specimen.Open(t, fixture.Assemble(t, triple, ".long 0"))
		if err := p.CanDecode(); (err == nil) != (want != "") || err == nil && p.Architecture().Properties().Name != want {
			t.Errorf("%s: %v, %v", triple, p.Architecture(), err)
		}
	}
	_, debug := splitBuild(t, "int f(void) { return 1; }", "sha1")
	if err := specimen.Open(t, debug).CanDecode(); err == nil || !strings.Contains(err.Error(), "separate debug file") {
		t.Errorf("a debug file: %v", err)
	}
}
