package refs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// scanRelocations reads the dynamic relocations, and the kept ones if they can be trusted.
func scanRelocations(s *Survey, dataReferences int) {
	eachRows(s, s.in.Relocations.OfKind(reloc.Dynamic), scanDynamic)
	kept := slices.DeleteFunc(s.in.Relocations.OfKind(reloc.Kept), func(t *reloc.Table) bool {
		return t.Target != nil && (!t.Target.IsLoaded() || isUnwindTable(t.Target))
	})
	if flaw := keptFlaw(kept, dataReferences); flaw == "" {
		s.TrustsRelocations = true
		eachRows(s, kept, scanKept)
	} else if s.in.IsFixed {
		s.Notes = append(s.Notes, flaw+", and it is not position-independent, so a function whose address may be taken keeps that address")
	} else if len(kept) > 0 {
		s.Notes = append(s.Notes, flaw+", so they were not used")
	}
	slices.SortFunc(s.Pointers, func(x, y Pointer) int { return cmp.Or(cmp.Compare(x.From, y.From), cmp.Compare(x.Size, y.Size)) })
	s.Pointers = slices.Compact(s.Pointers)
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
		case rel.Addend == 0 && found.in.Code.Starting(target) == none:
			found.taken.add(target, noDispatcher)
		case rel.Addend != 0: // one without an addend follows its symbol
			for _, address := range [...]uint64{rel.Symbol.Value, target} {
				if f := found.wantedAt(address); f != nil {
					found.pin(f, rel.Name()+" holds an offset from it or into it")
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
	switch f, _ := found.in.Code.At(p.To); {
	case f == nil:
		found.taken.add(p.To, noDispatcher)
	case !found.constraints[f.Index].IsWanted:
	case p.To != f.Entry():
		found.inner = append(found.inner, flow.Label{Address: p.To, From: p.From})
	case flow.HoldsProgramData(section) || section != nil && section.IsCode():
		found.pointers = append(found.pointers, p)
	default:
		found.noteListed(p.To, p.From)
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
			noteDistance(found, &rel, inCode, value)
		case kind.Origin == reloc.Absolute && isWord && value == target:
			notePointer(found, t.Target, Pointer{rel.Addr(), target, kind.Field.Size})
		default:
			found.keepAddress(target)
			// Decoding finds the addresses that pairs form. This is for those that wide moves build.
			if f := found.wantedAt(target); in.IsFixed && f != nil && f.Entry() != target && !inFunction(in, f, rel.Addr()) {
				found.inner = append(found.inner, flow.Label{Address: target, From: rel.Addr()})
			}
		}
	}
}

func inFunction(in *input.File, f *flow.Function, address uint64) bool {
	holder, _ := in.Code.At(address)
	return holder == f
}

// noteDistance notes a word that holds a distance to code. The relocation does not say what that is measured from, so the sweep decides.
func noteDistance(found *findings, rel *reloc.Relocation, inCode bool, distance uint64) {
	if rel.Symbol.IsFunction() {
		found.keepAddress(rel.Symbol.Value)
	}
	if inCode {
		found.keepAddress(rel.Addr() + distance)
	} else {
		found.distances = append(found.distances, rel.Addr())
	}
}
