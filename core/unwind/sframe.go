package unwind

import (
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// SFrame is a stack tracer's digest of call-frame information: for each function, rows
// that give the CFA, the return address and the frame pointer. These are its versions 1 to 3.
type SFrame struct {
	// header includes the auxiliary header.
	header    []byte
	functions []sframeFunction
	rows      []byte
	rowCount  uint32
	// stack, frame and returns are DWARF register numbers.
	stack, frame, returns uint16
}

type sframeFunction struct {
	offset, start uint64
	// firstRow is where the rows start. From version 3 on, their count and the attributes come first there.
	size, firstRow, rowCount uint32
	// attributes is the info byte and, in version 2, a repeat size and padding; in version 3, a type and a repeat size.
	attributes []byte
}

// The fields of the header, by offset, and its flags; the bits of a function's info byte; and those of a row's.
const (
	sframeVersion, sframeFlags, sframeFixedReturn, sframeCounts = 2, 3, 6, 8

	sframeSorted, sframeFromField = 1, 4

	sframeRepeats, sframeKeyB, sframeSignal = 1 << 4, 1 << 5, 1 << 7

	sframeFromStack, sframeSigned = 1, 1 << 7
)

// sframeAttributes is the size of a function's attributes, by version.
var sframeAttributes = [...]uint64{1: 1, 2: 4, 3: 3}

// ReadSFrame reads a linked, little-endian .sframe for x86-64 or AArch64.
func ReadSFrame(s Section) (*SFrame, error) {
	c := cursor.New(s.Name, s.Data, cursor.LittleEndian)
	f := readSFrame(&c, s.Address, false)
	if c.Left() >= sframeAlignment {
		c.Failf("a second table follows the first, since the linker did not merge them")
	}
	return f, c.Err()
}

const sframeAlignment = 8

// readSFrame leaves c after the table. Until a linker merges tables, addresses count from their own fields, whatever the flags say.
func readSFrame(c *cursor.Cursor, address uint64, isObject bool) *SFrame {
	const magic, forAArch64, forAMD64 = 0xdee2, 2, 3
	whole, start := c.Rest(), c.Pos()
	isMagic, version, flags, machine := c.U16() == magic, c.U8(), c.U8(), c.U8()
	if !isMagic || version < 1 || version > 3 || machine != forAArch64 && machine != forAMD64 {
		c.Failf("it has version %d and ABI %d, and versions 1 to 3 are known for ABIs 2 and 3", version, machine)
	}
	c.U16()
	extra, count, rowCount, rowsSize, functionsAt, rowsAt := c.U8(), c.U32(), c.U32(), c.U32(), c.U32(), c.U32()
	c.Bytes(uint64(extra))
	body := c.Pos()
	f := &SFrame{header: whole[:body-start], rowCount: rowCount, stack: 7, frame: 6, returns: 16}
	if machine == forAArch64 {
		f.stack, f.frame, f.returns = 31, 29, 30
	}
	c.MoveTo(body + uint64(rowsAt))
	f.rows = slices.Clip(c.Bytes(uint64(rowsSize)))
	end := c.Pos()
	for c.MoveTo(body + uint64(functionsAt)); count > 0 && c.Err() == nil; count-- {
		function := sframeFunction{offset: c.Pos(), start: address}
		if flags&sframeFromField != 0 || flags&sframeSorted == 0 || isObject {
			function.start += c.Pos()
		}
		if f.readFunction(c, &function); c.Err() == nil {
			f.functions = append(f.functions, function)
		}
	}
	c.MoveTo(max(end, c.Pos()))
	return f
}

func (f *SFrame) readFunction(c *cursor.Cursor, function *sframeFunction) {
	version := f.header[sframeVersion]
	function.start += uint64(c.Int(f.startSize()))
	if function.size, function.firstRow = c.U32(), c.U32(); version < 3 {
		function.rowCount, function.attributes = c.U32(), c.Bytes(sframeAttributes[version])
	} else if at := uint64(function.firstRow); at+2+sframeAttributes[3] <= uint64(len(f.rows)) {
		function.rowCount, function.attributes = uint32(c.Order().U16(f.rows[at:])), f.rows[at+2:][:sframeAttributes[3]]
	} else {
		c.Failf("a function's rows are at %#x, and the rows end at %#x", at, len(f.rows))
	}
}

func (f *SFrame) startSize() int {
	if f.header[sframeVersion] < 3 {
		return 4
	}
	return 8
}

// TranslateSFrame reads an .sframe section, which holds several tables if its linker did not know the format.
func TranslateSFrame(s Section, target Target, isObject bool) *Table {
	t := newTranslator(s, target)
	c := cursor.New(s.Name, s.Data, cursor.LittleEndian)
	for c.Left() >= sframeAlignment {
		f := readSFrame(&c, s.Address, isObject)
		for i := range f.functions {
			if err := t.addSFrameFunction(f, &f.functions[i]); err != nil {
				t.Damage = append(t.Damage, &cursor.Error{Section: s.Name, Offset: f.functions[i].offset, Reason: err.Error()})
			}
		}
		c.Bytes(min(-c.Pos()%sframeAlignment, uint64(c.Left())))
	}
	if c.Err() != nil {
		t.Damage = append(t.Damage, c.Err())
	}
	return t.finish()
}

func (t *translator) addSFrameFunction(f *SFrame, function *sframeFunction) error {
	info, size := function.attributes[0], uint64(function.size)
	cie := t.newCIE(f.returns)
	cie.KeyB, cie.Signal = info&sframeKeyB != 0, info&sframeSignal != 0
	// The rows of a PLT describe one of its entries.
	step, skip, isFlexible := uint64(16), uint64(0), false
	switch f.header[sframeVersion] {
	case 2:
		step = uint64(function.attributes[1])
	case 3:
		step, skip, isFlexible = uint64(function.attributes[2]), 2+sframeAttributes[3], function.attributes[1]&0x1f == 1
	}
	if info&sframeRepeats == 0 || step == 0 {
		step = max(size, 1)
	}
	t.Target.Meter.Spend(int(min(max(uint64(function.rowCount), 1)*(size/step+1), 1<<32)) * keptCost)
	t.program.Reset(cie)
	var row Row
	for block := uint64(0); block < size; block += step {
		c := cursor.New("its rows", f.rows, cursor.LittleEndian)
		c.MoveTo(uint64(function.firstRow) + skip)
		for n, previous := function.rowCount, uint64(0); n > 0 && c.Err() == nil; n-- {
			start := c.Uint(1 << (info & 3))
			if f.readRow(&c, &row, isFlexible); start < previous {
				c.Failf("the row for +%#x follows one for +%#x", start, previous)
			} else if previous = start; start < step {
				t.program.Set(block+start, &row)
			}
		}
		if c.Err() != nil {
			return c.Err()
		}
	}
	t.add(FDE{CIE: cie, Offset: function.offset, Start: function.start, End: max(function.start+size, function.start)})
	return nil
}

// readRow reads what follows a row's start. A row without words marks the outermost frame.
func (f *SFrame) readRow(c *cursor.Cursor, row *Row, isFlexible bool) {
	info := c.U8()
	size := 1 << (info >> 5 & 3)
	words := c.Sub(uint64(info >> 1 & 15 * uint8(size)))
	row.Registers, row.Signing = row.Registers[:0], Signing(info/sframeSigned)
	if words.Left() == 0 {
		row.set(Rule{Kind: Undefined, Register: f.returns})
		return
	}
	fixed := int64(int8(f.header[sframeFixedReturn]))
	if fixed != 0 {
		row.set(Rule{Kind: AtOffset, Register: f.returns, Offset: fixed})
	}
	if isFlexible {
		f.readFlexibleRules(&words, size, row)
		return
	}
	if row.CFA = (Rule{Kind: InRegister, From: f.frame, Offset: words.Int(size)}); info&sframeFromStack != 0 {
		row.CFA.From = f.stack
	}
	if fixed == 0 && words.Left() > 0 {
		row.set(Rule{Kind: AtOffset, Register: f.returns, Offset: words.Int(size)})
	}
	if words.Left() > 0 {
		row.set(Rule{Kind: AtOffset, Register: f.frame, Offset: words.Int(size)})
	}
}

// readFlexibleRules reads a control word and an offset for each of the CFA, the return address and the frame pointer.
func (f *SFrame) readFlexibleRules(words *cursor.Cursor, size int, row *Row) {
	const fromRegister, loads = 1, 2
	for i, register := range [...]uint16{0, f.returns, f.frame} {
		control := words.Uint(size)
		if control == 0 {
			continue
		}
		from, offset := uint16(control>>3), words.Int(size)
		rule := Rule{Kind: IsOffset, Register: register, Offset: offset}
		switch how := control & (fromRegister | loads); {
		case i == 0 && how&loads != 0:
			row.CFA = Rule{Kind: IsExpression, Expression: string(append(registerPlus(from, offset), exprDeref))}
			continue
		case i == 0:
			row.CFA = Rule{Kind: InRegister, From: from, Offset: offset}
			continue
		case how == loads:
			rule.Kind = AtOffset
		case how == fromRegister|loads:
			rule = Rule{Kind: AtExpression, Register: register, Expression: string(registerPlus(from, offset))}
		case how == fromRegister:
			rule = Rule{Kind: IsExpression, Register: register, Expression: string(registerPlus(from, offset))}
		}
		row.set(rule)
	}
}
