package encode

import (
	"fmt"

	"github.com/elfwright/elfwright/core/btf"
)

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
	return e.name != 0 && (e.kind.IsComposite() || e.kind.IsEnum() && len(e.items()) > 0)
}

// internUnit adds the unit's entries to the graph, and fills in its result.
func (r *reader) internUnit() {
	const entryCost = 256
	for r.hashEntries(); r.result.err == nil && !r.internDefinitions(); r.hashEntries() {
		r.env.Meter.Spend(len(r.entries) * entryCost)
		for i := range r.entries {
			r.entries[i].hash = 0
		}
	}
	if r.result.err != nil {
		return
	}
	// Declaration tags may also come from other units. One that is listed twice is written once.
	r.listed = append(r.listed, r.types.DeclTags()...)
	r.result.types = make([]uint32, len(r.listed))
	for i, t := range r.listed {
		r.result.types[i] = r.nodeOf(r.entryOf(t))
	}
	r.env.Budget.Need("the types of each unit", uint64(4*len(r.listed)+16*len(r.result.definitions)))
	for i := range r.result.functions {
		f := &r.result.functions[i]
		if f.prototype = r.nodeOf(&r.entries[f.prototype]); r.Features.Has(ConsistentFunctions) {
			f.signature = r.signatureOf(&r.entries[f.signature], 0)
		}
	}
	for i := range r.result.variables {
		v := &r.result.variables[i]
		v.typ = r.nodeOf(&r.entries[v.typ])
	}
}

// hashEntries hashes every entry, and finds those that the graph has. Nearly each search misses the processor's cache,
// so they are made in loops of their own, where the misses overlap.
func (r *reader) hashEntries() {
	r.entries[0].hash = voidHash
	for i := range r.entries {
		r.hashOf(&r.entries[i], 0)
	}
	for i := range r.defined {
		r.defined[i].hash = r.hashBody(r.defined[i].entry, 0)
	}
	for i := range r.entries {
		r.entries[i].node = r.graph.byHash.get(r.entries[i].hash)
	}
	for i := range r.defined {
		r.defined[i].node = r.graph.byHash.get(r.defined[i].hash)
	}
}

// voidHash is that of node 0, which byHash does not hold.
const voidHash = 1

// hashOf returns the hash of an entry or, for a named struct, union or enum, that of its tag.
func (r *reader) hashOf(e *entry, depth int) uint64 {
	if e.hash == 0 {
		e.hash = r.hashAnew(e, depth)
	}
	return e.hash
}

func (r *reader) hashAnew(e *entry, depth int) uint64 {
	switch kind := e.tagKind(); {
	case depth > btf.MaxDepth || r.result.err != nil:
		r.fail(fmt.Errorf("a type of the unit at %s contains itself, or nests deeper than the limit, %d",
			r.unit.Where(r.unit.First), btf.MaxDepth))
		return voidHash
	case kind != btf.Void:
		return mix(mix(e.name, uint64(kind)), e.variant)
	case e.kind == btf.Void:
		return r.hashOf(r.targetOf(e), depth+1)
	}
	return r.hashBody(e, depth)
}

func (r *reader) hashBody(e *entry, depth int) uint64 {
	hash := mix(e.name+uint64(btf.Info(e.kind, 0, e.flag)), uint64(e.size)<<32|uint64(e.extra))
	hash = mix(hash, r.hashOf(r.targetOf(e), depth+1))
	items := e.items()
	for i := range items {
		if it := &items[i]; isWritten(it) {
			hash = mix(mix(hash, it.NameHash)+it.Value, r.hashOf(r.entryOf(it.Type()), depth+1)+uint64(it.Width))
		}
	}
	return hash
}

// internDefinitions reports whether each tag has one body in the unit. A block may define a tag that another scope has defined
// differently. Such a definition is then given a tag of its own, and everything must be hashed again.
func (r *reader) internDefinitions() (isConsistent bool) {
	r.round++
	definitions := make([]definition, 0, len(r.defined))
	isConsistent = true
	for _, isLocal := range [...]bool{false, true} {
		for _, body := range r.defined {
			e := body.entry
			if body.isLocal != isLocal {
				continue
			} else if body.node == 0 {
				body.node = r.addBody(e, body.hash)
			}
			tag := r.nodeOf(e)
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
	r.result.definitions = definitions
	return isConsistent
}

// nodeOf returns the node that has an entry's hash, and adds it to the graph if it is new.
func (r *reader) nodeOf(e *entry) uint32 {
	switch {
	case e.node != 0 || e.hash == voidHash:
	case e.kind == btf.Void:
		e.node = r.nodeOf(r.targetOf(e))
	case e.tagKind() == btf.Void:
		e.node = r.addBody(e, e.hash)
	default:
		if e.node = r.graph.byHash.get(e.hash); e.node == 0 {
			r.graph.addText(e.name, e.typ.Name)
			e.node = r.graph.add(node{record: record{name: e.name, kind: e.tagKind()}, hash: e.hash, isTag: true})
		}
	}
	return e.node
}

// addBody adds an entry's record and items, unless an equal entry of the same unit has done so.
func (r *reader) addBody(e *entry, hash uint64) uint32 {
	if known := r.graph.byHash.get(hash); known != 0 {
		return known
	}
	r.graph.addText(e.name, e.typ.Name)
	n, items := node{record: e.record, hash: hash, target: r.nodeOf(r.targetOf(e))}, e.items()
	for i := range items { // each node comes after those that it refers to
		if isWritten(&items[i]) {
			r.nodeOf(r.entryOf(items[i].Type()))
		}
	}
	r.graph.items = grown(r.graph.items, len(items))
	for i := range items {
		if it := &items[i]; isWritten(it) {
			r.graph.addText(it.NameHash, it.Name)
			r.graph.items = append(r.graph.items, item{it.NameHash, it.Value, r.entryOf(it.Type()).node, it.Width})
			n.count++
		}
	}
	return r.graph.add(n)
}
