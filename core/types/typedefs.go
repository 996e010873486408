package types

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// typedef gives another name to the entries that are listed under layout.
type typedef struct{ name, layout string }

// gatherTypedefs returns, in order, the distinct typedefs that pass a test and stand for a type with a layout.
func (c *Catalog) gatherTypedefs(wanted selection, passes func(*typegraph.Type) bool) (all []typedef) {
	found := make([]map[typedef]bool, c.env.Workers())
	for i := range found {
		found[i] = map[typedef]bool{}
	}
	c.eachType("finding typedefs", wanted, func(worker int, _ *unitReader, t *typegraph.Type) {
		if passes(t) {
			if layout := layoutName(t); layout != "" {
				found[worker][typedef{t.QualifiedName(), layout}] = true
			}
		}
	})
	for _, some := range found {
		all = slices.AppendSeq(all, maps.Keys(some))
	}
	slices.SortFunc(all, func(a, b typedef) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.layout, b.layout))
	})
	return slices.Compact(all)
}

func (c *Catalog) collectTypedefs() []typedef {
	all := c.gatherTypedefs(outerTypedefs, func(*typegraph.Type) bool { return true })
	c.env.Budget.Need("the list of typedefs", uint64(len(all))*entryFootprint)
	return all
}

// TypedefsContaining returns the typedefs whose names contain a text in either case, by the names of their entries.
func (c *Catalog) TypedefsContaining(text string) map[string][]string {
	found, text := map[string][]string{}, strings.ToLower(text)
	for _, t := range c.typedefs() {
		if t.name != t.layout && strings.Contains(strings.ToLower(t.name), text) {
			found[t.layout] = append(found[t.layout], t.name)
		}
	}
	return found
}

// listedAs returns the type whose name a type is listed under: its own, or the typedef's if it has none.
func listedAs(t *typegraph.Type) (_ *typegraph.Type, hasLayout bool) {
	named := t
	for i := 0; i < MaxDepth && t.Kind.IsAlias(); i++ {
		named, t = t, t.Target()
	}
	if t.Name != "" {
		named = t
	}
	return named, t.Kind.IsTagged()
}

// layoutName is the name under which a type's layout is listed, or "" if it has none.
func layoutName(t *typegraph.Type) string {
	if named, ok := listedAs(t); ok {
		return named.QualifiedName()
	}
	return ""
}

// EntryOf returns the index of the entry that a DIE is a definition of, or a typedef for.
func (c *Catalog) EntryOf(d dwarf.DIE) (int, bool) {
	t := c.source.NewGraph().Of(d)
	if _, ok := listedAs(t); !ok {
		return 0, false
	}
	hash := c.hashOf(t)
	at := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.hash == hash })
	return at, at >= 0
}

// hashOf returns the hash of the entry that a type is listed as.
func (c *Catalog) hashOf(t *typegraph.Type) uint64 {
	named, _ := listedAs(t)
	return (&hasher{catalog: c}).definition(named.QualifiedName(), named.Underlying())
}
