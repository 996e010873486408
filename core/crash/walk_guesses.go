package crash

// This file finds a caller where there is no call-frame information. Each frame that it finds is marked.

// followLastCall takes a stopped function to have saved nothing yet, so that its return address is where the call left it.
// That holds after a jump to memory without code, in a PLT entry, and in most leaf functions.
func (a *activation) followLastCall(caller *activation) bool {
	sp, hasSP := a.registers.Get(a.machine.SP)
	address, ok := a.registers.Get(a.machine.Link)
	if !a.machine.HasLink() {
		word, err := a.word(sp)
		address, ok, sp = word, err == nil, sp+a.wordSize()
	}
	if address &^= a.core.SignatureBits; !ok || !hasSP || !a.isReturnAddress(address) || a.mayBeOwnCall(address) {
		return false
	}
	// Code that has run may have pushed a frame, and changed registers. Then only the frame pointer is worth keeping.
	if hasRun := a.isExecutable(a.Address); !hasRun {
		a.keepPreserved(caller)
	} else if fp, ok := a.registers.Get(a.machine.FP); ok && a.recordedReturn() != address {
		caller.registers.Set(a.machine.FP, fp)
	} else if ok {
		return false
	}
	caller.registers.Set(a.machine.SP, sp)
	a.returnTo(caller, address, FromLastCall)
	return true
}

// mayBeOwnCall reports whether a return address may be left over from a call that the stopped function itself made.
func (a *activation) mayBeOwnCall(address uint64) bool {
	if !a.isExecutable(a.Address) || a.moduleAt(address) != a.Module {
		return false
	} else if !a.IsPlaced {
		return true
	}
	other, _ := a.Module.File.SymbolAt(address&^a.machine.ModeBits - a.Module.bias - 1)
	return other == "" || other == a.symbol()
}

// isReturnAddress is true of an address in code, unless the code shows that no call precedes it.
func (a *activation) isReturnAddress(address uint64) bool {
	address &^= a.machine.ModeBits
	if address == 0 || !a.isExecutable(address-1) {
		return false
	}
	m := a.moduleAt(address - 1)
	if m == nil || !m.hasCode() || trampolineAt(a.machine, a.read(address, longestInstruction)) != nil {
		return true
	}
	_, follows := callBefore(m.File, address-m.bias)
	return follows
}

// record returns the address of a word of the frame record.
func (a *activation) record(index int64) uint64 {
	fp, _ := a.registers.Get(a.machine.FP)
	return fp + uint64(index)*a.wordSize()
}

// recordedReturn returns the return address in the frame record, or 0 if the frame pointer leads to none.
func (a *activation) recordedReturn() uint64 {
	fp, ok := a.registers.Get(a.machine.FP)
	sp, _ := a.registers.Get(a.machine.SP)
	if !ok || a.machine.Record == nil || fp < sp || fp%a.wordSize() != 0 {
		return 0
	}
	address, _ := a.word(a.record(a.machine.Record.ReturnAddress))
	return address &^ a.core.SignatureBits
}

// followFramePointer takes the frame pointer to be one. If the function keeps none, it leads past the caller, or nowhere.
func (a *activation) followFramePointer(caller *activation) bool {
	address, record := a.recordedReturn(), a.machine.Record
	if !a.isReturnAddress(address) {
		return false
	}
	saved, err := a.word(a.record(record.FramePointer))
	if err != nil {
		return false
	}
	if !record.Floats {
		caller.registers.Set(a.machine.SP, a.record(record.StackPointer))
	}
	// Without a stack pointer to compare it with, a record that does not lie above the last one could start a ring.
	if !record.Floats || saved > a.record(0) {
		caller.registers.Set(a.machine.FP, saved)
	}
	a.returnTo(caller, address, FromFramePointer)
	return true
}
