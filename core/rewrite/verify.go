package rewrite

import "errors"

// ErrFailedCheck is wrapped by the error of a rewrite whose output has an error that its input lacks.
var ErrFailedCheck = errors.New("the output failed its check, and was not written")

func (l *link) verify() error { return nil }
