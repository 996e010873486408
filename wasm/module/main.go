//go:build wasip1

// Command module is core/api as a WebAssembly reactor, built with -buildmode=c-shared.
//
// A host calls _initialize and start once, and then add and call, one at a time. It never
// allocates in the module's memory: it gives the length of a name or a request, and the module asks
// for the bytes through the import "argument". An instance that has trapped must be discarded.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"unsafe"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// hostArgument copies the argument of the running export into memory.
//
//go:wasmimport elfwright argument
func hostArgument(to *byte, length uint32)

// hostRead copies a range of a file into memory, and returns fewer bytes if the file has changed.
//
//go:wasmimport elfwright read
func hostRead(handle uint32, offset int64, to *byte, length uint32) uint32

// hostGather is hostRead for count pieces of one size, which together have the length.
//
//go:wasmimport elfwright gather
func hostGather(handle uint32, offsets *uint64, count uint32, to *byte, length uint32) uint32

// hostWrite takes the next part of the reply.
//
//go:wasmimport elfwright write
func hostWrite(from *byte, length uint32)

// hostProgress takes a work.Progress in JSON.
//
//go:wasmimport elfwright progress
func hostProgress(from *byte, length uint32)

// hostFail takes a failure in JSON, which voids whatever the request has written.
//
//go:wasmimport elfwright fail
func hostFail(from *byte, length uint32)

// readLimit bounds the copy that a host makes on the way into our memory.
const readLimit = 8 << 20

var (
	env     work.Env
	session *api.Session
)

// ballast spares a small heap its many early collections, which here have no other thread to run on.
// It is never touched, so it takes address space and no memory.
var ballast []byte

func main() {}

// start makes the session, whose open files may keep budget bytes.
//
//go:wasmexport start
func start(budget uint64) {
	ballast = make([]byte, budget/32)
	runtime.KeepAlive(ballast)
	// Otherwise a full budget's worth of live data would be allowed as much garbage again. In a
	// small memory, our own data and the gaps between objects take what there is to spare.
	const small = 64 << 20
	debug.SetMemoryLimit(int64(budget + (max(budget, small)-small)/4))
	env = work.Env{Budget: work.NewBudget(budget), Progress: func(p work.Progress) { hostProgress(inJSON(p)) }}
	// The collector starts only after an allocation, which may be the one that finds no room.
	env.Budget.BeforeLarge = func(size uint64) { collectAbove(budget - size) }
	session = api.NewSession(env)
}

// collectAbove frees the garbage if the heap holds more than size bytes.
func collectAbove(size uint64) {
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.HeapAlloc > size {
		runtime.GC()
	}
}

// add registers the file that the host knows by handle, and returns its number in the session.
//
//go:wasmexport add
func add(handle, nameLength uint32, size uint64) uint32 {
	return uint32(session.Add(string(argument(nameLength)), source.NewBlocks(hostFile(handle), size)))
}

// call runs one request.
//
//go:wasmexport call
func call(requestLength uint32) {
	if err := session.Call(argument(requestLength), reply{}); err != nil {
		fail(err)
	}
}

func fail(err error) {
	hostFail(inJSON(map[string]string{"kind": kindOf(err), "message": err.Error()}))
}

// kindOf names a FailureKind of jsbridge/src/failure.ts.
func kindOf(err error) string {
	switch {
	case errors.Is(err, work.ErrChanged):
		return "changed"
	case errors.Is(err, work.ErrInternal):
		return "internal"
	case errors.As(err, new(*work.OverBudget)):
		return "memory"
	}
	return "input"
}

func span(data []byte) (*byte, uint32) { return unsafe.SliceData(data), uint32(len(data)) }

func inJSON(value any) (*byte, uint32) {
	text, _ := json.Marshal(value) // only strings and integers, which cannot fail
	return span(text)
}

func argument(length uint32) []byte {
	data := make([]byte, length)
	hostArgument(span(data))
	return data
}

type reply struct{}

func (reply) Write(data []byte) (int, error) {
	hostWrite(span(data))
	return len(data), nil
}

type hostFile uint32

func (f hostFile) ReadAt(data []byte, offset int64) (int, error) {
	for done := 0; done < len(data); done += readLimit {
		to, length := span(data[done:min(done+readLimit, len(data))])
		if got := hostRead(uint32(f), offset+int64(done), to, length); got < length {
			return done + int(got), io.EOF
		}
	}
	return len(data), nil
}

func (f hostFile) Gather(data []byte, offsets []uint64) error {
	if to, length := span(data); hostGather(uint32(f), unsafe.SliceData(offsets), uint32(len(offsets)), to, length) < length {
		return io.EOF
	}
	return nil
}
