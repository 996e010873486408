package ppc64

import "github.com/elfwright/elfwright/core/isa"

const (
	toc = 2
	// count is the count register, which takes the thread pointer's number for analysis.
	count = 13
	// callerSaved is r0, r3 to r12 and the count register.
	callerSaved = 1 | 0x7ff<<3

	// setsTOC is "addis r2,r12,...", with which a function starts: r12 holds its address.
	setsTOC = 0x3c4c
)

// register numbers a register for analysis, where r31 takes the place that r1 leaves.
func register(number uint32) isa.Register {
	switch number & 31 {
	case 1:
		return isa.Stack
	case 13:
		return isa.Unknown
	case 31:
		return 1
	}
	return isa.Register(number & 31)
}

// base is the register at bit 16, in the instructions where r0 there means zero.
func base(w uint32) isa.Register {
	if w>>16&31 == 0 {
		return isa.Zero
	}
	return register(w >> 16)
}

// Effects implements isa.Evaluator. Of the eight condition fields it follows only the first.
func (a Arch) Effects(code []byte, address uint64, e *isa.Effects) {
	in := a.Decode(code, address)
	if e.Reset(); in.Flow == isa.Invalid {
		return
	}
	w := a.Order.Uint32(code)
	first, second, immediate := register(w>>21), register(w>>16), uint64(int16(w))
	switch primary := w >> 26; {
	case in.Flow.IsCall(), primary == 17: // sc
		e.Set(3, isa.Unknown, 0)
		e.Clobbers, e.ChangesFlags = callerSaved, true
	case in.Flow == isa.IndirectJump:
		e.Add(isa.Step{Operation: isa.Transfer, Base: count})
	case primary == 1 && in.Use == isa.Address:
		e.Set(register(a.Order.Uint32(code[4:])>>21), isa.Position, in.Target)
	case primary == 1:
		e.Clobber(register(a.Order.Uint32(code[4:]) >> 21))
	case w>>16 == setsTOC:
		e.Set(toc, isa.Position, address+immediate<<16)
	case primary == 14, primary == 15:
		e.Set(first, base(w), immediate<<(16*(primary&1)))
	case primary == 10 && w>>23&7 == 0:
		e.Add(isa.Step{Operation: isa.Compare, Base: second, Index: isa.Zero, Constant: uint64(uint16(w)), Size: 4 << (w >> 21 & 1)})
	case primary == 10, primary == 11:
		e.ChangesFlags = w>>23&7 == 0
	case primary == 16 && w>>23&5 == 1 && w>>16&31 < 2: // on less or on greater, clear or set
		e.Condition = [4]isa.Condition{isa.AboveOrEqual, isa.BelowOrEqual, isa.Below, isa.Above}[w>>23&2|w>>16&1]
	case primary == 7, primary == 8, primary == 12, primary == 13:
		e.Clobber(first)
		e.ChangesFlags = primary == 13
	case primary == 19:
		e.ChangesFlags = in.Flow == isa.Next
	case primary >= 20 && primary <= 30:
		logical(w, e)
	case primary == 31:
		indexed(w, e)
	case primary >= 32 && primary <= 55, primary == 58, primary == 62:
		displaced(w, e)
	}
}

// logical covers the rotates and the logical operations, which name their result second.
func logical(w uint32, e *isa.Effects) {
	from, to, primary := register(w>>21), register(w>>16), w>>26
	shift, bound := w>>11&31|w<<4&32, w>>6&31|w&32
	e.ChangesFlags = primary == 28 || primary == 29 || w&1 != 0 && (primary < 24 || primary == 30)
	switch kind := w >> 2 & 7; {
	case primary == 24 && uint16(w) == 0:
		e.Set(to, from, 0)
	case primary == 28:
		e.Add(isa.Step{Operation: isa.Mask, Value: to, Base: from, Constant: uint64(uint16(w))})
	case primary == 30 && kind == 0 && shift == 0 && bound == 32:
		e.Extend(to, from, 4, false)
	case primary == 30 && kind == 0 && shift == 0:
		e.Add(isa.Step{Operation: isa.Mask, Value: to, Base: from, Constant: ^uint64(0) >> bound})
	case primary == 30 && (kind == 1 && shift+bound == 63 || kind == 2): // sldi; rldic, which also cuts an index to its width
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: isa.Zero, Index: from, Shift: uint8(shift)})
	default:
		e.Clobber(to)
	}
}

func indexed(w uint32, e *isa.Effects) {
	const loadDouble, loadWord, loadSigned, add, or, extendWord, moveToCount = 21, 23, 341, 266, 444, 986, 0x7c0903a6
	first, second, third := register(w>>21), register(w>>16), register(w>>11)
	e.ChangesFlags = w&1 != 0
	switch operation := w >> 1 & 0x3ff; {
	case w&0xfc1fffff == moveToCount:
		e.Set(count, first, 0)
	case operation == loadDouble:
		e.Add(isa.Step{Operation: isa.Load, Value: first, Base: base(w), Index: third, Size: 8})
	case operation == loadWord, operation == loadSigned:
		e.Add(isa.Step{Operation: isa.Load, Value: first, Base: base(w), Index: third, Size: 4, Signed: operation == loadSigned})
	case operation == add:
		e.Add(isa.Step{Operation: isa.Sum, Value: first, Base: second, Index: third})
	case operation == or && first == third:
		e.Set(second, first, 0)
	case operation == extendWord:
		e.Extend(second, first, 4, true)
	case operation == 0, operation == 32:
		e.ChangesFlags = w>>23&7 == 0
	case operation&31 >= 24, operation == 51, operation == 115, operation == 307: // logic, shifts, and moves from vectors
		e.Clobber(second)
	case operation&31 == 7, operation&30 == 12, operation == 467: // vector loads and stores; mtspr
	default:
		if isAccess := operation&29 == 21; !isAccess || operation&0x80 == 0 { // not a store
			e.Clobber(first)
		}
		if operation&0x3d == 0x35 && second != isa.Stack { // with update
			e.Clobber(second)
		}
	}
}

func displaced(w uint32, e *isa.Effects) {
	primary := w >> 26
	step := isa.Step{Operation: isa.Load, Value: register(w >> 21), Base: base(w), Index: isa.Zero, Constant: uint64(int16(w))}
	updates := primary&1 != 0
	if primary >= 58 {
		step.Constant &^= 3
		step.Size, step.Signed, updates = 8>>(w>>1&1), w&2 != 0, w&1 != 0
	} else if primary < 46 {
		step.Size, step.Signed = [7]uint8{4, 1, 4, 1, 2, 2, 2}[(primary-32)/2], primary&^1 == 42
	}
	if primary == 62 || primary&4 != 0 {
		step.Operation = isa.Store
	}
	// Loading r2 from the stack restores it after a call.
	if step.Size != 0 && (step.Value != toc || step.Base != isa.Stack) {
		e.Add(step)
	}
	if updates {
		e.Set(step.Base, step.Base, step.Constant)
	}
}

// Addresses implements isa.Evaluator. It finds paddi, and the addis and addi that add to the TOC pointer.
func (a Arch) Addresses(code []byte, address uint64, yield func(target uint64)) {
	var upper [32]uint64
	for len(code) >= 4 {
		in, w := a.Decode(code, address), a.Order.Uint32(code)
		to, from, immediate := w>>21&31, w>>16&31, uint64(int16(w))
		switch {
		case in.Use == isa.Address:
			yield(in.Target)
		case w>>16 == setsTOC:
			upper[toc] = address + immediate<<16
		case upper[from] == 0:
		case w>>26 == 15 && from == toc:
			upper[to] = upper[toc] + immediate<<16
		case w>>26 == 14 && to == toc:
			upper[toc] += immediate
		case w>>26 == 14:
			if yield(upper[from] + immediate); from != toc {
				upper[from] = 0
			}
		}
		code, address = code[in.Len:], address+uint64(in.Len)
	}
}
