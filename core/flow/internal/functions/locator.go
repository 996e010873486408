package functions

import "math/bits"

// locator finds the part that starts at or before an address, with less than one step of a binary search on average.
// It cuts the address space into about as many equal pages as there are parts, and searches only one page.
type locator struct {
	// starts is in address order.
	starts []uint64
	// pages[k] counts the parts that start before starts[0] + k<<shift.
	pages []uint32
	shift int
}

func newLocator(parts []Part) locator {
	if len(parts) == 0 {
		return locator{}
	}
	first, extent := parts[0].Start, parts[len(parts)-1].Start-parts[0].Start
	l := locator{starts: make([]uint64, len(parts)), shift: bits.Len64(extent / uint64(len(parts)))}
	l.pages = make([]uint32, extent>>l.shift+2)
	for i := range parts {
		l.starts[i] = parts[i].Start
		l.pages[(parts[i].Start-first)>>l.shift+1]++
	}
	for k := 1; k < len(l.pages); k++ {
		l.pages[k] += l.pages[k-1]
	}
	return l
}

// atOrBefore returns an index in the parts, or none.
func (l *locator) atOrBefore(address uint64) int {
	if len(l.starts) == 0 || address < l.starts[0] {
		return none
	}
	page := min((address-l.starts[0])>>l.shift, uint64(len(l.pages)-2))
	low, high := l.pages[page], l.pages[page+1]
	for low < high {
		if middle := (low + high) / 2; l.starts[middle] <= address {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return int(low) - 1
}
