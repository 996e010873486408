package compare

import (
	"maps"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// outcome is the result of one walk.
type outcome struct {
	status Status
	// moved means that some instruction has a new address, even if the entry has not.
	moved bool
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
			if f := c.code.Starting(open[i].old); f != none {
				next = c.propose(next, &c.code.Functions[f], &open[i])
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
	reader := newSequenceReader(c)
	s, ok := reader.read(c.settle(c.new, address))
	return ok && c.meets(s.end, body)
}
