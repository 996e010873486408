package types

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
)

// typedef gives another name to the entries that are listed under layout.
type typedef struct{ name, layout string }

// collectTypedefs leaves out those within classes and functions, which far outnumber the rest and all read alike.
func (c *Catalog) collectTypedefs() []typedef {
	found := make([]map[typedef]bool, c.env.Workers())
	for i := range found {
		found[i] = map[typedef]bool{}
	}
	c.env.Each("finding typedefs", len(c.list), func(worker, i int) {
		for w := c.list[i].Walk(); w.Next(); {
			if w.Tag == dwarf.TagTypedef {
				if layout := c.layoutName(w.DIE); layout != "" {
					found[worker][typedef{c.qualified(w.DIE), layout}] = true
				}
			} else if w.Depth > 0 && w.Tag != dwarf.TagNamespace && w.Tag != dwarf.TagModule {
				w.SkipChildren()
			}
		}
	})
	var all []typedef
	for _, some := range found {
		all = slices.AppendSeq(all, maps.Keys(some))
	}
	c.env.Budget.Need("the list of typedefs", uint64(len(all))*entryFootprint)
	slices.SortFunc(all, func(a, b typedef) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.layout, b.layout))
	})
	return slices.Compact(all)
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

// listedAs returns the DIE whose name a type is listed under: its own, or the typedef's if it has none.
func listedAs(d dwarf.DIE) (dwarf.DIE, bool) {
	var alias dwarf.DIE
	for i := 0; i < MaxDepth && d.Valid() && IsAlias(d.Tag); i++ {
		alias, d = d, typeOf(d)
	}
	if hasLayout(d) && alias.Valid() && recordName(d) == "" {
		return alias, true
	}
	return d, hasLayout(d)
}

// EntryOf returns the index of the entry that a DIE is a definition of, or a typedef for.
func (c *Catalog) EntryOf(d dwarf.DIE) (int, bool) {
	named, ok := listedAs(d)
	if !ok {
		return 0, false
	}
	h := hasher{catalog: c, seed: c.seed}
	h.startUnit()
	hash := mix(h.definition(underlying(named), named.Tag == dwarf.TagTypedef), h.text(c.qualified(named)))
	at := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.hash == hash })
	return at, at >= 0
}

// definition hashes a type's body as the catalog does.
func (h *hasher) definition(d dwarf.DIE, isUnnamed bool) uint64 {
	switch {
	case isPlainEnum(d):
		return h.enumerators(d)
	case isUnnamed:
		return h.unnamed(d)
	}
	hash, _ := h.body(d)
	return hash
}
