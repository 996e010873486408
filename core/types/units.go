package types

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
	"github.com/elfwright/elfwright/core/work"
)

// selection says which types a pass over the file wants.
type selection uint8

const (
	// everyType is the records, the enums and the typedefs.
	everyType selection = iota
	everyTypedef
	// outerTypedefs leaves out those within classes and functions, which far outnumber the rest and all read alike.
	outerTypedefs
)

// unitReader goes through one unit after another, on one thread.
type unitReader struct {
	graph *typegraph.Graph
	// number is the current unit's, and resets counts how often the graph has been emptied.
	number, resets int
}

func (u *unitReader) reset() {
	u.graph.Reset()
	u.resets++
}

// eachType visits the types of all units, on all threads. It says which units could not be read to their end.
func (c *Catalog) eachType(task string, wanted selection, visit func(worker int, u *unitReader, t *typegraph.Type)) []error {
	if c.source.Table != nil {
		u := &unitReader{graph: c.source.NewGraph()}
		u.readBTF(wanted, c.env.Budget, func(t *typegraph.Type) { visit(0, u, t) })
		return nil
	}
	readers, damage := make([]unitReader, c.env.Workers()), make([]error, len(c.units))
	c.env.Each(task, len(c.units), func(worker, i int) {
		u := &readers[worker]
		if u.number = i; u.graph == nil {
			u.graph = c.source.NewGraph()
		}
		damage[i] = u.readDWARF(c.units[i], wanted, func(t *typegraph.Type) { visit(worker, u, t) })
	})
	return slices.DeleteFunc(damage, func(err error) bool { return err == nil })
}

func (wanted selection) has(kind typegraph.Kind) bool {
	return kind == typegraph.Typedef || wanted == everyType && kind.IsTagged()
}

func (u *unitReader) readDWARF(unit *dwarf.Unit, wanted selection, visit func(*typegraph.Type)) (pastLimit error) {
	u.reset()
	w := unit.Walk()
	for w.Next() {
		switch kind := typegraph.KindOf(w.Tag); {
		case !wanted.has(kind):
			if wanted == outerTypedefs && w.Depth > 0 && kind != typegraph.Namespace && w.Tag != dwarf.TagModule {
				w.SkipChildren()
			}
		case w.Depth >= MaxDepth:
			if pastLimit == nil {
				pastLimit = fmt.Errorf("%s: types whose scopes nest deeper than the limit, %d, are left out", w.Where(), MaxDepth)
			}
		default:
			if u.graph.IsLarge() {
				u.reset()
			}
			t := u.graph.Read(&w)
			// rustc nests a struct for each variant in an enum, and those are part of its layout.
			if visit(t); t.Is(typegraph.Nests) && (kind == typegraph.Enum || hasVariants(t)) {
				w.SkipChildren()
			}
		}
	}
	return cmp.Or(w.Err(), pastLimit)
}

func hasVariants(t *typegraph.Type) bool {
	return slices.ContainsFunc(t.Items(), func(it typegraph.Item) bool { return it.Role == typegraph.Alternatives })
}

// readBTF visits the types in the order of their IDs. The functions and variables of a module lead to types of its base too.
func (u *unitReader) readBTF(wanted selection, budget *work.Budget, visit func(*typegraph.Type)) {
	table := u.graph.Table
	for id, record := range table.Own() {
		if record.Kind() == btf.Var {
			id = record.Target()
		}
		if table.Base != nil || btf.TagKind(record) != btf.Void || record.Kind() == btf.Typedef {
			u.graph.At(typegraph.Place{ID: id})
		}
	}
	all := slices.DeleteFunc(slices.Clone(u.graph.Complete()), func(t *typegraph.Type) bool { return !wanted.has(t.Kind) })
	budget.Need("the graph of the BTF's types", uint64(u.graph.Footprint()))
	defer budget.Release(uint64(u.graph.Footprint()))
	slices.SortFunc(all, func(a, b *typegraph.Type) int { return cmp.Compare(a.ID, b.ID) })
	for _, t := range all {
		visit(t)
	}
}
