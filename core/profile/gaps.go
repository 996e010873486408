package profile

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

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
func (m *matcher) uncounted(fitted []int32, fits []fitting) (functions []int) {
	if !slices.ContainsFunc(fits, func(f fitting) bool { return f.returned }) {
		for i := range fits {
			if fits[i].lacksRecords {
				functions = append(functions, int(fitted[i]))
			}
		}
	}
	for _, symbol := range m.profile.Uncounted {
		if f, part := m.code.At(symbol.Address); m.isSameBinary && f != nil && f.Entry() == symbol.Address && part.Origin != flow.FromPLT {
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
