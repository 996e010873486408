package report

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/elfwright/elfwright/core/view"
)

// appendAccessTable prints a column for each kernel. Reasons are too long for a cell, and follow as numbered notes.
func appendAccessTable(b []byte, table *view.AccessTable) []byte {
	if table == nil || len(table.Accesses)+len(table.Needs) == 0 {
		return b
	}
	cells := []byte("Source\tKind\tAccess\tObject")
	for _, name := range shortNames(table.Kernels) {
		cells = Appendf(cells, "\t%s", name)
	}
	var reasons []string
	numbers, printed := map[string]int{}, map[string]bool{}
	for _, a := range slices.Concat(table.Accesses, table.Needs) {
		place := a.Function
		if a.Source != nil {
			place = path.Base(a.Source.File) + ":" + strconv.Itoa(int(a.Source.Line))
		}
		row := Appendf(nil, "\n%s\t%s\t%s\t%s", place, a.Kind, a.Subject, a.Local)
		for _, r := range a.Results {
			if row = Appendf(row, "\t%s", cmp.Or(r.Value, r.Status)); r.Reason == "" {
				continue
			} else if numbers[r.Reason] == 0 {
				reasons = append(reasons, r.Reason)
				numbers[r.Reason] = len(reasons)
			}
			row = Appendf(row, " [%d]", numbers[r.Reason])
		}
		// Inlining and unrolling repeat one access of the source.
		if !printed[string(row)] {
			printed[string(row)], cells = true, append(cells, row...)
		}
	}
	b = append(b, aligned(append(cells, '\n'))...)
	for i, reason := range reasons {
		b = Appendf(b, "[%d] %s\n", i+1, reason)
	}
	return append(b, '\n')
}

// shortNames drops the directories of some paths, if their last parts tell them apart.
func shortNames(paths []string) []string {
	var names []string
	for _, p := range paths {
		if slices.Contains(names, path.Base(p)) {
			return paths
		}
		names = append(names, path.Base(p))
	}
	return names
}
