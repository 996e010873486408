package debuginfo_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/internal/fixture"
)

// lineOf returns FILE:LINE for the line that has a comment.
func lineOf(t *testing.T, file, comment string) string {
	lines := strings.Split(string(fixture.Read(t, "debuginfo/"+file)), "\n")
	return fmt.Sprintf("%s:%d", file, 1+slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "// "+comment) }))
}

var (
	addresses = regexp.MustCompile(`0x[0-9a-f]+`)
	// The number of a breakpoint's places depends on the layout, and so does whether a frame is at the start of a row.
	noise = regexp.MustCompile(`(?m)^Breakpoint \d+ at .*\n|^\[.*\n|^Using host.*\n|\.\d+,`)
)

// debug returns what gdb prints, without addresses.
func debug(t *testing.T, path string, commands ...string) string {
	args := []string{"-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set debug-file-directory " + t.TempDir(),
		"-iex", "set auto-load off"}
	for _, command := range commands {
		args = append(args, "-ex", command)
	}
	out, err := fixture.Command(t, "gdb", append(args, path)...).CombinedOutput()
	if err != nil {
		t.Fatalf("gdb: %v\n%s", err, out)
	}
	return noise.ReplaceAllString(addresses.ReplaceAllString(string(out), "ADDRESS"), "")
}

func TestGDBShowsTheSame(t *testing.T) {
	session := []string{
		"break " + lineOf(t, "helper.c", "in audit"), "run", "bt", "info locals", "up", "info locals", "print *a", "up", "info locals",
		"delete", "break last", "continue", "bt", "print *a",
	}
	for _, command := range []string{
		"gcc" + keep, "gcc -O0", "gcc -gdwarf-4 -fuse-ld=gold -Wl,--gdb-index", "gcc -flto",
		"gcc -fno-asynchronous-unwind-tables", clang + "-fno-unroll-loops" + keep,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			file := build(t, command)
			want := debug(t, file, session...)
			for _, text := range []string{"in charge (", "settle (a=", "round = ", "id = 7"} {
				if !strings.Contains(want, text) {
					t.Fatalf("gdb does not show %q in the input:\n%s", text, want)
				}
			}
			for _, l := range []layout{shuffled, counted} {
				if diff := cmp.Diff(want, debug(t, l.apply(t, file).newPath, session...)); diff != "" {
					t.Errorf("%+v (-input +output):\n%s", l, diff)
				}
			}
		})
	}
}

func TestASeparateDebugFileIsWrittenAgain(t *testing.T) {
	session := []string{"break " + lineOf(t, "helper.c", "in audit"), "run", "bt", "info locals", "up", "print audit", "print *a"}
	for command, split := range map[string]string{
		"gcc" + keep:                          `eu-strip -f "$0.debug" "$0"`,
		"gcc -no-pie -Wl,--build-id=none":     `eu-strip -g -f "$0.debug" "$0"`,
		"gcc -fno-asynchronous-unwind-tables": `eu-strip -g -f "$0.debug" "$0"`,
		clang + "-fno-unroll-loops": `objcopy --only-keep-debug --compress-debug-sections "$0" "$0.debug"
			objcopy --strip-all --add-gnu-debuglink="$0.debug" "$0"`,
		"gcc -gdwarf-4": `cp "$0" "$0.2"; dwz -m "$0.dwz" "$0" "$0.2"; eu-strip -f "$0.debug" "$0"`,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			file := build(t, command)
			fixture.Run(t, "sh", "-ec", split, file)
			p := layout{seed: 1, shuffles: true, debugFile: "out.debug"}.apply(t, file)
			p.expectSame(t)
			want, got := debug(t, file, session...), debug(t, p.newPath, session...)
			if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(want, "settle (a=") {
				t.Errorf("(-input +output):\n%s\nThe input gives:\n%s", diff, want)
			}
			// The symbols are in whichever of the two files had them.
			joined := filepath.Join(t.TempDir(), "joined")
			fixture.Run(t, "eu-unstrip", "-o", joined, p.newPath, p.newPath+".debug")
			if symbols := fixture.Run(t, "nm", joined); !strings.Contains(symbols, " audit.org\n") || strings.Contains(symbols, "func_0x") {
				t.Errorf("the symbols are:\n%s", symbols)
			}
		})
	}
}

func TestGDBStopsInEachInlinedCall(t *testing.T) {
	file, session := build(t, "gcc"+keep), []string{"break charge", "ignore 1 99", "run", "info breakpoints"}
	hits := func(path string) string {
		return regexp.MustCompile(`already hit \d+`).FindString(debug(t, path, session...))
	}
	want := hits(file)
	for _, l := range []layout{shuffled, counted} {
		if got := hits(l.apply(t, file).newPath); got != want || want == "" {
			t.Errorf("%+v: %q, and in the input %q", l, got, want)
		}
	}
}

func TestMacrosFindTheirFiles(t *testing.T) {
	file, session := build(t, "gcc -g3"), []string{"list audit", "info macro __STDC__", "list settle", "info macro EXIT_FAILURE"}
	want := debug(t, file, session...)
	if got := debug(t, shuffled.apply(t, file).newPath, session...); got != want || !strings.Contains(want, "stdlib.h") {
		t.Errorf("gdb said\n%s\nand says\n%s", want, got)
	}
}
