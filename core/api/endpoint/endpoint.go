// Package endpoint is the HTTP API without a network: routing, options, forms and
// status codes. A host calls Screen before it reads a body, and Answer once it has.
package endpoint

import (
	"crypto/subtle"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/report"
)

// Config is what an administrator chooses.
type Config struct {
	// Origins may read replies from a browser. "*" admits all.
	Origins []string `json:"origins"`
	// Token, if set, must come with each upload as a bearer token.
	Token string `json:"token"`
	// MaxBody is in bytes.
	MaxBody uint64 `json:"maxBody"`
}

// Request is all that matters of a request, but for its body.
type Request struct {
	Config Config `json:"config"`
	Method string `json:"method"`
	Path   string `json:"path"`
	// Query is still percent-encoded.
	Query         string `json:"query"`
	Origin        string `json:"origin"`
	Authorization string `json:"authorization"`
	ContentType   string `json:"contentType"`
	// Length is the declared size of the body or, without one, as much as has arrived.
	Length uint64 `json:"length"`
	// Refusal is set by a host that cannot go on with a request which Screen has let through.
	Refusal Refusal `json:"refusal"`
	// Parts is set by a host that has already run the passes of a check: see Shareable.
	Parts []check.Part `json:"parts,omitempty"`
}

// Response is a reply, or the start of one.
type Response struct {
	Status int               `json:"status"`
	Header map[string]string `json:"header"`
	Body   []byte            `json:"-"`
	// More means that the rest of the body must be fetched, piece by piece.
	More bool `json:"more"`
}

const (
	prefix      = "/v1/"
	healthPath  = prefix + "health"
	openAPIPath = prefix + "openapi.json"
)

const methodGet, methodHead, methodPost, methodOptions = "GET", "HEAD", "POST", "OPTIONS"

// Screen answers whatever needs no body. It returns nil if the body should be read and given to Answer.
func Screen(r *Request) *Response {
	switch {
	case r.Method == methodOptions:
		return r.preflight()
	case r.Refusal != "":
		return r.problem(r.Refusal.problem())
	case r.Path == healthPath:
		return r.document(func() any { return health{"ok", api.Version} })
	case r.Path == openAPIPath:
		return r.document(openAPI)
	}
	if _, err := r.admit(); err != nil {
		return r.problem(err)
	}
	return nil
}

type health struct {
	Status  string `json:"status"`
	Version string `json:"version"`
}

func (r *Request) admit() (*call, error) {
	all := routes()
	at := slices.IndexFunc(all, func(m api.Method) bool { return prefix+m.Name == r.Path })
	switch {
	case at < 0:
		return nil, refuse(statusNotFound, "nothing is at %s; %s lists the paths", r.Path, openAPIPath)
	case r.Method != methodPost:
		return nil, wrongMethod(methodPost, r)
	case !r.authorized():
		p := refuse(statusUnauthorized, `this server needs its token, as "Authorization: Bearer TOKEN"`)
		p.header = map[string]string{"WWW-Authenticate": "Bearer"}
		return nil, p
	case r.Length > r.Config.MaxBody:
		return nil, refuse(statusTooLarge, "the body is larger than the limit, %d bytes; %s", r.Config.MaxBody, useTheCommand)
	}
	c, err := parseQuery(all[at], r.Query)
	if err != nil {
		return nil, refuse(statusBadRequest, "%v", err)
	}
	c.useParts(r)
	return c, nil
}

// routes are the commands that only read.
func routes() []api.Method {
	return slices.DeleteFunc(api.Methods(), func(m api.Method) bool {
		return m.Help == "" || !slices.Contains(m.Formats, report.JSON)
	})
}

func wrongMethod(allowed string, r *Request) error {
	p := refuse(statusWrongMethod, "%s takes %s, not %s", r.Path, allowed, r.Method)
	p.header = map[string]string{"Allow": allowed + ", OPTIONS"}
	return p
}

func (r *Request) authorized() bool {
	scheme, token, _ := strings.Cut(r.Authorization, " ")
	matches := subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(r.Config.Token)) == 1
	return r.Config.Token == "" || matches && strings.EqualFold(scheme, "Bearer")
}

func (r *Request) document(build func() any) *Response {
	if r.Method != methodGet && r.Method != methodHead {
		return r.problem(wrongMethod("GET, HEAD", r))
	}
	return r.respond(statusOK, mediaType(report.JSON), append(report.AppendJSON(nil, build()), '\n'))
}

func (r *Request) preflight() *Response {
	response := r.respond(statusNoContent, "", nil)
	delete(response.Header, "Content-Type")
	response.Header["Access-Control-Allow-Methods"] = "GET, POST"
	response.Header["Access-Control-Allow-Headers"] = "Authorization, Content-Type"
	response.Header["Access-Control-Max-Age"] = "7200"
	return response
}

func (r *Request) respond(status int, contentType string, body []byte) *Response {
	header := map[string]string{
		"Content-Type":           contentType,
		"Cache-Control":          "no-store",
		"X-Content-Type-Options": "nosniff",
		// A form on any site can make a browser open a reply, such as an SVG, on this origin.
		"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
		"Vary":                    "Origin",
	}
	if r.Origin != "" && slices.ContainsFunc(r.Config.Origins, r.comesFrom) {
		header["Access-Control-Allow-Origin"] = r.Origin
		header["Access-Control-Expose-Headers"] = "Retry-After"
	}
	return &Response{Status: status, Header: header, Body: body}
}

// comesFrom takes an origin as people copy it from an address bar, with a slash at the end.
func (r *Request) comesFrom(origin string) bool {
	origin = strings.TrimSuffix(strings.TrimSpace(origin), "/")
	return origin == "*" || strings.EqualFold(origin, r.Origin)
}

func mediaType(format report.Format) string {
	switch format {
	case report.JSON, report.Baseline:
		return "application/json"
	case report.JSONLines:
		return "application/jsonl"
	case report.SARIF:
		return "application/sarif+json"
	case report.Bytes:
		return "application/octet-stream"
	case report.SVG:
		return "image/svg+xml"
	case report.Markdown:
		return "text/markdown; charset=utf-8"
	case report.DOT:
		return "text/vnd.graphviz; charset=utf-8"
	}
	return "text/plain; charset=utf-8"
}
