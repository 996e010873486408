package compare

import (
	"bytes"
	"math/bits"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// match pairs two instructions if they do the same, and follows what they refer to.
func (r *run) match(was *flow.Instruction, is *isa.Instruction) step {
	if was.Flow != is.Flow || was.Use != is.Use {
		return differs
	}
	before, after, p := r.oldBytes(r.i), r.text[:is.Len], pair{r.i, r.at}
	if was.Flow == isa.Branch {
		return r.matchBranch(was, is, before, after)
	}
	likeness := r.likeness(is, before, after)
	if likeness == isa.Different || (likeness == isa.OtherNumbers || r.hasAbsolutes) && !r.matchNumbers(p, before, after) {
		return differs
	}
	r.checkLoad(was, r.at)
	switch l := (link{old: was.Target, new: is.Target, at: r.at, via: viaOperand}); was.Use {
	case isa.Destination:
		r.call(was, is)
	case isa.Page:
		r.pages = append(r.pages, p)
	case isa.Address, isa.Memory:
		r.operand(l, was.Address, was.Use, r.edge)
	}
	if r.addPair(p); r.checksPads && was.Marks.Has(isa.Untracked) && !is.Marks.Has(isa.Untracked) {
		c, old := r.comparison, was.Address
		r.faults = append(r.faults, fault{lostPad, "notrack", func() finding.Place { return c.place(p.new, "%s", c.contrast(old, p.new)) }})
	}
	if was.Flow.IsCall() {
		r.afterCall = r.at + uint64(is.Len)
		r.matchHandlers(was.End()-1, r.afterCall-1, true)
	} else if r.faulting {
		r.matchHandlers(was.Address, r.at, false)
	}
	if !was.Flow.Continues() && (was.Flow != isa.Trap || r.stops[r.i]) {
		return ends
	}
	r.skipNew(is.Len)
	return r.advance()
}

// likeness is Match, which most pairs do not need. in is either of the two.
func (c *comparison) likeness(in *isa.Instruction, a, b []byte) isa.Likeness {
	if equalApartFromField(in, a, b) {
		return isa.Same
	}
	return c.machine.Match(a, b)
}

// equalApartFromField leaves out a PC-relative field only if that takes whole bytes.
func equalApartFromField(in *isa.Instruction, a, b []byte) bool {
	if (in.Position|in.Width)%8 != 0 || len(a) != len(b) {
		return bytes.Equal(a, b)
	}
	from, to := in.Position/8, in.Position/8+in.Width/8
	return bytes.Equal(a[:from], b[:from]) && bytes.Equal(a[to:], b[to:])
}

func (r *run) matchBranch(was *flow.Instruction, is *isa.Instruction, before, after []byte) step {
	oldTest, oldNegated := r.machine.Test(before)
	newTest, newNegated := r.machine.Test(after)
	p := pair{r.i, r.at}
	if oldTest != newTest && !r.forgives(p) {
		return differs
	}
	taken := link{old: was.Target, new: is.Target, at: r.at, via: viaBranch}
	passed := link{old: was.End(), new: r.at + uint64(is.Len), at: r.at, via: viaFallThrough}
	if oldNegated != newNegated {
		taken.old, passed.old = passed.old, taken.old
	}
	r.addPair(p)
	for _, l := range [...]link{passed, taken} {
		if !r.isNowhere(l.old) && (l.old != was.End() || !r.stops[r.i] || r.runsOn(r.i)) {
			r.addEdge(l, r.edge)
		}
	}
	return ends
}

func (r *run) call(was *flow.Instruction, is *isa.Instruction) {
	l := link{old: was.Target, new: is.Target, at: r.at, via: viaCall}
	switch {
	case was.Target-was.Address <= uint64(was.Len) && is.Target-r.at == was.Target-was.Address:
		if r.at != was.Address && r.readsOwnAddress(was) {
			r.faults = append(r.faults, r.doubted(l, computesWithAddress))
		}
	case was.Target != r.f.Entry() && r.holds(was.Target):
		r.addEdge(l, r.edge)
	case !r.reaches(l.old, l.new):
		r.refer(l)
	}
}

// refer leaves a reference to other code for the judge.
func (w *walker) refer(l link) {
	if f, _ := w.code.At(l.old); f != nil || l.new != l.old || w.isInCode(l.old) && (!w.keepsGap(l.old) || !l.via.givesAddress()) {
		w.open = append(w.open, l)
	}
}

// matchNumbers accepts constants that are the same, or are corresponding addresses or parts of them.
func (r *run) matchNumbers(p pair, before, after []byte) bool {
	was, is := r.machine.Numbers(before), r.machine.Numbers(after)
	if _, mayBeLow := r.machine.LowPart(before); mayBeLow && was != is && r.completesPage(p.index) {
		return true // the whole address is checked once its page is paired too
	}
	for k := range was {
		if l, ok := r.absolute(&r.g.Instructions[p.index], was[k], is[k]); ok {
			l.at = p.new
			r.operand(l, r.was, isa.Address, r.edge)
		} else if was[k] != is[k] && !r.forgives(p) {
			return false
		}
	}
	return true
}

// absolute makes a link of a number that is the address of code or of a table.
func (w *walker) absolute(in *flow.Instruction, old, now uint64) (link, bool) {
	l := link{old: old, new: now, via: viaOperand}
	if !w.hasAbsolutes || w.old.loadAt(old) == nil {
		return l, false
	}
	f, _ := w.code.At(old)
	if f == nil {
		return l, w.g != nil && w.isInTable(old)
	}
	s, relocations := w.old.ELF.SectionAt(in.Address), w.old.Relocations()
	if len(relocations.For(s)) == 0 {
		l.guessed = true
		return l, old != now || old == f.Entry() || f == w.f && w.g != nil && w.isLabel(old, in.Address)
	}
	for r := range relocations.Between(s, in.Address-s.Addr, in.End()-s.Addr) {
		if target, ok := r.Target(); ok && target == old {
			return l, true
		}
	}
	return l, old != now
}

func (w *walker) isLabel(address, from uint64) bool {
	_, found := slices.BinarySearchFunc(w.g.Labels, flow.Label{Address: address, From: from}, flow.Label.Compare)
	return found
}

// operand follows an address that the instruction at from, in the original, forms or reads.
func (w *walker) operand(l link, from uint64, use isa.Use, parent int32) {
	isOfTable := w.bind(l)
	if isOfTable && !w.isLabel(l.old, from) {
		return
	}
	f, _ := w.code.At(l.old)
	l.computed = f != nil && use == isa.Address && w.isChanged(f, l) && !isOfTable && w.computesWith(from)
	switch {
	case f == nil && l.new == l.old && !w.isInCode(l.old):
		if use == isa.Address {
			w.suspectTable(l)
		}
	case f == nil || use == isa.Memory || w.isDataOf(f, l.old):
		w.constant(l, f)
	case f == w.f && l.old != f.Entry():
		if l.computed && !w.mustBeRigid {
			w.faults = append(w.faults, w.doubted(l, computesWithAddress))
		} else if w.g.InstructionAt(l.old-1) < 0 && w.holds(l.old-1) && !isOfTable && !w.keepsPrefix(&l) {
			w.faults = append(w.faults, w.doubted(l, losesPrefix))
		}
		w.addEdge(l, parent)
	default:
		w.refer(l)
	}
}

func (c *comparison) isInCode(address uint64) bool {
	i := sort.Search(len(c.codeSections), func(i int) bool { return c.codeSections[i].End() > address })
	return i < len(c.codeSections) && c.codeSections[i].Addr <= address
}

func (w *walker) isDataOf(f *flow.Function, address uint64) bool {
	if f == w.f {
		return w.g.InstructionAt(address) < 0
	}
	return len(w.code.DataIn(span(address, 1))) > 0
}

// gapFrom returns the rest of what lies between functions, from an address on. It is empty outside the sections of code.
func (c *comparison) gapFrom(old uint64) flow.Range {
	gap, parts := span(old, 0), c.code.Parts()
	if c.isInCode(old) {
		gap.End = c.old.ELF.SectionAt(old).End()
	}
	if next := sort.Search(len(parts), func(i int) bool { return parts[i].Start > old }); next < len(parts) {
		gap.End = min(gap.End, parts[next].Start)
	}
	return gap
}

func (c *comparison) keepsGap(old uint64) bool {
	gap := c.gapFrom(old)
	return bytes.Equal(c.old.bytes(gap), c.new.bytes(gap))
}

// constant checks a reference to data that has moved, or that lies among code.
func (w *walker) constant(l link, f *flow.Function) {
	extent, now, data := span(l.old, 1), l.new, w.code.DataIn(span(l.old, 1))
	if f == w.f {
		data = w.g.Data
	}
	if i := sort.Search(len(data), func(i int) bool { return data[i].End > l.old }); i < len(data) && data[i].Contains(l.old) {
		if extent.End = data[i].End; l.new == l.old { // the program may index it backwards
			extent.Start, now = data[i].Start, data[i].Start
		}
	} else if f == nil {
		extent = w.gapFrom(l.old)
	}
	switch isSame := w.sameConstant(extent, now); {
	case l.new != l.old && w.isInCode(l.old) && w.isSelfRelative(extent):
		w.faults = append(w.faults, w.doubted(l, "data that it uses has moved"))
	case w.isInCode(l.old) && isSame, w.movedWithSection(l.old) == l.new && !w.isInCode(l.old):
	case l.new == l.old:
		w.faults = append(w.faults, w.misled(goneTarget, l, unknown))
	case w.old.loadAt(l.new) == nil && w.new.loadAt(l.new) != nil && !w.isInCode(l.old):
		w.faults = append(w.faults, w.doubted(l, "data that it uses has moved"))
	case w.isInCode(l.old):
		w.faults = append(w.faults, w.misled(wrongTarget, l, unknown))
	default:
		w.faults = append(w.faults, w.misled(wrongTarget, l, l.old))
	}
}

// sameConstant compares data among code with its copy. The words that point to code are left to the judge.
func (w *walker) sameConstant(extent flow.Range, now uint64) bool {
	before := w.old.bytes(extent)
	after := w.new.bytes(span(now, uint64(len(before))))
	if len(after) < len(before) {
		return false
	} else if now == extent.Start && bytes.Equal(before, after) {
		return true
	}
	size := w.old.ELF.WordSize
	for at := 0; at < len(before); at++ {
		if slot := extent.Start + uint64(at); slot%uint64(size) == 0 && at+size <= len(before) {
			was, isPointer := w.old.pointer(slot)
			if is, ok := w.new.pointer(now + uint64(at)); isPointer && w.isEntry(was) && ok {
				w.refer(link{old: was, new: is, at: now + uint64(at), size: uint8(size), via: viaSlot, guessed: w.hasAbsolutes})
				at += size - 1
				continue
			} else if isPointer && (!ok || is != was) {
				return false
			}
		}
		if before[at] != after[at] {
			return false
		}
	}
	return true
}

// reconcile tries the everyday rewrites that do not go instruction for instruction.
func (r *run) reconcile(was *flow.Instruction) step {
	if was.Flow == isa.Branch { // it may have been dropped, if it decides nothing
		if _, isInserted := r.sequences.read(r.at); isInserted {
			return differs // or it may yet follow
		} else if r.holds(was.Target-1) && !r.holds(was.Target) && r.code.HasFrame(was.Address) || r.isNowhere(was.Target) {
			return r.advance()
		} else if r.settle(r.old, was.Target) == r.settle(r.old, was.End()) || r.stops[r.i] && !r.runsOn(r.i) {
			return r.moveTo(was.Target)
		}
	}
	theirs := r.machine.Idiom(r.text, r.at)
	if theirs.Use == isa.Destination && r.isDead(isa.Register(bits.TrailingZeros64(theirs.Scratch)), r.i) {
		return r.newJump(theirs.Target)
	}
	ours := r.machine.Idiom(r.old.code(r.was), r.was)
	switch {
	case ours.Use == isa.Destination:
		return r.moveTo(ours.Target)
	case ours.Use == isa.NoField || ours.Use != theirs.Use || ours.Action != theirs.Action:
		return differs
	}
	r.addPair(pair{r.i, r.at})
	r.skipNew(theirs.Len)
	from, end := r.was, r.was+uint64(ours.Len)
	for r.g.Instructions[r.i].End() < end && !r.stops[r.i] {
		if r.i++; r.isReferrer(r.g.Instructions[r.i].Address) {
			from = r.g.Instructions[r.i].Address
		}
	}
	r.operand(link{old: ours.Target, new: theirs.Target, at: r.at - uint64(theirs.Len), via: viaOperand}, from, ours.Use, r.edge)
	r.paired, r.plain = r.paired+1, 0
	return r.advance()
}

func (w *walker) isReferrer(address uint64) bool {
	w.fuel -= len(w.g.Labels) / 16
	return slices.ContainsFunc(w.g.Labels, func(l flow.Label) bool { return l.From == address })
}

// losesPad reports whether an indirect branch may arrive at the original's target and not at the output's.
func (c *comparison) losesPad(l *link) bool {
	if !c.checksPads || !l.via.isIndirect() {
		return false
	}
	pads := func(m *image, address uint64) isa.Marks {
		if code := m.code(address); len(code) > 0 {
			return c.machine.Decode(code, address).Marks & (isa.CallPad | isa.JumpPad)
		}
		return 0
	}
	return pads(c.old, l.old)&^pads(c.new, l.new) != 0
}

func (c *comparison) lostPad(l link) fault {
	return fault{lostPad, l.via.String(), func() finding.Place {
		return c.placeOf(l, "leads to %s, which does not start with the %s that %s has in the original", c.new.name(l.new), c.machine.Properties().LandingPad, c.old.name(l.old))
	}}
}
