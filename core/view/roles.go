package view

import (
	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/work"
)

// RolesRequest asks what each of some inputs is for.
type RolesRequest struct {
	Inputs []program.InputNumber `json:"inputs"`
}

// Roles has, for each input, "program", "rewritten", "companion", "archive", "profile" or "unknown".
type Roles struct {
	Roles []string `json:"roles"`
}

// FindRoles tells inputs apart by their contents.
func FindRoles(b *program.Bundle, request *RolesRequest) (_ *Roles, err error) {
	defer work.Catch(&err)()
	reply := &Roles{[]string{}}
	for _, number := range request.Inputs {
		in, err := b.Surroundings().NumberedInput(number)
		if err != nil {
			return nil, err
		}
		reply.Roles = append(reply.Roles, roleOf(b, in))
	}
	return reply, nil
}

func roleOf(b *program.Bundle, in program.Input) string {
	f, err := elf.Open(in.Source, b.Env)
	switch {
	case err != nil && archive.Is(in.Source):
		return "archive"
	case err != nil && profile.Is(in.Source):
		return "profile"
	case err != nil:
		return "unknown"
	case f.IsDebugFile() || holdsOnlyDWARF(f):
		return "companion"
	case rewrite.RewrittenBy(f) != "":
		return "rewritten"
	}
	return "program"
}

// holdsOnlyDWARF is true of split DWARF, and of what dwz shares between files.
func holdsOnlyDWARF(f *elf.File) (found bool) {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.IsCode() {
			return false
		} else if s.IsDebug() {
			found = true
		}
	}
	return found
}

// RewritableRequest asks whether a file can be instrumented and optimised.
type RewritableRequest struct{}

// Rewritable is the answer. Single functions may still have to stay.
type Rewritable struct {
	// Refusal is empty if it can.
	Refusal string `json:"refusal,omitempty"`
}

// CanRewrite runs the tests with which a rewrite starts.
func CanRewrite(p *program.Program, _ *RewritableRequest) (_ *Rewritable, err error) {
	defer work.Catch(&err)()
	reply := &Rewritable{}
	if err := rewrite.Admit(p); err != nil {
		reply.Refusal = err.Error()
	}
	return reply, nil
}
