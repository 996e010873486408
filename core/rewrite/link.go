package rewrite

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/work"
)

// link is one attempt to put the bodies into a file.
type link struct {
	*Rewriter
	layout   *Layout
	placed   []*body
	clusters []*cluster
	// added holds the addresses of AddedData, AddedCode, AddedConstants and Resume.
	added [Resume + 1]uint64
	image
	notes []string
	// debugBudget holds the new debug sections until they are copied into the file.
	debugBudget *work.Budget

	// blamed lists the functions that have to be left after all.
	blamed  []Left
	blaming sync.Mutex
}

func (l *link) blame(b *body, err error) {
	if err != nil {
		l.blaming.Lock()
		defer l.blaming.Unlock()
		l.blamed = append(l.blamed, Left{b.function.Index, err.Error()})
	}
}

// run makes the file, unless it finds functions to blame.
func (l *link) run() error {
	l.debugBudget = l.file.Env.Budget.Share()
	defer l.debugBudget.Close()
	l.order()
	for _, pass := range [...]func() error{
		l.keepSections, l.makeRoomForSegments, l.addCode, l.addTables, l.addData, l.addUnloaded, l.copyContents,
		l.writeBodies, l.writeAdditions, l.patchOldCode, l.patchPointers, l.patchDynamic, l.patchNotes, l.writeHeaders,
	} {
		if err := pass(); err != nil || len(l.blamed) > 0 {
			return err
		}
	}
	return nil
}

func (l *link) writeBodies() error {
	l.writeIslands()
	l.eachRun("writing code", len(l.placed), func(_, from, to int) {
		for _, b := range l.placed[from:to] {
			l.blame(b, errors.Join(l.writeBody(b), l.writeTables(b)))
		}
	})
	return nil
}

func (l *link) writeBody(b *body) error {
	var fragments [2][]byte
	for i := range fragments {
		if code := b.fragment(i); len(code) > 0 {
			fragments[i] = l.memory(b.at[i])[:len(code)]
			copy(fragments[i], code)
		}
	}
	if len(fragments[cold]) == 0 {
		b.code = fragments[hot] // it need not be held twice: a later link sets the same fields again
	}
	for f := range b.fixups.all() {
		address, code := b.address(f.Offset), fragments[hot][min(f.Offset, b.split):]
		if f.Offset >= b.split {
			code = fragments[cold][f.Offset-b.split:]
		}
		if target := l.targetOf(b, f, address); !l.apply(f.Field, code, address, target) {
			return fmt.Errorf("one of its instructions would not reach %s from the new code", l.code.Describe(target))
		}
	}
	return nil
}

// targetOf resolves a fix-up at an address in a body.
func (l *link) targetOf(b *body, f Fixup, address uint64) uint64 {
	switch f.Base {
	case Input:
		return f.Addend
	case callee:
		if target := l.entryOf(f.Addend); l.reaches(address, target) {
			return target
		}
		return b.cluster.Start + b.cluster.hopAt[hop{f.Addend, false}]
	case pointer:
		return l.pointerTo(f.Addend)
	case ownCode:
		return b.address(uint32(f.Addend))
	case ownTables:
		return b.copies + f.Addend
	case OwnData:
		return l.added[AddedData] + l.layout.DataOf[b.function.Index] + f.Addend
	}
	return l.added[f.Base] + f.Addend
}

// pointerTo returns what a pointer to an address in the input should hold.
func (l *link) pointerTo(old uint64) uint64 {
	if b := l.bodyOf(old); b != nil && b.takesAddress {
		return b.at[hot]
	}
	return old
}

// apply sets a field at the start of code, and reports whether the target fits.
func (l *link) apply(field Field, code []byte, address, target uint64) bool {
	switch field {
	case Relative:
		return l.encoder.Retarget(code, address, target)
	case Low:
		return l.encoder.SetLow(code, target)
	case absolute32:
		l.file.Order.Put(code[:4], target)
		return target>>31 == 0
	}
	l.file.Order.Put(code[:8], target)
	return true
}

// addedCode is the code of the additions, and after it two ways for a hook to resume: a return,
// for one that has displaced nothing, and a veneer, for one that has displaced what is out of its reach.
func (l *link) addedCode() []byte {
	if len(l.layout.Code.Code) == 0 {
		return nil
	}
	return slices.Concat(l.layout.Code.Code, []byte(l.idioms.Return+l.idioms.Veneer))
}

func (l *link) writeAdditions() error {
	if old, ok := l.resumption(); ok && l.start != nil {
		end, target := l.start.Addr+l.start.Size, l.entryOf(old)
		if l.added[Resume] = target; !l.reaches(l.start.Addr, target) || !l.reaches(end, target) {
			l.added[Resume] = end - uint64(len(l.idioms.Veneer))
			l.aimVeneer(l.memory(l.added[Resume]), l.added[Resume], target)
		}
	}
	for _, f := range l.layout.Code.Fixups {
		address := l.added[AddedCode] + uint64(f.Offset)
		if target := l.targetOf(nil, f, address); !l.apply(f.Field, l.memory(address), address, target) {
			return fmt.Errorf("the added code, at %#x, would not reach %#x", address, target)
		}
	}
	return nil
}

// fill writes traps over a range of the output's memory.
func (l *link) fill(r flow.Range) {
	if r.Start >= r.End {
		return
	}
	code := l.memory(r.Start)[:r.Size()]
	for filled := copy(code, l.idioms.Trap); filled < len(code); filled *= 2 {
		copy(code[filled:], code[:filled])
	}
}
