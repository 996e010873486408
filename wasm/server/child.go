package server

import (
	"errors"
	"io"
	"os/exec"
	"sync"
)

// Start starts a command, for Options.Worker.
func Start(cmd *exec.Cmd) (io.ReadWriteCloser, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	return child{out, in, sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}, nil
}

type child struct {
	io.Reader
	io.Writer
	end func()
}

func (c child) Close() error {
	c.end()
	return nil
}
