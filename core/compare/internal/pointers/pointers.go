// Package pointers lists all that points into the original's code from outside it, with what the output has in each place.
//
// It reads relocations, dynamic symbols and tags, and uses no graph. On the way it reports what else the loader would do differently.
package pointers

import (
	"sort"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/radix"
)

// List is the result of Collect.
type List struct {
	// All is in the order of the old targets.
	All []image.Reference
	// LoaderWritesCode means that the original has dynamic relocations in its code.
	LoaderWritesCode bool
}

type collector struct {
	*image.Files
	out        *finding.Collector
	found      []image.Reference
	writesCode bool
}

// Collect lists the pointers, and adds the findings about linkage to out.
func Collect(files *image.Files, out *finding.Collector) *List {
	c := collector{Files: files, out: out}
	var kept []image.Reference
	files.New.Env.Together("", func() { kept = c.keptWords() }, func() {
		c.collectEntryPoints()
		c.collectExports()
		c.collectSlots()
		c.collectWords()
		c.collectProbes()
		c.compareNoteOffsets()
	})
	return &List{byTarget(c.found, kept), c.writesCode}
}

// Into returns the pointers whose old targets lie in a range.
func (l *List) Into(r flow.Range) []image.Reference {
	rest := l.All[sort.Search(len(l.All), func(i int) bool { return l.All[i].Old >= r.Start }):]
	end := 0
	for end < len(rest) && rest[end].Old < r.End {
		end++
	}
	return rest[:end]
}

func byTarget(first, second []image.Reference) []image.Reference {
	count := len(first) + len(second)
	at := func(i int) *image.Reference {
		if i < len(first) {
			return &first[i]
		}
		return &second[i-len(first)]
	}
	targets, order := make([]uint64, count), make([]uint32, count)
	for i := range count {
		targets[i], order[i] = at(i).Old, uint32(i)
	}
	radix.Sort(targets, order)
	sorted := make([]image.Reference, count)
	for i, from := range order {
		sorted[i] = *at(int(from))
	}
	return sorted
}
