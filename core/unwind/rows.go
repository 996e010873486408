package unwind

import "errors"

// Limits on one FDE. The largest real rows, of signal trampolines, have about a hundred rules.
const (
	maxRules = 256
	// maxRemembered bounds the states that remember_state has stacked up, plus their rules.
	maxRemembered = 1 << 20
)

// ErrNothingRemembered is wrapped by the error of a program that restores a state which it has not remembered.
var ErrNothingRemembered = errors.New("DW_CFA_restore_state has no remembered state to restore")

// Rows evaluates an FDE. Its rows are never empty, and tile [Start, End) in
// order; neighbours may have the same rules. The zero value is ready for Reset.
// One Rows that is reused for many FDEs allocates nothing.
//
//	for rows.Reset(fde); rows.Next(); { use(&rows.Row) }
//	err := rows.Err()
type Rows struct {
	// Row is the current row. Next and At overwrite it, registers included.
	Row Row

	fde     *FDE
	cie     *CIE
	program decoder
	// location is the address that the program has advanced to.
	location uint64
	// cfa is the last register and offset, which outlive a switch to an expression.
	cfa        Rule
	stack      []remembered
	stackRules []Rule
	// unbalanced means that the program's error is ErrNothingRemembered.
	unbalanced bool
}

type remembered struct {
	cfa, lastCFA Rule
	signing      Signing
	// rules is where this state's rules start in stackRules.
	rules int
}

// Reset starts on an FDE.
func (r *Rows) Reset(f *FDE) {
	t := f.Table()
	r.fde, r.cie, r.location, r.unbalanced = f, f.CIE, f.Start, false
	r.program = t.Target.decoder(Section{t.Name, t.Data[:f.limit], t.Address})
	r.program.addressSize, r.program.function = f.CIE.addressSize, f.Start
	r.program.MoveTo(f.program)
	r.stack, r.stackRules = r.stack[:0], r.stackRules[:0]
	r.Row.CopyFrom(&f.CIE.Initial)
	r.Row.Start, r.Row.End = f.Start, f.Start
	r.cfa = Rule{Kind: InRegister, From: r.Row.CFA.From, Offset: r.Row.CFA.Offset}
}

// Next moves to the next row. It returns false at the end of the FDE, or at damage.
func (r *Rows) Next() bool {
	start := r.Row.End
	r.Row.Start = start
	if start >= r.fde.End {
		return false
	}
	for r.location == start && r.program.Left() > 0 {
		r.step()
	}
	switch {
	case r.program.Err() != nil:
		return false
	case r.location == start:
		r.Row.End = r.fde.End
	default:
		r.Row.End = min(r.location, r.fde.End)
	}
	return true
}

// At returns the row for an address, or nil if that is outside the FDE or past
// damage. Rising addresses cost one pass in all; going back starts again.
func (r *Rows) At(address uint64) *Row {
	if address < r.fde.Start || address >= r.fde.End {
		return nil
	}
	if address < r.Row.Start {
		r.Reset(r.fde)
	}
	for address >= r.Row.End {
		if !r.Next() {
			return nil
		}
	}
	return &r.Row
}

// Err returns the damage that ended the rows early, or nil. It is or wraps a *cursor.Error.
func (r *Rows) Err() error {
	if r.unbalanced {
		return unbalancedError{r.program.Err()}
	}
	return r.program.Err()
}

type unbalancedError struct{ error }

func (e unbalancedError) Unwrap() []error { return []error{e.error, ErrNothingRemembered} }

// Remembered is the number of states that have been remembered and not yet restored.
func (r *Rows) Remembered() int { return len(r.stack) }

// Location is the address that the program has advanced to. After the last row
// it is past the FDE's End if the program describes code that the FDE does not cover.
func (r *Rows) Location() uint64 { return r.location }

// evaluateInitial runs a CIE's instructions, which are the rest of d, and leaves any error in d.
func (c *CIE) evaluateInitial(d *decoder) {
	r := Rows{cie: c, program: *d, cfa: Rule{Kind: InRegister}}
	for r.program.Left() > 0 {
		r.step()
	}
	c.Initial, *d = r.Row, r.program
}

// remember saves the CFA with the registers and leaves ArgsSize out, as libgcc does.
func (r *Rows) remember() {
	if len(r.stack)+len(r.stackRules) >= maxRemembered {
		r.program.Failf("remembered states and their rules number more than the limit, %d", maxRemembered)
		return
	}
	r.stack = append(r.stack, remembered{r.Row.CFA, r.cfa, r.Row.Signing, len(r.stackRules)})
	r.stackRules = append(r.stackRules, r.Row.Registers...)
}

func (r *Rows) restoreState() {
	last := len(r.stack) - 1
	if last < 0 {
		r.program.Failf("%v", ErrNothingRemembered)
		r.unbalanced = true
		return
	}
	saved := &r.stack[last]
	r.Row.CFA, r.cfa, r.Row.Signing = saved.cfa, saved.lastCFA, saved.signing
	r.Row.Registers = append(r.Row.Registers[:0], r.stackRules[saved.rules:]...)
	r.stack, r.stackRules = r.stack[:last], r.stackRules[:saved.rules]
}
