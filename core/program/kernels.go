package program

import (
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/core/work"
)

// Kernel is one that a BPF object may be loaded on, with any of its modules.
type Kernel struct {
	Name string
	*relo.Kernel
}

// kernelFiles gathers a kernel's table and those of its modules.
type kernelFiles struct {
	name    string
	table   *btf.Table
	modules []*btf.Table
}

// OpenKernels reads the kernels that some inputs hold. A module belongs to the last kernel before it. An archive, such as a
// distribution's package, may hold several of each, and files without BTF.
func (s Surroundings) OpenKernels(numbers []InputNumber, env work.Env) ([]Kernel, error) {
	var all []kernelFiles
	for _, number := range numbers {
		files, err := s.openWithBTF(number, env)
		if err != nil {
			return nil, err
		}
		for _, p := range files {
			if all, err = addKernelFile(all, p); err != nil {
				return nil, err
			}
		}
	}
	kernels := make([]Kernel, len(all))
	env.Each("indexing kernels", len(all), func(_, i int) {
		kernels[i] = Kernel{all[i].name, relo.NewKernel(all[i].table, all[i].modules...)}
	})
	return kernels, nil
}

func (s Surroundings) openWithBTF(number InputNumber, env work.Env) (files []*Program, err error) {
	in, err := s.NumberedInput(number)
	if err != nil {
		return nil, err
	}
	b, err := OpenBundle(in, env, Surroundings{}, OpenOptions{})
	switch {
	case err != nil:
	case len(b.Damage) > 0:
		err = b.Damage[0]
	case !b.IsSeveral():
		return []*Program{b.single}, nil
	default:
		for _, m := range b.Members {
			if p, err := b.OpenMember(m, env); err == nil && p.HasBTF() {
				files = append(files, p)
			}
		}
		if len(files) > 0 {
			return files, nil
		}
		err = errors.New("no file in it has BTF")
	}
	return nil, fmt.Errorf("%s: %w", in.Name, err)
}

func addKernelFile(all []kernelFiles, p *Program) ([]kernelFiles, error) {
	if !p.IsModuleBTF() || len(all) == 0 {
		table, err := p.asKernel()
		return append(all, kernelFiles{name: p.Name, table: table}), err
	}
	last := &all[len(all)-1]
	b, err := p.BTFOn(last.table)
	var table *btf.Table
	if err == nil {
		table, err = b.loaded()
	}
	if err != nil {
		return nil, fmt.Errorf("%s, as a module of %s: %w", p.Name, last.name, err)
	}
	last.modules = append(last.modules, table)
	return all, nil
}
