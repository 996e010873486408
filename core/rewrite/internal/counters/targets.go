package counters

import (
	"math/bits"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// The code before an indirect call counts its target in the hash table at the start of the lane. It takes a free slot by
// compare-and-swap, and a key never changes afterwards, so threads, signal handlers and processes may share the table.
// A target outside the file is not counted, since its address differs between runs.
//
// The code is inline, and no call of a shared routine, so that the function's own call-frame information covers it.

// targetSite is what that code needs to know of one call.
type targetSite struct {
	// key is the low half of its keys.
	key uint32
	// first is the file's first function, and table the hash table, which lies past all its code.
	first, table address
	// The sum of salt and the target's half of the key, under mask, is an eighth of the bucket's offset.
	salt, mask uint32
}

// bucketsFor sizes the table. Most calls never run, and most of the others have one target.
func bucketsFor(indirectCalls int) uint64 {
	const fewest, most = 1 << 8, 1 << 16
	return 1 << bits.Len(uint(min(max(indirectCalls, fewest), most)-1))
}

// countTargets puts that code before an indirect call or tail call, unless the file itself says where that goes.
func (p *planner) countTargets(block, instruction int32) {
	in := &p.graph.Instructions[instruction]
	if p.code.Callee(in) != (flow.Callee{}) || p.isBarred(instruction) || p.flagsLive(block, instruction) {
		return
	}
	first := p.code.Parts()[0].Start
	site := targetSite{key: profile.SiteKey(in.Address, first), first: address{ir.Input, first}, table: data(laneAt)}
	site.mask = uint32(p.buckets-1) * (profile.BucketSize / 8)
	site.salt = site.key * goldenRatio >> 8 & site.mask
	if sequence := p.machine.countTarget(in, p.bytesAt(instruction)[:in.Len], site, p.isAtomic); sequence != nil {
		p.insert(ir.Point{Place: ir.Before, Block: block, Index: instruction}, ir.Snippet{Sequence: sequence})
	}
}
