package crash

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/crash/internal/backtrace"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
)

// Evidence is counted in bits: n bits mean that the wrong file, or the wrong load address, would do as well once in 2^n tries.
const (
	// callBits is for a return address that follows a call.
	callBits = 4
	// nameBits is for an address in the function that the text names, and for a call whose target is the function of the frame before.
	nameBits = 8
	// convincingBits is what it takes to use a file that the report does not name, or a load address that it does not give.
	convincingBits = 8
)

// evidence is how well some frames fit a file.
type evidence struct {
	bits int
	// fits and misfits count the different return addresses that follow a call, and those that should and do not.
	fits, misfits int
	// impossible says why some frame cannot be in the file at all.
	impossible error
	// resolved and unresolved count the frames that can be in the file, and those that cannot.
	resolved, unresolved int
	seen                 map[uint64]bool
}

// contradiction says what shows the file to be of another build, or returns "".
// A few misfits prove nothing, since a signal handler may put the interrupted address among the others.
func (e *evidence) contradiction() string {
	switch _, isProof := errors.AsType[otherBuild](e.impossible); {
	case isProof || e.impossible != nil && e.resolved <= e.unresolved:
		return e.impossible.Error()
	case e.misfits > e.fits:
		return fmt.Sprintf("%d of %d return addresses are not after a call instruction in it", e.misfits, e.misfits+e.fits)
	}
	return ""
}

// weigh tries the frames of one module on a file.
func weigh(p *program.Program, frames []listed) *evidence {
	e := &evidence{}
	addresses := map[*Frame]uint64{}
	for _, l := range frames {
		if l.Printed.Origin == backtrace.NoOffset {
			continue
		}
		address, err := resolve(p, l.Printed)
		if err == nil && !isCode(p.ELF, address) && !isCode(p.ELF, address-1) {
			err = fmt.Errorf("it has no code at %v", p.ELF.Address(address))
		}
		if printed := l.Printed.Code; err == nil && len(printed) > 0 {
			err = e.compareCode(codeAt(p.ELF, address, uint64(len(printed))), printed)
		}
		if err != nil {
			e.unresolved++
			if _, isProof := errors.AsType[otherBuild](err); isProof || e.impossible == nil {
				e.impossible = err
			}
			continue
		}
		addresses[l.Frame] = address
		inner, hasInner := addresses[l.inner()]
		e.add(p, l, address, inner, hasInner)
	}
	return e
}

// compareCode takes what a file has of some printed bytes. They may run past the end of its section.
func (e *evidence) compareCode(stored, printed []byte) error {
	if !bytes.HasPrefix(printed, stored) {
		return otherBuild{errors.New("its code differs from the bytes that the report shows")}
	}
	e.bits += len(stored)
	return nil
}

// add weighs one frame at an address of the file. inner is that of the frame before, if that is in the file too.
func (e *evidence) add(p *program.Program, l listed, address, inner uint64, hasInner bool) {
	if e.resolved++; e.seen[address] {
		return
	} else if e.seen == nil {
		e.seen = map[uint64]bool{}
	}
	e.seen[address] = true
	place := address
	if l.Printed.Role == backtrace.Return {
		place--
	}
	if symbol, _ := p.SymbolAt(place); isNamed(symbol, l.Printed.Function) {
		e.bits += nameBits
	}
	if !knowsCalls(p) || l.Printed.Role == backtrace.Exact || l.Method == FromStackScan || isTrampoline(p, address) {
		return
	}
	call, follows := callBefore(p, address)
	// The sanitizers and Android have stepped back by one byte, or by one instruction.
	for _, step := range [...]uint64{1, 2, 4} {
		if !follows && l.Printed.Role == backtrace.WithinCall {
			call, follows = callBefore(p, withoutMode(p.ELF, address+step))
		}
	}
	mustFollow := hasInner && !isTrampoline(p, inner) ||
		!hasInner && l.inner() != nil && l.Printed.Role == backtrace.Return && !l.mayFollowSignal()
	switch {
	case follows && hasInner && call.Use == isa.Destination && isSameFunction(p, call.Target, inner):
		e.fits, e.bits = e.fits+1, e.bits+callBits+nameBits
	case follows:
		e.fits, e.bits = e.fits+1, e.bits+callBits
	case mustFollow:
		e.misfits++
	}
}

// mayFollowSignal reports whether the frame before, which is in another module, may be a signal trampoline.
func (l listed) mayFollowSignal() bool {
	name := l.inner().Printed.Function
	return name == "" || strings.Contains(name, "restore") || strings.Contains(name, "sigreturn")
}

// isNamed compares a symbol with a printed name, which may lack its parameters or its hash.
func isNamed(symbol, printed string) bool {
	if symbol == "" || printed == "" {
		return false
	}
	name, _, _ := strings.Cut(printed, "(")
	spelt, _, _ := strings.Cut(elf.Demangle(symbol), "(")
	return symbol == printed || spelt == name
}

// isSameFunction reports whether a call's target is the start of the function that holds an address.
func isSameFunction(p *program.Program, target, address uint64) bool {
	if name, offset := p.SymbolAt(address - 1); name != "" {
		return address-1-uint64(offset) == target
	}
	for _, table := range p.Frames().Tables {
		if fde := table.Find(address - 1); fde != nil {
			return fde.Start == target
		}
	}
	return false
}
