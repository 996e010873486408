package profile

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/work"
)

// The counter file is a header, a description and lanes of counters: see docs/reference/counter-file.md.
const (
	countersMagic   = "\x89EWCOUNT"
	countersVersion = 2
	// HeaderSize is the part of a counter file that identifies the rest.
	HeaderSize = 48
	// LaneAlignment is the largest page size of either machine.
	LaneAlignment = 64 << 10
	// CounterSize is in bytes.
	CounterSize = 8
	// entrySize is that of a symbol's place in the instrumented file.
	entrySize = 4
)

// The operations that describe a function.
const (
	opCounter = iota
	opSum
	opEdge
	opCall
	opArrival
	opContinuation
	opJump
	opPair
	// opShape is new in version 2.
	opShape
)

// Value is a count in a function's description: a counter, or a sum of earlier values.
type Value int32

// Describer writes how one function's counts follow from its counters.
type Describer struct {
	body, shape     []byte
	symbol          int32
	values          Value
	counters        int
	arrivals, jumps int32
	// offset is that of the last place in the function's own symbol.
	offset uint32
}

// Reset starts the description of the function with a symbol.
func (d *Describer) Reset(symbol int32) {
	*d = Describer{body: d.body[:0], shape: d.shape, symbol: symbol}
}

func (d *Describer) number(n int) { d.body = binary.AppendUvarint(d.body, uint64(n)) }

func (d *Describer) value(v Value) { d.number(int(d.values - 1 - v)) }

// place spells one in the function's own symbol by its distance from the last such, which mostly takes one byte.
func (d *Describer) place(p Place) {
	if p.Symbol != d.symbol {
		if d.number(2 * int(p.Symbol+1)); p.Symbol != unknown {
			d.number(int(p.Offset))
		}
		return
	}
	distance := int(p.Offset) - int(d.offset)
	if d.offset = p.Offset; distance >= 0 {
		d.number(4*distance + 1)
	} else {
		d.number(-4*distance + 3)
	}
}

// Counter returns the function's next counter, and its offset in bytes from the first.
func (d *Describer) Counter() (v Value, offset uint64) {
	d.number(opCounter)
	d.values, d.counters = d.values+1, d.counters+1
	return d.values - 1, uint64(d.counters-1) * CounterSize
}

// Sum returns the sum of some values less that of others, or 0 if that is negative.
func (d *Describer) Sum(plus, minus []Value) Value {
	if len(plus) == 1 && len(minus) == 0 {
		return plus[0]
	}
	d.number(opSum)
	for _, terms := range [...][]Value{plus, minus} {
		d.number(len(terms))
		for _, v := range terms {
			d.value(v)
		}
	}
	d.values++
	return d.values - 1
}

// Edge records a branch or a fall-through within the function.
func (d *Describer) Edge(from, to Place, v Value) { d.transfer(opEdge, from, to, v) }

// Continuation is Edge for one that leads to a block which Continuations finds.
func (d *Describer) Continuation(from, to Place, v Value) { d.transfer(opContinuation, from, to, v) }

// Call records a call or a tail call.
func (d *Describer) Call(from, to Place, v Value) { d.transfer(opCall, from, to, v) }

func (d *Describer) transfer(op int, from, to Place, v Value) {
	d.number(op)
	d.place(from)
	d.place(to)
	d.value(v)
}

// Arrival records how often a place is reached other than by an Edge, and returns a number for Pair.
func (d *Describer) Arrival(at Place, v Value) int32 {
	d.number(opArrival)
	d.place(at)
	d.value(v)
	d.arrivals++
	return d.arrivals - 1
}

// Jump records how often an indirect jump ran, and returns a number for Pair.
func (d *Describer) Jump(at Place, v Value) int32 {
	d.number(opJump)
	d.place(at)
	d.value(v)
	d.jumps++
	return d.jumps - 1
}

// Pair records how many of a jump's runs were an arrival's, as far as both have that many.
func (d *Describer) Pair(jump, arrival int32, v Value) {
	d.number(opPair)
	d.number(int(jump))
	d.number(int(arrival))
	d.value(v)
}

// Shape records the blocks of one of the function's parts, which has a symbol, so that a later build can find them again.
func (d *Describer) Shape(code *flow.Code, g *flow.Graph, part *flow.Part, symbol int32) {
	d.shape = appendShape(d.shape[:0], code, g, part)
	for _, n := range [...]int{opShape, int(symbol), int(part.Size()), len(d.shape)} {
		d.number(n)
	}
	d.body = append(d.body, d.shape...)
}

// Described is a finished description of a function.
type Described struct {
	// Counters is how many it has. They follow those of the function before it.
	Counters int
	symbol   int32
	body     []byte
}

// Finish returns the description.
func (d *Describer) Finish() Described {
	return Described{d.counters, d.symbol, append([]byte(nil), d.body...)}
}

// CounterFile is the shape of a binary's counter file.
type CounterFile struct {
	// StartSize is that of the header and the description, with which the file starts.
	StartSize uint64
	// LanesAt is the offset of the first lane. Both it and LaneSize are multiples of LaneAlignment.
	LanesAt, LaneSize uint64
	// CountersAt is the offset of the counters in a lane. The table of indirect calls comes before them.
	CountersAt uint64

	// addresses are those of the symbols, and entriesAt is where the start has room for their new ones.
	addresses []uint64
	entriesAt int
}

// NewCounterFile describes a binary whose table of indirect calls has some buckets. Functions with no counters are left out.
// It returns the start of the file too, with some capacity to spare. Complete has yet to finish that.
func NewCounterFile(env work.Env, of *Binary, symbols []Symbol, buckets uint64, functions []Described, spare int) (*CounterFile, []byte) {
	described, counters := describeBinary(of, symbols, functions)
	file := &CounterFile{CountersAt: buckets * BucketSize, addresses: make([]uint64, len(symbols))}
	for i, s := range symbols {
		file.addresses[i] = s.Address
	}
	out := binary.AppendUvarint(make([]byte, HeaderSize), buckets)
	out = binary.AppendUvarint(out, entrySize*uint64(len(symbols)))
	file.entriesAt, out = len(out), append(out, make([]byte, entrySize*len(symbols))...)
	out = binary.AppendUvarint(out, uint64(len(described)))
	out = slices.Concat(slices.Concat([][]byte{out}, compress(env, described), [][]byte{make([]byte, spare)})...)
	out = out[:len(out)-spare]

	file.StartSize = uint64(len(out))
	file.LanesAt = elf.AlignUp(max(file.StartSize, uint64(len(described))/maxDescriptionRatio+1), LaneAlignment)
	file.LaneSize = elf.AlignUp(file.CountersAt+max(counters, 1)*CounterSize, LaneAlignment)
	header := binary.LittleEndian.AppendUint32(append(out[:0], countersMagic...), countersVersion)
	header = binary.LittleEndian.AppendUint32(header, 0)
	for _, field := range [...]uint64{uint64(len(out) - HeaderSize), counters, file.LanesAt, file.LaneSize} {
		header = binary.LittleEndian.AppendUint64(header, field)
	}
	return file, out
}

// describeBinary returns the description before it is compressed, and the number of counters.
func describeBinary(of *Binary, symbols []Symbol, functions []Described) (out []byte, counters uint64) {
	const numbers = 2 * binary.MaxVarintLen32
	size := len(of.Name) + len(of.BuildID) + 3*numbers
	for _, s := range symbols {
		size += len(s.Name) + numbers
	}
	for _, f := range functions {
		size += len(f.body) + numbers
	}
	out = make([]byte, 0, size)
	number := func(n uint64) { out = binary.AppendUvarint(out, n) }
	text := func(s string) {
		number(uint64(len(s)))
		out = append(out, s...)
	}
	text(of.Name)
	text(string(of.BuildID))
	number(uint64(of.Checksum))
	number(uint64(len(symbols)))
	var address uint64
	for _, s := range symbols {
		text(s.Name)
		number(s.Address - address)
		address = s.Address
	}
	for _, f := range functions {
		if f.Counters > 0 {
			number(uint64(f.symbol))
			number(uint64(f.Counters))
			number(uint64(len(f.body)))
			out, counters = append(out, f.body...), counters+uint64(f.Counters)
		}
	}
	return out, counters
}

// Complete writes where each symbol is in the instrumented file, and then the checksum, into the start of the file.
func (f *CounterFile) Complete(start []byte, entry func(address uint64) uint64) {
	const checksumAt = 12
	for i, address := range f.addresses {
		binary.LittleEndian.PutUint32(start[f.entriesAt+entrySize*i:], uint32(entry(address)-f.addresses[0]))
	}
	binary.LittleEndian.PutUint32(start[checksumAt:], crc32.ChecksumIEEE(start[HeaderSize:f.StartSize]))
}
