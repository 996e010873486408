package types

import (
	"fmt"
	"slices"
)

// addHiddenFields accounts for what a D class holds between its base and its first member: a vtable pointer for each interface.
// No compiler describes those, and ldc does not describe the class's own vtable pointer and monitor either.
func (r *record) addHiddenFields() {
	word := r.typ.WordSize()
	var start uint64
	end := r.size
	for i := range r.members {
		if m := &r.members[i]; !m.placed || !m.known && m.role != Member {
			return
		} else if m.role == Base {
			start = max(start, alignUp((m.end()+7)/8, word))
		} else {
			end = min(end, m.bit/8)
		}
	}
	if end -= end % word; end <= start {
		return
	}
	hidden := member{role: Hidden, typ: r.typ, bit: 8 * start, width: 8 * (end - start), placed: true}
	hidden.shape = shape{size: end - start, align: word, known: true}
	// Nor do they record a member's align attribute, which could leave the same gap.
	if hidden.uncertain = end < r.size && end-start < end&-end; hidden.uncertain {
		r.problems = append(r.problems,
			fmt.Sprintf("the bytes from offset %d to %d hold interface pointers, or align the next member", start, end))
	}
	r.members = append(slices.Clip(r.members), hidden)
}
