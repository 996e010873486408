package view

import (
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/work"
)

// InstrumentRequest asks for a copy of a program that counts its edges and calls.
type InstrumentRequest struct {
	Profile   string   `json:"profile" required:"" placeholder:"PATH" help:"The counter file, to which each run of the instrumented program adds its counts."`
	Atomic    bool     `json:"atomic,omitempty" help:"Use atomic increments, for exact counts with threads. It is several times slower."`
	Skip      []string `json:"skip,omitempty" sep:"none" placeholder:"REGEXP" help:"Do not change functions whose whole name, mangled or demangled, matches."`
	DebugFile string   `json:"debugFile,omitempty" kong:"-" help:"The name for an updated copy of the separate debug file, if the input's is available."`
}

// Instrumented is that copy, and the report on it.
type Instrumented struct {
	Rewritten
	Counters int `json:"counters"`
}

// Instrument makes the copy.
func Instrument(p *program.Program, request *InstrumentRequest) (_ *Instrumented, err error) {
	defer work.Catch(&err)()
	skip, err := wholeNames(request.Skip)
	if err != nil {
		return nil, err
	}
	options := rewrite.InstrumentOptions{
		Options: rewrite.Options{Skip: skip, DebugFile: request.DebugFile}, Profile: request.Profile, Atomic: request.Atomic,
	}
	result, err := rewrite.Instrument(p, options)
	if err != nil {
		return nil, err
	}
	reply := &Instrumented{describeRewrite(p, result.Result, nil), result.Counters}
	reply.Notef("%s in %d of %s; each run adds to %s", finding.Count(result.Counters, "counter"),
		len(reply.Moved), finding.Count(len(reply.Moved)+len(reply.Left), "function"), request.Profile)
	reply.noteIdleSkips(p, request.Skip)
	reply.noteDebugFile(request.DebugFile)
	reply.noteAll(result.Notes)
	reply.noteLeft()
	return reply, nil
}
