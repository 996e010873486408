package walk

import (
	"bytes"
	"encoding/binary"

	"github.com/elfwright/elfwright/core/compare/internal/decoding"
	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// run is a stretch of instructions that follow each other in the output.
type run struct {
	*Walker
	edge int32
	// was and at are the current addresses in the original and in the output. i is the index of the instruction at was.
	was, at uint64
	i       int32
	// text is the output's bytes from at on.
	text []byte
	// paired counts its pairs, and plain how many of the last of them refer to no address.
	paired, plain int
	// afterCall is the address in the output that the last call returns to.
	afterCall uint64
	// dropped counts the original's jumps that have been passed while the output stood at droppedAt.
	dropped   int
	droppedAt uint64
}

type step uint8

const (
	goesOn step = iota
	ends
	differs
)

// all reports whether the run is the same on both sides.
func (r *run) all() bool {
	if ref := &r.edges[r.edge].Reference; r.LosesPad(ref) {
		r.Faults = append(r.Faults, fault.MissingPad(r.Files, *ref))
	}
	r.text = r.newText.From(r.at)
	result := r.moveTo(r.was)
	for result == goesOn {
		if result = r.step(); result == differs && r.MayInsert {
			result = r.skipInsertion()
		}
	}
	return result == ends
}

// moveTo goes on at an address of the original.
func (r *run) moveTo(old uint64) step {
	if r.was = old; !r.Holds(old) {
		return r.depart()
	} else if r.i = r.IndexOf(old); r.i != image.None {
		return goesOn
	}
	// The middle of an instruction, as after a lock prefix, is right if the whole instruction has moved as it was.
	if around := r.Graph.InstructionAt(old); around >= 0 {
		whole := &r.Graph.Instructions[around]
		start := whole.Address
		r.addEdge(image.Reference{Old: start, New: r.at - (old - start), At: r.edges[r.edge].At, Kind: image.ByBranch}, r.edge)
		before := r.BytesOf(int32(around))
		// After a prefix only the first bytes are compared, since a displacement may have changed.
		skipsSamePrefix := r.Code.SkipsPrefix(whole, old) && bytes.HasPrefix(r.New.Text(r.at-1), before[:3])
		if skipsSamePrefix || bytes.HasPrefix(r.text, before[old-start:]) {
			return ends
		}
	}
	return differs
}

func (r *run) skipNew(length uint8) { r.at, r.text = r.at+uint64(length), r.text[length:] }

// advance passes the original's instruction.
func (r *run) advance() step {
	in := &r.Graph.Instructions[r.i]
	if r.was = in.End(); !r.Stops[r.i] {
		r.i++
		return goesOn
	} else if in.Flow.IsCall() || !in.Flow.Continues() || !r.FallsThrough(r.i) {
		return ends
	}
	return r.moveTo(r.was)
}

func (r *run) step() step {
	if r.Fuel--; r.Fuel < 0 || len(r.text) == 0 {
		return differs
	}
	was := &r.Graph.Instructions[r.i]
	if r.isPlain(was) && startsAlike(r.text, r.TextOf(r.i), was.Len) {
		return r.pairPlain()
	} else if was.Flow == isa.Invalid && r.keepsInPlace(was) {
		r.addPair(pair{r.i, r.at})
		return ends
	} else if image.IsNoOp(&was.Instruction) {
		return r.advance()
	} else if was.Flow != isa.Jump && r.sequences.IsCounter(r.text, r.at) {
		return differs
	}
	is := r.Machine.Decode(r.text, r.at)
	switch {
	case !decoding.Agrees(r.Old.ELF.Machine, r.text, r.at, &is):
		return differs
	case image.IsNoOp(&is):
		r.skipNew(is.Len)
		return goesOn
	case was.Flow == isa.Jump && r.leadsToSlotJump(was, &is):
		if is.Flow == isa.Jump {
			return r.newJump(is.Target)
		} else if result := r.applyRules(was); result != differs {
			return result
		}
		return r.oldJump(was, &is)
	case was.Flow == isa.Jump:
		return r.oldJump(was, &is)
	case is.Flow == isa.Jump:
		return r.newJump(is.Target)
	case r.isPaired(pair{r.i, r.at}):
		return ends
	}
	if r.MayInsert && r.isInserted(was, &is) {
		return differs
	}
	if result := r.match(was, &is); result != differs {
		r.paired, r.plain = r.paired+1, 0
		return result
	}
	return r.applyRules(was)
}

// leadsToSlotJump reports whether a tail call of the original has become a jump through a slot, which may lie behind direct jumps.
func (r *run) leadsToSlotJump(was *flow.Instruction, is *isa.Instruction) bool {
	if r.Holds(was.Target) || is.Flow == isa.Jump && r.Reaches(was.Target, is.Target) {
		return false
	}
	final := r.New.FinalTarget(r.at)
	_, flow := r.Machine.ThroughSlot(r.New.Text(final), final)
	return flow == isa.IndirectJump && (final == r.at || r.Old.LoadAt(final) == nil)
}

// keepsInPlace reports whether the output has an instruction where it was, with any bytes of it that lie past its function's end.
func (r *run) keepsInPlace(was *flow.Instruction) bool {
	code := r.Old.Text(was.Address)
	return r.at == was.Address && len(code) > 0 && bytes.HasPrefix(r.text, code[:r.Machine.Decode(code, r.at).Len])
}

// isInserted tells an instruction of the output from one of the original that it only looks like.
func (r *run) isInserted(was *flow.Instruction, is *isa.Instruction) bool {
	if is.Flow != isa.Call || was.Flow != isa.Call {
		return is.Use > isa.Destination && r.AddedMemory.Covers(is.Target)
	} else if is.Target == was.Target || r.Reaches(was.Target, is.Target) {
		return false
	}
	_, ok := r.sequences.Read(r.at)
	return ok && r.New.FDE(is.Target) == nil
}

// pairPlain pairs an instruction that has the same bytes, and those like it that follow. They are most, and need no decoding.
func (r *run) pairPlain() step {
	old, all := r.TextOf(r.i), r.Graph.Instructions
	for {
		if r.isPaired(pair{r.i, r.at}) {
			return ends
		}
		r.addPair(pair{r.i, r.at})
		length := all[r.i].Len
		r.paired, r.plain, r.Fuel, old = r.paired+1, r.plain+1, r.Fuel-1, old[length:]
		r.skipNew(length)
		if r.Stops[r.i] || !r.isPlain(&all[r.i+1]) || !startsAlike(r.text, old, all[r.i+1].Len) {
			return r.advance()
		}
		r.i++
	}
}

func startsAlike(a, b []byte, length uint8) bool {
	if len(a) >= 8 && len(b) >= 8 && length <= 8 { // One comparison of words is faster than a call.
		return (binary.LittleEndian.Uint64(a)^binary.LittleEndian.Uint64(b))<<((64-8*length)&63) == 0
	}
	return len(b) >= int(length) && bytes.HasPrefix(a, b[:length])
}

// isPlain reports whether an instruction refers to nothing, so that the same bytes do the same anywhere.
func (r *run) isPlain(in *flow.Instruction) bool {
	return in.Flow == isa.Next && in.Use == isa.NoField && in.Marks == 0 && !r.Faulting && !(r.HasAbsolutes && in.Len > 4)
}

func (r *run) oldJump(was *flow.Instruction, is *isa.Instruction) step {
	if p := (pair{r.i, r.at}); is.Flow == isa.Jump {
		if r.isPaired(p) {
			return ends
		}
		r.addPair(p)
		if r.IsNowhere(was.Target) {
			return ends
		}
		r.was = was.Target
		return r.newJump(is.Target)
	} else if r.IsNowhere(was.Target) {
		return ends
	}
	if r.dropped++; r.dropped > image.MaxJumps && r.droppedAt == r.at { // The original loops on nothing but jumps.
		return differs
	} else if r.droppedAt != r.at {
		r.dropped, r.droppedAt = 0, r.at
	}
	return r.moveTo(was.Target)
}

// newJump follows a jump of the output. It ends the run, so that it takes the blame if what follows differs.
func (r *run) newJump(target uint64) step {
	jumps := uint16(0)
	if r.paired == 0 {
		if jumps = r.edges[r.edge].jumps + 1; jumps > image.MaxJumps {
			return differs
		}
	}
	r.edges = append(r.edges, edge{image.Reference{Old: r.was, New: target, At: r.at, Kind: image.ByBranch}, r.edge, jumps})
	return ends
}

// depart matches the output with an original that has left the function, by a tail call or by running off its end.
func (r *run) depart() step {
	if next := r.PastPadding(r.was); r.IsEntry(next) {
		r.was = next
	}
	f, _ := r.Code.At(r.was)
	isEntry, isCallee := f != nil && f.Entry() == r.was, r.IsCallee(r.was)
	for range image.MaxJumps {
		if isEntry && r.Enters(f, r.at) {
			return ends
		}
		next, isJump, isSkipped := r.New.Skip(r.at)
		s, isInserted := r.sequences.Read(r.at)
		isHarmless := isInserted && (s.Clobbered == 0 && !s.UsesRedZone || isCallee && s.SuitsEntry() && r.sparesFlags(&s, r.was))
		if isHarmless && !r.Reaches(r.was, r.at) {
			r.sequences.Accept(&s)
			r.at = s.End
			continue
		}
		// Whether code is the function's own is slow to tell, so the usual cases come first.
		switch isRight := r.Reaches(r.was, r.at); {
		case isRight && !isJump:
			return ends
		case !isRight && (!isSkipped || isEntry && !r.MayInsert || r.at == r.was) && !r.isOwn(r.at):
			r.operands.Refer(image.Reference{Old: r.was, New: r.at, At: r.edges[r.edge].At, Kind: image.ByBranch})
			return ends
		case !isSkipped:
			return differs
		case isJump:
			return r.newJump(next)
		}
		r.at = next
	}
	return differs
}

// isOwn reports whether an address of the output belongs to the code that is being walked, and is not some function's start.
func (r *run) isOwn(address uint64) bool {
	from := r.edges[r.edge].At
	if fde := r.New.FDE(address); fde != nil && fde == r.New.FDE(from) {
		return true
	} else if r.Holds(r.entry) && (!r.MayInsert || address == r.was) {
		return r.Holds(address)
	} else if (r.Old.LoadAt(address) == nil) != (r.Old.LoadAt(from) == nil) {
		return false // One is old code and the other new, which saves finding the output's functions.
	}
	code := r.New.Code()
	there, _ := code.At(address)
	here, _ := code.At(from)
	return there != nil && there == here
}
