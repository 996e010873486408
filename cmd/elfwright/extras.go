package main

import (
	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/view"
)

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
	case "btf":
		return &btfExtras{}
	case "types":
		return &typesExtras{}
	case "instrument":
		return &instrumentExtras{}
	case "deps":
		return &depsExtras{}
	case "check":
		return &checkExtras{}
	case "addr":
		return &addrExtras{}
	case "optimize":
		return &optimizeExtras{}
	}
	return &noExtras{}
}

type noExtras struct{}

func (*noExtras) adapt(q *query, b *program.Bundle, c *console) error { return q.answer(b, c) }

// infoExtras lists the members of an archive that holds several.
type infoExtras struct{}

func (*infoExtras) adapt(q *query, b *program.Bundle, c *console) error {
	if b.IsSeveral() {
		q.method, q.request = *api.Find("members"), &view.MembersRequest{}
	}
	return q.answer(b, c)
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
