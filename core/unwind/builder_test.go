package unwind

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

const (
	framesAddress = 0x9000
	lsdaAddress   = 0xa000
	codeAddress   = 0x1000
)

var le = binary.LittleEndian

// frames composes a little-endian .eh_frame. Its CIEs have code alignment 1, data alignment -8 and absolute 4-byte addresses.
type frames struct {
	data []byte
	cie  int
}

func (b *frames) entry(id uint32, body ...[]byte) {
	joined := slices.Concat(body...)
	b.data = append(le.AppendUint32(le.AppendUint32(b.data, uint32(len(joined)+4)), id), joined...)
}

func (b *frames) addCIE(letters string, initial ...byte) *frames {
	b.cie = len(b.data)
	b.entry(0, []byte("\x01zLR"+letters+"\x00\x01\x78\x10\x02"), []byte{byte(UData4), byte(UData4)}, initial)
	return b
}

func (b *frames) addFDE(start, size, lsda uint32, program ...byte) *frames {
	b.entry(uint32(len(b.data)+4-b.cie), le.AppendUint32(le.AppendUint32(nil, start), size), le.AppendUint32([]byte{4}, lsda), program)
	return b
}

func (b *frames) read(machine Machine, lsdas ...byte) *Table {
	return ReadEHFrame(Section{".eh_frame", b.data, framesAddress}, testTarget(machine, lsdas))
}

func testTarget(machine Machine, lsdas []byte) Target {
	return Target{AddressSize: 8, Machine: machine, CodeStart: codeAddress, SectionAt: func(address uint64) (Section, bool) {
		return Section{".gcc_except_table", lsdas, lsdaAddress}, address-lsdaAddress < uint64(len(lsdas))
	}}
}

// entryState is x86-64's: the CFA is rsp+8, and the return address is below it.
var entryState = []byte{opDefCFA, 7, 8, opOffset | 16, 1}

// spellRows writes each row on a line, in a notation that is independent of the views.
func spellRows(f *FDE) (string, error) {
	var out strings.Builder
	var rows Rows
	for rows.Reset(f); rows.Next(); {
		r := &rows.Row
		fmt.Fprintf(&out, "%x-%x %s", r.Start-f.Start, r.End-f.Start, spellRule(r.CFA))
		for _, rule := range r.Registers {
			fmt.Fprintf(&out, " %d=%s", rule.Register, spellRule(rule))
		}
		if r.ArgsSize != 0 {
			fmt.Fprintf(&out, " args=%d", r.ArgsSize)
		}
		if r.Signing != Unsigned {
			fmt.Fprintf(&out, " signing=%d", r.Signing)
		}
		out.WriteString("; ")
	}
	return strings.TrimSuffix(out.String(), "; "), rows.Err()
}

func spellRule(r Rule) string {
	return [...]string{
		Unspecified: "none", Undefined: "undefined", SameValue: "same",
		AtOffset: fmt.Sprintf("[%d]", r.Offset), IsOffset: fmt.Sprintf("cfa%+d", r.Offset),
		InRegister:   fmt.Sprintf("r%d%+d", r.From, r.Offset),
		AtExpression: fmt.Sprintf("[%x]", r.Expression), IsExpression: fmt.Sprintf("(%x)", r.Expression),
	}[r.Kind]
}
