package report

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/hardening"
	"github.com/elfwright/elfwright/core/view"
)

// appendRequirements adds lines to the heading of `info`.
func appendRequirements(b []byte, needs *view.Needs) []byte {
	const shown = 5
	for _, r := range needs.Requires {
		release, reasons := r.Release, r.Symbols
		if r.Library == "libstdc++" {
			release = "of GCC " + release
		}
		if len(reasons) > shown {
			reasons = append(reasons[:shown:shown], fmt.Sprintf("and %d more", len(reasons)-shown))
		}
		if b = Appendf(b, "Needs:\t%s %s or later (%s)", r.Library, release, strings.Join(r.Versions, ", ")); len(reasons) > 0 {
			b = Appendf(b, ", for %s", strings.Join(reasons, ", "))
		}
		b = append(b, '\n')
	}
	if needs.ISALevel != "" {
		b = Appendf(b, "ISA level:\t%s\n", needs.ISALevel)
	}
	return b
}

// appendNeeds adds the tables of versions and of hardening, where a file has them.
func appendNeeds(b []byte, needs *view.Needs) []byte {
	if len(needs.Versions) > 0 {
		b = appendTable(b, "Versions", "Name\tSymbols\tRole", needs.Versions, func(b []byte, v *view.SymbolVersion) []byte {
			switch b = Appendf(b, "%s\t%d\t", v.Name, v.Symbols); {
			case v.Library == "":
				return append(b, "defined"...)
			case v.Weak:
				return Appendf(b, "needed of %s, weakly", v.Library)
			}
			return Appendf(b, "needed of %s", v.Library)
		})
	}
	if len(needs.Hardening) > 0 {
		b = appendTable(b, "Hardening", "Protection\tState\tDetail", needs.Hardening, func(b []byte, p *hardening.Protection) []byte {
			return Appendf(b, "%s\t%s\t%s", p.Name, string(p.State), p.Detail)
		})
	}
	return b
}
