package dwarf

// Restart makes w a walk of an entry and its descendants, as DIE.Walk returns, and keeps its memory.
func (w *Walker) Restart(d DIE) {
	values := w.values
	*w = d.Walk()
	w.values = values
}

// NextBelow is Next for the descendants of the entry that the walk met at a depth. After the last it reports false,
// and Next goes on with whatever follows that entry.
func (w *Walker) NextBelow(depth int) bool {
	w.floor = depth
	found := w.Next()
	w.floor = 0
	return found
}
