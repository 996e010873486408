package radix_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/internal/radix"
)

func TestSortIsStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, mask := rapid.IntRange(0, 200).Draw(t, "count"), rapid.Uint64().Draw(t, "mask")
		keys, values := rapid.SliceOfN(rapid.Uint64(), count, count).Draw(t, "keys"), make([]uint32, count)
		for i := range keys {
			keys[i], values[i] = keys[i]&mask, uint32(i)
		}
		unsorted, want := slices.Clone(keys), slices.Clone(values)
		slices.SortStableFunc(want, func(a, b uint32) int { return cmp.Compare(unsorted[a], unsorted[b]) })
		radix.Sort(keys, values)
		if !slices.EqualFunc(keys, want, func(key uint64, i uint32) bool { return key == unsorted[i] }) || !slices.Equal(values, want) {
			t.Errorf("got %v with %v, want the order %v", keys, values, want)
		}
	})
}
