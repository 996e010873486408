package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/check/internal/divide"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// Part is the result of a task, on its way to another instance that has the same file open.
type Part struct {
	Task
	// IsWhole means that the pass has ended. Otherwise the task that starts at 0 waits for Finish.
	IsWhole     bool `json:"isWhole"`
	HasFindings bool `json:"hasFindings"`
	// Results is JSON for this package alone: hosts must not parse it, since its numbers have 64 bits.
	Results string `json:"results"`
}

// sharing is what a program remembers between the requests of a shared check.
type sharing struct {
	// waiting holds the passes that have stopped in their long stage, by their index.
	waiting map[int]*pausedPass
	// recalled, unless nil, is what Run reports in place of running passes.
	recalled map[int]*finding.Collector
}

type sharingKey struct{}

func sharingOf(p *program.Program) *sharing {
	return program.Keep(p, sharingKey{}, func() *sharing { return &sharing{waiting: map[int]*pausedPass{}} })
}

// recalledOf makes nothing for the files whose check was not shared, which are nearly all.
func recalledOf(p *program.Program) map[int]*finding.Collector {
	if !program.IsKept(p, sharingKey{}) {
		return nil
	}
	return sharingOf(p).recalled
}

// pausedPass is a pass as a coroutine, which yields the results of its task's jobs and is resumed with those of all.
type pausedPass struct {
	resume func() ([]divide.Result, bool)
	stop   func()
	all    []divide.Result
	found  finding.Collector
	err    error
}

var errNotFinisher = errors.New("another instance finishes the pass")

func startPass(p *program.Program, task Task) *pausedPass {
	paused := new(pausedPass)
	paused.resume, paused.stop = iter.Pull(func(yield func([]divide.Result) bool) {
		setting := divide.SettingOf(p)
		if task.To-task.From < wholePass {
			setting.Exchange = func(n int, run func(int) divide.Result) []divide.Result {
				setting.Exchange = nil
				from, to := n*task.From/wholePass, n*task.To/wholePass
				own := make([]divide.Result, to-from)
				work.Env{Progress: p.Env.Progress}.Each("checking", len(own), func(_, i int) { own[i] = run(from + i) })
				if !yield(own) {
					work.Abort(errNotFinisher)
				} else if len(paused.all) != n {
					work.Abort(fmt.Errorf("the parts of a check have %d jobs, and not %d", len(paused.all), n))
				}
				return paused.all
			}
		}
		paused.err = work.Guard(func() error { passes()[task.Pass].run(p, &paused.found); return nil })
		setting.Exchange = nil
	})
	return paused
}

// RunTask runs one task of a Plan.
func RunTask(p *program.Program, task Task) (*Part, error) {
	if task.Pass < 0 || task.Pass >= len(passes()) || task.From < 0 || task.From >= task.To || task.To > wholePass {
		return nil, fmt.Errorf("no plan has the task %v", task)
	}
	paused := startPass(p, task)
	own, isPaused := paused.resume()
	switch {
	case isPaused && task.From == 0:
		sharingOf(p).waiting[task.Pass] = paused
	case isPaused:
		paused.stop()
	case task.From == 0 || paused.err != nil:
		return paused.whole(p, task)
	}
	return newPart(p, task, false, own)
}

// Finish resumes the pass of a task that started at 0, with the parts of all its tasks.
func Finish(p *program.Program, task Task, parts []Part) (*Part, error) {
	paused := sharingOf(p).waiting[task.Pass]
	if paused == nil {
		return nil, fmt.Errorf("the task %v is not waiting", task)
	}
	delete(sharingOf(p).waiting, task.Pass)
	defer paused.stop()
	for _, part := range slices.SortedFunc(slices.Values(parts), func(a, b Part) int { return a.From - b.From }) {
		if part.Pass == task.Pass {
			results, err := unpackResults(part.Results)
			if err != nil {
				return nil, err
			}
			paused.all = append(paused.all, results...)
		}
	}
	paused.resume()
	return paused.whole(p, task)
}

func (paused *pausedPass) whole(p *program.Program, task Task) (*Part, error) {
	if paused.err != nil {
		return nil, paused.err
	}
	return newPart(p, task, true, []divide.Result{{Findings: paused.found}})
}

// maxMeterShare keeps the parts of a check within the meter's allowance for the whole, so that sharing cannot change the verdict.
const maxMeterShare = 1.0 / 24

func newPart(p *program.Program, task Task, isWhole bool, results []divide.Result) (*Part, error) {
	if p.Env.Meter.Used() > maxMeterShare {
		return nil, errors.New("the file is near the limit of repeated reading, and must be checked in one piece")
	}
	text, err := json.Marshal(packResults(results))
	return &Part{task, isWhole, isWhole && len(results[0].Findings.Findings()) > 0, string(text)}, err
}

// Recall makes Run report the passes that are whole among some parts, and run none, until forget is called.
func Recall(p *program.Program, parts []Part) (forget func(), err error) {
	recalled := map[int]*finding.Collector{}
	for _, part := range parts {
		if results, err := unpackResults(part.Results); err != nil {
			return nil, err
		} else if part.IsWhole && len(results) == 1 {
			recalled[part.Pass] = &results[0].Findings
		}
	}
	sharingOf(p).recalled = recalled
	return func() { sharingOf(p).recalled = nil }, nil
}
