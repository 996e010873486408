package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

type optimizeReport struct {
	Moved []struct {
		Name              string
		HotSize, ColdSize int
	}
	Left          []struct{ Name, Reason string }
	Before, After struct{ TakenBranches, HotBytes int }
}

func TestOptimizeReordersAnInterpreterOnBothMachines(t *testing.T) {
	for input, launcher := range map[string][]string{
		"goto/x64-gcc-relr.pie":      {"env"},
		"goto/x64-clang-offsets.pie": {"env"},
		"goto/a64-gcc-relr.pie":      {"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"},
		"goto/a64-clang-offsets.pie": {"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"},
	} {
		dir := t.TempDir()
		counting, counts, out := filepath.Join(dir, "counting"), filepath.Join(dir, "counts"), filepath.Join(dir, "out")
		launch := func(args ...string) string { return fixture.Run(t, launcher[0], append(launcher[1:], args...)...) }
		invoke(t, "instrument "+input+" -o "+counting+" --profile "+counts, nil)
		launch(counting)
		got := invoke(t, "optimize "+input+" -o "+out+" --report - --skip=frame_.* --profile "+counts+" "+counts, nil)
		var report optimizeReport
		if err := json.Unmarshal([]byte(got.out), &report); err != nil || got.status != 0 || !strings.Contains(got.err, "taken branches") {
			t.Fatalf("%s: %v: %+v", input, err, got)
		}
		isSplit := false
		for _, moved := range report.Moved {
			isSplit = isSplit || moved.Name == "vm_run" && moved.ColdSize > 0
		}
		if !isSplit || report.After.HotBytes >= report.Before.HotBytes || report.After.TakenBranches > report.Before.TakenBranches {
			t.Errorf("%s: vm_run was not split, or nothing was gained: %s", input, got.out)
		}
		if !strings.Contains(got.err, "left frame_dummy: it was skipped by name") {
			t.Errorf("%s: frame_dummy was not skipped: %s", input, got.err)
		}
		if answers := launch(out) + launch(out, "x"); answers != "checksum 763e9b2c\nchecksum 58264215\n" {
			t.Errorf("%s gives %q", input, answers)
		}
		if checked := invoke(t, "check "+out+" --against "+input, nil); !strings.Contains(checked.out, "0 errors, 0 warnings") {
			t.Errorf("%s: %s", input, checked.out)
		}
	}
}

func TestOptimizeWritesADebugFileAndReplacesOnlyItsOwn(t *testing.T) {
	input := fixture.Make(t, "gcc", "-O2 -g", fixture.Path("rewrite/sections.c"))
	fixture.Run(t, "eu-strip", "-f", input+".debug", input)
	main := strings.Fields(fixture.Run(t, "sh", "-c", `nm "$0" | grep ' main$'`, input+".debug"))[0]
	profile := fixture.Save(t, "fdata", []byte("no_lbr\n1 __BOLT_FDE_FUNCat"+main+" 0 1\n"))
	fresh, none := t.TempDir()+"/out", t.TempDir()+"/out"
	taken := strings.TrimSuffix(fixture.Save(t, "out.debug", []byte("precious")), ".debug")
	for _, c := range []struct{ out, options, want string }{
		{fresh, "", "out out.debug"}, {fresh, "", "out out.debug"}, {taken, "", "out out.debug out.elfwright.debug"},
		{none, " --debug-output " + os.DevNull, "out"}, {none, " --debug-output " + none + ".dbg", "out out.dbg"},
	} {
		got := invoke(t, "optimize "+input+" -o "+c.out+" --profile "+profile+c.options, nil)
		files := strings.Join(strings.Fields(fixture.Run(t, "ls", filepath.Dir(c.out))), " ")
		hasLines := strings.Contains(invoke(t, "addr "+c.out+" main", nil).out, "sections.c:")
		if got.status != 0 || files != c.want || hasLines != (c.want != "out") {
			t.Errorf("%+v gives %+v and the files %q; that it has lines is %v", c, got, files, hasLines)
		}
	}
	if string(fixture.Read(t, taken+".debug")) != "precious" {
		t.Error("a file that the user has not named was replaced")
	}
}

func TestRefusedOptimizeLeavesNothing(t *testing.T) {
	for args, message := range map[string]string{
		"pairs/good-rela.so --profile src/vm.fdata":               "BOLT has already rewritten it",
		"dwarf/bases.o --profile src/vm.fdata":                    "only executables and shared libraries",
		"pauth/gcc-none.pie --profile src/vm.fdata":               "is not a profile of",
		"goto/x64-gcc-rela.so --profile src/vm.fdata --skip=vm_(": "is not a valid regular expression",
		"goto/x64-gcc-rela.so":                                    "--profile",
	} {
		dir := t.TempDir()
		got := invoke(t, "optimize "+args+" -o "+dir+"/out --report "+dir+"/report", nil)
		if left, _ := os.ReadDir(dir); got.status != statusUnusable || !strings.Contains(got.err, message) || len(left) > 0 {
			t.Errorf("%s gives %+v and leaves %v; it should say %q", args, got, left, message)
		}
	}
}

func TestTheShareOfWorkIsNotClaimedWhereItWasNotCounted(t *testing.T) {
	for skipped, want := range map[string]string{
		"vm_run":      "their share of the work is not known, since vm_run ran with no counters",
		"frame_dummy": "with 100.00% of the profile's weight",
	} {
		got := replay(t, `
			cp $CASES/goto/x64-gcc-rela.pie in; $E instrument in -o counting --profile counts --skip `+skipped+`; ./counting
			$E profile counts -o fdata; $E optimize in -o out --profile counts; $E optimize in -o out --profile fdata`)
		if got.status != 0 || strings.Count(got.err, want) != 2 {
			t.Errorf("without counters in %s: %+v", skipped, got)
		}
	}
}

// writers are the commands that write a file, without their outputs. Each reads "in" or "counts".
var writers = []string{"instrument in --profile new.counts", "optimize in --profile counts", "profile counts --binary in"}

const inputsForWriters = "cp $CASES/goto/x64-gcc-relr.pie in; cp $CASES/../counters/v1.counts counts; ln in twin; echo precious >old; " +
	"cksum * >../sums; set +e\n"

// leftAlone prints the exit status, and then nothing if the directory is as it was.
const leftAlone = "; echo $?; cksum $(ls -A) | diff - ../sums"

func TestAFailedWriteLosesNothing(t *testing.T) {
	for _, writer := range writers {
		for line, message := range map[string]string{
			"$E " + writer + " -o in":                      "is the input",
			"$E " + writer + " -o twin":                    "is the input",
			"$E " + writer + " -o absent/out":              "cannot write absent/out",
			"(ulimit -f 0; exec $E " + writer + " -o old)": "file too large",
		} {
			if got := replay(t, inputsForWriters+line+leftAlone); got.out != "2\n" || !strings.Contains(got.err, message) {
				t.Errorf("%s gives %+v, and should say %q", line, got, message)
			}
		}
	}
	for _, line := range []string{
		"optimize in --profile counts -o counts", "optimize in --profile counts -o old --report counts",
		"optimize in --profile counts -o old --report ./old",
		"optimize in --profile counts -o old --report /dev/full", "instrument in --profile counts -o old --report counts",
		"instrument in --profile twin -o old",
	} {
		if got := replay(t, inputsForWriters+"$E "+line+leftAlone); got.out != "2\n" {
			t.Errorf("%s gives %+v", line, got)
		}
	}
}

// Each command opens the FIFO once its draft exists, and then waits.
func TestAnInterruptedWriterLosesNothing(t *testing.T) {
	for _, writer := range []string{"optimize in --profile ../fifo", "profile ../fifo"} {
		for signal, status := range map[string]string{"INT": "130\n", "KILL": "137\n"} {
			start := "mkfifo ../fifo; set -m; $E " + writer + " -o old & exec 3>../fifo; "
			if got := replay(t, inputsForWriters+start+"kill -"+signal+" $!; wait $!"+leftAlone); got.out != status {
				t.Errorf("%s gives %+v", writer, got)
			}
		}
	}
}

func TestWhatIsWrittenAheadNeedNotBeTheReply(t *testing.T) {
	c, path := &console{}, filepath.Join(t.TempDir(), "out")
	final := []byte("short")
	for _, ahead := range [][][]byte{{[]byte("a longer draft"), nil, final}, {[]byte("a longer draft")}, {final}} {
		err := c.writeWhole(path, plainFile, func(w io.Writer) error {
			for _, data := range ahead {
				c.writeAhead(data)
			}
			_, err := w.Write(final)
			return err
		})
		if got := fixture.Read(t, path); err != nil || string(got) != "short" {
			t.Errorf("after %q the file holds %q: %v", ahead, got, err)
		}
	}
}
