// Package unwindrules checks call-frame information and exception tables against each other, the code and the symbols.
package unwindrules

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"unsafe"

	"github.com/elfwright/elfwright/core/check/internal/elfrules"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/work"
)

const fdesPerJob = 2048

// checker is one thread's state.
type checker struct {
	*finding.Collector
	p    *program.Program
	file *elf.File

	rows, otherRows unwind.Rows
	// expressions holds the address of each expression that has been checked. Every row repeats them, and one may be long.
	expressions map[*byte]bool
	exceptionState
}

// Check runs the rules.
func Check(p *program.Program, c *finding.Collector) {
	frames := p.Frames()
	main := checker{Collector: c, p: p, file: p.ELF}
	if main.reportUnknown(frames.Unread) {
		return
	}
	for _, t := range frames.Tables {
		main.checkTable(t)
		c.Each(p.Env, "checking "+t.Name, (len(t.FDEs)+fdesPerJob-1)/fdesPerJob, func(_, job int, c *finding.Collector) {
			k := checker{Collector: c, p: p, file: p.ELF, expressions: map[*byte]bool{}}
			for i := job * fdesPerJob; i < min((job+1)*fdesPerJob, len(t.FDEs)); i++ {
				if f := &t.FDEs[i]; !f.Dead && f.Start < f.End && k.checkRange(f) {
					k.checkRows(f)
					k.checkLSDA(f)
				}
			}
		})
		if p.ELF.IsFamiliar() {
			main.checkOverlaps(t)
		}
		c.Examined("unwind", fmt.Sprintf("%d FDEs in %s", len(t.FDEs), t.Name))
	}
	main.checkIndex(frames)
	main.checkOtherFormats(frames.Tables)
	main.checkFunctions(frames.Tables)
}

// reportUnknown reports whether we cannot expand or relocate some table, so that any finding could be our own fault.
func (k *checker) reportUnknown(unread []error) (found bool) {
	for _, err := range unread {
		if errors.Is(err, errors.ErrUnsupported) || errors.As(err, new(*work.OverBudget)) {
			elfrules.Report(k.Collector, unknownExtension, "", err)
			found = true
		}
	}
	return found
}

// ruleFor tells damage from what a vendor or an unfamiliar machine may have added to the format.
func (k *checker) ruleFor(err error) *finding.Rule {
	if errors.Is(err, errors.ErrUnsupported) || !k.file.IsFamiliar() {
		return unknownExtension
	}
	return damaged
}

// at records a fault of an FDE, at an address in its code.
func (k *checker) at(rule *finding.Rule, cause string, f *unwind.FDE, address uint64, detail func() string) {
	k.Add(rule, cause, func() finding.Place {
		return finding.Place{
			Where: k.name(f), Detail: detail(),
			Link: finding.Link{Section: f.Table().Name, Offset: fmt.Sprintf("%#x", f.Offset), Address: k.file.Address(address).String()},
		}
	})
}

func (k *checker) name(f *unwind.FDE) string {
	return fmt.Sprintf("%s+%#x (%s)", f.Table().Name, f.Offset, k.file.Describe(f.Start))
}

func (k *checker) span(start, end uint64) string {
	return fmt.Sprintf("%#x bytes at %v", end-start, k.file.Address(start))
}

func (k *checker) checkTable(t *unwind.Table) {
	for _, err := range t.Damage {
		elfrules.Report(k.Collector, k.ruleFor(err), t.Name, err)
	}
	for _, cie := range t.CIEs {
		k.checkPersonality(t, cie)
	}
	if first, _ := t.IndexAt(t.Terminator); first < len(t.FDEs) && !t.Debug {
		k.Addf(earlyTerminator, "", fmt.Sprintf("%s+%#x", t.Name, t.Terminator), "%d FDEs follow the terminator", len(t.FDEs)-first)
	}
	coversNothing := len(t.FDEs) > 0 && len(t.ByAddress) == 0
	if s, err := k.file.FindSection(t.Name); err == nil && k.file.IsObject() && coversNothing && !k.p.IsRelocated(s) {
		k.Addf(unrelocated, "", t.Name, "it has %d FDEs and no relocations", len(t.FDEs))
	}
}

// isCode lets a range of a linked file run over neighbouring sections, as that of the PLTs may.
func (k *checker) isCode(start, end uint64) bool {
	first := k.file.SectionAt(start)
	if !k.file.IsFamiliar() {
		return true
	} else if first == nil || !first.IsCode() {
		return false
	} else if end <= first.End() {
		return true
	}
	last := k.file.SectionAt(end - 1)
	return last != nil && last.IsCode() && k.file.LoadSegment(start, end-start) != nil
}

func (k *checker) checkRange(f *unwind.FDE) bool {
	start := f.Start
	// A signal trampoline's FDE starts a byte early, for unwinders that look up the return address less one.
	if f.CIE.Signal && start+1 < f.End {
		start++
	}
	if k.isCode(start, f.End) {
		return true
	}
	s, segment := k.file.SectionAt(start), k.file.LoadSegment(start, f.End-start)
	if s != nil && !s.IsCode() && s.Contains(start, f.End-start) && segment != nil && segment.Flags&abi.PF_X != 0 {
		k.at(codeInData, f.Table().Name, f, f.Start, func() string {
			return fmt.Sprintf("it covers %s, in %s, which only shares a segment with the code", k.span(f.Start, f.End), s.Label)
		})
		return false
	}
	k.at(outsideCode, f.Table().Name, f, f.Start, func() string {
		switch covers := "it covers " + k.span(f.Start, f.End); {
		case s == nil:
			return covers + ", where nothing is loaded"
		case !s.IsCode():
			return fmt.Sprintf("%s, in %s, which is not executable", covers, s.Label)
		default:
			return fmt.Sprintf("%s, but %s ends %#x bytes sooner", covers, s.Label, f.End-s.End())
		}
	})
	return false
}

func (k *checker) checkRows(f *unwind.FDE) {
	rows, wantsCFA := &k.rows, !f.Table().Target.Machine.NoUnwinder && k.file.IsFamiliar()
	for rows.Reset(f); rows.Next(); {
		row := &rows.Row
		if row.CFA.Kind == unwind.Unspecified && wantsCFA && row.Rule(uint16(f.CIE.ReturnRegister)).Kind != unwind.Undefined {
			wantsCFA = false
			k.at(noCFA, f.Table().Name, f, row.Start, func() string { return "the row for " + k.span(row.Start, row.End) + " has no CFA" })
		}
		k.checkExpression(f, row.CFA.Expression)
		for i := range row.Registers {
			k.checkExpression(f, row.Registers[i].Expression)
		}
	}
	switch err, reached := rows.Err(), rows.Row.Start; {
	case errors.Is(err, unwind.ErrNothingRemembered):
		k.at(unbalanced, f.Table().Name, f, reached,
			func() string { return fmt.Sprintf("at %v, %v", k.file.Address(reached), unwind.ErrNothingRemembered) })
	case err != nil:
		k.at(k.ruleFor(err), f.Table().Name, f, reached, err.Error)
	case rows.Location() > f.End:
		k.at(rowsPastEnd, f.Table().Name, f, f.Start, func() string {
			return fmt.Sprintf("its instructions advance to +%#x, but it covers %#x bytes", rows.Location()-f.Start, f.End-f.Start)
		})
	case rows.Remembered() > 0 && rows.Location() < f.End:
		k.at(leftRemembered, f.Table().Name, f, f.Start,
			func() string { return fmt.Sprintf("states still remembered at its end: %d", rows.Remembered()) })
	}
}

func (k *checker) checkExpression(f *unwind.FDE, expression string) {
	if expression == "" || k.expressions[unsafe.StringData(expression)] {
		return
	}
	k.expressions[unsafe.StringData(expression)] = true
	ops := k.p.FrameEncoding().Operations([]byte(expression))
	for ops.Next() {
		target := ops.End + int(int16(ops.Args[0]))
		if ops.Code.Operands()[0] == dwarf.OperandBranch && (target < 0 || target > len(expression)) {
			k.at(damaged, "expressions", f, k.rows.Row.Start, func() string {
				return fmt.Sprintf("an expression of %d bytes branches to byte %d", len(expression), target)
			})
		}
	}
	if err, ok := errors.AsType[*cursor.Error](ops.Err()); ok {
		k.at(k.ruleFor(err), "expressions", f, k.rows.Row.Start, err.Error)
	}
}

func (k *checker) checkOverlaps(t *unwind.Table) {
	// Each FDE is compared with the earlier one that ends last.
	var widest *unwind.FDE
	for _, i := range t.ByAddress {
		f := &t.FDEs[i]
		if other := widest; other != nil && f.Start < other.End && !(f.CIE.Signal && f.Start+1 == other.End) && !k.alike(f, other) {
			k.at(overlap, t.Name, f, f.Start, func() string {
				return fmt.Sprintf("it covers %s, and %s has other rows for %s", k.span(f.Start, f.End), k.name(other),
					k.span(other.Start, other.End))
			})
		}
		if widest == nil || f.End >= widest.End {
			widest = f
		}
	}
}

// alike reports whether two FDEs start together, and give the same rows to the code that they share.
func (k *checker) alike(a, b *unwind.FDE) bool {
	if a.Start != b.Start {
		return false
	}
	k.p.Env.Meter.Spend(int(a.Size()+b.Size()) * work.DecodeCost)
	k.rows.Reset(a)
	k.otherRows.Reset(b)
	for address := a.Start; address < min(a.End, b.End); {
		x, y := k.rows.At(address), k.otherRows.At(address)
		if x == nil || y == nil {
			return true // the damage is reported by itself
		} else if !x.SameRules(y) {
			return false
		}
		address = min(x.End, y.End)
	}
	return true
}
