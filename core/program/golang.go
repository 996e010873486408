package program

import (
	"bytes"
	"debug/gosym"
	"errors"
	"fmt"
	"sync"

	"github.com/elfwright/elfwright/core/internal/pclntab"
	"github.com/elfwright/elfwright/core/symbolize"
	"github.com/elfwright/elfwright/core/work"
)

// GoTable is the table of functions and lines that a Go program keeps even when it is stripped.
type GoTable struct {
	// Damage says why the table has no functions.
	Damage error

	table gosym.Table
	// mu guards the cache of file names that the table fills as lines are looked up.
	mu sync.Mutex
}

// GoTable returns nil unless the file is a Go program.
func (p *Program) GoTable() *GoTable { return once(p, p.readGoTable) }

// A function takes at least goEntrySize bytes of a table, and goFunctionFootprint of memory beside its name.
const goEntrySize, goFunctionFootprint = 8, 256

func (p *Program) readGoTable() *GoTable {
	if p.ELF.IsObject() {
		return nil
	}
	found := pclntab.Find(p.ELF, p.Relocations())
	if found == nil {
		return nil
	}
	size := uint64(len(found.Data))
	// debug/gosym allocates for the count without looking at it.
	if found.Functions > size/goEntrySize {
		return &GoTable{Damage: fmt.Errorf("the Go function table claims %d functions, and has only %d bytes", found.Functions, size)}
	}
	if limit := work.BaseAllowance + work.AllowancePerByte*size; mostNameBytes(found.Data) > limit {
		return &GoTable{Damage: fmt.Errorf("the Go function table was not read: its names could take more than the limit, %d bytes", limit)}
	}
	p.Env.Budget.Need("reading Go's function table", size+goFunctionFootprint*found.Functions)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(found.Data, found.Text))
	if err != nil || len(table.Funcs) == 0 {
		return &GoTable{Damage: errors.New("the Go function table is damaged")}
	}
	return &GoTable{table: *table}
}

// mostNameBytes bounds what debug/gosym copies beyond the allowance for each byte. A damaged table can start a name at each byte of
// one long string. Only strings that fill a whole block matter, so it looks no further into a block than its first terminator.
func mostNameBytes(data []byte) (total uint64) {
	const block = work.AllowancePerByte
	for at := 0; at < len(data); at += block {
		length := bytes.IndexByte(data[at:], 0)
		if length < 0 {
			length = len(data) - at
		}
		if length >= block {
			total, at = total+uint64(length+block)*uint64(length+block)/2, at+length/block*block
		}
	}
	return total
}

// function returns the name and the entry of the function at an address. The table may be nil.
func (t *GoTable) function(address uint64) (name string, entry uint64, ok bool) {
	if t == nil {
		return "", 0, false
	}
	if f := t.table.PCToFunc(address); f != nil {
		return f.Name, f.Entry, true
	}
	return "", 0, false
}

// Position returns the line at an address. In inlined code it is a line of the function that was inlined.
func (t *GoTable) Position(address uint64) (symbolize.Position, bool) {
	if t == nil {
		return symbolize.Position{}, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	file, line, _ := t.table.PCToLine(address)
	return symbolize.Position{File: file, Line: uint32(max(line, 0))}, line > 0
}
