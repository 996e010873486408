package view

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/crash"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// CrashRequest asks for the stacks of a core dump or of a pasted backtrace. The report is found by its content,
// among Surroundings.Given and then Inputs. The other files, archives and directories are where its modules are looked for.
type CrashRequest struct {
	Inputs    []program.InputNumber `json:"inputs,omitempty" kong:"-"`
	Root      program.InputNumber   `json:"root,omitempty" placeholder:"DIR" help:"Look up the paths in the report under this directory or archive; / is this machine."`
	Against   program.InputNumber   `json:"against,omitempty" placeholder:"ORIGINAL" help:"The original of a program or library that was rewritten."`
	MaxFrames uint                  `json:"maxFrames,omitempty" placeholder:"N" help:"Show at most this many frames of each thread (default: 10000)."`

	Variables   bool  `json:"variables,omitempty" help:"Show the arguments and local variables of one frame. They may contain secrets."`
	Thread      uint  `json:"thread,omitempty" placeholder:"ID" help:"Show variables from this thread instead of the one that crashed."`
	Frame       *uint `json:"frame,omitempty" placeholder:"N" help:"Show the variables of this frame instead of frame 0."`
	Environment bool  `json:"environment,omitempty" help:"Show the process's arguments and environment. They may contain secrets."`
}

// Crash is what a report shows. It has nothing of the process's memory unless the request asks.
type Crash struct {
	// Format is "core", or names the tools that printed the text.
	Format      string            `json:"format"`
	Process     string            `json:"process,omitempty"`
	PID         int               `json:"pid,omitempty"`
	Signal      *CrashSignal      `json:"signal,omitempty"`
	Instruction *CrashInstruction `json:"instruction,omitempty"`
	Cause       *crash.Cause      `json:"cause,omitempty"`
	// Threads starts, in a core, with the one that received the signal.
	Threads []CrashThread `json:"threads"`
	Modules []CrashModule `json:"modules"`

	Variables   *FrameVariables `json:"variables,omitempty"`
	Arguments   []string        `json:"arguments,omitempty"`
	Environment []string        `json:"environment,omitempty"`
	Problems
}

// CrashSignal is what ended the process.
type CrashSignal struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Address is that of the fault, if the report has it.
	Address *Hex `json:"address,omitempty"`
}

// CrashInstruction is where the first thread stopped.
type CrashInstruction struct {
	Address Hex    `json:"address"`
	Bytes   string `json:"bytes"`
	// Text is absent on a machine whose instructions are not decoded.
	Text string `json:"text,omitempty"`
}

// CrashModule is a program or a library of the process.
type CrashModule struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	BuildID string `json:"buildId,omitempty"`
	Start   Hex    `json:"start,omitempty"`
	End     Hex    `json:"end,omitempty"`
	// File is the one that was used, and MatchedBy what shows it to be the module.
	File      string      `json:"file,omitempty"`
	MatchedBy crash.Match `json:"matchedBy,omitempty"`
	// DebugFile is the separate file that has its DWARF, and Original the file that it was rewritten from.
	DebugFile string `json:"debugFile,omitempty"`
	Original  string `json:"original,omitempty"`
	// Missing lists any of "file", "code", "symbols", "debug information" and "alternate debug file".
	Missing  []string          `json:"missing,omitempty"`
	Rejected []crash.Rejection `json:"rejected,omitempty"`
	// HasFrames means that some frame lies in it, so that what is missing matters.
	HasFrames bool `json:"hasFrames,omitempty"`
	// Wanted is what a debuginfod server could then add.
	Wanted []WantedFile `json:"wanted,omitempty"`
}

// WantedFile is a file that can be asked for by its build id.
type WantedFile struct {
	Name     string           `json:"name"`
	BuildID  string           `json:"buildId"`
	Artifact program.Artifact `json:"artifact"`
}

// FrameVariables is the arguments and locals of one frame.
type FrameVariables struct {
	Thread   int              `json:"thread"`
	Frame    int              `json:"frame"`
	Function string           `json:"function"`
	Rows     []crash.Variable `json:"rows"`
}

// AnalyseCrash answers a CrashRequest.
func AnalyseCrash(b *program.Bundle, request *CrashRequest) (_ *Crash, err error) {
	defer work.Catch(&err)()
	env := b.Env
	env.Budget, env.Meter = env.Budget.Share(), new(work.Meter)
	defer env.Budget.Close()
	files, err := request.files(b, env)
	if err != nil {
		return nil, err
	}
	c, err := crash.Analyse(files)
	if err != nil {
		return nil, err
	}
	reply := &Crash{Format: c.Format, Process: c.Process, PID: c.PID, Cause: c.Cause, Modules: []CrashModule{}}
	if s := c.Signal; s != nil {
		if reply.Signal = (&CrashSignal{Number: s.Number, Name: s.Name()}); s.HasAddress {
			reply.Signal.Address = new(Hex(s.Address))
		}
	}
	if in := c.Instruction; in != nil {
		reply.Instruction = &CrashInstruction{Hex(in.Address), hex.EncodeToString(in.Bytes), in.Text}
	}
	reply.Note(c.Problems...)
	stacks := newStackLister(c, request.MaxFrames, &reply.Problems)
	reply.Threads = stacks.threads()
	for _, m := range c.Modules {
		row := describeModule(m, &reply.Problems)
		row.Wanted = wantedFiles(m, &row, c.Format == "core")
		reply.Modules = append(reply.Modules, row)
	}
	reply.adviseOnMissing(b.Env.Host, request.Root != 0)
	if request.Environment {
		reply.Arguments, reply.Environment, err = c.Startup()
		reply.Note(err)
	}
	if request.Variables || request.Frame != nil || request.Thread != 0 {
		return reply, reply.addVariables(c, stacks, request)
	}
	return reply, nil
}

func (r *CrashRequest) files(b *program.Bundle, env work.Env) (*crash.Files, error) {
	around := b.Surroundings()
	files, inputs := crash.NewFiles(env, around), slices.Clone(around.Given)
	for _, number := range append(slices.Clip(r.Inputs), r.Against) {
		if number != 0 {
			in, err := around.NumberedInputOrDirectory(number)
			if err != nil {
				return nil, err
			}
			inputs = append(inputs, in)
		}
	}
	for _, in := range inputs {
		if err := files.Add(in); err != nil {
			return nil, err
		}
	}
	var err error
	if r.Root != 0 {
		files.Root, err = b.Root(r.Root)
	}
	return files, err
}

func describeModule(m *crash.Module, problems *Problems) CrashModule {
	row := CrashModule{
		Name: m.Name(), Path: m.Path, BuildID: hex.EncodeToString(m.BuildID), Start: Hex(m.Start), End: Hex(m.End),
		MatchedBy: m.MatchedBy, Rejected: m.Rejected, HasFrames: m.HasFrames,
	}
	for _, rejection := range m.Rejected {
		if m.HasFrames {
			problems.Notef("%s was not used for %s: %s", rejection.File, m.Name(), rejection.Reason)
		}
	}
	missing, damage := m.Missing()
	problems.Note(damage...)
	if row.Missing = missing; m.File == nil {
		return row
	}
	if row.File = m.File.Name; m.Original != nil {
		row.Original = m.Original.Name
	}
	if row.BuildID == "" {
		row.BuildID = hex.EncodeToString(m.File.ELF.BuildID())
	}
	if holder := m.File.DebugHolder(); holder != m.File {
		row.DebugFile = holder.Name
	}
	return row
}

func wantedFiles(m *crash.Module, row *CrashModule, needsCode bool) (wanted []WantedFile) {
	if !m.HasFrames || row.BuildID == "" {
		return nil
	}
	if needsCode && (m.File == nil || slices.Contains(row.Missing, "code")) {
		wanted = append(wanted, WantedFile{row.Name, row.BuildID, program.Executable})
	}
	if m.File == nil || slices.Contains(row.Missing, "debug information") {
		wanted = append(wanted, WantedFile{row.Name + ".debug", row.BuildID, program.DebugInfo})
	} else if slices.Contains(row.Missing, "alternate debug file") && m.File.DWARF().AlternateID() != nil {
		wanted = append(wanted, WantedFile{row.Name + ".dwz", hex.EncodeToString(m.File.DWARF().AlternateID()), program.DebugInfo})
	}
	return wanted
}

// adviseOnMissing names the files that would improve the stacks.
func (reply *Crash) adviseOnMissing(host work.Host, hasRoot bool) {
	var names []string
	for _, m := range reply.Modules {
		needsCode := reply.Format == "core" && slices.Contains(m.Missing, "code")
		if m.HasFrames && (m.File == "" || needsCode) {
			names = append(names, m.Name)
		}
	}
	const maxNamed = 10
	if len(names) > maxNamed {
		names = append(names[:maxNamed], "others")
	}
	advice := "add them"
	switch {
	case len(names) == 0:
		return
	case host == work.CommandLine && !hasRoot:
		advice = "give them with --with, or add --root / if the crash was on this machine"
	case host != work.Library:
		advice = "give them with " + host.FileOption("with")
	}
	reply.Notef("some frames are in files that are missing (%s): %s", strings.Join(names, ", "), advice)
}

func (reply *Crash) addVariables(c *crash.Crash, stacks *stackLister, request *CrashRequest) error {
	at := slices.IndexFunc(c.Threads, func(t *crash.Thread) bool { return request.Thread == 0 || uint(t.ID) == request.Thread })
	if at < 0 && request.Thread == 0 {
		return errors.New("there is no thread whose variables could be shown")
	} else if at < 0 {
		return fmt.Errorf("no thread has the id %d", request.Thread)
	}
	var wanted uint
	if request.Frame != nil {
		wanted = *request.Frame
	}
	thread, number := c.Threads[at], uint(0)
	for index := range thread.Frames {
		rows := stacks.rows(&thread.Frames[index])
		if depth := wanted - number; depth < uint(len(rows)) {
			variables, err := c.Variables(thread, index, int(depth))
			if reply.Note(err); err == nil {
				reply.Variables = &FrameVariables{thread.ID, int(wanted), rows[depth].Function, variables}
			}
			return nil
		}
		number += uint(len(rows))
	}
	return fmt.Errorf("there is no frame %d: the thread's are numbered from 0 to %d", wanted, int(number)-1)
}
