package encode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// entry is a type of the unit that is being read. One of kind Void stands for its target: it is a type that BTF passes over.
type entry struct {
	record
	// target is a reference until link makes it the index of an entry.
	target uint32
	// first and last are the ends of a list of items. The children of nested types interleave, so the items are not adjacent.
	first, last, count uint32
	// offset is that of the DIE in the unit, or 0 for an entry from another unit or from no DIE.
	offset uint32
	// text is as in linkedItem.
	text uint32
	// isLocal marks a type that is not declared at file scope, and isHidden a prototype that only its function uses.
	isLocal, isHidden bool
	// variant tells apart the definitions that one unit has for one tag.
	variant uint64
	// signature remembers the result of signatureOf.
	signature uint64
	interned
}

type linkedItem struct {
	item
	next uint32
	// text is the place of the name in reader.texts, or 0 if the graph has it.
	text uint32
}

// A reference is 0 for void, the offset of a DIE in the unit, or an index with one of these marks.
const (
	toForeign = 1 << 30
	toEntry   = 1 << 31
	// maxUnitSize keeps offsets below those marks.
	maxUnitSize = toForeign
)

// reader reduces one unit after another to nodes of its graph. It is for one thread.
type reader struct {
	*encoder
	graph *graph
	// strings is .debug_str.
	strings string
	// definedBy says, by the node of a tag, how the current unit defines it.
	definedBy []definer
	round     uint32

	unit    *dwarf.Unit
	result  unitResult
	entries []entry
	items   []linkedItem
	texts   []string
	// entryAt maps an offset in the unit to an entry. It is never cleared: an entry's own offset confirms a hit.
	entryAt []uint32
	// foreign lists the DIEs of other units that are referred to, and foreignEntries has those that were read.
	foreign        []dwarf.DIE
	foreignEntries map[dwarf.DIE]uint32
	// parents has, by depth, the entries whose children are being read.
	parents []parent
	// subprograms and dataObjects are the DIEs that may become functions and variables.
	subprograms, dataObjects []dwarf.DIE
	ranges                   []dwarf.Range
	scratch                  []definition
}

func newReader(e *encoder) *reader {
	return &reader{encoder: e, graph: newGraph(), strings: cursor.Borrow(e.debug.Data(dwarf.Str)), foreignEntries: map[dwarf.DIE]uint32{}}
}

func (r *reader) read(u *dwarf.Unit) unitResult {
	r.unit, r.result = u, unitResult{}
	root, err := u.Root()
	size := int(u.End - u.Offset)
	switch {
	case err != nil:
		return unitResult{err: err}
	case r.excludes(root):
		return unitResult{}
	case u.IsSkeleton() && u.SplitUnit() == nil:
		return unitResult{err: fmt.Errorf("the types of the unit at %s are in %s, which is missing", root.Where(), u.Info().DWOName)}
	case size >= maxUnitSize:
		return unitResult{err: fmt.Errorf("the unit at %s has %d bytes, and the limit is %d", root.Where(), size, maxUnitSize-1)}
	case size > len(r.entryAt):
		size = max(size, min(2*len(r.entryAt), maxUnitSize))
		r.env.Budget.Need("the index of a unit's types", 4*uint64(size-len(r.entryAt)))
		r.entryAt = make([]uint32, size)
	}
	r.entries, r.items = append(r.entries[:0], entry{}), append(r.items[:0], linkedItem{})
	r.foreign, r.subprograms, r.dataObjects = r.foreign[:0], r.subprograms[:0], r.dataObjects[:0]
	r.texts = append(r.texts[:0], "")
	clear(r.foreignEntries)

	r.scan(u.Walk(), true)
	for _, d := range r.subprograms {
		r.readFunction(d)
	}
	for _, d := range r.dataObjects {
		r.readVariable(d)
	}
	if r.link(); r.result.err == nil {
		r.internUnit()
	}
	return r.result
}

func (e *encoder) excludes(root dwarf.DIE) bool {
	language, ok := root.Constant(dwarf.AttrLanguage)
	return ok && slices.Contains(e.Exclude, language)
}

func (r *reader) fail(err error) { r.result.err = cmp.Or(r.result.err, err) }

func (r *reader) omit(d dwarf.DIE, reason string) {
	r.result.omitted = addOmission(r.result.omitted, Omission{reason, d.Where(), 1})
}

func (r *reader) add(e entry) uint32 {
	r.entries = append(r.entries, e)
	return uint32(len(r.entries) - 1)
}

func (r *reader) addItem(owner uint32, it linkedItem) {
	e, index := &r.entries[owner], uint32(len(r.items))
	if e.count++; e.count == 1 {
		e.first = index
	} else {
		r.items[e.last].next = index
	}
	e.last, r.items = index, append(r.items, it)
}

// reference encodes a value of a unit, which need not be the one that is being read.
func (r *reader) reference(u *dwarf.Unit, v dwarf.Value) uint32 {
	if v.Form == dwarf.FormRef4 && u == r.unit && v.Raw-1 < uint64(u.End-u.Offset)-1 {
		return uint32(v.Raw)
	}
	d, err := u.Reference(v)
	if err != nil {
		r.fail(err)
		return 0
	}
	return r.referenceTo(d)
}

func (r *reader) referenceTo(d dwarf.DIE) uint32 {
	if d.Unit == r.unit {
		return uint32(d.Offset - r.unit.Offset)
	}
	r.foreign = append(r.foreign, d)
	return toForeign | uint32(len(r.foreign)-1)
}

// typeOf refers to the type that an entry has or inherits.
func (r *reader) typeOf(d dwarf.DIE) uint32 {
	if owner, v, ok := d.Inherited(dwarf.AttrType); ok {
		return r.reference(owner.Unit, v)
	}
	return 0
}

// link turns every reference into the index of an entry. It reads the types of other units as it meets them, so the lists grow.
func (r *reader) link() {
	for entries, items := 1, 1; r.result.err == nil && (entries < len(r.entries) || items < len(r.items)); {
		for ; entries < len(r.entries); entries++ {
			target := r.follow(r.entries[entries].target)
			r.entries[entries].target = target
		}
		for ; items < len(r.items); items++ {
			typ := r.follow(r.items[items].typ)
			r.items[items].typ = typ
		}
	}
}

func (r *reader) follow(reference uint32) uint32 {
	switch {
	case reference == 0 || reference&toEntry != 0:
		return reference &^ toEntry
	case reference&toForeign != 0:
		return r.readIfNew(r.foreign[reference&^toForeign])
	}
	if index := r.entryAt[reference]; int(index) < len(r.entries) && r.entries[index].offset == reference {
		return index
	}
	d, err := r.unit.DIEAt(r.unit.Offset + dwarf.DIEOffset(reference))
	if err != nil {
		r.fail(err)
		return 0
	}
	return r.readIfNew(d)
}

// readIfNew reads a type that the walk of the unit did not meet.
func (r *reader) readIfNew(d dwarf.DIE) uint32 {
	if index, ok := r.foreignEntries[d]; ok || r.result.err != nil {
		return index
	}
	index := uint32(len(r.entries))
	if kindOf(d.Tag) == noType {
		r.omit(d, "a "+d.Tag.String())
		r.register(d, r.add(entry{}))
	} else {
		r.scan(d.Walk(), false)
	}
	return index
}

func (r *reader) register(d dwarf.DIE, index uint32) {
	if d.Unit != r.unit {
		r.foreignEntries[d] = index
		r.env.Meter.SpendStep(len(r.foreignEntries))
		return
	}
	offset := uint32(d.Offset - r.unit.Offset)
	r.entries[index].offset, r.entryAt[offset] = offset, index
}

// text returns a string. Most are short ones of .debug_str, which are read directly since a kernel has millions.
func (r *reader) text(u *dwarf.Unit, v dwarf.Value) string {
	const shortString = 128
	if v.Form == dwarf.FormStrp && u.File == r.debug && v.Raw < uint64(len(r.strings)) {
		rest := r.strings[v.Raw:]
		if n := strings.IndexByte(rest[:min(len(rest), shortString)], 0); n >= 0 {
			return rest[:n]
		}
	}
	text, err := u.String(v)
	r.fail(err)
	return text
}

// lazyName returns the hash of a string, and its place in texts. Only if its type proves to be new does the graph get the text.
func (r *reader) lazyName(u *dwarf.Unit, v dwarf.Value) (hash uint64, place uint32) {
	text := r.text(u, v)
	r.texts = append(r.texts, text)
	return r.hashText(text), uint32(len(r.texts) - 1)
}

func (r *reader) keepText(hash uint64, place uint32) {
	if hash != 0 && place != 0 {
		r.graph.addText(hash, r.texts[place])
	}
}

// nameOfText returns the hash of a string, and gives the graph the text at once.
func (r *reader) nameOfText(text string) uint64 {
	hash := r.hashText(text)
	if hash != 0 {
		r.graph.addText(hash, text)
	}
	return hash
}

// nameOf returns the name that an entry has or inherits.
func (r *reader) nameOf(d dwarf.DIE) string {
	if owner, v, ok := d.Inherited(dwarf.AttrName); ok {
		return r.text(owner.Unit, v)
	}
	return ""
}

// noType is the kind of an entry that describes no type, or one that BTF has no word for.
const noType = btf.KindCount

func kindOf(tag dwarf.Tag) btf.Kind {
	switch tag {
	case dwarf.TagBaseType:
		return btf.Int
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		return btf.Pointer
	case dwarf.TagArrayType:
		return btf.Array
	case dwarf.TagStructureType, dwarf.TagClassType:
		return btf.Struct
	case dwarf.TagUnionType:
		return btf.Union
	case dwarf.TagEnumerationType:
		return btf.Enum
	case dwarf.TagTypedef:
		return btf.Typedef
	case dwarf.TagVolatileType:
		return btf.Volatile
	case dwarf.TagConstType:
		return btf.Const
	case dwarf.TagRestrictType:
		return btf.Restrict
	case dwarf.TagSubroutineType:
		return btf.FuncProto
	case dwarf.TagAtomicType, dwarf.TagUnspecifiedType:
		return btf.Void
	}
	return noType
}
