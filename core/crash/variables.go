package crash

import (
	"errors"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/crash/internal/expression"
	"github.com/elfwright/elfwright/core/dwarf"
)

// Variable is an argument, a local variable, or a member of one.
type Variable struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	IsArgument bool   `json:"argument,omitempty"`
	// Value is spelt as in C. If it is empty, Unavailable says why, as in "optimised out".
	Value       string `json:"value,omitempty"`
	Unavailable string `json:"unavailable,omitempty"`
	// Members has those of a struct, or of the struct that a pointer points to.
	Members []Variable `json:"members,omitempty"`
}

// scope is a frame in which expressions can be evaluated.
type scope struct {
	crash *Crash
	*activation
	// caller is nil unless the function that it called is the one of this frame.
	caller   *scope
	function *function
}

// Variables returns the arguments and the locals of one of a thread's frames.
// depth chooses among the functions that are inlined there, and is 0 for the innermost.
func (c *Crash) Variables(t *Thread, index, depth int) ([]Variable, error) {
	if c.space == nil {
		return nil, errOnlyInCore
	}
	frame := &t.Frames[index]
	if !frame.IsPlaced {
		return nil, errors.New("the frame's file is missing, so its variables are not known")
	}
	scopes := scopesAt(frame.Module, frame.Place())
	if depth >= len(scopes) {
		return nil, fmt.Errorf("%s has no debug information for the frame, so its variables are not known", frame.Module.Name())
	}
	s := c.scopeOf(t, index)
	variables := []Variable{}
	s.collect(scopes[depth].Function, 0, &variables)
	slices.SortStableFunc(variables, func(a, b Variable) int { return rank(a) - rank(b) })
	return variables, nil
}

func rank(v Variable) int {
	if v.IsArgument {
		return 0
	}
	return 1
}

// maxCallers is how many frames an argument's value is followed through, when each only passed it on.
const maxCallers = 16

// scopeOf unwinds again as far as a frame, since frames do not keep their registers.
func (c *Crash) scopeOf(t *Thread, index int) *scope {
	w := newWalker(c.space)
	scopes := make([]*scope, min(len(t.Frames)-index, maxCallers))
	for i := range scopes {
		// Nothing is left of the registers of a function that made a tail call.
		a := &activation{Frame: t.Frames[index+i], walker: w, site: &site{}}
		if scopes[i] = (&scope{crash: c, activation: a}); a.IsPlaced {
			scopes[i].function = c.calls.functionAt(a.Module, a.Place())
		}
		if i > 0 && (a.Method == FromCFI || a.Method == FromTailCall) && scopes[i].function != nil {
			scopes[i-1].caller = scopes[i]
		}
	}
	at, isTrusted := 0, true
	_ = w.walk(t.state, maxFrames, func(a *activation) bool { // the first walk has reported any error
		for t.Frames[at].Method == FromTailCall {
			at++
		}
		// After a guess the registers may be another frame's. Only a call into memory without code is sure to have changed nothing.
		isTrusted = isTrusted && (!a.Method.IsGuess() || a.Method == FromLastCall && !w.isExecutable(t.Frames[at-1].Address))
		if at >= index && at < index+len(scopes) && isTrusted {
			scopes[at-index].activation = new(*a)
		}
		at++
		return isTrusted && at < index+len(scopes)
	})
	return scopes[0]
}

// maxBlockDepth bounds the nesting of lexical blocks. C++ promises 256 levels.
const maxBlockDepth = 256

// collect adds the variables of a function or a block, and of the blocks in it that hold the frame's address.
func (s *scope) collect(block dwarf.DIE, depth int, variables *[]Variable) {
	instantiated := map[dwarf.DIE]bool{}
	for d := range block.Children() {
		if origin, ok := d.Follow(dwarf.AttrAbstractOrigin); ok {
			instantiated[origin] = true
		}
		if isVariable(d) {
			*variables = append(*variables, s.variable(d))
		} else if (d.Tag == dwarf.TagLexicalBlock || d.Tag == dwarf.TagGNUFormalParameterPack) && depth < maxBlockDepth && s.isWithin(d) {
			s.collect(d, depth+1, variables)
		}
	}
	// A copy of a function leaves out the variables of which nothing is left, and the static ones.
	if origin, ok := block.Follow(dwarf.AttrAbstractOrigin); ok {
		for d := range origin.Children() {
			if isVariable(d) && !instantiated[d] {
				*variables = append(*variables, s.variable(d))
			}
		}
	}
}

func isVariable(d dwarf.DIE) bool {
	return (d.Tag == dwarf.TagVariable || d.Tag == dwarf.TagFormalParameter) && d.Name() != "" && !d.Flag(dwarf.AttrDeclaration)
}

// isWithin is true too of a block that states no addresses.
func (s *scope) isWithin(block dwarf.DIE) bool {
	ranges, _ := block.Ranges(nil)
	statesNone := !block.Has(dwarf.AttrRanges) && !block.Has(dwarf.AttrLowPC)
	return statesNone || slices.ContainsFunc(ranges, func(r dwarf.Range) bool { return r.Contains(s.Place()) })
}

func (s *scope) variable(d dwarf.DIE) Variable {
	var typ dwarf.DIE
	if owner, value, ok := d.Inherited(dwarf.AttrType); ok {
		typ, _ = owner.Unit.Reference(value)
	}
	v := newPrinter(s).variable(d.Name(), typ, s.locate(d))
	v.IsArgument = d.Tag == dwarf.TagFormalParameter
	return v
}

var errNoFrame = errors.New("the function is in its prologue or epilogue, where its frame is not set up")

// locate returns the pieces of a variable.
func (s *scope) locate(d dwarf.DIE) object {
	o := object{scope: s}
	if owner, value, ok := d.Inherited(dwarf.AttrConstValue); ok {
		o.pieces = []expression.Piece{constant(owner.Unit, value)}
		return o
	}
	owner, value, ok := d.Inherited(dwarf.AttrLocation)
	if !ok {
		return o.lost(expression.ErrOptimisedOut)
	}
	code, err := s.expressionHere(owner.Unit, value)
	if err != nil {
		return o.lost(err)
	}
	if isFixedSlot := value.IsExpression() && len(code) > 0 && dwarf.Opcode(code[0]) == dwarf.OpFbreg; isFixedSlot && s.lacksFrame() {
		return o.lost(errNoFrame)
	}
	if o.pieces, err = s.contextIn(owner.Unit).Locate(code); err != nil {
		return o.lost(err)
	}
	return o
}

func constant(u *dwarf.Unit, value dwarf.Value) expression.Piece {
	if number, ok := value.Constant(); ok && u.Bytes(value) == nil {
		return expression.Piece{Kind: expression.Computed, Number: number}
	} else if text, err := u.String(value); err == nil && value.Form.Class() == dwarf.ClassString {
		return expression.Piece{Kind: expression.Literal, Bytes: append([]byte(text), 0)}
	}
	return expression.Piece{Kind: expression.Literal, Bytes: u.Bytes(value)}
}

// lacksFrame reports whether the function stopped at the position at which it opens, or at its return.
// A location that claims the whole function, as unoptimised code has, holds only in between.
func (s *scope) lacksFrame() bool {
	if s.IsReturn {
		return false
	} else if s.isAtReturn() {
		return true
	}
	lines := s.Module.File.Symbolizer()
	opening, _ := lines.Position(s.function.entry)
	here, _ := lines.Position(s.Place())
	const longestPrologue = 256
	return here == opening && s.Place()-s.function.entry < longestPrologue
}

// expressionHere returns an attribute's expression, or the one that its location list has for the frame's address.
func (s *scope) expressionHere(u *dwarf.Unit, value dwarf.Value) ([]byte, error) {
	if value.IsExpression() {
		return u.Bytes(value), nil
	}
	var fallback []byte
	list := u.Locations(value)
	defer list.Close()
	for list.Next() {
		if list.Default {
			fallback = list.Expression
		} else if list.Contains(s.Place()) {
			return list.Expression, nil
		}
	}
	return fallback, list.Err()
}

func (s *scope) contextIn(u *dwarf.Unit) *expression.Context {
	return &expression.Context{
		Encoding: u.Encoding, Frame: s.activation, Bias: s.Module.bias, Unit: u,
		CFA: s.frameAddress, FrameBase: s.frameBase, EntryValue: s.entryValue,
	}
}

func (s *scope) frameAddress() (uint64, error) {
	if s.site.rules == nil {
		return 0, errUnknownRegister
	}
	return s.cfa()
}

func (s *scope) frameBase() (uint64, error) {
	die := s.function.die
	value, ok := die.Find(dwarf.AttrFrameBase)
	if !ok {
		return 0, errors.New("the function has no frame base")
	}
	code, err := s.expressionHere(die.Unit, value)
	if err != nil {
		return 0, err
	}
	context := s.contextIn(die.Unit)
	context.FrameBase = nil // it cannot count from itself
	return context.Value(code)
}

// entryValue asks the caller's call site what it put in a register.
func (s *scope) entryValue(register uint64) (uint64, error) {
	call, ok := s.callThatEntered()
	if !ok {
		return 0, expression.ErrOptimisedOut
	}
	u := call.Unit
	for parameter := range call.Children() {
		location, _ := parameter.Find(dwarf.AttrLocation)
		value, hasValue := findEither(parameter, dwarf.AttrCallValue, dwarf.AttrGNUCallSiteValue)
		if number, _, ok := expression.RegisterOf(u.Encoding, u.Bytes(location)); ok && number == register && hasValue {
			if result, err := s.caller.contextIn(u).Value(u.Bytes(value)); err == nil {
				return result, nil
			}
		}
	}
	return 0, expression.ErrOptimisedOut
}

// callThatEntered returns the caller's site, if it is sure that the function was entered from there and not since by a tail call.
func (s *scope) callThatEntered() (dwarf.DIE, bool) {
	if s.caller == nil {
		return dwarf.DIE{}, false
	}
	calls := &s.crash.calls
	site, ok := calls.siteOf(&s.caller.Frame)
	if !ok || calls.target(site, s.function) != s.function {
		return dwarf.DIE{}, false
	}
	rings, isComplete := calls.tailPaths(s.function, s.function)
	return site.die, isComplete && len(rings) == 0
}
