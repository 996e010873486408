package view

import (
	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/crash"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/lineage"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// RolesRequest asks what each of some inputs is for.
type RolesRequest struct {
	Inputs []program.InputNumber `json:"inputs"`
	// Unwrap gives a container of one ELF file the role of that file, at the cost of expanding it.
	Unwrap bool `json:"unwrap,omitempty"`
}

// Roles has an entry for each input.
type Roles struct {
	Files []FileRole `json:"files"`
}

// FileRole is what an input is for.
type FileRole struct {
	// Role is "program", "rewritten", "companion", "archive", "profile" or "unknown"; or "core" for a core dump,
	// and "report" for a backtrace or for a container that holds either.
	// A kernel that has BTF, or that BTF by itself, is "kernel".
	Role string `json:"role"`
	// Problem says why the role is unknown.
	Problem string `json:"problem,omitempty"`
	// Original is the index of the input that this one seems to have been rewritten from.
	Original *int `json:"original,omitempty"`
}

// FindRoles tells inputs apart by their contents.
func FindRoles(b *program.Bundle, request *RolesRequest) (_ *Roles, err error) {
	defer work.Catch(&err)()
	reply, outlines := &Roles{make([]FileRole, len(request.Inputs))}, make([]*lineage.Outline, len(request.Inputs))
	for i, number := range request.Inputs {
		in, err := b.Surroundings().NumberedInput(number)
		if err != nil {
			return nil, err
		}
		reply.Files[i], outlines[i] = examineInput(in, b.Env, request.Unwrap)
	}
	for rewritten, original := range lineage.Originals(outlines) {
		reply.Files[rewritten] = FileRole{Role: "rewritten", Original: &original}
		reply.Files[original].Role = "program"
	}
	for _, i := range lineage.UnstrippedCopies(outlines) { // each serves as a debug file
		if reply.Files[i].Role == "program" {
			reply.Files[i].Role = "companion"
		}
	}
	return reply, nil
}

func examineInput(in program.Input, env work.Env, unwrap bool) (FileRole, *lineage.Outline) {
	// This comes first, since a profile's lines could pass for a list of addresses.
	if profile.Is(in.Source) {
		return FileRole{Role: "profile"}, nil
	}
	if crash.IsReport(in, env) {
		if string(source.Head(in.Source, uint64(len(elf.Magic)))) == elf.Magic {
			return FileRole{Role: "core"}, nil
		}
		return FileRole{Role: "report"}, nil
	}
	if !unwrap && archive.Is(in.Source) {
		return FileRole{Role: "archive"}, nil
	}
	env.Budget = env.Budget.Share()
	defer env.Budget.Close()
	b, err := program.OpenBundle(in, env, program.Surroundings{}, program.OpenOptions{})
	if err != nil {
		return roleOfOther(in, env, err), nil
	}
	p, err := b.Program()
	if err != nil {
		return FileRole{Role: "archive"}, nil
	}
	if p.HasBTF() && !p.IsModuleBTF() && (p.ELF.IsBare() || p.ELF.IsKernel()) {
		return FileRole{Role: "kernel"}, nil
	}
	return FileRole{Role: roleOfELF(p.ELF)}, lineage.OutlineOf(p.ELF)
}

func roleOfELF(f *elf.File) string {
	switch {
	case f.IsDebugFile() || f.HoldsOnlyDWARF():
		return "companion"
	case rewrite.RewrittenBy(f) != "":
		return "rewritten"
	}
	return "program"
}

// roleOfOther is for an input that holds no ELF file, for the reason given.
func roleOfOther(in program.Input, env work.Env, reason error) FileRole {
	if profile.IsInArchive(in.Source, env.Budget) {
		return FileRole{Role: "profile"}
	}
	return FileRole{Role: "unknown", Problem: reason.Error()}
}

// UnusedRequest asks which of the companions that the file was opened with are of no use to it.
type UnusedRequest struct{}

// UnusedFile is one of them.
type UnusedFile struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// ListUnused lists them.
func ListUnused(b *program.Bundle, _ *UnusedRequest) (_ *List[UnusedFile], err error) {
	defer work.Catch(&err)()
	var files []UnusedFile
	for _, unused := range b.UnusedCompanions() {
		files = append(files, UnusedFile(unused))
	}
	return ListOf(Page{}, files), nil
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
