package work

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrChanged means that the input changed while it was open. That is not damage: open it again.
var ErrChanged = errors.New("the file changed on disk while it was open: open it again")

// ErrInternal marks a bug in Elfwright, as opposed to a fault of the input.
var ErrInternal = errors.New("internal error")

type abort struct{ err error }

// Abort ends the current request for a reason that is not the file's fault:
// the host cannot read or write, or the budget is spent. It unwinds to Guard,
// as a fault on a mapped file must anyway. An error that a reader returns is
// therefore always damage in the file.
func Abort(err error) { panic(abort{err}) }

// Guard runs f and returns its error, or the reason for which it aborted or panicked.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.err
		case interface{ Addr() uintptr }:
			err = ErrChanged
		default:
			err = fmt.Errorf("%w: %v\n%s", ErrInternal, cause, debug.Stack())
		}
	}()
	return f()
}
