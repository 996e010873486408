// Package radix sorts the large flat indexes. On cc1's symbols it takes a
// fifth of the time of a comparison sort.
package radix

import "slices"

const (
	digitBits = 11
	digitMask = 1<<digitBits - 1
)

// Sort orders keys, and values with them. Equal keys keep their order.
func Sort(keys []uint64, values []uint32) {
	if slices.IsSorted(keys) {
		return
	}
	var varying uint64
	for _, key := range keys {
		varying |= key ^ keys[0]
	}
	fromKeys, fromValues := keys, values
	toKeys, toValues := make([]uint64, len(keys)), make([]uint32, len(keys))
	for shift := uint(0); shift < 64; shift += digitBits {
		if varying>>shift&digitMask != 0 {
			distribute(toKeys, toValues, fromKeys, fromValues, shift)
			fromKeys, fromValues, toKeys, toValues = toKeys, toValues, fromKeys, fromValues
		}
	}
	copy(keys, fromKeys)
	copy(values, fromValues)
}

func distribute(toKeys []uint64, toValues []uint32, keys []uint64, values []uint32, shift uint) {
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
