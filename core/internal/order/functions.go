package order

import "math"

// Cache-directed sort values two things: that calls are short, and that a small cache of pages,
// such as the instruction TLB, keeps the pages that do most work.
const (
	cachePages = 16
	pageSize   = 2048
	// missWeight divides the worth of a saved miss against that of a short call.
	missWeight       = 4
	maxFunctionChain = 128
	// fractionBits is the precision of probabilities and of nearness.
	fractionBits = 28
	one          = 1 << fractionBits
)

// Functions returns the indexes of functions in their best order, given the calls between them.
// Functions with no count, on themselves or on a call, come last and keep their order.
func Functions(nodes []Node, calls []Edge) []int32 {
	f := &functionJoiner{joiner: newJoiner(nodes, calls, nil, maxFunctionChain)}
	var size uint64
	for _, n := range f.nodes {
		size, f.work = size+n.Size, f.work+n.Count
	}
	for _, l := range f.links {
		for _, call := range l.edges {
			f.calls += call.Count
		}
	}
	f.far = nearness(size)
	f.rate = f.bestJoin
	f.run()
	return f.byDensity(none)
}

type functionJoiner struct {
	*joiner
	// work is the sum of the functions' counts, and calls that of the calls'.
	work, calls uint64
	// far is the nearness of functions that are not in one chain.
	far int64
}

func (f *functionJoiner) bestJoin(l *link) (best join) {
	a, b := &f.chains[l.ends[0]], &f.chains[l.ends[1]]
	saved := f.misses(a.count, a.size) + f.misses(b.count, b.size) - f.misses(a.count+b.count, a.size+b.size)
	for i, first := range l.ends {
		how := join{gain: saved / missWeight, host: first, guest: l.ends[1-i], cut: len(f.chains[first].nodes)}
		place := func(node int32) uint64 {
			if f.chainOf[node] == first {
				return f.offset[node]
			}
			return f.chains[first].size + f.offset[node]
		}
		for _, call := range l.edges {
			from, to := place(call.From)+min(call.Offset, f.nodes[call.From].Size), place(call.To)
			how.gain += int64(call.Count) * (nearness(max(from, to)-min(from, to)) - f.far)
		}
		// Small chains go first: they get their gain without pushing much else apart.
		if how.gain /= int64(min(a.size, b.size)); how.gain > best.gain {
			best = how
		}
	}
	return best
}

// misses is a chain's count times the chance that none of the last cachePages pages was the one needed.
func (f *functionJoiner) misses(count, size uint64) int64 {
	inPage := count * pageSize / size
	if inPage >= f.work {
		return 0
	}
	chance := one - inPage<<fractionBits/f.work
	for pages := 1; pages < cachePages; pages *= 2 {
		chance = chance * chance >> fractionBits
	}
	// Counts are brought to the scale of the calls, whatever they measure.
	return int64(count * f.calls / f.work * chance)
}

// nearness is a distance to the power of -1/4.
func nearness(distance uint64) int64 {
	const rootBits = 15
	root := squareRoot(squareRoot(min(max(distance, 1), 1<<33)<<(2*rootBits)) << rootBits)
	return int64(one << rootBits / root)
}

// squareRoot gives the same result on every host, since IEEE 754 fixes the rounding of both steps.
func squareRoot(n uint64) uint64 { return uint64(math.Sqrt(float64(n))) }
