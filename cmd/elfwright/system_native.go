//go:build !js

package main

// This is what the command needs of an operating system, and WebAssembly lacks. system_js.go has the counterparts.

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/term"

	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/frontend"
	"github.com/elfwright/elfwright/wasm/server"
)

// memoryLimit is several times what the largest real files need, and stops a
// small file that claims to expand without end.
const memoryLimit = 16 << 30

// readFlags open a regular file. Without O_NONBLOCK, package os sets that flag and clears it again, which is four calls to the kernel.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func isWindows() bool { return runtime.GOOS == "windows" }

func isTerminalDevice(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// removeOnSignal deletes a file if the process is interrupted before stop is called.
func removeOnSignal(path string) (stop func()) {
	signals := make(chan os.Signal, 1)
	for _, ending := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(ending) { // as under nohup
			signal.Notify(signals, ending)
		}
	}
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

func mapAnonymous(size int) (mmap.MMap, error) {
	return mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
}

func (m *mapper) mapFile(file *os.File, info os.FileInfo, _ func() (*os.File, error)) (source.Source, error) {
	data, err := mmap.MapRegion(file, int(info.Size()), mmap.RDONLY, 0, 0)
	if err != nil {
		return nil, err
	}
	return m.keep(data), nil
}

func listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }

func (cmd *serveCommand) startWorker() (io.ReadWriteCloser, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	worker := exec.Command(self, "serve", "--worker", fmt.Sprint("--memory=", cmd.Memory))
	worker.Stderr = os.Stderr
	return server.Start(worker)
}

func (cmd *serveCommand) work(c *console) error {
	// A terminal or a service manager signals the whole group, and the server may still need this answer.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	module, err := frontend.Module()
	if err != nil {
		return err
	}
	cache, err := os.UserCacheDir()
	if err == nil {
		cache = filepath.Join(cache, "elfwright")
		err = os.MkdirAll(cache, 0o700)
	}
	if err != nil {
		cache = ""
		c.say(fmt.Sprintf("without a cache, each worker compiles the module anew: %v", err))
	}
	return server.Work(module, cache, uint64(cmd.Memory)<<20, c.in, c.out)
}
