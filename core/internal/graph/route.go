package graph

import (
	"cmp"
	"slices"
)

// run is a horizontal line in the gap above a layer. The edges that make for one item in that gap
// share it, or else the bundled edges of one node.
type run struct {
	layer       int
	left, right int
	y           int
}

// way is an edge's port under its source, and the runs that it takes to its trunk and from there
// to its target. An edge without a trunk has no second run.
type way struct{ port, first, second int }

// route turns the packed items into a layout.
func (d *drawing) route() Layout {
	ways, runs := d.findWays()
	layout := d.drop(runs)
	layout.Routes = make([]Route, len(d.edges))
	points := make([]Point, 0, 6*len(d.edges))
	for e, edge := range d.edges {
		w, start := ways[e], len(points)
		at := Point{w.port, layout.Corners[edge.From].Y + d.sizes[edge.From].Height}
		points = append(points, at)
		turn := func(r, x int) {
			if x != at.X {
				points = append(points, Point{at.X, runs[r].y}, Point{x, runs[r].y})
				at.X = x
			}
		}
		turn(w.first, d.items[d.firstStop(e)].x)
		turn(w.second, d.items[edge.To].x)
		points = append(points, Point{at.X, layout.Corners[edge.To].Y})
		layout.Routes[e] = Route{slices.Clip(points[start:]), d.back[e]}
	}
	return layout
}

func (d *drawing) findWays() ([]way, []run) {
	type key struct {
		layer, item int
		bundle      bool
	}
	var runs []run
	index := make(map[key]int, len(d.edges))
	join := func(k key, a, b int) int {
		i, ok := index[k]
		if !ok {
			i, index[k] = len(runs), len(runs)
			runs = append(runs, run{layer: k.layer, left: a, right: a})
		}
		runs[i].left, runs[i].right = min(runs[i].left, a, b), max(runs[i].right, a, b)
		return i
	}
	ways := make([]way, len(d.edges))
	for n := range d.sizes {
		d.assignPorts(n, ways)
	}
	for e, edge := range d.edges {
		stop, target := d.firstStop(e), d.items[edge.To]
		k := key{layer: d.items[edge.From].top + 1, item: stop}
		if edge.Bundled {
			k.item, k.bundle = edge.From, true
		}
		ways[e].first = join(k, ways[e].port, d.items[stop].x)
		if stop != edge.To {
			ways[e].second = join(key{layer: target.top, item: edge.To}, d.items[stop].x, target.x)
		}
	}
	return ways, runs
}

// assignPorts chooses where a node's edges leave it: in the middle to drop straight down, and
// otherwise on the side to which they turn.
func (d *drawing) assignPorts(n int, ways []way) {
	centre, out := d.items[n].x, d.out.of(n)
	outermost := max(0, d.sizes[n].Width/2/grid-1)
	offset := func(rank int) int { return grid/2 + grid*min(rank, outermost) }
	left, right := 0, 0
	for _, e := range out {
		switch x := d.items[d.firstStop(e)].x; {
		case d.edges[e].Bundled:
			ways[e].port = centre + offset(0)
		case x < centre:
			left++
			ways[e].port = centre - offset(left)
		case x > centre+nudge:
			right++
			ways[e].port = centre + offset(right)
		default:
			ways[e].port = x
		}
	}
}

// drop gives each run and node its y, layer by layer. Each goes as high as what lies above it
// allows, so one tall block does not stretch the whole of its layer.
func (d *drawing) drop(runs []run) Layout {
	layout := Layout{Corners: make([]Point, len(d.sizes))}
	layers := 0
	for _, it := range d.items {
		layers = max(layers, it.bottom+2)
		layout.Width = max(layout.Width, it.x+it.reach+margin)
	}
	xs := make([]int, 0, 2*(len(runs)+len(d.sizes)))
	for _, r := range runs {
		xs = append(xs, r.left, r.right)
	}
	for _, it := range d.items[:len(d.sizes)] {
		xs = append(xs, it.x-it.reach, it.x+it.reach)
	}
	sky := newSkyline(xs)
	runsAbove := groupBy(layers, len(runs), func(r int) int { return runs[r].layer })
	nodesIn := groupBy(layers, len(d.sizes), func(n int) int { return d.items[n].top })
	for layer := range layers {
		// Short runs go first, and so stay near their nodes.
		gap := runsAbove.of(layer)
		slices.SortStableFunc(gap, func(a, b int) int {
			return cmp.Compare(runs[a].right-runs[a].left, runs[b].right-runs[b].left)
		})
		for _, r := range gap {
			in := sky.span(runs[r].left, runs[r].right)
			runs[r].y = sky.depth(in) + runGap
			sky.fill(in, runs[r].y)
			layout.Height = max(layout.Height, runs[r].y+margin)
		}
		for _, n := range nodesIn.of(layer) {
			it, size := d.items[n], d.sizes[n]
			in := sky.span(it.x-it.reach, it.x+it.reach)
			y := max(sky.depth(in)+nodeGap, topGap)
			sky.fill(in, y+size.Height)
			layout.Corners[n] = Point{it.x - size.Width/2, y}
			layout.Height = max(layout.Height, y+size.Height+margin)
		}
	}
	return layout
}
