package main

// This is system_native.go for the npm package on a machine for which that has no native command.

import (
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"

	"github.com/edsrzf/mmap-go"

	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/node"
	"github.com/elfwright/elfwright/wasm/server"
)

// memoryLimit leaves the collector and passing work their share of WebAssembly's 4 GiB.
const memoryLimit = 2560 << 20

const readFlags = os.O_RDONLY

func init() { debug.SetMemoryLimit(memoryLimit + memoryLimit/4) }

func isWindows() bool { return node.IsWindows() }

func isTerminalDevice(f *os.File) bool { return node.IsTerminal(f.Fd()) }

func removeOnSignal(path string) (stop func()) {
	node.RemoveOnSignal(path)
	return func() {} // a draft's name is random, so nothing else will have it
}

func mapAnonymous(size int) (mmap.MMap, error) { return make([]byte, size), nil }

// mapFile reads a file as it is needed. It holds no descriptor, so that any number of files may be open.
func (*mapper) mapFile(_ *os.File, info os.FileInfo, reopen func() (*os.File, error)) (source.Source, error) {
	return source.NewBlocks(reopened{info, reopen}, uint64(info.Size())), nil
}

type reopened struct {
	first os.FileInfo
	open  func() (*os.File, error)
}

func (r reopened) ReadAt(p []byte, offset int64) (int, error) {
	file, err := r.open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if now, err := file.Stat(); err != nil || now.Size() != r.first.Size() || !now.ModTime().Equal(r.first.ModTime()) {
		return 0, fmt.Errorf("%s: %w", file.Name(), work.ErrChanged)
	}
	// Each read passes through a buffer of JavaScript's, of the same size.
	const piece = 8 << 20
	for done := 0; done < len(p); done += piece {
		if n, err := file.ReadAt(p[done:min(done+piece, len(p))], offset+int64(done)); err != nil {
			return done + n, err
		}
	}
	return len(p), nil
}

func listen(address string) (net.Listener, error) { return node.Listen(address) }

func (cmd *serveCommand) startWorker() (io.ReadWriteCloser, error) {
	// The worker's memory also holds the whole command, and the upload on its way in.
	const command = 64 << 20
	memory := min(uint64(cmd.Memory)<<20+command, 4<<30)
	return node.StartSelf(memory, "serve", "--worker", fmt.Sprint("--memory=", cmd.Memory)), nil
}

// work needs no second module, since the command is one.
func (cmd *serveCommand) work(c *console) error {
	return server.WorkInProcess(uint64(cmd.Memory)<<20, c.in, c.out)
}
