package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Session answers requests in JSON, for hosts that only carry bytes. It is for one thread.
type Session struct {
	env    work.Env
	last   int
	inputs map[int]program.Input
	files  map[int]*program.Bundle
	// report and debugFile belong to the last reply that was a file.
	report, debugFile []byte
}

// Call is a request: "open", "close", "report", "debugFile", or one of Methods. After a reply that is a file, which is asked for
// in the format "bytes", "report" returns the method's Reply in JSON, and "debugFile" any separate debug file that goes with it.
type Call struct {
	Method string `json:"method"`
	// File is the number that "open" returned. A method that NeedsNoFile takes none.
	File int `json:"file,omitempty"`
	// Format defaults to JSON.
	Format report.Format   `json:"format,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
}

// OpenRequest is the parameters of "open". It names inputs by the numbers that Add returned.
type OpenRequest struct {
	Input      int   `json:"input"`
	Companions []int `json:"companions,omitempty"`
	program.OpenOptions
}

// Opened is the reply to "open".
type Opened struct {
	File int    `json:"file"`
	Name string `json:"name"`
	// Members counts the ELF files in an archive. It is 0 for a plain file.
	Members int `json:"members"`
	// NeedsMember means that only "members" and "check" work until the input is opened with a member chosen.
	NeedsMember bool `json:"needsMember"`
}

// NewSession returns a session without files.
func NewSession(env work.Env) *Session {
	return &Session{env: env, inputs: map[int]program.Input{}, files: map[int]*program.Bundle{}}
}

// Add registers an input and returns its number.
func (s *Session) Add(name string, src source.Source) int {
	s.last++
	s.inputs[s.last] = program.Input{Name: name, Source: src}
	return s.last
}

func (s *Session) numbered(number program.InputNumber) (program.Input, error) {
	in, ok := s.inputs[int(number)]
	if !ok {
		return in, program.NoSuchInput(number)
	}
	return in, nil
}

// Call answers a request. After an error, discard what was written.
func (s *Session) Call(request []byte, out io.Writer) (err error) {
	defer work.Catch(&err)()
	var call Call
	if err := decode(request, &call); err != nil {
		return err
	}
	if call.Method == "open" {
		return s.open(call.Params, report.Output{Writer: out})
	}
	if call.Method == "report" {
		return s.writeReport(report.Output{Writer: out})
	}
	if call.Method == "debugFile" {
		return s.writeDebugFile(report.Output{Writer: out})
	}
	b := s.files[call.File]
	if method := Find(call.Method); b == nil && method != nil && method.NeedsNoFile {
		b = program.NoFile(s.env, program.Surroundings{Numbered: s.numbered})
		b.Env.Budget = b.Env.Budget.Share()
		defer b.Env.Budget.Close()
	}
	if b == nil {
		return fmt.Errorf("no file is open under the number %d", call.File)
	}
	if call.Method == "close" {
		b.Env.Budget.Close()
		delete(s.files, call.File)
		report.WriteJSON(report.Output{Writer: out}, struct{}{})
		return nil
	}
	return s.answer(b, &call, out)
}

func decode(data []byte, into any) error {
	if len(data) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("bad request: %w", err)
	}
	return nil
}

func (s *Session) writeReport(out report.Output) error {
	if s.report == nil {
		return errors.New("there is no report: the last request for a file failed, or none was made")
	}
	out.Put(s.report)
	return nil
}

func (s *Session) writeDebugFile(out report.Output) error {
	if s.debugFile == nil {
		return errors.New("there is no debug file: the last request for a file made none")
	}
	out.Put(s.debugFile)
	return nil
}

func (s *Session) answer(b *program.Bundle, call *Call, out io.Writer) error {
	method := Find(call.Method)
	if method == nil {
		return fmt.Errorf("no method is named %q", call.Method)
	}
	request := reflect.New(method.Request).Interface()
	if err := decode(call.Params, request); err != nil {
		return err
	}
	outcome, err := method.Run(b, request, cmp.Or(call.Format, report.JSON), out)
	if outcome.Report != nil {
		s.report, s.debugFile = outcome.Report(), outcome.DebugFile
	} else if call.Format == report.Bytes {
		s.report, s.debugFile = nil, nil
	}
	if call.Format == report.PlainText {
		outcome.WriteNotes(out)
	}
	return err
}

func (s *Session) open(params []byte, out report.Output) error {
	var request OpenRequest
	if err := decode(params, &request); err != nil {
		return err
	}
	var inputs []program.Input
	for _, number := range append([]int{request.Input}, request.Companions...) {
		in, err := s.numbered(program.InputNumber(number))
		if err != nil {
			return err
		}
		inputs = append(inputs, in)
	}
	b, err := Open(inputs[0], s.env, program.Surroundings{Given: inputs[1:], Numbered: s.numbered}, request.OpenOptions)
	if err != nil {
		return err
	}
	s.last++
	s.files[s.last] = b
	opened := Opened{File: s.last, Name: b.Name, Members: len(b.Members), NeedsMember: true}
	if p, err := b.Program(); err == nil {
		opened.Name, opened.NeedsMember = p.Name, false
	}
	report.WriteJSON(out, opened)
	return nil
}

// Open opens an input for Method.Run. To give its memory back, close its Env.Budget.
func Open(in program.Input, env work.Env, around program.Surroundings, options program.OpenOptions) (*program.Bundle, error) {
	env.Budget, env.Meter = env.Budget.Share(), new(work.Meter)
	b, err := program.OpenBundle(in, env, around, options)
	if err != nil {
		env.Budget.Close()
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return b, nil
}
