package object

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/bpfop"
	"github.com/elfwright/elfwright/core/internal/btf/header"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
)

// Exposure says whether something that a kernel lacks keeps the object from loading.
type Exposure uint8

// The exposures, from the mildest.
const (
	// Guarded is for an instruction that cannot run on this kernel, or that no program uses.
	Guarded Exposure = iota
	// Uncertain is for an instruction behind a test of existence whose result was lost where paths were merged.
	Uncertain
	// Avoidable means that it depends on the loader: on a constant that it sets, on an optional program, or on a module.
	Avoidable
	// Fatal means that loading or attaching fails.
	Fatal
)

// Result is what one access becomes on one kernel. Exposure matters only if it is poisoned or refused.
type Result struct {
	relo.Outcome
	Exposure Exposure
}

// Lack is a function, a variable or a tracepoint that the object needs and a kernel does not offer.
type Lack struct {
	// Name is that of the extern, or of the program that cannot attach.
	Name, Reason string
	Exposure     Exposure
	// Address is that of the program, or of a use of the extern. It is 0 if there is none.
	Address uint64
}

// Fit is what loading an object on a kernel would do.
type Fit struct {
	// Results follows Object.Accesses.
	Results          []Result
	Externs, Targets []Lack
	// Unchecked lists the programs whose attach target BTF does not describe.
	Unchecked []*Function
}

type fitter struct {
	*Object
	kernel  *relo.Kernel
	patches map[uint64]relo.Outcome
	// missing has the reason for each extern that the kernel does not provide.
	missing map[*Extern]string
	targets map[uint64]target
}

// target is what an ELF relocation makes an instruction name: an extern, or a place in a section.
type target struct {
	extern  *Extern
	section *elf.Section
	address uint64
}

// Fit resolves everything that the object asks of a kernel.
func (o *Object) Fit(kernel *relo.Kernel) *Fit {
	f := &fitter{o, kernel, map[uint64]relo.Outcome{}, map[*Extern]string{}, o.findTargets()}
	fit, resolver := &Fit{}, relo.NewResolver(kernel, o.File.Env.Meter)
	// failing has the instructions that the verifier refuses if it reaches them.
	failing := map[uint64]Exposure{}
	for _, a := range o.Accesses {
		outcome := resolver.Resolve(a.Access, a.site)
		if f.patches[a.Address] = outcome; outcome.Status == relo.Poisoned {
			failing[a.Address] = Guarded
		}
	}
	for i := range o.Externs {
		f.missing[&o.Externs[i]] = f.findExtern(&o.Externs[i])
	}
	for address, t := range f.targets {
		if f.missing[t.extern] != "" && o.instructionAt(address).opcode == bpfop.Call {
			failing[address] = Guarded
		}
	}
	f.expose(failing)
	for _, a := range o.Accesses {
		result := Result{f.patches[a.Address], failing[a.Address]}
		if result.Status == relo.Refused {
			result.Exposure = exposureOf(o.FunctionAt(a.Address))
		}
		fit.Results = append(fit.Results, result)
	}
	fit.Externs = f.listMissing(failing)
	f.checkAttachTargets(fit)
	return fit
}

func exposureOf(f *Function) Exposure {
	if f != nil && f.isOptional() {
		return Avoidable
	}
	return Fatal
}

func (o *Object) findTargets() map[uint64]target {
	externs, targets := map[string]*Extern{}, map[uint64]target{}
	for i := range o.Externs {
		externs[o.Externs[i].Name] = &o.Externs[i]
	}
	for _, s := range o.File.Loaded() {
		if !s.IsCode() {
			continue
		}
		for r := range o.relocations.Between(s, 0, s.StoredSize) {
			if r.Symbol.Section != nil {
				targets[r.Addr()] = target{section: r.Symbol.Section, address: r.Symbol.Addr()}
			} else {
				targets[r.Addr()] = target{extern: externs[r.SymbolName()]}
			}
		}
	}
	return targets
}

func (o *Object) isGlobal(f *Function) bool {
	return f.Type != 0 && o.Table.Type(f.Type).Linkage() == btf.Global && !f.isHidden
}

// expose raises the exposure of each failing instruction that some program reaches.
func (f *fitter) expose(failing map[uint64]Exposure) {
	for i := range f.Functions {
		program := &f.Functions[i]
		if !program.IsProgram() || len(failing) == 0 {
			continue
		}
		r := f.explore(program)
		for address, known := range failing {
			if r.before[address] != nil {
				failing[address] = max(known, min(r.exposure(address), exposureOf(program)))
			}
		}
	}
}

// findExtern returns the reason why the kernel does not provide an extern, or "".
func (f *fitter) findExtern(e *Extern) (reason string) {
	own, name, what := f.Table.Type(e.Type), e.Name, "variable"
	if own.Kind() == btf.Func {
		name, what = relo.EssentialName(name), "function"
	} else if _, typ := f.Table.Underlying(own.Target()); typ.Kind() == btf.Void {
		return "" // libbpf looks for it in /proc/kallsyms
	}
	found, ok := f.kernel.Find(name, own.Kind())
	if !ok {
		return fmt.Sprintf("the kernel's BTF has no %s %s", what, name)
	}
	theirs := relo.Found{Table: found.Table, ID: found.Table.Type(found.ID).Target()}
	if !relo.IsCompatible(relo.Found{Table: f.Table, ID: own.Target()}, theirs, f.File.Env.Meter) {
		return fmt.Sprintf("the object declares %s, and the kernel has %s",
			header.Declaration(f.Table, own.Target(), name), header.Declaration(theirs.Table, theirs.ID, name))
	}
	if own.Kind() == btf.Func && f.kernel.IsKnownNotKfunc(found) {
		return fmt.Sprintf("the kernel has a function %s, but does not offer it to BPF programs as a kfunc", name)
	}
	return ""
}

func (f *fitter) listMissing(failing map[uint64]Exposure) (lacks []Lack) {
	worst := map[*Extern]Lack{}
	for _, address := range slices.Sorted(maps.Keys(f.targets)) {
		e := f.targets[address].extern
		if known, ok := worst[e]; !ok || failing[address] > known.Exposure {
			worst[e] = Lack{Exposure: failing[address], Address: address}
		}
	}
	for i := range f.Externs {
		e := &f.Externs[i]
		lack := worst[e]
		if lack.Name, lack.Reason = e.Name, f.missing[e]; !e.IsWeak {
			lack.Exposure = Fatal
		}
		if lack.Reason != "" {
			lacks = append(lacks, lack)
		}
	}
	return lacks
}

// attachment says how the name after a section's "/" is found in a kernel's BTF.
type attachment struct {
	what, prefix string
	kind         btf.Kind
	// isByName means that the kernel looks the target up by its name and not in BTF, which need not describe it.
	isByName bool
}

func attachmentOf(programType string) (attachment, bool) {
	switch strings.TrimSuffix(strings.TrimSuffix(programType, ".s"), ".w") {
	case "fentry", "fexit", "fmod_ret", "fsession":
		return attachment{"function", "", btf.Func, false}, true
	case "lsm", "lsm_cgroup":
		return attachment{"LSM hook", "bpf_lsm_", btf.Func, false}, true
	case "iter":
		return attachment{"iterator", "bpf_iter_", btf.Func, false}, true
	case "tp_btf":
		return attachment{"tracepoint", "btf_trace_", btf.Typedef, false}, true
	case "raw_tp", "raw_tracepoint", "tp", "tracepoint":
		return attachment{"tracepoint", "btf_trace_", btf.Typedef, true}, true
	case "kprobe", "kretprobe":
		return attachment{"function", "", btf.Func, true}, true
	}
	return attachment{}, false
}

func (f *fitter) checkAttachTargets(fit *Fit) {
	for i := range f.Functions {
		program := &f.Functions[i]
		programType, path, _ := strings.Cut(strings.TrimPrefix(program.Section.Name, "?"), "/")
		a, isKnown := attachmentOf(programType)
		if path == "" {
			continue
		}
		// The tracepoints of system calls are made at run time.
		if !isKnown || strings.HasPrefix(path, "syscalls/") {
			fit.Unchecked = append(fit.Unchecked, program)
			continue
		}
		// A name may have a category or a module before it, and an offset after it.
		name, _, _ := strings.Cut(path[strings.LastIndexAny(path, "/:")+1:], "+")
		if _, ok := f.kernel.Find(a.prefix+name, a.kind); ok {
			continue
		}
		lack := Lack{program.Name, fmt.Sprintf("the kernel's BTF has no %s %s", a.what, name), exposureOf(program), program.Address}
		if a.isByName || strings.Contains(path, ":") {
			lack.Exposure = Avoidable
		}
		fit.Targets = append(fit.Targets, lack)
	}
}
