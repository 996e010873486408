package program

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/pclntab"
	"github.com/elfwright/elfwright/core/symbolize"
)

// Location is what is at an address.
type Location struct {
	// Section is nil where nothing is loaded.
	Section *elf.Section
	// Symbol has no name where the symbol table has none.
	Symbol elf.Location
	// Others names the first few other functions that have this very code, and OtherCount counts them all.
	Others     []string
	OtherCount int
	// Frames starts with the innermost inlined function. Without DWARF it has the function's symbol alone.
	Frames []SourceFrame
	// Damage says why Frames may be incomplete.
	Damage error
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

// LocateAll calls found, on any thread, for the index of each flat address. They must be in rising order,
// so that each unit is searched while it is in the processor's cache.
func (p *Program) LocateAll(addresses []uint64, demangle bool, found func(i int, at Location)) {
	var demangled *sync.Map
	if demangle {
		demangled = new(sync.Map)
	}
	jobs := (len(addresses) + addressesPerJob - 1) / addressesPerJob
	p.Env.Together("", func() {
		if !p.DWARF().Unrelocated {
			p.Symbolizer().Prepare(addresses, p.Env)
		}
	}, func() { // the symbols need no DWARF, whose reading starts on one thread
		if p.DWARF().Holder.ELF.SymbolIndex(); !demangle {
			return
		}
		p.Env.Each("", jobs, func(_, job int) {
			l := locator{p: p, demangled: demangled}
			for _, address := range addresses[job*addressesPerJob : min((job+1)*addressesPerJob, len(addresses))] {
				l.spell(l.symbol(address).Name)
			}
		})
	})
	p.Env.Each("", jobs, func(_, job int) {
		l := locator{p: p, debug: p.DWARF(), symbolizer: p.Symbolizer(), demangled: demangled}
		for i := job * addressesPerJob; i < min((job+1)*addressesPerJob, len(addresses)); i++ {
			found(i, l.locate(addresses[i]))
		}
	})
}

// Locate is LocateAll for one address, with names demangled.
func (p *Program) Locate(address uint64) Location {
	l := locator{p: p, debug: p.DWARF(), symbolizer: p.Symbolizer(), demangled: new(sync.Map)}
	return l.locate(address)
}

// locator answers on one thread.
type locator struct {
	p          *Program
	debug      *Debug
	symbolizer *symbolize.Index
	frames     []symbolize.Frame
	goFrames   pclntab.FrameReader
	// others has the other names of the last symbol that was found, which starts at entry.
	others []string
	entry  uint64
	// demangled is nil if names stay mangled. Threads share it: one name takes as long as ten addresses,
	// and inlined functions recur in every unit.
	demangled *sync.Map
}

func (l *locator) locate(address uint64) (at Location) {
	if at.Section = l.p.ELF.SectionAt(address); at.Section == nil {
		return at
	}
	at.Symbol = l.symbol(address)
	symbol := at.Symbol.Name
	at.Symbol.Name, at.OtherCount = l.spell(symbol), len(l.others)
	for _, other := range l.others[:min(len(l.others), maxOthers)] {
		at.Others = append(at.Others, l.spell(other))
	}
	if !at.Section.IsCode() {
		return at
	} else if l.debug.Unrelocated && l.p.CodeSections() > 1 && len(l.debug.Units()) > 0 {
		l.frames = nil
		at.Damage = fmt.Errorf("the DWARF has no relocations, so it does not say which of the %d code sections a line is in",
			l.p.CodeSections())
	} else {
		l.frames, at.Damage = l.symbolizer.Frames(l.frames[:0], l.debug.FromFlat(address))
	}
	at.Frames = make([]SourceFrame, 0, max(len(l.frames), 1))
	for i, frame := range l.frames {
		inlined := i < len(l.frames)-1
		at.Frames = append(at.Frames, SourceFrame{l.name(frame.Function, inlined, symbol), frame.Position, inlined})
	}
	if len(at.Frames) == 0 && symbol != "" {
		l.addFramesWithoutDWARF(&at, address)
	}
	return at
}

// addFramesWithoutDWARF gives one frame with the symbol's name, unless Go's table has the address.
func (l *locator) addFramesWithoutDWARF(at *Location, address uint64) {
	frames, damage := l.goFrames.At(l.p.GoTable(), address)
	at.Damage = cmp.Or(at.Damage, damage)
	for _, f := range frames {
		at.Frames = append(at.Frames, SourceFrame{f.Function, symbolize.Position{File: f.File, Line: f.Line}, f.Inlined})
	}
	if len(frames) == 0 {
		at.Frames = append(at.Frames, SourceFrame{Function: at.Symbol.Name})
	}
}

func (l *locator) spell(name string) string {
	if l.demangled == nil || !strings.HasPrefix(name, "_") {
		return name
	}
	spelt, ok := l.demangled.Load(name)
	if !ok {
		spelt, _ = l.demangled.LoadOrStore(name, elf.Demangle(name))
	}
	return spelt.(string)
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
