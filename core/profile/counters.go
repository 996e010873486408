package profile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

func readCounters(p *Profile, src source.Source) error {
	header := le("the header", source.Head(src, HeaderSize))
	header.Bytes(uint64(len(countersMagic)))
	version := header.U32()
	if header.Err() == nil && (version < 1 || version > countersVersion) {
		return fmt.Errorf("the counter file has version %d, and this release reads versions 1 to %d", version, countersVersion)
	}
	checksum, described, count, lanesAt, laneSize := header.U32(), header.U64(), header.U64(), header.U64(), header.U64()
	switch size := src.Size(); {
	case header.Err() != nil:
		return header.Err()
	case lanesAt < HeaderSize || described > lanesAt-HeaderSize || laneSize == 0 || count > laneSize/CounterSize:
		return fmt.Errorf("the header is damaged: %d bytes of description before %#x, and %d counters in %d bytes",
			described, lanesAt, count, laneSize)
	case !source.Holds(src, lanesAt, laneSize) || (size-lanesAt)%laneSize != 0:
		return fmt.Errorf("the file is cut short: it has %d bytes, and should have %d and then whole lanes of %d", size, lanesAt, laneSize)
	}
	description := src.Slice(HeaderSize, described)
	if actual := crc32.ChecksumIEEE(description); actual != checksum {
		return fmt.Errorf("the description is damaged: its checksum is %08x, and the header says %08x", actual, checksum)
	}
	p.Complete, p.shapes = true, map[uint64]shape{}
	r, c := counterReader{Profile: p, called: map[Place]uint64{}}, le("the description", description)
	var tableSize uint64
	var entries cursor.Cursor
	if version >= 2 {
		tableSize = BucketSize * uint64(index(&c, c.ULEB(), "number of buckets", int((laneSize-count*CounterSize)/BucketSize)+1))
		entries = c.Sub(c.ULEB())
		size := c.ULEB()
		expanded, err := expand(c.Bytes(uint64(c.Left())), size, maxDescriptionRatio*lanesAt)
		if err = cmp.Or(c.Err(), err); err != nil {
			return fmt.Errorf("the description is damaged: %w", err)
		}
		c = le("the expanded description", expanded)
	}
	r.readSymbols(&c)
	counters, table := make([]uint64, count), targetTable{counts: map[uint64]uint64{}}
	for at := lanesAt; at < src.Size(); at += laneSize {
		table.addLane(src.Slice(at, tableSize))
		lane := src.Slice(at+tableSize, count*CounterSize)
		for i := range counters {
			counters[i] = add(counters[i], binary.LittleEndian.Uint64(lane[i*CounterSize:]))
		}
	}
	if len(table.counts) > 0 {
		r.targets = table.bySite(p.Symbols, entries)
	}
	if table.isFull {
		p.notef("some buckets of its table of indirect calls are full, so some targets may be missing")
	}
	return r.read(c, counters)
}

// counterReader turns counters into records.
type counterReader struct {
	*Profile
	// arrivals holds how often places were reached by no edge or pair, and called how many of those were calls from known places.
	arrivals []Record
	called   map[Place]uint64
	// targets is keyed by SiteKey.
	targets map[uint32][]calledSymbol

	// These are of the function at hand.
	symbol       int32
	offset       uint32
	values       []uint64
	jumps        []Record
	firstArrival int
}

func (r *counterReader) readSymbols(c *cursor.Cursor) {
	r.Binary = &Binary{Name: string(c.Bytes(c.ULEB())), BuildID: c.Bytes(c.ULEB()), Checksum: uint32(c.ULEB())}
	var address uint64
	for n := c.ULEB(); n > 0 && c.Err() == nil; n-- {
		name := cursor.Borrow(c.Bytes(c.ULEB()))
		address += c.ULEB()
		r.Symbols = append(r.Symbols, Symbol{name, address})
	}
}

func (r *counterReader) read(c cursor.Cursor, counters []uint64) error {
	counted := make([]bool, len(r.Symbols)+1)
	for c.Left() > 0 {
		r.symbol = int32(index(&c, c.ULEB(), "symbol", len(r.Symbols)))
		counted[r.symbol] = true
		own := counters[:index(&c, c.ULEB(), "number of counters", len(counters)+1)]
		counters = counters[len(own):]
		if body := c.Sub(c.ULEB()); c.Err() == nil && slices.ContainsFunc(own, func(n uint64) bool { return n > 0 }) {
			if r.function(&body, own); body.Err() != nil {
				return body.Err()
			}
		}
	}
	for i, symbol := range r.Symbols {
		if !counted[i] {
			r.Uncounted = append(r.Uncounted, symbol)
		}
	}
	for _, arrival := range combine(r.arrivals) {
		r.record(arrival.From, arrival.To, excess(arrival.Count, r.called[arrival.To]))
	}
	if c.Err() == nil {
		r.dropUnusedSymbols()
	}
	return c.Err()
}

// index checks a number against its limit, and gives 0 for one that is past it.
func index(c *cursor.Cursor, n uint64, what string, limit int) int {
	if n >= uint64(limit) {
		c.Failf("the %s is %d, and must be below %d", what, n, limit)
		return 0
	}
	return int(n)
}

func (r *counterReader) function(c *cursor.Cursor, counters []uint64) {
	r.offset, r.values, r.jumps, r.firstArrival = 0, r.values[:0], r.jumps[:0], len(r.arrivals)
	for c.Left() > 0 {
		switch op := c.ULEB(); {
		case op == opCounter && len(counters) == 0:
			c.Failf("a function uses more counters than it has")
		case op == opCounter:
			r.values, counters = append(r.values, counters[0]), counters[1:]
		case op == opSum:
			r.values = append(r.values, excess(r.sum(c), r.sum(c)))
		case op == opEdge || op == opContinuation:
			if edge := (Record{From: r.place(c), To: r.place(c), Count: r.value(c), Continues: op == opContinuation}); edge.Count > 0 {
				r.Records = append(r.Records, edge)
			}
		case op == opCall:
			if from, to, count := r.place(c), r.place(c), r.value(c); c.Err() == nil {
				r.call(from, to, r.takeTargets(from, to, count))
			}
		case op == opArrival:
			r.arrivals = append(r.arrivals, Record{From: Nowhere(), To: r.place(c), Count: r.value(c)})
		case op == opJump:
			r.jumps = append(r.jumps, Record{From: r.place(c), To: Nowhere(), Count: r.value(c)})
		case op == opPair:
			r.pair(c)
		case op == opShape:
			symbol, size := index(c, c.ULEB(), "symbol", len(r.Symbols)), c.ULEB()
			r.shapes[r.Symbols[symbol].Address] = shape{size, c.Bytes(c.ULEB())}
		default:
			c.Failf("the operation is %d, and must be at most %d", op, opShape)
		}
	}
	for _, jump := range r.jumps {
		r.record(jump.From, jump.To, jump.Count)
	}
}

// takeTargets records the known targets of an indirect call, and returns what is left of its count.
func (r *counterReader) takeTargets(from, to Place, count uint64) uint64 {
	if count == 0 || to != Nowhere() || from == Nowhere() {
		return count
	}
	for _, target := range r.targets[SiteKey(r.Symbols[from.Symbol].Address+uint64(from.Offset), r.Symbols[0].Address)] {
		taken := min(count, target.count)
		r.call(from, Place{Symbol: target.symbol}, taken)
		count -= taken
	}
	return count
}

func (r *counterReader) call(from, to Place, count uint64) {
	if r.record(from, to, count); count > 0 {
		r.called[to] = add(r.called[to], count)
	}
}

func (r *counterReader) record(from, to Place, count uint64) {
	if count > 0 {
		r.Records = append(r.Records, Record{From: from, To: to, Count: count})
	}
}

func (r *counterReader) value(c *cursor.Cursor) uint64 {
	if back := index(c, c.ULEB(), "distance to a value", len(r.values)); c.Err() == nil {
		return r.values[len(r.values)-1-back]
	}
	return 0
}

func (r *counterReader) sum(c *cursor.Cursor) (sum uint64) {
	for n := c.ULEB(); n > 0 && c.Err() == nil; n-- {
		sum = add(sum, r.value(c))
	}
	return sum
}

func (r *counterReader) place(c *cursor.Cursor) Place {
	switch spelled := c.ULEB(); {
	case spelled == 0:
		return Nowhere()
	case spelled%2 == 0:
		return Place{int32(index(c, spelled/2-1, "symbol", len(r.Symbols))), uint32(c.ULEB())}
	case spelled%4 == 1:
		r.offset += uint32(spelled / 4)
	default:
		r.offset -= uint32(spelled / 4)
	}
	return Place{r.symbol, r.offset}
}

func (r *counterReader) pair(c *cursor.Cursor) {
	arrivals := r.arrivals[r.firstArrival:]
	j, a, count := index(c, c.ULEB(), "jump", len(r.jumps)), index(c, c.ULEB(), "arrival", len(arrivals)), r.value(c)
	if c.Err() == nil {
		jump, arrival := &r.jumps[j], &arrivals[a]
		count = min(count, jump.Count, arrival.Count)
		jump.Count, arrival.Count = jump.Count-count, arrival.Count-count
		r.record(jump.From, arrival.To, count)
	}
}

// dropUnusedSymbols removes the functions that never ran, so that merging and matching need not look them up.
func (p *Profile) dropUnusedSymbols() {
	all, numbers := p.Symbols, make([]int32, len(p.Symbols))
	p.Symbols = nil
	for i := range p.Records {
		for _, at := range [...]*Place{&p.Records[i].From, &p.Records[i].To} {
			if at.Symbol == unknown {
				continue
			} else if numbers[at.Symbol] == 0 {
				p.Symbols = append(p.Symbols, all[at.Symbol])
				numbers[at.Symbol] = int32(len(p.Symbols))
			}
			at.Symbol = numbers[at.Symbol] - 1
		}
	}
}
