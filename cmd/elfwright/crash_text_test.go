package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// printed returns all that a program prints before it fails.
func printed(t *testing.T, environment, program string, args ...string) string {
	t.Helper()
	cmd := fixture.Command(t, program, args...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), environment, "DEBUGINFOD_URLS=")
	out, _ := cmd.CombinedOutput()
	return string(out)
}

// expectFrames also pastes the text in each of the ways that people do.
func expectFrames(t *testing.T, text, want string, args ...string) crashReply {
	t.Helper()
	eachLine := func(format string) (pasted string) {
		for line := range strings.Lines(text) {
			pasted += fmt.Sprintf(format, strings.TrimSuffix(line, "\n"))
		}
		return pasted
	}
	for name, pasted := range map[string]string{
		"CRLF":     "\ufeff" + eachLine("%s\r\n"),
		"quoted":   "It crashed again, in build 0x1f00 (see #12):\n\n> ```\n" + eachLine("> %s\n") + "> ```\n\nAny idea?\n",
		"journal":  eachLine("Jan 04 15:51:02 host app[812]: %s\n"),
		"coloured": eachLine("\x1b[2m2027-01-04T15:51:02.120Z\x1b[0m \x1b[1;31m[error]\x1b[0m %s\x1b[K\n"),
	} {
		if got := analyse(t, []byte(pasted), append([]string{"-"}, args...)...).ownFrames(t); got != want {
			t.Errorf("%s: want %s\ngot %s\nfrom:\n%s", name, want, got, pasted)
		}
	}
	reply := analyse(t, []byte(text), append([]string{"-"}, args...)...)
	if got := reply.ownFrames(t); got != want || len(reply.Threads) != 1 {
		t.Errorf("want %s\ngot %s\nin %d stacks, from:\n%s", want, got, len(reply.Threads), text)
	}
	return reply
}

func TestGlibcBacktraces(t *testing.T) {
	t.Parallel()
	const want = "print_backtrace: the backtrace; " + nullFrames
	for _, flags := range []string{"", "-no-pie", "-rdynamic -fno-plt", "-static"} {
		program := buildFaults(t, flags)
		text := printed(t, "A=1", program, "backtrace")
		reply := expectFrames(t, text, want, "--with", program, "--root", "/")
		if !reply.Threads[0].Frames[1].Signal || len(reply.Problems) > 0 {
			t.Errorf("%s: %+v", flags, reply)
		}
		if flags != "" {
			continue
		}
		// A handler that drops its own frames starts with the faulting instruction.
		expectFrames(t, strings.SplitN(text, "\n", 3)[2], nullFrames, "--with", program)
		if m := expectFrames(t, text, want, "--with", named(t, program, "upload.bin")).module("app"); m.MatchedBy != "call sites" {
			t.Errorf("a renamed file: %+v", m)
		}
		other := buildFaults(t, "-O1")
		if got := runCrash([]byte(text), "-", "--with", other); strings.Contains(got.out, "faults.c") || !strings.Contains(got.err, other) {
			t.Errorf("another build was used, or not named: %+v", got)
		}
		archive := filepath.Join(t.TempDir(), "report.zip")
		fixture.Run(t, "zip", "-qj", archive, fixture.Save(t, "notes.txt", []byte("hello")), fixture.Save(t, "log", []byte(text)), program)
		if got := analyse(t, nil, archive).ownFrames(t); got != want {
			t.Errorf("in an archive: %s", got)
		}
	}
}

func TestAFaultJustAfterACallIsNotSteppedBack(t *testing.T) {
	t.Parallel()
	source := fixture.Save(t, "after.c", []byte(`#include <execinfo.h>
		#include <signal.h>
		#include <unistd.h>
		void report(int number) { void *all[9]; backtrace_symbols_fd(all, backtrace(all, 9), 1); _exit(number); }
		__attribute__((noipa)) int *find(void) { return 0; }
		int main(void) {
			signal(SIGSEGV, report);
			int *found = find();
			return *found;
		}`))
	program := fixture.Make(t, "gcc", "-O1 -g", source)
	const callLine = 8
	text := []byte(printed(t, "A=1", program))
	agreeWithGDB(t, program, specimen.GDBCore(t, program), "/", 0) // the faulting address has two rows
	for _, files := range [][]string{{"--root", "/"}, {"--with", program}} {
		if f := analyse(t, text, append(files, "-")...).Threads[0].Frames[2]; f.Function != "main" || f.Line <= callLine {
			t.Errorf("%v: %+v", files, f)
		}
	}
}

func TestSanitizerReports(t *testing.T) {
	t.Parallel()
	program := buildFaults(t, "-fsanitize=address")
	expectFrames(t, printed(t, "ASAN_OPTIONS=symbolize=1", program, "null"), nullFrames)
	reply := expectFrames(t, printed(t, "ASAN_OPTIONS=symbolize=0:color=always", program, "null"), nullFrames, "--with", program)
	if reply.Cause.Kind != "null-pointer" || reply.module("app").MatchedBy != "name" {
		t.Errorf("%+v", reply)
	}

	// clang's reports have build ids.
	source := fixture.Save(t, "freed.c", []byte("#include <stdlib.h>\nint main(void) {\nint *p = malloc(4);\nfree(p);\nreturn *p;\n}\n"))
	program = fixture.Make(t, "clang-22", "-g -fsanitize=address -Wl,--build-id", source)
	reply = analyse(t, []byte(printed(t, "ASAN_OPTIONS=symbolize=0", program)), "-", "--with", named(t, program, "renamed"))
	var got []string
	for _, thread := range reply.Threads {
		for _, f := range thread.Frames {
			if f.Function == "main" {
				got = append(got, fmt.Sprintf("%.5s %d", thread.Name, f.Line))
			}
		}
	}
	if fmt.Sprint(got) != "[READ  5 freed 4 previ 3]" || reply.module("out").MatchedBy != "build id" ||
		!strings.Contains(reply.Cause.Message, "use-after-free") {
		t.Errorf("%v in %+v", got, reply)
	}
}

func TestLoadAddressesAreWorkedOutFromCallSites(t *testing.T) {
	t.Parallel()
	program := buildFaults(t, "")
	stripped := fixture.Make(t, "strip", "", program)
	text := printed(t, "A=1", "gdb", "-batch", "-nx", "-ex", "run", "-ex", "bt", "--args", stripped, "null")
	if m := expectFrames(t, text, nullFrames, "--with", program).module("app"); m.MatchedBy != "call sites" {
		t.Errorf("%+v", m)
	}
	core := specimen.KernelCore(t, program, "null")
	expectFrames(t, printed(t, "A=1", "gdb", "-batch", "-nx", "-ex", "thread apply all bt", program, core), nullCoreFrames)

	addresses := regexp.MustCompile(`(?m)^#\d+ +(0x\w+)`).FindAllStringSubmatch(text, -1)
	list := addresses[0][1] + "\n" + strings.ToUpper(addresses[1][1]) + "\n" + addresses[2][1][2:] + "\n"
	expectFrames(t, list, nullFrames, "--with", program)

	// Another build fits nowhere, and a twin under another build id fits as well as the file does.
	twin := buildFaults(t, "-Wl,--build-id=0x1234")
	for want, files := range map[string][]string{"no file is known": {buildFaults(t, "-O1")}, "so neither is used": {program, twin}} {
		got := runCrash([]byte(text), append([]string{"-"}, files...)...)
		if expectText(t, got.err, want); strings.Contains(got.out, "faults.c") {
			t.Errorf("%v:\n%s", files, got.out)
		}
	}
}

func TestRustPanics(t *testing.T) {
	t.Parallel()
	const want = "panics::pick: the panic; panics::lookup: the inlined call; panics::main: main's call"
	program := fixture.Make(t, "rustc", "-O -g", fixture.Path("crash/panics.rs"))
	expectFrames(t, printed(t, "RUST_BACKTRACE=full", fixture.Make(t, "strip", "", program)), want, "--with", program)
	expectFrames(t, printed(t, "RUST_BACKTRACE=full", program), want)
}

// The texts are as the tools printed them: see testdata/crash/printed/capture.
func TestWhatLinuxSystemdAndAndroidPrinted(t *testing.T) {
	t.Parallel()
	const top = "amount_of: the null pointer; total: the inlined call"
	const whole = top + "; post: the sum; open_ledger: the posting"
	folder := t.TempDir()
	fixture.Run(t, "tar", "-xf", fixture.Path("crash/printed/printed.tar.gz"), "-C", folder)
	expect := func(text, want, file string) crashReply {
		data, err := os.ReadFile(filepath.Join(folder, text))
		if err != nil {
			t.Fatal(err)
		}
		return expectFrames(t, string(data), want, "--with", filepath.Join(folder, file))
	}
	if reply := expect("android.txt", whole, "android ledger"); reply.Modules[0].MatchedBy != "name" {
		t.Errorf("%+v", reply)
	}
	for _, linux := range []string{"6.1/", "6.12/"} {
		segfault, dump := expect(linux+"segfault.txt", top, "ledger"), expect(linux+"coredumpctl.txt", whole, "ledger")
		if segfault.Cause.Kind != "null-pointer" || dump.Signal.Name != "SIGSEGV" || dump.Threads[0].ID != segfault.Threads[0].ID {
			t.Errorf("%+v\n%+v", segfault, dump)
		}
		oops := expect(linux+"oops.txt", whole, linux+"ledger_driver.ko")
		if stack := oops.Threads[0]; stack.Name != "insmod" || stack.Frames[5].Function != "do_one_initcall" {
			t.Errorf("%+v", oops)
		}
	}
}

// These formats are filled in with the frames of a core, to add the build ids that the printed texts lack.
func TestBuildIDsAndCodeInReportsOfOtherSystems(t *testing.T) {
	t.Parallel()
	program := buildFaults(t, "")
	id := buildIDOf(t, program)
	var address, offset []uint64
	for _, f := range analyse(t, nil, specimen.KernelCore(t, program, "null"), "--with", program).Threads[0].Frames {
		if f.Line != 0 && !f.Inlined && f.Method != "tail call" {
			address, offset = append(address, parseHex(t, f.Address)), append(offset, parseHex(t, f.FileAddress))
		}
	}
	android := "pid: 7, tid: 9, name: main  >>> app <<<\nsignal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0\nbacktrace:\n"
	systemd := "Signal: 11 (SEGV)\nCommand Line: app hunter2\nModule app with build-id " + id + "\nStack trace of thread 9:\n"
	for i := range address {
		android += fmt.Sprintf("      #%02d pc %016x  /data/app/base.apk!libapp.so (offset 0x1000) (BuildId: %s)\n",
			i, offset[i]-uint64(min(i, 1)), id)
		systemd += fmt.Sprintf("    #%d  0x%016x n/a (app + %#x)\n", i, address[i], offset[i])
	}
	for _, text := range []string{android, systemd} {
		reply := expectFrames(t, text, nullFrames, "--with", named(t, program, "renamed"))
		if reply.Modules[0].MatchedBy != "build id" || reply.Threads[0].ID != 9 || reply.Signal.Name != "SIGSEGV" {
			t.Errorf("%+v", reply)
		}
		other := buildFaults(t, "-O1")
		got := runCrash([]byte(text), "-", "--with", named(t, other, reply.Modules[0].Name))
		if expectText(t, got.err, id, buildIDOf(t, other)); strings.Contains(got.out, "hunter2") {
			t.Error(got.out)
		}
	}
	for _, place := range []string{"", fmt.Sprintf("%x,", offset[0])} {
		line := fmt.Sprintf("[  640.099040] app[18186]: segfault at 0 ip %016x sp 00007ffd47e0a418 error 4 in app[%s%x+1000]\n",
			address[0], place, address[0]&^0xfff)
		const top = "total: the null pointer; price: the inlined call"
		expectFrames(t, line, top, "--with", program)
		code := specimen.Open(t, program).ELF.Memory(offset[0])
		expectFrames(t, line+fmt.Sprintf("Code: 90 <%02x> % x\n", code[0], code[1:22]), top, "--with", named(t, program, "renamed"))
		expectText(t, runCrash([]byte(line+"Code: 90 <cc> cc cc\n"), "-", "--with", program).err, "its code differs")
	}
}

func parseHex(t *testing.T, text string) (n uint64) {
	t.Helper()
	if _, err := fmt.Sscan(text, &n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestAKernelOopsWithAModule(t *testing.T) {
	t.Parallel()
	module := named(t, fixture.Make(t, "gcc", "-O2 -g -c", fixture.Path("crash/faults.c")), "faulty-driver.ko")
	fixture.Run(t, "xz", module)
	object := fixture.Make(t, "gcc", "-O2 -g -c", fixture.Path("crash/faults.c"))
	p := specimen.Open(t, object)
	// after returns the kernel's spelling of the place after a function's call to another, whose relocation ends there.
	after := func(function, callee string) string {
		listing := fixture.Run(t, "objdump", "-dr", "--disassemble="+function, object)
		found := regexp.MustCompile(`([0-9a-f]+): R_X86_64_PLT32\s+` + callee + `-`).FindStringSubmatch(listing)
		symbol := p.SymbolsNamed(function)[0]
		return fmt.Sprintf("%s+%#x/%#x", function, parseHex(t, "0x"+found[1])+4-p.ELF.Address(symbol.Address).Value, symbol.Size)
	}
	top := fmt.Sprintf("RIP: 0010:give_up+0x0/%#x [faulty_driver]\n", p.SymbolsNamed("give_up")[0].Size)
	oops := "BUG: kernel NULL pointer dereference, address: 0000000000000000\n" + top + "RSP: 0018:ffffc90000013e00 EFLAGS: 00010246\n" +
		"Call Trace:\n <TASK>\n ? __die+0x23/0x70\n " + after("dispatch", "forward") + " [faulty_driver]\n " + after("main", "dispatch") +
		" [faulty_driver]\n do_one_initcall+0x58/0x320\n </TASK>\n---[ end trace 0000000000000000 ]---\n" + top
	reply := expectFrames(t, oops, "give_up: ; dispatch: the dispatch; main: main's call", "--with", filepath.Dir(module))
	if frames := reply.Threads[0].Frames; !frames[1].Guessed || frames[2].Guessed || frames[4].Function != "do_one_initcall" {
		t.Errorf("%+v", frames)
	}
	resized := regexp.MustCompile(`/0x(\w+) \[`).ReplaceAllString(oops, "/0x1${1}1 [")
	expectText(t, runCrash([]byte(resized), "-", "--with", module+".xz").err, "was not used for faulty_driver")
}

func TestFirmwareAddresses(t *testing.T) {
	t.Parallel()
	program := fixture.Make(t, "clang-22", "--target=arm-linux-gnueabihf -mthumb -fuse-ld=lld -O1 -g -static",
		fixture.Path("crash/faults.c"))
	var addresses []any
	for _, f := range analyse(t, nil, specimen.QEMUCore(t, "qemu-arm", program, "null"), "--with", program).Threads[0].Frames {
		if !f.Inlined && f.Line != 0 && f.Method != "tail call" {
			// The link register has the Thumb bit.
			addresses = append(addresses, parseHex(t, f.Address)|uint64(min(len(addresses), 1)))
		}
	}
	const top = "total: the null pointer; price: the inlined call; dispatch: the dispatch"
	for format, want := range map[string]string{
		"Backtrace: 0x%08x:0x3ffb1f80 0x%08x:0x3ffb1fa0 |<-CORRUPTED\n":                              top,
		"r0/a1:  0x00000000  r14/lr:  0x%08[2]x\nFaulting instruction address (r15/pc): 0x%08[1]x\n": top,
		"\x00\x00rebooting\r\nBacktrace: \x000x%08x:0x3ffb1f80 0x%08x:0x3ffb1fa0\r\n":                top,
		"R12: 0x00030000\nstack trace:\n#0 0x%08x\n#1 0x%08x\n":                                      top,
	} {
		expectFrames(t, fmt.Sprintf(format, addresses[:2]...), want, "--with", program)
	}
}

func TestWhatIsNoReportIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                     "it is empty",
		"It crashed. See #12.": "holds no backtrace",
		"\xff\xfe#\x000\x00":   "UTF-16",
		"MZ\x90\x00":           "Windows",
	} {
		if got := runCrash([]byte(text), "-"); got.status != statusUnusable || !strings.Contains(got.err, want) {
			t.Errorf("%q: %+v", text, got)
		}
	}
}

func TestNamesInAReportStayText(t *testing.T) {
	t.Parallel()
	text := bytes.Repeat([]byte("#1 0x401000 in ```<b>@all\a (/bin/\x9bapp+0x1000)\n"), 2000)
	for i := range 2000 {
		text = fmt.Appendf(text, "#1 0x%x in f (/bin/app+0x1000)\n", i)
	}
	got := runCrash(text, "-", "--format", "markdown").out
	isMarkup := strings.Contains(got, "\a") || strings.Contains(got, "\x9b") || strings.Contains(got, "```<b>")
	if isMarkup || len(got) > 30000 || !strings.Contains(got, "did not fit") {
		t.Errorf("%d bytes:\n%.600s", len(got), got)
	}
}
