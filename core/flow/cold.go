package flow

import (
	"strings"

	"github.com/elfwright/elfwright/core/isa"
)

// parents returns, for each part, the part that it was split from, or itself.
func (c *Code) parents(parts []seed, crossings []crossing) []int {
	parents := make([]int, len(parts))
	for i := range parents {
		parents[i] = i
	}
	c.joinByName(parts, parents)
	if len(crossings) > 0 && len(c.frames) > 0 {
		c.joinByFrames(parts, parents, crossings)
	}
	return parents
}

// splitFrom returns the name of the function that gcc, BOLT or -fbasic-block-sections split a part from, or "".
func splitFrom(name string) string {
	stem := strings.TrimRight(name, "0123456789")
	if len(stem) < len(name) {
		stem = strings.TrimSuffix(stem, ".")
	}
	for _, suffix := range [...]string{".cold", ".warm", ".__part", ".eh"} {
		if parent, ok := strings.CutSuffix(stem, suffix); ok {
			return parent
		}
	}
	return ""
}

// joinByName gives a part to the function of its name in the same source file, or else to the only or the global one.
func (c *Code) joinByName(parts []seed, parents []int) {
	type key struct {
		name string
		file uint32
	}
	const anyFile = ^uint32(0)
	wanted := map[string]bool{}
	var split []int
	for i := range parts {
		if parent := splitFrom(parts[i].Name); parent != "" {
			wanted[parent], split = true, append(split, i)
		}
	}
	if len(split) == 0 {
		return
	}
	found := map[key]int{}
	for _, n := range c.names {
		if !wanted[n.text] {
			continue
		}
		if i := seedAtOrBefore(parts, n.address); i >= 0 && splitFrom(parts[i].Name) == "" {
			found[key{n.text, parts[i].file}], found[key{n.text, anyFile}] = i, i
		}
	}
	for _, i := range split {
		for _, file := range [...]uint32{parts[i].file, 0, anyFile} {
			if parent, ok := found[key{splitFrom(parts[i].Name), file}]; ok {
				if !c.isOutlined(&parts[i].Part, parts[parent].Range) {
					parents[i] = parent
				}
				break
			}
		}
	}
}

// isOutlined reports whether a part is called. LLVM names the functions that it outlines NAME.cold.N, as others name parts.
func (c *Code) isOutlined(part *Part, parent Range) (called bool) {
	if c.Arch == nil || !strings.Contains(part.Name, ".cold.") {
		return false
	}
	c.scan(parent, func(in *Instruction) bool {
		called = in.Flow == isa.Call && in.Target == part.Start
		return !called
	})
	return called
}

// joinByFrames finds gcc's cold parts where there are no names. The FDE of one directly follows
// its parent's. Nothing calls it, and it has its parent's frame or shares branches with it.
func (c *Code) joinByFrames(parts []seed, parents []int, crossings []crossing) {
	candidates := make([]int, len(parts))
	for i := range candidates {
		candidates[i] = -1
	}
	framed, linked := make([]bool, len(parts)), make([]bool, len(parts))
	fdes := c.frames[0].FDEs
	for k := 1; k < len(fdes); k++ {
		cold, hot := seedAtOrBefore(parts, fdes[k].Start), seedAtOrBefore(parts, fdes[k-1].Start)
		if cold < 0 || hot < 0 || cold == hot || parts[cold].Name != "" || parts[cold].Start != fdes[k].Start || parts[cold].Origin != FromFDE {
			continue
		}
		// A part that starts with a landing pad has a no-op before its first row.
		candidates[cold], framed[cold] = hot, c.HasFrame(min(fdes[k].Start+c.leadingNop(parts[cold].Range), fdes[k].End-1))
	}
	for _, x := range crossings {
		from, to := seedAtOrBefore(parts, x.from), seedAtOrBefore(parts, x.to)
		if from < 0 || to < 0 || from == to || x.to >= parts[to].End {
			continue
		}
		atStart, jumps := x.to == parts[to].Start, x.flow == isa.Jump || x.flow == isa.Branch
		switch {
		case candidates[to] == from && jumps:
			linked[to] = linked[to] || !atStart || to < from || x.flow == isa.Branch && to != from+1
		case candidates[from] == to && jumps && !atStart:
			linked[from] = true
		case atStart && candidates[to] != from && !framed[to], atStart && x.flow == isa.Call:
			candidates[to] = -1
		}
	}
	isCold := func(i int) bool { return candidates[i] >= 0 && (framed[i] || linked[i]) }
	for i, hot := range candidates {
		if isCold(i) && !isCold(hot) && parents[hot] == hot && parts[hot].Origin != FromPLT {
			parents[i] = hot
		}
	}
}

func (c *Code) leadingNop(r Range) (size uint64) {
	c.scan(r, func(in *Instruction) bool {
		if in.Marks.Has(isa.Padding) {
			size = uint64(in.Len)
		}
		return false
	})
	return size
}
