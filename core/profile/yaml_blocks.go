package profile

import (
	"cmp"
	"encoding/hex"
	"hash/crc32"
	"maps"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/isa"
)

// fitYAML pairs the blocks of every function, since only their offsets relate BOLT's graphs to ours.
func (m *matcher) fitYAML() {
	symbolsOf := map[int32][]int32{}
	for symbol := range int32(len(m.starts)) {
		if f := m.functionOf(symbol); f != nil {
			symbolsOf[int32(f.Index)] = append(symbolsOf[int32(f.Index)], symbol)
			continue
		}
		var weight uint64
		for _, b := range m.yamlOutline([]int32{symbol}).blocks {
			weight = add(weight, b.weight)
		}
		m.total = add(m.total, weight)
		m.lose(weight, m.profile.Symbols[symbol].Name, isMissing)
	}
	functions := slices.Sorted(maps.Keys(symbolsOf))
	fits := make([]fitting, len(functions))
	eachGraph(m.code, functions, func(i int, g *flow.Graph) { fits[i] = m.fitOutline(m.yamlOutline(symbolsOf[functions[i]]), g) })
	for i := range fits {
		m.total = add(m.total, add(fits[i].matched, fits[i].unmatched))
		m.accept(functions[i], &fits[i])
	}
}

// yamlOutline joins a function's parts, which BOLT takes for functions of their own.
func (m *matcher) yamlOutline(symbols []int32) *outline {
	o := &outline{}
	for _, symbol := range symbols {
		blocks, offsets := m.profile.yaml.placedBlocks(symbol)
		indexOf, counts := map[int32]int32{}, m.yamlCounts(&m.profile.yaml.functions[symbol])
		for i, b := range blocks {
			indexOf[int32(b.number)] = int32(len(o.blocks) + i)
		}
		for i, b := range blocks {
			old := oldBlock{Place: Place{symbol, offsets[i]}, instructions: b.instructions}
			old.count, old.weight = counts[b.number], counts[b.number]
			if m.profile.yaml.origin == ownOrigin {
				old.hash = uint16(b.hash >> 16)
			}
			for _, s := range b.successors {
				if to, listed := indexOf[s.to]; listed && s.count > 0 {
					old.edges = append(old.edges, oldEdge{to, s.count})
				}
			}
			for _, call := range b.calls {
				if callee := m.functionOf(call.to); callee != nil {
					old.calls = append(old.calls, oldCall{int32(callee.Index), call.offset, call.count})
				}
			}
			o.blocks = append(o.blocks, old)
		}
	}
	return o
}

// yamlCounts returns the counts, or the samples, of a function's blocks by their numbers. BOLT may leave a count to its edges.
func (m *matcher) yamlCounts(f *yamlFunction) map[uint32]uint64 {
	counts := map[uint32]uint64{0: f.entries}
	if m.profile.Sampled {
		for _, b := range f.blocks {
			numerator, denominator := eventsPerSample(m.profile.Event, b.instructions)
			counts[b.number] = add(scale(b.count, denominator, numerator/2), 1) / 2 // rounded to the nearest
		}
		return counts
	}
	for _, b := range f.blocks {
		for _, s := range b.successors {
			counts[uint32(s.to)] = add(counts[uint32(s.to)], s.count)
		}
	}
	for _, b := range f.blocks {
		counts[b.number] = max(counts[b.number], b.count)
	}
	return counts
}

// placedBlocks returns the blocks that are in the binary, by rising offset. BOLT also has empty ones, and some that it has made.
// A hash holds only 16 bits of an offset, so the upper ones are recovered from the order of the blocks' numbers.
func (y *yamlProfile) placedBlocks(symbol int32) (blocks []yamlBlock, offsets []uint32) {
	all := slices.Clone(y.functions[symbol].blocks)
	slices.SortStableFunc(all, func(a, b yamlBlock) int {
		if y.isDepthFirst {
			return cmp.Compare(uint16(a.hash), uint16(b.hash))
		}
		return cmp.Compare(a.number, b.number)
	})
	previous := int64(-1)
	for _, b := range all {
		offset := max(previous, 0)&^math.MaxUint16 | int64(uint16(b.hash))
		if offset < previous-math.MaxInt16 {
			offset += 1 << 16
		}
		if offset > previous && uint16(b.hash) != math.MaxUint16 && (b.instructions > 0 || b.number == 0) {
			blocks, offsets, previous = append(blocks, b), append(offsets, uint32(offset)), offset
		}
	}
	return blocks, offsets
}

// AsYAML returns a profile's counts as those of the target's blocks, numbered as BOLT numbers them.
// BOLT's hashes are of LLVM's own names for opcodes, so the result has ours instead.
func AsYAML(target *Target, p *Profile) (*Profile, error) {
	s := newSum(target)
	if err := s.add(p); err != nil {
		return nil, err
	}
	w := &yamlWriter{sum: s, event: p.Event, symbolAt: map[uint64]int32{}, callsOf: map[int32][]order.Edge{}}
	converted := &Profile{Name: p.Name, Sampled: p.Sampled, Event: p.Event}
	var functions []int32
	for i := range int32(len(s.Functions)) {
		if f := &target.Code.Functions[i]; s.Functions[i] != nil || s.samples[i] != nil {
			functions = append(functions, i)
			for k := range f.Parts {
				w.symbolAt[f.Parts[k].Start] = int32(len(converted.Symbols))
				converted.Symbols = append(converted.Symbols, s.names().Of(&f.Parts[k]))
			}
		}
	}
	for _, call := range combineEdges(s.Calls) {
		w.callsOf[call.From] = append(w.callsOf[call.From], call)
	}
	y := &yamlProfile{
		binaryName: s.identity().Name, buildID: hex.EncodeToString(s.identity().BuildID), origin: ownOrigin, hashFunction: "xxh3",
		functions: make([]yamlFunction, len(converted.Symbols)),
	}
	eachGraph(target.Code, functions, func(_ int, g *flow.Graph) {
		for k := range g.Function.Parts {
			y.functions[w.symbolAt[g.Function.Parts[k].Start]] = w.function(g, &g.Function.Parts[k])
		}
	})
	converted.yaml = y
	return converted, nil
}

type yamlWriter struct {
	*sum
	event    string
	symbolAt map[uint64]int32
	callsOf  map[int32][]order.Edge
}

// boltBlocks returns the index of the instruction that starts each of BOLT's blocks in a part, and after those the part's end.
// BOLT starts one at each label and after each jump, but keeps a jump with the conditional branch before it.
func boltBlocks(g *flow.Graph, part *flow.Part) (starts []int32) {
	isLabel, dispatched := make([]bool, len(g.Instructions)), map[int32]bool{}
	for b := range g.Blocks {
		block := &g.Blocks[b]
		isLabel[block.First] = isLabel[block.First] || block.Roles&^flow.Unreachable != 0
		if !dispatched[block.Dispatch] {
			for _, e := range g.Edges(block) {
				isLabel[g.Blocks[e.To].First] = isLabel[g.Blocks[e.To].First] || e.Kind != flow.FallThrough
			}
		}
		dispatched[block.Dispatch] = block.Dispatch != flow.NoDispatch
	}
	staysIn := func(in *flow.Instruction, kind isa.Flow) bool { return in.Flow == kind && part.Contains(in.Target) }
	var previous *flow.Instruction
	end := int32(0)
	for i := range int32(len(g.Instructions)) {
		in := &g.Instructions[i]
		if !part.Contains(in.Address) {
			continue
		}
		followsJump := previous != nil && previous.Flow != isa.Next && !previous.Flow.IsCall() && !previous.Marks.Has(isa.Padding)
		if previous == nil || isLabel[i] || followsJump && (!staysIn(previous, isa.Branch) || !staysIn(in, isa.Jump)) {
			starts = append(starts, i)
		}
		previous, end = in, i+1
	}
	return append(starts, end)
}

func (w *yamlWriter) function(g *flow.Graph, part *flow.Part) yamlFunction {
	code, index := w.target.Code, int32(g.Function.Index)
	starts := boltBlocks(g, part)
	blocks := make([]yamlBlock, len(starts)-1)
	// holder returns BOLT's block of the instruction with an index, or nil if that is in another part.
	holder := func(instruction int32) *yamlBlock {
		if at, _ := slices.BinarySearch(starts, instruction+1); at > 0 && at < len(starts) {
			return &blocks[at-1]
		}
		return nil
	}
	for i := range blocks {
		instructions := g.Instructions[starts[i]:starts[i+1]]
		blocks[i].number, blocks[i].instructions = uint32(i), uint32(len(instructions)-countPadding(instructions))
		blocks[i].hash = (instructions[0].Address - part.Start) & math.MaxUint16
		if b := g.BlockOf(int(starts[i])); b >= 0 {
			blocks[i].hash |= uint64(blockHash(code, g, &g.Blocks[b])) << 16
		}
	}
	if samples := w.samples[index]; samples != nil {
		w.addSamples(g, samples, holder)
	} else {
		w.addCounts(g, starts, holder)
	}
	f := yamlFunction{hash: uint64(crc32.ChecksumIEEE(appendShape(nil, code, g, part))), allBlocks: uint32(len(blocks))}
	if f.blocks = slices.DeleteFunc(blocks, func(b yamlBlock) bool { return b.count == 0 }); len(f.blocks) > 0 && f.blocks[0].number == 0 {
		f.entries = f.blocks[0].count
		for _, b := range f.blocks {
			for _, s := range b.successors {
				if s.to == 0 {
					f.entries = excess(f.entries, s.count)
				}
			}
		}
	}
	return f
}

func (w *yamlWriter) addSamples(g *flow.Graph, samples *blockSamples, holder func(int32) *yamlBlock) {
	for b, count := range samples.own {
		if block := holder(g.Blocks[b].First); block != nil && count > 0 {
			numerator, denominator := eventsPerSample(w.event, block.instructions)
			block.count = add(block.count, max(scale(count, numerator, denominator), 1))
		}
	}
}

func (w *yamlWriter) addCounts(g *flow.Graph, starts []int32, holder func(int32) *yamlBlock) {
	counts := w.Functions[g.Function.Index]
	for b, count := range counts.Blocks {
		if block := holder(g.Blocks[b].First); block != nil {
			block.count = max(block.count, count)
		}
	}
	for _, e := range counts.Edges {
		target := &g.Blocks[e.To]
		from, to := holder(g.Blocks[e.From].Last), holder(target.First)
		if from != nil && to != nil && starts[to.number] == target.First && (!e.Indirect || !target.Roles.Has(flow.LandingPad)) {
			from.successors = append(from.successors, yamlTransfer{to: int32(to.number), count: e.Count})
		}
	}
	w.addCalls(g, starts, holder)
}

func (w *yamlWriter) addCalls(g *flow.Graph, starts []int32, holder func(int32) *yamlBlock) {
	addCall := func(instruction, callee int32, count uint64) {
		if block := holder(instruction); block != nil {
			offset := uint32(g.Instructions[instruction].Address - g.Instructions[starts[block.number]].Address)
			block.calls = append(block.calls, yamlTransfer{to: w.symbolOf(callee), offset: offset, count: count})
		}
	}
	counts := w.Functions[g.Function.Index]
	for _, call := range w.callsOf[int32(g.Function.Index)] {
		address := g.Function.Entry() + call.Offset
		i := int32(g.InstructionAt(address))
		if g.Function.Parts[0].Contains(address) && i >= 0 && g.Instructions[i].Flow != isa.Next && len(counts.TargetsOf(i)) == 0 {
			addCall(i, call.To, call.Count)
		}
	}
	// BOLT takes a target's share from the sum of the call's records, so the calls that went elsewhere are written too.
	for rest := counts.Targets; len(rest) > 0; {
		targets := counts.TargetsOf(rest[0].Instruction)
		elsewhere := counts.Blocks[g.BlockOf(int(rest[0].Instruction))]
		for _, t := range targets {
			addCall(t.Instruction, t.Callee, t.Count)
			elsewhere = excess(elsewhere, t.Count)
		}
		if elsewhere > 0 {
			addCall(rest[0].Instruction, unknown, elsewhere)
		}
		rest = rest[len(targets):]
	}
}

// symbolOf returns the symbol of the function with an index, if it has counts.
func (w *yamlWriter) symbolOf(function int32) int32 {
	if function != unknown {
		if symbol, listed := w.symbolAt[w.target.Code.Functions[function].Entry()]; listed {
			return symbol
		}
	}
	return unknown
}
