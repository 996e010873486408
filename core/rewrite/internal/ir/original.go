package ir

import (
	"fmt"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Original is the function as the input has it. It may have tens of thousands of blocks or parts, so each is found by a search.
type Original struct {
	Graph *flow.Graph
	code  *flow.Code
	// parts holds the bytes of the function's parts.
	parts [][]byte
}

func (o *Original) reset(code *flow.Code, g *flow.Graph) {
	o.Graph, o.code, o.parts = g, code, o.parts[:0]
	for _, part := range g.Function.Parts {
		o.parts = append(o.parts, code.Bytes(part.Range))
	}
}

// Entry is the function's address in the input.
func (o *Original) Entry() uint64 { return o.Graph.Function.Entry() }

// FailAt returns a reason to leave the function as it is, which names a place.
func (o *Original) FailAt(what string, address uint64) error {
	return fmt.Errorf("%s, at %s", what, o.code.Describe(address))
}

// ColdPartFrom returns the index of the first part, after the main one, that ends past an address. It may be their number.
func (o *Original) ColdPartFrom(address uint64) int {
	others := o.Graph.Function.Parts[1:]
	return 1 + sort.Search(len(others), func(i int) bool { return others[i].End > address })
}

// Overlaps reports whether any of a range is in the function.
func (o *Original) Overlaps(r flow.Range) bool {
	parts := o.Graph.Function.Parts
	if parts[0].Start < r.End && r.Start < parts[0].End {
		return true
	}
	i := o.ColdPartFrom(r.Start)
	return i < len(parts) && parts[i].Start < r.End
}

// Holds reports whether an address is in the function.
func (o *Original) Holds(address uint64) bool {
	return o.Graph.Function.Parts[0].Contains(address) || len(o.parts) > 1 && o.Overlaps(flow.Range{Start: address, End: address + 1})
}

// HoldsCode reports whether an address is in one of the function's instructions, and not in data among them.
func (o *Original) HoldsCode(address uint64) bool {
	return o.Holds(address) && (len(o.Graph.Data) == 0 || o.Graph.InstructionAt(address) >= 0)
}

// IsInner reports whether an address is in the function's code, and is not its entry.
func (o *Original) IsInner(address uint64) bool { return address != o.Entry() && o.HoldsCode(address) }

// IsEnd reports whether an address is just past one of the function's parts.
func (o *Original) IsEnd(address uint64) bool { return !o.Holds(address) && o.Holds(address-1) }

// BytesAt returns the function's bytes from an address, which is in it, to the end of the part.
func (o *Original) BytesAt(address uint64) []byte {
	i := 0
	if !o.Graph.Function.Parts[0].Contains(address) {
		i = o.ColdPartFrom(address)
	}
	return o.parts[i][address-o.Graph.Function.Parts[i].Start:]
}

// BlockAt returns the block that starts at an address, or None. The blocks of the main part come first, wherever the others lie.
func (o *Original) BlockAt(address uint64) int32 {
	blocks, main := o.Graph.Blocks, o.Graph.Function.Parts[0].Range
	inMain := main.Contains(address)
	low, high := 0, len(blocks)
	for low < high {
		middle := (low + high) / 2
		if start := blocks[middle].Start; main.Contains(start) == inMain && start < address || main.Contains(start) && !inMain {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low < len(blocks) && blocks[low].Start == address {
		return int32(low)
	}
	return None
}

// IsIdleCall reports whether an instruction calls itself or the next one, which is what linkers make of a call of
// an undefined weak symbol. It is copied as it is. Whether it serves to read its own address is for the checker to say.
func (o *Original) IsIdleCall(in *flow.Instruction) bool {
	return in.Flow == isa.Call && (in.Target == in.Address || in.Target == in.End()) && o.IsInner(in.Target)
}

// SkipsPrefix reports whether a block of a graph ends in a branch over the prefix of the next instruction.
func SkipsPrefix(g *flow.Graph, block *flow.Block) bool {
	edges := g.Edges(block)
	return len(edges) >= 2 && edges[0].To == edges[1].To && edges[1].Kind == flow.Taken && g.Instructions[block.Last].Target == block.End+1
}
