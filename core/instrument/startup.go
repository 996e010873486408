package instrument

import (
	"encoding/binary"
	"path"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite"
)

// The start-up routine maps a lane of the counter file over the counters, so that the kernel saves them
// however the process ends. It runs before the file's initialisers, and again after each fork.
// It calls no library, allocates no heap, keeps no descriptor and leaves errno alone.

// The zeroed data is the routine's own state, and then the counters.
const (
	// stateProcess is the id of the process that last ran the routine, and stateMapped is 1 once a lane is mapped.
	stateProcess = 0
	stateMapped  = 8
	countersAt   = profile.LaneAlignment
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
	// draftName is a string of sixteen letters.
	draftName
	_
	_
	// buffer holds a struct stat, a struct flock or a header.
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
	statSize         = 48
	errNoEntry       = -2
	errAgain         = -11
	errUnsupported   = -95
	mayRead          = 1
	mayReadWrite     = 3
	mapShared        = 0x01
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
func newStartup(m *machine, file *profile.CounterFile, profilePath string) rewrite.Additions {
	s := &startup{assembler: newAssembler(m), file: file, constants: file.Start}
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
	return rewrite.Additions{
		Code: s.finish(), Hooks: true, Constants: s.constants,
		DataSize: countersAt + file.LaneSize + pairsSlack, DataAlignment: profile.LaneAlignment,
	}
}

// routineOffset is where the routine starts in the added code.
func (m *machine) routineOffset() uint64 {
	var hook rewrite.Sequence
	m.encoder.open(&hook)
	return uint64(len(hook.Code))
}

func data(at uint64) address { return address{rewrite.AddedData, at} }

func (s *startup) text(text string) address {
	s.constants = append(s.constants, text...)
	return address{rewrite.AddedConstants, uint64(len(s.constants) - len(text))}
}

// begin returns at once in the parent after a fork, and where there is no lane to leave.
func (s *startup) begin() {
	s.call(sysGetpid)
	s.load(position, data(stateProcess))
	s.jumpIf(position, equal, result, "return")
	s.store(data(stateProcess), result)
	s.store(isChild, position)
	s.jumpIf(position, equal, 0, "begin")
	s.load(position, data(stateMapped))
	s.jumpIf(position, equal, 0, "return")

	// A write past the limit on file sizes, or to a closed pipe, would otherwise kill the program.
	const block, brokenPipe, fileTooLarge = 0, 13, 25
	s.label("begin")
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

// create makes the file, if there is none, under another name: no process may see it before it is whole.
func (s *startup) create(dir string) {
	s.call(sysFstatat, currentDirectory, s.path, buffer, noFollowAt)
	s.jumpIf(result, unequal, errNoEntry, "exists")
	s.call(sysOpenat, currentDirectory, s.text(dir+"\x00"), pathOnly)
	s.jumpIfFailed(cannotCreate)
	s.set(directory, result)
	s.nameDraft()
	s.call(sysOpenat, directory, draftName, createNew, 0o644)
	s.jumpIfFailed("drafted")
	s.set(descriptor, result)

	described := uint64(len(s.file.Start))
	s.call(sysWrite, descriptor, address{base: rewrite.AddedConstants}, described)
	s.jumpIf(result, unequal, described, "discard")
	zeros := s.file.LanesAt + s.file.LaneSize - described
	s.call(sysMmap, 0, zeros, mayRead, mapZeros, -1, 0)
	s.jumpIfFailed("discard")
	s.set(mapping, result)
	s.call(sysWrite, descriptor, mapping, zeros)
	s.set(position, result)
	s.call(sysMunmap, mapping, zeros)
	s.jumpIf(position, unequal, zeros, "discard")

	// Neither call replaces a file, so of two processes that get here, both use the first one's.
	const noReplace = 1
	s.call(sysLinkat, directory, draftName, currentDirectory, s.path, 0)
	s.jumpIf(result, equal, 0, "discard")
	s.call(sysRenameat2, directory, draftName, currentDirectory, s.path, noReplace)
	s.label("discard")
	s.call(sysUnlinkat, directory, draftName, 0)
	s.close()
	s.label("drafted")
	s.call(sysClose, directory)
	s.call(sysFstatat, currentDirectory, s.path, buffer, noFollowAt)
	s.jumpIfFailed(cannotCreate)
	s.label("exists")
}

// nameDraft spells ".profile" and eight random letters.
func (s *startup) nameDraft() {
	const dontWait = 1
	s.store(draftName, binary.LittleEndian.Uint64([]byte(".profile")))
	s.store(draftName+16, 0)
	s.load(position, data(stateProcess))
	s.store(draftName+8, position)
	s.call(sysGetrandom, draftName+8, 8, dontWait)
	s.load(position, draftName+8)
	s.and(position, uint64(0x0f0f0f0f0f0f0f0f))
	s.add(position, binary.LittleEndian.Uint64([]byte("aaaaaaaa")))
	s.store(draftName+8, position)
}

// open looks before it opens, since opening a device may act on it, and again afterwards.
func (s *startup) open() {
	s.jumpIfFailed(cannotOpen)
	s.requireOwnRegularFile()
	s.call(sysOpenat, currentDirectory, s.path, readWrite|s.noFollow)
	s.jumpIfFailed(cannotOpen)
	s.set(descriptor, result)
	s.call(sysFstat, descriptor, buffer)
	s.jumpIfFailed(cannotOpen)
	s.requireOwnRegularFile()
	s.load(position, buffer+statSize)

	s.call(sysPread, descriptor, buffer, profile.HeaderSize, 0)
	s.jumpIf(result, unequal, profile.HeaderSize, isOther)
	for at := 0; at < profile.HeaderSize; at += 8 {
		s.load(result, buffer+local(at))
		s.jumpIf(result, unequal, binary.LittleEndian.Uint64(s.file.Start[at:]), isOther)
	}
	s.jumpIf(position, notBelow, s.file.LanesAt+(maxLanes+1)*s.file.LaneSize, isOther)
	s.label("whole lanes")
	s.jumpIf(position, below, s.file.LanesAt+s.file.LaneSize, isOther)
	s.add(position, -s.file.LaneSize)
	s.jumpIf(position, unequal, s.file.LanesAt, "whole lanes")
}

func (s *startup) requireOwnRegularFile() {
	const kindBits, regular = 0o170000, 0o100000
	s.load(position, buffer+local(s.statMode))
	s.and(position, kindBits)
	s.jumpIf(position, unequal, regular, isIrregular)
	s.load(position, buffer+local(s.statOwner))
	s.and(position, 0xffffffff)
	s.call(sysGeteuid)
	s.jumpIf(position, unequal, result, isForeign)
}

// lockLane takes the first lane that is free. The lock belongs to the open file, which the mapping
// keeps alive: it needs no descriptor, and ends with the process, at exec or at dlclose.
// Where the file system has no locks, all share the first lane.
func (s *startup) lockLane() {
	const setOpenFileLock, writeLock = 37, 1
	s.set(offset, s.file.LanesAt-s.file.LaneSize)
	s.label("next lane")
	s.add(offset, s.file.LaneSize)
	s.jumpIf(offset, equal, s.file.LanesAt+maxLanes*s.file.LaneSize, isCrowded)
	for i, field := range []operand{writeLock, offset, 1, 0} { // the type and whence, the start, the length, no process
		s.store(buffer+local(8*i), field)
	}
	s.call(sysFcntl, descriptor, setOpenFileLock, buffer)
	s.jumpIf(result, equal, errAgain, "next lane")
}

// mapLane first gives the lane its blocks, since a store to a hole on a full disk ends in SIGBUS.
func (s *startup) mapLane() {
	const keepSize = 1
	size := s.file.LaneSize
	s.call(sysFallocate, descriptor, keepSize, offset, size)
	s.set(message, result)
	s.jumpIf(result, equal, errUnsupported, "grow")
	s.jumpIfFailed(hasNoRoom)

	// The file grows in one step, by a write of the lane's last word, so that it always has whole lanes.
	s.label("grow")
	s.set(position, offset)
	s.add(position, size-8)
	s.call(sysPread, descriptor, buffer, 8, position)
	s.jumpIf(result, equal, 8, "map")
	s.store(buffer, 0)
	s.call(sysPwrite, descriptor, buffer, 8, position)
	s.jumpIf(result, unequal, 8, hasNoRoom)

	s.label("map")
	s.call(sysMmap, 0, size, mayReadWrite, mapShared, descriptor, offset)
	s.jumpIfFailed(cannotMap)
	s.set(mapping, result)
	s.jumpIf(message, equal, 0, "allocated")
	s.call(sysPwrite, descriptor, mapping, size, offset) // writing the lane onto itself allocates it too
	s.jumpIf(result, equal, size, "allocated")
	s.call(sysMunmap, mapping, size)
	s.jump(hasNoRoom)

	s.label("allocated")
	s.load(result, isChild)
	s.jumpIf(result, unequal, 0, "replace")
	s.addEarlyCounts()
	s.label("replace")
	s.call(sysMunmap, mapping, size)
	s.call(sysMmap, data(countersAt), size, mayReadWrite, mapShared|mapFixed, descriptor, offset)
	s.jumpIfFailed(cannotMap)
	s.store(data(stateMapped), 1)
	s.close()
	s.jump("unblock")
}

// addEarlyCounts saves what IFUNC resolvers and other files' initialisers have counted.
func (s *startup) addEarlyCounts() {
	const from, to, end, count = argument + 1, argument + 2, argument + 3, argument + 4
	s.set(from, data(countersAt))
	s.set(end, from)
	s.add(end, s.file.LaneSize)
	s.set(to, mapping)
	s.label("next counter")
	s.load(count, from)
	s.jumpIf(count, equal, 0, "added")
	s.load(result, to)
	s.add(result, count)
	s.store(to, result)
	s.label("added")
	s.add(from, profile.CounterSize)
	s.add(to, profile.CounterSize)
	s.jumpIf(from, unequal, end, "next counter")
}

// end says why the counts stay private. A child that finds no lane goes on in its parent's, and loses nothing.
func (s *startup) end(profilePath string) {
	const standardError, setMask = 2, 2
	for _, reason := range []string{isPrivileged, cannotCreate, cannotOpen, isIrregular, isForeign, isOther, hasNoRoom, isCrowded, cannotMap} {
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

// forgetSignals takes the signals that the routine has raised.
func (s *startup) forgetSignals() {
	s.store(noTime, 0)
	s.store(noTime+8, 0)
	s.label("next signal")
	s.call(sysSigtimedwait, newMask, 0, noTime, 8)
	s.jumpIf(result, below, -maxErrno, "next signal")
}
