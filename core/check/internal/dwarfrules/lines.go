package dwarfrules

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/isa"
)

// lineTable is what DIEs need of a line table. The names of its files are not kept.
type lineTable struct {
	// owner is the first compile unit that names the table, or else the first unit.
	owner            *unit
	readable         bool
	firstFile, files uint64
	// next is where the following table of the main file starts, or 0.
	next dwarf.LineOffset
}

// assignLineTables gives each unit its table, and returns each table once.
func (c *checker) assignLineTables(out *finding.Collector) (tables []*lineTable) {
	type key struct {
		file   *dwarf.File
		offset dwarf.LineOffset
	}
	byOffset := map[key]*lineTable{}
	for _, u := range c.units {
		home := c.state(u.Primary())
		if !home.Info().HasLines || home.File.Split && !home.IsTypeUnit() {
			continue
		}
		k := key{home.File, home.LinesInSection()}
		t := byOffset[k]
		switch {
		case t == nil:
			t = &lineTable{owner: home}
			byOffset[k], tables = t, append(tables, t)
		case !home.ownsLines() || t.owner == home:
		case t.owner.ownsLines():
			reporter{u, out}.at(lineShape, u.Offset, "the unit shares the line table at %#x with the unit at %#x", k.offset, t.owner.Offset)
		default:
			t.owner = home
		}
		u.lines = t
	}
	own := slices.DeleteFunc(slices.Clone(tables), func(t *lineTable) bool { return t.owner.File != c.debug.File || t.owner.File.Split })
	slices.SortFunc(own, func(a, b *lineTable) int { return cmp.Compare(a.owner.Info().Lines, b.owner.Info().Lines) })
	for i := 1; i < len(own); i++ {
		own[i-1].next = own[i].owner.Info().Lines
	}
	return tables
}

// ownsLines is false for type units and partial units, which borrow a table's list of files.
func (u *unit) ownsLines() bool {
	root, err := u.Root()
	return err == nil && root.Tag != dwarf.TagPartialUnit && root.Tag != dwarf.TagTypeUnit
}

func (c *checker) checkLineTable(facts *lineTable, out *finding.Collector) {
	r := reporter{facts.owner, out}
	t, err := r.ReadLineTable()
	if err != nil {
		if isDamage(err) {
			r.at(badLineTable, r.First, "DW_AT_stmt_list is %#x: %v", r.Info().Lines, err)
		}
		return
	}
	facts.readable, facts.firstFile, facts.files = true, t.FirstFile(), uint64(len(t.Files))
	if t.Slack > 0 {
		r.inSection(lineShape, dwarf.Line, uint64(t.Offset), "the header's length leaves %d bytes after its last file", t.Slack)
	}
	for i, file := range t.Files {
		if file.Directory >= uint64(len(t.Directories)) {
			r.inSection(fileIndex, dwarf.Line, uint64(t.Offset), "file %d, %q, is in directory %d, and the last is %d",
				uint64(i)+t.FirstFile(), file.Name, file.Directory, len(t.Directories)-1)
		}
	}
	if facts.next != 0 && t.End > facts.next {
		r.inSection(badLineTable, dwarf.Line, uint64(t.Offset), "the table ends at %#x, and another unit's starts at %#x", t.End,
			facts.next)
		return
	}
	rows := rowChecker{reporter: r, checker: c, table: t, rows: t.Rows()}
	for rows.checkSequence() {
	}
	if err := rows.rows.Err(); err != nil {
		r.inSection(badLineTable, dwarf.Line, uint64(t.Offset), "%v", err)
	}
}

type rowChecker struct {
	reporter
	*checker
	table *dwarf.LineTable
	rows  dwarf.Rows
	// text is the code from textAddress to the end of its section.
	text        []byte
	textAddress uint64
}

func (c *rowChecker) fault(rule *finding.Rule, format string, args ...any) {
	c.inSection(rule, dwarf.Line, uint64(c.rows.Pos())-1, format, args...)
}

// checkSequence reports whether there was one.
func (c *rowChecker) checkSequence() bool {
	rows := &c.rows
	if !rows.Next() {
		return false
	}
	first, previous := rows.Address, rows.Address
	live := !rows.Dead && first >= c.deadEnd || c.code.covers(dwarf.Range{Low: first, High: first + 1})
	decodes := live && c.comparesAddresses && c.decoder != nil && c.language != dwarf.Assembly && !c.mayBeDead(first)
	for {
		if !c.table.HasFile(uint64(rows.File)) && !rows.EndSequence {
			c.fault(fileIndex, "the row for %v has file %d, and the table has %d, numbered from %d", c.elf.Address(rows.Address), rows.File,
				len(c.table.Files), c.table.FirstFile())
		}
		if live = live && !rows.Dead; live && rows.Address < previous {
			c.fault(lineOrder, "a row for %v follows one for %v", c.elf.Address(rows.Address), c.elf.Address(previous))
		} else if live && decodes && rows.Address > previous {
			// After one bad row the decoder would be out of step, and blame good ones.
			decodes = c.checkBoundary(previous, rows.Address)
		}
		if previous = rows.Address; rows.EndSequence {
			break
		}
		if !rows.Next() {
			if rows.Err() == nil {
				c.fault(lineShape, "the last sequence has no DW_LNE_end_sequence")
			}
			return false
		}
	}
	r := dwarf.Range{Low: first, High: previous}
	if live && c.comparesAddresses && r.Low < r.High && !c.executable.covers(r) && !c.mayBeDead(first) {
		c.fault(outsideSection, "the sequence of rows for %v is not within a code section", c.span(r))
	}
	return true
}

// checkBoundary decodes from one row to the next, and reports whether an instruction ends there.
func (c *rowChecker) checkBoundary(from, to uint64) bool {
	if from-c.textAddress >= uint64(len(c.text)) {
		c.text, c.textAddress = c.memory(from), from
	}
	if to-c.textAddress >= uint64(len(c.text)) {
		return false
	}
	for at := from; at < to; {
		instruction := c.decoder.Decode(c.text[at-c.textAddress:], at)
		next := at + uint64(instruction.Len)
		if instruction.Flow == isa.Invalid {
			return true
		} else if next > to {
			// An assembler gives a prefix on a line of its own, such as lock, a row of its own.
			if at == from && to+uint64(c.decoder.Decode(c.text[to-c.textAddress:], to).Len) == next {
				return true
			}
			c.fault(c.unlessGo(lineInInstruction), "the row for line %d is at %v, within the instruction at %v (%s)", c.rows.Line,
				c.elf.Address(to), c.elf.Address(at), c.elf.Describe(at))
			return false
		} else if !instruction.Flow.Continues() {
			return true // data or padding may follow
		}
		at = next
	}
	return true
}
