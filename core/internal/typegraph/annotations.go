package typegraph

import (
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
)

// clang gives an entry a child for each btf_decl_tag or btf_type_tag attribute. gcc gives it a chain of entries instead, linked
// by DW_AT_GNU_annotation.

// DeclTags returns the declaration tags of the types and members that have been read, in that order.
func (g *Graph) DeclTags() []*Type { return g.declTags }

// AnnotationsOf returns an entry's annotations, in either compiler's form.
func AnnotationsOf(d dwarf.DIE) []dwarf.DIE {
	annotations := AnnotationChain(d)
	if d.HasChildren {
		for child := range d.Children() {
			if child.Tag == dwarf.TagLLVMAnnotation {
				annotations = append(annotations, child)
			}
		}
	}
	return annotations
}

// AnnotationChain returns an entry's annotations in gcc's form.
func AnnotationChain(d dwarf.DIE) (chain []dwarf.DIE) {
	for len(chain) < MaxDepth {
		var ok bool
		if d, ok = d.Follow(dwarf.AttrGNUAnnotation); !ok {
			break
		}
		chain = append(chain, d)
	}
	return chain
}

// annotate applies one annotation to a type or a member. Each type tag goes between a pointer and what it pointed to so far.
func (g *Graph) annotate(t *Type, component int, annotation dwarf.DIE) {
	attribute, text := annotation.Text(dwarf.AttrName), annotation.Text(dwarf.AttrConstValue)
	switch {
	case text == "":
	case attribute == "btf_type_tag" && t.Kind == Pointer:
		tag := g.add(TypeTag)
		tag.Name, tag.NameHash, tag.target, t.target = text, g.Hash(text), t.target, tag
	case attribute == "btf_decl_tag" && (t.Kind.IsRecord() || t.Kind == Typedef):
		tag := g.add(DeclTag)
		tag.Name, tag.NameHash, tag.target, tag.Component = text, g.Hash(text), t, uint32(component)
		g.declTags = append(g.declTags, tag)
	}
}

func (g *Graph) annotateByChain(t *Type) {
	chain := AnnotationChain(t.DIE)
	if t.Kind == Pointer {
		slices.Reverse(chain) // gcc starts with the tag that is nearest to the pointer
	}
	for _, annotation := range chain {
		g.annotate(t, 0, annotation)
	}
}
