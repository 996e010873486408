package relo

import (
	"errors"
	"fmt"
	"math"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/work"
)

// Status says what the loader does with a relocation.
type Status uint8

// The statuses.
const (
	// Resolved gives the instruction a value.
	Resolved Status = iota
	// Absent gives it 0, which is the answer about something that the kernel lacks.
	Absent
	// Poisoned makes the instruction invalid. The verifier refuses the program unless the instruction cannot run.
	Poisoned
	// Refused stops the loader, whether or not the instruction can run.
	Refused
)

// Outcome is the result of one relocation on one kernel. Reason is empty if it is Resolved.
type Outcome struct {
	Status Status
	Value  uint64
	Reason string
}

// Site is what matters of the instruction that a relocation patches.
type Site struct {
	// Value is the constant that it holds.
	Value uint64
	// MemorySize is the width of a load or a store, whose constant is its offset. It is 0 for any other instruction.
	MemorySize uint64
}

// Check reports why the loader would refuse an instruction for an access, on any kernel.
func (a *Access) Check(site Site) error {
	v, err := a.evaluate()
	switch {
	case err != nil:
		return err
	case a.table.Name(a.root) == "" && a.Kind != LocalTypeID:
		return errors.New("the type is anonymous, so it cannot be looked up in a kernel")
	// Compilers differ on whether they extend the sign of a 32-bit enumerator.
	case v.isExact && site.Value != v.number && (a.Kind != EnumeratorValue || uint32(site.Value) != uint32(v.number)):
		return fmt.Errorf("the instruction has the value %d, but the object's own BTF gives %d", int64(site.Value), int64(v.number))
	}
	return nil
}

// Resolver resolves the relocations of one object, which must come in the order of .BTF.ext. It is for one thread.
type Resolver struct {
	kernel *Kernel
	meter  *work.Meter
	// candidates has, for each of the object's types, those of the kernel that every access so far has fitted.
	candidates map[btf.ID][]Found
}

// NewResolver starts on an object.
func NewResolver(k *Kernel, meter *work.Meter) *Resolver {
	return &Resolver{k, meter, map[btf.ID][]Found{}}
}

// Resolve finds an access in the kernel.
func (r *Resolver) Resolve(a *Access, site Site) Outcome {
	if a.Kind == LocalTypeID {
		return Outcome{Value: uint64(a.root)}
	}
	candidates, known := r.candidates[a.root]
	if !known {
		candidates = r.kernel.candidates(a.table, a.root)
	}
	var fitting []Found
	var first *Access
	var result value
	reason := "the kernel has no " + EssentialName(describe(a.table, a.root))
	for _, candidate := range candidates {
		m := matcher{local: a.table, target: candidate.Table, meter: r.meter}
		found, mismatch := m.find(a, candidate.ID)
		if m.err != nil {
			return Outcome{Status: Refused, Reason: m.err.Error()}
		} else if found == nil {
			reason = mismatch
			continue
		}
		v, err := found.evaluate()
		if err != nil {
			return Outcome{Status: Refused, Reason: err.Error()}
		} else if first == nil {
			first, result = found, v
		} else if found.bit != first.bit || v.number != result.number {
			return Outcome{Status: Refused, Reason: fmt.Sprintf("the kernel has several types of that name, and [%d] and [%d] disagree",
				first.root, found.root)}
		}
		fitting = append(fitting, candidate)
	}
	if r.candidates[a.root] = candidates; first != nil {
		r.candidates[a.root] = fitting
		return a.patch(site, result)
	} else if a.Kind.isTest() || a.Kind == TypeSize || a.Kind == TargetTypeID {
		return Outcome{Status: Absent, Reason: reason}
	}
	return Outcome{Status: Poisoned, Reason: reason}
}

// patch applies the limits of a load or a store. The loader changes its width to suit the field, if no sign can be lost.
func (a *Access) patch(site Site, target value) Outcome {
	local, _ := a.evaluate()
	isResized := site.MemorySize != 0 && local.size != target.size
	sizes := fmt.Sprintf("the field has %d bytes in the object and %d in the kernel", local.size, target.size)
	switch {
	case site.MemorySize != 0 && target.number > math.MaxInt16:
		return Outcome{Refused, target.number,
			fmt.Sprintf("the offset is %d, and the largest that a load or a store can encode is %d", target.number, math.MaxInt16)}
	case isResized && !mayResize(local.typ, target.typ):
		return Outcome{Poisoned, target.number, sizes + ", and only pointers and unsigned integers can be resized"}
	case isResized && (site.MemorySize != local.size || target.size > 8 || target.size&(target.size-1) != 0):
		return Outcome{Refused, target.number, sizes + ", and the instruction cannot be changed to match"}
	}
	return Outcome{Value: target.number}
}

func mayResize(local, target btf.Type) bool {
	if local == nil || target == nil || local.Kind() != target.Kind() { // a bit-field has no type here
		return false
	}
	return local.Kind() == btf.Pointer || local.Kind() == btf.Int && !local.IsSigned() && !target.IsSigned()
}
