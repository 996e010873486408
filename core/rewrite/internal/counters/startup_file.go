package counters

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// create makes the counter file if there is none. No process may see the file before it is whole, so it is
// written as a draft and then linked. Linking never replaces a file: of two processes that race, both use the first one's.
func (s *startup) create(dir string) {
	s.statFile()
	s.jumpIf(result, unequal, errNoEntry, "exists")
	s.call(sysOpenat, currentDirectory, s.text(dir+"\x00"), pathOnly)
	s.jumpIfFailed(cannotCreate)
	s.set(directory, result)
	s.createFromUnnamedDraft()
	s.statFile()
	s.jumpIf(result, equal, 0, "created")
	s.createFromNamedDraft()
	s.label("created")
	s.call(sysClose, directory)
	s.statFile()
	s.jumpIfFailed(cannotCreate)
	s.label("exists")
}

func (s *startup) statFile() { s.call(sysFstatat, currentDirectory, s.path, buffer, noFollowAt) }

// createFromUnnamedDraft uses O_TMPFILE, which leaves nothing behind if the process is killed.
// The draft is linked by its name in /proc, which is spelled only for descriptors of one digit.
func (s *startup) createFromUnnamedDraft() {
	const temporaryFile, followAt = 0x480001, 0x400 // __O_TMPFILE with O_CLOEXEC and O_WRONLY; AT_SYMLINK_FOLLOW
	const link, digitAt = "/proc/self/fd/0\x00", draftName + 14
	s.call(sysOpenat, directory, s.text(".\x00"), temporaryFile|s.onlyDirectory, 0o644)
	s.set(descriptor, result)
	s.jumpIf(descriptor, notBelow, 10, "close unnamed draft")
	s.writeDraft("close unnamed draft")
	s.store(draftName, binary.LittleEndian.Uint64([]byte(link)))
	s.store(draftName+8, binary.LittleEndian.Uint64([]byte(link[8:])))
	s.load(position, digitAt)
	s.add(position, descriptor)
	s.store(digitAt, position)
	s.call(sysLinkat, currentDirectory, draftName, currentDirectory, s.path, followAt)
	s.label("close unnamed draft")
	s.close()
}

// createFromNamedDraft is for systems without O_TMPFILE or /proc. It renames the draft where there are no hard links.
func (s *startup) createFromNamedDraft() {
	const noReplace = 1
	s.nameDraft()
	s.call(sysOpenat, directory, draftName, createNew, 0o644)
	s.jumpIfFailed("created")
	s.set(descriptor, result)
	s.writeDraft("remove draft")
	s.call(sysLinkat, directory, draftName, currentDirectory, s.path, 0)
	s.jumpIf(result, equal, 0, "remove draft")
	s.call(sysRenameat2, directory, draftName, currentDirectory, s.path, noReplace)
	s.label("remove draft")
	s.call(sysUnlinkat, directory, draftName, 0)
	s.close()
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

// writeDraft writes the header, the description and one lane of zeros.
func (s *startup) writeDraft(failed string) {
	s.disableCopyOnWrite()
	described := s.file.StartSize
	s.call(sysWrite, descriptor, address{base: ir.AddedConstants}, described)
	s.jumpIf(result, unequal, described, failed)
	zeros := s.file.LanesAt + s.file.LaneSize - described
	s.call(sysMmap, 0, zeros, mayRead, mapZeros, -1, 0)
	s.jumpIfFailed(failed)
	s.set(mapping, result)
	s.call(sysWrite, descriptor, mapping, zeros)
	s.set(position, result)
	s.call(sysMunmap, mapping, zeros)
	s.jumpIf(position, unequal, zeros, failed)
}

// disableCopyOnWrite does what `chattr +C` does, which works only on an empty file. Without it, btrfs needs
// new space whenever a counter changes after writeback, and sends SIGBUS if the disk has filled up meanwhile.
// Other file systems reject the flag.
func (s *startup) disableCopyOnWrite() {
	const getFlags, setFlags, compress, noCopyOnWrite = uint64(0x80086601), uint64(0x40086602), 0x4, 0x800000
	s.store(buffer, 0)
	s.call(sysIoctl, descriptor, getFlags, buffer)
	s.load(position, buffer)
	s.and(position, ^(compress | noCopyOnWrite))
	s.add(position, noCopyOnWrite)
	s.store(buffer, position)
	s.call(sysIoctl, descriptor, setFlags, buffer)
}

// open checks the file's type before opening it, since opening a device may act on it, and again afterwards.
// It then requires this build's header and a whole number of lanes.
func (s *startup) open() {
	s.jumpIfFailed(cannotOpen)
	s.requireOwnRegularFile()
	s.call(sysOpenat, currentDirectory, s.path, readWrite|s.noFollow)
	s.jumpIfFailed(cannotOpen)
	s.set(descriptor, result)
	s.call(sysFstat, descriptor, buffer)
	s.jumpIfFailed(cannotOpen)
	s.requireOwnRegularFile()
	s.load(position, buffer+statInode)
	s.store(inode, position)
	s.load(position, buffer+statSize)

	s.call(sysPread, descriptor, buffer, profile.HeaderSize, 0)
	s.jumpIf(result, unequal, profile.HeaderSize, isOther)
	for at := 0; at < profile.HeaderSize; at += 8 {
		s.load(result, buffer+local(at))
		s.load(argument, address{ir.AddedConstants, uint64(at)})
		s.jumpIf(result, unequal, argument, isOther)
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
