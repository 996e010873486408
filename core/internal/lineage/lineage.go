// Package lineage tells, from their headers alone, which of some files were rewritten or stripped from which.
package lineage

import (
	abi "debug/elf"
	"iter"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rewrite"
)

// traits is what a rewrite leaves as it was.
type traits struct {
	machine abi.Machine
	kind    abi.Type
	soname  string
	// build is the build id without its last byte, in which BOLT flips a bit.
	build     string
	firstCode uint64
}

// Outline is as much of a linked file as tells whether it was rewritten from another.
type Outline struct {
	traits
	buildID                       string
	isMarked, isDamaged, hasDWARF bool
	// loads has the address and the size of each loadable segment.
	loads [][2]uint64
}

// OutlineOf returns nil for a file that no rewriter takes or makes.
func OutlineOf(f *elf.File) *Outline {
	if f.Type != abi.ET_EXEC && f.Type != abi.ET_DYN || f.IsDebugFile() {
		return nil
	}
	id := f.BuildID()
	o := &Outline{isMarked: rewrite.RewrittenBy(f) != "", isDamaged: len(f.Damage) > 0}
	o.buildID, o.hasDWARF = string(id), f.Section(".debug_info") != nil
	o.machine, o.kind, o.build = f.Machine, f.Type, string(id[:max(len(id)-1, 0)])
	if offset, ok := f.Dynamic().Value(abi.DT_SONAME); ok {
		name, _ := f.Dynamic().String(offset)
		o.soname = strings.Clone(name) // the file's bytes need not stay
	}
	for _, s := range slices.Backward(f.Segments) {
		if s.Type == abi.PT_LOAD {
			o.loads = append(o.loads, [2]uint64{s.Addr, s.MemorySize})
			if s.Flags&abi.PF_X != 0 {
				o.firstCode = s.Addr
			}
		}
	}
	return o
}

// keeps reports whether a file still has every segment of another.
func (o *Outline) keeps(original *Outline) bool {
	return !slices.ContainsFunc(original.loads, func(load [2]uint64) bool { return !slices.Contains(o.loads, load) })
}

// follows reports whether a file seems to have been made from another with the same traits. A rewriter that fails
// half-way has not yet left its mark: its output has more segments than the original, or the same segments
// and damaged headers.
func (o *Outline) follows(original *Outline) bool {
	if o.isMarked != original.isMarked {
		return o.isMarked
	}
	return o.keeps(original) && (len(o.loads) > len(original.loads) || o.isDamaged && !original.isDamaged)
}

const (
	// maxRelatives is how many files with the same traits are paired. More than that are unrelated programs without build ids.
	maxRelatives = 64
	// maxLoads bounds the comparison of two files' segments. A real file has under a dozen.
	maxLoads = 64
)

// Originals yields the index of each file that seems to be a rewrite, and that of its original.
func Originals(files []*Outline) iter.Seq2[int, int] {
	relatives := map[traits][]int{}
	for i, o := range files {
		if o != nil && len(o.loads) <= maxLoads {
			relatives[o.traits] = append(relatives[o.traits], i)
		}
	}
	return func(yield func(rewritten, original int) bool) {
		for i, o := range files {
			if o == nil || len(o.loads) > maxLoads || len(relatives[o.traits]) > maxRelatives {
				continue
			}
			earlier := slices.DeleteFunc(slices.Clone(relatives[o.traits]), func(other int) bool { return !o.follows(files[other]) })
			likeliest := max(slices.IndexFunc(earlier, func(other int) bool { return o.keeps(files[other]) && !files[other].isDamaged }), 0)
			if len(earlier) > 0 && !yield(i, earlier[likeliest]) {
				return
			}
		}
	}
}

// UnstrippedCopies returns the indexes of the files that have DWARF, and whose stripped copy is among the files too.
func UnstrippedCopies(files []*Outline) (copies []int) {
	stripped := map[string]bool{}
	for _, o := range files {
		if o != nil && !o.hasDWARF && !o.isMarked && !o.isDamaged {
			stripped[o.buildID] = o.buildID != ""
		}
	}
	for i, o := range files {
		if o != nil && o.hasDWARF && stripped[o.buildID] {
			copies = append(copies, i)
		}
	}
	return copies
}
