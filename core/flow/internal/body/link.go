package body

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// link fills in Links.
func (b *Reader) link() {
	b.Doubts = b.Doubts[:0]
	b.linkBranches()
	b.linkLandingPads()
}

func (b *Reader) linkBranches() {
	b.Links = slices.Grow(b.Links[:0], len(b.Instructions))[:len(b.Instructions)]
	for i := range b.Links {
		b.Links[i] = Link{To: None, Pad: None}
	}
	for _, i := range b.lasts {
		b.Links[i].Stops, b.Links[i].Exit = true, RunsOn
	}
	for _, i := range b.Notable {
		if b.Instructions[i].Flow != isa.Next {
			b.linkBranch(int(i))
		}
	}
	b.MarkLeader(b.Function.Entry(), Entry)
	for _, entry := range b.Index.SecondaryEntries(b.Function) {
		b.MarkLeader(entry, Entry)
	}
}

func (b *Reader) linkBranch(i int) {
	in, l := &b.Instructions[i], &b.Links[i]
	isLast := l.Stops
	if !in.Flow.Continues() {
		l.Stops, l.Exit = true, Stays
	}
	switch in.Flow {
	case isa.Call, isa.IndirectCall:
		if in.Flow == isa.Call && in.Target-in.Address <= uint64(in.Len) && !isLast && in.Target != b.Function.Entry() {
			return // a call of the next instruction reads the pc, or is what a linker makes of a call of an undefined weak symbol
		} else if in.Flow == isa.Call && in.Target != b.Function.Entry() && b.Holds(in.Target) {
			b.MarkLeader(in.Target, Entry) // a subroutine or a retpoline, in hand-written code
		} else if isLast && !b.returns.ReturnsIntoNextFunction(in) || !b.returns.MayReturn(in) {
			l.Stops, l.Exit = true, NoReturn
		}
	case isa.Jump, isa.Branch:
		if b.Holds(in.Target) {
			l.To = b.MarkTarget(in.Address, in.Target)
		} else if !b.targetsUnreachableEnd(in) {
			l.Exit = TailCall
		} else if in.Flow == isa.Jump {
			l.Exit = Traps
		}
	case isa.IndirectJump:
		l.Exit = Unresolved
	case isa.Return, isa.ConditionalReturn:
		if l.Exit = Returns; len(b.Data) == 0 {
			b.returns.NoteReturn(b.Function)
		}
	case isa.Trap:
		isPadding := isLast || i > 0 && (b.Links[i-1].Stops || b.Instructions[i-1].Flow.IsCall()) || b.Instructions[i+1].Flow == isa.Trap
		if l.Stops = isPadding || !in.Marks.Has(isa.Resumes); l.Stops {
			l.Exit = Traps
		}
	case isa.Invalid:
		l.Exit = Traps
	}
}

// targetsUnreachableEnd reports whether a branch goes to the empty block that a compiler leaves at the end of a part
// for __builtin_unreachable. If there is code at that place, it is a tail call.
func (b *Reader) targetsUnreachableEnd(in *isa.Located) bool {
	return b.Holds(in.Target-1) && b.Index.IsVacant(in.Target)
}

// eachCallSite yields the call sites of the function that have a landing pad, and reports whether an LSDA is damaged.
func (b *Reader) eachCallSite(yield func(site *unwind.CallSite)) (damaged bool) {
	for _, part := range b.Function.Parts {
		if !part.HasLSDA {
			continue
		}
		first := b.image.FDE(part.Start)
		if first == nil {
			continue
		}
		table := first.Table()
		for _, index := range table.Within(part.Start, part.End) {
			if fde := &table.FDEs[index]; fde.LSDA != 0 {
				damaged = b.lsda.Read(fde) != nil || damaged
				for i := range b.lsda.CallSites {
					if site := &b.lsda.CallSites[i]; site.LandingPad != 0 && part.Contains(site.Start) {
						yield(site)
					}
				}
			}
		}
	}
	return damaged
}

func (b *Reader) linkLandingPads() {
	var previous memory.Range
	damaged := b.eachCallSite(func(site *unwind.CallSite) {
		if previous.Contains(site.Start) { // the personality routine takes the first that matches
			return
		}
		previous = memory.Between(site.Start, max(site.Start, site.End))
		if !b.Holds(site.LandingPad) {
			b.doubt(ForeignLandingPad, site.Start, site.LandingPad)
		} else if pad := b.MarkTarget(site.Start, site.LandingPad); pad != None {
			b.Links[pad].Roles |= LandingPad
			b.linkCallSite(previous, pad)
		}
	})
	if damaged {
		b.doubt(DamagedExceptionTable, b.Function.Entry(), 0)
	}
}

// linkCallSite gives a pad to the calls in a range. If there are none, as under
// -fnon-call-exceptions, the last instruction stands for all that may fault.
func (b *Reader) linkCallSite(site memory.Range, pad int32) {
	i, last, hasCall := b.Starting(site.Start), int32(None), false
	if i == None {
		i = int32(b.Covering(site.Start))
	}
	for ; i != None && int(i) < len(b.Instructions) && site.Contains(b.Instructions[i].End()-1); i++ {
		if b.Instructions[i].Flow.IsCall() {
			b.Links[i].Pad, hasCall = pad, true
		} else if b.Instructions[i].Flow != isa.IndirectJump {
			last = i
		}
	}
	if !hasCall && last != None {
		b.Links[last].Pad = pad
	}
}
