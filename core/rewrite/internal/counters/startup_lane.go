package counters

import "github.com/elfwright/elfwright/core/profile"

// The values of f_type that the routine knows.
const (
	overlayFS = 0x794c7630
	extFS     = 0xef53
	xfs       = 0x58465342
	tmpFS     = 0x01021994
)

// lockLane takes the first lane that is free. The lock belongs to an open file, which a mapping keeps alive:
// it needs no descriptor, and ends with the process, at exec or at dlclose. Without locks, all share the first lane.
//
// That open file is the counter file, except on overlayfs. There a mapping keeps only the underlying file alive, so the lock
// would end with the descriptor. The lock is then taken on /dev/zero, at an offset that depends on the counter file's inode.
// Two files may by chance get the same offsets, which only makes a process pass over a free lane.
func (s *startup) lockLane() {
	const setOpenFileLock, writeLock = 37, 1
	const locked, bias = mapping, message
	s.store(buffer, 0)
	s.call(sysFstatfs, descriptor, buffer)
	s.load(position, buffer)
	s.store(fileSystem, position)
	s.set(locked, descriptor)
	s.set(bias, 0)
	s.jumpIf(position, unequal, overlayFS, "first lane")
	s.call(sysOpenat, currentDirectory, s.text("/dev/zero\x00"), readWrite)
	s.jumpIfFailed("keep descriptor")
	s.set(locked, result)
	s.call(sysMmap, data(lockMappingAt), profile.LaneAlignment, mayNothing, mapPrivate|mapFixed, locked, 0)
	s.load(bias, inode)
	s.and(bias, profile.LaneAlignment-1)
	s.jump("first lane")

	// The last resort is a descriptor that stays open, above the numbers that most programs use.
	const duplicateUntilExec, highDescriptor = 1030, 512
	s.label("keep descriptor")
	s.call(sysFcntl, descriptor, duplicateUntilExec, highDescriptor)

	end := s.file.LanesAt + maxLanes*s.file.LaneSize
	s.label("first lane")
	s.set(offset, s.file.LanesAt-s.file.LaneSize)
	s.label("next lane")
	s.add(offset, s.file.LaneSize)
	s.jumpIf(offset, equal, end, "searched")
	s.set(position, offset)
	s.add(position, bias)
	for i, field := range []operand{writeLock, position, 1, 0} { // struct flock: the type and whence, the start, the length, no process
		s.store(buffer+local(8*i), field)
	}
	s.call(sysFcntl, locked, setOpenFileLock, buffer)
	s.jumpIf(result, equal, errAgain, "next lane")

	s.label("searched")
	s.jumpIf(locked, equal, descriptor, "locked")
	s.call(sysClose, locked)
	s.label("locked")
	s.jumpIf(offset, equal, end, isCrowded)
}

// mapLane puts the lane in place of the counters, once it is sure to have room on the disk.
func (s *startup) mapLane() {
	const keepSize, unshare, mayMoveToFixed = 1, 0x40, 3
	const mode, allocation = message, message
	size := s.file.LaneSize
	// On XFS a copy of the file shares its blocks, so that a store to one would need a new block.
	s.set(mode, keepSize)
	s.load(position, fileSystem)
	s.jumpIf(position, unequal, xfs, "allocate")
	s.set(mode, keepSize|unshare)
	s.label("allocate")
	s.call(sysFallocate, descriptor, mode, offset, size)
	s.set(allocation, result)
	s.growFile()
	s.call(sysMmap, 0, size, mayReadWrite, mapShared, descriptor, offset)
	s.jumpIfFailed(cannotMap)
	s.set(mapping, result)
	s.requireRoom(allocation)

	s.load(result, isChild)
	s.jumpIf(result, unequal, 0, "replace")
	s.addEarlyCounts()
	s.label("replace")
	s.call(sysMremap, mapping, size, size, mayMoveToFixed, data(laneAt))
	s.jumpIfFailed(cannotMap)
	s.store(data(stateMapped), 1)
	s.close()
	s.jump("unblock")
}

// growFile extends the file in one step, by a write of the lane's last word, so that it always has whole lanes.
func (s *startup) growFile() {
	s.set(position, offset)
	s.add(position, s.file.LaneSize-8)
	s.call(sysPread, descriptor, buffer, 8, position)
	s.jumpIf(result, equal, 8, "grown")
	s.store(buffer, 0)
	s.call(sysPwrite, descriptor, buffer, 8, position)
	s.jumpIf(result, unequal, 8, hasNoRoom)
	s.label("grown")
}

// requireRoom guards against the SIGBUS that ends a store for which the disk has no room. A successful fallocate is enough only
// on a file system that overwrites in place. Elsewhere the lane is read onto its own mapping, so that the kernel
// takes each page's write fault itself and reports a failure as a short read.
func (s *startup) requireRoom(allocation register) {
	s.jumpIf(allocation, unequal, 0, "fault pages in")
	s.load(position, fileSystem)
	for _, inPlace := range []int{extFS, xfs, tmpFS} {
		s.jumpIf(position, equal, inPlace, "has room")
	}
	s.label("fault pages in")
	s.call(sysPread, descriptor, mapping, s.file.LaneSize, offset)
	s.jumpIf(result, equal, s.file.LaneSize, "has room")
	s.call(sysMunmap, mapping, s.file.LaneSize)
	s.jump(hasNoRoom)
	s.label("has room")
}

// addEarlyCounts saves what IFUNC resolvers and other files' initialisers have counted. The targets of their indirect calls are lost.
func (s *startup) addEarlyCounts() {
	const from, to, end, count = argument + 1, argument + 2, argument + 3, argument + 4
	s.set(from, data(laneAt+s.file.CountersAt))
	s.set(end, data(laneAt+s.file.LaneSize))
	s.set(to, mapping)
	s.add(to, s.file.CountersAt)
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
