// Package tables finds where the output has one function's jump tables, and pairs their entries with the original's.
//
// Its input is the operands that the walk has paired. Its output is a reference for each entry.
package tables

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/flow"
)

// binding is what a paired instruction says of a table: where the output has it, or what its entries are measured from.
type binding struct {
	// table is an index in the graph's Tables, or image.None for words at old that only look like a table.
	table    int32
	isBase   bool
	old, new uint64
}

// reading is a table as the output reads it.
type reading struct{ address, base uint64 }

// Tracker works on one function at a time, on one thread.
type Tracker struct {
	// Lookalikes are the words of the original that were followed because they read as entries, though the graph does not have them.
	Lookalikes []flow.Range

	files    *image.Files
	body     *original.Body
	mayMove  bool
	places   places
	bindings log[binding]
	readings log[reading]
	// followed is the first binding whose table has not been read.
	followed int
}

func NewTracker(c *image.Files, body *original.Body) *Tracker { return &Tracker{files: c, body: body} }

// Reset starts on the function that the body now holds. If that cannot have moved, no lookalikes are followed.
func (t *Tracker) Reset(mayMove bool) {
	tables := t.body.Graph.Tables
	t.places.reset(tables)
	t.bindings.reset(len(tables))
	t.readings.reset(len(tables))
	t.mayMove, t.followed, t.Lookalikes = mayMove, 0, t.Lookalikes[:0]
}

// Mark is a state to which Undo returns.
type Mark struct{ bindings, readings, followed int }

func (t *Tracker) Mark() Mark { return Mark{len(t.bindings.all), len(t.readings.all), t.followed} }

func (t *Tracker) Undo(m Mark) {
	t.bindings.cut(m.bindings)
	t.readings.cut(m.readings)
	t.followed = min(t.followed, m.followed)
}

// Holds reports whether an address is that of an entry.
func (t *Tracker) Holds(address uint64) bool {
	return slices.ContainsFunc(t.places.near(image.Span(address, 1)), func(p place) bool { return !p.isBase && p.Contains(address) })
}

// IsNear reports whether a table or its base may lie in a range.
func (t *Tracker) IsNear(r flow.Range) bool { return len(t.places.near(r)) > 0 }

// Bind reports whether an operand names a table or its base. If records is set, it notes where the output has that.
func (t *Tracker) Bind(r image.Reference, records bool) (found bool) {
	for _, p := range t.places.near(image.Span(r.Old, 1)) {
		if p.Contains(r.Old) {
			if found = true; records {
				t.bindings.add(p.table, binding{p.table, p.isBase, p.Start, r.New - (r.Old - p.Start)})
			}
		}
	}
	return found
}

// Suspect notes constant data that starts as a table of the function would, though the graph has none there.
func (t *Tracker) Suspect(r image.Reference) {
	if t.mayMove && t.lookalike(distances(r.Old), 0) != image.None && t.files.Old.LoadAt(r.Old).Flags&abi.PF_W == 0 {
		t.body.Fuel -= len(t.bindings.of(image.None)) / 16
		t.bindings.add(image.None, binding{image.None, false, r.Old, r.New})
	}
}

// AssumeInPlace takes a table to be where it was, unless a paired instruction names it.
func (t *Tracker) AssumeInPlace(table int32) {
	address := t.body.Graph.Tables[table].Address
	if !slices.ContainsFunc(t.bindings.of(table), func(b binding) bool { return !b.isBase }) {
		t.bindings.add(table, binding{table, false, address, address})
	}
}

// IsRead reports whether Follow has yielded a table's entries.
func (t *Tracker) IsRead(table int32) bool { return len(t.readings.of(table)) > 0 }

// Follow yields the entries of each table, once for every address and base that has been found for it.
func (t *Tracker) Follow(yield func(image.Reference)) {
	for tables := t.body.Graph.Tables; t.followed < len(t.bindings.all); t.followed++ {
		switch b := t.bindings.all[t.followed]; {
		case b.table == image.None:
			if t.readings.add(image.None, reading{b.new, b.new}) {
				t.readLookalikes(distances(b.old), reading{b.new, b.new}, yield)
			}
		case !b.isBase && tables[b.table].Base == b.old:
			t.read(b.table, reading{b.new, b.new}, yield)
		case tables[b.table].Base == 0:
			t.read(b.table, reading{b.new, 0}, yield)
		default:
			for _, other := range t.bindings.of(b.table) {
				if other.isBase && !b.isBase {
					t.read(b.table, reading{b.new, other.new}, yield)
				} else if b.isBase && !other.isBase {
					t.read(b.table, reading{other.new, b.new}, yield)
				}
			}
		}
	}
}

func (t *Tracker) read(index int32, now reading, yield func(image.Reference)) {
	if !t.readings.add(index, now) {
		return
	}
	table := &t.body.Graph.Tables[index]
	// Each wrong operand names a further copy of the table, so only the first reading is free.
	if t.body.Fuel -= len(table.Targets) * (len(t.readings.of(index)) - 1); t.body.Fuel < 0 {
		return
	}
	for k, target := range table.Targets {
		if t.body.Holds(target) || !t.isImpossible(table, target) {
			yield(t.reference(table, k, target, now))
		}
	}
	if t.mayMove && (table.Base != 0 || t.files.HasAbsolutes) {
		t.readLookalikes(table, now, yield)
	}
}

// reference pairs entry k of a table, which leads to old, with the output's.
func (t *Tracker) reference(table *flow.Table, k int, old uint64, now reading) image.Reference {
	output := t.files.New
	r := image.Reference{Old: old, Base: now.base, Scale: table.Scale, Size: table.EntrySize, Kind: image.ByTable}
	if r.At = now.address + uint64(k)*uint64(table.EntrySize); table.Base != 0 || int(table.EntrySize) != output.ELF.WordSize {
		entry, _ := output.Number(r.At, table.EntrySize, table.Signed)
		r.New = now.base + entry<<table.Scale
	} else if _, isFilled := output.Relocations().DynamicAt(r.At); isFilled || output.ELF.Type != abi.ET_DYN {
		r.New, _ = output.Pointer(r.At)
	}
	return r
}

// isImpossible reports whether a target outside the function is one that compilers give to a case that cannot happen.
func (t *Tracker) isImpossible(table *flow.Table, target uint64) bool {
	return target == 0 || t.body.IsNowhere(target) || t.body.Holds(target-1) && (table.Base != 0 || !table.HoldsLabels)
}

// distances describes words at an address as a table of distances from their own start, with no known entries.
func distances(address uint64) *flow.Table {
	return &flow.Table{Address: address, Base: address, EntrySize: 4, Signed: true}
}

// lookalike reads entry k of a table in the original, and returns the instruction of the function that it leads to, or image.None.
func (t *Tracker) lookalike(table *flow.Table, k int) int32 {
	slot := table.Address + uint64(k)*uint64(table.EntrySize)
	entry, ok := t.files.Old.Number(slot, table.EntrySize, table.Signed)
	target := table.Base + entry<<table.Scale
	if !ok || slot%uint64(table.EntrySize) != 0 || !t.body.Holds(target) {
		return image.None
	}
	// The table ends where code takes the address of something else.
	if _, startsOther := slices.BinarySearch(t.files.Code.Addressed(), slot); k > 0 && (startsOther || t.Holds(slot)) {
		return image.None
	}
	return t.body.IndexOf(target)
}

// firstLookalike returns the index, which is negative, of a word just before a table that is really its first entry, and otherwise 0.
// The signs are that code takes its address and not the table's, and that it leads to a block.
func (t *Tracker) firstLookalike(table *flow.Table) int {
	isTaken := func(address uint64) bool {
		_, found := slices.BinarySearch(t.files.Code.Addressed(), address)
		return found
	}
	if before := table.Address - uint64(table.EntrySize); isTaken(table.Address) || !isTaken(before) || t.Holds(before) {
		return 0
	} else if i := t.lookalike(table, -1); i == image.None || !t.body.StartsBlock(i) {
		return 0
	}
	return -1
}

// readLookalikes yields the words around a table's known entries, for as long as they read as entries. It ignores the bounds check,
// so that a table which the graph has too short cannot fool a rewriter and its checker alike. Where entries count from a place in
// the function, padding and text read as entries too. Those count only up to the last that leads to code which nothing else reaches.
func (t *Tracker) readLookalikes(table *flow.Table, now reading, yield func(image.Reference)) {
	g, known := t.body.Graph, len(table.Targets)
	end, isAmbiguous := known, t.body.Holds(table.Base)
	for k := known; t.body.Fuel > 0; k++ {
		i := t.lookalike(table, k)
		if t.body.Fuel--; i == image.None || isAmbiguous && !t.body.StartsBlock(i) {
			break
		} else if !isAmbiguous || !g.IsReached(int(i)) {
			end = k + 1
		}
	}
	for k := t.firstLookalike(table); k < end; k++ {
		if k >= 0 && k < known {
			continue
		}
		r := t.reference(table, k, g.Instructions[t.lookalike(table, k)].Address, now)
		r.Guessed, t.Lookalikes = true, append(t.Lookalikes, image.Span(table.Address+r.At-now.address, uint64(r.Size)))
		yield(r)
	}
}
