package refs

import (
	"iter"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// pinSpecialCode pins the functions that a known runtime or tool finds by their place, without a reference to each.
// It returns the ranges in which not one byte may change.
func pinSpecialCode(s *Survey) (frozen []flow.Range) {
	freeze := func(code flow.Range, reason string) {
		frozen = append(frozen, code)
		pinAllIn(s, code, reason)
	}
	for _, bounds := range [...][2]string{{input.BoringSSLChecksumStart, "BORINGSSL_bcm_text_end"}, {"FIPS_text_start", "FIPS_text_end"}} {
		if start, ok := s.in.SymbolAddress(bounds[0]); ok {
			end, _ := s.in.SymbolAddress(bounds[1])
			freeze(flow.Range{Start: start, End: max(start, end) + 1}, "it is covered by a FIPS checksum")
		}
	}
	for _, run := range v8Builtins(s.in) {
		freeze(run, "it is among V8's builtins, which the engine finds by offset")
	}
	pinPatchSites(s)
	return frozen
}

// pinAllIn pins the functions that have a part in a range, and returns them.
func pinAllIn(s *Survey, code flow.Range, reason string) (functions []int) {
	for at := code.Start; at < code.End; at = s.in.NextPart(at + 1) {
		if f, _ := s.in.Code.At(at); f != nil {
			s.Pin(f.Index, reason)
			functions = append(functions, f.Index)
		}
	}
	return functions
}

// v8Builtins returns V8's embedded code, which the engine indexes by offset, checksums and may copy.
// Without symbols it is known by having no call-frame information.
func v8Builtins(in *input.File) (runs []flow.Range) {
	if !in.Defines("v8_Default_embedded_blob_code_") && !in.Defines("_ZN2v87Isolate10GetCurrentEv") {
		return nil
	}
	isStripped, isOpen := in.ELF.Symbols().Len() == 0, false
	for _, part := range in.Code.Parts() {
		isBuiltin := strings.HasPrefix(part.Name, "Builtins_") || isStripped && in.Code.FDE(part.Start) == nil
		if isBuiltin && isOpen {
			runs[len(runs)-1].End = part.End
		} else if isBuiltin {
			runs = append(runs, part.Range)
		}
		isOpen = isBuiltin
	}
	return runs
}

// pinPatchSites pins the functions that a tracer patches while they run, at or just before their entries.
func pinPatchSites(s *Survey) {
	for _, section := range s.in.ELF.Loaded() {
		if section.Name != "__patchable_function_entries" && section.Name != "__mcount_loc" {
			continue
		}
		for slot := section.Addr; slot+8 <= section.Addr+uint64(len(section.Bytes())); slot += 8 {
			site, ok := s.in.Relocations.Pointer(slot)
			f, _ := s.in.Code.At(site)
			if f == nil {
				f, _ = s.in.Code.At(s.in.NextPart(site))
			}
			if ok && site != 0 && f != nil {
				s.Pin(f.Index, section.Name+" lists it for patching at run time")
			}
		}
	}
}

// pinCopiedStubs protects the stubs that .NET's runtime copies. Nothing tells them from the other functions whose address its code takes.
func pinCopiedStubs(s *Survey) {
	if !s.in.Defines("g_dacTable") {
		return
	}
	const reason = "its address is taken by .NET's runtime, which copies some of its own code"
	for _, batch := range s.Operands {
		for _, operand := range batch {
			if operand.TakesAddress {
				s.Pin(int(operand.Function), reason)
			}
		}
	}
	for f := range s.Functions {
		if s.Functions[f].KeepsAddress {
			s.Pin(f, reason)
		}
	}
}

// Probes yields the note of each of SystemTap's probes, and the address of its no-op, with which the note's data starts.
func Probes(f *elf.File) iter.Seq2[elf.Note, uint64] {
	const probeType = 3
	return func(yield func(elf.Note, uint64) bool) {
		notes, _ := f.Notes()
		for _, n := range notes {
			if n.Owner == "stapsdt" && n.Type == probeType && len(n.Data) >= 8 && !yield(n, f.Order.U64(n.Data)) {
				return
			}
		}
	}
}

func probeAddresses(in *input.File) (addresses []uint64) {
	for _, address := range Probes(in.ELF) {
		addresses = append(addresses, address)
	}
	slices.Sort(addresses)
	return addresses
}
