package debuginfo_test

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// expectSame requires that the output says of each instruction what the input did.
func (p pair) expectSame(t *testing.T) {
	t.Helper()
	moves := p.instructions()
	p.expectSameFrames(t, moves)
	p.expectSameEntries(t, moves)
	p.expectSameRows(t, moves)
	p.expectNoNewFindings(t)
}

func symbolize(t *testing.T, path string, moves []move, address func(move) uint64) []string {
	var addresses bytes.Buffer
	for _, m := range moves {
		fmt.Fprintf(&addresses, "%#x\n", address(m))
	}
	cmd := fixture.Command(t, "llvm-symbolizer-22", "--obj="+path)
	cmd.Stdin = &addresses
	out, err := cmd.Output()
	answers := strings.Split(strings.TrimSpace(string(out)), "\n\n")
	if err != nil || len(answers) != len(moves) {
		t.Fatalf("llvm-symbolizer gave %d answers for %d addresses: %v", len(answers), len(moves), err)
	}
	return answers
}

// expectSameFrames leaves out the outermost name, which the peer takes from the symbol table.
func (p pair) expectSameFrames(t *testing.T, moves []move) {
	t.Helper()
	before := symbolize(t, p.oldPath, moves, func(m move) uint64 { return m.Address })
	after := symbolize(t, p.newPath, moves, func(m move) uint64 { return m.to })
	frames := func(answer string) []string {
		lines := strings.Split(answer, "\n")
		return slices.Delete(lines, len(lines)-2, len(lines)-1)
	}
	known, wrong := 0, 0
	for i, m := range moves {
		// Without DWARF the peer names the symbol table's file.
		if strings.HasSuffix(before[i], ":0:0") && strings.HasSuffix(after[i], ":0:0") && strings.Count(before[i]+after[i], "\n") == 2 {
			continue
		}
		if known++; !slices.Equal(frames(before[i]), frames(after[i])) {
			if wrong++; wrong < 4 {
				t.Errorf("%s was %q, and at %#x is %q", p.before.Code().Describe(m.Address), before[i], m.to, after[i])
			}
		}
	}
	if known < 20 || wrong > 0 {
		t.Errorf("%d instructions have lines, and %d differ", known, wrong)
	}
}

// extent is some instructions, and what a DIE says of them.
type extent struct {
	dwarf.Range
	what string
}

// extents returns a DIE's ranges, and its locations. Addresses in those are left to another test.
func extents(d dwarf.DIE) (all []extent) {
	ranges, _ := d.Ranges(nil)
	for _, r := range ranges {
		all = append(all, extent{r, "code"})
	}
	for _, attr := range []dwarf.Attr{dwarf.AttrLocation, dwarf.AttrFrameBase} {
		if v, ok := d.Find(attr); ok && d.Unit.IsList(v) {
			for l := d.Unit.Locations(v); l.Next(); {
				what := slices.Clone(l.Expression)
				for ops := d.Unit.Operations(l.Expression); ops.Next(); {
					if ops.Code == dwarf.OpAddr {
						clear(what[ops.Offset+1 : ops.End])
					}
				}
				all = append(all, extent{l.Range, string(what)})
			}
		}
	}
	return all
}

type covered struct {
	old  uint64
	what string
}

// cover lists the instructions in some extents by their old addresses. The moves are in the order of address.
func cover(all []extent, moves []move, address func(*move) uint64) map[covered]bool {
	set := map[covered]bool{}
	for _, e := range all {
		i := sort.Search(len(moves), func(i int) bool { return address(&moves[i]) >= e.Low })
		for ; i < len(moves) && e.Contains(address(&moves[i])); i++ {
			set[covered{moves[i].Address, e.what}] = true
		}
	}
	return set
}

func oldAddress(m *move) uint64 { return m.Address }
func newAddress(m *move) uint64 { return m.to }

func sortedBy(moves []move, address func(*move) uint64) []move {
	moves = slices.Clone(moves)
	sort.Slice(moves, func(i, j int) bool { return address(&moves[i]) < address(&moves[j]) })
	return moves
}

// expectSameEntries compares each DIE: the instructions in its scope, its location at each, and those that it points to.
func (p pair) expectSameEntries(t *testing.T, moves []move) {
	t.Helper()
	byOld, byNew := sortedBy(moves, oldAddress), sortedBy(moves, newAddress)
	wrong := 0
	for i, u := range p.before.DWARF().Units() {
		for was, is := u.Walk(), p.after.DWARF().Units()[i].Walk(); was.Next(); {
			if !is.Next() || is.Offset != was.Offset || is.Tag != was.Tag || is.Name() != was.Name() {
				t.Fatalf("%s has become %s", was.Where(), is.Where())
			}
			before, after := cover(extents(was.DIE), byOld, oldAddress), cover(extents(is.DIE), byNew, newAddress)
			same := len(before) == len(after)
			for c := range before {
				same = same && after[c]
			}
			if !same {
				wrong++
				t.Errorf("%s covered %d instructions, and now covers %d or others", was.Where(), len(before), len(after))
			}
			if old, now := entryOf(was.DIE), entryOf(is.DIE); was.Tag == dwarf.TagInlinedSubroutine {
				i := sort.Search(len(byOld), func(i int) bool { return byOld[i].Address >= old })
				if i < len(byOld) && byOld[i].Address == old && byOld[i].to != now {
					if f := p.Map.Holding(old); f == nil || f.At[asm.Hot] != now {
						wrong++
						t.Errorf("%s is entered at %#x, not %#x", was.Where(), now, byOld[i].to)
					}
				}
			}
			if message := p.comparePoints(was.DIE, is.DIE, byOld); message != "" {
				wrong++
				t.Errorf("%s: %s", was.Where(), message)
			}
			if wrong > 5 {
				t.FailNow()
			}
		}
	}
}

// entryOf returns where gdb stops in a function.
func entryOf(d dwarf.DIE) uint64 {
	ranges, _ := d.Ranges(nil)
	for _, r := range ranges {
		if r.Contains(r.Low) {
			return r.Low
		}
	}
	return 0
}

func (p pair) comparePoints(was, is dwarf.DIE, byOld []move) string {
	for _, attr := range []dwarf.Attr{dwarf.AttrLowPC, dwarf.AttrEntryPC, dwarf.AttrCallPC, dwarf.AttrCallReturnPC} {
		v, ok := was.Find(attr)
		if !ok || attr == dwarf.AttrLowPC && (was.Has(dwarf.AttrHighPC) || was.Has(dwarf.AttrRanges)) {
			continue
		}
		old, _ := was.Unit.Address(v)
		follows := attr == dwarf.AttrCallReturnPC || was.Tag == dwarf.TagGNUCallSite
		i := sort.Search(len(byOld), func(i int) bool { return byOld[i].Address >= old || follows && byOld[i].End() >= old })
		if i == len(byOld) || follows && byOld[i].End() != old || !follows && byOld[i].Address != old {
			continue
		}
		want := byOld[i].to
		if moved := p.Map.Starting(old); follows {
			want += uint64(p.after.Code().Arch.Decode(p.after.ELF.Memory(want), want).Len)
		} else if moved != nil {
			want = moved.At[asm.Hot]
		}
		v, _ = is.Find(attr)
		// A conditional tail call may have become two branches.
		if got, _ := is.Unit.Address(v); got != want && !(follows && byOld[i].Flow == isa.Branch && got > want) {
			return fmt.Sprintf("%v was %#x, and is %#x, not %#x", attr, old, got, want)
		}
	}
	return ""
}

func statements(f *dwarf.File) map[uint64][]dwarf.Row {
	byAddress := map[uint64][]dwarf.Row{}
	for _, u := range f.Units() {
		if table, _ := u.LineTable(); table != nil && !u.IsTypeUnit() && len(extents(must(u.Root()))) > 0 {
			var sequence []dwarf.Row
			for rows := table.Rows(); rows.Next(); {
				if !rows.EndSequence {
					sequence = append(sequence, rows.Row)
					continue
				}
				for _, row := range sequence {
					if at := row.Address; at < rows.Address && (row.IsStmt || row.PrologueEnd || row.EpilogueBegin) {
						row.Address = 0
						byAddress[at] = append(byAddress[at], row)
					}
				}
				sequence = sequence[:0]
			}
		}
	}
	return byAddress
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// expectSameRows requires that breakpoints can be set at the same instructions, and at no others.
func (p pair) expectSameRows(t *testing.T, moves []move) {
	t.Helper()
	before, after := statements(p.before.DWARF().File), statements(p.after.DWARF().File)
	for _, m := range moves {
		if !slices.EqualFunc(before[m.Address], after[m.to], func(was, is dwarf.Row) bool {
			was.PrologueEnd = was.PrologueEnd || is.PrologueEnd
			return was == is
		}) {
			t.Fatalf("%s had the rows %v, and has %v", p.before.Code().Describe(m.Address), before[m.Address], after[m.to])
		}
	}
}

func (p pair) expectNoNewFindings(t *testing.T) {
	t.Helper()
	before := specimen.Check(p.before, "dwarf", "elf", "unwind")
	for _, f := range specimen.Check(p.after, "dwarf", "elf", "unwind") {
		// Start-up code has no FDE, which is only noted once its symbols have sizes.
		if f.ID != "unwind/no-fde" && !slices.ContainsFunc(before, func(old finding.Finding) bool { return old.ID == f.ID }) {
			t.Errorf("a new finding, %s: %s", f.ID, f.Message)
		}
	}
}
