package profile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

// perf.data is a header, the events' attributes, a stream of records, and a table of "features" such as the
// build ids. Written to a pipe, it is all records. Linux describes it in perf.data-file-format.txt and perf_event.h.
const (
	perfMagic        = "PERFILE2"
	perfMagicSwapped = "2ELIFREP"
	perfHeaderSize   = 104
	perfPipeSize     = 16
	featureBuildIDs  = 2
	featureDirectory = 24
	recordHeaderSize = 8
)

// The types of record.
const (
	recordMap         = 1
	recordCommand     = 3
	recordFork        = 7
	recordSample      = 9
	recordMap2        = 10
	recordAttributes  = 64
	recordTracingData = 66
	recordBuildID     = 67
	recordTrace       = 71
	recordCompressed  = 81
	recordCompressed2 = 83
)

// The fields that a sample may have.
const (
	sampleIP = 1 << iota
	sampleTID
	sampleTime
	sampleAddress
	sampleRead
	sampleCallChain
	sampleID
	sampleCPU
	samplePeriod
	sampleStreamID
	sampleRaw
	sampleBranches
	sampleIdentifier = 1 << 16
)

// event is the attributes of one thing that was sampled.
type event struct {
	name                            string
	fields, readFormat, branchKinds uint64
	// stampsAll means that every record ends in a sample's fields of identity, among them the time.
	stampsAll bool
}

// The bits of branch_sample_type.
const (
	branchAny = 1 << 3
	// branchFilters select calls, returns, indirect calls, aborted transactions, conditional branches, indirect jumps or direct calls.
	branchFilters       = 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<10 | 1<<12 | 1<<13
	branchCallStack     = 1 << 11
	branchHardwareIndex = 1 << 17
)

// filtersBranches reports whether the branch records leave taken branches out, so that they say nothing of a function's edges.
// `perf inject` makes records of every branch from a trace, and sets no bit at all.
func (e *event) filtersBranches() bool {
	return e.branchKinds&branchCallStack != 0 || e.branchKinds&branchAny == 0 && e.branchKinds&branchFilters != 0
}

// words is how many of some fields a sample has.
func (e *event) words(fields uint64) uint64 { return uint64(bits.OnesCount64(e.fields & fields)) }

type perfRecord struct {
	kind uint32
	misc uint16
	body []byte
}

type perfFile struct {
	data     source.Source
	events   []*event
	byID     map[uint64]*event
	buildIDs map[string][]byte
	notes    []string
}

func le(name string, data []byte) cursor.Cursor { return cursor.New(name, data, cursor.LittleEndian) }

func openPerf(src source.Source) (*perfFile, error) {
	f := &perfFile{byID: map[uint64]*event{}, buildIDs: map[string][]byte{}}
	h := le("the header", source.Head(src, perfHeaderSize))
	if h.MoveTo(uint64(len(perfMagic))); h.U64() == perfPipeSize {
		f.data = source.Window(src, perfPipeSize, src.Size()-perfPipeSize)
		return f, nil
	}
	section := func(c *cursor.Cursor, what string) []byte {
		offset, size := c.U64(), c.U64()
		if !source.Holds(src, offset, size) {
			c.Failf("%s are at %#x+%#x, and the file has %#x bytes", what, offset, size, src.Size())
			return nil
		}
		return src.Slice(offset, size)
	}
	entrySize := h.U64()
	attributes := le("the events", section(&h, "the events"))
	dataAt, dataSize, _, _, features := h.U64(), h.U64(), h.U64(), h.U64(), h.U64()
	switch {
	case h.Err() != nil:
		return nil, h.Err()
	case entrySize < 80 || dataAt > src.Size():
		return nil, fmt.Errorf("the header is damaged: an event takes %d bytes, and the records start at %#x of %#x",
			entrySize, dataAt, src.Size())
	case features>>featureDirectory&1 != 0:
		return nil, errors.New("the samples are in other files of a directory; record without --threads")
	}
	for idBytes := uint64(0); attributes.Left() > 0; {
		described, ids := attributes.Bytes(entrySize-16), section(&attributes, "an event's ids")
		if idBytes += uint64(len(ids)); idBytes > src.Size() {
			attributes.Failf("the events' ids take more bytes than the file has")
		}
		f.addEvent(described, ids)
	}
	if dataSize == 0 || !source.Holds(src, dataAt, dataSize) {
		dataSize, features = src.Size()-dataAt, 0
		f.notes = append(f.notes, "the file is unfinished or cut short; the records that it has are used")
	}
	f.data = source.Window(src, dataAt, dataSize)
	if at := dataAt + dataSize + 16*uint64(bits.OnesCount64(features&(1<<featureBuildIDs-1))); features>>featureBuildIDs&1 != 0 {
		entry := le("the table of features", src.Slice(min(at, src.Size()), min(16, excess(src.Size(), at))))
		_, err := eachRecordOf(bytes.NewReader(section(&entry, "the build ids")), f.addBuildID)
		if err = errors.Join(entry.Err(), err); err != nil {
			f.notes = append(f.notes, "the build ids cannot be read, so files are matched by name: "+err.Error())
		}
	}
	return f, attributes.Err()
}

func (f *perfFile) addEvent(attributes, ids []byte) {
	const stampsAll = 1 << 18
	c := le("an event", attributes)
	kind, _, config, _ := c.U32(), c.U32(), c.U64(), c.U64()
	e := &event{fields: c.U64(), readFormat: c.U64(), stampsAll: c.U64()&stampsAll != 0}
	c.MoveTo(72)
	e.branchKinds = c.U64()
	if names := [][2]string{{"cycles", "instructions"}, {"cpu-clock", "task-clock"}}; kind < 2 && uint32(config) < 2 {
		e.name = names[kind][uint32(config)]
	}
	for f.events = append(f.events, e); len(ids) >= 8; ids = ids[8:] {
		f.byID[binary.LittleEndian.Uint64(ids)] = e
	}
}

// buildIDSize is the most that perf keeps. It pads a shorter id with zeros.
const buildIDSize = 20

func (f *perfFile) addBuildID(r perfRecord) error {
	c := le("a build id", r.body)
	_, id, _, name := c.U32(), c.Bytes(buildIDSize), c.U32(), c.CString()
	f.buildIDs[string([]byte(name))] = bytes.Clone(id)
	return c.Err()
}

// eventOf returns the event of a record. Its id is at a place that all events agree on.
func (f *perfFile) eventOf(r perfRecord) *event {
	if len(f.events) == 0 {
		return &event{}
	}
	first, size := f.events[0], uint64(len(r.body))
	var at uint64
	switch {
	case len(f.events) == 1 || first.fields&(sampleIdentifier|sampleID) == 0:
		return first
	case r.kind != recordSample && first.fields&sampleIdentifier != 0:
		at = size - 8
	case r.kind != recordSample:
		at = size - 8 - 8*first.words(sampleStreamID|sampleCPU)
	case first.fields&sampleIdentifier == 0:
		at = 8 * first.words(sampleIP|sampleTID|sampleTime|sampleAddress)
	}
	if at < size && size-at >= 8 {
		if e := f.byID[binary.LittleEndian.Uint64(r.body[at:])]; e != nil {
			return e
		}
	}
	return first
}

// maxExpansion bounds what compressed records may grow to, over the size of the file. Real ones grow up to some hundred times.
const maxExpansion = 2000

// eachRecord yields the records, and then those that `perf record -z` has compressed. It reports whether the last was whole.
func (f *perfFile) eachRecord(yield func(perfRecord) error) (whole bool, err error) {
	var compressed bytes.Buffer
	whole, err = eachRecordOf(source.Reader(f.data), func(r perfRecord) error {
		switch c := le("a compressed record", r.body); r.kind {
		case recordCompressed:
			compressed.Write(r.body)
		case recordCompressed2:
			compressed.Write(c.Bytes(c.U64()))
			return c.Err()
		}
		return yield(r)
	})
	if err != nil || compressed.Len() == 0 {
		return whole, err
	}
	// Given a bare buffer, the library would expand all of it at once.
	stream, err := zstd.NewReader(io.MultiReader(&compressed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
	if err != nil {
		return false, err
	}
	defer stream.Close()
	limited := &io.LimitedReader{R: stream, N: maxExpansion * int64(f.data.Size())}
	innerWhole, err := eachRecordOf(limited, yield)
	if err == nil && limited.N == 0 {
		err = fmt.Errorf("the compressed records grow to more than %d times the file's size", maxExpansion)
	}
	return whole && innerWhole, err
}

// eachRecordOf reuses the memory of a record's body.
func eachRecordOf(stream io.Reader, yield func(perfRecord) error) (whole bool, err error) {
	in := bufio.NewReaderSize(stream, 1<<17)
	for number := 0; ; number++ {
		record, err := in.Peek(recordHeaderSize)
		if err == nil {
			size := int(binary.LittleEndian.Uint16(record[6:]))
			if size < recordHeaderSize {
				return false, fmt.Errorf("record %d has a size of %d, and its header alone takes %d", number, size, recordHeaderSize)
			}
			record, err = in.Peek(size)
		}
		// perf never closes its zstd frame.
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return len(record) == 0, nil
		} else if err != nil {
			return false, fmt.Errorf("record %d: %w", number, err)
		}
		r := perfRecord{binary.LittleEndian.Uint32(record), binary.LittleEndian.Uint16(record[4:]), record[recordHeaderSize:]}
		if err := yield(r); err != nil {
			return false, fmt.Errorf("record %d: %w", number, err)
		}
		if _, err := in.Discard(len(record) + r.trailer()); err != nil {
			return false, nil
		}
	}
}

// trailer is the number of bytes that follow a record and are not counted in its size.
func (r perfRecord) trailer() int {
	switch c := le("", r.body); r.kind {
	case recordTracingData:
		return int(c.U32())
	case recordTrace:
		return int(min(c.U64(), 1<<62))
	}
	return 0
}
