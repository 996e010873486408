package profile

import (
	"fmt"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/work"
)

// Match fits profiles to a binary and adds them up. A profile may be of an earlier build: its functions are then found by
// name, and the counts that it lacks are inferred. It is refused, as another program's, if less than half of it fits.
func Match(target *Target, profiles ...*Profile) (*Counts, error) {
	sum := newSum(target)
	for _, p := range profiles {
		if err := sum.add(p); err != nil {
			return nil, err
		}
	}
	if sum.hasChanged {
		newInference(sum.Counts, target.Code).fromCallers()
	} else if sum.mayLackFunctions {
		newInference(sum.Counts, target.Code).forUncounted()
	}
	if len(sum.samples) > 0 {
		newInference(sum.Counts, target.Code).fromSamples(sum.samples)
		if note, isThin := sum.samples.advice(); isThin {
			sum.Notes = append(sum.Notes, note)
		}
	}
	sum.Calls = combineEdges(sum.Calls)
	slices.Sort(sum.Uncounted)
	sum.Uncounted = slices.Compact(sum.Uncounted)
	return sum.Counts, nil
}

// sum is the profiles that have been matched so far.
type sum struct {
	*Counts
	target   *Target
	identity func() *Binary
	names    func() *Names
	samples  samplesByFunction
	// hasChanged means that some profile of branches is of another build.
	hasChanged bool
	// mayLackFunctions means that some profile of branches may have no record of a function that ran.
	mayLackFunctions bool
}

func newSum(target *Target) *sum {
	return &sum{
		Counts: &Counts{Functions: make([]*FunctionCounts, len(target.Code.Functions))}, target: target, samples: samplesByFunction{},
		identity: work.Once(func() *Binary { return Identify(target.Name, target.Code.File) }),
		names:    work.Once(func() *Names { return NewNames(target.Code) }),
	}
}

func (s *sum) add(p *Profile) error {
	m := &matcher{sum: s, code: s.target.Code, profile: p, isSameBinary: p.Binary != nil && p.Binary.is(s.identity())}
	if m.findSymbols(); p.yaml != nil {
		m.fitYAML()
	} else {
		m.fitRecords()
	}
	isOtherBuild, isRefused := p.Binary != nil && !m.isSameBinary, m.matched < m.total-m.total/2 && (!p.OfSeveral || m.matched == 0)
	switch {
	case isOtherBuild && (isRefused || m.total == 0):
		return fmt.Errorf("%s is a profile of %s, not of %s or a build like it: %s", p.Name, p.Binary, s.identity(), m.share())
	case isRefused:
		return fmt.Errorf("%s is not a profile of %s: %s", p.Name, s.target.Name, m.share())
	}
	s.Matched, s.Total = add(s.Matched, m.matched), add(s.Total, m.total)
	s.Estimated = s.Estimated || p.Sampled || m.changed > 0
	s.hasChanged = s.hasChanged || !p.Sampled && (isOtherBuild || m.changed > 0)
	s.mayLackFunctions = s.mayLackFunctions || !p.Sampled && !p.Complete
	for _, note := range p.Notes {
		s.notef("%s: %s", p.Name, note)
	}
	switch {
	case m.total == 0:
		s.notef("%s holds no counts", p.Name)
	case isOtherBuild:
		s.notef("%s is from another build, %s: %s", p.Name, p.Binary, m.share())
	case m.matched < m.total || m.changed > 0:
		s.notef("%s: %s", p.Name, m.share())
	}
	return nil
}

// matcher fits one profile.
type matcher struct {
	sum          *sum
	code         *flow.Code
	profile      *Profile
	isSameBinary bool
	// starts has the address of each of the profile's symbols, or 0.
	starts []uint64
	// matched is how much of the profile's total count fits.
	matched, total uint64
	// changed counts the functions that have other code, and whose blocks were paired with the profile's.
	changed int
	// worst names the function in which most counts do not fit, and lost is how many.
	worst string
	lost  uint64
}

const (
	isMissing = "is not in it"
	differs   = "has other code"
)

func (m *matcher) lose(count uint64, function, reason string) {
	if count > m.lost {
		m.lost, m.worst = count, fmt.Sprintf("%q %s", function, reason)
	}
}

// share says how much of the profile fits.
func (m *matcher) share() string {
	const whole = 10000
	share := scale(m.matched, whole, max(m.total, 1))
	text := fmt.Sprintf("%d.%02d%% of its %s match", share/100, share%100, m.profile.Kind())
	if m.changed > 0 {
		text += ", after pairing old and new blocks in " + finding.Count(m.changed, "changed function")
	}
	if m.lost > 0 {
		text += "; for example, " + m.worst
	}
	return text
}

func (m *matcher) findSymbols() {
	for _, s := range m.profile.Symbols {
		if !m.isSameBinary {
			s.Address = m.sum.names().find(s.Name)
		}
		m.starts = append(m.starts, s.Address)
	}
	if !m.isSameBinary {
		m.findByShape()
	}
}

// functionOf returns the function that one of the profile's symbols is a part of, or nil.
func (m *matcher) functionOf(symbol int32) *flow.Function {
	if symbol == unknown || m.starts[symbol] == 0 {
		return nil
	}
	f, _ := m.code.At(m.starts[symbol])
	return f
}

// transfer is a record as one function sees it. An end that is not known is at address 0.
type transfer struct {
	from, to, count uint64
	// function is the index of the one at from or, if arrives is set, at to.
	function int32
	arrives  bool
	// isFrame marks one of Profile.Frames.
	isFrame bool
}

// owner is the end of a record at which it is accounted for.
func (r *Record) owner() Place {
	if r.From.Symbol == unknown {
		return r.To
	}
	return r.From
}

// locate turns the records into transfers. It also returns, by function, the counts of those that lie past its end.
func (m *matcher) locate() (transfers []transfer, pastEnd map[int32]uint64) {
	transfers, pastEnd = make([]transfer, 0, len(m.profile.Records)*5/4), map[int32]uint64{}
	for _, r := range m.profile.Records {
		owner := r.owner().Symbol
		if owner == unknown {
			continue
		}
		m.total = add(m.total, r.Count)
		from, source := m.place(r.From)
		to, destination := m.place(r.To)
		if source != nil {
			transfers = append(transfers, transfer{from: from, to: to, count: r.Count, function: int32(source.Index)})
		}
		if destination != nil && destination != source {
			if r.From.Symbol != unknown {
				from = max(from, 1) // the record is accounted for at its source
			}
			transfers = append(transfers, transfer{from: from, to: to, count: r.Count, function: int32(destination.Index), arrives: true})
		}
		if source != nil || r.From.Symbol == unknown && destination != nil {
			continue
		} else if f := m.functionOf(owner); f != nil {
			// An empty transfer gives the function a group, should it have no other.
			transfers = append(transfers, transfer{function: int32(f.Index), arrives: true})
			pastEnd[int32(f.Index)] = add(pastEnd[int32(f.Index)], r.Count)
		} else {
			m.lose(r.Count, m.profile.Symbols[owner].Name, isMissing)
		}
	}
	for _, frame := range m.profile.Frames {
		to, _ := m.place(frame.To)
		if from, caller := m.place(frame.From); caller != nil {
			transfers = append(transfers, transfer{from: from, to: to, count: frame.Count, function: int32(caller.Index), isFrame: true})
		}
	}
	return transfers, pastEnd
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

// group returns the transfers of each function. Among them, those that leave by one instruction are neighbours.
func group(transfers []transfer) (functions []int32, groups [][]transfer) {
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
	for start, end := 0, 0; start < len(sorted); start = end {
		for end < len(sorted) && sorted[end].function == sorted[start].function {
			end++
		}
		functions, groups = append(functions, sorted[start].function), append(groups, sorted[start:end])
	}
	return functions, groups
}

// fitRecords takes each record at its offset. A function in which that fails has changed, and its blocks are paired instead.
func (m *matcher) fitRecords() {
	transfers, pastEnd := m.locate()
	functions, groups := group(transfers)
	fits := m.fitEach(functions, groups, false)
	if !m.profile.Complete && lacksFallThroughs(fits) {
		fits, m.sum.Estimated = m.fitEach(functions, groups, true), true
		m.sum.notef("%s has only taken branches, so the fall-throughs are inferred", m.profile.Name)
	}
	m.sum.Uncounted = append(m.sum.Uncounted, m.uncounted(functions, fits)...)
	changed := map[int32]*fitting{}
	for i := range fits {
		f := &fits[i]
		f.unmatched = add(f.unmatched, pastEnd[functions[i]])
		mayHaveChanged := !m.isSameBinary && !m.profile.Sampled && f.unmatched > 0
		// A function that has changed still fits here and there, by chance. Those counts would mislead.
		if f.unmatched > f.matched/4 {
			*f = fitting{unmatched: add(f.unmatched, f.matched)}
		}
		if mayHaveChanged {
			changed[functions[i]] = f
		}
	}
	m.refit(changed)
	for i := range fits {
		m.accept(functions[i], &fits[i])
	}
}

func (m *matcher) accept(function int32, f *fitting) {
	m.matched = add(m.matched, f.matched)
	m.lose(f.unmatched, m.code.Name(&m.code.Functions[function]), differs)
	if f.hasChanged {
		m.changed++
	}
	switch {
	case f.Weight == 0:
	case f.samples != nil:
		m.sum.samples.add(function, f.samples)
	default:
		m.sum.addFunction(function, f.FunctionCounts, f.calls)
	}
}

// fitEach fits the transfers of each function to its graph.
func (m *matcher) fitEach(functions []int32, groups [][]transfer, infersFallThroughs bool) []fitting {
	fits := make([]fitting, len(groups))
	eachGraph(m.code, functions, func(i int, g *flow.Graph) {
		f := &fits[i]
		f.code, f.graph = m.code, g
		f.Blocks, f.infersFallThroughs = make([]uint64, len(g.Blocks)), infersFallThroughs
		if m.profile.Sampled {
			f.placeSamples(groups[i])
		} else {
			f.fitBranches(groups[i], m.profile.Complete)
		}
	})
	return fits
}

// eachGraph builds the graphs of some functions on all threads. A graph is valid only during its job.
func eachGraph(code *flow.Code, functions []int32, job func(i int, g *flow.Graph)) {
	builders := make([]*flow.Builder, code.File.Env.Workers())
	code.File.Env.Each("matching the profile", len(functions), func(worker, i int) {
		if builders[worker] == nil {
			builders[worker] = code.NewBuilder()
		}
		job(i, builders[worker].Build(&code.Functions[functions[i]]))
	})
}
