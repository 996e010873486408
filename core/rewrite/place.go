package rewrite

import (
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// placement is what one link decides for a body.
type placement struct {
	// at holds the fragments' addresses, lsdas those of their exception tables, and copies that of the copied tables.
	at, lsdas [2]uint64
	copies    uint64
	cluster   *cluster
	fate      fate
	// jumpEnd is the address after the jump at the old entry, or 0.
	jumpEnd uint64
	// takesAddress means that every pointer to the function leads to the new body.
	takesAddress bool
}

// address returns where a position in a body is.
func (b *body) address(position uint32) uint64 {
	if position < b.split {
		return b.at[hot] + uint64(position)
	}
	return b.at[cold] + uint64(position-b.split)
}

func (b *body) fragmentRange(fragment int) flow.Range {
	return flow.Range{Start: b.at[fragment], End: b.at[fragment] + uint64(len(b.fragment(fragment)))}
}

func (b *body) moved() Moved {
	return Moved{b.function.Index, b.fragmentRange(hot), b.fragmentRange(cold), !b.takesAddress}
}

// cluster is bodies that all reach each other's fragments and their own island with a plain jump.
// It is laid out as the island, the hot fragments and the cold ones. Most files need just one.
type cluster struct {
	bodies []*body
	flow.Range
	// hops are what the island holds, and hopAt leads to the offset of each.
	hops       []hop
	hopAt      map[hop]uint64
	islandSize uint64
}

// hop is a short piece of code on the way to a callee, which is named by its address in the input.
type hop struct {
	callee uint64
	// isPad tells a landing pad, followed by a plain jump, from a veneer.
	isPad bool
}

const lineSize = 64

// order lists the bodies, and deals them into clusters.
func (l *link) order() {
	undealt := &cluster{}
	add := func(b *body) {
		if b != nil && b.cluster == nil {
			b.cluster, l.placed = undealt, append(l.placed, b)
		}
	}
	for _, b := range l.bodies {
		if b != nil {
			b.placement = placement{}
		}
	}
	for _, f := range l.layout.Order {
		add(l.bodies[f])
	}
	for _, b := range l.bodies {
		add(b)
	}
	size := 0
	for _, b := range l.placed {
		if size += len(b.code) + int(b.alignment); len(l.clusters) == 0 || l.idioms.Veneer != "" && size > int(l.jumpForms.Forward/2) {
			l.clusters, size = append(l.clusters, &cluster{hopAt: map[hop]uint64{}}), len(b.code)
		}
		b.cluster = l.clusters[len(l.clusters)-1]
		b.cluster.bodies = append(b.cluster.bodies, b)
	}
}

// placeCode gives every fragment its address, and returns the end of the last.
// Islands only grow, so placing again until none does comes to an end.
func (l *link) placeCode(start uint64) uint64 {
	for {
		at := start
		for _, c := range l.clusters {
			c.Start, at = at, at+c.islandSize
			for fragment := range 2 {
				for _, b := range c.bodies {
					if len(b.fragment(fragment)) > 0 {
						b.at[fragment] = l.placeFragment(b, fragment, at)
						at = b.fragmentRange(fragment).End
					}
				}
			}
			at = elf.AlignUp(at, blockAlignment)
			c.End = at
		}
		if !l.growIslands(at) {
			return at
		}
	}
}

// placeFragment returns the first address from one on that suits a fragment.
func (l *link) placeFragment(b *body, fragment int, at uint64) uint64 {
	step, code := uint64(b.alignment), b.fragment(fragment)
	if fragment == cold && step != hazardPeriod {
		step = l.encoder.Properties().Alignment
	}
	at = elf.AlignUp(at, step)
	if l.idioms.Veneer == "" {
		return at
	}
	for tried := uint64(0); tried < hazardPeriod; tried += step {
		if !l.hasHazard(code, at+tried) {
			return at + tried
		}
	}
	l.blame(b, fault("no place for it avoids erratum 843419 of the Cortex-A53"))
	return at
}

func (l *link) hasHazard(code []byte, address uint64) bool {
	for _, place := range [...]uint64{hazardAddress, hazardAddress + 4} {
		for at := (place - address) % hazardPeriod; at < uint64(len(code)); at += hazardPeriod {
			if l.encoder.IsHazard(code[at:], place) {
				return true
			}
		}
	}
	return false
}

// entryOf returns where a call of an address in the input should go.
func (l *link) entryOf(old uint64) uint64 {
	if b := l.bodyOf(old); b != nil {
		return b.at[hot]
	}
	return old
}

// bodyOf returns the new body of the function that starts at an address, or nil.
func (l *link) bodyOf(entry uint64) *body {
	if f := l.code.Starting(entry); f != none {
		return l.bodies[f]
	}
	return nil
}

func (l *link) reaches(from, to uint64) bool {
	distance := int64(to - from)
	return l.idioms.Veneer == "" || distance >= int64(l.jumpForms.Back) && distance <= int64(l.jumpForms.Forward)
}

// growIslands adds a veneer for each call that does not reach, and reports whether there was any.
func (l *link) growIslands(end uint64) (grown bool) {
	if l.reaches(l.file.Segment(loadType).Addr, end) {
		return false
	}
	for _, b := range l.placed {
		for f := range b.fixups.all() {
			if f.Base == callee && !l.reaches(b.address(f.Offset), l.entryOf(f.Addend)) {
				grown = b.cluster.add(hop{f.Addend, false}, len(l.idioms.Veneer)) || grown
				grown = l.providePad(f.Addend) || grown
			}
		}
		if entry := b.function.Entry(); !l.reaches(entry+uint64(len(l.idioms.CallPad)), b.at[hot]) || !l.reaches(entry, b.at[hot]) {
			grown = l.providePad(entry) || grown
		}
	}
	return grown
}

func (c *cluster) add(h hop, size int) bool {
	if _, ok := c.hopAt[h]; ok {
		return false
	}
	c.hops, c.hopAt[h] = append(c.hops, h), c.islandSize
	c.islandSize += uint64(size)
	return true
}

// padCluster returns the cluster whose island has to hold a landing pad for a veneer to a callee, or nil if it needs none.
func (l *link) padCluster(callee uint64) *cluster {
	text := l.code.Bytes(flow.Range{Start: callee, End: callee + lineSize})
	if !l.claimsPads || len(text) == 0 || l.encoder.Decode(text, callee).Marks.Has(isa.CallPad|isa.JumpPad) {
		return nil
	} else if b := l.bodyOf(callee); b != nil {
		return b.cluster
	}
	return l.clusters[0]
}

func (l *link) providePad(callee uint64) bool {
	c := l.padCluster(callee)
	return c != nil && c.add(hop{callee, true}, len(l.idioms.CallPad)+int(l.jumpForms.Long))
}

// appendVeneer appends code that gets from any address to a callee. A callee that stays and has no landing pad
// is reached through its old neighbourhood's nearest island, if that is near enough.
func (l *link) appendVeneer(b []byte, address, callee uint64) (_ []byte, ok bool) {
	target := l.entryOf(callee)
	if c := l.padCluster(callee); c != nil {
		pad := c.Start + c.hopAt[hop{callee, true}]
		if !l.reaches(pad+uint64(len(l.idioms.CallPad)), target) {
			return b, false
		}
		target = pad
	}
	first := len(b)
	b = append(b, l.idioms.Veneer...)
	return b, l.aimVeneer(b[first:], address, target)
}

func (l *link) aimVeneer(code []byte, address, target uint64) bool {
	return l.encoder.Retarget(code, address, target) && l.encoder.SetLow(code[l.encoder.Decode(code, address).Len:], target)
}

func (l *link) appendJump(b []byte, address, target uint64) (_ []byte, ok bool) {
	first := len(b)
	b = l.encoder.AppendBranch(b, nil, false, true)
	return b, l.encoder.Retarget(b[first:], address, target)
}

// writeIslands writes the hops, and blames the callers of any that cannot work.
func (l *link) writeIslands() {
	for _, c := range l.clusters {
		for _, h := range c.hops {
			address := c.Start + c.hopAt[h]
			if h.isPad { // whatever needs one that does not reach is refused its veneer
				l.appendJump(append(l.memory(address)[:0], l.idioms.CallPad...), address+uint64(len(l.idioms.CallPad)), l.entryOf(h.callee))
			} else if _, ok := l.appendVeneer(l.memory(address)[:0], address, h.callee); !ok {
				for _, b := range c.bodies {
					if slices.ContainsFunc(slices.Collect(b.fixups.all()), func(f Fixup) bool { return f.Base == callee && f.Addend == h.callee }) {
						l.blame(b, fault("it calls "+l.code.Describe(h.callee)+", which has no landing pad and is out of every island's reach"))
					}
				}
			}
		}
	}
}
