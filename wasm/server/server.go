// Package server is the HTTP API of `elfwright serve`. core/api/endpoint decides every reply;
// this carries bytes, and holds each analysis to its limits.
//
// The module runs in worker processes. wazero can stop a running module only by leaving it at the head of
// every loop, which makes a check five times slower; and until it is left, the collector stops all other requests.
package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/elfwright/elfwright/core/api/endpoint"
)

const (
	// places bounds the requests that are under way, running or not.
	places = 32
	// smallBody needs no room, so small requests never wait for large uploads.
	smallBody = 64 << 10
	// stall is short, since others wait for the worker of a client that has stopped reading.
	stall = 5 * time.Second
	// parting is how long an analysis goes on after its client has gone. Ending it takes a new worker, which most are not worth.
	parting = 500 * time.Millisecond
)

// Options are the limits of a Server.
type Options struct {
	endpoint.Config
	// Jobs is the number of analyses that run at once.
	Jobs int
	// Timeout bounds each stage of a request: an upload, a wait in a queue, an analysis with its reply.
	Timeout time.Duration
	// Worker starts a process that calls Work, and returns its standard input and output. Closing them kills it.
	Worker func() (io.ReadWriteCloser, error)
}

// Server answers the paths under /v1/.
type Server struct {
	options Options
	places  *semaphore.Weighted
	// room counts the bytes of large bodies: one for each job, and one more on its way.
	room    *semaphore.Weighted
	workers *pool
}

// New returns a server, which must be closed.
func New(o Options) *Server {
	room := semaphore.NewWeighted(int64(o.Jobs+1) * int64(o.MaxBody))
	return &Server{o, semaphore.NewWeighted(int64(max(places, 2*o.Jobs))), room, newPool(o.Jobs, o.Worker)}
}

// Close ends the workers.
func (s *Server) Close() { s.workers.close() }

// exchange is one request.
type exchange struct {
	*Server
	w    http.ResponseWriter
	r    *http.Request
	head endpoint.Request
	// taken is how much of the room the request holds.
	taken int64
	// wasScreened means that the reply has gone out without an analysis, so that the body may be unread.
	wasScreened bool
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Server: s, w: w, r: r, head: endpoint.Request{
		Config: s.options.Config, Method: r.Method, Path: r.URL.EscapedPath(), Query: r.URL.RawQuery,
		Origin: r.Header.Get("Origin"), Authorization: r.Header.Get("Authorization"),
		ContentType: r.Header.Get("Content-Type"), Length: uint64(max(r.ContentLength, 0)),
	}}
	if !x.screened() {
		if x.head.Refusal = x.serve(); x.head.Refusal != "" {
			x.screened()
		}
	}
	if x.wasScreened && r.ContentLength != 0 && x.head.Refusal != endpoint.SlowUpload {
		x.discardBody()
	}
}

// discardBody lets a client finish sending a body that was refused. Closing on unread bytes resets
// the connection, and a client that reads only after it has written would see a broken pipe, not the reply.
func (x *exchange) discardBody() {
	control := http.NewResponseController(x.w)
	err := control.Flush()
	for end := time.Now().Add(x.options.Timeout); err == nil && time.Now().Before(end); {
		_ = control.SetReadDeadline(time.Now().Add(stall))
		_, err = io.CopyN(io.Discard, x.r.Body, smallBody)
	}
}

// screened writes a reply that needs no analysis, if the request has one.
func (x *exchange) screened() bool {
	response := endpoint.Screen(&x.head)
	if response != nil {
		if x.r.ContentLength != 0 {
			x.w.Header().Set("Connection", "close") // or net/http would first wait for the body
		}
		x.begin(response)
		_ = x.write(response)
	}
	x.wasScreened = response != nil
	return x.wasScreened
}

func (x *exchange) serve() endpoint.Refusal {
	if !x.places.TryAcquire(1) {
		return endpoint.Busy
	}
	defer x.places.Release(1)
	defer func() { x.room.Release(x.taken) }()
	body, refusal := x.readBody()
	if x.head.Length = uint64(len(body)); refusal != "" || x.head.Length > x.options.MaxBody && x.screened() {
		return refusal
	}
	waiting, cancel := context.WithTimeout(x.r.Context(), x.options.Timeout)
	defer cancel()
	worker, refusal := x.workers.take(waiting)
	if refusal != "" {
		return refusal
	}
	defer x.workers.give(worker)
	return x.analyse(worker, body)
}

// readBody stops one byte past the limit.
func (x *exchange) readBody() ([]byte, endpoint.Refusal) {
	var body bytes.Buffer
	if refusal := x.read(&body, min(smallBody, int64(x.options.MaxBody))); refusal != "" || body.Len() <= smallBody {
		return body.Bytes(), refusal
	}
	waiting, cancel := context.WithTimeout(x.r.Context(), x.options.Timeout)
	defer cancel()
	size := int64(cmp.Or(x.head.Length, x.options.MaxBody))
	if x.room.Acquire(waiting, size) != nil {
		return nil, endpoint.Busy
	}
	x.taken = size
	body.Grow(int(x.head.Length))
	refusal := x.read(&body, size)
	return body.Bytes(), refusal
}

// read goes on until the body ends, or is longer than size.
func (x *exchange) read(body *bytes.Buffer, size int64) endpoint.Refusal {
	_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(x.options.Timeout))
	_, err := body.ReadFrom(io.LimitReader(x.r.Body, size+1-int64(body.Len())))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return endpoint.SlowUpload
	} else if err != nil {
		return endpoint.BrokenBody
	}
	return ""
}

func (x *exchange) analyse(worker *process, body []byte) (refusal endpoint.Refusal) {
	wanted, cancel := context.WithTimeout(context.Background(), x.options.Timeout)
	defer cancel()
	defer context.AfterFunc(x.r.Context(), func() { time.AfterFunc(parting, cancel) })()
	spare := context.AfterFunc(wanted, worker.kill)
	defer func() {
		if killed := !spare(); killed && refusal != "" {
			refusal = endpoint.OutOfTime
		} else if killed {
			worker.spoiled = true
		}
	}()
	piece, refusal := worker.ask(&x.head, body)
	if refusal != "" {
		return refusal
	}
	x.begin(piece)
	for x.write(piece) == nil && piece.More {
		if piece, refusal = worker.ask(nil, nil); refusal != "" {
			panic(http.ErrAbortHandler) // the client must not take what it has for the whole
		}
	}
	return ""
}

func (x *exchange) begin(first *endpoint.Response) {
	for name, value := range first.Header {
		x.w.Header().Set(name, value)
	}
	if !first.More {
		x.w.Header().Set("Content-Length", strconv.Itoa(len(first.Body)))
	}
	x.w.WriteHeader(first.Status)
}

func (x *exchange) write(piece *endpoint.Response) error {
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(stall))
	_, err := x.w.Write(piece.Body)
	return err
}
