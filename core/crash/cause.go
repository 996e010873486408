package crash

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/crash/internal/backtrace"
	"github.com/elfwright/elfwright/core/crash/internal/signals"
	"github.com/elfwright/elfwright/core/isa"
)

// CauseKind names a kind of crash.
type CauseKind string

// The kinds.
const (
	NullPointer    CauseKind = "null-pointer"
	StackOverflow  CauseKind = "stack-overflow"
	BadJump        CauseKind = "bad-jump"
	BadAccess      CauseKind = "bad-access"
	Assertion      CauseKind = "assertion"
	Abort          CauseKind = "abort"
	Exception      CauseKind = "uncaught-exception"
	Unsupported    CauseKind = "unsupported-instruction"
	Trap           CauseKind = "trap"
	Authentication CauseKind = "authentication"
	DivisionByZero CauseKind = "division"
	SentByProcess  CauseKind = "sent"
	Reported       CauseKind = "reported"
)

// Cause is the likely reason for a crash.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Message gives the evidence.
	Message string `json:"message"`
}

func causef(kind CauseKind, format string, args ...any) *Cause {
	return &Cause{kind, fmt.Sprintf(format, args...)}
}

const (
	// nullPages is what Linux keeps unmapped at address 0. A null pointer with a field's offset added lies there.
	nullPages = 64 << 10
	// stackReach is how far from the stack pointer a function plausibly touches its stack.
	stackReach = 64 << 10
	// largestFrame is how far below its stack a function's large array plausibly moves the stack pointer.
	largestFrame = 256 << 20
)

func nullPointer(address uint64) *Cause {
	return causef(NullPointer, "a null pointer was dereferenced: the faulting address is %#x", address)
}

func diagnoseText(log *backtrace.Log) *Cause {
	top := log.Traces[0].Frames[0]
	isFault := log.HasFault && (log.Signal == signals.Segmentation || log.Signal == signals.Bus)
	switch {
	case log.Diagnosis != "":
		return causef(Reported, "%s", log.Diagnosis)
	case log.Assertion != "":
		return causef(Assertion, "an assertion failed: %s", log.Assertion)
	case isFault && top.HasAddress && top.Address == log.Fault && top.Module == "":
		return badJump(log.Fault, false)
	case isFault && log.Fault < nullPages:
		return nullPointer(log.Fault)
	case isFault && log.StackPointer != 0 && log.StackPointer-log.Fault < smallestPage:
		return causef(StackOverflow, "the stack overflowed: the faulting address, %#x, is at the stack pointer", log.Fault)
	}
	return nil
}

func badJump(address uint64, isMapped bool) *Cause {
	switch {
	case address < nullPages:
		return causef(BadJump, "a jump to unmapped memory at %#x, as in a call through a null function pointer", address)
	case isMapped:
		return causef(BadJump, "a jump to memory that is not executable, at %#x", address)
	}
	return causef(BadJump, "a jump to unmapped memory at %#x", address)
}

// diagnoseCore looks at the thread that received the signal.
func (c *Crash) diagnoseCore(w *walker) *Cause {
	signal, thread := w.core.Signal, c.Threads[0]
	var stopped, interrupted *activation
	_ = w.walk(thread.state, maxFrames, func(a *activation) bool { // the first walk has reported any error
		if a.Method == FromRegisters {
			stopped = new(*a)
		} else if a.Method == FromSignal {
			interrupted = new(*a)
		}
		return interrupted == nil
	})
	// A handler that reports a fault ends by raising a signal of its own, which hides the first.
	if interrupted != nil && (signal.WasSent() || !signal.HasInfo) {
		if cause := interrupted.diagnoseFault(interrupted.accessedAddress()); cause != nil {
			return causef(cause.Kind, "%s; a signal handler ran afterwards", cause.Message)
		}
	}
	switch {
	case signal.WasSent() && signal.Sender != 0 && signal.Sender != c.PID:
		return causef(SentByProcess, "the signal was sent by process %d, and was not caused by a fault in this one", signal.Sender)
	case signal.Number == signals.Abort:
		return c.diagnoseAbort(thread)
	case signal.WasSent():
		return causef(SentByProcess, "the process sent the signal to itself")
	case signal.Number == signals.Segmentation || signal.Number == signals.Bus:
		if signal.HasAddress() {
			return stopped.diagnoseFault(signal.Address, true)
		}
		return stopped.diagnoseFault(stopped.accessedAddress())
	case signal.Number == signals.Illegal || signal.Number == signals.Trap:
		return c.diagnoseInstruction(signal.Number)
	case signal.Number == signals.Arithmetic && signal.Code == integerDivision:
		return causef(DivisionByZero, "an integer division by zero, or of the most negative integer by -1")
	}
	return nil
}

// integerDivision is FPE_INTDIV.
const integerDivision = 1

// diagnoseFault explains a fault of the frame's instruction. It returns nil if the instruction could have run.
func (a *activation) diagnoseFault(address uint64, hasAddress bool) *Cause {
	sp, _ := a.registers.Get(a.machine.SP)
	if !hasAddress {
		address = sp - a.wordSize() // where a call or a push would write
	}
	unsigned := a.Address &^ a.core.SignatureBits
	switch {
	case unsigned != a.Address && a.isExecutable(unsigned):
		return causef(Authentication, "a pointer to %#x failed authentication: it was overwritten, or wrongly signed", unsigned)
	case !a.isExecutable(a.Address):
		return badJump(a.Address, a.isMapped(a.Address))
	case a.overflowsStack(sp, address):
		return causef(StackOverflow, "the stack overflowed: the stack pointer, %#x, has reached its end", sp)
	case !hasAddress:
		return a.diagnoseReturn(sp)
	case address < nullPages && a.permissions(address) == 0:
		return nullPointer(address)
	case !a.isMapped(address &^ a.core.SignatureBits):
		return causef(BadAccess, "an access to unmapped memory at %#x, probably through a stale or corrupt pointer", address)
	case a.Method == FromRegisters && a.core.Signal.Number == signals.Segmentation && a.permissions(address)&^abi.PF_X == abi.PF_R:
		return causef(BadAccess, "a write to read-only memory at %#x", address)
	}
	return nil
}

// diagnoseReturn explains x86's fault at a return, which comes before the jump if the address is not canonical.
func (a *activation) diagnoseReturn(sp uint64) *Cause {
	target, err := a.word(sp)
	if !a.isAtReturn() || a.machine.HasLink() || err != nil || a.isMapped(target) {
		return nil
	}
	return causef(BadJump, "a return to unmapped memory at %#x: the stack was overwritten", target)
}

// overflowsStack reports whether an address lies in the gap below a stack, with the stack pointer at or beyond that stack's end.
func (s *space) overflowsStack(sp, address uint64) bool {
	var end uint64
	for _, segment := range s.core.ELF.Segments {
		if segment.Type == abi.PT_LOAD && segment.Flags&abi.PF_W != 0 && segment.Addr > address && (end == 0 || segment.Addr < end) {
			end = segment.Addr
		}
	}
	switch {
	case end == 0 || s.isWritable(address) || address+stackReach < sp:
		return false
	case sp >= end:
		return true
	}
	return end-sp < largestFrame && !s.isWritable(sp)
}

func (c *Crash) diagnoseInstruction(signal int) *Cause {
	in := c.Instruction
	switch {
	case in == nil || in.Text == "":
		return nil
	case in.decoded.Flow == isa.Trap:
		return causef(Trap, "the program ran a trap (%s), which compilers put at failed checks and in unreachable code", in.Text)
	case signal != signals.Illegal:
		return nil
	case in.decoded.Marks.Has(isa.Authenticates):
		return causef(Authentication, "the return address failed authentication (%s): it was probably overwritten", in.Text)
	case c.missedLandingPad(in):
		return causef(BadJump, "an indirect branch reached an instruction that is not a landing pad (BTI)")
	case in.decoded.Flow == isa.Invalid:
		return causef(BadJump, "the bytes at %#x are not a valid instruction: execution reached data, or the middle of an instruction",
			in.Address)
	}
	return causef(Unsupported, "the CPU lacks the instruction %q: the code was built for a newer or different processor", in.Text)
}

// missedLandingPad reads the BTYPE field of AArch64's state, which is set between an indirect branch and its target.
func (c *Crash) missedLandingPad(in *Instruction) bool {
	const branchType = 3 << 10
	m := c.Threads[0].Frames[0].Module
	isBranch := func(r Register) bool { return r.Name == "pstate" && r.Value&branchType != 0 }
	return m != nil && m.File != nil && m.File.ClaimsLandingPads() && slices.ContainsFunc(c.Threads[0].Registers, isBranch) &&
		!in.decoded.Marks.Has(isa.CallPad|isa.JumpPad)
}

// abortDepth is how many frames may lie between the signal and the reason for an abort.
const abortDepth = 24

func (c *Crash) diagnoseAbort(thread *Thread) *Cause {
	frames := thread.Frames[:min(len(thread.Frames), abortDepth)]
	through := func(parts ...string) bool {
		return slices.ContainsFunc(frames, func(f Frame) bool {
			return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(f.symbol(), part) })
		})
	}
	switch message := c.abortMessage(frames); {
	case message != "" && through("__assert"):
		return causef(Assertion, "an assertion failed: %s", message)
	case message != "":
		return causef(Abort, "the C library aborted: %s", message)
	case through("__assert"):
		return causef(Assertion, "an assertion failed")
	case through("_ZSt9terminatev", "__terminate") && through("__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "call_terminate"):
		return causef(Exception, "a C++ exception was not caught, so std::terminate aborted")
	case through("rust_panic", "panicking"):
		return causef(Abort, "a Rust panic aborted the program")
	case through("abort"):
		return causef(Abort, "the program called abort")
	}
	return nil
}

// abortMessage reads what glibc keeps of its last words: __abort_msg points to a 32-bit size and the text.
func (c *Crash) abortMessage(frames []Frame) string {
	const maxMessage = 1024
	for _, f := range frames[:min(len(frames), 2)] {
		if !f.IsPlaced {
			continue
		}
		for _, symbol := range f.Module.File.DebugHolder().SymbolsNamed("__abort_msg") {
			if block, err := c.space.word(f.Module.bias + symbol.Address); err == nil && block != 0 {
				message, _ := c.space.text(block+4, maxMessage)
				return strings.TrimSpace(message)
			}
		}
	}
	return ""
}
