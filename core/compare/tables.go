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

// tableAt returns the index of the function's table that holds an address, or none.
func (w *walker) tableAt(address uint64) int32 {
	return int32(slices.IndexFunc(w.g.Tables, func(t flow.Table) bool { return t.Range().Contains(address) }))
}

// bind records an operand that names a table or its base, and reports whether it does.
func (w *walker) bind(l link) (found bool) {
	add := func(b binding) {
		if found = true; !w.inOldCopy && !slices.Contains(w.bindings, b) {
			w.bindings = append(w.bindings, b)
		}
	}
	for i := range w.g.Tables {
		t := &w.g.Tables[i]
		if t.Range().Contains(l.old) {
			add(binding{int32(i), false, t.Address, l.new - (l.old - t.Address)})
		} else if l.old == t.Base && t.Base != 0 {
			add(binding{int32(i), true, t.Base, l.new})
		}
	}
	return found
}

// distanceSize is that of an entry in a table of distances from the table's own start.
const distanceSize = 4

// suspectTable notes constant data that starts as a table of the function would, though the graph has none there.
func (w *walker) suspectTable(l link) {
	if w.entry != w.f.Entry() && w.leadsInside(l.old, l.old) {
		if b := (binding{none, false, l.old, l.new}); !slices.Contains(w.bindings, b) && w.old.loadAt(l.old).Flags&abi.PF_W == 0 {
			w.bindings = append(w.bindings, b)
		}
	}
}

// leadsInside reports whether a word of the original, as a distance from base, leads to an instruction of the function.
func (w *walker) leadsInside(slot, base uint64) bool {
	distance, ok := w.old.number(slot, distanceSize, true)
	return ok && slot%distanceSize == 0 && w.holds(base+distance) && w.indexOf(base+distance) != none
}

// followTables follows each table under every address and base that has been found for it.
func (w *walker) followTables() {
	for _, b := range w.bindings {
		switch {
		case b.isBase:
		case b.table == none:
			if copied := (tableCopy{none, b.new, b.new}); !slices.Contains(w.read, copied) {
				w.read = append(w.read, copied)
				w.followLookalikes(b.old, b.new, 0)
			}
		case w.g.Tables[b.table].Base == b.old:
			w.followTable(tableCopy{b.table, b.new, b.new})
		case w.g.Tables[b.table].Base == 0:
			w.followTable(tableCopy{b.table, b.new, 0})
		default:
			for _, base := range w.bindings {
				if base.isBase && base.table == b.table {
					w.followTable(tableCopy{b.table, b.new, base.new})
				}
			}
		}
	}
}

// followUnboundTables takes the tables that no paired instruction names to be where they were.
func (w *walker) followUnboundTables() {
	for i := range w.g.Tables {
		t := &w.g.Tables[i]
		if !w.isRead(int32(i)) && (t.HoldsLabels || w.isDispatched(int32(i))) &&
			!slices.ContainsFunc(w.bindings, func(b binding) bool { return b.table == int32(i) && !b.isBase }) {
			w.bindings = append(w.bindings, binding{int32(i), false, t.Address, t.Address})
		}
	}
}

func (w *walker) isRead(table int32) bool {
	return slices.ContainsFunc(w.read, func(t tableCopy) bool { return t.table == table })
}

func (w *walker) isDispatched(table int32) bool {
	return slices.ContainsFunc(w.g.Blocks, func(b flow.Block) bool { return b.Dispatch == table && w.newOf[b.Last] != unknown })
}

func (w *walker) followTable(copied tableCopy) {
	if slices.Contains(w.read, copied) {
		return
	}
	w.read = append(w.read, copied)
	t := &w.g.Tables[copied.table]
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
	if t.Base == t.Address && t.EntrySize == distanceSize && w.entry != w.f.Entry() {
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
func (w *walker) unreadTable() *flow.Table {
	for i := range w.g.Tables {
		if !w.isRead(int32(i)) && w.isDispatched(int32(i)) {
			return &w.g.Tables[i]
		}
	}
	return nil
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
