package view

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/btf/object"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// Kernels names those that a BPF object should load on.
type Kernels struct {
	Kernel []program.InputNumber `json:"kernel,omitempty" type:"paths" placeholder:"FILE" help:"Check whether a BPF object loads on these kernels."`
}

// AccessTable says what each CO-RE access of a BPF object becomes on each of some kernels.
type AccessTable struct {
	Kernels  []string `json:"kernels"`
	Accesses []Access `json:"accesses"`
	// Needs lists the externs and attach targets that some kernel lacks. Their Kind is "extern" or "attach".
	Needs []Access `json:"needs"`
}

// Access is a row of that table.
type Access struct {
	// Kind is what is asked, under libbpf's name for it: "byte_off", "field_exists" and so on.
	Kind string `json:"kind"`
	// Subject is the field, the type or the enumerator.
	Subject  string       `json:"subject"`
	Function string       `json:"function,omitempty"`
	Address  *elf.Address `json:"address,omitempty"`
	Source   *SourceLine  `json:"source,omitempty"`
	// Local is the value that the object was compiled with, in decimal.
	Local string `json:"local,omitempty"`
	// Results has one for each kernel.
	Results []AccessResult `json:"results"`
}

// AccessResult is a cell of that table.
type AccessResult struct {
	// Status is "ok"; "absent", where the answer is 0 because the kernel lacks the subject; or, where there is no answer,
	// "guarded" if the instruction cannot run, "uncertain" if it is not known whether it can,
	// "conditional" if that is up to the loader, and "failed".
	Status string `json:"status"`
	Value  string `json:"value,omitempty"`
	Reason string `json:"reason,omitempty"`
}

var errNotBPF = errors.New("only a BPF object that has BTF can be checked against a kernel; compile it with -g, and do not strip .BTF")

// Accesses resolves an object's CO-RE relocations against some kernels, which may be none.
func Accesses(p *program.Program, request *Kernels) (_ *AccessTable, err error) {
	defer work.Catch(&err)()
	o := p.BPFObject()
	if o == nil {
		return nil, errNotBPF
	}
	env := p.Env
	env.Budget = env.Budget.Share()
	defer env.Budget.Close()
	kernels, err := p.OpenKernels(request.Kernel, env)
	if err != nil {
		return nil, err
	}
	return tabulateAccesses(o, kernels), nil
}

func tabulateAccesses(o *object.Object, kernels []program.Kernel) *AccessTable {
	table := &AccessTable{Kernels: []string{}, Accesses: []Access{}, Needs: []Access{}}
	for _, a := range o.Accesses {
		row := newAccess(o, a.Kind.String(), a.String(), a.Address, len(kernels))
		row.Local = strconv.FormatInt(int64(a.Local()), 10)
		table.Accesses = append(table.Accesses, row)
	}
	needs := map[string]int{}
	for column, k := range kernels {
		table.Kernels = append(table.Kernels, k.Name)
		fit := o.Fit(k.Kernel)
		for i, result := range fit.Results {
			table.Accesses[i].Results[column] = describeResult(result)
		}
		add := func(kind, subject string, lack object.Lack) {
			key := fmt.Sprint(kind, " ", lack.Name)
			if _, ok := needs[key]; !ok {
				needs[key], table.Needs = len(table.Needs), append(table.Needs, newAccess(o, kind, subject, lack.Address, len(kernels)))
			}
			table.Needs[needs[key]].Results[column] = AccessResult{Status: statusOfFailure(lack.Exposure), Reason: lack.Reason}
		}
		for _, lack := range fit.Externs {
			add("extern", lack.Name, lack)
		}
		for _, lack := range fit.Targets {
			add("attach", o.FunctionAt(lack.Address).Section.Label, lack)
		}
	}
	return table
}

func newAccess(o *object.Object, kind, subject string, address uint64, kernels int) Access {
	row := Access{Kind: kind, Subject: subject, Results: make([]AccessResult, kernels)}
	for i := range row.Results {
		row.Results[i].Status = "ok"
	}
	if f := o.FunctionAt(address); f != nil {
		row.Function, row.Address = f.Name, new(o.File.Address(address))
	}
	if line, ok := o.LineAt(address); ok && line.Number != 0 {
		row.Source = &SourceLine{File: line.File, Line: line.Number, Text: line.Text}
	}
	return row
}

func describeResult(r object.Result) AccessResult {
	switch value := strconv.FormatInt(int64(r.Value), 10); r.Status {
	case relo.Resolved:
		return AccessResult{Status: "ok", Value: value}
	case relo.Absent:
		return AccessResult{"absent", value, r.Reason}
	}
	return AccessResult{Status: statusOfFailure(r.Exposure), Reason: r.Reason}
}

func statusOfFailure(e object.Exposure) string {
	return [...]string{
		object.Guarded: "guarded", object.Uncertain: "uncertain", object.Avoidable: "conditional", object.Fatal: "failed",
	}[e]
}
