package ir

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// Point is a place in a function at which code can be inserted.
type Point struct {
	Place Place
	// Block is an index in Function.Blocks.
	Block int32
	// Index is, for OnEdge, an index in the block's Graph.Edges, and for Before, one in Graph.Instructions.
	Index int32
}

// Place says when inserted code runs.
type Place uint8

const (
	// AtStart runs whenever the block does, after any landing pad that opens it.
	AtStart Place = iota
	// OnEntry runs when the function is called.
	OnEntry
	// Before runs just before one instruction of the block, such as a call or the branch that ends it.
	Before
	// OnEdge runs when control takes an edge. Blocks that jump through one table share their edges, and whatever is inserted on them.
	OnEdge
	// OnExit runs when the branch that ends the block leaves the function, as a conditional tail call does.
	OnExit
)

// Insert adds code at a point, after whatever is there.
func (f *Function) Insert(at Point, code Snippet) error { return f.insert(at, code, false) }

// InsertFirst adds code at a point, before whatever is there.
func (f *Function) InsertFirst(at Point, code Snippet) error { return f.insert(at, code, true) }

func (f *Function) insert(at Point, code Snippet, isFirst bool) error {
	f.Snippets++
	if at.Place == Before {
		f.Blocks[at.Block].edit(Edit{Snippet: code, Instruction: at.Index}, isFirst)
		return nil
	}
	list, err := f.codeAt(at)
	if err != nil {
		return err
	} else if isFirst {
		*list = slices.Insert(*list, 0, code)
	} else {
		*list = append(*list, code)
	}
	return nil
}

func (f *Function) codeAt(at Point) (*[]Snippet, error) {
	b := &f.Blocks[at.Block]
	switch at.Place {
	case OnEntry:
		return &f.OnEntry, nil
	case AtStart:
		return &b.AtStart, nil
	case OnExit:
		if b.End != Jump && b.End != Branch || b.Taken.To >= 0 {
			return nil, errors.New("a pass inserts code on the exit of a block that has none")
		}
		return &b.Taken.Code, nil
	}
	original := at.Block
	if int(original) >= len(f.Graph.Blocks) {
		original = int32(f.Graph.BlockOf(int(b.First)))
	}
	switch kind := f.Graph.Edges(&f.Graph.Blocks[original])[at.Index].Kind; kind {
	case flow.FallThrough:
		return &b.Next.Code, nil
	case flow.Taken, flow.Jump:
		return &b.Taken.Code, nil
	case flow.Case:
		return &f.Tables[b.Table].Cases[at.Index].Code, nil
	default: // the program or the unwinder holds the target's own address
		return nil, errors.New("a pass inserts code on a " + kind.String() + " edge")
	}
}

// Replace puts code in the place of one instruction of a block. To change the jump or the branch that ends a block, change its edges.
func (f *Function) Replace(block, instruction int32, code Snippet) error {
	b := &f.Blocks[block]
	isTerminator := instruction == b.Last && b.End >= Jump
	redirects := f.RedirectsFrom(instruction)
	isRedirected := len(redirects) > 0 && redirects[0].Instruction == instruction
	isReplaced := slices.ContainsFunc(b.Edits, func(e Edit) bool { return e.Replaces && e.Instruction == instruction })
	if isTerminator || isRedirected || isReplaced || b.IsPrefixed && instruction == b.First {
		return f.FailAt("a pass replaces an instruction that cannot be replaced", f.Graph.Instructions[instruction].Address)
	}
	f.Snippets++
	b.edit(Edit{code, instruction, true}, false)
	return nil
}

// edit keeps the edits in order, with a replacement after all that is inserted before its instruction.
// Passes mostly go through a block from its start, so the search starts at the end.
func (b *Block) edit(e Edit, isFirst bool) {
	at := len(b.Edits)
	for ; at > 0; at-- {
		other := &b.Edits[at-1]
		if other.Instruction < e.Instruction || other.Instruction == e.Instruction && !isFirst && !other.Replaces {
			break
		}
	}
	b.Edits = slices.Insert(b.Edits, at, e)
}
