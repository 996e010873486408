package order

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func edge(from, to int32, count uint64) Edge { return Edge{From: from, To: to, Count: count} }

func counted(n int, edges []Edge) []Node {
	nodes := slices.Repeat([]Node{{Size: 16}}, n)
	for _, e := range edges {
		nodes[e.To].Count += e.Count
	}
	return nodes
}

func TestBlocks(t *testing.T) {
	for name, c := range map[string]struct {
		edges []Edge
		want  []int32
	}{
		"the hot arm falls through": {[]Edge{edge(0, 1, 1), edge(0, 2, 99), edge(1, 3, 1), edge(2, 3, 99)}, []int32{0, 2, 3, 1}},
		"the entry stays first":     {[]Edge{edge(0, 1, 1), edge(1, 0, 1000)}, []int32{0, 1}},
		"cold blocks keep order":    {[]Edge{edge(0, 1, 0), edge(0, 3, 5), edge(1, 2, 0)}, []int32{0, 3, 1, 2}},
		"a chain is cut for an arm": {[]Edge{edge(0, 1, 40), edge(0, 2, 30), edge(2, 1, 30)}, []int32{0, 2, 1}},
		"an indirect jump is taken": {[]Edge{{From: 0, To: 1, Count: 50, Indirect: true}, edge(0, 2, 10)}, []int32{0, 2, 1}},
	} {
		if got := Blocks(counted(len(c.want), c.edges), c.edges); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestFunctionsLieBesideTheirCallers(t *testing.T) {
	nodes := []Node{{100, 0}, {100, 500}, {100, 900}, {1 << 20, 0}, {100, 500}, {100, 900}}
	calls := []Edge{{From: 4, To: 1, Count: 500, Offset: 90}, {From: 2, To: 5, Count: 900, Offset: 90}}
	if got, want := Functions(nodes, calls), []int32{2, 5, 4, 1, 0, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNearness(t *testing.T) {
	for distance := uint64(1); distance < 1<<33; distance += distance/3 + 1 {
		if got, want := float64(nearness(distance))/one, math.Pow(float64(distance), -0.25); math.Abs(got/want-1) > 1e-4 {
			t.Fatalf("nearness(%d) = %g, want %g", distance, got, want)
		}
	}
}

func TestAnyGraphGivesOnePermutation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SliceOfN(rapid.Make[Node](), 1, 80).Draw(t, "nodes")
		edges := rapid.SliceOfN(rapid.Make[Edge](), 0, 300).Draw(t, "edges")
		for i := range edges {
			edges[i].From, edges[i].To = int32(uint32(edges[i].From)%uint32(len(nodes))), int32(uint32(edges[i].To)%uint32(len(nodes)))
		}
		if first := Blocks(nodes, edges)[0]; first != 0 {
			t.Fatalf("block %d is first", first)
		}
		for _, arrange := range []func([]Node, []Edge) []int32{Blocks, Functions} {
			got := arrange(nodes, edges)
			if !slices.Equal(got, arrange(nodes, edges)) {
				t.Fatal("two runs differ")
			}
			if slices.Sort(got); len(slices.Compact(got)) != len(nodes) || len(got) != len(nodes) {
				t.Fatalf("not a permutation: %v", got)
			}
		}
	})
}

func TestAShuffledPathIsFoundAgain(t *testing.T) {
	for _, blocks := range []int{maxBlockChain, maxBlockChain + 1, 5 * maxBlockChain} {
		findPath(t, blocks)
	}
}

func findPath(t *testing.T, blocks int) {
	path := []int32{0}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(blocks - 1) {
		path = append(path, int32(i+1))
	}
	var edges []Edge
	for i := 1; i < len(path); i++ {
		edges = append(edges, edge(path[i-1], path[i], 100), edge(path[i], path[i/2], 1))
	}
	if !slices.Equal(Blocks(counted(len(path), edges), edges), path) {
		t.Errorf("the hot path through %d blocks is broken", blocks)
	}
}

func BenchmarkLargeGraphs(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, next := range map[string]func(i int32) []Edge{
		"path": func(i int32) []Edge { return []Edge{edge(i-1, i, 9)} },
		"star": func(i int32) []Edge { return []Edge{edge(0, i, 9), edge(i, 0, 9)} },
		"random": func(i int32) []Edge {
			return []Edge{edge(i-1, i, random.Uint64N(999)), edge(i, random.Int32N(i), random.Uint64N(999))}
		},
	} {
		run := func(kind string, n int32, arrange func([]Node, []Edge) []int32) {
			var edges []Edge
			for i := int32(1); i < n; i++ {
				edges = append(edges, next(i)...)
			}
			b.Run(kind+name, func(b *testing.B) {
				for b.Loop() {
					arrange(counted(int(n), edges), edges)
				}
			})
		}
		run("50000 blocks/", 50_000, Blocks)
		run("200000 functions/", 200_000, Functions)
	}
}

func TestAChainOfFunctionsEndsAtItsLimit(t *testing.T) {
	for n, want := range map[int]int{maxFunctionChain: 1, maxFunctionChain + 1: 2} {
		var calls []Edge
		for i := range int32(n - 1) {
			calls = append(calls, edge(i, i+1, 100))
		}
		j := newJoiner(counted(n, calls), calls, nil, maxFunctionChain)
		j.rate = func(l *link) join {
			return join{gain: 1, host: l.ends[0], guest: l.ends[1], cut: len(j.chains[l.ends[0]].nodes)}
		}
		j.run()
		if got := len(slices.DeleteFunc(j.chains, func(c chain) bool { return c.nodes == nil })); got != want {
			t.Errorf("%d functions make %d chains", n, got)
		}
	}
}
