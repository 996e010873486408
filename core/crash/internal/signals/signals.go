// Package signals names Linux's signals, which have the same numbers on every machine whose cores are read.
package signals

import (
	"slices"
	"strconv"
	"strings"
)

// The signals by which a program crashes.
const (
	Illegal      = 4
	Trap         = 5
	Abort        = 6
	Bus          = 7
	Arithmetic   = 8
	Segmentation = 11
)

const names = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ " +
	"VTALRM PROF WINCH IO PWR SYS"

// Name returns a name such as "SIGSEGV".
func Name(number int) string {
	if all := strings.Fields(names); number >= 1 && number <= len(all) {
		return "SIG" + all[number-1]
	}
	return "signal " + strconv.Itoa(number)
}

// Number is the inverse of Name. It returns 0 for an unknown name.
func Number(name string) int {
	return slices.Index(strings.Fields(names), strings.TrimPrefix(name, "SIG")) + 1
}

// IsFault reports whether a signal, when the kernel sends it, comes with the address that caused it.
func IsFault(number int) bool {
	return number == Illegal || number == Bus || number == Arithmetic || number == Segmentation
}
