// Package work holds what a host lends to the core: threads, memory and a way
// to show progress. No result may depend on the number of threads.
package work

import (
	"io"
	"sync"
	"sync/atomic"
)

// Progress says how far one stage of a request has come.
type Progress struct {
	Stage string `json:"stage"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

// Env is a host's offer. The zero value is one thread, no limit and no progress.
type Env struct {
	Host    Host
	Threads int
	Budget  *Budget
	Meter   *Meter
	// Progress may be called from any thread.
	Progress func(Progress)
	// WriteAhead, which may be nil, is shown a file while that is checked, and then nil if it will not be the reply.
	WriteAhead func(file []byte)
}

// Workers bounds the worker numbers that Each and Stream pass, for sizing scratch space.
func (e Env) Workers() int { return max(e.Threads, 1) }

// Each runs jobs 0 to n-1, started in order, and returns when all have ended.
// One worker runs one job at a time. A panic in a job resumes in the caller.
// An empty stage reports no progress.
//
// Keep jobs short: V8 optimises WebAssembly between calls, not within one.
func (e Env) Each(stage string, n int, job func(worker, index int)) {
	step := max(n/100, 1)
	start := func(worker, i int) {
		if e.Progress != nil && stage != "" && i%step == 0 {
			e.Progress(Progress{stage, i, n})
		}
		job(worker, i)
	}
	if min(e.Workers(), n) > 1 {
		share(min(e.Workers(), n), n, start)
		return
	}
	for i := range n {
		start(0, i)
	}
}

// Together runs a few different jobs as Each does.
func (e Env) Together(stage string, jobs ...func()) {
	e.Each(stage, len(jobs), func(_, job int) { jobs[job]() })
}

func share(workers, n int, job func(worker, index int)) {
	var next atomic.Int64
	var failure atomic.Pointer[abort]
	run := func(worker int) {
		err := Guard(func() error {
			for i := int(next.Add(1)) - 1; i < n && failure.Load() == nil; i = int(next.Add(1)) - 1 {
				job(worker, i)
			}
			return nil
		})
		if err != nil {
			failure.CompareAndSwap(nil, &abort{err})
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { run(worker) })
	}
	run(0)
	others.Wait()
	if f := failure.Load(); f != nil {
		Abort(f.error)
	}
}

// Stream makes n pieces of output in parallel and writes them in order. A job
// appends its piece to the empty buffer that it is given. A failed write aborts.
func (e Env) Stream(w io.Writer, stage string, n int, job func(worker, index int, buf []byte) []byte) {
	if e.Workers() == 1 {
		e.streamAlone(w, stage, n, job)
		return
	}
	out := sequencer{w: w, ready: map[int][]byte{}, ahead: 4 * e.Workers()}
	out.moved.L = &out.mu
	e.Each(stage, n, func(worker, index int) {
		delivered := false
		defer func() {
			if !delivered {
				out.stop()
			}
		}()
		if buf, ok := out.buffer(index); ok {
			out.deliver(index, job(worker, index, buf))
		}
		delivered = true
	})
}

func (e Env) streamAlone(w io.Writer, stage string, n int, job func(worker, index int, buf []byte) []byte) {
	var buf []byte
	if lender, ok := w.(Lender); ok {
		buf = lender.Lend()
	}
	e.Each(stage, n, func(_, index int) {
		buf = job(0, index, buf[:0])
		if _, err := w.Write(buf); err != nil {
			Abort(err)
		}
	})
}

// Lender is a writer that has a buffer for Stream to use on one thread, which spares many short streams one each.
type Lender interface{ Lend() []byte }

// sequencer lets workers run a few pieces ahead of the writer: making them
// take turns instead left each idle for a scheduler wake-up per piece.
type sequencer struct {
	mu      sync.Mutex
	moved   sync.Cond
	w       io.Writer
	next    int
	ahead   int
	ready   map[int][]byte
	spare   [][]byte
	stopped bool
}

func (s *sequencer) buffer(index int) (buf []byte, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for index >= s.next+s.ahead && !s.stopped {
		s.moved.Wait()
	}
	if last := len(s.spare) - 1; last >= 0 {
		buf, s.spare = s.spare[last][:0], s.spare[:last]
	}
	return buf, !s.stopped
}

// deliver writes every piece that is due. Only the worker that takes piece
// s.next out of the map writes, so the lock is not held during a write.
func (s *sequencer) deliver(index int, piece []byte) {
	s.mu.Lock()
	s.ready[index] = piece
	for {
		due, ok := s.ready[s.next]
		delete(s.ready, s.next)
		s.mu.Unlock()
		if !ok {
			return
		}
		if _, err := s.w.Write(due); err != nil {
			Abort(err)
		}
		s.mu.Lock()
		s.next++
		s.spare = append(s.spare, due)
		s.moved.Broadcast()
	}
}

func (s *sequencer) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.moved.Broadcast()
}
