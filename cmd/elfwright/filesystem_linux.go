package main

import "golang.org/x/sys/unix"

// copyOnWriteSystem names the file system of a directory, if that may need new space to overwrite a file. Otherwise it returns "".
func copyOnWriteSystem(directory string) string {
	const zfsMagic = 0x2fc12fc1
	var info unix.Statfs_t
	if unix.Statfs(directory, &info) != nil {
		return ""
	}
	return map[uint32]string{
		unix.BTRFS_SUPER_MAGIC: "btrfs", unix.BCACHEFS_SUPER_MAGIC: "bcachefs", unix.NILFS_SUPER_MAGIC: "NILFS", zfsMagic: "ZFS",
	}[uint32(info.Type)]
}
