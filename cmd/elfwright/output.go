package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// writeWhole makes a file appear whole, with the input's permissions, or not at all.
func (c *console) writeWhole(path, inputPath string, write func(io.Writer) error) error {
	mode := os.FileMode(0o644)
	input, _ := os.Stat(inputPath)
	if input != nil && input.Mode().IsRegular() {
		mode = input.Mode().Perm() | 0o200
	}
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("the output, %s, is not a regular file", path)
	}
	for _, named := range append([]string{inputPath}, c.paths...) {
		if info, _ := os.Stat(named); os.SameFile(existing, info) {
			return fmt.Errorf("the output, %s, is the input; choose another path", path)
		}
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".elfwright-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer removeOnSignal(draft.Name())()
	if err := errors.Join(write(draft), draft.Chmod(mode), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// removeOnSignal deletes a file if the process is interrupted before stop is called.
func removeOnSignal(path string) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		if received, ok := <-signals; ok {
			_ = os.Remove(path)
			os.Exit(128 + int(received.(syscall.Signal)))
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
