// Package pairtest links small originals and outputs from assembly, for the tests of the checker's stages.
package pairtest

import (
	"reflect"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// script gives each section a fixed address. An output puts new code in .moved, and counters in .own.
const script = `
PHDRS { text PT_LOAD FLAGS(5); rodata PT_LOAD FLAGS(4); data PT_LOAD FLAGS(6); moved PT_LOAD FLAGS(5); own PT_LOAD FLAGS(6); }
SECTIONS {
	.text 0x400000 : { *(.text) } :text
	.rodata 0x480000 : { *(.rodata) } :rodata
	fixups 0x4c0000 : { *(fixups) } :rodata
	.data 0x500000 : { *(.data) } :data
	.moved 0x600000 : { *(.moved) } :moved
	.eh_frame 0x680000 : { *(.eh_frame) } :moved
	.own 0x700000 : { *(.own) } :own
}`

// The text between "fn NAME" and "endfn NAME" is a function. "moved" and "counters" start the output's own sections.
const macros = `.macro fn name; .type \name, @function; \name:; .endm; .macro endfn name; .size \name, . - \name; .endm
.macro moved; .section .moved, "ax"; .endm; .macro counters; .section .own, "aw"; .balign 8; counter: .quad 0, 0; .endm
`

// Link makes an executable whose entry point is f. A semicolon in the text ends a line.
func Link(t testing.TB, triple, text string, flags ...string) *program.Program {
	t.Helper()
	object := fixture.Assemble(t, triple, strings.ReplaceAll(macros+".globl f;"+text+"; .data; .quad 0", ";", "\n"))
	options := strings.Join(append(flags, "-e f -T", fixture.Save(t, "script", []byte(script))), " ")
	return specimen.Open(t, fixture.Make(t, "ld.lld-22", options, object))
}

// Files links an original and an output. If after is "", the output is the original.
func Files(t testing.TB, triple, before, after string, flags ...string) *image.Files {
	t.Helper()
	old := Link(t, triple, before, flags...)
	if after == "" {
		return image.Open(old, old)
	}
	return image.Open(old, Link(t, triple, after, flags...))
}

// Pairs is Files for x86-64, with the functions paired.
func Pairs(t testing.TB, before, after string) *pairing.Pairs {
	t.Helper()
	return pairing.Find(Files(t, "x86_64", before, after), nil)
}

// At returns the address of a symbol.
func At(t testing.TB, m *image.Image, name string) uint64 {
	t.Helper()
	symbols := m.ELF.Symbols()
	for i := range symbols.Len() {
		if symbols.NameAt(i) == name {
			return symbols.At(i).Value
		}
	}
	t.Fatalf("there is no symbol %s", name)
	return 0
}

// Function returns the original's function that holds a symbol.
func Function(t testing.TB, c *image.Files, name string) *flow.Function {
	t.Helper()
	f, _ := c.Code.At(At(t, c.Old, name))
	return f
}

// Body builds the graph of the original's f.
func Body(t testing.TB, c *image.Files) *original.Body {
	t.Helper()
	body := original.NewBody(c)
	body.Build(Function(t, c, "f"))
	return &body
}

// Moved makes the set of some functions.
func Moved(t testing.TB, c *image.Files, names ...string) *image.FunctionSet {
	t.Helper()
	has := make([]bool, len(c.Code.Functions))
	for _, name := range names {
		has[Function(t, c, name).Index] = true
	}
	return image.NewFunctionSet(c.Code, has)
}

// Expect requires that two values are deeply equal.
func Expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
