package compare_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// A mutant is a good output with one fault, which must be reported at one of some addresses and nowhere else.
type mutant struct {
	what   string
	offset uint64
	patch  []byte
	at     []uint64
}

// breeder makes mutants from what the output says of itself, without the checker's help.
type breeder struct {
	t      *testing.T
	p      *program.Program
	data   []byte
	random *rand.Rand
	// graphs are those of the functions that moved.
	graphs []*flow.Graph
}

func (b *breeder) offsetOf(address uint64) uint64 {
	offset, _, _ := b.p.ELF.FileRange(address)
	return offset
}

// behaviour spells what runs from an address, a few branches deep, so that harmless mutants can be left out.
func (b *breeder) behaviour(address uint64, depth int) string {
	var text strings.Builder
	for range 200 {
		code := b.p.ELF.Memory(address)
		if len(code) == 0 {
			break
		}
		in := b.p.Architecture().Decode(code, address)
		next := address + uint64(in.Len)
		switch {
		case in.Flow == isa.Jump:
			next = in.Target
		case in.Flow == isa.Branch && depth > 0:
			ways := []string{b.behaviour(in.Target, depth-1), b.behaviour(next, depth-1)}
			return text.String() + min(ways[0], ways[1]) + max(ways[0], ways[1])
		case in.Flow == isa.Branch:
			return text.String()
		case in.Use != isa.NoField:
			fmt.Fprint(&text, in.Flow, in.Target, ";")
		case !in.Marks.Has(isa.Padding|isa.CallPad|isa.JumpPad) || in.Flow == isa.Trap || in.Marks.Has(isa.Signs):
			fmt.Fprintf(&text, "%x;", code[:in.Len])
		}
		if address = next; !in.Flow.Continues() && in.Flow != isa.Jump || in.Flow.IsCall() && depth < 3 {
			break
		}
	}
	return text.String()
}

// otherThan picks a wrong target: another block of the same function, or for an entry, another function.
func (b *breeder) otherThan(target uint64) (uint64, bool) {
	f, _ := b.p.Code().At(target)
	g := b.graphs[b.random.IntN(len(b.graphs))]
	other := g.Function.Entry()
	if f != nil && f.Entry() != target {
		g = b.p.Code().Graph(f)
		block := g.Blocks[b.random.IntN(len(g.Blocks))]
		if other = block.Start; b.random.IntN(4) == 0 {
			other = g.Instructions[block.Last].Address
		}
		if block.Roles.Has(flow.Unreachable) {
			return 0, false
		}
	}
	return other, f != nil && b.behaviour(other, 3) != b.behaviour(target, 3)
}

func (b *breeder) word(size uint8, value uint64) []byte {
	return b.p.ELF.Order.Append(nil, int(size), value)
}

func (b *breeder) slots() (all []mutant) {
	for _, table := range b.p.Relocations().OfKind(reloc.Dynamic) {
		for r := range table.All() {
			if !r.IsRelative() || b.random.IntN(table.Len()) > 1000 {
				continue
			} else if other, ok := b.otherThan(uint64(r.Addend)); ok {
				offset := b.offsetOf(r.Addr())
				if table.Format == reloc.RELA {
					offset = table.Section.Offset + 24*uint64(r.Index) + 16
				}
				all = append(all, mutant{fmt.Sprintf("slot %#x to %#x", r.Addr(), other), offset, b.word(8, other), []uint64{r.Addr()}})
			}
		}
	}
	return all
}

func (b *breeder) entries() (all []mutant) {
	for _, g := range b.graphs {
		for _, table := range g.Tables {
			for k, target := range table.Targets {
				slot := table.Address + uint64(k)*uint64(table.EntrySize)
				_, isFilled := b.p.Relocations().DynamicAt(slot)
				other, ok := b.otherThan(target)
				entry := int64(other-table.Base) >> table.Scale
				fits := table.EntrySize >= 4 || entry >= 0 && entry < 128
				if i := g.InstructionAt(target); ok && !isFilled && fits && i >= 0 && g.Instructions[i].Flow != isa.Trap {
					all = append(all, mutant{fmt.Sprintf("entry %#x to %#x", slot, other), b.offsetOf(slot),
						b.word(table.EntrySize, uint64(entry)), []uint64{slot}})
				}
			}
		}
	}
	return all
}

func (b *breeder) branches() (all []mutant) {
	for _, g := range b.graphs {
		for i, in := range g.Instructions {
			if in.Use != isa.Destination || !g.IsReached(i) || b.isFiller(g, i) || b.random.IntN(len(g.Instructions)) > 300 {
				continue
			}
			code := slices.Clone(b.p.ELF.Memory(in.Address)[:in.Len])
			if other, ok := b.otherThan(in.Target); ok && b.p.Architecture().(isa.Encoder).Retarget(code, in.Address, other) {
				all = append(all,
					mutant{fmt.Sprintf("branch %#x to %#x", in.Address, other), b.offsetOf(in.Address), code, []uint64{in.Address}})
			}
		}
	}
	return all
}

// isFiller reports whether a branch leads to what a rewriter puts for a case that cannot happen.
func (b *breeder) isFiller(g *flow.Graph, i int) bool {
	to := g.InstructionAt(g.Instructions[i].Target)
	return to >= 0 && g.Instructions[to].Flow == isa.Trap
}

// rows changes one byte of each function's call-frame program, until that changes the rules of some real instruction.
func (b *breeder) rows() (all []mutant) {
	for _, g := range b.graphs {
		fde := b.p.Code().FDE(g.Function.Entry())
		if fde == nil || len(fde.Instructions()) == 0 {
			continue
		}
		length := uint64(len(fde.Instructions()))
		offset := b.offsetOf(fde.Table().Address+fde.Offset+fde.Size()-length) + b.random.Uint64N(length)
		m := mutant{fmt.Sprintf("the FDE of %#x, at %#x", fde.Start, offset), offset, []byte{b.data[offset] + 1}, nil}
		var was, is unwind.Rows
		was.Reset(fde)
		is.Reset(b.open(m).Frames().Tables[0].Find(fde.Start))
		for i, in := range g.Instructions {
			before, after := was.At(in.Address), is.At(in.Address)
			if before != nil && g.IsReached(i) && (after == nil || !sameUnwinding(before, after)) {
				if m.at = append(m.at, in.Address); in.Flow != isa.Jump && in.Flow != isa.Trap && in.Marks&^isa.Signs == 0 {
					m.what = "!" + strings.TrimPrefix(m.what, "!")
				}
			}
		}
		if m.what[0] == '!' {
			all = append(all, m)
		}
	}
	return all
}

func sameUnwinding(a, b *unwind.Row) bool {
	stated := func(r *unwind.Row) []unwind.Rule {
		return slices.DeleteFunc(slices.Clone(r.Registers), func(r unwind.Rule) bool { return r.Kind == unwind.SameValue })
	}
	return a.CFA == b.CFA && a.Signing == b.Signing && slices.Equal(stated(a), stated(b))
}

// pads tries each byte of the call-site tables, and keeps the changes that move one landing pad or alter its actions.
func (b *breeder) pads() (all []mutant) {
	for _, g := range b.graphs {
		for _, part := range g.Function.Parts {
			var was unwind.LSDA
			fde := b.p.Code().FDE(part.Start)
			if fde == nil || fde.LSDA == 0 || was.Read(fde) != nil {
				continue
			}
			for address := fde.LSDA; address < was.ActionTable; address++ {
				offset := b.offsetOf(address)
				m := mutant{fmt.Sprintf("the LSDA at %#x", address), offset, []byte{b.data[offset] + 4*byte(1+b.random.IntN(4))}, nil}
				if m.at = b.callsWithOtherPad(g, &was, m, part.Start); m.at != nil {
					all = append(all, m)
				}
			}
		}
	}
	return all
}

func (b *breeder) callsWithOtherPad(g *flow.Graph, was *unwind.LSDA, m mutant, start uint64) (calls []uint64) {
	var is unwind.LSDA
	if is.Read(b.open(m).Frames().Tables[0].Find(start)) != nil || len(is.CallSites) != len(was.CallSites) {
		return nil
	}
	for k, site := range was.CallSites {
		if other := is.CallSites[k]; other.Start != site.Start || other.End != site.End || other.Action != site.Action {
			return nil
		} else if other.LandingPad != site.LandingPad && b.behaviour(other.LandingPad, 3) != b.behaviour(site.LandingPad, 3) {
			for i, in := range g.Instructions {
				if in.Flow.IsCall() && in.Address >= site.Start && in.Address < site.End && g.IsReached(i) {
					calls = append(calls, in.Address)
				}
			}
		}
	}
	return calls
}

func (m mutant) apply(data []byte) []byte {
	data = slices.Clone(data)
	copy(data[m.offset:], m.patch)
	return data
}

func (b *breeder) open(m mutant) *program.Program { return specimen.OpenBytes(b.t, m.apply(b.data)) }

// hunt checks a sample of each kind of mutant, and adds their numbers to tried.
func hunt(t *testing.T, original *program.Program, output []byte, sample int, tried map[string]int) {
	b := breeder{t: t, p: specimen.OpenBytes(t, output), data: output, random: rand.New(rand.NewPCG(1, uint64(len(output))))}
	good := against(t, original, output)
	for _, i := range b.random.Perm(len(good.Functions)) {
		entry := good.Functions[i].Entry
		if f, _ := b.p.Code().At(entry); f != nil && entry != original.Code().Functions[i].Entry() && len(b.graphs) < 4*sample {
			b.graphs = append(b.graphs, b.p.Code().Graph(f))
		}
	}
	for _, kind := range []struct {
		name string
		all  []mutant
	}{{"slot", b.slots()}, {"entry", b.entries()}, {"branch", b.branches()}, {"row", b.rows()}, {"pad", b.pads()}} {
		b.random.Shuffle(len(kind.all), func(i, k int) { kind.all[i], kind.all[k] = kind.all[k], kind.all[i] })
		for _, m := range kind.all[:min(len(kind.all), sample)] {
			tried[kind.name]++
			if problem := judge(m, good, against(t, original, m.apply(output))); problem != "" {
				t.Errorf("%s: %s", m.what, problem)
			}
		}
	}
}

func judge(m mutant, good, result *compare.Result) string {
	found, all := false, result.Findings.Findings()
	for _, f := range all {
		isNews := !slices.ContainsFunc(good.Findings.Findings(), func(g finding.Finding) bool { return g.ID == f.ID && g.Cause == f.Cause })
		for _, place := range f.Places {
			address, _ := elf.ParseHex(place.Link.Address)
			isThere := slices.Contains(m.at, address) && (f.Severity == finding.Error || f.ID == "rewrite/async-unwind")
			if found = found || isThere; !isThere && isNews {
				return fmt.Sprintf("it is reported as %s at %s: %s", f.ID, place.Where, place.Detail)
			}
		}
		// A place may be beyond the few that a finding of the good output shows.
		found = found || !isNews && f.ID == "rewrite/async-unwind" && f.Count > finding.MaxPlaces && m.what[0] == '!'
	}
	if !found {
		return "it is not found"
	}
	return ""
}

func TestMutantsAreFoundAtTheirPlaces(t *testing.T) {
	tried := map[string]int{}
	for _, pair := range goodPairs {
		t.Run(pair[1], func(t *testing.T) { hunt(t, specimen.Open(t, pair[0]), fixture.Read(t, pair[1]), 100, tried) })
	}
	names := []string{"cases/goto/x64-clang-offsets.pie", "cases/goto/a64-clang-offsets.pie", "cases/goto/a64-gcc-relr.so",
		"cases/pauth/clang-bkey.pie", "cases/pauth/gcc-none.so"}
	for _, name := range append(names, switches(t)...) {
		t.Run(name[strings.LastIndex(name, "/")+1:], func(t *testing.T) {
			original := specimen.Open(t, name)
			hunt(t, original, shuffle(t, original), 60, tried)
		})
	}
	for _, kind := range []string{"slot", "entry", "branch", "row", "pad"} {
		if t.Log(kind, tried[kind]); tried[kind] < 20 {
			t.Errorf("only %d mutants were of a %s", tried[kind], kind)
		}
	}
}

// TestMutantsOfNamedFiles does the same to the pair that ORIGINAL and OUTPUT name, or else to an original and its shuffle.
func TestMutantsOfNamedFiles(t *testing.T) {
	original := specimen.Open(t, cmp.Or(os.Getenv("ORIGINAL"), "cases/pauth/clang-standard.so"))
	tried := map[string]int{}
	if name := os.Getenv("OUTPUT"); name != "" {
		hunt(t, original, fixture.Read(t, name), 40, tried)
	} else {
		hunt(t, original, shuffle(t, original), 40, tried)
	}
	if t.Log(tried); len(tried) == 0 {
		t.Error("no mutant could be made: has any function moved?")
	}
}
