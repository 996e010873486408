package view

import (
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// AddrRequest asks what is at some addresses.
type AddrRequest struct {
	Addresses []string `json:"addresses" arg:"" optional:"" name:"address" sep:"none" help:"A hexadecimal address, SECTION+OFFSET or SYMBOL+OFFSET. Without any, they are read from standard input."`
	Naming
}

// Addresses has one answer for each address of the request, in its order.
type Addresses struct {
	Rows []AddressInfo `json:"rows"`
	Problems
}

// Failed reports whether some address could not be understood.
func (a *Addresses) Failed() bool {
	for i := range a.Rows {
		if a.Rows[i].Error != "" {
			return true
		}
	}
	return false
}

// AddressInfo is what is at one address.
type AddressInfo struct {
	// Query is the address as it was typed, and Error why it means no address.
	Query string `json:"query"`
	Error string `json:"error,omitempty"`

	Address *elf.Address `json:"address,omitempty"`
	// Section is empty where nothing is loaded.
	Section string `json:"section,omitempty"`
	// Symbol is the function or object in the symbol table, as in "main+0x10".
	Symbol string `json:"symbol,omitempty"`
	// Others names the first few other functions that have this very code: aliases, or functions that the linker has folded.
	// The address may then belong to any of them. OtherCount counts them all.
	Others     []string `json:"others,omitempty"`
	OtherCount int      `json:"otherCount,omitempty"`
	// Frames starts with the innermost inlined function. Without DWARF it has the function's symbol alone.
	Frames []program.SourceFrame `json:"frames"`
}

// Addr finds the symbols, lines and inlined calls at addresses.
func Addr(p *program.Program, request *AddrRequest) (_ *Addresses, err error) {
	defer work.Catch(&err)()
	reply := &Addresses{Rows: make([]AddressInfo, len(request.Addresses))}
	addresses, order := make([]uint64, 0, len(reply.Rows)), make([]uint32, 0, len(reply.Rows))
	for i, query := range request.Addresses {
		reply.Rows[i] = AddressInfo{Query: query, Frames: []program.SourceFrame{}}
		if address, err := p.ParseQuery(query, reply.Note); err != nil {
			reply.Rows[i].Error = err.Error()
		} else {
			addresses, order = append(addresses, address), append(order, uint32(i))
		}
	}
	radix.Sort(addresses, order)
	damage := make([]error, len(order))
	p.LocateAll(addresses, request.Demangle, func(i int, at program.Location) {
		reply.Rows[order[i]].fill(p.ELF.Address(addresses[i]), &at)
		damage[i] = at.Damage
	})
	noteHeaders(&reply.Problems, p.ELF)
	if len(p.DWARF().Units()) > 0 || p.GoTable() == nil {
		noteDebug(&reply.Problems, p.DWARF())
	} else {
		reply.Note(p.GoTable().Damage)
	}
	reply.Note(damage...)
	return reply, nil
}

func (info *AddressInfo) fill(address elf.Address, at *program.Location) {
	info.Address, info.Others, info.OtherCount = &address, at.Others, at.OtherCount
	if at.Section != nil {
		info.Section = at.Section.Label
	}
	if at.Symbol.Name != "" {
		info.Symbol = at.Symbol.String()
	}
	if at.Frames != nil {
		info.Frames = at.Frames
	}
}
