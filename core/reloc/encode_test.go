package reloc

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

func TestPackedAndroidTablesReadBack(t *testing.T) {
	table := Table{Section: &elf.Section{}, set: &Set{File: &elf.File{Header: elf.Header{WordSize: 8}, Source: make(source.Bytes, 1<<12)}}}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var entries []Entry
		var e Entry
		for range random.IntN(12) {
			stride, spread := uint64(random.IntN(40)-8), random.Int64N(3)<<20
			e.Symbol, e.Type = random.Uint32N(2), 1027
			for range 1 + random.IntN(14) {
				e.Offset, e.Addend = e.Offset+stride, random.Int64N(spread+1)-spread/2
				entries = append(entries, e)
			}
		}
		c := cursor.New("", PackAndroid(entries), cursor.LittleEndian)
		if got := table.unpackAndroid(&c, true); !slices.Equal(got, entries) || c.Left() != 0 || c.Err() != nil {
			t.Fatalf("seed %d: %v reads back as %v (%v)", seed, entries, got, c.Err())
		}
	}
}
