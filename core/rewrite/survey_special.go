package rewrite

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

const (
	checksummedStart = "BORINGSSL_bcm_text_start"
	sframeName       = ".sframe"
	sframeSegment    = 0x6474e554
)

// surveySpecialCode leaves the functions whose place something in the program knows.
func (r *Rewriter) surveySpecialCode() {
	for _, bounds := range [...][2]string{{checksummedStart, "BORINGSSL_bcm_text_end"}, {"FIPS_text_start", "FIPS_text_end"}} {
		if start, ok := r.symbolAddress(bounds[0]); ok {
			end, _ := r.symbolAddress(bounds[1])
			r.freeze(flow.Range{Start: start, End: max(start, end) + 1}, "it is under a FIPS checksum")
		}
	}
	if r.defines("v8_Default_embedded_blob_code_") || r.defines("_ZN2v87Isolate10GetCurrentEv") {
		r.freezeBuiltins()
	}
	for i := range r.code.Functions {
		for _, part := range r.code.Functions[i].Parts {
			if s := r.file.SectionAt(part.Start); r.standings[i].isWanted && (s == nil || !isText(s.Name)) {
				r.leave(i, "it is in "+r.file.SectionLocation(part.Start).Name+", and only functions in .text are moved")
			}
		}
	}
	r.surveyPatchSites()
	r.eachProbe(func(_ elf.Note, address uint64) { r.probes = append(r.probes, address) })
	slices.Sort(r.probes)
}

func (r *Rewriter) freeze(code flow.Range, reason string) {
	r.frozen = append(r.frozen, code)
	for at := code.Start; at < code.End; at = r.nextPart(at + 1) {
		if f, _ := r.code.At(at); f != nil {
			r.leave(f.Index, reason)
		}
	}
}

// freezeBuiltins protects V8's embedded code, which is one run that the engine indexes by offset, checksums and may copy.
// Without symbols it is known by having no call-frame information.
func (r *Rewriter) freezeBuiltins() {
	var run flow.Range
	isNamed := r.file.Symbols().Len() > 0
	for _, part := range r.code.Parts() {
		if isBuiltin := strings.HasPrefix(part.Name, "Builtins_") || !isNamed && r.code.FDE(part.Start) == nil; isBuiltin && run.End == 0 {
			run = part.Range
		} else if isBuiltin {
			run.End = part.End
		} else if run.End != 0 {
			r.freeze(run, builtinReason)
			run = flow.Range{}
		}
	}
	r.freeze(run, builtinReason)
}

const builtinReason = "it is among V8's builtins, which the engine finds by offset"

// leaveTemplates protects the stubs that .NET's runtime copies. Nothing tells them from other functions whose address its code takes.
func (r *Rewriter) leaveTemplates() {
	if !r.defines("g_dacTable") {
		return
	}
	const reason = "its address is taken by .NET's runtime, which copies some of its own code"
	for _, fields := range r.fields {
		for _, f := range fields {
			if f.isPointer {
				r.leave(int(f.function), reason)
			}
		}
	}
	for f := range r.standings {
		if r.standings[f].keepsAddress {
			r.leave(f, reason)
		}
	}
}

// surveyPatchSites leaves the functions that a tracer patches while they run, at or just before their entries.
func (r *Rewriter) surveyPatchSites() {
	for _, s := range r.file.Loaded() {
		if s.Name != "__patchable_function_entries" && s.Name != "__mcount_loc" {
			continue
		}
		for slot := s.Addr; slot+8 <= s.Addr+uint64(len(s.Bytes())); slot += 8 {
			site, ok := r.relocations.Pointer(slot)
			f, _ := r.code.At(site)
			if f == nil {
				f, _ = r.code.At(r.nextPart(site))
			}
			if ok && site != 0 && f != nil {
				r.leave(f.Index, s.Name+" lists a place in it for patching")
			}
		}
	}
}

// pinJumpArrays keeps the addresses of neighbours that have one size and only jump. Under
// control-flow integrity pointers lead to such an array, and each indirect call checks that its target lies in it.
func (r *Rewriter) pinJumpArrays() {
	const largestEntry = 16
	var found findings
	parts := r.code.Parts()
	for i := 1; i < len(parts); i++ {
		before, size := parts[i-1], parts[i].Start-parts[i-1].Start
		if size <= largestEntry && before.Size() == size && r.onlyJumps(before) && r.onlyJumps(parts[i]) {
			r.pin(before.Start, &found)
			r.pin(parts[i].Start, &found)
		}
	}
	r.accept(&found)
}

func (r *Rewriter) onlyJumps(part *flow.Part) bool {
	text := r.code.Bytes(part.Range)
	for len(text) > 0 {
		in := r.encoder.Decode(text, 0)
		if !in.Marks.Has(isa.CallPad) {
			return in.Flow == isa.Jump
		}
		text = text[in.Len:]
	}
	return false
}

// eachProbe yields the notes of SystemTap's probes. Each starts with the address of its no-op.
func (r *Rewriter) eachProbe(yield func(note elf.Note, address uint64)) {
	const probeType = 3
	notes, _ := r.file.Notes()
	for _, n := range notes {
		if n.Owner == "stapsdt" && n.Type == probeType && len(n.Data) >= 8 {
			yield(n, r.file.Order.U64(n.Data))
		}
	}
}
