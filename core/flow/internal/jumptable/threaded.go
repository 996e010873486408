package jumptable

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/values"
)

// An interpreter may keep its program as the distances of labels from one of them, which take half the room of pointers. OCaml's does.
// It works those out as it runs, from an array of the labels, so a jump by such a distance can only lead to a label.

// fewestThreadedLabels keeps a stray pointer into a function from passing for such an array.
const fewestThreadedLabels = 4

// isThreaded reports whether a destination is an unknown distance from a label that such an array holds.
func (s *solver) isThreaded(d *values.Value) bool {
	if d.Kind != values.Index || !d.HasAddress || d.Shift != 0 || d.Bound != values.Unbounded || !s.IsInner(d.Base) {
		return false
	}
	var labels []memory.Label
	for _, part := range s.Function.Parts {
		labels = append(labels, memory.LabelsIn(s.tables.references.InnerPointers(), part.Range)...)
	}
	return len(labels) >= fewestThreadedLabels && slices.ContainsFunc(labels, func(l memory.Label) bool { return l.Address == d.Base })
}

// threadingBase returns the label from which all threaded jumps measure, or 0. There is none if the file
// has data that seems to hold distances from it: the assembler has worked those out, and nothing marks them.
func (s *solver) threadingBase() (base uint64) {
	for i := range s.jumps {
		if j := &s.jumps[i]; j.measuresFromLabel() {
			if !s.isThreaded(&j.destination) || base != 0 && base != j.destination.Base {
				return 0
			}
			base = j.destination.Base
		}
	}
	if base != 0 && s.holdsDistances(base) {
		return 0
	}
	return base
}

func (j *jump) measuresFromLabel() bool {
	return j.toLabels && j.table == none && j.destination.Kind == values.Index && j.destination.HasAddress
}

// holdsDistances reports whether the file's data has, close together, distances from a base to several other labels.
// Any code may hold the address of such data, so all of it is searched. One match, or two short ones, are common by chance.
func (s *solver) holdsDistances(base uint64) bool {
	isDistance := map[int64]bool{}
	for _, label := range s.labels {
		isDistance[int64(label.Address-base)] = label.Address != base
	}
	for _, section := range s.image.File.Loaded() {
		if section.Type != abi.SHT_PROGBITS || section.IsCode() || strings.HasPrefix(section.Name, ".eh_frame") {
			continue
		}
		if s.hasCluster(section.Bytes(), 4, 2, isDistance) || s.hasCluster(section.Bytes(), 2, 3, isDistance) {
			return true
		}
	}
	return false
}

// hasCluster reports whether some words of a size are different ones of the wanted numbers, each soon after the one before.
func (s *solver) hasCluster(data []byte, size, enough int, isWanted map[int64]bool) bool {
	const mostBetween = 2 // operands
	var cluster []int64
	for at, last := 0, 0; at+size <= len(data) && len(cluster) < enough; at += size {
		unused := 64 - 8*size
		number := int64(s.image.File.Order.Uint(data[at:at+size])) << unused >> unused
		if !isWanted[number] {
			continue
		} else if at-last > (1+mostBetween)*size {
			cluster = cluster[:0]
		}
		if last = at; !slices.Contains(cluster, number) {
			cluster = append(cluster, number)
		}
	}
	return len(cluster) == enough
}
