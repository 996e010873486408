package counters

import (
	"path"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// The start-up routine maps a lane of the counter file over the counters, so that the kernel saves them
// however the process ends. It runs before the file's initialisers, and again in each child of fork.
// It calls no library, allocates no heap, keeps no descriptor and leaves errno alone.

// The zeroed data has three parts, each aligned for mmap: the routine's state, the mapping that holds a lock, and the lane.
const (
	// stateProcess is the id of the process that last ran the routine.
	stateProcess = 0
	// stateMapped is 1 once a lane is mapped.
	stateMapped = 8
	// stateSeccomp is the seccomp mode in which the first process started.
	stateSeccomp  = 16
	lockMappingAt = profile.LaneAlignment
	laneAt        = 2 * profile.LaneAlignment
)

// The routine's frame.
const (
	oldMask local = 8 * iota
	newMask
	// isChild is not 0 after a fork.
	isChild
	// noTime is a struct timespec of 0.
	noTime
	_
	// draftName is a string of up to sixteen bytes.
	draftName
	_
	_
	// inode and fileSystem are the counter file's st_ino and f_type.
	inode
	fileSystem
	// buffer holds a struct stat, statfs or flock, or a header.
	buffer
	frameSize = int(buffer) + 160
)

// Its variables.
const (
	descriptor = variable + iota
	// directory is the descriptor of the file's directory, and then offset is that of the lane.
	directory
	mapping
	position
	message
	offset = directory
)

// Numbers of Linux that are the same on both machines.
const (
	currentDirectory = -100
	noFollowAt       = 0x100
	readOnly         = 0x80000 // with O_CLOEXEC, as are the next three
	readWrite        = 0x80902 // with O_NOCTTY and O_NONBLOCK
	createNew        = 0x800c1
	pathOnly         = 0x280000
	statInode        = 8
	statSize         = 48
	errNoEntry       = -2
	errAgain         = -11
	mayNothing       = 0
	mayRead          = 1
	mayReadWrite     = 3
	mapShared        = 0x01
	mapPrivate       = 0x02
	mapFixed         = 0x10
	mapZeros         = 0x22
)

// maxLanes bounds the processes that count at once.
const maxLanes = 4096

// Why counts are not saved. Each is also the label of the code that says so.
const (
	isPrivileged = "the process has raised privileges"
	cannotCreate = "it cannot be created; check its directory, the permissions and the free space"
	cannotOpen   = "it cannot be opened for writing"
	isIrregular  = "it is not a regular file, or is a symbolic link"
	isForeign    = "another user owns it"
	isOther      = "it is not a whole profile of this build; remove it"
	hasNoRoom    = "there is no room for this process's counters"
	isCrowded    = "4096 processes are counting into it, which is the limit"
	cannotMap    = "it cannot be mapped"
)

type startup struct {
	*assembler
	file *profile.CounterFile
	// constants starts with the file's own start.
	constants []byte
	path      address
}

// newStartup returns the routine with its constants and data.
func newStartup(m *machine, file *profile.CounterFile, start []byte, profilePath string) ir.Additions {
	s := &startup{assembler: newAssembler(m), file: file, constants: start}
	s.path = s.text(profilePath + "\x00")
	m.encoder.open(&s.code)
	m.encoder.enter(&s.code, frameSize)
	s.begin()
	s.refusePrivileges()
	s.create(path.Dir(profilePath))
	s.open()
	s.lockLane()
	s.mapLane()
	s.end(profilePath)
	return ir.Additions{
		Code: s.finish(), Hooks: true, MuslSkipsInit: m.muslSkipsInit, Constants: s.constants, Complete: file.Complete,
		DataSize: laneAt + file.LaneSize + pairsSlack, DataAlignment: profile.LaneAlignment,
	}
}

// routineOffset is where the routine starts in the added code.
func (m *machine) routineOffset() uint64 {
	var hook ir.Sequence
	m.encoder.open(&hook)
	return uint64(len(hook.Code))
}

func data(at uint64) address { return address{ir.AddedData, at} }

func (s *startup) text(text string) address {
	s.constants = append(s.constants, text...)
	return address{ir.AddedConstants, uint64(len(s.constants) - len(text))}
}

// begin returns at once unless this is the first run, or a child of fork that can safely take a lane of its own.
// The parent is told by fork's result, so it makes no system call.
func (s *startup) begin() {
	s.load(position, data(stateProcess))
	s.store(isChild, position)
	s.jumpIf(position, unequal, 0, "after fork")
	s.call(sysPrctl, getSeccomp, 0, 0, 0, 0)
	s.store(data(stateSeccomp), result)
	s.jump("identify")

	s.label("after fork")
	s.and(result, uint64(0xffffffff))
	s.jumpIf(result, unequal, 0, "return")
	s.load(position, data(stateMapped))
	s.jumpIf(position, equal, 0, "return")
	s.returnIfNewlyFiltered()

	s.label("identify")
	s.call(sysGetpid)
	s.load(position, data(stateProcess))
	s.jumpIf(position, equal, result, "return")
	s.store(data(stateProcess), result)

	// A write past the limit on file sizes, or to a closed pipe, would otherwise kill the program.
	const block, brokenPipe, fileTooLarge = 0, 13, 25
	s.store(newMask, 1<<(brokenPipe-1)|1<<(fileTooLarge-1))
	s.call(sysSigprocmask, block, newMask, oldMask, 8)
	s.set(descriptor, -1)
}

// refusePrivileges reads AT_SECURE from /proc, since a library's initialiser is not given the auxiliary
// vector. The tests before that find the usual causes where /proc is not mounted.
func (s *startup) refusePrivileges() {
	const getDumpable, atSecure = 3, 23
	for _, ids := range [][2]systemCall{{sysGetuid, sysGeteuid}, {sysGetgid, sysGetegid}} {
		s.call(ids[0])
		s.set(position, result)
		s.call(ids[1])
		s.jumpIf(result, unequal, position, isPrivileged)
	}
	s.call(sysOpenat, currentDirectory, s.text("/proc/self/auxv\x00"), readOnly)
	s.set(descriptor, result)
	s.jumpIf(result, below, -maxErrno, "next entry")
	s.call(sysPrctl, getDumpable, 0, 0, 0, 0)
	s.jumpIf(result, unequal, 1, isPrivileged)

	s.label("next entry")
	s.call(sysRead, descriptor, buffer, 16)
	s.jumpIf(result, unequal, 16, "ordinary")
	s.load(result, buffer)
	s.jumpIf(result, unequal, atSecure, "next entry")
	s.load(result, buffer+8)
	s.jumpIf(result, unequal, 0, isPrivileged)
	s.label("ordinary")
	s.close()
}

func (s *startup) close() {
	s.call(sysClose, descriptor)
	s.set(descriptor, -1)
}

// end prints why the counts are not saved. A child that gets no lane prints nothing, since it goes on counting in its parent's.
func (s *startup) end(profilePath string) {
	const standardError, setMask = 2, 2
	reasons := []string{isPrivileged, cannotCreate, cannotOpen, isIrregular, isForeign, isOther, hasNoRoom, isCrowded, cannotMap}
	for _, reason := range reasons {
		text := "elfwright: this run's counts are not saved to " + profilePath + ": " + reason + "\n"
		s.label(reason)
		s.set(message, s.text(text))
		s.set(position, len(text))
		s.jump("say")
	}
	s.label("say")
	s.close() // it has the number 2 if the program has no standard error
	s.load(result, isChild)
	s.jumpIf(result, unequal, 0, "said")
	s.call(sysWrite, standardError, message, position)
	s.label("said")
	s.forgetSignals()

	s.label("unblock")
	s.call(sysSigprocmask, setMask, oldMask, 0, 8)
	s.label("return")
	s.encoder.leave(&s.code, frameSize)
}

// forgetSignals discards the blocked signals that the routine's own writes have raised.
func (s *startup) forgetSignals() {
	s.store(noTime, 0)
	s.store(noTime+8, 0)
	s.label("next signal")
	s.call(sysSigtimedwait, newMask, 0, noTime, 8)
	s.jumpIf(result, below, -maxErrno, "next signal")
}
