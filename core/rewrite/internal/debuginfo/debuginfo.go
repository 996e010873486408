// Package debuginfo makes a file's DWARF follow its functions to their new code.
//
// No DIE changes its offset or its size, so all that refers to DIEs, or that holds no address of code, is kept as it
// is. DIEs are patched in a copy of their section; line tables, lists and tables of addresses are written again.
package debuginfo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/work"
)

// Result says what becomes of the input's sections. Any that it does not name is still right.
type Result struct {
	// Replaced has the pieces of each section's new contents, as they are stored: what was compressed is so again.
	Replaced map[*elf.Section][][]byte
	Dropped  []*elf.Section
	Added    []Section
	// Notes say what was dropped, and why.
	Notes []string
}

// Section is one that the input lacks.
type Section struct {
	Name   string
	Pieces [][]byte
}

// Describes reports whether a file has DWARF of its own, so that Update will ask for the pieces of its functions.
func Describes(p *program.Program) bool { return len(p.DebugSections(dwarf.Info.String())) > 0 }

// update is the state of one Update.
type update struct {
	Result
	program *program.Program
	// holder has the sections: it is the program, or its separate debug file.
	holder *program.Program
	env    work.Env
	file   *dwarf.File
	moves  addressMap
	units  []*unit
	// lineOffsets leads from each old line table to the new one.
	lineOffsets map[dwarf.LineOffset]uint64
	// made has the new sections, by their plain names.
	made map[string]*contents
}

type contents struct {
	pieces [][]byte
	size   uint64
}

// Update returns the debug sections for a program in which some functions have moved, with a new .debug_frame unless that is nil.
// holder is the program, or its separate debug file. The sections are charged to the budget of env.
// DWARF that cannot be read is dropped, with its damage in a note: it would be wrong.
func Update(p, holder *program.Program, moves *place.Map, debugFrame []byte, env work.Env) *Result {
	u := &update{program: p, holder: holder, env: env, made: map[string]*contents{}}
	isDWARF := func(s *elf.Section) bool {
		return s.IsDebug() && !named(framesName, ".debug_gdb_scripts")(s) || named(gdbIndexName, ".gnu_debugaltlink")(s)
	}
	if !Describes(holder) {
		u.drop("without .debug_info nothing can update it", isDWARF)
	} else if err := u.run(moves.Order); err != nil {
		u.Result, u.made = Result{}, map[string]*contents{}
		u.drop("the debug information cannot be updated: "+err.Error(), isDWARF)
	}
	u.drop("its symbols describe the old code", named(".gnu_debugdata"))
	if debugFrame != nil {
		u.add(framesName, debugFrame)
	}
	u.store()
	return &u.Result
}

func (u *update) run(bodies []*place.Function) error {
	u.file, u.moves = u.program.DWARF().File, newAddressMap(u.program.Code(), bodies, u.env)
	for _, step := range [...]func() error{
		u.admit, u.updateLines, u.updateUnits, u.updateAddresses, u.updateAbbrevs, u.updateAranges, u.updateMacros, u.updateGDBIndex,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	u.reportLosses()
	return nil
}

// admit reads the sections, which decompresses them, and fails if any is damaged.
func (u *update) admit() error {
	kinds := [...]dwarf.Section{
		dwarf.Info, dwarf.LocLists, dwarf.Loc, dwarf.Line, dwarf.Types,
		dwarf.RngLists, dwarf.Ranges, dwarf.Abbrevs, dwarf.Addr, dwarf.Aranges,
	}
	var damage [len(kinds)]error
	u.env.Each("", len(kinds), func(_, i int) {
		if sections := u.holder.DebugSections(kinds[i].String()); len(sections) > 1 {
			damage[i] = fmt.Errorf("there are %d sections named %v", len(sections), kinds[i])
		} else if len(sections) == 1 {
			_, damage[i] = sections[0].Data()
		}
	})
	if over := (*work.OverBudget)(nil); errors.As(errors.Join(damage[:]...), &over) {
		work.Abort(over)
	}
	return cmp.Or(append(damage[:], u.file.HeaderErrors()...)...)
}

// add appends to a new section, and returns the offset at which it does.
func (u *update) add(name string, pieces ...[]byte) uint64 {
	c := u.made[name]
	if c == nil {
		c = &contents{}
		u.made[name] = c
	}
	start := c.size
	for _, piece := range pieces {
		c.pieces, c.size = append(c.pieces, piece), c.size+uint64(len(piece))
	}
	return start
}

// copyOf starts a new section as a copy of the old one, to be patched.
func (u *update) copyOf(name string) []byte {
	old := u.file.Load(name)
	u.env.Budget.Need("the new "+name, uint64(len(old)))
	data := slices.Clone(old)
	u.add(name, data)
	return data
}

// largestFirst orders jobs so that no thread is left with a long one at the end, and scratch space grows once.
func largestFirst(n int, size func(int) uint64) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(x, y int) int { return cmp.Compare(size(y), size(x)) })
	return order
}

func (u *update) updateUnits() error {
	copies := [...][]byte{dwarf.Info: u.copyOf(dwarf.Info.String()), dwarf.Types: u.copyOf(dwarf.Types.String())}
	for _, old := range u.file.Units() {
		u.units = append(u.units, &unit{Unit: old, copy: copies[old.Section]})
	}
	patchers := make([]patcher, u.env.Workers())
	order := largestFirst(len(u.units), func(i int) uint64 { return uint64(u.units[i].End - u.units[i].Offset) })
	u.env.Each("updating debug information", len(u.units), func(worker, job int) {
		p := &patchers[worker]
		p.update, p.addressMap = u, u.moves
		p.patch(u.units[order[job]])
	})
	// A split unit of version 4 has its range lists here, where only its own file can find them.
	if slices.ContainsFunc(u.units, func(unit *unit) bool { return unit.Version < 5 && unit.IsSkeleton() && !unit.isCut }) {
		u.add(dwarf.Ranges.String(), u.file.Data(dwarf.Ranges))
	}
	for _, unit := range u.units {
		if unit.err != nil {
			return unit.err
		}
		for _, l := range [...]*lists{&unit.ranges, &unit.locations} {
			l.start = u.add(l.section.String(), l.head, l.body) + uint64(len(l.head))
		}
	}
	return nil
}

func (u *update) reportLosses() {
	cut, lost := 0, 0
	for _, unit := range u.units {
		if lost += unit.lostPoints; unit.isCut {
			cut++
		}
	}
	if cut > 0 {
		u.Notes = append(u.Notes, fmt.Sprintf("units that lost the link to their split DWARF files, which describe the old code: %d. "+
			"They keep their lines, and lose their variables, types and inlined calls; to keep those, compile without -gsplit-dwarf", cut))
		u.drop("it indexes split DWARF files",
			named(gdbIndexName, ".debug_names", ".debug_gnu_pubnames", ".debug_gnu_pubtypes", ".debug_pubnames", ".debug_pubtypes"))
	}
	if lost > 0 {
		u.Notes = append(u.Notes,
			fmt.Sprintf("labels and call sites that lost their address, since .debug_addr has no entry to spare for them: %d", lost))
	}
}

// plainName is a section's name, whichever way it is compressed.
func plainName(s *elf.Section) string { return strings.Replace(s.Name, ".zdebug", ".debug", 1) }

func named(names ...string) func(*elf.Section) bool {
	return func(s *elf.Section) bool { return slices.Contains(names, plainName(s)) }
}

// sections returns those that are not loaded, nor dropped already, and pass a test.
func (u *update) sections(test func(*elf.Section) bool) (found []*elf.Section) {
	for i := range u.holder.ELF.Sections {
		if s := &u.holder.ELF.Sections[i]; !s.IsLoaded() && test(s) && !slices.Contains(u.Dropped, s) {
			found = append(found, s)
		}
	}
	return found
}

func (u *update) drop(reason string, test func(*elf.Section) bool) {
	var names []string
	for _, s := range u.sections(test) {
		u.Dropped, names = append(u.Dropped, s), append(names, s.Name)
	}
	if len(names) > 0 {
		u.Notes = append(u.Notes, fmt.Sprintf("dropped %s: %s", strings.Join(names, " "), reason))
	}
}

// store hands over the new sections. One that the input lacks, as it may .debug_ranges, is added.
func (u *update) store() {
	u.Replaced = map[*elf.Section][][]byte{}
	for _, s := range u.sections(func(s *elf.Section) bool { return s.HasBytes() && u.made[plainName(s)] != nil }) {
		pieces := u.made[plainName(s)].pieces
		if delete(u.made, plainName(s)); s.IsCompressed() {
			pieces = s.Compress(pieces, u.env)
		}
		u.Replaced[s] = pieces
	}
	for _, kind := range [...]dwarf.Section{dwarf.Ranges, dwarf.RngLists} {
		if c := u.made[kind.String()]; c != nil && c.size > 0 {
			u.Added = append(u.Added, Section{kind.String(), c.pieces})
		}
	}
}
