package check

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/check/internal/coderules"
	"github.com/elfwright/elfwright/core/check/internal/dwarfrules"
	"github.com/elfwright/elfwright/core/check/internal/relocrules"
	"github.com/elfwright/elfwright/core/program"
)

// Task is a pass, or the jobs from From to To, in hundredths, of its long stage.
type Task struct {
	Pass int `json:"pass"`
	From int `json:"from"`
	To   int `json:"to"`
}

const (
	// wholePass is the To of a task that runs a pass to its end.
	wholePass = 100
	// leastShare is the smallest part of a pass that is worth reading its sections again in another instance.
	leastShare = 20
	// MaxInstances is where more stop paying: each repeats the first quarter or so of the passes that it shares.
	MaxInstances = 4
	// leastCost is the work, in nanoseconds, for which it pays to start an instance.
	leastCost = 150e6
	// instanceMemory is what an instance needs beside the file's sections.
	instanceMemory = 128 << 20
)

// cost estimates a pass's time in WebAssembly, in nanoseconds, from the sizes of sections. It is 0 for a pass
// that has no long stage. The rates are those of vmlinux in V8. A wrong estimate only leaves an instance idle.
func (each pass) cost(p *program.Program) (cost uint64) {
	const perRelocationByte, perDIEByte, perCodeByte = 25, 37, 100
	switch each.rules[0] {
	case relocrules.Rules[0]:
		for _, t := range p.Relocations().Tables {
			cost += perRelocationByte * t.Section.StoredSize
		}
	case dwarfrules.Rules[0]:
		for _, s := range p.DebugHolder().DebugSections(".debug_info") {
			cost += perDIEByte * s.Size()
		}
	case coderules.Rules[0]:
		for _, s := range p.ELF.Loaded() {
			if s.IsCode() && s.HasBytes() {
				cost += perCodeByte * s.StoredSize
			}
		}
	}
	return cost
}

// Plan shares the passes of some families among at most so many instances, which together may keep so many
// bytes. It returns the tasks of each, in order; or nil if the check is too short to gain from being run in parts.
func Plan(p *program.Program, families []string, instances int, memory uint64) [][]Task {
	type priced struct {
		pass int
		cost float64
	}
	var long []priced
	var short []Task
	total := 0.0
	for i, each := range passes() {
		if !each.isIn(families) {
			continue
		} else if cost := float64(each.cost(p)); cost > 0 {
			long, total = append(long, priced{i, cost}), total+cost
		} else {
			short = append(short, Task{i, 0, wholePass})
		}
	}
	if total < 2*leastCost {
		return nil
	}
	instances = max(min(instances, MaxInstances, int(total/leastCost), int(memory/footprint(p))), 1)
	// The passes lie along a line that is cut into equal lengths. The code comes last, since the short passes use its analyses.
	isCode := func(each priced) bool { return passes()[each.pass].rules[0] == coderules.Rules[0] }
	if at := slices.IndexFunc(long, isCode); at >= 0 {
		long = append(slices.Concat(long[:at], long[at+1:]), long[at])
	}
	plan, start := make([][]Task, instances), 0.0
	for _, each := range long {
		for instance, from := 0, 0; from < wholePass; instance++ {
			to := int(wholePass * (total*float64(instance+1)/float64(instances) - start) / each.cost)
			if to > wholePass-leastShare || instance == instances-1 {
				to = wholePass
			}
			if to-from >= leastShare {
				plan[instance], from = append(plan[instance], Task{each.pass, from, to}), to
			}
		}
		start += each.cost
	}
	plan = slices.DeleteFunc(plan, func(tasks []Task) bool { return tasks == nil })
	last := &plan[len(plan)-1]
	*last = append(short, *last...)
	// Whole passes come first, so that their findings can be shown while the rest runs.
	slices.SortStableFunc(*last, func(a, b Task) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	return plan
}

// footprint is about the most that an instance keeps of a file.
func footprint(p *program.Program) uint64 {
	size := instanceMemory + p.ELF.Source.Size()
	holder := p.DebugHolder()
	for i := range holder.ELF.Sections {
		if s := &holder.ELF.Sections[i]; s.IsCompressed() || holder != p {
			size += min(s.Size(), 1<<40)
		}
	}
	return size
}
