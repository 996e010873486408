// Package asm turns a function's editable form into bytes.
//
// Assembler.Assemble takes an ir.Function and gives a Body: its new code with fix-ups, its tables, its call-frame
// information and its map back to the input. It first lists the code as items, then gives each branch its shortest form
// (relaxation), and then encodes. A body does not depend on where anything will lie, so all can be made in parallel.
package asm

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// Assembler assembles functions one after another, and reuses its memory. It is for one thread.
type Assembler struct {
	in *input.File
	// keepsMap asks for the map back to the input for every function.
	keepsMap bool
	emitter  emitter
	frames   frameWriter
	scratch  []byte
}

// New returns an assembler. Without keepsMap, only a function with probes gets a map back to the input.
func New(in *input.File, keepsMap bool) *Assembler {
	return &Assembler{in: in, keepsMap: keepsMap, emitter: emitter{in: in}}
}

// ErrShortEntries is the reason for a function whose table cannot be encoded.
var ErrShortEntries = errors.New("the new offsets do not fit the entries of one of its jump tables")

// Assemble returns a function's new body, or the reason for which it cannot have one.
func (a *Assembler) Assemble(f *ir.Function) (*Body, error) {
	way, err := chooseWay(f)
	if err != nil {
		return nil, err
	}
	l := &a.emitter.listing
	if l.alignsLoops, l.hotAddress = f.HasCounts, 0; way == InPlace {
		err = a.layOutInPlace(f)
	} else {
		err = a.layOut(f)
	}
	if err != nil {
		return nil, err
	}
	b := &Body{Function: f.Graph.Function, Way: way, Split: l.split, Alignment: l.alignment, FirstFrameChange: f.Frames.FirstChange}
	b.Vacated, b.Room, b.Reserved = slices.Clone(f.Vacated), f.Room, f.Reserved
	if b.Frames, err = a.frames.write(a.in, f, &f.Frames, l); err != nil {
		return nil, err
	}
	if separate, err := a.frames.write(a.in, f, &f.SeparateFrames, l); err == nil && separate.CIE != nil {
		b.SeparateFrames = new(separate)
	}
	b.Code, a.scratch = encode(a.in, l, a.scratch[:0])
	b.Fixups = slices.Clone(a.scratch)
	b.Tables, b.Slots = encodeTables(f, l)
	if a.keepsMap || len(f.Probes) > 0 {
		a.scratch = appendPieces(a.scratch[:0], l, f.Entry())
		b.pieces = slices.Clone(a.scratch)
	}
	if way == InPlace && a.in.Machine.TriggersErratum(b.Bytes(Hot), f.Entry()) {
		return nil, errors.New("it must keep its address, where its new block order would trigger a CPU erratum")
	}
	return b, nil
}

// layOut lists and relaxes the code. If a table's short entries do not reach their cases, those get stubs, and it starts again.
func (a *Assembler) layOut(f *ir.Function) error {
	const patience = 4
	l := &a.emitter.listing
	if err := checkOrder(f, l); err != nil {
		return err
	} else if err := keepPrefixesTogether(f, l); err != nil {
		return err
	}
	l.resetTables(f)
	for round := 0; ; round++ {
		a.emitter.emit(f)
		l.alignment = alignment(a.in, f, l)
		relax(a.in, l)
		if tablesFit(f, l, round >= patience) {
			return nil
		} else if round > patience {
			return ErrShortEntries
		}
	}
}

var errBadOrder = errors.New("its order does not list each block once, with the entry first and hot")

// checkOrder also gives each block and each anchor its label, and each block its fragment.
func checkOrder(f *ir.Function, l *listing) error {
	blocks := len(f.Blocks)
	if len(f.Order) != blocks || f.Order[0] != 0 || uint(f.Cold) >= uint(blocks) {
		return errBadOrder
	}
	l.labels, l.firstAnchor = append(l.labels[:0], make([]label, blocks+len(f.Anchors))...), int32(blocks)
	for i, block := range f.Order {
		if uint(block) >= uint(blocks) || l.labels[block].item != 0 {
			return errBadOrder
		}
		if l.labels[block].item = 1; i >= blocks-f.Cold {
			l.labels[block].fragment = Cold
		}
	}
	return nil
}

// keepPrefixesTogether puts each block whose prefix is skipped right after the branch that skips it.
func keepPrefixesTogether(f *ir.Function, l *listing) error {
	if len(f.Graph.Doubts) == 0 {
		return nil
	}
	leaders := slices.DeleteFunc(slices.Clone(f.Order), func(block int32) bool { return f.Blocks[block].IsPrefixed })
	f.Order, f.Cold = f.Order[:0], 0
	for _, block := range leaders {
		for fragment := l.labels[block].fragment; ; block++ {
			f.Order, f.Cold, l.labels[block].fragment = append(f.Order, block), f.Cold+int(fragment), fragment
			branch := &f.Blocks[block]
			if !f.SkipsPrefix(branch) {
				break
			}
			next := &f.Blocks[block+1]
			editsFirst := len(next.Edits) > 0 && next.Edits[0].Instruction == next.First
			if editsFirst || len(branch.Taken.Code)+len(branch.Next.Code)+len(next.AtStart) > 0 {
				return f.FailAt("a pass inserts code between a branch and the prefix that it skips", f.Start(block+1))
			}
		}
	}
	return nil
}
