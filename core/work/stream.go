package work

import (
	"io"
	"slices"
	"sync"
)

// Stream makes n pieces of output in parallel and writes them in order. A job
// appends its piece to the empty buffer that it is given. A failed write aborts.
func (e Env) Stream(w io.Writer, stage string, n int, job func(worker, index int, buf []byte) []byte) {
	if e.Workers() == 1 {
		e.streamAlone(w, stage, n, job)
		return
	}
	e.sequence(w, stage, n, func(worker, index int, out *sequencer) [][]byte { return [][]byte{job(worker, index, out.buffer())} })
}

// StreamWrites is Stream for jobs that write their pieces, which may be large. A piece is held in chunks that later pieces reuse,
// since growing a buffer for each would touch several times as much memory.
func (e Env) StreamWrites(w io.Writer, stage string, n int, job func(worker, index int, w io.Writer)) {
	e.sequence(w, stage, n, func(worker, index int, out *sequencer) [][]byte {
		piece := chunkWriter{out: out}
		job(worker, index, &piece)
		return piece.chunks
	})
}

const chunkSize = 64 << 10

type chunkWriter struct {
	out    *sequencer
	chunks [][]byte
}

func (c *chunkWriter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(c.chunks) == 0 || len(c.chunks[len(c.chunks)-1]) == chunkSize {
			c.chunks = append(c.chunks, slices.Grow(c.out.buffer(), chunkSize))
		}
		last := &c.chunks[len(c.chunks)-1]
		n := min(len(rest), chunkSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	return len(data), nil
}

// sequence runs jobs that each return a piece of output as some buffers, and writes those in order.
func (e Env) sequence(w io.Writer, stage string, n int, job func(worker, index int, out *sequencer) [][]byte) {
	out := sequencer{w: w, ready: map[int][][]byte{}, ahead: 4 * e.Workers()}
	out.moved.L = &out.mu
	e.Each(stage, n, func(worker, index int) {
		delivered := false
		defer func() {
			if !delivered {
				out.stop()
			}
		}()
		if out.admit(index) {
			out.deliver(index, job(worker, index, &out))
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
	ready   map[int][][]byte
	spare   [][]byte
	stopped bool
}

// admit waits until a piece is near enough to being due. It reports false if the stream has failed.
func (s *sequencer) admit(index int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for index >= s.next+s.ahead && !s.stopped {
		s.moved.Wait()
	}
	return !s.stopped
}

// buffer returns an empty buffer that has been written out, or nil.
func (s *sequencer) buffer() (buf []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.spare) - 1; last >= 0 {
		buf, s.spare = s.spare[last][:0], s.spare[:last]
	}
	return buf
}

// deliver writes every piece that is due. Only the worker that takes piece
// s.next out of the map writes, so the lock is not held during a write.
func (s *sequencer) deliver(index int, piece [][]byte) {
	s.mu.Lock()
	s.ready[index] = piece
	for {
		due, ok := s.ready[s.next]
		delete(s.ready, s.next)
		s.mu.Unlock()
		if !ok {
			return
		}
		for _, buf := range due {
			if _, err := s.w.Write(buf); err != nil {
				Abort(err)
			}
		}
		s.mu.Lock()
		s.next++
		s.spare = append(s.spare, due...)
		s.moved.Broadcast()
	}
}

func (s *sequencer) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.moved.Broadcast()
}
