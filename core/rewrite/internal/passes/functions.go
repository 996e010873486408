package passes

import (
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/profile"
)

// OrderFunctions returns the indexes of the measured functions, in an order in which callers and callees share pages.
func OrderFunctions(code *flow.Code, counts *profile.Counts, measured []Measurement) (ordered []int) {
	var functions []int
	var nodes []order.Node
	nodeOf := make([]int32, len(measured))
	for f, m := range measured {
		if nodeOf[f] = int32(len(nodes)); m.HotSize > 0 {
			functions, nodes = append(functions, f), append(nodes, order.Node{Size: m.HotSize, Count: counts.Functions[f].Weight})
		}
	}
	var calls []order.Edge
	for _, call := range counts.Calls {
		if size := measured[call.From].HotSize; size > 0 && measured[call.To].HotSize > 0 {
			// The call's place in the new order of blocks is not known, so it keeps its share of the way through the function.
			offset := min(call.Offset*size/code.Functions[call.From].Size(), size-1)
			calls = append(calls, order.Edge{From: nodeOf[call.From], To: nodeOf[call.To], Count: call.Count, Offset: offset})
		}
	}
	for _, node := range order.Functions(nodes, calls) {
		ordered = append(ordered, functions[node])
	}
	return ordered
}
