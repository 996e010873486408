package btf

import (
	"fmt"
	"hash/maphash"
	"slices"
	"unsafe"
)

// copier fills a table with records of another, under new IDs.
type copier struct {
	from, to *Table
	// ids gives the new ID for each old one.
	ids []ID
	// names gives the new offset for each name that has one yet.
	names map[string]uint32
}

func newCopier(from, to *Table) *copier {
	return &copier{from, to, make([]ID, from.End()), map[string]uint32{}}
}

func (c *copier) name(offset uint32) uint32 {
	text := c.from.String(offset)
	moved, ok := c.names[text]
	if !ok {
		moved = c.to.AddString(text)
		c.names[text] = moved
	}
	return moved
}

// renumber changes a record's references. One that leads nowhere becomes void.
func (c *copier) renumber(record Type) {
	record.EachReference(func(id *uint32) {
		if old := ID(*id); old < c.from.End() {
			*id = uint32(c.ids[old])
		} else {
			*id = 0
		}
	})
}

// copyAll adds some types in order. Every other type that they refer to must have its new ID.
func (c *copier) copyAll(types []ID) {
	for _, id := range types {
		c.ids[id] = c.to.Reserve()
	}
	for _, id := range types {
		record := c.to.Set(c.ids[id], c.from.Type(id))
		c.renumber(record)
		record.EachName(func(offset *uint32) { *offset = c.name(*offset) })
	}
}

// SplitFrom returns the types of a table that a base lacks, as a split table on that base. The table must have no duplicates,
// and no cycle that avoids named structs and unions. What package encode makes is such a table.
func (t *Table) SplitFrom(base *Table) *Table {
	s := &splitter{copier: newCopier(t, New(base, t.Order, t.PointerSize)), base: base, seed: maphash.MakeSeed()}
	s.findNames()
	s.indexBase()
	s.isSearched, s.different = make([]bool, t.End()), map[pair]bool{}
	for id, typ := range t.Own() {
		if isNamedComposite(typ) {
			s.matchComposite(id, typ)
		}
	}
	var own []ID
	for id := range t.Own() {
		if s.findInBase(id) == 0 {
			own = append(own, id)
		}
	}
	s.copyAll(own)
	return s.to
}

func isNamedComposite(t Type) bool { return t.Kind().IsComposite() && t.NameOffset() != 0 }

// splitter finds the equal of each type in a base. Until the rest are copied, ids holds only those equals.
type splitter struct {
	*copier
	base *Table
	// inBase maps the offset of a name to that of the same name in the base.
	inBase map[uint32]uint32
	// tagged lists the base's structs, unions, enums and declarations by name, and byHash has its types by their records.
	tagged map[uint32][]ID
	byHash map[uint64]ID
	seed   maphash.Seed

	isSearched []bool
	different  map[pair]bool
}

// pair is a type of the table and one of the base.
type pair struct{ own, base ID }

func (s *splitter) findNames() {
	own := map[string]uint32{}
	s.from.eachString(func(offset uint32, text string) { own[text] = offset })
	s.inBase = map[uint32]uint32{}
	s.base.eachString(func(offset uint32, text string) {
		if ownOffset, ok := own[text]; ok {
			s.inBase[ownOffset], s.names[text] = offset, offset
			delete(own, text)
		}
	})
}

func (t *Table) eachString(visit func(offset uint32, text string)) {
	for offset := uint32(0); offset < t.stringsEnd(); {
		text := t.String(offset)
		visit(offset, text)
		offset += uint32(len(text)) + 1
	}
}

// indexBase leaves out the types with a name that the table does not have, which are most.
func (s *splitter) indexBase() {
	shared := make([]bool, s.base.stringsEnd())
	for _, offset := range s.inBase {
		shared[offset] = true
	}
	isShared := func(offset uint32) bool { return s.base.HasString(offset) && shared[offset] }
	s.tagged, s.byHash = map[uint32][]ID{}, make(map[uint64]ID, s.from.Len())
	for id, typ := range s.base.All() {
		mayMatch := typ.Kind() != Var && typ.Kind() != DataSection
		typ.EachName(func(offset *uint32) { mayMatch = mayMatch && isShared(*offset) })
		if name := typ.NameOffset(); name != 0 && isShared(name) && TagKind(typ) != Void {
			s.tagged[name] = append(s.tagged[name], id)
		}
		if mayMatch && !isNamedComposite(typ) {
			if hash := s.hash(typ); s.byHash[hash] == 0 {
				s.byHash[hash] = id
			}
		}
	}
}

func (s *splitter) hash(t Type) uint64 {
	record := t.Record()
	return maphash.Bytes(s.seed, unsafe.Slice((*byte)(unsafe.Pointer(&record[0])), 4*len(record)))
}

// TagKind returns Struct, Union or Enum for a type that C names with that keyword, whether it is defined or only declared.
// It returns Void for any other.
func TagKind(t Type) Kind {
	switch kind := t.Kind(); {
	case kind == Forward && t.Flag():
		return Union
	case kind == Forward:
		return Struct
	case kind.IsEnum():
		return Enum
	case kind.IsComposite():
		return kind
	}
	return Void
}

// IsDeclaration reports whether a type is a struct, a union or an enum that is not defined.
func (t Type) IsDeclaration() bool { return t.Kind() == Forward || t.Kind().IsEnum() && t.Len() == 0 }

// translate returns a record with the base's offsets for its names, if the base has them all.
func (s *splitter) translate(t Type) (record Type, ok bool) {
	record, ok = slices.Clone(t.Record()), true
	record.EachName(func(offset *uint32) {
		moved, found := s.inBase[*offset]
		*offset, ok = moved, ok && found
	})
	return record, ok
}

func (s *splitter) namesakes(t Type) (found []ID) {
	for _, id := range s.tagged[s.inBase[t.NameOffset()]] {
		if TagKind(s.base.Type(id)) == TagKind(t) {
			found = append(found, id)
		}
	}
	return found
}

func (s *splitter) matchComposite(id ID, typ Type) {
	for _, candidate := range s.namesakes(typ) {
		if s.ids[id] == 0 && s.base.Type(candidate).Kind() == typ.Kind() {
			s.unify(pair{id, candidate})
		}
	}
	s.isSearched[id] = true
}

// unify compares two graphs. Since they have cycles, it assumes that each pair is equal from when it first meets it. If nothing
// contradicts that, every struct that it met has found its equal. A declaration equals any definition of its name.
func (s *splitter) unify(root pair) {
	type step struct {
		pair
		parent int
	}
	steps, assumed := []step{{root, -1}}, map[pair]bool{root: true}
	for i := 0; i < len(steps); i++ {
		isEqual := !s.different[steps[i].pair] && s.compare(steps[i].pair, func(p pair) {
			if !assumed[p] {
				assumed[p], steps = true, append(steps, step{p, i})
			}
		})
		if !isEqual {
			for at := i; at >= 0; at = steps[at].parent {
				s.different[steps[at].pair] = true
			}
			return
		}
	}
	for _, p := range steps {
		own, other := s.from.Type(p.own), s.base.Type(p.base)
		isDefinedInBoth := own.Kind().IsComposite() && other.Kind().IsComposite()
		if s.ids[p.own] == 0 && (isDefinedInBoth || own.IsDeclaration() && !other.IsDeclaration()) {
			s.ids[p.own] = p.base
		}
	}
}

// compare reports whether two records agree apart from their references, which it passes on to be compared in turn.
func (s *splitter) compare(p pair, follow func(pair)) bool {
	own, other := s.from.Type(p.own), s.base.Type(p.base)
	if p.own == 0 || p.base == 0 || s.ids[p.own] == p.base {
		return (p.own == 0) == (p.base == 0)
	} else if own.IsDeclaration() || other.IsDeclaration() {
		name, ok := s.inBase[own.NameOffset()]
		return ok && name == other.NameOffset() && TagKind(own) == TagKind(other)
	}
	record, ok := s.translate(own)
	if !ok || record[1] != other[1] {
		return false
	}
	var theirs []uint32
	other.EachReference(func(id *uint32) { theirs = append(theirs, *id) })
	record.EachReference(func(id *uint32) {
		follow(pair{ID(*id), ID(theirs[0])})
		*id, theirs = theirs[0], theirs[1:]
	})
	return slices.Equal(record, other.Record())
}

// findInBase returns a type's equal in the base, or 0. Named structs and unions have been searched for, so it meets no cycle.
func (s *splitter) findInBase(id ID) ID {
	if s.isSearched[id] || s.ids[id] != 0 {
		return s.ids[id]
	}
	s.isSearched[id] = true
	typ := s.from.Type(id)
	if typ.IsDeclaration() {
		defined := slices.DeleteFunc(s.namesakes(typ), func(other ID) bool { return s.base.Type(other).IsDeclaration() })
		if len(defined) == 1 {
			s.ids[id] = defined[0]
			return defined[0]
		}
	}
	record, ok := s.translate(typ)
	record.EachReference(func(target *uint32) {
		if *target != 0 {
			*target = uint32(s.findInBase(ID(*target)))
			ok = ok && *target != 0
		}
	})
	if equal := s.byHash[s.hash(record)]; ok && slices.Equal(record, s.base.Type(equal).Record()) {
		s.ids[id] = equal
	}
	return s.ids[id]
}

// FindMisfit looks for a sign that a split table was made for another base than its own. The table records nothing of its base.
// But it counts names from the end of the base's strings and types from the end of the base's types, so on another base its names
// start in the middle of strings, and its functions have prototypes that are not prototypes.
func (t *Table) FindMisfit() (misfit Misfit, found bool) {
	for id, typ := range t.Own() {
		typ.EachName(func(offset *uint32) {
			if !t.startsString(*offset) {
				misfit, found = Misfit{id, fmt.Sprintf("it has a name at offset %d, where no string starts", *offset)}, true
			}
		})
		if typ.Kind() == Func && t.Type(typ.Target()).Kind() != FuncProto && t.Damage == nil && !found {
			misfit, found = Misfit{id, "it is a function, and its prototype would be " + t.Label(typ.Target())}, true
		}
		if found {
			break
		}
	}
	return misfit, found
}
