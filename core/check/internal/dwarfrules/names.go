package dwarfrules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/finding"
)

// nameIndex is an index of .debug_names with its units found. Those that are not at hand are nil.
type nameIndex struct {
	*dwarf.NameIndex
	compile, types []*unit
}

// namesPerJob keeps the hashing of long C++ names spread over the threads.
const namesPerJob = 1024

const anonymousNamespace = "(anonymous namespace)"

// checkNames also marks the DIEs that are listed, so it runs before the pieces are inspected.
func (c *checker) checkNames(out *finding.Collector) {
	type job struct {
		index *nameIndex
		first int
	}
	var jobs []job
	f := c.debug.File
	indexes, damage := f.NameIndexes()
	for _, err := range damage {
		reportDamage(out, badNames, f, dwarf.Names, err)
	}
	for _, index := range indexes {
		x := &nameIndex{NameIndex: index}
		if x.checkAbbreviations(out) {
			c.findIndexedUnits(x, out)
			x.checkBuckets(out)
			for first := 0; first < x.Names; first += namesPerJob {
				jobs = append(jobs, job{x, first})
			}
		}
	}
	out.Each(c.env, "checking .debug_names", len(jobs), func(_, i int, out *finding.Collector) {
		var entries []dwarf.NameEntry
		for name, x := jobs[i].first, jobs[i].index; name < min(jobs[i].first+namesPerJob, x.Names); name++ {
			entries = c.checkName(x, name, entries[:0], out)
		}
	})
}

func (x *nameIndex) fault(out *finding.Collector, format string, args ...any) {
	faultIn(out, badNames, x.File, dwarf.Names, x.Offset, format, args...)
}

func (x *nameIndex) checkAbbreviations(out *finding.Collector) (usable bool) {
	classes := map[dwarf.Attr]dwarf.Class{
		dwarf.IndexCompileUnit: dwarf.ClassConstant, dwarf.IndexTypeUnit: dwarf.ClassConstant, dwarf.IndexTypeHash: dwarf.ClassConstant,
		dwarf.IndexDIEOffset: dwarf.ClassReference | dwarf.ClassConstant,
		dwarf.IndexParent:    dwarf.ClassReference | dwarf.ClassConstant | dwarf.ClassFlag,
	}
	for i := range x.Abbrevs {
		a := &x.Abbrevs[i]
		if !a.Has(dwarf.IndexDIEOffset) {
			out.Addf(incompleteNames, "no DIE offsets", x.File.Where(dwarf.Names, x.Offset),
				"abbreviation %d has no DW_IDX_die_offset, as in the indexes of gdb before version 15; the index went unchecked", a.Code)
			return false
		}
		if attr, ok := repeatedAttribute(a); ok {
			x.fault(out, "abbreviation %d has index attribute %d twice", a.Code, attr)
		}
		for _, s := range a.Specs {
			if class, known := classes[s.Attr]; known && class&s.Form.Class() == 0 {
				x.fault(out, "abbreviation %d gives index attribute %d the form %v", a.Code, s.Attr, s.Form)
			}
		}
	}
	return true
}

func (c *checker) findIndexedUnits(x *nameIndex, out *finding.Collector) {
	find := func(offset dwarf.DIEOffset, typeUnit bool) *unit {
		u := x.File.UnitAt(dwarf.Info, offset)
		if u == nil || u.Offset != offset || u.IsTypeUnit() != typeUnit {
			// A linker leaves a tombstone for each type unit that it drops.
			if !c.hasLostUnits && !(typeUnit && (offset == 0 || uint32(offset) == 1<<32-1)) {
				x.fault(out, "the index lists offset %#x of .debug_info, where no unit of that kind starts", offset)
			}
			return nil
		}
		if u.IsSkeleton() {
			if u = u.SplitUnit(); u == nil {
				return nil
			}
		}
		state := c.state(u)
		if state.named == nil {
			state.named = state.newBitset(c.env.Budget)
		} else if !typeUnit {
			x.fault(out, "the unit at %#x is listed twice", offset)
		}
		return state
	}
	if len(x.CompileUnits) == 0 {
		x.fault(out, "the index lists no compile unit")
	}
	for _, offset := range x.CompileUnits {
		x.compile = append(x.compile, find(offset, false))
	}
	for _, offset := range x.TypeUnits {
		x.types = append(x.types, find(offset, true))
	}
}

// checkBuckets checks that the names are grouped by bucket, and that each bucket points at the first of its group.
func (x *nameIndex) checkBuckets(out *finding.Collector) {
	if x.Buckets == 0 {
		return
	}
	bucketOf := func(name int) int { return int(x.Hash(name) % uint32(x.Buckets)) }
	for bucket := range x.Buckets {
		if first := x.Bucket(bucket); first >= x.Names {
			x.fault(out, "bucket %d points at name %d of %d", bucket, first+1, x.Names)
		} else if first >= 0 && bucketOf(first) != bucket {
			x.fault(out, "bucket %d points at name %d, which belongs in bucket %d", bucket, first+1, bucketOf(first))
		}
	}
	for name := range x.Names {
		if bucket := bucketOf(name); (name == 0 || bucketOf(name-1) != bucket) && x.Bucket(bucket) != name {
			x.fault(out, "a lookup in hash bucket %d does not reach name %d", bucket, name+1)
		}
	}
}

func (c *checker) checkName(x *nameIndex, number int, entries []dwarf.NameEntry, out *finding.Collector) []dwarf.NameEntry {
	name, err := x.Name(number)
	if err != nil {
		x.fault(out, "name %d: %v", number+1, err)
		return entries
	}
	if x.Buckets > 0 && x.Hash(number) != dwarf.HashName(name) {
		x.fault(out, "%.*q has the hash %#x, not %#x", maxNameLength, name, x.Hash(number), dwarf.HashName(name))
	}
	if entries, err = x.Entries(number, entries); err != nil {
		x.fault(out, "the entries of %.*q: %v", maxNameLength, name, err)
	} else if len(entries) == 0 {
		x.fault(out, "%.*q has no entry", maxNameLength, name)
	}
	var last naming
	for _, entry := range entries {
		if err := c.checkNameEntry(x, name, entry, &last); isDamage(err) {
			faultIn(out, badNames, x.File, dwarf.Names, entry.Offset, "the entry for %.*q: %v", maxNameLength, name, err)
		}
	}
	return entries
}

// unitOf returns the unit of an entry, or nil if it is not at hand.
func (c *checker) unitOf(x *nameIndex, entry dwarf.NameEntry) (*unit, error) {
	if entry.CompileUnit == -1 && len(x.compile) == 1 {
		entry.CompileUnit = 0
	}
	foreign := uint64(entry.TypeUnit) - uint64(len(x.types))
	switch {
	case entry.CompileUnit != -1 && uint64(entry.CompileUnit) >= uint64(len(x.compile)):
		return nil, fmt.Errorf("it is in compile unit %d of %d", entry.CompileUnit, len(x.compile))
	case entry.TypeUnit == -1 && entry.CompileUnit == -1:
		return nil, errors.New("it names no unit")
	case entry.TypeUnit == -1:
		return x.compile[entry.CompileUnit], nil
	case uint64(entry.TypeUnit) < uint64(len(x.types)):
		return x.types[entry.TypeUnit], nil
	case foreign >= uint64(len(x.ForeignUnits)):
		return nil, fmt.Errorf("it is in type unit %d of %d", entry.TypeUnit, len(x.types)+len(x.ForeignUnits))
	case entry.CompileUnit == -1 || x.compile[entry.CompileUnit] == nil:
		return nil, nil
	}
	// A package keeps one copy of a type unit, and the offsets of the others need not fit it.
	home := x.compile[entry.CompileUnit]
	u := home.File.TypeUnit(x.ForeignUnits[foreign])
	if u != nil && (home.File.Data(dwarf.TUIndex) == nil || u.Info().DWOName == home.Info().DWOName) {
		return c.state(u), nil
	}
	return nil, nil
}

// naming says whether a name in the index is a DIE's own name, its linkage name or a short form of its name.
type naming struct {
	source                    dwarf.DIE
	isOwn, isLinkage, isShort bool
}

// compare reads the names once for all the inlined calls of a function.
func (n *naming) compare(name string, d dwarf.DIE) {
	if d.Tag == dwarf.TagInlinedSubroutine && !d.Has(dwarf.AttrName) && !d.Has(dwarf.AttrLinkageName) {
		if origin, ok := d.Origin(); ok {
			d = origin
		}
	}
	if n.source != d {
		own := indexName(d)
		*n = naming{d, name == own, name == d.LinkageName(), false}
		n.isShort = !n.isOwn && !n.isLinkage && isShortName(name, own)
	}
}

func (c *checker) checkNameEntry(x *nameIndex, name string, entry dwarf.NameEntry, n *naming) error {
	u, err := c.unitOf(x, entry)
	if u == nil {
		return err
	}
	d, err := u.entryAt(u.Offset + dwarf.DIEOffset(entry.DIE))
	if err != nil {
		return err
	}
	if n.compare(name, d); u.named != nil && n.isOwn {
		u.named.setShared(d.Offset - u.Offset)
	}
	if u.named != nil && n.isLinkage {
		u.named.setShared(d.Offset - u.Offset + 1)
	} else if !n.isOwn && !n.isLinkage && !n.isShort && !c.lacksCompanion {
		return fmt.Errorf("it leads to %v", mention(d))
	}
	if d.Tag != entry.Tag {
		return fmt.Errorf("it has the tag %v, but points to %v", entry.Tag, mention(d))
	}
	if entry.Parent != 0 {
		_, _, err = x.EntryAt(entry.Parent)
	}
	return err
}

func indexName(d dwarf.DIE) string {
	name := d.Name()
	if name == "" && d.Tag == dwarf.TagNamespace {
		return anonymousNamespace
	}
	return name
}

// isShortName allows a template without its arguments, and the parts of an Objective-C method's name.
func isShortName(short, full string) bool {
	isObjectiveC := strings.HasPrefix(full, "-[") || strings.HasPrefix(full, "+[")
	return isObjectiveC || strings.HasPrefix(full, short+"<") || strings.HasPrefix(short, full+"<")
}

// checkIndexed follows the list of what must be indexed in DWARF 5, section 6.1.1.1.
func (in *inspector) checkIndexed() {
	d, f := in.die, &in.facts
	bit, isCode := d.Offset-in.Offset, false
	switch d.Tag {
	case dwarf.TagNamespace, dwarf.TagBaseType, dwarf.TagTypedef, dwarf.TagStructureType, dwarf.TagClassType, dwarf.TagUnionType,
		dwarf.TagEnumerationType:
	case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
		if isCode = true; f.low.Form == 0 && f.ranges.Form == 0 {
			return
		}
	case dwarf.TagVariable:
		if _, _, static := in.StaticLocation(in.Bytes(f.location)); !static {
			return
		}
	default:
		return
	}
	// clang invents base types such as DW_ATE_signed_32 for the operands of expressions.
	if d.Tag == dwarf.TagBaseType && strings.HasPrefix(d.Name(), "DW_ATE_") || d.Has(dwarf.AttrSignature) {
		return
	}
	if !in.named.has(bit) && indexName(d) != "" {
		in.fault(incompleteNames, ".debug_names does not list it")
	} else if isCode && !in.named.has(bit+1) && d.LinkageName() != "" {
		in.fault(incompleteNames, ".debug_names does not list its linkage name, %.*q", maxNameLength, d.LinkageName())
	}
}
