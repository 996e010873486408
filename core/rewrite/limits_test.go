package rewrite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// expectLimit requires that every function of a file moves, or else a refusal that says something.
func expectLimit(t *testing.T, file, refusal string) {
	t.Helper()
	result, err := shuffling{Seed: 1}.try(specimen.Open(t, file))
	switch {
	case refusal != "" && (err == nil || !strings.Contains(err.Error(), refusal)):
		t.Errorf("the error is %v, and should say %q", err, refusal)
	case refusal == "" && (err != nil || len(result.Left) > 0):
		t.Errorf("a file within the limit gives %v", err)
	}
}

const plainMain = "begin main; mov $42, %eax; ret; end main\n"

func TestTheLimitOfSections(t *testing.T) {
	const limit = 65215
	own := len(specimen.Open(t, assemble(t, "x86_64", plainMain)).ELF.Sections)
	for count, refusal := range map[int]string{limit: "", limit + 1: "65216 sections"} {
		sections := fmt.Sprintf(".macro one; .section s\\@; .byte 0; .endm\n.rept %d\none\n.endr", count-own)
		expectLimit(t, assemble(t, "x86_64", plainMain+sections), refusal)
	}
}

func TestTheLimitOfSegments(t *testing.T) {
	const limit = 1024
	for count, refusal := range map[int]string{limit: "", limit + 1: "1025 segments"} {
		script := "PHDRS { all PT_LOAD FILEHDR PHDRS;"
		for i := range count - 1 {
			script += fmt.Sprintf(" p%d PT_NULL;", i)
		}
		script += "} SECTIONS { . = 0x400000 + SIZEOF_HEADERS; .text : { *(.text) } :all }"
		expectLimit(t, assemble(t, "x86_64", plainMain, "-T", fixture.Save(t, "script", []byte(script))), refusal)
	}
}

func TestTheLimitOfDistance(t *testing.T) {
	const limit, margin = 2 << 30, 4 << 20
	const armMain = "begin main; mov w0, #42; mov x1, x2; mov x2, x3; ret; end main\n"
	for machine, main := range map[string]string{"x86_64": plainMain, "aarch64": armMain} {
		for size, refusal := range map[int]string{limit - margin: "", limit: "the limit is 2147483648"} {
			expectLimit(t, assemble(t, machine, main+fmt.Sprintf(".bss; .space %d", size)), refusal)
		}
	}
}

func TestTheLimitOfAlignment(t *testing.T) {
	for alignment, isRefused := range map[uint64]bool{1 << 30: false, 1 << 31: true} {
		file := specimen.Copy(t, "cases/goto/x64-gcc-rela.pie")
		file.SetSection(".comment", specimen.ShAlign, alignment)
		if err := rewrite.Admit(specimen.OpenBytes(t, file.Data)); (err != nil) != isRefused {
			t.Errorf("an alignment of %d gives %v", alignment, err)
		}
	}
}
