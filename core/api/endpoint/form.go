package endpoint

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// mime/multipart would copy each file, and bring the file system's calls into the module.

// maxParts allows a program with hundreds of .dwo files.
const maxParts = 1000

// part is a field of a multipart form (RFC 7578). Its data is a slice of the body.
type part struct {
	name, filename string
	data           []byte
}

func isForm(contentType string) bool {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(media), "multipart/form-data")
}

func parseForm(contentType string, body []byte) (parts []part, err error) {
	boundary := parameter(contentType, "boundary")
	if boundary == "" {
		return nil, errors.New("the form's Content-Type names no boundary; let the client write that header")
	}
	delimiter := []byte("\r\n--" + boundary)
	rest, found := bytes.CutPrefix(body, delimiter[2:])
	if !found {
		_, rest, found = bytes.Cut(body, delimiter) // past a preamble
	}
	for found && !bytes.HasPrefix(rest, []byte("--")) {
		if len(parts) == maxParts {
			return nil, fmt.Errorf("the form has more than %d parts, which is the limit", maxParts)
		}
		var whole []byte
		if whole, rest, found = bytes.Cut(rest, delimiter); found {
			parts = append(parts, parsePart(whole))
		}
	}
	if !found {
		return nil, fmt.Errorf("the form is cut short, or its lines do not end in CRLF: its last line must be --%s--", boundary)
	}
	return parts, nil
}

func parsePart(whole []byte) (p part) {
	const maxHeader = 8 << 10
	var header []byte
	header, p.data, _ = bytes.Cut(whole, []byte("\r\n\r\n"))
	for line := range strings.SplitSeq(string(header[:min(len(header), maxHeader)]), "\r\n") {
		if name, value, _ := strings.Cut(line, ":"); strings.EqualFold(name, "Content-Disposition") {
			p.name, p.filename = parameter(value, "name"), parameter(value, "filename")
		}
	}
	return p
}

// parameter returns one of the `; name=value` pairs of a header. Browsers and curl write a quote in a value as %22.
func parameter(header, wanted string) string {
	_, rest, more := strings.Cut(header, ";")
	for more {
		name, value, _ := strings.Cut(rest, "=")
		if quoted, ok := strings.CutPrefix(strings.TrimSpace(value), `"`); ok {
			value, rest, _ = strings.Cut(quoted, `"`)
			_, rest, more = strings.Cut(rest, ";")
		} else {
			value, rest, more = strings.Cut(value, ";")
			value = strings.TrimSpace(value)
		}
		if strings.EqualFold(strings.TrimSpace(name), wanted) {
			return value
		}
	}
	return ""
}
