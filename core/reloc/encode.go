package reloc

import (
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// PackAndroid encodes the entries of a 64-bit file in Android's format, in their order.
// Each run of one symbol and type is a group, which shares its stride if that is even.
func PackAndroid(entries []Entry) []byte {
	b := cursor.AppendSLEB(cursor.AppendSLEB([]byte("APS2"), int64(len(entries))), 0)
	var last Entry
	for len(entries) > 0 {
		group, isEven := nextGroup(entries, last.Offset)
		entries = entries[len(group):]
		flags := int64(sharesInfo)
		if slices.ContainsFunc(group, func(e Entry) bool { return e.Addend != 0 }) {
			flags |= groupHasAddends
		}
		if b = cursor.AppendSLEB(b, int64(len(group))); isEven {
			b = cursor.AppendSLEB(cursor.AppendSLEB(b, flags|sharesStride), int64(group[0].Offset-last.Offset))
		} else {
			b = cursor.AppendSLEB(b, flags)
		}
		b = cursor.AppendSLEB(b, int64(group[0].Symbol)<<32|int64(group[0].Type))
		for _, e := range group {
			if !isEven {
				b = cursor.AppendSLEB(b, int64(e.Offset-last.Offset))
			}
			if flags&groupHasAddends != 0 {
				b = cursor.AppendSLEB(b, e.Addend-last.Addend)
			}
			last = e
		}
	}
	return b
}

// nextGroup returns the first entries that have one symbol and type: a run of equal strides, or those before such a run.
func nextGroup(entries []Entry, previous uint64) (group []Entry, isEven bool) {
	const worthSharing = 8
	run, stride := 0, uint64(0)
	for i, e := range entries {
		continues := i > 0 && e.Offset-previous == stride
		if e.Symbol != entries[0].Symbol || e.Type != entries[0].Type || !continues && run >= worthSharing {
			return entries[:i], run == i
		}
		if run++; !continues {
			run, stride = 1, e.Offset-previous
		}
		if previous = e.Offset; run == worthSharing && i >= run {
			return entries[:i+1-run], false
		}
	}
	return entries, run == len(entries)
}
