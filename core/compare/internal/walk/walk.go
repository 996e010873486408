// Package walk runs through one function of the original in step with the output's bytes, along every path.
//
// Its input is a function, a proposed entry in the output, and the references into the function from elsewhere. Its output is
// an Outcome. A walk trusts that the functions it calls are right, since each has a walk of its own.
package walk

import (
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/decoding"
	"github.com/elfwright/elfwright/core/compare/internal/equivalence"
	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/frames"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/inserted"
	"github.com/elfwright/elfwright/core/compare/internal/lookahead"
	"github.com/elfwright/elfwright/core/compare/internal/operand"
	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/compare/internal/patched"
	"github.com/elfwright/elfwright/core/compare/internal/pointers"
	"github.com/elfwright/elfwright/core/compare/internal/tables"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Walker works on one function at a time, on one thread.
type Walker struct {
	*pairing.Pairs
	original.Body
	trail

	pointers  *pointers.List
	operands  operand.Checker
	shortCut  patched.Scanner
	frames    *frames.Comparer
	sequences *inserted.Reader
	rules     []equivalence.Rule
	newText   image.TextReader
	diagnosis diagnosis
	witnesses *decoding.Checker

	entry    uint64
	incoming []image.Reference
	// inOldCopy is set once the stale edges are being followed.
	inOldCopy bool
}

func New(p *pairing.Pairs, pointers *pointers.List) *Walker {
	w := &Walker{
		Pairs: p, Body: original.NewBody(p.Files), pointers: pointers, frames: frames.NewComparer(p),
		sequences: inserted.NewReader(p.Files), rules: equivalence.Rules(), newText: image.TextReader{Image: p.New},
		witnesses: new(decoding.Checker),
	}
	ahead := &lookahead.Scanner{Pairs: p}
	w.trail = trail{tables: tables.NewTracker(p.Files, &w.Body), duplicates: map[pair]bool{}}
	w.operands = operand.Checker{Scanner: ahead, Results: &w.Results, Body: &w.Body, Tables: w.tables}
	w.shortCut, w.diagnosis.w = patched.Scanner{Scanner: ahead, Frames: w.frames}, w
	return w
}

// Examine compares a function with the code at an address of the output. incoming is the references to its inside from other functions.
func (w *Walker) Examine(f *flow.Function, entry uint64, incoming []image.Reference) Outcome {
	w.start(f, entry, incoming)
	if entry != f.Entry() || !w.isCounterpart() {
		return w.outcome(w.walk())
	}
	stays, slots := true, 0
	w.eachIncoming(func(r image.Reference) { stays, slots = stays && r.New == r.Old, slots+min(int(r.Size), 1) })
	if !stays || !w.shortCut.Accepts(f) {
		return w.outcome(w.walk())
	}
	o := Outcome{Status: w.statusIfRight()}
	if slots > 0 || len(w.shortCut.Open) > 0 {
		o.Details = &Details{Open: slices.Clone(w.shortCut.Open), Slots: slots}
	}
	return o
}

func (w *Walker) start(f *flow.Function, entry uint64, incoming []image.Reference) {
	w.undo(mark{})
	w.Func, w.Graph, w.entry, w.incoming = f, nil, entry, incoming
}

// isCounterpart reports whether the walk is of the function's counterpart, and not of a further copy.
func (w *Walker) isCounterpart() bool { return w.entry == w.Counterparts[w.Func.Index].Entry }

// mayHaveMoved is hasMoved for a walk that has not finished.
func (w *Walker) mayHaveMoved() bool {
	return w.entry != w.Func.Entry() || !w.Counterparts[w.Func.Index].Intact
}

// hasMoved reports whether any paired instruction has a new address.
func (w *Walker) hasMoved() bool {
	return w.entry != w.Func.Entry() || slices.ContainsFunc(w.pairs, func(p pair) bool { return p.new != w.addressOf(p.index) })
}

func (w *Walker) addressOf(i int32) uint64 { return w.Graph.Instructions[i].Address }

// walk returns why the function is not verified, or nil.
func (w *Walker) walk() *fault.Fault {
	counterpart := &w.Counterparts[w.Func.Index]
	if w.Machine == nil {
		return w.unverified("its machine's instructions cannot be compared", w.entry, "it has changed")
	} else if w.isCounterpart() && counterpart.Gone {
		return w.unverified("it was not found", w.entry, "there is no code here, and nothing leads to another copy")
	}
	w.Build(w.Func)
	if len(w.Graph.Blocks) == 0 {
		return w.unverified("it has no instructions to compare", w.entry, "it has changed or moved")
	}
	w.newOf, w.isComplete = original.Resize(w.newOf, len(w.Graph.Instructions)), w.isComplete[:0]
	for i := range w.newOf {
		w.newOf[i] = image.Unknown
	}
	w.tables.Reset(w.mayHaveMoved())
	w.frames.Reset()
	w.diagnosis.reset()
	if w.mayHaveMoved() {
		w.Resume(counterpart.ResumesAfterTraps, w.frames.SameOldFrame)
	}
	mayDiagnose := w.isCounterpart() || !counterpart.Named
	if w.attempt(mayDiagnose); mayDiagnose && len(w.mismatches) > 0 {
		w.diagnosis.improve()
	}
	return checks{w}.all()
}

// attempt walks the function from its entry and from all that points into it.
func (w *Walker) attempt(mayRepair bool) {
	w.undo(mark{})
	w.inOldCopy = false
	w.assume(w.Func.Entry(), w.entry)
	if w.runAll(); len(w.pairs) == 0 && len(w.mismatches) > 0 {
		return
	}
	for i := range w.Graph.Tables {
		if w.Graph.Tables[i].HoldsLabels {
			w.tables.AssumeInPlace(int32(i))
		}
	}
	w.eachDispatched(w.tables.AssumeInPlace)
	if w.isCounterpart() {
		w.eachIncoming(w.enter)
	}
	if w.runAll(); w.Hidden != nil {
		w.assumeSameLayout()
	}
	if mayRepair {
		w.diagnosis.repair()
	}
	w.followStale()
}

// runAll runs edges until no table or completed address gives any more.
func (w *Walker) runAll() {
	for more := true; more; more = w.next < len(w.edges) {
		w.runEdges()
		w.completePages()
		w.tables.Follow(func(r image.Reference) {
			if w.Holds(r.Old) {
				w.addEdge(r, image.None)
			} else {
				w.operands.Refer(r)
			}
		})
	}
}

// runEdges runs the edges that are waiting, and those that they lead to.
func (w *Walker) runEdges() {
	for ; w.next < len(w.edges); w.next++ {
		index := int32(w.next)
		switch e, banned := &w.edges[index], w.diagnosis.banned; {
		case len(banned) > 0 && slices.Contains(banned, e.Reference):
			w.mismatches = append(w.mismatches, mismatch{index, e.Old, e.New})
		case e.New == e.Old && !w.inOldCopy && w.isOldCopy(e.New) && e.Old != w.Func.Entry():
			w.stale = append(w.stale, index)
		default:
			before := w.mark()
			if r := (run{Walker: w, edge: index, was: e.Old, at: e.New}); !r.all() {
				w.undo(before)
				w.mismatches = append(w.mismatches, mismatch{index, r.was, r.at})
			}
		}
	}
}

// isOldCopy reports whether an address of the output is where the function was before it moved.
// A cold part does not count, since it may rightly have stayed behind.
func (w *Walker) isOldCopy(address uint64) bool {
	return w.Func.Parts[0].Contains(address) && !w.Holds(w.entry)
}

// eachDispatched yields the table of each jump that has been paired.
func (w *Walker) eachDispatched(yield func(table int32)) {
	for i := 0; i < len(w.Graph.Blocks) && len(w.Graph.Tables) > 0; i++ {
		if b := &w.Graph.Blocks[i]; b.Dispatch >= 0 && w.newOf[b.Last] != image.Unknown {
			yield(b.Dispatch)
		}
	}
}

// eachIncoming yields the references from elsewhere into the function, apart from its entry.
func (w *Walker) eachIncoming(yield func(image.Reference)) {
	for i := range w.Func.Parts {
		for _, r := range w.pointers.Into(w.Func.Parts[i].Range) {
			if r.Old != w.Func.Entry() {
				yield(r)
			}
		}
	}
	for _, r := range w.incoming {
		yield(r)
	}
}

// enter starts a run at a reference from elsewhere, unless that leads to data or is a number that matches by chance.
func (w *Walker) enter(r image.Reference) {
	if r.Computed {
		w.operands.Doubt(r, fault.ComputesWithAddress)
	}
	if r.Guessed && r.New == r.Old {
		if i := w.IndexOf(r.Old); i == image.None || r.Base == 0 && !w.StartsBlock(i) {
			return
		}
	} else if w.Graph.InstructionAt(r.Old) < 0 {
		w.operands.Constant(r, w.Func)
		return
	}
	if r.Size == 0 || !w.tables.Holds(r.At) {
		w.addEdge(r, image.None)
	}
}

// followOperand checks an address that the original's instruction at from forms or reads.
func (w *Walker) followOperand(r image.Reference, from uint64, use isa.Use, parent int32) {
	if w.operands.Follow(&r, from, use, w.inOldCopy) {
		w.addEdge(r, parent)
	}
}

const mayBeTable = "words that may be one of its tables were not updated"

// followStale walks on in the old copy, to see whether that still works.
func (w *Walker) followStale() {
	w.inOldCopy = true
	var rights []uint64
	for _, index := range w.stale {
		rights = append(rights, w.diagnosis.counterpart(w.edges[index].Old))
	}
	for i, right := range rights {
		before, r := w.mark(), w.edges[w.stale[i]].Reference
		w.addEdge(r, image.None)
		w.runEdges()
		works := len(w.mismatches) == before.mismatches && len(w.Faults) == before.faults
		if !works {
			w.undo(before)
		}
		switch forwards := right != image.Unknown && w.New.SameTarget(r.New, right); {
		case w.Fuel < 0:
			return
		case works && r.Kind == image.ByOperand && !w.HasGoto && w.isCounterpart():
			w.operands.Doubt(r, fault.NamedInside)
		case works && (r.Guessed || forwards):
		case works && r.Kind == image.ByProbe:
			w.operands.Misdirected(fault.LostTracing, r, right)
		case works:
			w.operands.Misdirected(fault.StaleTarget, r, right)
		case r.Guessed:
			w.operands.Doubt(r, mayBeTable)
		default:
			w.operands.Misdirected(fault.GoneTarget, r, right)
		}
	}
}

// shifts returns how far each part has moved, going by the first pair in it.
func (w *Walker) shifts() map[*flow.Part]uint64 {
	parts := w.Func.Parts
	shifts := map[*flow.Part]uint64{&parts[0]: w.entry - w.Func.Entry()}
	for i := 0; i < len(parts) && w.Holds(w.entry); i++ {
		shifts[&parts[i]] = 0
	}
	for i := 0; i < len(w.pairs) && len(shifts) < len(parts); i++ {
		old := w.addressOf(w.pairs[i].index)
		_, part := w.Code.At(old)
		if _, known := shifts[part]; !known {
			shifts[part] = w.pairs[i].new - old
		}
	}
	return shifts
}

// assumeSameLayout expects each block, reachable or not, at its old distance from the start of its part.
func (w *Walker) assumeSameLayout() {
	shifts := w.shifts()
	for _, block := range w.Graph.Blocks {
		_, part := w.Code.At(block.Start)
		if shift, known := shifts[part]; known && w.newOf[block.First] == image.Unknown {
			w.assume(block.Start, block.Start+shift)
		}
	}
	w.runAll()
}

// completePages checks each address of which both halves are paired by now.
func (w *Walker) completePages() {
	mayLeadToChange := func(p pair) bool {
		page := image.Span(w.Graph.Instructions[p.index].Target, image.PageSize)
		return w.New.Decode(p.new).Target != page.Start || w.CodeSections.Overlaps(page) || w.tables.IsNear(page)
	}
	if len(w.isComplete) == 0 {
		if !slices.ContainsFunc(w.pages, mayLeadToChange) {
			return
		}
		w.isComplete = append(w.isComplete, make([]bool, len(w.PageUses()))...)
	}
	w.Fuel -= len(w.isComplete) / 16
	for k, use := range w.PageUses() {
		high, low := w.newOf[use.Page], w.newOf[use.Low]
		if w.isComplete[k] || high == image.Unknown || low == image.Unknown {
			continue
		} else if page := w.New.Decode(high); page.Use == isa.Page {
			w.isComplete[k], w.completed = true, append(w.completed, int32(k))
			r, how := image.Reference{At: low, Kind: image.ByOperand}, isa.Memory
			r.Old = w.Graph.Instructions[use.Page].Target + w.Machine.Numbers(w.BytesOf(use.Low))[0]
			r.New = page.Target + w.Machine.Numbers(w.New.Text(low))[0]
			if steps := w.operands.StepsAt(w.addressOf(use.Low)); len(steps) > 0 && steps[0].Operation == isa.Sum {
				how = isa.Address
			}
			w.followOperand(r, w.addressOf(use.Low), how, image.None)
		}
	}
}
