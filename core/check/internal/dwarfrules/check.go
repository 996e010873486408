// Package dwarfrules validates DWARF. A first pass over each unit marks where its DIEs
// start and checks its line table. A second, over pieces of units, can then
// judge every attribute at once, wherever its references lead.
package dwarfrules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/check/internal/divide"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/internal/typegraph"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

const family = "dwarf"

// checker is what all threads share.
type checker struct {
	debug *program.Debug
	// elf holds the debug sections and the symbols.
	elf   *elf.File
	env   work.Env
	files map[*dwarf.File]*file
	units []*unit
	// hasLostUnits and lacksCompanion say that something is unknown, for a reason that has its own finding.
	hasLostUnits, lacksCompanion bool
	// hasUnknownValues says that we cannot expand or relocate some section, so that any finding could be our own fault.
	hasUnknownValues bool

	comparesAddresses bool
	executable        rangeSet
	codeAtZero        bool
	// leavesAddends says that the linker may have resolved references to discarded sections to their addends.
	leavesAddends bool
	symbolsByName func() map[string]namedSymbol
	decoder       isa.Architecture
	typeSource    *typegraph.Source
	memory        func(address uint64) []byte
}

// file is what is known of the main file or of a companion.
type file struct {
	units []unit
	// strLimit is just past the last terminator of .debug_str, so any lower offset is a whole string.
	strLimit uint64
}

func (c *checker) state(u *dwarf.Unit) *unit { return &c.files[u.File].units[u.Index] }

// Check runs the dwarf family.
func Check(p *program.Program, out *finding.Collector) {
	// If the meter runs out, all findings are dropped: which of them had been made by then depends on the threads.
	var found finding.Collector
	switch err := work.Guard(func() error { examine(p, &found); return nil }); {
	case errors.Is(err, work.ErrTooCostly):
		p.Env.Meter.Renew()
		out.Addf(tooCostly, "", dwarf.Info.String(), "%v", err)
	case err != nil:
		work.Abort(err)
	default:
		out.Merge(&found)
	}
}

func examine(p *program.Program, out *finding.Collector) {
	d := p.DWARF()
	c := &checker{debug: d, elf: d.Holder.ELF, env: p.Env, files: map[*dwarf.File]*file{}, memory: p.ELF.Memory, decoder: p.Architecture(),
		typeSource: typegraph.FromDWARF(p.ABI().PointerSize, p.Env.Meter)}
	c.symbolsByName = work.Once(c.indexSymbolNames)
	c.env.Budget = p.Env.Budget.Share()
	defer c.env.Budget.Close()

	d.Prefetch(dwarf.Info, dwarf.Types, dwarf.Str, dwarf.LocLists, dwarf.Loc, dwarf.Line, dwarf.RngLists, dwarf.Ranges, dwarf.Names,
		dwarf.Abbrevs)
	c.checkCompanions(out)
	c.addFile(d.File, out)
	for _, u := range d.AllUnits() {
		c.addFile(u.File, out)
		c.units = append(c.units, c.state(u))
	}
	if len(c.units) == 0 || c.hasUnknownValues {
		return
	}
	if c.checkRelocations(out) {
		out.Examined(family, "only the relocations and the first names, since the rest cannot be read correctly without them")
		return
	}
	c.mapCode(out)
	tables := c.checkUnits(out)
	c.checkNames(out)
	c.checkEntries(p, out)
	c.checkAranges(out)
	c.noteCoverage(tables, out)
}

func (c *checker) addFile(f *dwarf.File, out *finding.Collector) {
	if c.files[f] != nil {
		return
	}
	state := &file{units: make([]unit, len(f.Units())), strLimit: uint64(bytes.LastIndexByte(f.Data(dwarf.Str), 0) + 1)}
	c.files[f] = state
	for i, u := range f.Units() {
		state.units[i].Unit = u
	}
	c.checkSections(f, out)
	for _, err := range f.HeaderErrors() {
		c.hasLostUnits = true
		rule := orUnknown(unitHeader, err)
		// Microchip's 16-bit machines follow each byte of DWARF with a 0.
		if c.hasUnknownValues || len(f.Units()) == 0 && !c.elf.IsFamiliar() {
			rule = unknownExtension
		}
		reportDamage(out, rule, f, dwarf.Info, err)
	}
	if f.Split {
		checkPackage(f, dwarf.CUIndex, out)
		checkPackage(f, dwarf.TUIndex, out)
	}
}

func (c *checker) mapCode(out *finding.Collector) {
	var sections []dwarf.Range
	for _, s := range c.elf.Loaded() {
		if s.IsCode() {
			sections = append(sections, dwarf.Range{Low: s.Addr, High: s.End()})
		}
	}
	sections = sortLive(sections)
	if c.debug.Unrelocated && len(sections) > 1 {
		out.Addf(bareAddresses, "", ".debug_info", "the object has %d code sections, and no debug relocations", len(sections))
	}
	c.executable = dwarf.Merged(sections)
	c.comparesAddresses = !c.debug.Unrelocated && !c.debug.Split && c.elf.IsFamiliar()
	c.codeAtZero = len(c.executable) > 0 && c.executable[0].Low == 0
	c.leavesAddends = c.elf.Section(".note.gnu.gold-version") != nil
}

// checkUnits is the first pass. Line tables are jobs of their own, which keeps a second thread busy beside one huge unit.
func (c *checker) checkUnits(out *finding.Collector) (lineTables int) {
	c.env.Each("reading units", len(c.units), func(_, i int) { c.summarise(c.units[i]) })
	tables := c.assignLineTables(out)
	c.findFirstUsers()
	out.Each(c.env, "checking units and lines", 1+len(c.units)+len(tables), func(_, job int, out *finding.Collector) {
		switch job--; {
		case job < 0:
			c.elf.SymbolIndex()
		case job < len(c.units):
			c.checkUnit(reporter{c.units[job], out})
		default:
			c.checkLineTable(tables[job-len(c.units)], out)
		}
	})
	return len(tables)
}

// findFirstUsers chooses, for each table that several units share, the one unit that checks it.
func (c *checker) findFirstUsers() {
	type stringTable struct {
		file  *dwarf.File
		start uint64
	}
	seenAbbrevs, seenStrings := map[*dwarf.AbbrevTable]bool{}, map[stringTable]*unit{}
	for _, u := range c.units {
		u.checksAbbrevs, seenAbbrevs[u.Abbrevs()] = !seenAbbrevs[u.Abbrevs()], true
		for start := range u.StringOffsets() {
			key := stringTable{u.File, start}
			seenStrings[key] = cmp.Or(seenStrings[key], u)
			u.strings = seenStrings[key]
			break
		}
	}
}

func (c *checker) checkUnit(r reporter) {
	if r.checksAbbrevs {
		r.checkAbbreviations()
	}
	if r.strings == r.unit {
		r.checkStringOffsets(c.files[r.File].strLimit)
	}
	// Small machines such as AVR have 16-bit addresses in 32-bit files.
	if size := int(r.AddressSize); size != c.elf.WordSize && size != 2 && c.elf.IsFamiliar() {
		r.at(unitHeader, r.Offset, "the unit's address size is %d, but the ELF file's is %d", size, c.elf.WordSize)
	}
	r.starts, r.data, r.abbrevs = r.newBitset(c.env.Budget), r.File.Data(r.Section), r.Abbrevs().List
	r.survey()
	r.checkRoot()
}

// functionRange is a function's claim, in a form that can pass between instances.
type functionRange struct {
	dwarf.Range
	DIE dwarf.DIEOffset
}

// checkEntries is the second pass.
func (c *checker) checkEntries(p *program.Program, out *finding.Collector) {
	var pieces []piece
	for _, u := range c.units {
		pieces = append(pieces, u.pieces...)
	}
	inspectors := make([]*inspector, c.env.Workers())
	found := divide.Each(p, out, "checking DIEs", len(pieces), func(worker, i int, out *finding.Collector) (ranges []functionRange) {
		if inspectors[worker] == nil {
			inspectors[worker] = &inspector{checker: c, shapes: newShapeCache(c.countDIEs()), types: c.typeSource.NewGraph()}
		}
		for _, function := range inspectors[worker].inspect(pieces[i], out) {
			ranges = append(ranges, functionRange{function.Range, function.die.Offset})
		}
		return ranges
	})
	functions := make([][]claim, len(pieces))
	for i, ranges := range found {
		for _, r := range ranges {
			die, _ := pieces[i].unit.DIEAt(r.DIE) // it has been read before
			functions[i] = append(functions[i], claim{r.Range, die})
		}
	}
	c.checkFunctionOverlap(functions, out)
}

func (c *checker) countDIEs() (dies int) {
	for _, u := range c.units {
		dies += u.dies
	}
	return dies
}

func (c *checker) noteCoverage(lineTables int, out *finding.Collector) {
	what := fmt.Sprintf("%s, %s and %s", finding.Count(len(c.units), "unit"), finding.Count(c.countDIEs(), "DIE"),
		finding.Count(lineTables, "line table"))
	if c.elf.IsDebugFile() && c.memory(c.debug.FirstCode) == nil {
		what += ", without the code"
	}
	out.Examined(family, what)
	if len(c.files) > 1 {
		out.Examined(family, fmt.Sprintf("%d companion files", len(c.files)-1))
	}
}

// orUnknown chooses the rule for a reader's error, which may be about a vendor's extension and not about damage.
func orUnknown(rule *finding.Rule, err error) *finding.Rule {
	if errors.Is(err, errors.ErrUnsupported) {
		return unknownExtension
	}
	return rule
}

func faultIn(out *finding.Collector, rule *finding.Rule, f *dwarf.File, s dwarf.Section, offset uint64, format string, args ...any) {
	out.Add(rule, "", func() finding.Place { return place(f, s, offset, fmt.Sprintf(format, args...)) })
}

// reportDamage reports a reader's error at the place that the error names.
func reportDamage(out *finding.Collector, rule *finding.Rule, f *dwarf.File, s dwarf.Section, err error) {
	damage := &cursor.Error{Reason: err.Error()}
	if errors.As(err, &damage) && damage.Section == f.SectionName(dwarf.Types) {
		s = dwarf.Types
	}
	faultIn(out, rule, f, s, damage.Offset, "%s", damage.Reason)
}
