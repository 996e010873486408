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

func (r *addressProfile) addBranch(b branch, count uint64) {
	if count > 0 {
		r.branches[b] = add(r.branches[b], count)
	}
}

// finish makes the records: of the branches if there are any, and otherwise of the samples.
func (r *addressProfile) finish() {
	r.names = NewNames(r.code)
	if r.Sampled = len(r.branches) == 0; r.Sampled {
		r.recordSamples()
	} else {
		r.recordBranches()
	}
	r.Records = combine(r.Records)
}

func (r *addressProfile) placeOf(address uint64) Place {
	_, part := r.code.At(address)
	if part == nil {
		return Nowhere()
	}
	if _, known := r.symbols[part]; !known {
		r.symbols[part], r.Symbols = int32(len(r.Symbols)), append(r.Symbols, r.names.Of(part))
	}
	return Place{r.symbols[part], uint32(address - part.Start)}
}

func (r *addressProfile) recordSamples() {
	var outside uint64
	for _, address := range slices.Sorted(maps.Keys(r.samples)) {
		if at := r.placeOf(address); at.Symbol != unknown {
			r.Records = append(r.Records, Record{From: at, To: Nowhere(), Count: r.samples[address]})
		} else {
			outside += r.samples[address]
		}
	}
	for _, frame := range slices.SortedFunc(maps.Keys(r.frames), func(a, b [2]uint64) int { return slices.Compare(a[:], b[:]) }) {
		r.Frames = append(r.Frames, Record{From: r.placeOf(frame[0] - 1), To: r.placeOf(frame[1]), Count: r.frames[frame]})
	}
	if outside > 0 {
		r.notef("%d samples are in no function", outside)
	}
}

func (r *addressProfile) recordBranches() {
	all := slices.SortedFunc(maps.Keys(r.branches), func(a, b branch) int {
		return cmp.Or(cmp.Compare(a.to, b.to), cmp.Compare(a.from, b.from), cmp.Compare(a.until, b.until))
	})
	builder := r.code.NewBuilder()
	f := fitting{code: r.code}
	var broken uint64
	for _, b := range all {
		record := Record{From: r.placeOf(b.from), To: r.placeOf(b.to), Count: r.branches[b]}
		if b.mispredicted {
			record.Mispredicted = record.Count
		}
		if !b.onlyRun && (record.From != Nowhere() || record.To != Nowhere()) {
			r.Records = append(r.Records, record)
		}
		function, part := r.code.At(b.to)
		if function == nil || b.until == 0 {
			continue
		} else if f.graph == nil || f.graph.Function != function {
			f.graph = builder.Build(function)
			r.continuations = Continuations(f.graph, r.continuations)
		}
		if !part.Contains(b.until) || !r.recordFallThroughs(&f, b, record.Count) {
			broken += record.Count
		}
	}
	if broken > 0 {
		r.notef("%d runs between two branches are not straight code, and are not used", broken)
	}
}

// recordFallThroughs adds the edges of the run that follows a branch, if it is straight.
func (r *addressProfile) recordFallThroughs(f *fitting, b branch, count uint64) bool {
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
	if returned && followsCall && g.Blocks[first].Start == b.to && (!b.onlyRun || r.continuations[first]) {
		first--
	}
	for block := first; block < last; block++ {
		from, to := r.placeOf(g.Instructions[g.Blocks[block].Last].Address), r.placeOf(g.Blocks[block+1].Start)
		r.Records = append(r.Records, Record{From: from, To: to, Count: count, Continues: r.continuations[block+1]})
	}
	return true
}
