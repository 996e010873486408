package compare

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
)

// outcome is the result of one walk.
type outcome struct {
	status Status
	*details
}

// details is nil for most functions, which have nothing to add.
type details struct {
	// why is set if the status is NotVerified.
	why    *fault
	faults []fault
	// open holds the references to other functions that are not simply calls of their homes.
	open []link
	// explained is the data that may differ: the function's jump tables.
	explained     []flow.Range
	slots, tables int
}

// copyOf names one more place in the output where a reference expects a function.
type copyOf struct {
	function int
	entry    uint64
}

// maxCopies bounds the places at which one function is looked for, apart from its home.
const maxCopies = 16

// pass is the state of one walk of the whole program, under one choice of homes.
type pass struct {
	atHome    []outcome
	elsewhere map[copyOf]outcome
	// tried lists the keys of elsewhere in the order of their discovery.
	tried  []copyOf
	copies map[int]int
	// arrivals are the references from other functions into the middle of one.
	arrivals map[int][]link
	arrived  map[[2]uint64]bool
}

// jobSize is the number of functions in one job.
const jobSize = 128

func (c *comparison) walkAll() {
	c.pass = pass{
		atHome: make([]outcome, len(c.homes)), elsewhere: map[copyOf]outcome{}, copies: map[int]int{},
		arrivals: map[int][]link{}, arrived: map[[2]uint64]bool{},
	}
	round := make([]copyOf, len(c.homes))
	for i := range round {
		round[i] = copyOf{i, c.homes[i].entry}
	}
	for open := c.pointers; len(round) > 0; open = nil {
		outcomes := c.walkEach(round)
		var next []copyOf
		revisit := map[int]bool{}
		for i := range open {
			if f, _ := c.code.At(open[i].old); f != nil && f.Entry() == open[i].old {
				next = c.propose(next, f, &open[i])
			}
		}
		for i, job := range round {
			if job.entry == c.homes[job.function].entry {
				c.atHome[job.function] = outcomes[i]
			} else {
				c.elsewhere[job] = outcomes[i]
			}
			if outcomes[i].details != nil {
				next = c.pursue(next, outcomes[i], job, revisit)
			}
		}
		for _, index := range slices.Sorted(maps.Keys(revisit)) {
			next = append(next, copyOf{index, c.homes[index].entry})
		}
		round = next
	}
}

func (c *comparison) walkEach(round []copyOf) []outcome {
	outcomes := make([]outcome, len(round))
	c.new.Env.Each("comparing functions", (len(round)+jobSize-1)/jobSize, func(worker, job int) {
		if c.walkers[worker] == nil {
			c.walkers[worker] = newWalker(c)
		}
		for i := job * jobSize; i < min((job+1)*jobSize, len(round)); i++ {
			outcomes[i] = c.walkers[worker].examine(&c.code.Functions[round[i].function], round[i].entry)
		}
	})
	return outcomes
}

// pursue plans the walks that will settle what one walk left open.
func (c *comparison) pursue(next []copyOf, o outcome, from copyOf, revisit map[int]bool) []copyOf {
	if from.entry != c.homes[from.function].entry && o.status == NotVerified && c.homes[from.function].named {
		return next // it was no copy
	}
	for i := range o.open {
		l := &o.open[i]
		switch f, _ := c.code.At(l.old); {
		case f == nil:
		case f.Entry() == l.old:
			next = c.propose(next, f, l)
		case o.status != NotVerified && !c.arrived[[2]uint64{l.old, l.new}]:
			c.arrived[[2]uint64{l.old, l.new}] = true
			c.arrivals[f.Index], revisit[f.Index] = append(c.arrivals[f.Index], *l), true
		}
	}
	return next
}

func (c *comparison) propose(next []copyOf, f *flow.Function, l *link) []copyOf {
	if c.isHome(f, l.new) || c.reaches(l.old, l.new) {
		return next
	}
	key := copyOf{f.Index, l.new}
	if _, known := c.elsewhere[key]; known || c.copies[f.Index] == maxCopies {
		return next
	} else if l.new == c.homes[f.Index].entry { // which is gone
		c.elsewhere[key] = outcome{}
		return next
	}
	c.elsewhere[key], c.tried = outcome{}, append(c.tried, key)
	c.copies[f.Index]++
	return append(next, key)
}

// rehome moves the homes that were only assumed to where references have found the functions.
func (c *comparison) rehome() (changed bool) {
	taken := map[uint64]bool{}
	for i := range c.homes {
		if len(c.tried) > 0 && (c.homes[i].named || c.atHome[i].status != NotVerified) {
			taken[c.homes[i].entry] = true
		}
	}
	for _, key := range c.tried {
		taken[key.entry] = taken[key.entry] || c.elsewhere[key].status == Verified
	}
	settled := map[int]bool{}
	for _, mustVerify := range []bool{true, false} {
		for _, key := range c.tried {
			f, h := &c.code.Functions[key.function], &c.homes[key.function]
			isAssumed := h.entry == f.Entry() && h.intact || c.atHome[key.function].status == NotVerified
			fits := c.elsewhere[key].status == Verified
			if !mustVerify {
				fde := c.new.fde(key.entry)
				fits = !taken[key.entry] && fde != nil && fde.Start == key.entry && c.old.loadAt(key.entry) == nil
			}
			if fits && isAssumed && !h.named && !settled[key.function] && key.entry != f.Entry() && !c.isPreamble(key.entry, h.entry) {
				h.entry, settled[key.function], changed, c.sameCode = key.entry, true, true, false
				h.forwards, h.gone = c.meets(f.Entry(), h.entry), false
			}
		}
	}
	return changed
}

// isPreamble reports whether the code at an address is an inserted sequence that then goes on to another.
func (c *comparison) isPreamble(address, body uint64) bool {
	reader := sequenceReader{comparison: c}
	s, ok := reader.read(c.settle(c.new, address))
	return ok && c.meets(s.end, body)
}

// conclude judges the references to entries, and gathers the verdicts.
func (c *comparison) conclude(result *Result) {
	result.Functions = make([]Verdict, len(c.homes))
	j := judge{comparison: c, result: result, firstTaken: make([]*link, len(c.homes))}
	for i, o := range c.atHome {
		result.Functions[i] = Verdict{Entry: c.homes[i].entry, Status: o.status}
	}
	tables := c.explained()
	for i := range c.pointers {
		if l := &c.pointers[i]; l.size != 0 && covers(tables, l.at) && l.base != 0 {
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
