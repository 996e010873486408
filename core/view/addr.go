package view

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/symbolize"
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
	Frames []SourceFrame `json:"frames"`
}

// SourceFrame is a function, and the place in the source that it has reached.
type SourceFrame struct {
	Function string `json:"function,omitempty"`
	symbolize.Position
	// Inlined means that the function was inlined into that of the next frame.
	Inlined bool `json:"inlined,omitempty"`
}

const addressesPerJob = 128

// maxOthers keeps an answer short: thousands of empty functions may be folded into one.
const maxOthers = 8

var errOnlyGoTable = errors.New("without DWARF, inlined calls are not shown: a line may be that of a function inlined into the one named")

// Addr finds the symbols, lines and inlined calls at addresses. It visits them
// in rising order, so that each unit is searched while it is in the processor's cache.
func Addr(p *program.Program, request *AddrRequest) (_ *Addresses, err error) {
	defer work.Catch(&err)()
	reply := &Addresses{Rows: make([]AddressInfo, len(request.Addresses))}
	addresses, order := make([]uint64, 0, len(reply.Rows)), make([]uint32, 0, len(reply.Rows))
	for i, query := range request.Addresses {
		reply.Rows[i] = AddressInfo{Query: query, Frames: []SourceFrame{}}
		if address, err := parseQuery(p, query, &reply.Problems); err != nil {
			reply.Rows[i].Error = err.Error()
		} else {
			addresses, order = append(addresses, address), append(order, uint32(i))
		}
	}
	radix.Sort(addresses, order)
	damage := make([]error, len(order))
	var demangled sync.Map
	p.Env.Together("", func() {
		if !p.DWARF().Unrelocated {
			p.Symbolizer().Prepare(addresses, p.Env)
		}
	}, func() { // the symbols need no DWARF, whose reading starts on one thread
		if p.DWARF().Holder.ELF.SymbolIndex(); !request.Demangle {
			return
		}
		l := locator{p: p, debug: p.DWARF(), Naming: request.Naming, demangled: &demangled}
		for _, address := range addresses {
			l.spell(l.symbol(address).Name)
		}
	})
	p.Env.Each("", (len(order)+addressesPerJob-1)/addressesPerJob, func(_, job int) {
		l := locator{p: p, debug: p.DWARF(), symbolizer: p.Symbolizer(), Naming: request.Naming, demangled: &demangled}
		for i := job * addressesPerJob; i < min((job+1)*addressesPerJob, len(order)); i++ {
			damage[i] = l.locate(&reply.Rows[order[i]], addresses[i])
		}
	})
	noteHeaders(&reply.Problems, p.ELF)
	if len(p.DWARF().Units()) > 0 || p.GoTable() == nil {
		noteDebug(&reply.Problems, p.DWARF())
	} else {
		reply.Note(cmp.Or(p.GoTable().Damage, errOnlyGoTable))
	}
	reply.Note(damage...)
	return reply, nil
}

// locator answers on one thread.
type locator struct {
	p          *program.Program
	debug      *program.Debug
	symbolizer *symbolize.Index
	Naming
	frames []symbolize.Frame
	// others has the other names of the last symbol that was found, which starts at entry.
	others []string
	entry  uint64
	// demangled is shared: one name takes as long as ten addresses, and inlined functions recur in every unit.
	demangled *sync.Map
}

func (l *locator) spell(name string) string {
	if !l.Demangle || !strings.HasPrefix(name, "_") {
		return name
	}
	spelt, ok := l.demangled.Load(name)
	if !ok {
		spelt, _ = l.demangled.LoadOrStore(name, elf.Demangle(name))
	}
	return spelt.(string)
}

func (l *locator) locate(info *AddressInfo, address uint64) (damage error) {
	file := l.p.ELF
	info.Address = new(file.Address(address))
	section := file.SectionAt(address)
	if section == nil {
		return nil
	}
	info.Section = section.Label
	at := l.symbol(address)
	symbol, spelt := at.Name, l.spell(at.Name)
	if symbol != "" {
		info.Symbol = elf.Location{Name: spelt, Offset: at.Offset}.String()
	}
	for _, other := range l.others[:min(len(l.others), maxOthers)] {
		info.Others, info.OtherCount = append(info.Others, l.spell(other)), len(l.others)
	}
	if !section.IsCode() {
		return nil
	} else if l.debug.Unrelocated && l.p.CodeSections() > 1 && len(l.debug.Units()) > 0 {
		l.frames = nil
		damage = fmt.Errorf("the DWARF has no relocations, so it does not say which of the %d code sections a line is in",
			l.p.CodeSections())
	} else {
		l.frames, damage = l.symbolizer.Frames(l.frames[:0], l.debug.FromFlat(address))
	}
	info.Frames = make([]SourceFrame, 0, max(len(l.frames), 1))
	for i, frame := range l.frames {
		inlined := i < len(l.frames)-1
		info.Frames = append(info.Frames, SourceFrame{l.name(frame.Function, inlined, symbol), frame.Position, inlined})
	}
	if len(info.Frames) == 0 && symbol != "" {
		position, _ := l.p.GoTable().Position(address)
		info.Frames = append(info.Frames, SourceFrame{Function: spelt, Position: position})
	}
	return damage
}

// symbol also notes the function's other names.
func (l *locator) symbol(address uint64) elf.Location {
	index, cover, ok := l.p.SymbolCover(address)
	if !ok {
		name, offset := l.p.SymbolAt(address)
		l.others = nil
		return elf.Location{Name: name, Offset: offset}
	}
	if l.others == nil || l.entry != cover.Addr {
		l.others, l.entry = index.OtherNames(cover), cover.Addr
	}
	return elf.Location{Name: index.Table.NameAt(cover.Index), Offset: int64(address - cover.Addr)}
}

// name prefers a linkage name, which has the scopes. gcc gives none to a C++
// function with internal linkage, but its symbol is still mangled.
func (l *locator) name(function dwarf.DIE, inlined bool, symbol string) string {
	if !function.Valid() {
		return l.spell(symbol)
	} else if linkage := function.LinkageName(); linkage != "" {
		return l.spell(linkage)
	} else if name := function.Name(); inlined || name != "" && !strings.HasPrefix(symbol, "_Z") {
		return name
	}
	return l.spell(symbol)
}
