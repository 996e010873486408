package relocrules

import (
	abi "debug/elf"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/work"
)

func (a *auditor) checkKept(r *reloc.Relocation, c *finding.Collector) {
	if r.Entry.Symbol == 0 {
		// The relocation has lost its symbol, so the bytes cannot be checked. In a debug section that marks discarded code.
		if r.Section.IsLoaded() && r.Type.Operand != reloc.Marker {
			flag(c, keptWithoutSymbol, "", r,
				func() string { return fmt.Sprintf("%s has symbol 0 and addend %#x", a.summary(r), r.Addend) })
		}
		return
	}
	// A kernel has hundreds of thousands of these, and no search for another explanation would find one.
	if a.sorted(r) && a.holdsOtherValue(r) {
		flag(c, sortedAfterLinking, r.Section.Label, r, func() string { return a.disagreement(r, a.set.Verify(r)) })
		return
	}
	switch verdict := a.set.Verify(r); {
	case verdict.Outcome == reloc.Agrees || verdict.Outcome == reloc.Rewritten:
	case verdict.Outcome == reloc.Unverified:
		flag(c, unverified, verdict.Reason, r, func() string { return a.summary(r) + " was not compared: " + verdict.Reason })
	case verdict.Outcome == reloc.Truncated:
		a.flagValue(r, verdict.Value, c)
	case verdict.Outcome == reloc.Displaced:
		flag(c, displaced, "", r, func() string {
			s := r.Symbol.Section
			return fmt.Sprintf("%s agrees with the bytes only if symbol %d is %#x, the start of %s; it is %#x", a.summary(r),
				r.Entry.Symbol, s.Base, s.Label, r.Symbol.Value)
		})
	case verdict.Outcome == reloc.Unmerged:
		flag(c, unmerged, "", r, func() string { return a.disagreement(r, verdict) })
	case verdict.Outcome == reloc.Disagrees && isInMergedTable(r):
		a.flagLeftBehind(r, c)
	case a.sorted(r):
		flag(c, sortedAfterLinking, r.Section.Label, r, func() string { return a.disagreement(r, verdict) })
	default:
		flag(c, disagrees, r.Table.Section.Label, r, func() string { return a.disagreement(r, verdict) })
	}
}

// holdsOtherValue reports whether a field holds another distance than its formula gives.
func (a *auditor) holdsOtherValue(r *reloc.Relocation) bool {
	value, known := a.set.Value(r, reloc.Shown)
	at := r.Stored()
	return known && at != nil && r.Type.Origin == reloc.FromPlace && a.set.Machine.Load(r.Type.Field, at) != value
}

// isInMergedTable reports whether a relocation is kept for an unwind table, whose records linkers merge and reorder.
func isInMergedTable(r *reloc.Relocation) bool {
	return r.Table.Kind == reloc.Kept && r.Section != nil && (r.Section.Name == ".eh_frame" || r.Section.Name == ".sframe")
}

// flagLeftBehind reports a relocation whose record the linker has moved or dropped, as lld does in .eh_frame and GNU ld in
// .sframe. The unwind rules check the table itself.
func (a *auditor) flagLeftBehind(r *reloc.Relocation, c *finding.Collector) {
	const reason = "the linker has rearranged the table, and the relocation has not followed"
	flag(c, unverified, reason, r, func() string { return a.summary(r) + " was not compared: " + reason })
}

func (a *auditor) disagreement(r *reloc.Relocation, verdict reloc.Verdict) string {
	field := r.Type.Field
	stored := a.set.Machine.Load(field, r.Stored())
	switch {
	case verdict.Reason != "":
		return fmt.Sprintf("%s is %#x, but %s", a.summary(r), verdict.Value, verdict.Reason)
	case !verdict.HasValue:
		return fmt.Sprintf("%s holds %#x, and the file has no GOT slot or TLS block for that symbol", a.summary(r), stored)
	case field.Size > 0:
		verdict.Value = field.Extract(field.Insert(0, uint64(verdict.Value)))
	}
	return fmt.Sprintf("%s should hold %#x, but holds %#x", a.summary(r), verdict.Value, stored)
}

// sortedTables recognises the tables that Linux's scripts/sorttable sorts in a linked kernel.
func sortedTables(f *elf.File) func(*reloc.Relocation) bool {
	if !f.IsKernel() {
		return func(*reloc.Relocation) bool { return false }
	}
	bounds := work.Once(func() (bounds [2]uint64) {
		symbols := f.Symbols()
		for i := range symbols.Len() {
			switch s := symbols.At(i); symbols.Name(&s) {
			case "__start_mcount_loc":
				bounds[0] = s.Value
			case "__stop_mcount_loc":
				bounds[1] = s.Value
			}
		}
		return bounds
	})
	return func(r *reloc.Relocation) bool {
		return r.Section.Name == "__ex_table" || r.Section.Name == ".orc_unwind_ip" || bounds()[0] <= r.Addr() && r.Addr() < bounds()[1]
	}
}

// checkKeptAreWhole looks for kept relocations where there must have been some: under
// each dynamic relocation of the program's own data, and under its first initialiser and finaliser.
func (a *auditor) checkKeptAreWhole(c *finding.Collector) {
	kept := reloc.NewSequence(a.set.OfKind(reloc.Kept))
	if len(kept.Tables) == 0 || a.file.IsDebugFile() {
		return
	}
	var expected, found int
	probe := func(s *elf.Section, offset uint64) {
		expected++
		for range a.set.Between(s, offset, offset+1) {
			found++
			break
		}
	}
	// A sample tells "mostly" as well as all of them would.
	const samples = 1000
	dynamic := reloc.NewSequence(a.set.OfKind(reloc.Dynamic))
	for row := 0; row < dynamic.Len(); row += dynamic.Len()/samples + 1 {
		t, index := dynamic.Locate(row)
		r := t.At(index)
		isProgramData := r.Section != nil && r.Section.HasBytes() && !reloc.IsGOT(r.Section) && r.Section.Name != ".plt"
		if isProgramData && r.Type.Operand.TakesAddend() {
			probe(r.Section, r.Offset)
		}
	}
	for _, kind := range []abi.SectionType{abi.SHT_INIT_ARRAY, abi.SHT_FINI_ARRAY} {
		if s := a.file.SectionOfType(kind); s != nil && s.StoredSize > 0 && a.file.Type == abi.ET_EXEC {
			probe(s, 0)
		}
	}
	if 2*found < expected {
		c.Addf(keptStripped, "", kept.Tables[0].Section.Label, "the file has %s, and they cover %d of the %s sampled",
			finding.Count(kept.Len(), "kept relocation"), found, finding.Count(expected, "pointer"))
	}
}
