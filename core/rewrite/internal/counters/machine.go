package counters

import (
	abi "debug/elf"
	"encoding/binary"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// machine is what instrumentation needs to know of an instruction set and of Linux on it.
type machine struct {
	// count adds 1 to a counter, and may change the flags; countKeepingFlags changes nothing else.
	count, countKeepingFlags *ir.Sequence
	// leaveBy and arrive make the two sequences of pairs. They change nothing else either.
	leaveBy func(number jumpNumber, jump uint16) *ir.Sequence
	arrive  func(number jumpNumber, row address) *ir.Sequence
	// countTarget makes the sequence that goes before an indirect call, or returns nil. It may change the flags.
	countTarget func(in *flow.Instruction, code []byte, site targetSite, atomic bool) *ir.Sequence
	// callAdded calls a place in the added code. It may only follow a call. It first moves
	// the stack pointer, or the checker would take it for a further call of the program's own.
	callAdded *ir.Sequence
	// flags is nil if count keeps them too.
	flags func(code []byte) isa.Need
	// isSystemCall is asked of instructions of systemCallSize bytes.
	isSystemCall   func(instruction []byte) bool
	systemCallSize uint8
	// exclusive, if there are such instructions, reports whether one opens or closes an exclusive access.
	exclusive func(instruction []byte) (opens, closes bool)

	encoder encoder
	calls   [systemCalls]int
	// loadsConstant reports whether some code may move a number below 65,536 into a register.
	loadsConstant func(code []byte, value int) bool
	// noFollow and onlyDirectory are O_NOFOLLOW and O_DIRECTORY. statMode and statOwner are offsets in struct stat.
	noFollow, onlyDirectory, statMode, statOwner int
	// muslSkipsInit is set where musl is built with NO_LEGACY_INITFINI.
	muslSkipsInit bool
}

func machineFor(file *elf.File, atomic bool) (*machine, error) {
	build := map[abi.Machine]func(atomic bool) *machine{abi.EM_X86_64: newX64, abi.EM_AARCH64: newARM64}[file.Machine]
	if build == nil {
		return nil, fmt.Errorf("instrumentation is not supported on %s", elf.MachineName(file.Machine))
	}
	if file.OSABI != abi.ELFOSABI_NONE && file.OSABI != abi.ELFOSABI_LINUX {
		return nil, fmt.Errorf("instrumentation needs Linux system calls, but this file is for %s", file.OSABIName())
	}
	return build(atomic), nil
}

type systemCall uint8

const (
	sysClose systemCall = iota
	sysFallocate
	sysFcntl
	sysFstat
	sysFstatat
	sysFstatfs
	sysGetegid
	sysGeteuid
	sysGetgid
	sysGetpid
	sysGetrandom
	sysGetuid
	sysIoctl
	sysLinkat
	sysMmap
	sysMremap
	sysMunmap
	sysOpenat
	sysPrctl
	sysPread
	sysPwrite
	sysRead
	sysRenameat2
	sysSeccomp
	sysSigprocmask
	sysSigtimedwait
	sysUnlinkat
	sysWrite
	systemCalls
)

// fix notes that the next instruction of a sequence is to be aimed at an address.
func fix(s *ir.Sequence, field ir.Field, a address) {
	s.Fixups = append(s.Fixups, ir.Fixup{Offset: uint32(len(s.Code)), Field: field, Base: a.base, Addend: a.offset})
}

func words(s *ir.Sequence, all ...uint32) {
	for _, word := range all {
		s.Code = binary.LittleEndian.AppendUint32(s.Code, word)
	}
}

// deepen notes by how much the last instruction of a sequence has lowered the stack pointer.
func deepen(s *ir.Sequence, by int) {
	if len(s.Stack) > 0 {
		by += int(s.Stack[len(s.Stack)-1].Depth)
	}
	s.Stack = append(s.Stack, ir.StackStep{Offset: uint32(len(s.Code)), Depth: uint32(by)})
}
