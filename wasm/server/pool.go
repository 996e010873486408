package server

import (
	"bufio"
	"context"
	"io"
	"log"
	"sync"

	"github.com/elfwright/elfwright/core/api/endpoint"
)

// wornMemory is the size past which a worker is not kept: a module's memory never shrinks.
const wornMemory = 256 << 20

// pool holds the worker processes. Each starts when it is first needed.
type pool struct {
	launch func() (io.ReadWriteCloser, error)
	// idle has an entry for each job that is not running: a worker, or nil.
	idle chan *process
	// starting lets the first worker fill the compilation cache for the others.
	starting sync.Mutex
}

type process struct {
	in      io.WriteCloser
	out     *bufio.Reader
	spoiled bool
}

func newPool(jobs int, launch func() (io.ReadWriteCloser, error)) *pool {
	p := &pool{launch: launch, idle: make(chan *process, jobs)}
	for range jobs {
		p.idle <- nil
	}
	return p
}

// take waits its turn for a worker, which must be given back.
func (p *pool) take(ctx context.Context) (*process, endpoint.Refusal) {
	select {
	case <-ctx.Done():
		return nil, endpoint.Busy
	case w := <-p.idle:
		if w == nil {
			w = p.start()
		}
		if w == nil {
			p.idle <- nil
			return nil, endpoint.Crashed
		}
		return w, ""
	}
}

// start returns nil after a failure, which it or the worker has described on standard error.
func (p *pool) start() *process {
	p.starting.Lock()
	defer p.starting.Unlock()
	streams, err := p.launch()
	if err != nil {
		log.Printf("cannot start a worker: %v", err)
		return nil
	}
	w := &process{in: streams, out: bufio.NewReader(streams)}
	if _, _, err := receive(w.out); err != nil {
		w.kill()
		return nil
	}
	return w
}

func (p *pool) give(w *process) {
	if w.spoiled {
		w.kill()
		w = nil
	}
	p.idle <- w
}

// close ends the idle workers. Any other ends when it finds its pipes closed.
func (p *pool) close() {
	for range len(p.idle) {
		if w := <-p.idle; w != nil {
			w.kill()
		}
	}
}

func (w *process) kill() { _ = w.in.Close() }

// ask returns the first piece of the reply to a request or, for nil, the next piece.
func (w *process) ask(request *endpoint.Request, body []byte) (*endpoint.Response, endpoint.Refusal) {
	var answer message
	err := send(w.in, message{Request: request}, body)
	if err == nil {
		answer, body, err = receive(w.out)
	}
	w.spoiled = answer.Response == nil || err != nil || answer.Memory > wornMemory
	if err != nil {
		return nil, endpoint.Crashed
	} else if answer.Response != nil {
		answer.Response.Body = body
	}
	return answer.Response, answer.Refusal
}
