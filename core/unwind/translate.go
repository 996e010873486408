package unwind

// translator makes a table of another format look like .eh_frame, by writing its rows as call-frame instructions.
// The table's Data is those instructions, and each FDE's Offset that of its entry in the original.
type translator struct {
	*Table
	program Program
}

func newTranslator(s Section, target Target) *translator {
	return &translator{Table: &Table{Section: Section{Name: s.Name, Address: s.Address}, Target: target, Terminator: uint64(len(s.Data))}}
}

func (t *translator) newCIE(returnRegister uint16) *CIE {
	return &CIE{
		CodeAlignment: 1, DataAlignment: 1, ReturnRegister: uint64(returnRegister), LSDAEncoding: Omitted, PersonalityEncoding: Omitted,
		table: t.Table, addressSize: t.Target.AddressSize,
	}
}

// keptCost is the meter's charge for each byte of instructions that is written. Many entries can share the same rows, so the
// output can be far larger than the input.
const keptCost = 64

// add gives an FDE the rows that have been set in the program.
func (t *translator) add(f FDE) {
	t.Target.Meter.Spend(keptCost * len(t.program.Bytes))
	f.program = uint64(len(t.Data))
	t.Data = append(t.Data, t.program.Bytes...)
	f.limit = uint64(len(t.Data))
	t.FDEs = append(t.FDEs, f)
}

func (t *translator) finish() *Table {
	t.sortByAddress()
	return t.Table
}

// The DW_OP_ codes with which a translation spells an address that is not the CFA plus a constant.
const exprDeref, exprConsts, exprPlus, exprBregx = 0x06, 0x11, 0x22, 0x92
