package crash

import (
	"cmp"
	abi "debug/elf"
	"maps"
	"math/bits"
	"path"
	"slices"

	"github.com/elfwright/elfwright/core/crash/internal/backtrace"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// Many traces give only the addresses of the process. A load address keeps each address's place in its page,
// so every page of a file's code is one hypothesis, and the return addresses test it: each must follow a call.

// placement is the hypothesis that a file was loaded with some bias.
type placement struct {
	file *candidate
	bias uint64
	// frames are those that it puts in the file.
	frames []listed
	// bits is the evidence for it, less what the number of hypotheses would give by chance.
	bits int
}

const (
	// maxAnchors is how many different addresses are each tried on every page.
	maxAnchors = 64
	// maxSearchedPages is 1 GiB of code in all.
	maxSearchedPages = 1 << 18
	// maxWeighed is how many of a file's biases, those that most return addresses vote for, are looked at closely.
	maxWeighed = 64
)

// inferLoadAddresses places the frames that have an address and no offset.
func (c *Crash) inferLoadAddresses(frames []listed, files *Files) {
	if len(frames) == 0 {
		return
	}
	placements := c.hypotheses(frames, files)
	slices.SortStableFunc(placements, func(a, b *placement) int { return cmp.Compare(b.bits, a.bits) })
	isOpen := func(p *placement) bool {
		return !slices.ContainsFunc(p.frames, func(l listed) bool { return l.IsPlaced })
	}
	// A process loads a file once, so a trace that has found one bias for it has no use for another.
	type claim struct {
		thread *Thread
		file   *candidate
	}
	claimed, doubted := map[claim]bool{}, map[*Frame]bool{}
	for i, p := range placements {
		if p.bits < convincingBits || !isOpen(p) || claimed[claim{p.frames[0].thread, p.file}] || doubted[p.frames[0].Frame] {
			continue
		}
		at := slices.IndexFunc(placements[i+1:], func(rival *placement) bool {
			return rival.bits > p.bits-convincingBits && isOpen(rival) && rival.overlaps(p)
		})
		for _, l := range p.frames {
			claimed[claim{l.thread, p.file}], doubted[l.Frame] = true, at >= 0
		}
		if at < 0 {
			c.adopt(p, files)
		} else {
			rival := placements[i+1+at]
			c.problemf("the addresses fit both %s loaded at %#x and %s loaded at %#x, so neither is used",
				p.file.Name, p.start(), rival.file.Name, rival.start())
		}
	}
	unplaced := slices.DeleteFunc(frames, func(l listed) bool { return l.IsPlaced || l.Module != nil || isComplete(l.Printed) })
	if len(unplaced) > 0 {
		c.problemf("no file is known for %s: the backtrace has no load address, and none could be inferred from the given files",
			finding.Count(len(unplaced), "frame"))
	}
}

func (p *placement) start() uint64 { return p.bias + imageStart(p.file.file) }

func (p *placement) overlaps(other *placement) bool {
	claimed := map[*Frame]bool{}
	for _, l := range other.frames {
		claimed[l.Frame] = true
	}
	return slices.ContainsFunc(p.frames, func(l listed) bool { return claimed[l.Frame] })
}

// hypotheses returns the placements that the frames do not contradict.
func (c *Crash) hypotheses(frames []listed, files *Files) (all []*placement) {
	var builds []*candidate
	for _, m := range c.Modules {
		if m.File != nil {
			builds = append(builds, newCandidate(program.Input{Name: m.File.Name, Source: m.File.ELF.Source}, m.File.ELF, false))
		}
	}
	builds = distinctBuilds(append(builds, files.candidates...))
	pages := 0
	for _, file := range builds {
		pages += movablePages(file)
	}
	if pages > maxSearchedPages {
		c.problemf("the files have %d pages of code, and the search for a load address is limited to %d: give fewer files",
			pages, maxSearchedPages)
	}
	for _, file := range builds {
		p := files.open(file, never)
		if stated := try(file, p, 0, frames); stated != nil {
			// The file's own addresses need no search, so that lying in its code is evidence enough.
			stated.bits += convincingBits
			all = append(all, stated)
		}
		if pages > maxSearchedPages || movablePages(file) == 0 || !knowsCalls(p) {
			continue
		}
		for _, bias := range likelyBiases(p, frames) {
			if moved := try(file, p, bias, frames); moved != nil {
				moved.bits -= bits.Len(uint(pages - 1))
				all = append(all, moved)
			}
		}
	}
	return all
}

// distinctBuilds keeps the best copy of each linked file.
func distinctBuilds(candidates []*candidate) (builds []*candidate) {
	for _, file := range candidates {
		if !file.isModule() || file.file.IsObject() {
			continue
		}
		if at := slices.IndexFunc(builds, file.isSameBuild); at < 0 {
			builds = append(builds, file)
		} else if file.worth() > builds[at].worth() {
			builds[at] = file
		}
	}
	return builds
}

// movablePages counts the pages of code of a file that can be loaded anywhere.
func movablePages(file *candidate) (pages int) {
	for _, s := range codeSegments(file.file) {
		if file.file.Type == abi.ET_DYN {
			pages += int(min(s.FileSize, file.Source.Size())/smallestPage) + 1
		}
	}
	return pages
}

// likelyBiases lets each return address vote for the biases that put it after a call.
func likelyBiases(p *program.Program, frames []listed) []uint64 {
	votes, anchors := map[uint64]int{}, map[uint64]bool{}
	for _, l := range frames {
		anchor := withoutMode(p.ELF, l.Address)
		if l.Printed.Role == backtrace.WithinCall {
			anchor += cmp.Or(instructionAlignment(p), 1)
		}
		if l.Printed.Role == backtrace.Exact || anchors[anchor] || len(anchors) == maxAnchors {
			continue
		}
		anchors[anchor] = true
		for _, s := range codeSegments(p.ELF) {
			end := s.Addr + min(s.FileSize, p.ELF.Source.Size())
			for address := s.Addr&^(smallestPage-1) + anchor%smallestPage; address <= end && address < anchor; address += smallestPage {
				if _, follows := callBefore(p, address); follows {
					votes[anchor-address]++
				}
			}
		}
	}
	byVotes := func(a, b uint64) int { return cmp.Or(cmp.Compare(votes[b], votes[a]), cmp.Compare(a, b)) }
	biases := slices.SortedFunc(maps.Keys(votes), byVotes)
	return biases[:min(len(biases), maxWeighed)]
}

func instructionAlignment(p *program.Program) uint64 {
	if arch := p.Architecture(); arch != nil {
		return arch.Properties().Alignment
	}
	return 0
}

// try weighs one bias. It returns nil if that puts no frame in the file, or if the frames contradict it.
func try(file *candidate, p *program.Program, bias uint64, frames []listed) *placement {
	result, e := &placement{file: file, bias: bias}, &evidence{}
	start, end := imageStart(p.ELF), imageEnd(p.ELF)
	addresses := map[*Frame]uint64{}
	for _, l := range frames {
		address := withoutMode(p.ELF, l.Address-bias)
		inCode := isCode(p.ELF, address) || isCode(p.ELF, address-1)
		isElsewhere := l.Module != nil && (l.Module.File == nil || l.Module.File.Name != file.Name)
		switch isList := l.format == backtrace.Bare && bias == 0; {
		case address < start || address > end || isList && !inCode:
			continue
		case isElsewhere || !inCode:
			return nil
		}
		addresses[l.Frame] = address
		inner, hasInner := addresses[l.inner()]
		e.add(p, l, address, inner, hasInner)
		result.frames = append(result.frames, l)
	}
	// A list of addresses need not be a stack, so at the file's own addresses its misfits are only reported.
	if len(result.frames) == 0 || e.contradiction() != "" && (bias != 0 || result.frames[0].format != backtrace.Bare) {
		return nil
	}
	result.bits = e.bits
	if bias != 0 {
		result.bits -= callBits * e.misfits
	}
	return result
}

func (c *Crash) adopt(p *placement, files *Files) {
	at := slices.IndexFunc(p.frames, func(l listed) bool { return l.Module != nil })
	m := &Module{Path: path.Base(p.file.Name), HasFrames: true}
	if at >= 0 {
		m = p.frames[at].Module
	} else if c.Modules = append(c.Modules, m); p.bias == 0 {
		m.use(p.file, ByAddress, files)
	} else {
		m.use(p.file, ByCallSites, files)
	}
	m.Start, m.End = p.start(), p.bias+imageEnd(p.file.file)
	for _, l := range p.frames {
		l.Module, l.FileAddress, l.IsPlaced = m, withoutMode(p.file.file, l.Address-p.bias), true
	}
}
