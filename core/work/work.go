// Package work holds what a host lends to the core: threads, memory and a way
// to show progress. No result may depend on the number of threads.
package work

import (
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
	if e.Progress != nil && stage != "" {
		job = reporting(e.Progress, stage, n, job)
	}
	if min(e.Workers(), n) > 1 {
		share(min(e.Workers(), n), n, job)
		return
	}
	for i := range n {
		job(0, i)
	}
}

// reporting makes about a hundred of n jobs report that they have started.
func reporting(progress func(Progress), stage string, n int, job func(worker, index int)) func(worker, index int) {
	step := max(n/100, 1)
	return func(worker, i int) {
		if i%step == 0 {
			progress(Progress{stage, i, n})
		}
		job(worker, i)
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
