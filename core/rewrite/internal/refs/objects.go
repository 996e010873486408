package refs

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// takenAddresses are the addresses, other than those of functions, that code forms or data holds.
// A program has to take the address of a table in order to read it, so they divide its data into objects.
type takenAddresses struct {
	addresses []uint64
	// dispatchers has, for each address, the function that forms it if that has an indirect jump, and otherwise noDispatcher.
	dispatchers []uint32
}

const noDispatcher = ^uint32(0)

func (t *takenAddresses) add(address uint64, dispatcher uint32) {
	t.addresses, t.dispatchers = append(t.addresses, address), append(t.dispatchers, dispatcher)
}

func (t *takenAddresses) sort() { radix.Sort(t.addresses, t.dispatchers) }

// has reports whether an address is taken. The list must be sorted.
func (t *takenAddresses) has(address uint64) bool {
	_, ok := slices.BinarySearch(t.addresses, address)
	return ok
}

// object is data from one taken address up to the next.
type object struct {
	flow.Range
	section *elf.Section
	// dispatchers are those of its address.
	dispatchers []uint32
}

// holdsOwnData reports whether a section holds what the program itself reads, as opposed to the tables of the loader and the unwinder.
func holdsOwnData(s *elf.Section) bool {
	isForTools := isUnwindTable(s) || s.Name == ".interp" || s.Name == ".note.ABI-tag" || strings.HasPrefix(s.Name, ".note.gnu")
	return (s.Type == abi.SHT_PROGBITS || s.Type == abi.SHT_NOTE) && !isForTools && !strings.HasPrefix(s.Name, ".got")
}

// eachObject yields the objects that start in a range of a section. In a section of code,
// those are the taken addresses that are not the labels of a computed goto or the bases of a jump table.
func (t *takenAddresses) eachObject(in *input.File, s *elf.Section, within flow.Range, yield func(object)) {
	first, _ := slices.BinarySearch(t.addresses, within.Start)
	if within.Start == s.Addr && !s.IsCode() && (first == len(t.addresses) || t.addresses[first] != s.Addr) {
		yield(object{flow.Range{Start: s.Addr, End: t.limit(first, s)}, s, nil})
	}
	for next := first; first < len(t.addresses) && t.addresses[first] < within.End; first = next {
		for next < len(t.addresses) && t.addresses[next] == t.addresses[first] {
			next++
		}
		o := object{flow.Range{Start: t.addresses[first], End: t.limit(next, s)}, s, t.dispatchers[first:next]}
		if s.IsCode() {
			f, _ := in.Code.At(o.Start)
			mayBeLabel := o.Start%wordSize != 0 || f != nil && slices.Contains(o.dispatchers, uint32(f.Index))
			if f != nil && mayBeLabel && !in.IsData(o.Start) {
				continue
			}
			o.End = min(o.End, nextKnownPart(in, o.Start+1, o.End))
		}
		yield(o)
	}
}

// limit returns where an object ends, given the index of the next taken address.
func (t *takenAddresses) limit(next int, s *elf.Section) uint64 {
	if next < len(t.addresses) {
		return min(t.addresses[next], s.End())
	}
	return s.End()
}

// nextKnownPart returns the start of the first part from an address on that a symbol's size or an FDE describes, or else a limit.
func nextKnownPart(in *input.File, address, limit uint64) uint64 {
	for address = in.NextPart(address); address < limit; address = in.NextPart(address + 1) {
		if _, part := in.Code.At(address); part != nil && !part.Measured {
			break
		}
	}
	return address
}

// sectionRun is a part of a section that makes one job.
type sectionRun struct {
	flow.Range
	section *elf.Section
}

// sectionRuns cuts the loaded sections that pass a test into runs.
func sectionRuns(in *input.File, picks func(*elf.Section) bool) (runs []sectionRun) {
	const bytesPerJob = 1 << 18
	for _, s := range in.ELF.Loaded() {
		if !picks(s) {
			continue
		}
		for at, end := s.Addr, s.Addr+uint64(len(s.Bytes())); at < end; at += bytesPerJob {
			runs = append(runs, sectionRun{flow.Range{Start: at, End: min(at+bytesPerJob, end)}, s})
		}
	}
	return runs
}
