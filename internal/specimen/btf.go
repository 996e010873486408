package specimen

import (
	"testing"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/internal/fixture"
)

// Kernel builds the make-believe kernel of testdata/btf, with DWARF and without BTF.
func Kernel(t testing.TB, compiler, flags string) string {
	t.Helper()
	flags += " -g -O2 -nostdlib -static -fno-pie -Wl,-e,wake_up,-T," + fixture.Path("btf/kernel.lds")
	return fixture.Make(t, compiler, flags, fixture.Path("btf/kernel.c"), fixture.Path("btf/driver.c"))
}

// Module builds a module for that kernel.
func Module(t testing.TB, flags string) string {
	t.Helper()
	return fixture.Make(t, "gcc", flags+" -g -O2 -c", fixture.Path("btf/module.c"))
}

// Probe builds the BPF object for that kernel. A statement, if there is one, goes into a further program in a section.
func Probe(t testing.TB, target, section, statement string) string {
	t.Helper()
	source := `#include "` + fixture.Path("btf/probe.bpf.c") + "\"\n"
	if statement != "" {
		source = "#define TARGET \"" + section + "\"\n#define EXTRA " + statement + "\n" + source
	}
	return fixture.Make(t, "clang-22", "-g -O2 -c --target="+target, fixture.Save(t, "probe.c", []byte(source)))
}

// Encode returns the BTF of a file's DWARF.
func Encode(t testing.TB, path string, features encode.Features) *btf.Table {
	t.Helper()
	result, err := Open(t, path).EncodeBTF(encode.Options{Features: features})
	if err != nil {
		t.Fatal(err)
	}
	return result.Table
}

// SaveBTF returns the path of a table as a raw file.
func SaveBTF(t testing.TB, name string, table *btf.Table) string {
	t.Helper()
	return fixture.Save(t, name, table.Marshal(false))
}
