package compare

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// run is a stretch of instructions that follow each other in the output.
type run struct {
	*walker
	edge int32
	// was and at are the addresses that it has come to in the original and the output, and i the index of the instruction at was.
	was, at uint64
	i       int32
	// text is the output's bytes from at on.
	text []byte
	// paired counts its pairs, and plain the last of them in a row that refer to nothing.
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
	if l := &r.edges[r.edge].link; r.checksPads && r.losesPad(l) {
		r.faults = append(r.faults, r.lostPad(*l))
	}
	r.text = r.newText.from(r.at)
	result := r.moveTo(r.was)
	for result == goesOn {
		if result = r.step(); result == differs && r.mayInsert {
			result = r.skipInsertion()
		}
	}
	return result == ends
}

// moveTo goes on at an address of the original.
func (r *run) moveTo(old uint64) step {
	if r.was = old; !r.holds(old) {
		return r.depart()
	} else if r.i = r.indexOf(old); r.i != none {
		return goesOn
	}
	// The middle of an instruction, as after a lock prefix, is right if the whole instruction has moved as it was.
	if around := r.g.InstructionAt(old); around >= 0 {
		whole := &r.g.Instructions[around]
		start := whole.Address
		r.addEdge(link{old: start, new: r.at - (old - start), at: r.edges[r.edge].at, via: viaBranch}, r.edge)
		if before := r.oldBytes(int32(around)); bytes.HasPrefix(r.text, before[old-start:]) ||
			r.code.SkipsPrefix(whole, old) && bytes.HasPrefix(r.new.code(r.at-1), before[:3]) { // its field may have changed
			return ends
		}
	}
	return differs
}

func (r *run) skipNew(length uint8) { r.at, r.text = r.at+uint64(length), r.text[length:] }

// advance passes the original's instruction.
func (r *run) advance() step {
	in := &r.g.Instructions[r.i]
	if r.was = in.End(); !r.stops[r.i] {
		r.i++
		return goesOn
	} else if in.Flow.IsCall() || !in.Flow.Continues() || !r.runsOn(r.i) {
		return ends
	}
	return r.moveTo(r.was)
}

// runsOn reports whether the original really continues past the last instruction of a part.
func (w *walker) runsOn(i int32) bool { return w.runOff[w.g.Instructions[i].Address] }

func (r *run) step() step {
	if r.fuel--; r.fuel < 0 || len(r.text) == 0 {
		return differs
	}
	was := &r.g.Instructions[r.i]
	if r.isPlain(was) && startsAlike(r.text, r.oldText(r.i), was.Len) {
		return r.pairPlain()
	} else if was.Flow == isa.Invalid && r.keepsInPlace(was) {
		r.addPair(pair{r.i, r.at})
		return ends
	} else if isIdle(&was.Instruction) {
		return r.advance()
	} else if was.Flow != isa.Jump && r.sequences.isCounter(r.text, r.at) {
		return differs
	}
	is := r.machine.Decode(r.text, r.at)
	switch {
	case isIdle(&is):
		r.skipNew(is.Len)
		return goesOn
	case was.Flow == isa.Jump:
		return r.oldJump(was, &is)
	case is.Flow == isa.Jump:
		return r.newJump(is.Target)
	case r.isPaired(pair{r.i, r.at}):
		return ends
	}
	if r.mayInsert && r.isInserted(was, &is) {
		return differs
	}
	if result := r.match(was, &is); result != differs {
		r.paired, r.plain = r.paired+1, 0
		return result
	}
	return r.reconcile(was)
}

// keepsInPlace reports whether the output has an instruction where it was, with any bytes of it that lie past its function's end.
func (r *run) keepsInPlace(was *flow.Instruction) bool {
	code := r.old.code(was.Address)
	return r.at == was.Address && len(code) > 0 && bytes.HasPrefix(r.text, code[:r.machine.Decode(code, r.at).Len])
}

// isInserted tells an instruction of the output from one of the original that it only looks like.
func (r *run) isInserted(was *flow.Instruction, is *isa.Instruction) bool {
	if is.Flow != isa.Call || was.Flow != isa.Call {
		return is.Use > isa.Destination && r.isOwnMemory(is.Target)
	} else if is.Target == was.Target || r.reaches(was.Target, is.Target) {
		return false
	}
	_, ok := r.sequences.read(r.at)
	return ok && r.new.fde(is.Target) == nil
}

// pairPlain pairs an instruction that has the same bytes, and those like it that follow. They are most, and need no decoding.
func (r *run) pairPlain() step {
	old := r.oldText(r.i)
	for {
		if r.isPaired(pair{r.i, r.at}) {
			return ends
		}
		r.addPair(pair{r.i, r.at})
		length := r.g.Instructions[r.i].Len
		r.paired, r.plain, r.fuel, old = r.paired+1, r.plain+1, r.fuel-1, old[length:]
		if r.skipNew(length); r.stops[r.i] || !r.isPlain(&r.g.Instructions[r.i+1]) || !startsAlike(r.text, old, r.g.Instructions[r.i+1].Len) {
			return r.advance()
		}
		r.i++
	}
}

func startsAlike(a, b []byte, length uint8) bool {
	if len(a) >= 8 && len(b) >= 8 && length <= 8 { // spares a call
		return (binary.LittleEndian.Uint64(a)^binary.LittleEndian.Uint64(b))<<((64-8*length)&63) == 0
	}
	return len(b) >= int(length) && bytes.HasPrefix(a, b[:length])
}

// isPlain reports whether an instruction refers to nothing, so that the same bytes do the same anywhere.
func (w *walker) isPlain(in *flow.Instruction) bool {
	return in.Flow == isa.Next && in.Use == isa.NoField && in.Marks == 0 && !w.faulting && !(w.hasAbsolutes && in.Len > 4)
}

func (r *run) oldJump(was *flow.Instruction, is *isa.Instruction) step {
	if p := (pair{r.i, r.at}); is.Flow == isa.Jump {
		if r.isPaired(p) {
			return ends
		}
		r.addPair(p)
		if r.isNowhere(was.Target) {
			return ends
		}
		r.was = was.Target
		return r.newJump(is.Target)
	} else if r.isNowhere(was.Target) {
		return ends
	}
	if r.dropped++; r.dropped > maxHops && r.droppedAt == r.at { // the original loops on nothing but jumps
		return differs
	} else if r.droppedAt != r.at {
		r.dropped, r.droppedAt = 0, r.at
	}
	return r.moveTo(was.Target)
}

// isNowhere reports whether a branch leads to an empty cold part, or just past a part and into
// no code. Compilers leave such branches for what cannot happen.
func (w *walker) isNowhere(target uint64) bool {
	if w.holds(target) {
		return false
	} else if !w.holds(target - 1) {
		return len(w.emptyParts) > 0 && slices.Contains(w.emptyParts[target], w.f.Parts[0].Name)
	}
	return w.code.IsVacant(target)
}

// newJump follows a jump of the output. It ends the run, so that it takes the blame if what follows differs.
func (r *run) newJump(target uint64) step {
	hops := uint16(0)
	if r.paired == 0 {
		if hops = r.edges[r.edge].hops + 1; hops > maxHops {
			return differs
		}
	}
	r.edges = append(r.edges, edge{link{old: r.was, new: target, at: r.at, via: viaBranch}, r.edge, hops})
	return ends
}

// depart is for an original that has left the function.
func (r *run) depart() step {
	if next := r.pastPadding(r.was); r.isEntry(next) {
		r.was = next
	}
	f, _ := r.code.At(r.was)
	isEntry, isCallee := f != nil && f.Entry() == r.was, r.isCallee(r.was)
	for range maxHops {
		if isEntry && r.isHome(f, r.at) {
			return ends
		}
		next, isJump, isHop := r.hop(r.new, r.at)
		if s, ok := r.sequences.read(r.at); ok && (isCallee && s.suitsEntry() && r.sparesFlags(&s, r.was) || s.clobbered == 0 && !s.usesRedZone) && !r.reaches(r.was, r.at) {
			r.at = s.end
			continue
		}
		// Whether code is the function's own is slow to tell, so the usual cases come first.
		switch isRight := r.reaches(r.was, r.at); {
		case isRight && !isJump:
			return ends
		case !isRight && (!isHop || isEntry && !r.mayInsert || r.at == r.was) && !r.isOwn(r.at):
			r.refer(link{old: r.was, new: r.at, at: r.edges[r.edge].at, via: viaBranch})
			return ends
		case !isHop:
			return differs
		case isJump:
			return r.newJump(next)
		}
		r.at = next
	}
	return differs
}

func (c *comparison) isEntry(old uint64) bool { return c.code.Starting(old) != none }

// isCallee reports whether the ABI holds at an address: an entry, or the 0 that stands for an undefined weak symbol.
func (c *comparison) isCallee(old uint64) bool { return old == 0 || c.isEntry(old) }

// isOwn reports whether an address of the output belongs to the code that is being walked, and is not some function's start.
func (r *run) isOwn(address uint64) bool {
	from := r.edges[r.edge].at
	if fde := r.new.fde(address); fde != nil && fde == r.new.fde(from) {
		return true
	} else if r.holds(r.entry) && !r.mayInsert {
		return r.holds(address)
	}
	code := r.new.Code()
	there, _ := code.At(address)
	here, _ := code.At(from)
	return there != nil && there == here
}
