// Package radix sorts the large flat indexes. On cc1's symbols it takes a
// fifth of the time of a comparison sort.
package radix

import (
	"math/bits"
	"slices"
)

const (
	digitBits = 11
	digitMask = 1<<digitBits - 1
	// few keys are sorted by insertion in less time than it takes to count the digits once.
	few = 48
)

// Sort orders keys, and values with them. Equal keys keep their order.
func Sort(keys []uint64, values []uint32) {
	if slices.IsSorted(keys) {
		return
	}
	if len(keys) <= few {
		insert(keys, values)
		return
	}
	var varying uint64
	for _, key := range keys {
		varying |= key ^ keys[0]
	}
	fromKeys, fromValues := keys, values
	toKeys, toValues := make([]uint64, len(keys)), make([]uint32, len(keys))
	for varying != 0 {
		shift := uint(bits.TrailingZeros64(varying))
		distribute(toKeys, toValues, fromKeys, fromValues, shift)
		fromKeys, fromValues, toKeys, toValues = toKeys, toValues, fromKeys, fromValues
		varying &^= digitMask << shift
	}
	copy(keys, fromKeys)
	copy(values, fromValues)
}

func insert(keys []uint64, values []uint32) {
	for i := range keys {
		for k := i; k > 0 && keys[k] < keys[k-1]; k-- {
			keys[k], keys[k-1], values[k], values[k-1] = keys[k-1], keys[k], values[k-1], values[k]
		}
	}
}

func distribute(toKeys []uint64, toValues []uint32, keys []uint64, values []uint32, shift uint) {
	shift &= 63 // which spares each shift a test
	var next [digitMask + 1]uint32
	for _, key := range keys {
		next[key>>shift&digitMask]++
	}
	var start uint32
	for digit := range next {
		next[digit], start = start, start+next[digit]
	}
	for i, key := range keys {
		at := &next[key>>shift&digitMask]
		toKeys[*at], toValues[*at] = key, values[i]
		*at++
	}
}
