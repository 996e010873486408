package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

func TestGoldenFramesAndTypes(t *testing.T) {
	for name, line := range map[string]string{
		"unwind.txt":        "unwind pauth/gcc-bkey.pie tally",
		"unwind-object.txt": "unwind pcrel/ppc64-rel64.o",
		"unwind-brief.txt":  "unwind pairs/good-pauth.pie --brief -C",
		"unwind.json":       "unwind pauth/clang-bkey.so relay --format json",
		"types-summary.txt": "types ../types/records.o --summary --sort waste",
		"types.json":        "types ../types/records.o loose --format json",
		"addr.txt":          "addr riscv/clang-dwarf5.o 2 third+0x16 nowhere",
	} {
		fixture.Golden(t, name, []byte(invoke(t, line, nil).out))
	}
}

func TestAddrReadsStandardInput(t *testing.T) {
	const command = "addr riscv/clang-dwarf5.o"
	want := invoke(t, command+" 2 28 32", nil)
	for _, input := range []string{"2\n28\n32\n", "\ufeff0x2\r\n\r\n0X28\r\n32", "2 28,\t32\r"} {
		if got := invoke(t, command, []byte(input)); got != want {
			t.Errorf("%q: got %+v, want %+v", input, got, want)
		}
	}
	if got := invoke(t, command, []byte(strings.Repeat(" ", maxLine-8)+"2 28 32\n")); got != want {
		t.Errorf("the longest line: %+v", got)
	}
	var document struct{ Rows []struct{ Symbol string } }
	many := invoke(t, command+" --format json", []byte(strings.Repeat("0000000000000000000000000000028\n", maxLine/30)))
	if err := json.Unmarshal([]byte(many.out), &document); err != nil || len(document.Rows) != maxLine/30 ||
		document.Rows[maxLine/32].Symbol != "third+0xc" {
		t.Errorf("%d rows, %v", len(document.Rows), err)
	}
	for input, message := range map[string]string{"2\nnowhere\n": "could not be understood", "2\x008\x00": "UTF-16",
		strings.Repeat("0", maxLine): "longer than the limit"} {
		if got := invoke(t, command, []byte(input)); got.status != statusUnusable || !strings.Contains(got.err, message) {
			t.Errorf("want %s, got %d, %s", message, got.status, got.err)
		}
	}
}

func TestAddrAnswersEachLineBeforeTheNext(t *testing.T) {
	in, questions := io.Pipe()
	replies, out := io.Pipe()
	status := make(chan int)
	go func() {
		status <- run([]string{"addr", fixture.Path("cases/riscv/clang-dwarf5.o"), "--format", "jsonl"},
			&console{in: in, out: out, err: io.Discard})
	}()
	lines := bufio.NewScanner(replies)
	for _, c := range [][2]string{{"4", `"line":11`}, {"bogus", `"error"`}, {"28", `"line":18`}} {
		if fmt.Fprintln(questions, c[0]); !lines.Scan() || !strings.Contains(lines.Text(), c[1]) {
			t.Fatalf("%s: got %s", c[0], lines.Text())
		}
	}
	if questions.Close(); <-status != statusUnusable {
		t.Error("the bad address is not in the exit status")
	}
}
