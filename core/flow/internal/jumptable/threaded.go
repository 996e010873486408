package jumptable

import (
	"bytes"
	abi "debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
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

// holdsDistances reports whether the file may hold the distance from a base to another label. Only the function can name its labels,
// so one match is enough among its own constants. Elsewhere chance matches are common, and several must lie close together.
func (s *solver) holdsDistances(base uint64) bool {
	isDistance := map[int64]bool{}
	for _, label := range s.labels {
		isDistance[int64(label.Address-base)] = label.Address != base
	}
	if s.hasImmediate(isDistance) || s.namesData(isDistance) {
		return true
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

// hasImmediate reports whether either half of an instruction's constant is a wanted number. An assembler
// chooses an encoding before it knows a distance, so it gives that 32 bits.
func (s *solver) hasImmediate(isWanted map[int64]bool) bool {
	const shortestWithWord = 5
	matcher, ok := s.image.Arch.(isa.Matcher)
	return !ok || slices.ContainsFunc(s.Instructions, func(in isa.Located) bool {
		if in.Len < shortestWithWord || in.Flow != isa.Next {
			return false
		}
		code := s.image.Bytes(memory.Between(in.Address, in.End()))
		constant := matcher.Numbers(code)[1]
		isWide := bytes.HasSuffix(code, binary.LittleEndian.AppendUint32(nil, uint32(constant))) || constant>>32 != 0
		return isWide && (isWanted[int64(int32(constant))] || isWanted[int64(constant)>>32])
	})
}

// namesData reports whether the data at an address that the function forms or reads has a wanted number.
// Where addresses are formed from pages, one may be the anchor of many objects, so the answer has to be yes.
func (s *solver) namesData(isWanted map[int64]bool) bool {
	var named []uint64
	for i := range s.Instructions {
		if in := &s.Instructions[i]; in.Use == isa.Address || in.Use == isa.Memory {
			named = append(named, in.Target)
		} else if in.Use == isa.Page {
			return true
		}
	}
	slices.Sort(named)
	starts := s.tables.references.Addressed()
	return slices.ContainsFunc(slices.Compact(named), func(address uint64) bool {
		section := s.image.File.SectionAt(address)
		if section == nil || section.IsCode() || section.Type != abi.SHT_PROGBITS || s.Holds(s.image.PointerAt(address).Address) {
			return false
		}
		data := section.Bytes()[min(address-section.Addr, uint64(len(section.Bytes()))):]
		if next, _ := slices.BinarySearch(starts, address+1); next < len(starts) {
			data = data[:min(starts[next]-address, uint64(len(data)))]
		}
		const shortestText = 4
		isNoText := func(r rune) bool { return (r < ' ' || r > '~') && r != '\n' }
		if length := bytes.IndexFunc(data, isNoText); length >= shortestText && data[length] == 0 {
			return false
		}
		return slices.ContainsFunc([]int{4, 2, 1}, func(size int) bool { return s.hasCluster(data, size, 1, isWanted) })
	})
}

// hasCluster reports whether some words of a size are different ones of the wanted numbers, each soon after the one before.
func (s *solver) hasCluster(data []byte, size, enough int, isWanted map[int64]bool) bool {
	const mostBetween = 2 // operands
	var cluster []int64
	for at, last := 0, 0; at+size <= len(data) && len(cluster) < enough; at += size {
		number := cursor.SignExtend(s.image.File.Order.Uint(data[at:at+size]), 8*size)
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
