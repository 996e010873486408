package functions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
)

// joiner finds the function from which each cold part was split off.
type joiner struct {
	*locator
	image *memory.Image
	parts []Part
	// parents[i] is the index of the part that parts[i] was split from, or i.
	parents []int32
	// sourceFiles holds the indexes of the STT_FILE symbols.
	sourceFiles []uint32
}

// findParents returns, for each part, the part that it was split from, or itself.
func findParents(x *Index, parts []Part, references []reference, sourceFiles []uint32) []int32 {
	j := joiner{&x.locator, x.Image, parts, make([]int32, len(parts)), sourceFiles}
	for i := range j.parents {
		j.parents[i] = int32(i)
	}
	j.joinByName(x.names)
	if len(j.image.Frames) > 0 && canDecode(j.image) && slices.ContainsFunc(parts, isUnnamed) {
		j.joinByFDEs(references)
	}
	for i, parent := range j.parents {
		if j.parents[parent] != parent { // the names and the FDEs disagree
			j.parents[i] = int32(i)
		}
	}
	j.joinPatches()
	return j.parents
}

// joinPatches gives each erratum patch to the function from which the linker moved its instruction.
func (j *joiner) joinPatches() {
	for i := range j.parts {
		if site, ok := j.image.PatchSite(j.parts[i].Range); ok && int(j.parents[i]) == i {
			from := j.atOrBefore(site)
			if from >= 0 && from != i && j.parts[from].Contains(site) && j.parts[from].Size() > memory.PatchSize {
				j.parents[i] = j.parents[from]
			}
		}
	}
}

// joinByName gives a part such as f.cold to the function f.
func (j *joiner) joinByName(names []seed) {
	parentsByName := map[string][]seed{}
	var split []seed
	for _, n := range names {
		if n.isSplit {
			parentsByName[elf.SplitFrom(n.name)], split = nil, append(split, n)
		}
	}
	if len(split) == 0 {
		return
	}
	for _, n := range names {
		if others, wanted := parentsByName[n.name]; wanted {
			parentsByName[n.name] = append(others, n)
		}
	}
	for _, candidates := range parentsByName {
		slices.SortFunc(candidates, func(a, b seed) int { return cmp.Compare(a.symbol, b.symbol) })
	}
	callTargets := map[memory.Range][]uint64{}
	for _, n := range split {
		i, candidates := j.atOrBefore(n.address), parentsByName[elf.SplitFrom(n.name)]
		// An empty cold part has the address of the next part, which keeps its own name.
		if i < 0 || j.parts[i].Start != n.address || j.parts[i].Name != n.name || len(candidates) == 0 {
			continue
		}
		parent := j.atOrBefore(j.likeliestParent(n, candidates).address)
		if parent >= 0 && elf.SplitFrom(j.parts[parent].Name) == "" && !j.isOutlined(&j.parts[i], j.parts[parent].Range, callTargets) {
			j.parents[i] = int32(parent)
		}
	}
}

// likeliestParent chooses among functions of one name, which are in the order of their symbols. It takes the nearest
// from the part's own source file, or else the last, since global symbols follow all local ones.
func (j *joiner) likeliestParent(part seed, candidates []seed) seed {
	after, _ := slices.BinarySearchFunc(candidates, part.symbol, func(n seed, symbol uint32) int { return cmp.Compare(n.symbol, symbol) })
	before, next := candidates[max(after-1, 0)], candidates[min(after, len(candidates)-1)]
	file, nextIsNearer := j.sourceFileOf(part), next.symbol-part.symbol <= part.symbol-before.symbol
	switch {
	case j.sourceFileOf(next) == file && (j.sourceFileOf(before) != file || nextIsNearer):
		return next
	case j.sourceFileOf(before) == file:
		return before
	}
	return candidates[len(candidates)-1]
}

// sourceFileOf numbers a local symbol's source file from 1. It returns 0 for a global symbol.
func (j *joiner) sourceFileOf(n seed) int {
	if !n.isLocal {
		return 0
	}
	before, _ := slices.BinarySearch(j.sourceFiles, n.symbol)
	return before + 1
}

// isOutlined reports whether a part named NAME.cold.N is called by its parent, and so is a function that LLVM has outlined.
// callTargets caches what each parent calls, since one may have thousands of parts.
func (j *joiner) isOutlined(part *Part, parent memory.Range, callTargets map[memory.Range][]uint64) bool {
	if j.image.Arch == nil || !strings.Contains(part.Name, ".cold.") {
		return false
	}
	targets, known := callTargets[parent]
	if !known {
		j.image.Scan(parent, func(in *isa.Located) bool {
			if in.Flow == isa.Call {
				targets = append(targets, in.Target)
			}
			return true
		})
		slices.Sort(targets)
		callTargets[parent] = targets
	}
	_, found := slices.BinarySearch(targets, part.Start)
	return found
}

// coldEvidence is what suggests that an unnamed part is the cold part of another.
type coldEvidence struct {
	// parent is the part that it would belong to, or none.
	parent int
	// startsInFrame means that the stack is in use at its first instruction, which is not so for a function's entry.
	startsInFrame bool
	// sharesBranches means that it and its parent branch to each other in a way that no tail call does.
	sharesBranches bool
}

func (e *coldEvidence) isEnough() bool {
	return e.parent != none && (e.startsInFrame || e.sharesBranches)
}

// joinByFDEs finds gcc's cold parts where there are no names. The FDE of one directly follows its parent's.
// Nothing calls it, and it starts in its parent's frame or shares branches with it.
func (j *joiner) joinByFDEs(references []reference) {
	evidence := j.evidenceFromFDEOrder()
	for _, r := range references {
		from, to, ok := j.ends(r)
		if !ok {
			continue
		}
		atStart := r.to == j.parts[to].Start
		switch e := &evidence[to]; {
		case e.parent == from && r.isJump():
			e.sharesBranches = e.sharesBranches || !atStart || to < from || r.flow == isa.Branch && to != from+1
		case evidence[from].parent == to && r.isJump() && !atStart:
			evidence[from].sharesBranches = true
		case atStart && e.parent != from && !e.startsInFrame:
			e.parent = none
		}
	}
	j.preferOnlyJumper(references, evidence)
	for i, e := range evidence {
		if e.isEnough() && !evidence[e.parent].isEnough() && int(j.parents[e.parent]) == e.parent && j.parts[e.parent].Origin != FromPLT {
			j.parents[i] = int32(e.parent)
		}
	}
}

// evidenceFromFDEOrder proposes, for each unnamed part that is never called, the part of the FDE before its own.
func (j *joiner) evidenceFromFDEOrder() []coldEvidence {
	evidence := slices.Repeat([]coldEvidence{{parent: none}}, len(j.parts))
	fdes := j.image.Frames[0].FDEs
	for k := 1; k < len(fdes); k++ {
		cold, hot := j.atOrBefore(fdes[k].Start), j.atOrBefore(fdes[k-1].Start)
		if cold == none || hot == none || cold == hot {
			continue
		}
		part := &j.parts[cold]
		if part.Range == memory.Between(fdes[k].Start, fdes[k].End) && part.Name == "" && part.Origin == FromFDE && !part.isCalled {
			// gcc puts a no-op before the first CFI row of a part that starts with a landing pad.
			first := min(part.Start+j.leadingNopSize(part.Range), part.End-1)
			evidence[cold] = coldEvidence{parent: hot, startsInFrame: j.image.HasFrame(first)}
		}
	}
	return evidence
}

// ends returns the parts at the two ends of a reference, and reports whether it leads from one into another.
func (j *joiner) ends(r reference) (from, to int, ok bool) {
	from, to = j.atOrBefore(r.from), j.atOrBefore(r.to)
	return from, to, from != none && to != none && from != to && r.to < j.parts[to].End
}

// preferOnlyJumper gives a part that starts in a frame to the only function that jumps to it, if the function of the
// FDE before does not. mold writes FDEs in the order of their sections, so the order says nothing there.
func (j *joiner) preferOnlyJumper(references []reference, evidence []coldEvidence) {
	const several = -1
	jumpers := map[int]int{}
	for _, r := range references {
		from, to, ok := j.ends(r)
		if !ok || !r.isJump() || !evidence[to].startsInFrame || evidence[from].startsInFrame {
			continue
		} else if known, ok := jumpers[to]; ok && known != from {
			from = several
		}
		jumpers[to] = from
	}
	for cold, hot := range jumpers {
		if e := &evidence[cold]; hot != several && !e.sharesBranches && e.parent != none {
			e.parent = hot
		}
	}
}

func (j *joiner) leadingNopSize(r memory.Range) (size uint64) {
	j.image.Scan(r, func(in *isa.Located) bool {
		if in.Marks.Has(isa.Padding) {
			size = uint64(in.Len)
		}
		return false
	})
	return size
}
