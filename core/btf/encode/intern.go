package encode

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/btf"
)

// interned is an entry's place in the graph. For a named struct, union or enum that is the node of its tag.
type interned struct {
	hash   uint64
	node   uint32
	isDone bool
}

// definition says that a unit gives a body to a tag.
type definition struct{ tag, body uint32 }

type definer struct{ round, body uint32 }

// tagKind is btf.TagKind for a record with a name, and Void for any other.
func (r *record) tagKind() btf.Kind {
	if r.name == 0 {
		return btf.Void
	}
	head := [2]uint32{1: btf.Info(r.kind, 0, r.flag)}
	return btf.TagKind(head[:])
}

func (e *entry) isDefinition() bool {
	return e.name != 0 && (e.kind.IsComposite() || e.kind.IsEnum() && e.count > 0)
}

// internUnit adds the unit's entries to the graph, and fills in its result.
func (r *reader) internUnit() {
	const entryCost = 256
	for !r.internDefinitions() {
		r.env.Meter.Spend(len(r.entries) * entryCost)
		for i := range r.entries {
			r.entries[i].interned = interned{}
		}
	}
	types := make([]uint32, 0, len(r.entries))
	for i := range r.entries {
		if !r.entries[i].isHidden {
			types = append(types, r.intern(uint32(i), 0).node)
		}
	}
	r.result.types = types
	r.env.Budget.Need("the types of each unit", uint64(4*len(types)+16*len(r.result.definitions)))
	for i := range r.result.functions {
		f := &r.result.functions[i]
		if f.prototype = r.intern(f.prototype, 0).node; r.Features.Has(ConsistentFunctions) && r.result.err == nil {
			f.signature = r.signatureOf(uint32(f.signature), 0)
		}
	}
	for i := range r.result.variables {
		v := &r.result.variables[i]
		v.typ = r.intern(v.typ, 0).node
	}
}

// internDefinitions reports whether each tag has one body in the unit. A block may define a tag that another scope has defined
// differently. Such a definition is then given a tag of its own, and everything must be hashed again.
func (r *reader) internDefinitions() (isConsistent bool) {
	r.round++
	definitions := r.scratch[:0]
	isConsistent = true
	for _, isLocal := range [...]bool{false, true} {
		for i := range r.entries {
			e := &r.entries[i]
			if e.isLocal != isLocal || !e.isDefinition() {
				continue
			}
			tag, body := r.intern(uint32(i), 0).node, r.internBody(e, 0)
			if more := len(r.graph.nodes) - len(r.definedBy); more > 0 {
				r.definedBy = append(r.definedBy, make([]definer, more)...)
			}
			if known := &r.definedBy[tag]; known.round != r.round {
				*known, definitions = definer{r.round, body.node}, append(definitions, definition{tag: tag, body: body.node})
			} else if known.body != body.node {
				e.variant, isConsistent = mix(e.variant, body.hash), false
			}
		}
	}
	r.scratch, r.result.definitions = definitions, slices.Clone(definitions)
	return isConsistent || r.result.err != nil
}

func (r *reader) intern(index uint32, depth int) interned {
	e := &r.entries[index]
	if e.isDone || index == 0 {
		return e.interned
	}
	return r.internNew(e, depth)
}

func (r *reader) internNew(e *entry, depth int) interned {
	switch kind := e.tagKind(); {
	case depth > btf.MaxDepth || r.result.err != nil:
		r.fail(fmt.Errorf("a type of the unit at %s contains itself, or nests deeper than the limit, %d",
			r.unit.Where(r.unit.First), btf.MaxDepth))
		e.interned = interned{isDone: true}
	case kind != btf.Void:
		hash := mix(mix(e.name, uint64(kind)), e.variant)
		e.interned = interned{hash, r.graph.byHash.get(hash), true}
		if e.node == 0 {
			r.keepText(e.name, e.text)
			e.node = r.graph.add(node{record: record{name: e.name, kind: kind}, hash: hash, isTag: true})
		}
	case e.kind == btf.Void:
		e.interned = r.intern(e.target, depth+1)
		e.isDone = true
	default:
		e.interned = r.internBody(e, depth)
	}
	return e.interned
}

func (r *reader) internBody(e *entry, depth int) interned {
	target := r.intern(e.target, depth+1)
	hash := mix(e.name+uint64(btf.Info(e.kind, int(e.count), e.flag)), uint64(e.size)<<32|uint64(e.extra))
	hash = mix(hash, target.hash)
	for at := e.first; at != 0; at = r.items[at].next {
		it := &r.items[at]
		hash = mix(mix(hash, it.name)+it.value, r.intern(it.typ, depth+1).hash+uint64(it.width))
	}
	if known := r.graph.byHash.get(hash); known != 0 {
		return interned{hash, known, true}
	}
	r.keepText(e.name, e.text)
	r.graph.items = grown(r.graph.items, int(e.count))
	for at := e.first; at != 0; at = r.items[at].next {
		it := r.items[at].item
		r.keepText(it.name, r.items[at].text)
		it.typ = r.entries[it.typ].node
		r.graph.items = append(r.graph.items, it)
	}
	return interned{hash, r.graph.add(node{record: e.record, hash: hash, target: target.node, count: e.count}), true}
}
