package view

import (
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/resolve"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// ResolveRequest asks for a copy of an object with its debug relocations applied.
type ResolveRequest struct{}

// Resolved is that copy.
type Resolved struct {
	Pieces [][]byte `json:"-"`
	Problems
}

// Resolve makes the copy.
func Resolve(p *program.Program, _ *ResolveRequest) (_ *Resolved, err error) {
	defer work.Catch(&err)()
	copied, err := resolve.Object(p.Relocations())
	if err != nil {
		return nil, err
	}
	reply := &Resolved{Pieces: copied.Pieces}
	if copied.Applied == 0 {
		reply.Notef("the object has no debug relocations to apply")
	} else {
		reply.Notef("applied %s; the copy is for reading, and linking it would give wrong debug information",
			finding.Count(copied.Applied, "debug relocation"))
	}
	return reply, nil
}
