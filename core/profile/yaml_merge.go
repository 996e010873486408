package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// yamlSum adds up YAML profiles, less the functions that never ran. A function that two builds have with other code is kept twice.
type yamlSum struct {
	header    yamlProfile
	numbers   map[yamlIdentity]int32
	functions []yamlFunction
}

type yamlIdentity struct {
	name      string
	hash      uint64
	allBlocks uint32
}

func (m *Merger) addYAML(p *Profile) error {
	y := p.yaml
	if m.yaml == nil {
		m.yaml = &yamlSum{header: *y, numbers: map[yamlIdentity]int32{}}
	}
	first := &m.yaml.header
	hasSameHashes := y.hashFunction == first.hashFunction && (y.origin == ownOrigin) == (first.origin == ownOrigin)
	switch {
	case y.isDepthFirst != first.isDepthFirst || !hasSameHashes:
		return fmt.Errorf("%s and %s number or hash their blocks differently, which cannot be merged into one file; pass both to optimize instead",
			p.Name, m.filled)
	case y.buildID != first.buildID && m.AllowsSeveral:
		m.sum.OfSeveral = true
	case y.buildID != first.buildID:
		return fmt.Errorf("%s is a profile of build id %s, but %s is one of %s", p.Name, y.buildID, m.filled, first.buildID)
	}
	numbers := map[int32]int32{}
	for i, f := range y.functions {
		if len(f.blocks) == 0 && f.entries == 0 {
			continue
		}
		identity := yamlIdentity{strings.Clone(p.Symbols[i].Name), f.hash, f.allBlocks}
		if _, known := m.yaml.numbers[identity]; !known {
			m.yaml.numbers[identity] = int32(len(m.yaml.functions))
			m.yaml.functions = append(m.yaml.functions, yamlFunction{hash: f.hash, allBlocks: f.allBlocks})
		}
		numbers[int32(i)] = m.yaml.numbers[identity]
	}
	for i := range y.functions {
		if _, isKept := numbers[int32(i)]; !isKept {
			continue
		}
		var renumbered yamlFunction
		renumbered.add(&y.functions[i])
		renumbered.renumberCallees(numbers)
		m.yaml.functions[numbers[int32(i)]].add(&renumbered)
	}
	return nil
}

// finish sorts the functions by name, so that the order of the inputs does not matter.
func (s *yamlSum) finish(sum *Profile) {
	sorted := slices.SortedFunc(maps.Keys(s.numbers), func(a, b yamlIdentity) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.hash, b.hash), cmp.Compare(a.allBlocks, b.allBlocks))
	})
	numbers := map[int32]int32{}
	for i, identity := range sorted {
		numbers[s.numbers[identity]], sum.Symbols = int32(i), append(sum.Symbols, Symbol{Name: identity.name})
	}
	sum.yaml = &s.header
	sum.yaml.functions = make([]yamlFunction, len(sorted))
	for i, identity := range sorted {
		f := &s.functions[s.numbers[identity]]
		f.renumberCallees(numbers)
		sum.yaml.functions[i] = yamlFunction{hash: f.hash, allBlocks: f.allBlocks}
		sum.yaml.functions[i].add(f)
	}
}

// add takes in the counts of the same function in another profile.
func (f *yamlFunction) add(other *yamlFunction) {
	f.entries, f.externalEntries = add(f.entries, other.entries), add(f.externalEntries, other.externalEntries)
	for _, b := range other.blocks {
		b.calls, b.successors = slices.Clone(b.calls), slices.Clone(b.successors)
		f.blocks = append(f.blocks, b)
	}
	byNumber := func(a, b yamlBlock) int { return cmp.Compare(a.number, b.number) }
	f.blocks = combineEqual(f.blocks, byNumber, func(sum *yamlBlock, b yamlBlock) {
		sum.count = add(sum.count, b.count)
		sum.calls, sum.successors = append(sum.calls, b.calls...), append(sum.successors, b.successors...)
	})
	for i := range f.blocks {
		f.blocks[i].calls, f.blocks[i].successors = combineTransfers(f.blocks[i].calls), combineTransfers(f.blocks[i].successors)
	}
}

func combineTransfers(transfers []yamlTransfer) []yamlTransfer {
	return combineEqual(transfers, func(a, b yamlTransfer) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.to, b.to), cmp.Compare(a.entry, b.entry))
	}, func(sum *yamlTransfer, t yamlTransfer) {
		sum.count, sum.mispredicted = add(sum.count, t.count), add(sum.mispredicted, t.mispredicted)
	})
}
