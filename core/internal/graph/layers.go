package graph

import "slices"

// breakCycles marks the back edges of a depth-first search, and returns the nodes in an order in
// which all other edges point forwards.
func (d *drawing) breakCycles() []int {
	const unseen, open, closed = 0, 1, 2
	type frame struct{ node, next int }
	d.back = make([]bool, len(d.edges))
	state := make([]uint8, len(d.sizes))
	order := make([]int, 0, len(d.sizes))
	var stack []frame
	for root := range d.sizes {
		if state[root] == unseen {
			state[root] = open
			stack = append(stack, frame{node: root})
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			out := d.out.of(top.node)
			if top.next == len(out) {
				state[top.node] = closed
				order = append(order, top.node)
				stack = stack[:len(stack)-1]
				continue
			}
			e := out[top.next]
			top.next++
			switch to := d.edges[e].To; {
			case state[to] == open || to == 0:
				d.back[e] = true
			case state[to] == unseen:
				state[to] = open
				stack = append(stack, frame{node: to})
			}
		}
	}
	slices.Reverse(order)
	return order
}

// assignLayers puts each node one layer under its lowest predecessor.
func (d *drawing) assignLayers(order []int) {
	d.items = make([]item, len(d.sizes), 2*len(d.sizes))
	for _, n := range order {
		node := &d.items[n]
		node.bottom = node.top
		node.reach = (d.sizes[n].Width/2/grid + 1) * grid
		for _, e := range d.out.of(n) {
			if to := &d.items[d.edges[e].To]; !d.back[e] {
				to.top = max(to.top, node.top+1)
			}
		}
	}
}

// addTrunks makes at most two trunks for each node, in place of a dummy node for each edge and
// layer, which would be quadratic.
func (d *drawing) addTrunks() {
	d.forwardTrunk = slices.Repeat([]int{none}, len(d.sizes))
	d.backTrunk = slices.Clone(d.forwardTrunk)
	for e, edge := range d.edges {
		below, target := d.items[edge.From].top+1, d.items[edge.To].top
		if d.back[e] {
			d.stretch(&d.backTrunk[edge.To], target, below-1)
		} else if below < target {
			d.stretch(&d.forwardTrunk[edge.To], below, target-1)
		}
	}
}

// stretch makes a trunk cover the given layers, creating it if need be.
func (d *drawing) stretch(trunk *int, top, bottom int) {
	if *trunk == none {
		*trunk = len(d.items)
		d.items = append(d.items, item{top: top, bottom: bottom})
	}
	t := &d.items[*trunk]
	t.top, t.bottom = min(t.top, top), max(t.bottom, bottom)
}

// firstStop returns the item that an edge makes for on leaving its source.
func (d *drawing) firstStop(e int) int {
	switch edge := d.edges[e]; {
	case d.back[e]:
		return d.backTrunk[edge.To]
	case d.items[edge.From].top+1 < d.items[edge.To].top:
		return d.forwardTrunk[edge.To]
	default:
		return edge.To
	}
}

func (d *drawing) isNode(item int) bool { return item < len(d.sizes) }
