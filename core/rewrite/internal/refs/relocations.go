package refs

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

// scanRelocations reads the dynamic relocations, and the kept ones if they can be trusted.
func scanRelocations(s *Survey, dataReferences int) {
	eachRows(s, s.in.Relocations.OfKind(reloc.Dynamic), scanDynamic)
	kept := slices.DeleteFunc(s.in.Relocations.OfKind(reloc.Kept), func(t *reloc.Table) bool {
		return t.Target != nil && (!t.Target.IsLoaded() || isUnwindTable(t.Target))
	})
	if flaw := keptFlaw(kept, dataReferences); flaw != "" {
		s.Notes = append(s.Notes, flaw+", so every function keeps its old entry as its address, which jumps to the new body")
	} else {
		s.TrustsRelocations = true
		eachRows(s, kept, scanKept)
		s.collect(keepAmbiguousAddresses)
		s.collect(keepJumpArrays)
	}
	slices.SortFunc(s.Pointers, func(x, y Pointer) int { return cmp.Or(cmp.Compare(x.From, y.From), cmp.Compare(x.Size, y.Size)) })
	s.Pointers = slices.Compact(s.Pointers)
	if s.in.IsFixed && s.TrustsRelocations {
		keepUnrelocatedAddresses(s)
	}
	slices.SortFunc(s.Inner, flow.Label.Compare)
}

// eachRows runs a job on each run of the rows of some tables.
func eachRows(s *Survey, tables []*reloc.Table, job func(found *findings, t *reloc.Table, from, to int)) {
	const rowsPerJob = 1 << 14
	type run struct {
		table    *reloc.Table
		from, to int
	}
	var runs []run
	for _, t := range tables {
		for from := 0; from < t.Len(); from += rowsPerJob {
			runs = append(runs, run{t, from, min(from+rowsPerJob, t.Len())})
		}
	}
	s.collectEach("reading relocations", len(runs), func(i int, found *findings) { job(found, runs[i].table, runs[i].from, runs[i].to) })
}

// isUnwindTable reports whether a section is one of those that are written again for the new code.
func isUnwindTable(s *elf.Section) bool {
	return slices.Contains([]string{".eh_frame", ".eh_frame_hdr", ".gcc_except_table", ".sframe"}, s.Name)
}

// keptFlaw says why kept relocations cannot be relied on, if they cannot. objcopy and strip may leave some of them, or their symbols, out.
func keptFlaw(kept []*reloc.Table, dataReferences int) string {
	inCode := 0
	for _, t := range kept {
		if damage := keptDamage(t); damage != "" {
			return fmt.Sprintf("the kept relocations are damaged (%s)", damage)
		} else if t.Target.IsCode() {
			inCode += t.Len()
		}
	}
	if inCode == 0 {
		return "the file was not linked with --emit-relocs, or is stripped"
	} else if inCode < dataReferences {
		return fmt.Sprintf("kept relocations are missing (%d for %d references from code to data)", inCode, dataReferences)
	}
	return ""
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

func scanDynamic(found *findings, t *reloc.Table, from, to int) {
	for rel := range t.Rows(from, to) {
		if rel.Section != nil && rel.Section.IsCode() {
			if f := found.wantedAt(rel.Addr()); f != nil {
				found.pin(f, "the loader writes into its code, by "+rel.Name())
			}
		}
		target, ok := rel.Target()
		switch {
		case !ok || rel.Type.Operand.IsTLS():
		case !rel.HasSymbol:
			notePointer(found, rel.Section, Pointer{rel.Addr(), target, 8})
		case rel.Addend != 0: // one without an addend follows its symbol
			for _, address := range [...]uint64{rel.Symbol.Value, target} {
				if f := found.wantedAt(address); f != nil {
					found.pin(f, rel.Name()+" measures from it or into it")
				}
			}
		}
	}
}

// notePointer notes a word that a relocation says is an address. Outside the ordinary sections of
// data a function's entry may stand for the end of what comes before it, so there it is not patched.
func notePointer(found *findings, section *elf.Section, p Pointer) {
	if section != nil && reloc.IsGOT(section) { // elsewhere an end may be a table's entry for a case that cannot happen
		found.pinIfEnd(p.To, p.From)
	}
	switch f := found.wantedAt(p.To); {
	case f == nil:
	case p.To != f.Entry():
		found.inner = append(found.inner, flow.Label{Address: p.To, From: p.From})
	case flow.HoldsProgramData(section) || section != nil && section.IsCode():
		found.pointers = append(found.pointers, p)
	default:
		found.keepAddressOf(f.Index)
	}
}

// scanKept reads the kept relocations that say more than the instructions and the dynamic relocations do.
func scanKept(found *findings, t *reloc.Table, from, to int) {
	in, inCode := found.in, t.Target.IsCode()
	for i := from; i < to; i++ {
		kind := in.Relocations.Machine.Type(t.Entry(i).Type, inCode)
		if kind.Operand != reloc.Symbol && kind.Operand != reloc.Procedure || kind.Origin == reloc.FromPage || kind.Field == nil {
			continue
		}
		isWord := len(kind.Field.Parts) == 0 && kind.Field.Size >= 4
		hasDynamicTwin := kind.Origin == reloc.Absolute && isWord && !in.IsFixed
		if hasDynamicTwin || kind.Origin == reloc.FromPlace && inCode && (!isWord || !in.IsData(t.Entry(i).Offset)) {
			continue
		}
		rel := t.At(i)
		stored := rel.Stored()
		if stored == nil || rel.HasSymbol && (rel.Symbol.Section == nil || !rel.Symbol.Section.IsCode()) {
			continue
		}
		target, value := rel.Symbol.Value+uint64(rel.Addend), uint64(in.Relocations.Machine.Load(kind.Field, stored))
		switch {
		case kind.Origin == reloc.FromPlace:
			noteDistance(found, &rel, value)
		case kind.Origin == reloc.Absolute && isWord && value == target:
			notePointer(found, t.Target, Pointer{rel.Addr(), target, kind.Field.Size})
		default:
			found.keepAddress(target)
		}
	}
}

// noteDistance notes a word that holds a distance to code. It is measured from the word itself or from the start of its
// table, and the relocation does not say which. The word is patched only if it turns out to be in a jump table.
func noteDistance(found *findings, rel *reloc.Relocation, distance uint64) {
	place, starts := rel.Addr(), found.in.Code.Addressed()
	found.keepAddress(place + distance)
	if rel.Symbol.IsFunction() {
		found.keepAddress(rel.Symbol.Value)
	}
	start := place
	if i := sort.Search(len(starts), func(i int) bool { return starts[i] > place }); i > 0 && isOneRun(rel, starts[i-1]) {
		start = starts[i-1]
	}
	target := start + distance
	if f := found.wantedAt(target); f != nil && f.Entry() == target {
		found.keepAddressOf(f.Index)
	} else if f != nil && !rel.Symbol.IsFunction() && found.in.NextPart(target) != target {
		found.inner = append(found.inner, flow.Label{Address: target, From: place})
	}
}

// isOneRun reports whether the words from an address up to a relocation's place all have relocations of its type.
func isOneRun(rel *reloc.Relocation, start uint64) bool {
	back := (rel.Addr() - start) / uint64(rel.Type.Field.Size)
	if back > uint64(rel.Index) {
		return false
	}
	first := rel.Table.Entry(rel.Index - int(back))
	return first.Offset == start && first.Type == rel.Entry.Type
}

// keepUnrelocatedAddresses keeps each address that four bytes anywhere in memory spell without a relocation to say that they mean it.
// A linker fills the GOT of a file with a fixed address in that way, and relaxes loads from it to hold the address itself.
func keepUnrelocatedAddresses(s *Survey) {
	const bytesPerJob = 1 << 18
	var runs []flow.Range
	for _, section := range s.in.ELF.Loaded() {
		if section.Type == abi.SHT_PROGBITS && !isUnwindTable(section) || flow.HoldsProgramData(section) {
			for at := section.Addr; at < section.Addr+uint64(len(section.Bytes())); at += bytesPerJob {
				runs = append(runs, flow.Range{Start: at, End: at + bytesPerJob + 3})
			}
		}
	}
	parts := s.in.Code.Parts()
	if len(parts) == 0 {
		return
	}
	code := flow.Range{Start: parts[0].Start, End: parts[len(parts)-1].End}
	s.collectEach("", len(runs), func(job int, found *findings) {
		data := s.in.Code.Bytes(runs[job])
		for i := 0; i+4 <= len(data); i++ {
			at, value := runs[job].Start+uint64(i), code.Start+uint64(s.in.ELF.Order.U32(data[i:])-uint32(code.Start))
			if code.Contains(value) && s.in.Code.Starting(value) != none && len(s.PointersIn(flow.Range{Start: at, End: at + 1})) == 0 {
				found.keepAddress(value)
			}
		}
	})
}
