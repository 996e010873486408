// Package api is the one set of requests and replies that every host uses.
package api

import (
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
)

// Method is one kind of request about an open file.
type Method struct {
	Name string
	// Help describes a method that is also a command. Others are only for pages.
	Help string
	// Formats lists the ways to render the reply; the command line defaults to the first.
	Formats []report.Format
	// Request and Reply are the struct types of the parameters and of the JSON reply.
	Request, Reply reflect.Type
	// NeedsNoFile means that the request names all its inputs. Run it on program.NoFile.
	NeedsNoFile bool
	// OnEachMember means that a command answers for each ELF file of an archive: see RunOnMembers.
	OnEachMember bool
	// Variants are the command's flags that ask for another method instead.
	Variants []Variant

	run func(b *program.Bundle, request any, format report.Format, out report.Output) (Outcome, error)
}

// Variant is a flag of a command, and the method that answers when it is set.
type Variant struct{ Flag, Method, Help string }

// Outcome is what a host needs beside the rendered reply.
type Outcome struct {
	// Messages say what kept the reply from being whole. A JSON reply holds them too.
	Messages []string
	// Failed means that a check found an error.
	Failed bool
	// Report is, for a reply that is a file, the JSON of all the rest of it.
	Report func() []byte
	// DebugFile is the separate debug file of a rewritten file, or nil.
	DebugFile []byte
}

// WriteNotes adds the messages to a reply in text, for a host that has no standard error.
func (o Outcome) WriteNotes(w io.Writer) {
	for _, message := range o.Messages {
		report.Output{Writer: w}.Put(report.Appendf(nil, "note: %s\n", message))
	}
}

// ErrFailedCheck is wrapped by the error of a rewrite whose output did not pass its own check.
var ErrFailedCheck = rewrite.ErrFailedCheck

// Run answers a request, which is a pointer to a value of type Request.
func (m *Method) Run(b *program.Bundle, request any, format report.Format, w io.Writer) (outcome Outcome, err error) {
	if !slices.Contains(m.Formats, format) {
		return outcome, fmt.Errorf("%s has no format %q; it has %v", m.Name, format, m.Formats)
	}
	b.Env.Meter.Renew()
	defer work.Catch(&err)()
	return m.run(b, request, format, report.Output{Writer: w, Env: b.Env})
}

// renderer writes a reply in one format.
type renderer[Reply any] struct {
	format report.Format
	write  func(report.Output, *Reply)
}

func as[Reply any](format report.Format, write func(report.Output, *Reply)) renderer[Reply] {
	return renderer[Reply]{format, write}
}

// answerer is a function of core/view.
type answerer[Request, Reply any] = func(*program.Bundle, *Request) (*Reply, error)

// define makes a method. Its reply is rendered as JSON too, unless a renderer is given for that.
func define[Request, Reply any](name, help string, answer answerer[Request, Reply], renderers ...renderer[Reply]) Method {
	m := Method{Name: name, Help: help, Request: reflect.TypeFor[Request](), Reply: reflect.TypeFor[Reply]()}
	for _, r := range renderers {
		m.Formats = append(m.Formats, r.format)
	}
	if !slices.Contains(m.Formats, report.JSON) && !slices.Contains(m.Formats, report.Bytes) {
		m.Formats, renderers = append(m.Formats, report.JSON), append(renderers, as(report.JSON, report.WriteJSON[*Reply]))
	}
	m.run = func(b *program.Bundle, request any, format report.Format, out report.Output) (outcome Outcome, err error) {
		reply, err := answer(b, request.(*Request))
		if err != nil {
			return outcome, err
		}
		renderers[slices.Index(m.Formats, format)].write(out, reply)
		if format == report.Bytes {
			outcome.Report = func() []byte { return append(report.AppendJSON(nil, reply), '\n') }
		}
		if r, ok := any(reply).(interface{ Messages() []string }); ok {
			outcome.Messages = r.Messages()
		}
		if r, ok := any(reply).(interface{ DebugFile() []byte }); ok {
			outcome.DebugFile = r.DebugFile()
		}
		if r, ok := any(reply).(interface{ Failed() bool }); ok {
			outcome.Failed = r.Failed()
		}
		return outcome, nil
	}
	return m
}

func (m Method) or(variants ...Variant) Method {
	m.Variants = variants
	return m
}

func onEachMember(m Method) Method {
	m.OnEachMember = true
	return m
}

func withoutFile(m Method) Method {
	m.NeedsNoFile = true
	return m
}

// ofProgram adapts an answer that needs one ELF file, not an archive of several.
func ofProgram[Request, Reply any](answer func(*program.Program, *Request) (*Reply, error)) answerer[Request, Reply] {
	return func(b *program.Bundle, request *Request) (*Reply, error) {
		p, err := b.Program()
		if err != nil {
			return nil, err
		}
		reply, err := answer(p, request)
		if r, ok := any(reply).(interface{ Note(...error) }); ok && err == nil {
			r.Note(b.Damage...)
			for _, unused := range b.UnusedCompanions() {
				r.Note(unused)
			}
		}
		return reply, err
	}
}

// rows gives the renderers of a list: text, if there is a printer, and streamed JSON.
func rows[Row any](newPrinter func() report.Printer[Row]) []renderer[view.List[Row]] {
	all := []renderer[view.List[Row]]{
		as(report.PlainText, func(out report.Output, list *view.List[Row]) { report.WriteRows(out, list.Rows, newPrinter) }),
		as(report.JSON, report.WriteListJSON[Row]),
	}
	if newPrinter == nil {
		return all[1:]
	}
	return all
}
