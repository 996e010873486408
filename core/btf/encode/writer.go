package encode

import (
	"cmp"
	"fmt"
	"math"

	"github.com/elfwright/elfwright/core/btf"
)

// writer turns nodes into the records of a table.
type writer struct {
	*encoder
	*resolution
	table *btf.Table
	// written has the ID of each node. That of a node which mentions an ambiguous tag holds for one scope only.
	written []writtenNode
	// byRecord finds a record again that was written in another scope.
	byRecord   index
	recordSeed uint64
	// pending lists the classes that have an ID, and no record yet.
	pending []uint32
	// offsets has the offset of each name, by its number in the graph.
	offsets []uint32
	// stack holds the records that are being built. One starts where the one that refers to it has got to.
	stack     []uint32
	indexType btf.ID
	skipped   []SkippedFunction
	err       error
}

type writtenNode struct {
	id    btf.ID
	scope uint32
}

// everyScope is the scope of a node that mentions no ambiguous tag.
const everyScope = math.MaxUint32

func newWriter(e *encoder, g *graph, r *resolution) *writer {
	w := &writer{encoder: e, resolution: r, written: make([]writtenNode, len(g.nodes)), offsets: make([]uint32, len(g.texts))}
	w.table, w.written[0].scope = btf.New(nil, e.file.Order, uint64(e.file.WordSize)), everyScope
	// The writer has only one thread, so it should not spend its time on growing tables. These sizes are a little generous.
	const wordsPerNode, wordsPerItem, bytesPerName = 4, 3, 24
	w.table.Grow(len(g.nodes)+len(e.symbols.functions), wordsPerNode*len(g.nodes)+wordsPerItem*len(g.items), bytesPerName*len(g.texts))
	w.byRecord.resize(len(g.nodes))
	w.recordSeed = e.source.Hash("record")
	return w
}

func (w *writer) fail(err error) { w.err = cmp.Or(w.err, err) }

func (w *writer) writeAll(units []unitResult) error {
	w.indexType = w.writeInt()
	chosen := w.chooseFunctions(units)
	var functions []typedFunction
	var variables []placedVariable
	for i := range units {
		u := &units[i]
		w.enterUnit(u)
		for _, n := range u.types {
			if w.written[n].scope != everyScope {
				w.write(n)
			}
		}
		for j := range u.functions {
			if f := &u.functions[j]; chosen[f.name].function == f {
				functions = append(functions, w.typeFunction(chosen[f.name]))
			}
		}
		for j := range u.variables {
			variables = append(variables, placedVariable{&u.variables[j], w.write(u.variables[j].typ)})
		}
		w.writePending()
	}
	w.writeFunctions(functions)
	w.writeVariables(variables)
	return w.err
}

// writeInt writes int first, since every array needs it as the type of its index, whether or not the DWARF has one.
func (w *writer) writeInt() btf.ID {
	return w.addOnce(w.text("int"), btf.Info(btf.Int, 0, false), 4, intWord(uint32(btf.Signed), 4))
}

func intWord(encoding, size uint32) uint32 { return encoding<<24 | 8*size }

func (w *writer) name(hash uint64) uint32 {
	number := w.graph.textIndex.get(hash)
	if w.offsets[number] == 0 {
		w.offsets[number] = w.table.AddString(w.graph.texts[number])
	}
	return w.offsets[number]
}

// text is name for a string that need not be in the DWARF.
func (w *writer) text(text string) uint32 {
	hash := w.source.Hash(text)
	if w.graph.addText(hash, text); len(w.offsets) < len(w.graph.texts) {
		w.offsets = append(w.offsets, 0)
	}
	return w.name(hash)
}

// addOnce returns the ID of an equal record that was added this way, or else a new one.
func (w *writer) addOnce(record ...uint32) btf.ID {
	hash := w.recordSeed
	for _, word := range record {
		hash = mix(hash, uint64(word))
	}
	id := btf.ID(w.byRecord.get(hash))
	if id == 0 {
		id = w.table.Add(record...)
		w.byRecord.put(hash, uint32(id))
	}
	return id
}

// write returns the ID that a node has in the current scope.
func (w *writer) write(number uint32) btf.ID {
	known := &w.written[number]
	if known.scope == everyScope || known.scope == w.scope {
		return known.id
	}
	if n := &w.graph.nodes[number]; n.isTag {
		known.id = w.writeTag(number)
	} else {
		start := w.build(n)
		known.id, w.stack = w.addOnce(w.stack[start:]...), w.stack[:start]
	}
	if known.scope = w.scope; w.mentions[number] == nil {
		known.scope = everyScope
	}
	return known.id
}

func (w *writer) writeTag(tag uint32) btf.ID {
	n, number := &w.graph.nodes[tag], w.lookUp(tag)
	switch c := &w.classes[number]; {
	case number != 0 && c.id == 0:
		c.id, w.pending = w.table.Reserve(), append(w.pending, number)
		return c.id
	case number != 0:
		return c.id
	case n.kind == btf.Enum:
		return w.addOnce(w.name(n.name), btf.Info(btf.Enum, 0, false), 4)
	}
	return w.addOnce(w.name(n.name), btf.Info(btf.Forward, 0, n.kind == btf.Union), 0)
}

func (w *writer) writePending() {
	for ; len(w.pending) > 0; w.pending = w.pending[1:] {
		c := &w.classes[w.pending[0]]
		w.enterClass(c)
		start := w.build(&w.graph.nodes[c.body])
		w.table.Set(c.id, w.stack[start:])
		w.stack = w.stack[:start]
	}
}

// build puts a node's record on the stack, and returns where it starts.
func (w *writer) build(n *node) (start int) {
	start = len(w.stack)
	target, flag := uint32(w.write(n.target)), n.flag
	w.stack = append(w.stack, w.name(n.name), 0, n.size)
	switch n.kind {
	case btf.Int:
		w.stack = append(w.stack, intWord(n.extra, n.size))
	case btf.Array:
		w.stack = append(w.stack, target, uint32(w.indexType), n.extra)
	case btf.DeclTag:
		w.stack = append(w.stack, n.extra)
	case btf.Struct, btf.Union:
		flag = w.buildMembers(n)
	case btf.Enum, btf.Enum64:
		for _, it := range w.graph.itemsOf(n) {
			if w.stack = append(w.stack, w.name(it.name), uint32(it.value)); n.kind == btf.Enum64 {
				w.stack = append(w.stack, uint32(it.value>>32))
			}
		}
	case btf.FuncProto:
		for _, it := range w.graph.itemsOf(n) {
			typ := w.write(it.typ)
			w.stack = append(w.stack, w.name(it.name), uint32(typ))
		}
	}
	if n.kind.HasTarget() {
		w.stack[start+2] = target
	}
	if n.count > btf.MaxItems {
		w.fail(fmt.Errorf("the %v %q has %d items, and BTF allows %d", n.kind, w.graph.text(n.name), n.count, btf.MaxItems))
	}
	w.stack[start+1] = btf.Info(n.kind, int(n.count), flag)
	return start
}

func (w *writer) buildMembers(n *node) (hasBitFields bool) {
	const maxWidth = 255
	members, limit := w.graph.itemsOf(n), uint64(math.MaxUint32)
	for _, m := range members {
		if m.width != 0 || m.value%8 != 0 {
			hasBitFields, limit = true, btf.MaxBitFieldOffset
		}
	}
	for _, m := range members {
		if m.value > limit || m.width > maxWidth {
			w.fail(fmt.Errorf("the member %q of %q is at bit %d and %d bits wide, and BTF allows %d and %d",
				w.graph.text(m.name), w.graph.text(n.name), m.value, m.width, limit, maxWidth))
		}
		typ := w.write(m.typ)
		w.stack = append(w.stack, w.name(m.name), uint32(typ), btf.MemberOffset(uint32(m.value), m.width))
	}
	return hasBitFields
}

func (w *writer) writeDeclTags(target btf.ID, tags []declTag) {
	for _, tag := range tags {
		w.addOnce(w.name(tag.text), btf.Info(btf.DeclTag, 0, false), uint32(target), tag.component-1)
	}
}
