package endpoint

import (
	"errors"
	"fmt"
	"maps"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/work"
)

// net/http has these too, and would add 2.4 MB to the module.
const (
	statusOK            = 200
	statusNoContent     = 204
	statusBadRequest    = 400
	statusUnauthorized  = 401
	statusNotFound      = 404
	statusWrongMethod   = 405
	statusTimeout       = 408
	statusTooLarge      = 413
	statusNotELF        = 415
	statusUnprocessable = 422
	statusInternal      = 500
	statusUnavailable   = 503
)

var titles = map[int]string{
	statusBadRequest:    "Bad Request",
	statusUnauthorized:  "Unauthorized",
	statusNotFound:      "Not Found",
	statusWrongMethod:   "Method Not Allowed",
	statusTimeout:       "Request Timeout",
	statusTooLarge:      "Content Too Large",
	statusNotELF:        "Unsupported Media Type",
	statusUnprocessable: "Unprocessable Content",
	statusInternal:      "Internal Server Error",
	statusUnavailable:   "Service Unavailable",
}

const (
	problemType   = "application/problem+json"
	useTheCommand = "use the command line or the page, which take far larger files"
)

// Problem is the body of an error (RFC 9457). It has no type, since its status says it all.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	header map[string]string
}

func (p *Problem) Error() string { return p.Detail }

func refuse(status int, format string, args ...any) *Problem {
	return &Problem{Title: titles[status], Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Refusal is a reason that only a host can know.
type Refusal string

// The refusals.
const (
	Busy        Refusal = "busy"
	SlowUpload  Refusal = "slow"
	BrokenBody  Refusal = "broken"
	OutOfTime   Refusal = "time"
	OutOfMemory Refusal = "memory"
	Crashed     Refusal = "internal"
)

func (reason Refusal) problem() *Problem {
	switch reason {
	case Busy:
		p := refuse(statusUnavailable, "too many requests are waiting; try again shortly")
		p.header = map[string]string{"Retry-After": "1"}
		return p
	case SlowUpload:
		return refuse(statusTimeout, "the body did not arrive in time")
	case BrokenBody:
		return refuse(statusBadRequest, "the body broke off before its end")
	case OutOfTime:
		return refuse(statusUnavailable, "the analysis takes longer than this server allows; %s", useTheCommand)
	case OutOfMemory:
		return refuse(statusTooLarge, "the analysis needs more memory than this server allows; %s", useTheCommand)
	}
	return refuse(statusInternal, "the analysis crashed, which is a bug in Elfwright; the command line shows where")
}

func problemOf(err error) *Problem {
	switch p, ok := errors.AsType[*Problem](err); {
	case ok:
		return p
	case errors.Is(err, work.ErrInternal):
		return Crashed.problem()
	case errors.As(err, new(*work.OverBudget)), errors.As(err, new(*archive.Limit)):
		return refuse(statusTooLarge, "%v; %s", err, useTheCommand)
	case errors.As(err, new(*elf.NotELF)):
		return refuse(statusNotELF, "%v", err)
	}
	return refuse(statusUnprocessable, "%v", err)
}

func (r *Request) problem(err error) *Response {
	p := problemOf(err)
	response := r.respond(p.Status, problemType, append(report.AppendJSON(nil, p), '\n'))
	maps.Copy(response.Header, p.header)
	return response
}
