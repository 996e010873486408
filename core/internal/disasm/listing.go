package disasm

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

const (
	// maxRunRows bounds how much is decoded to reach a row in the middle of a listing.
	maxRunRows = 512
	// DataRow is the number of bytes in a row of data.
	DataRow = 8
	// stretchesPerJob keeps a job short, but worth starting.
	stretchesPerJob = 128
)

// Run is consecutive rows of a listing, all instructions or all data, within one part or one gap between parts.
type Run struct {
	flow.Range
	IsData bool
	// First is the number of its first row.
	First int
}

// Listing numbers the rows of a disassembly, so that any page of it can be made alone.
type Listing struct {
	Runs []Run
	Rows int
}

// From returns the runs from the one that holds a row on.
func (l *Listing) From(row int) []Run {
	return l.Runs[max(0, sort.Search(len(l.Runs), func(i int) bool { return l.Runs[i].First > row })-1):]
}

// RowAt finds the row that holds an address.
func (l *Listing) RowAt(code *flow.Code, address uint64) (row int, ok bool) {
	index := slices.IndexFunc(l.Runs, func(r Run) bool { return r.Contains(address) })
	if index < 0 {
		return 0, false
	}
	run := l.Runs[index]
	if run.IsData {
		return run.First + int((address-run.Start)/DataRow), true
	}
	for text, at, row := code.Stored(run.Range), run.Start, run.First; len(text) > 0; row++ {
		length := code.Arch.Decode(text, at).Len
		if text, at = text[length:], at+uint64(length); at > address {
			return row, true
		}
	}
	return 0, false
}

// ListFunction lists the parts of one function, the entry's first.
func ListFunction(code *flow.Code, f *flow.Function) *Listing {
	var stretches []flow.Range
	for _, part := range f.Parts {
		stretches = append(stretches, part.Range)
	}
	return list(code, stretches, sortRanges(slices.Clone(code.NewBuilder().DataOf(f))))
}

// ListAll lists every byte of every section of code, whether or not a function holds it.
func ListAll(code *flow.Code) *Listing {
	env := code.File.Env
	builders := make([]*flow.Builder, env.Workers())
	data := make([][]flow.Range, code.Jobs())
	env.Each("telling code from data", len(data), func(worker, job int) {
		if builders[worker] == nil {
			builders[worker] = code.NewBuilder()
		}
		functions := code.Job(job)
		for i := range functions {
			data[job] = append(data[job], builders[worker].DataOf(&functions[i])...)
		}
	})
	return list(code, code.Stretches(), sortRanges(slices.Concat(data...)))
}

func sortRanges(ranges []flow.Range) []flow.Range {
	slices.SortFunc(ranges, func(a, b flow.Range) int { return cmp.Compare(a.Start, b.Start) })
	return ranges
}

func list(code *flow.Code, stretches, data []flow.Range) *Listing {
	parts := make([]Listing, (len(stretches)+stretchesPerJob-1)/stretchesPerJob)
	code.File.Env.Each("counting instructions", len(parts), func(_, job int) {
		own := stretches[job*stretchesPerJob : min((job+1)*stretchesPerJob, len(stretches))]
		c := counter{Listing: Listing{Runs: make([]Run, 0, len(own))}, code: code}
		for _, r := range own {
			c.addStretch(r, data)
		}
		parts[job] = c.Listing
	})
	count := 0
	for _, part := range parts {
		count += len(part.Runs)
	}
	all := &Listing{Runs: make([]Run, 0, count)}
	for _, part := range parts {
		for _, run := range part.Runs {
			run.First += all.Rows
			all.Runs = append(all.Runs, run)
		}
		all.Rows += part.Rows
	}
	return all
}

// counter makes the listing of some stretches.
type counter struct {
	Listing
	code   *flow.Code
	buffer [maxRunRows / 8]isa.Located
}

func (l *counter) addStretch(r flow.Range, found []flow.Range) {
	code := l.code
	r.End = r.Start + uint64(len(code.Stored(r)))
	data := code.DataIn(r)
	if _, part := code.At(r.Start); part != nil && part.Size() <= flow.MaxFunctionSize {
		data = found[sort.Search(len(found), func(i int) bool { return found[i].End > r.Start }):]
	}
	for ; len(data) > 0 && data[0].Start < r.End && r.Start < r.End; data = data[1:] {
		start, end := max(data[0].Start, r.Start), min(data[0].End, r.End)
		if start < end {
			l.addCode(flow.Range{Start: r.Start, End: start})
			l.add(Run{Range: flow.Range{Start: start, End: end}, IsData: true}, int(end-start+DataRow-1)/DataRow)
			r.Start = end
		}
	}
	l.addCode(r)
}

func (l *counter) addCode(r flow.Range) {
	for text := l.code.Stored(r); len(text) > 0; {
		rows, size := 0, 0
		for rows < maxRunRows && size < len(text) {
			count, length := isa.DecodeRun(l.code.Arch, l.buffer[:], text[size:], 0)
			rows, size = rows+count, size+length
		}
		l.add(Run{Range: flow.Range{Start: r.Start, End: r.Start + uint64(size)}}, rows)
		r.Start, text = r.Start+uint64(size), text[size:]
	}
}

func (l *Listing) add(run Run, rows int) {
	run.First = l.Rows
	l.Runs, l.Rows = append(l.Runs, run), l.Rows+rows
}
