package unwindrules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/unwind"
)

// exceptionState is scratch space for exception tables.
type exceptionState struct {
	lsda    unwind.LSDA
	filters []int64
	types   []uint64
	// seen holds the current table's actions and filters that have been checked: call sites share them.
	seenActions map[uint64]bool
	seenFilters map[int64]bool
	// foreignRoutine is the result of foreignPersonality for lastCIE.
	lastCIE        *unwind.CIE
	foreignRoutine string
}

// resolvedLater reports whether a linker or the loader will fill in an encoded pointer, so that its bytes prove nothing.
func (k *checker) resolvedLater(pointer unwind.Pointer) bool {
	if k.file.IsObject() {
		return true
	}
	_, dynamic := k.p.Relocations().DynamicAt(pointer.Slot)
	return dynamic
}

func (k *checker) isLoaded(address uint64) bool { return k.file.LoadSegment(address, 1) != nil }

func (k *checker) checkPersonality(t *unwind.Table, cie *unwind.CIE) {
	routine, where := cie.Personality, fmt.Sprintf("%s+%#x", t.Name, cie.Offset)
	switch {
	case routine.Address == 0:
	case routine.Indirect && !k.isLoaded(routine.Address) && !k.resolvedLater(routine):
		k.Addf(badPersonality, "", where, "the pointer to its personality routine is at %#x, where nothing is loaded", routine.Address)
	case !routine.Indirect && !k.isCode(routine.Address, routine.Address+1) && !k.isDescriptor(routine.Address) &&
		!k.resolvedLater(routine):
		k.Addf(badPersonality, "", where, "its personality routine is at %#x, which is not code", routine.Address)
	}
}

// isDescriptor reports whether an address is that of a function in the first 64-bit Power ABI.
func (k *checker) isDescriptor(address uint64) bool {
	s := k.file.SectionAt(address)
	return s != nil && s.Name == ".opd"
}

// gccPersonalities are parts of the names of the routines that read gcc's format: for C, C++, Objective-C, Ada, Go, D, Rust and Swift.
const gccPersonalities = "__gcc_ __gxx_ objc_ __gnat_ __gccgo_ __gdc_ __dmd_ _d_eh_ rust_eh_ swift_"

// foreignPersonality returns the name of a routine that may have a format of its own, or "". One without a symbol is taken to be gcc's.
func (k *checker) foreignPersonality(cie *unwind.CIE) string {
	if cie == k.lastCIE {
		return k.foreignRoutine
	}
	name := k.p.NamePointer(cie.Personality)
	isKnown := slices.ContainsFunc(strings.Fields(gccPersonalities), func(part string) bool { return strings.Contains(name, part) })
	if isUnnamed := strings.Contains(name, "0x"); isKnown || isUnnamed {
		name = ""
	}
	k.lastCIE, k.foreignRoutine = cie, name
	return name
}

func (k *checker) checkLSDA(f *unwind.FDE) {
	if f.LSDA == 0 {
		return
	}
	if f.CIE.PersonalityEncoding == unwind.Omitted {
		k.at(foreignLSDA, "", f, f.Start, func() string {
			return fmt.Sprintf("it has an LSDA at %v, and its CIE has no personality routine", k.file.Address(f.LSDA))
		})
		return
	}
	if routine := k.foreignPersonality(f.CIE); routine != "" {
		k.at(unknownExtension, "personality", f, f.Start, func() string {
			return fmt.Sprintf("its LSDA is for the personality routine %s, whose format is not known", routine)
		})
		return
	}
	l := &k.lsda
	if err := l.Read(f); err != nil {
		k.at(damagedLSDA, "call sites", f, f.Start, err.Error)
		return
	}
	if k.seenActions == nil {
		k.seenActions, k.seenFilters = map[uint64]bool{}, map[int64]bool{}
	}
	clear(k.seenActions)
	clear(k.seenFilters)
	if l.PadBaseEncoding != unwind.Omitted && l.PadBase == 0 && !k.resolvedLater(unwind.Pointer{Slot: l.PadBaseSlot}) {
		k.at(zeroPadBase, "", f, f.Start, func() string { return fmt.Sprintf("its LSDA, at %v, gives the base 0", k.file.Address(f.LSDA)) })
	}
	previous := f.Start
	for i, site := range l.CallSites {
		k.checkCallSite(f, i, previous)
		previous = site.End
		if site.LandingPad != 0 {
			k.checkLandingPad(f, i)
			k.checkActions(f, site)
		}
	}
}

func (k *checker) checkCallSite(f *unwind.FDE, i int, previous uint64) {
	switch site := k.lsda.CallSites[i]; {
	case site.Start < f.Start || site.End > f.End || site.End < site.Start:
		k.at(badCallSite, "outside", f, f.Start, func() string {
			return fmt.Sprintf("call site %d covers +%#x to +%#x, but the FDE ends at +%#x", i, site.Start-f.Start, site.End-f.Start,
				f.End-f.Start)
		})
	case site.Start < previous && previous <= f.End:
		k.at(badCallSite, "order", f, site.Start, func() string {
			return fmt.Sprintf("call site %d starts at +%#x, but the one before it ends at +%#x", i, site.Start-f.Start, previous-f.Start)
		})
	}
}

func (k *checker) checkLandingPad(f *unwind.FDE, i int) {
	site := k.lsda.CallSites[i]
	switch pad := site.LandingPad; {
	case pad >= f.Start && pad < f.End:
	case k.lsda.PadBaseEncoding == unwind.Omitted:
		k.at(badLandingPad, "outside the FDE", f, site.Start, func() string {
			return fmt.Sprintf("call site %d lands at +%#x, but the FDE ends at +%#x", i, pad-f.Start, f.End-f.Start)
		})
	case f.Table().Find(pad) == nil:
		k.at(badLandingPad, "outside every FDE", f, site.Start, func() string {
			return fmt.Sprintf("call site %d lands at %v, which no FDE covers", i, k.file.Address(pad))
		})
	}
}

func (k *checker) checkActions(f *unwind.FDE, site unwind.CallSite) {
	if site.Action == 0 || k.seenActions[site.Action] {
		return
	}
	k.seenActions[site.Action] = true
	var err error
	k.filters, err = k.lsda.Filters(k.filters[:0], site.Action)
	for _, filter := range k.filters {
		if err == nil && filter != 0 && !k.seenFilters[filter] {
			k.seenFilters[filter] = true
			err = k.checkTypes(filter)
		}
	}
	if err != nil {
		k.at(damagedLSDA, "actions", f, site.Start, err.Error)
	}
}

func (k *checker) checkTypes(filter int64) (err error) {
	if k.types, err = k.lsda.Types(k.types[:0], filter); err != nil {
		return err
	}
	for _, index := range k.types {
		pointer, err := k.lsda.Type(index)
		if err != nil {
			return err
		} else if pointer.Address != 0 && !k.isLoaded(pointer.Address) && !k.resolvedLater(pointer) {
			return fmt.Errorf("type %d of its LSDA is at %#x, where nothing is loaded", index, pointer.Address)
		}
	}
	return nil
}
