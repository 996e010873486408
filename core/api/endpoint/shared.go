package endpoint

import (
	"cmp"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/view"
)

// SharedCheck is a check of one plain upload, whose passes a host may run beforehand and give back as Request.Parts.
type SharedCheck struct {
	Name string
	program.OpenOptions
	Only []string
}

// Shareable reports whether a request is such a check.
func Shareable(r *Request) (SharedCheck, bool) {
	c, err := r.admit()
	if err != nil || isForm(r.ContentType) {
		return SharedCheck{}, false
	}
	request, isCheck := c.request.(*view.CheckRequest)
	if !isCheck {
		return SharedCheck{}, false
	}
	return SharedCheck{cmp.Or(c.Filename, "upload"), c.OpenOptions, request.Only}, true
}

// useParts turns a check into the joining of the parts that the host has made of it.
func (c *call) useParts(r *Request) {
	if request, isCheck := c.request.(*view.CheckRequest); isCheck && r.Parts != nil {
		c.method, c.request = *api.Find("joinCheck"), &view.JoinCheckRequest{CheckRequest: *request, Parts: r.Parts}
	}
}
