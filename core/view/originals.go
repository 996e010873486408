package view

import (
	abi "debug/elf"
	"iter"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/work"
)

// lineage is what a rewrite leaves as it was.
type lineage struct {
	machine abi.Machine
	kind    abi.Type
	soname  string
	// build is the build id without its last byte, in which BOLT flips a bit.
	build     string
	firstCode uint64
}

// outline is as much of a linked file as tells whether it was rewritten from another.
type outline struct {
	lineage
	buildID                       string
	isMarked, isDamaged, hasDWARF bool
	// loads has the address and the size of each loadable segment.
	loads [][2]uint64
}

// outlineOf returns nil for a file that no rewriter takes or makes.
func outlineOf(f *elf.File) *outline {
	if f.Type != abi.ET_EXEC && f.Type != abi.ET_DYN || f.IsDebugFile() {
		return nil
	}
	id := f.BuildID()
	o := &outline{isMarked: rewrite.RewrittenBy(f) != "", isDamaged: len(f.Damage) > 0}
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
func (o *outline) keeps(original *outline) bool {
	return !slices.ContainsFunc(original.loads, func(load [2]uint64) bool { return !slices.Contains(o.loads, load) })
}

// follows is for two files of one lineage. A rewriter that fails half-way has not yet left its mark: its
// output has more segments than the original, or the same segments and damaged headers.
func (o *outline) follows(original *outline) bool {
	if o.isMarked != original.isMarked {
		return o.isMarked
	}
	return o.keeps(original) && (len(o.loads) > len(original.loads) || o.isDamaged && !original.isDamaged)
}

const (
	// maxRelatives is how many files of one lineage are paired. More than that are unrelated programs without build ids.
	maxRelatives = 64
	// maxLoads bounds the comparison of two files' segments. A real file has under a dozen.
	maxLoads = 64
)

// findOriginals yields the index of each file that seems to be a rewrite, and that of its original.
func findOriginals(files []*outline) iter.Seq2[int, int] {
	relatives := map[lineage][]int{}
	for i, o := range files {
		if o != nil && len(o.loads) <= maxLoads {
			relatives[o.lineage] = append(relatives[o.lineage], i)
		}
	}
	return func(yield func(rewritten, original int) bool) {
		for i, o := range files {
			if o == nil || len(o.loads) > maxLoads || len(relatives[o.lineage]) > maxRelatives {
				continue
			}
			earlier := slices.DeleteFunc(slices.Clone(relatives[o.lineage]), func(other int) bool { return !o.follows(files[other]) })
			likeliest := max(slices.IndexFunc(earlier, func(other int) bool { return o.keeps(files[other]) && !files[other].isDamaged }), 0)
			if len(earlier) > 0 && !yield(i, earlier[likeliest]) {
				return
			}
		}
	}
}

// MemberPairsRequest asks which members of an archive seem to have been rewritten from others.
type MemberPairsRequest struct{}

// MemberPair names two members.
type MemberPair struct {
	Rewritten string `json:"rewritten"`
	Original  string `json:"original"`
}

// FindMemberPairs lists them.
func FindMemberPairs(b *program.Bundle, _ *MemberPairsRequest) (_ *List[MemberPair], err error) {
	defer work.Catch(&err)()
	outlines := make([]*outline, len(b.Members))
	b.Env.Each("reading members", len(b.Members), func(_, i int) {
		budget := b.Env.Budget.Share()
		defer budget.Close()
		if f, err := elf.Open(b.Members[i].Source, work.Env{Budget: budget}); err == nil {
			outlines[i] = outlineOf(f)
		}
	})
	var pairs []MemberPair
	for rewritten, original := range findOriginals(outlines) {
		pairs = append(pairs, MemberPair{b.Members[rewritten].Name, b.Members[original].Name})
	}
	return ListOf(Page{}, pairs), nil
}
