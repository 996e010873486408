// Package flowtest makes the inputs for the tests of flow's stages.
package flowtest

import (
	"fmt"
	"testing"

	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/lookup"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// Function wraps instructions, which are separated by semicolons, in a global symbol and an FDE.
func Function(name, body string) string {
	const format = ".text; .globl %[1]s; .type %[1]s, @function; %[1]s: .cfi_startproc; %[2]s; .cfi_endproc; .size %[1]s, . - %[1]s\n"
	return fmt.Sprintf(format, name, body)
}

// Open finds the functions of a fixture or a full path.
func Open(t testing.TB, name string) *functions.Index {
	t.Helper()
	p := specimen.Open(t, name)
	return functions.Find(memory.New(p.ELF, p.Architecture(), p.Relocations()), func() []*unwind.Table { return p.Frames().Tables })
}

// Library is Open for a shared library that is made from x86-64 assembly.
func Library(t testing.TB, source string) *functions.Index {
	t.Helper()
	return Open(t, fixture.Link(t, fixture.Assemble(t, "x86_64", source), "-shared"))
}

// Named returns the function with a name.
func Named(t testing.TB, index *functions.Index, name string) *functions.Function {
	t.Helper()
	f, err := lookup.Function(index, name)
	if err != nil {
		t.Fatal(err)
	}
	return f
}
