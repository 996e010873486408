package crash

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/crash/internal/coredump"
)

// activation is a frame with its registers.
type activation struct {
	Frame
	registers coredump.Registers
	site      *site
	*walker
}

// Register implements expression.Frame.
func (a *activation) Register(number uint64) (uint64, error) {
	if value, ok := a.registers.Get(coredump.Register(min(number, uint64(coredump.NoRegister)))); ok {
		return value, nil
	}
	return 0, errUnknownRegister
}

var errUnknownRegister = errors.New("it is in a register that was not saved")

// site is what is known of one address in the code. Threads and recursive calls share it.
type site struct {
	module *Module
	// trampoline is set if the code there returns from a signal handler.
	trampoline *coredump.Trampoline
	// rules is nil if no call-frame information covers it.
	rules *rules
}

type siteKey struct {
	address  uint64
	isReturn bool
}

// walker unwinds the stacks of one process.
type walker struct {
	*space
	machine *coredump.Machine
	sites   map[siteKey]*site
}

func newWalker(s *space) *walker { return &walker{s, s.core.Machine, map[siteKey]*site{}} }

// errOutermost is how a healthy stack ends.
var errOutermost = errors.New("the frame has no caller")

// walk visits the frames of a thread, innermost first, until visit returns false. It returns why it ended early, or nil.
func (w *walker) walk(thread *coredump.Thread, limit int, visit func(*activation) bool) error {
	a, caller := &activation{walker: w, registers: thread.Registers}, &activation{walker: w}
	a.Method = FromRegisters
	// Stacks may be switched, so the stack pointer need not rise. A ring is found by Brent's method instead.
	var landmark [2]uint64
	for count := 1; ; count++ {
		if w.locate(a); !visit(a) {
			return nil
		}
		sp, _ := a.registers.Get(w.machine.SP)
		if here := [2]uint64{a.Address, sp}; count > 1 && here == landmark && sp != 0 {
			return errors.New("the frames repeat, so the stack is damaged")
		} else if count&(count-1) == 0 {
			landmark = here
		}
		switch err := a.unwind(caller); {
		case errors.Is(err, errOutermost) || err == nil && caller.registers.PC == 0 && caller.Method != FromSignal:
			return nil
		case err != nil:
			return err
		case count >= limit:
			return fmt.Errorf("it has more frames than the limit, %d", limit)
		}
		a, caller = caller, a
	}
}

// locate fills in the frame of an activation that has its registers and its method.
func (w *walker) locate(a *activation) {
	key := siteKey{a.registers.PC &^ w.machine.ModeBits, a.Method != FromRegisters && a.Method != FromSignal}
	if w.sites[key] == nil {
		w.sites[key] = w.survey(key)
	}
	a.site = w.sites[key]
	a.Frame = Frame{Address: key.address, Module: a.site.module, Method: a.Method}
	a.IsSignal = a.site.trampoline != nil || a.site.rules != nil && a.site.rules.isSignal
	// A handler returns to the very start of its trampoline, which no call precedes.
	a.IsReturn = key.isReturn && !a.IsSignal
	if m := a.Module; m != nil && m.File != nil {
		a.FileAddress, a.IsPlaced = a.Address-m.bias, true
	}
}

func (w *walker) survey(key siteKey) *site {
	place := key.address
	if key.isReturn {
		place--
	}
	s := &site{module: w.moduleAt(place)}
	if s.module != nil {
		w.need(s.module)
	}
	if s.trampoline = trampolineAt(w.machine, w.read(key.address, longestInstruction)); s.module != nil && s.module.File != nil {
		s.rules = rulesAt(s.module.File, place-s.module.bias)
	}
	return s
}

func trampolineAt(machine *coredump.Machine, code []byte) *coredump.Trampoline {
	for i := range machine.Trampolines {
		if t := &machine.Trampolines[i]; bytes.HasPrefix(code, []byte(t.Code)) {
			return t
		}
	}
	return nil
}

// entryStubSize covers the code at a program's entry point, which has no call-frame information on some machines.
const entryStubSize = 64

// unwind sets the caller's registers, and the method by which they were found.
func (a *activation) unwind(caller *activation) error {
	caller.registers = coredump.Registers{}
	switch {
	case a.site.trampoline != nil:
		return a.restoreContext(caller)
	case a.IsReturn && !a.isExecutable(a.Address-1):
		return fmt.Errorf("the return address %#x is not in code: the stack was probably overwritten", a.Address)
	case a.site.rules == nil && a.IsReturn && a.Address-a.entry() < entryStubSize:
		return errOutermost
	}
	failure := a.whyNoRules()
	if a.site.rules != nil {
		// Registers are lost in a guess, and the next guess may do without them. Other failures end the walk.
		if failure = a.applyRules(caller); !errors.Is(failure, errUnknownRegister) {
			return failure
		}
		failure = errors.New("its call-frame information needs a register that was not saved")
	}
	if !a.IsReturn && a.followLastCall(caller) || a.followFramePointer(caller) {
		return nil
	}
	return failure
}

func (a *activation) whyNoRules() error {
	switch m := a.Module; {
	case a.site.rules != nil:
		return nil
	case m == nil:
		return fmt.Errorf("no module contains %#x, and there is no frame pointer to follow", a.Address)
	case !m.hasCode():
		return fmt.Errorf("the file of %s is missing, and there is no frame pointer to follow", m.Name())
	default:
		return fmt.Errorf("%s has no call-frame information for %#x, and there is no frame pointer to follow", m.Name(), a.FileAddress)
	}
}

// restoreContext reads the registers that the kernel saved when it delivered a signal.
func (a *activation) restoreContext(caller *activation) error {
	sp, ok := a.registers.Get(a.machine.SP)
	if !ok {
		return errors.New("the stack pointer at a signal frame is not known")
	}
	for i, slot := range a.site.trampoline.Slots {
		value, err := a.word(sp + a.site.trampoline.Offset + uint64(i)*a.wordSize())
		if err != nil {
			return err
		}
		caller.registers.Load(slot, value)
	}
	caller.Method = FromSignal
	return nil
}

// keepPreserved copies the registers that the ABI has a function leave as it found them.
func (a *activation) keepPreserved(caller *activation) {
	for _, register := range a.machine.Preserved {
		if value, ok := a.registers.Get(register); ok {
			caller.registers.Set(register, value)
		}
	}
}

func (a *activation) returnTo(caller *activation, address uint64, method Method) {
	caller.registers.PC, caller.Method = address, method
	caller.registers.Set(a.machine.PC, address)
}
