package pclntab

import (
	"sort"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// pcValueTable gives a number, such as a line, for each offset in a function. It is stored as pairs of a change of the value
// and a length of code. It is decoded only as far as it is asked, and only once.
type pcValueTable struct {
	table *Table
	rest  cursor.Cursor
	runs  []run
	// run is the last one that was decoded, and steps counts them all.
	run
	steps int
}

// run is a stretch of code with one value. It starts where the previous one ends.
type run struct {
	end   uint64
	value int32
}

// noValue is the value outside the table, and the one from which the first change counts.
const noValue = -1

// open takes an offset from a function's record, where 0 means that the function has no such table.
func (v *pcValueTable) open(t *Table, offset uint64) {
	*v = pcValueTable{table: t, runs: v.runs[:0], run: run{value: noValue}}
	if offset != 0 {
		v.rest = t.cursorAt(t.pcValues + offset)
	}
}

// decodeRun returns false at the end of the table, which is a change of 0 in any pair but the first.
func (v *pcValueTable) decodeRun() bool {
	if v.rest.Left() == 0 {
		return false
	}
	start := v.rest.Pos()
	change, length := uint32(v.rest.ULEB()), uint64(uint32(v.rest.ULEB()))
	const longestPair = 10
	if change == 0 && v.steps > 0 || v.rest.Err() != nil || v.rest.Pos()-start > longestPair {
		v.table.file.Env.Meter.Spend(int(v.rest.Pos() - start))
		v.rest = cursor.Cursor{}
		return false
	}
	v.steps++
	v.table.file.Env.Meter.SpendStep(v.steps)
	v.run = run{v.end + length*v.table.quantum, v.value + int32(-(change&1)^(change>>1))} // the change is zigzag-encoded
	v.runs = append(v.runs, v.run)
	return true
}

func (v *pcValueTable) at(offset uint64) int32 {
	for v.end <= offset {
		if !v.decodeRun() {
			return noValue
		}
	}
	return v.runs[sort.Search(len(v.runs), func(i int) bool { return v.runs[i].end > offset })].value
}
