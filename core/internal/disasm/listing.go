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
	// dataRow is the number of bytes in a row of data.
	dataRow = 8
	// stretchesPerJob keeps a job short, but worth starting.
	stretchesPerJob = 128
)

// run is consecutive rows of a listing, all instructions or all data, within one part or one gap between parts.
type run struct {
	flow.Range
	isData bool
	// first is the number of its first row.
	first int
}

// Listing numbers the rows of a disassembly, so that any page of it can be made alone.
type Listing struct {
	runs []run
	Rows int
}

// from returns the runs from the one that holds a row on.
func (l *Listing) from(row int) []run {
	return l.runs[max(0, sort.Search(len(l.runs), func(i int) bool { return l.runs[i].first > row })-1):]
}

// RowAt finds the row that holds an address.
func (l *Listing) RowAt(code *flow.Code, address uint64) (row int, ok bool) {
	index := slices.IndexFunc(l.runs, func(r run) bool { return r.Contains(address) })
	if index < 0 {
		return 0, false
	}
	run := l.runs[index]
	if run.isData {
		return run.first + int((address-run.Start)/dataRow), true
	}
	for text, at, row := code.Stored(run.Range), run.Start, run.first; len(text) > 0; row++ {
		length := code.Arch.Decode(text, at).Len
		if text, at = text[length:], at+uint64(length); at > address {
			return row, true
		}
	}
	return 0, false
}

// ListFunction lists the parts of one function, the entry's first.
func ListFunction(code *flow.Code, f *flow.Function) *Listing {
	_, data := code.NewBuilder().Sweep(f)
	c := counter{code: code}
	for _, part := range f.Parts {
		c.addStretch(part.Range, data)
	}
	return &c.Listing
}

// ListBlocks lists the blocks of a graph, each as one run.
func ListBlocks(g *flow.Graph) *Listing {
	l := &Listing{runs: make([]run, 0, len(g.Blocks))}
	for i := range g.Blocks {
		l.add(run{Range: g.Blocks[i].Range}, len(g.InstructionsOf(&g.Blocks[i])))
	}
	return l
}

// ListAll lists every byte of every section of code, whether or not a function holds it.
func ListAll(code *flow.Code) *Listing {
	env, stretches := code.File.Env, code.Stretches()
	builders := make([]*flow.Builder, env.Workers())
	for i := range builders {
		builders[i] = code.NewBuilder()
	}
	data := dataOfSplitFunctions(code, builders)
	pieces := make([]Listing, (len(stretches)+stretchesPerJob-1)/stretchesPerJob)
	env.Each("counting instructions", len(pieces), func(worker, job int) {
		own := stretches[job*stretchesPerJob : min((job+1)*stretchesPerJob, len(stretches))]
		c := counter{Listing: Listing{runs: make([]run, 0, len(own))}, code: code}
		for _, r := range own {
			if f, _ := code.At(r.Start); f != nil && len(f.Parts) == 1 {
				c.addFunction(builders[worker], f)
			} else {
				c.addStretch(r, data)
			}
		}
		pieces[job] = c.Listing
	})
	return join(pieces)
}

// dataOfSplitFunctions finds the data in the functions that have several parts, in address order.
func dataOfSplitFunctions(code *flow.Code, builders []*flow.Builder) []flow.Range {
	found := make([][]flow.Range, code.Jobs())
	code.File.Env.Each("telling code from data", len(found), func(worker, job int) {
		functions := code.Job(job)
		for i := range functions {
			if len(functions[i].Parts) > 1 {
				_, data := builders[worker].Sweep(&functions[i])
				found[job] = append(found[job], data...)
			}
		}
	})
	all := slices.Concat(found...)
	slices.SortFunc(all, func(a, b flow.Range) int { return cmp.Compare(a.Start, b.Start) })
	return all
}

func join(pieces []Listing) *Listing {
	count := 0
	for _, piece := range pieces {
		count += len(piece.runs)
	}
	all := &Listing{runs: make([]run, 0, count)}
	for _, piece := range pieces {
		for _, r := range piece.runs {
			r.first += all.Rows
			all.runs = append(all.runs, r)
		}
		all.Rows += piece.Rows
	}
	return all
}

// counter makes the listing of some stretches.
type counter struct {
	Listing
	code   *flow.Code
	buffer [maxRunRows / 8]isa.Located
}

// addFunction adds a function of one part. Most have no data, and the search for it has then decoded their rows already.
func (l *counter) addFunction(builder *flow.Builder, f *flow.Function) {
	instructions, data := builder.Sweep(f)
	if len(data) > 0 || len(instructions) == 0 {
		l.addStretch(f.Parts[0].Range, data)
		return
	}
	for rows := range slices.Chunk(instructions, maxRunRows) {
		l.add(run{Range: flow.Range{Start: rows[0].Address, End: rows[len(rows)-1].End()}}, len(rows))
	}
}

// addStretch adds a part or a gap. found is the data of the part's function, in address order.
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
			l.add(run{Range: flow.Range{Start: start, End: end}, isData: true}, int(end-start+dataRow-1)/dataRow)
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
		l.add(run{Range: flow.Range{Start: r.Start, End: r.Start + uint64(size)}}, rows)
		r.Start, text = r.Start+uint64(size), text[size:]
	}
}

func (l *Listing) add(r run, rows int) {
	r.first = l.Rows
	l.runs, l.Rows = append(l.runs, r), l.Rows+rows
}
