// Package rounds walks the whole program. After each round of walks it plans those that the open references call for:
// of a further copy of a function, or of a function that another one enters in the middle.
//
// Its input is the proposed counterparts, which it corrects where references lead elsewhere. That is how a stripped output is followed.
package rounds

import (
	"maps"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/inserted"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/compare/internal/pointers"
	"github.com/elfwright/elfwright/core/compare/internal/walk"
	"github.com/elfwright/elfwright/core/flow"
)

// Copy names a place in the output where a reference expects a function.
type Copy struct {
	Function int
	Entry    uint64
}

// Outcomes is the result of Walk.
type Outcomes struct {
	// Of has the outcome of each function's counterpart.
	Of []walk.Outcome
	// Copies has those of the other places. Tried lists them in the order of their discovery.
	Copies map[Copy]walk.Outcome
	Tried  []Copy
	// Incoming lists, by function, the references from other functions to its inside.
	Incoming map[int][]image.Reference
}

// maxCopies bounds the further places at which one function is looked for, and maxPasses how often counterparts are corrected.
const maxCopies, maxPasses = 16, 3

// pass is one walk of the whole program, under one choice of counterparts.
type pass struct {
	*pairing.Pairs
	Outcomes
	next       []Copy
	copies     map[int]int
	isIncoming map[[2]uint64]bool
	revisit    map[int]bool
}

// Walk walks every function, on all threads.
func Walk(pairs *pairing.Pairs, pointers *pointers.List) *Outcomes {
	walkers := make([]*walk.Walker, pairs.New.Env.Workers())
	for passes := 1; ; passes++ {
		p := pass{Pairs: pairs, copies: map[int]int{}, isIncoming: map[[2]uint64]bool{}, revisit: map[int]bool{}}
		p.Of, p.Copies, p.Incoming = make([]walk.Outcome, len(p.Counterparts)), map[Copy]walk.Outcome{}, map[int][]image.Reference{}
		if p.run(walkers, pointers); passes == maxPasses || !p.correct() {
			return &p.Outcomes
		}
	}
}

func (p *pass) run(walkers []*walk.Walker, pointers *pointers.List) {
	round := make([]Copy, len(p.Counterparts))
	for i := range round {
		round[i] = Copy{i, p.Counterparts[i].Entry}
	}
	for i := range pointers.All {
		if f := p.Code.Starting(pointers.All[i].Old); f != image.None {
			p.propose(&p.Code.Functions[f], &pointers.All[i])
		}
	}
	for ; len(round) > 0; round, p.next = p.next, nil {
		outcomes := make([]walk.Outcome, len(round))
		p.Each("comparing functions", len(round), func(worker, i int) {
			if walkers[worker] == nil {
				walkers[worker] = walk.New(p.Pairs, pointers)
			}
			f := round[i].Function
			outcomes[i] = walkers[worker].Examine(&p.Code.Functions[f], round[i].Entry, p.Incoming[f])
		})
		for i, walked := range round {
			p.record(walked, outcomes[i])
		}
		for _, f := range slices.Sorted(maps.Keys(p.revisit)) {
			p.next = append(p.next, Copy{f, p.Counterparts[f].Entry})
		}
		clear(p.revisit)
	}
}

// record stores an outcome, and plans the walks that will decide what it has left open.
func (p *pass) record(walked Copy, o walk.Outcome) {
	if counterpart := &p.Counterparts[walked.Function]; walked.Entry == counterpart.Entry {
		p.Of[walked.Function] = o
	} else if p.Copies[walked] = o; o.Status == walk.NotVerified && counterpart.Named {
		return // It was no copy, so its references mean nothing.
	}
	for i := 0; o.Details != nil && i < len(o.Open); i++ {
		r := &o.Open[i]
		switch f, _ := p.Code.At(r.Old); {
		case f == nil:
		case f.Entry() == r.Old:
			p.propose(f, r)
		case o.Status != walk.NotVerified && !p.isIncoming[[2]uint64{r.Old, r.New}]:
			p.isIncoming[[2]uint64{r.Old, r.New}] = true
			p.Incoming[f.Index], p.revisit[f.Index] = append(p.Incoming[f.Index], *r), true
		}
	}
}

// propose plans a walk of a function at the place where a reference to its entry leads, unless that is its counterpart.
func (p *pass) propose(f *flow.Function, r *image.Reference) {
	if p.Enters(f, r.New) || p.Reaches(r.Old, r.New) {
		return
	}
	key := Copy{f.Index, r.New}
	if _, known := p.Copies[key]; known || p.copies[f.Index] == maxCopies {
		return
	}
	if p.Copies[key] = (walk.Outcome{}); r.New != p.Counterparts[f.Index].Entry { // If it is the counterpart, that is gone.
		p.Tried, p.next = append(p.Tried, key), append(p.next, key)
		p.copies[f.Index]++
	}
}

// correct replaces the counterparts that were only assumed by copies to which references lead, and reports whether there were any.
// It prefers a copy that is verified, and otherwise takes new code that starts an FDE and that no other function has.
func (p *pass) correct() bool {
	taken, corrected := map[uint64]bool{}, map[int]bool{}
	for i := 0; i < len(p.Counterparts) && len(p.Tried) > 0; i++ {
		if p.Counterparts[i].Named || p.Of[i].Status != walk.NotVerified {
			taken[p.Counterparts[i].Entry] = true
		}
	}
	isVerified := func(key Copy) bool { return p.Copies[key].Status == walk.Verified }
	isUnclaimed := func(key Copy) bool {
		fde := p.New.FDE(key.Entry)
		return !taken[key.Entry] && fde != nil && fde.Start == key.Entry && p.Old.LoadAt(key.Entry) == nil
	}
	for _, key := range p.Tried {
		taken[key.Entry] = taken[key.Entry] || isVerified(key)
	}
	for _, fits := range []func(Copy) bool{isVerified, isUnclaimed} {
		for _, key := range p.Tried {
			f, c := &p.Code.Functions[key.Function], &p.Counterparts[key.Function]
			isAssumed := !c.Named && (c.Entry == f.Entry() && c.Intact || p.Of[f.Index].Status == walk.NotVerified)
			if isAssumed && fits(key) && !corrected[f.Index] && key.Entry != f.Entry() && !p.isPreamble(key.Entry, c.Entry) {
				p.Move(f, key.Entry)
				corrected[f.Index] = true
			}
		}
	}
	return len(corrected) > 0
}

// isPreamble reports whether the code at an address is an inserted sequence that then goes on to body.
func (p *pass) isPreamble(address, body uint64) bool {
	s, ok := inserted.NewReader(p.Files).Read(p.New.FinalTarget(address))
	return ok && p.New.SameTarget(s.End, body)
}

// Ranges gathers one kind of range from all the counterparts' outcomes.
func (o *Outcomes) Ranges(of func(*walk.Details) []flow.Range) image.Ranges {
	var all []flow.Range
	for _, outcome := range o.Of {
		if outcome.Details != nil {
			all = append(all, of(outcome.Details)...)
		}
	}
	return image.Union(all)
}
