package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// headroom is how far the heap may grow between collections, beyond the usual share. It spares a short run all of them.
const headroom = 32 << 20

// growthPercent is that share. Nearly all of a rewrite's heap is bytes, which cost the collector nothing, so it need not double.
func growthPercent(rewrites bool) int {
	if rewrites {
		return 25
	}
	return 100
}

var pacing sync.Once

// paceCollector sets the collector's goal now, and again after each collection.
func paceCollector(percent int) {
	pacing.Do(func() { pace(percent) })
}

func pace(percent int) {
	// The runtime takes any smaller heap for one of this size.
	const smallestHeap = 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percent + int(100*headroom/max(live[0].Value.Uint64(), smallestHeap)))
	runtime.AddCleanup(new([16]byte), pace, percent)
}
