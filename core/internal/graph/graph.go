// Package graph lays out control-flow graphs. It uses integers only and no recursion, and takes
// O(n log n) time and O(n) memory in nodes and edges, whatever the graph's shape.
//
// The steps are: break cycles and give each node a layer; merge all the long edges to one node into
// a vertical trunk; pack nodes and trunks from left to right as a tree; then drop nodes and
// horizontal runs from the top, each as high as there is room. Crossings are not minimised. Edges
// share a line only where they share their target, or their source in a bundle.
package graph

// Size is the size of a node, in pixels. A node is at least 16 wide, to have room for its edges.
type Size struct{ Width, Height int }

// Edge joins two nodes, by index. A node's successors are placed from left to right in the order
// of their edges.
type Edge struct {
	From, To int
	// Bundled edges leave their node on one shared line, as the cases of a jump table should.
	Bundled bool
}

// Point is a position, with y growing downwards.
type Point struct{ X, Y int }

// Route is the way of one edge, from the bottom of its source to the top of its target, in
// horizontal and vertical steps.
type Route struct {
	Points []Point
	// Back says that the edge closes a cycle or enters node 0, and so runs upwards.
	Back bool
}

// Layout is a drawing. Its slices are parallel to the input's.
type Layout struct {
	Size
	// Corners holds each node's top left corner.
	Corners []Point
	Routes  []Route
}

const (
	// grid is the pitch of node centres and trunks. Edges that turn leave their node between grid
	// lines, so they cannot run along a line that leads somewhere else.
	grid = 12
	// nudge is how far a trunk may stand beside its grid line.
	nudge = grid / 4
	// runGap is the least room above a horizontal run.
	runGap = 10
	// nodeGap is the least room above a node, which holds an arrowhead.
	nodeGap = 18
	// topGap keeps node 0 level with the other roots, whether or not a loop comes back to it.
	topGap = runGap + nodeGap
	margin = 2 * grid
)

// none is the index of no item.
const none = -1

// item is a node, or a trunk: the vertical line that the long edges to one node share.
// Nodes come first, under their own indexes.
type item struct {
	top, bottom int // layers, both included
	reach       int // how far it keeps other items from its centre; a multiple of grid
	x           int // its centre
}

// drawing is a layout in progress.
type drawing struct {
	sizes []Size
	edges []Edge
	out   groups // edges by source
	back  []bool // by edge
	items []item
	// forwardTrunk and backTrunk hold each node's trunks, or none.
	forwardTrunk, backTrunk []int
}

// Lay draws a graph with node 0 on top. No nodes overlap, and no edge passes through a node.
// Cycles, irreducible or not, and unreachable nodes are all allowed.
func Lay(sizes []Size, edges []Edge) Layout {
	if len(sizes) == 0 {
		return Layout{}
	}
	d := &drawing{sizes: sizes, edges: edges}
	d.out = groupBy(len(sizes), len(edges), func(e int) int { return edges[e].From })
	order := d.breakCycles()
	d.assignLayers(order)
	d.addTrunks()
	d.pack(order)
	d.nudgeTrunks()
	return d.route()
}

// groups lists the numbers below some count by key, each list in rising order.
type groups struct{ start, members []int }

func groupBy(keys, count int, key func(int) int) groups {
	g := groups{start: make([]int, keys+2), members: make([]int, count)}
	for i := range count {
		g.start[key(i)+2]++
	}
	for k := range keys {
		g.start[k+2] += g.start[k+1]
	}
	for i := range count {
		next := &g.start[key(i)+1]
		g.members[*next] = i
		*next++
	}
	return g
}

func (g groups) of(key int) []int { return g.members[g.start[key]:g.start[key+1]] }
