package check

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/check/internal/btfrules"
	"github.com/elfwright/elfwright/core/check/internal/coderules"
	"github.com/elfwright/elfwright/core/check/internal/dwarfrules"
	"github.com/elfwright/elfwright/core/check/internal/relocrules"
	"github.com/elfwright/elfwright/core/finding"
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
	leastCost = 80e6
	// instanceMemory is what an instance needs beside the file's sections.
	instanceMemory = 128 << 20
)

// longPass is a pass whose time grows with the file.
type longPass struct {
	rules finding.Catalog
	// size is that of the sections that it reads, and rate the nanoseconds that V8 takes for each byte of vmlinux's.
	// A wrong estimate only leaves an instance idle.
	size func(*program.Program) uint64
	rate float64
	// isDivisible means that it has a long stage, which instances can share.
	isDivisible bool
}

// longPasses are in the order in which Plan lays them out. BTF, which cannot be cut, comes first. DWARF repeats the most if it is
// cut, so it is kept from the middle of a kernel's check. The code comes last, since the short passes use its analyses.
func longPasses() []longPass {
	return []longPass{
		{btfrules.Rules, sizeComparedWithBTF, 16, false},
		{relocrules.Rules, sizeOfRelocations, 6, true},
		{dwarfrules.Rules, sizeOfDIEs, 20, true},
		{coderules.Rules, sizeOfCode, 55, true},
	}
}

func sizeComparedWithBTF(p *program.Program) uint64 {
	if !p.HasBTF() {
		return 0
	}
	return sizeOfDIEs(p)
}

func sizeOfDIEs(p *program.Program) (size uint64) {
	for _, s := range p.DebugHolder().DebugSections(".debug_info") {
		size += s.Size()
	}
	return size
}

func sizeOfRelocations(p *program.Program) (size uint64) {
	for _, t := range p.Relocations().Tables {
		size += t.Section.StoredSize
	}
	return size
}

func sizeOfCode(p *program.Program) (size uint64) {
	for _, s := range p.ELF.Loaded() {
		if s.IsCode() && s.HasBytes() {
			size += s.StoredSize
		}
	}
	return size
}

// pricedPass is a long pass, by its index in passes, with its estimated time in nanoseconds.
type pricedPass struct {
	pass        int
	cost        float64
	isDivisible bool
}

// pricePasses sorts the passes of some families into those that take time on a file, and the others.
func pricePasses(p *program.Program, families []string) (long []pricedPass, short []Task) {
	all := passes()
	for _, each := range longPasses() {
		i := slices.IndexFunc(all, func(other pass) bool { return other.rules[0] == each.rules[0] })
		if !all[i].isIn(families) {
			continue
		} else if cost := each.rate * float64(each.size(p)); cost > 0 {
			long = append(long, pricedPass{i, cost, each.isDivisible})
		}
	}
	for i, each := range all {
		if each.isIn(families) && !slices.ContainsFunc(long, func(priced pricedPass) bool { return priced.pass == i }) {
			short = append(short, Task{i, 0, wholePass})
		}
	}
	return long, short
}

// Plan shares the passes of some families among at most so many instances, which together may keep so many
// bytes. It returns the tasks of each, in order; or nil if the check is too short to gain from being run in parts.
func Plan(p *program.Program, families []string, instances int, memory uint64) [][]Task {
	long, short := pricePasses(p, families)
	total := 0.0
	for _, each := range long {
		total += each.cost
	}
	if total < 2*leastCost {
		return nil
	}
	instances = max(min(instances, MaxInstances, int(total/leastCost), int(memory/footprint(p))), 1)
	// The passes lie along a line that is cut into equal lengths.
	plan, start := make([][]Task, instances), 0.0
	for _, each := range long {
		for instance, from := 0, 0; from < wholePass; instance++ {
			to := int(wholePass * (total*float64(instance+1)/float64(instances) - start) / each.cost)
			if to > wholePass-leastShare || instance == instances-1 || !each.isDivisible {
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
