package dwarf

import "github.com/elfwright/elfwright/core/internal/cursor"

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
	data  []byte
	pos   int
	err   error
	// operation counts within a very long instruction word.
	operation uint64
}

// Rows starts the table's program.
func (t *LineTable) Rows() Rows {
	t.Unit.File.decoded(int(t.End) - t.program)
	return t.RowsFrom(LineOffset(t.program))
}

// RowsFrom resumes at an offset that Pos gave. Within a sequence, set Row to what it was there.
func (t *LineTable) RowsFrom(offset LineOffset) Rows {
	return Rows{Row: Row{EndSequence: true}, table: t, data: t.Unit.contribution(Line)[:t.End], pos: int(offset)}
}

// Pos is the offset of the next opcode.
func (r *Rows) Pos() LineOffset { return LineOffset(r.pos) }

// Err returns the damage that ended the program, or nil.
func (r *Rows) Err() error { return r.err }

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

// Next moves to the next row, and reports whether there is one. It reads the
// common opcodes without a cursor, whose calls are costly in WebAssembly.
func (r *Rows) Next() bool {
	t, data, pos := r.table, r.data, r.pos
	if r.EndSequence {
		r.Row, r.operation = Row{File: 1, Line: 1, IsStmt: t.defaultIsStmt}, 0
	}
	r.Discriminator, r.BasicBlock, r.PrologueEnd, r.EpilogueBegin = 0, false, false, false
	for pos < len(data) {
		opcode, start := data[pos], pos
		if pos++; opcode >= t.opcodeBase {
			special := opcode - t.opcodeBase
			r.advance(uint64(special / t.lineRange))
			r.Line += uint32(int32(t.lineBase) + int32(special%t.lineRange))
			r.pos = pos
			return true
		}
		var operand uint64
		if opcode <= lineSetColumn && opcode != lineCopy {
			if operand, pos = uleb(data, pos); pos == unreadable {
				return r.failf(start, "the operand of opcode %d runs past the end of the table, %#x", opcode, len(data))
			}
		}
		switch opcode {
		case lineCopy:
			r.pos = pos
			return true
		case lineAdvancePC:
			r.advance(operand)
		case lineAdvanceLine:
			r.Line += uint32(cursor.SignExtend(operand, min(7*(pos-start-1), 64)))
		case lineSetFile:
			r.File = uint32(operand)
		case lineSetColumn:
			r.Column = uint32(operand)
		case lineNegateStmt:
			r.IsStmt = !r.IsStmt
		default:
			r.pos = pos
			if r.rare(opcode, operand); r.EndSequence || r.err != nil {
				return r.err == nil
			}
			pos = r.pos
		}
	}
	r.pos = pos
	return false
}

func (r *Rows) failf(pos int, format string, args ...any) bool {
	r.err, r.data = r.table.Unit.File.errorf(Line, uint64(pos), format, args...), nil
	return false
}

func (r *Rows) rare(opcode uint8, length uint64) {
	t, start := r.table, r.pos
	switch opcode {
	case lineExtended:
		if length > uint64(len(r.data)-start) {
			r.failf(start, "an extended opcode of %d bytes runs past the end of the table, %#x", length, len(r.data))
		} else if r.pos += int(length); length > 0 {
			r.extended(r.data[start], r.data[start+1:r.pos])
		}
	case lineSetBasicBlock:
		r.BasicBlock = true
	case lineConstAddPC:
		r.advance(uint64((255 - t.opcodeBase) / t.lineRange))
	case lineFixedAdvancePC:
		length, r.pos = t.fixed(r.data, start, 2)
		r.Address, r.operation = r.Address+length, 0
	case lineSetPrologueEnd:
		r.PrologueEnd = true
	case lineSetEpilogueBegin:
		r.EpilogueBegin = true
	default:
		for n := t.operandCounts[opcode-1]; n > 0 && r.pos != unreadable; n-- {
			_, r.pos = uleb(r.data, r.pos)
		}
	}
	if r.pos == unreadable {
		r.pos = start
		r.failf(start, "the operand of opcode %d runs past the end of the table, %#x", opcode, len(r.data))
	}
}

func (r *Rows) advance(operations uint64) {
	if perWord := uint64(r.table.operations); perWord > 1 {
		total := r.operation + operations
		operations, r.operation = total/perWord, total%perWord
	}
	r.Address += operations * uint64(r.table.instructionSize)
}

func (r *Rows) extended(opcode uint8, operand []byte) {
	switch opcode {
	case lineEndSequence:
		if r.EndSequence = len(operand) == 0; !r.EndSequence {
			r.failf(r.pos, "DW_LNE_end_sequence has a length of %d, not 1", 1+len(operand))
		}
	case lineSetAddress:
		if len(operand) != int(r.table.AddressSize) {
			r.failf(r.pos, "DW_LNE_set_address has an address of %d bytes, not %d", len(operand), r.table.AddressSize)
			return
		}
		r.Address, r.operation = r.table.Order.Uint(operand), 0
		// gold resolves a reference to discarded code to its addend alone, so a later address in a discarded sequence may look valid.
		r.Dead = r.Dead || r.table.Unit.IsDead(r.Address)
	case lineSetDiscriminator:
		discriminator, _ := uleb(operand, 0)
		r.Discriminator = uint32(discriminator)
	}
}
