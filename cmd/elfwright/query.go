package main

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
)

// query is the command for one method of the API.
type query struct {
	method api.Method
	// grammar points to a struct that joins the other fields, for kong.
	grammar any

	input   *input
	request any
	// destination is the format or, for a reply that is a file, its path.
	destination *string
	// extras holds what only the command line adds to this method, or nothing.
	extras extras
	// more holds the files after the first, for a command that takes several.
	more *[]string
	// said keeps a command that answers several times from repeating a message.
	said map[string]bool
}

func newQuery(method api.Method) *query {
	formats := strings.ReplaceAll(strings.Trim(fmt.Sprint(method.Formats), "[]"), " ", ",")
	destination := fmt.Sprintf(`name:"format" enum:"%s" default:"%s" help:"One of: ${enum}."`, formats, method.Formats[0])
	if method.Formats[0] == report.Bytes {
		destination = `name:"output" short:"o" required:"" placeholder:"OUT" help:"The file to write; - is standard output."`
	}
	more := `arg:"" optional:"" help:"More files, which are processed in turn."`
	hasArguments := slices.ContainsFunc(reflect.VisibleFields(method.Request),
		func(f reflect.StructField) bool { _, is := f.Tag.Lookup("arg"); return is })
	if hasArguments || method.Formats[0] == report.Bytes {
		more = `kong:"-"`
	}
	fields := reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "Input", Type: reflect.TypeFor[input](), Tag: `embed:""`},
		{Name: "Request", Type: method.Request, Tag: `embed:""`},
		{Name: "Destination", Type: reflect.TypeFor[string](), Tag: reflect.StructTag(destination)},
		{Name: "Extras", Type: reflect.TypeOf(extrasOf(method.Name)).Elem(), Tag: `embed:""`},
		{Name: "More", Type: reflect.TypeFor[[]string](), Tag: reflect.StructTag(more)},
	}))
	field := func(i int) any { return fields.Elem().Field(i).Addr().Interface() }
	return &query{method, fields.Interface(), field(0).(*input), field(1), field(2).(*string), field(3).(extras), field(4).(*[]string),
		map[string]bool{}}
}

// run answers for each file, even after one has failed, and ends with the worst status.
func (q *query) run(c *console) error {
	files := append([]string{q.input.File}, *q.more...)
	if q.wantsOneReport(files) {
		return q.runTogether(files, c)
	} else if len(files) == 1 {
		return q.runOne(c)
	}
	worst := statusDone
	for _, file := range files {
		if report.Format(*q.destination) == report.PlainText {
			_, _ = c.out.Write(report.Appendf(nil, "\nFile: %s\n", file)) // the reply's own writes report a failure
		}
		each := *q
		each.input.File, each.said = file, map[string]bool{}
		worst = max(worst, c.conclude(each.runOne(c)))
		c.unmap()
	}
	return exitStatus(worst)
}

func (q *query) runOne(c *console) error {
	path, err := q.rootedPath(q.input.File, c)
	if err != nil {
		return err
	}
	b, err := q.input.openAt(path, c)
	if err != nil {
		return err
	}
	defer b.Env.Budget.Close()
	return q.extras.adapt(q, b, c)
}

// answer runs the request, and prints its reply and its messages.
func (q *query) answer(b *program.Bundle, c *console) error {
	var outcome api.Outcome
	var err error
	switch format := report.Format(*q.destination); {
	case q.method.Formats[0] == report.Bytes:
		paceCollector(forWriting(q.input.File))
		outcome, err = q.writeFile(b, c)
	case b.IsSeveral() && q.method.OnEachMember:
		paceCollector(forReading)
		outcome, err = q.method.RunOnMembers(b, q.request, format, c.out)
	case b.IsStaticLibrary() && b.IsSeveral():
		paceCollector(forCheckingMembers)
		outcome, err = q.method.Run(b, q.request, format, c.out)
	default:
		paceCollector(forReadingFile(q.input.File))
		outcome, err = q.method.Run(b, q.request, format, c.out)
	}
	for _, message := range outcome.Messages {
		if !q.said[message] {
			q.said[message] = true
			c.say(b.Name + ": " + message)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.Name, err)
	} else if outcome.Failed && report.Format(*q.destination) != report.Baseline { // which accepts what was found
		return errFound
	}
	return nil
}

func (q *query) writeFile(b *program.Bundle, c *console) (outcome api.Outcome, err error) {
	if *q.destination == "-" && c.isWatched {
		return outcome, errors.New("the output is binary, and standard output is a terminal")
	}
	err = c.writeWhole(*q.destination, permissionsOf(q.input.File), func(w io.Writer) (err error) {
		outcome, err = q.method.Run(b, q.request, report.Bytes, w)
		if x, ok := q.extras.(sideWriter); ok && err == nil {
			err = x.writeSideFiles(q, outcome, c)
		}
		return err
	})
	return outcome, err
}
