// Package divide marks the long stage of a pass, whose jobs several instances of the core may share.
// WebAssembly has no threads without special HTTP headers, and instances share no memory.
package divide

import (
	"encoding/json"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// Result is all that one job leaves.
type Result struct {
	Findings finding.Collector
	// Value is what the job returned, in JSON.
	Value json.RawMessage
}

// Exchange runs some of n jobs, and returns the results of them all.
type Exchange func(n int, run func(index int) Result) []Result

// Setting says how a program's stages are run. With a nil Exchange, they are run whole.
type Setting struct{ Exchange Exchange }

// SettingOf returns a program's setting.
func SettingOf(p *program.Program) *Setting {
	type key struct{}
	return program.Keep(p, key{}, func() *Setting { return new(Setting) })
}

// Each is Collector.Each for jobs that change nothing which the rest of the pass reads: they only
// report findings and return a value, which must survive JSON. A pass may call it once.
func Each[T any](p *program.Program, c *finding.Collector, stage string, n int, job func(worker, index int, c *finding.Collector) T) []T {
	values, exchange := make([]T, n), SettingOf(p).Exchange
	if exchange == nil {
		c.Each(p.Env, stage, n, func(worker, i int, c *finding.Collector) { values[i] = job(worker, i, c) })
		return values
	}
	results := exchange(n, func(i int) (r Result) {
		var err error
		if r.Value, err = json.Marshal(job(0, i, &r.Findings)); err != nil {
			work.Abort(err)
		}
		return r
	})
	for i := range results {
		c.Merge(&results[i].Findings)
		if err := json.Unmarshal(results[i].Value, &values[i]); err != nil {
			work.Abort(err)
		}
	}
	return values
}
