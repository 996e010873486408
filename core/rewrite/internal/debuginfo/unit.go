package debuginfo

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
)

// unit is the work on one unit. Its DIEs are patched in a copy of their section, and none changes its size.
type unit struct {
	*dwarf.Unit
	// copy is the whole section, of which the unit writes its own part.
	copy              []byte
	ranges, locations lists
	// slots holds the new contents of entries of .debug_addr, by index.
	slots map[uint64]uint64
	// moreSlots follow those, in a table of the unit's own. addressBase is the value that is to lead to it.
	moreSlots   []uint64
	addressBase []byte
	reshapes    []reshape
	// macros is the offset of the unit's part of .debug_macro, if it hasMacros.
	macros    uint64
	hasMacros bool
	// isCut marks a skeleton that loses its split file.
	isCut bool
	// lostPoints counts the labels and call sites that found no entry of .debug_addr.
	lostPoints int
	err        error
}

// patcher works on one unit at a time, and reuses its memory. It is for one thread.
type patcher struct {
	*update
	*unit
	mapper
	entry
	// matters says, by Abbrev.Index, whether a DIE may hold anything to patch.
	matters  []bool
	surveyed *dwarf.AbbrevTable
	// isDead is set within a discarded function, whose bare addends may look like live code.
	isDead bool
	// flips has the depths at which isDead has changed.
	flips []int
	// keepsSlots is set in a unit that adds offsets to entries of .debug_addr. Those stay, below all the new code.
	keepsSlots bool
	// cuts are those of the DIE and of its ancestors.
	cuts []cut
	// spans and homeless wait for the end of the unit, when it is known which entries of .debug_addr are free.
	spans    []span
	homeless []point
	// inner and outer are the entries that scopes and functions can give up.
	inner, outer []uint64
	listScratch
}

// entry is the DIE that is being patched.
type entry struct {
	die    dwarf.DIE
	depth  int
	values []dwarf.Value
	bounds []int
}

func (p *patcher) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *patcher) patch(u *unit) {
	p.unit, p.inner, p.outer, p.spans, p.homeless = u, p.inner[:0], p.outer[:0], p.spans[:0], p.homeless[:0]
	p.surveyAbbrevs()
	p.startLists()
	w := u.Walk()
	for w.Next() && p.err == nil {
		p.leaveScopes(w.Depth)
		if !p.matters[w.Abbrev.Index] {
			continue
		}
		if p.entry = (entry{w.DIE, w.Depth, w.Values(), p.bounds[:0]}); w.Err() != nil {
			break
		}
		if w.Tag == dwarf.TagSubprogram {
			p.enterFunction()
		} else if w.Offset == u.First {
			p.patchRoot()
		}
		p.patchValues()
	}
	p.fail(w.Err())
	p.leaveScopes(0)
	p.houseHomeless()
	for _, s := range p.spans {
		p.values, _ = s.die.Values(p.values)
		p.die, p.bounds = s.die, p.bounds[:0]
		p.setSpan(s.Range)
	}
	p.finishLists()
}

func (p *patcher) surveyAbbrevs() {
	if p.surveyed == p.Abbrevs() {
		return
	}
	p.surveyed, p.matters, p.keepsSlots = p.Abbrevs(), p.matters[:0], false
	for _, a := range p.surveyed.List {
		matters := false
		for _, s := range a.Specs {
			isOldOffset := p.Version < 4 && (s.Form == dwarf.FormData4 || s.Form == dwarf.FormData8)
			mayNameCode := s.Form.Class()&(dwarf.ClassAddress|dwarf.ClassOffset|dwarf.ClassBlock) != 0
			matters = matters || isOldOffset || s.Form == dwarf.FormIndirect || mayNameCode
			p.keepsSlots = p.keepsSlots || s.Form == dwarf.FormLLVMAddrxOffset
		}
		p.matters = append(p.matters, matters)
	}
}

// enterFunction notes whether the linker has discarded one. The members of its local classes may live all the same.
func (p *patcher) enterFunction() {
	p.old, _ = p.die.Ranges(p.old[:0])
	if isDead := !slices.ContainsFunc(p.old, func(r dwarf.Range) bool { return !r.Dead }); len(p.old) > 0 && isDead != p.isDead {
		p.isDead, p.flips = isDead, append(p.flips, p.depth)
	}
}

// leaveScopes forgets what held within the DIEs at a depth and below.
func (p *patcher) leaveScopes(depth int) {
	for len(p.cuts) > 0 && p.cuts[len(p.cuts)-1].depth >= depth {
		p.cuts = p.cuts[:len(p.cuts)-1]
	}
	for len(p.flips) > 0 && p.flips[len(p.flips)-1] >= depth {
		p.isDead, p.flips = !p.isDead, p.flips[:len(p.flips)-1]
	}
}

// find returns the index of one of the DIE's attributes, or -1.
func (e *entry) find(attr dwarf.Attr) int {
	for i := range e.values {
		if e.values[i].Attr == attr {
			return i
		}
	}
	return -1
}

// field returns the bytes of one of the DIE's values, in the copy.
func (p *patcher) field(i int) []byte {
	if len(p.bounds) == 0 {
		p.bounds = p.die.Bounds(p.bounds)
	}
	field := p.copy[p.bounds[i]:p.bounds[i+1]]
	if p.die.Specs[i].Form == dwarf.FormIndirect {
		_, size := binary.Uvarint(field)
		return field[max(size, 0):]
	}
	return field
}

func (p *patcher) store(i int, number uint64) bool {
	return p.Store(p.field(i), p.values[i].Form, number)
}

// patchRoot settles the base address before any list is written. A root that becomes a list of ranges has none to rely on.
func (p *patcher) patchRoot() {
	var err error
	p.old, err = p.die.Ranges(p.old[:0])
	p.fail(err)
	if p.isCut = p.IsSkeleton() && slices.ContainsFunc(p.old, p.touches); p.isCut {
		p.reshape().cutsLink = true
	}
	low := p.find(dwarf.AttrLowPC)
	if low < 0 {
		return
	}
	base, hasBase := p.values[low].Raw, p.values[low].Form == dwarf.FormAddr
	if p.hasSpan() {
		base, hasBase = p.patchSpan()
	}
	hasBase = hasBase && (!p.IsDead(base) || base == 0 && !p.hasSpan())
	p.ranges.Base, p.ranges.HasBase, p.locations.Base, p.locations.HasBase = base, hasBase, base, hasBase
}

func (p *patcher) hasSpan() bool {
	return p.die.Has(dwarf.AttrLowPC) && p.die.Has(dwarf.AttrHighPC) && !p.die.Has(dwarf.AttrRanges)
}

func (p *patcher) patchValues() {
	for i, v := range p.values {
		switch v.Attr {
		case dwarf.AttrLowPC:
			p.patchLowPC(i)
		case dwarf.AttrCallReturnPC:
			p.patchPoint(i, p.after)
		case dwarf.AttrCallPC, dwarf.AttrEntryPC:
			p.patchPoint(i, p.address)
		case dwarf.AttrRanges, dwarf.AttrStartScope:
			if p.IsList(v) {
				p.patchRanges(i)
			}
		case dwarf.AttrAddrBase:
			p.addressBase = p.field(i)
		case dwarf.AttrRnglistsBase:
			p.ranges.baseField = p.field(i)
		case dwarf.AttrLoclistsBase:
			p.locations.baseField = p.field(i)
		case dwarf.AttrStmtList:
			if !p.store(i, p.lineOffsets[dwarf.LineOffset(v.Raw)]) {
				p.fail(errTooLarge(dwarf.Line))
			}
		case dwarf.AttrLLVMStmtSequence:
			p.store(i, ^uint64(0)>>(64-8*p.OffsetSize)) // LLVM's mark of an unknown sequence
		case dwarf.AttrMacros, dwarf.AttrGNUMacros:
			p.macros, p.hasMacros = v.Raw, true
		default:
			if v.Attr.HoldsLocation() && p.IsList(v) {
				p.patchLocations(i)
			} else if v.IsExpression() && mayHoldAddress(p.Bytes(v)) {
				p.patchExpression(p.copy[v.Raw:][:len(p.Bytes(v))])
			}
		}
	}
}

func errTooLarge(s dwarf.Section) error {
	return fmt.Errorf("%v would outgrow the 4 GiB that the offsets into it can reach", s)
}

func (p *patcher) patchLowPC(i int) {
	switch {
	case p.die.Offset == p.First || p.isDead:
	case p.hasSpan():
		p.patchSpan()
	case p.die.Tag == dwarf.TagGNUCallSite:
		p.patchPoint(i, p.after)
	default:
		p.patchPoint(i, p.address)
	}
}

// mayHoldAddress is a quick test that spares most expressions their decoding.
func mayHoldAddress(expression []byte) bool {
	return len(expression) > 4 && bytes.IndexByte(expression, byte(dwarf.OpAddr)) >= 0 ||
		len(expression) > 2 && bytes.IndexByte(expression, byte(dwarf.OpAddrx)) >= 0
}

// patchExpression updates the addresses of code in an expression, such as the value of a pointer to a function.
func (p *patcher) patchExpression(expression []byte) {
	for ops := p.Operations(expression); ops.Next(); {
		switch ops.Code {
		case dwarf.OpAddr:
			p.Order.Put(expression[ops.Offset+1:ops.End], p.pointer(ops.Args[0]))
		case dwarf.OpAddrx:
			if old, err := p.IndexedAddress(ops.Args[0]); err == nil {
				p.claim(ops.Args[0], p.pointer(old))
			}
		}
	}
}
