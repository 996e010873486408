package profile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// branch is a taken branch and, if it is known, the next one's source, up to which the code ran straight.
// An address outside the binary is 0.
type branch struct {
	from, to, until uint64
	mispredicted    bool
}

type perfReader struct {
	*Profile
	file   *perfFile
	code   *flow.Code
	spaces addressSpaces
	// budget holds what grows with the number of records, which compression hides.
	budget *work.Budget
	// sequence numbers the records, and stands for the time where they have none.
	sequence uint64

	samples  map[uint64]uint64
	branches map[branch]uint64
	// all counts the samples, and inside those that show something of the binary.
	all, inside uint64

	names   *Names
	symbols map[*flow.Part]int32
	// continuations is of the function at hand.
	continuations []bool
}

func readPerf(p *Profile, src source.Source, target *Target) error {
	if target == nil {
		return errors.New("perf.data holds only addresses; name the file that was profiled, with --binary")
	}
	file, err := openPerf(src)
	if err != nil {
		return err
	}
	p.Binary, p.Notes = Identify(target.Name, target.Code.File), file.notes
	r := &perfReader{
		Profile: p, file: file, code: target.Code, spaces: addressSpaces{numbers: map[mappedFile]int{}},
		samples: map[uint64]uint64{}, branches: map[branch]uint64{}, symbols: map[*flow.Part]int32{},
	}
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
		p.Notes = append(p.Notes, "it has no build id for "+p.Binary.Name+", which is told by name")
	}
	if r.spaces.replay(isBinary) {
		p.Notes = append(p.Notes, fmt.Sprintf("a process has over %d mappings of %s, and the samples in its oldest are not used", maxWindows, p.Binary.Name))
	}
	r.sequence = 0
	if _, err := file.eachRecord(r.sample); err != nil {
		return err
	}
	p.Notes = append(p.Notes, fmt.Sprintf("%d of its %d samples are in %s", r.inside, r.all, p.Binary.Name))
	r.names = NewNames(target.Code)
	if p.Sampled = len(r.branches) == 0; p.Sampled {
		r.recordSamples()
	} else {
		r.recordBranches()
	}
	p.Records = combine(p.Records)
	return nil
}

// survey reads everything but the samples.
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
		r.budget.Need("the mappings in perf.data", changeSize)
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
	windows := r.spaces.windowsOf(process, time)
	address = translate(windows, r.code.File, address)
	if address != 0 {
		r.samples[address]++
		r.Event = cmp.Or(r.Event, e.name)
	}
	hasBranches := e.fields&sampleBranches != 0 && r.readBranches(&c, e, windows)
	if r.all++; hasBranches || address != 0 {
		r.inside++
	}
	return c.Err()
}

// skipToBranches passes the fields between a sample's time and its branches.
func (e *event) skipToBranches(c *cursor.Cursor) {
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
	if e.fields&sampleCallChain != 0 {
		c.Bytes(scale(c.U64(), 8, 1))
	}
	if e.fields&sampleRaw != 0 {
		c.Bytes(uint64(c.U32()))
	}
}

// readBranches reads a sample's branches, which come newest first, and reports whether any touches the binary.
func (r *perfReader) readBranches(c *cursor.Cursor, e *event, windows []window) (inside bool) {
	const anyBranch, callStack, hardwareIndex = 1 << 3, 1 << 11, 1 << 17
	if e.branchKinds&callStack != 0 {
		return false
	}
	e.skipToBranches(c)
	count := c.U64()
	if e.branchKinds&hardwareIndex != 0 {
		c.U64()
	}
	var until uint64
	for ; count > 0 && c.Err() == nil; count-- {
		b := branch{translate(windows, r.code.File, c.U64()), translate(windows, r.code.File, c.U64()), until, c.U64()&1 != 0}
		if b.from != 0 || b.to != 0 {
			r.branches[b]++
			inside = true
		}
		// Where only some kinds are recorded, others may have been taken in between.
		if e.branchKinds&anyBranch != 0 {
			until = b.from
		}
	}
	return inside
}

func (r *perfReader) placeOf(address uint64) Place {
	_, part := r.code.At(address)
	if part == nil {
		return Nowhere()
	}
	if _, known := r.symbols[part]; !known {
		r.symbols[part], r.Symbols = int32(len(r.Symbols)), append(r.Symbols, r.names.Of(part))
	}
	return Place{r.symbols[part], uint32(address - part.Start)}
}

func (r *perfReader) recordSamples() {
	var outside uint64
	for _, address := range slices.Sorted(maps.Keys(r.samples)) {
		if at := r.placeOf(address); at.Symbol != unknown {
			r.Records = append(r.Records, Record{From: at, To: Nowhere(), Count: r.samples[address]})
		} else {
			outside += r.samples[address]
		}
	}
	if outside > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d samples are in no function", outside))
	}
}

func (r *perfReader) recordBranches() {
	all := slices.SortedFunc(maps.Keys(r.branches), func(a, b branch) int {
		return cmp.Or(cmp.Compare(a.to, b.to), cmp.Compare(a.from, b.from), cmp.Compare(a.until, b.until))
	})
	builder := r.code.NewBuilder()
	f := fitting{code: r.code}
	var broken uint64
	for _, b := range all {
		record := Record{From: r.placeOf(b.from), To: r.placeOf(b.to), Count: r.branches[b]}
		if b.mispredicted {
			record.Mispredicted = record.Count
		}
		if record.From != Nowhere() || record.To != Nowhere() {
			r.Records = append(r.Records, record)
		}
		function, part := r.code.At(b.to)
		if function == nil || b.until == 0 {
			continue
		} else if f.graph == nil || f.graph.Function != function {
			f.graph = builder.Build(function)
			r.continuations = Continuations(f.graph, r.continuations)
		}
		if !part.Contains(b.until) || !r.recordFallThroughs(&f, b, record.Count) {
			broken += record.Count
		}
	}
	if broken > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d runs between two branches are not straight code, and are not used", broken))
	}
}

// recordFallThroughs adds the edges of the run that follows a branch, if it is straight.
func (r *perfReader) recordFallThroughs(f *fitting, b branch, count uint64) bool {
	g := f.graph
	_, first := f.locate(b.to)
	_, last := f.locate(b.until)
	if first < 0 || last < first || b.until < b.to {
		return false
	}
	fallsThrough := func(block int32) bool {
		edges := g.Edges(&g.Blocks[block])
		return len(edges) > 0 && edges[0].Kind == flow.FallThrough
	}
	for block := first; block < last; block++ {
		if !fallsThrough(block) {
			return false
		}
	}
	// A return to the start of a block goes on from the call that ends the one before.
	source, _ := f.locate(b.from)
	returned := source != nil && source.Flow == isa.Return || source == nil && g.Blocks[first].Roles == 0
	if returned && first > 0 && g.Blocks[first].Start == b.to && fallsThrough(first-1) && g.Instructions[g.Blocks[first-1].Last].Flow.IsCall() {
		first--
	}
	for block := first; block < last; block++ {
		from, to := r.placeOf(g.Instructions[g.Blocks[block].Last].Address), r.placeOf(g.Blocks[block+1].Start)
		r.Records = append(r.Records, Record{From: from, To: to, Count: count, Continues: r.continuations[block+1]})
	}
	return true
}
