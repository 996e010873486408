package profile

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Each lane of a counter file starts with a hash table that counts indirect calls by their site and their target.
// A slot is a key and a count. The key has the site in its low half and the target in its high half, both measured from the first
// symbol, and the site plus 1, so that only a free slot has the key 0. The target is an address in the instrumented file.
const (
	// SlotSize and BucketSize are in bytes. A key is looked for in one bucket only.
	SlotSize   = 2 * CounterSize
	BucketSize = 8 * SlotSize
)

// SiteKey is the low half of the keys of the indirect call at an address.
func SiteKey(site, firstSymbol uint64) uint32 { return uint32(site-firstSymbol) + 1 }

// targetTable is the sum of the lanes' hash tables.
type targetTable struct {
	// counts is by key.
	counts map[uint64]uint64
	// isFull means that some bucket has no free slot.
	isFull bool
}

func (t *targetTable) addLane(table []byte) {
	for at := 0; at < len(table); at += SlotSize {
		if key := binary.LittleEndian.Uint64(table[at:]); key != 0 {
			t.counts[key] = add(t.counts[key], binary.LittleEndian.Uint64(table[at+CounterSize:]))
			t.isFull = t.isFull || at%BucketSize == BucketSize-SlotSize
		}
	}
}

// calledSymbol is one target of an indirect call.
type calledSymbol struct {
	symbol int32
	count  uint64
}

// bySite returns the targets under each SiteKey. entries has the place of each symbol in the instrumented file.
// A target at which no symbol starts is left out, and so counts as not known.
func (t *targetTable) bySite(symbols []Symbol, entries cursor.Cursor) map[uint32][]calledSymbol {
	symbolAt := map[uint32]int32{}
	for key := range t.counts {
		symbolAt[uint32(key>>32)] = unknown
	}
	for i, s := range symbols {
		for _, at := range [...]uint32{uint32(s.Address - symbols[0].Address), entries.U32()} {
			if symbolAt[at] == unknown {
				symbolAt[at] = int32(i)
			}
		}
	}
	sites := map[uint32][]calledSymbol{}
	for key, count := range t.counts {
		if symbol := symbolAt[uint32(key>>32)]; symbol != unknown {
			sites[uint32(key)] = append(sites[uint32(key)], calledSymbol{symbol, count})
		}
	}
	for _, targets := range sites {
		slices.SortFunc(targets, func(a, b calledSymbol) int { return cmp.Or(cmp.Compare(b.count, a.count), int(a.symbol-b.symbol)) })
	}
	return sites
}

// CallTarget says how often an indirect call, or an indirect tail call, went to one function.
// The rest of the count of the call's block went to other files, or to targets that the profile does not know.
type CallTarget struct {
	// Instruction is an index in flow.Graph.Instructions.
	Instruction int32
	// Callee is an index in flow.Code.Functions. In a file with a fixed address it may be a PLT entry.
	Callee int32
	Count  uint64
}

// TargetsOf returns those of the instruction with an index, the most frequent first.
func (f *FunctionCounts) TargetsOf(instruction int32) []CallTarget {
	targets := f.Targets[sort.Search(len(f.Targets), func(i int) bool { return f.Targets[i].Instruction >= instruction }):]
	return targets[:sort.Search(len(targets), func(i int) bool { return targets[i].Instruction > instruction })]
}

// combineTargets makes one of those with the same ends, and sorts them as FunctionCounts.Targets is sorted.
func combineTargets(targets []CallTarget) []CallTarget {
	targets = combineEqual(targets, func(a, b CallTarget) int {
		return cmp.Or(int(a.Instruction-b.Instruction), int(a.Callee-b.Callee))
	}, func(sum *CallTarget, t CallTarget) { sum.Count = add(sum.Count, t.Count) })
	slices.SortStableFunc(targets, func(a, b CallTarget) int {
		return cmp.Or(int(a.Instruction-b.Instruction), cmp.Compare(b.Count, a.Count))
	})
	return targets
}
