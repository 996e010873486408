//go:build js

// Package node gives the command what Go's js port lacks, when the npm package runs it as WebAssembly: long command
// lines, sockets and child processes. jsbridge/src/command/host.ts is the other side.
package node

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall/js"
)

var host = js.Global().Get("elfwrightHost")

// Go's own way to pass the arguments and the environment holds 8 KB in all.
func init() {
	os.Args = stringsOf(host.Get("args"))
	for _, variable := range stringsOf(host.Get("environment")) {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // which fails only for the nameless variables of Windows
	}
}

func stringsOf(array js.Value) []string {
	list := make([]string, array.Length())
	for i := range list {
		list[i] = array.Index(i).String()
	}
	return list
}

// await waits for a promise, while other goroutines run.
func await(promise js.Value) (result js.Value, err error) {
	settled := make(chan struct{})
	resolve := js.FuncOf(func(_ js.Value, args []js.Value) any {
		result = args[0]
		close(settled)
		return nil
	})
	defer resolve.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = errors.New(args[0].Get("message").String())
		close(settled)
		return nil
	})
	defer reject.Release()
	promise.Call("then", resolve, reject)
	<-settled
	return result, err
}

// IsWindows reports whether Node runs on Windows.
func IsWindows() bool { return host.Get("isWindows").Bool() }

// IsTerminal reports whether a descriptor is a terminal's.
func IsTerminal(descriptor uintptr) bool { return host.Call("isTerminal", descriptor).Bool() }

// RemoveOnSignal deletes a file if the process is interrupted.
func RemoveOnSignal(path string) { host.Call("removeOnSignal", path) }

// Channel is a socket, or the standard input and output of a child.
type Channel struct {
	js     js.Value
	unread js.Value
}

// Read implements io.Reader.
func (c *Channel) Read(p []byte) (int, error) {
	if !c.unread.Truthy() || c.unread.Length() == 0 {
		var err error
		if c.unread, err = await(c.js.Call("read")); err != nil {
			return 0, err
		} else if c.unread.IsUndefined() {
			return 0, io.EOF
		}
	}
	n := js.CopyBytesToGo(p, c.unread)
	c.unread = c.unread.Call("subarray", n)
	return n, nil
}

// Write implements io.Writer.
func (c *Channel) Write(p []byte) (int, error) {
	bytes := js.Global().Get("Uint8Array").New(len(p))
	js.CopyBytesToJS(bytes, p)
	if _, err := await(c.js.Call("write", bytes)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close closes the socket, or kills the child.
func (c *Channel) Close() error {
	c.js.Call("close")
	return nil
}

// StartSelf runs the command in a new process, whose module may have so many bytes of memory.
func StartSelf(memory uint64, args ...any) *Channel {
	return &Channel{js: host.Call("startSelf", memory, args)}
}

type listener struct {
	js      js.Value
	address net.Addr
}

// Listen is net.Listen for TCP.
func Listen(address string) (net.Listener, error) {
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	opened, err := await(host.Call("listen", name, port))
	if err != nil {
		return nil, err
	}
	ip, err := netip.ParseAddr(opened.Get("address").String())
	return listener{opened, net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, uint16(opened.Get("port").Int())))}, err
}

// Accept joins the socket to a net.Pipe, which has the deadlines that a server needs.
func (l listener) Accept() (net.Conn, error) {
	accepted, err := await(l.js.Call("accept"))
	if err != nil {
		return nil, err
	}
	socket := &Channel{js: accepted}
	ours, theirs := net.Pipe()
	relay := func(to io.WriteCloser, from io.Reader) {
		_, _ = io.Copy(to, from) // the server learns of any failure when the pipe closes
		_ = to.Close()
	}
	go relay(theirs, socket)
	go relay(socket, theirs)
	return ours, nil
}

func (l listener) Addr() net.Addr { return l.address }

func (l listener) Close() error {
	l.js.Call("close")
	return nil
}
