package frames

import (
	"fmt"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/compare/internal/image"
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

// cache holds the frames of one function in one file, and reuses their memory for the next.
type cache struct {
	*image.Image
	all       []*frame
	used      int
	last      *frame
	evaluator unwind.Rows
	// isCut means that some frame has more than maxRules.
	isCut bool
}

func (c *cache) reset() { c.used, c.last, c.isCut = 0, nil, false }

// frameAt returns the frame that the unwinder finds for an address, or nil.
func (c *cache) frameAt(address uint64) *frame {
	if f := c.last; f != nil && f.Start <= address && address < f.End {
		return f
	}
	const remembered = 64 // Any further frames of one function are decoded again when they are needed again.
	for _, f := range c.all[max(c.used-remembered, 0):c.used] {
		if f.Start <= address && address < f.End {
			c.last = f
			return f
		}
	}
	fde := c.FDE(address)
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
func (c *cache) row(f *frame, address uint64) *unwind.Row {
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

// handler is what the personality routine does with an exception at one address.
type handler struct {
	// terminates means that the exception table does not cover the address.
	terminates  bool
	pad, action uint64
}

func (c *cache) handler(f *frame, address uint64) handler {
	if f == nil || f.LSDA == 0 {
		return handler{}
	}
	if !f.hasLSDA {
		f.hasLSDA, f.damage = true, f.lsda.Read(f.FDE)
		// The routine reads the sites in order and stops at the first that starts later, so one out of order hides those behind it.
		for i := 1; i < len(f.lsda.CallSites); i++ {
			site := &f.lsda.CallSites[i]
			site.Start = max(site.Start, f.lsda.CallSites[i-1].End)
			site.End = max(site.Start, site.End)
		}
	}
	sites := f.lsda.CallSites
	if i := sort.Search(len(sites), func(i int) bool { return sites[i].End > address }); i < len(sites) && sites[i].Start <= address {
		return handler{pad: sites[i].LandingPad, action: sites[i].Action}
	}
	return handler{terminates: true}
}

func spellRow(m *image.Image, row *unwind.Row, address uint64) string {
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
	switch fde := m.FDE(address); {
	case row.Signing != unwind.Unsigned && fde != nil && fde.CIE.KeyB:
		text += ", signed with key B"
	case row.Signing != unwind.Unsigned:
		text += ", signed with key A"
	case names.SignsReturns:
		text += ", unsigned"
	}
	return text
}
