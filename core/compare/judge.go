package compare

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
)

// conclude judges the references to entries, and gathers the verdicts.
func (c *comparison) conclude(result *Result) {
	result.Functions = make([]Verdict, len(c.homes))
	j := judge{comparison: c, result: result, firstTaken: make([]*link, len(c.homes))}
	for i, o := range c.atHome {
		result.Functions[i] = Verdict{Entry: c.homes[i].entry, Status: o.status}
	}
	tables := c.explained()
	for i := range c.pointers {
		if l := &c.pointers[i]; c.isInside(l.old) {
			continue // its function's walk has followed it
		} else if l.size != 0 && l.base != 0 && covers(tables, l.at) {
			continue // it is an impossible case, which points just past its function
		} else if j.entryLink(l, none) && l.size != 0 {
			result.Slots++
		}
	}
	for i, o := range c.atHome {
		j.outcome(i, o)
	}
	for _, key := range c.tried {
		if o := c.elsewhere[key]; o.status == Verified || o.status == Unchanged {
			j.openLinks(key.function, o)
		}
	}
}

// isInside reports whether an address of the original is in a function, and is not its entry.
func (c *comparison) isInside(old uint64) bool {
	f, _ := c.code.At(old)
	return f != nil && f.Entry() != old
}

// none is the index of nothing.
const none = -1

type judge struct {
	*comparison
	result *Result
	// firstTaken is the first reference that gives the program each function's address.
	firstTaken []*link
}

// report records a fault, and lays it on the functions that a rewriter should leave alone to avoid it.
func (j *judge) report(f fault, functions ...int) {
	j.result.Findings.Add(f.rule, f.cause, f.describe)
	status := Wrong
	if f.rule == notVerified {
		status = NotVerified
	} else if f.rule.Severity != finding.Error {
		return
	}
	for _, index := range functions {
		if index == none {
			continue
		}
		if verdict := &j.result.Functions[index]; verdict.Reason == "" || status == Wrong && verdict.Status != Wrong {
			verdict.Status, verdict.Reason = status, f.rule.ID+" ("+f.cause+")"
			if status == NotVerified {
				verdict.Reason = f.cause
			}
		}
	}
}

func (j *judge) outcome(index int, o outcome) {
	if o.details == nil {
		return
	}
	if o.why != nil {
		j.report(*o.why, index)
	}
	for _, f := range o.faults {
		j.report(f, index)
	}
	j.result.Slots, j.result.Tables = j.result.Slots+o.slots, j.result.Tables+o.tables
	if o.why == nil {
		j.openLinks(index, o)
	}
}

func (j *judge) openLinks(from int, o outcome) {
	if o.details != nil {
		for i := range o.open {
			j.entryLink(&o.open[i], from)
		}
	}
}

// roomForJump is the size of a pad and a jump. A smaller function can keep its address only by keeping its old copy.
const roomForJump = 9

// entryLink judges a link if it leads to a function's entry, and reports whether it is right.
func (j *judge) entryLink(l *link, from int) bool {
	f, _ := j.code.At(l.old)
	if f == nil {
		return j.gapLink(l, from)
	} else if f.Entry() != l.old {
		return false
	}
	if l.new == l.old && l.via.givesAddress() && j.endsData(l.old) {
		return true
	}
	if l.via == viaOperand && j.mayBeData(f) {
		j.report(j.doubted(*l, "it has changed, and may be data that only reads as code"), f.Index)
		return false
	}
	if l.computed && (l.new != l.old || j.homes[f.Index].entry != l.old || j.atHome[f.Index].moved) {
		j.report(j.doubted(*l, computesWithAddress), from, f.Index)
		return false
	} else if l.via.givesAddress() && l.new != l.old && j.machine != nil && j.hasPrefix(f) && !j.keepsPrefix(l) {
		j.report(j.doubted(*l, losesPrefix), f.Index)
		return false
	}
	right := j.homes[f.Index].entry
	if !j.isHome(f, l.new) && !j.reaches(l.old, l.new) {
		o, wasTried := j.elsewhere[copyOf{f.Index, l.new}]
		switch works := o.status == Verified || o.status == Unchanged; {
		case works && l.new == l.old && l.via.givesAddress() && !l.guessed && f.Parts[0].Size() >= roomForJump:
			j.report(j.misled(staleTarget, *l, right))
		case works:
		case !wasTried || l.guessed || l.new == l.old && j.homes[f.Index].intact && o.status == NotVerified:
			j.report(j.doubted(*l, "a reference to it could not be followed"), f.Index)
			return false
		case j.isHook(l):
			j.report(j.doubted(*l, "new code runs in its place"), f.Index)
			return false
		case l.new == l.old:
			j.report(j.misled(goneTarget, *l, right), from, f.Index)
			return false
		default:
			j.report(j.misled(wrongTarget, *l, right), from, f.Index)
			return false
		}
	}
	if j.losesPad(l) {
		j.report(j.lostPad(*l), f.Index)
	}
	j.checkIdentity(f, l)
	return true
}

// mayBeData reports whether a function has been overwritten, though only a reference and its bytes suggest that it is one.
func (c *comparison) mayBeData(f *flow.Function) bool {
	return f.Parts[0].Origin == flow.FromReference && !c.homes[f.Index].intact && c.homes[f.Index].entry != f.Entry()
}

// gapLink judges a link to what lies among code and is in no function.
func (j *judge) gapLink(l *link, from int) bool {
	gap := j.gapFrom(l.old)
	if l.new == l.old && !l.via.givesAddress() && !l.guessed {
		if f := j.leadsToChanged(l.old); f != nil {
			j.report(j.doubted(*l, "code that is in no function leads into it"), f.Index)
			return false
		}
	}
	switch {
	case gap.Size() > 0 && bytes.Equal(j.old.bytes(gap), j.new.bytes(span(l.new, gap.Size()))) && (l.new == l.old || l.via.givesAddress()), l.new == l.old && gap.Size() == 0:
		return true
	case l.new != l.old:
		j.report(j.misled(wrongTarget, *l, l.old), from)
	case !l.guessed:
		j.report(j.misled(goneTarget, *l, unknown), from)
	}
	return false
}

// isHook reports whether the loader has been sent to a function that an instrumenting tool has added.
func (c *comparison) isHook(l *link) bool {
	if !c.mayInsert || l.via != viaLoader && l.via != viaEntryPoint || c.old.loadAt(l.new) != nil {
		return false
	}
	f, _ := c.new.Code().At(l.new)
	return f != nil && f.Entry() == l.new && !slices.ContainsFunc(c.homes, func(h home) bool { return h.entry == l.new })
}

// endsData reports whether an address is the end of a section of data, which a program may hold as a limit.
func (c *comparison) endsData(address uint64) bool {
	s := c.old.ELF.SectionAt(address - 1)
	return s != nil && !s.IsCode()
}

func (j *judge) checkIdentity(f *flow.Function, l *link) {
	if !l.via.givesAddress() || l.guessed && l.new == l.old {
		return
	}
	first := cmp.Or(j.firstTaken[f.Index], l)
	if j.firstTaken[f.Index] = first; first.new != l.new {
		j.report(fault{twoAddresses, "", func() finding.Place {
			return j.placeOf(*l, "gives %s the address %#x, and %s gives it %#x", j.code.Name(f), l.new, j.placeOf(*first, "").Where, first.new)
		}}, f.Index)
	}
}

// doubted is for a link that is neither shown to be right nor to be wrong.
func (c *comparison) doubted(l link, cause string) fault {
	return fault{notVerified, cause, func() finding.Place {
		return c.placeOf(l, "has %s, where the original has %s", c.new.name(l.new), c.old.name(l.old))
	}}
}
