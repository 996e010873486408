package main

import (
	"errors"
	"reflect"

	"github.com/alecthomas/kong"
	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
)

// btfExtras turns the listing into encoding.
type btfExtras struct {
	Encode bool   `help:"${encode}"`
	Output string `short:"o" placeholder:"OUT" help:"With --encode: the file to write; - is standard output."`
	view.EncodeFeatures
}

func (x *btfExtras) adapt(q *query, b *program.Bundle, c *console) error {
	request := q.request.(*view.BTFRequest)
	isListing := request.BTFFilter != view.BTFFilter{} || request.Page != view.Page{} || report.Format(*q.destination) != report.PlainText
	switch {
	case !x.Encode && (x.Output != "" || x.Features != nil):
		return errors.New("--output and --features are for --encode")
	case !x.Encode:
	case x.Output == "":
		return errors.New("--encode needs the file to write: -o OUT")
	case isListing || len(*q.more) > 0:
		return errors.New("--encode writes all the types of one file, so it takes no further file, filter or format")
	default:
		paceCollector(forEncoding)
		q.method, q.destination = *api.Find("encodedBTF"), &x.Output
		q.request = &view.EncodeRequest{BTFBase: request.BTFBase, EncodeFeatures: x.EncodeFeatures}
	}
	return q.answer(b, c)
}

// pathLists lets an option take several paths, as in "check prog.bpf.o --kernel a b". Before the command's own file it takes
// one, since the next may be that file.
func (c *console) pathLists() []kong.Option {
	hasFile := false
	file := func(ctx *kong.DecodeContext, field reflect.Value) error {
		hasFile = true
		path, err := popArgument(ctx, "file")
		field.SetString(path)
		return err
	}
	paths := func(ctx *kong.DecodeContext, field reflect.Value) error {
		for isFirst := true; isFirst || hasFile && ctx.Scan.Peek().IsValue(); isFirst = false {
			path, err := popArgument(ctx, "path")
			if err != nil {
				return err
			}
			field.Set(reflect.Append(field, reflect.ValueOf(c.number(path))))
		}
		return nil
	}
	return []kong.Option{kong.NamedMapper("input", kong.MapperFunc(file)), kong.NamedMapper("paths", kong.MapperFunc(paths))}
}

// forEncoding collects late. Little of the encoder's heap is garbage, and a collection slows each pointer that it writes.
var forEncoding = pacing{percent: 100, headroom: 128 << 20}
