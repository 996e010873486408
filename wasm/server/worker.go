package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/tetratelabs/wazero/experimental"

	"github.com/elfwright/elfwright/core/api/endpoint"
	"github.com/elfwright/elfwright/wasm"
)

// message goes between the server and a worker, as a line of JSON and then Size bytes.
// The server sends a Request with its body, or nothing to ask for the next piece of a reply.
type message struct {
	Request  *endpoint.Request
	Response *endpoint.Response
	// Refusal is why there is no Response.
	Refusal endpoint.Refusal
	// Memory is the size that the module's memory has reached.
	Memory uint64
	Size   int
}

func send(w io.Writer, m message, data []byte) error {
	m.Size = len(data)
	if err := json.NewEncoder(w).Encode(m); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

func receive(r *bufio.Reader) (m message, data []byte, err error) {
	line, err := r.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &m)
	}
	if err == nil {
		data = make([]byte, m.Size)
		_, err = io.ReadFull(r, data)
	}
	return m, data, err
}

// Work is the whole life of a worker process: it runs the module, in at most limit
// bytes of memory, for the server at the other end of in and out, until in ends.
func Work(module []byte, cacheDir string, limit uint64, in io.Reader, out io.Writer) error {
	ctx := context.Background()
	host, err := wasm.NewHost(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), module, cacheDir)
	if err != nil {
		return err
	}
	instance, err := host.Start(ctx, limit, wasm.Budget(limit))
	if err != nil {
		return err
	}
	debug.FreeOSMemory() // compiling leaves hundreds of megabytes of garbage
	requests := bufio.NewReader(in)
	for err = send(out, message{}, nil); err == nil; {
		var asked message
		var body []byte
		if asked, body, err = receive(requests); err == nil {
			shareCheck(ctx, host, asked.Request, body, limit)
			answer, data := obey(ctx, instance, asked, body)
			err = send(out, answer, data)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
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

func obey(ctx context.Context, instance *wasm.Instance, asked message, body []byte) (message, []byte) {
	var piece *endpoint.Response
	var err error
	if asked.Request != nil {
		piece, err = instance.Answer(ctx, asked.Request, body)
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
