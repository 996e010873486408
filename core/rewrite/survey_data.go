package rewrite

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/reloc"
)

// rowsPerJob keeps the jobs of a pass over relocations short.
const rowsPerJob = 1 << 14

// eachRows runs a job on each run of the rows of some tables.
func (r *Rewriter) eachRows(tables []*reloc.Table, job func(t *reloc.Table, from, to int, found *findings)) int {
	type run struct {
		table *reloc.Table
		from  int
	}
	var runs []run
	for _, t := range tables {
		for from := 0; from < t.Len(); from += rowsPerJob {
			runs = append(runs, run{t, from})
		}
	}
	return r.eachJob("reading relocations", len(runs), func(i int, found *findings) {
		job(runs[i].table, runs[i].from, min(runs[i].from+rowsPerJob, runs[i].table.Len()), found)
	})
}

func (r *Rewriter) surveyData(dataReferences int) {
	r.eachRows(r.relocations.OfKind(reloc.Dynamic), r.surveyDynamic)
	kept := slices.DeleteFunc(r.relocations.OfKind(reloc.Kept), func(t *reloc.Table) bool {
		return t.Target != nil && (!t.Target.IsLoaded() || describesCode(t.Target))
	})
	if r.trustsRelocations = r.judge(kept, dataReferences); r.trustsRelocations {
		r.eachRows(kept, r.surveyKept)
		r.pinAmbiguous()
		r.pinJumpArrays()
	}
	slices.SortFunc(r.numbers, func(x, y number) int { return cmp.Or(cmp.Compare(x.from, y.from), cmp.Compare(x.field, y.field)) })
	r.numbers = slices.Compact(r.numbers)
	if r.isFixed && r.trustsRelocations {
		r.pinUnrelocated()
	}
	slices.SortFunc(r.inner, compareLabels)
}

// describesCode reports whether a section is one that is written again for the new code, or dropped.
func describesCode(s *elf.Section) bool {
	return slices.Contains([]string{".eh_frame", ".eh_frame_hdr", ".gcc_except_table", sframeName}, s.Name)
}

// judge reports whether kept relocations can be relied on. objcopy and strip may leave a few of them, or their symbols out.
func (r *Rewriter) judge(kept []*reloc.Table, dataReferences int) bool {
	const consequence = "so every function keeps its old entry as its address, which jumps to the new body"
	inCode := 0
	for _, t := range kept {
		if damage := keptDamage(t); damage != "" {
			r.notes = append(r.notes, fmt.Sprintf("the kept relocations are damaged (%s), %s", damage, consequence))
			return false
		} else if t.Target.IsCode() {
			inCode += t.Len()
		}
	}
	if inCode == 0 {
		r.notes = append(r.notes, "the file was not linked with --emit-relocs, or is stripped, "+consequence)
	} else if inCode < dataReferences {
		r.notes = append(r.notes, fmt.Sprintf("kept relocations are missing (%d for %d references from code to data), %s", inCode, dataReferences, consequence))
	}
	return inCode >= max(dataReferences, 1)
}

func keptDamage(t *reloc.Table) string {
	if t.Damage() != nil {
		return t.Damage().Error()
	} else if t.Target == nil || !t.HasAddends() {
		return t.Section.Label + " applies to no section, or has no addends"
	}
	symbols := uint32(max(t.Symbols().Len(), 1))
	for i := range t.Len() {
		if e := t.Entry(i); e.Symbol >= symbols {
			return fmt.Sprintf("%s names symbol %d of %d", t.Name(i), e.Symbol, t.Symbols().Len())
		} else if e.Type != 0 && !t.Target.Contains(e.Offset, 1) {
			return fmt.Sprintf("%s is at %#x, outside %s", t.Name(i), e.Offset, t.Target.Label)
		}
	}
	return ""
}

func (r *Rewriter) surveyDynamic(t *reloc.Table, from, to int, found *findings) {
	for rel := range t.Rows(from, to) {
		if rel.Section != nil && rel.Section.IsCode() {
			if f := r.wantedAt(rel.Addr()); f != nil {
				found.left = append(found.left, Left{f.Index, "the loader writes into its code, by " + rel.Name()})
			}
		}
		target, ok := rel.Target()
		switch {
		case !ok || rel.Type.Operand.IsTLS():
		case !rel.HasSymbol:
			r.surveyPointer(rel.Section, number{rel.Addr(), target, absolute64}, found)
		case rel.Addend != 0: // one without an addend follows the symbol
			for _, address := range [...]uint64{rel.Symbol.Value, target} {
				if f := r.wantedAt(address); f != nil {
					found.left = append(found.left, Left{f.Index, rel.Name() + " measures from it or into it"})
				}
			}
		}
	}
}

// surveyPointer notes a word that holds an address. In a section of its own kind it may mean the end of what comes before.
func (r *Rewriter) surveyPointer(in *elf.Section, n number, found *findings) {
	if in != nil && reloc.IsGOT(in) { // elsewhere it may be a table's entry for a case that cannot happen
		r.surveyEnd(n.to, n.from, found)
	}
	switch f := r.wantedAt(n.to); {
	case f == nil:
	case n.to != f.Entry():
		found.inner = append(found.inner, flow.Label{Address: n.to, From: n.from})
	case flow.HoldsProgramData(in) || in != nil && in.IsCode():
		found.numbers = append(found.numbers, n)
	default:
		found.pinned = append(found.pinned, f.Index)
	}
}

// surveyKept reads the kept relocations that say more than the instructions and the dynamic ones do.
func (r *Rewriter) surveyKept(t *reloc.Table, from, to int, found *findings) {
	inCode := t.Target.IsCode()
	for i := from; i < to; i++ {
		kind := r.relocations.Machine.Type(t.Entry(i).Type, inCode)
		if kind.Operand != reloc.Symbol && kind.Operand != reloc.Procedure || kind.Origin == reloc.FromPage || kind.Field == nil {
			continue
		}
		isWord := len(kind.Field.Parts) == 0 && kind.Field.Size >= 4
		if kind.Origin == reloc.Absolute && isWord && !r.isFixed || kind.Origin == reloc.FromPlace && inCode && (!isWord || r.isInstruction(t.Entry(i).Offset)) {
			continue
		}
		rel := t.At(i)
		stored := rel.Stored()
		if stored == nil || rel.HasSymbol && (rel.Symbol.Section == nil || !rel.Symbol.Section.IsCode()) {
			continue
		}
		target, value := rel.Symbol.Value+uint64(rel.Addend), uint64(r.relocations.Machine.Load(kind.Field, stored))
		switch {
		case kind.Origin == reloc.FromPlace:
			r.surveyDistance(&rel, value, found)
		case kind.Origin == reloc.Absolute && isWord && value == target && kind.Field.Size == 4:
			r.surveyPointer(t.Target, number{rel.Addr(), target, absolute32}, found)
		case kind.Origin == reloc.Absolute && isWord && value == target:
			r.surveyPointer(t.Target, number{rel.Addr(), target, absolute64}, found)
		default:
			r.pin(target, found)
		}
	}
}

// isInstruction reports whether nothing marks a place in a section of code as data.
func (r *Rewriter) isInstruction(address uint64) bool {
	return len(r.code.DataIn(flow.Range{Start: address, End: address + 1})) == 0
}

// surveyDistance notes a word that holds a distance to code: from itself, or from the start of its table, which no
// relocation gives. Such a word is left as it is, unless it turns out to be in a jump table of the function that it leads to.
func (r *Rewriter) surveyDistance(rel *reloc.Relocation, distance uint64, found *findings) {
	place, starts := rel.Addr(), r.code.Addressed()
	r.pin(place+distance, found)
	if rel.Symbol.IsFunction() {
		r.pin(rel.Symbol.Value, found)
	}
	start := place
	if i := sort.Search(len(starts), func(i int) bool { return starts[i] > place }); i > 0 && r.isOneRun(rel, starts[i-1]) {
		start = starts[i-1]
	}
	if f := r.wantedAt(start + distance); f != nil && f.Entry() == start+distance {
		found.pinned = append(found.pinned, f.Index)
	} else if f != nil && !rel.Symbol.IsFunction() && r.nextPart(start+distance) != start+distance {
		found.inner = append(found.inner, flow.Label{Address: start + distance, From: place})
	}
}

// isOneRun reports whether the words from an address up to a relocation's place all have relocations of its type.
func (r *Rewriter) isOneRun(rel *reloc.Relocation, start uint64) bool {
	back := (rel.Addr() - start) / uint64(rel.Type.Field.Size)
	if back > uint64(rel.Index) {
		return false
	}
	first := rel.Table.Entry(rel.Index - int(back))
	return first.Offset == start && first.Type == rel.Entry.Type
}

// pinAmbiguous keeps the addresses that also mean something else: the start of a section is the end of the
// one before, and a symbol that is no function may be the bound of a range. A pointer does not say which it means.
func (r *Rewriter) pinAmbiguous() {
	var found findings
	for _, s := range r.file.Loaded() {
		r.pin(s.Addr, &found)
		for at := s.Addr; s.IsCode() && s.Align > lineSize && at < s.End(); at += 2 * lineSize {
			r.pin(at, &found) // such an alignment may have been asked for, and a new body does not keep it
		}
	}
	symbols := r.file.Symbols()
	for i := range symbols.Len() {
		s := symbols.At(i)
		if s.Section != nil && s.Section.IsCode() && !s.IsFunction() && !elf.IsMarker(symbols.Name(&s)) {
			r.pin(s.Value, &found)
			r.pin(s.Value+s.Size, &found)
		}
	}
	r.accept(&found)
}

func (r *Rewriter) markAddressed() {
	mark := func(address uint64) {
		if f := r.code.Starting(address); f != none {
			r.standings[f].isAddressed = true
		}
	}
	for _, n := range r.numbers {
		mark(n.to)
	}
	for _, fields := range r.fields {
		for _, f := range fields {
			if f.isPointer {
				r.standings[f.function].isAddressed = true
			}
		}
	}
	exports := r.file.DynamicSymbols()
	for i := range exports.Len() {
		mark(exports.At(i).Value)
	}
}

// pinUnrelocated keeps each address that four bytes anywhere in memory spell without a relocation to say that they mean it.
// A linker fills the GOT of a file with a fixed address so, and rewrites loads from it to hold the address itself.
func (r *Rewriter) pinUnrelocated() {
	const bytesPerJob = 1 << 18
	var runs []flow.Range
	for _, s := range r.file.Loaded() {
		if s.Type == abi.SHT_PROGBITS && !describesCode(s) || flow.HoldsProgramData(s) {
			for at := s.Addr; at < s.Addr+uint64(len(s.Bytes())); at += bytesPerJob {
				runs = append(runs, flow.Range{Start: at, End: at + bytesPerJob + 3})
			}
		}
	}
	parts := r.code.Parts()
	if len(parts) == 0 {
		return
	}
	code := flow.Range{Start: parts[0].Start, End: parts[len(parts)-1].End}
	r.eachJob("", len(runs), func(job int, found *findings) {
		data := r.code.Bytes(runs[job])
		for i := 0; i+4 <= len(data); i++ {
			at, value := runs[job].Start+uint64(i), code.Start+uint64(r.file.Order.U32(data[i:])-uint32(code.Start))
			if f := r.wantedAt(value); code.Contains(value) && f != nil && f.Entry() == value && len(r.numbersIn(flow.Range{Start: at, End: at + 1})) == 0 {
				found.pinned = append(found.pinned, f.Index)
			}
		}
	})
}

func (s *survey) numbersIn(r flow.Range) []number {
	first := sort.Search(len(s.numbers), func(i int) bool { return s.numbers[i].from >= r.Start })
	end := first
	for end < len(s.numbers) && s.numbers[end].from < r.End {
		end++
	}
	return s.numbers[first:end]
}

// innerOf returns the words that point into a function.
func (s *survey) innerOf(f *flow.Function) (labels []flow.Label) {
	for _, part := range f.Parts {
		first := sort.Search(len(s.inner), func(i int) bool { return s.inner[i].Address >= part.Start })
		end := first
		for end < len(s.inner) && s.inner[end].Address < part.End {
			end++
		}
		if len(labels) == 0 {
			labels = s.inner[first:end:end]
		} else {
			labels = append(labels, s.inner[first:end]...)
		}
	}
	return labels
}
