package graph

import "slices"

// step is one stretch of a contour. It starts under the step before it.
type step struct {
	bottom int // its last layer
	shift  int // its x, less that of the step before
	next   *step
}

// contour is one side of a subtree, from the top down. Steps hold differences, so that moving a
// contour or joining two takes constant time.
type contour struct {
	head, tail   *step
	headX, tailX int
}

func newContour(x, bottom int) contour {
	s := &step{bottom: bottom}
	return contour{s, s, x, x}
}

func (c *contour) move(dx int) { c.headX, c.tailX = c.headX+dx, c.tailX+dx }

// dropThrough forgets the layers down to the given one.
func (c *contour) dropThrough(layer int) {
	for c.head != nil && c.head.bottom <= layer {
		if c.head = c.head.next; c.head != nil {
			c.headX += c.head.shift
		}
	}
}

// continueWith adds the part of another contour that lies under this one's end.
func (c *contour) continueWith(lower contour) {
	if lower.dropThrough(c.tail.bottom); lower.head != nil {
		lower.head.shift = lower.headX - c.tailX
		c.tail.next, c.tail, c.tailX = lower.head, lower.tail, lower.tailX
	}
}

// outline is the shape of a subtree, or of a row of them.
type outline struct {
	left, right contour
	depth       int // the layer of its lowest node
}

// add puts a subtree to the right of the row, as near as it goes, and returns how far it moved.
// The steps that it looks at end up hidden between the two, so all calls together take linear time.
func (o *outline) add(next outline) int {
	if o.left.head == nil {
		*o = next
		return 0
	}
	dx := o.right.headX - next.left.headX
	for a, b := o.right, next.left; a.head != nil && b.head != nil; {
		dx = max(dx, a.headX-b.headX)
		layer := min(a.head.bottom, b.head.bottom)
		a.dropThrough(layer)
		b.dropThrough(layer)
	}
	dx += grid
	next.left.move(dx)
	next.right.move(dx)
	o.left.continueWith(next.left)
	next.right.continueWith(o.right)
	o.right, o.depth = next.right, max(o.depth, next.depth)
	return dx
}

// pack gives every item its x, by drawing a spanning tree as tightly as its outlines allow.
func (d *drawing) pack(order []int) {
	children, roots := d.spanningTree(order)
	outlines := make([]outline, len(d.items))
	for i, it := range d.items {
		outlines[i] = outline{left: newContour(-it.reach, it.bottom), right: newContour(it.reach, it.bottom)}
	}
	// Until the last loop, x is relative to the parent.
	for _, n := range slices.Backward(order) {
		outlines[n].depth = d.items[n].top
		if len(children[n]) == 0 {
			continue
		}
		row := d.packRow(children[n], outlines)
		centre := d.centreOver(children[n], outlines)
		for _, child := range children[n] {
			d.items[child].x -= centre
		}
		row.left.move(-centre)
		row.right.move(-centre)
		outlines[n].left.continueWith(row.left)
		outlines[n].right.continueWith(row.right)
		outlines[n].depth = max(outlines[n].depth, row.depth)
	}
	d.packRow(roots, outlines)
	for _, n := range order {
		for _, child := range children[n] {
			d.items[child].x += d.items[n].x
		}
	}
	left := 0
	for _, it := range d.items {
		left = min(left, it.x-it.reach)
	}
	for i := range d.items {
		d.items[i].x += margin - left
	}
}

// nudgeTrunks moves a trunk aside if it ends right above the start of a line that is not its own.
func (d *drawing) nudgeTrunks() {
	starts := make(map[Point]int, len(d.items))
	for i, it := range d.items {
		starts[Point{it.x, it.top}] = i
	}
	trunks := make([]int, len(d.items)-len(d.sizes))
	for i := range trunks {
		trunks[i] = len(d.sizes) + i
	}
	slices.SortStableFunc(trunks, func(a, b int) int { return d.items[b].bottom - d.items[a].bottom })
	for _, i := range trunks {
		t := &d.items[i]
		under, ok := starts[Point{t.x, t.bottom + 1}]
		if ok && d.items[under].x == t.x && (!d.isNode(under) || d.forwardTrunk[under] != i) {
			t.x += nudge
		}
	}
}

func (d *drawing) packRow(siblings []int, outlines []outline) (row outline) {
	for _, i := range siblings {
		d.items[i].x = row.add(outlines[i])
	}
	return row
}

// centreOver returns the x for the parent of a row. It stands between two arms of like depth, but
// right over a much deeper one, or a long run of conditions would drift sideways.
func (d *drawing) centreOver(row []int, outlines []outline) int {
	nodes := slices.DeleteFunc(slices.Clone(row), func(i int) bool { return !d.isNode(i) })
	if len(nodes) == 0 {
		nodes = row
	}
	first, last := nodes[0], nodes[len(nodes)-1]
	if lead := outlines[first].depth - outlines[last].depth; len(nodes) == 2 && lead > 1 {
		last = first
	} else if len(nodes) == 2 && lead < -1 {
		first = last
	}
	return (d.items[first].x + d.items[last].x) / 2 / grid * grid
}

// spanningTree hangs each node and forward trunk from a source in the layer above it. A back trunk
// becomes its node's left sibling, and so runs up the side of the loop's body.
func (d *drawing) spanningTree(order []int) (children [][]int, roots []int) {
	children = make([][]int, len(d.sizes))
	placed := make([]bool, len(d.items))
	adopt := func(row []int, i int) []int {
		placed[i] = true
		if d.isNode(i) && d.backTrunk[i] != none {
			row = append(row, d.backTrunk[i])
		}
		return append(row, i)
	}
	// A join goes to the node that has it as first successor, if any does: that keeps
	// fall-through paths straight.
	parent := slices.Repeat([]int{none}, len(d.items))
	for _, n := range order {
		for rank, e := range d.out.of(n) {
			stop := d.firstStop(e)
			if !d.back[e] && d.items[stop].top == d.items[n].top+1 && (parent[stop] == none || rank == 0) {
				parent[stop] = n
			}
		}
	}
	for n := range d.sizes {
		if parent[n] == none {
			roots = adopt(roots, n)
		}
		for _, e := range d.out.of(n) {
			if stop := d.firstStop(e); parent[stop] == n && !placed[stop] {
				children[n] = adopt(children[n], stop)
			}
		}
	}
	return children, roots
}
