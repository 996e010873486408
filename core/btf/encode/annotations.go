package encode

import (
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
)

// clang gives an entry a child for each btf_decl_tag or btf_type_tag attribute. gcc gives it a chain of entries instead, linked
// by DW_AT_GNU_annotation.

// declTag is one on a function or a variable.
type declTag struct {
	text uint64
	// component is the number of a parameter, counted from 1, or 0 for the whole.
	component uint32
}

// tagText returns the hash of an annotation's text, if it is one of a wanted kind, and else 0.
func (r *reader) tagText(annotation dwarf.DIE, kind string, feature Features) uint64 {
	v, ok := annotation.Find(dwarf.AttrConstValue)
	if !ok || !r.Features.Has(feature) || annotation.Text(dwarf.AttrName) != kind {
		return 0
	}
	return r.nameOfText(r.text(annotation.Unit, v))
}

// annotate applies one annotation to a type or a member. Each type tag goes between a pointer and what it pointed to so far.
func (r *reader) annotate(p parent, annotation dwarf.DIE) {
	switch e := r.entries[p.entry]; {
	case e.kind == btf.Pointer:
		if text := r.tagText(annotation, "btf_type_tag", TypeTags); text != 0 {
			tag := r.add(entry{record: record{name: text, kind: btf.TypeTag}, target: e.target})
			r.entries[p.entry].target = toEntry | tag
		}
	case e.kind.IsComposite() || e.kind == btf.Typedef:
		if text := r.tagText(annotation, "btf_decl_tag", DeclTags); text != 0 {
			r.add(entry{record: record{name: text, kind: btf.DeclTag, extra: p.component - 1}, target: toEntry | p.entry})
		}
	}
}

func (r *reader) annotateByChain(p parent, d dwarf.DIE) {
	chain := annotationChain(d)
	if r.entries[p.entry].kind == btf.Pointer {
		slices.Reverse(chain) // gcc starts with the tag that is nearest to the pointer
	}
	for _, annotation := range chain {
		r.annotate(p, annotation)
	}
}

func annotationChain(d dwarf.DIE) (chain []dwarf.DIE) {
	for len(chain) < btf.MaxDepth {
		var ok bool
		if d, ok = d.Follow(dwarf.AttrGNUAnnotation); !ok {
			break
		}
		chain = append(chain, d)
	}
	return chain
}

// appendDeclTags adds the tags of a function, a parameter or a variable. A caller that walks the children passes them itself.
func (r *reader) appendDeclTags(tags []declTag, component uint32, annotations ...dwarf.DIE) []declTag {
	for _, annotation := range annotations {
		if text := r.tagText(annotation, "btf_decl_tag", DeclTags); text != 0 {
			tags = append(tags, declTag{text, component})
		}
	}
	return tags
}

// annotationsOf returns those of a parameter or a variable, in either compiler's form.
func annotationsOf(d dwarf.DIE) []dwarf.DIE {
	if d.HasChildren {
		return slices.AppendSeq(annotationChain(d), d.Children())
	}
	return annotationChain(d)
}
