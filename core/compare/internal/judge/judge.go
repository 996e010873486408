// Package judge decides the references between functions, and turns all the stages' faults into findings and verdicts.
//
// Its input is the outcomes of the walks and the pointers to code. Its output is a verdict for each function.
package judge

import (
	"bytes"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/lookahead"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/compare/internal/rounds"
	"github.com/elfwright/elfwright/core/compare/internal/walk"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
)

// Verdict is what is known of one function. Package compare describes the fields.
type Verdict struct {
	Entry  uint64
	Status walk.Status
	Reason string
}

// Verdicts is the result of Decide.
type Verdicts struct {
	Functions     []Verdict
	Slots, Tables int
}

type judge struct {
	*lookahead.Scanner
	Verdicts
	outcomes *rounds.Outcomes
	out      *finding.Collector
	// firstTaken is the first reference that gives the program each function's address.
	firstTaken []*image.Reference
}

// Input is what the earlier stages have found.
type Input struct {
	Outcomes *rounds.Outcomes
	Pointers []image.Reference
	// Tables is the data that the walks have checked as jump tables.
	Tables image.Ranges
	// Faults come from the stages that look at the whole file.
	Faults []fault.InFunction
}

// Decide adds the findings about code to out.
func Decide(p *pairing.Pairs, in Input, out *finding.Collector) Verdicts {
	count := len(p.Counterparts)
	j := judge{&lookahead.Scanner{Pairs: p}, Verdicts{Functions: make([]Verdict, count)}, in.Outcomes, out, make([]*image.Reference, count)}
	for i, o := range in.Outcomes.Of {
		j.Functions[i] = Verdict{Entry: p.Counterparts[i].Entry, Status: o.Status}
	}
	for i := range in.Pointers {
		r := &in.Pointers[i]
		if f, _ := p.Code.At(r.Old); f != nil && f.Entry() != r.Old {
			continue
		}
		// An entry of a jump table that leads out of its function is for a case that cannot happen.
		isImpossibleCase := r.Size != 0 && r.Base != 0 && in.Tables.Covers(r.At)
		if !isImpossibleCase && j.reference(r, image.None) && r.Size != 0 {
			j.Slots++
		}
	}
	for i, o := range in.Outcomes.Of {
		j.outcome(i, o)
	}
	for _, key := range in.Outcomes.Tried {
		if o := in.Outcomes.Copies[key]; o.Status.Works() && o.Details != nil {
			j.open(key.Function, o)
		}
	}
	for _, f := range in.Faults {
		j.report(f.Fault, f.Function)
	}
	return j.Verdicts
}

// report records a fault, and lays it on the functions that a rewriter should leave alone to avoid it.
func (j *judge) report(f fault.Fault, functions ...int) {
	f.AddTo(j.out)
	status, reason := walk.Wrong, f.Rule.ID+" ("+f.Cause+")"
	if f.Rule == fault.NotVerified {
		status, reason = walk.NotVerified, f.Cause
	} else if f.Rule.Severity != finding.Error {
		return
	}
	for _, index := range functions {
		if index == image.None {
			continue
		} else if verdict := &j.Functions[index]; verdict.Reason == "" || status == walk.Wrong && verdict.Status != walk.Wrong {
			verdict.Status, verdict.Reason = status, reason
		}
	}
}

func (j *judge) outcome(index int, o walk.Outcome) {
	if o.Details == nil {
		return
	}
	if o.Why != nil {
		j.report(*o.Why, index)
	}
	for _, f := range o.Faults {
		j.report(f, index)
	}
	if j.Slots, j.Tables = j.Slots+o.Slots, j.Tables+o.Tables; o.Why == nil {
		j.open(index, o)
	}
}

func (j *judge) open(from int, o walk.Outcome) {
	for i := range o.Open {
		j.reference(&o.Open[i], from)
	}
}

// reference decides a reference from a function, or from image.None, and reports whether it is right.
// One into the middle of a function has been followed by that function's walk, and gives false.
func (j *judge) reference(r *image.Reference, from int) bool {
	f, _ := j.Code.At(r.Old)
	switch {
	case f == nil:
		return j.toGap(r, from)
	case f.Entry() != r.Old:
		return false
	case r.New == r.Old && r.Kind.GivesAddress() && j.endsData(r.Old):
		return true
	}
	if cause := j.doubtOfAddress(f, r); cause == fault.ComputesWithAddress {
		j.report(fault.Doubt(j.Files, *r, cause), from, f.Index)
		return false
	} else if cause != "" {
		j.report(fault.Doubt(j.Files, *r, cause), f.Index)
		return false
	} else if !j.Enters(f, r.New) && !j.Reaches(r.Old, r.New) && !j.toCopy(f, r, from) {
		return false
	}
	if j.LosesPad(r) {
		j.report(fault.MissingPad(j.Files, *r), f.Index)
	}
	j.checkIdentity(f, r)
	return true
}

// roomForJump is the size of a pad and a jump. A smaller function can keep its address only by keeping its old copy.
const roomForJump = 9

// toCopy decides a reference to an entry that does not lead to the function's counterpart.
func (j *judge) toCopy(f *flow.Function, r *image.Reference, from int) bool {
	counterpart := &j.Counterparts[f.Index]
	o, wasTried := j.outcomes.Copies[rounds.Copy{Function: f.Index, Entry: r.New}]
	switch isOld := r.New == r.Old; {
	case o.Status.Works():
		if isOld && r.Kind.GivesAddress() && !r.Guessed && f.Parts[0].Size() >= roomForJump {
			j.report(fault.Misdirected(j.Files, fault.StaleTarget, *r, counterpart.Entry))
		}
		return true
	case !wasTried || r.Guessed || isOld && counterpart.Intact && o.Status == walk.NotVerified:
		j.report(fault.Doubt(j.Files, *r, "a reference to it could not be followed"), f.Index)
	case j.isHook(r):
		j.report(fault.Doubt(j.Files, *r, "new code runs in its place"), f.Index)
	case isOld:
		j.report(fault.Misdirected(j.Files, fault.GoneTarget, *r, counterpart.Entry), from, f.Index)
	default:
		j.report(fault.Misdirected(j.Files, fault.WrongTarget, *r, counterpart.Entry), from, f.Index)
	}
	return false
}

// toGap decides a reference to what lies among code and is in no function.
func (j *judge) toGap(r *image.Reference, from int) bool {
	gap, isOld := j.GapFrom(r.Old), r.New == r.Old
	if isOld && !r.Kind.GivesAddress() && !r.Guessed {
		if f := j.LeadsToChanged(r.Old); f != nil {
			j.report(fault.Doubt(j.Files, *r, fault.EnteredFromGap), f.Index)
			return false
		}
	}
	switch isSame := bytes.Equal(j.Old.Bytes(gap), j.New.Bytes(image.Span(r.New, gap.Size()))); {
	case isSame && (isOld || gap.Size() > 0 && r.Kind.GivesAddress()):
		return true
	case !isOld:
		j.report(fault.Misdirected(j.Files, fault.WrongTarget, *r, r.Old), from)
	case !r.Guessed:
		j.report(fault.Misdirected(j.Files, fault.GoneTarget, *r, image.Unknown), from)
	}
	return false
}

// isHook reports whether the loader has been sent to a function that an instrumenting tool has added.
func (j *judge) isHook(r *image.Reference) bool {
	isFromLoader := r.Kind == image.ByLoader || r.Kind == image.ByEntryPoint
	if !j.MayInsert || !isFromLoader || j.Old.LoadAt(r.New) != nil || j.New.Traps(r.New) {
		return false
	}
	isClaimed := slices.ContainsFunc(j.Counterparts, func(c pairing.Counterpart) bool { return c.Entry == r.New })
	return !isClaimed && j.New.Code().Starting(r.New) != image.None
}

// endsData reports whether an address is the end of a section of data, which a program may hold as a limit.
func (j *judge) endsData(address uint64) bool {
	s := j.Old.ELF.SectionAt(address - 1)
	return s != nil && !s.IsCode()
}
