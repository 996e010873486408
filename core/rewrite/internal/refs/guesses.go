package refs

import (
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
)

// call is a call or a jump from one function to the entry of another, by their indexes.
type call struct{ from, to int }

// IsGuessed reports whether a function has no size and no FDE, and is no entry point.
func IsGuessed(f *flow.Function) bool {
	return f.Parts[0].Measured && f.Parts[0].Origin != flow.FromEntry
}

// confirmGuesses tells functions from constants that happen to decode, which hand-written assembly keeps among its code.
// A guess is confirmed by a function symbol, by a call from known code, or by a call of its own that hits a
// known entry exactly. A pointer to it proves nothing, and neither does a profile, which may be wrong.
func confirmGuesses(s *Survey, calls []call) {
	code := s.in.Code
	var confirmed []int
	confirm := func(f int) {
		if f != none && !s.Functions[f].IsCode {
			s.Functions[f].IsCode, confirmed = true, append(confirmed, f)
		}
	}
	for f := range s.Functions {
		if s.Functions[f].IsCode {
			confirmed = append(confirmed, f)
		}
	}
	symbols := s.in.ELF.Symbols()
	if symbols.Len() == 0 {
		symbols = s.in.ELF.DynamicSymbols()
	}
	for i := range symbols.Len() {
		if symbol := symbols.At(i); symbol.IsFunction() && symbol.Size == 0 {
			confirm(code.Starting(symbol.Value))
		}
	}
	for _, c := range calls {
		if !IsGuessed(&code.Functions[c.to]) {
			confirm(c.from)
		}
	}
	slices.SortFunc(calls, func(x, y call) int { return x.from - y.from })
	for ; len(confirmed) > 0; confirmed = confirmed[1:] {
		from := confirmed[0]
		for i := sort.Search(len(calls), func(i int) bool { return calls[i].from >= from }); i < len(calls) && calls[i].from == from; i++ {
			confirm(calls[i].to)
		}
	}
}

// pinPossibleConstants pins the functions that nothing calls, and whose address an instruction forms. That is how code gets at
// constants too, so the checker would not accept a change to them, and the file would have to be linked again.
func pinPossibleConstants(s *Survey) {
	for _, batch := range s.Operands {
		for _, operand := range batch {
			f := int(operand.Function)
			if operand.TakesAddress && s.Functions[f].IsCode && s.in.Code.Functions[f].Parts[0].Origin == flow.FromReference {
				s.Pin(f, "it has no symbol, FDE or caller, and code that takes its address may read it as data")
			}
		}
	}
}

// unconfirmed returns the guesses that may still be constants. What looks like a call in one of them must not be patched.
func unconfirmed(s *Survey) (functions []int) {
	for f := range s.Functions {
		if !s.Functions[f].IsCode {
			functions = append(functions, f)
		}
	}
	return functions
}
