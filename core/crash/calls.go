package crash

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/symbolize"
)

// A tail call leaves no frame. DWARF's call sites (DWARF 5, section 3.4) say whom each call was meant for,
// so the functions that were passed through can be named where every possible path has them.

// function is a function that has debug information.
type function struct {
	module *Module
	die    dwarf.DIE
	// entry and the addresses of the sites are as the file has them.
	entry uint64
	sites map[uint64]dwarf.DIE
	// tailCalls has the sites of its tail calls, and allTailCalls says that there are no others.
	tailCalls    []callSite
	allTailCalls bool
}

type callSite struct {
	in            *function
	die           dwarf.DIE
	returnAddress uint64
}

type placeKey struct {
	module  *Module
	address uint64
}

// callSites reads each function's call sites once.
type callSites struct {
	places    map[placeKey]*function
	functions map[dwarf.DIE]*function
	// between has the tail calls that lie between a return address and the function that it was found in.
	between map[[2]placeKey][]callSite
}

func newCallSites() callSites {
	return callSites{map[placeKey]*function{}, map[dwarf.DIE]*function{}, map[[2]placeKey][]callSite{}}
}

// scopesAt returns the function at an address, after the calls that are inlined into it there.
func scopesAt(m *Module, address uint64) []symbolize.Frame {
	scopes, _ := m.File.Symbolizer().Frames(nil, address) // damage is reported where the frames are shown
	if len(scopes) == 0 || !scopes[0].Function.Valid() {
		return nil
	}
	return scopes
}

// functionAt returns nil where there is no debug information.
func (c *callSites) functionAt(m *Module, address uint64) *function {
	f, ok := c.places[placeKey{m, address}]
	if ok {
		return f
	}
	if scopes := scopesAt(m, address); scopes != nil {
		die := scopes[len(scopes)-1].Function
		if c.functions[die] == nil {
			entry, _ := entryOf(die)
			c.functions[die] = &function{module: m, die: die, entry: entry}
		}
		f = c.functions[die]
	}
	c.places[placeKey{m, address}] = f
	return f
}

// entryOf relies on compilers listing a function's hot part first.
func entryOf(d dwarf.DIE) (uint64, bool) {
	ranges, _ := d.Ranges(nil)
	if len(ranges) == 0 || ranges[0].Dead {
		return 0, false
	}
	return ranges[0].Low, true
}

func (f *function) readSites() {
	if f.sites != nil {
		return
	}
	f.sites = map[uint64]dwarf.DIE{}
	f.allTailCalls = slices.ContainsFunc([]dwarf.Attr{
		dwarf.AttrCallAllCalls, dwarf.AttrCallAllTailCalls, dwarf.AttrGNUAllCallSites, dwarf.AttrGNUAllTailCallSites,
	}, f.die.Flag)
	for w := f.die.Walk(); w.Next(); {
		if w.Depth > 0 && w.Tag == dwarf.TagSubprogram {
			w.SkipChildren()
		} else if w.Tag == dwarf.TagCallSite || w.Tag == dwarf.TagGNUCallSite {
			f.addSite(w.DIE)
		}
	}
}

func (f *function) addSite(d dwarf.DIE) {
	value, ok := findEither(d, dwarf.AttrCallReturnPC, dwarf.AttrLowPC)
	address, err := d.Unit.Address(value)
	switch isTail := d.Flag(dwarf.AttrCallTailCall) || d.Flag(dwarf.AttrGNUTailCall); {
	case !ok || err != nil:
		f.allTailCalls = f.allTailCalls && !isTail
	case isTail:
		f.sites[address], f.tailCalls = d, append(f.tailCalls, callSite{f, d, address})
	default:
		f.sites[address] = d
	}
}

// findEither returns an attribute of DWARF 5, or else the one that gcc used before.
func findEither(d dwarf.DIE, standard, gnu dwarf.Attr) (dwarf.Value, bool) {
	if v, ok := d.Find(standard); ok {
		return v, true
	}
	return d.Find(gnu)
}

// siteOf returns the call that a frame is in.
func (c *callSites) siteOf(f *Frame) (callSite, bool) {
	if !f.IsPlaced || !f.IsReturn {
		return callSite{}, false
	}
	caller := c.functionAt(f.Module, f.Place())
	if caller == nil {
		return callSite{}, false
	}
	caller.readSites()
	die, ok := caller.sites[f.FileAddress]
	return callSite{caller, die, f.FileAddress}, ok
}

// target returns the function that a site calls, or nil if that is not known.
// One that is only declared is looked for in the site's module, and then in that of the function which was reached.
func (c *callSites) target(site callSite, reached *function) *function {
	value, ok := findEither(site.die, dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin)
	origin, err := site.die.Unit.Reference(value)
	if !ok || err != nil {
		return nil
	} else if entry, ok := entryOf(origin); ok {
		return c.functionAt(site.in.module, entry)
	} else if !origin.Flag(dwarf.AttrDeclaration) {
		return nil
	}
	name := cmp.Or(origin.LinkageName(), origin.Name())
	if reached.die.Flag(dwarf.AttrExternal) && name == cmp.Or(reached.die.LinkageName(), reached.die.Name()) {
		return reached
	}
	for _, m := range [...]*Module{site.in.module, reached.module} {
		switch symbols := m.File.DebugHolder().SymbolsNamed(name); {
		case m == reached.module && slices.ContainsFunc(symbols, func(s program.NamedSymbol) bool { return s.Address == reached.entry }):
			return reached
		case len(symbols) == 1:
			return c.functionAt(m, symbols[0].Address)
		case len(symbols) > 1:
			return nil
		}
	}
	return nil
}

// maxTailSteps bounds the search among functions that tail-call each other.
const maxTailSteps = 4096

// tailPaths returns every path of tail calls from one function to another. It fails if any tail call on the way has an unknown target.
func (c *callSites) tailPaths(from, to *function) (paths [][]callSite, isComplete bool) {
	var path []callSite
	steps := 0
	var search func(f *function) bool
	search = func(f *function) bool {
		if f.readSites(); !f.allTailCalls {
			return false
		}
		for _, site := range f.tailCalls {
			if slices.Contains(path, site) {
				continue
			}
			next := c.target(site, to)
			if steps++; next == nil || steps > maxTailSteps {
				return false
			}
			if path = append(path, site); next == to {
				paths = append(paths, slices.Clone(path))
			} else if !search(next) {
				return false
			}
			path = path[:len(path)-1]
		}
		return true
	}
	isComplete = search(from)
	return paths, isComplete
}

// tailCallsBetween returns the tail calls with which all paths from a caller to a callee start or end, outermost first.
func (c *callSites) tailCallsBetween(caller, callee *Frame) []callSite {
	site, ok := c.siteOf(caller)
	if !ok {
		return nil
	}
	reached := c.functionAt(callee.Module, callee.Place())
	if reached == nil {
		return nil
	}
	first := c.target(site, reached)
	if first == nil || first == reached {
		return nil
	}
	paths, isComplete := c.tailPaths(first, reached)
	if !isComplete || len(paths) == 0 {
		return nil
	}
	one := paths[0]
	start, end := len(one), len(one)
	for _, path := range paths[1:] {
		start, end = min(start, len(path)), min(end, len(path))
		for !slices.Equal(one[:start], path[:start]) {
			start--
		}
		for !slices.Equal(one[len(one)-end:], path[len(path)-end:]) {
			end--
		}
	}
	return slices.Concat(one[:start], one[max(start, len(one)-end):])
}

// withTailCalls adds a frame for each function that is known to have been left by a tail call.
func (c *callSites) withTailCalls(frames []Frame) []Frame {
	all := make([]Frame, 0, len(frames))
	for i := range frames {
		caller := &frames[i]
		if i > 0 && caller.Method == FromCFI && caller.IsPlaced && frames[i-1].IsPlaced {
			callee := &frames[i-1]
			key := [2]placeKey{{caller.Module, caller.FileAddress}, {callee.Module, callee.Place()}}
			sites, ok := c.between[key]
			if !ok {
				sites = c.tailCallsBetween(caller, callee)
				c.between[key] = sites
			}
			for _, site := range slices.Backward(sites) {
				m := site.in.module
				all = append(all, Frame{
					Address: site.returnAddress + m.bias, Module: m, FileAddress: site.returnAddress,
					IsPlaced: true, IsReturn: true, Method: FromTailCall,
				})
			}
		}
		all = append(all, *caller)
	}
	return all
}
