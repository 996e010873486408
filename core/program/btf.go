package program

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"path"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/btf/object"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/types"
	"github.com/elfwright/elfwright/core/work"
)

// The sections that hold BTF.
const (
	BTFSection           = ".BTF"
	DistilledBaseSection = ".BTF.base"
)

// ErrNoBTF is the error for a file without it.
var ErrNoBTF = errors.New("the file has no BTF")

// OpenELF also opens raw BTF, such as /sys/kernel/btf/vmlinux.
func OpenELF(src source.Source, env work.Env) (*elf.File, error) { return openELF(src, env, nil) }

func openELF(src source.Source, env work.Env, spare *elf.File) (*elf.File, error) {
	if order, ok := btf.OrderOf(source.Head(src, 2)); ok {
		return elf.OpenBare(src, env, BTFSection, order), nil
	}
	return elf.OpenReusing(src, env, spare)
}

// BTF is a file's table, as it is stored.
type BTF struct {
	*btf.Table
	Data []byte
	// Kernel is the base that was given for a module, or nil. It is the table's Base unless the module has a distilled one.
	Kernel *btf.Table
}

// HasDistilledBase reports whether the table is on a base from its own file.
func (b *BTF) HasDistilledBase() bool { return b.Base != nil && b.Base != b.Kernel }

// HasBTF reports whether the file has a .BTF section with anything in it.
func (p *Program) HasBTF() bool { return len(p.btfData(BTFSection)) > 0 }

func (p *Program) btfData(name string) []byte {
	if s := p.ELF.Section(name); s != nil {
		return s.Bytes()
	}
	return nil
}

// keepFallible is Keep for an analysis that may fail.
func keepFallible[K comparable, T any](p *Program, key K, build func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	r := Keep(p, key, func() (r result) {
		r.value, r.err = build()
		return r
	})
	return r.value, r.err
}

// BTF reads the file's table. A module's needs its kernel: the input base or, if that is 0, one among the companions.
func (p *Program) BTF(base InputNumber) (_ *BTF, err error) {
	var kernel *btf.Table
	if !p.HasBTF() {
		return nil, ErrNoBTF
	} else if base != 0 && !p.IsModuleBTF() {
		return nil, fmt.Errorf("the BTF is not split, so it takes no %s", p.Env.Host.FileOption("base"))
	} else if base != 0 {
		if kernel, err = p.BaseBTF(base); err != nil {
			return nil, err
		}
	}
	return p.BTFOn(kernel)
}

// BTFOn is BTF for a kernel that has been read, or nil. A table that stands alone ignores it.
func (p *Program) BTFOn(kernel *btf.Table) (*BTF, error) {
	type key struct{ kernel *btf.Table }
	if !p.IsModuleBTF() {
		kernel = nil
	}
	return keepFallible(p, key{kernel}, func() (b *BTF, err error) {
		b = &BTF{Data: p.btfData(BTFSection), Kernel: kernel}
		if kernel == nil && p.IsModuleBTF() {
			b.Kernel = p.findKernel()
		}
		base := b.Kernel
		if distilled := p.btfData(DistilledBaseSection); len(distilled) > 0 {
			if base, err = btf.Parse(distilled, nil); err != nil {
				return nil, fmt.Errorf("%s: %w", DistilledBaseSection, err)
			}
		}
		p.Env.Budget.Need("the BTF", uint64(len(b.Data)))
		p.Env.Meter.Earn(len(b.Data))
		if b.Table, err = btf.Parse(b.Data, base); errors.Is(err, btf.ErrNeedsBase) {
			return nil, fmt.Errorf("%w: give its kernel with %s", err, p.Env.Host.FileOption("base"))
		} else if err == nil && !p.ELF.IsBare() {
			b.PointerSize = uint64(p.ELF.WordSize)
		}
		return b, err
	})
}

// BaseBTF reads the table of an input that must stand alone, and be whole.
func (p *Program) BaseBTF(number InputNumber) (*btf.Table, error) {
	type key struct{ number InputNumber }
	return keepFallible(p, key{number}, func() (*btf.Table, error) { return p.Surroundings.OpenBase(number, p.Env) })
}

// OpenBase is BaseBTF for a request about several files.
func (s Surroundings) OpenBase(number InputNumber, env work.Env) (*btf.Table, error) {
	other, err := s.OpenNumbered(number, env)
	if err != nil {
		return nil, err
	}
	return other.asKernel()
}

// asKernel returns the file's table, if that can serve as a base or as the target of CO-RE. An error names the file.
func (p *Program) asKernel() (_ *btf.Table, err error) {
	var b *BTF
	if !p.HasBTF() {
		err = ErrNoBTF
	} else if p.IsModuleBTF() {
		err = errors.New("its BTF is split, so it is a module and not a kernel")
	} else if b, err = p.BTFOn(nil); err == nil {
		err = b.Damage
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Name, err)
	}
	return b.Table, nil
}

// IsModuleBTF reports whether the file's table continues another.
func (p *Program) IsModuleBTF() bool { return btf.IsSplit(p.btfData(BTFSection)) }

// findKernel also tries the vmlinux beside a raw table, which is how /sys/kernel/btf is arranged.
func (p *Program) findKernel() *btf.Table {
	candidates := p.Given
	if p.ELF.IsBare() && p.Follow != nil {
		if in, ok := p.Follow(path.Join(path.Dir(p.Name), "vmlinux")); ok {
			candidates = append(candidates[:len(candidates):len(candidates)], in)
		}
	}
	for _, in := range candidates {
		if b, err := OpenBundle(in, p.Env, Surroundings{}, OpenOptions{}); err == nil && !b.IsSeveral() {
			if table, err := b.single.asKernel(); err == nil {
				return table
			}
		}
	}
	return nil
}

// LoadedBTF is the table as the kernel would have it: one on a distilled base is moved onto the kernel, if that is known.
func (p *Program) LoadedBTF(base InputNumber) (*btf.Table, error) {
	type key struct{ base InputNumber }
	return keepFallible(p, key{base}, func() (*btf.Table, error) {
		b, err := p.BTF(base)
		if err != nil {
			return nil, err
		}
		return b.loaded()
	})
}

// loaded puts a module's table on its kernel, if it has one. It fails if the two do not belong together.
func (b *BTF) loaded() (*btf.Table, error) {
	table, kernel := b.Table, b.Kernel
	if kernel == nil {
		return table, nil
	} else if table.Base == kernel {
		if misfit, found := table.FindMisfit(); found {
			return nil, fmt.Errorf("the module was not built for this kernel: type [%d]: %s", misfit.Type, misfit.Reason)
		}
		return table, nil
	}
	moved, misfits := table.Relocate(kernel)
	if misfits != nil {
		return nil, fmt.Errorf("the module does not fit this kernel: %s: %s", table.Label(misfits[0].Type), misfits[0].Reason)
	}
	return moved, nil
}

// EncodeBTF fills a table from the file's DWARF.
func (p *Program) EncodeBTF(options encode.Options) (*encode.Result, error) {
	d := p.DWARF()
	d.Prefetch(dwarf.Info, dwarf.Str, dwarf.Abbrevs)
	for _, s := range d.Holder.DebugSections(".debug_info") {
		if _, err := s.Data(); err != nil {
			return nil, err
		}
	}
	if units := d.Units(); len(units) > 0 && units[0].CollapsedName().Valid() {
		return nil, errors.New("every name in the DWARF is the same string, because the debug relocations were lost: `check` says more")
	}
	return encode.FromDWARF(d.Holder.ELF, d.File, options, p.Env)
}

// TypesOfBTF is Types for the file's BTF.
func (p *Program) TypesOfBTF(base InputNumber) (*types.Catalog, error) {
	type key struct{ base InputNumber }
	return keepFallible(p, key{base}, func() (*types.Catalog, error) {
		table, err := p.LoadedBTF(base)
		if err != nil {
			return nil, err
		}
		machine := p.ABI()
		// Raw BTF names no machine. Assuming too little alignment only keeps a tighter order from being suggested.
		if p.ELF.IsBare() && table.PointerSize == 4 {
			machine.ScalarAlign = 4
		}
		return types.CollectBTF(table, machine, p.Env), nil
	})
}

// BPFObject returns nil unless the file is a BPF object with readable BTF.
func (p *Program) BPFObject() *object.Object {
	if p.ELF.Machine != abi.EM_BPF || !p.ELF.IsObject() {
		return nil
	}
	return once(p, func() *object.Object {
		if b, err := p.BTF(0); err == nil {
			return object.Read(p.Relocations(), b.Table)
		}
		return nil
	})
}
