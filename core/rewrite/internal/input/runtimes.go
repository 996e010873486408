package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// NewCodeSection holds the new code of a rewritten file, and so marks such a file.
const NewCodeSection = ".elfwright.text"

// BoringSSLChecksumStart is the symbol at the start of the code that BoringSSL's FIPS module checks.
const BoringSSLChecksumStart = "BORINGSSL_bcm_text_start"

// RewrittenBy names the tool that has left its mark on a file, if any has.
func RewrittenBy(f *elf.File) string {
	switch {
	case f.Section(NewCodeSection) != nil:
		return "Elfwright"
	case f.Section(".note.bolt_info") != nil || f.Section(".bolt.org.text") != nil:
		return "BOLT"
	}
	return ""
}

// checkRuntime refuses programs that depend on the layout of all their code, so that pinning some functions would not protect them.
func checkRuntime(in *File) error {
	if tool := RewrittenBy(in.ELF); tool != "" {
		return fmt.Errorf("%s has already rewritten it; start from the original", tool)
	}
	const isGo = "it is a Go program, whose runtime finds stack maps and function names by address"
	for _, mark := range [...]struct{ section, reason string }{
		{".gopclntab", isGo}, {".go.buildinfo", isGo}, {".note.go.buildid", isGo},
		{".llvm_stackmaps", "its runtime looks up stack maps by return address"},
		{".svm_heap", "it is a GraalVM native image, whose runtime looks up frames by return address"},
		{"__managedcode", "it is a .NET program compiled ahead of time, whose runtime knows its helpers by their addresses"},
		{"xray_instr_map", "XRay patches its code through a table of addresses"},
		{".note.fdo.integrity", "it checks itself against a stored checksum"},
	} {
		if in.ELF.Section(mark.section) != nil {
			return errors.New(mark.reason)
		}
	}
	if name := managedRuntime(in); name != "" {
		return fmt.Errorf("it has code compiled for %s, whose runtime looks up frames by return address", name)
	}
	switch {
	case isBunWithoutScript(in.ELF):
		return errors.New(`it is Bun, whose "build --compile" copies it and grows its writable segment over any that follow`)
	case in.Defines("BORINGSSL_integrity_test") && !in.Defines(BoringSSLChecksumStart):
		return errors.New("it checks its code against a FIPS checksum, and has no symbols that say which code")
	case in.Defines("OSSL_provider_init") && hasString(in.ELF, "module-mac"):
		return errors.New("it is a FIPS provider, which checks the whole file against a stored checksum")
	}
	return nil
}

// managedRuntime names a language whose code is in the file, if its collector or its exceptions go by tables of return addresses.
// A stripped program may export nothing, so it is known by the environment variable that its runtime reads.
func managedRuntime(in *File) string {
	isStripped, dynamicNames := in.ELF.Symbols().Len() == 0, ""
	if symbols := in.ELF.DynamicSymbols(); symbols != nil {
		dynamicNames = cursor.Borrow(symbols.Names())
	}
	definesAny := func(names ...string) bool { return slices.ContainsFunc(names, in.Defines) }
	// OCaml's bytecode interpreter reads both variables, and is plain C.
	isStrippedOCaml := isStripped && hasString(in.ELF, "OCAMLRUNPARAM") && !hasString(in.ELF, "CAML_LD_LIBRARY_PATH")
	isStrippedHaskell := isStripped && hasString(in.ELF, "GHCRTS")
	switch {
	case isStrippedOCaml, definesAny("caml_frametable", "caml_startup.frametable", "caml_startup__frametable", "caml_plugin_header"):
		return "OCaml"
	case isStrippedHaskell, definesAny("stg_upd_frame_info", "hs_init_ghc"), strings.Contains(dynamicNames, "\x00stg_upd_frame_info\x00"):
		return "Haskell"
	case definesAny("mono_aot_file_info"):
		return "Mono"
	case definesAny("_kDartIsolateSnapshotInstructions"):
		return "Dart"
	case definesAny("oatexec"):
		return "Android's ART"
	}
	return ""
}

// isBunWithoutScript tells Bun itself, whose section .bun holds a null pointer, from the programs that it builds.
func isBunWithoutScript(f *elf.File) bool {
	s := f.Section(".bun")
	return s != nil && !slices.ContainsFunc(s.Bytes(), func(b byte) bool { return b != 0 })
}

func hasString(f *elf.File, text string) bool {
	s := f.Section(".rodata")
	return s != nil && strings.Contains(cursor.Borrow(s.Bytes()), text+"\x00")
}
