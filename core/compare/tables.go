package compare

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// binding is what a paired instruction says of a table: where the output has it, or what its entries are measured from.
type binding struct {
	// table is an index in the graph's Tables, or none for words at old that only look like a table.
	table    int32
	isBase   bool
	old, new uint64
}

// tableCopy is a table as the output reads it.
type tableCopy struct {
	table         int32
	address, base uint64
}

// bind records an operand that names a table or its base, and reports whether it does.
func (w *walker) bind(l link) (found bool) {
	for _, place := range w.tables.overlapping(span(l.old, 1)) {
		if place.Contains(l.old) {
			if found = true; !w.inOldCopy {
				w.addBinding(binding{place.table, place.isBase, place.Start, l.new - (l.old - place.Start)})
			}
		}
	}
	return found
}

// distanceSize is that of an entry in a table of distances from the table's own start.
const distanceSize = 4

// suspectTable notes constant data that starts as a table of the function would, though the graph has none there.
func (w *walker) suspectTable(l link) {
	if w.mayHaveMoved() && w.leadsInside(l.old, l.old) && w.old.loadAt(l.old).Flags&abi.PF_W == 0 {
		w.fuel -= len(w.tables.bound[0]) / 16
		w.addBinding(binding{none, false, l.old, l.new})
	}
}

// leadsInside reports whether a word of the original, as a distance from base, leads to an instruction of the function.
func (w *walker) leadsInside(slot, base uint64) bool {
	distance, ok := w.old.number(slot, distanceSize, true)
	return ok && slot%distanceSize == 0 && w.holds(base+distance) && w.indexOf(base+distance) != none
}

// followTables follows each table under every address and base that has been found for it.
func (w *walker) followTables() {
	for ; w.followed < len(w.bindings); w.followed++ {
		switch b := w.bindings[w.followed]; {
		case b.table == none:
			if w.addCopy(tableCopy{none, b.new, b.new}) {
				w.followLookalikes(b.old, b.new, 0)
			}
		case !b.isBase && w.g.Tables[b.table].Base == b.old:
			w.followTable(tableCopy{b.table, b.new, b.new})
		case w.g.Tables[b.table].Base == 0:
			w.followTable(tableCopy{b.table, b.new, 0})
		default:
			for _, other := range w.tables.bound[b.table+1] {
				if other.isBase && !b.isBase {
					w.followTable(tableCopy{b.table, b.new, other.new})
				} else if b.isBase && !other.isBase {
					w.followTable(tableCopy{b.table, other.new, b.new})
				}
			}
		}
	}
}

// followUnboundTables takes the tables that no paired instruction names to be where they were.
func (w *walker) followUnboundTables() {
	assume := func(i int32) {
		if t := &w.g.Tables[i]; !slices.ContainsFunc(w.tables.bound[i+1], func(b binding) bool { return !b.isBase }) {
			w.addBinding(binding{i, false, t.Address, t.Address})
		}
	}
	for i := range w.g.Tables {
		if w.g.Tables[i].HoldsLabels {
			assume(int32(i))
		}
	}
	w.eachDispatched(assume)
}

func (w *walker) isRead(table int32) bool { return len(w.tables.copies[table+1]) > 0 }

// eachDispatched yields the table of each jump that has been paired.
func (w *walker) eachDispatched(yield func(table int32)) {
	if len(w.g.Tables) == 0 {
		return
	}
	for i := range w.g.Blocks {
		if b := &w.g.Blocks[i]; b.Dispatch >= 0 && w.newOf[b.Last] != unknown {
			yield(b.Dispatch)
		}
	}
}

func (w *walker) followTable(copied tableCopy) {
	if !w.addCopy(copied) {
		return
	}
	t := &w.g.Tables[copied.table]
	if w.fuel -= len(t.Targets) * (len(w.tables.copies[copied.table+1]) - 1); w.fuel < 0 { // each wrong operand names a further copy
		return
	}
	for k, target := range t.Targets {
		l := link{old: target, at: copied.address + uint64(k)*uint64(t.EntrySize), base: copied.base, scale: t.Scale, size: t.EntrySize, via: viaTable}
		if t.Base == 0 && int(t.EntrySize) == w.new.ELF.WordSize {
			l.new, _ = w.new.pointer(l.at)
			if _, isFilled := w.new.Relocations().DynamicAt(l.at); !isFilled && w.new.ELF.Type == abi.ET_DYN && target != 0 {
				l.new = 0
			}
		} else {
			entry, _ := w.new.number(l.at, t.EntrySize, t.Signed)
			l.new = copied.base + entry<<t.Scale
		}
		switch {
		case w.holds(target):
			w.addEdge(l, none)
		case target == 0 || w.isNowhere(target) || w.holds(target-1) && (t.Base != 0 || !t.HoldsLabels):
		default:
			w.refer(l)
		}
	}
	if t.Base == t.Address && t.EntrySize == distanceSize && w.mayHaveMoved() {
		w.followLookalikes(t.Address, copied.address, t.Range().Size())
	}
}

// followLookalikes follows the words from an offset in a table on, for as long as they read as entries. It
// goes by no bounds check, so that a table which the graph has too short cannot fool a rewriter and its check alike.
func (w *walker) followLookalikes(old, now, offset uint64) {
	for ; w.leadsInside(old+offset, old); offset += distanceSize {
		if _, startsOther := slices.BinarySearch(w.code.Addressed(), old+offset); offset > 0 && startsOther {
			return
		}
		was, _ := w.old.number(old+offset, distanceSize, true)
		is, _ := w.new.number(now+offset, distanceSize, true)
		w.addEdge(link{old: old + was, new: now + is, at: now + offset, base: now, size: distanceSize, via: viaTable, guessed: true}, none)
	}
}

// unreadTable returns a table whose jump is paired and whose entries could not be followed, or nil.
func (w *walker) unreadTable() (unread *flow.Table) {
	w.eachDispatched(func(i int32) {
		if unread == nil && !w.isRead(i) {
			unread = &w.g.Tables[i]
		}
	})
	return unread
}

// countTables notes the data that the walk accounts for.
func (w *walker) countTables(d *details, status Status) {
	for i := range w.g.Tables {
		d.explained = append(d.explained, w.g.Tables[i].Range())
		if status == Verified && w.isRead(int32(i)) {
			d.tables++
		}
	}
	for i := range w.edges {
		if e := &w.edges[i]; e.size != 0 && e.parent == none {
			if e.guessed {
				d.explained = append(d.explained, span(e.at, uint64(e.size)))
			}
			if (status == Verified || status == Unchanged) && !w.isOldCopy(e.new) {
				d.slots++
			}
		}
	}
}
