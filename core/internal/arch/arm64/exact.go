package arm64

import "github.com/elfwright/elfwright/core/isa"

// Convention implements isa.Matcher.
func (Arch) Convention() isa.Convention {
	return isa.Convention{StackColumn: 31, Link: 30, Results: 1<<0 | 1<<1}
}

// Needs implements isa.Matcher. It knows the flags and the registers of veneers, and takes any field that could name one for a read of it.
func (Arch) Needs(code []byte, r isa.Register) isa.Need {
	w := wordAt(code)
	names := func(position uint8) bool { return w.pointer(position) == r }
	var reads, writes bool
	switch {
	case r == isa.StatusFlags:
		reads, writes = w.readsFlags(), w.setsFlags()
	case r != 16 && r != 17:
		reads = true
	case w&0x7c000000 == 0x14000000, w>>24 == 0x54, w&0xfffffe1f == 0xd503201f, w&0xffffff1f == 0xd503241f: // B, BL, B.cond, NOP, BTI
	case w&0x7c000000 == 0x34000000: // CBZ, TBZ
		reads = names(0)
	case w&0x1f000000 == 0x10000000, w&0x3f800000 == 0x12800000: // ADR, ADRP, MOVN, MOVZ
		writes = names(0)
	case w&0x1f000000 == 0x11000000, w&0x1f800000 == 0x12000000, w&0x3fc00000 == 0x39400000: // immediates, LDR
		reads, writes = names(5), names(0)
	case w&0x3b000000 == 0x39000000:
		reads = names(0) || names(5)
	case w&0x3a000000 == 0x28000000: // pairs
		reads = names(0) || names(5) || names(10)
	case w&0x1e000000 == 0x0a000000: // logic, ADD and SUB on registers
		reads, writes = names(5) || names(16), names(0)
	default:
		isException, isLikePACIA1716 := w>>24 == 0xd4, w>>12 == 0xd5032 && w.field(8, 4) == 1
		reads = isException || isLikePACIA1716 || names(0) || names(5) || names(10) || names(16)
	}
	if reads {
		return isa.Reads
	} else if writes {
		return isa.Overwrites
	}
	return isa.Ignores
}

func (w word) readsFlags() bool {
	switch {
	case w&0x1f000000 == 0x1a000000: // ADC, CCMP, CSEL; not the operations on one or two registers
		return w.field(22, 2) != 3
	case w&0x5f200000 == 0x1e200000: // FCCMP, FCSEL
		return w.bit(10)
	}
	return w>>24 == 0x54 || w&^31 == 0xd53b4200 || w&0xffffff9f == 0xd500401f || // B.cond, MRS from NZCV, CFINV and its kin
		w&0xff20fc00 == 0x25202000 || w&0x3b200c00 == 0x19000400 // CTERM; the steps of CPY and SET
}

// setsFlags is true of ADDS, SUBS, ANDS and FCMP.
func (w word) setsFlags() bool {
	return w&0x3f800000 == 0x31000000 || w&0x3f000000 == 0x2b000000 || w&0x7f800000 == 0x72000000 || w&0x7f000000 == 0x6a000000 ||
		w&0xff20fc07 == 0x1e202000
}

// Exactly implements isa.Matcher, for integer arithmetic, loads and stores.
func (a Arch) Exactly(code []byte, address uint64, e *isa.Effects) isa.Exactness {
	w := wordAt(code)
	e.Reset()
	store := isa.Step{Operation: isa.Store, Value: isa.Unknown, Base: w.pointer(5), Index: isa.Zero, Size: 1 << w.field(30, 2)}
	switch {
	case w&0xffe0001f == 0xd4000001: // SVC
		return isa.EntersKernel
	case a.Decode(code, address).Flow == isa.Branch:
	case w&^31 == 0xd53b4200: // MRS from NZCV
		e.Set(w.register(0), isa.StatusFlags, 0)
	case w&^31 == 0xd51b4200:
		e.Set(isa.StatusFlags, w.register(0), 0)
	case w&0xffe0fc00 == 0xaa000000 && w.field(5, 5) == w.field(16, 5): // ORR of a register with itself
		e.Set(w.register(0), w.register(5), 0)
	case w&0x3fe00000 == 0x08400000: // LDXR
		e.Clobber(w.register(0))
	case w&0x3fe00000 == 0x08000000: // STXR
		e.Add(store)
		e.Clobber(w.register(16))
	case w&0x3f20fc00 == 0x38200000: // LDADD
		e.Add(store)
		e.Clobber(w.register(0))
	case w&0x1c000000 == 0x10000000, w&0x1e000000 == 0x0a000000, // arithmetic on immediates and on registers
		w&0x3f000000 == 0x39000000, w&0x3f200000 == 0x38000000, w&0xfe000000 == 0xa8000000: // single loads and stores, and pairs
		a.Effects(code, address, e)
	default:
		return isa.Inexact
	}
	return isa.Exact
}
