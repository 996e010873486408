package report

import "github.com/elfwright/elfwright/core/view"

// FunctionRows prints a line for each function, and under it whatever more is known.
func FunctionRows() Printer[view.Function] {
	heading := "Address                Size Found by  Name\n"
	return func(b []byte, row *view.Function) []byte {
		b, heading = append(b, heading...), ""
		b = appendNumber(pad(appendAddress(b, row.Address), len(b), 19), row.Size, 8)
		b = append(appendText(appendColumn(b, row.Origin, 10), row.Name), '\n')
		for _, alias := range row.Aliases {
			b = append(appendText(append(b, "    alias   "...), alias), '\n')
		}
		for _, part := range row.Parts {
			b = Appendf(b, "    part    %s at %s, %d bytes\n", part.Name, part.Address, part.Size)
		}
		if row.Flow != nil {
			b = appendFlowSummary(b, row.Flow)
		}
		if row.Calls != nil {
			b = appendFunctionLinks(appendFunctionLinks(b, "caller", row.Calls.Callers), "callee", row.Calls.Callees)
		}
		return b
	}
}

func appendFlowSummary(b []byte, flow *view.FlowSummary) []byte {
	b = Appendf(b, "    flow    instructions %d, blocks %d", flow.Instructions, flow.Blocks)
	if flow.Labels > 0 {
		b = Appendf(b, ", labels taken %d", flow.Labels)
	}
	b = append(b, '\n')
	for _, t := range flow.Tables {
		b = Appendf(b, "    table   %s: %d x %d bytes, sized by %s; ", t.Address, t.Entries, t.EntrySize, t.SizedBy)
		switch {
		case t.Base == nil:
			b = append(b, "pointers\n"...)
		case t.Scale == 1:
			b = Appendf(b, "target = %s + entry\n", t.Base)
		default:
			b = Appendf(b, "target = %s + %d * entry\n", t.Base, t.Scale)
		}
	}
	for _, doubt := range flow.Doubts {
		b = Appendf(b, "    doubt   %s: %s\n", doubt.Address, doubt.Reason)
	}
	return b
}

func appendFunctionLinks(b []byte, relation string, links []view.FunctionLink) []byte {
	for _, link := range links {
		b = appendText(appendColumn(append(b, "    "...), relation, 8), link.Name)
		if link.Address != nil {
			b = appendAddress(append(b, " at "...), *link.Address)
		}
		b = append(b, '\n')
	}
	return b
}
