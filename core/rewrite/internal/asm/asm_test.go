package asm_test

import (
	"encoding/hex"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

// diamond is "test; je" to "cld; ret" or to "std; ret". It is 8 bytes long, and has no padding after it.
const diamond = `begin _start; ret; end _start
	begin f; test %eax, %eax; je 1f; cld; ret; 1: std; ret; end f
	.type g, @function; g: ret; .size g, 1`

func TestEditsAndOrdersAreEncoded(t *testing.T) {
	in := stagetest.Open(t, "x86_64", diamond, "-pie")
	stc := ir.Snippet{Sequence: &ir.Sequence{Code: []byte{0xf9}}}
	for want, change := range map[string]func(f *ir.Function) error{
		"85c07402fcc3fdc3 ":         func(*ir.Function) error { return nil },
		"85c07502fdc3fcc3 ":         func(f *ir.Function) error { f.Order = []int32{0, 2, 1}; return nil },
		"85c00f8400000000fcc3 fdc3": func(f *ir.Function) error { f.Cold = 1; return nil },
		"85c07402f9c3fdc3 ":         func(f *ir.Function) error { return f.Replace(1, 2, stc) },
		"85c07404fcc3fdc3f9ebfb ":   func(f *ir.Function) error { return f.Insert(ir.Point{Place: ir.OnEdge, Index: 1}, stc) },
		"85c07402fdc3fdc3fcc3 ": func(f *ir.Function) (err error) {
			f.Order = []int32{0, 2, 1}
			f.Blocks[0].Next.To, err = f.CopyBlock(2, 0)
			return err
		},
	} {
		f := in.Lift("f")
		if err := change(f); err != nil {
			t.Fatal(err)
		}
		body, err := asm.New(in.File, false).Assemble(f)
		if err != nil {
			t.Fatal(err)
		} else if got := hex.EncodeToString(body.Bytes(asm.Hot)) + " " + hex.EncodeToString(body.Bytes(asm.Cold)); got != want {
			t.Errorf("the code is %q, and should be %q", got, want)
		}
	}
}

func TestAFunctionThatKeepsItsEntryMustFitItsRoom(t *testing.T) {
	in := stagetest.Open(t, "x86_64", diamond, "-pie")
	for _, c := range []struct {
		room, wantHot uint32
		count         uint64
	}{{10, 10, 9}, {9, 0, 9}, {13, 10, 0}} {
		f := in.Lift("f")
		f.KeepsEntry, f.Room, f.Cold, f.HasCounts = true, c.room, 1, true
		f.Blocks[0].Count, f.Blocks[1].Count = 9, c.count
		body, err := asm.New(in.File, false).Assemble(f)
		if (err != nil) != (c.wantHot == 0) || err == nil && (body.Way != asm.InPlace || body.Split != c.wantHot) {
			t.Errorf("%+v: the body is %+v, and the error %v", c, body, err)
		}
	}
}

func TestAnOrderMustListEachBlockOnce(t *testing.T) {
	in := stagetest.Open(t, "x86_64", diamond, "-pie")
	for _, order := range [][]int32{{0, 1}, {0, 1, 1}, {1, 0, 2}, {0, 1, 3}} {
		f := in.Lift("f")
		f.Order = order
		if _, err := asm.New(in.File, false).Assemble(f); err == nil {
			t.Errorf("%v was accepted", order)
		}
	}
}
