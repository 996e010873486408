package unwind

import (
	"encoding/binary"
	"math/bits"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// 32-bit Arm unwinds by its own Exception Handling ABI. .ARM.exidx has two words for each function, sorted by address:
// where it starts, and either a few instructions that undo its prologue or the place of more in .ARM.extab. They
// hold at its calls only, so a function has one row.

// The DWARF numbers of Arm's registers.
const armSP, armLR, armPC, armWR0, armWCGR0, armAuthCode, armD0 = 13, 14, 15, 112, 104, 143, 256

// ReadARMIndex reads an .ARM.exidx section, and what it uses of .ARM.extab.
func ReadARMIndex(s Section, target Target) *Table {
	const cannotUnwind = 1
	t := newTranslator(s, target)
	t.IsARM = true
	plain, d := t.newCIE(armLR), target.decoder(s)
	for previous := uint64(0); d.Left() > 0; {
		entry := d.sub(8)
		f := FDE{CIE: plain, Offset: entry.Pos(), Start: entry.prel31() &^ 1}
		f.End = t.armEnd(f.Start, d)
		if f.Start < previous {
			entry.Failf("the entry for %#x follows one for %#x, so a search misses it", f.Start, previous)
		}
		previous = f.Start
		row := Row{Registers: []Rule{{Kind: Undefined, Register: armLR}}}
		if peek := entry; peek.U32() != cannotUnwind {
			if f.Start == f.End && !t.isLoaded(f.Start) && !t.isLoaded(f.Start-1) {
				entry.Failf("the entry is for %#x, where nothing is loaded", f.Start)
			}
			row = t.armRow(&entry, &f)
		}
		if t.intact(&entry) {
			t.program.Reset(f.CIE)
			t.program.Set(0, &row)
			t.add(f)
		}
	}
	return t.finish()
}

func (t *translator) isLoaded(address uint64) bool {
	_, ok := t.Target.SectionAt(address)
	return ok
}

// armEnd is the start of the next entry's code, or else the end of the section.
func (t *translator) armEnd(start uint64, next decoder) uint64 {
	code, ok := t.Target.SectionAt(start)
	if !ok {
		return start
	}
	end := code.Address + uint64(len(code.Data))
	if next.Left() > 0 {
		end = min(end, max(next.prel31()&^1, start))
	}
	return end
}

func (d *decoder) prel31() uint64 {
	return d.wrap(d.here() + uint64(cursor.SignExtend(uint64(d.U32()), 31)))
}

// isCompact reports whether the next word has instructions for a standard personality routine, and not an address.
func (d decoder) isCompact() bool { return d.U32()>>31 != 0 }

// armRow reads the second word of an entry, and leaves any damage in it.
func (t *translator) armRow(entry *decoder, f *FDE) Row {
	d := *entry
	if !d.isCompact() {
		address := d.prel31()
		s, ok := t.Target.SectionAt(address)
		if !ok {
			entry.Failf("the entry's instructions are at %#x, where nothing is loaded", address)
			return Row{}
		}
		d = t.Target.decoder(s)
		d.MoveTo(address - s.Address)
	}
	// Instructions run from the top byte of each word down, after a count of further words.
	countAt := 0
	if !d.isCompact() {
		f.CIE = t.newCIE(armLR)
		f.CIE.PersonalityEncoding, f.CIE.Personality = PCRelative|SData4, Pointer{Slot: d.here(), Address: d.prel31() &^ 1}
	}
	code := binary.BigEndian.AppendUint32(nil, d.U32())
	switch routine := code[0] & 0x7f; {
	case f.CIE.PersonalityEncoding != Omitted:
	case routine == 0:
		code[0] = 0
	case routine <= 2:
		countAt = 1
	default:
		d.Failf("personality routine %d is not 0, 1 or 2", routine)
	}
	for range code[countAt] {
		code = binary.BigEndian.AppendUint32(code, d.U32())
	}
	if f.CIE.PersonalityEncoding != Omitted {
		f.LSDA = d.here()
	}
	frame := armFrame{code: cursor.New("instructions", code[countAt+1:], d.Order()), base: armSP}
	row := frame.run()
	if err := d.Err(); err != nil {
		entry.Failf("%v", err)
	} else if err := frame.code.Err(); err != nil {
		entry.Failf("%v", err)
	}
	return row
}

// armFrame follows the virtual stack pointer, which ends as the CFA.
type armFrame struct {
	code cursor.Cursor
	// The pointer is offset plus the register base or, once it has been loaded from the stack, the expression loaded.
	base   uint16
	loaded []byte
	offset int64
	// A rule of the kind AtOffset counts from the pointer's base until the end.
	row Row
}

// maxARMLoads bounds the expression for a pointer that is loaded through itself. Signal frames do so once.
const maxARMLoads = 64

func (a *armFrame) run() Row {
	const finish, refuse = 0xb0, 0x8000
	for a.code.Left() > 0 {
		if rest := a.code.Rest(); rest[0] == finish {
			break
		} else if len(rest) > 1 && binary.BigEndian.Uint16(rest) == refuse {
			return Row{Registers: []Rule{{Kind: Undefined, Register: armLR}}}
		}
		a.step(a.code.U8())
	}
	if a.row.CFA = (Rule{Kind: InRegister, From: a.base, Offset: a.offset}); a.loaded != nil {
		a.row.CFA = Rule{Kind: IsExpression, Expression: string(a.address(a.offset))}
	}
	for i := range a.row.Registers {
		if rule := &a.row.Registers[i]; rule.Kind == AtOffset {
			rule.Offset -= a.offset
		}
	}
	return a.row
}

// step follows section 10.3 of the ABI.
func (a *armFrame) step(op uint8) {
	c, low := &a.code, uint16(op&7)
	run := func(count uint16) uint16 { return 1<<count - 1 }
	switch {
	case op < 0x40:
		a.offset += int64(op)<<2 + 4
	case op < 0x80:
		a.offset -= int64(op&0x3f)<<2 + 4
	case op < 0x90:
		a.pop(0, uint16(op&0xf)<<12|uint16(c.U8())<<4, 4)
	case op < 0xa0 && op&0xf != armSP && op&0xf != armPC:
		a.moveTo(uint16(op & 0xf))
	case op&0xf0 == 0xa0:
		a.pop(0, run(low+1)<<4|uint16(op&8)<<11, 4)
	case op == 0xb1:
		a.pop(0, uint16(c.U8()&0xf), 4)
	case op == 0xb2:
		a.offset += 0x204 + int64(uint32(c.ULEB()<<2))
	case op == 0xb3 || op == 0xc6 || op == 0xc8 || op == 0xc9:
		operand := uint16(c.U8())
		first := map[uint8]uint16{0xb3: armD0, 0xc6: armWR0, 0xc8: armD0 + 16, 0xc9: armD0}[op]
		a.pop(first+operand>>4, run(operand&0xf+1), 8)
	case op == 0xb4:
		a.pop(armAuthCode, 1, 4)
	case op == 0xb5: // the pointer is the modifier of the authentication code
	case op == 0xc7:
		a.pop(armWCGR0, uint16(c.U8()&0xf), 4)
	case op&0xf8 == 0xb8 || op&0xf8 == 0xd0:
		a.pop(armD0+8, run(low+1), 8)
	case op&0xf8 == 0xc0:
		a.pop(armWR0+10, run(low+1), 8)
	default:
		c.Failf("%#02x is reserved", op)
	}
	// FSTMFDX stores a word more than its registers.
	if op == 0xb3 || op&0xf8 == 0xb8 {
		a.offset += 4
	}
}

func (a *armFrame) pop(first, mask uint16, size int64) {
	popsSP := first == 0 && mask&(1<<armSP) != 0
	for ; mask != 0; mask &= mask - 1 {
		a.row.set(Rule{Kind: AtOffset, Register: first + uint16(bits.TrailingZeros16(mask)), Offset: a.offset})
		a.offset += size
	}
	if popsSP {
		a.moveTo(armSP)
	}
}

// moveTo sets the pointer to a register, which may have been popped. What is known so far keeps the old base.
func (a *armFrame) moveTo(register uint16) {
	for i := range a.row.Registers {
		if rule := &a.row.Registers[i]; rule.Kind == AtOffset {
			*rule = Rule{Kind: AtExpression, Register: rule.Register, Expression: string(a.address(rule.Offset))}
		}
	}
	a.base, a.loaded, a.offset = register, nil, 0
	if rule := a.row.Rule(register); len(rule.Expression) > maxARMLoads {
		a.code.Failf("the stack pointer's expression is longer than the limit, %d bytes", maxARMLoads)
	} else if rule.Kind == AtExpression {
		a.loaded = append([]byte(rule.Expression), exprDeref)
	}
}

func (a *armFrame) address(offset int64) []byte {
	if a.loaded == nil {
		return registerPlus(a.base, offset)
	} else if offset == 0 {
		return a.loaded
	}
	return append(cursor.AppendSLEB(append(a.loaded[:len(a.loaded):len(a.loaded)], exprConsts), offset), exprPlus)
}

func registerPlus(register uint16, offset int64) []byte {
	return cursor.AppendSLEB(binary.AppendUvarint([]byte{exprBregx}, uint64(register)), offset)
}
