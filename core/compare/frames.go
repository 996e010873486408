package compare

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/unwind"
)

// frame is an FDE, decoded as far as it has been needed.
type frame struct {
	*unwind.FDE
	hasRows, hasLSDA bool
	rows             []unwind.Row
	// ends has the End of each row.
	ends   []uint64
	rules  []unwind.Rule
	lsda   unwind.LSDA
	damage error
}

// frameCache holds the frames of one function in one file, and reuses their memory for the next.
type frameCache struct {
	*image
	all       []*frame
	used      int
	last      *frame
	evaluator unwind.Rows
	// isCut means that some frame has more than maxRules.
	isCut bool
}

func (c *frameCache) reset() { c.used, c.last, c.isCut = 0, nil, false }

// frameAt returns the frame that the unwinder finds for an address, or nil.
func (c *frameCache) frameAt(address uint64) *frame {
	if f := c.last; f != nil && f.Start <= address && address < f.End {
		return f
	}
	const remembered = 64 // parts beyond these are decoded again when they are needed again
	for _, f := range c.all[max(c.used-remembered, 0):c.used] {
		if f.Start <= address && address < f.End {
			c.last = f
			return f
		}
	}
	fde := c.fde(address)
	if fde == nil {
		return nil
	}
	if c.used == len(c.all) {
		c.all = append(c.all, &frame{})
	}
	c.last, c.used = c.all[c.used], c.used+1
	c.last.FDE, c.last.hasRows, c.last.hasLSDA, c.last.damage = fde, false, false, nil
	return c.last
}

// maxRules bounds the rules of all the rows of one FDE.
const maxRules = 1 << 22

// row returns the row for an address, or nil. A rule that only says the default is left out.
func (c *frameCache) row(f *frame, address uint64) *unwind.Row {
	if !f.hasRows {
		f.hasRows, f.rows, f.ends, f.rules = true, f.rows[:0], f.ends[:0], f.rules[:0]
		for c.evaluator.Reset(f.FDE); !c.isCut && c.evaluator.Next(); c.isCut = len(f.rules) > maxRules {
			row, first := c.evaluator.Row, len(f.rules)
			for _, rule := range row.Registers {
				if rule.Kind != unwind.SameValue {
					f.rules = append(f.rules, rule)
				}
			}
			row.Registers = f.rules[first:]
			f.rows, f.ends = append(f.rows, row), append(f.ends, row.End)
		}
	}
	if i, _ := slices.BinarySearch(f.ends, address+1); i < len(f.rows) {
		return &f.rows[i]
	}
	return nil
}

// framePair remembers the last rows that were compared, which serve a whole stretch of instructions.
type framePair struct{ was, is *unwind.Row }

// The differences between rows that are errors wherever they are.
const (
	noRules      = "no unwind rules"
	signingState = "the signing state"
	signingKey   = "the signing key"
)

func (w *walker) checkFrames() {
	var last framePair
	// differing has the index of the fault for each two rows that differ.
	var differing map[framePair]int
	wereAlike := false
	for _, p := range w.pairs {
		in := &w.g.Instructions[p.index]
		mayThrow := in.Flow.IsCall() || w.faulting
		if wereAlike && within(last.was, in.Address) && within(last.is, p.new) && (!mayThrow || last.was.ArgsSize == last.is.ArgsSize) {
			continue
		}
		var cause string
		last, cause = w.compareRows(in, p.new)
		if wereAlike = cause == "" && last.was != nil; cause == "" {
			continue
		} else if differing == nil {
			differing = map[framePair]int{}
		}
		key := last
		if cause == noRules {
			key = framePair{}
		}
		if _, known := differing[key]; !known {
			differing[key], w.faults = len(w.faults), append(w.faults, w.unwindFault(cause, in.Address, p.new, last))
		}
		if mayThrow || cause == noRules || cause == signingState || cause == signingKey {
			w.faults[differing[key]].rule = changedUnwinding
		}
	}
	if w.checkInsertedFrames(); w.before.isCut || w.after.isCut {
		w.faults = append(w.faults, *w.unverified("it is too intricate", w.entry, func() string {
			return fmt.Sprintf("the rows of its unwind table have more rules than the limit, %d", maxRules)
		}))
	}
}

// compareRows returns the rows of two paired instructions, and names what differs between them.
func (w *walker) compareRows(in *flow.Instruction, now uint64) (rows framePair, cause string) {
	was, is := w.before.frameAt(in.Address), w.after.frameAt(now)
	if was != nil {
		rows.was = w.before.row(was, in.Address)
	}
	if is != nil {
		rows.is = w.after.row(is, now)
	}
	switch {
	case rows.was == nil:
		return rows, ""
	case rows.is == nil:
		return rows, noRules
	case in.Flow.IsCall() && rows.was.ArgsSize != rows.is.ArgsSize && w.before.handler(was, in.End()-1).pad != 0:
		return rows, "the size of pushed arguments"
	}
	return rows, w.rowDifference(was, is, rows, 0)
}

func within(row *unwind.Row, address uint64) bool { return row.Start <= address && address < row.End }

// rowDifference names what differs between two rows, when the output's stack pointer is lower by depth.
func (w *walker) rowDifference(was, is *frame, rows framePair, depth int64) string {
	cfa := rows.was.CFA
	if cfa.Kind == unwind.InRegister && cfa.From == was.CIE.Initial.CFA.From {
		cfa.Offset += depth
	}
	switch {
	case rows.was.Signing != rows.is.Signing:
		return signingState
	case rows.was.Signing != unwind.Unsigned && was.CIE.KeyB != is.CIE.KeyB:
		return signingKey
	case cfa != rows.is.CFA:
		return "the CFA"
	case !slices.Equal(rows.was.Registers, rows.is.Registers):
		return "saved registers"
	}
	return w.cieDifference(was.CIE, is.CIE, was.LSDA != 0 && is.LSDA != 0)
}

func (c *comparison) cieDifference(was, is *unwind.CIE, withPersonality bool) string {
	switch {
	case was.ReturnRegister != is.ReturnRegister || was.Signal != is.Signal || was.TaggedStack != is.TaggedStack:
		return "the kind of frame"
	case withPersonality && !c.samePointer(was.Personality, is.Personality):
		return "the personality routine"
	}
	return ""
}

// samePointer compares two pointers of the unwind tables: to a personality routine, or to a type.
func (c *comparison) samePointer(was, is unwind.Pointer) bool {
	if was.Indirect != is.Indirect {
		return false
	} else if was.Address != is.Address {
		return !was.Indirect && c.reaches(was.Address, is.Address)
	} else if was.Address != 0 || was.Slot == 0 || is.Slot == 0 {
		return true
	}
	before, wasFilled := c.old.Relocations().DynamicAt(was.Slot)
	after, isFilled := c.new.Relocations().DynamicAt(is.Slot)
	return wasFilled == isFilled && before.SymbolName() == after.SymbolName() && before.Addend == after.Addend
}

// checkInsertedFrames follows the stack pointer through inserted sequences, where a signal or a profiler may unwind too.
func (w *walker) checkInsertedFrames() {
	for _, s := range w.inserted {
		is := w.after.frameAt(s.Start)
		old := w.g.Instructions[s.before].Address
		was := w.before.frameAt(old)
		if s.moves == nil || was == nil || is == nil {
			continue
		}
		// The sequence may have the rules of the instruction before it or of the one after, so only their changes are checked.
		first := w.after.row(is, s.Start)
		for _, move := range s.moves {
			rows := framePair{first, w.after.row(is, s.Start+uint64(move.offset))}
			if rows.was != nil && rows.is != nil && move.depth != 0 && w.rowDifference(is, is, rows, int64(move.depth)) != "" {
				w.faults = append(w.faults, w.unwindFault("inserted code", old, s.Start+uint64(move.offset), rows))
				break
			}
		}
	}
}

func (c *comparison) unwindFault(cause string, old, now uint64, rows framePair) fault {
	var was, is unwind.Row
	if was.CopyFrom(rows.was); rows.is != nil {
		is.CopyFrom(rows.is)
	}
	return fault{changedBacktrace, cause, func() finding.Place {
		if rows.is == nil {
			return c.place(now, "the unwinder finds no rules, and has some for %s in the original", c.old.name(old))
		}
		return c.symbolPlace(now, "has %s; the original has %s at %s", c.new.spellRow(&is, now), c.old.spellRow(&was, old), c.old.name(old))
	}}
}

func (m *image) spellRow(row *unwind.Row, address uint64) string {
	names := m.Registers()
	spell := func(r unwind.Rule) string {
		switch r.Kind {
		case unwind.AtOffset:
			return fmt.Sprintf("[CFA%+d]", r.Offset)
		case unwind.IsOffset:
			return fmt.Sprintf("CFA%+d", r.Offset)
		case unwind.InRegister:
			return fmt.Sprintf("%s%+d", names.RegisterName(uint64(r.From)), r.Offset)
		case unwind.AtExpression, unwind.IsExpression:
			return fmt.Sprintf("expression %x", r.Expression)
		}
		return "undefined"
	}
	text := "CFA=" + spell(row.CFA)
	for _, rule := range row.Registers {
		text += " " + names.RegisterName(uint64(rule.Register)) + "=" + spell(rule)
	}
	switch fde := m.fde(address); {
	case row.Signing != unwind.Unsigned && fde != nil && fde.CIE.KeyB:
		text += ", signed with key B"
	case row.Signing != unwind.Unsigned:
		text += ", signed with key A"
	case names.SignsReturns:
		text += ", unsigned"
	}
	return text
}
