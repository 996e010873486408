package symbolize

import (
	"math"
	"sort"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/radix"
)

// claims collects ranges of addresses, each with an owner. They may nest and overlap.
type claims struct {
	lows   []uint64
	highs  []uint64
	owners []int32
	// doubtsZero makes a range that starts at address 0 yield to all others, unless it ends at sizeAtZero.
	// Linkers leave discarded code at 0, where firmware has real code too.
	doubtsZero bool
	sizeAtZero uint64
}

// yielding is subtracted from an owner to rank it below all others.
const yielding = 1 << 30

func (c *claims) add(owner int, ranges ...dwarf.Range) {
	for _, r := range ranges {
		if !r.Dead && r.Low < r.High {
			rank := int32(owner)
			if r.Low == 0 && c.doubtsZero && r.High != c.sizeAtZero {
				if rank -= yielding; r.High < c.sizeAtZero {
					continue // real code there would cover the whole function
				}
			}
			c.lows, c.highs, c.owners = append(c.lows, r.Low), append(c.highs, r.High), append(c.owners, rank)
		}
	}
}

// spans gives each address one owner: owners[i] has those from starts[i] up to starts[i+1].
type spans struct {
	starts []uint64
	owners []int32
}

const nobody = math.MinInt32

func (s *spans) find(address uint64) (owner int, ok bool) {
	i := sort.Search(len(s.starts), func(i int) bool { return s.starts[i] > address })
	if i == 0 {
		return 0, false
	}
	return int(s.owners[i-1] & (yielding - 1)), s.owners[i-1] != nobody
}

func (s *spans) begin(start uint64, owner int32) {
	if last := len(s.starts) - 1; last < 0 || s.owners[last] != owner {
		s.starts, s.owners = append(s.starts, start), append(s.owners, owner)
	}
}

// resolve gives each address to the owner with the highest number that claims it. c cannot be used afterwards.
func (c *claims) resolve() (s spans) {
	order := make([]uint32, len(c.lows))
	for i := range order {
		order[i] = uint32(i)
	}
	radix.Sort(c.lows, order)
	// A claim adds at most two spans: one where it starts and one where it ends.
	s = spans{make([]uint64, 0, 2*len(order)), make([]int32, 0, 2*len(order))}
	var open openClaims
	for next := 0; next < len(order) || len(open) > 0; {
		var at uint64
		// Move on to whichever comes first: the next claim's start, or the end of the one that is winning.
		if next < len(order) && (len(open) == 0 || c.lows[next] < open[0].high) {
			at = c.lows[next]
		} else {
			at = open[0].high
		}
		for len(open) > 0 && open[0].high <= at {
			open.pop()
		}
		for ; next < len(order) && c.lows[next] == at; next++ {
			open.push(openClaim{c.highs[order[next]], c.owners[order[next]]})
		}
		if len(open) > 0 {
			s.begin(at, open[0].owner)
		} else {
			s.begin(at, nobody)
		}
	}
	return s
}

type openClaim struct {
	high  uint64
	owner int32
}

// openClaims is a heap with the greatest owner first. container/heap would allocate for each claim.
type openClaims []openClaim

func (h *openClaims) push(c openClaim) {
	list := append(*h, c)
	for i := len(list) - 1; i > 0 && list[(i-1)/2].owner < c.owner; i = (i - 1) / 2 {
		list[i], list[(i-1)/2] = list[(i-1)/2], c
	}
	*h = list
}

func (h *openClaims) pop() {
	list, last := *h, len(*h)-1
	list[0], list = list[last], list[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && list[child+1].owner > list[child].owner {
			child++
		}
		if list[i].owner >= list[child].owner {
			break
		}
		list[i], list[child] = list[child], list[i]
	}
	*h = list
}
