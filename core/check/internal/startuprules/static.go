package startuprules

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/loader"
	"github.com/elfwright/elfwright/core/program"
)

// checkSelfRelocation examines the two kinds of glibc's files that no loader relocates: a static PIE, and the loader.
func checkSelfRelocation(p *program.Program, c *finding.Collector) {
	f, dynamic := p.ELF, p.ELF.Dynamic()
	isAlone, hasStartFile := f.Interpreter() == "" && len(dynamic.Needed()) == 0, f.Entry != 0 && f.HasNote("GNU", elf.NoteABITag)
	isStaticPIE := f.Type == abi.ET_DYN && isAlone && hasStartFile && !dynamic.Has(abi.DT_SONAME)
	if !isStaticPIE && !loader.IsLoader(dynamic.Text(abi.DT_SONAME)) {
		return
	}
	for _, tag := range []abi.DynTag{abi.DT_RPATH, abi.DT_RUNPATH} {
		if dynamic.Has(tag) {
			c.Addf(selfRelocatingWithPath, "", tag.String(), "it is %q, in a file that relocates itself", dynamic.Text(tag))
		}
	}
	if !isStaticPIE || p.CanDecode() != nil {
		return
	}
	if start, ok := relocatingFunction(p); ok && onlyReturns(p, start) {
		c.Add(notRelocated, "", func() finding.Place {
			address := f.Address(start).String()
			return finding.Place{
				Where: "_dl_relocate_static_pie (" + address + ")", Detail: "it returns immediately, so no relocation is ever applied",
				Link: finding.Link{Address: address},
			}
		})
	}
}

// relocatingFunction returns the address of _dl_relocate_static_pie. Without symbols it returns the
// function that follows _start in both the code and .eh_frame, which is where crt1.o has its empty one.
func relocatingFunction(p *program.Program) (uint64, bool) {
	const padding = 16
	if symbols := p.ELF.Symbols(); symbols != nil {
		return addressOf(symbols, "_dl_relocate_static_pie")
	}
	for _, table := range p.Frames().Tables {
		for i := 1; i < len(table.FDEs); i++ {
			if start, next := &table.FDEs[i-1], &table.FDEs[i]; start.Start == p.ELF.Entry && next.Start-start.End < padding {
				return next.Start, true
			}
		}
	}
	return 0, false
}

// addressOf returns the address of the first symbol that is defined with one of some names.
func addressOf(symbols *elf.SymbolTable, names ...string) (uint64, bool) {
	for i := 1; i < symbols.Len(); i++ {
		if s := symbols.At(i); !s.IsUndefined() && slices.Contains(names, symbols.Name(&s)) {
			return s.Value, true
		}
	}
	return 0, false
}

func onlyReturns(p *program.Program, address uint64) bool {
	const longest = 3 // a landing pad, a no-op and the return
	for range longest {
		code := p.ELF.Memory(address)
		if len(code) == 0 {
			break
		}
		in := p.Architecture().Decode(code, address)
		if !in.Marks.Has(isa.CallPad | isa.Padding) {
			return in.Flow == isa.Return
		}
		address += uint64(in.Len)
	}
	return false
}
