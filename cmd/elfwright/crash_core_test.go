package main

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/crash"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// The frames of faults.c when it reads through a null pointer. Only a core can show the tail call.
const (
	nullFrames     = "total: the null pointer; price: the inlined call; dispatch: the dispatch; main: main's call"
	nullCoreFrames = "total: the null pointer; price: the inlined call; forward: the tail call; dispatch: the dispatch; main: main's call"
)

func buildFaults(t *testing.T, flags string) string {
	t.Helper()
	return named(t, fixture.Make(t, "gcc", "-O2 -g "+flags, fixture.Path("crash/faults.c")), "app")
}

// named returns a copy of a file under a name, alone in a folder.
func named(t *testing.T, file, name string) string {
	t.Helper()
	return fixture.Save(t, name, fixture.Read(t, file))
}

func buildIDOf(t *testing.T, file string) string {
	t.Helper()
	return hex.EncodeToString(specimen.Open(t, file).ELF.BuildID())
}

func TestCausesOfCrashes(t *testing.T) {
	t.Parallel()
	native := buildFaults(t, "")
	const root = "/usr/aarch64-linux-gnu"
	emulated := fixture.Make(t, "aarch64-linux-gnu-gcc", "-O2 -g -mbranch-protection=standard", fixture.Path("crash/faults.c"))
	for _, test := range []struct {
		// cpu is empty for this machine.
		cpu, how string
		kind     crash.CauseKind
		says     string
	}{
		{"", "null", crash.NullPointer, "0x0"},
		{"", "handler", crash.NullPointer, "a signal handler ran"},
		{"", "overflow", crash.StackOverflow, ""},
		{"", "jump", crash.BadJump, "null function pointer"},
		{"", "assert", crash.Assertion, "order.quantity == zero"},
		{"", "illegal", crash.Unsupported, "lacks"},
		{"", "trap", crash.Trap, "ud2"},
		{"", "divide", crash.DivisionByZero, ""},
		{"", "constant", crash.BadAccess, "read-only"},
		{"", "wild", crash.BadAccess, "unmapped memory at 0x12345678"},
		{"", "kill", crash.SentByProcess, "itself"},
		{"max,pauth-impdef=on", "null", crash.NullPointer, "0x0"},
		{"max,pauth-impdef=on", "handler", crash.NullPointer, "a signal handler ran"},
		{"max,pauth-impdef=on", "overflow", crash.StackOverflow, ""},
		{"max,pauth-impdef=on", "forge", crash.Authentication, "overwritten"},
		{"cortex-a53", "illegal", crash.Unsupported, "rdvl"},
	} {
		var reply crashReply
		if test.cpu == "" {
			reply = analyse(t, nil, specimen.KernelCore(t, native, test.how), "--root", "/")
		} else {
			// A fixed seed gives keys with which the forged address does not pass by chance.
			core := specimen.QEMUCore(t, "qemu-aarch64", "-seed", "1", "-cpu", test.cpu, "-L", root, emulated, test.how)
			reply = analyse(t, nil, core, "--with", emulated, "--root", root)
		}
		if reply.Cause == nil || reply.Cause.Kind != test.kind || !strings.Contains(reply.Cause.Message, test.says) {
			t.Errorf("%s %s: the cause is %+v", test.cpu, test.how, reply.Cause)
		}
		if frames := reply.ownFrames(t); !strings.HasSuffix(frames, "main: main's call") || len(reply.Problems) > 0 {
			t.Errorf("%s %s: the stack does not reach main: %.300s %v", test.cpu, test.how, frames, reply.Problems)
		}
		if thread := reply.Threads[0]; (thread.Omitted > 0) != (test.how == "overflow") || len(thread.Frames) > 10000 {
			t.Errorf("%s: %d frames are shown, and %d left out", test.how, len(thread.Frames), thread.Omitted)
		}
	}
}

func TestTheVDSOIsReadFromTheCore(t *testing.T) {
	t.Parallel()
	source := fixture.Save(t, "clock.c", []byte("#include <time.h>\n"+
		"int main(void) { return clock_getres(CLOCK_MONOTONIC, (void *)8) + 1; }\n"))
	reply := analyse(t, nil, specimen.KernelCore(t, fixture.Make(t, "gcc", "-g", source)), "--root", "/")
	frames := reply.Threads[0].Frames
	reachesMain := slices.ContainsFunc(frames, func(f crashFrame) bool { return f.Function == "main" })
	if frames[0].Module != "[vdso]" || !reachesMain || slices.ContainsFunc(frames, func(f crashFrame) bool { return f.Guessed }) {
		t.Errorf("%+v", frames)
	}
}

func TestFramePointersAreAMarkedFallback(t *testing.T) {
	t.Parallel()
	program := buildFaults(t, "-O0")
	core := specimen.KernelCore(t, program, "null")
	withTables, without := analyse(t, nil, core, "--with", program), analyse(t, nil, core)
	var want, got []string
	for _, f := range withTables.Threads[0].Frames {
		if !f.Inlined && f.Module == "app" {
			want = append(want, f.Address)
		}
	}
	for i, f := range without.Threads[0].Frames {
		if f.Module == "app" {
			got = append(got, f.Address)
		}
		if f.Guessed != (i > 0) || i > 0 && f.Method != "frame pointer" {
			t.Errorf("frame %d: %+v", i, f)
		}
	}
	if !slices.Equal(want, got) || len(got) != 4 || !slices.Equal(without.module("app").Missing, []string{"file"}) {
		t.Errorf("want %v, got %v, and the module is %+v", want, got, without.module("app"))
	}
}

func TestACoreAndItsFilesHoweverTheyCome(t *testing.T) {
	t.Parallel()
	program := buildFaults(t, "")
	core := specimen.KernelCore(t, program, "null", "argument-that-is-secret")
	folder := t.TempDir()
	shell := func(script string) {
		t.Helper()
		fixture.Run(t, "sh", "-ec", "cd "+folder+"; "+script)
	}
	id := buildIDOf(t, program)
	shell("cp " + program + " app; cp " + core + ` core
		zstd -q core -o core.zst; zip -q both.zip core app; objcopy --only-keep-debug app app.dbg; strip -o stripped app; xz -k app.dbg
		ids=usr/lib/debug/.build-id/` + id[:2] + `; mkdir -p package/DEBIAN package/$ids; cp app.dbg package/$ids/` + id[2:] + `.debug
		printf 'Package: app-dbgsym\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n' >package/DEBIAN/control
		mkdir packages; dpkg-deb -b package packages/app-dbgsym.deb
		objcopy -S --strip-dwo --keep-symbol=price app.dbg mini; xz mini; objcopy --add-section .gnu_debugdata=mini.xz stripped with-mini`)
	in := func(name string) string { return filepath.Join(folder, name) }
	for _, args := range [][]string{
		{in("core.zst"), "--with", in("app")},
		{in("both.zip")},
		{"-", "--with", named(t, program, "renamed.txt")},
		{core, in("stripped"), in("app.dbg.xz")},
		{core, "--with", in("stripped"), "--with", in("packages/app-dbgsym.deb")},
		{core, "--with", in("stripped"), "--with", in("packages")},
		{core, "--with", in("stripped"), "--root", in("package")},
	} {
		reply := analyse(t, fixture.Read(t, core), args...)
		m := reply.module("app")
		if reply.ownFrames(t) != nullCoreFrames || m.MatchedBy != "build id" || m.BuildID != id || len(m.Missing) > 0 {
			t.Errorf("%v: %s; %+v", args, reply.ownFrames(t), m)
		}
	}

	if mini := analyse(t, nil, core, "--with", in("with-mini")); mini.Threads[0].Frames[0].Function != "price" {
		t.Errorf(".gnu_debugdata: %+v", mini.Threads[0].Frames)
	}
	bare := analyse(t, nil, core, "--with", in("stripped")).module("app")
	if !slices.Equal(bare.Missing, []string{"symbols", "debug information"}) {
		t.Errorf("a stripped file: %+v", bare)
	}

	other := buildFaults(t, "-O1")
	got := runCrash(nil, core, "--with", other)
	if expectText(t, got.err, other, id, buildIDOf(t, other)); strings.Contains(got.out, "faults.c") {
		t.Errorf("another build was used:\n%s", got.out)
	}

	for _, format := range []string{"text", "markdown", "json"} {
		got := runCrash(nil, core, "--root", "/", "--format", format)
		for _, secret := range []string{specimen.Secret, "argument-that-is-secret", "first class", "Ada"} {
			if expectText(t, got.out, "faults.c"); strings.Contains(got.out+got.err, secret) {
				t.Errorf("%s shows %q", format, secret)
			}
		}
	}
	expectText(t, runCrash(nil, core, "--with", program, "--environment", "--frame", "1").out,
		"Arguments:\n  "+program+"\n  null\n  argument-that-is-secret\nEnvironment:", "  TOKEN="+specimen.Secret+"\n",
		`"first class"`, `"Ada \"L\""`, "balance: int = -3", `code: char[8] = "A-17"`, "rate: double = 2.5",
		"result: int = <optimised out>")
	expectText(t, runCrash(nil, core, "--frame", "99").err, "there is no frame 99")
	expectText(t, runCrash(nil, program).err, "is a program or a library")

	var checked strings.Builder
	run([]string{"check", in("both.zip")}, &console{out: &checked, err: &checked})
	expectText(t, checked.String(), "elfwright crash")

	whole := fixture.Read(t, core)
	cut := analyse(t, whole[:len(whole)/2], "-", "--with", program)
	if cut.ownFrames(t) != "total: the null pointer; price: the inlined call" ||
		!strings.Contains(cut.Threads[0].Stopped, "is not in the core") {
		t.Errorf("half a core: %+v", cut.Threads)
	}
	expectText(t, strings.Join(cut.Problems, "\n"), "the core is truncated")
}

// qemu-user leaves the program's header, and with it the build id, out of the core.
func TestACoreWithoutBuildIDsStillRefusesAnotherBuild(t *testing.T) {
	t.Parallel()
	const root = "/usr/aarch64-linux-gnu"
	build := func(flags string) string {
		return fixture.Make(t, "aarch64-linux-gnu-gcc", "-O2 -g "+flags, fixture.Path("crash/faults.c"))
	}
	program := build("")
	core := specimen.QEMUCore(t, "qemu-aarch64", "-L", root, program, "null")
	for file, want := range map[string]string{program: "name", named(t, program, "renamed"): "layout", build("-fstack-protector-all"): ""} {
		if m := analyse(t, nil, core, "--with", file).module("out"); m.MatchedBy != want {
			t.Errorf("want a match by %q: %+v", want, m)
		}
	}
}

func TestAFrameInARewrittenFileIsTracedToTheOriginal(t *testing.T) {
	t.Parallel()
	original := buildFaults(t, "-Wl,--emit-relocs")
	rewritten := filepath.Join(t.TempDir(), "app")
	line := []string{"instrument", original, "-o", rewritten, "--profile", filepath.Join(t.TempDir(), "counts")}
	if status := run(line, &console{out: os.Stdout, err: new(strings.Builder)}); status != 0 {
		t.Fatalf("instrument ended with %d", status)
	}
	addresses := func(reply crashReply, of func(crashFrame) string) (all []string) {
		for _, f := range reply.Threads[0].Frames {
			if f.Line != 0 && f.Module == "app" && f.Method != "tail call" {
				all = append(all, of(f))
			}
		}
		return all
	}
	inFile := func(f crashFrame) string { return f.FileAddress }
	want := addresses(analyse(t, nil, specimen.KernelCore(t, original, "null"), "--with", original), inFile)
	reply := analyse(t, nil, specimen.KernelCore(t, rewritten, "null"), "--with", rewritten, "--against", original)
	got := addresses(reply, func(f crashFrame) string { return f.OriginalAddress })
	if !slices.Equal(want, got) || len(want) != 4 || slices.Equal(want, addresses(reply, inFile)) {
		t.Errorf("want %v, got %v, from %v", want, got, addresses(reply, inFile))
	}
}
