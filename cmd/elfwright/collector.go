package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// pacing is how far the heap may grow between collections: by a share of what is alive, plus some headroom. A short run stays
// within the headroom, and so never collects.
type pacing struct{ percent, headroom uint64 }

var (
	forReading = pacing{100, 32 << 20}
	// Nearly all of a rewrite's heap is bytes, which cost the collector nothing, so it need not double.
	forWriting = pacing{25, 12 << 20}
	// Little outlives a member, and collecting it costs less than touching fresh pages.
	forMembers = pacing{100, 4 << 20}
)

var paced sync.Once

// paceCollector sets the collector's goal now, and again after each collection.
func paceCollector(p pacing) { paced.Do(func() { pace(p) }) }

func pace(p pacing) {
	// The runtime takes any smaller heap for one of this size.
	const smallestHeap = 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(p.percent + 100*p.headroom/max(live[0].Value.Uint64(), smallestHeap)))
	runtime.AddCleanup(new([16]byte), pace, p)
}
