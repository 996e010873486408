package main

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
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

// extras are options that turn a command into another request, or feed it.
type extras interface {
	adapt(q *query, b *program.Bundle, c *console) error
}

func extrasOf(method string) extras {
	switch method {
	case "info":
		return &infoExtras{}
	case "relocs":
		return &relocsExtras{}
	case "types":
		return &typesExtras{}
	case "instrument":
		return &instrumentExtras{}
	case "addr":
		return &addrExtras{}
	case "optimize":
		return &rewriteExtras{}
	}
	return &noExtras{}
}

func newQuery(method api.Method) *query {
	formats := strings.ReplaceAll(strings.Trim(fmt.Sprint(method.Formats), "[]"), " ", ",")
	destination := fmt.Sprintf(`name:"format" enum:"%s" default:"%s" help:"One of: ${enum}."`, formats, method.Formats[0])
	if method.Formats[0] == report.Bytes {
		destination = `name:"output" short:"o" required:"" placeholder:"OUT" help:"The file to write."`
	}
	more := `arg:"" optional:"" help:"Further files, each answered in turn."`
	hasArguments := slices.ContainsFunc(reflect.VisibleFields(method.Request), func(f reflect.StructField) bool { _, is := f.Tag.Lookup("arg"); return is })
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
	return &query{method, fields.Interface(), field(0).(*input), field(1), field(2).(*string), field(3).(extras), field(4).(*[]string), map[string]bool{}}
}

// run answers for each file, even after one has failed, and ends with the worst status.
func (q *query) run(c *console) error {
	if len(*q.more) == 0 {
		return q.runOne(c)
	} else if report.Format(*q.destination) == report.SARIF {
		return errors.New("a SARIF log is for one file: put several in an archive, and check that")
	}
	worst := statusDone
	for _, file := range append([]string{q.input.File}, *q.more...) {
		if report.Format(*q.destination) == report.PlainText {
			_, _ = c.out.Write(report.Appendf(nil, "\nFile: %s\n", file)) // the reply's own writes report a failure
		}
		each := *q
		each.input.File, each.said = file, map[string]bool{}
		worst = max(worst, c.conclude(each.runOne(c)))
	}
	return exitStatus(worst)
}

func (q *query) runOne(c *console) error {
	b, err := q.input.open(c)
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
	if q.method.Formats[0] == report.Bytes {
		collectOftenIfLarge(b)
		err = c.writeWhole(*q.destination, q.input.File, func(w io.Writer) (err error) {
			outcome, err = q.method.Run(b, q.request, report.Bytes, w)
			if x, ok := q.extras.(reporter); ok && err == nil {
				err = x.writeReport(q, outcome, c)
			}
			return err
		})
	} else {
		ballast()
		outcome, err = q.method.Run(b, q.request, report.Format(*q.destination), c.out)
	}
	for _, message := range outcome.Messages {
		if !q.said[message] {
			q.said[message] = true
			c.say(b.Name + ": " + message)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.Name, err)
	} else if outcome.Failed {
		return errFound
	}
	return nil
}

// ballast is never touched, so it takes no memory, and it spares a short run its first few collections: a quarter of addr's time.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 32<<20) })

// collectOftenIfLarge keeps the heap of a large rewrite from doubling. Nearly all of it is bytes, which cost the collector nothing.
func collectOftenIfLarge(b *program.Bundle) {
	const large, percent = 64 << 20, 25
	if p, err := b.Program(); err == nil && p.ELF.Source.Size() > large {
		debug.SetGCPercent(percent)
	}
}

type noExtras struct{}

func (*noExtras) adapt(q *query, b *program.Bundle, c *console) error { return q.answer(b, c) }

// infoExtras lists the members of an archive that holds several.
type infoExtras struct{}

func (*infoExtras) adapt(q *query, b *program.Bundle, c *console) error {
	if _, err := b.Program(); errors.Is(err, program.ErrSeveral) {
		q.method, q.request = *api.Find("members"), &view.MembersRequest{}
	}
	return q.answer(b, c)
}

// reporter is the extras of a command whose output has a report.
type reporter interface {
	writeReport(q *query, outcome api.Outcome, c *console) error
}

type rewriteExtras struct {
	noExtras
	Report string `placeholder:"PATH" help:"Write the whole report there, as JSON; - is standard output."`
}

func (x *rewriteExtras) writeReport(q *query, outcome api.Outcome, c *console) error {
	write := func(w io.Writer) error {
		_, err := w.Write(outcome.Report())
		return err
	}
	switch x.Report {
	case "":
		return nil
	case "-":
		return write(c.out)
	case *q.destination:
		return errors.New("the report and the output need two paths")
	}
	c.paths = append(c.paths, q.input.File)
	return c.writeWhole(x.Report, "", write)
}

type relocsExtras struct {
	Count   bool `xor:"mode" help:"${count}"`
	Explain bool `xor:"mode" help:"${explain}"`
}

func (x *relocsExtras) adapt(q *query, b *program.Bundle, c *console) error {
	if request := q.request.(*view.RelocsRequest); x.Count {
		q.method, q.request = *api.Find("relocCounts"), &view.RelocCountsRequest{RelocFilter: request.RelocFilter}
	} else if x.Explain {
		q.method = *api.Find("relocExplanations")
	}
	return q.answer(b, c)
}

type typesExtras struct {
	Summary bool `help:"${summary}"`
}

func (x *typesExtras) adapt(q *query, b *program.Bundle, c *console) error {
	if x.Summary {
		q.method = *api.Find("typeSummaries")
	}
	return q.answer(b, c)
}
