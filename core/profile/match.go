package profile

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/work"
)

// Counts is what profiles say of one binary.
type Counts struct {
	// Functions is indexed like flow.Code.Functions. One that never ran is nil.
	Functions []*FunctionCounts
	// Calls holds calls and tail calls, between indexes of functions.
	Calls []order.Edge
	// Matched is how much of the profiles' Total fits the binary.
	Matched, Total uint64
	// Uncounted lists the functions that have a loop and had no counters, so that their work is not known.
	Uncounted []int
	// Estimated means that some counts were inferred, and not measured.
	Estimated bool
	// Notes say what was not used, and why.
	Notes []string
}

// Weight returns that of the function with an index, or 0 if it never ran.
func (c *Counts) Weight(function int) uint64 {
	if own := c.Functions[function]; own != nil {
		return own.Weight
	}
	return 0
}

// FunctionCounts is what profiles say of one function.
type FunctionCounts struct {
	// Weight estimates the instructions that it ran. It is above 0.
	Weight uint64
	// Blocks is indexed like flow.Graph.Blocks, and Edges joins those. Each edge appears once, and is one of the graph's.
	Blocks []uint64
	Edges  []order.Edge
}

// transfer is a record as one function sees it. An end that is not known is at address 0.
type transfer struct {
	from, to, count uint64
	// function is the index of the one at from or, if arrives is set, at to.
	function int32
	arrives  bool
}

// Match fits profiles to a binary and adds them up. It refuses one that is of another binary: by
// the identity that it states or, for .fdata, because less than half of it fits.
func Match(target *Target, profiles ...*Profile) (*Counts, error) {
	all := &Counts{Functions: make([]*FunctionCounts, len(target.Code.Functions))}
	identity := work.Once(func() *Binary { return Identify(target.Name, target.Code.File) })
	names := work.Once(func() *Names { return NewNames(target.Code) })
	for _, p := range profiles {
		if p.Binary != nil && !p.Binary.is(identity()) {
			return nil, fmt.Errorf("%s is a profile of %s, not of %s", p.Name, p.Binary, identity())
		}
		m := matcher{code: target.Code, profile: p}
		for _, s := range p.Symbols {
			if p.Binary == nil {
				s.Address = names().find(s.Name)
			}
			m.starts = append(m.starts, s.Address)
		}
		m.fit(all, m.locate())
		if m.matched < m.total-m.total/2 && (!p.OfSeveral || m.matched == 0) {
			return nil, fmt.Errorf("%s is not a profile of %s: %s", p.Name, target.Name, m.shortfall())
		}
		all.Matched, all.Total = add(all.Matched, m.matched), add(all.Total, m.total)
		for _, note := range p.Notes {
			all.Notes = append(all.Notes, p.Name+": "+note)
		}
		if m.total == 0 {
			all.Notes = append(all.Notes, p.Name+" holds no counts")
		} else if m.matched < m.total {
			all.Notes = append(all.Notes, p.Name+": "+m.shortfall())
		}
	}
	all.Calls = combineEdges(all.Calls)
	slices.Sort(all.Uncounted)
	all.Uncounted = slices.Compact(all.Uncounted)
	return all, nil
}

// matcher fits one profile.
type matcher struct {
	code    *flow.Code
	profile *Profile
	// starts has the address of each of the profile's symbols, or 0.
	starts         []uint64
	matched, total uint64
	// worst is the function that loses most, and lost is how much.
	worst string
	lost  uint64
}

func (m *matcher) lose(count uint64, function, reason string) {
	if count > m.lost {
		m.lost, m.worst = count, fmt.Sprintf("%q %s", function, reason)
	}
}

func (m *matcher) shortfall() string {
	const whole = 10000
	share := scale(m.matched, whole, m.total)
	return fmt.Sprintf("%d.%02d%% of its %s match; for example, %s", share/100, share%100, m.profile.Kind(), m.worst)
}

const differs = "has other code"

// locate turns the records into transfers.
func (m *matcher) locate() []transfer {
	transfers := make([]transfer, 0, len(m.profile.Records)*5/4)
	for _, r := range m.profile.Records {
		owner := r.From
		if owner.Symbol == unknown {
			owner = r.To
		}
		if owner.Symbol == unknown {
			continue
		}
		m.total = add(m.total, r.Count)
		from, source := m.place(r.From)
		to, destination := m.place(r.To)
		if source != nil {
			transfers = append(transfers, transfer{from, to, r.Count, int32(source.Index), false})
		}
		if destination != nil && destination != source {
			if r.From.Symbol != unknown {
				from = max(from, 1) // the record is accounted for at its source
			}
			transfers = append(transfers, transfer{from, to, r.Count, int32(destination.Index), true})
		}
		if isPlaced := source != nil || r.From.Symbol == unknown && destination != nil; !isPlaced && m.starts[owner.Symbol] == 0 {
			m.lose(r.Count, m.profile.Symbols[owner.Symbol].Name, "is not in it")
		} else if !isPlaced {
			m.lose(r.Count, m.profile.Symbols[owner.Symbol].Name, differs)
		}
	}
	return sortTransfers(transfers)
}

// sortTransfers puts together those of each function, and among them those that leave by one instruction.
func sortTransfers(transfers []transfer) []transfer {
	keys, from := make([]uint64, len(transfers)), make([]uint32, len(transfers))
	for i, t := range transfers {
		if keys[i], from[i] = uint64(t.function)<<32, uint32(i); !t.arrives {
			keys[i] |= t.from & math.MaxUint32
		}
	}
	radix.Sort(keys, from)
	sorted := make([]transfer, len(transfers))
	for i := range sorted {
		sorted[i] = transfers[from[i]]
	}
	return sorted
}

// place returns the address of a place and its function, if it lies within its symbol's.
func (m *matcher) place(at Place) (uint64, *flow.Function) {
	if at.Symbol == unknown {
		return 0, nil
	}
	start := m.starts[at.Symbol]
	if f, part := m.code.At(start); f != nil && part.Contains(start+uint64(at.Offset)) {
		return start + uint64(at.Offset), f
	}
	return 0, nil
}

func (m *matcher) fit(all *Counts, transfers []transfer) {
	var groups [][]transfer
	for start, end := 0, 0; start < len(transfers); start = end {
		for end < len(transfers) && transfers[end].function == transfers[start].function {
			end++
		}
		groups = append(groups, transfers[start:end])
	}
	fits := m.fitEach(groups, false)
	if lacksFallThroughs(fits) && !m.profile.Complete {
		fits, all.Estimated = m.fitEach(groups, true), true
		all.Notes = append(all.Notes, m.profile.Name+" has only taken branches, so the fall-throughs are inferred")
	}
	all.Estimated = all.Estimated || m.profile.Sampled
	all.Uncounted = append(all.Uncounted, m.uncounted(groups, fits)...)
	for i := range fits {
		f, index := &fits[i], groups[i][0].function
		// A function that has changed still fits here and there, by chance. Those counts would mislead.
		if f.unmatched > f.matched/4 {
			f.unmatched = add(f.unmatched, f.matched)
		} else if m.matched = add(m.matched, f.matched); f.Weight > 0 {
			all.Functions[index] = f.FunctionCounts.plus(all.Functions[index])
			all.Calls = append(all.Calls, f.calls...)
		}
		m.lose(f.unmatched, m.code.Name(&m.code.Functions[index]), differs)
	}
}

// fitEach fits the transfers of each function to its graph.
func (m *matcher) fitEach(groups [][]transfer, infersFallThroughs bool) []fitting {
	env := m.code.File.Env
	builders := make([]*flow.Builder, env.Workers())
	fits := make([]fitting, len(groups))
	env.Each("matching the profile", len(groups), func(worker, i int) {
		if builders[worker] == nil {
			builders[worker] = m.code.NewBuilder()
		}
		f := &fits[i]
		f.code, f.graph = m.code, builders[worker].Build(&m.code.Functions[groups[i][0].function])
		f.Blocks, f.infersFallThroughs = make([]uint64, len(f.graph.Blocks)), infersFallThroughs
		if m.profile.Sampled {
			f.fitSamples(groups[i])
		} else {
			f.fitBranches(groups[i], m.profile.Complete)
		}
	})
	return fits
}

// lacksFallThroughs reports whether many conditional branches were taken and none ever fell through.
func lacksFallThroughs(fits []fitting) bool {
	const many = 32
	var taken uint64
	for i := range fits {
		if fits[i].fellThrough {
			return false
		}
		taken = add(taken, fits[i].taken)
	}
	return taken >= many
}

// uncounted returns the functions whose loops a profile of counters cannot see. A counter file lists most of them. In .fdata they
// are called and have no records of their own. Branch records, which have returns, leave functions so by chance.
func (m *matcher) uncounted(groups [][]transfer, fits []fitting) (functions []int) {
	if !slices.ContainsFunc(fits, func(f fitting) bool { return f.returned }) {
		for i := range fits {
			if fits[i].lacksRecords {
				functions = append(functions, int(groups[i][0].function))
			}
		}
	}
	for _, symbol := range m.profile.Uncounted {
		if f, part := m.code.At(symbol.Address); f != nil && f.Entry() == symbol.Address && part.Origin != flow.FromPLT {
			functions = append(functions, f.Index)
		}
	}
	builder := m.code.NewBuilder()
	return slices.DeleteFunc(functions, func(f int) bool { return !mayLoop(builder.Build(&m.code.Functions[f])) })
}

// mayLoop reports whether a function has a backward edge, or a jump whose targets are not known.
func mayLoop(g *flow.Graph) bool {
	for b := range g.Blocks {
		block := &g.Blocks[b]
		if block.Exit == flow.Unresolved || slices.ContainsFunc(g.Edges(block), func(e flow.Edge) bool { return int(e.To) <= b }) {
			return true
		}
	}
	return false
}

func (f FunctionCounts) plus(other *FunctionCounts) *FunctionCounts {
	if other != nil {
		f.Weight, f.Edges = add(f.Weight, other.Weight), combineEdges(append(f.Edges, other.Edges...))
		for i, count := range other.Blocks {
			f.Blocks[i] = add(f.Blocks[i], count)
		}
	}
	return &f
}

// combineEdges sorts edges, and makes one of those that are the same but for their counts.
func combineEdges(edges []order.Edge) []order.Edge {
	compare := func(a, b order.Edge) int {
		if a.From != b.From {
			return int(a.From - b.From)
		}
		return cmp.Or(int(a.To-b.To), cmp.Compare(a.Offset, b.Offset))
	}
	slices.SortFunc(edges, compare)
	combined := edges[:0]
	for _, e := range edges {
		if last := len(combined) - 1; last >= 0 && compare(combined[last], e) == 0 {
			combined[last].Count = add(combined[last].Count, e.Count)
		} else {
			combined = append(combined, e)
		}
	}
	return combined
}
