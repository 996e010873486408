package graph

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func randomGraph(r *rand.Rand) ([]Size, []Edge) {
	sizes := make([]Size, 1+r.IntN(40))
	for i := range sizes {
		sizes[i] = Size{16 + r.IntN(300), 1 + r.IntN(200)}
	}
	var edges []Edge
	for from := range sizes {
		if from+1 < len(sizes) && r.IntN(4) > 0 {
			edges = append(edges, Edge{From: from, To: from + 1})
		}
		count, bundled := r.IntN(2), r.IntN(12) == 0
		if bundled {
			count = r.IntN(10)
		}
		for range count {
			edges = append(edges, Edge{from, r.IntN(len(sizes)), bundled})
		}
	}
	return sizes, edges
}

type box struct{ left, top, right, bottom int }

func segment(a, b Point) box { return box{min(a.X, b.X), min(a.Y, b.Y), max(a.X, b.X), max(a.Y, b.Y)} }

// cuts is false for boxes that only touch.
func (a box) cuts(b box) bool {
	return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
}

// runsAlong says whether two segments have more than a point in common.
func (a box) runsAlong(b box) bool {
	w, h := min(a.right, b.right)-max(a.left, b.left), min(a.bottom, b.bottom)-max(a.top, b.top)
	return w >= 0 && h >= 0 && w+h > 0
}

func checkNodes(t *testing.T, sizes []Size, l Layout) []box {
	t.Helper()
	var boxes []box
	for n, c := range l.Corners {
		b := box{c.X, c.Y, c.X + sizes[n].Width, c.Y + sizes[n].Height}
		if b.left < 0 || b.top < l.Corners[0].Y || b.right > l.Width || b.bottom > l.Height {
			t.Fatalf("node %d at %v is above the entry or outside %v", n, b, l.Size)
		}
		for m, other := range boxes {
			if b.cuts(other) {
				t.Fatalf("nodes %d and %d overlap", m, n)
			}
		}
		boxes = append(boxes, b)
	}
	return boxes
}

func checkRoute(t *testing.T, edge Edge, route Route, boxes []box, whole Size) {
	t.Helper()
	p, from, to := route.Points, boxes[edge.From], boxes[edge.To]
	first, last := p[0], p[len(p)-1]
	if first.Y != from.bottom || first.X < from.left || first.X > from.right || p[1].Y <= first.Y ||
		last.Y != to.top || last.X < to.left || last.X > to.right || p[len(p)-2].Y >= last.Y {
		t.Fatalf("%v: %v does not lead from %v to %v", edge, p, from, to)
	}
	for i := range p[1:] {
		s := segment(p[i], p[i+1])
		if s.left != s.right && s.top != s.bottom || !route.Back && p[i+1].Y < p[i].Y {
			t.Fatalf("%v: %v slants or climbs", edge, p)
		}
		if s.left < 0 || s.top < 0 || s.right > whole.Width || s.bottom > whole.Height {
			t.Fatalf("%v: %v leaves the picture", edge, p)
		}
		for n, b := range boxes {
			if s.cuts(b) {
				t.Fatalf("%v: %v crosses node %d at %v", edge, p, n, b)
			}
		}
	}
}

func shareALine(a, b []Point) bool {
	for i := range a[1:] {
		for j := range b[1:] {
			if segment(a[i], a[i+1]).runsAlong(segment(b[j], b[j+1])) {
				return true
			}
		}
	}
	return false
}

func TestRandomGraphsAreDrawnCleanly(t *testing.T) {
	for seed := range uint64(2000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			sizes, edges := randomGraph(rand.New(rand.NewPCG(seed, 0)))
			l := Lay(sizes, edges)
			boxes := checkNodes(t, sizes, l)
			for e, edge := range edges {
				checkRoute(t, edge, l.Routes[e], boxes, l.Size)
				for f, other := range edges[:e] {
					if edge.From != other.From && edge.To != other.To && shareALine(l.Routes[e].Points, l.Routes[f].Points) {
						t.Fatalf("%v at %v runs along %v at %v", edge, l.Routes[e], other, l.Routes[f])
					}
				}
			}
		})
	}
}

func TestLoopIsStraightWithOneBackEdge(t *testing.T) {
	size := Size{100, 40}
	l := Lay([]Size{size, size, size, size}, []Edge{{From: 0, To: 1}, {From: 1, To: 2}, {From: 2, To: 3}, {From: 2, To: 1}})
	for e, route := range l.Routes {
		if isLoop := e == 3; route.Back != isLoop || !isLoop && len(route.Points) != 2 {
			t.Errorf("edge %d: %+v", e, route)
		}
	}
}

// shapes are the graphs on which a layout with dummy nodes or recursion fails: each gives node i
// of n one edge beside its fall-through.
var shapes = map[string]func(i, n int) Edge{
	"nested ifs":   func(i, n int) Edge { return Edge{From: i, To: max(i, n-1-i)} },
	"nested loops": func(i, n int) Edge { return Edge{From: i, To: min(i, n-1-i)} },
	"ladder":       func(i, n int) Edge { return Edge{From: i, To: (i + n/2) % n} },
	"table":        func(i, _ int) Edge { return Edge{From: 0, To: i, Bundled: true} },
	"scattered":    func(i, n int) Edge { return Edge{From: i, To: i * 7919 % n} },
}

func shaped(shape func(i, n int) Edge, n int) (sizes []Size, edges []Edge) {
	for i := range n {
		sizes = append(sizes, Size{100 + i%7*30, 20 + i%5*16})
		edges = append(edges, Edge{From: i, To: min(i+1, n-1)}, shape(i, n))
	}
	return sizes, edges
}

func TestHugeGraphsStaySmall(t *testing.T) {
	for name, shape := range shapes {
		const n = 50_000
		l := Lay(shaped(shape, n))
		if l.Width > 2*grid*n+1000 || l.Height > 200*n {
			t.Errorf("%s takes %v", name, l.Size)
		}
	}
}

func BenchmarkLay(b *testing.B) {
	for name, shape := range shapes {
		for _, n := range []int{5_000, 50_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				sizes, edges := shaped(shape, n)
				for b.Loop() {
					Lay(sizes, edges)
				}
			})
		}
	}
}

func FuzzLay(f *testing.F) {
	f.Add([]byte{3, 0, 1, 1, 2, 2, 0x81, 1, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) == 0 || len(data) > 400 {
			return
		}
		sizes := make([]Size, 1+data[0]%64)
		for i := range sizes {
			sizes[i] = Size{16 + int(data[i%len(data)]), 1 + int(data[(i+1)%len(data)])}
		}
		var edges []Edge
		for rest := data[1:]; len(rest) >= 2; rest = rest[2:] {
			edges = append(edges, Edge{int(rest[0]) % len(sizes), int(rest[1]) % len(sizes), rest[1] >= 0x80})
		}
		l := Lay(sizes, edges)
		boxes := checkNodes(t, sizes, l)
		for e, edge := range edges {
			checkRoute(t, edge, l.Routes[e], boxes, l.Size)
		}
	})
}
