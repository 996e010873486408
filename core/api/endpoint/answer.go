package endpoint

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"reflect"
	"slices"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
)

// pieceSize bounds what a host holds of a reply. An error within the first piece still gets its status.
const pieceSize = 256 << 10

// The parts of a form, besides those that a method's request names.
const (
	filePart      = "file"
	companionPart = "with"
)

// Budget is what open files may keep in a memory of some size. The rest is for garbage and passing work.
func Budget(memory uint64) uint64 { return memory / 3 * 2 }

// Answer yields a reply piece by piece, and makes each only when it is asked for: a reply
// may be many times the size of a host's memory. The last piece has More unset. An error
// comes only after a piece, when the status has gone out: the host must break the connection.
// A piece's Body is valid until the next is asked for. The sequence can be used once.
func Answer(r *Request, body []byte, env work.Env) iter.Seq2[*Response, error] {
	return func(yield func(*Response, error) bool) {
		c, err := r.admit()
		if err != nil {
			yield(r.problem(err), nil)
			return
		}
		out := &pieces{next: r.respond(statusOK, mediaType(c.Format), nil), yield: yield}
		// yield must be called from this goroutine.
		env.Host, env.Threads, env.Budget = work.HTTP, 1, env.Budget.Share()
		defer env.Budget.Close()
		err = work.Guard(func() error {
			upload := body
			body = nil // so that a compressed body can be collected once it is unpacked
			return c.run(r, upload, env, out)
		})
		switch {
		case out.abandoned:
		case err == nil:
			out.next.More = false
			yield(out.next, nil)
		case out.started:
			yield(nil, problemOf(err))
		default:
			yield(r.problem(err), nil)
		}
	}
}

type pieces struct {
	next               *Response
	yield              func(*Response, error) bool
	started, abandoned bool
}

var errAbandoned = errors.New("nobody wants the rest of the reply")

func (p *pieces) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(p.next.Body) == pieceSize {
			p.started, p.next.More = true, true
			if p.abandoned = p.abandoned || !p.yield(p.next, nil); p.abandoned {
				return 0, errAbandoned
			}
			p.next.Body = p.next.Body[:0]
		}
		n := min(len(rest), pieceSize-len(p.next.Body))
		p.next.Body, rest = append(p.next.Body, rest[:n]...), rest[n:]
	}
	return len(data), nil
}

func (c *call) run(r *Request, body []byte, env work.Env, out io.Writer) error {
	env.Budget.Need("the upload", uint64(len(body)))
	file, around, err := c.inputs(r.ContentType, body)
	if err != nil {
		return err
	}
	file.Name = cmp.Or(c.Filename, file.Name, "upload")
	b, err := c.open(file, env, around)
	if err != nil {
		return err
	}
	if c.method.Name == "info" && b.IsSeveral() {
		c.method, c.request = *api.Find("members"), &view.MembersRequest{}
	}
	outcome, err := c.method.Run(b, c.request, c.Format, out)
	if err == nil && c.Format == report.PlainText {
		outcome.WriteNotes(out)
	}
	return err
}

// open leaves the upload as it is for a method that tells its files apart itself.
func (c *call) open(file program.Input, env work.Env, around program.Surroundings) (*program.Bundle, error) {
	if !c.method.NeedsNoFile {
		return api.Open(file, env, around, c.OpenOptions)
	} else if c.Member != "" || len(c.Load) > 0 {
		return nil, refuse(statusBadRequest, "%s takes neither member nor load", c.method.Name)
	}
	around.Given = append([]program.Input{file}, around.Given...)
	return program.NoFile(env, around), nil
}

// inputs returns the files of a body. Their surroundings follow no path.
func (c *call) inputs(contentType string, body []byte) (file program.Input, around program.Surroundings, err error) {
	if len(body) == 0 {
		return file, around, refuse(statusBadRequest, "the body is empty; send the file, as in curl --data-binary @a.out")
	}
	if !isForm(contentType) {
		return program.Input{Source: source.Bytes(body)}, around, nil
	}
	parts, err := parseForm(contentType, body)
	if err != nil {
		return file, around, refuse(statusBadRequest, "%v", err)
	}
	var further []program.Input
	files := slices.DeleteFunc(c.options(), func(o option) bool { return !o.isFile() })
	for _, p := range parts {
		in := program.Input{Name: cmp.Or(p.filename, p.name), Source: source.Bytes(slices.Clip(p.data))}
		switch at := slices.IndexFunc(files, func(o option) bool { return o.name == p.name }); {
		case p.name == filePart && file.Source == nil:
			file = in
		case p.name == companionPart:
			around.Given = append(around.Given, in)
		case at >= 0 && files[at].isList():
			further = append(further, in)
			files[at].value.Set(reflect.Append(files[at].value, reflect.ValueOf(program.InputNumber(len(further)))))
		case at >= 0 && files[at].value.IsZero():
			further = append(further, in)
			files[at].value.SetInt(int64(len(further)))
		case at >= 0 || p.name == filePart:
			return file, around, refuse(statusBadRequest, "the form has the part %q twice; put several files in an archive", p.name)
		default:
			known := names(append([]option{{name: filePart}, {name: companionPart}}, files...), nil)
			return file, around, refuse(statusBadRequest, "the form has a part %q; its parts are %s, and options go in the query", p.name,
				known)
		}
	}
	if file.Source == nil {
		return file, around, refuse(statusBadRequest, "the form has no part %q", filePart)
	}
	around.Numbered = func(n program.InputNumber) (program.Input, error) { return further[n-1], nil }
	return file, around, nil
}
