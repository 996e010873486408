// Package jumptable resolves the indirect jumps of one function. Its input is a body.Body. Its output is a Result: the
// function's tables, the labels whose address is taken, and a verdict on each jump. It marks their targets as leaders in the Body.
//
// It has no patterns of any compiler. A table is whatever a data-flow analysis finds to reach a jump as base + table[index]<<scale.
package jumptable

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/flow/internal/xref"
	"github.com/elfwright/elfwright/core/isa"
)

// none is the index of no instruction and of no candidate.
const none = body.None

// Result is what is known of a function's indirect jumps.
type Result struct {
	// Jumps is in the order of their instructions, and Tables and Labels in address order.
	Jumps  []Jump
	Tables []Table
	Labels []memory.Label
	// LabelBase is the label to which threaded jumps add a distance, or 0.
	LabelBase uint64
	// InlineData lists the tables that the Body has as instructions. If there are any, read it again without them.
	InlineData []memory.Range
	// WhyUnresolved is the doubt for a jump that stays Unresolved. It names the limit, if the analysis met one.
	WhyUnresolved body.Reason
}

// Jump is the verdict on one indirect jump.
type Jump struct {
	// At is the index of its instruction.
	At int32
	// Dispatch is an index in Tables, AnyLabel or NoDispatch.
	Dispatch int32
	// Exit is Stays if there is a Dispatch, and otherwise IndirectTailCall or Unresolved.
	Exit body.Exit
	// MayBeSwitch means that what looks like a tail call could also be a switch whose table was missed.
	MayBeSwitch bool
	// MayBeGoto means that on some path the jump has no table, and may go to any label.
	MayBeGoto bool
}

// The values of Jump.Dispatch that are no table's index.
const (
	NoDispatch = -1
	AnyLabel   = -2
)

// Resolver reuses its memory for each function. It is for one thread.
type Resolver struct {
	solver solver
	result Result
}

// NewResolver returns a resolver for the functions that are read into b.
func NewResolver(b *body.Body, references *xref.References) *Resolver {
	image := b.Index.Image
	tables := tableSet{Body: b, image: image, references: references}
	return &Resolver{solver: solver{Body: b, image: image, interpreter: values.Interpreter{Image: image}, tables: tables}}
}

// Resolve analyses the function that the Body now holds. The result is valid until the next call.
func (r *Resolver) Resolve() *Result {
	s, out := &r.solver, &r.result
	*out = Result{Jumps: out.Jumps[:0], Tables: out.Tables[:0], WhyUnresolved: body.UnresolvedJump}
	s.jumps, s.formed, s.stepsLeft = s.jumps[:0], s.formed[:0], 0
	s.tables.reset()
	hasComputedOperand := false
	for _, i := range s.Notable {
		if in := &s.Instructions[i]; in.Flow == isa.IndirectJump {
			s.jumps = append(s.jumps, jump{at: i, table: none})
			hasComputedOperand = hasComputedOperand || in.Use == isa.NoField
		}
	}
	if isPLT := s.Function.Parts[0].Origin == functions.FromPLT; isPLT || len(s.jumps) > 0 && isBypassed(s.Body) {
		for _, j := range s.jumps {
			out.Jumps = append(out.Jumps, Jump{j.at, NoDispatch, body.IndirectTailCall, isPLT, false})
			if isPLT {
				s.MarkLeader(s.Instructions[j.at].End(), body.Entry) // the GOT slot points here until it is bound
			}
		}
		return out
	}
	if hasComputedOperand && s.image.Evaluator != nil && !s.analyseLocally() {
		s.markRelevant()
		s.analyseBothWays()
	}
	if s.image.Evaluator != nil && s.mayHaveMissedLabels() {
		s.relevant = slices.Repeat([]bool{true}, len(s.Links))
		s.analyseBothWays()
	}
	s.report(out)
	return out
}

// isBypassed reports whether a function starts with a jump to its rewritten copy in another section, so that the rest never runs.
func isBypassed(b *body.Body) bool {
	image, i := b.Index.Image, 0
	if len(b.Instructions) > 1 && b.Instructions[0].Marks.Has(isa.CallPad) {
		i++
	}
	if b.Instructions[i].Flow != isa.Jump || b.Links[i].Exit != body.TailCall || image.File.IsObject() {
		return false
	}
	to := image.CodeSection(b.Instructions[i].Target)
	return to != nil && to != image.CodeSection(b.Function.Entry()) && !functions.IsPLT(to) &&
		!slices.ContainsFunc(b.Links[1:], func(l body.Link) bool { return l.Roles.Has(body.Entry) })
}

// report turns the final state of the analysis into a Result.
func (s *solver) report(out *Result) {
	switch {
	case s.tables.hasTooLong:
		out.WhyUnresolved = body.TableTooLong
	case s.tables.entriesRead > maxTotalEntries:
		out.WhyUnresolved = body.TablesTooLong
	case s.stepsLeft < 0:
		out.WhyUnresolved = body.TooManySteps
	}
	places := s.reportTables(out)
	s.labels = s.collectLabels()
	out.Labels, out.LabelBase = s.labels, s.threadingBase()
	for _, label := range s.labels {
		s.MarkLeader(label.Address, body.Labelled)
	}
	for i := range s.jumps {
		j := &s.jumps[i]
		verdict := Jump{j.at, NoDispatch, body.Unresolved, j.destination.Kind != values.Constant, j.toLabels}
		switch {
		case j.table != none:
			verdict.Dispatch, verdict.Exit = places[j.table], body.Stays
		case j.measuresFromLabel() && out.LabelBase == 0:
		case j.toLabels:
			verdict.Dispatch, verdict.Exit = AnyLabel, body.Stays
		case s.isTailCall(j):
			verdict.Exit = body.IndirectTailCall
		}
		out.Jumps = append(out.Jumps, verdict)
		if table, ok := s.inlineTable(j); ok {
			out.InlineData = append(out.InlineData, table)
		}
	}
}

// inlineTable returns the range of a jump's table, if that has been decoded as instructions of the function.
func (s *solver) inlineTable(j *jump) (r memory.Range, ok bool) {
	d := &j.destination
	if d.Kind != values.Entry || d.Bound == values.Fixed || !s.Holds(d.Base) || s.Covering(d.Base) == none {
		return r, false
	}
	count := uint64(d.Max) + 1
	if d.Bound != values.ByCheck {
		if j.table == none {
			return r, false
		}
		count = uint64(len(s.tables.candidates[j.table].Targets))
	}
	return memory.Between(d.Base, d.Base+count*uint64(d.Size)), true
}

// reportTables gives each table that is in use its final length. It returns the index in out.Tables of each candidate.
func (s *solver) reportTables(out *Result) (places []int32) {
	candidates := s.tables.candidates
	if len(candidates) == 0 {
		return nil
	}
	counts, places := s.finalLengths(), make([]int32, len(candidates))
	var order []int
	for i := range candidates {
		if counts[i] > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(candidates[a].Address, candidates[b].Address) })
	s.formed = memory.SortLabels(s.formed)
	for k, i := range order {
		t, count := candidates[i].Table, counts[i]
		if k+1 < len(order) && t.SizedBy != BySymbol { // a table ends where the next starts
			if room := (candidates[order[k+1]].Address - t.Address) / uint64(t.EntrySize); room > 0 && room < uint64(count) {
				count, t.SizedBy = int(room), ByContents
			}
		}
		t.Targets = t.Targets[:count]
		t.Referrers, t.HoldsLabels = s.referrers(&t), s.tables.holdsLabels(&t)
		for n, target := range t.Targets {
			if s.Holds(target) && t.Base != 0 || target != 0 && !s.tables.isOwnTarget(&t, target) && s.image.CodeSection(target) == nil {
				s.MarkTarget(t.entryAddress(n), target)
			} else {
				s.MarkLeader(target, 0) // a pointer into an instruction raises no doubt here: the check of all pointers finds it
			}
		}
		places[i], out.Tables = int32(k), append(out.Tables, t)
	}
	return places
}

// finalLengths returns the length of each candidate that is in use, and sets its sizing.
func (s *solver) finalLengths() []int {
	counts := make([]int, len(s.tables.candidates))
	for _, isFixed := range [...]bool{false, true} { // a load without an index says nothing of the length, so it comes last
		for _, j := range s.jumps {
			if j.table == none || isFixed != (j.destination.Bound == values.Fixed) || isFixed && counts[j.table] > 0 {
				continue
			}
			c := &s.tables.candidates[j.table]
			count, sizing := s.tables.length(c, j.destination)
			if count > counts[j.table] || count == counts[j.table] && sizing > c.SizedBy {
				counts[j.table], c.SizedBy = count, sizing
			}
		}
	}
	if s.hasComputedGoto() {
		for i := range s.tables.candidates {
			if c := &s.tables.candidates[i]; counts[i] == 0 && slices.ContainsFunc(c.Targets, s.IsInner) {
				if counts[i] = len(c.Targets); counts[i] == s.tables.symbolLength(&c.Table) {
					c.SizedBy = BySymbol
				}
			}
		}
	}
	return counts
}

// referrers returns the instructions that compute the address or the base of a table, or load from it. s.formed must be sorted.
func (s *solver) referrers(t *Table) (found []uint64) {
	for _, r := range [...]memory.Range{t.Range(), memory.ByteAt(t.Base)} {
		for _, formed := range memory.LabelsIn(s.formed, r) {
			found = append(found, formed.From)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
