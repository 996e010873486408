package view

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// DwarfRequest asks for DIEs in file order: the main file's, then those of its companions.
type DwarfRequest struct {
	DIEFilter
	Page
}

// DIEFilter chooses DIEs. Those that are chosen must meet every condition, and come with their descendants.
type DIEFilter struct {
	Name    string `json:"name,omitempty" placeholder:"NAME" help:"DIEs with this name, qualified name or linkage name."`
	Search  string `json:"search,omitempty" placeholder:"TEXT" help:"DIEs whose name or linkage name contains this."`
	Tag     string `json:"tag,omitempty" placeholder:"TAG" help:"DIEs with this tag, such as subprogram."`
	DIE     string `json:"die,omitempty" name:"die" placeholder:"OFFSET" help:"The DIE at this offset of .debug_info, or at [FILE:]SECTION+OFFSET."`
	Address string `json:"address,omitempty" placeholder:"ADDRESS" help:"The scopes that contain this address, or the variable that is at it."`
	Levels  uint   `json:"levels,omitempty" placeholder:"N" help:"Show this many levels of the tree: 1 is no children; 0 is all."`
	Parents bool   `json:"parents,omitempty" help:"Also show the parents of each DIE."`
	Follow  bool   `json:"follow,omitempty" help:"Also show the DIEs that each one refers to, recursively."`
}

// Dwarf lists DIEs.
func Dwarf(p *program.Program, request *DwarfRequest) (_ *List[DIE], err error) {
	defer work.Catch(&err)()
	d := p.DWARF()
	if request.DIEFilter == (DIEFilter{}) {
		list := newList(request.Page, d.Outline().Len(), func(from, to int, yield func(*DIE)) {
			maker := newDIEMaker(p)
			d.Outline().Each(from, to, func(row int, w *dwarf.Walker) { yield(maker.make(row, w)) })
		})
		noteDIEs(&list.Problems, d)
		return list, nil
	}
	search, err := newDIESearch(p, request.DIEFilter)
	if err != nil {
		return nil, err
	}
	rows := program.Remember(p, request.DIEFilter, search.rows)
	list := listDIEs(p, request.Page, rows)
	if len(rows) == 0 && len(d.Units()) > 0 {
		list.Notef("no DIE matches")
	}
	return list, nil
}

func noteDIEs(problems *Problems, d *program.Debug) {
	noteDebug(problems, d)
	problems.Note(d.Outline().Damage...)
}

func noteDebug(problems *Problems, d *program.Debug) {
	for _, missing := range d.Missing() {
		problems.Note(missing)
	}
	for kind := range dwarf.SectionCount {
		for _, s := range d.Holder.DebugSections(d.SectionName(kind)) {
			// Reading the other sections just to see whether they can be read would cost more than many a reply.
			if _, err := s.Readable(); err != nil || kind == dwarf.Info {
				problems.Note(d.Holder.Unread(s))
			}
		}
	}
	problems.Note(d.HeaderErrors()...)
	if units := d.Units(); len(units) > 0 && len(problems.Problems) == 0 && units[0].CollapsedName().Valid() {
		problems.Notef("every name is the same string, because the debug relocations were lost: `check` says more")
	}
	if len(d.Units()) == 0 && len(problems.Problems) == 0 {
		problems.Notef("the file has no DWARF")
	}
}

// listDIEs makes a page of some rows of the outline.
func listDIEs(p *program.Program, page Page, rows []uint32) *List[DIE] {
	d := p.DWARF()
	list := newList(page, len(rows), func(from, to int, yield func(*DIE)) {
		maker := newDIEMaker(p)
		eachRun(rows[from:to], func(from, to int) {
			d.Outline().Each(from, to, func(row int, w *dwarf.Walker) { yield(maker.make(row, w)) })
		})
	})
	noteDIEs(&list.Problems, d)
	return list
}

// eachRun visits each run of consecutive rows.
func eachRun(rows []uint32, visit func(from, to int)) {
	for len(rows) > 0 {
		run := 1
		for run < len(rows) && rows[run] == rows[0]+uint32(run) {
			run++
		}
		visit(int(rows[0]), int(rows[0])+run)
		rows = rows[run:]
	}
}

// DIEPathRequest asks how to open a tree down to a DIE.
type DIEPathRequest struct {
	DIE string `json:"die"`
}

// DIEPath leads from a unit's root to a DIE.
type DIEPath struct {
	Steps []DIEStep `json:"steps"`
}

// DIEStep is one DIE on a path.
type DIEStep struct {
	ID DIEID `json:"id"`
	// Row counts in the unfiltered list of all DIEs.
	Row int `json:"row"`
}

// maxPathSteps is far beyond real nesting, which stays under 100. Each step costs a search of its siblings.
const maxPathSteps = 1000

// PathToDIE finds a DIE and its ancestors.
func PathToDIE(p *program.Program, request *DIEPathRequest) (_ *DIEPath, err error) {
	defer work.Catch(&err)()
	o, path := p.DWARF().Outline(), &DIEPath{}
	row, err := findDIE(p.DWARF(), request.DIE)
	if err != nil {
		return nil, err
	}
	if _, depth := o.At(row); depth >= maxPathSteps {
		return nil, fmt.Errorf("the DIE is nested %d deep, and the limit for a path is %d", depth, maxPathSteps)
	}
	for row >= 0 {
		d, _ := o.At(row)
		path.Steps, row = append(path.Steps, DIEStep{idOf(d), row}), o.Parent(row)
	}
	slices.Reverse(path.Steps)
	return path, nil
}

// findDIE returns the row of the DIE that covers OFFSET or [FILE:]SECTION+OFFSET.
func findDIE(d *program.Debug, id string) (int, error) {
	id = strings.Trim(id, " \t\r\n<>[]:")
	plus := strings.LastIndexByte(id, '+')
	offset, err := elf.ParseHex(id[plus+1:])
	if err != nil {
		return 0, err
	}
	file, section := d.File, dwarf.Info
	if plus >= 0 {
		if file, section, err = findUnitSection(d, id[:plus]); err != nil {
			return 0, err
		}
	}
	if u := file.UnitAt(section, dwarf.DIEOffset(offset)); u != nil {
		if row, ok := d.Outline().Row(u, dwarf.DIEOffset(offset)); ok {
			return row, nil
		}
	}
	return 0, fmt.Errorf("no DIE is at %s; the section ends at %#x", file.Where(section, offset), len(file.Data(section)))
}

func findUnitSection(d *program.Debug, label string) (*dwarf.File, dwarf.Section, error) {
	colon := strings.LastIndexByte(label, ':')
	fileName, sectionName := label[:max(colon, 0)], label[colon+1:]
	for _, u := range d.AllUnits() {
		isInFile := u.File.Name == fileName || fileName != "" && strings.HasSuffix(u.File.Name, "/"+fileName)
		if isInFile && u.File.SectionName(u.Section) == sectionName {
			return u.File, u.Section, nil
		}
	}
	if len(d.Units()) == 0 {
		return nil, 0, errors.New("the file has no DWARF")
	}
	return nil, 0, fmt.Errorf("no unit is in %q", label)
}
