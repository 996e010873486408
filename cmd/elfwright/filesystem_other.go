//go:build !linux

package main

// copyOnWriteSystem returns "", since an instrumented program runs only on Linux, and so on another machine than this.
func copyOnWriteSystem(string) string { return "" }
