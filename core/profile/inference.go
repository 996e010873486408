package profile

import (
	"maps"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// Samples show where time went, and miss most of the blocks that ran. Counts are therefore inferred: each function starts
// with the flow that static prediction gives, which is then drawn towards its own samples and those of the functions that it calls.
const (
	// sampleWorth is the number of instructions that one sample is taken to stand for, as it roughly does at 10 kHz.
	sampleWorth = 1 << 18
	// priorSamples is the weight, in samples, that a block gives to the flow of its neighbours in one sweep.
	priorSamples = 4
	// A round shares out the callees' samples again, and then sweeps each function both ways sweepsPerRound times.
	rounds, sweepsPerRound = 3, 2
	// frameWorth is how often a call is taken to have run for each sample that has it on the stack, up to mostFrames.
	frameWorth, mostFrames = sampleWorth >> 8, 16
	// coldCount is the count below which a block is cold. A block of ten instructions would then show once in 800 such recordings.
	coldCount = 32
	// leastCalls is how often a function without samples must be called to be moved, and callDepth how many such calls are followed.
	leastCalls, callDepth = 1000, 3
)

// inferredFunction is a function's network, with what the samples say of it.
type inferredFunction struct {
	*network
	// blockSamples is nil for a function that is only called.
	*blockSamples
	// total is the sum of its own samples.
	total float64
	// observed and cost are, for each block, its samples and the samples that one run of it is expected to take.
	// Both include the functions that the block calls directly.
	observed, cost []float64
	// costPerCall is the samples that one call of the function is expected to take in its own code.
	costPerCall float64
	// called is the flow through all the call sites that name it.
	called float64
}

// inference adds inferred counts to those of a binary.
type inference struct {
	*Counts
	code      *flow.Code
	functions map[int32]*inferredFunction
	// takenOdds is for static prediction, and rounding for the networks.
	takenOdds float64
	rounding  rounding
}

func newInference(all *Counts, code *flow.Code) *inference {
	return &inference{Counts: all, code: code, functions: map[int32]*inferredFunction{}, takenOdds: 1}
}

// load builds the networks that some functions do not have yet.
func (s *inference) load(functions []int32) {
	functions = slices.DeleteFunc(slices.Clone(functions), func(f int32) bool { return s.functions[f] != nil })
	loaded := make([]inferredFunction, len(functions))
	eachGraph(s.code, functions, func(i int, g *flow.Graph) {
		loaded[i].network = newNetwork(s.code, g, s.takenOdds)
		loaded[i].costPerCall = loaded[i].delay() / sampleWorth
	})
	for i, f := range functions {
		s.functions[f] = &loaded[i]
	}
}

func (s *inference) each(functions []int32, job func(*inferredFunction)) {
	s.code.File.Env.Each("inferring counts", len(functions), func(_, i int) { job(s.functions[functions[i]]) })
}

// fromSamples infers counts for the functions that have samples, and for those that they probably call.
func (s *inference) fromSamples(samples samplesByFunction) {
	s.adaptTo(samples.takenRatio())
	sampled := samples.functions()
	s.load(sampled)
	s.load(s.calleesOf(sampled))
	s.each(sampled, func(f *inferredFunction) { f.start(samples[f.function]) })
	for range rounds {
		s.sumCalls(sampled)
		s.each(sampled, s.weighBlocks)
		s.each(sampled, (*inferredFunction).fit)
	}
	firstCall := len(s.Calls)
	for _, index := range sampled {
		f := s.functions[index]
		s.addNetwork(f.network)
		for _, call := range f.indirectCalls {
			call.Count = scale(call.Count, frameWorth, 1)
			s.Calls = append(s.Calls, call)
		}
	}
	s.followCalls(firstCall, callDepth, leastCalls, func(f *inferredFunction, calls float64) float64 {
		return calls / (1 + product(calls, f.costPerCall)) // had it run much, there would be a sample in it
	})
}

// fromCallers infers counts for the functions that are called, but are new since the profile was made.
func (s *inference) fromCallers() {
	s.rounding = rounding{least: 0.5}
	s.followCalls(0, callDepth, 1, func(_ *inferredFunction, calls float64) float64 { return calls })
}

// forUncounted predicts counts for the functions that are called, and of which a profile has no record. BOLT puts no counters
// in an interpreter's loop, and does not say where a call through the PLT leads. Their blocks keep the compiler's order.
func (s *inference) forUncounted() {
	s.rounding = rounding{least: 0.5, fallThroughBonus: math.MaxFloat64}
	var called []int32
	for _, call := range s.Calls {
		if s.Functions[call.To] == nil && s.code.Functions[call.To].Parts[0].Origin != flow.FromPLT {
			called = append(called, call.To)
		}
	}
	slices.Sort(called)
	s.followCalls(0, 1, 1, func(_ *inferredFunction, calls float64) float64 { return calls })
	builder := s.code.NewBuilder()
	for _, f := range slices.Compact(called) {
		if mayLoop(builder.Build(&s.code.Functions[f])) {
			s.Uncounted = append(s.Uncounted, int(f))
		}
	}
}

func (s *inference) addNetwork(n *network) {
	counts, calls := n.counts(s.rounding)
	s.addFunction(n.function, counts, calls)
}

// adaptTo trusts the compiler's order as far as the samples bear it out. Where few forward branches are taken,
// the compiler knew which paths are hot, and it then takes more samples to break a fall-through.
func (s *inference) adaptTo(takenRatio float64) {
	const ordinaryRatio, mostBonus = 0.6, sampleWorth / 4
	s.takenOdds = min(takenRatio/ordinaryRatio, 1)
	trust := max(1-takenRatio/ordinaryRatio, 0)
	s.rounding = rounding{least: coldCount, fallThroughBonus: product(trust*trust, trust*mostBonus)}
}

func (s *inference) calleesOf(functions []int32) (callees []int32) {
	for _, f := range functions {
		for _, call := range s.functions[f].calls {
			callees = append(callees, call.callee)
		}
	}
	slices.Sort(callees)
	return slices.Compact(callees)
}

// start scales the predicted flow to the number of samples.
func (f *inferredFunction) start(samples *blockSamples) {
	f.blockSamples, f.observed, f.cost = samples, make([]float64, len(f.nodes)), make([]float64, len(f.nodes))
	for _, count := range f.own {
		f.total += float64(count)
	}
	f.scale(max(f.total/f.costPerCall, 1))
}

func (s *inference) sumCalls(callers []int32) {
	for _, f := range s.functions {
		f.called = 0
	}
	for _, index := range callers {
		caller := s.functions[index]
		for _, call := range caller.calls {
			s.functions[call.callee].called += caller.nodes[call.block].count
		}
	}
}

// weighBlocks shares each callee's samples among its call sites, in proportion to their flow.
// A block that calls a sampled function so gains, and one that calls a long function without samples loses.
func (s *inference) weighBlocks(f *inferredFunction) {
	for b, count := range f.own {
		f.observed[b], f.cost[b] = float64(count), f.nodes[b].delay/sampleWorth
	}
	for _, call := range f.calls {
		callee := s.functions[call.callee]
		f.observed[call.block] += callee.total * f.nodes[call.block].count / callee.called
		f.cost[call.block] += callee.costPerCall
	}
}

func (f *inferredFunction) fit() {
	for range sweepsPerRound {
		f.balanceEnds()
		f.backwards(f.estimate)
		f.leanToPrediction()
		f.forwards(f.estimate)
	}
	f.costPerCall = f.delay() / sampleWorth / f.entries()
}

// estimate is the mean of a block's count, given a gamma prior round its neighbours' flow and samples that are Poisson.
// A block without samples therefore loses only as far as samples were to be expected in it.
// It loses at most half in a sweep, since a processor may charge all of a block's time to the next.
// A block's true delay differs from the estimated one by about as much again, so samples that were expected strengthen the prior.
// One that was seen to run keeps a part of the count that its samples suggest, however unlikely it looked.
func (f *inferredFunction) estimate(b int32, flow float64) float64 {
	const spareDelay, keptPart = 4, 1.0 / 5
	expected := product(flow, f.cost[b])
	prior := product(priorSamples, 1+min(f.observed[b], expected))
	posterior := flow * (f.observed[b] + prior) / (expected + prior)
	seen := float64(f.own[b]) * sampleWorth * keptPart / (f.nodes[b].delay + spareDelay)
	return max(posterior, flow/2, seen, float64(min(f.onStack[b], mostFrames)*frameWorth))
}

// followCalls gives predicted counts to the functions that have none, and that the calls from an index on reach often enough,
// through at most depth calls.
func (s *inference) followCalls(firstCall, depth int, least float64, entries func(f *inferredFunction, calls float64) float64) {
	for range depth {
		called := map[int32]float64{}
		for _, call := range s.Calls[firstCall:] {
			if s.Functions[call.To] == nil {
				called[call.To] += float64(call.Count)
			}
		}
		maps.DeleteFunc(called, func(_ int32, count float64) bool { return count < least })
		callees := slices.Sorted(maps.Keys(called))
		s.load(callees)
		firstCall = len(s.Calls)
		for _, index := range callees {
			if f := s.functions[index]; len(f.nodes) > 0 {
				f.scale(entries(f, called[index]))
				s.addNetwork(f.network)
			}
		}
	}
}
