package report

import (
	"fmt"
	"math"
	"testing"
)

func TestNumbersAreAlignedAsFmtAlignsThem(t *testing.T) {
	numbers := []uint64{math.MaxUint64}
	for half := range uint64(10001) { // each half of eight digits is worked out apart from the other
		numbers = append(numbers, half, 10000*half, 10001*half)
	}
	for _, n := range numbers {
		for _, width := range []int{0, 6, 8, 10} {
			if got, want := string(appendNumber([]byte("x"), n, width)), fmt.Sprintf("x%*d ", width, n); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
}
