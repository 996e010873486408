package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestWhatWasNotExaminedIsNoWarning(t *testing.T) {
	source := fixture.Save(t, "jump.s", []byte(".type f,@function\nf: push %rbx\njmp *%rdi\n.size f,.-f\n"))
	object := fixture.Make(t, "gcc", "-c", source)
	for format, want := range map[string]string{
		"text":     "could not fully examine 1 function (f+0x1",
		"markdown": "code: could not fully examine 1 function",
		"json":     `"skipped":[{"what":"1 function","count":1,`,
		"sarif":    `"results":[]`,
	} {
		got := invoke(t, "check --format "+format+" "+object, nil)
		if got.status != 0 || !strings.Contains(got.out, want) || strings.Contains(got.out, "1 warning") {
			t.Errorf("%s: want %q and no warning, got %+v", format, want, got)
		}
	}
}

func TestACompanionOfAnotherBuildIsNamedWithBothIDs(t *testing.T) {
	source := fixture.Save(t, "main.c", []byte("int main(void) { return STATUS; }"))
	program := fixture.Make(t, "gcc", "-DSTATUS=0 -g -s -Wl,--build-id=0x11aa", source)
	right := fixture.Make(t, "gcc", "-DSTATUS=0 -g -Wl,--build-id=0x11aa", source)
	wrong := fixture.Make(t, "gcc", "-DSTATUS=1 -g -Wl,--build-id=0x22bb", source)
	entry := fmt.Sprintf("addr %%s %#x", specimen.Open(t, program).ELF.Entry)
	for _, command := range []string{"check %s", "symbols %s", "lines %s", entry} {
		line := fmt.Sprintf(command, program) + " --with "
		got := invoke(t, line+wrong, nil)
		if all := got.out + got.err; !strings.Contains(all, "it has the build id 22bb") ||
			!strings.Contains(all, "asks for the build id 11aa") {
			t.Errorf("%s with another build: %+v", command, got)
		}
		if got := invoke(t, line+source, nil); !strings.Contains(got.out+got.err, "was not used") {
			t.Errorf("%s with a text file: %+v", command, got)
		}
		if got := invoke(t, line+right, nil); strings.Contains(got.out+got.err, "was not used") {
			t.Errorf("%s with its own debug file: %+v", command, got)
		}
	}
}
