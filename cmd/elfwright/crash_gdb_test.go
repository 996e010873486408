package main

import (
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/crash"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

type gdbFrame struct {
	Address, Function, File string
	Line                    uint32
	Signal                  bool
	Values                  map[string][]string
}

func askGDB(t *testing.T, program, core, root string) (threads map[int][]gdbFrame) {
	t.Helper()
	cmd := fixture.Command(t, "gdb-multiarch", "-batch", "-nx", "-iex", "set auto-load off", "-iex", "set sysroot "+root,
		"-iex", "set debuginfod enabled off", "-x", fixture.Path("crash/frames.py"), program, core)
	out, err := cmd.CombinedOutput()
	_, printed, _ := strings.Cut(string(out), "frames: ")
	if err == nil {
		err = json.NewDecoder(strings.NewReader(printed)).Decode(&threads)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return threads
}

// agreeWithGDB compares every frame of every thread, and the values of some frames of each different stack.
func agreeWithGDB(t *testing.T, program, core, root string, leastValues int) {
	t.Helper()
	theirs, ours := askGDB(t, program, core, root), analyse(t, nil, core, "--with", program, "--root", root)
	if len(theirs) != len(ours.Threads) {
		t.Fatalf("gdb has %d threads, and we have %d", len(theirs), len(ours.Threads))
	}
	const framesWithValues = 12
	agreed := 0
	for i, thread := range ours.Threads {
		var want, got []string
		for _, f := range theirs[thread.ID] {
			if f.Signal {
				f.File, f.Line = "", 0
			}
			want = append(want, fmt.Sprintf("%s %s:%d", f.Address, f.File, f.Line))
		}
		for _, f := range thread.Frames {
			got = append(got, fmt.Sprintf("%s %s:%d", f.Address, strings.TrimPrefix(path.Base(f.File), "."), f.Line))
		}
		if diff := cmp.Diff(want, got); diff != "" || thread.Stopped != "" {
			t.Errorf("thread %d (-gdb +ours), stopped by %q:\n%s", thread.ID, thread.Stopped, diff)
			continue
		}
		for n, f := range thread.Frames {
			their := theirs[thread.ID][n]
			// gdb has the name in the source, and we have the symbol's, which an attribute can change.
			isNamed := their.Line == 0 || strings.Contains(f.Function, lastName(their.Function)) ||
				strings.HasSuffix(f.Function, "rust_begin_unwind")
			if !isNamed || f.Signal != their.Signal || f.Guessed {
				t.Errorf("thread %d, frame %d: gdb has %q, and we have %+v", thread.ID, n, their.Function, f)
			}
			if thread.Group == i && len(their.Values) > 0 && (n < framesWithValues || os.Getenv("PEER_FILES") != "") {
				reply := analyse(t, nil, core, "--with", program, "--root", root,
					"--thread", strconv.Itoa(thread.ID), "--frame", strconv.Itoa(n))
				agreed += compareValues(t, f.Function, "", reply.Variables.Rows, their.Values)
			}
		}
	}
	if t.Logf("%d values agree", agreed); agreed < leastValues {
		t.Errorf("only %d values were compared, of at least %d", agreed, leastValues)
	}
}

// lastName drops the scopes, arguments and parameters of a name, which gdb spells in its own way.
func lastName(name string) string {
	var plain strings.Builder
	depth := 0
	for _, r := range strings.NewReplacer("->", "", "operator()", "operator").Replace(name) {
		if strings.ContainsRune("<({", r) {
			depth++
		} else if strings.ContainsRune(">)}", r) {
			depth--
		} else if depth == 0 {
			plain.WriteRune(r)
		}
	}
	name = strings.TrimSuffix(plain.String(), " const")
	return strings.TrimLeft(name[strings.LastIndex(name, ":")+1:], "_")
}

func compareValues(t *testing.T, function, prefix string, ours []crash.Variable, theirs map[string][]string) (agreed int) {
	t.Helper()
	for _, v := range ours {
		if v.Value == "{...}" {
			agreed += compareValues(t, function, v.Name+".", v.Members, theirs)
		} else if wanted := theirs[prefix+v.Name]; v.Value != "" && len(wanted) > 0 {
			if agreed++; !slices.ContainsFunc(wanted, func(want string) bool { return isSameValue(v.Value, want) }) {
				t.Errorf("%s: %s%s is %s, and gdb has %v", function, prefix, v.Name, v.Value, wanted)
			}
		}
	}
	return agreed
}

func isSameValue(ours, theirs string) bool {
	ours, _, _ = strings.Cut(ours, " ")
	a, isNumber := new(big.Rat).SetString(ours)
	b, bothAre := new(big.Rat).SetString(theirs)
	// gdb spells a number that no enumerator has as a union of flags.
	return ours == theirs || isNumber && (bothAre && a.Cmp(b) == 0 || strings.HasPrefix(theirs, "("))
}

func TestFramesAndValuesAgreeWithGDB(t *testing.T) {
	t.Parallel()
	faults := fixture.Path("crash/faults.c")
	for name, test := range map[string]func(t *testing.T){
		"a signal handler, dumped by gcore": func(t *testing.T) {
			program := fixture.Make(t, "gcc", "-O2 -g", faults)
			agreeWithGDB(t, program, specimen.GDBCore(t, program, "handler"), "/", 20)
		},
		"a static program with DWARF 4": func(t *testing.T) {
			program := fixture.Make(t, "gcc", "-O0 -gdwarf-4 -static", faults)
			agreeWithGDB(t, program, specimen.KernelCore(t, program, "null"), "/", 15)
		},
		"clang and lld": func(t *testing.T) {
			program := fixture.Make(t, "clang-22", "-O2 -g -fuse-ld=lld", faults)
			agreeWithGDB(t, program, specimen.KernelCore(t, program, "null"), "/", 10)
		},
		"threads and an exception": func(t *testing.T) {
			program := fixture.Make(t, "g++", "-O2 -g -pthread", fixture.Path("crash/threads.cc"))
			core := specimen.KernelCore(t, program, "3")
			agreeWithGDB(t, program, core, "/", 10)
			reply := analyse(t, nil, core, "--root", "/")
			groups := map[int]int{}
			for _, thread := range reply.Threads {
				groups[thread.Group]++
			}
			if len(groups) != 3 || reply.Cause.Kind != crash.Exception {
				t.Errorf("the groups are %v, and the cause is %+v", groups, reply.Cause)
			}
			expectText(t, runCrash(nil, core, "--root", "/").out, "3 threads with one stack", "pool::Parser<int>::parse(int) const")
		},
		"Rust": func(t *testing.T) {
			program := fixture.Make(t, "rustc", "-O -g -Cpanic=abort", fixture.Path("crash/panics.rs"))
			agreeWithGDB(t, program, specimen.KernelCore(t, program), "/", 3)
		},
		"CPython": func(t *testing.T) {
			program := fixture.Installed(t, "python3.11-dbg")
			core := specimen.KernelCore(t, program, "-I", "-c", "import os; sorted([1, 2], key=lambda n: os.abort())")
			agreeWithGDB(t, program, core, "/", 30)
		},
		"AArch64 with signing": func(t *testing.T) {
			program := fixture.Make(t, "aarch64-linux-gnu-gcc", "-O2 -g -mbranch-protection=standard -static", faults)
			core := specimen.QEMUCore(t, "qemu-aarch64", "-cpu", "max,pauth-impdef=on", program, "assert")
			agreeWithGDB(t, program, specimen.WithSignatureMask(t, core), "/", 10)
			if diff := cmp.Diff(analyse(t, nil, core, "--with", program).Threads,
				analyse(t, nil, specimen.WithSignatureMask(t, core), "--with", program).Threads); diff != "" {
				t.Errorf("without the mask, which gdb needs:\n%s", diff)
			}
		},
		"i386": func(t *testing.T) {
			program := fixture.Make(t, "clang-22", "--target=i686-linux-gnu -fuse-ld=lld -O1 -g -static", faults)
			agreeWithGDB(t, program, specimen.QEMUCore(t, "qemu-i386", program, "handler"), "/", 10)
		},
		"ARM": func(t *testing.T) {
			program := fixture.Make(t, "clang-22", "--target=arm-linux-gnueabihf -mthumb -fuse-ld=lld -O1 -g -static", faults)
			agreeWithGDB(t, program, specimen.QEMUCore(t, "qemu-arm", program, "null"), "/", 5)
		},
		"RISC-V": func(t *testing.T) {
			program := fixture.Make(t, "riscv64-linux-gnu-gcc", "-O2 -g -static", faults)
			agreeWithGDB(t, program, specimen.RISCVCore(t, program, "null"), "/", 10)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// PEER_FILES may name programs, each with its core beside it as PROGRAM.core.
func TestOtherCoresAgreeWithGDB(t *testing.T) {
	for _, program := range specimen.PeerFiles() {
		t.Run(path.Base(program), func(t *testing.T) { agreeWithGDB(t, program, program+".core", "/", 1) })
	}
}
