package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// replay runs a script in an empty directory, with our links first on the path and $CASES set.
func replay(t *testing.T, script string) result {
	t.Helper()
	dir, links := t.TempDir(), t.TempDir()
	for _, name := range []string{"llvm-bolt", "llvm-bolt-22", "perf2bolt", "merge-fdata"} {
		if err := os.Symlink(os.Args[0], filepath.Join(links, name)); err != nil {
			t.Fatal(err)
		}
	}
	return shell(t, "set -e; CASES=$PWD; PATH="+links+":$PATH; cd "+dir+"\n"+script)
}

func expectReplay(t *testing.T, got result, out string, messages ...string) {
	t.Helper()
	if got.status != 0 || got.out != out {
		t.Fatalf("got %+v, want %q", got, out)
	}
	for _, message := range messages {
		if !strings.Contains(got.err, message) {
			t.Errorf("no message has %q:\n%s", message, got.err)
		}
	}
}

const (
	trained   = "checksum 763e9b2c\n"
	untrained = "checksum 58264215\n"
)

// The commands of CPython's `--enable-bolt --enable-shared`, for a launcher and a library with a computed goto.
func TestCPythonsBuild(t *testing.T) {
	got := replay(t, `
		cp $CASES/goto/driver-x64 python; cp $CASES/goto/x64-gcc-relr.so libpython3.so.1.0
		binaries="python libpython3.so.1.0"; run() { LD_PRELOAD=./libpython3.so.1.0 ./python "$@"; }
		common="-update-debug-sections -skip-funcs=_PyEval_EvalFrameDefault,sre_ucs1_match/1,sre_ucs2_match/1,sre_ucs4_match/1"
		for bin in $binaries; do
			cp $bin $bin.prebolt
			llvm-bolt $bin -instrument -instrumentation-file-append-pid -instrumentation-file=$PWD/$bin.bolt \
				-o $bin.bolt_inst $common
			mv $bin.bolt_inst $bin
		done
		run; run
		for bin in $binaries; do
			merge-fdata $bin.*.fdata >$bin.fdata; rm -f $bin.*.fdata
			llvm-bolt $bin.prebolt -o $bin.bolt -data=$bin.fdata $common -reorder-blocks=ext-tsp -reorder-functions=cdsort \
				-split-functions -icf=1 -inline-all -split-eh -reorder-functions-use-hot-size -peepholes=none -jump-tables=aggressive \
				-inline-ap -indirect-call-promotion=all -dyno-stats -use-gnu-stack -frame-opt=hot
			mv $bin.bolt $bin
			cmp -s $bin $bin.prebolt && exit 1
		done
		run; run other; grep ' 1 main 0 ' python.fdata`)
	expectReplay(t, got, trained+trained+trained+untrained+"0 [unknown] 0 1 main 0 0 2\n",
		"-icf: it has no effect", "-frame-opt: ", "taken branches")
	if strings.Contains(got.err, "-peepholes") || strings.Count(got.err, "-inline-all") != 2 {
		t.Errorf("want one line for each missing pass that is asked for:\n%s", got.err)
	}
}

const clangsFlags = " -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh" +
	" -dyno-stats -use-gnu-stack -update-debug-sections"

// clang's build gives the compiler and its libraries one prefix, and then one merged profile.
func TestClangsBuildWithCounters(t *testing.T) {
	got := replay(t, `
		cp $CASES/goto/driver-x64 clang-prebolt; cp $CASES/goto/x64-clang-rela.so libLLVM.so-prebolt; mkdir training
		for input in clang libLLVM.so; do
			llvm-bolt $input-prebolt -o $input -instrument --instrumentation-file-append-pid \
				--instrumentation-file=$PWD/training/prof.fdata
		done
		LD_PRELOAD=./libLLVM.so ./clang
		merge-fdata -o training/prof.fdata $(find training -name '*.fdata')
		for input in clang libLLVM.so; do
			llvm-bolt $input-prebolt -o $input -data training/prof.fdata`+clangsFlags+` ""
		done
		LD_PRELOAD=./libLLVM.so ./clang other
		llvm-readobj-22 -WS clang-prebolt clang | grep -cF .bolt.org.text`)
	expectReplay(t, got, trained+untrained+"1\n", "moved")
}

// sampled returns the path of a perf.data file with samples in the interpreter's loop.
func sampled(t *testing.T) string {
	const base = 0x555500000000
	var perf specimen.Perf
	perf.Map(7, 1, base+0x1000, 0x1000, 0x1000, "/build/bin/clang")
	perf.Identify("/build/bin/clang", specimen.Open(t, "cases/goto/x64-gcc-relr.pie").ELF.BuildID())
	for i := range uint64(40) {
		perf.Sample(7, 2+i, base+[]uint64{0x11c4, 0x11e3, 0x1203, 0x123c}[i%4])
	}
	return fixture.Save(t, "perf.data", perf.Bytes())
}

func TestClangsBuildWithPerf(t *testing.T) {
	got := replay(t, `
		cp $CASES/goto/x64-gcc-relr.pie clang-prebolt; cp `+sampled(t)+` 1.perf.data
		llvm-bolt clang-prebolt --aggregate-only --profile-format=yaml -ba -p 1.perf.data -o 1.perf.data.fdata
		perf2bolt -nl -p=1.perf.data -o plain -w 2.perf.data.fdata clang-prebolt; cmp 1.perf.data.fdata 2.perf.data.fdata
		merge-fdata -o prof.fdata 1.perf.data.fdata 2.perf.data.fdata; head -qn 1 plain prof.fdata
		llvm-bolt clang-prebolt -o clang -data prof.fdata`+clangsFlags+` -ba
		./clang`)
	expectReplay(t, got, "no_lbr cpu-clock\n---\n"+trained, "-profile-ignore-hash", "the profile is thin")
}

func TestRustcsBuild(t *testing.T) {
	got := replay(t, `
		cp $CASES/goto/x64-clang-relr.pie rustc; mkdir profiles
		llvm-bolt-22 -instrument rustc --instrumentation-file=profiles/prof.fdata --instrumentation-file-append-pid -o counting
		(cd /; $OLDPWD/counting)
		$E merge-fdata profiles >merged; merge-fdata profiles/prof.fdata* | cmp - merged
		$E bolt -data merged -o optimized rustc -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions \
			-split-strategy=cdsplit -split-all-cold -jump-tables=move -icf=all -update-debug-sections -dyno-stats -skip-funcs='ma.n/1'
		./optimized other`)
	expectReplay(t, got, trained+untrained, "-split-strategy: ", "left main: it was skipped")
}

func TestEveryFlagOfBoltIsKnown(t *testing.T) {
	flags := regexp.MustCompile(`(?m)^ +(--?[a-z][\w-]*)([= ]<)?`)
	for tool, least := range map[string]int{"llvm-bolt-22": 250, "perf2bolt-22": 20, "merge-fdata-22": 10} {
		found := flags.FindAllStringSubmatch(fixture.Run(t, tool, "--help-hidden"), -1)
		if len(found) < least {
			t.Errorf("%s lists only %d flags", tool, len(found))
		}
		for _, match := range found {
			// The value of -icf is optional, so it cannot be a separate argument.
			flag := lookUpBoltFlag(canonicalName(strings.TrimLeft(match[1], "-")))
			if needsValue := match[2] != "" && match[1] != "--icf"; flag.boltFlagGroup == nil || needsValue && !flag.needsValue {
				t.Errorf("%s %s is not known, or its value would be taken for a file", tool, match[1])
			}
		}
	}
}

func TestFlagsThatNameFiles(t *testing.T) {
	got := replay(t, `
		cp $CASES/goto/x64-gcc-rela.pie in
		printf 'vm_run\r\nabsent\r\n_start\r\nmain\r\nscramble\r\n' >order; printf 'frame_.*/1\r\n\r\n' >skipped
		printf 'T 11da 11e0 11e3 5\n' >aggregated
		echo -reorder-functions=user -function-order order >flags
		perf2bolt in -pa -p aggregated -o converted; cat converted
		llvm-bolt in -o out -data converted @flags -skip-funcs-file skipped -group-stubs -compact-code-model
		nm -n out | grep -Eo ' (vm_run|_start|scramble)$' | tr -d '\n'; ./out
		llvm-bolt in -o out -data $CASES/../counters/v1.fdata -skip-funcs-file skipped`)
	expectReplay(t, got, "1 vm_run 4a 1 vm_run 50 0 5\n vm_run _start scramble"+trained,
		"order names absent, which in does not have", "moved 1 of the 1 function that ran",
		"the order does not apply to main,", "-group-stubs: ", "left frame_dummy: it was skipped")
}

func TestBoltLinesThatAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"llvm-bolt $P -o out -instrument -no-such-thing=1":                                  "unknown flag -no-such-thing",
		"llvm-bolt $P -instrument -o":                                                       "-o needs a value",
		"llvm-bolt $P -instrument":                                                          "name the output",
		"llvm-bolt $P $P -o out -instrument":                                                "name one binary, not 2",
		"llvm-bolt $P -o out":                                                               "give a profile",
		"llvm-bolt $P -o out -data $CASES/src/unwind.fdata":                                 "is not a profile of",
		"llvm-bolt $P -o out -instrument -insert-retpolines":                                "-insert-retpolines is not supported",
		"llvm-bolt $P -o out -instrument -skip-funcs-file absent":                           "absent",
		"llvm-bolt $P -o out -data p -reorder-functions=user":                               "with -function-order",
		"perf2bolt $P -o out -p p --spe":                                                    "perf inject",
		"perf2bolt $P -o out":                                                               "with -p",
		"merge-fdata $P -o out":                                                             "an ELF file, not a profile",
		"merge-fdata $CASES/src/vm.fdata -o $CASES/src/vm.fdata":                            "is the input",
		"$E instrument $P -o out --profile .":                                               "not a directory",
		"$E instrument $P -o out --profile out":                                             "is the input or the output",
		"$E profile -o out " + sampled(t):                                                   "with --binary",
		"$E profile $CASES/../counters/v1.counts -o out --yaml":                             "name the file that was profiled, with --binary",
		"$E profile $CASES/../counters/v1.counts -o out --binary $CASES/pauth/gcc-none.pie": "is a profile of x64-gcc-relr.pie (build id",
	} {
		got := replay(t, "P=$CASES/goto/x64-gcc-relr.pie; "+line+" || { status=$?; ls -A; exit $status; }")
		if got.status != statusUnusable || got.out != "" || !strings.Contains(got.err, want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}
