package passes

import (
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// Bypassed counts the calls of one function that no longer go through the PLT.
type Bypassed struct {
	// Sites counts the instructions, and Calls how often they ran.
	Sites int
	Calls uint64
}

// BypassPLT makes each hot call of a PLT stub call through the stub's GOT slot, as -fno-plt would have. It records what it did by the
// function's index. The slot is still read on every call, so interposition works as before. So does lazy binding, since until the
// first call the slot leads to the part of the PLT that binds it.
//
// A function that keeps its address is passed over, since the new call is longer and the function may have no room to grow.
func BypassPLT(in *input.File, into []Bypassed) Pass {
	throughSlot := func(code string) *ir.Sequence {
		return &ir.Sequence{Code: []byte(code), Fixups: []ir.Fixup{{Base: ir.Input}}}
	}
	call, jump := throughSlot(in.Idioms.CallThroughSlot), throughSlot(in.Idioms.JumpThroughSlot)
	slots := pltSlots(in)
	return func(_ int, f *ir.Function) error {
		if f.KeepsEntry || len(slots) == 0 {
			return nil
		}
		done := &into[f.Graph.Function.Index]
		for _, block := range f.Order[:len(f.Order)-f.Cold] {
			b := &f.Blocks[block]
			for i := b.First; i <= b.Last && b.Count > 0; i++ {
				old := &f.Graph.Instructions[i]
				if old.Flow != isa.Call && old.Flow != isa.Jump || slots[old.Target] == 0 {
					continue
				}
				replacement := ir.Snippet{Sequence: call, Addend: slots[old.Target]}
				if old.Flow == isa.Jump {
					replacement.Sequence, b.End = jump, ir.Stop
				}
				if err := f.Replace(block, i, replacement); err != nil {
					return err
				}
				done.Sites, done.Calls = done.Sites+1, done.Calls+b.Count
			}
		}
		return nil
	}
}

// pltSlots leads from each PLT stub that does nothing but jump through a slot to that slot.
// Other stubs, such as retpolines and those of AArch64, also set registers that the loader may read.
func pltSlots(in *input.File) map[uint64]uint64 {
	slots := map[uint64]uint64{}
	for _, part := range in.Code.Parts() {
		if part.Origin != flow.FromPLT {
			continue
		}
		at, text := part.Start, in.Code.Bytes(part.Range)
		if pad := in.Idioms.CallPad; len(text) > len(pad) && string(text[:len(pad)]) == pad {
			at, text = at+uint64(len(pad)), text[len(pad):]
		}
		if slot, how := in.Machine.ThroughSlot(text, at); how == isa.IndirectJump {
			slots[part.Start] = slot
		}
	}
	return slots
}
