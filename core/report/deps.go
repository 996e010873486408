package report

import (
	"strings"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/view"
)

// Deps prints the tree of libraries, or the uses of one symbol, and then what goes wrong.
func Deps(out Output, deps *view.Deps) {
	var b []byte
	if deps.Symbol != nil {
		b = aligned(appendSymbolUses(nil, deps.Symbol))
	} else {
		b = appendTree(out, b, deps.Tree)
	}
	if len(b) > 0 {
		b = append(b, '\n')
	}
	b = appendLoadFaults(out, b, deps.Faults)
	if len(deps.Tree) == 0 {
		out.Put(Appendf(b, "%s: %s\n", deps.File, linkVerdict(deps)))
		return
	}
	b = Appendf(b, "%s: %s loaded from %s, %s bound", deps.File, countLibraries(deps.Libraries), deps.Root,
		finding.Count(deps.Bound, "symbol"))
	if deps.Unchecked > 0 {
		b = Appendf(b, ", %s unchecked", countLibraries(deps.Unchecked))
	}
	out.Put(Appendf(b, ", %s\n", finding.Count(deps.Errors, "error")))
}

func countLibraries(n int) string {
	return strings.Replace(finding.Count(n, "library"), "ys", "ies", 1)
}

func linkVerdict(deps *view.Deps) string {
	refused := map[string]bool{}
	for _, fault := range deps.Faults {
		if fault.Severity == finding.Error {
			refused[fault.File] = true
		}
	}
	if len(refused) == 0 {
		return finding.Count(deps.Objects, "object") + " can go into a shared library"
	}
	return string(Appendf(nil, "%d of %s cannot go into a shared library; compile with -fPIC", len(refused),
		finding.Count(deps.Objects, "object")))
}

// maxTreeIndent keeps a chain of thousands of libraries from taking the square of that in spaces.
const maxTreeIndent = 40

// appendTree gives the libraries that are listed elsewhere one line between them, after the others of the same parent.
func appendTree(out Output, b []byte, rows []view.Dependency) []byte {
	var repeated [][]string // by depth
	flush := func(from int) {
		for depth := len(repeated) - 1; depth >= from; depth-- {
			if names := repeated[depth]; len(names) > 0 {
				line := Appendf(nil, "%s(already loaded: %s)", indent(depth), strings.Join(names, ", "))
				b = append(out.paint(b, faint, line), '\n')
			}
			repeated = repeated[:depth]
		}
	}
	for i := range rows {
		row := &rows[i]
		for flush(row.Depth + 1); len(repeated) <= row.Depth; {
			repeated = append(repeated, nil)
		}
		if row.Repeated {
			repeated[row.Depth] = append(repeated[row.Depth], row.Name)
		} else {
			b = appendDependency(out, b, row)
		}
	}
	flush(0)
	return b
}

func indent(depth int) string { return strings.Repeat("  ", min(depth, maxTreeIndent)) }

func appendDependency(out Output, b []byte, row *view.Dependency) []byte {
	b = Appendf(b, "%s%s", indent(row.Depth), row.Name)
	if row.Status == "found" {
		if row.Path != row.Name {
			b = Appendf(b, " => %s", row.Path)
		}
		return append(out.paint(append(b, ' '), faint, Appendf(nil, "[%s]", row.Rule)), '\n')
	}
	if row.Status != "missing" {
		return Appendf(b, " => %s: %s\n", row.Status, row.Reason)
	}
	b = Appendf(out.paint(append(b, " => "...), severityColour(finding.Error), []byte("not found")), ": %s\n", row.Reason)
	for _, tried := range row.Tried {
		b = Appendf(b, "%stried %s [%s]: %s\n", indent(row.Depth+2), tried.Path, tried.Rule, tried.Reason)
	}
	return b
}

// appendLoadFaults spells out every error and warning. Of the rest, which may be thousands, it gives the first for each rule and file.
func appendLoadFaults(out Output, b []byte, faults []view.LoadFault) []byte {
	for i := 0; i < len(faults); i++ {
		f, first := &faults[i], i
		isMinor := f.Severity == finding.Note || f.Severity == finding.Skipped
		for isMinor && i+1 < len(faults) && faults[i+1].Rule == f.Rule && faults[i+1].File == f.File {
			i++
		}
		if f.Rule == "load/unchecked-library" { // which the tree shows
			continue
		}
		colour := severityColour(f.Severity)
		if colour == "" {
			colour = faint
		}
		b = Appendf(out.paint(b, colour, Appendf(nil, "%s: %s", string(f.Severity), f.Rule)), ": %s: ", f.File)
		if f.Subject != "" {
			b = Appendf(b, "%s: ", f.Subject)
		}
		if b = Appendf(b, "%s", f.Detail); i > first {
			b = Appendf(b, " (and %d more)", i-first)
		}
		b = append(b, '\n')
	}
	return b
}

func appendSymbolUses(b []byte, uses *view.SymbolUses) []byte {
	b = Appendf(b, "Symbol %s\n", uses.Name)
	b = appendTable(b, "Provided by", "File\tSymbol\tType\tBinding\tSize", uses.Definitions,
		func(b []byte, d *view.SymbolDefinition) []byte {
			if b = Appendf(b, "%s\t%s\t%s\t%s\t%d", d.File, d.Symbol, d.Type, d.Binding, d.Size); d.InterposedBy != "" {
				b = Appendf(b, "\tinterposed by %s", d.InterposedBy)
			}
			return b
		})
	return appendTable(b, "Needed by", "File\tSymbol\tBound to", uses.References, func(b []byte, r *view.SymbolReference) []byte {
		switch b = Appendf(b, "%s\t%s\t", r.File, r.Symbol); {
		case r.Copied && r.BoundTo != "":
			return Appendf(b, "%s (copied)", r.BoundTo)
		case r.BoundTo != "":
			return Appendf(b, "%s", r.BoundTo)
		case r.Weak:
			return append(b, "nothing (weak)"...)
		}
		return append(b, "nothing"...)
	})
}
