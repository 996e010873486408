package profile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

type perfReader struct {
	*addressProfile
	file   *perfFile
	spaces addressSpaces
	// budget holds what grows with the number of records, which compression hides.
	budget *work.Budget
	// sequence numbers the records, and stands for the time where they have none.
	sequence uint64

	// all counts the samples, and inside those that show something of the binary.
	all, inside uint64
	// hasFilteredBranches means that some samples have branch records which are not used.
	hasFilteredBranches bool
}

func readPerf(p *Profile, src source.Source, target *Target) error {
	if target == nil {
		return fmt.Errorf("perf.data holds only addresses; %w", ErrNeedsBinary)
	}
	file, err := openPerf(src)
	if err != nil {
		return err
	}
	p.Binary, p.Notes = Identify(target.Name, target.Code.File), file.notes
	r := &perfReader{addressProfile: newAddressProfile(p, target), file: file, spaces: addressSpaces{numbers: map[mappedFile]int{}}}
	r.budget = target.Code.File.Env.Budget.Share()
	defer r.budget.Close()
	if whole, err := file.eachRecord(r.survey); err != nil {
		return err
	} else if !whole {
		p.Notes = append(p.Notes, "the last record is cut short")
	}
	isBinary, byName, err := r.spaces.choose(p.Binary, file.buildIDs)
	if err != nil {
		return err
	} else if byName && len(p.Binary.BuildID) > 0 {
		p.Notes = append(p.Notes, "it has no build id for "+p.Binary.Name+", so it was matched by name")
	}
	if r.spaces.replay(isBinary) {
		p.notef("a process has over %d mappings of %s, and the samples in its oldest are not used", maxMappings, p.Binary.Name)
	}
	r.sequence = 0
	if _, err := file.eachRecord(r.sample); err != nil {
		return err
	}
	p.notef("%d of its %d samples are in %s", r.inside, r.all, p.Binary.Name)
	if r.hasFilteredBranches {
		p.notef("its branch records hold only some kinds of branch, so the samples are used instead; record with -j any,u")
	}
	r.finish()
	return nil
}

// survey reads every record but the samples.
func (r *perfReader) survey(record perfRecord) error {
	r.sequence++
	switch c := le("a record", record.body); record.kind {
	case recordAttributes:
		_, size := c.U32(), c.U32()
		c.MoveTo(0)
		r.file.addEvent(c.Bytes(uint64(size)), c.Rest())
		return c.Err()
	case recordBuildID:
		return r.file.addBuildID(record)
	case recordMap, recordMap2, recordCommand, recordFork:
		r.budget.Need("the mappings in perf.data", mapEventSize)
		time := r.sequence
		if e := r.file.eventOf(record); e.isTimed() {
			c.MoveTo(uint64(len(record.body)) - 8*e.words(sampleTime|sampleID|sampleStreamID|sampleCPU|sampleIdentifier))
			time = c.U64()
		}
		return errors.Join(c.Err(), r.spaces.note(record, time))
	}
	return nil
}

func (e *event) isTimed() bool { return e.stampsAll && e.fields&sampleTime != 0 }

func (r *perfReader) sample(record perfRecord) error {
	if r.sequence++; record.kind != recordSample {
		return nil
	}
	e, c := r.file.eventOf(record), le("a sample", record.body)
	field := func(which uint64) uint64 {
		if e.fields&which == 0 {
			return 0
		}
		return c.U64()
	}
	_, address, process, time := field(sampleIdentifier), field(sampleIP), uint32(field(sampleTID)), field(sampleTime)
	if !e.isTimed() {
		time = r.sequence
	}
	mappings := r.spaces.mappingsOf(process, time)
	address = translate(mappings, r.code.File, address)
	if address != 0 {
		r.samples[address]++
		r.Event = cmp.Or(r.Event, e.name)
	}
	e.skipToCallChain(&c)
	if e.fields&sampleCallChain != 0 {
		r.readCallChain(c.Bytes(scale(c.U64(), 8, 1)), mappings)
	}
	hasBranches := e.fields&sampleBranches != 0 && r.readBranches(&c, e, mappings)
	if r.all++; hasBranches || address != 0 {
		r.inside++
	}
	return c.Err()
}

// skipToCallChain passes the fields between a sample's time and its call chain.
func (e *event) skipToCallChain(c *cursor.Cursor) {
	c.Bytes(8 * e.words(sampleAddress|sampleID|sampleStreamID|sampleCPU|samplePeriod))
	if e.fields&sampleRead != 0 {
		const enabled, running, id, group, lost = 0, 1, 2, 3, 4
		has := func(bit uint) uint64 { return e.readFormat >> bit & 1 }
		members := uint64(1)
		if has(group) != 0 {
			members = c.U64()
		}
		c.Bytes(add(8*(has(enabled)+has(running)), scale(members, 8*(1+has(id)+has(lost)), 1)))
	}
}

// readCallChain reads the sampled address and then return addresses, among which are marks for the kernel and for user space.
func (r *perfReader) readCallChain(chain []byte, mappings []mapping) {
	const firstMark = 1<<64 - 4095
	var callee uint64
	for isLeaf := true; len(chain) >= 8; chain = chain[8:] {
		address := binary.LittleEndian.Uint64(chain)
		if address >= firstMark {
			isLeaf = true
			continue
		}
		if address = translate(mappings, r.code.File, address); address != 0 && !isLeaf {
			r.frames[[2]uint64{address, callee}]++
			address-- // a call may end its function
		}
		callee, isLeaf = 0, false
		if f, _ := r.code.At(address); f != nil {
			callee = f.Entry()
		}
	}
}

// readBranches reads a sample's branches, which come newest first, and reports whether any touches the binary.
func (r *perfReader) readBranches(c *cursor.Cursor, e *event, mappings []mapping) (inside bool) {
	if e.filtersBranches() {
		r.hasFilteredBranches = true
		return false
	}
	if e.fields&sampleRaw != 0 {
		c.Bytes(uint64(c.U32()))
	}
	count := c.U64()
	if e.branchKinds&branchHardwareIndex != 0 {
		c.U64()
	}
	var until uint64
	for ; count > 0 && c.Err() == nil; count-- {
		b := branch{from: translate(mappings, r.code.File, c.U64()), to: translate(mappings, r.code.File, c.U64()), until: until}
		b.mispredicted = c.U64()&1 != 0
		if b.from != 0 || b.to != 0 {
			r.branches[b]++
			inside = true
		}
		until = b.from
	}
	return inside
}
