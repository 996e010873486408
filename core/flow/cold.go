package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/isa"
)

// parents returns, for each part, the part that it was split from, or itself.
func (c *Code) parents(parts []Part, crossings []crossing) []int32 {
	parents := make([]int32, len(parts))
	for i := range parents {
		parents[i] = int32(i)
	}
	c.joinByName(parts, parents)
	if len(c.frames) > 0 && c.Arch != nil && !c.File.IsDebugFile() && slices.ContainsFunc(parts, func(p Part) bool { return p.Name == "" }) {
		c.joinByFrames(parts, parents, crossings)
	}
	for i, parent := range parents {
		if parents[parent] != parent { // the names and the frames disagree
			parents[i] = int32(i)
		}
	}
	c.joinPatches(parts, parents)
	return parents
}

// joinPatches gives each of a linker's patches to the function that it was taken from.
func (c *Code) joinPatches(parts []Part, parents []int32) {
	for i := range parts {
		if site, ok := c.PatchSite(parts[i].Range); ok && int(parents[i]) == i {
			if from := c.atOrBefore(site); from >= 0 && from != i && parts[from].Contains(site) && parts[from].Size() > patchSize {
				parents[i] = parents[from]
			}
		}
	}
}

// patchSize is that of an instruction and a jump back, on a machine whose instructions are words.
const patchSize = 8

// PatchSite reports whether a range is an instruction that a linker has moved, to work round an erratum
// such as the Cortex-A53's 843419, and returns the address of the jump that has taken its place.
func (c *Code) PatchSite(r Range) (site uint64, ok bool) {
	const word = patchSize / 2
	if r.Size() != patchSize || c.Arch == nil || c.Arch.Properties().Alignment != word || len(c.Bytes(r)) != patchSize {
		return 0, false
	}
	moved, back := c.Arch.Decode(c.Bytes(r), r.Start), c.Arch.Decode(c.Bytes(r)[word:], r.Start+word)
	site = back.Target - word
	if moved.Flow != isa.Next || back.Flow != isa.Jump || len(c.Bytes(Range{site, back.Target})) != word {
		return 0, false
	}
	out := c.Arch.Decode(c.Bytes(Range{site, back.Target}), site)
	return site, out.Flow == isa.Jump && out.Target == r.Start
}

// EndsUnusedPatch reports whether a jump is the way back from a patch that nothing leads to. GNU ld
// leaves one where it has worked round the erratum by turning an ADRP into an ADR instead.
func (c *Code) EndsUnusedPatch(jump *Instruction) bool {
	const word = patchSize / 2
	copied := c.Bytes(Range{jump.Address - word, jump.Address})
	return jump.Flow == isa.Jump && c.Arch.Properties().Alignment == word && len(copied) == word &&
		slices.Equal(copied, c.Bytes(Range{jump.Target - word, jump.Target}))
}

// joinByName gives each split-off part to the function of its name.
func (c *Code) joinByName(parts []Part, parents []int32) {
	namesakes := map[string][]seed{}
	var split []seed
	for _, n := range c.names {
		if n.isSplit {
			namesakes[elf.SplitFrom(n.text)], split = nil, append(split, n)
		}
	}
	if len(split) == 0 {
		return
	}
	for _, n := range c.names {
		if others, wanted := namesakes[n.text]; wanted {
			namesakes[n.text] = append(others, n)
		}
	}
	for _, names := range namesakes {
		slices.SortFunc(names, func(a, b seed) int { return cmp.Compare(a.symbol, b.symbol) })
	}
	called := map[Range][]uint64{}
	for _, n := range split {
		i, candidates := c.atOrBefore(n.address), namesakes[elf.SplitFrom(n.text)]
		// An empty part has the address of the next, which has its own name.
		if i < 0 || parts[i].Start != n.address || parts[i].Name != n.text || len(candidates) == 0 {
			continue
		}
		parent := c.atOrBefore(c.likeliestParent(n, candidates).address)
		if parent >= 0 && elf.SplitFrom(parts[parent].Name) == "" && !c.isOutlined(&parts[i], parts[parent].Range, called) {
			parents[i] = int32(parent)
		}
	}
}

// likeliestParent chooses among functions of one name, in the order of their symbols: the nearest
// from the part's source file, or else the last, since global symbols follow all local ones.
func (c *Code) likeliestParent(part seed, candidates []seed) seed {
	after, _ := slices.BinarySearchFunc(candidates, part.symbol, func(n seed, symbol uint32) int { return cmp.Compare(n.symbol, symbol) })
	before, next := candidates[max(after-1, 0)], candidates[min(after, len(candidates)-1)]
	switch {
	case c.fileOf(next) == c.fileOf(part) && (c.fileOf(before) != c.fileOf(part) || next.symbol-part.symbol <= part.symbol-before.symbol):
		return next
	case c.fileOf(before) == c.fileOf(part):
		return before
	}
	return candidates[len(candidates)-1]
}

// fileOf numbers a name's source file, or is 0 for a global symbol.
func (c *Code) fileOf(n seed) int {
	if !n.isLocal {
		return 0
	}
	before, _ := slices.BinarySearch(c.files, n.symbol)
	return before + 1
}

// isOutlined reports whether a part is called. LLVM names the functions that it outlines NAME.cold.N, as others name parts.
// called keeps what each parent calls, in order, since one may have thousands of parts.
func (c *Code) isOutlined(part *Part, parent Range, called map[Range][]uint64) bool {
	if c.Arch == nil || !strings.Contains(part.Name, ".cold.") {
		return false
	}
	targets, known := called[parent]
	if !known {
		c.scan(parent, func(in *Instruction) bool {
			if in.Flow == isa.Call {
				targets = append(targets, in.Target)
			}
			return true
		})
		slices.Sort(targets)
		called[parent] = targets
	}
	_, found := slices.BinarySearch(targets, part.Start)
	return found
}

// joinByFrames finds gcc's cold parts where there are no names. The FDE of one directly follows
// its parent's. Nothing calls it, and it has its parent's frame or shares branches with it.
func (c *Code) joinByFrames(parts []Part, parents []int32, crossings []crossing) {
	candidates := make([]int, len(parts))
	for i := range candidates {
		candidates[i] = -1
	}
	framed, linked := make([]bool, len(parts)), make([]bool, len(parts))
	fdes := c.frames[0].FDEs
	for k := 1; k < len(fdes); k++ {
		cold, hot := c.atOrBefore(fdes[k].Start), c.atOrBefore(fdes[k-1].Start)
		if cold < 0 || hot < 0 || cold == hot || fdes[k].End != parts[cold].End || parts[cold].Name != "" || parts[cold].Start != fdes[k].Start || parts[cold].Origin != FromFDE || parts[cold].isCalled {
			continue
		}
		// A part that starts with a landing pad has a no-op before its first row.
		candidates[cold], framed[cold] = hot, c.HasFrame(min(fdes[k].Start+c.leadingNop(parts[cold].Range), fdes[k].End-1))
	}
	for _, x := range crossings {
		from, to := c.atOrBefore(x.from), c.atOrBefore(x.to)
		if from < 0 || to < 0 || from == to || x.to >= parts[to].End {
			continue
		}
		atStart, jumps := x.to == parts[to].Start, x.flow == isa.Jump || x.flow == isa.Branch
		switch {
		case candidates[to] == from && jumps:
			linked[to] = linked[to] || !atStart || to < from || x.flow == isa.Branch && to != from+1
		case candidates[from] == to && jumps && !atStart:
			linked[from] = true
		case atStart && candidates[to] != from && !framed[to]:
			candidates[to] = -1
		}
	}
	c.adoptStrays(parts, crossings, candidates, framed, linked)
	isCold := func(i int) bool { return candidates[i] >= 0 && (framed[i] || linked[i]) }
	for i, hot := range candidates {
		if isCold(i) && !isCold(hot) && int(parents[hot]) == hot && parts[hot].Origin != FromPLT {
			parents[i] = int32(hot)
		}
	}
}

// adoptStrays gives a part that starts inside a frame to the only function that jumps to it, if
// the one whose FDE comes before does not. mold writes FDEs in the order of their sections.
func (c *Code) adoptStrays(parts []Part, crossings []crossing, candidates []int, framed, linked []bool) {
	const several = -1
	sources := map[int]int{}
	for _, x := range crossings {
		from, to := c.atOrBefore(x.from), c.atOrBefore(x.to)
		if from < 0 || to < 0 || from == to || !framed[to] || framed[from] || x.to >= parts[to].End || x.flow != isa.Jump && x.flow != isa.Branch {
			continue
		} else if known, ok := sources[to]; ok && known != from {
			from = several
		}
		sources[to] = from
	}
	for cold, hot := range sources {
		if hot != several && !linked[cold] && candidates[cold] >= 0 {
			candidates[cold] = hot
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
