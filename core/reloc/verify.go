package reloc

import (
	abi "debug/elf"
	"slices"
)

// Outcome classifies a kept relocation against the bytes at its place.
type Outcome uint8

const (
	// Agrees means that the bytes hold the formula's value.
	Agrees Outcome = iota
	// Rewritten means that the linker did something else, known and right.
	Rewritten
	// Displaced means that the bytes are right but for a section symbol that is not at its section's start.
	Displaced
	// Unmerged means that the bytes point to one constant of a merged section, and the addend to another.
	Unmerged
	// Truncated means that the bytes hold the low bits of a value that does not fit, or is misaligned.
	Truncated
	// Disagrees means that nothing explains the bytes.
	Disagrees
	// Unverified means that the value cannot be computed.
	Unverified
)

// Verdict is the result of computing a kept relocation again.
type Verdict struct {
	Outcome Outcome
	// Reason says what the linker did, or why the relocation is unverified.
	Reason string
	// Operand is the address of the GOT slot or PLT entry that was used, or else the formula's own operand.
	Operand uint64
	// Value is the formula's value with that operand. HasValue is false if no such slot or entry exists.
	Value    int64
	HasValue bool
}

// site is a kept relocation under examination.
type site struct {
	*Set
	*Relocation
	// at is the bytes from the place on.
	at      []byte
	verdict Verdict
}

// Verify computes a kept relocation again and compares it with the bytes. The place and the symbol must be valid.
func (s *Set) Verify(r *Relocation) Verdict {
	at := r.Stored()
	switch {
	case r.Type.Operand == Marker:
		return Verdict{}
	case r.Type.Field == nil:
		return Verdict{Outcome: Unverified, Reason: "the type is not computed"}
	case at == nil:
		return Verdict{Outcome: Unverified, Reason: "the file does not hold the bytes"}
	case !r.HasAddend:
		return Verdict{Outcome: Unverified, Reason: "the linker has overwritten the addend"}
	case s.Machine.linker == nil && r.Section.IsCode():
		return Verdict{Outcome: Unverified, Reason: "this machine's linkers change code in ways that are not modelled"}
	}
	value, known := s.pairedValue(r)
	field := r.Type.Field
	mayBeDynamic := r.Type.Origin == Absolute && int(field.Size) == s.File.WordSize && r.Section.IsLoaded()
	if known && !mayBeDynamic && s.holds(field, at, value) && field.Fits(value) && field.Aligned(value) {
		operand, _ := s.operand(r, Shown)
		return Verdict{Operand: operand, Value: value, HasValue: true}
	}
	copied := *r // keeps the common case above free of allocation
	v := &site{Set: s, Relocation: &copied, at: at, verdict: Verdict{Value: value, HasValue: known}}
	v.verdict.Operand, _ = s.operand(r, Shown)
	v.verdict.Outcome, v.verdict.Reason = v.judge()
	return v.verdict
}

// pairedValue is Value, except that either half of an ADD or SET and SUB pair has the value of both.
func (s *Set) pairedValue(r *Relocation) (int64, bool) {
	value, known := s.Value(r, Shown)
	partner, sign := r.Index+1, int64(1)
	if r.Type.Combine == Subtract {
		partner, sign = r.Index-1, -1
	}
	if !s.Machine.pairs || partner < 0 || partner >= r.Table.Len() || r.Table.Entry(partner).Offset != r.Entry.Offset {
		return value, known
	}
	other := r.Table.At(partner)
	if other.Type.Combine != Subtract && r.Type.Combine != Subtract {
		return value, known
	}
	otherValue, otherKnown := s.Value(&other, Shown)
	return sign * (value - otherValue), known && otherKnown
}

// holds reports whether a field already has a value's bits.
func (s *Set) holds(f *Field, at []byte, value int64) bool {
	if f.Span(at) > len(at) {
		return false
	} else if f.Size == 0 {
		return s.Machine.Load(f, at) == value
	}
	word := s.Machine.word(f, at)
	return f.Insert(word, uint64(value)) == word
}

func (v *site) judge() (Outcome, string) {
	if loader, ok := v.DynamicAt(v.Addr()); ok && v.Section.IsLoaded() {
		return v.judgeDynamic(&loader)
	}
	field, value := v.Type.Field, v.verdict.Value
	truncated := v.verdict.HasValue && v.holds(field, v.at, value)
	if truncated && field.Fits(value) && field.Aligned(value) {
		return Agrees, ""
	}
	if v.Type.Operand.IsSlot() && v.matches(v.Type.Formula, field, 0, v.Addend) {
		return Agrees, ""
	}
	if reason := v.rewriting(); reason != "" {
		return Rewritten, reason
	}
	switch {
	case truncated:
		return Truncated, ""
	case v.isDisplaced():
		return Displaced, ""
	case v.isUnmerged():
		return Unmerged, ""
	case v.Machine.linker == nil && (!v.verdict.HasValue || v.Section.IsLoaded() && v.Symbol.IsUndefined()):
		return Unverified, "this machine's GOT and PLT are not modelled"
	}
	return Disagrees, ""
}

// judgeDynamic compares a kept relocation with the dynamic one that the linker made from it.
func (v *site) judgeDynamic(loader *Relocation) (Outcome, string) {
	const reason = "left to the loader, by a dynamic relocation with the same target"
	if loader.HasSymbol && bareName(loader) == bareName(v.Relocation) && loader.Addend == v.Addend {
		return Rewritten, reason
	}
	target, known := loader.Target()
	switch {
	case !known && loader.Type.Operand.IsTLS():
		return Rewritten, reason
	case known && (target == v.File.Word(uint64(v.verdict.Value)) || slices.Contains(v.entriesFor(v.Relocation), target)):
		return Rewritten, reason
	case known && v.inMergedSection() && v.Symbol.Section.Contains(target, 0):
		return Unmerged, ""
	case known && v.hasDisplacedSymbol() && target == v.Symbol.Section.Addr+uint64(v.Addend):
		return Displaced, ""
	}
	return Disagrees, "the dynamic relocation " + loader.Name() + " has another target"
}

// rewriting returns the known change by the linker that explains the bytes, or "".
func (v *site) rewriting() string {
	if !v.Section.IsLoaded() {
		// Tombstones: bfd and gold write 0 or 1, lld also -1 and -2.
		if stored := v.Machine.Load(v.Type.Field, v.at); -2 <= stored && stored <= 1 || stored == 1<<32-1 || stored == 1<<32-2 {
			return "replaced by a tombstone, since the code was discarded or folded"
		}
		return ""
	}
	habits := v.Machine.linker
	if habits == nil {
		return ""
	}
	if v.Type.Operand.IsTLS() && len(v.slotsFor(v.Relocation, v.Type.Operand)) == 0 {
		// Each linker has its own idea of these symbols' values.
		if name := bareName(v.Relocation); name == "_TLS_MODULE_BASE_" {
			return toLocalExec
		} else if v.Symbol.IsUndefined() && !v.File.Dynamic().Has(abi.DT_NEEDED) {
			return weakUndefined
		}
	}
	if operand := v.Type.Operand; operand == Symbol || operand == Procedure {
		if v.matches(of(Procedure, v.Type.Origin), v.Type.Field, 0, v.Addend) {
			return throughPLT
		}
		if operand == Procedure && v.Type.Origin == FromPlace && v.reachesByVeneer() {
			return "goes through a veneer"
		}
		if operand == Procedure && v.Type.Origin == FromPlace && v.callsAbsentFunction() {
			return weakUndefined
		}
	}
	return habits.relaxation(v)
}

// operands lists the values that a linker may have used for an operand of this symbol.
func (v *site) operands(operand Operand) []uint64 {
	if operand.IsSlot() {
		slots := v.slotsFor(v.Relocation, operand)
		if operand == AddressSlot && v.Symbol.Type() == abi.STT_GNU_IFUNC {
			// An IFUNC's address is that of its PLT entry.
			for _, entry := range v.entriesFor(v.Relocation) {
				slots = slices.Concat(slots, v.linkage().slots[slotValue{operand: AddressSlot, value: entry}])
			}
		}
		return slots
	}
	asked := *v.Relocation
	asked.Type = &Type{Formula: of(operand, Absolute)}
	value, known := v.operand(&asked, Shown)
	switch {
	case !known:
		return nil
	case operand == Procedure:
		return append(v.entriesFor(v.Relocation), value)
	}
	return []uint64{value}
}

// matches reports whether a field, shift bytes from the place, holds the value of a formula for this symbol.
func (v *site) matches(formula Formula, field *Field, shift int, addend int64) bool {
	at := v.near(shift)
	return at != nil && v.matchesIn(at, formula, field, shift, addend)
}

func (v *site) matchesIn(at []byte, formula Formula, field *Field, shift int, addend int64) bool {
	asked := *v.Relocation
	asked.Type, asked.Offset = &Type{Formula: formula, Field: field}, v.Offset+uint64(shift)
	origin, known := v.origin(&asked, Shown)
	for _, operand := range v.operands(formula.Operand) {
		value := v.measure(asked.Type, operand, addend, origin)
		found := known && v.holds(field, at, value) && field.Fits(value)
		isOwn := field == v.Type.Field && shift == 0 &&
			(formula == v.Type.Formula || formula.Operand == Procedure && v.Type.Operand == Symbol)
		if isOwn && (found || !v.verdict.HasValue) {
			v.verdict.Operand, v.verdict.Value, v.verdict.HasValue = operand, value, known
		}
		if found {
			return true
		}
	}
	return false
}

// near returns the section's bytes, starting at some distance from the place, or nil.
func (v *site) near(shift int) []byte {
	if data, offset := v.Section.Bytes(), v.Offset+uint64(shift); offset < uint64(len(data)) {
		return data[offset:]
	}
	return nil
}

// destination is where the branch at the place leads.
func (v *site) destination() uint64 {
	return v.Addr() + uint64(v.Machine.Load(v.Type.Field, v.at)+v.Displacement()-v.Addend)
}

// callsAbsentFunction recognises a call that never runs, since nothing can define its weak symbol.
// In a static PIE, GNU ld leads it to a PLT entry that reads one byte past its slot.
func (v *site) callsAbsentFunction() bool {
	if !v.Symbol.IsUndefined() || v.Symbol.Binding() != abi.STB_WEAK {
		return false
	}
	exit, ok := v.Machine.linker.followStub(v.Set, v.destination())
	return ok && exit.indirect && slices.Contains(v.slotsFor(v.Relocation, AddressSlot), exit.addr&^1)
}

// maxVeneers allows for an island, a long veneer, and a landing pad before the target.
const maxVeneers = 4

func (v *site) reachesByVeneer() bool {
	addr := v.destination()
	targets := v.operands(Procedure)
	for range maxVeneers {
		exit, ok := v.Machine.linker.followStub(v.Set, addr)
		if !ok || exit.indirect {
			return false
		}
		if addr = exit.addr; slices.Contains(targets, addr-uint64(v.Displacement())) {
			return true
		}
	}
	return false
}

func (v *site) hasDisplacedSymbol() bool {
	return v.Symbol.Type() == abi.STT_SECTION && v.Symbol.Section != nil && v.Symbol.Value != v.Symbol.Section.Base
}

func (v *site) isDisplaced() bool {
	if !v.hasDisplacedSymbol() {
		return false
	}
	mended := *v.Relocation
	mended.Symbol.Value = v.Symbol.Section.Base
	return v.Verify(&mended).Outcome <= Rewritten
}

// inMergedSection reports whether the symbol is that of a section whose constants mold has merged.
func (v *site) inMergedSection() bool {
	return v.Symbol.Type() == abi.STT_SECTION && v.Symbol.Section != nil && v.Symbol.Section.Flags&abi.SHF_MERGE != 0 &&
		v.layout().madeByMold
}

func (v *site) isUnmerged() bool {
	if !v.inMergedSection() || !v.verdict.HasValue {
		return false
	}
	field := v.Type.Field
	shift := v.Machine.Load(field, v.at) - field.Extract(field.Insert(0, uint64(v.verdict.Value)))
	return field.Parts != nil || uint64(v.Displacement()+shift) < v.Symbol.Section.Size()
}

// followsTLSAccess reports whether the relocation is the call to __tls_get_addr in a dynamic TLS sequence.
func (v *site) followsTLSAccess() bool {
	if v.Index == 0 || bareName(v.Relocation) != "__tls_get_addr" {
		return false
	}
	access := v.Table.At(v.Index - 1)
	return (access.Type.Operand == IndexSlot || access.Type.Operand == ModuleSlot) && v.Verify(&access).Outcome == Rewritten
}

// What linkers do on any machine.
const (
	throughPLT    = "goes through the PLT"
	weakUndefined = "the weak symbol is undefined, so the reference was made harmless"
	toLocalExec   = "relaxed to local exec: the code holds the offset from the thread pointer"
	toInitialExec = "relaxed to initial exec: the code loads the offset from the thread pointer from the GOT"
	callRemoved   = "the call to __tls_get_addr was relaxed away"
)
