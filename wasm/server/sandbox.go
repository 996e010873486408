//go:build !js

package server

import (
	"context"
	"errors"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/tetratelabs/wazero/experimental"

	"github.com/elfwright/elfwright/core/api/endpoint"
	"github.com/elfwright/elfwright/wasm"
)

// Work is the whole life of a worker process: it runs the module, in at most limit
// bytes of memory, for the server at the other end of in and out, until in ends.
func Work(module []byte, cacheDir string, limit uint64, in io.Reader, out io.Writer) error {
	ctx := context.Background()
	host, err := wasm.NewHost(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), module, cacheDir)
	if err != nil {
		return err
	}
	instance, err := host.Start(ctx, limit, endpoint.Budget(limit))
	if err != nil {
		return err
	}
	debug.FreeOSMemory() // compiling leaves hundreds of megabytes of garbage
	isUsed := false
	return answerRequests(in, out, func(request *endpoint.Request, body []byte) (message, []byte) {
		shareCheck(ctx, host, request, body, limit)
		reply, data := obey(ctx, instance, request, body)
		// Earlier requests leave gaps in the heap, and Go does not move objects. What does not fit among those may fit in a new instance.
		if reply.Refusal == endpoint.OutOfMemory && request != nil && isUsed {
			_ = instance.Close(ctx)
			if instance, err = host.Start(ctx, limit, endpoint.Budget(limit)); err == nil {
				reply, data = obey(ctx, instance, request, body)
			}
		}
		isUsed = true
		return reply, data
	})
}

// leastShared is the size of upload below which no check is long enough to share.
const leastShared = 2 << 20

// shareCheck runs the passes of a long check on several instances, which are gone before the worker's own takes the upload.
func shareCheck(ctx context.Context, host *wasm.Host, r *endpoint.Request, body []byte, limit uint64) {
	if r == nil || len(body) < leastShared || runtime.GOMAXPROCS(0) == 1 {
		return
	}
	if shared, ok := endpoint.Shareable(r); ok {
		// After a failure there are no parts, and the check is run in one piece, which words any fault of the file.
		r.Parts, _ = host.CheckInParts(ctx, shared, body, runtime.GOMAXPROCS(0), limit)
	}
}

func obey(ctx context.Context, instance *wasm.Instance, request *endpoint.Request, body []byte) (message, []byte) {
	var piece *endpoint.Response
	var err error
	if request != nil {
		piece, err = instance.Answer(ctx, request, body)
	} else {
		piece, err = instance.Resume(ctx)
	}
	// The error goes no further, since it may quote the file.
	if errors.Is(err, wasm.ErrOutOfMemory) {
		return message{Refusal: endpoint.OutOfMemory}, nil
	} else if err != nil {
		return message{Refusal: endpoint.Crashed}, nil
	}
	return message{Response: piece, Memory: instance.MemorySize()}, piece.Body
}
