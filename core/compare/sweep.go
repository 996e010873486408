package compare

import (
	"bytes"
	"encoding/binary"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// sweep settles a function that has stayed in place, and in which at most the distances to
// other functions have changed. That is most of a large program, and it needs no graph.
// It reports false for anything else, right or wrong, and leaves that to a walk.
func (w *walker) sweep() bool {
	settled := true
	w.eachArrival(func(l link) { settled = settled && l.new == l.old })
	for i := 0; i < len(w.f.Parts) && settled; i++ {
		part := w.f.Parts[i].Range
		settled = w.sameFrames(part) && (w.sameCode || w.machine == nil && w.homes[w.f.Index].intact || w.machine != nil && w.sweepPart(part))
	}
	return settled
}

func (w *walker) sweepPart(part flow.Range) bool {
	before, after := w.old.bytes(part), w.new.bytes(part)
	if len(before) != len(after) || len(before) != len(w.code.Bytes(part)) || len(w.code.DataIn(part)) > 0 {
		return false
	}
	settled, runsOn, intact := true, false, w.homes[w.f.Index].intact
	// agreed is how far the two are known to have the same bytes.
	agreed := uint64(len(before))
	if !intact {
		agreed = commonLength(before, after)
	}
	w.code.Decode(part, func(run []flow.Instruction) bool {
		for i := 0; i < len(run) && settled; i++ {
			was, offset := &run[i], run[i].Address-part.Start
			target, end := was.Target, offset+uint64(was.Len)
			if end > agreed {
				if target, settled = w.retargeted(was, before[offset:end], after[offset:]); settled {
					agreed = end + commonLength(before[end:], after[end:])
				}
			}
			if was.Use != isa.NoField && (was.Use != isa.Destination || target != was.Target || !part.Contains(target)) {
				settled = settled && w.sweepField(was, target)
			}
			if w.hasAbsolutes && was.Len > 4 && was.Use != isa.Destination {
				settled = settled && w.sweepNumbers(was, before[offset:end])
			}
		}
		for i := len(run) - 1; i >= 0; i-- {
			if in := &run[i]; !in.Marks.Has(isa.Padding) {
				runsOn = in.Flow.Continues()
				break
			}
		}
		return settled
	})
	if !settled || !runsOn {
		return settled
	}
	next := w.pastPadding(part.End)
	f, _ := w.code.At(next)
	return f == nil || w.isHome(f, next)
}

// commonLength counts the bytes with which two slices of one length both start.
func commonLength(a, b []byte) uint64 {
	at := 0
	for at+8 <= len(a) && binary.LittleEndian.Uint64(a[at:]) == binary.LittleEndian.Uint64(b[at:]) {
		at += 8
	}
	for at < len(a) && a[at] == b[at] {
		at++
	}
	return uint64(at)
}

// retargeted returns where the output's instruction leads, if nothing else about it has changed.
func (w *walker) retargeted(was *flow.Instruction, old, now []byte) (target uint64, ok bool) {
	is := w.machine.Decode(now, was.Address)
	return is.Target, is.Len == was.Len && is.Flow == was.Flow && is.Use == was.Use && is.Use != isa.NoField && w.likeness(&is, old, now[:is.Len]) == isa.Same
}

// pastPadding skips the no-ops that lie between the original's functions.
func (c *comparison) pastPadding(old uint64) uint64 {
	for range maxHops {
		next, isJump, ok := c.hop(c.old, old)
		if f, _ := c.code.At(old); f != nil || !ok || isJump {
			break
		}
		old = next
	}
	return old
}

func (w *walker) sweepField(was *flow.Instruction, target uint64) bool {
	w.checkLoad(was, was.Address)
	if was.Use == isa.Page {
		return target == was.Target && !w.pageHasCode(target)
	}
	if f := w.code.Starting(was.Target); f != none && was.Use == isa.Destination && w.homes[f].entry == target && !w.homes[f].gone {
		return true
	}
	f, _ := w.code.At(was.Target)
	switch {
	case f == nil:
		return target == was.Target && (!w.isInCode(target) || w.keepsGap(target) && (was.Use != isa.Destination || w.leadsToChanged(target) == nil))
	case f.Entry() != was.Target || was.Use == isa.Memory:
		return f == w.f && target == was.Target
	case was.Use == isa.Address:
		l := link{old: was.Target, new: target, at: was.Address, via: viaOperand}
		l.computed = w.isChanged(f, l) && w.computesWith(was.Address)
		w.open = append(w.open, l)
		return w.isHome(f, target)
	}
	return w.isHome(f, target) || w.reaches(was.Target, target)
}

func (w *walker) sweepNumbers(was *flow.Instruction, code []byte) bool {
	for _, number := range w.machine.Numbers(code) {
		l, ok := w.absolute(was, number, number)
		if !ok {
			continue
		}
		l.at = was.Address
		if f, _ := w.code.At(number); f.Entry() == number && w.isHome(f, number) {
			w.open = append(w.open, l)
		} else if f != w.f {
			return false
		}
	}
	return true
}

// sameFrames reports whether the output has a range's frame descriptions byte for byte.
func (w *walker) sameFrames(part flow.Range) bool {
	for address := part.Start; address < part.End; {
		was := w.old.fde(address)
		if was == nil {
			return true
		}
		is := w.new.fde(address)
		if is == nil || was.Start != is.Start || was.End != is.End || was.LSDA != is.LSDA || was.LSDA != 0 && !w.sameLSDAs ||
			!bytes.Equal(bytes.TrimRight(was.Instructions(), "\x00"), bytes.TrimRight(is.Instructions(), "\x00")) || !w.sameCIE(was.CIE, is.CIE) {
			return false
		}
		address = was.End
	}
	return true
}

func (w *walker) sameCIE(was, is *unwind.CIE) bool {
	return was.CodeAlignment == is.CodeAlignment && was.DataAlignment == is.DataAlignment && was.KeyB == is.KeyB &&
		was.Initial.SameRules(&is.Initial) && w.cieDifference(was, is, true) == ""
}
