package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// pacing is how far the heap may grow between collections: by a share of what is alive, plus some headroom. A short run stays
// within the headroom, and so never collects. Nor is there a collection while the heap is smaller than the floor.
type pacing struct{ percent, headroom, floor uint64 }

var (
	forReading = pacing{percent: 100, headroom: 32 << 20}
	// A rule's work on a member is soon garbage, and collecting it costs no more than touching fresh pages.
	forCheckingMembers = pacing{percent: 100, headroom: 4 << 20}
	// The libraries stay open to the end, and marking them again costs more than fresh pages do.
	forManyFiles = pacing{percent: 100, headroom: 32 << 20, floor: 128 << 20}
)

// forReadingFile is forReading with a floor. The first thing that a command allocates is a large file's indexes, which all stay alive.
func forReadingFile(input string) pacing {
	p := forReading
	p.floor = min(sizeOf(input)/2, 128<<20)
	return p
}

// forWriting suits a command that writes a new version of a file. Nearly all of its heap is bytes, which cost the collector
// nothing, so it need not double. It will hold the whole output in the end, so the earlier stages may as well use most of that.
func forWriting(input string) pacing {
	return pacing{percent: 25, headroom: 12 << 20, floor: sizeOf(input) * 3 / 4}
}

// sizeOf returns 0 for a file that has no known size, such as a pipe.
func sizeOf(path string) uint64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return uint64(info.Size())
}

var paced sync.Once

// paceCollector sets the collector's goal now, and again after each collection.
func paceCollector(p pacing) { paced.Do(func() { pace(p) }) }

func pace(p pacing) {
	// The runtime takes any smaller heap for one of this size.
	const smallestHeap = 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	alive := max(live[0].Value.Uint64(), smallestHeap)
	goal := max(alive+alive*p.percent/100+p.headroom, p.floor)
	debug.SetGCPercent(int(100 * (goal - alive) / alive))
	runtime.AddCleanup(new([16]byte), pace, p)
}
