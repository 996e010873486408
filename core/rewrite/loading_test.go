package rewrite_test

import (
	abi "debug/elf"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// Linux before 6.7 zeroes only the end of an interpreter's last segment, and does so even if that is read-only.
// bench/old-kernel boots one.
func TestAnInterpreterNeedsNoZeroing(t *testing.T) {
	loader := shuffling{Seed: 1, KeepsOldCode: true}.apply(t, fixture.Installed(t, "/lib64/ld-linux-x86-64.so.2"))
	for _, path := range append(strippedCopies(t, loader.path, false), loader.path) {
		var end uint64
		for _, s := range specimen.Open(t, path).ELF.Segments {
			if s.Type != abi.PT_LOAD {
				continue
			} else if end = s.Addr + s.MemorySize; s.MemorySize != s.FileSize {
				t.Errorf("%s has a segment at %#x with %d bytes to zero", path, s.Addr, s.MemorySize-s.FileSize)
			}
		}
		if end%4096 != 0 {
			t.Errorf("%s ends at %#x, within a read-only page", path, end)
		}
		file, _ := build{"throw.cc", "gcc", "-Wl,--dynamic-linker=" + path}.make(t)
		if got := specimen.Run(t, file, ""); !strings.HasSuffix(got, "terminated\n") {
			t.Errorf("under %s, a program gives %q", path, got)
		}
	}
	// An ordinary library's zeros take no room in the file.
	library := shuffling{Seed: 1}.apply(t, "cases/goto/x64-gcc-relr.so")
	if bss := specimen.OpenBytes(t, library.Bytes).ELF.Section(".bss"); bss.Type != abi.SHT_NOBITS {
		t.Errorf(".bss has type %v", bss.Type)
	}
}

func TestFilesWithLittleRoomAfterTheirHeaders(t *testing.T) {
	source := fixture.Save(t, "plain.c", []byte("int answer(int n) { return n > 1 ? 2 * n : 42; }"))
	main := fixture.Save(t, "main.c", []byte("int answer(int); int main(int argc, char **argv) { return answer(argc); }"))

	for _, flags := range []string{"", "-Wl,-z,noseparate-code", "-fuse-ld=gold", "-fuse-ld=mold", "-Wl,--build-id=none"} {
		bare := fixture.Make(t, "gcc", "-O2 -fPIC -shared -nostartfiles "+flags, source)
		counting, err := rewrite.Instrument(specimen.Open(t, bare),
			rewrite.InstrumentOptions{Profile: filepath.Join(t.TempDir(), "counts")})
		if err != nil {
			t.Fatalf("%s: %v", flags, err)
		}
		caller, out := fixture.Make(t, "gcc", "", main, bare), shuffling{Seed: 1}.apply(t, bare)
		for _, path := range append(strippedCopies(t, out.path, false), out.path, fixture.Save(t, "counting", counting.File)) {
			expect(t, flags+" "+path, specimen.Run(t, caller, path), answer)
		}
	}

	for _, flags := range []string{"-fno-pie -no-pie", "-pie"} {
		patched := fixture.Make(t, "gcc", "-O2 -fuse-ld=mold "+flags, main, source)
		fixture.Run(t, "patchelf", "--set-interpreter", "/lib64/../lib64/ld-linux-x86-64.so.2", patched)
		counting, optimised := cycle(t, patched)
		expect(t, "the instrumented file", counting, answer)
		expect(t, "the optimised file", specimen.Run(t, optimised, ""), answer)
	}
}
