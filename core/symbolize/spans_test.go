package symbolize

import (
	"math/rand/v2"
	"testing"

	"github.com/elfwright/elfwright/core/dwarf"
)

func TestTheGreatestOwnerWins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var c claims
		var want [40]int
		for owner := 1; owner < random.IntN(20); owner++ {
			r := dwarf.Range{Low: random.Uint64N(39), High: random.Uint64N(39)}
			c.add(owner, r)
			for address := r.Low; address < r.High; address++ {
				want[address] = owner
			}
		}
		s := c.resolve()
		for address, owner := range want {
			if got, ok := s.find(uint64(address)); ok != (owner != 0) || ok && got != owner {
				t.Fatalf("at %d: got %d, %v; want %d", address, got, ok, owner)
			}
		}
	}
}
