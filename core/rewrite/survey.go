package rewrite

import (
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// survey is what refers to the functions that are to move. Kept relocations are not complete, since an
// assembler resolves what lies in one section, so references from code are found by decoding all of it.
type survey struct {
	// standings is indexed like Code.Functions.
	standings []standing
	// trustsRelocations means that the file has kept relocations, and that they seem whole.
	trustsRelocations bool
	// fields are the instructions that call, jump to or take the address of a function.
	fields [][]field
	// numbers are the words that hold a function's address, by rising place.
	numbers []number
	// inner lists the words that point into a function, by rising target.
	inner []flow.Label
	calls []call
	// probes are the addresses of the no-ops that tracers replace, in order.
	probes []uint64
	// frozen is code whose bytes must not change.
	frozen []flow.Range
	notes  []string
}

// standing is what the rest of the file allows for one function.
type standing struct {
	// reason, if not "", is why it stays where it is.
	reason   string
	isWanted bool
	// keepsAddress means that something which cannot be changed may hold its address, or run into it.
	keepsAddress bool
	// isAddressed means that the program can get hold of its address.
	isAddressed bool
	// isCode means that it is known to be code: see confirmGuesses.
	isCode bool
	// isFrozen means that it stays, and that its calls are not patched either.
	isFrozen bool
}

// field is an instruction whose PC-relative field names a function's entry.
type field struct {
	from      uint64
	function  int32
	isPointer bool
}

// number is a word at an address that holds another.
type number struct {
	from, to uint64
	field    Field
}

// findings are what one job of the survey found.
type findings struct {
	fields  []field
	numbers []number
	inner   []flow.Label
	// pinned lists the functions that keep their addresses, and left those that keep their places.
	pinned []int
	left   []Left
	// intrusions are the references from the current stretch to the insides of other functions.
	intrusions []flow.Label
	// calls are those from or to a guessed function.
	calls []call
	// dataReferences counts the instructions for which a linker needed a relocation.
	dataReferences int
}

// eachJob runs jobs in parallel, and takes in their findings in order.
func (r *Rewriter) eachJob(stage string, n int, job func(index int, found *findings)) (dataReferences int) {
	all := make([]findings, n)
	r.file.Env.Each(stage, n, func(_, index int) { job(index, &all[index]) })
	numbers, inner := 0, 0
	for i := range all {
		numbers, inner = numbers+len(all[i].numbers), inner+len(all[i].inner)
	}
	r.numbers, r.inner = slices.Grow(r.numbers, numbers), slices.Grow(r.inner, inner)
	for i := range all {
		r.accept(&all[i])
		dataReferences += all[i].dataReferences
	}
	return dataReferences
}

func (r *Rewriter) accept(found *findings) {
	if len(found.fields) > 0 {
		r.fields = append(r.fields, slices.Clone(found.fields))
	}
	r.numbers, r.inner = append(r.numbers, found.numbers...), append(r.inner, found.inner...)
	for _, f := range found.pinned {
		r.standings[f].keepsAddress = true
	}
	r.calls = append(r.calls, found.calls...)
	for _, left := range found.left {
		r.leave(left.Function, left.Reason)
	}
}

func (r *Rewriter) surveyFile() {
	r.surveySpecialCode()
	for i := range r.code.Functions {
		r.standings[i].isCode = !isGuessed(&r.code.Functions[i])
	}
	stretches := r.code.Stretches()
	const stretchesPerJob = 256
	dataReferences := r.eachJob("finding references", (len(stretches)+stretchesPerJob-1)/stretchesPerJob, func(job int, found *findings) {
		for _, stretch := range stretches[job*stretchesPerJob : min((job+1)*stretchesPerJob, len(stretches))] {
			r.surveyCode(stretch, found)
		}
	})
	r.surveyData(dataReferences)
	r.markAddressed()
	r.leaveTemplates()
	r.confirmGuesses()
}

// wantedAt returns the function that holds an address, if it is one to move.
func (r *Rewriter) wantedAt(address uint64) *flow.Function {
	if f, _ := r.code.At(address); f != nil && r.standings[f.Index].isWanted {
		return f
	}
	return nil
}

// pin keeps the address of the function that starts at an address, if there is one.
func (r *Rewriter) pin(address uint64, found *findings) {
	if f := r.code.Starting(address); f != none && r.standings[f].isWanted {
		found.pinned = append(found.pinned, f)
	}
}

// surveyCode decodes a part, or a gap between parts. Nothing is patched in what may not be code.
func (r *Rewriter) surveyCode(stretch flow.Range, found *findings) {
	owner, _ := r.code.At(stretch.Start)
	fields, calls, isSure, runsOn := len(found.fields), len(found.calls), true, false
	var pages []uint64
	end := stretch.Start
	r.code.Decode(stretch, func(run []flow.Instruction) bool {
		runsOn = runsOn || run[0].Address != end // data has been passed
		for i := range run {
			in := &run[i]
			if in.Use == isa.Page {
				if found.dataReferences++; !slices.Contains(pages, in.Target) && r.pageHoldsCode(in.Target) {
					pages = append(pages, in.Target)
				}
			} else if in.Use != isa.NoField && (in.Use != isa.Destination || !stretch.Contains(in.Target)) {
				r.surveyField(owner, in, found)
			}
			if in.Flow == isa.Invalid && !in.Marks.Has(isa.Padding) {
				isSure = false
			}
		}
		for i := len(run) - 1; i >= 0; i-- {
			if in := &run[i]; !in.Marks.Has(isa.Padding) {
				isSure = isSure && owner != nil
				runsOn = in.Flow.Continues() && !in.Flow.IsCall() || !isSure
				break
			}
		}
		end = run[len(run)-1].End()
		return true
	})
	runsOn = runsOn || end < stretch.End && len(r.code.DataIn(flow.Range{Start: end, End: stretch.End})) > 0
	r.pinPaged(stretch, pages, found)
	r.settleIntrusions(isSure, found)
	if runsOn && (owner != nil || slices.ContainsFunc(r.code.Bytes(stretch), func(b byte) bool { return b != 0 })) {
		r.pin(r.nextPart(stretch.End), found) // code runs into it, or data such as a type's hash lies just before it
	}
	if !isSure || slices.ContainsFunc(r.frozen, func(f flow.Range) bool { return f.Start < stretch.End && stretch.Start < f.End }) {
		for _, f := range found.fields[fields:] {
			found.pinned = append(found.pinned, int(f.function))
		}
		found.fields = found.fields[:fields]
	}
	if !isSure {
		found.calls = found.calls[:calls]
		r.pinUndecoded(stretch, found)
	}
}

// settleIntrusions leaves the functions whose insides other code uses. What may
// be no code at all leads anywhere, so that counts only if it leads to a block.
func (r *Rewriter) settleIntrusions(isSure bool, found *findings) {
	for _, intrusion := range found.intrusions {
		if isSure {
			found.left = append(found.left, Left{r.wantedAt(intrusion.Address).Index, "a place inside it is used by " + r.code.Describe(intrusion.From)})
		} else {
			found.inner = append(found.inner, intrusion)
		}
	}
	found.intrusions = found.intrusions[:0]
}

// nextPart returns the start of the first part at or after an address.
func (r *Rewriter) nextPart(address uint64) uint64 {
	parts := r.code.Parts()
	if i := sort.Search(len(parts), func(i int) bool { return parts[i].Start >= address }); i < len(parts) {
		return parts[i].Start
	}
	return addressLimit
}

// farWidth is the bits of the shortest field that can lead from old code to new: that of AArch64's B and BL.
const farWidth = 26

func (r *Rewriter) surveyField(owner *flow.Function, in *flow.Instruction, found *findings) {
	// Nearly all are calls between known functions, which need not be read from memory.
	if callee := r.code.Starting(in.Target); callee != none && in.Use == isa.Destination && in.Width >= farWidth &&
		owner != nil && r.standings[callee].isCode && r.standings[owner.Index].isCode {
		if r.standings[callee].isWanted {
			found.fields = append(found.fields, field{in.Address, int32(callee), false})
		}
		return
	}
	f, part := r.code.At(in.Target)
	if in.Use == isa.Address && owner != nil && !owner.Parts[0].Contains(in.Target-1) {
		r.surveyEnd(in.Target, in.Address, found)
	}
	if f == nil && in.Use != isa.Destination && owner != nil && owner.Parts[0].Origin != flow.FromPLT {
		if s := r.file.SectionAt(in.Target); s != nil && !s.IsCode() {
			found.dataReferences++
		}
	}
	if f != nil && owner != nil && in.Use == isa.Destination && in.Target == f.Entry() && (isGuessed(f) || isGuessed(owner) && in.Width >= farWidth) {
		found.calls = append(found.calls, call{owner.Index, f.Index})
	}
	switch {
	case f == nil || !r.standings[f.Index].isWanted:
	case in.Target == f.Entry() && in.Use == isa.Address && in.Width < 32, in.Target == f.Entry() && in.Width < farWidth:
		found.pinned = append(found.pinned, f.Index) // the field would not reach the new code
	case in.Target == f.Entry() && in.Use != isa.Memory:
		found.fields = append(found.fields, field{in.Address, int32(f.Index), in.Use == isa.Address})
	case f == owner || len(r.code.DataIn(flow.Range{Start: in.Target, End: in.Target + 1})) > 0:
	case in.Flow != isa.Call && in.Use == isa.Destination && part.Start == in.Target && part.Name != "":
		// gcc sends what cannot happen to an empty cold part, which is where the next function's starts.
	case owner == nil && r.code.EndsUnusedPatch(in):
	default:
		found.intrusions = append(found.intrusions, flow.Label{Address: in.Target, From: in.Address})
	}
}

// surveyEnd leaves a function whose end is named, unless known code or data starts there.
// A runtime copies such a function, or asks whether an address lies in it.
func (r *Rewriter) surveyEnd(address, from uint64, found *findings) {
	next, _ := r.code.At(address)
	if next != nil && (next.Entry() != address || next.Parts[0].Origin != flow.FromReference) {
		return
	}
	if f := r.wantedAt(address - 1); f != nil && !isGuessed(f) && r.isInstruction(address) && r.file.SectionAt(address) == r.file.SectionAt(address-1) {
		found.left = append(found.left, Left{f.Index, "its end is used by " + r.code.Describe(from)})
	}
}

func (r *Rewriter) pageHoldsCode(page uint64) bool {
	f, _ := r.code.At(page)
	return f != nil || r.nextPart(page) < page+pageSize
}

// pinPaged keeps the address of every function that any of some pages and any instruction of a stretch may form
// together. Which instruction completes which Page is not worth finding out: the price of a wrong guess is one jump.
func (r *Rewriter) pinPaged(stretch flow.Range, pages []uint64, found *findings) {
	if len(pages) == 0 {
		return
	}
	var effects isa.Effects
	for text := r.code.Bytes(stretch); len(text) > 0; text = text[r.encoder.Decode(text, 0).Len:] {
		if _, low, isRead, ok := completion(r.encoder, text, &effects); ok && !isRead {
			for _, page := range pages {
				r.pin(page+low, found)
			}
		}
	}
}

// pinUndecoded takes every four bytes of a stretch for a distance to a function.
func (r *Rewriter) pinUndecoded(stretch flow.Range, found *findings) {
	text := r.code.Bytes(stretch)
	for i := 0; i+4 <= len(text); i++ {
		r.pin(stretch.Start+uint64(i+4)+uint64(int32(r.file.Order.U32(text[i:]))), found)
	}
}

// isText reports whether a section is one for ordinary functions. The bounds of others have names, by which code may know its place.
func isText(name string) bool {
	return strings.HasPrefix(name, ".text") || strings.HasPrefix(name, ".ltext")
}
