package main

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// createUnnamed returns a file without a name in a directory, and a function that gives it one.
// It returns nil if the file system lacks O_TMPFILE, or /proc is not mounted.
func createUnnamed(directory string) (file *os.File, link func(path string) error) {
	file, err := os.OpenFile(directory, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if err != nil {
		return nil, nil
	}
	self := "/proc/self/fd/" + strconv.Itoa(int(file.Fd()))
	if _, err := os.Stat(self); err != nil {
		file.Close()
		return nil, nil
	}
	return file, func(path string) error {
		return unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	}
}
