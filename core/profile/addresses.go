package profile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// branch is a taken branch and, if it is known, the next one's source, up to which the code ran straight.
// An address outside the binary is 0.
type branch struct {
	from, to, until uint64
	mispredicted    bool
	// onlyRun means that the branch is counted elsewhere, and this stands only for the code after it.
	onlyRun bool
}

// addressProfile gathers samples and branches by their addresses in a binary, and then makes records of them.
type addressProfile struct {
	*Profile
	code     *flow.Code
	samples  map[uint64]uint64
	branches map[branch]uint64
	// frames is keyed by a return address, and the entry of the function that will return there.
	frames map[[2]uint64]uint64

	names   *Names
	symbols map[*flow.Part]int32
	// continuations is of the function at hand.
	continuations []bool
}

func newAddressProfile(p *Profile, target *Target) *addressProfile {
	return &addressProfile{
		Profile: p, code: target.Code, symbols: map[*flow.Part]int32{},
		samples: map[uint64]uint64{}, branches: map[branch]uint64{}, frames: map[[2]uint64]uint64{},
	}
}

func (a *addressProfile) addBranch(b branch, count uint64) {
	if count > 0 {
		a.branches[b] = add(a.branches[b], count)
	}
}

// finish makes the records: of the branches if there are any, and otherwise of the samples.
func (a *addressProfile) finish() {
	a.names = NewNames(a.code)
	if a.Sampled = len(a.branches) == 0; a.Sampled {
		a.recordSamples()
	} else {
		a.recordBranches()
	}
	a.Records = combine(a.Records)
}

func (a *addressProfile) placeOf(address uint64) Place {
	_, part := a.code.At(address)
	if part == nil {
		return Nowhere()
	}
	if _, known := a.symbols[part]; !known {
		a.symbols[part], a.Symbols = int32(len(a.Symbols)), append(a.Symbols, a.names.Of(part))
	}
	return Place{a.symbols[part], uint32(address - part.Start)}
}

func (a *addressProfile) recordSamples() {
	var outside uint64
	for _, address := range slices.Sorted(maps.Keys(a.samples)) {
		if at := a.placeOf(address); at.Symbol != unknown {
			a.Records = append(a.Records, Record{From: at, To: Nowhere(), Count: a.samples[address]})
		} else {
			outside += a.samples[address]
		}
	}
	for _, frame := range slices.SortedFunc(maps.Keys(a.frames), func(x, y [2]uint64) int { return slices.Compare(x[:], y[:]) }) {
		a.Frames = append(a.Frames, Record{From: a.placeOf(frame[0] - 1), To: a.placeOf(frame[1]), Count: a.frames[frame]})
	}
	if outside > 0 {
		a.notef("%d samples are in no function", outside)
	}
}

func (a *addressProfile) recordBranches() {
	all := slices.SortedFunc(maps.Keys(a.branches), func(x, y branch) int {
		return cmp.Or(cmp.Compare(x.to, y.to), cmp.Compare(x.from, y.from), cmp.Compare(x.until, y.until))
	})
	builder := a.code.NewBuilder()
	f := fitting{code: a.code}
	var broken uint64
	for _, b := range all {
		record := Record{From: a.placeOf(b.from), To: a.placeOf(b.to), Count: a.branches[b]}
		if b.mispredicted {
			record.Mispredicted = record.Count
		}
		if !b.onlyRun && (record.From != Nowhere() || record.To != Nowhere()) {
			a.Records = append(a.Records, record)
		}
		function, part := a.code.At(b.to)
		if function == nil || b.until == 0 {
			continue
		} else if f.graph == nil || f.graph.Function != function {
			f.graph = builder.Build(function)
			a.continuations = Continuations(f.graph, a.continuations)
		}
		if !part.Contains(b.until) || !a.recordFallThroughs(&f, b, record.Count) {
			broken += record.Count
		}
	}
	if broken > 0 {
		a.notef("%d ranges between two recorded branches are not straight-line code, and are ignored", broken)
	}
}

// recordFallThroughs adds the edges of the run that follows a branch, if it is straight.
func (a *addressProfile) recordFallThroughs(f *fitting, b branch, count uint64) bool {
	g := f.graph
	_, first := f.locate(b.to)
	_, last := f.locate(b.until)
	if first < 0 || last < first || b.until < b.to {
		return false
	}
	for block := first; block < last; block++ {
		if !fallsThrough(g, block) {
			return false
		}
	}
	// A return to the start of a block goes on from the call that ends the one before.
	source, _ := f.locate(b.from)
	returned := source != nil && source.Flow == isa.Return || source == nil && g.Blocks[first].Roles == 0
	followsCall := first > 0 && fallsThrough(g, first-1) && g.Instructions[g.Blocks[first-1].Last].Flow.IsCall()
	if returned && followsCall && g.Blocks[first].Start == b.to && (!b.onlyRun || a.continuations[first]) {
		first--
	}
	for block := first; block < last; block++ {
		from, to := a.placeOf(g.Instructions[g.Blocks[block].Last].Address), a.placeOf(g.Blocks[block+1].Start)
		a.Records = append(a.Records, Record{From: from, To: to, Count: count, Continues: a.continuations[block+1]})
	}
	return true
}
