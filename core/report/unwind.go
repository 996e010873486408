package report

import (
	"strconv"

	"github.com/elfwright/elfwright/core/view"
)

// FDERows prints each FDE as a heading, its rows and its call sites.
func FDERows() Printer[view.FDE] {
	var table string
	return func(b []byte, f *view.FDE) []byte {
		if table != "" && (f.Table != table || len(f.Rows) > 0) {
			b = append(b, '\n')
		}
		if f.Table != table {
			table = f.Table
			b = append(appendText(b, table), ":\n"...)
		}
		b = appendFDEHeading(b, f)
		var registers registersText
		for i := range f.Rows {
			b = appendUnwindRow(b, &f.Rows[i], &registers)
		}
		if f.Exceptions != nil {
			b = appendExceptions(b, f)
		}
		for _, problem := range f.Problems {
			b = Appendf(b, "  problem: %s\n", problem)
		}
		return b
	}
}

func appendFDEHeading(b []byte, f *view.FDE) []byte {
	b = appendHex(append(b, "FDE 0x"...), uint64(f.Offset), 0)
	if f.Dead {
		return append(b, "  discarded by the linker\n"...)
	}
	b = appendAddress(append(appendAddress(append(b, "  "...), f.Start), " to "...), f.End)
	if f.Function != "" {
		b = appendText(append(b, "  "...), f.Function)
	}
	if b = append(b, "  ("...); f.CIE != nil {
		b = append(appendHex(append(b, "CIE 0x"...), uint64(*f.CIE), 0), ", "...)
	}
	b = append(append(b, "return address in "...), f.ReturnRegister...)
	if f.Key != "" {
		b = append(append(b, ", key "...), f.Key...)
	}
	if f.Signal {
		b = append(b, ", signal frame"...)
	}
	return append(b, ")\n"...)
}

// registersText is the last list of rules that was printed, and its text.
type registersText struct {
	rules []view.RegisterRule
	text  []byte
}

func (t *registersText) append(b []byte, rules []view.RegisterRule) []byte {
	if len(rules) > 0 && len(rules) == len(t.rules) && &rules[0] == &t.rules[0] {
		return append(append(b, t.text...), ' ')
	}
	start := len(b)
	for _, r := range rules {
		b = append(append(append(append(b, r.Register...), '='), r.Rule...), ' ')
	}
	// The last space may yet become the line's end.
	t.rules, t.text = rules, b[start:max(start, len(b)-1)]
	return b
}

func appendUnwindRow(b []byte, row *view.UnwindRow, registers *registersText) []byte {
	b = append(b, "  "...)
	b = append(pad(appendAddress(b, row.Start), len(b), 11), "cfa="...)
	if len(row.Registers) == 0 && row.ArgsSize == 0 && row.Signing == "" {
		return append(append(b, row.CFA...), '\n')
	}
	b = registers.append(appendColumn(b, row.CFA, 9), row.Registers)
	if row.ArgsSize != 0 {
		b = append(strconv.AppendUint(append(b, "args_size="...), row.ArgsSize, 10), ' ')
	}
	if row.Signing != "" {
		b = append(append(append(b, '('), row.Signing...), ") "...)
	}
	b[len(b)-1] = '\n'
	return b
}

func appendExceptions(b []byte, f *view.FDE) []byte {
	b = appendAddress(append(b, "  LSDA "...), f.Exceptions.Address)
	if f.Personality != "" {
		b = appendText(append(b, ", personality "...), f.Personality)
	}
	if base := f.Exceptions.PadBase; base != nil {
		b = appendAddress(append(b, ", landing pads from "...), *base)
	}
	if len(f.Exceptions.CallSites) == 0 {
		b = append(b, ", no call sites"...)
	}
	b = append(b, '\n')
	for _, site := range f.Exceptions.CallSites {
		b = appendAddress(append(appendAddress(append(b, "    "...), site.Start), " to "...), site.End)
		if site.LandingPad == nil {
			b = append(b, "  passes through"...)
		} else {
			b = appendAddress(append(b, "  lands at "...), *site.LandingPad)
		}
		separator := ": "
		for _, action := range site.Actions {
			b, separator = appendText(append(b, separator...), action), ", "
		}
		b = append(b, '\n')
	}
	return b
}
