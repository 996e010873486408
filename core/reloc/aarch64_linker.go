package reloc

import (
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// The TLS block follows two reserved words at the thread pointer.
func aarch64Linker() *linkerBehaviour {
	return &linkerBehaviour{
		gotSections: []string{".got"},
		threadPointer: func(tls *elf.Segment, wordSize uint64) uint64 {
			return (tls.Addr - 2*wordSize) &^ (max(tls.Align, 1) - 1)
		},
		stubAlign:  4,
		followStub: aarch64FollowStub,
		relaxation: aarch64Relaxation,
	}
}

// a64 is an instruction word.
type a64 uint32

func a64At(code []byte) a64 {
	if len(code) < 4 {
		return 0
	}
	return a64(cursor.LittleEndian.U32(code))
}

func (w a64) isNOP() bool           { return w == 0xd503201f }
func (w a64) isHint() bool          { return w&0xfffff01f == 0xd503201f }
func (w a64) isADR() bool           { return w&0x9f000000 == 0x10000000 }
func (w a64) isADRP() bool          { return w&0x9f000000 == 0x90000000 }
func (w a64) isAddImmediate() bool  { return w&0x7fc00000 == 0x11000000 }
func (w a64) isAddRegister() bool   { return w&0xffe0fc00 == 0x8b000000 }
func (w a64) isLoad() bool          { return w&0xbfc00000 == 0xb9400000 }
func (w a64) isLoadLiteral() bool   { return w&0xbf000000 == 0x18000000 }
func (w a64) isMove() bool          { return w&0x5f800000 == 0x52800000 } // MOVZ or MOVK
func (w a64) isB() bool             { return w&0xfc000000 == 0x14000000 }
func (w a64) isBR() bool            { return w&0xfffffc1f == 0xd61f0000 }
func (w a64) isThreadPointer() bool { return w&^31 == 0xd53bd040 }
func (w a64) moveGroup() uint8      { return uint8(w >> 21 & 3) }
func (w a64) imm12() uint64         { return uint64(w >> 10 & 0xfff) }

func (w a64) target(pc uint64, f *Field) uint64 { return pc + uint64(f.Extract(uint64(w))) }

// aarch64FollowStub runs the few instructions from which linkers build stubs.
func aarch64FollowStub(s *Set, pc uint64) (stubExit, bool) {
	const longestStub = 7
	var registers [32]stubExit
	var written uint32
	for range longestStub {
		w := a64At(s.File.Memory(pc))
		to, from := &registers[w&31], registers[w>>5&31]
		switch readsUnwritten := written>>(w>>5&31)&1 == 0; {
		case w.isHint():
		case w.isB():
			return stubExit{addr: w.target(pc, imm26)}, true
		case w.isADRP():
			*to = stubExit{addr: w.target(page(pc), adrp)}
		case w.isADR():
			*to = stubExit{addr: w.target(pc, adr)}
		case w.isLoadLiteral():
			to.addr, _ = s.Pointer(w.target(pc, imm19))
		case w.isMove():
			to.addr |= uint64(w>>5&0xffff) << (16 * w.moveGroup())
		case readsUnwritten:
			return stubExit{}, false
		case w.isBR():
			return from, true
		case w.isAddImmediate():
			*to = stubExit{addr: from.addr + w.imm12()}
		case w.isAddRegister():
			*to = stubExit{addr: from.addr + registers[w>>16&31].addr}
		case w.isLoad():
			*to = stubExit{from.addr + w.imm12()<<(w>>30), true}
		default:
			return stubExit{}, false
		}
		written, pc = written|1<<(w&31), pc+4
	}
	return stubExit{}, false
}

func aarch64Relaxation(v *site) string {
	field, w := v.Type.Field, a64At(v.at)
	switch {
	case v.Symbol.IsUndefined() && aarch64IgnoresWeak(v, w):
		return weakUndefined
	case !field.Instruction:
		return ""
	case v.followsTLSAccess():
		return callRemoved
	case w.isB() && field != imm26:
		// The moved instruction is followed by a branch back.
		patch := w.target(v.Addr(), imm26)
		back := a64At(v.File.Memory(patch + 4))
		moved := v.File.Memory(patch)
		if back.isB() && back.target(patch+4, imm26) == v.Addr()+4 &&
			(v.matchesIn(moved, v.Type.Formula, field, 0, v.Addend) || aarch64Changed(v, moved) != "") {
			return "moved to a patch, to avoid Cortex-A53 erratum 843419"
		}
		return ""
	case w.isADR() && v.Type.Origin == FromPage:
		for _, operand := range v.operands(v.Type.Operand) {
			if w.target(v.Addr(), adr) == page(operand+uint64(v.Addend)) {
				return "ADRP became ADR of the page, to avoid Cortex-A53 erratum 843419"
			}
		}
	}
	return aarch64Changed(v, v.at)
}

// aarch64IgnoresWeak reports whether a call became a no-op, or a PC-relative reference one to the place itself.
func aarch64IgnoresWeak(v *site, w a64) bool {
	if v.Type.Operand != Procedure && v.Type.Operand != Symbol || v.Type.Origin == Absolute {
		return false
	}
	distance := v.Machine.Load(v.Type.Field, v.at)
	return w.isNOP() || distance == v.Addend || v.Type.Operand == Procedure && distance == v.Addend+4
}

// aarch64Changed judges an instruction by what it now is, since linkers differ in
// which instructions of a sequence they turn into NOPs.
func aarch64Changed(v *site, at []byte) string {
	w, operand := a64At(at), v.Type.Operand
	matches := func(formula Formula, field *Field) bool { return v.matchesIn(at, formula, field, 0, v.Addend) }
	if operand.IsTLS() && operand.IsSlot() {
		switch {
		case w.isNOP(), w.isThreadPointer(), operand == ModuleSlot && w.isAddImmediate():
			return "the relaxed TLS sequence does not need this instruction's value"
		case w.isMove() && matches(threadOffset, movk(w.moveGroup())):
			return toLocalExec
		case w.isADRP() && matches(of(ThreadOffsetSlot, FromPage), adrp),
			w.isLoadLiteral() && matches(of(ThreadOffsetSlot, FromPlace), imm19),
			w.isLoad() && matches(of(ThreadOffsetSlot, Absolute), low12(uint8(w>>30))):
			return toInitialExec
		}
		return ""
	}
	switch {
	case operand == ThreadOffset && w.isNOP() && v.Type.Field.Insert(0, uint64(v.verdict.Value)) == 0:
		return "adding 0 became NOP"
	case operand != Symbol && operand != AddressSlot:
		return ""
	case w.isNOP() && (a64At(v.near(4)).isADR() || a64At(v.near(-4)).isADR()), w.isADR() && matches(call, adr):
		return "the pair became ADR and NOP, since the target is within 1 MiB"
	case operand == AddressSlot && (w.isADRP() && matches(of(Procedure, FromPage), adrp) ||
		w.isAddImmediate() && matches(of(Procedure, Absolute), low12(0))):
		return "the load from the GOT became ADRP and ADD"
	}
	return ""
}
