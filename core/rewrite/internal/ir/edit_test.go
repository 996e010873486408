package ir_test

import (
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

const loop = "begin _start; cld; 1: inc %eax; dec %ecx; jne 1b; ret; end _start"

func numbered(n uint64) ir.Snippet { return ir.Snippet{Sequence: new(ir.Sequence), Addend: n} }

func TestEditsKeepTheirOrder(t *testing.T) {
	f := stagetest.Open(t, "x86_64", loop).Lift("_start")
	before := func(instruction int32) ir.Point { return ir.Point{Place: ir.Before, Block: 1, Index: instruction} }
	for _, err := range []error{
		f.Insert(before(2), numbered(5)), f.Replace(1, 1, numbered(4)), f.Insert(before(1), numbered(2)),
		f.Insert(before(1), numbered(3)), f.InsertFirst(before(1), numbered(1)),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, edit := range f.Blocks[1].Edits {
		if edit.Addend != uint64(i+1) {
			t.Errorf("edit %d is in place %d", edit.Addend, i+1)
		}
	}
	exit := ir.Point{Place: ir.OnExit, Block: 1}
	if f.Replace(1, 1, numbered(0)) == nil || f.Replace(1, 3, numbered(0)) == nil || f.Insert(exit, numbered(0)) == nil {
		t.Error("a second replacement, a replaced branch or code on a missing exit was accepted")
	}
}

func TestACopyOfABlockIsEditedApart(t *testing.T) {
	f := stagetest.Open(t, "x86_64", loop).Lift("_start")
	f.Cold = 1
	if err := f.Insert(ir.Point{Place: ir.AtStart, Block: 1}, numbered(1)); err != nil {
		t.Fatal(err)
	}
	copied, err := f.CopyBlock(1, 2)
	if err != nil || !slices.Equal(f.Order, []int32{0, 1, 2, copied}) || f.Cold != 2 {
		t.Fatalf("the order is %v with %d cold blocks, and the error %v", f.Order, f.Cold, err)
	}
	if f.Blocks[copied].AtStart[0] = numbered(2); f.Blocks[1].AtStart[0].Addend != 1 {
		t.Error("the two blocks share their edits")
	}
}
