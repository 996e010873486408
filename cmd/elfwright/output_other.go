//go:build !linux

package main

import "os"

// createUnnamed returns nil, since only Linux has O_TMPFILE.
func createUnnamed(string) (file *os.File, link func(path string) error) { return nil, nil }
