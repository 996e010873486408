package dwarf

import "github.com/elfwright/elfwright/core/cursor"

// Row is one row of a line table (DWARF 5, section 6.2.2).
type Row struct {
	Address                           uint64
	File, Line, Column, Discriminator uint32
	IsStmt, BasicBlock                bool
	PrologueEnd, EpilogueBegin        bool
	// EndSequence marks the address after a run of code. The row's other fields mean nothing.
	EndSequence bool
	// Dead marks a sequence whose code the linker discarded.
	Dead bool
}

// Rows runs a line program, without allocating:
//
//	for rows := table.Rows(); rows.Next(); { use(rows.Row) }
type Rows struct {
	Row
	table *LineTable
	c     cursor.Cursor
	// operation counts within a very long instruction word.
	operation uint64
}

// Rows starts the table's program.
func (t *LineTable) Rows() Rows {
	return Rows{Row: Row{EndSequence: true}, table: t, c: t.program}
}

// RowsFrom starts at an offset that Pos gave before the first row of a sequence.
func (t *LineTable) RowsFrom(offset LineOffset) Rows {
	r := t.Rows()
	r.c.MoveTo(uint64(offset))
	return r
}

// Pos is the offset of the next opcode.
func (r *Rows) Pos() LineOffset { return LineOffset(r.c.Pos()) }

// Err returns the damage that ended the program, or nil.
func (r *Rows) Err() error { return r.c.Err() }

// The DW_LNS_ opcodes, and the DW_LNE_ ones that follow lineExtended.
const (
	lineExtended = iota
	lineCopy
	lineAdvancePC
	lineAdvanceLine
	lineSetFile
	lineSetColumn
	lineNegateStmt
	lineSetBasicBlock
	lineConstAddPC
	lineFixedAdvancePC
	lineSetPrologueEnd
	lineSetEpilogueBegin

	lineEndSequence      = 1
	lineSetAddress       = 2
	lineSetDiscriminator = 4
)

// Next moves to the next row, and reports whether there is one.
func (r *Rows) Next() bool {
	t, c := r.table, &r.c
	if r.EndSequence {
		r.Row, r.operation = Row{File: 1, Line: 1, IsStmt: t.defaultIsStmt}, 0
	}
	r.Discriminator, r.BasicBlock, r.PrologueEnd, r.EpilogueBegin = 0, false, false, false
	for c.Left() > 0 {
		opcode := c.U8()
		if opcode >= t.opcodeBase {
			special := opcode - t.opcodeBase
			r.advance(uint64(special / t.lineRange))
			r.Line += uint32(int32(t.lineBase) + int32(special%t.lineRange))
			return true
		}
		switch opcode {
		case lineExtended:
			if r.extended(); r.EndSequence {
				return true
			}
		case lineCopy:
			return true
		case lineAdvancePC:
			r.advance(c.ULEB())
		case lineAdvanceLine:
			r.Line += uint32(c.SLEB())
		case lineSetFile:
			r.File = uint32(c.ULEB())
		case lineSetColumn:
			r.Column = uint32(c.ULEB())
		case lineNegateStmt:
			r.IsStmt = !r.IsStmt
		case lineSetBasicBlock:
			r.BasicBlock = true
		case lineConstAddPC:
			r.advance(uint64((255 - t.opcodeBase) / t.lineRange))
		case lineFixedAdvancePC:
			r.Address, r.operation = r.Address+uint64(c.U16()), 0
		case lineSetPrologueEnd:
			r.PrologueEnd = true
		case lineSetEpilogueBegin:
			r.EpilogueBegin = true
		default:
			for range t.operandCounts[opcode-1] {
				c.ULEB()
			}
		}
	}
	return false
}

func (r *Rows) advance(operations uint64) {
	if perWord := uint64(r.table.operations); perWord > 1 {
		total := r.operation + operations
		operations, r.operation = total/perWord, total%perWord
	}
	r.Address += operations * uint64(r.table.instructionSize)
}

func (r *Rows) extended() {
	body := r.c.Bytes(r.c.ULEB())
	if len(body) == 0 {
		return
	}
	switch operand := body[1:]; body[0] {
	case lineEndSequence:
		if r.EndSequence = len(operand) == 0; !r.EndSequence {
			r.c.Failf("DW_LNE_end_sequence has a length of %d, not 1", len(body))
		}
	case lineSetAddress:
		if len(operand) != int(r.table.AddressSize) {
			r.c.Failf("DW_LNE_set_address has an address of %d bytes, not %d", len(operand), r.table.AddressSize)
			return
		}
		r.Address, r.operation = r.table.Order.Uint(operand), 0
		// gold leaves bare addends, so a later address of a dead sequence may look alive.
		r.Dead = r.Dead || r.table.Unit.IsDead(r.Address)
	case lineSetDiscriminator:
		discriminator, _ := uleb(operand, 0)
		r.Discriminator = uint32(discriminator)
	}
}
