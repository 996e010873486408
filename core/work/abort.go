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

// abort is both the value that Abort panics with and the error that Catch makes of it.
type abort struct{ error }

func (a abort) Unwrap() error { return a.error }

// Abort ends the current request for a reason that is not the file's fault: the host cannot read or write, or the
// budget is spent. It unwinds the stack to the nearest Catch, as a fault on a mapped file must anyway. An error that
// a reader returns is therefore always damage in the file.
func Abort(err error) { panic(abort{err}) }

// Aborted reports whether an error ended its request through Abort or a panic, as opposed to being returned.
func Aborted(err error) bool {
	_, ok := errors.AsType[abort](err)
	return ok
}

// Catch makes the calling function return an error if it aborts, panics or faults on a mapped file.
// Every public call that answers a request starts with it:
//
//	defer work.Catch(&err)()
func Catch(err *error) func() {
	before := debug.SetPanicOnFault(true)
	return func() {
		debug.SetPanicOnFault(before)
		switch cause := recover().(type) {
		case nil:
		case abort:
			*err = cause
		case interface{ Addr() uintptr }:
			*err = abort{ErrChanged}
		default:
			*err = abort{fmt.Errorf("%w: %v\n%s", ErrInternal, cause, debug.Stack())}
		}
	}
}

// Guard runs f and returns its error, or the reason for which it aborted or panicked.
func Guard(f func() error) (err error) {
	defer Catch(&err)()
	return f()
}
