package encode

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// reader reduces one unit after another to nodes of its graph. It is for one thread.
type reader struct {
	*encoder
	graph *graph
	// definedBy says, by the node of a tag, how the current unit defines it.
	definedBy []definer
	round     uint32

	unit   *dwarf.Unit
	result unitResult
	// types has the unit's types, and entries what has been made of each, by its index.
	types   *typegraph.Graph
	entries []entry
	// defined has the entries that give a body to a tag.
	defined []body
	// listed has the types in the order of the unit, with each declaration tag after its type.
	listed []*typegraph.Type
	// subprograms and dataObjects are the DIEs that may become functions and variables.
	subprograms, dataObjects []dwarf.DIE
	ranges                   []dwarf.Range
	omitted                  []omitted
	// reserved is the memory that has been charged for the largest unit so far.
	reserved int
}

func newReader(e *encoder) *reader {
	return &reader{encoder: e, graph: newGraph(), types: e.source.NewGraph()}
}

func (r *reader) read(u *dwarf.Unit) unitResult {
	r.unit, r.result, r.omitted = u, unitResult{}, r.omitted[:0]
	root, err := u.Root()
	switch {
	case err != nil:
		return unitResult{err: err}
	case r.excludes(root):
		return unitResult{}
	case u.IsSkeleton() && u.SplitUnit() == nil:
		return unitResult{err: fmt.Errorf("the types of the unit at %s are in %s, which is missing", root.Where(), u.Info().DWOName)}
	}
	r.types.Reset()
	r.scan()
	for _, d := range r.subprograms {
		r.readFunction(d)
	}
	for _, d := range r.dataObjects {
		r.readVariable(d)
	}
	all := r.types.Complete()
	if r.fail(r.types.Err); r.result.err == nil {
		r.reserve(r.types.Footprint() + len(all)*int(unsafe.Sizeof(entry{})))
		r.makeEntries(all)
		r.internUnit()
		r.countOmitted()
	}
	return r.result
}

func (r *reader) reserve(size int) {
	if size > r.reserved {
		r.env.Budget.Need("the types of a unit", uint64(size-r.reserved))
		r.reserved = size
	}
}

func (e *encoder) excludes(root dwarf.DIE) bool {
	language, ok := root.Constant(dwarf.AttrLanguage)
	return ok && slices.Contains(e.Exclude, language)
}

func (r *reader) fail(err error) { r.result.err = cmp.Or(r.result.err, err) }

// omitted is an entry that BTF cannot describe.
type omitted struct {
	die    dwarf.DIE
	reason string
}

func (r *reader) omit(d dwarf.DIE, reason string) { r.omitted = append(r.omitted, omitted{d, reason}) }

// countOmitted goes in the order of the file, which is not that in which types are met.
func (r *reader) countOmitted() {
	slices.SortStableFunc(r.omitted, func(a, b omitted) int { return cmp.Compare(a.die.Offset, b.die.Offset) })
	for _, o := range r.omitted {
		r.result.omitted = addOmission(r.result.omitted, Omission{o.reason, o.die.Where(), 1})
	}
}

// scan reads each type of the unit, and finds its functions and variables.
func (r *reader) scan() {
	r.listed, r.subprograms, r.dataObjects = r.listed[:0], r.subprograms[:0], r.dataObjects[:0]
	w, tags := r.unit.Walk(), 0
	for w.Next() {
		switch w.Tag {
		case dwarf.TagSubprogram:
			if r.mayBeFunction(w.DIE) {
				r.subprograms = append(r.subprograms, w.DIE)
			}
		case dwarf.TagVariable:
			if w.Depth == 1 && !r.TypesOnly && w.Has(dwarf.AttrLocation) {
				r.dataObjects = append(r.dataObjects, w.DIE)
			}
		case dwarf.TagInlinedSubroutine, dwarf.TagCallSite, dwarf.TagGNUCallSite:
			w.SkipChildren()
		default:
			if btfKinds[typegraph.KindOf(w.Tag)] != btf.Void {
				r.listed = append(r.listed, r.types.Read(&w))
				r.listed, tags = append(r.listed, r.types.DeclTags()[tags:]...), len(r.types.DeclTags())
			}
		}
	}
	r.fail(w.Err())
}

// nameOfText returns the hash of a string, and gives the graph the text at once.
func (r *reader) nameOfText(text string) uint64 {
	hash := r.source.Hash(text)
	r.graph.addText(hash, text)
	return hash
}

// declTag is one on a function or a variable.
type declTag struct {
	text uint64
	// component is the number of a parameter, counted from 1, or 0 for the whole.
	component uint32
}

// appendDeclTags adds the tags of a function, a parameter or a variable.
func (r *reader) appendDeclTags(tags []declTag, component uint32, annotations []dwarf.DIE) []declTag {
	for _, annotation := range annotations {
		text := annotation.Text(dwarf.AttrConstValue)
		if text != "" && r.Features.Has(DeclTags) && annotation.Text(dwarf.AttrName) == "btf_decl_tag" {
			tags = append(tags, declTag{r.nameOfText(text), component})
		}
	}
	return tags
}
